"""Languages that are machines, and so run in kernels."""

from abc import abstractmethod
from collections.abc import Hashable
from functools import cached_property
from typing import Any

from langbench.automata import BoundedStack, CounterMachine, FiniteAutomaton, WeightedAutomaton
from langbench.automata.forward import Forward
from langbench.automata.machine import Machine
from langbench.automata.process import Probs
from langbench.core.errors import InputError
from langbench.core.language import Language


class MachineLanguage(Language):
    """A language that is a machine: give `build`."""

    def __init_subclass__(cls) -> None:
        for method in {"start", "step", "probs"} & set(vars(cls)):
            raise InputError(f"{cls.__name__} runs on its machine, which would ignore its `{method}`; override `build`")

    @abstractmethod
    def build(self) -> FiniteAutomaton | WeightedAutomaton | BoundedStack | CounterMachine:
        """The machine. This is called once."""

    @cached_property
    def _machine(self) -> Machine | Forward:
        machine = self.build()
        if not isinstance(machine, WeightedAutomaton):
            return machine
        forward = Forward(machine)
        return forward.to_automaton() if forward.automaton.is_deterministic else forward

    @property
    def alphabet(self) -> tuple[str, ...]:
        return self._machine.alphabet

    def start(self) -> Hashable:
        return self._machine.start()

    def step(self, state: Any, symbol: str, /) -> Hashable:
        return self._machine.step(state, symbol)

    def probs(self, state: Any, /) -> Probs:
        return self._machine.probs(state)

    def as_stack(self) -> BoundedStack:
        return self._machine if isinstance(self._machine, BoundedStack) else super().as_stack()

    def as_counter_machine(self) -> CounterMachine:
        return self._machine if isinstance(self._machine, CounterMachine) else super().as_counter_machine()

    def as_weighted_automaton(self) -> WeightedAutomaton:
        return self._machine.automaton if isinstance(self._machine, Forward) else super().as_weighted_automaton()

    def _declared(self) -> Machine | Forward:
        return self._machine
