"""Climbing the ladder of lengths, until the model solves almost nothing."""

import os
from collections.abc import Callable
from functools import cache
from itertools import takewhile

import numpy as np

from langbench.core.capabilities import offers
from langbench.core.errors import TRACEBACK, TooLarge, Unsupported, message_of
from langbench.core.language import all_are_members
from langbench.core.metric import Climb, ReadsLadder
from langbench.core.predictor import Predicts
from langbench.core.strings import Strings
from langbench.measuring.causality import CausalityCheck, NotCausal
from langbench.measuring.findings import LADDER, LadderReport, MetricRow, Rung
from langbench.measuring.scorer import NO_PROBABILITIES, NOTHING_ILLEGAL, Scorer, row_of
from langbench.tasks.prefixes import beyond_guessing, guessed_share
from langbench.tasks.protocol import Ladder
from langbench.tasks.task import Task

HOPELESS = 0.05  # the share solved under which a climb ends
FAILING = 0.5  # the same on validation, which needs less detail


def ladder_rows(scorer: Scorer, task: Task, causality: CausalityCheck) -> tuple[list[MetricRow], LadderReport | None]:
    """The rows of the metrics that read the ladder. It is not climbed unless there is one."""
    metrics = scorer.metrics
    readers: dict[str, ReadsLadder] = {name: metric for name, metric in metrics.items() if offers(metric, ReadsLadder)}
    if not readers or task.protocol.ladder is None:
        return [], None
    if all_are_members(task.language) and all(metrics[name].needs_nonmembers for name in readers):
        report, climb = None, Climb(None, 0, NOTHING_ILLEGAL)
    elif offers(scorer.predictor, Predicts):
        report = _climb(scorer, task.protocol.ladder, task.rung, causality, HOPELESS)
        climb = _summary(report, task.protocol.ladder.solved)
    else:
        report, climb = None, Climb(None, 0, NO_PROBABILITIES)
    rows = [
        row_of(name, LADDER, score, "sampled") for name, metric in readers.items() for score in metric.climbed(climb)
    ]
    return rows, report


def unsolved_on_validation(scorer: Scorer, task: Task, causality: CausalityCheck) -> float:
    """One less the mean share solved of the validation ladder's rungs, where what a guess solves counts for nothing.

    It is 0 where no string can be wrong.
    """
    if all_are_members(task.language) or not offers(scorer.predictor, Predicts):
        return 0.0
    ladder, draw, total = task.protocol.ladder, cache(task.validation_rung), 0.0
    for rung in _climb(scorer, ladder, draw, causality, FAILING)["rungs"]:
        total += beyond_guessing(rung["solved"], guessed_share(task.language, draw(rung["length"])))
    return 1 - total / len(ladder.rungs)


def _climb(
    scorer: Scorer, ladder: Ladder, draw: Callable[[int], Strings], causality: CausalityCheck, hopeless: float
) -> LadderReport:
    """It goes on past a failed rung, to show how fast the model decays."""
    rungs: list[Rung] = []

    def report(stopped: str | None = None, is_fault: bool = False) -> LadderReport:
        has_failed = any(rung["solved"] < ladder.solved for rung in rungs)
        found = LadderReport(rungs=rungs, at_least=not (has_failed or is_fault))
        if stopped and has_failed:
            found["cut"] = stopped
        elif stopped:
            found["stopped"] = stopped
        return found

    for length in ladder.rungs:
        try:
            members = draw(length)
        except TooLarge as error:
            return report(f"at {length}, {error}")
        except Unsupported:  # no member has these lengths
            continue
        if not len(members):
            continue
        try:
            solved = scorer.solved(members)
            causality.cover(members)
        except NotCausal:
            raise
        except Unsupported as error:  # the model has no answer for these strings, which is not to get them wrong
            return report(f"at {length}, {error}")
        except Exception as error:  # a model need not take strings beyond the splits', and its scores still stand
            if os.environ.get(TRACEBACK):
                raise
            return report(f"at {length}, {message_of(error)}", is_fault=True)
        distinct, longest = len(np.unique(members.hashes())), int(members.lengths.max())
        rungs.append(
            Rung(
                length=length,
                longest=longest,
                solved=solved,
                strings=len(members),
                distinct=distinct,
                digest=members.digest(),
            )
        )
        if solved < min(hopeless, ladder.solved):
            break
    return report()


def _summary(report: LadderReport, needed: float) -> Climb:
    if not (rungs := report["rungs"]):
        return Climb(None, 0, report.get("stopped", "no rung of the ladder has members"))
    passed = list(takewhile(lambda rung: rung["solved"] >= needed, rungs))
    return Climb(passed[-1]["length"] if passed else 0, sum(rung["strings"] for rung in rungs[: len(passed) + 1]))
