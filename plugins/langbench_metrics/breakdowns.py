"""Scores by length, by position and by the language's features."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from langbench import Batch, Metric, Score
from langbench_metrics.answers import NO_ANSWERS, graded
from langbench_metrics.ratio import Ratio, mean_of
from langbench_metrics.recognition import wrong_sets

# The last value of each bin: 5, 10, 15, 20, 30, 40, 60, 80, …, so that the default training length ends one.
EDGES = np.array([5, *sorted(size << shift for size in (10, 15) for shift in range(40))])
FINE_EDGES = np.array([0, 1, 2, 3, 4, 5, 7, *EDGES[1:]])


class Bin(NamedTuple):
    least: float = np.inf
    most: float = -np.inf
    halves: tuple[Ratio, Ratio] = Ratio(), Ratio()  # on members, and on non-members


Tally = dict[tuple[str, int], Bin]


class Breakdown(Metric):
    """A mean over prefixes for each bin of some whole numbers. Subclasses mix one `values` with one `keys`."""

    if_empty = "there are no members"

    @abstractmethod
    def values(self, batch: Batch) -> tuple[np.ndarray, np.ndarray | bool] | None:
        """[prefixes]: a value for each, and whether it counts."""

    @abstractmethod
    def keys(self, batch: Batch) -> Mapping[str, np.ndarray]:
        """[prefixes] each; −1 is in no bin."""

    def bins(self, batch: Batch, keys: np.ndarray) -> np.ndarray:
        """The number of each key's bin. The first one also has 0."""
        if isinstance(batch.bins, int):
            return np.asarray(np.maximum(keys - 1, 0) // batch.bins)
        return np.searchsorted(batch.bins or EDGES, keys)

    def score(self, halves: tuple[Ratio, Ratio], name: str) -> Score:
        return halves[0].score(slice=name)

    def start(self) -> Tally:
        return {}

    def update(self, tally: Tally, batch: Batch) -> Tally:
        if (found := self.values(batch)) is None:
            return tally
        size = len(batch.strings)
        owners = np.repeat(np.arange(size), batch.strings.lengths + 1)
        for name, every in self.keys(batch).items():
            rows = np.flatnonzero(found[1] & (every >= 0))
            keys = every[rows]
            distinct, bins = self._binned(batch, keys)
            cells, count = bins * size + owners[rows], (bins.max(initial=0) + 1) * size
            sums, weights = (np.bincount(cells, part, count).reshape(-1, size) for part in (found[0][rows], None))
            for index in np.flatnonzero(weights.any(axis=1)).tolist():
                least, most, (members, others) = tally.get((name, index), Bin())
                if batch.members:
                    members = members.add(sums[index], weights[index])
                else:
                    others = others.add(sums[index], weights[index])
                seen = distinct[self.bins(batch, distinct) == index]
                tally[name, index] = Bin(min(least, seen.min()), max(most, seen.max()), (members, others))
        return tally

    def _binned(self, batch: Batch, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distinct keys, and the bin of each key: from a table, unless that would be the longer."""
        if keys.max(initial=0) > len(keys):
            return np.unique(keys), self.bins(batch, keys)
        counts = np.bincount(keys)
        return np.flatnonzero(counts), self.bins(batch, np.arange(len(counts)))[keys]

    def finish(self, tally: Tally) -> list[Score]:
        return [
            self.score(halves, f"{name}={least}-{most}" if most > least else f"{name}={least}")
            for (name, _), (least, most, halves) in sorted(tally.items())
        ] or [Score(None, reason=self.if_empty)]


class ByLength(Breakdown):
    def keys(self, batch: Batch) -> Mapping[str, np.ndarray]:
        return {"length": np.repeat(batch.strings.lengths, batch.strings.lengths + 1)}


class ByPosition(Breakdown):
    def keys(self, batch: Batch) -> Mapping[str, np.ndarray]:
        return {"position": batch.positions}


class ByFeature(Breakdown):
    if_empty = "the language names no feature for these positions"

    def bins(self, batch: Batch, keys: np.ndarray) -> np.ndarray:
        return np.searchsorted(FINE_EDGES, keys)

    def keys(self, batch: Batch) -> Mapping[str, np.ndarray]:
        return batch.features


class OfKL(Breakdown):
    def values(self, batch: Batch) -> tuple[np.ndarray, bool] | None:
        return None if batch.prefixes is None else (batch.prefixes.kl, True)


def right_sets(batch: Batch) -> tuple[np.ndarray, bool] | None:
    return None if batch.prefixes is None else (~wrong_sets(batch.prefixes, batch.log_threshold), True)


class OfNextSets(Breakdown):
    better = "higher"

    def values(self, batch: Batch) -> tuple[np.ndarray, bool] | None:
        return batch.shared(right_sets)


class OfAnswers(Breakdown):
    better = "higher"

    def values(self, batch: Batch) -> tuple[np.ndarray, np.ndarray] | None:
        found = batch.shared(graded)
        return None if found is None or batch.answers is None else (found.right, batch.answers)


class KLByLength(OfKL, ByLength):
    """kl_per_token, by the length of the string."""


class KLByPosition(OfKL, ByPosition):
    """kl_per_token, by the length of the prefix."""


class KLByFeature(OfKL, ByFeature):
    """kl_per_token, by each feature that the language names, such as depth."""


class NextSetByPosition(OfNextSets, ByPosition):
    """The share of prefixes after which the symbols above the threshold are the legal ones, by their length."""


class NextSetByFeature(OfNextSets, ByFeature):
    """The same share, by each feature that the language names."""


class AnswerByPosition(OfAnswers, ByPosition):
    """The share of answers that are right, by the length of the prefix."""

    if_empty = NO_ANSWERS


class AnswerByFeature(OfAnswers, ByFeature):
    """The same share, by each feature that the language names."""


class RecognitionByLength(ByLength):
    """recognition_accuracy, by the length of the string."""

    needs = "decisions"
    better = "higher"

    def values(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        return np.repeat(batch.accepted == batch.members, batch.strings.lengths + 1), batch.positions == 0

    def score(self, halves: tuple[Ratio, Ratio], name: str) -> Score:
        members, others = halves
        return mean_of(members.score("no member has these lengths"), others.score("no non-member has them"), name)
