"""Means and successes over seeds, and differences between two models, with 95% intervals."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

CONFIDENCE = 0.95
ROUNDING = 1e-12  # a difference this small is float64's, not the models'

SeedScore = Mapping[str, Any]  # one seed's `value` of a metric, with any `stderr` and `blocks`
Variance = tuple[float, float]  # of a mean, and the degrees of freedom of that estimate


@dataclass(frozen=True)
class Estimate:
    """The interval is `mean` ± `margin`. There is none for one seed or an infinite mean. ∞ − ∞ is NaN."""

    mean: float
    margin: float | None
    seeds: int


@dataclass(frozen=True)
class Successes:
    """How many of a model's seeds succeed."""

    count: int
    seeds: int

    @property
    def interval(self) -> tuple[float, float]:
        """Clopper and Pearson's, for the chance that a seed succeeds. It covers at least 95%, whatever that is."""
        from scipy.special import betaincinv

        tail, failures = (1 - CONFIDENCE) / 2, self.seeds - self.count
        low = float(betaincinv(self.count, failures + 1, tail)) if self.count else 0.0
        return low, float(betaincinv(self.count + 1, failures, 1 - tail)) if failures else 1.0


@dataclass(frozen=True)
class RankDifference:
    """The first model's mean less the second's, judged by the order of their seeds alone."""

    mean: float
    lead: float  # the share of pairs of seeds that the first wins, less the share that it loses
    p: float  # two-sided
    over_seeds: bool

    @property
    def is_sure(self) -> bool:
        return self.p <= 1 - CONFIDENCE

    @property
    def tie(self) -> bool:
        """A lead in every pair of seeds is no tie, even where they are too few to be sure."""
        return not (self.is_sure or abs(self.lead) == 1)


@dataclass(frozen=True)
class Difference:
    """The first model's mean less the second's, ± `margin`. An infinite or NaN difference has a margin of 0."""

    mean: float
    margin: float
    paired: bool  # whether the error of the test strings was taken block by block
    over_seeds: bool  # False if a side has one seed: its run is then compared, and not its training method

    @property
    def lead(self) -> float:
        return self.mean

    @property
    def tie(self) -> bool:
        """Whether the interval holds 0. Two infinite means tie."""
        return not abs(self.mean) > self.margin + ROUNDING


def over_seeds(values: Sequence[float]) -> Estimate:
    """Student's t interval, for the mean that ever more seeds would give on these test strings."""
    mean = _mean(values)
    known = len(values) > 1 and math.isfinite(mean)
    return Estimate(mean, _margin([_of_mean(values)]) if known else None, len(values))


def compare(first: Sequence[SeedScore], second: Sequence[SeedScore]) -> Difference:
    """Compare two models, each given as one metric's row from each of its seeds.

    The variance is that over each side's seeds plus that of the test strings, with Welch and Satterthwaite's degrees
    of freedom. Noise that belongs to one seed on one block is in both terms, so the interval errs on the wide side.
    Both must have been scored on the same test strings. Without `blocks`, nothing is paired.
    """
    sides = [[row["value"] for row in rows] for rows in (first, second)]
    mean, seeded = _mean(sides[0]) - _mean(sides[1]), min(map(len, sides)) > 1
    if not math.isfinite(mean):
        return Difference(mean, 0.0, False, seeded)
    variances = [_of_mean(values) for values in sides if len(values) > 1]
    ours, theirs = _blocks(first), _blocks(second)
    paired = len(ours) == len(theirs) > 1
    if paired:
        variances.append(_of_mean([a - b for a, b in zip(ours, theirs, strict=True)]))
    else:
        # A side's seeds share their test strings, so more seeds do not shrink this error.
        errors = [_mean([row.get("stderr") or 0.0 for row in rows]) for rows in (first, second)]
        variances += [(error * error, math.inf) for error in errors]
    return Difference(mean, _margin(variances), paired, seeded)


def compare_ranks(first: Sequence[float], second: Sequence[float]) -> RankDifference:
    """Mann and Whitney's test, by permutation. With two values and equal numbers of seeds, it is Fisher's test."""
    lead = float(np.sign(np.subtract.outer(np.array(first, float), np.array(second, float))).mean())
    p = _permutation_p(tuple(sorted(first)), tuple(sorted(second)))
    return RankDifference(_mean(first) - _mean(second), lead, p, min(len(first), len(second)) > 1)


@cache
def _permutation_p(first: tuple[float, ...], second: tuple[float, ...]) -> float:
    """Over all ways to deal the seeds out. `ways[k, total]` counts the sets of k seeds with that sum of ranks."""
    pooled = np.sort(first + second)
    ranks = pooled.searchsorted(first + second) + pooled.searchsorted(first + second, side="right")  # twice the mean
    ways = np.zeros((len(first) + 1, ranks.sum() + 1))
    ways[0, 0] = 1
    for rank in ranks.tolist():
        ways[1:, rank:] += ways[:-1, :-rank].copy()
    total, chances = ranks[: len(first)].sum(), ways[-1] / ways[-1].sum()
    return float(min(1, 2 * chances[: total + 1].sum(), 2 * chances[total:].sum()))


def _blocks(rows: Sequence[SeedScore]) -> list[float]:
    """Each block's mean over the seeds; nothing unless all the rows have the same number of finite blocks."""
    found = [row.get("blocks") or () for row in rows]
    if len(set(map(len, found))) > 1:
        return []
    blocks = np.array(found, dtype=float)
    return list(blocks.mean(axis=0).tolist()) if np.isfinite(blocks).all() else []


def _mean(values: Sequence[float]) -> float:
    return values[0] if min(values) == max(values) else sum(value / len(values) for value in values)


def _of_mean(values: Sequence[float]) -> Variance:
    mean, n = _mean(values), len(values)
    return sum((value - mean) * (value - mean) for value in values) / (n - 1) / n, n - 1


def _margin(variances: Sequence[Variance]) -> float:
    total = sum(variance for variance, _ in variances)
    if total == 0 or not math.isfinite(total):
        return 0.0 if total == 0 else math.inf
    spread = sum((variance / total) ** 2 / freedom for variance, freedom in variances)
    return _quantile(1 / spread if spread else math.inf) * math.sqrt(total)


@cache
def _quantile(freedom: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(min(freedom, 1e9), (1 + CONFIDENCE) / 2))
