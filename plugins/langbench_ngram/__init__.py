"""n-gram languages: random tables, and ARPA files."""

import math
from dataclasses import dataclass
from itertools import count, islice, product
from pathlib import Path
from string import ascii_lowercase

import numpy as np

import langbench
from langbench import InputError
from langbench.automata import BoundedStack, Context, Operation
from langbench.formats import read_arpa


@dataclass(frozen=True)
class NGram(langbench.MachineLanguage):
    """A random n-gram table, in which some n-grams are forbidden."""

    n: int = 3
    symbols: int = 4
    seed: int = 0  # of the table
    concentration: float = 1.0  # of each context's symmetric Dirichlet; small is peaked
    forbidden: float = 0.2  # the chance that an n-gram is; each context keeps at least one
    stop: float = 0.04  # the chance of EOS in every context

    def __post_init__(self) -> None:
        for name, least in ("n", 1), ("symbols", 1), ("seed", 0):
            if getattr(self, name) < least:
                raise InputError(f"language.{name} must be at least {least}, not {getattr(self, name)}")
        if not 0 < self.concentration < math.inf:
            raise InputError(f"language.concentration must be above 0, not {self.concentration}")
        if not 0 <= self.forbidden < 1:
            raise InputError(f"language.forbidden must be from 0 to under 1, not {self.forbidden}")
        if not 0 < self.stop < 1:
            raise InputError(f"language.stop must be between 0 and 1, not {self.stop}")
        # A context holds up to n symbols, beside its row.
        contexts = self.n if self.symbols == 1 else sum(self.symbols**size for size in range(min(self.n, 64)))
        what = f"the table for language.n={self.n} and language.symbols={self.symbols}"
        langbench.check_limit("table_entries", contexts * (self.symbols + self.n), what)

    def build(self) -> BoundedStack:
        names = ("".join(letters) for size in count(1) for letters in product(ascii_lowercase, repeat=size))
        alphabet, memory = tuple(islice(names, self.symbols)), self.n - 1
        contexts = [
            Context(top, size if size < memory else None)
            for size in range(self.n)
            for top in product(alphabet, repeat=size)
        ]
        rng, shape = np.random.default_rng(self.seed), (len(contexts), self.symbols)
        # Gamma(a) is Gamma(a + 1)·U^(1/a). In logs that cannot underflow to a row of zeros.
        logits = np.log(rng.standard_gamma(self.concentration + 1, shape))
        logits -= rng.standard_exponential(shape) / self.concentration
        lots = rng.random(shape)
        logits[(lots < self.forbidden) & (lots < lots.max(axis=1, keepdims=True))] = -np.inf
        weights = np.exp(logits - logits.max(axis=1, keepdims=True))
        weights[weights < 1e-300] = 0
        table = (1 - self.stop) * weights / weights.sum(axis=1, keepdims=True)
        table = np.column_stack([table, np.full(len(table), self.stop)])
        return BoundedStack(alphabet, [Operation.SHIFT] * self.symbols, memory, contexts, table)


@dataclass(frozen=True)
class Arpa(langbench.MachineLanguage):
    """A back-off n-gram model from an ARPA file."""

    path: Path
    normalize: bool = False  # rescale each context to sum to 1

    def build(self) -> BoundedStack:
        return read_arpa(self.path, self.normalize)


class ArpaFormat:
    """Back-off n-gram models, as SRILM and KenLM write them."""

    suffixes = (".arpa", ".arpa.gz")
    read = Arpa


@langbench.hookimpl
def langbench_languages() -> dict[str, type[langbench.Language]]:
    return {"ngram": NGram}


@langbench.hookimpl
def langbench_formats() -> dict[str, ArpaFormat]:
    return {"arpa": ArpaFormat()}
