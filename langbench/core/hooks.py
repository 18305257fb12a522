"""The hooks. A package names a module that implements some in the entry-point group `langbench`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import pluggy

from langbench.core.language import Language
from langbench.core.metric import Metric

hookspec = pluggy.HookspecMarker("langbench")
hookimpl = pluggy.HookimplMarker("langbench")
"""The decorator that marks a plugin's hook, such as `langbench_languages`."""


class Format(Protocol):
    """It has `read(path, **options)`, which gives a language, or `write(language, path)`, or both."""

    @property
    def suffixes(self) -> tuple[str, ...]: ...


class Reads(Format, Protocol):
    @property
    def read(self) -> Callable[..., Language]: ...


class Writes(Format, Protocol):
    def write(self, language: Language, path: Path, /) -> None: ...


@dataclass(frozen=True, kw_only=True)
class LoggedRun:
    """What a logger is told of its run. It can gain fields."""

    name: str  # LANGUAGE-MODEL-ID
    settings: Mapping[str, Any]  # under the command line's keys
    folder: Path  # for the logger's own files; all its runs share it


class Logger(Protocol):
    def log(self, step: int, values: Mapping[str, float], /) -> None:
        """Called at each validation, and once more with the run's scores."""

    def close(self) -> None: ...


class LogsFailure(Protocol):
    def fail(self, reason: str, /) -> None:
        """Called before `close` if the run failed, was refused or was interrupted."""


class Hooks(Protocol):
    @hookspec
    def langbench_languages(self) -> Mapping[str, Callable[..., Language]]:
        """Classes by name. Their arguments become the `language.*` options."""

    @hookspec
    def langbench_models(self) -> Mapping[str, Callable[..., Any]]:
        """Classes by name. Their arguments become the `model.*` options."""

    @hookspec
    def langbench_metrics(self) -> Mapping[str, Callable[[], Metric]]:
        """Classes by name."""

    @hookspec
    def langbench_formats(self) -> Mapping[str, Format]:
        """Readers and writers of language files, by name. A reader's arguments become the `language.*` options."""

    @hookspec
    def langbench_suites(self) -> Mapping[str, Path | Mapping[str, Any]]:
        """Suites by name: YAML files, or the same as data."""

    @hookspec
    def langbench_protocols(self) -> Mapping[str, Path | Mapping[str, Any]]:
        """Protocols by name: YAML files, or the same as data."""

    @hookspec
    def langbench_loggers(self) -> Mapping[str, Callable[[LoggedRun], Logger]]:
        """Classes by name, for `train.logger`. One is made for each run."""

    @hookspec
    def langbench_commands(self) -> Mapping[str, Callable[..., None]]:
        """Subcommands of `langbench` by name. Typer makes each function's arguments its options."""
