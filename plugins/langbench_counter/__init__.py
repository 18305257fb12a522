"""Languages that are counter machines."""

from dataclasses import dataclass

import numpy as np

import langbench
from langbench import EOS, InputError, Unsupported
from langbench.automata import CounterMachine, FiniteAutomaton, Move, Moves


@dataclass(frozen=True)
class AnBn(langbench.MachineLanguage):
    """n a's, then n b's, for n from 0.

    P(n) = (1 - theta) theta^n.
    """

    theta: float = 0.9

    def __post_init__(self) -> None:
        if not 0 < self.theta < 1:
            raise InputError(f"language.theta must be between 0 and 1, not {self.theta}")

    def build(self) -> CounterMachine:
        def rule(state: str, nonzero: tuple[bool, ...]) -> Moves:
            [owed] = nonzero
            more = self.theta if state == "rising" else 0.0
            moves: Moves = {"b": Move(1 - more, "falling", (-1,))} if owed else {EOS: 1 - more}
            return {"a": Move(more, "rising", (1,)), **moves}

        return CounterMachine.from_rule(("a", "b"), 1, "rising", rule)

    def as_automaton(self) -> FiniteAutomaton:
        raise Unsupported("counting without a bound needs infinitely many states")

    def sample_length(self, length: int, rng: np.random.Generator) -> str | None:
        # The general sampler's table grows as the square of the length.
        return None if length % 2 else "a" * (length // 2) + "b" * (length // 2)


@langbench.hookimpl
def langbench_languages() -> dict[str, type[langbench.Language]]:
    return {"anbn": AnBn}
