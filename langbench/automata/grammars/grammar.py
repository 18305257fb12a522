"""A context-free grammar, with weights or without."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, TypeAlias

from langbench.automata.errors import InputError
from langbench.automata.limits import check_limit
from langbench.automata.process import checked_alphabet


class Nonterminal(NamedTuple):
    """A symbol that rules rewrite. It is not text, so it may share its name with a terminal."""

    name: str | int

    def __str__(self) -> str:
        return f"{self.name!s:.60}"


Symbol: TypeAlias = str | Nonterminal


class Rule(NamedTuple):
    """`left` is rewritten as `right`, whose symbols are terminals, as text, or nonterminals."""

    left: Nonterminal
    right: tuple[Symbol, ...]
    weight: float | None = None

    @property
    def children(self) -> list[Nonterminal]:
        return [symbol for symbol in self.right if isinstance(symbol, Nonterminal)]


@dataclass(frozen=True)
class Grammar:
    """A context-free grammar. Either every rule has a weight, or none does.

    A tree's weight is the product of its rules' weights, and a string's is the sum over its trees.
    """

    alphabet: tuple[str, ...]
    rules: tuple[Rule, ...]
    start: Nonterminal

    def __post_init__(self) -> None:
        rules = tuple(Rule(left, tuple(right), weight) for left, right, weight in self.rules)
        check_size(sum(1 + len(rule.right) for rule in rules))
        vars(self).update(alphabet=checked_alphabet(self.alphabet), rules=rules)
        known: set[Symbol] = {*self.alphabet, *(rule.left for rule in rules)}
        if not isinstance(self.start, Nonterminal) or self.start not in known:
            raise InputError(f"the start symbol {self.start} has no rule")
        for left, right, weight in rules:
            if not isinstance(left, Nonterminal):
                raise InputError(f"the left side of a rule must be a Nonterminal, not {left!r}")
            for symbol in right:
                if symbol not in known:
                    fault = "has no rule" if isinstance(symbol, Nonterminal) else "is not in the alphabet"
                    raise InputError(f"a rule of {left} uses {symbol}, which {fault}")
            if (weight is not None) != self.is_weighted:
                raise InputError(f"some rules have weights and some have none, such as one of {left}")
            if weight is not None and not 0 <= weight < math.inf:
                raise InputError(f"a rule of {left} has the weight {weight}")

    @property
    def is_weighted(self) -> bool:
        return self.rules[0].weight is not None

    def trim(self) -> Self:
        """Only the rules that some finite tree of positive weight uses."""
        rules = [rule for rule in self.rules if rule.weight != 0]
        ending = shortest_lengths(rules)
        if self.start not in ending:
            raise InputError(f"the grammar has no member: no tree from {self.start} ever ends")
        rules = [rule for rule in rules if all(child in ending for child in rule.children)]
        return replace(self, rules=tuple(reachable(rules, self.start)))


def check_size(symbols: int) -> None:
    check_limit("grammar_size", symbols, "the number of symbols in the grammar's rules")


def reachable(rules: Sequence[Rule], start: Nonterminal) -> list[Rule]:
    """The rules that can be applied below `start`."""
    children: dict[Nonterminal, list[Nonterminal]] = defaultdict(list)
    for rule in rules:
        children[rule.left] += rule.children
    found, waiting = {start}, [start]
    while waiting:
        fresh = set(children[waiting.pop()]) - found
        found |= fresh
        waiting += fresh
    return [rule for rule in rules if rule.left in found]


def shortest_lengths(rules: Iterable[Rule]) -> dict[Nonterminal, int]:
    """The length of each nonterminal's shortest string, if it has one, by Knuth's form of Dijkstra's algorithm."""
    rules = list(rules)
    unknown = [len(rule.children) for rule in rules]
    lengths = [len(rule.right) - count for rule, count in zip(rules, unknown, strict=True)]
    uses = defaultdict(list)
    for number, rule in enumerate(rules):
        for child in rule.children:
            uses[child].append(number)
    ready = sorted((lengths[number], number) for number, count in enumerate(unknown) if count == 0)
    shortest: dict[Nonterminal, int] = {}
    while ready:
        length, number = heapq.heappop(ready)
        if (left := rules[number].left) in shortest:
            continue
        shortest[left] = length
        for user in uses[left]:
            lengths[user] += length
            unknown[user] -= 1
            if unknown[user] == 0:
                heapq.heappush(ready, (lengths[user], user))
    return shortest
