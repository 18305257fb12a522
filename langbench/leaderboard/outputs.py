"""What is built from the entries: the rows, the dataset card and the page. The same entries give the same bytes."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from langbench.core.errors import InputError
from langbench.core.files import digest, read_lines, write_text
from langbench.leaderboard.board import Board
from langbench.leaderboard.captions import help_in, help_note
from langbench.leaderboard.cells import seed_score
from langbench.leaderboard.entries import Entry
from langbench.leaderboard.heat_map import heat_map
from langbench.leaderboard.layout import EntryLine, Layout, lay_out
from langbench.leaderboard.rules import Rules
from langbench.leaderboard.scores import SURE_DIGITS
from langbench.reporting.escaping import csv_table, markdown, markdown_table
from langbench.reporting.marks import tags
from langbench.reporting.overlap import in_a_cell
from langbench.reporting.pages import render
from langbench.reporting.tables import Cell
from langbench.results.result import MetricRow

DATASET, CARD, PAGE = "scores.csv", "README.md", "index.html"
FEATURES = {
    "model": ("string", "the entry's name"),
    "reference": ("bool", "whether it was built from the language, not learned"),
    "task": ("string", "the language, with any options that the suite sets"),
    "seed": ("int64", "of the initial weights and the training strings"),
    "status": ("string", "ok, failed or unsupported; a run that is not ok has one row, with no value"),
    "metric": ("string", "its name"),
    "split": ("string", "the test strings"),
    "value": ("float64", "may be infinite; null where the metric is undefined"),
    "stderr": ("float64", "over the test strings; 0 if the value is exact"),
}
HELP = {"help": ("string", "what the learner was given beyond strings of the training lengths; null if nothing")}
SCORES = {
    "score": (
        "float64",
        "what the run scores on its task, from 0 to 1. Each of its rows repeats it, so average one row a run",
    ),
    "tokens_to_solve": ("int64", "the tokens spent until it solved the training lengths; null if no check found that"),
    "proof": ("string", "proved, refuted or unknown; null if none was tried"),
}
OVERLAP = {"overlap": ("string", "how much of the split is in the training or validation file; null if it is little")}
Features = dict[str, tuple[str, str]]  # each column's type, and what it holds


def outputs(rules: Rules, entries: Sequence[Entry]) -> dict[str, str]:
    """Each file's name and text."""
    layout, note = lay_out(entries, rules), help_note(rules)
    has_overlap = any(run.overlaps for entry in entries for run in entry.runs)
    features = FEATURES | (HELP if note else {}) | SCORES | (OVERLAP if has_overlap else {})
    found = (row for entry in entries for row in _rows(entry, rules))
    rows = csv_table(list(features), ([row[name] for name in features] for row in found))
    squares = heat_map(entries, rules, layout)
    return {
        DATASET: rows,
        CARD: _header(rules, features, digest(rows.encode())) + _card(rules, features, layout),
        PAGE: render("leaderboard.html", rules=rules, help=note, rows=DATASET, heat_map=squares, **vars(layout)),
    }


def build(board: Board) -> None:
    for name, text in outputs(board.rules, board.entries()).items():
        try:
            write_text(board.folder / name, text)
        except OSError as error:
            raise InputError(f"cannot write {board.folder / name}: {error.strerror}") from None


def stale(board: Board) -> list[str]:
    """The files that a build would change. Line ends are Git's to choose."""
    return [
        name
        for name, text in outputs(board.rules, board.entries()).items()
        if not (board.folder / name).is_file() or read_lines(board.folder / name) != text.split("\n")[:-1]
    ]


def _rows(entry: Entry, rules: Rules) -> Iterator[dict[str, Any]]:
    for task in rules.tasks:
        unscored = MetricRow(name=rules.ranked(task).metric, split=rules.ranked(task).split, value=None)
        for run in entry.chosen(task):
            score = seed_score(entry, run, rules)
            shared = {
                "model": entry.name,
                "reference": entry.model.reference,
                "task": task,
                "seed": run.seed,
                "status": run.status,
                "help": None if entry.model.reference else tags(help_in(rules, run.trial)),
                "score": None if score is None else round(score, SURE_DIGITS),
                "tokens_to_solve": run.tokens_to_solve,
                "proof": run.proof and run.proof.verdict,
            }
            for row in run.metrics or [unscored]:
                overlap = in_a_cell(one for one in run.overlaps if one.split == row["split"])
                own = {"metric": row["name"], "overlap": overlap}
                yield shared | own | {key: row.get(key) for key in ("split", "value", "stderr")}


def _header(rules: Rules, features: Features, contents: str) -> str:
    """The card's YAML header. It is written by hand, since a YAML library's style may change.

    It holds a digest of the rows, because `datasets` keys its cache on it.
    """
    columns = "".join(f"  - name: {name}\n    dtype: {dtype}\n" for name, (dtype, _) in features.items())
    return f"""---
pretty_name: {json.dumps(f"langbench {rules.name}")}
tags:
- langbench
- leaderboard
configs:
- config_name: default
  description: "Contents {contents}"
  data_files:
  - split: train
    path: {DATASET}
  keep_default_na: false
  na_values: [""]
dataset_info:
  features:
{columns}---
"""


def _card(rules: Rules, features: Features, layout: Layout) -> str:
    parts = [
        f"# The {markdown(rules.name)} leaderboard",
        markdown(f"{rules.description} Version {rules.version} of the suite, scored by langbench."),
        markdown(layout.ranking),
        _headline(layout),
        f"{markdown(f'{layout.caption} {layout.bold}')} [{PAGE}]({PAGE}) has a table for each task.",
        "## Rules",
        "\n".join(f"- {markdown(rule)}" for rule in layout.method),
        "## Rows",
        f"`{DATASET}` has a row for each model, task, seed, metric and split, from the trial that validation chose. "
        "`datasets.load_dataset` reads this folder. It is built from `suite.json` and `entries/`.",
        markdown_table(["column", "type", "holds"], ([name, *rest] for name, rest in features.items()), left=3),
    ]
    return "\n" + "\n\n".join(parts)


def _headline(layout: Layout) -> str:
    table = layout.headline
    lines = [*table.references, *table.learners]
    header = ["model", *(markdown(column.title) for column in table.columns)]
    rows = [header, [":--", *["--:"] * len(table.columns)], *map(_words, lines)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _words(line: EntryLine) -> list[str]:
    def text(cell: Cell) -> str:
        shown = markdown(f"{cell.text} ({cell.warning})" if cell.text and cell.warning else cell.text or cell.warning)
        small = "".join(f"<br><sub>{markdown(note)}</sub>" for note in cell.note.splitlines())
        return (f"**{shown}**" if cell.bold else shown) + small

    return [markdown(line.label), *map(text, line.cells)]
