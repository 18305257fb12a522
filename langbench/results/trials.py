"""Choosing among a model's settings on validation strings, for reports and leaderboards alike."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Protocol, TypeVar

from langbench.core.train import OPTIMISER, is_guided

INCOMPARABLE = "guided training has another validation loss than the rest"
MODEL = "model."  # starts the keys of a trial that are a model's options; the others are `train`'s
K = TypeVar("K")


class Validated(Protocol):
    """A run, as a result or in an entry."""

    @property
    def seed(self) -> int: ...
    @property
    def status(self) -> str: ...
    @property
    def validation_score(self) -> float | None: ...


def train_changes(trial: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in trial.items() if not key.startswith(MODEL)}


def model_changes(trial: Mapping[str, Any], options: Collection[str] | None = None) -> dict[str, Any]:
    """The model options that a trial sets: all, or those among a model's `options`."""
    changes = {key.removeprefix(MODEL): value for key, value in trial.items() if key.startswith(MODEL)}
    if options is not None and "frame_mlp" in options and "mlp" in changes:  # the layer has an `mlp` of its own
        changes["frame_mlp"] = changes.pop("mlp")
    return {key: value for key, value in changes.items() if options is None or key in options}


def distinct_trials(trials: Sequence[Mapping[str, Any]], options: Collection[str], has_rate: bool) -> list[int]:
    """The trials that a model with these `options` needs: the first of any that would give it the same run.

    Several mixers do not fit in one layer, so a hybrid skips such a trial, unless it is the first.
    """
    unused = () if has_rate else OPTIMISER
    runs = [
        (
            {key: value for key, value in train_changes(trial).items() if key not in unused},
            model_changes(trial, options),
        )
        for trial in trials
    ]
    fits = [not ("mixers" in options and trial.get(f"{MODEL}layers") == 1) for trial in trials]
    return [index for index, run in enumerate(runs) if index == 0 or (fits[index] and run not in runs[:index])]


def are_validated_alike(trains: Sequence[Mapping[str, Any]], protocol: Mapping[str, Any]) -> bool:
    """Whether guided settings can be compared with the others, if there are both.

    Guided training validates on whole strings, against their true distributions. The others must too.
    """
    if len(set(map(is_guided, trains))) < 2:
        return True
    is_whole = any(protocol.get(key) for key in ("train_lengths", "validation_lengths", "validation_file"))
    return is_whole and all(train.get("targets") == "distribution" for train in trains)


def merit(validation_scores: Sequence[float | None], runs: int) -> tuple[float, float]:
    """A key to minimise, from the scores of those of a setting's runs that finished.

    The share that did not finish comes first: a mean over the rest would reward a setting for losing its worst seeds.
    """
    scores = [math.inf if score is None else score for score in validation_scores]
    return 1 - len(scores) / runs, sum(scores) / len(scores) if scores else math.inf


def best_setting(runs: Mapping[K, Sequence[Validated]]) -> K:
    """The first with the best `merit`, on the seeds that they all have if there are any.

    A suite may run its other seeds only for the best.
    """
    shared = set.intersection(*({run.seed for run in own} for own in runs.values()))

    def key(setting: K) -> tuple[float, float]:
        own = [run for run in runs[setting] if run.seed in shared] or runs[setting]
        return merit([run.validation_score for run in own if run.status == "ok"], len(own))

    return min(runs, key=key)
