"""The top of a board's page: a score for each model and task, and what each cell opens to."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from langbench.leaderboard import cells
from langbench.leaderboard.entries import Entry, Run
from langbench.leaderboard.layout import EntryLine, Layout
from langbench.leaderboard.line_charts import Chart, length_chart, training_chart
from langbench.leaderboard.rules import Rules
from langbench.leaderboard.scores import task_score
from langbench.reporting.tables import Cell

SHOWN_SYMBOLS = 60  # of a counterexample


@dataclass(frozen=True)
class Square:
    """One model on one task."""

    task: str
    score: float | None
    text: str
    remarks: list[str]  # what the score alone would hide
    seeds: dict[str, list[str]]  # the columns of a table with a row for each seed
    charts: list[Chart]
    facts: list[tuple[str, str]]  # each with its heading


@dataclass(frozen=True)
class Row:
    line: EntryLine
    overall: list[Cell]  # its place and its score, if the board has them
    squares: list[Square]


def heat_map(entries: Sequence[Entry], rules: Rules, layout: Layout) -> list[list[Row]]:
    """The learners, in the order of the headline, and then the references."""
    by_name = {entry.name: entry for entry in entries}

    def row(line: EntryLine) -> Row:
        squares = [_square(by_name[line.name], task, rules) for task in rules.tasks]
        return Row(line, line.cells[: -len(squares)], squares)

    return [list(map(row, lines)) for lines in (layout.headline.learners, layout.headline.references) if lines]


def _square(entry: Entry, task: str, rules: Rules) -> Square:
    runs, score, text = entry.chosen(task), None, cells.mean(entry, task, rules.ranked(task)).text
    if all(run.status == "unsupported" for run in runs):
        text = "n/a"
    elif rules.is_scored(task):
        score = task_score(entry, task, rules)
        text = cells.rounded(score)
    charts = [chart for chart in (length_chart(runs, rules), training_chart(runs)) if chart]
    remarks, facts = list(_remarks(entry, task, rules)), list(_facts(entry, task, rules))
    return Square(task, score, text or "–", remarks, _by_seed(entry, task, rules), charts, facts)


def _remarks(entry: Entry, task: str, rules: Rules) -> Iterator[str]:
    runs = entry.chosen(task)
    if proved := sum(run.proof is not None and run.proof.verdict == "proved" for run in runs):
        yield "proved" if proved == len(runs) else f"{proved} proved"
    if mistake := cells.hidden_mistake(entry, task, rules):
        yield mistake
    if failed := sum(run.status == "failed" for run in runs):
        yield f"{failed} failed"
    if cells.stops(entry, task, rules):
        yield "stopped early"


def _by_seed(entry: Entry, task: str, rules: Rules) -> dict[str, list[str]]:
    runs = entry.chosen(task)
    scores = [cells.seed_score(entry, run, rules) for run in runs]
    columns = {
        "seed": [str(run.seed) for run in runs],
        "score": ["" if score is None else cells.rounded(score) for score in scores],
        rules.ranked(task).metric.replace("_", " "): [cells.ranked_value(run, rules) for run in runs],
        "solved at": [f"{cells.millions(run.tokens_to_solve)} M" if run.tokens_to_solve else "" for run in runs],
        "proof": [run.proof.verdict if run.proof else "" for run in runs],
        "any symbol wrong at" if rules.judges_only_answers(task) else "wrong at": list(map(_wrong_at, runs)),
    }
    return {title: column for title, column in columns.items() if any(column)}


def _wrong_at(run: Run) -> str:
    """A rung may hold a shorter mistake than the search found."""
    rung = min((length for length, share in run.solved.items() if share < 1), default=math.inf)
    if run.wrong_at is not None and run.wrong_at <= rung:
        return str(run.wrong_at)
    return "" if rung == math.inf else f"≤{rung}"


def _facts(entry: Entry, task: str, rules: Rules) -> Iterator[tuple[str, str]]:
    runs = entry.chosen(task)
    if found := [(len(run.counterexample.string), run.seed, run.counterexample) for run in runs if run.counterexample]:
        length, seed, wrong = min(found, key=lambda each: each[:2])
        string = " ".join(wrong.string[:SHOWN_SYMBOLS]) or "the empty string"
        rest = f" … ({length} symbols)" if length > SHOWN_SYMBOLS else ""
        scope = " (at any symbol, not only the answers that are scored)" if rules.judges_only_answers(task) else ""
        verb = "rejects" if wrong.member else "accepts"
        yield f"Shortest counterexample from the search{scope}", f"Seed {seed} {verb} {string}{rest}"
    if refuted := [(run.proof.wrong_at, run.seed) for run in runs if run.proof and run.proof.wrong_at is not None]:
        length, seed = min(refuted)
        yield "Shortest from the prover", f"Seed {seed} is wrong after a prefix of length {length}."
    if claim := cells.claim(entry, task, rules):
        size = "At some size it can" if entry.name in claim.can else "At no size can it"
        yield "Theory", f"{size} be right at every length. {claim.why}"
    if runs[0].parameters:
        yield "Size", f"{runs[0].parameters:,} parameters"
    if trial := cells.trial(entry, task, rules):
        spread = cells.spread_of_trials(entry, task, rules)
        yield "Chosen on validation", f"{trial}. The trials scored {spread}." if spread else trial
    yield from (("Stopped early", why) for why in cells.stops(entry, task, rules))
    yield from (("Did not finish", why) for why in dict.fromkeys(run.reason for run in runs) if why)
