"""How a run scores from 0 to 1 on a task. A scale is fixed with its board, so a score depends on no other entry."""

import math
from collections.abc import Mapping
from statistics import fmean
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from langbench.leaderboard.documents import Number, Record
from langbench.tasks.prefixes import beyond_guessing

FACTOR = 1000  # by which a KL must be under that of uniform guessing to score 1
ROUNDING = 1e-9  # a KL under this is that of floating point, not of the model


class ReachScale(Record):
    """The share of the rungs that a run passes. The entries of a board of format 2 hold nothing finer."""

    better: ClassVar[Literal["higher"]] = "higher"

    metric: Literal["reach"]
    split: str
    rungs: list[int] = Field(min_length=1)  # those that have members, from the training length up
    only_answers: bool = False  # whether the language has nothing else judged

    def score(self, reach: float) -> float:
        return sum(rung <= reach for rung in self.rungs) / len(self.rungs)


class SolvedScale(ReachScale):
    """The mean, over the rungs, of how far the share that a run solves is on the way from guessing to 1."""

    guessed: list[Annotated[Number, Field(ge=0, lt=1)]]  # each rung's share, for the best answer that never changes

    def mean(self, solved: Mapping[int, float]) -> float:
        """A rung that was not tried counts as 0."""
        pairs = zip(self.rungs, self.guessed, strict=True)
        return fmean(beyond_guessing(solved.get(rung, 0), guessed) for rung, guessed in pairs)


class KLScale(Record):
    """How far a run's KL is under that of uniform guessing, on a log scale."""

    better: ClassVar[Literal["lower"]] = "lower"

    metric: Literal["kl_per_token"]
    split: str
    uniform: Number  # 0 where the split has no strings

    @property
    def is_empty(self) -> bool:
        """Whether nothing can beat uniform guessing."""
        return self.uniform < ROUNDING

    def score(self, kl: float) -> float:
        if self.is_empty or kl >= self.uniform:
            return 0.0
        return 1.0 if kl * FACTOR <= self.uniform else math.log(self.uniform / kl, FACTOR)


class AccuracyScale(Record):
    """How far a run's accuracy is on the way from chance to 1."""

    better: ClassVar[Literal["higher"]] = "higher"

    metric: str
    split: str
    chance: Number

    @property
    def is_empty(self) -> bool:
        """Whether nothing can beat chance."""
        return self.chance > 1 - ROUNDING

    def score(self, accuracy: float) -> float:
        return 0.0 if self.is_empty else min(1.0, max(0.0, (accuracy - self.chance) / (1 - self.chance)))


class NoScale(Record):
    """A metric that puts the learners of one task in order, but whose values cannot be added over tasks."""

    metric: str
    split: str
    better: Literal["lower", "higher"]


Scale = SolvedScale | ReachScale | KLScale | AccuracyScale | NoScale
