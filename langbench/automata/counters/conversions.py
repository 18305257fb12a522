"""Merrill's Theorems 2 to 4. Each conversion keeps the set, and the probabilities if there are any."""

from collections.abc import Hashable
from typing import NamedTuple

from langbench.automata.counters.machine import CounterMachine, Mask, Move, Moves, complete, converted_moves


def to_incremental(machine: CounterMachine) -> CounterMachine:
    """An equivalent incremental machine (Thm 2).

    It keeps c = d·c′ + r with r in the state, where d is the largest update.

    Args:
        machine: Any counter machine. Thresholds become zero checks first.
    """
    machine = to_general(machine)
    if machine.is_incremental:
        return machine
    return _divided(machine, _largest_updates(machine), [0] * machine.counters, signed=False)


def to_general(machine: CounterMachine) -> CounterMachine:
    """An equivalent machine that tests only for zero (Thm 4).

    The paper's construction is wrong at c = m; this one is not.

    With T the largest |threshold|, keep c = d·c′ + r − T for d > 2T. While c′ is 0, r tells every
    threshold. Otherwise the sign of c′ does, and the state recorded that when c′ left 0.

    Args:
        machine: One that already tests only for zero comes back as it is.
    """
    if machine.thresholds is None:
        return machine
    reach = [max((abs(m) for j, m in machine.thresholds if j == i), default=0) for i in range(machine.counters)]
    sizes = [max(2 * most + 1, update) for most, update in zip(reach, _largest_updates(machine), strict=True)]
    return _divided(machine, sizes, reach, signed=True)


def to_stateless(machine: CounterMachine) -> CounterMachine:
    """An equivalent stateless machine (Thm 3).

    It has one more counter for each state but the first, which is 1 while the machine is in it.

    The paper subtracts 1 on leaving a state. A reset is the same, and shows that the counter is then zero.
    With probabilities, a symbol of probability 0 still rejects without a counter of its own.

    Args:
        machine: Any counter machine. Thresholds become zero checks first.
    """
    machine = to_general(machine) if machine.weighted else complete(to_general(machine))
    states = list(dict.fromkeys(state for state, _ in machine.situations))

    def rule(_: None, mask: Mask) -> Moves:
        own, marks = mask[: machine.counters], mask[machine.counters :]
        state = states[1 + marks.index(True)] if any(marks) else states[0]

        def marked(move: Move) -> Move:
            more = [None if other != move.target else int(other != state) for other in states[1:]]
            return Move(None, (*move.updates, *more), move.prob)

        return converted_moves(machine, (state, own), marked)

    return CounterMachine(machine.alphabet, machine.counters + len(states) - 1, None, rule)


def with_signs(machine: CounterMachine) -> CounterMachine:
    """An incremental machine whose state tells the sign of each counter that is not zero."""
    machine = to_incremental(machine)
    if all(0 not in intervals for _, intervals in machine.regions):  # nothing is ever negative
        return machine
    return _divided(machine, [1] * machine.counters, [0] * machine.counters, signed=True)


class Divided(NamedTuple):
    state: Hashable
    remainders: tuple[int, ...]
    signs: tuple[int, ...]


def _divided(machine: CounterMachine, sizes: list[int], offsets: list[int], signed: bool) -> CounterMachine:
    """Each counter c as size·c′ + r − offset, where the new counter c′ moves by at most 1."""

    def rule(current: Divided, nonzero: Mask) -> Moves:
        # Any c′ of the right sign stands for them all.
        quotients = [(sign or 1) * bit for sign, bit in zip(current.signs, nonzero, strict=True)]
        counters = [d * c + r - t for d, c, r, t in zip(sizes, quotients, current.remainders, offsets, strict=True)]

        def divided(move: Move) -> Move:
            carries: list[int | None] = []
            remainders, signs = [], []
            for i, update in enumerate(move.updates):
                carry, remainder = (
                    (None, offsets[i]) if update is None else divmod(current.remainders[i] + update, sizes[i])
                )
                carries.append(carry)
                remainders.append(remainder)
                signs.append(0 if carry is None or not signed else quotients[i] or carry)
            return Move(Divided(move.target, tuple(remainders), tuple(signs)), tuple(carries), move.prob)

        return converted_moves(machine, (current.state, machine.mask(counters)), divided)

    start = Divided(machine.start, tuple(offsets), (0,) * machine.counters)
    return CounterMachine(machine.alphabet, machine.counters, start, rule)


def _largest_updates(machine: CounterMachine) -> list[int]:
    return [max([1, *(abs(move.updates[i] or 0) for _, move in machine.moves())]) for i in range(machine.counters)]
