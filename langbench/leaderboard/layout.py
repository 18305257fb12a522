"""A board's tables, which the page, the card and the terminal all show."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from statistics import fmean

from langbench.leaderboard import captions, cells
from langbench.leaderboard.entries import ALLOWANCE, Entry
from langbench.leaderboard.rules import Column, Rules
from langbench.leaderboard.scales import KLScale
from langbench.leaderboard.scores import RankedLearner, open_tasks, ranked_learners, task_score
from langbench.measuring.theory import c_rasp_verdict
from langbench.reporting.overlap import Overlap, greatest
from langbench.reporting.tables import Cell, words
from langbench.reporting.tables import Column as Heading


@dataclass(frozen=True)
class EntryLine:
    """An entry's line in a table."""

    name: str
    tags: list[str]
    cells: list[Cell]

    @property
    def label(self) -> str:
        return f"{self.name} ({', '.join(self.tags)})" if self.tags else self.name


@dataclass(frozen=True)
class EntryTable:
    """A table of entries, with the references apart."""

    columns: list[Heading]
    learners: list[EntryLine]
    references: list[EntryLine]
    notes: Sequence[str] = ()
    details: Sequence[Heading] = ()  # the columns that a printed page has no room for

    def without(self, columns: Sequence[Heading]) -> "EntryTable":
        is_kept = [column not in columns for column in self.columns]

        def trimmed(lines: Sequence[EntryLine]) -> list[EntryLine]:
            return [replace(line, cells=list(compress(line.cells, is_kept))) for line in lines]

        kept = list(compress(self.columns, is_kept))
        return replace(self, columns=kept, learners=trimmed(self.learners), references=trimmed(self.references))


@dataclass(frozen=True)
class Layout:
    """All that is shown of a board."""

    headline: EntryTable
    tasks: dict[str, EntryTable]  # by title
    ranking: str  # in a sentence
    caption: str  # of the headline
    legend: str  # of the heat map
    task_caption: str  # of every task's table
    bold: str  # what it means
    method: list[str]


def lay_out(entries: Sequence[Entry], rules: Rules) -> Layout:
    entries, unsolved = sorted(entries, key=lambda entry: entry.name), open_tasks(entries, rules)
    titles = {task: _title(task, rules, task in unsolved) for task in rules.tasks}
    overlaps = _overlap_notes(entries, rules)
    return Layout(
        headline=_headline(entries, titles, rules),
        tasks={title: _task_table(entries, task, rules) for task, title in titles.items()},
        ranking=captions.ranking(rules),
        caption=" ".join([captions.headline(rules, bool(unsolved)), *overlaps]),
        legend=" ".join([captions.legend(rules, bool(unsolved)), *overlaps]),
        task_caption=captions.each_task(rules),
        bold=captions.bold(rules),
        method=captions.method(rules),
    )


def _title(task: str, rules: Rules, is_open: bool) -> str:
    remarks = ["KL"] if isinstance(rules.scales[task], KLScale) and not rules.is_by_solved else []
    if is_open:
        remarks.append("open")
    return f"{task} ({', '.join(remarks)})" if remarks else task


def _headline(entries: Sequence[Entry], titles: dict[str, str], rules: Rules) -> EntryTable:
    def line(entry: Entry, overall: Sequence[Cell] = (Cell(), Cell())) -> EntryLine:
        by_task = (cells.summary(entry, task, rules) for task in rules.tasks)
        return EntryLine(entry.name, _tags(entry, rules), [*overall, *by_task])

    overall = [Heading("place"), Heading("score", better="higher")]
    columns = [*overall, *(Heading(title, better=_sorted_by(task, rules)) for task, title in titles.items())]
    references = [line(entry) for entry in entries if entry.model.reference]
    if not rules.has_scores:
        by_name = [line(entry) for entry in entries if not entry.model.reference]
        return EntryTable(columns, by_name, references).without(overall)
    best_first = [line(learner.entry, _overall(learner)) for learner in ranked_learners(entries, rules)]
    return EntryTable(columns, best_first, references)


def _overall(learner: RankedLearner) -> list[Cell]:
    seeds = ", ".join(map(cells.rounded, learner.by_seed)) if len(learner.by_seed) > 1 else ""
    place = Cell("–") if learner.place is None else Cell(str(learner.place), learner.place)
    return [place, Cell(cells.rounded(learner.score), learner.score, note=seeds)]


def _sorted_by(task: str, rules: Rules) -> str:
    """Which way is better for the value of `cells.seeds`."""
    return "higher" if rules.is_scored(task) else rules.scales[task].better


def _task_table(entries: Sequence[Entry], task: str, rules: Rules) -> EntryTable:
    ranked = rules.ranked(task)
    others = [column for column in rules.columns if column != ranked]
    settings = list(map(Heading, ("parameters", "width", "trial", "scores of the trials")))
    headings = [
        Heading("score", better="higher"),
        Heading("reach" if ranked.metric == "reach" else _heading(ranked).title, better=_sorted_by(task, rules)),
        *map(Heading, ("tokens to solve", "proof", "theory, at some size")),
        *map(_heading, others),
        *settings,
    ]

    def line(entry: Entry) -> EntryLine:
        proofs = cells.proof_counts(entry, task) if entry.model.reference else cells.verdicts(entry, task)
        own = [cells.score(entry, task, rules), cells.seeds(entry, task, rules)]
        own += map(words, (cells.tokens(entry, task), proofs, cells.theory(entry, task, rules)))
        own += [cells.mean(entry, task, column) for column in others]
        return EntryLine(entry.name, _tags(entry, rules, task), own + cells.settings(entry, task, rules))

    references = [entry for entry in entries if entry.model.reference]
    learners = sorted((e for e in entries if not e.model.reference), key=lambda entry: _order(entry, task, rules))
    table = EntryTable(
        headings,
        list(map(line, learners)),
        list(map(line, references)),
        _notes([*references, *learners], task, rules),
        [*(_heading(column) for column in others if column.metric != ranked.metric), *settings],
    )
    lines = [*table.learners, *table.references]
    return table.without([column for i, column in enumerate(headings) if not any(line.cells[i].text for line in lines)])


def _order(entry: Entry, task: str, rules: Rules) -> tuple[float, float]:
    """A key that puts the best learner on a task first."""
    ranked = rules.ranked(task)
    values = [run.value(ranked) for run in entry.chosen(task)]
    if rules.is_scored(task):
        # A reach below the training length scores nothing, but is still better than none.
        reach = fmean(value or 0 for value in values) if ranked.metric == "reach" else 0
        return -task_score(entry, task, rules), -reach
    loss = sum(value if ranked.better == "lower" else -value for value in values if value is not None)
    return values.count(None), math.inf if math.isnan(loss) else loss


def _heading(column: Column) -> Heading:
    return Heading(f"{column.metric.replace('_', ' ')}, {column.split}", better=column.better)  # spaces let it wrap


def _tags(entry: Entry, rules: Rules, task: str | None = None) -> list[str]:
    """On one task, or on all."""
    if entry.model.reference:
        return ["reference"]
    tags = [captions.SURFACE] if entry.model.name == rules.floor else []
    if rules.parameters is not None:
        chosen = [run for each in rules.tasks if task in (None, each) for run in entry.chosen(each)]
        sizes = [run.parameters for run in chosen if run.status == "ok"]
        excess = max((size or 0 for size in sizes), default=0) / rules.parameters - 1
        if None in sizes and not entry.model.is_unsized_in(rules):
            tags.append("size not counted")
        if round(excess, 2) > ALLOWANCE:
            tags.append(f"size +{excess:.0%}")
    return [*tags, *dict.fromkeys(one.tag for _, one in _overlaps([entry], rules, task))]


def _overlaps(entries: Sequence[Entry], rules: Rules, task: str | None) -> Iterator[tuple[str, Overlap]]:
    """The overlaps, and their tasks, on the splits that one task's table shows, or else that the headline does."""
    for name in rules.tasks if task is None else [task]:
        shown = {column.split for column in (rules.ranked(name), *(rules.columns if task else ()))}
        found = greatest(one for entry in entries for run in entry.chosen(name) for one in run.overlaps)
        yield from ((name, one) for one in found if one.split in shown)


def _overlap_notes(entries: Sequence[Entry], rules: Rules, task: str | None = None) -> list[str]:
    return [f"On {name}, {one.text}." for name, one in _overlaps(entries, rules, task)]


def _notes(entries: Sequence[Entry], task: str, rules: Rules) -> list[str]:
    """The task's scale, the reason for each claim that a cell shows, and why runs stopped or did not finish."""
    notes = [captions.scale_note(task, rules), *_overlap_notes(entries, rules, task)]
    claimed = [entry.name for entry in entries if not entry.model.reference and cells.theory(entry, task, rules)]
    for claim in rules.theory:
        if task in claim.tasks and (names := [name for name in (*claim.can, *claim.cannot) if name in claimed]):
            notes.append(f"Theory for {captions.series(names)}: {claim.why}")
    if task in rules.c_rasp:
        notes.append(f"The language is {c_rasp_verdict(rules.c_rasp[task])}")
    notes += [f"{entry.name} was stopped {why:.300}" for entry in entries for why in cells.stops(entry, task, rules)]
    return notes + [note for entry in entries for note in _failures(entry, task)]


def _failures(entry: Entry, task: str) -> list[str]:
    """Why runs on the task did not finish, in any trial."""
    runs = [run for run in entry.runs if run.task == task]
    counts = Counter((run.status, run.reason or "no reason given") for run in runs if run.status != "ok")
    notes = []
    for (status, reason), count in counts.items():
        share = f" in {count} of its {len(runs)} runs" if count < len(runs) else ""
        notes.append(f"{entry.name}, {status}{share}: {reason:.300}")
    return notes
