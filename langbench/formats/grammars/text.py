"""Grammars as text, chiefly NLTK's: `S -> NP VP [0.7] | 'hello' [0.3]`, with or without the weights."""

import re
from collections.abc import Iterator
from pathlib import Path

from langbench.automata import Grammar, Nonterminal, Rule
from langbench.automata.grammars.grammar import Symbol, check_size
from langbench.core.errors import InputError
from langbench.core.files import located, read_lines
from langbench.formats import common
from langbench.formats.grammars.common import Statement, grammar_of, split_at_arrow, warn_of_unused_rules
from langbench.formats.grammars.unquoted import unquoted_rules

START = re.compile(r"%\s*start\s+([^\s#]+)\s*(?:#.*)?|Grammar with \d+ productions \(start state = (\S+)\)")
TOKEN = re.compile(
    r"""(?P<name>[\w/](?:[\w/^<>]|-(?!>))*)|(?P<terminal>'[^']*'|"[^"]*")|(?P<weight>\[[^\[\]]*\])|(?P<bar>\|)"""
    r"|(?P<comment>\#.*)|\S"
)
WORD = re.compile(r"\S+")
QUOTED = re.compile(r"""(?<![\w'])'[^']+'|'[^'\s]+'|"[^"]+"|[‘“][^’”]+[’”]""")
POUND_RULE = re.compile(r"# -> '#'( \[\S+\])?")  # the Penn Treebank has the label #


def read_cfg(path: str | Path, symbols: str | None = None) -> Grammar:
    """Read a grammar in NLTK's text, or one in which nothing is quoted. An empty alternative is the empty string.

    Terminals hold no spaces, `#` starts a comment, and a backslash continues a line. Beyond NLTK's syntax, it reads `→`
    or `::=` as the arrow, a line that starts with `|`, fractions as weights, treebank labels such as `PRP$`, and what
    `print(grammar)` writes.

    If nothing is quoted, a weight may come first, as in `0.7 S --> NP VP`. Or it may come last: bare, in brackets, or
    after `#`, `;` or `:`. A name that stands alone on the first line is the start symbol.

    Args:
        path: The file, which may be gzipped.
        symbols: Further terminals, with spaces between them or one character each.
    """
    statements, start = [], None
    for statement in _statements(read_lines(path)):
        if (found := START.fullmatch(statement.text)) and start is None:
            start = Nonterminal(found[1] or found[2])
        elif statement.text.startswith("%"):
            raise InputError(f"{path}, line {statement.line}: the only directive is one `%start NAME`")
        else:
            statements.append(statement)
    sides = [split for _, text in statements if (split := split_at_arrow(text))]
    labels = {left for left, _ in sides}
    rights = (" ".join(word for word in right.split() if word not in labels) for _, right in sides)
    if not statements or any(QUOTED.search(right) for right in rights):
        rules = _quoted_rules(statements, labels, path)
    else:
        rules, marked = unquoted_rules(statements, path)
        start = start or marked
    with located(path):
        grammar = grammar_of(rules, start, symbols)
    warn_of_unused_rules(grammar, path, "a line `%start NAME` names the start symbol")
    return grammar


def _statements(lines: list[str]) -> Iterator[Statement]:
    """A backslash at the end of a line joins the next one to it."""
    parts: list[str] = []
    for number, line in enumerate(map(str.strip, [*lines, ""]), 1):
        if line.endswith("\\") and not line.startswith("#"):
            parts.append(line[:-1])
            continue
        text = " ".join([*parts, line]).strip()
        if text and (not text.startswith("#") or POUND_RULE.fullmatch(text)):
            yield Statement(number - len(parts), text)
        parts = []


def _quoted_rules(statements: list[Statement], labels: set[str], path: str | Path) -> list[Rule]:
    rules: list[Rule] = []
    size = 0
    for line, text in statements:
        with located(path, line):
            for rule in _rules(text, labels, rules[-1].left if rules else None):
                check_size(size := size + 1 + len(rule.right))
                if rules and (rule.weight is None) != (rules[0].weight is None):
                    raise InputError("give every alternative a weight, such as [0.5], or give none")
                rules.append(rule)
    return rules


def _rules(text: str, labels: set[str], previous: Nonterminal | None) -> Iterator[Rule]:
    """The alternatives on a line. One that starts with a bar goes on from the line before."""
    if split := split_at_arrow(text):
        left, rest = Nonterminal(split[0]), split[1]
    elif text.startswith("|") and previous is not None:
        left, rest = previous, text[1:]
    else:
        raise InputError(f"a rule is one nonterminal, an arrow and alternatives, as in S -> 'a' S, not {text[:40]!r}")
    right: list[Symbol] = []
    weight = None
    for kind, token, is_spaced in _tokens(rest, labels):
        if kind == "bar":
            yield Rule(left, tuple(right), weight)
            right, weight = [], None
        elif kind == "comment":
            if not is_spaced or not (right or weight is not None):
                raise InputError("# could be a terminal or start a comment; quote it, or give the comment its own line")
        elif kind is None:
            raise InputError(_unexpected(token))
        elif weight is not None:
            raise InputError(f"{token[:40]} follows a weight, which must end its alternative")
        elif kind == "weight":
            weight = common.weight(token.strip("[] \t"))
        elif kind == "name":
            if token not in labels:
                advice = "put a terminal in quotes, and write nothing for the empty string"
                raise InputError(f"{token[:60]} has no rule; {advice}")
            right.append(Nonterminal(token))
        elif terminal := token[1:-1]:
            if terminal.split() != [terminal]:
                raise InputError(f"a symbol cannot hold a space, as {token[:40]} does; write two terminals, or use _")
            right.append(terminal)
        check_size(len(right))
    yield Rule(left, tuple(right), weight)


def _tokens(text: str, labels: set[str]) -> Iterator[tuple[str | None, str, bool]]:
    """Each with its kind, and whether a space comes before it. A whole word that has rules is always a name."""
    at = 0
    while (token := TOKEN.search(text, at)) is not None:
        kind, is_spaced = token.lastgroup, token.start() > at
        if (is_spaced or at == 0) and (word := WORD.match(text, token.start())):
            if word[0] in labels:
                kind, token = "name", word
            elif common.is_number(word[0]) and not word[0].isdecimal():
                kind, token = "weight", word
        yield kind, token[0], is_spaced
        at = token.end()


def _unexpected(character: str) -> str:
    if character in "'\"[":
        return f"a {character} is never closed"
    if character in "‘’“”":
        return f"{character} is a curly quote; put terminals in straight ones"
    return f"{character!r} cannot stand here; put a terminal in quotes"
