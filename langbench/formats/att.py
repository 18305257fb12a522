"""AT&T text, as OpenFst, foma, HFST and k2 write it."""

import math
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from langbench.automata import FiniteAutomaton, WeightedAutomaton
from langbench.automata.finite.weighted import EPSILON
from langbench.core.errors import InputError, Unsupported
from langbench.core.files import located, read_lines, write_text
from langbench.formats import common
from langbench.formats.att_lines import K2_END, Line, has_k2_ending, parse_lines, split_lines, state_name

EPSILONS = ("<eps>", "<epsilon>", "@0@", "@_EPSILON_SYMBOL_@", "ε")
WILDCARDS = ("@_IDENTITY_SYMBOL_@", "@_UNKNOWN_SYMBOL_@")
SPECIAL = re.compile(r"<(phi|rho|sigma)>|@_[A-Z_]+_@|\w[:,]\w", re.I)  # notation in other tools
TABLE_SUFFIX = ".syms"


@dataclass(frozen=True)
class Options:
    weights: Literal["auto", "neglog", "log", "probability", "none"] = "auto"
    normalize: common.Normalize = False
    mean_length: float | None = None
    symbol_table: str | None = None
    epsilon: str | None = None
    columns: Literal["auto", "acceptor", "transducer"] = "auto"
    labels: Literal["auto", "names", "numbers"] = "auto"
    symbols: str | None = None
    initial: str | None = None
    k2: bool | None = None


def read_att(path: str | Path, **settings: object) -> FiniteAutomaton | WeightedAutomaton:
    """Read an automaton in AT&T text, with weights or without.

    An empty label between tabs is ε, and by default so are `<eps>`, `<epsilon>`, `@0@`, `@_EPSILON_SYMBOL_@` and `ε`.
    With no symbol table and only numerals for labels, `0` is a symbol, unless `epsilon="0"`. A file whose weights are
    all 0 has none. k2's form is assumed, with a warning, if the labels are numbers and `-1` leads only to final states
    that no arc leaves. foma's wildcards and flag diacritics are refused.

    Args:
        path: The file, which may be gzipped.
        settings: The `language.*` options of an .att file: `weights`, `symbol_table`, `labels`, `epsilon`, `columns`,
            `initial`, `k2`, `normalize`, `mean_length` and `symbols`.
    """
    options = Options(**settings)  # type: ignore[arg-type]
    split = split_lines(path)
    if options.k2 or (options.k2 is None and has_k2_ending(split)):
        options = _as_k2(path, options, has_two_labels=any(len(fields) == 5 for _, fields in split))
    lines = parse_lines(path, split, options.columns)
    start = _start(path, lines, options.initial)
    if options.k2:
        lines = [line._replace(label="") if line.label == K2_END else line for line in lines]
    symbols, alphabet = _symbols(Path(path), lines, options)

    def automaton(convert: Callable[[float], float]) -> WeightedAutomaton:
        arcs = []
        final: dict[str, float] = {}
        for line in lines:
            weight = 1.0 if line.weight is None else convert(line.weight)
            if not 0 <= weight < math.inf:
                raise InputError(f"{path}, line {line.number}: the weight {line.weight} gives no probability")
            if line.target is not None:
                arcs.append((line.source, symbols[line.label] if line.label else None, line.target, weight))
            elif final.setdefault(line.source, weight) != weight:
                raise InputError(f"{path}, line {line.number}: state {line.source} has two final weights")
        return WeightedAutomaton.from_arcs(alphabet, {start: 1.0}, arcs, final)

    with located(path):
        # HFST prints a weight of 0 for an unweighted arc, and OpenFst prints Infinity for a state that is not final.
        unweighted = all(line.weight in (None, 0, math.inf) for line in lines)
        if options.weights == "none" or (options.weights == "auto" and unweighted):
            return common.from_set(automaton(lambda w: float(w != math.inf)), options.normalize, options.mean_length)
        weights = "log" if options.k2 and options.weights == "auto" else options.weights
        chosen = _normalising(automaton) if weights == "auto" else automaton(READINGS[weights])
        return common.from_weights(chosen, options.normalize, options.mean_length)


READINGS: dict[str, Callable[[float], float]] = {
    "neglog": lambda weight: math.exp(-weight) if weight > -700 else math.inf,
    "probability": float,
    "log": lambda weight: math.exp(weight) if weight < 700 else math.inf,
}


def _as_k2(path: str | Path, options: Options, has_two_labels: bool) -> Options:
    if options.k2 is None:
        warnings.warn(
            f"{path}: this is read as k2's form, in which the label -1 ends a string and 0 is ε; language.k2=true "
            "confirms that, and language.k2=false makes -1 a symbol",
            stacklevel=1,
        )
    columns = options.columns
    if columns == "auto":
        columns = "transducer" if has_two_labels else "acceptor"
    return replace(options, k2=True, columns=columns, initial=options.initial or "0")


def _start(path: str | Path, lines: list[Line], given: str | None) -> str:
    """By default the first line's state, as in OpenFst. foma and HFST start in state 0."""
    states, first = {state for line in lines for state in (line.source, line.target)}, lines[0].source
    if given is not None:
        if state_name(str(given)) not in states:
            raise InputError(f"{path}: the start is to be state {given}, which no line has; language.initial names it")
        return state_name(str(given))
    if first != "0" and "0" in states:
        warnings.warn(
            f"{path}: the start is read as state {first}, the first line's, as in OpenFst. foma would start in state "
            f"0: give language.initial=0 for that, or language.initial={first} to confirm this reading",
            stacklevel=1,
        )
    return first


def _normalising(automaton: Callable[[Callable[[float], float]], WeightedAutomaton]) -> WeightedAutomaton:
    """The one reading of the weights under which each state sums to 1."""
    found, faults = [], []
    for name in "neglog", "probability":
        try:
            candidate = automaton(READINGS[name])
        except InputError as error:
            if "two final weights" in str(error):
                raise
            continue
        state, fault = candidate.worst_state()
        if fault <= common.TOLERANCE:
            found.append(candidate)
        faults.append(f"as {name}, state {candidate.names[state]} sums to {candidate.totals()[state]:.4g}")
    if len(found) == 1:
        return found[0]
    how = "say how to read them with language.weights=neglog, log, probability or none"
    if found:
        raise InputError(f"the weights normalise under both readings; {how}")
    raise InputError(f"the weights normalise under no reading ({'; '.join(faults)}); {how}. Then {common.NORMALIZE}")


def _symbols(path: Path, lines: list[Line], options: Options) -> tuple[dict[str, str | None], tuple[str, ...]]:
    """What each label stands for, with None for ε, and the alphabet."""
    labels = {line.label: line.number for line in reversed(lines) if line.label}
    for label, number in labels.items():
        if label in WILDCARDS or re.fullmatch(r"@[A-Z]\..+@", label):
            raise InputError(f"{path}, line {number}: {label} is a wildcard or a flag diacritic, which are not read")
        if SPECIAL.fullmatch(label) and label not in (*EPSILONS, *common.listed_symbols(options.symbols)):
            warnings.warn(
                f"{path}, line {number}: {label} is read as an ordinary symbol; listing it in language.symbols "
                "confirms that",
                stacklevel=1,
            )
    epsilons, extra = (
        EPSILONS if options.epsilon is None else (options.epsilon,),
        common.listed_symbols(options.symbols),
    )
    beside = _table_beside(path)
    if options.symbol_table is None and not beside.is_file():
        if options.k2 and options.epsilon is None:
            options, epsilons = replace(options, epsilon="0"), ("0",)
        if options.epsilon is None and "0" in labels and all(label.isdecimal() for label in labels):
            warnings.warn(
                f"{path}: the label 0 is read as a symbol. If it is OpenFst's ε, give language.epsilon=0 or a symbol "
                "table; language.epsilon=none confirms this reading",
                stacklevel=1,
            )
        if options.epsilon is None:
            with located(path):
                common.refuse_written_epsilon(labels, EPSILONS, "give language.epsilon=THAT or language.epsilon=none")
        symbols = {label: None if label in epsilons else label for label in labels}
        return symbols, common.in_order([*filter(None, symbols.values()), *extra])
    table = _read_table(options.symbol_table or beside)
    if options.epsilon is None and re.fullmatch(r"[^\W_]", zero := table.get("0", "")) and zero != "ε":
        raise InputError(
            f"{path}: {zero!r} has number 0, which OpenFst keeps for ε; give language.epsilon={zero} or none"
        )
    silent = {*epsilons, table.get("0")} if options.epsilon is None else {*epsilons}
    by_name = {name: None if name in silent else name for name in table.values()}
    by_key = {"0": None} | {key: by_name[name] for key, name in table.items()}
    fit = [reading for reading in (by_name, by_key) if labels.keys() <= reading.keys()]
    if options.labels == "auto" and len(fit) == 2 and any(by_name[label] != by_key[label] for label in labels):
        warnings.warn(
            f"{path}: the labels are read as the table's names, though they fit its numbers too; "
            "language.labels=names or numbers settles it",
            stacklevel=1,
        )
    symbols = {"auto": [*fit, by_name][0], "names": by_name, "numbers": by_key}[options.labels]
    symbols = dict.fromkeys(epsilons) | symbols
    if unknown := labels.keys() - symbols.keys():
        label = min(unknown, key=labels.__getitem__)
        raise InputError(f"{path}, line {labels[label]}: {label!r} is not in {options.symbol_table or beside}")
    return symbols, tuple(dict.fromkeys([*filter(None, by_name.values()), *extra]))


def _read_table(path: str | Path) -> dict[str, str]:
    """Names by key, in the order of the keys."""
    table: dict[int, str] = {}
    names = set()
    for number, line in enumerate(read_lines(path), 1):
        if fields := line.split():
            if len(fields) != 2 or not fields[1].isdecimal() or len(fields[1]) > 18:
                raise InputError(f"{path}, line {number}: expected 'SYMBOL NUMBER'")
            if int(fields[1]) in table or fields[0] in names:
                raise InputError(f"{path}, line {number}: the symbol or its number is listed twice")
            table[int(fields[1])] = fields[0]
            names.add(fields[0])
    return {str(key): table[key] for key in sorted(table)}


def _table_beside(path: Path) -> Path:
    return (path.with_suffix("") if path.suffix.lower() == ".gz" else path).with_suffix(TABLE_SUFFIX)


def write_att(automaton: WeightedAutomaton, path: str | Path) -> None:
    """Write a finite automaton as AT&T text.

    It has both labels and −log weights, as `fstcompile --arc_type=log` reads it, and a symbol table beside it.

    Args:
        automaton: Several initial states become one, with ε-arcs.
        path: The file to write. The table gets its name, with the suffix .syms.
    """
    path = Path(path)
    if reserved := {*EPSILONS, *WILDCARDS} & set(automaton.alphabet):
        raise Unsupported(f"AT&T text reserves the symbol {min(reserved)}")
    common.refuse_wide_spaces(automaton.alphabet, "AT&T text")
    starts = automaton.initial.nonzero()[0].tolist()
    arcs = automaton.arcs()
    start = starts[0] if len(starts) == 1 else len(automaton)  # there can be only one
    arcs += [(start, EPSILON, state, automaton.initial.item(state)) for state in starts if state != start]
    labels = (*automaton.alphabet, EPSILONS[0])
    number = {start: 0, 0: start}  # OpenFst starts in the first line's state, and foma in state 0
    arcs = [(number.get(s, s), y, number.get(t, t), weight) for s, y, t, weight in arcs]
    final = [(number.get(s, s), weight) for s, weight in enumerate(automaton.final.tolist()) if weight]
    lines = [(s, f"{s}\t{t}\t{labels[y]}\t{labels[y]}\t{0 - math.log(weight)!r}\n") for s, y, t, weight in arcs]
    lines += [(s, f"{s}\t{0 - math.log(weight)!r}\n") for s, weight in final]
    table = "".join(f"{name}\t{key}\n" for key, name in enumerate((EPSILONS[0], *automaton.alphabet)))
    beside = _table_beside(path)
    if beside.is_file() and not path.exists() and read_lines(beside) != table.splitlines():
        raise InputError(f"{beside} is another symbol table, which this export would replace")
    write_text(beside, table)
    write_text(path, "".join(text for _, text in sorted(lines, key=lambda line: line[0])))
