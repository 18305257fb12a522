"""A suite's runs in two stages: every trial on its first seeds, and then only the best on the others."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from langbench.results.result import Result
from langbench.results.trials import merit

Overrides = Sequence[str]
NODE = re.compile(r"(model|train)=_(\d+)")  # each model and recipe has a node for each trial, in a row


@dataclass(frozen=True)
class Stages:
    trials: int
    trial_seeds: list[int]

    def preview(self, jobs: Sequence[Overrides]) -> list[Overrides]:
        """The first trial on the first seed."""
        return [job for job in jobs if f"seed={self.trial_seeds[0]}" in job and self._trial(job) == 0]

    def first(self, jobs: Sequence[Overrides]) -> list[Overrides]:
        return list(filter(self._is_first, jobs))

    def second(self, jobs: Sequence[Overrides], results: Sequence[Result | None]) -> list[Overrides]:
        """The other seeds of the trials that validation picks, given the `results` of the first stage."""
        tried: dict[Overrides, dict[int, list[Result | None]]] = defaultdict(lambda: defaultdict(list))
        for job, result in zip(self.first(jobs), results, strict=True):
            tried[self._contest(job)][self._trial(job)].append(result)
        best = {contest: min((_merit(runs), t) for t, runs in trials.items())[1] for contest, trials in tried.items()}
        return [job for job in jobs if not self._is_first(job) and self._trial(job) == best[self._contest(job)]]

    def _is_first(self, job: Overrides) -> bool:
        return any(f"seed={seed}" in job for seed in self.trial_seeds)

    def _trial(self, job: Overrides) -> int:
        return max((int(node[2]) % self.trials for node in map(NODE.fullmatch, job) if node), default=0)

    def _contest(self, job: Overrides) -> Overrides:
        """What the job shares with its other trials and seeds."""
        return tuple(
            f"{node[1]}={int(node[2]) // self.trials}" if (node := NODE.fullmatch(word)) else word
            for word in job
            if not word.startswith("seed=")
        )


def _merit(results: Sequence[Result | None]) -> tuple[float, float]:
    finished = [each.validation_score for each in results if each and each.status == "ok"]
    return merit(finished, len(results))
