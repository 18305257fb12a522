"""What an entry keeps of a result."""

import math
from collections.abc import Sequence
from typing import Any

from langbench.leaderboard.entries import METRIC_KEYS, Run, Slot
from langbench.leaderboard.rules import Rules
from langbench.leaderboard.scales import ReachScale, SolvedScale
from langbench.leaderboard.scores import run_score
from langbench.reporting.overlap import overlaps_of
from langbench.reporting.runs import learning_curve
from langbench.results.result import Result

CURVE_POINTS = 12


def run_of(result: Result, slot: Slot, environment: int) -> Run:
    """A result as an entry's run, as yet without its test scores."""
    return Run.of(
        dict(zip(("task", "trial", "seed"), slot, strict=True))
        | {"status": result.status}
        | ({"reason": result.reason} if result.reason else {})
        | {key: result.model.get(key) for key in ("hidden_size", "parameters")}
        | {"validation_score": result.info.get("validation_score"), "environment": environment}
    )


def with_scores(run: Run, result: Result, metrics: Sequence[str], rules: Rules) -> Run:
    """A run of the chosen trial, with what its result has of these metrics, and how it trained and failed."""
    rows = [row for row in result.metrics if row["name"] in metrics and "slice" not in row]
    training, scale = result.info.get("model", {}), rules.scales[run.task]
    found: dict[str, Any] = {"curve": _thinned(learning_curve(result)), "overlaps": overlaps_of(result)}
    if ladder := result.info.get("ladder"):
        found["solved"] = {rung["length"]: rung["solved"] for rung in ladder["rungs"]}
        found["stopped"] = ladder.get("stopped") or (isinstance(scale, SolvedScale) and ladder.get("cut"))
    if isinstance(scale, ReachScale) and (wrong := result.counterexample) and "member" in wrong:
        found["counterexample"] = {"string": wrong["string"], "member": wrong["member"]}
    return Run.of(
        run.model_dump(exclude_unset=True)
        | {"metrics": [list(map(row.get, METRIC_KEYS)) for row in rows]}
        | {"tokens_to_solve": training.get("tokens_to_solve")}
        | {key: value for key, value in found.items() if value}
    )


def passed_over(run: Run, result: Result, rules: Rules) -> Run:
    """A run of a trial that validation did not choose, with what it would have scored."""
    if run.status != "ok" or not rules.is_scored(run.task):
        return run
    scored = with_scores(run, result, rules.ranked_metrics, rules)
    return run.model_copy(update={"would_score": run_score(scored, rules)})


def _thinned(curve: Sequence[tuple[float, float]]) -> dict[str, list[float]] | None:
    """Evenly spaced points that end with the last. That of the untrained model would flatten the rest."""
    points = [(tokens, loss) for tokens, loss in curve[1:] if math.isfinite(loss)]
    kept = points[:: -(1 + len(points) // CURVE_POINTS)][::-1]
    if len(kept) < 2:
        return None
    return {"tokens": [tokens for tokens, _ in kept], "loss": [float(f"{loss:.5g}") for _, loss in kept]}
