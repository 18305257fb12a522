"""GBNF, the grammars that constrain decoding in llama.cpp: `root ::= "[" [0-9]+ "]"`."""

import re
from pathlib import Path
from typing import Any

from langbench.automata import Grammar
from langbench.core.errors import InputError
from langbench.core.files import located, read_lines
from langbench.formats.grammars.ebnf import Expansion, Side, line_of, parse_file, unescaped

SYNTAX = r"""
start: rule*
rule: HEAD "::=" choice
repeat: (_atom | repeat) REPEAT
_atom: NAME | STRING | CLASS | TOKEN | "(" choice ")"
HEAD.2: /[\w-]+(?=\s*::=)/
NAME: /[\w-]+/
STRING: /"(\\.|[^"\\])*"/s
CLASS: /\[(\\.|[^\]\\])*\]|\./s
TOKEN: /!?<[^>\n]*>/
REPEAT: /[*+?]|\{\s*\d+\s*(,\s*\d*\s*)?\}|\{\s*,\s*\d+\s*\}/
%ignore /\s+|#[^\n]*/
"""


def read_gbnf(
    path: str | Path, mean_length: float | None = None, symbols: str | None = None, start_rule: str = "root"
) -> Grammar:
    """Read a grammar in llama.cpp's GBNF. Its tokens, such as `<think>`, are refused.

    Each character is a symbol. A space is the symbol ␣, a tab ␉ and a line feed ␊.

    Args:
        path: The file, which may be gzipped.
        mean_length: The members' mean length. By default it is 20 more than the shortest, unless the set is finite.
        symbols: Further characters, or "ascii". Classes such as [^a] need them, and range over the alphabet.
        start_rule: The name of the start symbol.
    """
    expansion, bodies = Expansion(symbols), {}
    for name, body in (rule.children for rule in parse_file(SYNTAX, read_lines(path), path).children):
        if str(name) in bodies:
            raise InputError(f"{path}, line {name.line}: {name} is defined twice; join its alternatives with |")
        bodies[str(name)] = body

    def rule(name: str) -> Side:
        if name not in bodies:
            raise InputError(f"{name[:60]} has no rule")
        return expansion.named(name, lambda: expansion.expand(bodies[name], leaf, lambda n: located(path, line_of(n))))

    def leaf(token: Any) -> Side:
        match token.type:
            case "NAME":
                return rule(str(token))
            case "STRING":
                return expansion.text(unescaped(token[1:-1], _punctuation))
            case "CLASS":
                return expansion.one_of(str(token), re.DOTALL)
        raise InputError(f"{token[:40]} names a tokenizer's token, which has no meaning in characters")

    with located(path):
        if start_rule not in bodies:
            raise InputError(f"there is no rule {start_rule}; language.start_rule names the start symbol")
        return expansion.grammar(rule(start_rule), mean_length)


def _punctuation(character: str) -> str:
    if character.isalnum():
        raise InputError(f"\\{character} is not an escape of GBNF, or lacks its digits")
    return character
