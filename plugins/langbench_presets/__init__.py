"""The suites and protocols in conf/."""

from importlib.resources import files
from pathlib import Path

import langbench


def _presets(folder: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(str(files("langbench.conf") / folder)).glob("*.yaml"))}


@langbench.hookimpl
def langbench_suites() -> dict[str, Path]:
    return _presets("suite")


@langbench.hookimpl
def langbench_protocols() -> dict[str, Path]:
    return _presets("protocol")
