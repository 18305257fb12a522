"""What every table must say of a run: its help in training, what went unjudged, and if a reach is a lower bound."""

import textwrap
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from langbench.core.plain import measured, number
from langbench.core.train import is_guided
from langbench.results.result import LADDER, Info, MetricRow, Result

GUIDED = "guided training: true next-symbol distributions as targets, and a curriculum of lengths"
TAUGHT = "given the true next-symbol distributions as targets, not only strings"
AT_LEAST = "≥ at least: no rung that was tried failed"


class Help(NamedTuple):
    """One thing that a learner was given beyond strings of the training lengths."""

    tag: str  # for a legend or a cell
    text: str  # for a note


def training_help(train: Mapping[str, Any], protocol: Mapping[str, Any], info: Info | None = None) -> list[Help]:
    """The help under these settings. For strings from a file, only a run's `info` has the lengths."""
    if not train:
        return []
    given = []
    if is_guided(train):
        given.append(Help("guided", GUIDED))
    else:
        if train.get("targets") == "distribution":
            given.append(Help("true targets", TAUGHT))
        if train.get("curriculum"):
            given.append(Help("curriculum", "trained with a curriculum of lengths"))
        if train.get("answer_weight"):
            given.append(Help("answer weight", "told in training which symbols are answers"))
        if train.get("stop_when_solved") or (train.get("weight_decay_until_solved") and train.get("weight_decay")):
            given.append(Help("told when solved", "told in training when it had solved the training lengths"))
    info = info or Info()
    lengths = protocol.get("validation_lengths") or info.get("validation_lengths")
    seen = info.get("train_lengths")
    if lengths and lengths[1] > max(protocol.get("train_length", 0), seen["max"] if seen else 0):
        text = f"validated on lengths {lengths[0]}-{lengths[1]}, beyond those of training"
        given.append(Help(f"validated to {lengths[1]}", text))
    if protocol.get("validation_ladder"):
        top = protocol["ladder"]["top"]
        text = f"the validation score, which picks among settings, counts other strings of up to {top} symbols"
        given.append(Help(f"validated to {top}", text))
    return given


def help_given(*runs: Result) -> list[Help]:
    """The `training_help` of any of the runs. A reference is not trained."""
    learners = (run for run in runs if not run.model["reference"])
    return list(dict.fromkeys(one for run in learners for one in training_help(run.train, run.protocol, run.info)))


def tags(given: Iterable[Help]) -> str:
    return ", ".join(one.tag for one in given)


def judging_caveats(run: Result, metric: str) -> list[str]:
    """What `solved` or `reach` left unjudged in a run. There are none for another metric."""
    if metric not in ("solved", "reach"):
        return []
    caveats = []
    if run.info.get("only_answers_judged"):
        caveats.append("solved and reach judge this language's answers alone")
    if run.info.get("threshold_source") == "given" and (threshold := run.info.get("threshold")):
        caveats.append(
            f"with protocol.threshold={number(threshold)}, solved and reach do not judge a legal symbol "
            f"whose true probability is under {number(2 * threshold)}"
        )
    elif (excused := run.info.get("excused")) and excused["symbols"]:
        symbols = textwrap.shorten(" ".join(excused["symbols"]), 60, placeholder=" ...")
        caveats.append(
            f"solved and reach do not judge these symbols where their true probability is under "
            f"{number(excused['below'])}: {symbols}"
        )
    if metric == "reach" and (ladder := run.info.get("ladder")) and ladder["rungs"] and "stopped" in ladder:
        caveats.append(f"the ladder stopped {ladder['stopped']}")
    return caveats


def is_reach(name: str, split: str) -> bool:
    return (name, split) == ("reach", LADDER)


def is_lower_bound(run: Result, row: MetricRow) -> bool:
    """Whether the row is a reach at which the ladder ended, and not one at which the model failed."""
    if not is_reach(row["name"], row["split"]) or row["value"] is None:
        return False
    return (ladder := run.info.get("ladder")) is not None and ladder["at_least"]


def marked(run: Result, row: MetricRow, value: float) -> str:
    """The row's value, after ≥ if it is a lower bound."""
    return f"≥{number(value)}" if is_lower_bound(run, row) else measured(value)
