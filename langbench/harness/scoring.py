"""Folding the metrics over a split."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from langbench.core.errors import RunFailed, Unsupported
from langbench.core.language import Language, answers
from langbench.core.metric import Batch, Metric, Prefixes, Score
from langbench.core.strings import Strings
from langbench.harness.exact import Pairs
from langbench.harness.predictions import classify, in_batches, is_classifier, predict, weakest
from langbench.harness.splits import TestSet

Row = dict[str, Any]


@dataclass
class Scorer:
    """Scores splits, and keeps the shortest test string on which the model is wrong."""

    language: Language
    predictor: Any
    metrics: Mapping[str, Metric]
    log_threshold: float
    pairs: Pairs | None
    counterexample: dict[str, Any] | None = None

    def score(self, test: TestSet) -> list[Row]:
        metrics = {
            name: metric for name, metric in self.metrics.items() if test.split.natural or not metric.natural_only
        }
        scores: dict[str, tuple[Iterable[Score], str]] = {}
        for name, metric in metrics.items():
            if not len(test.members):
                scores[name] = [Score(None, reason=test.reason)], "sampled"
            elif metric.needs == "probabilities" and is_classifier(self.predictor):
                scores[name] = [Score(None, reason="a classifier gives no probabilities")], "sampled"
        if self.pairs is not None and len(test.members):
            with suppress(Unsupported):
                prefixes, visits = self.pairs.weighted(test.split)
                exact = {name: metric.exact(prefixes, visits) for name, metric in metrics.items()}
                scores |= {name: (found, "exact") for name, found in exact.items() if found is not None}
        tallies = {name: metric.start() for name, metric in metrics.items() if name not in scores}
        for batch in self._batches(test):
            self._note_errors(batch, test.name)
            tallies = {name: metrics[name].update(tally, batch) for name, tally in tallies.items()}
        scores |= {name: (metrics[name].finish(tally), "sampled") for name, tally in tallies.items()}
        return [row_of(name, test.name, score, scores[name][1]) for name in metrics for score in scores[name][0]]

    def _batches(self, test: TestSet) -> Iterator[Batch]:
        for strings, members in (test.members, True), (test.nonmembers, False):
            for _, batch in in_batches(strings):
                yield self.batch(batch, members)

    def batch(self, strings: Strings, members: bool) -> Batch:
        if is_classifier(self.predictor):
            return Batch(strings=strings, members=members, accepted=classify(self.predictor, strings))
        log_q = predict(self.predictor, strings)
        accepted = weakest(log_q, strings) > self.log_threshold
        if not members:
            return Batch(strings=strings, members=False, accepted=accepted, log_threshold=self.log_threshold)
        if self.pairs is not None:
            self.pairs.check(strings, log_q)
        p = self.language.prefix_probs(strings)
        return Batch(
            strings=strings,
            members=True,
            accepted=accepted,
            prefixes=Prefixes(p, log_q),
            answers=answers(self.language, strings, p),
            log_threshold=self.log_threshold,
        )

    def _note_errors(self, batch: Batch, split: str) -> None:
        for index in np.flatnonzero(batch.accepted != batch.members)[:1]:  # a batch is sorted by length
            string = list(batch.strings[index])
            if self.counterexample is None or len(string) < len(self.counterexample["string"]):
                self.counterexample = {"string": string, "member": batch.members, "split": split}


def row_of(name: str, split: str, score: Score, method: str) -> Row:
    row: Row = {"name": name, "split": split, "value": None, "stderr": None, "method": None, "n": score.n}
    if score.value is None:
        row["reason"] = score.reason or "undefined"
    elif math.isnan(score.value):
        raise RunFailed(f"the metric {name} is NaN on the split {split}")
    else:
        stderr = 0.0 if method == "exact" else score.stderr
        row |= {"value": float(score.value), "stderr": None if stderr is None else float(stderr), "method": method}
    return row if score.slice is None else row | {"slice": score.slice}
