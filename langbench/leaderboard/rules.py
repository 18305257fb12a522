"""suite.json: a leaderboard's own copy of its suite, which no later version of the suite can change."""

from collections.abc import Collection
from pathlib import PureWindowsPath
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from langbench.core.plain import flat, option
from langbench.leaderboard.documents import Document, Record
from langbench.leaderboard.scales import NoScale, ReachScale, Scale, SolvedScale
from langbench.results.trials import MODEL, model_changes, train_changes

COMMENTARY = "description", "floor", "columns", "theory", "c_rasp"  # the keys that decide no run and no score


class TaskRecord(Record):
    """A language of the suite, and the test strings that it must have."""

    name: str
    version: int
    options: dict[str, Any]
    fingerprint: str
    digests: dict[str, str]  # of each split's strings


class Column(Record):
    metric: str
    split: str
    better: Literal["lower", "higher"] | None


class Claim(Record):
    """What theory says of some entries on some tasks: whether, at some size, they can be right at every length."""

    tasks: list[str]
    can: list[str] = Field(default_factory=list)
    cannot: list[str] = Field(default_factory=list)
    why: str


class Rules(Document):
    name: str
    version: int
    description: str
    tasks: dict[str, TaskRecord] = Field(min_length=1)
    seeds: list[int] = Field(min_length=1)
    protocol: dict[str, Any]
    train: dict[str, Any]
    trials: list[dict[str, Any]] = Field(min_length=1)
    trial_seeds: int | None = Field(default=None, ge=1)  # how many seeds try every trial; by default, all
    limits: dict[str, int]
    parameters: int | None
    unsized: list[dict[str, Any]]  # the suite's own models that have no size option, as `name` and `options`
    floor: str | None
    metrics: dict[str, int]  # and their versions
    scales: dict[str, Scale] = Field(default_factory=dict)
    ranking: Column | None = None  # what a file of format 1 has in place of scales, which `open_board` then adds
    columns: list[Column]
    theory: list[Claim] = Field(default_factory=list)
    c_rasp: dict[str, bool] = Field(default_factory=dict)  # for the tasks on which it could be decided

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.scales.keys() != (self.tasks.keys() if self.ranking is None else set()):
            raise ValueError("it needs a scale for each task, or else a ranking")
        if any(isinstance(one, SolvedScale) and len(one.guessed) != len(one.rungs) for one in self.scales.values()):
            raise ValueError("a scale needs a share that is guessed for each rung")
        ranked = [self.ranking] if self.ranking else map(self.ranked, self.tasks)
        if any(column.metric not in self.metrics or column.better is None for column in ranked):
            raise ValueError("the ranking needs one of `metrics`, and which way is better")
        return self

    def contents(self) -> dict[str, Any]:
        return {key: value for key, value in super().contents().items() if key != "scales" or self.ranking is None}

    def fingerprint(self) -> str:
        """What an entry cites. From format 2 it leaves out the commentary, so a correction there costs no entry."""
        return self.checksum(without=COMMENTARY if self.ranking is None else ())

    def ranked(self, task: str) -> Column:
        """The row of a result by which learners are ranked on the task."""
        scale = self.scales[task]
        return Column(metric=scale.metric, split=scale.split, better=scale.better)

    def is_scored(self, task: str) -> bool:
        return not isinstance(self.scales[task], NoScale)

    def judges_only_answers(self, task: str) -> bool:
        scale = self.scales[task]
        return isinstance(scale, ReachScale) and scale.only_answers

    @property
    def has_scores(self) -> bool:
        """Whether learners get an overall score and a place."""
        return all(map(self.is_scored, self.tasks))

    @property
    def first_seeds(self) -> list[int]:
        """Those that try every trial."""
        return self.seeds[: self.trial_seeds]

    @property
    def is_by_solved(self) -> bool:
        """Whether a reach alone does not give a run's score."""
        return any(isinstance(scale, SolvedScale) for scale in self.scales.values())

    @property
    def ranked_metrics(self) -> list[str]:
        return list(dict.fromkeys(self.ranked(task).metric for task in self.tasks))

    def trial_name(self, trial: int, options: Collection[str] | None = None) -> str:
        """Its settings: all, or those that apply to a model with these `options`."""
        changes = self.trials[trial]
        settings = flat(train_changes(changes), "train.") | flat(model_changes(changes, options), MODEL)
        return " ".join(option(key, value) for key, value in settings.items())

    def train_in(self, trial: int) -> dict[str, Any]:
        return self.train | train_changes(self.trials[trial])

    def slot_name(self, task: str, trial: int, seed: int) -> str:
        return ", ".join(filter(None, [task, f"seed {seed}", self.trial_name(trial)]))


def short_name(spelling: str) -> str:
    """A suite's or a protocol's name, whether it was given by name, by `package/name` or as a file."""
    path = PureWindowsPath(spelling)  # which splits at either slash
    return path.stem if path.suffix.lower() in (".yaml", ".yml") else path.name
