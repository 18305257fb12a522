"""Where in each member a model first goes wrong, and how."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from langbench.core.judging import excused
from langbench.core.language import Language
from langbench.core.metric import Batch
from langbench.core.predictions import predict
from langbench.core.predictor import Predicts
from langbench.core.strings import Strings, in_batches
from langbench.tasks.prefixes import graded_batch

SHOWN = 3  # symbols that a fault names


class Mistake(NamedTuple):
    row: int  # among the prefixes of all the members
    position: int
    latest: str | None  # the prefix's last symbol
    fault: str


def first_mistakes(
    language: Language, predictor: Predicts, members: Strings, log_threshold: float, excused_below: float
) -> Iterator[Mistake]:
    """One for each member that the model does not solve."""
    for group, strings in in_batches(members):
        batch = graded_batch(language, strings, predict(predictor, strings), log_threshold, excused_below)
        assert batch.wrong is not None
        wrong = np.flatnonzero(batch.wrong)
        owners, firsts = np.unique(strings.prefix_offsets.searchsorted(wrong, side="right") - 1, return_index=True)
        for owner, row in zip(owners.tolist(), wrong[firsts].tolist(), strict=True):
            position = int(batch.positions[row])
            latest = strings[owner][position - 1] if position else None
            yield Mistake(int(members.prefix_offsets[group[owner]]) + position, position, latest, _fault(batch, row))


def _fault(batch: Batch, row: int) -> str:
    assert batch.prefixes is not None
    assert batch.answers is not None
    assert batch.choices is not None
    symbols, p, log_q = np.array([*batch.strings.alphabet, "EOS"]), batch.prefixes.p[row], batch.prefixes.log_q[row]
    judged = ~excused(p, batch.excused_below)
    if batch.answers[row] and not (choices := batch.choices[np.count_nonzero(batch.answers[:row])]).all():
        if choices[:-1].any() and p[choices].any() and len(wrong := np.flatnonzero(choices & (p == 0))):
            return f"answers {symbols[wrong[log_q[wrong].argmax()]]}, not {_listed(symbols[choices & (p > 0)])}"
        judged &= choices
    is_allowed = log_q > batch.log_threshold
    faults = {"allows": judged & is_allowed & (p == 0), "rules out": judged & ~is_allowed & (p > 0)}
    return " and ".join(f"{verb} {_listed(symbols[some])}" for verb, some in faults.items() if some.any())


def _listed(symbols: np.ndarray) -> str:
    return " ".join(symbols[:SHOWN]) + " …" * (len(symbols) > SHOWN)
