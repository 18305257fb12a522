"""`langbench check` and `langbench compile`."""

import json
import sys
from importlib.resources import files
from pathlib import Path
from typing import Any

from langbench.core.errors import InputError, RunFailed
from langbench.core.files import write_text
from langbench.harness.certificate import Certificate, Scope, certify
from langbench.harness.config import compose_one, translate
from langbench.harness.evaluation import make_folder
from langbench.harness.experiment import Experiment
from langbench.harness.jobs import experiment_of, within_limits
from langbench.harness.provenance import blank_result
from langbench.harness.results import plain
from langbench.reporting.certificates import describe


def check(words: list[str], scope: Scope, as_json: bool) -> int:
    settings = _settings(words)
    with within_limits(settings):
        experiment = experiment_of(settings)
        predictor = experiment.fit(progress=True)
        certificate = certify(experiment.language, predictor, scope)
        print(_json(experiment, predictor, certificate) if as_json else "\n".join(describe(certificate)))
    return int(certificate.counterexample is not None)


def compile_network(words: list[str], scope: Scope, folder: Path) -> int:
    settings = _settings(words)
    with within_limits(settings):
        experiment = experiment_of(settings)
        predictor = experiment.fit(progress=True) if experiment.reference or settings["model"].get("weights") else None
        if predictor is None or not hasattr(predictor, "stock"):
            raise InputError("`compile` needs a model that is a compiled network; `run` stores a trained one's weights")
        certificate = certify(experiment.language, predictor, scope)
        make_folder(folder)
        try:
            predictor.save(folder)
            write_text(folder / "load.py", (files("langbench.networks") / "standalone.py").read_text(encoding="utf-8"))
            write_text(folder / "certificate.json", _json(experiment, predictor, certificate) + "\n")
        except OSError as error:
            raise RunFailed(f"cannot write in {folder}: {error.strerror}") from None
    notes = ", ".join(f"{key} {value}" for key, value in predictor.info.items())
    print(f"network   {notes}", *describe(certificate), sep="\n")
    print(f"saved weights.safetensors, certificate.json and load.py in {folder}", file=sys.stderr)
    return int(certificate.counterexample is not None)


def _settings(words: list[str]) -> dict[str, Any]:
    command = translate(words)
    settings = compose_one(command)
    if "model.weights" in command.keys and "train.steps" not in command.keys:
        settings["train"]["steps"] = 0  # it is those weights that are to be checked
    return settings


def _json(experiment: Experiment, predictor: Any, certificate: Certificate) -> str:
    result = blank_result(experiment)
    language = result.language | {"alphabet": experiment.language.alphabet}
    model = result.model | dict(getattr(predictor, "info", {}))
    return json.dumps(plain({"format": 1, "language": language, "model": model, **certificate.summary()}), indent=1)
