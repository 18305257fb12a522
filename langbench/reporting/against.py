"""Each metric against a swept setting, with a line for each model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median_low
from typing import Any, NamedTuple

from langbench.core.errors import InputError, suggest
from langbench.core.plain import option
from langbench.reporting.charts import Chart, Line, Mark, Spot
from langbench.reporting.figures import LINES, SPREAD
from langbench.reporting.folders import slug
from langbench.reporting.groups import Group, Key, Task, in_legend, natural
from langbench.reporting.labels import HASHES, SIZES, spelt
from langbench.reporting.marks import is_reach
from langbench.reporting.palette import Palette
from langbench.reporting.quantities import bounds, in_words, is_kl, with_unit
from langbench.reporting.selection import families, family_labels
from langbench.reporting.settings import Settings, signature, with_recipe, without
from langbench.reporting.statistics import over_seeds
from langbench.reporting.view import View

ABSENT = object()
LOG_FROM = 8  # the ratio of the greatest value to the least from which the axis is logarithmic
REACHES = "The median seed; a bar spans the seeds. At the top of the ladder, the reach may be longer."


class Point(NamedTuple):
    task: Task
    group: Group
    x: Any  # ABSENT if the model has no such setting


def against_settings(
    tasks: Sequence[Task], metrics: Sequence[str], palette: Palette, view: View
) -> Iterator[tuple[str, Chart]]:
    """For each key of `view.x`, a chart of each metric on each language on which it was swept."""
    for key in view.x:
        if key in view.select:
            raise InputError(f"--x {key}: --select keeps only one value of it")
        panels: dict[str, list[Point]] = defaultdict(list)
        for task in tasks:
            own = (Point(task, group, _value(task, group, key)) for group in task.groups if group.finished)
            panels[signature(_other_settings(task, key))] += own
        swept = [points for points in panels.values() if len({repr(p.x) for p in points if p.x is not ABSENT}) > 1]
        if not swept:
            raise InputError(f"--x {key}: {_why_not(key, tasks)}")
        for points in swept:
            first = points[0].task
            [label] = spelt([first.settings], [without(first.told, [key, *HASHES])], "language", view.names)
            stem = slug(first.settings["language.name"] if key in first.settings else first.stem)
            for found in filter(None, map(first.headline, metrics)):
                if (chart := _chart(points, key, found, label, palette, view)).lines:
                    yield f"{stem}--{slug(found[0])}_by_{slug(key.rpartition('.')[2])}", chart


def _value(task: Task, group: Group, key: str) -> Any:
    """A size is the one that the model had, where none was asked for."""
    value = {**task.settings, **with_recipe(group.settings)}.get(key, ABSENT)
    if key in SIZES and value in (None, ABSENT):
        return group.model.get(key.removeprefix("model.")) or ABSENT
    return value


def _other_settings(task: Task, key: str) -> Settings:
    """A language's hashes follow from its options."""
    return without(task.settings, [key, *HASHES]) if key in task.settings else task.settings


def _why_not(key: str, tasks: Sequence[Task]) -> str:
    known = {own for task in tasks for group in task.groups for own in (*task.settings, *group.settings)}
    if key in known:
        return "no language was run with more than one value of it"
    return f"no result has that setting; {suggest(key, [own for own in known if own.endswith(f'.{key}')] or known)}"


def _chart(points: list[Point], key: str, metric: Key, language: str, palette: Palette, view: View) -> Chart:
    xs = {point.group: point.x for point in points if point.group.values(metric)}
    varied = [*(SIZES if key in SIZES else [key]), *view.select]
    series = sorted(families(list(xs), varied), key=lambda groups: natural(groups[0].label))
    values = sorted({option("", x)[1:]: x for x in xs.values() if x is not ABSENT}.items(), key=lambda p: natural(p[0]))
    is_numeric = all(type(x) in (int, float) for _, x in values)
    places = {repr(x): x if is_numeric else place for place, (_, x) in enumerate(values)}
    lines, marks = [], []
    for groups, label in zip(series[:LINES], family_labels(series[:LINES], varied, view.names), strict=True):
        name, style = in_legend(label, groups), palette.style(min(groups, key=lambda group: natural(group.label)))
        if spots := sorted(_spot(places[repr(xs[g])], g, metric) for g in groups if xs[g] is not ABSENT):
            lines.append(Line(name, style | {"markersize": 4.5}, [spots]))
        else:
            marks.append(Mark(name, "y", _spot(0, groups[0], metric).y, colour=style["color"]))
    ticks, is_length = sorted(places.values()), is_reach(*metric[:2])
    strings = "" if is_length else f", on {points[0].task.in_words(metric[1])}"
    return Chart(
        title=f"{language}: {in_words(metric[0])} by {key.rpartition('.')[2].replace('_', ' ')}{strings}",
        caption=(REACHES if is_length else SPREAD)
        + (" A model without that setting is a level line." if marks else "")
        + (f" Each point has its own best {', '.join(view.select)}." if view.select else "")
        + (f" Drawn: {LINES} of {len(series)} models." if len(series) > LINES else ""),
        x_label=key,
        y_label=with_unit(metric[0]),
        lines=lines,
        marks=marks,
        log_x=is_numeric and bool(ticks) and 0 < LOG_FROM * ticks[0] <= ticks[-1],
        log_y=is_length or is_kl(metric[0]),
        categories=None if is_numeric else [text for text, _ in values],
        x_ticks=ticks,
        is_share=bounds(metric[0]) == (0, 1),
        y_ticks=points[0].task.rungs if is_length else (),
    )


def _spot(x: float, group: Group, metric: Key) -> Spot:
    values = group.values(metric)
    return Spot(x, median_low(values) if is_reach(*metric[:2]) else over_seeds(values).mean, min(values), max(values))
