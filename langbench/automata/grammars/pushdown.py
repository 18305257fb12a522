"""From a pushdown automaton to a grammar, with one tree for each accepting run."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from langbench.automata.errors import InputError
from langbench.automata.grammars.grammar import Grammar, Nonterminal, Rule, Symbol, check_size

Span = tuple[Hashable, Hashable]  # the runs between two states that leave the stack as they found it, and never dig in
BEGIN, END = ("begin",), ("end",)


class Move(NamedTuple):
    """The stack's symbols are listed from the top down."""

    source: str
    reads: tuple[str, ...]
    pops: tuple[str, ...]
    pushes: tuple[str, ...]
    target: str


class Step(NamedTuple):
    action: Literal["read", "pop", "push"]
    symbols: tuple[str, ...]  # one, unless they are read
    target: Hashable


def pushdown_grammar(
    alphabet: tuple[str, ...], moves: Collection[Move], initial: str, bottom: str, final: Iterable[str] | None
) -> Grammar:
    """The stack starts with `bottom`. A run must end in a `final` state or, if that is None, with an empty stack."""
    steps = _steps(moves)
    steps[BEGIN].append(Step("push", (bottom,), initial))
    for state in dict.fromkeys(move.target for move in moves) if final is None else final:
        steps[state].append(Step("read", (), END))
    if final is not None:
        stacked = dict.fromkeys([bottom, *(symbol for move in moves for symbol in move.pushes)])
        steps[END] += [Step("pop", (symbol,), END) for symbol in stacked]
    names: dict[Span, Nonterminal] = {}
    rules: dict[Rule, None] = {}
    size, before = 0, -1
    while size > before:
        before = size
        for span, right in _derivations(steps, dict(names)):
            if (rule := Rule(names.setdefault(span, Nonterminal(len(names))), right)) not in rules:
                rules[rule] = None
                check_size(size := size + 1 + len(right))
    if (BEGIN, END) not in names:
        raise InputError(f"no string is accepted by {'empty stack' if final is None else 'final state'}")
    return Grammar(alphabet, tuple(rules), names[BEGIN, END]).trim()


def _steps(moves: Iterable[Move]) -> dict[Hashable, list[Step]]:
    """Each move as a chain of steps that do one thing each, by their source."""
    steps: dict[Hashable, list[Step]] = defaultdict(list)
    for move in dict.fromkeys(moves):
        chain = [Step("pop", (symbol,), None) for symbol in move.pops]
        chain += [Step("read", move.reads, None), *(Step("push", (symbol,), None) for symbol in move.pushes[::-1])]
        states = [move.source, *((move, at) for at in range(1, len(chain))), move.target]
        for step, (source, target) in zip(chain, pairwise(states), strict=True):
            steps[source].append(step._replace(target=target))
    return steps


def _derivations(
    steps: dict[Hashable, list[Step]], known: dict[Span, Nonterminal]
) -> Iterator[tuple[Span, tuple[Symbol, ...]]]:
    """A span is empty; or a known one and a read; or a known one, a push, another, and the matching pop."""
    pops = defaultdict(list)
    for (first, last), inner in known.items():
        for step in steps[last]:
            if step.action == "pop":
                pops[first, step.symbols].append((inner, step.target))
    yield (BEGIN, BEGIN), ()
    for (first, last), before in known.items():
        for action, symbols, target in steps[last]:
            if action == "read":
                yield (first, target), (before, *symbols)
            elif action == "push":
                yield (target, target), ()
                yield from (((first, after), (before, inner)) for inner, after in pops[target, symbols])
