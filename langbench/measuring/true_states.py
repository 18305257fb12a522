"""What a language knows after each prefix, for a probe to look for."""

from contextlib import suppress
from functools import cached_property

import numpy as np

from langbench.automata import FiniteAutomaton, minimize
from langbench.automata.interpreter import Interpreter
from langbench.automata.process import Bools, Ints
from langbench.core.errors import Unsupported
from langbench.core.language import Language
from langbench.core.strings import Strings, in_batches
from langbench.tasks.prefixes import answers_of, choices_of, features_of, judges_only_answers

STATE, ANSWER, LEGAL = "state", "answer", "set of legal symbols"
MOST_STATES = 1000  # that a probe tells apart
SHOWN = 12  # symbols of a prefix


class TrueStates:
    """The state of the minimal automaton or, where there are too many, the language's features and what comes next."""

    def __init__(self, language: Language) -> None:
        self.language = language
        self.automaton: FiniteAutomaton | None = None
        with suppress(Unsupported):
            if len(automaton := minimize(language.as_automaton())) <= MOST_STATES:
                self.automaton = automaton

    def labels(self, members: Strings) -> dict[str, Ints]:
        """[Σ(length + 1)] each, with −1 where one does not apply. The first is the one that says most."""
        if self.automaton is not None:
            states, numbers = Interpreter(self.automaton).visited(members.ids, members.offsets)
            return {STATE: np.array(states)[numbers]}
        features, (answers, legal) = features_of(self.language, members), self._next_symbols(members)
        if judges_only_answers(self.language):
            return {ANSWER: answers, **features}
        return {**features, LEGAL: legal}

    def describe(self, labels: dict[str, int]) -> str:
        """One prefix's state in words, or else its first feature."""
        if STATE in labels and self.automaton is not None:
            prefix = self._prefixes[labels[STATE]]
            return f"as after {'… ' * (len(prefix) > SHOWN)}{' '.join(prefix[-SHOWN:])}" if prefix else "the start"
        features = (f"{name}={value}" for name, value in labels.items() if name not in (ANSWER, LEGAL) and value >= 0)
        return next(features, "(any)")

    @cached_property
    def _prefixes(self) -> dict[int, tuple[str, ...]]:
        """A shortest one for each state, since they are numbered breadth first."""
        automaton = self.automaton
        assert automaton is not None
        prefixes: dict[int, tuple[str, ...]] = {0: ()}
        for state, symbol in np.argwhere(automaton.table[:, :-1]).tolist():
            prefixes.setdefault(
                automaton.transitions.item(state, symbol), (*prefixes[state], automaton.alphabet[symbol])
            )
        return prefixes

    def _next_symbols(self, members: Strings) -> tuple[Ints, Ints]:
        """A hash of the right answers, and one of the legal symbols."""
        codes = np.random.default_rng(0).integers(2**40, size=len(members.alphabet) + 1)
        answers, legal = np.full((2, len(members.ids) + len(members)), -1)
        for group, batch in in_batches(members):
            probs = self.language.prefix_probs(batch)
            asked: Bools = answers_of(self.language, batch, probs)
            shifts = members.prefix_offsets[group] - batch.prefix_offsets[:-1]
            rows = np.arange(len(probs)) + np.repeat(shifts, batch.lengths + 1)
            legal[rows] = (probs > 0) @ codes
            answers[rows[asked]] = ((probs[asked] > 0) & choices_of(self.language, batch, asked)) @ codes
        return answers, legal
