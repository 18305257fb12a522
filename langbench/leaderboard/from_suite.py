"""From a suite to a leaderboard's rules. All that they hold is worked out here, never taken from a submission."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import PureWindowsPath
from typing import Any, cast

from langbench.automata.algebra import Classification
from langbench.automata.limits import current_limits
from langbench.core.errors import InputError, Unsupported, suggest
from langbench.core.language import all_are_members
from langbench.core.plain import option, plain
from langbench.core.strings import Strings
from langbench.core.train import Train
from langbench.leaderboard.guessing import scale_of
from langbench.leaderboard.rules import Claim, Column, Rules, short_name
from langbench.loading import options, recipes
from langbench.loading.registry import registry
from langbench.results.result import LADDER
from langbench.results.trials import INCOMPARABLE, are_validated_alike, train_changes
from langbench.runs.parts import describe_language
from langbench.runs.spec import load_metrics
from langbench.runs.suites import Suite, load_suite
from langbench.tasks.feed import Feed
from langbench.tasks.prefixes import guessed_share, judges_only_answers
from langbench.tasks.task import Task
from langbench.training.models import model_recipe

REACH, KL, ACCURACY = "reach", "kl_per_token", "recognition_accuracy"
RANKED_SPLIT = "long"  # for a suite that does not say
ALSO_SHOWN = ACCURACY, "next_set_accuracy", "answer_accuracy"


def rules_of(name: str, has_reach: bool = True) -> Rules:
    """The rules of the suite with this name or file. Without `has_reach`, they admit results that lack reach."""
    suite = load_suite(name)
    metrics, tasks = load_metrics(suite.metrics), dict(_task(entry, suite) for entry in suite.languages)
    task = list(tasks.values())[-1]
    protocol = task.protocol
    trains = [asdict(options.build(Train, suite.train | train_changes(trial), "train")) for trial in suite.trials]
    settled = [train | {"targets": train["targets"] or protocol.targets} for train in trains]
    if not are_validated_alike(settled, plain(protocol)):
        raise InputError(f"suite.trials: {INCOMPARABLE}, so all must have it or none")
    train = Feed.of(task, suite.train, seed=0).train
    if train.objective == "classify" and suite.ranking is None and ACCURACY in metrics:  # it has no reach and no KL
        suite = replace(suite, ranking={"metric": ACCURACY, "split": _usual_split(list(protocol.splits))})
    settings = {
        "name": suite.name or short_name(name),
        "version": suite.version,
        "description": suite.description,
        "tasks": {label: _record(task) for label, task in tasks.items()},
        "seeds": list(dict.fromkeys(suite.seeds)),
        "protocol": plain(protocol) | {"name": short_name(protocol.name)},
        "train": train,
        "trials": [
            {key: whole.get(key, value) for key, value in trial.items()}
            for trial, whole in zip(suite.trials, trains, strict=True)
        ],
        "limits": current_limits(),
        "parameters": suite.parameters,
        "unsized": [found for model in suite.models if (found := _unsized(model))],
        "floor": suite.floor if any(model["name"] == suite.floor for model in suite.models) else None,
        "metrics": {name: metric.version for name, metric in metrics.items()},
        "c_rasp": dict(_in_c_rasp(tasks)),
    }
    if suite.trial_seeds is not None:
        settings["trial_seeds"] = suite.trial_seeds
    return Rules.of(plain(settings | _ranking(suite, tasks, metrics, has_reach)))


def _task(entry: Mapping[str, Any], suite: Suite) -> tuple[str, Task]:
    """One of a suite's languages under its protocol, and its label."""
    given = {key: value for key, value in entry.items() if key != "name"}
    label = " ".join([PureWindowsPath(entry["name"]).name, *(option(*item) for item in given.items())])
    return label, Task.of(recipes.language(entry["name"], **given), cast(dict[str, Any], suite.protocol))


def _record(task: Task) -> dict[str, Any]:
    language = {
        key: value for key, value in describe_language(task.language).items() if key not in ("digest", "changed")
    }
    return language | {"digests": {test.name: test.summary()["digest"] for test in task.tests}}


def _in_c_rasp(tasks: Mapping[str, Task]) -> Iterator[tuple[str, bool]]:
    for label, task in tasks.items():
        with suppress(Unsupported):
            if not all_are_members(task.language):
                yield label, Classification(task.language.as_automaton()).c_rasp


def _unsized(model: Mapping[str, Any]) -> dict[str, Any] | None:
    if not registry().matches("model", model["name"]):
        return None
    factory = model_recipe(model["name"]).factory
    if {"hidden_size", "parameters"} & options.parameters(factory).keys():
        return None
    given = {key: value for key, value in model.items() if key != "name"}
    return {"name": model["name"], "options": options.complete(factory, given, "model")}


def _ranking(suite: Suite, tasks: Mapping[str, Task], metrics: Mapping[str, Any], has_reach: bool) -> dict[str, Any]:
    """A scale for each task, the other columns that are shown, and the claims of theory."""
    protocol = next(iter(tasks.values())).protocol
    splits = list(protocol.splits)
    has_ladder = has_reach and REACH in metrics and protocol.ladder is not None
    names_reach = has_ladder and suite.ranking == {"metric": REACH, "split": LADDER}
    ranked, *columns = _columns(None if names_reach else suite.ranking, suite.columns, metrics, splits)
    claims = [_claim(given) for given in suite.theory]
    for label in (label for claim in claims for label in claim.tasks):
        if label not in tasks:
            raise InputError(f"suite.theory: there is no task {label!r}; {suggest(label, tasks)}")
    scales: dict[str, dict[str, Any]] = {}
    by_reach = names_reach or (has_ladder and suite.ranking is None)
    for label, task in tasks.items():
        if by_reach and not all_are_members(task.language) and (rungs := _rungs(task)):
            guessed = [guessed_share(task.language, members) for members in rungs.values()]
            scales[label] = {"metric": REACH, "split": LADDER, "rungs": list(rungs), "guessed": guessed}
            if judges_only_answers(task.language):
                scales[label]["only_answers"] = True
        elif ranked["metric"] != REACH:
            scales[label] = scale_of(Column.of(ranked), task).model_dump()
        elif KL in metrics:
            scales[label] = scale_of(Column(metric=KL, split=ranked["split"], better="lower"), task).model_dump()
        else:
            raise InputError(f"{label} cannot be ranked by {REACH}, so the suite's metrics need {KL}")
    shown = [column for column in (columns if ranked in columns else [ranked, *columns]) if column["metric"] != REACH]
    return {"scales": scales, "columns": shown, "theory": [claim.model_dump() for claim in claims]}


def _claim(given: Any) -> Claim:
    try:
        return Claim.of(given)
    except InputError as error:
        raise InputError(f"suite.theory: {error}") from None


def _rungs(task: Task) -> dict[int, Strings]:
    """The members of each rung that has some, from the training length up; or of the highest, if all are shorter."""
    found = {}
    for length in task.protocol.ladder.rungs:
        with suppress(Unsupported):
            found[length] = task.rung(length)
    counted = [length for length in found if length >= task.protocol.train_length] or list(found)[-1:]
    return {length: found[length] for length in counted}


def _usual_split(splits: list[str]) -> str:
    return RANKED_SPLIT if RANKED_SPLIT in splits else splits[-1]


def _columns(
    ranking: dict[str, str] | None, shown: list[dict[str, str]] | None, metrics: Mapping[str, Any], splits: list[str]
) -> list[dict[str, Any]]:
    """The ranked column, and then the others."""
    usual = {
        "metric": KL if KL in metrics else REACH if REACH in metrics else next(iter(metrics), KL),
        "split": _usual_split(splits),
    }
    ranked = ranking or usual
    others = [ranked | {"split": split} for split in splits if split not in (ranked.get("split"), "natural")]
    others += [ranked | {"metric": name} for name in ALSO_SHOWN if name in metrics and name != ranked.get("metric")]
    columns = [ranked, *(others if shown is None else shown)]
    for column in columns:
        if set(column) != {"metric", "split"}:
            raise InputError(f"suite.ranking and each of suite.columns need a metric and a split, not {column}")
        for key, known in ("metric", metrics), ("split", splits):
            if column[key] not in known:
                raise InputError(f"the suite has no {key} {column[key]!r} to show; {suggest(column[key], known)}")
    if metrics[ranked["metric"]].better is None:
        raise InputError(f"suite.ranking: {ranked['metric']} is neither better low nor better high")
    return [column | {"better": metrics[column["metric"]].better} for column in columns]
