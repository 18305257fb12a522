"""What a result says of where it came from, and the id that hashes it."""

import hashlib
import json
import os
import platform
from collections.abc import Mapping
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from langbench.automata.limits import current_limits
from langbench.core.files import digest, read_bytes
from langbench.core.fingerprint import fingerprint
from langbench.core.loading import origin_of
from langbench.harness.experiment import Experiment
from langbench.harness.results import FORMAT, Result, plain


def blank_result(experiment: Experiment) -> Result:
    """The result before anything is measured."""
    language, model = origin_of("language", experiment.language), origin_of("model", experiment.model)
    sections = plain(
        {
            "seed": experiment.seed,
            "language": {
                "name": language.name,
                "version": language.version,
                "options": language.options,
                "fingerprint": fingerprint(experiment.language),
            },
            "model": {
                "name": model.name,
                "version": model.version,
                "options": model.options,
                "reference": experiment.reference,
                "hidden_size": None,
                "parameters": None,
            },
            "protocol": experiment.protocol,
            "train": {} if experiment.is_fitted else experiment.train,
            "limits": asdict(current_limits()),
        }
    )
    deciding = sections | {
        "format": FORMAT,
        "language": _by_content(sections["language"]) | {"name": language.identity},
        "model": _by_content(sections["model"]) | {"name": model.identity, "folders": _folders(model.options)},
        "protocol": sections["protocol"] | {"splits": _by_content(sections["protocol"]["splits"])},
        "metrics": {name: [m.version, origin_of("metric", m).identity] for name, m in experiment.metrics.items()},
        "device": experiment.device.partition(":")[0],
    }
    info = {"metric_versions": {name: metric.version for name, metric in experiment.metrics.items()}}
    environment = {
        "python": platform.python_version(),
        "platform": platform.platform(),
        "device": experiment.device,
        **{package: version(package) for package in ("langbench", "numpy", "numba", "scipy", "torch")},
    }
    return Result(
        id=digest(json.dumps(deciding, sort_keys=True).encode()), environment=environment, info=info, **sections
    )


def _by_content(settings: Any, key: str = "") -> Any:
    """Settings in which each path to a file is joined by a hash of that file."""
    if isinstance(settings, dict):
        return {key: _by_content(value, key) for key, value in settings.items()}
    if isinstance(settings, list):
        return [_by_content(value) for value in settings]
    if key != "name" and isinstance(settings, str) and os.path.isfile(settings):  # noqa: PTH113 - any text may come
        return [settings, digest(read_bytes(settings))]
    return settings


def _folders(options: Mapping[str, Any]) -> list[str]:
    """A hash of each file in a folder that a model's option names, such as a pretrained model's."""
    folders = [Path(value) for value in options.values() if isinstance(value, str) and os.path.isdir(value)]  # noqa: PTH112
    hashes = []
    for path in sorted(path for folder in folders for path in folder.iterdir() if path.is_file()):
        with path.open("rb") as file:
            hashes.append(hashlib.file_digest(file, "sha256").hexdigest())
    return hashes
