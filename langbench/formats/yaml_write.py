"""Writing langbench's own YAML form."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from langbench.automata import BoundedStack, WeightedAutomaton
from langbench.core.files import write_text
from langbench.formats.yaml_read import FORMAT, OPERATIONS


def write_yaml(machine: WeightedAutomaton | BoundedStack, path: Path) -> None:
    lines = _stack(machine) if isinstance(machine, BoundedStack) else _finite(machine)
    write_text(path, "\n".join([f"format: {FORMAT}", *lines, ""]))


def _flow(value: Any) -> str:
    """JSON is YAML, and its quotes keep every symbol text for any reader."""
    return json.dumps(value, ensure_ascii=False)


def _finite(automaton: WeightedAutomaton) -> Iterator[str]:
    yield "type: finite"
    yield f"alphabet: {_flow(automaton.alphabet)}"
    for key, weights in ("start", automaton.initial), ("final", automaton.final):
        yield f"{key}:"
        yield from (f"  {state}: {weight!r}" for state, weight in enumerate(weights.tolist()) if weight)
    yield "arcs:" if len(automaton.weights) else "arcs: []"
    symbols = (*automaton.alphabet, "")
    yield from (f"  - {_flow([source, symbols[y], target, weight])}" for source, y, target, weight in automaton.arcs())


def _stack(stack: BoundedStack) -> Iterator[str]:
    names = {operation: name for name, operation in OPERATIONS.items()}
    yield from ("type: stack", f"capacity: {_flow(stack.capacity)}", "operations:")
    for symbol, operation in zip(stack.alphabet, stack.operations, strict=True):
        yield f"  {_flow(symbol)}: {names.get(operation) or _flow(vars(operation))}"
    yield "contexts:"
    for (top, depth), (*probs, stop) in zip(stack.contexts, stack.table.tolist(), strict=True):
        legal = {symbol: prob for symbol, prob in zip(stack.alphabet, probs, strict=True) if prob}
        entry = {"top": top or None, "depth": depth, "probs": legal or None, "stop": stop or None}
        yield "  - {" + ", ".join(f"{key}: {_flow(value)}" for key, value in entry.items() if value is not None) + "}"
