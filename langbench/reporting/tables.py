"""A table, and its Markdown and CSV."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from langbench.core.plain import measured
from langbench.reporting.escaping import csv_table, markdown
from langbench.reporting.notes import Notes
from langbench.reporting.statistics import Difference, RankDifference, Successes, over_seeds

SEEDS = 10  # that a cell lists, at most
LEARNERS = "learners"  # the heading of a part, which goes without saying if there is no other


@dataclass(frozen=True, slots=True)
class Cell:
    text: str = ""
    value: float | str | None = None  # in full, to sort by and for CSV
    marks: str = ""  # of notes
    bold: bool = False
    note: str = ""  # in small print
    warning: str = ""
    seeds: str = ""  # each one's value, in small print under their mean
    ends: tuple[float, float] | None = None  # of its interval, for CSV

    @property
    def sort_key(self) -> str:
        """The value as text for a page's script. A sum's last digits depend on the Python, so they are left out."""
        return "" if self.value is None else self.value if isinstance(self.value, str) else f"{self.value:.9g}"


@dataclass(frozen=True)
class Column:
    title: str
    words: bool = False
    interval: bool = False  # whether CSV gives it the two ends of an interval as well
    better: str | None = None
    heading: str = ""  # in words, for people; CSV keeps the title

    @property
    def shown(self) -> str:
        return self.heading or self.title


@dataclass
class Table:
    name: str  # of its files
    title: str
    columns: list[Column]
    parts: dict[str, list[list[Cell]]]  # rows under a heading, which may be blank
    legend: str = ""
    footnotes: Notes = field(default_factory=Notes)

    def __post_init__(self) -> None:
        self.parts = {heading: rows for heading, rows in self.parts.items() if rows}

    def is_headed(self, heading: str) -> bool:
        """Whether a part's heading is worth a line."""
        return bool(heading) and list(self.parts) != [LEARNERS]

    @property
    def notes(self) -> list[str]:
        return [note for note in (self.legend, *self.footnotes.lines()) if note]

    @property
    def rows(self) -> list[list[Cell]]:
        return [row for rows in self.parts.values() for row in rows]


def words(text: str, marks: str = "") -> Cell:
    return Cell(text, text, marks=marks)


def count(value: int | None) -> Cell:
    return Cell() if value is None else Cell(f"{value:,}", value)


def figure(value: float | None) -> Cell:
    return Cell() if value is None else Cell(_shown(value), value)


def averaged(values: Sequence[float]) -> Cell:
    """The mean of the seeds, over each one's value."""
    texts, mean = list(map(_shown, values)), over_seeds(values).mean
    if len(values) == 1:
        return figure(mean)
    seeds = f"×{len(texts)}" if set(texts) == {_shown(mean)} else listed(texts, values)
    return Cell(_shown(mean), mean, seeds=seeds, note=f"by seed {', '.join(texts)}")


def listed(texts: Sequence[str], values: Sequence[float]) -> str:
    """Each seed's text. Where all are the same, it is given once; where there are many, only the least and greatest."""
    if len(texts) > 1 and len(set(texts)) == 1:
        return f"{texts[0]} ×{len(texts)}"
    if len(texts) > SEEDS:
        return f"{texts[values.index(min(values))]} to {texts[values.index(max(values))]}"
    return ", ".join(texts)


def counted(found: Successes | None) -> Cell:
    """Its value is the share of the seeds."""
    if found is None:
        return Cell()
    text, (low, high) = f"{found.count} of {found.seeds}", found.interval
    if found.seeds == 1:
        return Cell(text, float(found.count))
    return Cell(text, found.count / found.seeds, seeds=f"{low:.2g} to {high:.2g}", ends=(low, high))


def estimated(found: Difference | RankDifference) -> Cell:
    margin = found.margin if isinstance(found, Difference) and math.isfinite(found.mean) else None
    text = _shown(found.mean) + ("" if margin is None else f" ± {round(margin, 12):.2g}")
    ends = None if margin is None else (found.mean - margin, found.mean + margin)
    return Cell(text, found.mean, ends=ends)


def _shown(value: float) -> str:
    return "undefined" if math.isnan(value) else measured(value).replace("inf", "∞")


def as_markdown(table: Table) -> str:
    def line(cells: list[str]) -> str:
        return f"| {' | '.join(cells)} |"

    lines = [f"**{markdown(table.title)}**", "", line([markdown(column.shown) for column in table.columns])]
    lines.append(line([":--" if column.words else "--:" for column in table.columns]))
    for heading, rows in table.parts.items():
        if table.is_headed(heading):
            lines.append(line([f"*{heading}*", *[""] * (len(table.columns) - 1)]))
        lines += [line(list(map(_markdown_cell, row))) for row in rows]
    return "\n".join(lines + [f"\n{markdown(note)}" for note in table.notes]) + "\n"


def _markdown_cell(cell: Cell) -> str:
    text = f"**{markdown(cell.text)}**" if cell.bold else markdown(cell.text)
    return " ".join(filter(None, [text, cell.seeds and f"({markdown(cell.seeds)})", markdown(cell.marks)]))


def as_csv(table: Table) -> str:
    """A CSV file has nowhere for footnotes, so a last column has each row's in full."""

    def notes(row: list[Cell]) -> str:
        return "; ".join(
            f"{column.title}: {text}" if index else text
            for index, (column, cell) in enumerate(zip(table.columns, row, strict=True))
            for text in (cell.note, *table.footnotes.reasons(cell.marks))
            if text
        )

    def spread(row: list[Cell]) -> Iterator[object]:
        for column, cell in zip(table.columns, row, strict=True):
            yield cell.value
            if column.interval:
                yield from cell.ends or (None, None)

    header = [c.title + end for c in table.columns for end in (("", " low", " high") if c.interval else ("",))]
    if not any(table.parts):
        return csv_table([*header, "notes"], ([*spread(row), notes(row)] for row in table.rows))
    rows = [[*spread(row), heading, notes(row)] for heading, rows in table.parts.items() for row in rows]
    return csv_table([*header, "kind", "notes"], rows)
