"""Expanding EBNF over characters into plain rules, in which the ways to make each choice are equally likely.

Making strings equally likely would not do: nearly all JSON of 40 characters is one quoted string of noise.
"""

import re
import string
import sys
import warnings
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable
from contextlib import AbstractContextManager
from functools import cache
from itertools import chain, count, islice
from typing import Any, TypeAlias

from langbench.automata import Grammar, Nonterminal, Rule
from langbench.automata.grammars.distribution import default_mean_length, grammar_distribution
from langbench.automata.grammars.grammar import Symbol, check_size, reachable, shortest_lengths
from langbench.core.errors import InputError
from langbench.formats import common
from langbench.formats.grammars.common import listed

Side: TypeAlias = tuple[Symbol, ...]  # a rule's right side
Leaf: TypeAlias = Callable[[Any], Side]
Place: TypeAlias = Callable[[Any], AbstractContextManager[object]]  # says where a node is, in any complaint about it
ALTERNATIVES = """
choice: sequence ("|" sequence)*
sequence: (_atom | repeat)*
"""
WIDEST_CLASS = 1000  # characters that one class may add to the alphabet
ASCII = string.digits + string.ascii_letters + string.punctuation + " \t\n"
VISIBLE = {code: 0x2400 + code for code in range(32)} | {ord(" "): ord("␣")}  # a symbol cannot be a space
INVISIBLE = {sign: code for code, sign in VISIBLE.items()}
ESCAPE = re.compile(r"\\(?:(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|[fnrt])|(.))", re.S)
SIGNS = {"*": (0, None), "+": (1, None), "?": (0, 1)}


def parse(syntax: str, text: str) -> Any:
    """The tree of the text. Raises lark's `UnexpectedInput`."""
    return _parser(syntax).parse(text)


def parse_file(syntax: str, lines: list[str], path: object) -> Any:
    from lark import UnexpectedInput

    try:
        return parse(syntax, "\n".join(lines))
    except UnexpectedInput as error:
        if getattr(error, "token", None) == "":
            raise InputError(f"{path}, line {error.line}: the file ends inside a rule") from None
        rest = lines[error.line - 1][error.column - 1 :]
        raise InputError(f"{path}, line {error.line}: {rest[:40]!r} cannot stand here") from None


@cache
def _parser(syntax: str) -> Any:
    from lark import Lark

    return Lark(syntax + ALTERNATIVES, parser="lalr", maybe_placeholders=False, propagate_positions=True)


def line_of(node: Any) -> int | None:
    return getattr(getattr(node, "meta", node), "line", None)


def unescaped(text: str, other: Callable[[str], str]) -> str:
    """A quoted string's characters. `other` reads a character after a backslash that is no code, as n and x are."""
    return ESCAPE.sub(lambda found: found[0].encode().decode("unicode_escape") if found[1] else other(found[2]), text)


class Expansion:
    """The rules so far. Each method returns what stands for its part in a right side."""

    def __init__(self, symbols: str | None) -> None:
        self._has_alphabet = symbols is not None
        given = ASCII if symbols == "ascii" else common.listed_symbols(symbols)
        self._alphabet = {symbol.translate(INVISIBLE) for symbol in given}
        self._rules: list[Rule] = []
        self._size, self._numbers = 0, count()
        self._named: dict[Hashable, Nonterminal] = {}
        self._waiting: deque[tuple[Nonterminal, Callable[[], Side]]] = deque()
        self._classes: dict[re.Pattern[str], Nonterminal] = {}
        self._labels: dict[Nonterminal, str] = {}  # as the file has them
        self._wide: set[Nonterminal] = set()  # the classes that are cut down to the alphabet

    def grammar(self, start: Side, mean_length: float | None) -> Grammar:
        """What `start` reaches. Classes come last, since they range over the alphabet."""
        self._add(first := Nonterminal("the start symbol"), start)
        self._define_waiting()
        alphabet = common.in_order(self._alphabet)
        for pattern, left in self._classes.items():
            members: list[Symbol] = [*filter(pattern.fullmatch, alphabet)]
            for member in members or [left]:  # no tree of an empty class ends
                self._add(left, (member,))
        if any("\ud800" <= symbol <= "\udfff" for symbol in alphabet):
            raise InputError("an escape from \\uD800 to \\uDFFF is no character; write \\U and eight digits")
        ending = shortest_lengths(self._rules)
        if first in ending and (lost := [label for left, label in self._labels.items() if left not in ending]):
            warnings.warn(
                f"nothing in the alphabet matches {listed(lost)}, so rules that need it are ignored", stacklevel=1
            )
        ways = Counter(rule.left for rule in self._rules)
        rules = (Rule(left, tuple(map(_visible, right)), 1 / ways[left]) for left, right, _ in self._rules)
        grammar = Grammar(tuple(symbol.translate(VISIBLE) for symbol in alphabet), tuple(rules), first).trim()
        return grammar_distribution(
            grammar, "global", default_mean_length(grammar) if mean_length is None else mean_length
        )

    def named(self, name: str, define: Callable[[], Side], scope: Hashable = None) -> Side:
        """A rule of the file. It is defined later, and once, so that rules may use each other."""
        if (scope, name) not in self._named:
            self._named[scope, name] = left = self._fresh()
            self._waiting.append((left, define))
            self._labels[left] = name
        return (self._named[scope, name],)

    def last_classes(self, side: Side) -> dict[re.Pattern[str], bool]:
        """The classes that can end a string of this side, and whether each is too wide for the alphabet."""
        self._define_waiting()
        lasts = [Rule(left, right[-1:]) for left, right, _ in self._rules]
        start = self._fresh()
        reached = {last for rule in reachable([*lasts, Rule(start, side[-1:])], start) for last in rule.right}
        return {pattern: left in self._wide for pattern, left in self._classes.items() if left in reached}

    def expand(self, node: Any, leaf: Leaf, place: Place) -> Side:
        """Choices, sequences and repeats are the same in every syntax. `leaf` expands the rest."""
        with place(node):
            match getattr(node, "data", None):
                case "choice":
                    return self.choice(self.expand(child, leaf, place) for child in node.children)
                case "sequence":
                    return tuple(chain.from_iterable(self.expand(child, leaf, place) for child in node.children))
                case "repeat":
                    return self.repeat(self.expand(node.children[0], leaf, place), node.children[1])
            return leaf(node)

    def choice(self, alternatives: Iterable[Side]) -> Side:
        left = self._fresh()
        for side in alternatives:
            self._add(left, side)
        return (left,)

    def repeat(self, side: Side, sign: str) -> Side:
        """The sign is *, + or ?, or has bounds: {2}, {2,}, {,5}, {2,5}, ~2 or ~2..5."""
        bounds = [int(bound[:18]) if bound else None for bound in re.split(r",|\.\.", re.sub(r"[^\d,.]", "", sign))]
        least, most = SIGNS.get(sign, (bounds[0] or 0, bounds[-1]))
        if most is not None and most < least:
            raise InputError(f"the bounds of {sign[:40]} are the wrong way round")
        check_size(self._size + least)
        body = side if len(side) == 1 else self.choice([side])
        more: Side = ()
        if most is None:
            more = (loop := self._fresh(),)
            self._add(loop, ())
            self._add(loop, (loop, *body))
        for _ in range((most or 0) - least):
            more = self.choice([(), body + more])
        return body * least + more

    def text(self, characters: str) -> Side:
        self._alphabet.update(characters)
        return tuple(characters)

    def one_of(self, source: str, flags: int = 0) -> Side:
        """A character that a pattern such as [a-z] matches. \\d, \\w and \\s add only ASCII to the alphabet."""
        try:
            with warnings.catch_warnings(action="ignore"):  # about what a later Python might make of [[
                pattern = re.compile(source, flags)
                narrow = re.compile(source, flags | re.ASCII) if source.isascii() else pattern
        except re.error as error:
            raise InputError(f"in {source[:40]}: {error.msg}") from None
        if pattern not in self._classes:
            self._classes[pattern] = left = self._fresh()
            self._labels[left] = source[:40]
            members = [found[0] for found in islice(narrow.finditer(_all_characters()), WIDEST_CLASS + 1)]
            if len(members) <= WIDEST_CLASS:
                self._alphabet.update(members)
            elif self._has_alphabet:
                self._wide.add(left)
            else:
                raise InputError(
                    f"{source[:40]} matches over {WIDEST_CLASS:,} characters, which is the limit; to say which of them "
                    "to use, give language.symbols=ascii, or list them in language.symbols"
                )
            check_size(self._size + len(self._alphabet))
        return (self._classes[pattern],)

    def _define_waiting(self) -> None:
        try:
            while self._waiting:
                left, define = self._waiting.popleft()
                self._add(left, define())
        except RecursionError:
            raise InputError("brackets are nested too deeply") from None

    def _fresh(self) -> Nonterminal:
        return Nonterminal(next(self._numbers))

    def _add(self, left: Nonterminal, right: Side) -> None:
        self._size += 1 + len(right)
        check_size(self._size)
        self._rules.append(Rule(left, right))


def _visible(symbol: Symbol) -> Symbol:
    return symbol.translate(VISIBLE) if isinstance(symbol, str) else symbol


@cache
def _all_characters() -> str:
    return "".join(map(chr, chain(range(0xD800), range(0xE000, sys.maxunicode + 1))))
