"""Real-time counter machines with next-symbol probabilities."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from langbench.automata.errors import InputError
from langbench.automata.finite import FiniteAutomaton
from langbench.automata.limits import check_limit
from langbench.automata.machine import Machine
from langbench.automata.process import EOS, Bools, End, Floats, Ints, checked_alphabet, normalized

Configuration = tuple[Hashable, tuple[int, ...]]  # a state's name, and the counters


class Move(NamedTuple):
    """What a symbol does: how likely it is, where it leads, and what it adds to each counter."""

    prob: float
    target: Hashable
    updates: tuple[int | None, ...]  # None resets the counter


Moves: TypeAlias = Mapping[str | End, Move | float]  # EOS has only a probability
Rule = Callable[[Any, tuple[bool, ...]], Moves]


@dataclass(frozen=True, eq=False)
class CounterMachine(Machine):
    """A general counter machine (Merrill, Def. 1) that starts in state 0 with its counters at zero.

    Bit i of a mask says that counter i is not zero. A symbol of probability 0 rejects, in place of a
    dead state, and the accepting pairs of state and mask are those in which EOS is possible.
    """

    alphabet: tuple[str, ...]
    transitions: Ints  # [states, masks, symbols]
    increments: Ints  # [states, masks, symbols, counters]
    resets: Bools  # [states, masks, symbols, counters]
    weights: Floats  # [states, masks, symbols + 1], EOS last; zeros where the pair cannot occur
    names: Sequence[Hashable] = ()  # by default the states' numbers

    def __post_init__(self) -> None:
        alphabet = checked_alphabet(self.alphabet)
        states, counters = len(self.weights), np.shape(self.increments)[-1]
        arcs = (states, 2**counters, len(alphabet))
        shapes = [np.shape(array) for array in (self.transitions, self.increments, self.resets, self.weights)]
        if states == 0 or shapes != [arcs, (*arcs, counters), (*arcs, counters), (*arcs[:2], len(alphabet) + 1)]:
            raise InputError(f"a counter machine's arrays do not fit together: their shapes are {shapes}")
        names = tuple(self.names or range(states))
        table = normalized(np.reshape(self.weights, (-1, len(alphabet) + 1)), list(product(names, range(2**counters))))
        weights = table.reshape(*arcs[:2], -1)
        transitions = np.where(weights[..., :-1] > 0, self.transitions, 0).astype(np.int32)
        if transitions.min() < 0 or transitions.max() >= states:
            raise InputError("a counter machine has an arc to a state that does not exist")
        self._set(alphabet=alphabet, names=names, table=table, weights=weights, transitions=transitions)
        self._set(increments=np.array(self.increments, dtype=np.int64), resets=np.array(self.resets, dtype=bool))
        self._set(_numbers={name: number for number, name in enumerate(names)})
        for state, mask in self.situations():
            if not weights[state, mask].any():
                raise InputError(f"state {names[state]!r} has no probabilities when the non-zero mask is {mask:b}")

    @classmethod
    def from_rule(cls, alphabet: Sequence[str], counters: int, start: Hashable, rule: Rule) -> Self:
        """Tabulate `rule(state, which counters are non-zero)`: a `Move` for each legal symbol, a number for EOS."""
        alphabet = checked_alphabet(alphabet)
        numbers = {start: 0}
        found: dict[tuple[Hashable, int], Moves] = {}
        pending: list[tuple[Hashable, int]] = [(start, 0)]
        while pending:
            state, mask = pair = pending.pop()
            if pair in found:
                continue
            entries = len(numbers) * 2**counters * len(alphabet) * max(counters, 1)
            check_limit("table_entries", entries, f"a table of {len(numbers):,} states and {counters} counters")
            check_limit("states", len(numbers), "the number of the counter machine's states")
            found[pair] = rule(state, tuple(bool(mask >> i & 1) for i in range(counters)))
            for symbol, move in found[pair].items():
                if symbol is EOS:
                    continue
                if symbol not in alphabet or not isinstance(move, Move) or len(move.updates) != counters:
                    raise InputError(
                        f"in state {state!r}, {symbol!r} must be a symbol with a Move of {counters} updates"
                    )
                if move.prob > 0:
                    numbers.setdefault(move.target, len(numbers))
                    pending.extend((move.target, after) for after in masks_after(mask, move.updates))
        arcs = (len(numbers), 2**counters, len(alphabet))
        transitions, weights = np.zeros(arcs, dtype=np.int32), np.zeros((*arcs[:2], len(alphabet) + 1))
        increments, resets = (np.zeros((*arcs, counters), dtype=np.int64), np.zeros((*arcs, counters), dtype=bool))
        for (state, mask), moves in found.items():
            for symbol, move in moves.items():
                at = numbers[state], mask, -1 if symbol is EOS else alphabet.index(symbol)
                weights[at] = move.prob if isinstance(move, Move) else move
                if isinstance(move, Move) and symbol is not EOS:
                    transitions[at] = numbers.get(move.target, 0)
                    increments[at] = [update or 0 for update in move.updates]
                    resets[at] = [update is None for update in move.updates]
        return cls(alphabet, transitions, increments, resets, weights, tuple(numbers))

    @classmethod
    def from_automaton(cls, automaton: FiniteAutomaton) -> Self:
        """A finite automaton is a machine with no counters."""
        transitions = automaton.transitions[:, None]
        nothing = np.zeros((*transitions.shape, 0), dtype=np.int64)
        return cls(automaton.alphabet, transitions, nothing, nothing > 0, automaton.table[:, None])

    @property
    def counters(self) -> int:
        return int(self.increments.shape[-1])

    def updates(self, state: int, mask: int, symbol: int) -> tuple[int | None, ...]:
        pairs = zip(
            self.resets[state, mask, symbol].tolist(), self.increments[state, mask, symbol].tolist(), strict=True
        )
        return tuple(None if reset else increment for reset, increment in pairs)

    def arcs(self, state: int, mask: int) -> Iterator[tuple[int, int, int]]:
        """Each legal symbol, with the state and each mask that it may lead to."""
        for symbol in np.flatnonzero(self.weights[state, mask, :-1]).tolist():
            for after in masks_after(mask, self.updates(state, mask, symbol)):
                yield symbol, self.transitions.item(state, mask, symbol), after

    def situations(self) -> list[tuple[int, int]]:
        """The pairs of state and mask that may occur. Which really do is undecidable, so there may be more."""
        found, seen = [(0, 0)], {(0, 0)}
        for situation in found:
            for _, state, mask in self.arcs(*situation):
                if (state, mask) not in seen:
                    seen.add((state, mask))
                    found.append((state, mask))
        return found

    def start(self) -> Configuration:
        return self.names[0], (0,) * self.counters

    def step(self, configuration: Configuration, symbol: str) -> Configuration:
        arc = *divmod(self.row(configuration), 2**self.counters), self._ids[symbol]
        changes = zip(configuration[1], self.updates(*arc), strict=True)
        return self.names[self.transitions[arc]], tuple(0 if by is None else count + by for count, by in changes)

    def row(self, configuration: Configuration) -> int:
        name, counts = configuration
        state: int = vars(self)["_numbers"][name]
        return state << self.counters | sum(1 << i for i, count in enumerate(counts) if count)

    def _arrays(self) -> Any:
        from langbench.automata import kernels

        return kernels.Counters(2 + self.counters, self.transitions, self.increments, self.resets)


def masks_after(mask: int, updates: Sequence[int | None]) -> Iterator[int]:
    """The masks that can follow. Only adding to a non-zero counter leaves its bit open."""

    def bits(i: int, update: int | None) -> tuple[int, ...]:
        if update is None:
            return (0,)
        if update == 0:
            return (mask & 1 << i,)
        return (0, 1 << i) if mask >> i & 1 else (1 << i,)

    return map(sum, product(*(bits(i, update) for i, update in enumerate(updates))))
