"""The distribution of a back-off n-gram model, in time and memory that grow with its n-grams."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import count, pairwise
from typing import TYPE_CHECKING, NoReturn

import numpy as np

from langbench.automata.backoff.arcs import Arcs, Words, arcs_of
from langbench.automata.engine import ByLength, draw_in_buffers
from langbench.automata.errors import TooLarge
from langbench.automata.limits import check_limit, current_limits
from langbench.automata.process import Bools, DenseProbs, Floats, Ints, Ragged, checked_alphabet, log, offsets_of

if TYPE_CHECKING:
    from langbench.automata.backoff.kernels import Sums

ENTRIES_AT_ONCE = 2**20
WORST_CANCELLATION = 1e9  # a total whose terms are this much larger than itself keeps about seven digits
ARCS_PER_ENTRY = 2  # a search may visit this many for each table entry that the limit allows


class BackoffModel:
    """A sparse n-gram model with back-off, as `read_arpa` gives for a large file.

    An `Engine` whose states are histories. Each state's weights are divided by their total.

    Nothing is validated: see `totals`, `is_reached`, `is_precise` and `can_end`.
    """

    def __init__(
        self,
        words: Words,
        histories: Sequence[Words],
        start: Words,
        follows: Mapping[Words, Mapping[str, float]],
        backoffs: Mapping[Words, float],
    ) -> None:
        """`words` are the alphabet and then EOS. `histories` are closed under prefixes, and the shortest come first."""
        self.alphabet = checked_alphabet(words[:-1])
        self._ids, self._size = {word: number for number, word in enumerate(self.alphabet)}, len(words)
        self._start, self._memory = histories.index(start), len(histories[-1])
        self._levels = offsets_of(np.bincount([len(history) for history in histories]))  # of each length, the first
        self._arcs = arcs = arcs_of(words, histories, follows, backoffs)
        self._sources = np.repeat(np.arange(len(histories)), np.diff(arcs.firsts))
        self._keys = self._sources * self._size + arcs.words
        self._hidden, hidden_weights = self._look_up(arcs.parents[self._sources], arcs.words)
        self._arcs = arcs._replace(hidden_weights=hidden_weights, hidden_targets=arcs.targets[self._hidden])
        # Counting words is exact, so it tells where the arcs leave nothing to back off to. Sums of weights cannot.
        has_rest = _weigh(self._unweighted(), np.ones(len(self) + 1)).backoffs > 0
        self._arcs = self._arcs._replace(backoffs=np.where(has_rest, arcs.backoffs, 0))
        self._sums = _weigh(self._arcs, np.ones(len(self) + 1))

    def __len__(self) -> int:
        return len(self._arcs.parents)

    # What is known of each state.

    @property
    def totals(self) -> Floats:
        """[states]: the sum of the weights of all words."""
        return self._sums.totals

    @property
    def is_precise(self) -> Bools:
        """[states]: whether the total is good to seven digits, which only a huge back-off weight prevents."""
        return np.asarray(self._sums.scales / WORST_CANCELLATION <= self.totals)

    @cached_property
    def is_reached(self) -> Bools:
        """[states]: whether some string gets there."""
        arcs, reached = self._arcs, np.arange(len(self) + 1) == self._start
        hides = (arcs.backoffs[self._sources] > 0) & (arcs.hidden_weights > 0)
        for _ in self._rounds():
            through = reached[:-1].astype(np.float64)  # how many reached states are, or back off to, each state
            for begin, end in reversed(list(pairwise(self._levels))):
                np.add.at(through, arcs.parents[begin:end], through[begin:end] * (arcs.backoffs[begin:end] > 0))
            users = through[self._sources]
            users -= np.bincount(self._hidden, users * hides, len(users))
            targets = arcs.targets[(users > 0) & (arcs.weights > 0)]
            if reached[targets].all():
                break
            reached[targets] = True
        return np.asarray(reached[:-1])

    @cached_property
    def can_end(self) -> Bools:
        """[states]: whether some string that gets there ends."""
        arcs, ends = self._unweighted(), np.arange(len(self) + 1) == len(self)
        for _ in self._rounds():
            found = _weigh(arcs, ends.astype(np.float64)).totals > 0
            if (found == ends[:-1]).all():
                break
            ends[:-1] = found
        return np.asarray(ends[:-1])

    @cached_property
    def min_prob(self) -> float | None:
        """The smallest conditional probability above zero, or None if it would take too long to find."""
        arcs, bounds = self._arcs, np.full(len(self), np.inf)
        np.minimum.at(bounds, self._sources, np.where(arcs.weights > 0, arcs.weights, np.inf))
        for begin, end in pairwise(self._levels):
            states = begin + np.flatnonzero(arcs.backoffs[begin:end])
            bounds[states] = np.minimum(bounds[states], arcs.backoffs[states] * bounds[arcs.parents[states]])
        # The parent's rarest word may be one that the state overrides, so these are only lower bounds.
        states = np.flatnonzero(self.is_reached)
        bounds = bounds[states] / self.totals[states]
        order, least, size = np.argsort(bounds), np.inf, 1 + ENTRIES_AT_ONCE // self._size
        for at in range(0, len(order), size):
            if bounds[order[at]] >= least * (1 - 1e-12):
                break
            if at * self._size > current_limits().table_entries:
                return None
            rows = self._rows(states[order[at : at + size]])
            least = min(least, rows.min(where=rows > 0, initial=np.inf))
        return float(least)

    def arrays(self) -> list[Floats]:
        """Numbers that decide the distribution."""
        arcs = self._arcs
        parts = [self._start], arcs.parents, arcs.backoffs, arcs.firsts, arcs.words, arcs.weights, arcs.targets
        return [np.asarray(part, dtype=np.float64) for part in parts]

    def to_automaton(self) -> NoReturn:
        raise TooLarge(
            f"the model's {len(self):,} contexts by {self._size:,} words are kept sparse; "
            "language.dense=true makes a table of them"
        )

    # One symbol at a time.

    def start(self) -> int:
        return self._start

    def step(self, state: int, symbol: str, /) -> int:
        while True:
            key = state * self._size + self._ids[symbol]
            arc = int(self._keys.searchsorted(key, side="right")) - 1
            if self._keys.item(arc) == key:
                return self._arcs.targets.item(arc)
            state = self._arcs.parents.item(state)

    def probs(self, state: int, /) -> DenseProbs:
        return DenseProbs(self._ids, self._rows(np.array([state]))[0])

    # Many strings at once.

    def sample(self, n: int, cut: int | None, rng: np.random.Generator) -> Ragged:
        from langbench.automata.backoff import kernels

        def fill(cut: int, ids: Ints, lengths: Ints) -> int:
            return kernels.sample(self._arcs, self._sums, self._start, cut, rng, ids, lengths)

        return draw_in_buffers(n, cut, fill)

    def by_length(self, horizon: int) -> ByLength:
        from langbench.automata.backoff.lengths import Tails

        normalizers = np.divide(1, self.totals, out=np.zeros(len(self)), where=self.is_reached)
        tails = Tails(self._arcs, normalizers, self._start, horizon)
        return ByLength(tails.possible, tails.sample)

    def log_probs(self, ids: Ints, offsets: Ints) -> Floats:
        states, weights, is_legal = self._walk(ids, offsets)
        probs = np.divide(weights, self.totals[states], out=np.zeros(len(states)), where=is_legal)
        return np.add.reduceat(log(probs), offsets[:-1] + np.arange(len(offsets) - 1))

    def prefix_probs(self, ids: Ints, offsets: Ints) -> Floats:
        states, _, is_legal = self._walk(ids, offsets)
        probs = self._rows(np.where(is_legal, states, self._start))
        probs[~is_legal] = 0
        return probs

    def _walk(self, ids: Ints, offsets: Ints) -> tuple[Ints, Floats, Bools]:
        """[Σ(length + 1)]: for each prefix, its state, the weight of the next word, and whether it is legal."""
        words = np.insert(ids, offsets[1:], self._size - 1)
        firsts = offsets[:-1] + np.arange(len(offsets) - 1)
        states = np.zeros(len(words), dtype=np.int64)
        states[firsts] = self._start
        for _ in range(self._memory):  # after k rounds, every state has taken in its last k words
            states[1:] = self._arcs.targets[self._look_up(states, words)[0]][:-1]
            states[firsts] = self._start
        weights = self._look_up(states, words)[1]
        faults = offsets_of(~(weights > 0))[:-1]
        return states, weights, faults == np.repeat(faults[firsts], np.diff(offsets) + 1)

    def _look_up(self, states: Ints, words: Ints) -> tuple[Ints, Floats]:
        """The arc that each word takes from its state, and its weight with the back-off weights on the way."""
        found, factors = np.zeros(len(states), dtype=np.int64), np.ones(len(states))
        waiting = np.arange(len(states))
        with np.errstate(over="ignore", invalid="ignore"):
            while len(waiting):
                keys = states * self._size + words[waiting]
                found[waiting] = self._keys.searchsorted(keys, side="right") - 1
                is_missing = self._keys[found[waiting]] != keys
                waiting, states = waiting[is_missing], states[is_missing]
                factors[waiting] *= self._arcs.backoffs[states]
                states = self._arcs.parents[states]
            return found, factors * self._arcs.weights[found]

    def _rows(self, states: Ints) -> Floats:
        """[states, words]: the distributions. Each starts as the 1-grams', and longer histories write over it."""
        arcs, rows, layers = self._arcs, np.arange(len(states)), []
        unigram_factors = 1 / self.totals[states]
        while (is_longer := states > 0).any():
            rows, states = rows[is_longer], states[is_longer]
            layers.append((rows, states, unigram_factors[rows]))
            unigram_factors[rows] *= arcs.backoffs[states]
            states = arcs.parents[states]
        probs = np.outer(unigram_factors, arcs.weights[: self._size])
        for rows, states, factors in reversed(layers):
            counts = arcs.firsts[states + 1] - arcs.firsts[states]
            own = np.arange(counts.sum()) + np.repeat(arcs.firsts[states] - offsets_of(counts)[:-1], counts)
            probs[np.repeat(rows, counts), arcs.words[own]] = np.repeat(factors, counts) * arcs.weights[own]
        return probs

    def _unweighted(self) -> Arcs:
        """The arcs with 1 for every weight above 0, so that a total counts words."""
        arcs = self._arcs
        weights, backoffs, hidden = (
            (part > 0).astype(np.float64) for part in (arcs.weights, arcs.backoffs, arcs.hidden_weights)
        )
        return arcs._replace(weights=weights, backoffs=backoffs, hidden_weights=hidden)

    def _rounds(self) -> Iterator[None]:
        """Endless turns of a search, each of which passes over all arcs, until the limit."""
        for turn in count(1):
            check_limit("table_entries", turn * len(self._keys) / ARCS_PER_ENTRY, "a search of the model's contexts")
            yield


def _weigh(arcs: Arcs, values: Floats) -> "Sums":
    from langbench.automata.backoff import kernels

    return kernels.weigh(arcs, values)
