"""Writing down a run as a `Result`."""

import json
import platform
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, cast

from langbench.core.capabilities import offers
from langbench.core.files import digest
from langbench.core.model import HasFamily, is_reference, uses_learning_rate
from langbench.core.plain import plain
from langbench.loading.sources import library_version
from langbench.measuring import threshold
from langbench.measuring.measure import Measurement
from langbench.measuring.theory import limit_of
from langbench.results.result import SIZES, Info, ModelRecord, Result, Status
from langbench.runs.devices import NOT_REPEATABLE
from langbench.runs.identity import HALF, Identity
from langbench.runs.spec import RunSpec
from langbench.tasks.prefixes import judges_only_answers


@dataclass
class Outcome:
    """How far a run got."""

    status: Status = "ok"
    reason: str | None = None
    notes: Mapping[str, Any] | None = None  # the predictor's, once there is one
    measurement: Measurement | None = None
    seconds: float = 0.0


def heading(spec: RunSpec, identity: Identity) -> Result:
    """The part of a result that is known before the run: what was asked for, and where it runs."""
    return Result(
        id=identity.id,
        seed=spec.feed.seed,
        language=identity.language,
        model=identity.model,
        protocol=plain(spec.task.protocol),
        train=plain(spec.feed.train) if spec.needs_fitting else {},
        suite=spec.suite,
        limits=asdict(spec.limits),
        environment={
            "python": platform.python_version(),
            "platform": platform.platform(),
            "processor": _processor(),
            "device": spec.device,
            **{package: library_version(package) for package in ("langbench", "numpy", "numba", "scipy", "torch")},
        },
    )


def record(spec: RunSpec, identity: Identity, outcome: Outcome) -> Result:
    """The whole result."""
    result, notes, found = heading(spec, identity), dict(outcome.notes or {}), outcome.measurement
    sizes = {key: notes.pop(key, None) for key in SIZES if isinstance(notes.get(key), int | None)}
    info = Info(
        metric_versions={name: metric.version for name, metric in spec.metrics.items()},
        splits={test.name: test.summary() for test in spec.task.tests},
        inputs=identity.inputs,
        caveats=list(spec.language.caveats()),
    )
    if spec.device != "cpu" and uses_learning_rate(spec.model):
        info["not_repeatable"] = NOT_REPEATABLE
    if spec.task.threshold is None:
        info["threshold_version"] = threshold.VERSION
    if judges_only_answers(spec.language):
        info["only_answers_judged"] = True
    if found is not None and offers(spec.model, HasFamily) and (family := spec.model.family()):
        info |= Info(theory=limit) if (limit := limit_of(family, spec.language)) else {}
    if outcome.notes is not None:
        is_learner = spec.needs_fitting and not is_reference(spec.model)
        info |= Info(model=notes, train_lengths=spec.feed.lengths_seen() if is_learner else None)
        tests = [test for test in spec.task.tests if len(test.members)]
        if is_learner:
            info["validation_lengths"] = spec.feed.validation_lengths()
            info["met_in_validation"] = {test.name: spec.feed.share_validated(test.members) for test in tests}
        if is_learner and info["train_lengths"] is not None:
            info["met_in_training"] = {test.name: spec.feed.share_met(test.members) for test in tests}
    if found is not None:
        info |= _measured(found) | Info(metric_better={name: metric.better for name, metric in spec.metrics.items()})
    result = replace(
        result,
        status=outcome.status,
        reason=outcome.reason,
        model=cast(ModelRecord, {**result.model, **sizes}),
        info=info,
        environment=result.environment | {"seconds": round(outcome.seconds, 2)},
        metrics=found.rows if found else [],
        counterexample=found.counterexample if found else None,
    )
    return _named_by_its_numbers(result, identity.never_skipped) if identity.never_skipped else result


def _measured(found: Measurement) -> Info:
    own = {"validation_score": plain(found.validation_score), "least_width": found.least_width, "search": found.search}
    return cast(Info, {**found.twins, **found.scoring, **own, **({"ladder": found.ladder} if found.ladder else {})})


def _named_by_its_numbers(result: Result, reason: str) -> Result:
    """A run that no stored one can stand in for gets an id that covers what it measured.

    So no later run is taken for it, and storing it replaces only a result with the same numbers.
    """
    numbers = plain([result.id, result.status, result.metrics, result.info, result.counterexample])
    id = result.id[:HALF] + digest(json.dumps(numbers).encode())[:HALF]
    return replace(result, id=id, info=result.info | Info(never_skipped=reason))


@cache
def _processor() -> str:
    """The CPU, since training rounds differently on each. A virtual machine gives many of them one name."""
    with suppress(OSError):
        lines = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
        cpu = {key.strip(): value.strip() for key, _, value in lines}
        if {"model name", "cpu family", "model"} <= cpu.keys():
            return f"{cpu['model name']} (family {cpu['cpu family']}, model {cpu['model']})"
    return platform.processor()
