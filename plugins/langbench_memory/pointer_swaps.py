"""State tracking, then recall: the state-based recall of Olmo Hybrid (Merrill et al., 2026)."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

import langbench
from langbench import EOS, InputError, Probs, Strings, Unsupported
from langbench.automata import ByLength, FiniteAutomaton
from langbench_memory.base import Wide, check_count, check_stop, ranks_within

ANSWERS = "=0", "=1"
MOST_POINTERS = 26


class State(NamedTuple):
    table: tuple[int, ...] = ()  # forgotten once every pointer is set
    pointed: tuple[int, ...] = ()  # the bit at each pointer
    is_done: bool = False


@dataclass(frozen=True)
class PointerSwaps(Wide):
    """A table of bits, pointers into it, and swaps of two pointers. The answer is the bit at the first pointer."""

    bits: int = 8
    pointers: int = 5
    stop: float = 0.1  # the chance that the answer comes next, once the pointers are set

    only_answers_judged = True

    def __post_init__(self) -> None:
        check_count("bits", self.bits)
        check_stop(self.stop)
        if not 2 <= self.pointers <= MOST_POINTERS:
            raise InputError(f"language.pointers must be from 2 to {MOST_POINTERS}, not {self.pointers}")

    @cached_property
    def alphabet(self) -> tuple[str, ...]:
        names = langbench.letters(self.pointers)
        swaps = (f"{a}~{b}" for a, b in combinations(names, 2))
        return ("0", "1", *(f"@{place}" for place in range(self.bits)), *swaps, *ANSWERS)

    @cached_property
    def _swaps(self) -> range:
        return range(2 + self.bits, len(self.alphabet) - 2)

    @cached_property
    def _swapped(self) -> np.ndarray:
        """[symbols, 2]: the pointers that each symbol swaps, which are the same one if it is no swap."""
        swapped = np.zeros((len(self.alphabet), 2), dtype=np.int64)
        swapped[self._swaps] = list(combinations(range(self.pointers), 2))
        return swapped

    def start(self) -> State:
        return State()

    def step(self, state: State, symbol: str) -> State:
        if symbol in ANSWERS:
            return State(is_done=True)
        if len(state.pointed) == self.pointers:
            (a, b), swapped = self._swapped[self._ids[symbol]].tolist(), list(state.pointed)
            swapped[a], swapped[b] = swapped[b], swapped[a]
            return State((), tuple(swapped))
        if len(state.table) < self.bits:
            return State((*state.table, int(symbol)))
        pointed = (*state.pointed, state.table[int(symbol[1:])])
        return State(state.table if len(pointed) < self.pointers else (), pointed)

    def probs(self, state: State) -> Probs:
        if state.is_done:
            return {EOS: 1.0}
        if len(state.pointed) == self.pointers:
            swaps = self.alphabet[self._swaps.start : self._swaps.stop]
            return {**dict.fromkeys(swaps, (1 - self.stop) / len(swaps)), ANSWERS[state.pointed[0]]: self.stop}
        if len(state.table) < self.bits:
            return {"0": 0.5, "1": 0.5}
        return self._spread(slice(2, 2 + self.bits), 1 / self.bits, {})

    def answer_choices(self, state: State) -> Collection[str]:
        return ANSWERS if len(state.pointed) == self.pointers else ()

    @cached_property
    def min_prob(self) -> float:
        return min(0.5, 1 / self.bits, self.stop, (1 - self.stop) / len(self._swaps))

    def length_range(self) -> tuple[int, float]:
        return self.bits + self.pointers + 1, math.inf

    def language_class(self) -> str:
        return "regular"

    def as_automaton(self) -> FiniteAutomaton:
        if self.bits + self.pointers > 12:
            raise Unsupported("pointer_swaps needs a state for each table of bits, which are far too many to list")
        return super().as_automaton()

    # The same on arrays.

    def batch_sample(self, n: int, rng: np.random.Generator) -> Strings:
        return Strings(self.alphabet, *self._write(self.bits + self.pointers + rng.geometric(self.stop, n), rng))

    def batch_by_length(self, horizon: int) -> ByLength:
        return ByLength(np.arange(horizon + 1) > self.bits + self.pointers, self._write)

    def _write(self, lengths: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        langbench.check_limit("table_entries", len(lengths) * lengths.max(initial=0), "the number of sampled symbols")
        places = np.arange(lengths.max(initial=self.length_range()[0]))
        parts = [places < self.bits, places < self.bits + self.pointers]
        least, past = (
            np.select(parts, [0, 2], self._swaps.start),
            np.select(parts, [2, 2 + self.bits], self._swaps.stop),
        )
        ids = rng.integers(least, past, (len(lengths), len(places)))[places < lengths[:, None]]
        strings = Strings(self.alphabet, ids, np.append(0, np.cumsum(lengths)))
        *_, bits = self._read(strings)
        ids[strings.offsets[1:] - 1] = self._swaps.stop + bits[strings.prefix_offsets[1:] - 2]
        return ids, strings.offsets

    def _read(self, strings: Strings) -> tuple[np.ndarray, ...]:
        """[Σ(length + 1)] each: the prefix's length, whether it has its answer, the first pointer, and its bit."""
        from langbench_memory.kernels import first_pointers

        places = first_pointers(strings.ids, strings.offsets, self.bits, self.pointers, self._swapped)
        lengths, last = ranks_within(strings.lengths + 1), np.insert(strings.ids, strings.offsets[:-1], 0)
        bits = last[np.arange(len(last)) - lengths + np.minimum(places + 1, lengths)] % 2
        return lengths, last >= self._swaps.stop, places, bits

    def stand_ins(self, strings: Strings) -> tuple[list[State], np.ndarray]:
        lengths, is_done, _, bits = self._read(strings)
        states = [State(), State((0,) * self.bits), State(is_done=True)]
        states += [State((), (bit,) * self.pointers) for bit in (0, 1)]
        kinds = [lengths < self.bits, lengths < self.bits + self.pointers, is_done]
        return states, np.select(kinds, [0, 1, 2], 3 + bits)

    def prefix_features(self, members: Strings) -> dict[str, np.ndarray]:
        """At each answer, the `swaps` so far, and the `distance` back to the bit."""
        lengths, is_done, places, _ = self._read(members)
        swaps = np.where(is_done, -1, np.maximum(lengths - self.bits - self.pointers, -1))
        return {"swaps": swaps, "distance": np.where(swaps >= 0, lengths - places, -1)}
