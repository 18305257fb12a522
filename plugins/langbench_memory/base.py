"""What these languages share: checks of their options, and the lengths of strings of items among filler."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from langbench import EOS, BatchLanguage, InputError, Probs, Strings, check_limit
from langbench.automata import DenseProbs

FILLER, MARK = "_", "#"
LARGEST_ALPHABET, MOST_FILLER = 10**5, 1000


class Wide(BatchLanguage):
    """A language whose alphabet may be so large that a dict for each state would be most of a run."""

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {symbol: number for number, symbol in enumerate(self.alphabet)}

    def _spread(self, symbols: slice, each: float, others: Probs) -> DenseProbs:
        """`each` for a range of the alphabet, and then the probabilities of `others`, which may be within it."""
        row = np.zeros(len(self._ids) + 1)
        row[symbols] = each
        for symbol, prob in others.items():
            row[-1 if symbol is EOS else self._ids[symbol]] = prob
        return DenseProbs(self._ids, row)


def check_count(option: str, count: int) -> None:
    if not 1 <= count <= LARGEST_ALPHABET:
        raise InputError(f"language.{option} must be from 1 to {LARGEST_ALPHABET:,}, not {count}")


def check_stop(stop: float) -> None:
    if not 1e-4 <= stop <= 0.999:
        raise InputError(f"language.stop must be from 0.0001 to 0.999, not {stop}")


def check_filler(filler: float) -> None:
    if not (filler == 0 or 0.001 <= filler <= MOST_FILLER):
        raise InputError(f"language.filler must be 0, or from 0.001 to {MOST_FILLER:,}, not {filler}")


def owners_of(strings: Strings) -> np.ndarray:
    """[Σ(length + 1)]: the string that each prefix is of."""
    return np.repeat(np.arange(len(strings)), strings.lengths + 1)


def log_totals(strings: Strings, chosen: np.ndarray) -> np.ndarray:
    """[strings]: log-probabilities, from the probability of what follows each prefix."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.add.reduceat(np.log(chosen), strings.prefix_offsets[:-1]))


@dataclass(frozen=True)
class Items:
    """One or more items, the last with chance `stop`, and a geometric run of filler for each."""

    size: int  # symbols that an item adds to the string
    stop: float
    filler: float  # the mean length of a run
    most: float = math.inf

    @property
    def chance(self) -> float:
        """Of filler, wherever it may stand."""
        return self.filler / (1 + self.filler)

    def draw(self, n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """[n] each: the numbers of items, and of symbols in all."""
        counts = np.minimum(rng.geometric(self.stop, n), self.most).astype(np.int64)
        lengths = self.size * counts + (rng.negative_binomial(counts, 1 - self.chance) if self.filler else 0)
        check_limit("string_length", lengths.max(initial=0), "a sampled string")
        check_limit("table_entries", lengths.sum(), "the number of sampled symbols")
        return counts, lengths

    def fits(self, lengths: np.ndarray) -> np.ndarray:
        """Whether there are strings of each length."""
        is_whole = (lengths % self.size == 0) & (lengths <= self.size * self.most)
        return np.asarray((lengths >= self.size) & (is_whole | (self.filler > 0)))

    def counts_given(self, lengths: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The number of items in a string of each length, drawn given that length."""
        drawn, draws = lengths // self.size, rng.random(len(lengths))
        for length in np.unique(lengths).tolist() if self.filler else ():
            counts = np.arange(1, int(min(length // self.size, self.most)) + 1)
            drawn[lengths == length] = 1 + pick(self.log_probs(counts, length), draws[lengths == length])
        return np.asarray(drawn)

    def log_probs(self, counts: np.ndarray, lengths: np.ndarray | int) -> np.ndarray:
        """Of so many items in so many symbols."""
        stops = (counts - 1) * math.log(1 - self.stop) + (counts < self.most) * math.log(self.stop)
        return np.asarray(stops + log_runs(counts, lengths - self.size * counts, self.chance))


def log_runs(runs: np.ndarray, totals: np.ndarray, chance: float) -> np.ndarray:
    """The log-probability that so many geometric runs, which each go on with this chance, have these totals."""
    from scipy.special import gammaln, xlogy

    sizes = np.maximum(totals, 0)
    ways = gammaln(sizes + runs) - gammaln(sizes + 1) - gammaln(runs)
    return np.where(totals < 0, -np.inf, ways + xlogy(sizes, chance) + runs * math.log(1 - chance))


def pick(log_weights: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """An index into the flattened weights for each uniform draw."""
    sums = np.exp(log_weights - log_weights.max()).cumsum()
    return np.asarray(sums.searchsorted(draws * sums[-1], side="right"))


def ranks_within(sizes: np.ndarray) -> np.ndarray:
    """[Σ sizes]: 0, 1, 2, … for each group in turn."""
    return np.asarray(np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes))


def places_among(counts: np.ndarray, blanks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """[Σ counts]: where each string's items stand among its filler. An item is last; the rest is a uniform shuffle."""
    sizes = counts + blanks
    keys, places = rng.random(sizes.sum()), ranks_within(sizes)
    keys[np.cumsum(sizes) - 1] = -1
    shuffled = np.lexsort((keys, np.repeat(np.arange(len(sizes)), sizes)))
    return np.asarray(places[np.sort(shuffled[places < np.repeat(counts, sizes)])])
