"""From a folder of results to entries, or to what sets them apart from the suite."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any

from langbench.core import old_defaults
from langbench.core.errors import InputError
from langbench.core.files import located
from langbench.core.plain import flat, option
from langbench.leaderboard.entries import Contestant, Entry, Run, Slot, best_trial, check_entry
from langbench.leaderboard.proofs import stored_proof
from langbench.leaderboard.recording import passed_over, run_of, with_scores
from langbench.leaderboard.rules import Rules, short_name
from langbench.leaderboard.scales import ReachScale, Scale, SolvedScale
from langbench.loading.usercode import is_code
from langbench.measuring.ladder import HOPELESS
from langbench.proving.proof import WEIGHTS
from langbench.results import comparison
from langbench.results.comparison import shown
from langbench.results.result import Result
from langbench.results.settings import changed_options, code_digest
from langbench.results.trials import model_changes
from langbench.results.upgrade import whole_options, whole_protocol, whole_train
from langbench.results.weights import weights_digest

SHOWN = 4  # differences, or missing runs, in one message


@dataclass(frozen=True)
class Candidate:
    """A result, beside the run of the suite that it comes closest to."""

    path: Path
    result: Result
    slot: Slot
    differences: list[str]
    is_labelled: bool  # whether it says that it was run for this suite

    @cached_property
    def weights(self) -> str | None:
        """The digest of the trained weights that were scored, if they lie beside the result."""
        scored = self.result.info.get("weights_digest") if "curve" in self.result.info.get("model", {}) else None
        return scored if scored and scored == weights_digest(self.path.parent) else None


@dataclass
class Submission:
    """One model's results."""

    model: Contestant
    candidates: list[Candidate] = field(default_factory=list)

    def matching(self, slot: Slot) -> list[Candidate]:
        """A failed run that was tried again after an upgrade has a new id. Its old result is left out."""
        found = [found for found in self.candidates if found.slot == slot and not found.differences]
        return [candidate for candidate in found if candidate.result.status != "failed"] or found

    def slots(self, rules: Rules) -> list[Slot]:
        """The runs that its entry needs, which depend on the trials that its first seeds choose."""
        first = (slot for slot in self.model.slots(rules) if slot[2] in rules.first_seeds)
        runs = [run_of(found[-1].result, slot, 0) for slot in first if (found := self.matching(slot))]
        return self.model.slots(rules, runs)

    def missing(self, rules: Rules) -> list[Slot]:
        return [slot for slot in self.slots(rules) if not self.matching(slot)]

    def weight_files(self) -> dict[str, Path]:
        """By their digests."""
        return {found.weights: found.path.parent / WEIGHTS for found in self.candidates if found.weights}

    def is_whole(self, rules: Rules) -> bool:
        return not self.missing(rules) and any(found.result.status != "failed" for found in self.candidates)

    def is_meant(self, rules: Rules) -> bool:
        return any(found.is_labelled for found in self.candidates) or not self.missing(rules)

    def entry(self, name: str, rules: Rules) -> Entry:
        if missing := self.missing(rules):
            raise InputError(self._shortfall(missing, rules))
        found = {slot: _only(self.matching(slot)) for slot in self.slots(rules)}
        digests = {(trial, code_digest(one.result.model)) for (_, trial, _), one in found.items()}
        if len(digests) > len(dict(digests)):  # some trial has two
            raise InputError("what its module computes changed between runs; run the suite into a new folder")
        entry = _entry(name, self.model, found, rules)
        check_entry(entry, rules)
        return entry

    def _shortfall(self, missing: Sequence[Slot], rules: Rules) -> str:
        count = f"{len(missing)} of the suite's {len(self.slots(rules))} runs are missing"
        near = [
            found for found in self.candidates if found.differences and (found.is_labelled or found.slot in missing)
        ]
        if not near:
            names = [rules.slot_name(*slot) for slot in missing]
            return f"{count}: {_some(names)}"
        closest = min(near, key=lambda found: (found.slot not in missing, len(found.differences)))
        example = rules.slot_name(*(closest.slot if closest.slot in missing else missing[0]))
        return f"{count}, such as {example}. In {closest.path}, {_some(closest.differences)}"


def submissions(results: Iterable[tuple[Path, Result]], rules: Rules) -> list[Submission]:
    found: dict[str, Submission] = {}
    for path, result in results:
        with located(path):
            model = _contestant(result, rules)
            candidate = _candidate(path, result, rules)
            found.setdefault(_key(model), Submission(model)).candidates.append(candidate)
    every = [found[key] for key in sorted(found)]
    # Editing a model's code leaves its earlier runs behind. They are passed over if they failed or are too few.
    whole = {_key(one.model, by_code=False) for one in every if one.is_whole(rules)}
    return [one for one in every if one.is_whole(rules) or _key(one.model, by_code=False) not in whole]


def _contestant(result: Result, rules: Rules) -> Contestant:
    """A result's model, apart from the options that the trials set."""
    model, options = result.model, result.model["options"]
    given = {key: value for key, value in model.items() if key in Contestant.model_fields}
    searched = list(model_changes(rules.trials[0], options))
    if not (searched or any("optimizer" in trial for trial in rules.trials)):
        return Contestant.of(given | {"digest": code_digest(model)})
    # What a module computes differs from trial to trial, so its digest here is of its code alone.
    fixed = {key: value for key, value in options.items() if key not in searched}
    return Contestant.of(given | {"options": fixed, "searched": searched})


def _key(model: Contestant, by_code: bool = True) -> str:
    """What tells one model from another. With a digest, how the path to its file is spelt does not count."""
    name = PureWindowsPath(model.name).name if model.digest else model.name
    return json.dumps(model.model_dump() | {"name": name, "digest": model.digest if by_code else None}, sort_keys=True)


def name_of(submission: Submission, rules: Rules, official: Iterable[Entry]) -> str:
    """That of the model's `official` entry; or its own, with the options that are neither defaults nor the budget."""
    model, unusual = submission.model, changed_options("model", submission.candidates[0].result.model)
    for entry in official:
        if (entry.model.name, entry.model.options, entry.model.digest) == (model.name, model.options, model.digest):
            return entry.name
    if "optimizer" not in rules.train and "train_loops" in model.options:  # the board's entries had the earlier frame
        earlier = {key: value for key, value in old_defaults.of_framed(model.name).items() if key in model.options}
        unusual = {key: value for key, value in unusual.items() if key not in earlier}
        unusual |= {key: model.options[key] for key, value in earlier.items() if model.options[key] != value}
    fixed = [(key, value) for key, value in unusual.items() if key not in model.searched]
    shown = [option(*item) for item in fixed if item != ("parameters", rules.parameters)]
    return " ".join([model.name.rpartition(":")[2] if is_code(model.name) else model.name, *shown])


def _candidate(path: Path, result: Result, rules: Rules) -> Candidate:
    is_labelled = result.suite is not None and short_name(result.suite["name"]) == rules.name
    digests = {name: split["digest"] for name, split in result.info.get("splits", {}).items()}
    language = _language({**result.language, "digests": digests})
    by_task = {name: _differences(language, _language(task.model_dump())) for name, task in rules.tasks.items()}
    by_trial = [_from_trial(result, rules, trial) for trial in range(len(rules.trials))]
    task = min(by_task, key=lambda name: (rules.tasks[name].name != result.language["name"], len(by_task[name])))
    trial = min(range(len(by_trial)), key=lambda index: len(by_trial[index]))

    differences = []
    if result.suite and is_labelled:
        differences += _differences({"suite.version": result.suite.get("version")}, {"suite.version": rules.version})
    differences += _differences(_protocol(result.protocol), _protocol(rules.protocol))
    differences += by_trial[trial] if result.train else ["the model was scored as it was given, not trained"]
    differences += _differences(
        flat(rules.limits | result.limits, "limits."), flat(result.limits | rules.limits, "limits.")
    )
    if result.seed not in rules.seeds:
        differences.append(f"seed is {result.seed!r}, but the suite has {rules.seeds}")
    for ranked in rules.ranked_metrics:
        key, version = f"the version of the metric {ranked}", result.info.get("metric_versions", {}).get(ranked)
        differences += _differences({key: version}, {key: rules.metrics[ranked]})
    if _ends_at_first_failure(result, rules.scales[task]):
        differences.append("its ladder ends at its first failed rung, where the board needs more; `rescore` climbs on")
    return Candidate(path, result, (task, trial, result.seed), differences + by_task[task], is_labelled)


def _ends_at_first_failure(result: Result, scale: Scale) -> bool:
    """Whether the result lacks rungs that it would have scored on, as one that an earlier release stored may."""
    ladder = result.info.get("ladder")
    if not (isinstance(scale, SolvedScale) and ladder and ladder["rungs"]) or ladder.keys() & {"stopped", "cut"}:
        return False
    return ladder["rungs"][-1]["solved"] >= HOPELESS and ladder["rungs"][-1]["length"] < scale.rungs[-1]


def _from_trial(result: Result, rules: Rules, trial: int) -> list[str]:
    options = result.model["options"]
    wanted = model_changes(rules.trials[trial], options)
    return _differences(
        _train(result.train) | flat({key: options[key] for key in wanted}, "model."),
        _train(rules.train_in(trial)) | flat(wanted, "model."),
    )


def _differences(given: Mapping[str, Any], wanted: Mapping[str, Any]) -> list[str]:
    keys = [key for key in {**wanted, **given} if given.get(key) != wanted.get(key)]
    return [f"{key} is {shown(given.get(key))}, but the suite has {shown(wanted.get(key))}" for key in keys]


def _language(language: Mapping[str, Any]) -> dict[str, Any]:
    """What must match of a language. A file's folder need not, since its fingerprint says whether it is the same."""
    name = language["name"]
    return {
        "language": PureWindowsPath(name).name,
        **flat(whole_options("language", name, language["options"]), "language."),
        "the language's version": language.get("version"),
        "the language's fingerprint": language.get("fingerprint"),
        **{f"the digest of the split {split}": digest for split, digest in language["digests"].items()},
    }


def _train(train: Mapping[str, Any]) -> dict[str, Any]:
    return flat(whole_train(train), "train.")


def _protocol(protocol: Mapping[str, Any]) -> dict[str, Any]:
    return flat(whole_protocol(protocol) | {"name": short_name(protocol.get("name", ""))}, "protocol.")


def _only(found: Sequence[Candidate]) -> Candidate:
    """The fullest copy of a run that is stored more than once. Copies that differ are refused as a free trial."""
    fullest = max(found, key=lambda candidate: len(candidate.result.metrics))
    if len(found) == 1:
        return fullest
    numbers = comparison.numbers(fullest.result)
    for other in found:
        shared = {key: value for key, value in comparison.numbers(other.result).items() if key in numbers}
        if any(comparison.changes(shared, numbers, comparison.TOLERANCE)):
            raise InputError(
                f"{fullest.path} and {other.path} are the same run with different numbers, as after an edit to the "
                "model's code; run the suite into a new folder"
            )
    return fullest


def _entry(name: str, model: Contestant, found: Mapping[Slot, Candidate], rules: Rules) -> Entry:
    results = {slot: candidate.result for slot, candidate in found.items()}
    environments, runs = [], []
    for slot, result in results.items():
        if (environment := comparison.environment(result)) not in environments:
            environments.append(environment)
        runs.append(run_of(result, slot, environments.index(environment)))
    scored = {row["name"] for result in results.values() for row in result.metrics if "slice" not in row}
    metrics = [
        metric
        for metric, version in rules.metrics.items()
        if metric in (*scored, *rules.ranked_metrics)
        and all(result.info.get("metric_versions", {}).get(metric) == version for result in results.values())
    ]
    best = {task: best_trial(runs, task) for task in rules.tasks}
    runs = [_filled(run, found[run.slot], run.trial == best[run.task], metrics, rules) for run in runs]
    parts = {"model": model, "metrics": metrics, "environments": environments, "runs": runs}
    return Entry.of({"name": name, "suite": rules.fingerprint(), **parts})


def _filled(run: Run, found: Candidate, is_chosen: bool, metrics: Sequence[str], rules: Rules) -> Run:
    if run.status != "ok":
        return run
    if found.weights:
        run = run.model_copy(update={"weights": found.weights})
    if not is_chosen:
        return passed_over(run, found.result, rules)
    run = with_scores(run, found.result, metrics, rules)
    # A proof is about which symbols are legal, so it says nothing where the probabilities are the task.
    is_by_reach = isinstance(rules.scales[run.task], ReachScale)
    proof = stored_proof(found.path, found.result) if is_by_reach else None
    return run if proof is None else run.model_copy(update={"proof": proof})


def _some(items: Sequence[str]) -> str:
    return "; ".join(items[:SHOWN]) + (f"; and {len(items) - SHOWN} more" if len(items) > SHOWN else "")
