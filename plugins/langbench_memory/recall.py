"""Multi-query associative recall (Arora et al., 2023)."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from langbench import EOS, InputError, Probs, Strings, Unsupported, check_limit
from langbench.automata import ByLength, FiniteAutomaton
from langbench_memory.base import (
    FILLER,
    MARK,
    Items,
    Wide,
    check_count,
    check_filler,
    check_stop,
    log_runs,
    log_totals,
    owners_of,
    pick,
    places_among,
    ranks_within,
)

NAMED_COUNTS = 1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024  # of pairs, that have a source of their own


class State(NamedTuple):
    pairs: tuple[tuple[str, str], ...] = ()  # those that are still to be asked
    key: str | None = None  # one whose value comes next
    answer: str | None = None  # the value that is due
    is_asking: bool = False


class Reading(NamedTuple):
    """[Σ(length + 1)] each."""

    phases: np.ndarray
    pairs: np.ndarray  # the distinct keys so far
    left: np.ndarray  # those that are still to be asked
    sources: np.ndarray  # at an answer, where in the ids its value was given
    overwrites: np.ndarray  # at an answer, how many values its key had before that one


@dataclass(frozen=True)
class Recall(Wide):
    """Distinct keys, each with a value. Then each key is asked once, in any order, and its value must follow."""

    keys: int = 64
    values: int = 16
    filler: float = 0.0  # the mean number of filler symbols before each query
    stop: float = 0.2  # the chance that a pair is the last
    overwrite: float = 0.0  # the chance that a later pair gives a key a new value. If above 0, # ends the pairs

    only_answers_judged = True

    def __post_init__(self) -> None:
        check_count("keys", self.keys)
        check_count("values", self.values)
        check_filler(self.filler)
        check_stop(self.stop)
        if not (self.overwrite == 0 or 0.001 <= self.overwrite <= 0.999):
            raise InputError(f"language.overwrite must be 0, or from 0.001 to 0.999, not {self.overwrite}")

    @cached_property
    def alphabet(self) -> tuple[str, ...]:
        keys, values = (f"k{i}" for i in range(self.keys)), (f"v{i}" for i in range(self.values))
        return (*keys, *values, *([FILLER] if self.filler else []), *([MARK] if self.overwrite else []))

    @cached_property
    def _values(self) -> tuple[str, ...]:
        return self.alphabet[self.keys : self.keys + self.values]

    @cached_property
    def _items(self) -> Items:
        """The distinct keys."""
        return Items(4, self.stop / (1 - self._again), self.filler, self.keys)

    @cached_property
    def _again(self) -> float:
        """The chance, after a pair, of one that overwrites."""
        return (1 - self.stop) * self.overwrite

    def start(self) -> State:
        return State()

    def step(self, state: State, symbol: str) -> State:
        if state.key is not None:
            return State((*state.pairs, (state.key, symbol)))
        if state.answer is not None or symbol in (FILLER, MARK):
            return State(state.pairs, is_asking=True)
        for place, (key, value) in enumerate(state.pairs):
            if key == symbol:
                others = state.pairs[:place] + state.pairs[place + 1 :]
                if self.overwrite and not state.is_asking:
                    return State(others, symbol)
                return State(others, answer=value, is_asking=True)
        return State(state.pairs, symbol)

    def probs(self, state: State) -> Probs:
        if state.key is not None:
            return self._spread(slice(self.keys, self.keys + self.values), 1 / self.values, {})
        if state.answer is not None:
            return {state.answer: 1.0}
        if state.is_asking and not state.pairs:
            return {EOS: 1.0}
        count, blank = len(state.pairs), self._items.chance
        again = self._again if count and not state.is_asking else 0.0
        asking = 1 - again if state.is_asking or count == self.keys else self.stop if count else 0.0
        others: dict[Any, float] = {key: (again or asking * (1 - blank)) / count for key, _ in state.pairs}
        if again:
            others[MARK] = asking
        elif self.filler:
            others[FILLER] = asking * blank
        return self._spread(slice(self.keys), (1 - again - asking) / max(self.keys - count, 1), others)

    def answer_choices(self, state: State) -> Collection[str]:
        return () if state.answer is None else self._values

    @cached_property
    def min_prob(self) -> float:
        blank, most = self._items.chance, self.keys - 1  # the most pairs after which another may come
        probs = [1 / self.values, (1 - blank) / self.keys, blank]
        if self.overwrite:
            probs += [self._again / self.keys, 1 - self._again]
            probs += [(1 - self._again - self.stop) / most, self.stop] if most else []
        elif most:
            probs += [(1 - self.stop) / most, self.stop * (1 - blank) / most, self.stop * blank]
        return min(prob for prob in probs if prob)

    def length_range(self) -> tuple[int, float]:
        return (5, math.inf) if self.overwrite else (4, math.inf if self.filler else 4 * self.keys)

    def language_class(self) -> str:
        return "regular"

    def as_automaton(self) -> FiniteAutomaton:
        if self.keys > 3 or self.values > 8:
            raise Unsupported("recall needs a state for each set of pairs, which are far too many to list")
        return super().as_automaton()

    def sources(self) -> dict[str, Callable[..., Strings]]:
        return {f"pairs_{count}": partial(self._with_pairs, count) for count in NAMED_COUNTS}

    # The same on arrays.

    def batch_sample(self, n: int, rng: np.random.Generator) -> Strings:
        counts, lengths = self._items.draw(n, rng)
        if not self.overwrite:
            return self._write(counts, 0 * counts, lengths, rng)
        repeats = rng.negative_binomial(counts, 1 - self._again)
        check_limit("table_entries", repeats.sum(), "the number of sampled symbols")
        return self._write(counts, repeats, lengths + 2 * repeats + 1, rng)

    def batch_by_length(self, horizon: int) -> ByLength:
        def sample(lengths: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
            strings = self._write(*self._pairs_given(lengths, rng), lengths, rng)
            return strings.ids, strings.offsets

        lengths = np.arange(horizon + 1)
        if self.overwrite:
            return ByLength((lengths >= 5) & ((lengths % 2 == 1) | (self.filler > 0)), sample)
        return ByLength(self._items.fits(lengths), sample)

    def _pairs_given(self, lengths: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The numbers of keys, and of pairs that overwrite, in a string of each length."""
        if not self.overwrite:
            return self._items.counts_given(lengths, rng), 0 * lengths
        drawn, draws = np.zeros((2, len(lengths)), dtype=np.int64), rng.random(len(lengths))
        for length in np.unique(lengths).tolist():
            check_limit("table_entries", min(length // 4, self.keys) * length, f"a draw of {length:,} symbols")
            counts, repeats = np.ogrid[1 : min(length // 4, self.keys) + 1, : length // 2]
            logs = self._items.log_probs(counts, length - 2 * repeats - 1) + log_runs(counts, repeats, self._again)
            drawn[:, lengths == length] = np.unravel_index(pick(logs, draws[lengths == length]), logs.shape)
        return 1 + drawn[0], drawn[1]

    def _with_pairs(self, count: int, n: int, rng: np.random.Generator, window: tuple[int, int] | None) -> Strings:
        """Members with this many pairs, at a length uniform in the window or, without one, with filler as p has it."""
        if self.overwrite:
            raise Unsupported("the number of pairs can be fixed only with language.overwrite=0")
        if count > self.keys:
            raise Unsupported(f"{count} pairs need as many keys, and language.keys is {self.keys}")
        counts = np.full(n, count)
        if window is None:
            return self._write(
                counts, 0 * counts, 4 * counts + rng.negative_binomial(counts, 1 - self._items.chance), rng
            )
        shortest, longest = max(window[0], 4 * count), window[1] if self.filler else min(window[1], 4 * count)
        if shortest > longest:
            advice = "or more" if self.filler else "unless language.filler is above 0"
            raise Unsupported(f"{count} pairs take {4 * count} symbols {advice}")
        return self._write(counts, 0 * counts, rng.integers(shortest, longest + 1, n), rng)

    def _write(self, counts: np.ndarray, repeats: np.ndarray, lengths: np.ndarray, rng: np.random.Generator) -> Strings:
        """Strings with so many keys, and so many more pairs that overwrite."""
        offsets, sizes = np.append(0, np.cumsum(lengths)), counts + repeats
        ids = np.full(offsets[-1], self.keys + self.values, dtype=np.int32)
        ranks = ranks_within(counts)
        keys = self._distinct_keys(ranks, rng)
        written = _keys_written(counts, repeats, rng) if self.overwrite else np.arange(len(keys))
        values, latest = self.keys + rng.integers(self.values, size=len(written)), np.zeros(len(keys), dtype=np.int64)
        np.maximum.at(latest, written, np.arange(len(written)))
        given = np.repeat(offsets[:-1], sizes) + 2 * ranks_within(sizes)
        ids[given], ids[given + 1] = keys[written], values
        begins = offsets[:-1] + 2 * sizes  # of the questions
        if self.overwrite:
            ids[begins] = self._ids[MARK]
            begins += 1
        order = np.lexsort((rng.random(len(ranks)), np.repeat(begins, counts)))
        asked = np.repeat(begins, counts) + ranks + places_among(counts, offsets[1:] - begins - 2 * counts, rng)
        ids[asked], ids[asked + 1] = keys[order], values[latest[order]]
        return Strings(self.alphabet, ids, offsets)

    def _distinct_keys(self, ranks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The first steps of a Fisher–Yates shuffle of all the keys, begun again at each rank 0."""
        keys: list[int] = []
        moved: dict[int, int] = {}
        for rank, place in zip(ranks.tolist(), rng.integers(ranks, self.keys).tolist(), strict=True):
            if rank == 0:
                moved.clear()
            keys.append(moved.get(place, place))
            moved[place] = moved.get(rank, rank)
        return np.array(keys, dtype=np.int32)

    def batch_probs(self, strings: Strings) -> np.ndarray:
        from langbench_memory import kernels

        reading = self._read(strings)
        phases, (fresh, known, other) = reading.phases, self._chances(reading)
        probs = np.zeros((len(phases), len(self.alphabet) + 1))
        kernels.fill_keys(strings.targets, phases, fresh, known, np.zeros(self.keys, dtype=bool), probs)
        probs[phases == kernels.VALUE, self.keys : self.keys + self.values] = 1 / self.values
        probs[phases == kernels.ANSWER, strings.ids[reading.sources[phases == kernels.ANSWER]]] = 1
        probs[phases == kernels.DONE, -1] = 1
        rows = np.flatnonzero(other)
        probs[rows, np.where(phases[rows] == kernels.STORING, -2, self.keys + self.values)] = other[rows]
        return probs

    def batch_log_probs(self, strings: Strings) -> np.ndarray:
        from langbench_memory.kernels import ANSWER, ASKING, DONE, ILLEGAL, VALUE

        reading = self._read(strings)
        phases, (fresh, known, other) = reading.phases, self._chances(reading)
        following, is_new = np.roll(phases, -1), np.roll(reading.pairs, -1) > reading.pairs
        chosen = np.select(
            [following == ILLEGAL, phases == VALUE, phases == ANSWER, following == ASKING, is_new],
            [0, 1 / self.values, 1, other, fresh],
            known,
        )
        ends = strings.prefix_offsets[1:] - 1
        chosen[ends] = phases[ends] == DONE
        return log_totals(strings, chosen)

    def stand_ins(self, strings: Strings) -> tuple[list[State], np.ndarray]:
        from langbench_memory.kernels import ANSWER

        return [State(), State(answer="v0", is_asking=True)], (self._read(strings).phases == ANSWER).astype(np.int64)

    def prefix_features(self, members: Strings) -> dict[str, np.ndarray]:
        """At each answer, the string's `pairs`, the `distance` back to the value, and its key's `overwrites`."""
        from langbench_memory.kernels import ANSWER

        phases, pairs, _, sources, overwrites = self._read(members)
        features = {"pairs": pairs, "distance": np.arange(len(phases)) - owners_of(members) - sources}
        if self.overwrite:
            features["overwrites"] = overwrites
        return {name: np.where(phases == ANSWER, values, -1) for name, values in features.items()}

    def _read(self, strings: Strings) -> Reading:
        from langbench_memory import kernels

        found = np.zeros((len(Reading._fields), len(strings.ids) + len(strings)), dtype=np.int64)
        kernels.read(strings.ids, strings.offsets, self.keys, self.values, self._ids.get(MARK, -1), found)
        return Reading(*found)

    def _chances(self, reading: Reading) -> tuple[np.ndarray, ...]:
        """[Σ(length + 1)] each: the probability of any one new key, of any one with a value, and of filler or #."""
        from langbench_memory.kernels import ASKING, STORING

        phases, pairs, left, *_ = reading
        is_storing, blank = (phases == STORING) & (pairs > 0), self._items.chance
        again = is_storing * self._again
        asking = np.where(is_storing, np.where(pairs == self.keys, 1 - again, self.stop), phases == ASKING)
        fresh = (1 - again - asking) / np.maximum(self.keys - pairs, 1)
        known = np.where(again, again, asking * (1 - blank)) / np.maximum(left, 1)
        return fresh, known, np.where(again, asking, asking * blank)


def _keys_written(counts: np.ndarray, repeats: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """[Σ(counts + repeats)]: each pair's key, numbered through all the strings in the order of their first pairs."""
    sizes = counts + repeats
    is_new = np.zeros(sizes.sum(), dtype=bool)
    is_new[np.repeat(np.cumsum(sizes) - 1, counts) - places_among(counts, repeats, rng)] = True
    oldest, newest = np.repeat(np.cumsum(counts) - counts, sizes), np.cumsum(is_new) - 1
    return np.where(is_new, newest, rng.integers(oldest, newest + 1))
