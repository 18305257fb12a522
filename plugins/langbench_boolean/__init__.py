"""Boolean expressions in prefix notation."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import langbench
from langbench import EOS, InputError, Probs, Unsupported
from langbench.automata import CounterMachine, FiniteAutomaton

# An open operator is one character: it waits for its first operand, or it has that and so has become a
# constant or the identity. As text, a state 100,000 deep is cheap to copy and to hash.
WAITING = {"and": "&", "or": "|"}
AFTER_FIRST = {("&", "0"): "0", ("&", "1"): "i", ("|", "0"): "i", ("|", "1"): "1"}
SHAPE = str.maketrans("&|01i", "22111")  # operands still to come


class State(NamedTuple):
    pending: str = ""  # the open operators, innermost last
    owed: tuple[str, ...] | None = None  # once the expression is whole, the symbols that must follow


@dataclass(frozen=True)
class BooleanEval(langbench.Language):
    """A boolean expression in prefix notation, then =, then its value."""

    max_depth: int | None = None  # how deep operators may nest; a bound makes the language finite
    operator: float = 0.45  # the chance of an operator wherever one may stand

    alphabet = ("and", "or", "0", "1", "=")

    def __post_init__(self) -> None:
        if self.max_depth is not None and self.max_depth < 0:
            raise InputError(f"language.max_depth must be at least 0, or null for no bound, not {self.max_depth}")
        if not 0 < self.operator < 1:
            raise InputError(f"language.operator must be between 0 and 1, not {self.operator}")
        if self.max_depth is None and self.operator >= 0.5:
            raise InputError(
                f"language.operator={self.operator} makes the mean length infinite; go under 0.5 or set max_depth"
            )

    def start(self) -> State:
        return State()

    def step(self, state: State, symbol: str) -> State:
        if state.owed is not None:
            return State("", state.owed[1:])
        if symbol in WAITING:
            return State(state.pending + WAITING[symbol])
        # A value completes every operator that lacked only that. The outermost constant among them wins.
        waiting = state.pending.rstrip("01i")
        value = (state.pending[len(waiting) :].replace("i", "") + symbol)[0]
        return State(waiting[:-1] + AFTER_FIRST[waiting[-1], value]) if waiting else State("", ("=", value))

    def probs(self, state: State) -> Probs:
        if state.owed is not None:
            return {state.owed[0] if state.owed else EOS: 1.0}
        operator = 0.0 if len(state.pending) == self.max_depth else self.operator
        return {"and": operator / 2, "or": operator / 2, "0": (1 - operator) / 2, "1": (1 - operator) / 2}

    def is_answer(self, state: State) -> bool:
        return state.owed is not None and len(state.owed) == 1

    def length_state(self, state: State) -> Hashable:
        if state.owed is not None:
            return -len(state.owed)
        if self.max_depth is not None:
            return state.pending.translate(SHAPE)
        return 1 + state.pending.count("&") + state.pending.count("|")

    @property
    def min_prob(self) -> float:
        return 0.5 if self.max_depth == 0 else min(self.operator, 1 - self.operator) / 2

    def as_automaton(self) -> FiniteAutomaton:
        if self.max_depth is None:
            raise Unsupported("expressions with no max_depth need infinitely many states")
        return super().as_automaton()

    def as_counter_machine(self) -> CounterMachine:
        if self.max_depth is None:
            raise Unsupported("no counter machine can evaluate boolean expressions (Merrill, Thm 6)")
        return super().as_counter_machine()


@langbench.hookimpl
def langbench_languages() -> dict[str, type[langbench.Language]]:
    return {"boolean_eval": BooleanEval}
