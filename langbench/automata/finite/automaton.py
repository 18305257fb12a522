"""Deterministic probabilistic finite automata."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from langbench.automata.chain import Chain
from langbench.automata.errors import InputError
from langbench.automata.machine import Machine
from langbench.automata.process import Floats, Ints, checked_alphabet, normalized


@dataclass(frozen=True, eq=False)
class FiniteAutomaton(Machine):
    """A deterministic probabilistic automaton that starts in state 0 (Svete et al., Def. C.4).

    Unreachable states are dropped and the rest renumbered. An automaton that might never end is
    refused, so each one is a distribution over strings.
    """

    alphabet: tuple[str, ...]
    transitions: Ints  # [states, symbols]; ignored where the probability is 0
    table: Floats  # [states, symbols + 1], EOS last
    names: Sequence[Hashable] = ()  # for messages; by default the states' numbers

    def __post_init__(self) -> None:
        alphabet = checked_alphabet(self.alphabet)
        count, symbols = len(self.table), len(alphabet)
        if count == 0 or np.shape(self.table) != (count, symbols + 1) or np.shape(self.transitions) != (count, symbols):
            raise InputError(f"an automaton needs [states, {symbols}] transitions and a [states, {symbols + 1}] table")
        names = self.names or range(count)
        table = normalized(self.table, names)
        transitions = np.where(table[:, :-1] > 0, self.transitions, 0).astype(np.int32)
        if len(stray := np.argwhere((transitions < 0) | (transitions >= count))):
            state, symbol = stray[0]
            raise InputError(f"state {names[state]!r} has an arc to {transitions[state, symbol]}, which is no state")
        chain = Chain(transitions, table)
        kept = chain.reachable()
        if (stuck := kept & ~chain.can_end()).any():
            name = names[int(stuck.argmax())]
            raise InputError(f"no string can end once it reaches state {name!r}, so this is no distribution")
        numbers = (np.cumsum(kept) - 1).astype(np.int32)
        names = [names[state] for state in np.flatnonzero(kept).tolist()]
        self._set(alphabet=alphabet, transitions=numbers[transitions[kept]], table=table[kept], names=names)

    def __len__(self) -> int:
        return len(self.table)

    def start(self) -> int:
        return 0

    def step(self, state: int, symbol: str) -> int:
        return self.transitions.item(state, self._ids[symbol])

    def row(self, state: int) -> int:
        return state

    def chain(self) -> tuple[Chain, list[Hashable]]:
        return self._chain, list(self.names)

    def mean_length(self) -> float:
        """The expected number of symbols in a string."""
        return float(self._chain.visits.sum() - 1)

    def entropy(self) -> float:
        """The entropy of a whole string, in nats: each state's entropy, by its expected visits."""
        from scipy.special import entr

        return float((self._chain.visits * entr(self.table).sum(axis=1)).sum())

    def _skeleton(self, horizon: int) -> Chain:
        return self._chain

    def _arrays(self) -> Any:
        from langbench.automata import kernels

        return kernels.Table(1, self.transitions, np.arange(len(self), dtype=np.int32))

    @cached_property
    def _chain(self) -> Chain:
        return Chain(self.transitions, self.table)


def to_automaton(machine: Machine) -> FiniteAutomaton:
    """The machine's reachable states as a table. Raises `TooLarge` if there are too many."""
    if isinstance(machine, FiniteAutomaton):
        return machine
    chain, names = machine.chain()
    return FiniteAutomaton(machine.alphabet, chain.transitions, chain.table, names)


def in_search_order(
    alphabet: tuple[str, ...], transitions: Ints, table: Floats, names: Sequence[Hashable], start: int
) -> FiniteAutomaton:
    """The automaton from `start`, numbered breadth first, so that how its states were numbered leaves no trace."""
    order, numbers = [start], np.full(len(table), -1)
    numbers[start] = 0
    for state in order:
        for target in transitions[state][table[state, :-1] > 0].tolist():
            if numbers.item(target) < 0:
                numbers[target] = len(order)
                order.append(target)
    return FiniteAutomaton(alphabet, numbers[transitions[order]], table[order], [names[state] for state in order])
