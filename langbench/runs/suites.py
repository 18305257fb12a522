"""A suite: languages by models by seeds, under one protocol and budget."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from langbench.core.errors import InputError, suggest
from langbench.core.train import train_settings
from langbench.loading import options
from langbench.loading.registry import registry
from langbench.results.trials import MODEL, model_changes
from langbench.tasks.protocol import protocol_settings
from langbench.training.models import model_recipe


@dataclass(frozen=True)
class Suite:
    """The keys of a suite's file."""

    languages: list[Any]  # names, or mappings of `name` and options
    models: list[Any]
    seeds: list[int] = field(default_factory=lambda: [0])
    protocol: str | dict[str, Any] | None = None
    train: Any = field(default_factory=dict)  # a recipe's name, or a mapping of options and perhaps a `name`
    metrics: list[str] | None = None
    version: int = 1
    description: str = ""
    parameters: int | None = None  # the size of every learner that can be sized
    trials: list[dict[str, Any]] = field(default_factory=lambda: [{}])  # settings, of which validation picks one
    trial_seeds: int | None = None  # how many seeds try every trial; the others run only the one that they pick
    name: str | None = None  # for its results and its leaderboard, if not that of its file
    ranking: dict[str, str] | None = None  # the `metric` and `split` that a leaderboard ranks by
    theory: list[dict[str, Any]] = field(default_factory=list)  # which models can do which tasks, and why
    columns: list[dict[str, str]] | None = None  # each further `metric` and `split` that its page shows
    floor: str | None = "shortcut"  # the learner to beat, on the tasks that it cannot solve
    prove: bool = False  # whether `langbench run` ends with `langbench prove` on the runs

    def __post_init__(self) -> None:
        for name in "languages", "models", "seeds", "trials":
            if not getattr(self, name):
                raise InputError(f"suite.{name} is empty")
        if self.trial_seeds is not None and self.trial_seeds < 1:
            raise InputError(f"suite.trial_seeds must be at least 1, not {self.trial_seeds}")

    def sized(self, model: Mapping[str, Any], set_by_user: Iterable[str]) -> dict[str, Any]:
        """A model's entry with the suite's budget of parameters, unless its size is given."""
        is_given = {"hidden_size", "parameters"} & {*model, *set_by_user}
        if self.parameters is None or is_given:
            return dict(model)
        can_be_sized = "parameters" in options.parameters(model_recipe(model["name"]).factory)
        return {**model, "parameters": self.parameters} if can_be_sized else dict(model)


def load_suite(name: str) -> Suite:
    """The suite with each entry as a mapping, its paths found from its own folder, and its protocol in full."""
    settings, folder = registry().preset("suite", name)
    try:
        suite = options.build(Suite, settings, "suite")
        protocol = {"name": suite.protocol} if isinstance(suite.protocol, str) else dict(suite.protocol or {})
        if "name" in protocol:
            protocol["name"] = _located(str(protocol["name"]), folder)
        suite = replace(
            suite,
            languages=[_entry(entry, folder) for entry in suite.languages],
            models=[_entry(entry, folder) for entry in suite.models],
            train=_located(train_settings(suite.train), folder),
            protocol=protocol_settings(protocol, folder),
            trials=[_located(_trial(trial), folder) for trial in suite.trials],
        )
        _check_trials(suite)
        return suite
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _entry(entry: Any, folder: Path) -> dict[str, Any]:
    entry = {"name": entry} if isinstance(entry, str) else entry
    if not isinstance(entry, Mapping) or not isinstance(entry.get("name"), str):
        raise InputError(f"{entry!r} must be a name, or a mapping with a `name` and options")
    return dict(_located(entry, folder))


def _trial(trial: Mapping[str, Any]) -> dict[str, Any]:
    """With keys such as `lr` and `model.layers`, however they were nested."""
    dotted: dict[str, Any] = {}
    for key, value in trial.items():
        is_section = key in ("model", "train") and isinstance(value, Mapping)
        dotted |= {f"{key}.{name}": each for name, each in value.items()} if is_section else {key: value}
    return {key.removeprefix("train."): value for key, value in dotted.items()}


def _check_trials(suite: Suite) -> None:
    """A model option that the trials set must be set by each, so that a run shows which trial it is."""
    keys = dict.fromkeys(key for trial in suite.trials for key in model_changes(trial))
    if not keys:
        return
    known = {key for model in suite.models for key in options.parameters(model_recipe(model["name"]).factory)}
    for key in keys:
        if key not in known:
            raise InputError(f"suite.trials: none of its models has the option model.{key}; {suggest(key, known)}")
        if not all(MODEL + key in trial for trial in suite.trials):
            raise InputError(f"suite.trials: some set model.{key}, so all must")
        if fixed := [model["name"] for model in suite.models if key in model]:
            raise InputError(f"suite.trials set model.{key}, so {fixed[0]} cannot set it too")
        if key in ("hidden_size", "parameters") and suite.parameters is not None:
            raise InputError(f"suite.trials set model.{key}, so there can be no suite.parameters")


def _located(text: Any, folder: Path) -> Any:
    """A setting in which each file that is in `folder` has its full path."""
    if isinstance(text, Mapping):
        return {key: _located(value, folder) for key, value in text.items()}
    if isinstance(text, list):
        return [_located(value, folder) for value in text]
    if not isinstance(text, str):
        return text
    file = text.rpartition(":")[0] if ".py:" in text else text
    is_file = Path(file).suffix and os.path.isfile(folder / file)  # noqa: PTH113 - any text may come
    return str(folder / text) if is_file else text
