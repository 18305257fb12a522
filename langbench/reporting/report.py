"""A report: its page, figures and tables, as the contents of files."""

import base64
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice

from langbench.core.errors import InputError, suggest
from langbench.core.plain import option
from langbench.reporting import summaries
from langbench.reporting.against import against_settings
from langbench.reporting.charts import Chart, Grid, draw
from langbench.reporting.counterexamples import Finding, counterexample_table, findings
from langbench.reporting.escaping import csv_table, one_line
from langbench.reporting.figures import Sketch
from langbench.reporting.filters import described
from langbench.reporting.folders import slug
from langbench.reporting.frames import GROUP, POOLED, group_cells, pooled_rows
from langbench.reporting.groups import Group, Task, directions
from langbench.reporting.labels import numbered
from langbench.reporting.latex_tables import as_latex
from langbench.reporting.lineup import Entrant, entrants, settings_note
from langbench.reporting.pages import render
from langbench.reporting.palette import Palette
from langbench.reporting.panels import panels
from langbench.reporting.ranking import Ranking
from langbench.reporting.runs import Better
from langbench.reporting.tables import Table, as_csv, as_markdown
from langbench.reporting.view import View

PAGE = "index.html"
WRITERS = {"md": as_markdown, "csv": as_csv, "tex": as_latex}
METRICS = "reach", "solved", "kl_per_token", "recognition_accuracy", "answer_accuracy"
PICKING = "seed", "id", "status"  # the filters that choose among the runs of one row
# On the page: languages, rows in each part of a table, and counterexamples for each language.
MOST_SECTIONS, MOST_ROWS, MOST_FINDINGS = 24, 60, 20
FIGURES, MANY_RUNS, FEW_FIGURES = 120, 1000, 16  # drawing is the slowest step, so a large report draws less


@dataclass
class Picture:
    name: str
    chart: Chart | Grid
    png: str  # in base64


@dataclass
class Section:
    """A task's part of the page."""

    task: Task
    name: str
    rankings: list[Ranking]
    strings_met: Table
    tables: list[tuple[Table, Table]] = field(default_factory=list)  # scores and differences
    figures: list[Picture] = field(default_factory=list)
    breakdowns: list[Picture] = field(default_factory=list)
    is_cut: bool = False  # whether it has figures that were not drawn

    @property
    def ordered(self) -> list[Group]:
        return self.rankings[0].ordered if self.rankings else self.task.groups

    @property
    def findings(self) -> list[Finding]:
        return findings(self.ordered)

    @property
    def shared(self) -> list[str]:
        """The settings that are the same in every row."""
        first, *rest = (group.settings for group in self.task.groups)
        same = {k: v for k, v in first.items() if all(k in other and other[k] == v for other in rest)}
        return [option(key, value) for key, value in {**self.task.settings, **same}.items() if key != "reference"]


def report_files(tasks: list[Task], view: View, metrics: Sequence[str], warnings: list[str]) -> dict[str, bytes]:
    """The contents of each file of a report, by its name. Any further warnings are added to `warnings`."""
    better = directions(tasks)
    metrics = _chosen(metrics, list(better))
    sections, filters = [], described(view.only, view.exclude)

    def note(some: Sequence[Task]) -> str:
        """What the labels of these tasks leave unsaid. Seeds that were picked must be owned up to."""
        picked = described(
            *({key: given[key] for key in given if key in PICKING} for given in (view.only, view.exclude))
        )
        said = [settings_note(some, view.select), *([f"Runs were picked by {picked}."] if picked else [])]
        return " ".join([*said, *(f"On {task.label}, {text}." for task in some for text in task.caveats)])

    for task, name in zip(tasks, numbered([slug(task.stem) for task in tasks], "-"), strict=True):
        rankings = [Ranking(task, key, better[key[0]]) for key in map(task.headline, metrics) if key]
        sections.append(section := Section(task, name, rankings, summaries.strings_met(task, f"{name}--test-strings")))
        for ranking in rankings:
            stem = f"{name}--{slug(ranking.key[0])}"
            section.tables.append(
                (summaries.scores(ranking, stem, note([task])), summaries.comparisons(ranking, f"{stem}--pairs"))
            )
    by_metric = {m: [r for s in sections[:MOST_SECTIONS] for r in s.rankings if r.key[0] == m] for m in metrics}
    lineup = entrants(tasks[:MOST_SECTIONS], view.select, view.names)
    overviews = [
        table
        for metric, found in by_metric.items()
        for make, end in ((summaries.overview, ""), (summaries.successes, "--seeds"))
        if found and (table := make(found, lineup, slug(metric) + end, note([ranking.task for ranking in found])))
    ]
    choices = summaries.choices(tasks, view.select) if view.select else None
    failures = summaries.failures(tasks)
    tables = [*overviews, *(table for section in sections for pair in section.tables for table in pair)]
    tables += [section.strings_met for section in sections]
    tables = [table for table in (*tables, choices, failures, counterexample_table(tasks)) if table and table.rows]
    texts: dict[str, str] = {}
    for table, name in zip(tables, numbered([table.name for table in tables], "-"), strict=True):
        table.name = name
        texts |= {f"tables/{name}.{end}": write(table) for end, write in WRITERS.items()}
    texts["results.csv"] = csv_table([*GROUP, *POOLED], _long_rows(tasks, better))
    statuses = Counter(run.status for task in tasks for run in task.runs)
    budget = FIGURES if statuses.total() <= MANY_RUNS else FEW_FIGURES
    grids: list[Picture] = []
    swept: list[Picture] = []
    palette = Palette(lineup)
    files = dict(_illustrate(sections[:MOST_SECTIONS], grids, lineup, palette, view, budget, warnings))
    charts = list(islice(against_settings(tasks[:MOST_SECTIONS], metrics, palette, view), budget))
    for name, (_, chart) in zip(numbered([stem for stem, _ in charts], "-"), charts, strict=True):
        files |= _drawn(name, chart, swept)
    texts[PAGE] = render(
        "report.html",
        statuses=statuses,
        tasks=tasks,
        sections=sections[:MOST_SECTIONS],
        overviews=overviews if len(sections) > 1 else [],
        grids=grids if len(sections) > 1 else [],
        swept=swept,
        filters=filters,
        choices=choices,
        failures=failures,
        warnings=list(map(one_line, warnings)),
        most={"rows": MOST_ROWS, "findings": MOST_FINDINGS, "figures": budget},
    )
    return files | {name: text.encode(errors="replace") for name, text in texts.items()}


def _long_rows(tasks: Sequence[Task], better: dict[str, Better]) -> Iterator[tuple[object, ...]]:
    for task in tasks:
        for group in task.groups:
            names = group_cells(task, group)
            yield from (names + row for row in pooled_rows(group, better))


def _chosen(asked: Sequence[str], measured: Sequence[str]) -> list[str]:
    for name in asked:
        if name not in measured:
            raise InputError(f"--metric {name}: no result has it for a whole split; {suggest(name, measured)}")
    return list(dict.fromkeys(asked)) or [name for name in METRICS if name in measured] or list(measured[:3])


def _illustrate(
    sections: Sequence[Section],
    grids: list[Picture],
    lineup: Sequence[Entrant],
    palette: Palette,
    view: View,
    budget: int,
    warnings: list[str],
) -> Iterator[tuple[str, bytes]]:
    """Yield the files of the grids, and of up to `budget` other figures. All main ones come before any breakdown."""
    sketches = {section.name: Sketch(section.task, section.ordered, palette, view) for section in sections}
    with _warning_of("the figures of all tasks", warnings):
        for name, grid in panels(list(sketches.values()), lineup):
            yield from _drawn(name, grid, grids)
    work = [(s, s.figures, sketches[s.name].main_charts()) for s in sections]
    work += [(s, s.breakdowns, sketches[s.name].breakdowns()) for s in sections]
    names: list[str] = []
    for section, pictures, charts in work:
        if len(names) == budget:
            section.is_cut = True
            continue
        with _warning_of(f"figures of {section.task.label}", warnings):
            for stem, chart in charts:
                if len(names) == budget:
                    section.is_cut = True
                    break
                names = numbered([*names, f"{section.name}--{slug(stem)}"], "-")
                yield from _drawn(names[-1], chart, pictures)


def _drawn(name: str, chart: Chart | Grid, pictures: list[Picture]) -> Iterator[tuple[str, bytes]]:
    files = draw(chart)
    pictures.append(Picture(name, chart, base64.b64encode(files["png"]).decode()))
    yield from ((f"figures/{name}.{suffix}", data) for suffix, data in files.items())


@contextmanager
def _warning_of(what: str, warnings: list[str]) -> Iterator[None]:
    """A figure reads its results again, and by then one may be gone."""
    try:
        yield
    except InputError as error:
        warnings += {f"{what} are missing: {error}"} - set(warnings)
