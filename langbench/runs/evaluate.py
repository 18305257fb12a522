"""`langbench.evaluate`: a run from Python."""

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from langbench.core.language import Language
from langbench.results import store
from langbench.results.result import Result
from langbench.runs.resuming import run_into, run_unstored
from langbench.runs.spec import RunSpec, Scorable


def evaluate(
    language: Language,
    model: "Scorable | str | type",
    *,
    seed: int = 0,
    protocol: str | Mapping[str, Any] | None = None,
    train: str | Mapping[str, Any] | None = None,
    metrics: Sequence[str] | None = None,
    device: str = "cpu",
    results: str | os.PathLike[str] | None = None,
    progress: bool = False,
    force: bool = False,
    name: str | None = None,
) -> Result:
    """Fit a `Model` and score it; or score a `Predictor` or a torch module as it is.

    Args:
        language: what `langbench.language` returns, or any `Language`.
        model: a model's name, `FILE:CLASS`, a class, a `Model`, a predictor or a torch module.
        seed: of the initial weights and the training strings. The test strings do not depend on it.
        protocol: a protocol's name or file, or a dict of `protocol.*` options.
        train: a recipe's name, or a dict of `train.*` options.
        metrics: their names; by default, all that are installed.
        device: where a torch module runs.
        results: the folder to store the run in. A run that is finished there is read back. Without one, nothing is
            written.
        progress: whether to show how training goes.
        force: whether to repeat a run that `results` has.
        name: for a module that you trained. Modules with one name pool as the seeds of one model.

    Bad input raises `InputError`; a model that fails or is unsupported gives a result that says so.
    """
    spec = RunSpec.from_objects(
        language, model, seed=seed, protocol=protocol, train=train, metrics=metrics, device=device, name=name
    )
    if results is None:
        return run_unstored(spec, progress)
    with store.tidied(Path(results)):
        stored = run_into(spec, Path(results), progress, force)
    if stored.skipped:
        print(f"skipped: {stored.path} has this run already; force=True repeats it", file=sys.stderr)
    return stored.result
