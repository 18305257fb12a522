"""What the report draws of a task."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from typing import Any

from langbench.reporting.charts import Chart, Line, Mark, Spot
from langbench.reporting.groups import Group, Key, Task, in_legend, natural
from langbench.reporting.labels import SIZES
from langbench.reporting.palette import Palette
from langbench.reporting.quantities import in_words, is_kl, with_unit
from langbench.reporting.runs import code_floor, learning_curve, read_run
from langbench.reporting.selection import families, family_labels
from langbench.reporting.state_figure import state_charts
from langbench.reporting.statistics import over_seeds
from langbench.reporting.view import View
from langbench.results.result import SplitRecord
from langbench.results.trials import INCOMPARABLE, are_validated_alike

LINES, REFERENCES, CURVES = 12, 3, 5  # at most, in one chart: of learners, of references, and of one model's seeds
BY_POSITION = "answer_by_position", "next_set_by_position"  # the first that has values is a main figure
BY_LENGTH = {"kl_by_length": "kl_per_token", "recognition_by_length": "recognition_accuracy"}
LENGTH = "Length of the string"
FEATURES = {"position": "length of the prefix", "kind": "kind of non-member", "place": "place of the first error"}
SPREAD = "Means over seeds; a bar spans the seeds."
CLIMBS = (
    f"A line for each of a model's first {CURVES} seeds. It ends where the seed solves almost nothing. "
    "Lines are moved a little sideways, so that none hides another."
)


@dataclass
class Sketch:
    """A task's charts. `ordered` is its groups, best first."""

    task: Task
    ordered: Sequence[Group]
    palette: Palette
    view: View

    @cached_property
    def shown(self) -> list[Group]:
        """With their curves and breakdowns, which are read only now."""
        groups = [rivals[0] for rivals in few([[group] for group in self.ordered if group.finished])]
        return [replace(g, runs=[read_run(r.path, True) if r.status == "ok" else r for r in g.runs]) for g in groups]

    def main_charts(self) -> Iterator[tuple[str, Chart]]:
        for name in "solved_by_length", *BY_LENGTH:
            if (chart := self.by_length(name, {group: in_legend(group.label, [group]) for group in self.shown})).lines:
                yield name, chart
        yield from islice(chain.from_iterable(self._breakdowns([name]) for name in BY_POSITION), 1)
        if (key := self.task.headline("kl_per_token")) and self._has_swept_width:
            yield from self._by_width(key, "kl_by_width")
        if any(code_floor(run) for run in self.task.runs):
            yield from self._by_width(("kl_per_string", "natural", None), "kl_per_string_by_width")
        yield from state_charts(self.task, self.ordered, [*SIZES, *self.view.select], self.palette, self.view.names)
        yield from self._learning()

    def breakdowns(self) -> Iterator[tuple[str, Chart]]:
        measured = dict.fromkeys(key[0] for key in self._sliced)
        main = [name for name in BY_POSITION if name in measured][:1]
        return self._breakdowns([name for name in measured if name not in (*BY_LENGTH, *main)])

    @property
    def _has_swept_width(self) -> bool:
        found = families(self.ordered, [*SIZES, *self.view.select])
        return any(len({group.model.get("hidden_size") for group in family if group.finished}) > 1 for family in found)

    def _breakdowns(self, metrics: Sequence[str]) -> Iterator[tuple[str, Chart]]:
        found: dict[tuple[str, str], dict[str, list[Key]]] = defaultdict(lambda: defaultdict(list))
        for key in self._sliced:
            if key[0] in metrics:
                found[key[0], _parts(key)[0]][key[1]].append(key)
        for (metric, feature), by_split in found.items():
            keys = by_split[split := self.task.hardest(by_split)]
            middles = [_middle(key) for key in keys]
            places = {
                key: x if None not in middles else i for i, (key, x) in enumerate(zip(keys, middles, strict=True))
            }
            categories = [_parts(key)[1] for key in keys] if None in middles else None
            across = FEATURES.get(feature, feature.replace("_", " "))
            title = f"{in_words(metric.partition('_by_')[0])} by {across}, on {self.task.in_words(split)}"
            legend = {group: in_legend(group.label, [group]) for group in self.shown}
            chart = self._chart(metric, places, legend, title, across.capitalize(), categories=categories)
            if metric in BY_POSITION:
                chart = replace(chart, marks=self._trained, is_share=True)
            if len(keys) > 1:
                yield metric if metric.endswith(feature) else f"{metric}-{feature}", chart

    @cached_property
    def _sliced(self) -> list[Key]:
        keys = (key for group in self.shown for key in group.rows if key[2] is not None and group.values(key))
        return list(dict.fromkeys(keys))

    def by_length(self, name: str, legend: Mapping[Group, str]) -> Chart:
        """The chart of that name, of those of the groups `shown` that are in the legend. It may have no lines."""
        return self._climbs(legend) if name == "solved_by_length" else self._by_length(name, BY_LENGTH[name], legend)

    def _climbs(self, legend: Mapping[Group, str]) -> Chart:
        climbs = {
            group: [rungs for run in group.finished if (rungs := run.info.get("ladder", {}).get("rungs"))][:CURVES]
            for group in legend
        }
        lines, count = [], sum(map(len, climbs.values()))
        shifts = (2 ** (0.4 * ((index + 0.5) / count - 0.5)) for index in range(count))
        for group, seeds in climbs.items():
            pieces = [
                [Spot(rung["length"] * shift, *[rung["solved"]] * 3) for rung in rungs]
                for rungs, shift in zip(seeds, shifts, strict=False)
            ]
            if pieces:
                style = self.palette.style(group) | {"linewidth": 1, "markersize": 4, "markevery": [-1]}
                lines.append(Line(legend[group], style, pieces))
        return Chart(
            title=f"{self.task.label}: {in_words('solved')} by length",
            caption=CLIMBS + self._left_out,
            x_label=LENGTH,
            y_label=with_unit("solved"),
            lines=lines,
            marks=[replace(mark, start=max(mark.start, 1)) for mark in self._trained],
            log_x=True,
            x_ticks=self.task.rungs,
            is_share=True,
        )

    @property
    def _trained(self) -> list[Mark]:
        seen = [lengths for group in self.shown for run in group.runs if (lengths := run.info.get("train_lengths"))]
        return [Mark("training lengths", "x", min(s["min"] for s in seen), max(s["max"] for s in seen))] if seen else []

    @property
    def _left_out(self) -> str:
        return _of(len(self.shown), sum(bool(group.finished) for group in self.ordered))

    def _by_length(self, metric: str, whole: str, legend: Mapping[Group, str]) -> Chart:
        keys = [key for key in self._sliced if key[0] == metric and _middle(key) is not None]
        splits = _side_by_side({key[1]: self.task.splits.get(key[1], {}) for key in keys})
        places = {key: _middle(key) for key in keys if key[1] in splits}
        if not places:  # without the breakdown, each window is one point
            windows = {name: split for name, split in self.task.splits.items() if split.get("lengths")}
            splits = _side_by_side(windows)
            places = {(whole, name, None): sum(self.task.lengths(name) or ()) / 2 for name in splits}
        chart = self._chart(metric, places, legend, f"{in_words(whole)} by length", LENGTH, marks=self._trained)
        chart.caption += " Each point is at the middle of its range of lengths."
        return chart

    def _chart(
        self, metric: str, places: dict[Key, Any], legend: Mapping[Group, str], title: str, x_label: str, **rest: Any
    ) -> Chart:
        lines = []
        for group, label in legend.items():
            if spots := sorted(spot for key, x in places.items() if (spot := _spot(group, key, x))):
                lines.append(Line(label, self.palette.style(group), [spots]))
        if rest.get("categories"):  # side by side, since nothing lies between two categories
            for index, line in enumerate(lines):
                line.pieces = [[s._replace(x=s.x + 0.7 * ((index + 0.5) / len(lines) - 0.5)) for s in line.pieces[0]]]
                line.style |= {"linestyle": "", "marker": line.style["marker"] or "x", "markersize": 4.5}
        return Chart(
            title=f"{self.task.label}: {title}",
            caption=SPREAD + self._left_out,
            x_label=x_label,
            y_label=with_unit(metric.partition("_by_")[0]),
            lines=lines,
            log_y=is_kl(metric),
            **rest,
        )

    def _by_width(self, key: Key, name: str) -> Iterator[tuple[str, Chart]]:
        sized = [group for group in self.ordered if group.model.get("hidden_size") and group.values(key)]
        varied = [*SIZES, *self.view.select]
        every = families(sized, varied)
        series = few(every)
        lines, marks = [], []
        for groups, label in zip(series, family_labels(series, varied, self.view.names), strict=True):
            style = self.palette.style(min(groups, key=lambda group: natural(group.label)))
            spots = sorted(spot for group in groups if (spot := _spot(group, key, group.model.get("hidden_size") or 0)))
            style |= {"marker": style["marker"] or "*", "markersize": 8 if groups[0].model["reference"] else 4.5}
            lines.append(Line(in_legend(label, groups), style, [spots]))
            if groups[0].model["reference"] and spots:
                marks.append(Mark(f"width of {label}: {spots[0].x:,}", "x", spots[0].x, colour=style["color"]))
                # A floor is in nats a string, so it has no place among nats a token.
                if key[0] == "kl_per_string" and (floor := code_floor(groups[0].finished[0])):
                    marks.append(Mark(f"floor of its code: {floor:.3g}", "y", floor, colour="#B00020"))
        if least := max((run.info.get("least_width") or 0 for run in self.task.runs), default=0):
            marks.append(Mark(f"too narrow to be exact: under {least:,}", "x", min(1, least / 2), least))
        for group in [group for group in self.ordered if group.is_floor and group.values(key)][:1]:
            level, colour = over_seeds(group.values(key)).mean, self.palette.style(group)["color"]
            marks.append(Mark(in_legend(group.label, [group]), "y", level, colour=colour))
        if lines:
            yield (
                name,
                Chart(
                    title=f"{self.task.label}: {in_words(key[0])} by width, on {self.task.in_words(key[1])}",
                    caption=SPREAD
                    + (f" Each width has its own best {', '.join(self.view.select)}." if self.view.select else "")
                    + _of(len(series), len(every)),
                    x_label="Width (hidden size)",
                    y_label=with_unit(key[0]),
                    lines=lines,
                    marks=marks,
                    log_x=True,
                    log_y=True,
                ),
            )

    def _learning(self) -> Iterator[tuple[str, Chart]]:
        lines = []
        for group in self.shown:
            # The loss before any step would flatten the rest.
            curves = [[point for point in learning_curve(run) if point[0]] for run in group.finished[:CURVES]]
            pieces = [[Spot(tokens, loss, loss, loss) for tokens, loss in curve] for curve in curves if curve]
            pieces = [[spot for spot in piece if not math.isnan(spot.y)] for piece in pieces]
            if pieces:
                style = self.palette.style(group) | {"linewidth": 0.9, "markevery": [-1]}
                lines.append(Line(in_legend(group.label, [group]), style, pieces))
        trains = [group.finished[0].train for group in self.shown if learning_curve(group.finished[0])]
        is_mixed = not are_validated_alike(trains, self.task.runs[0].protocol)
        if lines:
            yield (
                "learning",
                Chart(
                    title=f"{self.task.label}: learning curves",
                    caption=f"A line for each of a model's first {CURVES} seeds, from its first validation in training."
                    + (f" {INCOMPARABLE.capitalize()}." if is_mixed else "")
                    + self._left_out,
                    x_label="Training tokens",
                    y_label="Validation loss",
                    lines=lines,
                ),
            )


def few(series: Sequence[list[Group]]) -> list[list[Group]]:
    """As many as can be told apart: each model's best first, then its second best. In the order of their names."""
    turns: Counter[str] = Counter()
    ranked = []
    for groups in series:
        ranked.append((turns[groups[0].model["name"]] if not groups[0].is_floor else -1, groups))
        turns[groups[0].model["name"]] += 1
    fair = [groups for _, groups in sorted(ranked, key=lambda pair: pair[0])]
    kept = [g for g in fair if not g[0].model["reference"]][:LINES] + [g for g in fair if g[0].model["reference"]][
        :REFERENCES
    ]
    return sorted(
        kept, key=lambda groups: (groups[0].model["reference"], groups[0].is_surface, natural(groups[0].label))
    )


def _side_by_side(splits: dict[str, SplitRecord]) -> list[str]:
    """Windows that do not overlap, those drawn from p first; or else any one split."""
    kept: dict[str, list[int]] = {}
    for name, split in sorted(splits.items(), key=lambda pair: pair[1].get("source") is not None):
        if (own := split.get("lengths")) and all(own[0] > high or own[1] < low for low, high in kept.values()):
            kept[name] = own
    return list(kept) or list(splits)[:1]


def _spot(group: Group, key: Key, x: float) -> Spot | None:
    values = group.values(key)
    if not values or math.isnan(mean := over_seeds(values).mean):
        return None
    return Spot(x, mean, min(values), max(values))


def _parts(key: Key) -> tuple[str, str]:
    feature, _, part = (key[2] or "").rpartition("=")
    return feature or "slice", part


def _middle(key: Key) -> float | None:
    found = re.fullmatch(r"(-?\d{1,15})(?:-(-?\d{1,15}))?", _parts(key)[1])
    return (int(found[1]) + int(found[2] or found[1])) / 2 if found else None


def _of(shown: int, total: int) -> str:
    return f" Drawn: {shown} of {total:,} rows, each model's best on test first." if shown < total else ""
