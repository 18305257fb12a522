"""Folding the metrics over a split."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import cast

import numpy as np

from langbench.automata.process import Bools, Floats, Ints
from langbench.core.capabilities import offers
from langbench.core.errors import RunFailed, Unsupported
from langbench.core.judging import excused
from langbench.core.language import Language, all_are_members
from langbench.core.metric import Batch, Metric, ReadsLadder, Score
from langbench.core.predictions import classify, predict, predict_weakest
from langbench.core.predictor import Fitted, Predicts
from langbench.core.strings import Strings, in_batches
from langbench.measuring.exact import Pairs
from langbench.measuring.findings import Method, MetricRow
from langbench.tasks.hard_negatives import NEAR_MISS, ONE_EDIT, WRONG_ANSWER
from langbench.tasks.prefixes import closers_of, features_of, first_errors, graded_batch, share_solved
from langbench.tasks.splits import TestSet

NO_PROBABILITIES = "a classifier gives no probabilities"
NOTHING_ILLEGAL = "every string is a member, so guessing would do; read kl_per_token"
Batcher = Callable[[Strings], Iterable[tuple[Ints, Strings]]]


@dataclass
class Scorer:
    """Scores splits, and keeps the shortest test strings on which the model is wrong."""

    language: Language
    predictor: Fitted
    metrics: Mapping[str, Metric]
    log_threshold: float
    pairs: Pairs | None
    excused_below: float = 0.0
    bins: int | tuple[int, ...] | None = None
    excused_ids: set[int] = field(default_factory=set)  # the symbols that were that rare after some prefix
    mistakes: list[tuple[tuple[int, ...], str]] = field(default_factory=list)  # ids, and the split
    near_miss_mistakes: list[tuple[tuple[int, ...], str]] = field(default_factory=list)

    def score(self, test: TestSet) -> list[MetricRow]:
        """Every metric's rows on one split: exact where the metric and both sides allow, else sampled."""
        metrics = {
            name: metric
            for name, metric in self.metrics.items()
            if (test.split.natural or not metric.natural_only) and not offers(metric, ReadsLadder)
        }
        scores: dict[str, tuple[Iterable[Score], Method]] = {}
        for name, metric in metrics.items():
            if not len(test.members):
                scores[name] = [Score(None, reason=test.reason)], "sampled"
            elif metric.needs == "probabilities" and not offers(self.predictor, Predicts):
                scores[name] = [Score(None, reason=NO_PROBABILITIES)], "sampled"
            elif metric.needs_nonmembers and all_are_members(self.language):
                scores[name] = [Score(None, reason=NOTHING_ILLEGAL)], "sampled"
        if self.pairs is not None and len(test.members):
            with suppress(Unsupported):
                prefixes, visits = self.pairs.weighted(test.split)
                exact = {name: metric.exact(prefixes, visits) for name, metric in metrics.items()}
                scores |= {name: (found, "exact") for name, found in exact.items() if found is not None}
        tallies = {name: metric.start() for name, metric in metrics.items() if name not in scores}
        for batch in self.batches(test, {kind for metric in metrics.values() for kind in kinds_for(metric)}):
            kind = None if batch.member_accepted is None or batch.kinds is None else batch.kinds[0]
            mistakes = self.near_miss_mistakes if kind == NEAR_MISS else self.mistakes
            for index in np.flatnonzero(batch.accepted != batch.members)[:2]:  # a batch is sorted by length
                mistakes.append((tuple(batch.strings[index : index + 1].ids.tolist()), test.name))
            shown = (name for name in tallies if kind is None or kind in kinds_for(metrics[name]))
            tallies |= {name: metrics[name].update(tallies[name], batch) for name in shown}
        scores |= {name: (metrics[name].finish(tally), "sampled") for name, tally in tallies.items()}
        return [row_of(name, test.name, score, scores[name][1]) for name in metrics for score in scores[name][0]]

    def batches(self, test: TestSet, kinds: Collection[str], split: Batcher = in_batches) -> Iterator[Batch]:
        """Members, then non-members, then the hard negatives of these kinds."""
        shortest, accepted = (test.split.lengths or (0, 0))[0], np.zeros(len(test.members), dtype=bool)
        for indices, strings in split(test.members):
            batch = replace(self._members(strings), indices=indices, shortest=shortest)
            accepted[indices] = batch.accepted
            yield batch
        for indices, strings in split(test.nonmembers):
            yield replace(
                self._others(strings), indices=indices, kinds=None if test.kinds is None else test.kinds[indices]
            )
        for kind in (kind for kind in test.hard if kind in kinds):
            for indices, strings in split(test.hard[kind]):
                matches = test.matches[kind][indices]
                yield replace(
                    self._others(strings),
                    indices=matches,
                    kinds=np.full(len(strings), kind),
                    errors=first_errors(self.language.prefix_probs(strings), strings),
                    member_accepted=accepted[matches],
                )

    def solved(self, members: Strings) -> float:
        """The share of the members at all of whose prefixes the model is right. It must give probabilities."""
        predictor = cast(Predicts, self.predictor)
        return share_solved(self._graded(some, predict(predictor, some)) for _, some in in_batches(members))

    def _members(self, strings: Strings) -> Batch:
        if not offers(self.predictor, Predicts):
            return Batch(strings=strings, members=True, accepted=self._accepted(strings), bins=self.bins)
        log_q = predict(self.predictor, strings)
        if self.pairs is not None:
            self.pairs.check(strings, log_q)
        features = features_of(self.language, strings)
        return replace(self._graded(strings, log_q), features=features, closers=self._closers, bins=self.bins)

    def _graded(self, members: Strings, log_q: Floats) -> Batch:
        batch = graded_batch(self.language, members, log_q, self.log_threshold, self.excused_below)
        assert batch.prefixes is not None
        self.excused_ids.update(np.nonzero(excused(batch.prefixes.p, self.excused_below))[1].tolist())
        return batch

    @cached_property
    def _closers(self) -> Bools | None:
        return closers_of(self.language)

    def _others(self, strings: Strings) -> Batch:
        accepted = self._accepted(strings)
        return Batch(
            strings=strings, members=False, accepted=accepted, log_threshold=self.log_threshold, bins=self.bins
        )

    def _accepted(self, strings: Strings) -> Bools:
        if not offers(self.predictor, Predicts):
            return classify(self.predictor, strings)
        return predict_weakest(self.predictor, strings) > self.log_threshold


def kinds_for(metric: Metric) -> list[str]:
    """The kinds of hard negative that a metric asks to be shown."""
    kinds = [WRONG_ANSWER, ONE_EDIT] if metric.hard_negatives else []
    return [*kinds, NEAR_MISS] if metric.near_misses else kinds


def row_of(name: str, split: str, score: Score, method: Method) -> MetricRow:
    """A score as a result stores it."""
    row = MetricRow(name=name, split=split, value=None, stderr=None, method=None, n=score.n)
    if score.value is None:
        row["reason"] = score.reason or "undefined"
    elif math.isnan(score.value):
        raise RunFailed(f"the metric {name} is NaN on the split {split}")
    else:
        stderr = 0.0 if method == "exact" else score.stderr
        row.update({"value": float(score.value), "stderr": None if stderr is None else float(stderr), "method": method})
        if score.blocks is not None and method == "sampled":
            row["blocks"] = [float(f"{block:.7g}") for block in score.blocks]
    if score.slice is not None:
        row["slice"] = score.slice
    return row
