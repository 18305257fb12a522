"""The finite automata and regular expressions of JFLAP 7 and 8, and the grammars and pushdown automata of JFLAP 7."""

import re
import warnings
from collections.abc import Hashable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

from langbench.automata import FiniteAutomaton, Grammar, GrammarProcess, WeightedAutomaton, default_distribution
from langbench.automata.finite.weighted import Arc
from langbench.automata.grammars.pushdown import Move, pushdown_grammar
from langbench.automata.limits import check_limit
from langbench.core.errors import InputError
from langbench.core.files import located, read_bytes, read_lines
from langbench.formats import common
from langbench.formats.grammars.jflap import jflap_grammar
from langbench.formats.regex import TEXTBOOK_SIGNS, read_regex

Acceptance: TypeAlias = Literal["final_state", "empty_stack"]
WRAPPERS = ("editor_panel", "transition_graph")  # JFLAP 8 keeps a machine inside its drawing
# Signs to a person, but symbols to JFLAP.
OPERATORS = re.compile(r"\w([+|∪;/]|\.\.+)\w|\w[*]|^\w-\w$|^[!¬^]\w|Σ|^<?(?i:eps|epsilon|lambda)>?$")


class Drawing(NamedTuple):
    states: set[str]
    initial: list[str]
    final: list[str]
    transitions: list[tuple[str, str, str]]  # source, label, target
    alphabet: list[str] | None  # JFLAP 7 has none


def read_jflap(
    path: str | Path, mean_length: float | None = None, symbols: str | None = None, accept: Acceptance | None = None
) -> FiniteAutomaton | GrammarProcess:
    """Read a JFLAP file.

    A label is a word, and an empty one is ε. In JFLAP 7 each character is a symbol, and [0-9] any one of a range.

    In a regular expression `+` is union, and `!` or `λ` is the empty string. In a grammar, the first rule's left side
    is the start symbol. A pushdown automaton becomes a grammar with one tree for each accepting run. Its stack starts
    with `Z`, and the first character of what is popped or pushed is the top.

    Args:
        path: A finite automaton, a regular expression, a grammar or a pushdown automaton.
        mean_length: The members' mean length. By default it is 20 more than the shortest, and a finite set is uniform.
        symbols: Further symbols, with spaces between them or one character each. A listed one is never read as
            notation.
        accept: How a pushdown automaton accepts. By default by "final_state" if it has one, else by "empty_stack".
    """
    root = _document(path)
    with located(path):
        if root.tag != "structure":
            raise InputError("this is not a JFLAP file")
        machine = root
        while machine.get("type") in WRAPPERS and (inner := _unwrapped(machine)) is not None:
            machine = inner
        kind = machine.get("type") or machine.findtext("type", "").strip()
        if accept is not None and kind != "pda":
            raise InputError("language.accept is for a pushdown automaton")
        match kind:
            case "fa" | "fsa":
                drawing = _version_7(machine) if kind == "fa" else _version_8(machine)
                return default_distribution(_automaton(path, drawing, common.listed_symbols(symbols)), mean_length)
            case "re" | "regex":
                return _expression(machine, mean_length, [*common.listed_symbols(symbols), *_alphabet(machine)])
            case "grammar":
                return GrammarProcess(jflap_grammar(machine, path, symbols), mean_length=mean_length)
            case "pda" if not machine.get("type"):
                grammar = _pushdown(machine, common.listed_symbols(symbols), accept)
                return GrammarProcess(grammar, mean_length=mean_length)
        raise InputError(
            f"this is a JFLAP {kind!r}; only finite automata and regular expressions are read, and the grammars and "
            "pushdown automata of JFLAP 7"
        )


def _unwrapped(wrapper: Any) -> Any:
    return next((part for part in wrapper.findall("structure") if not part.get("type", "").endswith("_map")), None)


def _version_7(root: Any) -> Drawing:
    states: dict[str, Any] = {}
    for state in [*root.iter("state"), *root.iter("block")]:
        if states.setdefault(state.get("id", "").strip(), state) is not state:
            raise InputError(f"state {state.get('id')} is defined twice")
    initial, final = ([name for name, s in states.items() if s.find(mark) is not None] for mark in ("initial", "final"))
    transitions = [
        (arc.findtext("from", "").strip(), arc.findtext("read", ""), arc.findtext("to", "").strip())
        for arc in root.iter("transition")
    ]
    return Drawing(set(states), initial, final, transitions, None)


def _version_8(machine: Any) -> Drawing:
    def ids(part: str) -> list[str]:
        return [(element.text or "").strip() for element in machine.findall(f"structure[@type='{part}']//id")]

    transitions = [
        (arc.findtext("from//id", "").strip(), arc.findtext("input", ""), arc.findtext("to//id", "").strip())
        for arc in machine.iter("fsa_trans")
    ]
    return Drawing(set(ids("state_set")), ids("start_state"), ids("final_states"), transitions, _alphabet(machine))


def _alphabet(machine: Any) -> list[str]:
    return [(symbol.text or "").strip() for symbol in machine.findall("structure[@type='input_alph']/symbol")]


def _check_states(drawing: Drawing) -> None:
    if len(drawing.initial) != 1:
        raise InputError(f"there must be one initial state, not {len(drawing.initial)}")
    if missing := {*drawing.initial, *drawing.final} - drawing.states:
        raise InputError(f"state {min(missing) or '(none)'} is initial or final, but does not exist")
    for number, (source, _, target) in enumerate(drawing.transitions, 1):
        for name in source, target:
            if name not in drawing.states:
                raise InputError(f"transition {number} names state {name or '(none)'}, which does not exist")


def _pushdown(machine: Any, listed: list[str], accept: Acceptance | None) -> Grammar:
    """Each character is a symbol. The stack starts with Z, and a word's first character is its top."""
    _check_states(drawing := _version_7(machine))
    moves = []
    for number, (arc, (source, _, target)) in enumerate(
        zip(machine.iter("transition"), drawing.transitions, strict=True), 1
    ):
        words = [arc.findtext(part, "") for part in ("read", "pop", "push")]
        for word in words:
            if word != "".join(word.split()) or (len(word) > 1 and "," in word and "," not in listed):
                raise InputError(
                    f"{word[:40]!r} in transition {number} is one word to JFLAP, with its spaces and commas; take "
                    "them out, and give each choice its own arc"
                )
            advice = f"leave that part of transition {number} empty, or list it in language.symbols"
            common.refuse_written_epsilon([word, *word], listed, advice)
        if re.search(rf"{OPERATORS.pattern}|\[.-.\]", words[0]) and not {*words[0]} <= {*listed}:
            raise InputError(
                f"{words[0][:40]!r} in transition {number} is one word to JFLAP; give each choice its own arc, or list "
                "the word's symbols in language.symbols"
            )
        reads, pops, pushes = map(tuple, words)
        moves.append(Move(source, reads, pops, pushes, target))
    alphabet = common.in_order([*(symbol for move in moves for symbol in move.reads), *listed])
    is_by_state = accept == "final_state" or (accept is None and drawing.final)
    return pushdown_grammar(alphabet, moves, drawing.initial[0], "Z", drawing.final if is_by_state else None)


def _automaton(path: str | Path, drawing: Drawing, listed: list[str]) -> WeightedAutomaton:
    _check_states(drawing)
    arcs: list[Arc] = []
    doubts = []
    for number, (source, label, target) in enumerate(drawing.transitions, 1):
        if label == " ":
            raise InputError(f"transition {number} reads a space, which cannot be a symbol")
        what, word = f"the label {label[:40]!r} of transition {number}", label.strip()
        if drawing.alphabet is not None:
            choices = [_spelled(word, drawing.alphabet, what)]
        else:
            choices = [list(word)] if "[" in listed and "-" not in word and "[" in word else _choices(word, what)
            if word and word != label:
                doubts.append(f"{what} is read without its space, though JFLAP would want that in the string")
        is_declared = word in (drawing.alphabet or ()) or {*choices[0]} <= {*listed}
        if len(choices) == 1 and OPERATORS.search(word) and not is_declared:
            doubts.append(
                f"{what} is read as one word, as in JFLAP; listing its symbols in language.symbols confirms it"
            )
        for spelling in choices:
            stops: list[Hashable] = [source, *((number, at) for at in range(1, len(spelling))), target]
            arcs += [(a, y or None, b, 1.0) for y, (a, b) in zip(spelling or [""], pairwise(stops), strict=True)]
        check_limit("states", len(arcs) / 40, "the automaton")
    used = [arc[1] for arc in arcs if arc[1]]
    common.refuse_written_epsilon(used, listed, "leave the label empty for that, or list it in language.symbols")
    for doubt in doubts[:5]:
        warnings.warn(f"{path}: {doubt}", stacklevel=1)
    alphabet = common.in_order([*used, *listed, *(drawing.alphabet or ())])
    return WeightedAutomaton.from_arcs(alphabet, {drawing.initial[0]: 1.0}, arcs, dict.fromkeys(drawing.final, 1.0))


def _choices(label: str, what: str) -> list[list[str]]:
    """The words that a label of JFLAP 7 reads."""
    if (span := re.fullmatch(r"\[(.)-(.)\]", label)) and span[1] <= span[2]:
        return [[chr(code)] for code in range(ord(span[1]), ord(span[2]) + 1)]
    if len(label) > 1 and "[" in label:
        raise InputError(
            f"{what} is not one rising range, such as [0-9], which is all that JFLAP reads in brackets; "
            "give each range its own arc or, if [ is a symbol, list it in language.symbols"
        )
    if len(label) > 1 and ("," in label or len(label.split()) > 1):
        raise InputError(f"{what} is one word to JFLAP; give each symbol its own arc")
    return [list(label)]


def _spelled(label: str, alphabet: Sequence[str], what: str) -> list[str]:
    """The symbols of a label of JFLAP 8, which writes them with nothing between."""
    if label in alphabet:
        return [label]
    if len(label) > 1 and ("," in label or re.search(r"\[.+\]", label)):
        raise InputError(f"{what} is one word to JFLAP 8; give each symbol its own arc")
    longest_first = sorted(filter(None, alphabet), key=len, reverse=True)
    greedy, sparing = (
        re.findall("|".join([*map(re.escape, order), r"\S"]), label) for order in (longest_first, longest_first[::-1])
    )
    if greedy != sparing:
        raise InputError(f"{what} splits into symbols in more than one way; give each symbol its own arc")
    return greedy


def _expression(machine: Any, mean_length: float | None, listed: list[str]) -> FiniteAutomaton:
    """JFLAP's signs are + for union, * and brackets, and ! or λ for the empty string."""
    text = machine.findtext(".//expression") or machine.findtext(".//exp") or ""
    for symbol in listed:
        if len(symbol) > 1 and symbol in text:
            raise InputError(f"the symbol {symbol!r} has several characters; convert the expression to an automaton")
    if foreign := set(text) & {*"|.?[]{},^", *TEXTBOOK_SIGNS} - {"∅", *listed}:
        raise InputError(
            f"{min(foreign)!r} in the expression is a symbol to JFLAP, whose only signs are + * ( ) and !; rewrite "
            "the expression, or list it in language.symbols"
        )
    signs = {sign: sign for sign in "λΛεϵø∅" if sign not in listed} | {sign: sign for sign in "+*()"} | {"!": "ε"}
    pattern = "".join(signs.get(y, y if y.isascii() and y.isalnum() else f"\\{y}") for y in "".join(text.split()))
    return read_regex(pattern, mean_length, " ".join([*listed, ""]), "textbook")


def _document(path: str | Path) -> Any:
    from defusedxml import DefusedXmlException, ElementTree

    declared = re.match(rb"\s*<\?xml[^>]*encoding=.(iso-8859|windows)", read_bytes(path)[:200], re.I)
    try:
        return ElementTree.fromstring(
            read_bytes(path) if declared else "\n".join(read_lines(path)).lstrip(), forbid_dtd=True
        )
    except DefusedXmlException:
        raise InputError(f"{path}: XML with a DTD or entities is not read") from None
    except (ElementTree.ParseError, LookupError) as error:
        raise InputError(f"{path}: not well-formed XML: {error}") from None
