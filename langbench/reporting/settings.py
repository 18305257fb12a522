"""A run's settings, under the keys of the command line."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import PureWindowsPath
from typing import Any

from langbench.core.files import digest
from langbench.core.plain import flat
from langbench.results.result import LanguageRecord, ModelRecord, Result
from langbench.results.settings import (
    changed_options,
    preset_protocol,
    used_train,
    with_recipe_named,
)

Settings = Mapping[str, Any]  # by dotted key


def task_settings(run: Result) -> dict[str, Any]:
    """What decides the task, as yet nested."""
    return {
        "language": _identity(run.language),
        "protocol": run.protocol | {"departures": None, "bins": None},
        "threshold_version": run.info.get("threshold_version"),
    }


def model_settings(run: Result) -> dict[str, Any]:
    """Everything else but the seed, as yet nested."""
    return {
        "model": _identity(run.model),
        "reference": run.model["reference"],
        "train": used_train(run.train, run.model),
        "limits": run.limits,
        "device": str(run.environment.get("device", "cpu")).partition(":")[0],
        "bins": dict(run.protocol).get("bins"),  # they change only the breakdowns, so they make no other task
        "metrics": run.info.get("metric_versions"),
    }


def dotted(nested: Mapping[str, Any]) -> dict[str, Any]:
    """The settings by dotted key. A long list of metrics becomes a count and a hash."""
    settings = dict(nested)
    if versions := settings.pop("metrics", None):
        names = [name if version == 1 else f"{name}@{version}" for name, version in sorted(versions.items())]
        listed = ",".join(names)
        settings["metrics"] = listed if len(names) <= 3 else f"{len(names)}:{digest(ascii(listed).encode())[:6]}"
    written: dict[str, Any] = {}
    for key, value in flat(settings).items():
        short = re.sub(r"^(language|model)\.options\.", r"\1.", key)
        written[key if short in written else short] = value
    return written


def changed_keys(kind: str, runs: Iterable[Result]) -> frozenset[str]:
    """The keys of the language's or the model's options that are not at their defaults."""
    changed = {key: value for run in runs for key, value in changed_options(kind, getattr(run, kind)).items()}
    return frozenset(
        f"{kind}.options.{key}" if key in ("name", "version") else f"{kind}.{key}" for key in flat(changed)
    )


@cache
def preset(name: str) -> Settings:
    """The protocol's settings of a task that changes none of them. The usual protocol's name is among them."""
    return dotted({"protocol": preset_protocol(name) | {"name": "default", "departures": None}})


def first_missing(key: str, settings: Settings) -> str:
    """The widest section around a missing key that has no values at all, such as a whole split."""
    parent = key.rpartition(".")[0]
    is_there = not parent or any(other.startswith(f"{parent}.") for other in settings)
    return key if is_there else first_missing(parent, settings)


def with_recipe(settings: Settings) -> dict[str, Any]:
    """The settings, and under `train` the name of their recipe."""
    return with_recipe_named(settings) | dict(settings)


def is_under(key: str, sections: Iterable[str]) -> bool:
    """Whether the key is one of these, or inside one, as `train.lr` is inside `train`."""
    return any(key == section or key.startswith(f"{section}.") for section in sections)


def without(settings: Settings, keys: Iterable[str]) -> Settings:
    return {key: value for key, value in settings.items() if not is_under(key, keys)}


def signature(settings: Settings) -> str:
    return repr(sorted(settings.items()))


def _identity(named: LanguageRecord | ModelRecord) -> dict[str, Any]:
    hashes = {key: value for key in ("fingerprint", "digest", "variant") if (value := named.get(key))}
    name = _file_name(named["name"]) if "digest" in hashes else named["name"]
    return {"name": name, "version": named.get("version"), "options": named["options"], **hashes}


def _file_name(path: str) -> str:
    """One file has one name, however its path is spelt."""
    return PureWindowsPath(path).name if "/" in path or "\\" in path else path
