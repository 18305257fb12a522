"""Rules in which nothing is quoted: `0.7 S NP VP`, `0.7 S --> NP VP` or `S -> NP VP 0.7`."""

import re
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from langbench.automata import Nonterminal, Rule
from langbench.automata.grammars.grammar import check_size
from langbench.core.errors import InputError
from langbench.core.files import located
from langbench.formats import common
from langbench.formats.grammars.common import Statement, listed, split_at_arrow

ROOTS = "ROOT", "START", "TOP"
BEFORE_A_WEIGHT = "#", ";", ":"
DECIMAL = r"\d*\.\d+(?:[eE][-+]?\d+)?"
# A weight at the end of an alternative, with spaces inside its brackets, or none before it or before its sign.
UNTIDY_WEIGHT = re.compile(rf"(?:\[\s*({DECIMAL})\s*\]|\(\s*({DECIMAL})\s*\)|(?<=\S)[;:]\s*({DECIMAL}))(?=\s*(?:\||$))")
EMPTY_WORDS = "''", '""', "lambda", "null", "nil", "empty"
EXTRA_COLUMN = re.compile(r"[^\t]+\t[^\t]+\t[^\t]+\t\d+")


class Written(NamedTuple):
    line: int
    left: str
    words: list[str]
    weight: str | None = None


def unquoted_rules(statements: Sequence[Statement], path: str | Path) -> tuple[list[Rule], Nonterminal | None]:
    """The rules, and the start symbol if the file marks one. A name with no rule is a terminal."""
    start = None
    if len(statements) > 1 and (alone := re.fullmatch(r"(\w+)(\s*;\s*1(\.0*)?)?", statements[0].text)):
        start, statements = alone[1], statements[1:]
    if common.is_number(statements[0].text.split()[0]) and not split_at_arrow(statements[0].text):
        written = list(_weights_first(statements, path))
    else:
        written = _weights_last(list(_alternatives(statements, path)), path)
    lefts = {rule.left for rule in written}
    rules, size = [], 0
    for line, left, words, weight in written:
        with located(path, line):
            check_size(size := size + 1 + len(words))
            is_punctuation = words == [left] and re.fullmatch(r"\W+|-\w+-", left)  # as in `, -> ,` and `-LRB- -> -LRB-`
            right = tuple(Nonterminal(y) if y in lefts and not is_punctuation else y for y in words)
            rules.append(Rule(Nonterminal(left), right, None if weight is None else common.weight(weight)))
    _check_terminals({y for rule in written for y in rule.words} - lefts, written, path)
    start = start or next((root for root in ROOTS if root in lefts), None)
    return rules, Nonterminal(start) if start else None


def _weights_first(statements: Sequence[Statement], path: str | Path) -> Iterator[Written]:
    """As in Eisner's grammars, # always starts a comment."""
    texts = [text.partition("#")[0].strip() for _, text in statements]
    if any(EXTRA_COLUMN.fullmatch(text) and " " in text.split("\t")[2] for text in texts):
        warnings.warn(f"{path}: the numbers in the fourth column are ignored", stacklevel=1)
        texts = [text.rpartition("\t")[0] if EXTRA_COLUMN.fullmatch(text) else text for text in texts]
    for (line, whole), text in zip(statements, texts, strict=True):
        weight, *words = text.split()
        if not (words and common.is_number(weight)):
            raise InputError(
                f"{path}, line {line}: a rule is a weight, a left side and a right side, not {text[:40]!r}"
            )
        at_arrow = split_at_arrow(" ".join(words))
        left, right = at_arrow or (words[0], " ".join(words[1:]))
        if not right.strip() and "#" in whole:
            raise InputError(f"{path}, line {line}: # starts a comment where the weight is first, so it is no symbol")
        if at_arrow and "|" in right.split():
            raise InputError(f"{path}, line {line}: give each alternative its own line, with its own weight")
        yield Written(line, left, right.split(), weight)


def _alternatives(statements: Sequence[Statement], path: str | Path) -> Iterator[Written]:
    """Where no line has an arrow, the first word is the left side, and a bar is a symbol."""
    has_arrows, left = any(split_at_arrow(text) for _, text in statements), None
    for line, text in statements:
        if not has_arrows and common.is_number(text.split()[-1]) and not re.match(r"\S+\s+(=>?|:=?)\s", text):
            yield Written(line, text.split()[0], text.split()[1:])
            continue
        left, right = split_at_arrow(text) or (left if text.startswith("|") else None, text[1:])
        if left is None:
            raise InputError(
                f"{path}, line {line}: a rule is one nonterminal, an arrow and alternatives, as in S -> a S, not "
                f"{text[:40]!r}"
            )
        words: list[str] = []
        right = re.sub(r"(?<=[\d\])])\s+#\s*[^\W\d].*", "", right)  # a comment after a weight
        for word in [*UNTIDY_WEIGHT.sub(r" [\1\2\3] ", right).split(), "|"]:
            if word == "|":
                yield Written(line, left, words)
            words = [] if word == "|" else [*words, word]


def _weights_last(rules: list[Written], path: str | Path) -> list[Written]:
    """Last words are weights if they are all numbers, and one has brackets, a sign before it, or a fraction."""
    numbers = [re.sub(r"^[\[(](.+)[\])]$", r"\1", rule.words[-1]) if rule.words else "" for rule in rules]
    signs = {rule.words[-2] if len(rule.words) > 1 else "" for rule in rules}
    has_sign = len(signs) == 1 and signs <= {*BEFORE_A_WEIGHT}
    are_numbers = list(map(common.is_number, numbers))
    is_weighted = has_sign or any(
        is_number and not rule.words[-1].isdecimal() for rule, is_number in zip(rules, are_numbers, strict=True)
    )
    if all(are_numbers) and not is_weighted:
        raise InputError(
            f"{path}, line {rules[0].line}: {numbers[0]} could be a weight or a terminal; write a weight as "
            f"[{numbers[0]}], or put terminals in quotes"
        )
    if is_weighted and any(are_numbers):
        if not all(are_numbers):
            line = rules[are_numbers.index(False)].line
            raise InputError(f"{path}, line {line}: give every alternative a weight, or put terminals in quotes")
        pairs = zip(rules, numbers, strict=True)
        return [rule._replace(words=rule.words[: -1 - has_sign], weight=number) for rule, number in pairs]
    if all(any(re.search(DECIMAL, word) for word in rule.words) for rule in rules):
        raise InputError(f"{path}, line {rules[0].line}: a weight must start its line, or end its alternative")
    for rule in rules:
        if opened := [word for word in rule.words if re.match(r"""['"]\w""", word)]:
            raise InputError(f"{path}, line {rule.line}: a {opened[0][0]} is never closed")
        if any(word.startswith("#") for word in rule.words):
            raise InputError(
                f"{path}, line {rule.line}: # could be a terminal or start a comment; put terminals in quotes, or give "
                "the comment its own line"
            )
    return rules


def _check_terminals(terminals: set[str], rules: Sequence[Written], path: str | Path) -> None:
    """Without quotes, a forgotten space or rule would quietly make a terminal."""
    names = {rule.left for rule in rules if any(map(str.isalnum, rule.left))}
    is_textbook = all(re.fullmatch(r"[A-Z]['\d]*", name) for name in names)
    is_quoted = all(re.fullmatch(r"""(['"]).+\1""", word) for word in terminals)
    for line, left, words, _ in rules:
        for word in sorted(terminals.intersection(words)):
            parts = [*word] if is_textbook else [*re.split(r"[^\w.'’/&-]+", word), *re.findall("<[^<>]+>", word)]
            if names.intersection(parts) or ("|" in word and len(word) > 1):
                fault = "could be one terminal or several symbols; put spaces between symbols, or terminals in quotes"
            elif words == [word] and word in EMPTY_WORDS and left in names and (is_textbook or not rules[0].weight):
                fault = "could be a terminal or the empty string; write nothing for that, or put terminals in quotes"
            elif is_quoted:
                fault = "is quoted; where the weight is first, quotes are part of a symbol, so take them out"
            else:
                continue
            raise InputError(f"{path}, line {line}: {word[:40]} {fault}")
    in_phrases = terminals.intersection(word for rule in rules if len(rule.words) > 1 for word in rule.words)
    capitals = sorted(word for word in in_phrases if word.isupper() and word.isalpha() and word != "I")
    if 0 < len(capitals) <= sum(map(str.islower, terminals)):
        warnings.warn(f"{path}: with no rule, {listed(capitals)} can only be read as terminals", stacklevel=1)
