"""Graphviz drawings."""

from collections import defaultdict
from pathlib import Path

from langbench.automata import WeightedAutomaton
from langbench.core.files import write_text


def write_dot(automaton: WeightedAutomaton, path: str | Path) -> None:
    """A final state has a double ring, and its chance of ending under its number."""
    lines = ["digraph {", "  rankdir=LR", "  node [shape=circle]", "  start [shape=point]"]
    for state, (first, last) in enumerate(zip(automaton.initial.tolist(), automaton.final.tolist(), strict=True)):
        if last:
            lines.append(f"  {state} [shape=doublecircle, label={_label([str(state), f'{last:.3g}'])}]")
        if first:
            lines.append(f"  start -> {state}" + f" [label={_label([f'{first:.3g}'])}]" * (first != 1))
    labels, symbols = defaultdict(list), (*automaton.alphabet, "ε")
    for source, symbol, target, weight in automaton.arcs():
        labels[source, target].append(f"{symbols[symbol]} / {weight:.3g}")
    lines += [f"  {source} -> {target} [label={_label(texts)}]" for (source, target), texts in labels.items()]
    write_text(path, "\n".join([*lines, "}", ""]))


def _label(lines: list[str]) -> str:
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(line.translate(escapes) for line in lines) + '"'
