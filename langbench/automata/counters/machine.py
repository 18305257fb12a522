"""Real-time counter machines, with or without probabilities, and the boolean operations on them."""

import math
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, pairwise, product
from typing import Any, NamedTuple, Self, TypeAlias

from langbench.automata.errors import InputError
from langbench.automata.finite.automaton import FiniteAutomaton
from langbench.automata.limits import check_limit
from langbench.automata.process import EOS, TOLERANCE, checked_alphabet

Updates: TypeAlias = tuple[int | None, ...]  # what is added to each counter; None resets it
Mask: TypeAlias = tuple[bool, ...]  # which counters are not zero, or which thresholds hold
Situation: TypeAlias = tuple[Hashable, Mask]
Region: TypeAlias = tuple[Hashable, tuple[int, ...]]  # a state, and which of its intervals each counter is in


class Move(NamedTuple):
    """What a symbol does: the next state, and for each counter a number to add, or None to reset it."""

    target: Hashable
    updates: Updates
    prob: float | None = None


# A symbol that is left out rejects, in place of a dead state. EOS accepts: True, or its probability.
Moves: TypeAlias = Mapping[Any, Move | float]
"""What a counter machine's `rule` returns: each legal symbol with its `Move`, and `EOS` if the string may end."""


class Configuration(NamedTuple):
    state: Hashable
    counters: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class CounterMachine:
    """A general counter machine (Merrill, Def. 1), or with `thresholds` a threshold machine (Def. 8).

    `rule(state, mask)` gives the moves. The mask says which counters are not zero or, for each threshold
    (i, m), whether counter i ≤ m. The rule is tabulated once, over the situations that may occur.

    `~a`, `a | b`, `a & b`, `a - b` and `a ^ b` combine machines as sets, and drop their probabilities. The `to_…`
    conversions keep them.
    """

    alphabet: tuple[str, ...]
    counters: int
    start: Hashable
    rule: Callable[[Any, Mask], Moves] = field(repr=False)
    thresholds: tuple[tuple[int, int], ...] | None = None

    def __post_init__(self) -> None:
        vars(self).update(alphabet=checked_alphabet(self.alphabet))
        if self.counters < 0 or not all(0 <= i < self.counters for i, _ in self.thresholds or ()):
            raise InputError("a threshold names a counter that the machine does not have")
        situations = self.situations
        stated = {move.prob is not None for moves, _ in situations.values() for move in moves.values()}
        if len(stated) > 1:
            raise InputError("either every move of a counter machine has a probability, or none has")
        for situation, (moves, stop) in situations.items() if self.weighted else ():
            total = stop + sum(move.prob or 0 for move in moves.values())
            if not abs(total - 1) <= TOLERANCE:
                hint = ""
                if self.counters > 1:
                    hint = "; each counter is followed on its own, so they are needed even if that cannot happen"
                raise InputError(f"the probabilities in {self.describe(situation)} sum to {total:.9g}, not 1{hint}")

    @classmethod
    def from_automaton(cls, automaton: FiniteAutomaton) -> Self:
        """A finite automaton is a machine with no counters."""

        def rule(state: int, mask: Mask) -> Moves:
            probs = automaton.probs(state).items()
            return {y: p if y is EOS else Move(automaton.step(state, y), (), p) for y, p in probs}

        return cls(automaton.alphabet, 0, 0, rule)

    # Running.

    def mask(self, counters: Sequence[int]) -> Mask:
        if self.thresholds is None:
            return tuple(map(bool, counters))
        return tuple(counters[i] <= most for i, most in self.thresholds)

    @property
    def initial(self) -> Configuration:
        return Configuration(self.start, (0,) * self.counters)

    def situation(self, configuration: Configuration) -> Situation:
        return configuration.state, self.mask(configuration.counters)

    def step(self, configuration: Configuration, symbol: str) -> Configuration | None:
        """The state and the counters after one more symbol, or None if the symbol rejects."""
        move = self.situations[self.situation(configuration)][0].get(symbol)
        if move is None:
            return None
        changes = zip(configuration.counters, move.updates, strict=True)
        return Configuration(move.target, tuple([0 if by is None else count + by for count, by in changes]))

    def is_final(self, configuration: Configuration | None) -> bool:
        return configuration is not None and self.situations[self.situation(configuration)][1] > 0

    def trace(self, string: Sequence[str]) -> list[Configuration]:
        """The configuration after each prefix (Def. 2). It ends early if a symbol rejects."""
        run = [self.initial]
        for symbol in self._symbols(string):
            if (following := self.step(run[-1], symbol)) is None:
                break
            run.append(following)
        return run

    def accepts(self, string: Sequence[str]) -> bool:
        """Whether the string is a member."""
        run = self.trace(string)
        return len(run) > len(self._symbols(string)) and self.is_final(run[-1])

    def _symbols(self, string: Sequence[str]) -> Sequence[str]:
        if isinstance(string, str):
            string = list("".join(string.split())) if all(len(y) == 1 for y in self.alphabet) else string.split()
        if unknown := set(string) - set(self.alphabet):
            raise InputError(f"unknown symbol {unknown.pop()!r}")
        return string

    # Kinds.

    @cached_property
    def weighted(self) -> bool:
        moves = [move for moves, _ in self.situations.values() for move in moves.values()]
        return (
            moves[0].prob is not None
            if moves
            else any(stop is not True and stop for _, stop in self.situations.values())
        )

    @property
    def is_incremental(self) -> bool:
        """Def. 6: every update is −1, 0, +1 or a reset."""
        return all(update in (-1, 0, 1, None) for _, move in self.moves() for update in move.updates)

    @property
    def is_simplified(self) -> bool:
        """Def. 5: incremental, and the symbol alone decides the updates."""
        updates = self.updates_by_symbol()
        return self.is_incremental and all(move.updates == updates[symbol] for symbol, move in self.moves())

    @property
    def is_stateless(self) -> bool:
        """Def. 7: there is one state, and no symbol rejects, which would take a second."""
        return all(
            state == self.start and len(moves) == len(self.alphabet)
            for (state, _), (moves, _) in self.situations.items()
        )

    def moves(self) -> Iterator[tuple[str, Move]]:
        return (item for moves, _ in self.situations.values() for item in moves.items())

    def updates_by_symbol(self) -> dict[str, Updates]:
        """One of each symbol's updates; a simplified machine has no other."""
        return dict.fromkeys(self.alphabet, (0,) * self.counters) | {y: move.updates for y, move in self.moves()}

    def describe(self, situation: Situation) -> str:
        state, mask = situation
        if self.thresholds is None:
            tests = [f"counter {i + 1} is {'not zero' if bit else 'zero'}" for i, bit in enumerate(mask)]
        else:
            tests = [
                f"counter {i + 1} {'<=' if bit else '>'} {m}" for (i, m), bit in zip(self.thresholds, mask, strict=True)
            ]
        return f"state {state!r} when {' and '.join(tests)}" if tests else f"state {state!r}"

    # Closure (Thm 5).

    def __invert__(self) -> "CounterMachine":
        return combine(lambda a: not a, self)

    def __or__(self, other: "CounterMachine") -> "CounterMachine":
        return combine(lambda a, b: a or b, self, other)

    def __and__(self, other: "CounterMachine") -> "CounterMachine":
        return combine(lambda a, b: a and b, self, other)

    def __sub__(self, other: "CounterMachine") -> "CounterMachine":
        return combine(lambda a, b: a and not b, self, other)

    def __xor__(self, other: "CounterMachine") -> "CounterMachine":
        return combine(lambda a, b: a != b, self, other)

    # What may occur. Which situations really do is undecidable, so we follow each counter's interval instead.

    @property
    def situations(self) -> dict[Situation, tuple[dict[str, Move], float]]:
        """The legal moves, and the weight of EOS, in each situation that may occur."""
        return self._tabulated[0]

    @property
    def regions(self) -> dict[Region, list[tuple[str, Move, list[Region]]]]:
        """For each region that may occur, each legal symbol with its move and the regions that may follow."""
        return self._tabulated[1]

    def situation_in(self, region: Region) -> Situation:
        inside = [cuts[at] if at < len(cuts) else cuts[-1] + 1 for cuts, at in zip(self._cuts, region[1], strict=True)]
        return region[0], self.mask(inside)

    @cached_property
    def _cuts(self) -> list[list[int]]:
        """Where each of a counter's intervals ends. Without thresholds they are: negative, zero, positive."""
        return [sorted({-1, 0, *(m for j, m in self.thresholds or () if j == i)}) for i in range(self.counters)]

    @cached_property
    def _tabulated(self) -> tuple[dict[Situation, Any], dict[Region, Any]]:
        situations: dict[Situation, tuple[dict[str, Move], float]] = {}
        first: Region = self.start, tuple(bisect_left(cuts, 0) for cuts in self._cuts)
        regions: dict[Region, list[tuple[str, Move, list[Region]]]] = {first: []}
        queue, arcs = [first], 0
        for region in queue:
            situation = self.situation_in(region)
            if situation not in situations:
                situations[situation] = self._checked(situation)
            for symbol, move in situations[situation][0].items():
                choices = list(map(_intervals_after, self._cuts, region[1], move.updates))
                arcs += math.prod(map(len, choices))
                check_limit("states", max(len(regions), arcs / 20), "the counter machine")
                targets: list[Region] = [(move.target, intervals) for intervals in product(*choices)]
                regions[region].append((symbol, move, targets))
                for target in targets:
                    if target not in regions:
                        regions[target] = []
                        queue.append(target)
        return situations, regions

    def _checked(self, situation: Situation) -> tuple[dict[str, Move], float]:
        given = dict(self.rule(*situation))
        stop = given.pop(EOS, False)
        if isinstance(stop, Move) or stop < 0:
            raise InputError(f"in {self.describe(situation)}, EOS must have True or a probability")
        moves = {}
        for symbol, move in given.items():
            if symbol not in self.alphabet or not isinstance(move, Move) or len(move.updates) != self.counters:
                raise InputError(
                    f"in {self.describe(situation)}, {symbol!r} must be a symbol with a Move of {self.counters} updates"
                )
            if (move.prob or 0) < 0:
                raise InputError(f"the probabilities in {self.describe(situation)} include a negative one")
            if move.prob != 0:
                moves[symbol] = move._replace(updates=tuple(move.updates))
        return moves, stop


def _intervals_after(cuts: list[int], at: int, update: int | None) -> range:
    if update is None:
        return range(bisect_left(cuts, 0), bisect_left(cuts, 0) + 1)
    lowest = cuts[at - 1] + 1 if at else -math.inf
    highest = cuts[at] if at < len(cuts) else math.inf
    return range(bisect_left(cuts, lowest + update), bisect_left(cuts, highest + update) + 1)


# The operators above are built on these.


def combine(function: Callable[..., Any], *machines: CounterMachine) -> CounterMachine:
    """Thm 5: accepts a string when `function` of the machines' verdicts is true. The result has no probabilities.

    The alphabet is the union of theirs, and a machine rejects a string with a symbol that it lacks.

    Args:
        function: Takes one bool for each machine.
        machines: They run side by side, each with its own counters.
    """
    alphabet = tuple(dict.fromkeys(symbol for machine in machines for symbol in machine.alphabet))
    parts = [complete(machine, alphabet) for machine in machines]
    thresholds = None
    if any(part.thresholds is not None for part in parts):
        parts = [to_threshold(part) for part in parts]
        firsts = accumulate((part.counters for part in parts), initial=0)
        thresholds = tuple(
            (first + i, most) for part, first in zip(parts, firsts, strict=False) for i, most in part.thresholds or ()
        )
    spans = list(pairwise(accumulate((len(part.mask(part.initial.counters)) for part in parts), initial=0)))

    def rule(states: tuple[Hashable, ...], mask: Mask) -> Moves:
        each = [part.situations[state, mask[a:b]] for part, state, (a, b) in zip(parts, states, spans, strict=True)]
        moves: dict[Any, Move | float] = {EOS: bool(function(*(stop > 0 for _, stop in each)))}
        for symbol in alphabet:
            taken = [own[symbol] for own, _ in each]
            moves[symbol] = Move(tuple(move.target for move in taken), tuple(u for move in taken for u in move.updates))
        return moves

    counters, start = sum(part.counters for part in parts), tuple(part.start for part in parts)
    return CounterMachine(alphabet, counters, start, rule, thresholds)


class Dead(NamedTuple):
    """The state from which nothing is accepted."""

    after: int = 0


def complete(machine: CounterMachine, alphabet: Sequence[str] = ()) -> CounterMachine:
    """The set alone, with a dead state so that every symbol of this alphabet and its own has a move."""
    symbols = tuple(dict.fromkeys([*alphabet, *machine.alphabet]))
    states = {state for state, _ in machine.situations}
    dead = next(state for state in map(Dead, range(len(states) + 1)) if state not in states)
    # A simplified machine stays so. In any other, resets keep the dead state to one situation.
    updates = machine.updates_by_symbol() if machine.is_simplified else {}

    def rule(state: Hashable, mask: Mask) -> Moves:
        moves, stop = machine.situations.get((state, mask), ({}, 0))
        doomed = {y: Move(dead, updates.get(y, (None,) * machine.counters)) for y in symbols}
        return {**doomed, **{y: move._replace(prob=None) for y, move in moves.items()}, EOS: stop > 0}

    return CounterMachine(symbols, machine.counters, machine.start, rule, machine.thresholds)


def to_threshold(machine: CounterMachine) -> CounterMachine:
    """An equivalent threshold machine (Thm 4): c = 0 when c ≤ 0 and not c ≤ −1.

    Args:
        machine: One that already tests thresholds comes back as it is.
    """
    if machine.thresholds is not None:
        return machine

    def rule(state: Hashable, tests: Mask) -> Moves:
        nonzero = tuple(negative or not small for negative, small in zip(tests[::2], tests[1::2], strict=True))
        return converted_moves(machine, (state, nonzero), lambda move: move)

    thresholds = tuple((i, most) for i in range(machine.counters) for most in (-1, 0))
    return CounterMachine(machine.alphabet, machine.counters, machine.start, rule, thresholds)


def converted_moves(machine: CounterMachine, situation: Situation, convert: Callable[[Move], Move]) -> Moves:
    """A situation's moves, converted. One that the original shows to be impossible gets any that are valid."""
    moves, stop = machine.situations.get(situation, ({}, float(machine.weighted)))
    converted: dict[Any, Move | float] = {symbol: convert(move) for symbol, move in moves.items()}
    return {**converted, EOS: stop}
