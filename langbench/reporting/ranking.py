"""A task's models in order, and which of them a table may put in bold."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, takewhile

from langbench.reporting.groups import Group, Key, Task, natural
from langbench.reporting.marks import is_reach
from langbench.reporting.quantities import NEAR, all_or_nothing, chance
from langbench.reporting.runs import Better
from langbench.reporting.settings import signature
from langbench.reporting.statistics import (
    Difference,
    RankDifference,
    SeedScore,
    Successes,
    compare,
    compare_ranks,
    over_seeds,
)

ALL_PAIRS = 8  # learners, from the top, that are all compared with one another
FEWEST_SEEDS = 3  # with which a lead in every seed can be bold
WITNESSES = "scaled_accuracy", "solved", "recognition_accuracy"  # of learning, for a metric that has no chance level


@dataclass
class Ranking:
    """A task's models by one metric on one split."""

    task: Task
    key: Key
    better: Better

    @cached_property
    def ordered(self) -> list[Group]:
        """Fewest failed seeds first, since a mean of survivors flatters; then best first; those with no value last."""

        def place(group: Group) -> tuple[bool, float, float]:
            values = [row["value"] for row in self._rows(group)]
            if not values or math.isnan(mean := over_seeds(values).mean):
                return True, 0, 0
            return False, group.failure_rate, -self._sign * mean

        # Equals go by their settings, since their order bears on what is bold, and a display name must not.
        return sorted(self.task.groups, key=lambda group: (*place(group), natural(signature(group.settings))))

    @cached_property
    def learners(self) -> list[Group]:
        return [group for group in self.ordered if not group.model["reference"] and group.values(self.key)]

    @cached_property
    def differences(self) -> dict[tuple[Group, Group], Difference | RankDifference]:
        """Each pair of the best few, and the leader and the surface learners against every other."""
        return {
            (first, second): self._compare(self._rows(first), self._rows(second))
            for (i, first), (j, second) in combinations(enumerate(self.learners), 2)
            if i == 0 or j < ALL_PAIRS or first.is_surface or second.is_surface
        }

    @cached_property
    def leaders(self) -> set[Group]:
        """The best learner and its equals. There are none unless it has learned the task and beats someone."""
        if self.better is None or not self.learners:
            return set()
        top, *rest = self.learners
        if any(self._beats(other, top) for other in rest if other.failure_rate == top.failure_rate):
            return set()  # a few lucky seeds have put it first
        if not (self._has_learned(top) and any(self._beats(top, other) for other in rest)):
            return set()
        # It stops at the first that loses: further down, only a wide spread can make a tie.
        ties = takewhile(lambda g: g.failure_rate == top.failure_rate and self.differences[top, g].tie, rest)
        return {top, *(group for group in ties if self._is_close(top, group) and self._has_learned(group))}

    @property
    def success(self) -> str | None:
        """What a seed must do to succeed; None if the metric is not one on which seeds succeed or fail."""
        metric, split, _ = self.key
        if is_reach(metric, split):
            return "stays right beyond the training length, or on every rung"
        is_binary = all_or_nothing(metric, [value for group in self.learners for value in group.values(self.key)])
        if metric == "solved" or is_binary:
            return (
                f"gets {1 - NEAR:.0%} of the way from chance to 1" if chance(metric) else f"scores {1 - NEAR} or more"
            )
        return None

    def successes(self, group: Group) -> Successes | None:
        """A seed whose run failed counts against it."""
        values, lost = group.values(self.key), group.count("failed")
        if self.success is None or not (values or (lost and not group.finished)):
            return None
        if is_reach(*self.key[:2]):
            trained = self.task.settings.get("protocol.train_length", 0)
            ladders = [run.info.get("ladder", {}) for run in group.finished]
            are_whole = [bool(ladder.get("at_least")) and "stopped" not in ladder for ladder in ladders]
            count = sum(value > trained or is_whole for value, is_whole in zip(values, are_whole, strict=True))
        else:
            count = sum(all_or_nothing(self.key[0], [value]) == [True] for value in values)
        return Successes(count, len(values) + lost)

    def _compare(self, first: list[SeedScore], second: list[SeedScore]) -> Difference | RankDifference:
        """By ranks where some seeds succeed and others fail, since those are far from normal."""
        ours, theirs = ([row["value"] for row in rows] for rows in (first, second))
        if is_reach(*self.key[:2]):
            return compare_ranks(ours, theirs)
        have_all = all_or_nothing(self.key[0], ours + theirs)
        if have_all and len(have_all) > 2 and len(set(have_all)) > 1:
            found = compare_ranks(have_all[: len(ours)], have_all[len(ours) :])
            return replace(found, mean=over_seeds(ours).mean - over_seeds(theirs).mean)
        return compare(first, second)

    def _leads(self, ours: list[SeedScore], theirs: list[SeedScore], sign: int) -> bool:
        if isinstance(found := self._compare(ours, theirs), RankDifference):
            if len(ours) < FEWEST_SEEDS:
                return False
            if len(theirs) == 1:  # a level, such as chance, and not a sample
                found = self._compare(ours, theirs * len(ours))
        return not found.tie and sign * found.lead > 0

    @property
    def _sign(self) -> int:
        return {"lower": -1, "higher": 1, None: 0}[self.better]

    def _rows(self, group: Group) -> list[SeedScore]:
        """Each seed's row. A reach counts in doublings, or one seed at 1,280 would outweigh all the others."""
        if not group.values(self.key):
            return []
        if not is_reach(*self.key[:2]):
            return list(group.rows[self.key])
        half = (self.task.settings.get("protocol.ladder.first") or 10) / 2
        return [{"value": math.log2(max(reach / half, 1)), "stderr": 0.0} for reach in group.values(self.key)]

    def _beats(self, group: Group, other: Group) -> bool:
        return self._leads(self._rows(group), self._rows(other), self._sign)

    def _is_close(self, top: Group, other: Group) -> bool:
        """Whether the two would still tie if the other's seeds were no more scattered than the top's."""
        ours, theirs = self._rows(top), self._rows(other)
        steady, scattered = (over_seeds([row["value"] for row in rows]) for rows in (ours, theirs))
        if not scattered.margin:
            return True
        shrink, mean = min(1, (steady.margin or 0) / scattered.margin), scattered.mean
        return compare(ours, [{**row, "value": mean + shrink * (row["value"] - mean)} for row in theirs]).tie

    def _has_learned(self, group: Group) -> bool:
        """Whether several seeds show it to be better than guessing, and than every surface learner."""
        surface = [other for other in self.learners if other.is_surface]
        if group.is_surface or len(group.finished) < 2 or not all(self._beats(group, other) for other in surface):
            return False
        metric, split, _ = self.key
        if is_reach(metric, split):  # a reach within the training lengths has not even fitted them
            lengths = (self.task.settings.get(f"protocol.{key}") for key in ("train_length", "ladder.top"))
            if max(group.values(self.key)) < min(filter(None, lengths), default=0):
                return False
        if chance(metric) is not None:
            return self._is_above_chance(group)
        if surface:
            return True
        for witness in WITNESSES:
            if group.values((witness, split, None)):
                return replace(self, key=(witness, split, None))._is_above_chance(group)
        return not metric.endswith("answer_accuracy")  # guessing scores on these, and nothing here says how much

    def _is_above_chance(self, group: Group) -> bool:
        return self._leads(self._rows(group), [{"value": chance(self.key[0]) or 0.0}], 1)
