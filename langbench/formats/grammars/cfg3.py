"""The layered grammars of Physics of Language Models (Allen-Zhu and Li), as their JSON files have them."""

import json
from pathlib import Path
from typing import Any

from langbench.automata import Grammar, Nonterminal, Rule
from langbench.automata.grammars.grammar import Symbol, check_size
from langbench.core.errors import InputError
from langbench.core.files import located, read_lines, without_repeats
from langbench.formats.common import in_order
from langbench.formats.grammars.common import warn_of_unused_rules

VARIANTS = "ptb", "multi_vocab", "content_depth"  # with these, the strings are not the leaves of the tree


def read_cfg3(path: str | Path) -> Grammar:
    """Read a grammar in the JSON of Physics of Language Models (Allen-Zhu and Li).

    `all[d]` lists level d's symbols, whose `children` are equally likely rules, as positions in level d + 1.

    The symbols of the last level are the terminals, each named by its `id`.

    A file that sets `ptb`, `multi_vocab` or `content_depth` is refused, because its strings are not the leaves of its
    trees.

    Args:
        path: The file, which may be gzipped.
    """
    text = "\n".join(read_lines(path))
    with located(path):
        try:
            data = json.loads(text, object_pairs_hook=without_repeats)
        except InputError:
            raise
        except (ValueError, RecursionError) as error:
            raise InputError(f"not JSON: {error}") from None
        levels = _levels(data)
        below: list[Symbol] = [*_terminals(levels)]
        rules: list[Rule] = []
        size = 0
        for depth in reversed(range(len(levels) - 1)):
            lefts = [Nonterminal(f"all[{depth}][{place}]") for place in range(len(levels[depth]))]
            for left, node in zip(lefts, levels[depth], strict=True):
                sides = _sides(node.get("children"), left, len(below))
                check_size(size := size + sum(1 + len(side) for side in sides))
                rules += [Rule(left, tuple(below[place] for place in side), 1 / len(sides)) for side in sides]
            below = [*lefts]
        grammar = Grammar(in_order(_terminals(levels)), tuple(rules), lefts[0])
    warn_of_unused_rules(grammar, path, "children are positions in the next level, counted from 0")
    return grammar


def _levels(data: Any) -> list[list[dict[str, Any]]]:
    levels = data.get("all") if isinstance(data, dict) else None
    if not isinstance(levels, list) or len(levels) < 2:
        raise InputError('a JSON language is a layered grammar, whose key "all" lists two or more levels')
    for key in VARIANTS:
        if data.get(key) is not None:
            raise InputError(f"a grammar with {key!r} is not read, since its rules alone do not give its strings")
    for depth, level in enumerate(levels):
        if not (isinstance(level, list) and level and all(isinstance(node, dict) for node in level)):
            raise InputError(f"all[{depth}] must be a list of one or more symbols, each an object")
    if len(levels[0]) != 1:
        raise InputError(f"all[0] must hold the start symbol alone, but it has {len(levels[0])} symbols")
    return levels


def _terminals(levels: list[list[dict[str, Any]]]) -> list[str]:
    for place, node in enumerate(levels[-1]):
        if type(node.get("id")) is not int or node.get("children"):
            raise InputError(f"all[{len(levels) - 1}][{place}] is a terminal: it needs a whole `id`, and no children")
    return [str(node["id"]) for node in levels[-1]]


def _sides(children: Any, left: Nonterminal, below: int) -> list[list[int]]:
    if not (isinstance(children, list) and children and all(isinstance(side, list) for side in children)):
        raise InputError(f"the children of {left} must be a list of one or more rules, each a list")
    for place in (place for side in children for place in side):
        if type(place) is not int or not 0 <= place < below:
            raise InputError(f"a child of {left} is {place!r:.40}, not a position from 0 to {below - 1}")
    return children
