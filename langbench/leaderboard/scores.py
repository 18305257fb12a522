"""A learner's score: the mean, over tasks and seeds, of what each run scores on its task's scale."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from langbench.leaderboard.entries import Entry, Run
from langbench.leaderboard.rules import Rules
from langbench.leaderboard.scales import NoScale, SolvedScale

DIGITS = 2  # to which scores are shown and compared; a few seeds support no more
SURE_DIGITS = 12  # the rest depend on the machine and on the order of a sum, and would round two equal scores apart


@dataclass(frozen=True)
class RankedLearner:
    """A learner's score over all tasks, and its place on the board."""

    entry: Entry
    score: float
    by_seed: list[float]  # each seed's mean over the tasks
    place: int | None  # None for a learner that scores nothing


def run_score(run: Run, rules: Rules) -> float:
    """What a run scores on a task that has a scale: 0 if it did not finish, or has no value."""
    scale, value = rules.scales[run.task], run.value(rules.ranked(run.task))
    assert not isinstance(scale, NoScale)
    if isinstance(scale, SolvedScale):
        return scale.mean(run.solved)
    return 0.0 if value is None else scale.score(value)


def task_score(entry: Entry, task: str, rules: Rules) -> float:
    return _mean(entry.chosen(task), rules)


def ranked_learners(entries: Sequence[Entry], rules: Rules) -> list[RankedLearner]:
    """The learners, best first. Those whose scores agree to `DIGITS` share a place. Every task needs a scale."""
    learners = [entry for entry in entries if not entry.model.reference]
    shown = {entry.name: round(_score(entry, rules), DIGITS) for entry in learners}

    def ranked(entry: Entry) -> RankedLearner:
        own = shown[entry.name]
        place = 1 + sum(other > own for other in shown.values()) if own else None
        return RankedLearner(entry, _score(entry, rules), [_score(entry, rules, seed) for seed in rules.seeds], place)

    return list(map(ranked, sorted(learners, key=lambda entry: (-shown[entry.name], entry.name))))


def open_tasks(entries: Sequence[Entry], rules: Rules) -> list[str]:
    """The tasks on which learners were tried, and none succeeds."""
    if not (learners := [entry for entry in entries if not entry.model.reference]):
        return []
    scored = filter(rules.is_scored, rules.tasks)
    return [task for task in scored if not any(_succeeds(entry, task, rules) for entry in learners)]


def shown_weights(entry: Entry, rules: Rules) -> set[str]:
    """Those that an official board keeps: the first seed's, on each task where some seed succeeds."""
    cells = (entry.chosen(task) for task in filter(rules.is_scored, rules.tasks))
    firsts = (runs[0] for runs in cells if any(_is_success(run, rules) for run in runs))
    return {run.weights for run in firsts if run.weights}


def _is_success(run: Run, rules: Rules) -> bool:
    if isinstance(scale := rules.scales[run.task], SolvedScale):
        return (run.value(rules.ranked(run.task)) or 0) >= scale.rungs[0]
    return run_score(run, rules) > 0


def _succeeds(entry: Entry, task: str, rules: Rules) -> bool:
    """Whether it scores or, where a few solved strings are enough for that, most seeds solve the training lengths."""
    if isinstance(rules.scales[task], SolvedScale):
        return fmean(_is_success(run, rules) for run in entry.chosen(task)) > 0.5
    return round(task_score(entry, task, rules), DIGITS) > 0


def _score(entry: Entry, rules: Rules, seed: int | None = None) -> float:
    """Over all tasks: of one seed, or of all."""
    return _mean((run for task in rules.tasks for run in entry.chosen(task) if seed in (None, run.seed)), rules)


def _mean(runs: Iterable[Run], rules: Rules) -> float:
    return round(fmean(run_score(run, rules) for run in runs), SURE_DIGITS)
