"""What the readers of grammars share."""

import re
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from langbench.automata import Grammar, Nonterminal, Rule
from langbench.automata.grammars.grammar import Symbol, reachable, shortest_lengths
from langbench.core.errors import InputError
from langbench.formats import common

MOST_NAMED = 5
ARROW = r"(?:--?>|→|::=)"
# A label may hold an arrow, as NP|<-NONE-> does, so one between spaces is looked for first.
LEFT_SIDES = re.compile(rf"(\S+)\s+{ARROW}(?!\S)"), re.compile(rf"(\S+?)\s*{ARROW}")


class Statement(NamedTuple):
    line: int  # the number of its first
    text: str


def split_at_arrow(text: str) -> tuple[str, str] | None:
    """A rule's left side, which is a label with no space in it, and the rest."""
    found = LEFT_SIDES[0].match(text) or LEFT_SIDES[1].match(text)
    if found is None or re.match(r"""\||(['"]).+\1$""", found[1]):
        return None
    return found[1], text[found.end() :]


def grammar_of(rules: Sequence[Rule], start: Nonterminal | None, symbols: str | None) -> Grammar:
    """Over the rules' terminals and any further `symbols`. By default the first rule's left side is the start."""
    if not rules:
        raise InputError("there is no rule")
    terminals = {symbol for rule in rules for symbol in rule.right if isinstance(symbol, str)}
    further = common.listed_symbols(symbols)
    common.refuse_written_epsilon(terminals, further, "write nothing for that, or list it in language.symbols")
    if not terminals:
        raise InputError("no rule has a terminal")
    return Grammar(common.in_order([*terminals, *further]), tuple(rules), start or rules[0].left)


def warn_of_unused_rules(grammar: Grammar, path: str | Path, start_advice: str) -> None:
    """Rules that no member uses are dropped, and usually mean a wrong start symbol or a missing rule."""
    reached = {rule.left for rule in reachable(grammar.rules, grammar.start)}
    if unreached := [rule.left for rule in grammar.rules if rule.left not in reached]:
        warnings.warn(
            f"{path}: the start symbol {grammar.start} never reaches {listed(unreached)}, whose rules are ignored; "
            f"{start_advice}",
            stacklevel=1,
        )
    if grammar.is_weighted:  # weight on trees that never end is refused, or repaired on request
        return
    ending = shortest_lengths(grammar.rules)
    endless = [rule.left for rule in grammar.rules if rule.left in reached and rule.left not in ending]
    if endless and grammar.start in ending:
        warnings.warn(
            f"{path}: no tree from {listed(endless)} ever ends, so the rules that lead there are ignored", stacklevel=1
        )


def listed(symbols: Iterable[Symbol]) -> str:
    names = [str(symbol) for symbol in dict.fromkeys(symbols)]
    if len(names) > MOST_NAMED + 1:
        names[MOST_NAMED:] = [f"{len(names) - MOST_NAMED:,} others"]
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else names[0]
