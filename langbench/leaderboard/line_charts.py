"""Small charts with a line for each seed, as coordinates from 0 to 100, so that a page needs no plotting library."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from langbench.leaderboard.cells import millions
from langbench.leaderboard.entries import Run
from langbench.leaderboard.rules import Rules
from langbench.leaderboard.scales import ReachScale

Points = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Chart:
    title: str
    lines: dict[int, str]  # each seed's SVG points, by its place among the seeds
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


def length_chart(runs: Sequence[Run], rules: Rules) -> Chart | None:
    scale, lengths = rules.scales[runs[0].task], {length for run in runs for length in run.solved}
    if not lengths or not isinstance(scale, ReachScale):
        return None
    lines = [[(math.log2(length), share) for length, share in run.solved.items()] for run in runs]
    x_ticks = {math.log2(length): str(length) for length in sorted(lengths.union(scale.rungs))}
    return _chart("The share solved, against length", lines, x_ticks, {0: "0", 0.5: "0.5", 1: "1"})


def training_chart(runs: Sequence[Run]) -> Chart | None:
    lines = [list(zip(run.curve.tokens, run.curve.loss, strict=False)) if run.curve else [] for run in runs]
    if not any(lines):
        return None
    tokens, losses = zip(*(point for line in lines for point in line), strict=True)
    x_ticks = {0: "0", max(tokens): f"{millions(max(tokens))} M"}
    y_ticks = {loss: f"{loss:.4g}" for loss in (min(losses), max(losses))}
    return _chart("The validation loss, against tokens", lines, x_ticks, y_ticks)


def _chart(title: str, lines: Sequence[Points], x_ticks: Mapping[float, str], y_ticks: Mapping[float, str]) -> Chart:
    """The outer ticks are the ends of each axis."""

    def along(value: float, ticks: Mapping[float, str]) -> float:
        return round(100 * (value - min(ticks)) / (max(ticks) - min(ticks) or 1), 1)

    return Chart(
        title,
        {
            place: " ".join(f"{along(x, x_ticks):g},{along(y, y_ticks):g}" for x, y in line)
            for place, line in enumerate(lines)
            if line
        },
        [(along(x, x_ticks), label) for x, label in x_ticks.items()],
        [(along(y, y_ticks), label) for y, label in y_ticks.items()],
    )
