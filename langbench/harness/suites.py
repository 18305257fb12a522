"""A suite: languages by models by seeds, under one protocol and budget."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from langbench.core import options
from langbench.core.errors import InputError
from langbench.core.registry import registry
from langbench.harness.protocol import protocol_settings


@dataclass(frozen=True)
class Suite:
    languages: list[Any]  # names, or mappings of `name` and options
    models: list[Any]
    seeds: list[int] = field(default_factory=lambda: [0])
    protocol: str | dict[str, Any] | None = None
    train: dict[str, Any] = field(default_factory=dict)
    metrics: list[str] | None = None
    version: int = 1
    description: str = ""

    def __post_init__(self) -> None:
        for name in "languages", "models", "seeds":
            if not getattr(self, name):
                raise InputError(f"suite.{name} is empty")


def load_suite(name: str) -> Suite:
    """The suite with each entry as a mapping, its paths found from its own folder, and its protocol in full."""
    settings, folder = registry().preset("suite", name)
    try:
        suite = options.build(Suite, settings, "suite")
        protocol = {"name": suite.protocol} if isinstance(suite.protocol, str) else dict(suite.protocol or {})
        if "name" in protocol:
            protocol["name"] = _located(str(protocol["name"]), folder)
        return replace(
            suite,
            languages=[_entry(entry, folder) for entry in suite.languages],
            models=[_entry(entry, folder) for entry in suite.models],
            protocol=protocol_settings(protocol, folder),
        )
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _entry(entry: Any, folder: Path) -> dict[str, Any]:
    entry = {"name": entry} if isinstance(entry, str) else entry
    if not isinstance(entry, Mapping) or not isinstance(entry.get("name"), str):
        raise InputError(f"{entry!r} must be a name, or a mapping with a `name` and options")
    return {key: _located(value, folder) if isinstance(value, str) else value for key, value in entry.items()}


def _located(text: str, folder: Path) -> str:
    file = text.rpartition(":")[0] if ".py:" in text else text
    return str(folder / text) if Path(file).suffix and (folder / file).is_file() else text
