"""Selective copying (Gu and Dao, 2023)."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

import langbench
from langbench import EOS, Probs, Strings, Unsupported
from langbench.automata import ByLength, FiniteAutomaton
from langbench_memory.base import (
    FILLER,
    MARK,
    Items,
    Wide,
    check_count,
    check_filler,
    check_stop,
    log_totals,
    owners_of,
    places_among,
    ranks_within,
)


class State(NamedTuple):
    word: tuple[str, ...] = ()  # the letters that are still to be copied
    after: Literal["blank", "letter", "mark"] = "blank"


class Reading(NamedTuple):
    """[Σ(length + 1)] each."""

    marking: np.ndarray  # before the mark, its chance
    is_reading: np.ndarray  # whether the mark is still to come
    due: np.ndarray  # after the mark, the id of the letter that must follow, or of EOS
    letters: np.ndarray  # where a letter is due, how many the string copies; else −1
    distance: np.ndarray  # where a letter is due, how far back it was given; else −1


@dataclass(frozen=True)
class SelectiveCopy(Wide):
    """Letters scattered among filler, then #, then the same letters in order without the filler."""

    symbols: int = 16  # letters
    filler: float = 2.0  # the mean number of filler symbols before each letter
    stop: float = 0.2  # the chance that a letter is the last

    only_answers_judged = True

    def __post_init__(self) -> None:
        check_count("symbols", self.symbols)
        check_filler(self.filler)
        check_stop(self.stop)

    @cached_property
    def alphabet(self) -> tuple[str, ...]:
        return (*self._letters, MARK, *([FILLER] if self.filler else []))

    @cached_property
    def _letters(self) -> tuple[str, ...]:
        return langbench.letters(self.symbols)

    @cached_property
    def _items(self) -> Items:
        return Items(2, self.stop, self.filler)

    def start(self) -> State:
        return State()

    def step(self, state: State, symbol: str) -> State:
        if state.after == "mark":
            return State(state.word[1:], "mark")
        if symbol in (MARK, FILLER):
            return State(state.word, "mark" if symbol == MARK else "blank")
        return State((*state.word, symbol), "letter")

    def probs(self, state: State) -> Probs:
        if state.after == "mark":
            return {state.word[0] if state.word else EOS: 1.0}
        letter, mark, blank = self._chances(self.stop if state.after == "letter" else 0.0)
        others: Probs = {symbol: prob for symbol, prob in ((MARK, mark), (FILLER, blank)) if prob}
        return self._spread(slice(self.symbols), letter, others)

    def _chances(self, marking: Any) -> tuple[Any, Any, Any]:
        """Of any one letter, of the mark and of filler, for numbers and arrays alike."""
        blank = self._items.chance
        return (1 - marking) * (1 - blank) / self.symbols, marking, (1 - marking) * blank

    def answer_choices(self, state: State) -> Collection[str]:
        return self._letters if state.after == "mark" and state.word else ()

    @cached_property
    def min_prob(self) -> float:
        return float(min(prob for prob in self._chances(self.stop) if prob))

    def length_range(self) -> tuple[int, float]:
        return 3, math.inf

    def language_class(self) -> str:
        return "context-sensitive" if self.symbols > 1 else "counter"

    def as_automaton(self) -> FiniteAutomaton:
        raise Unsupported("copying words of any length needs infinitely many states")

    # The same on arrays.

    def batch_sample(self, n: int, rng: np.random.Generator) -> Strings:
        counts, lengths = self._items.draw(n, rng)
        return self._write(counts, lengths + 1, rng)

    def batch_by_length(self, horizon: int) -> ByLength:
        def sample(lengths: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
            strings = self._write(self._items.counts_given(lengths - 1, rng), lengths, rng)
            return strings.ids, strings.offsets

        return ByLength(self._items.fits(np.arange(horizon + 1) - 1), sample)

    def _write(self, counts: np.ndarray, lengths: np.ndarray, rng: np.random.Generator) -> Strings:
        offsets = np.append(0, np.cumsum(lengths))
        ids = np.full(offsets[-1], self.symbols + 1, dtype=np.int32)
        letters, marks = rng.integers(self.symbols, size=counts.sum()), offsets[1:] - counts - 1
        ids[np.repeat(offsets[:-1], counts) + places_among(counts, lengths - 2 * counts - 1, rng)] = letters
        ids[marks], ids[np.repeat(marks + 1, counts) + ranks_within(counts)] = self.symbols, letters
        return Strings(self.alphabet, ids, offsets)

    def batch_probs(self, strings: Strings) -> np.ndarray:
        marking, is_reading, due, _, _ = self._read(strings)
        letter, mark, blank = self._chances(marking[is_reading])
        probs = np.zeros((len(due), len(self.alphabet) + 1))
        probs[is_reading, : self.symbols], probs[is_reading, self.symbols] = letter[:, None], mark
        if self.filler:
            probs[is_reading, self.symbols + 1] = blank
        probs[~is_reading, due[~is_reading]] = 1
        return probs

    def batch_log_probs(self, strings: Strings) -> np.ndarray:
        (marking, is_reading, due, _, _), targets = self._read(strings), strings.targets
        kinds = [~is_reading, targets == len(self.alphabet), targets < self.symbols, targets == self.symbols]
        letter, mark, blank = self._chances(marking)
        return log_totals(strings, np.select(kinds, [targets == due, 0, letter, mark], blank))

    def stand_ins(self, strings: Strings) -> tuple[list[State], np.ndarray]:
        return [State(), State(("a",), "mark")], (self._read(strings).letters > 0).astype(np.int64)

    def prefix_features(self, members: Strings) -> dict[str, np.ndarray]:
        """At each answer, how many `letters` the string copies, and the `distance` back to where this one was given."""
        reading = self._read(members)
        return {"letters": reading.letters, "distance": reading.distance}

    def _read(self, strings: Strings) -> Reading:
        eos, owners, begins = len(self.alphabet), owners_of(strings), strings.prefix_offsets[:-1]
        targets = np.where(strings.targets < 0, eos, strings.targets)
        rows, stops = np.arange(len(targets)), np.flatnonzero((targets == self.symbols) | (targets == eos))
        marks = stops[stops.searchsorted(begins)]  # the prefix that the first mark follows, or else the last
        given = np.flatnonzero(targets < self.symbols)
        firsts = given.searchsorted(begins)
        sizes, written = (given.searchsorted(marks) - firsts)[owners], rows - marks[owners] - 1
        is_due = (written >= 0) & (written < sizes)
        sources = rows.copy()
        sources[is_due] = given[(firsts[owners] + written)[is_due]]
        return Reading(
            marking=self.stop * (np.roll(targets, 1) < self.symbols),
            is_reading=written < 0,
            due=np.where(is_due, targets[sources], eos),
            letters=np.where(is_due, sizes, -1),
            distance=np.where(is_due, rows - sources, -1),
        )
