"""ARPA back-off n-gram files."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from langbench.automata import BoundedStack, Context, Operation
from langbench.automata.finite import to_automaton
from langbench.automata.limits import check_limit
from langbench.automata.process import Floats
from langbench.core.errors import InputError
from langbench.core.files import read_lines

BOS, EOS = "<s>", "</s>"
LOG_ZERO = -99  # what the toolkits write for probability 0
TOLERANCE = 1e-3  # files carry as few as four decimals

Words = tuple[str, ...]


@dataclass
class BackoffModel:
    order: int
    follows: dict[Words, dict[str, float]] = field(default_factory=lambda: {(): {}})  # history → word → probability
    backoffs: dict[Words, float] = field(default_factory=dict)


def read_arpa(path: str | Path, normalize: bool = False) -> BoundedStack:
    """The file's distribution, with `<s>` never predicted and `</s>` as EOS.

    A file in which a reachable context does not sum to 1 is refused, unless `normalize` rescales each.
    """
    model = _parse(path)
    if EOS not in model.follows[()]:
        raise InputError(f"{path}: there is no 1-gram {EOS}, so no string could end")
    alphabet = tuple(sorted(model.follows[()].keys() - {BOS, EOS}))
    histories = _histories(model)
    check_limit(
        "table_entries", len(histories) * (len(alphabet) + 1), f"{path}: a table of {len(histories):,} contexts"
    )
    table = _resolve(model, histories, alphabet)
    totals = table.sum(axis=1)
    usable = np.isfinite(totals) & (totals > 0)
    table[~usable] = 1  # a stand-in, which is refused below if any string gets there
    table /= table.sum(axis=1, keepdims=True)

    contexts = [Context(h[:0:-1], len(h) - 1) if h[:1] == (BOS,) else Context(h[::-1]) for h in histories]
    try:
        stack = BoundedStack(alphabet, [Operation.SHIFT] * len(alphabet), model.order - 1, contexts, table)
        rows = {context: row for row, context in enumerate(contexts)}
        reached = np.array([rows[name] for name in to_automaton(stack).names])  # type: ignore[index]
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None
    faults = np.where(usable, 0 if normalize else np.abs(totals - 1), np.inf)
    worst = reached[faults[reached].argmax()]
    if faults[worst] > TOLERANCE:
        where = f"after {' '.join(histories[worst])!r}" if histories[worst] else "of the 1-grams"
        advice = "; language.normalize=true rescales every context" if usable[worst] else ""
        raise InputError(f"{path} is not a distribution: the probabilities {where} sum to {totals[worst]:.6g}{advice}")
    return stack


def _histories(model: BackoffModel) -> list[Words]:
    """The histories that matter and their prefixes, shortest first. A string is always in exactly one."""
    listed = [*model.follows, *model.backoffs]
    possible = [history for history in listed if BOS not in history[1:] and EOS not in history]
    closed = {history[:size] for history in possible for size in range(len(history) + 1)}
    return sorted(closed, key=lambda history: (len(history), history))


def _resolve(model: BackoffModel, histories: list[Words], alphabet: Words) -> Floats:
    """[histories, words + 1]: the listed probabilities, and for other words the backed-off ones."""
    columns = {word: column for column, word in enumerate((*alphabet, EOS))}
    rows = {history: row for row, history in enumerate(histories)}
    table = np.zeros((len(histories), len(columns)))
    with np.errstate(over="ignore", invalid="ignore"):
        for history, row in rows.items():
            if history:
                shorter = next(history[cut:] for cut in range(1, len(history) + 1) if history[cut:] in rows)
                table[row] = table[rows[shorter]] * model.backoffs.get(history, 1.0)
            for word, prob in model.follows.get(history, {}).items():
                if word != BOS:
                    table[row, columns[word]] = prob
    return table


def _parse(path: str | Path) -> BackoffModel:
    lines = _body(path)
    announced: dict[int, int] = {}
    found: dict[int, int] = {}
    model, size, ended = BackoffModel(0), 0, False
    for number, line in lines:
        try:
            if line.lower() == "\\end\\":
                ended = True
                break
            if not size and (match := re.fullmatch(r"ngram\s+([1-9]\d{0,3})\s*=\s*(\d{1,18})", line, re.I)):
                if int(match[1]) != len(announced) + 1:
                    raise InputError(f"expected the count of {len(announced) + 1}-grams")
                announced[int(match[1])] = int(match[2])
                model.order = len(announced)
            elif match := re.fullmatch(r"\\(\d{1,4})-grams:", line, re.I):
                if not size < int(match[1]) <= model.order:
                    raise InputError(f"{match[1]}-grams are out of order, or not announced under \\data\\")
                size = int(match[1])
            elif size:
                _add(model, size, line.split())
                found[size] = found.get(size, 0) + 1
                if found[size] % 10_000 == 0:
                    entries = len(model.follows) * len(model.follows[()])
                    check_limit("table_entries", entries, "the table of contexts by words")
            elif not line.startswith("#"):
                raise InputError(f"expected 'ngram N=COUNT' or '\\1-grams:', not {line[:60]!r}")
        except InputError as error:
            raise type(error)(f"{path}, line {number}: {error}") from None
    for size, count in announced.items():
        if found.get(size, 0) != count:
            raise InputError(f"{path}: {count} {size}-grams announced, {found.get(size) or 'none'} found")
    if not ended:
        raise InputError(f"{path}: there is no \\end\\ line, so the file may be cut short")
    for number, line in lines:
        if line.lower() == "\\data\\":
            raise InputError(f"{path}, line {number}: a second model starts here")
    return model


def _body(path: str | Path) -> Iterator[tuple[int, str]]:
    """The numbered lines after `\\data\\` that are not blank. Anything before it is a comment."""
    lines = ((number, text) for number, line in enumerate(read_lines(path), 1) if (text := line.strip()))
    if not any(line.lower() == "\\data\\" for _, line in lines):
        raise InputError(f"{path}: there is no \\data\\ line, so this is not an ARPA file")
    return lines


def _add(model: BackoffModel, size: int, fields: list[str]) -> None:
    if len(fields) not in (size + 1, size + 2):
        raise InputError(f"a {size}-gram is a log-probability, {size} word(s) and perhaps a back-off")
    words = tuple(fields[1 : size + 1])
    prob, backoff = _power(fields[0]), _power(fields[-1]) if len(fields) == size + 2 else 1.0
    if prob > 1 + TOLERANCE:
        raise InputError(f"a log-probability cannot be positive, but this one is {fields[0]}")
    for word in words if size > 1 else ():
        if word != BOS and word not in model.follows[()]:
            raise InputError(f"{word!r} is not among the 1-grams")
    follows = model.follows.setdefault(words[:-1], {})
    if words[-1] in follows:
        raise InputError(f"{' '.join(words)!r} is listed twice")
    follows[words[-1]] = prob
    if backoff != 1 and size < model.order:  # nothing backs off from the highest order
        model.backoffs[words] = backoff


def _power(text: str) -> float:
    try:
        exponent = float(text.replace("_", " "))
    except ValueError:
        exponent = math.nan
    if not exponent < 300:
        raise InputError(f"{text[:60]!r} is not a base-10 logarithm")
    return 0.0 if exponent <= LOG_ZERO else float(10**exponent)
