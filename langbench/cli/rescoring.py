"""`langbench rescore`."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from langbench.cli.output import show
from langbench.core.errors import InputError
from langbench.core.files import located
from langbench.loading import options
from langbench.reporting.escaping import one_line
from langbench.reporting.terminal import result_table, summary_table
from langbench.results import store
from langbench.results.finding import result_files
from langbench.runs import rescoring
from langbench.runs.resuming import Stored
from langbench.sweeps import grammar
from langbench.tasks.protocol import Protocol

KEYS = "model.loops", "metrics", "device", "results", "force"


def rescore(words: Sequence[str], allow_code: bool, all_metrics: bool) -> int:
    """A run that cannot be rescored does not stop the others. Returns the exit code."""
    places = [word for word in words if "=" not in word or os.path.exists(word)]  # noqa: PTH110 - any text may come
    if not places:
        raise InputError("name a run's folder, or a folder of results")
    changes = _changes([word for word in words if word not in places])
    results, force = changes.pop("results", None), options.convert(changes.pop("force", False), bool, "force")
    rescoring.changed_protocol({}, dict.fromkeys(changes.get("protocol", {})))  # once, not for each run
    stored: dict[Path, Stored] = {}
    code = 0
    for path in dict.fromkeys([path for place in places for path in result_files(Path(place).expanduser())]):
        folder = Path(results).expanduser() if results else Path(os.path.relpath(path.resolve().parents[1]))
        try:
            with located(path), store.tidied(folder):
                done = rescoring.rescore(path, changes, folder, allow_code, force)
        except InputError as error:
            _say(f"error: {error}")
            code = 2
            continue
        if stored.setdefault(done.path, done) is not done:  # a run and its rescored copy give one result
            continue
        if done.result.status == "failed":
            _say(f"error: {path}: the run failed: {done.result.reason}")
            code = max(code, 1)
        else:
            _say(f"skipped: {done.path} has this already" if done.skipped else f"saved {done.path}")
    if found := [each.result for each in stored.values() if each.result.status != "failed"]:
        show(result_table(found[0], all_metrics) if len(found) == 1 else summary_table(found))
    return code


def _changes(words: Sequence[str]) -> dict[str, Any]:
    """The `key=value` words as nested settings."""
    changes: dict[str, Any] = {}
    for word in words:
        key, _, text = word.lstrip("+").partition("=")
        head, *rest = key.split(".")
        if key not in KEYS and not (head == "protocol" and rest):
            raise InputError(f"rescore keeps the run's {key}; it takes protocol.OPTION, {', '.join(KEYS)}")
        if head == "protocol":
            options.check_names(Protocol, rest[:1], head)
        value: Any = grammar.unquoted(text) if key == "results" or grammar.is_file(text) else _value(key, text)
        for part in reversed(key.split(".")):
            value = {part: value}
        changes = rescoring.merged(changes, value)
    return changes


def _value(key: str, text: str) -> Any:
    parsed = grammar.parsed(f"{key}={text}")
    if parsed is None or parsed.is_sweep_override() or not text:
        raise InputError(f"{key}={text} is not one value, a list like [1,2] or a mapping like {{a:1,b:2}}")
    return parsed.value()


def _say(message: str) -> None:
    print(one_line(message), file=sys.stderr)
