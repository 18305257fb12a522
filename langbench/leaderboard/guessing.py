"""What guessing scores on a task, which is the 0 of its scale."""

import numpy as np

from langbench.automata.process import Floats
from langbench.core.plain import plain
from langbench.core.predictor import Predictor
from langbench.core.strings import Strings, in_batches
from langbench.leaderboard.rules import Column
from langbench.leaderboard.scales import AccuracyScale, KLScale, NoScale, Scale
from langbench.reporting import quantities
from langbench.runs.evaluate import evaluate
from langbench.tasks.prefixes import answers_of, by_string, choices_of, closers_of
from langbench.tasks.task import Task


def scale_of(ranked: Column, task: Task | None) -> Scale:
    """The scale of a metric on one split. Without the task, it is known only if chance is the same on every task."""
    metric, split = ranked.metric, ranked.split
    if metric == "kl_per_token" and task is not None:
        return KLScale(metric="kl_per_token", split=split, uniform=_of_uniform(task, metric, split))
    chance = quantities.chance(metric)
    if chance is None and task is not None:
        chance = _chance(task, metric, split)
    if chance is None:
        return NoScale.of(ranked.model_dump())
    return AccuracyScale(metric=metric, split=split, chance=chance)


def _chance(task: Task, metric: str, split: str) -> float | None:
    """None for a metric that is no accuracy.

    Where a metric counts a tie as wrong, the uniform distribution scores 0, and a guesser that commits does better.
    """
    match metric:
        case "next_set_accuracy" | "syntax_accuracy":
            return _of_uniform(task, metric, split)
        case "per_answer_accuracy":
            return _mean([chance for chances in _answer_chances(task, split) for chance in chances])
        case "answer_accuracy":
            return _mean([chances.prod() for chances in _answer_chances(task, split) if len(chances)])
        case "bracket_closing":
            closers = closers_of(task.language)
            return 0.0 if closers is None else 1 / int(closers.sum())
    return None


def _answer_chances(task: Task, split: str) -> list[Floats]:
    """For each member of the split, the chance of guessing each of its answers among their choices."""
    [test] = (test for test in task.tests if test.name == split)
    found = []
    for _, members in in_batches(test.members):
        p = task.language.prefix_probs(members)
        is_asked = answers_of(task.language, members, p)
        choices = choices_of(task.language, members, is_asked)
        is_yes_or_no = choices[:, -1] & (choices.sum(axis=1) == 1)  # the question is whether the string may end
        chances = np.where(is_yes_or_no, 0.5, (choices & (p[is_asked] > 0)).sum(axis=1) / choices.sum(axis=1))
        found += by_string(chances, is_asked, members)
    return found


def _mean(chances: list[float]) -> float:
    return float(np.mean(chances)) if chances else 0.0


class _Uniform(Predictor):
    """Every symbol and EOS equally likely. It has one state, so its KL is exact wherever the language's allows."""

    def next_log_probs(self, strings: Strings) -> np.ndarray:
        choices = len(strings.alphabet) + 1
        return np.full((len(strings.ids) + len(strings), choices), -np.log(choices))

    def start(self) -> None:
        return None

    def step(self, state: None, symbol: str) -> None:
        return None


def _of_uniform(task: Task, metric: str, split: str) -> float:
    """0 where the metric is undefined, as on a split with no strings."""
    protocol = plain(task.protocol) | {"search": 0}
    return evaluate(task.language, _Uniform(), protocol=protocol, metrics=[metric]).value(metric, split) or 0.0
