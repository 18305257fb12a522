"""Languages that are machines, and so run in kernels."""

from abc import abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from langbench.automata import (
    BoundedStack,
    CounterDistribution,
    CounterMachine,
    FiniteAutomaton,
    Grammar,
    GrammarProcess,
    WeightedAutomaton,
    counter_distribution,
    to_general,
)
from langbench.automata.counters.process import CounterProcess
from langbench.automata.engine import ByLength, Runnable
from langbench.automata.finite.forward import Forward
from langbench.automata.process import Floats, Ints, Probs
from langbench.core.errors import InputError, TooLarge, Unsupported
from langbench.core.language import Language
from langbench.core.strings import Strings, Text, encoded

Buildable: TypeAlias = WeightedAutomaton | CounterMachine | CounterDistribution | Grammar | Runnable


class MachineLanguage(Language):
    """A language that is defined by a machine, such as an automaton or a grammar. A subclass gives `build`."""

    def __init_subclass__(cls) -> None:
        if ignored := {"start", "step", "probs"} & set(vars(cls)):
            method = min(ignored)
            raise InputError(f"{cls.__name__} runs on its machine, which would ignore its `{method}`; override `build`")

    @abstractmethod
    def build(self) -> Buildable:
        """The machine: one of `langbench.automata`, or any `Engine` with `alphabet`, `start`, `step` and `probs`.

        This is called once. A counter machine goes through `counter_distribution`, and a grammar into a
        `GrammarProcess`.
        """

    @cached_property
    def _built(self) -> WeightedAutomaton | CounterDistribution | Runnable:
        built = self.build()
        if isinstance(built, Grammar):
            return GrammarProcess(built)
        return counter_distribution(built) if isinstance(built, CounterMachine) else built

    @cached_property
    def _machine(self) -> Runnable:
        built = self._built
        machine = built.machine if isinstance(built, CounterDistribution) else built
        if isinstance(machine, CounterMachine):
            return CounterProcess(to_general(machine))
        if isinstance(machine, WeightedAutomaton):
            forward = Forward(machine)
            return forward.to_automaton() if forward.automaton.is_deterministic else forward
        return machine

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
        if not isinstance(self._built, CounterDistribution):
            return super().as_counter_machine()
        if not isinstance(self._built.machine, CounterMachine):
            raise Unsupported(
                "the machine's default distribution depends on the counters' values, not only on their signs"
            )
        return self._built.machine

    def counter_machine_as_written(self) -> CounterMachine:
        written = self._built.as_written if isinstance(self._built, CounterDistribution) else None
        return written or self.as_counter_machine()

    def as_automaton(self) -> FiniteAutomaton:
        if self._horizon is not None:
            raise Unsupported(f"the counters still reach new values after {self._horizon} symbols")
        return super().as_automaton()

    def as_grammar(self) -> GrammarProcess:
        return self._machine if isinstance(self._machine, GrammarProcess) else super().as_grammar()

    def caveats(self) -> Sequence[str]:
        return self._built.caveats if isinstance(self._built, CounterDistribution) else ()

    def log_probs(self, strings: Iterable[Text]) -> Floats:
        batch = encoded(self.alphabet, strings)
        log_probs = super().log_probs(batch)
        if self._horizon is not None:
            acceptor = self.counter_machine_as_written()
            if any(map(acceptor.accepts, batch[(log_probs == -np.inf) & (batch.lengths > self._horizon)])):
                raise self._beyond("a member")
        return log_probs

    def _walk(self, members: Strings) -> tuple[Sequence[Hashable], Ints]:
        if not isinstance(self._machine, FiniteAutomaton):
            return super()._walk(members)
        rows = self._machine.rows(members.ids, members.offsets)
        is_visited = np.bincount(rows, minlength=1) > 0
        return np.flatnonzero(is_visited).tolist(), (np.cumsum(is_visited) - 1)[rows]

    def _by_search(self, horizon: int) -> ByLength:
        if self._horizon is not None and horizon > self._horizon:
            raise self._beyond(f"the length {horizon}")
        return super()._by_search(horizon)

    @property
    def _horizon(self) -> int | None:
        return self._built.horizon if isinstance(self._built, CounterDistribution) else None

    def _beyond(self, what: str) -> TooLarge:
        return TooLarge(f"{what} is beyond the horizon of {self._horizon} symbols; language.horizon raises it")

    def as_weighted_automaton(self) -> WeightedAutomaton:
        return self._machine.automaton if isinstance(self._machine, Forward) else super().as_weighted_automaton()

    def _declared(self) -> Runnable:
        return self._machine
