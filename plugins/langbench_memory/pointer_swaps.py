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
from langbench_memory.base import Wide, check_count, check_stop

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
    def _moves(self) -> np.ndarray:
        """[symbols, pointers]: whose value each pointer takes."""
        moves = np.tile(np.arange(self.pointers), (len(self.alphabet), 1))
        for swap, (a, b) in zip(self._swaps, combinations(range(self.pointers), 2), strict=True):
            moves[swap, [a, b]] = b, a
        return moves

    def start(self) -> State:
        return State()

    def step(self, state: State, symbol: str) -> State:
        if symbol in ANSWERS:
            return State(is_done=True)
        if len(state.pointed) == self.pointers:
            return State((), tuple(state.pointed[other] for other in self._moves[self._ids[symbol]]))
        if len(state.table) < self.bits:
            return State((*state.table, int(symbol)))
        pointed = (*state.pointed, state.table[int(symbol[1:])])
        return State(state.table if len(pointed) < self.pointers else (), pointed)

    def probs(self, state: State) -> Probs:
        if state.is_done:
            return {EOS: 1.0}
        if len(state.pointed) == self.pointers:
            each = (1 - self.stop) / len(self._swaps)
            return self._spread(slice(2 + self.bits, -3), each, {ANSWERS[state.pointed[0]]: self.stop})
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
        ids, rows = rng.integers(least, past, (len(lengths), len(places))), np.arange(len(lengths))
        ids[rows, lengths - 1] = self._swaps.stop + ids[rows, self._first_pointer(ids)[rows, lengths - 1]]
        return ids[places < lengths[:, None]], np.append(0, np.cumsum(lengths))

    def _first_pointer(self, ids: np.ndarray) -> np.ndarray:
        """[strings, longest + 1]: where in the table it points after each prefix, or 0 until all are set."""
        ready, first = self.bits + self.pointers, np.zeros((len(ids), ids.shape[1] + 1), dtype=np.int64)
        pointers, rows = (ids[:, self.bits : ready] - 2) % self.bits, np.arange(len(ids))[:, None]
        for length in range(ready, ids.shape[1] + 1):
            pointers = pointers[rows, self._moves[ids[:, length - 1]]]
            first[:, length] = pointers[:, 0]
        return first

    def _read(self, strings: Strings) -> tuple[np.ndarray, ...]:
        """[Σ(length + 1)] each: the prefix's length, whether it has its answer, the first pointer, and its bit."""
        ids = strings.padded(0)
        first, before = self._first_pointer(ids), np.pad(ids, ((0, 0), (1, 0)))
        rows, lengths = np.nonzero(np.arange(first.shape[1]) <= strings.lengths[:, None])
        places = first[rows, lengths]
        bits = before[rows, np.minimum(places + 1, lengths)] % 2
        return lengths, before[rows, lengths] >= self._swaps.stop, places, bits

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
