"""Scoring a stored run again, under a changed protocol, with the weights that it has."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from langbench.core.errors import InputError, suggest
from langbench.core.files import digest, read_bytes
from langbench.core.model import RunContext
from langbench.loading.trust import texts_in
from langbench.loading.usercode import is_code
from langbench.results import store
from langbench.results.result import FILE, Named, Result
from langbench.runs import trust
from langbench.runs.identity import Identity, identify
from langbench.runs.recording import heading
from langbench.runs.rerun import runnable, settings_of
from langbench.runs.resuming import Stored
from langbench.runs.run import run
from langbench.runs.spec import RunSpec

FOR_SCORING = "splits", "threshold", "search", "ladder", "validation_ladder", "bins"  # the others bear on training


def rescore(
    path: Path, changes: Mapping[str, Any], results: Path, allow_code: bool = False, force: bool = False
) -> Stored:
    """Store a new result with the run's model, options, seed and training settings, so that it pools with its like.

    `changes` may have `protocol`, `metrics`, `device`, and `model` with only `loops`. A model with no weights, such as
    `ngram`, is fitted again.
    """
    from langbench.results.trained import check_validation_score, weights_file

    old = Result.load(path)
    was_trained = "curve" in old.info.get("model", {})
    if "model" not in old.info:
        raise InputError(f"it has no model to score, because it is {old.status}: {old.reason}")
    weights = weights_file(old) if was_trained else None
    was_steered = was_trained and (old.train.get("curriculum") or old.train.get("stop_when_solved"))
    if was_steered and "threshold" in changes.get("protocol", {}):
        raise InputError("protocol.threshold steered this run's training, so it cannot change")
    settings = runnable(settings_of(old), allow_code)
    assert settings.model is not None
    model = _looped(settings.model, changes["model"]["loops"]) if "model" in changes else settings.model
    protocol = changed_protocol(old.protocol, changes.get("protocol", {}))
    spec = RunSpec.from_settings(replace(settings, **{**changes, "protocol": protocol, "model": model}))
    with spec.applied():
        identity = identify(spec)
    _check_unchanged(old, identity)
    if weights is not None:  # a later `run` must not take weights that older code trained for its own
        identity = replace(identity, id=digest(identity.id.encode(), read_bytes(weights)))

    asked = heading(spec, identity)
    with store.claimed(asked.id, results):
        earlier = None if force or identity.never_skipped else store.finished(asked, results)
        if earlier is not None:
            return Stored(earlier, store.folder_of(earlier, results) / FILE, skipped=True)
        result, predictor = run(spec, identity=identity, context=RunContext(trained=weights))
        if was_trained:
            climbs = any(each.get("validation_ladder") for each in (old.protocol, protocol))
            if model == settings.model and not (climbs and "protocol" in changes):  # that moves the score
                check_validation_score(old, result.validation_score)
            _carry_training(old, result)
        store.save(result, predictor, results)
    return Stored(result, store.folder_of(result, results) / FILE, skipped=False)


def _looped(model: Named, loops: Any) -> Named:
    """The model with other loops. It keeps those of its training, so it is not taken for one trained with these."""
    options = model["options"]
    if "train_loops" not in options:
        raise InputError(f"model.loops is for a layer in the shared frame, which {model['name']} is not")
    trained = options["train_loops"] or options["loops"]
    return Named(
        name=model["name"], options=options | {"loops": loops, "train_loops": None if loops == trained else trained}
    )


def changed_protocol(protocol: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A stored protocol with changes to how it scores. A split that is None is removed."""
    if others := sorted(changes.keys() - set(FOR_SCORING)):
        allowed = ", ".join(FOR_SCORING)
        raise InputError(
            f"protocol.{others[0]} bears on training, so it cannot change; rescore takes protocol.{allowed}"
        )
    known, splits = protocol.get("splits", {}), changes.get("splits", {})
    for name, split in splits.items() if isinstance(splits, Mapping) else ():
        if name not in known and not (isinstance(split, Mapping) and split.keys() & {"lengths", "source"}):
            raise InputError(
                f"there is no split {name!r}; {suggest(name, known)} (a new one needs lengths or a source)"
            )
    return merged(protocol, changes)


def merged(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Nested settings with nested changes."""
    whole = dict(settings)
    for key, value in changes.items():
        is_nested = isinstance(value, Mapping) and isinstance(whole.get(key), Mapping)
        whole[key] = merged(whole[key], value) if is_nested else value
    return whole


def _check_unchanged(old: Result, identity: Identity) -> None:
    """The new rows will bear today's versions and hashes, so the weights must have been trained under those."""
    parts: list[tuple[str, Mapping[str, Any], Mapping[str, Any], str]] = [
        ("language", old.language, identity.language, "fingerprint"),
        ("language", old.language, identity.language, "version"),
        ("model", old.model, identity.model, "version"),
    ]
    if not trust.is_installed("model", old.model["name"]) or any(map(is_code, texts_in(old.model["options"]))):
        parts.append(("model", old.model, identity.model, "digest"))
    for kind, stored, now, key in parts:
        if key in stored and stored[key] != now.get(key):
            raise InputError(
                f"the {kind} {stored['name']} has changed since the run (its {key} differs), so it would be another run"
            )


def _carry_training(old: Result, new: Result) -> None:
    """Copy what the first result knew of the training. What was met in it is known only for the same test strings."""
    new.info["rescored_from"] = old.info.get("rescored_from", old.id)
    if "model" in new.info:
        of_training = {key: value for key, value in old.info["model"].items() if key != "state_size"}
        new.info["model"] = new.info["model"] | of_training
        new.info["train_lengths"] = old.info.get("train_lengths")
    if new.protocol.get("train_file"):  # it was read again, so the overlap of every split is known
        return
    before, after = (each.info.get("splits", {}) for each in (old, new))
    same = [name for name in after if name in before and before[name]["digest"] == after[name]["digest"]]
    new.info["met_in_training"] = {
        name: met for name, met in old.info.get("met_in_training", {}).items() if name in same
    }
