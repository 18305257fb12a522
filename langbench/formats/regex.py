"""Regular expressions in Python's syntax or a textbook's."""

import importlib
import re
import string
import warnings
from collections.abc import Iterator
from typing import Any, Literal, TypeAlias

from langbench.automata import FiniteAutomaton, WeightedAutomaton, default_distribution
from langbench.automata.finite.weighted import Arc
from langbench.automata.limits import check_limit
from langbench.core.errors import InputError
from langbench.formats import common
from langbench.formats.textbook import UNBOUNDED, parse_textbook

# Python's own parser, so that a pattern means here what it means to `re.fullmatch`. It is private, but the
# same in every release that this package supports, and the tests compare the two.
_parser: Any = importlib.import_module("re._parser")
CATEGORIES = {"CATEGORY_DIGIT": string.digits, "CATEGORY_WORD": string.ascii_letters + string.digits + "_"}
Syntax: TypeAlias = Literal["python", "textbook"]
TEXTBOOK_SIGNS = "∪⋃∨∖∩·⋅∙•∘◦∗⋆⁺Σ∑∅⌀Ø¹²³⁴⁵⁶⁷⁸⁹"
PIECE = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*+\]|.", re.S)  # an escape, a set, or a character
UNION_BY_PLUS = re.compile(r"(?<!\\)\([\w*]+(\+\w[\w*]*)+\)")
# Plain symbols under either syntax, which may have been meant as a union, ε, ∅ or a set.
DOUBTFUL = re.compile(r"(?<=[0-9a-z)*])U(?=[0-9a-z(])|(?<![\w\\])(eps|epsilon|lambda|[φϕ])(?!\w)")
SET_IN_BRACES = re.compile(r"(?:^|(?<=[(|]))\{\w+(,\w+)+\}|(?<!\\)\{[a-z](,\w)+\}")


def read_regex(
    pattern: str, mean_length: float | None = None, symbols: str | None = None, syntax: Syntax | None = None
) -> FiniteAutomaton:
    """The automaton of the strings that match a regular expression as a whole.

    The alphabet, which `.`, [^…] and Σ range over, is the characters that the pattern names, and `symbols`.

    The textbook syntax also takes these commands of LaTeX, each with its backslash: cup, mid, cdot, circ, epsilon,
    varepsilon, lambda, emptyset, varnothing and Sigma.

    Args:
        pattern: Each character is a symbol, and spaces are ignored.
        mean_length: The members' mean length. By default it is 20 more than the shortest, and a finite set is uniform.
        symbols: Further symbols, with spaces between them or one character each.
        syntax: "python" or "textbook". None is Python's, with a warning if the pattern looks like a textbook's.
    """
    if syntax not in (None, "python", "textbook"):
        raise InputError(f"syntax must be python or textbook, not {syntax!r}")
    try:
        tree = parse_textbook(pattern) if syntax == "textbook" else _parse_python(pattern, symbols or "")
        alphabet = common.in_order([*_named(tree), *common.listed_symbols(symbols)])
        builder = _Thompson(alphabet)
        end = builder.sequence(tree, 0, first=True, last=True)
    except RecursionError:
        raise InputError(f"the pattern {pattern[:80]!r}: nested too deeply") from None
    except (re.error, ValueError, OverflowError) as error:
        kind = type(error) if isinstance(error, InputError) else InputError
        is_textbook = syntax is None and re.search(r"\*\+|[\w)]\^", pattern) and "syntax=" not in str(error)
        hint = "; for a textbook's signs, give language.syntax=textbook" if is_textbook else ""
        raise kind(f"the pattern {pattern[:80]!r}: {error}{hint}") from None
    _warn_of_doubts(pattern, symbols, syntax)
    if syntax == "textbook" and symbols is None and re.search(r"(?<!\\)[Σ∑]|\\Sigma", pattern):
        if not alphabet:
            raise InputError(f"the pattern {pattern[:80]!r} names no symbol; language.symbols says what Σ holds")
        warnings.warn(
            f"Σ is read as {{{', '.join(alphabet)}}}, which the pattern names; language.symbols gives others",
            stacklevel=1,
        )
    return default_distribution(WeightedAutomaton.from_arcs(alphabet, {0: 1.0}, builder.arcs, {end: 1.0}), mean_length)


def _warn_of_doubts(pattern: str, symbols: str | None, syntax: Syntax | None) -> None:
    packed, doubts = "".join(pattern.split()), []
    if syntax is None and "|" not in pattern and (group := UNION_BY_PLUS.search(packed)):
        doubts.append(
            f"the + in {group[0][:40]} is read as 'one or more', as in Python; give language.syntax=textbook if it is "
            "a union, or language.syntax=python to confirm this reading"
        )
    if syntax is None and (braces := SET_IN_BRACES.search(packed)):
        doubts.append(
            f"the braces and commas of {braces[0][:40]} are read as symbols, as in Python; give "
            "language.syntax=textbook if it is a set, or language.syntax=python to confirm this reading"
        )
    if syntax != "python" and (word := DOUBTFUL.search(packed)) and not set(word[0]) <= set(symbols or ""):
        doubts.append(
            f"{word[0]} is read as plain symbols; with language.syntax=textbook the signs are ∪, ε and ∅, and listing "
            "the symbols in language.symbols confirms this reading"
        )
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=1)


def _parse_python(pattern: str, declared: str) -> Any:
    pieces = [piece for piece in PIECE.findall(pattern) if not piece.isspace()]
    for piece in pieces:
        if re.search(r"\s", piece):
            raise InputError("a space cannot be a symbol")
        if re.search(r"\[:\w+:\]", piece):
            raise InputError("Python has no classes such as [:digit:]; write a range, such as [0-9]")
        if piece in TEXTBOOK_SIGNS and piece not in declared:
            raise InputError(
                f"{piece!r} is a sign in textbooks, but a symbol to Python; give language.syntax=textbook, or list it "
                "in language.symbols"
            )
    advice = "write () for that or give language.syntax=textbook; or list it in language.symbols"
    common.refuse_written_epsilon(pattern, declared, advice)
    with warnings.catch_warnings(action="ignore"):
        tree = _parser.parse("".join(pieces))
    if tree.state.flags != re.UNICODE:
        raise InputError("flags are not read")
    return tree


def _named(tree: Any) -> Iterator[str]:
    for kind, value in tree:
        match str(kind):
            case "LITERAL" | "NOT_LITERAL":
                yield chr(value)
            case "RANGE":
                yield from map(chr, range(value[0], value[1] + 1))
            case "CATEGORY":
                if str(value) not in CATEGORIES:
                    raise InputError("of the classes, only \\d and \\w are read")
                yield from CATEGORIES[str(value)]
            case "IN":
                yield from _named(value)
            case "BRANCH":
                yield from (symbol for branch in value[1] for symbol in _named(branch))
            case "SUBPATTERN" | "MAX_REPEAT" | "MIN_REPEAT":
                yield from _named(value[-1])


class _Thompson:
    """Each method adds arcs for a part of the pattern from `state`, and returns where they end."""

    def __init__(self, alphabet: tuple[str, ...]) -> None:
        self.alphabet, self.states = alphabet, 1
        self.arcs: list[Arc] = []

    def sequence(self, tree: Any, state: int, first: bool = False, last: bool = False) -> int:
        for index, (kind, value) in enumerate(tree):
            state = self._part(str(kind), value, state, first and index == 0, last and index == len(tree) - 1)
        return state

    def _part(self, kind: str, value: Any, state: int, first: bool, last: bool) -> int:
        match kind:
            case "LITERAL" | "NOT_LITERAL" | "ANY" | "IN":
                items = value if kind == "IN" else [] if kind == "ANY" else [("LITERAL", value)]
                negated = kind in ("NOT_LITERAL", "ANY") or str(items[0][0]) == "NEGATE"
                named = {*_named(items), *self._in_classes(items)}
                return self._join([state], [symbol for symbol in self.alphabet if (symbol in named) != negated])
            case "BRANCH":
                return self._join([self.sequence(branch, state, first, last) for branch in value[1]])
            case "SUBPATTERN" if not (value[1] or value[2]):
                return self.sequence(value[3], state, first, last)
            case "MAX_REPEAT" | "MIN_REPEAT":
                return self._repeat(state, *value)
            case "AT" if (first and "BEGINNING" in str(value)) or (last and "END" in str(value)):
                return state
        raise InputError("back-references, look-arounds, flags, possessive forms and inner anchors are not read")

    def _in_classes(self, items: Any) -> Iterator[str]:
        """\\d and \\w add only ASCII to the alphabet, but match in it all that they match in Python."""
        for kind, value in items:
            if str(kind) == "CATEGORY":
                yield from filter(re.compile(r"\d" if "DIGIT" in str(value) else r"\w").fullmatch, self.alphabet)

    def _repeat(self, state: int, least: int, most: int | None, tree: Any) -> int:
        for _ in range(least):
            state = self.sequence(tree, self._join([state]))
        if most is UNBOUNDED or most == _parser.MAXREPEAT:
            loop = self._join([state])
            self.arcs.append((self.sequence(tree, loop), None, loop, 1.0))
            return self._join([loop])
        stops = [state]
        for _ in range(most - least):
            stops.append(self.sequence(tree, self._join(stops[-1:])))
        return self._join(stops)

    def _join(self, sources: list[int], symbols: list[str] | None = None) -> int:
        """A new state, reached by each of the symbols, or else silently."""
        check_limit("states", max(self.states / 4, len(self.arcs) / 40), "its automaton")
        labels: list[str | None] = [None] if symbols is None else list(symbols)
        self.arcs += [(source, label, self.states, 1.0) for source in sources for label in labels]
        self.states += 1
        return self.states - 1
