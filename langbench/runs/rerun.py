"""Running again what a stored file describes. Its text never meets Hydra, so nothing in it is interpolated."""

from dataclasses import replace
from pathlib import Path

from langbench.core.errors import InputError
from langbench.core.model import RunContext
from langbench.loading.usercode import is_code
from langbench.results.result import Named, Result
from langbench.runs import trust
from langbench.runs.devices import devices
from langbench.runs.run import Finished, run
from langbench.runs.settings import Settings
from langbench.runs.spec import RunSpec
from langbench.training.models import stored_options


def settings_of(result: Result) -> Settings:
    """The settings that made a result. Metrics that are not installed are left out, since it keeps only their names."""
    if not result.train:
        raise InputError(
            "its model was scored as it was given, from Python or from a file of predictions, "
            "so the result alone cannot repeat it"
        )
    names = result.info.get("metric_versions") or dict.fromkeys(row["name"] for row in result.metrics)
    return Settings(
        language=result.language,
        model=result.model,
        seed=result.seed,
        protocol=result.protocol,
        train=result.train,
        limits=result.limits,
        metrics=[name for name in names if is_code(name) or trust.is_installed("metric", name)],
        device=str(result.environment.get("device", "cpu")),
    )


def rerun(settings: Settings, allow_code: bool, progress: bool = False, weights: Path | None = None) -> Finished:
    """Do a run that a file describes, and store nothing. Given the `weights` that it ended with, it does not train."""
    return run(RunSpec.from_settings(runnable(settings, allow_code)), progress, context=RunContext(trained=weights))


def runnable(settings: Settings, allow_code: bool) -> Settings:
    """Trusted settings, with any options that the model has gained. A missing device becomes the CPU."""
    trust.check(settings, allow_code)
    if (model := settings.model) is not None:
        settings = replace(
            settings, model=Named(name=model["name"], options=stored_options(model["name"], model["options"]))
        )
    device = settings.device.partition(":")[0]
    return replace(settings, device=device if device == "cpu" or device in devices() else "cpu")
