"""ARPA back-off n-gram files as distributions, and back."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from langbench.automata import BoundedStack, Context, Operation
from langbench.automata.backoff import BackoffModel
from langbench.automata.finite.automaton import to_automaton
from langbench.automata.limits import check_limit, current_limits
from langbench.automata.process import Bools, Floats, Ints
from langbench.core.errors import InputError, Unsupported
from langbench.core.files import located, write_text
from langbench.formats.arpa_text import BOS, EOS, LOG_ZERO, TOLERANCE, NGrams, Words, parse_arpa

DENSE_UP_TO = 2 * 10**6  # entries of the table of contexts by words; no score of a larger one is an exact sum


def read_arpa(path: str | Path, normalize: bool = False, dense: bool | None = None) -> BoundedStack | BackoffModel:
    """Read an n-gram model in the ARPA format of KenLM and SRILM.

    `<s>` is never predicted, and `</s>` is EOS.

    The alphabet is sorted, and only spaces and tabs separate words. IRSTLM's `iARPA` and `qARPA` files are refused:
    convert them with `compile-lm --text=yes`.

    Args:
        path: The file, which may be gzipped.
        normalize: Whether to rescale each context. Otherwise a reachable one that does not sum to 1 is refused.
        dense: Whether to make a table of contexts by words, as a `BoundedStack`. By default, if it is small.
    """
    ngrams = parse_arpa(path)
    if dense is None:
        count, limits = len(ngrams.histories), current_limits()
        dense = count <= limits.states and count * len(ngrams.words) <= min(DENSE_UP_TO, limits.table_entries)
    return _dense(path, ngrams, normalize) if dense else _sparse(path, ngrams, normalize)


def _dense(path: str | Path, ngrams: NGrams, normalize: bool) -> BoundedStack:
    histories, alphabet = ngrams.histories, ngrams.words[:-1]
    check_limit("table_entries", len(histories) * len(ngrams.words), f"{path}: a table of {len(histories):,} contexts")
    table = _resolve(ngrams)
    totals = table.sum(axis=1)
    table[~_is_usable(totals)] = 1  # a stand-in, which is refused below if any string gets there
    table /= table.sum(axis=1, keepdims=True)

    contexts = [Context(h[:0:-1], len(h) - 1) if h[:1] == (BOS,) else Context(h[::-1]) for h in histories]
    with located(path):
        stack = BoundedStack(alphabet, [Operation.SHIFT] * len(alphabet), ngrams.order - 1, contexts, table)
        rows = {context: row for row, context in enumerate(contexts)}
        reached = np.array([rows[name] for name in to_automaton(stack).names])  # type: ignore[index]
    _check_totals(path, histories, totals, reached, normalize)
    return stack


def _sparse(path: str | Path, ngrams: NGrams, normalize: bool) -> BackoffModel:
    histories = ngrams.histories
    with located(path):
        start = (BOS,) if (BOS,) in histories else ()
        model = BackoffModel(ngrams.words, histories, start, ngrams.follows, ngrams.backoffs)
        if (imprecise := model.is_reached & ~model.is_precise).any():
            history = histories[imprecise.argmax()]
            raise InputError(f"the back-off weights {_after(history)} are too large to sum with precision")
        _check_totals(path, histories, model.totals, np.flatnonzero(model.is_reached), normalize)
        if (stuck := model.is_reached & ~model.can_end).any():
            history = histories[stuck.argmax()]
            raise InputError(f"no string can end once it reaches {' '.join(history)!r}, so this is no distribution")
    return model


def _check_totals(path: str | Path, histories: list[Words], totals: Floats, reached: Ints, normalize: bool) -> None:
    usable = _is_usable(totals)
    faults = np.where(usable, 0 if normalize else np.abs(totals - 1), np.inf)
    worst = reached[faults[reached].argmax()]
    if faults[worst] > TOLERANCE:
        advice = "; language.normalize=true rescales every context" if usable[worst] else ""
        raise InputError(
            f"{path} is not a distribution: "
            f"the probabilities {_after(histories[worst])} sum to {totals[worst]:.6g}{advice}"
        )


def _is_usable(totals: Floats) -> Bools:
    return np.isfinite(totals) & (totals > 1e-300)


def _after(history: Words) -> str:
    return f"after {' '.join(history)!r}" if history else "of the 1-grams"


def write_arpa(stack: BoundedStack, path: str | Path) -> None:
    """Write an n-gram in the ARPA format.

    Every word is listed after every history, so no reader has to back off.

    Args:
        stack: An n-gram: a bounded stack that only shifts.
        path: The file to write.
    """
    if stack.capacity is None or set(stack.operations) != {Operation.SHIFT}:
        raise Unsupported("only an n-gram can be written as ARPA; try .att or .yaml")
    if reserved := {BOS, EOS} & set(stack.alphabet):
        raise Unsupported(f"ARPA reserves the symbol {min(reserved)}")
    if stack.min_prob <= 10.0**LOG_ZERO:
        raise Unsupported(f"ARPA would read the probability {stack.min_prob:.3g} as 0")
    if stack.is_ngram():
        listed = [top[::-1] if depth is None else (BOS, *top[::-1]) for top, depth in stack.contexts]
    else:
        stacks: Any = stack.reachable.names
        listed = [(BOS, *top[::-1]) if len(top) < stack.capacity else top[::-1] for top in stacks]
    # Readers want each part of a history to be a history too. KenLM also wants an order of 2 at least.
    histories = {h[begin:end] for h in [*listed, (BOS,)] for end in range(len(h) + 1) for begin in range(end + 1)}
    check_limit("table_entries", len(histories) * len(stack.alphabet), f"a table of {len(histories):,} contexts")
    order = 1 + max(map(len, histories))
    sections: list[list[str]] = [[f"{LOG_ZERO}\t{BOS}\t0"], *([] for _ in range(order - 1))]
    for history in sorted(histories):
        backoff = "\t0" if len(history) + 1 < order else ""
        for word, prob in zip((*stack.alphabet, EOS), _row_after(stack, history).tolist(), strict=True):
            entry = f"{math.log10(prob) if prob else LOG_ZERO!r}\t{' '.join((*history, word))}{backoff}"
            sections[len(history)].append(entry)
    lines = ["\\data\\", *(f"ngram {size}={len(section)}" for size, section in enumerate(sections, 1))]
    for size, section in enumerate(sections, 1):
        lines += ["", f"\\{size}-grams:", *section]
    write_text(path, "\n".join([*lines, "", "\\end\\", ""]))


def _row_after(stack: BoundedStack, history: Words) -> Floats:
    top = tuple(word for word in history[::-1] if word != BOS)
    try:
        return np.asarray(stack.table[stack.row_of(top, len(top) if BOS in history else stack.room)])
    except InputError:  # a history that a longer one always overrides
        return np.full(stack.table.shape[1], 1 / stack.table.shape[1])


def _resolve(ngrams: NGrams) -> Floats:
    """[histories, words]: the listed probabilities, and for other words the backed-off ones."""
    columns = {word: column for column, word in enumerate(ngrams.words)}
    rows = {history: row for row, history in enumerate(ngrams.histories)}
    table = np.zeros((len(rows), len(columns)))
    with np.errstate(over="ignore", invalid="ignore"):
        for history, row in rows.items():
            if history:
                shorter = next(history[cut:] for cut in range(1, len(history) + 1) if history[cut:] in rows)
                table[row] = table[rows[shorter]] * ngrams.backoffs.get(history, 1.0)
            for word, prob in ngrams.follows.get(history, {}).items():
                if word != BOS:
                    table[row, columns[word]] = prob
    return table
