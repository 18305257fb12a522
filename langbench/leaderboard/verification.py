"""Scoring an entry's stored weights again, or repeating its runs from the start."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from langbench.core.language import Language
from langbench.core.plain import flat
from langbench.core.predictor import Fitted
from langbench.leaderboard.entries import METRIC_KEYS, Counterexample, Entry, Run
from langbench.leaderboard.proofs import found_again
from langbench.leaderboard.recording import passed_over, run_of, with_scores
from langbench.leaderboard.rules import Rules
from langbench.leaderboard.scales import SolvedScale
from langbench.measuring.findings import MetricRow
from langbench.measuring.search.probe import Probe
from langbench.results import comparison
from langbench.results.comparison import Change, agree, changes
from langbench.results.result import Named, Result
from langbench.results.settings import code_digest
from langbench.runs.rerun import rerun
from langbench.runs.settings import Settings

# What is compared, besides the metrics.
FACTS = {"status", "hidden_size", "parameters", "validation_score", "would_score", "solved", "stopped", "overlaps"}
OF_TRAINING = {"tokens_to_solve", "curve"}  # which stored weights cannot show
LEEWAY = 2  # times as long as what a search finds now may a stored string be, since rounding steers the search
NEAR_TIE = 0.1  # of its standard error may an accuracy move, since another CPU can round an answer the other way


@dataclass(frozen=True)
class Verdict:
    moved: list[Change]
    near_ties: list[Change]  # accuracies that moved too little to count
    elsewhere: list[Change]  # in the environment
    is_other_code: bool
    unchecked: list[str]  # the entry's metrics that have a later version now


def settings_of(run: Run, entry: Entry, rules: Rules) -> Settings:
    """The settings that repeat one of an entry's runs."""
    task = rules.tasks[run.task]
    searches = run.status != "ok" or bool(run.solved) or (run.proof is not None and run.proof.by == "search")
    return Settings(
        language=Named(name=task.name, options=task.options),
        model=Named(name=entry.model.name, options=entry.model.options_in(rules.trials[run.trial])),
        seed=run.seed,
        protocol=rules.protocol | ({} if searches else {"search": 0}),
        train=rules.train_in(run.trial),
        limits=rules.limits,
        metrics=entry.metrics if run.metrics else rules.ranked_metrics,
        device=str(entry.environments[run.environment].get("device", "cpu")),
    )


def verify_run(
    run: Run, entry: Entry, rules: Rules, weights: Path | None, tolerance: float, allow_code: bool
) -> Verdict:
    """Score the `weights` or, without them, fit the model again."""
    settings, task = settings_of(run, entry, rules), rules.tasks[run.task]
    result, predictor = rerun(settings, allow_code, weights=weights)
    again = run_of(result, run.slot, run.environment)
    again = with_scores(again, result, entry.metrics, rules) if run.metrics else passed_over(again, result, rules)
    # An entry of an earlier format may lack a fact, but one with weights or rungs has all that its run found.
    is_whole = run.weights is not None or isinstance(rules.scales[run.task], SolvedScale)
    facts = run.model_dump(include=FACTS if weights else FACTS | OF_TRAINING, exclude_unset=not is_whole)
    if is_whole:
        facts["solved"] = dict.fromkeys(again.solved) | run.solved
    unchecked = _redefined(result, rules)
    stored, found = _metrics(run, unchecked), _metrics(again, unchecked)
    of_metrics = list(changes(stored | dict.fromkeys(key for key in found if key not in stored), found, tolerance))
    near_ties = [change for change in of_metrics if weights and tolerance and _is_near_tie(change, again)]
    definitions = {
        "language": {"version": task.version, "fingerprint": task.fingerprint},
        "model": {"version": entry.model.version, "reference": entry.model.reference},
        "metric_versions": {name: rules.metrics[name] for name in settings.metrics or () if name not in unchecked},
        "splits": {name: {"digest": digest} for name, digest in task.digests.items()},
    }
    moved = [
        *changes(flat(definitions), comparison.definitions(result) | {"model.reference": result.model["reference"]}),
        *changes(flat(facts), flat(again.model_dump()), tolerance),
        *(change for change in of_metrics if change not in near_ties),
    ]
    with settings.applied():
        language = settings.load_language()
        moved += _proof_changes(run, result, language, predictor)
        moved += _counterexample_changes(run, again, result, language, predictor) if predictor is not None else []
    if weights is not None:
        moved += _seed_changes(run, weights)
    elsewhere = list(changes(entry.environments[run.environment], comparison.environment(result)))
    digests = None, result.model["digest"], code_digest(result.model)
    return Verdict(moved, near_ties, elsewhere, entry.model.digest not in digests, unchecked)


def _is_near_tie(change: Change, again: Run) -> bool:
    return any(
        change.what in (_label(row, "value"), _label(row, "stderr"))
        and agree(change.stored, change.found, NEAR_TIE * (row["stderr"] or 0))
        for row in again.metrics
        if row["name"].endswith("accuracy")
    )


def _seed_changes(run: Run, weights: Path) -> Iterator[Change]:
    from langbench.networks.weights import read_network

    if (network := read_network(weights)) is not None and network["seed"] != run.seed:
        yield Change("the seed of its weights", run.seed, network["seed"])


def _proof_changes(run: Run, result: Result, language: Language, predictor: Fitted | None) -> Iterator[Change]:
    if run.proof is None or run.proof.verdict == "unknown":
        return
    proof = found_again(run.proof, result, language, predictor)
    yield from changes({"proof": run.proof.verdict}, {"proof": proof and proof.verdict})
    if proof and proof.wrong_at is not None and (run.proof.wrong_at or 0) > LEEWAY * proof.wrong_at:
        yield Change("the length of its refutation", run.proof.wrong_at, proof.wrong_at)


def _counterexample_changes(
    run: Run, again: Run, result: Result, language: Language, predictor: Fitted
) -> Iterator[Change]:
    if run.counterexample is not None and not _is_wrong_on(run.counterexample, result, language, predictor):
        yield Change("wrong on its counterexample", True, False)
    if run.solved and again.counterexample is not None:
        stored = None if run.counterexample is None else len(run.counterexample.string)
        if stored is None or stored > LEEWAY * len(again.counterexample.string):
            yield Change("the length of its counterexample", stored, len(again.counterexample.string))


def _is_wrong_on(claimed: Counterexample, result: Result, language: Language, predictor: Fitted) -> bool:
    if not set(claimed.string) <= set(language.alphabet):
        return False
    threshold = result.info.get("threshold")
    probe = Probe(language, predictor, math.log(threshold) if threshold else -math.inf)
    probe.confirm(tuple(map(language.alphabet.index, claimed.string)))
    return probe.best is not None and probe.best["member"] == claimed.member


def _redefined(result: Result, rules: Rules) -> list[str]:
    """The metrics whose version has risen since the board was made. A ranked one must not have."""
    versions = result.info.get("metric_versions", {})
    risen = (name for name, version in rules.metrics.items() if versions.get(name, version) > version)
    return [name for name in risen if name not in rules.ranked_metrics]


def _metrics(run: Run, unchecked: list[str]) -> dict[str, Any]:
    rows = (row for row in run.metrics if row["name"] not in unchecked)
    return {_label(row, key): row.get(key) for row in rows for key in METRIC_KEYS[2:]}


def _label(row: MetricRow, key: str) -> str:
    return f"{row['name']} on {row['split']}, {key}"
