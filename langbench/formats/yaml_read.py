"""langbench's own YAML form for automata. docs/formats.md describes it."""

from pathlib import Path
from typing import Any

import numpy as np

from langbench.automata import BoundedStack, Context, CounterMachine, FiniteAutomaton, Operation, WeightedAutomaton
from langbench.automata.finite.weighted import Arc
from langbench.automata.limits import check_limit
from langbench.automata.process import checked_alphabet
from langbench.automata.stacks.tightness import check_stack_tight
from langbench.core.errors import InputError, suggest
from langbench.core.files import located
from langbench.core.yamlfiles import read_text_yaml
from langbench.formats import common
from langbench.formats.yaml_counters import read_counters
from langbench.formats.yaml_fields import Fields

FORMAT = 1
OPERATIONS = {"push": Operation.PUSH, "pop": Operation.POP, "shift": Operation.SHIFT}


def read_yaml(
    path: str | Path, normalize: common.Normalize = False, mean_length: float | None = None
) -> FiniteAutomaton | WeightedAutomaton | BoundedStack | CounterMachine:
    """Read a finite automaton, a stack or a counter machine from langbench's YAML.

    A counter machine comes back as it is written; `counter_distribution` checks it or gives it probabilities.

    A stack with too many states to list must be seen to end. It is enough that every context can stop. Otherwise, depth
    alone must decide the length, or every context must be able to stop or shrink the stack. In those two cases, with no
    bound on the capacity, a deep stack must also shrink on average.

    Args:
        path: The file, which may be gzipped.
        normalize: How to repair weights that do not sum to 1: "local" or True rescales each state, "global" all strings
            at once.
        mean_length: The members' mean length, for a finite automaton without weights.
    """
    fields = Fields(path)
    readers = {"finite": _finite, "stack": _stack}
    kinds = [*readers, "counter"]
    with located(path):
        document = dict(fields.mapping(read_text_yaml(path), "an automaton"))
        version, kind = document.pop("format", None), document.pop("type", None)  # type: ignore[call-overload]
        if version is not None and fields.integer(version, "format") > FORMAT:
            fields.refuse(version, f"format {version} needs a newer langbench")
        if kind is None or fields.text(kind, "type") not in kinds:
            fields.refuse(kind, f"an automaton needs a known `type`; {suggest(str(kind or ''), kinds)}")
        machine = (
            read_counters(fields, document, normalize)
            if kind == "counter"
            else readers[kind](fields, document, normalize, mean_length)
        )
        common.refuse_wide_spaces(machine.alphabet, "YAML")
        return machine


def _finite(
    fields: Fields, node: Any, normalize: common.Normalize, mean_length: float | None
) -> FiniteAutomaton | WeightedAutomaton:
    document = fields.record(node, "a finite automaton", ("start", "final", "arcs"), ("alphabet",))
    rows = [fields.items(row, "an arc") for row in fields.items(document["arcs"], "arcs")]
    weighted = isinstance(document["final"], dict)
    shape = (
        "[from, symbol, to, probability], since `final` has them"
        if weighted
        else "[from, symbol, to], since `final` has no probabilities"
    )
    for row in rows:
        if len(row) != 3 + weighted:
            fields.refuse(row, f"an arc must be {shape}")
    used = [fields.text(row[1], "a symbol") for row in rows]
    listed = (
        [fields.text(y, "a symbol") for y in fields.items(document["alphabet"], "alphabet")]
        if "alphabet" in document
        else None
    )
    alphabet = checked_alphabet(common.in_order(filter(None, used)) if listed is None else listed)
    common.refuse_written_epsilon(used, listed or (), 'write "" for that, or list it in `alphabet`')
    known = set(alphabet)
    arcs: list[Arc] = [
        (
            fields.text(row[0], "a state"),
            fields.symbol(row[1], known) if row[1] else None,
            fields.text(row[2], "a state"),
            fields.weight(row[3]) if weighted else 1.0,
        )
        for row in rows
    ]
    if isinstance(document["start"], dict) and not weighted:
        fields.refuse(document["start"], "`start` has probabilities, but `final` has none")
    states = {state for arc in arcs for state in (arc[0], arc[2])}
    initial, final = (_states(fields, document[key], states) for key in ("start", "final"))
    automaton = WeightedAutomaton.from_arcs(alphabet, initial, arcs, final)
    return (common.from_weights if weighted else common.from_set)(automaton, normalize, mean_length)


def _states(fields: Fields, node: Any, known: set[Any]) -> dict[str, float]:
    """One state, a list of them, or a mapping to probabilities."""
    names = node if isinstance(node, list | dict) else [node]
    for name in names:
        # With probabilities a slip breaks a sum. Without, it would quietly change the language.
        if fields.text(name, "a state") not in known and known and not isinstance(node, dict):
            fields.refuse(name, f"no arc touches the state {name!r}; {suggest(name, known)}")
    return {str(name): fields.weight(node[name]) if isinstance(node, dict) else 1.0 for name in names}


def _stack(fields: Fields, node: Any, normalize: common.Normalize, mean_length: float | None) -> BoundedStack:
    if mean_length is not None or normalize == "global":
        raise InputError("a stack takes neither language.mean_length nor language.normalize=global")
    document = fields.record(node, "a stack", ("capacity", "operations", "contexts"))
    capacity = None if document["capacity"] in ("null", "~") else fields.integer(document["capacity"], "capacity")
    operations = {
        str(y): _operation(fields, op) for y, op in fields.mapping(document["operations"], "operations").items()
    }
    columns = {symbol: column for column, symbol in enumerate(operations)}
    entries = fields.items(document["contexts"], "contexts")
    check_limit("table_entries", len(entries) * (len(columns) + 1), f"a table of {len(entries):,} contexts")
    contexts: dict[Context, int] = {}
    table = np.zeros((len(entries), len(columns) + 1))
    for number, (entry, row) in enumerate(zip(entries, table, strict=True)):
        given = fields.record(entry, "a context", (), ("top", "depth", "probs", "stop"))
        top = tuple(fields.symbol(symbol, columns) for symbol in fields.items(given.get("top", []), "top"))
        context = Context(top, fields.integer(given["depth"], "depth") if "depth" in given else None)
        if contexts.setdefault(context, number) != number:
            fields.refuse(entry, "this context is listed twice")
        for symbol, prob in fields.mapping(given.get("probs", {}), "probs").items():
            row[columns[fields.symbol(symbol, columns)]] = fields.weight(prob)
        row[-1] = fields.weight(given["stop"]) if "stop" in given else 0
        if not row.any() or (not normalize and abs(row.sum() - 1) > common.TOLERANCE):
            fields.refuse(
                entry, f"the probabilities sum to {row.sum():.6g}, not 1; language.normalize=true rescales them"
            )
        row /= row.sum()
    stack = BoundedStack(tuple(operations), list(operations.values()), capacity, list(contexts), table)
    check_stack_tight(stack)
    return stack


def _operation(fields: Fields, node: Any) -> Operation:
    if not isinstance(node, dict):
        name = fields.text(node, "an operation").lower()
        return OPERATIONS.get(name) or fields.refuse(
            node, f"there is no operation {name!r}; {suggest(name, OPERATIONS)}"
        )
    given = fields.record(node, "an operation", ("take", "put"), ("shift",))
    if given.get("shift", "false") not in ("true", "false"):
        fields.refuse(node, "shift must be true or false")
    put = tuple(fields.integer(source, "put") for source in fields.items(given["put"], "put"))
    take = fields.integer(given["take"], "take")
    with located(fields.path, given["take"].line):
        return Operation(take, put, given.get("shift") == "true")
