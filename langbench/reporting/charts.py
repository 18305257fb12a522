"""A chart, or a grid of them, drawn as PDF and PNG."""

import io
import math
import textwrap
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from langbench.reporting.escaping import figure_text

TINY = 1e-9  # on a log axis, anything smaller is drawn on a line of its own
WIDTH, HEIGHT, LEFT, RIGHT, TITLE, BELOW, KEY = 4.8, 2.5, 0.78, 0.15, 0.17, 0.5, 0.16  # inches
PAGE, ACROSS, PLOT = 6.5, 3, 1.45  # a grid's width, its panels in a row, and the height of one
CHARACTERS = 66  # of a legend, across the figure
LEGEND: Any = {"frameon": False, "fontsize": 8, "labelspacing": 0.35, "handlelength": 2.6}
STYLE: Any = {
    "lines.linewidth": 1.3,
    "lines.markersize": 3.5,
    "font.size": 9,
    "pdf.fonttype": 42,
    "text.usetex": False,
    "text.parse_math": True,
    "savefig.bbox": None,
}


class Spot(NamedTuple):
    x: float
    y: float
    low: float
    high: float


@dataclass
class Line:
    label: str
    style: dict[str, Any]
    pieces: list[list[Spot]]  # drawn apart, under one key


@dataclass
class Mark:
    """A level, a place, or a shaded range of places."""

    label: str
    axis: Literal["x", "y"]
    start: float
    end: float | None = None
    colour: str = "#444444"


@dataclass(kw_only=True)
class Chart:
    title: str
    caption: str
    x_label: str
    y_label: str
    lines: list[Line]
    marks: list[Mark] = field(default_factory=list)
    log_x: bool = False
    log_y: bool = False
    categories: list[str] | None = None  # the names of x = 0, 1, ...
    x_ticks: Sequence[float] | None = None  # from end to end
    is_share: bool = False  # whether its axis runs from 0 to 1, whatever the values
    y_ticks: Sequence[float] = ()  # of a log axis of whole numbers, from end to end


@dataclass
class Grid:
    """Charts of one quantity, with one scale and one legend."""

    title: str
    caption: str
    charts: list[Chart]
    order: list[str]  # of the lines in the legend


class Scale:
    """Heights for values. Those that the axis cannot show get a line of their own, beyond its end."""

    def __init__(self, values: list[float], log: bool, ticks: Sequence[float] = ()) -> None:
        self.log, self.ticks, values = log, ticks, [*values, *ticks]
        plain = [self._raw(value) for value in values if math.isfinite(value) and not (log and value < TINY)]
        low, high = min(plain, default=0.0), max(plain, default=0.0)
        if log and not ticks:
            low, high = math.floor(low), max(math.ceil(high), math.floor(low) + 1)
        elif not log and low >= 0 and high <= 1 and high - low < 0.01:
            low, high = 0, 1  # so that a flat share is not magnified into noise
        gap = (high - low or 1) * 0.12
        self.low, self.high, self.under, self.over = low, high, low - gap, high + gap
        heights = set(map(self.height, values))
        self.extra = {self.under: "0" if ticks else "$<10^{-9}$" if log else "−∞", self.over: "∞"}
        self.extra = {height: label for height, label in self.extra.items() if height in heights}

    def height(self, value: float) -> float:
        if value == math.inf:
            return self.over
        return self.under if value == -math.inf or (self.log and value < TINY) else self._raw(value)

    def _raw(self, value: float) -> float:
        return math.log10(value) if self.log else value

    def apply(self, panel: Axes, most: int = 7) -> None:
        gap = self.over - self.high
        if self.ticks:
            ticks = {math.log10(tick): f"{tick:g}" for tick in self.ticks}
        elif self.log:
            powers = range(int(self.high), int(self.low) - 1, -math.ceil((self.high - self.low) / most))
            ticks = {float(power): f"$10^{{{power}}}$" for power in powers}
            if self.high - self.low <= 2 and self.low >= -3 and self.high <= 3:
                ticks = {p + math.log10(k): f"{k * 10**p:g}" for p in powers for k in (1, 2, 5)}
                ticks = {y: label for y, label in ticks.items() if y <= self.high}
        else:
            places = np.asarray(MaxNLocator(most - 1, steps=[1, 2, 5, 10]).tick_values(self.low, self.high)).tolist()
            ticks = {y: f"{y:.6g}" for y in places if self.low - gap / 3 <= y <= self.high + gap / 3}
        panel.set_yticks([*ticks, *self.extra], [*ticks.values(), *self.extra.values()])
        panel.set_ylim(min([self.low, *self.extra]) - gap / 2.5, max([self.high, *self.extra]) + gap / 2.5)
        for height in self.extra:
            edge = height + math.copysign(gap / 2, self.low - height)
            panel.axhline(edge, color="#888888", linewidth=0.6, linestyle=(0, (1, 2)))


def draw(chart: Chart | Grid) -> dict[str, bytes]:
    """By suffix. The same chart gives the same bytes."""
    files = {}
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = grid_figure(chart) if isinstance(chart, Grid) else chart_figure(chart)
        for suffix, metadata in ("png", {"Software": None}), ("pdf", {"CreationDate": None}):
            figure.savefig(file := io.BytesIO(), format=suffix, dpi=170, metadata=metadata)
            files[suffix] = file.getvalue()
    return files


def chart_figure(chart: Chart) -> Figure:
    """Laid out by hand, since a layout engine would draw everything three times."""
    names = [line.label for line in chart.lines] + [mark.label for mark in chart.marks]
    keys = [_wrapped(name, CHARACTERS) for name in names]
    columns = max(1, min(3, CHARACTERS // (max(map(len, keys), default=0) + 6)))
    title = _wrapped(chart.title, 60)
    below = BELOW + 0.1 + KEY * math.ceil(sum(key.count("\n") + 1 for key in keys) / columns)
    total = below + HEIGHT + 0.15 + TITLE * (title.count("\n") + 1)
    figure = Figure(figsize=(WIDTH, total))
    panel = figure.add_axes((LEFT / WIDTH, below / total, 1 - (LEFT + RIGHT) / WIDTH, HEIGHT / total))
    handles = _draw_chart(panel, chart, scale := _scale([chart]))
    scale.apply(panel)
    panel.set_title(title, loc="left", fontsize=9, y=1)
    panel.set(xlabel=figure_text(chart.x_label), ylabel=figure_text(chart.y_label))
    panel.yaxis.set_label_coords(-0.165, 0.5)
    figure.legend(handles, keys, loc="lower center", ncols=columns, **LEGEND)
    return figure


def grid_figure(grid: Grid) -> Figure:
    """As wide as a page's text. It has no title, since a paper gives it a caption."""
    count, first = len(grid.charts), grid.charts[0]
    across = 2 if count == 4 else min(count, ACROSS)
    down, scale = math.ceil(count / across), _scale(grid.charts)
    titles = [_wrapped(chart.title, 80 // across) for chart in grid.charts]
    above = 0.1 + TITLE * (max(title.count("\n") for title in titles) + 1)
    names = sorted({line.label for chart in grid.charts for line in chart.lines}, key=grid.order.index)
    names += dict.fromkeys(mark.label for chart in grid.charts for mark in chart.marks)
    room = int(CHARACTERS * PAGE / WIDTH) + 14
    keys = [_wrapped(name, room - 8) for name in names]
    columns = max(1, min(4, room // (max(map(len, keys), default=0) + 8)))
    below = 0.12 + KEY * math.ceil(sum(key.count("\n") + 1 for key in keys) / columns)
    row, width = above + PLOT + 0.25, (PAGE - LEFT) / across
    total = below + 0.22 + down * row
    figure = Figure(figsize=(PAGE, total))
    handles: dict[str, Any] = {}
    for index, (chart, title) in enumerate(zip(grid.charts, titles, strict=True)):
        x, y = LEFT + index % across * width, total - (index // across + 1) * row + 0.25
        panel = figure.add_axes((x / PAGE, y / total, (width - RIGHT) / PAGE, PLOT / total))
        drawn = _draw_chart(panel, chart, scale)
        handles |= dict(
            zip([*(line.label for line in chart.lines), *(m.label for m in chart.marks)], drawn, strict=True)
        )
        scale.apply(panel, most=6)
        if chart.x_ticks and across > 2:  # there is room for only every other
            panel.set_xticks(chart.x_ticks[:: -math.ceil(len(chart.x_ticks) / 4)])
        panel.tick_params(labelsize=8, labelleft=index % across == 0)
        panel.set_title(title, loc="left", fontsize=8.5, y=1)
    figure.supxlabel(figure_text(first.x_label), x=0.5 + LEFT / PAGE / 2, y=(below + 0.03) / total, fontsize=9)
    figure.supylabel(figure_text(first.y_label), x=0.012, y=1 - (down * row + above - 0.25) / 2 / total, fontsize=9)
    figure.legend([handles[name] for name in names], keys, loc="lower center", ncols=columns, **LEGEND)
    return figure


def _scale(charts: Sequence[Chart]) -> Scale:
    spots = [spot for chart in charts for line in chart.lines for piece in line.pieces for spot in piece]
    levels = [mark.start for chart in charts for mark in chart.marks if mark.axis == "y"]
    ends = [0.0, 1.0] if charts[0].is_share else []
    return Scale([*(y for spot in spots for y in spot[1:]), *levels, *ends], charts[0].log_y, charts[0].y_ticks)


def _draw_chart(panel: Axes, chart: Chart, scale: Scale) -> list[Any]:
    """Draw the lines and then the marks, and give a legend's handle for each."""
    handles = [_draw_line(panel, line, scale) for line in chart.lines]
    handles += [_draw_mark(panel, mark, scale) for mark in chart.marks]
    _x_axis(panel, chart)
    panel.spines[["top", "right"]].set_visible(False)
    panel.grid(axis="y", alpha=0.25)
    return handles


def _draw_line(panel: Axes, line: Line, scale: Scale) -> Any:
    for piece in line.pieces:
        xs, (ys, lows, highs) = [s.x for s in piece], ([scale.height(s[i]) for s in piece] for i in (1, 2, 3))
        if lows != highs:
            panel.vlines(xs, lows, highs, color=line.style["color"], linewidth=2.5, alpha=0.25)
        is_unseen = len(piece) == 1 and not line.style["marker"]
        style: dict[str, Any] = line.style | {"marker": "x"} if is_unseen else line.style
        (handle,) = panel.plot(xs, ys, **style)
    return handle


def _draw_mark(panel: Axes, mark: Mark, scale: Scale) -> Any:
    if mark.end is not None:
        return panel.axvspan(mark.start, mark.end, color="#E8EBEE", linewidth=0, zorder=0)
    if mark.axis == "x":
        return panel.axvline(mark.start, color=mark.colour, linewidth=1, linestyle="-.", zorder=1)
    return panel.axhline(scale.height(mark.start), color=mark.colour, linewidth=1, linestyle="--", zorder=1)


def _x_axis(panel: Axes, chart: Chart) -> None:
    if chart.categories is not None:
        names = [_wrapped(name, 60 // len(chart.categories) + 1).partition("\n")[0] for name in chart.categories]
        panel.set_xticks(range(len(names)), names, fontsize=8)
        panel.set_xlim(-0.5, len(names) - 0.5)
    elif chart.log_x:
        panel.set_xscale("log", base=2)
        if chart.x_ticks:
            panel.set_xticks(chart.x_ticks[:: math.ceil(len(chart.x_ticks) / 8)])
            panel.set_xlim(chart.x_ticks[0] / 1.3, chart.x_ticks[-1] * 1.3)
        panel.xaxis.set_major_formatter("{x:g}")
        panel.xaxis.set_minor_locator(NullLocator())
    elif chart.x_ticks:
        panel.set_xticks(chart.x_ticks[:: math.ceil(len(chart.x_ticks) / 8)])
        panel.xaxis.set_major_formatter("{x:g}")
    else:
        panel.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
        panel.xaxis.set_major_formatter("{x:,.0f}")


def _wrapped(text: str, width: int) -> str:
    return "\n".join(map(figure_text, textwrap.wrap(text, width, max_lines=3, placeholder=" …"))) or " "
