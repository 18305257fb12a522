"""Naming the state of a pattern's automaton, as Yang et al. (2026) ask of Transformers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

import langbench
from langbench import InputError
from langbench.automata import FiniteAutomaton
from langbench.formats import read_regex
from langbench_tracking.options import check_chance

SEPARATOR = "_"


@dataclass(frozen=True)
class StatePrediction(langbench.MachineLanguage):
    """A prefix of a pattern's member, with _ before each symbol and at its end. Then its state q, as the symbol =q.

    The separators hide the latest symbol from the place where the state is asked.
    """

    pattern: str = "(ab|bbaa)*"
    stop: float = 0.1  # the chance that the answer comes next

    only_answers_judged = True

    def __post_init__(self) -> None:
        check_chance("stop", self.stop)

    def build(self) -> FiniteAutomaton:
        """The pattern's states before a separator, the same after one, and a last state after the answer."""
        inner = read_regex(self.pattern)
        if SEPARATOR in inner.alphabet:
            raise InputError(f"language.pattern cannot use {SEPARATOR}, which is the separator")
        count, size = len(inner), len(inner.alphabet)
        langbench.check_limit("table_entries", 2 * count * (size + count), f"a table of {count:,} states")
        before, after = np.arange(count), count + np.arange(count)
        transitions = np.full((2 * count + 1, size + 1 + count), 2 * count)
        transitions[before, size], transitions[after, :size] = after, inner.transitions
        table, going_on = np.zeros((2 * count + 1, size + count + 2)), inner.table[:, :-1].sum(axis=1)
        table[before, size] = table[-1, -1] = 1
        table[after, :size] = (1 - self.stop) * inner.table[:, :-1] / np.where(going_on, going_on, 1)[:, None]
        table[after, size + 1 + before] = np.where(going_on, self.stop, 1)
        return FiniteAutomaton((*inner.alphabet, SEPARATOR, *(f"={q}" for q in before)), transitions, table)

    def answer_choices(self, state: int) -> tuple[str, ...]:
        return self._answers if len(self._answers) <= state < 2 * len(self._answers) else ()

    def language_class(self) -> str:
        return "regular"

    @cached_property
    def _answers(self) -> tuple[str, ...]:
        return self.alphabet[self.alphabet.index(SEPARATOR) + 1 :]
