"""A grammar as a process, whose state is its prefix, and as an engine."""

from functools import cached_property
from typing import TYPE_CHECKING, NoReturn

import numpy as np

from langbench.automata import linear
from langbench.automata.engine import ByLength, draw_in_buffers
from langbench.automata.errors import Unsupported
from langbench.automata.grammars.binary import BinaryGrammar
from langbench.automata.grammars.distribution import Normalize, grammar_distribution, mean_length_of
from langbench.automata.grammars.grammar import Grammar, shortest_lengths
from langbench.automata.grammars.structure import is_self_embedding, longest_lengths
from langbench.automata.limits import check_limit
from langbench.automata.process import EOS, End, Floats, Ints, Probs, Ragged, cumulative, log, offsets_of

if TYPE_CHECKING:
    from langbench.automata.grammars.earley import Earley
    from langbench.automata.grammars.tree_kernels import Trees


class GrammarProcess:
    """A grammar as a distribution over strings. It scores by Earley's algorithm, and samples by drawing trees.

    Return one from `MachineLanguage.build` to set `normalize` or `mean_length`, which are as for a grammar's file.

    A grammar without weights gives each tree the weight x^length. If some string has infinitely many trees, each of a
    nonterminal's k rules also gets the weight 1/(k + 1), which keeps the sum finite.
    """

    def __init__(self, grammar: Grammar, normalize: Normalize = False, mean_length: float | None = None) -> None:
        self.grammar = grammar_distribution(grammar, normalize, mean_length)
        self.alphabet = grammar.alphabet
        self._binary = BinaryGrammar.of(self.grammar)
        self._codes = {symbol: np.int32(number).tobytes() for number, symbol in enumerate(self.alphabet)}
        self._columns: tuple[str | End, ...] = (*self.alphabet, EOS)
        self._masses = np.zeros((0, 0))

    def mean_length(self) -> float:
        """The expected number of symbols in a string."""
        return mean_length_of(self.grammar)

    def length_range(self) -> tuple[int, float]:
        """The lengths of the shortest member and of the longest, which may be infinite."""
        rules, start = self.grammar.rules, self.grammar.start
        return shortest_lengths(rules)[start], longest_lengths(rules)[start]

    def language_class(self) -> str:
        """Regular if no nonterminal embeds itself. Otherwise context-free: no test can tell if less would do."""
        return "context-free" if is_self_embedding(self.grammar.rules) else "regular"

    def to_automaton(self) -> NoReturn:
        raise Unsupported("a grammar is parsed, and has no table of states")

    def start(self) -> bytes:
        return b""

    def step(self, prefix: bytes, symbol: str, /) -> bytes:
        return prefix + self._codes[symbol]

    def probs(self, prefix: bytes, /) -> Probs:
        ids, row = np.frombuffer(prefix, dtype=np.int32), np.zeros((1, len(self._columns)))
        self._earley.parse(ids, np.array([0, len(ids)]), row)
        return {symbol: prob for symbol, prob in zip(self._columns, row[0].tolist(), strict=True) if prob}

    def log_probs(self, ids: Ints, offsets: Ints) -> Floats:
        return self._earley.parse(ids, offsets)

    def prefix_probs(self, ids: Ints, offsets: Ints) -> Floats:
        probs = np.zeros((len(ids) + len(offsets) - 1, len(self._columns)))
        self._earley.parse(ids, offsets, probs)
        return probs

    def prefix_features(self, ids: Ints, offsets: Ints) -> dict[str, Ints]:
        """`depth`: the fewest rules, over all readings of the prefix, that have begun and still need a later child."""
        depths = np.full(len(ids) + len(offsets) - 1, -1, dtype=np.int64)
        self._earley.parse(ids, offsets, depths=depths)
        return {"depth": depths}

    def sample(self, n: int, cut: int | None, rng: np.random.Generator) -> Ragged:
        from langbench.automata.grammars import tree_kernels

        def fill(cut: int, ids: Ints, lengths: Ints) -> int:
            return tree_kernels.sample(self._trees, np.empty(cut + 1, dtype=np.int64), cut, rng, ids, lengths)

        return draw_in_buffers(n, cut, fill)

    def by_length(self, horizon: int) -> ByLength:
        from langbench.automata.grammars import tree_kernels

        check_limit("parse_length", horizon, f"a length of {horizon:,} for a grammar")
        if self._masses.shape[1] <= horizon:
            size, symbols = self._binary.nonterminals, self._binary.symbols
            masses = linear.length_table(max(horizon, 1), symbols).reshape(symbols, -1)
            masses[size:, 1] = 0
            is_terminal = np.arange(symbols) >= size
            shortest, longest = np.where(is_terminal, 1, horizon + 1), is_terminal.astype(np.int64)
            tree_kernels.fill_masses(self._trees, masses, shortest, longest)
            self._masses = masses

        def sample(lengths: Ints, rng: np.random.Generator) -> Ragged:
            offsets = offsets_of(lengths)
            ids, stack = np.empty(offsets[-1], dtype=np.int32), np.empty((horizon + 1, 2), dtype=np.int64)
            tree_kernels.sample_lengths(self._trees, self._masses, stack, rng, ids, offsets)
            return ids, offsets

        return ByLength(np.append(self._binary.empty > 0, self._masses[0, 1 : horizon + 1] > -np.inf), sample)

    @cached_property
    def _earley(self) -> "Earley":
        from langbench.automata.grammars.earley import Earley

        return Earley(self._binary)

    @cached_property
    def _trees(self) -> "Trees":
        from langbench.automata.grammars.tree_kernels import Trees

        binary, size = self._binary, self._binary.nonterminals
        first = offsets_of(np.bincount(binary.parents, minlength=size))
        cdf = np.concatenate([cumulative(probs) for probs in np.split(binary.probs, first[1:-1])])
        lift = binary.unary_closure.in_logs()
        return Trees(size, binary.empty, first, binary.lefts, binary.rights, log(binary.probs), cdf, lift)
