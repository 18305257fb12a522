"""Boolean operations on counter machines, and comparing them."""

from collections.abc import Callable, Hashable
from itertools import accumulate, pairwise
from typing import Any

from langbench.automata.counters.conversions import complete, to_general
from langbench.automata.counters.machine import Configuration, CounterMachine, Mask, Move, Moves
from langbench.automata.limits import check_limit
from langbench.automata.process import EOS


def combine(function: Callable[..., Any], *machines: CounterMachine) -> CounterMachine:
    """Thm 5: accepts a string when `function` of the machines' verdicts is true. The result has no probabilities.

    The alphabet is the union of theirs, and a machine rejects a string with a symbol that it lacks.
    """
    alphabet = tuple(dict.fromkeys(symbol for machine in machines for symbol in machine.alphabet))
    parts = [complete(to_general(machine), alphabet) for machine in machines]
    spans = list(pairwise(accumulate((part.counters for part in parts), initial=0)))

    def rule(states: tuple[Hashable, ...], mask: Mask) -> Moves:
        each = [part.situations[state, mask[a:b]] for part, state, (a, b) in zip(parts, states, spans, strict=True)]
        moves: dict[Any, Move | float] = {EOS: bool(function(*(stop > 0 for _, stop in each)))}
        for symbol in alphabet:
            taken = [own[symbol] for own, _ in each]
            moves[symbol] = Move(tuple(move.target for move in taken), tuple(u for move in taken for u in move.updates))
        return moves

    return CounterMachine(alphabet, sum(part.counters for part in parts), tuple(part.start for part in parts), rule)


def shortest_difference(first: CounterMachine, second: CounterMachine, max_length: int) -> tuple[str, ...] | None:
    """A shortest string that only one accepts. None means that they agree up to `max_length`, and no more."""
    alphabet = tuple(dict.fromkeys(first.alphabet + second.alphabet))
    Pair = tuple[Configuration | None, Configuration | None]
    level: list[Pair] = [(first.initial, second.initial)]
    parents: dict[Pair, tuple[Pair, str] | None] = {level[0]: None}
    for length in range(max_length + 1):
        following = []
        for pair in level:
            a, b = pair
            if first.is_final(a) != second.is_final(b):
                string = []
                while parent := parents[pair]:
                    pair, symbol = parent
                    string.append(symbol)
                return tuple(string[::-1])
            for symbol in alphabet if length < max_length else ():
                target = a and first.step(a, symbol), b and second.step(b, symbol)
                if target not in parents:
                    parents[target] = pair, symbol
                    following.append(target)
            check_limit(
                "states", len(parents) / 10, f"comparing the machines beyond length {length}, where they still agree,"
            )
        if not (level := following):
            break
    return None
