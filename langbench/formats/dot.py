"""Automata as Graphviz drawings."""

import re
import warnings
from collections import defaultdict
from itertools import product
from pathlib import Path

from langbench.automata import FiniteAutomaton, WeightedAutomaton, default_distribution
from langbench.automata.finite.weighted import Arc
from langbench.core.errors import InputError, suggest
from langbench.core.files import located, write_text
from langbench.formats import common
from langbench.formats.dot_graph import Attributes, Edge, Graph, label_lines, read_graph

START_LABELS = ("", "start", "init", "initial")
# A label that has one of these was not meant as a plain symbol.
NOTATIONS = {
    "has an output or a weight, and only plain acceptors are read": r".(/|→|->).|^\w:\w$|.:\s*[0-9.]+$|.\(\d*\.\d+\)$",
    "looks like a range or a set; write it out, with commas": (
        r"^\[.+\]$|^.\s*(-|–|\.\.+|…)\s*.$|^\d+-\d+$|^[¬^~]\w|^[Σ∑]|^\{.|^(∅|\.\.\.|…)$"
    ),
    "is not one symbol; commas separate symbols, and a word needs several arcs": (
        r".[|+∪;].|.\*$|^\w\+$|\s|^\$.+\$$|\\."
    ),
}
BRACKETED_COMMA = re.compile(r"[(\[{]\s*\w[^()\[\]{}]{0,200},\s*\w+\s*[)\]}]")
DOUBTFUL = re.compile(r"else|other|otherwise|any|[*.]|0\.\d+", re.I)  # may be a wildcard or a weight


def read_dot(
    path: str | Path, mean_length: float | None = None, symbols: str | None = None, initial: str | None = None
) -> FiniteAutomaton:
    """Read an automaton without weights from a Graphviz file.

    A final state has a double ring, and an unlabelled arrow from outside points at the start.

    Commas or line breaks separate the symbols of a label. ε and λ are the empty string, unless `symbols` lists them.

    A double ring is `shape=doublecircle` or `peripheries=2`. The labels `eps` and `epsilon` are the empty string too. A
    label that looks like notation, such as `a/x`, `a:0.5` or `a-z`, is refused. A file may have a million edges, a
    hundredth of `limits.file_bytes` and six levels of braces.

    Args:
        path: The file, which may be gzipped.
        mean_length: The members' mean length. By default it is 20 more than the shortest, and a finite set is uniform.
        symbols: Further symbols, with spaces between them or one character each. A listed one is never read as
            notation.
        initial: The node to start in, in place of any that an arrow marks.
    """
    graph, listed = read_graph(path), common.listed_symbols(symbols)
    edges = [edge for edge in graph.edges if "invis" not in edge.attributes.get("style", "")]
    markers = _start_markers(graph, edges)
    initial = None if initial is None else str(initial)
    arcs: list[Arc] = []
    for edge in edges:
        with located(path, edge.line):
            if edge.attributes.get("dir") in ("back", "both", "none"):
                raise InputError(f"dir={edge.attributes['dir']} hides which way the edge leads; write it as it points")
            if edge.source not in markers:
                arcs += [(edge.source, symbol, edge.target, 1.0) for symbol in _symbols(edge, listed)]
    with located(path):
        if initial is not None and initial not in graph.nodes:
            raise InputError(f"language.initial: there is no node {initial!r}; {suggest(initial, graph.nodes)}")
        starts = [edge.target for edge in edges if edge.source in markers] if initial is None else [initial]
        final = [name for name, attributes in graph.nodes.items() if _is_final(attributes)]
        if not starts:
            raise InputError("no unlabelled arrow from outside marks the start; give language.initial=NODE")
        if not final:
            raise InputError("no state is final, which shape=doublecircle marks; only acceptors are read")
        alphabet = common.in_order([*(arc[1] for arc in arcs if arc[1]), *listed])
        for symbol in (symbol for symbol in alphabet if DOUBTFUL.fullmatch(symbol) and symbol not in listed):
            warnings.warn(
                f"{path}: {symbol} is read as an ordinary symbol; listing it in language.symbols confirms that",
                stacklevel=1,
            )
        automaton = WeightedAutomaton.from_arcs(alphabet, dict.fromkeys(starts, 1.0), arcs, dict.fromkeys(final, 1.0))
        return default_distribution(automaton, mean_length)


def _is_final(node: Attributes) -> bool:
    if "peripheries" in node:
        return node["peripheries"] in ("2", "3")
    return node.get("shape", "").lower() in ("doublecircle", "doubleoctagon")


def _start_markers(graph: Graph, edges: list[Edge]) -> set[str]:
    """The nodes that are no states: no arrow comes in, and those that go out read nothing."""
    states = {edge.target for edge in edges} | {name for name, node in graph.nodes.items() if _is_final(node)}
    hidden = {name for name, node in graph.nodes.items() if _is_hidden(node)}
    for edge in edges:
        label = edge.attributes.get("label", "").strip()
        if label and not (edge.source in hidden and label.lower() in START_LABELS):
            states.add(edge.source)
    markers = {edge.source for edge in edges} - states
    # Beside a hidden marker, a node that is drawn is a state whose edge has lost its label.
    return markers & hidden or markers


def _is_hidden(node: Attributes) -> bool:
    return node.get("shape") in ("none", "point", "plain", "plaintext") or "invis" in node.get("style", "")


def _symbols(edge: Edge, listed: list[str]) -> list[str | None]:
    """What an edge reads, with None for ε."""
    lines = [line.strip() for line in label_lines(edge.attributes.get("label", ""))]
    if unclear := [line for line in lines if line not in listed and BRACKETED_COMMA.search(line)]:
        raise InputError(
            f"the label {unclear[0][:40]!r} has commas within brackets, where they may or may not separate symbols. "
            "Remove the brackets or, if it is one symbol, list it in language.symbols"
        )
    symbols = [
        part.strip()
        for line in lines
        for part in ([line] if line in (",", *listed) else line.split(","))
        if part.strip()
    ]
    if not symbols:
        raise InputError(f"the edge from {edge.source} to {edge.target} has no label; for the empty string, write ε")
    for symbol, (fault, notation) in product(symbols, NOTATIONS.items()):
        if symbol not in listed and re.search(notation, symbol):
            raise InputError(f"the label {symbol[:40]!r} {fault}. If it is a symbol, list it in language.symbols")
    return [None if (common.is_written_epsilon(y) or y.lower() == "lambda") and y not in listed else y for y in symbols]


def write_dot(automaton: WeightedAutomaton, path: str | Path) -> None:
    """Draw a finite automaton as a Graphviz file.

    A final state has a double ring, and its chance of ending under its number.

    Args:
        automaton: Its weights are rounded to three digits, so the drawing cannot be read back.
        path: The file to write.
    """
    lines = ["digraph {", "  rankdir=LR", "  node [shape=circle]", "  start [shape=point]"]
    for state, (first, last) in enumerate(zip(automaton.initial.tolist(), automaton.final.tolist(), strict=True)):
        if last:
            lines.append(f"  {state} [shape=doublecircle, label={_label([str(state), f'{last:.3g}'])}]")
        if first:
            label = "" if first == 1 else f" [label={_label([f'{first:.3g}'])}]"
            lines.append(f"  start -> {state}{label}")
    labels, symbols = defaultdict(list), (*automaton.alphabet, "ε")
    for source, symbol, target, weight in automaton.arcs():
        labels[source, target].append(f"{symbols[symbol]} / {weight:.3g}")
    lines += [f"  {source} -> {target} [label={_label(texts)}]" for (source, target), texts in labels.items()]
    write_text(path, "\n".join([*lines, "}", ""]))


def _label(lines: list[str]) -> str:
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(line.translate(escapes) for line in lines) + '"'
