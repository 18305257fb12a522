"""Languages that are written twice: a symbol at a time, which defines them, and on arrays, which is fast."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from langbench.automata.engine import ByLength, Engine
from langbench.automata.interpreter import Interpreter
from langbench.automata.process import Floats, Ints, Ragged, log, offsets_of
from langbench.core.capabilities import defines, fallback
from langbench.core.language import Language
from langbench.core.language_capabilities import HasStandIns, SamplesBatches, ScoresBatches
from langbench.core.strings import ENTRIES_AT_ONCE, Strings

_PROCESS = {"start", "step", "probs"}
# Each method on arrays, and the methods whose work it repeats.
_REPEATS = {
    "stand_ins": _PROCESS | {"answer_choices", "is_answer"},
    "batch_probs": _PROCESS,
    "batch_log_probs": _PROCESS,
    "batch_sample": _PROCESS,
    "batch_by_length": _PROCESS,
    "prefix_features": {"start", "step", "state_features"},
}


class BatchLanguage(Language):
    """A language that is made faster by working on arrays: define any of these methods.

    A subclass that changes `start`, `step` or `probs` does not inherit them. `langbench.testing.check_language` checks
    that they agree with those three.
    """

    def __init_subclass__(cls) -> None:
        # A subclass that changes the definition must not inherit shortcuts that were written for the old one.
        for shortcut, methods in _REPEATS.items():
            if shortcut not in vars(cls) and not methods.isdisjoint(vars(cls)):
                setattr(cls, shortcut, getattr(BatchLanguage, shortcut))

    @fallback
    def stand_ins(self, strings: Strings, /) -> tuple[Sequence[Hashable], Ints]:
        """A few states, and [Σ(length + 1)] which of them stands for each prefix; any, after an illegal symbol.

        Each must have the same answer choices as the true state and, unless there is `batch_probs`, the same `probs`.
        """
        return super()._answer_walk(strings)

    @fallback
    def batch_probs(self, strings: Strings, /) -> Floats:
        """[Σ(length + 1), symbols + 1], EOS last: p after each prefix; anything, after an illegal symbol."""
        if not defines(self, HasStandIns):
            return self._interpreter.prefix_probs(strings.ids, strings.offsets)
        states, numbers = self.stand_ins(strings)
        return np.array([self._interpreter.row(state).probs for state in states]).take(numbers, axis=0)

    def batch_log_probs(self, strings: Strings, /) -> Floats:
        """[strings], with EOS. It is worth giving where the alphabet is large, or there is a closed form."""
        if not (defines(self, HasStandIns) or defines(self, ScoresBatches)):
            return self._interpreter.log_probs(strings.ids, strings.offsets)
        totals = np.empty(len(strings))
        for indices in strings.batches(max(1, ENTRIES_AT_ONCE // (len(self.alphabet) + 1))):
            batch = strings[indices]
            probs = self.batch_probs(batch)
            chosen = probs[np.arange(len(probs)), batch.targets]
            totals[indices] = np.add.reduceat(log(np.where(chosen > 0, chosen, 0)), batch.prefix_offsets[:-1])
        return totals

    @fallback
    def batch_sample(self, n: int, rng: np.random.Generator, /) -> Strings:
        """`n` members from p."""
        return Strings(self._symbols, *self._interpreter.sample(n, None, rng))

    def batch_by_length(self, horizon: int, /) -> ByLength:
        """p given the length of the string, for lengths up to `horizon`."""
        return super()._by_search(horizon)

    def _by_search(self, horizon: int) -> ByLength:
        return self.batch_by_length(horizon)

    def _answer_walk(self, members: Strings) -> tuple[Sequence[Hashable], Ints]:
        return self.stand_ins(members)

    @cached_property
    def _engine(self) -> Engine:
        engine = self._find_engine()
        return _Shortcuts(self, engine) if isinstance(engine, Interpreter) else engine


@dataclass(frozen=True)
class _Shortcuts:
    """The engine of a language that has no machine."""

    language: BatchLanguage
    interpreter: Interpreter

    def sample(self, n: int, cut: int | None, rng: np.random.Generator) -> Ragged:
        if not defines(self.language, SamplesBatches):
            return self.interpreter.sample(n, cut, rng)
        strings = self.interpreter.call(self.language.batch_sample, n, rng)
        if cut is None:
            return strings.ids, strings.offsets
        places = np.arange(len(strings.ids)) - np.repeat(strings.offsets[:-1], strings.lengths)
        return strings.ids[places < cut], offsets_of(np.minimum(strings.lengths, cut))

    def by_length(self, horizon: int) -> ByLength:
        return self.interpreter.by_length(horizon)

    def log_probs(self, ids: Ints, offsets: Ints) -> Floats:
        strings = Strings(self.interpreter.alphabet, ids, offsets)
        return np.asarray(self.interpreter.call(self.language.batch_log_probs, strings))

    def prefix_probs(self, ids: Ints, offsets: Ints) -> Floats:
        strings = Strings(self.interpreter.alphabet, ids, offsets)
        probs: Floats = self.interpreter.call(self.language.batch_probs, strings)
        faults = offsets_of(~(probs[np.arange(len(probs)), strings.targets] > 0))[:-1]  # before each prefix
        probs[faults > np.repeat(faults[strings.prefix_offsets[:-1]], strings.lengths + 1)] = 0
        return probs
