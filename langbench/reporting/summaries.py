"""The report's tables."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from langbench.core.plain import number
from langbench.reporting.groups import Group, Key, Task
from langbench.reporting.lineup import Entrant
from langbench.reporting.marks import is_reach, judging_caveats
from langbench.reporting.notes import Notes
from langbench.reporting.overlap import greatest
from langbench.reporting.quantities import in_words, with_unit
from langbench.reporting.ranking import FEWEST_SEEDS, Ranking
from langbench.reporting.runs import Better
from langbench.reporting.selection import families, validation
from langbench.reporting.statistics import Difference, RankDifference
from langbench.reporting.tables import (
    LEARNERS,
    Cell,
    Column,
    Table,
    averaged,
    count,
    counted,
    estimated,
    figure,
    listed,
    words,
)

BOLD = "Bold marks the best learner and its ties, where the seeds support a lead over chance and over another learner."
NO_BOLD = "Nothing is bold: the seeds support no lead over both chance and another learner."
PARTS = LEARNERS, "surface learners: lengths, counts and n-grams", "references: built from the language"
MODEL, LANGUAGE = Column("model", words=True), Column("language", words=True)
SEEDS, FAILED = Column("seeds"), Column("failed")


def scores(ranking: Ranking, name: str, settings: str) -> Table:
    task, (metric, headline, _), notes = ranking.task, ranking.key, Notes()
    splits = sorted(task.splits_with(metric), key=lambda split: split != headline)
    columns = [MODEL, *(_split_column(ranking, split) for split in splits)]
    is_counted = ranking.success is not None and any(len(group.runs) > 1 for group in task.groups)
    if is_counted:
        columns.append(Column("seeds that succeed", interval=True, better="higher"))
    columns.append(Column(f"best seed, {headline}", better=ranking.better, heading="best seed"))
    columns += [SEEDS, FAILED, Column("width"), Column("parameters")]
    parts: dict[str, list[list[Cell]]] = {part: [] for part in PARTS}
    for group in ranking.ordered:
        row = [words(group.label, "".join(map(notes.mark, group.caveats)))]
        row += [_score(group, (metric, s, None), notes, s == headline and group in ranking.leaders) for s in splits]
        if is_counted:
            row.append(counted(ranking.successes(group)))
        row += [_best_seed(group, ranking, notes), count(len(group.finished))]
        row += map(count, (group.count("failed"), group.model.get("hidden_size"), group.model.get("parameters")))
        parts[_part(group)].append(row)
    best = "The best seed is that of the first column. It is picked on the test strings, so it flatters."
    best += f" {_success(ranking)}" if is_counted else ""
    title = f"{task.label}: {in_words(metric)}{_direction(ranking.better)}"
    return Table(name, title, columns, parts, _legend(ranking.key, parts, best, settings), notes)


def comparisons(ranking: Ranking, name: str) -> Table:
    metric, split, _ = ranking.key
    rows, notes = [], Notes()
    for (first, second), found in ranking.differences.items():
        marks = "".join(map(notes.mark, _doubts([first, second], ranking.key, found)))
        p = figure(found.p if isinstance(found, RankDifference) else None)
        verdict = words(_verdict(found, ranking.better), marks)
        rows.append([first.named(notes), second.named(notes), estimated(found), p, verdict])
    columns = [
        Column("first", True),
        Column("second", True),
        Column("difference", interval=True, heading="difference in doublings" if is_reach(metric, split) else ""),
        Column("p"),
        Column("verdict", True),
    ]
    legend = (
        "The first less the second. For reach, and where seeds succeed or fail, p is from an exact test of the seeds' "
        "ranks. Elsewhere ± is a 95% Welch interval over the seeds and the shared test strings. A tie means that the "
        "seeds show no difference, not that there is none. Nothing is corrected for the number of pairs."
    )
    title = f"{ranking.task.label}: differences in {in_words(metric)}, {ranking.task.in_words(split)}"
    return Table(name, title, columns, {"": rows}, legend, notes)


def overview(rankings: Sequence[Ranking], entrants: Sequence[Entrant], name: str, settings: str) -> Table:
    """Models by languages: the table for a paper."""

    def score(ranking: Ranking, group: Group, notes: Notes) -> Cell:
        return _score(group, ranking.key, notes, group in ranking.leaders)

    table = _by_language(rankings, entrants, name, score)
    return replace(table, legend=_legend(rankings[0].key, table.parts, settings))


def successes(rankings: Sequence[Ranking], entrants: Sequence[Entrant], name: str, settings: str) -> Table | None:
    """The same, with how many seeds succeed; None unless there are seeds that succeed or fail on every language."""
    has_seeds = any(len(group.runs) > 1 for ranking in rankings for group in ranking.task.groups)
    if not (has_seeds and all(ranking.success for ranking in rankings)):
        return None

    def share(ranking: Ranking, group: Group, notes: Notes) -> Cell:
        return replace(counted(ranking.successes(group)), marks=_score(group, ranking.key, notes, False).marks)

    table = _by_language(rankings, entrants, name, share)
    title = f"{table.title.partition(' (')[0]}: the seeds that succeed"
    return replace(table, title=title, legend=f"{_success(rankings[0])} {settings}".strip())


def _by_language(
    rankings: Sequence[Ranking],
    entrants: Sequence[Entrant],
    name: str,
    cell_of: Callable[[Ranking, Group, Notes], Cell],
) -> Table:
    parts: dict[str, list[list[Cell]]] = {part: [] for part in PARTS}
    notes, (metric, split, _), better = Notes(), rankings[0].key, rankings[0].better
    for entrant in entrants:
        groups = [entrant.groups.get(ranking.task) for ranking in rankings]
        if not (present := [group for group in groups if group]):
            continue
        # What holds on only some of the languages is marked in their cells.
        shared = [text for text in present[0].caveats if all(text in group.caveats for group in present)]
        row = [words(entrant.label, "".join(map(notes.mark, shared)))]
        for ranking, group in zip(rankings, groups, strict=True):
            cell = cell_of(ranking, group, notes) if group else Cell()
            own = [text for text in group.caveats if text not in shared] if group else []
            row.append(replace(cell, marks=cell.marks + "".join(map(notes.mark, own))))
        parts[_part(entrant.first)].append(row)
    strings = [ranking.task.in_words(ranking.key[1]) for ranking in rankings]
    is_one_split, is_one_window = len({ranking.key for ranking in rankings}) == 1, len(set(strings)) == 1
    columns = [MODEL]
    for ranking, own_strings in zip(rankings, strings, strict=True):
        label = ranking.task.label
        heading = label if is_one_window else f"{label}, {own_strings}"
        columns.append(Column(label if is_one_split else f"{label} ({ranking.key[1]})", False, True, better, heading))
    where = f", on {strings[0]}" if is_one_window and not is_reach(metric, split) else ""
    title = f"{with_unit(metric)}{where}{_direction(better)}"
    return Table(name, title, columns, parts, footnotes=notes)


def choices(tasks: Sequence[Task], selected: Sequence[str]) -> Table:
    rows, notes = [], Notes()
    for task in tasks:
        for rivals in families(task.groups + task.set_aside, selected):
            for group in rivals if len(rivals) > 1 else ():
                kept = words("no" if group in task.set_aside else "yes")
                counts = count(len(group.finished)), count(group.count("failed"))
                rows.append([group.named(notes), words(task.label), kept, _validation(group), *counts])
    columns = [MODEL, LANGUAGE, Column("kept"), Column("validation score", interval=True), SEEDS, FAILED]
    note = "The setting with the least share of failed seeds is kept; among those, the lowest mean validation score."
    return Table("selection", f"The choice of {', '.join(selected)}", columns, {"": rows}, note, notes)


def failures(tasks: Sequence[Task]) -> Table:
    rows, notes = [], Notes()
    for status in "failed", "unsupported":
        for task in tasks:
            for group in task.groups + task.set_aside:
                seeds = defaultdict(list)
                for run in group.runs:
                    if run.status == status:
                        seeds[run.reason or "no reason was stored"].append(str(run.seed))
                rows += [
                    [group.named(notes), *map(words, (task.label, status, ", ".join(lost), reason))]
                    for reason, lost in seeds.items()
                ]
    columns = [MODEL, LANGUAGE, Column("status"), Column("seeds"), Column("reason", words=True)]
    return Table("failures", "Runs with no numbers", columns, {"": rows}, footnotes=notes)


def strings_met(task: Task, name: str) -> Table:
    """How many of each split's members differ, and how many of them the learners had met."""
    runs = [run for group in task.groups for run in group.finished]
    splits = {split: kept for run in runs for split, kept in run.info.get("splits", {}).items() if kept.get("distinct")}
    trained = [run.info.get("met_in_training", {}) for run in runs]
    validated = [run.info.get("met_in_validation", {}) for run in runs]
    rows = [
        [
            words(_split_title(task, split)),
            *map(count, (kept.get("members"), kept.get("distinct"))),
            *(figure(max((met[split] for met in use if split in met), default=None)) for use in (trained, validated)),
        ]
        for split, kept in splits.items()
    ]
    columns = [Column("split", True), *map(Column, ("members", "distinct", "met in training", "met in validation"))]
    legend = (
        "Met: the share of the members that were training strings, or validation strings, in the run with the most."
    )
    return Table(name, f"The test strings of {task.label}", columns, {"": rows}, legend)


def _split_column(ranking: Ranking, split: str) -> Column:
    heading = "reach" if is_reach(ranking.key[0], split) else ranking.task.in_words(split)
    return Column(_split_title(ranking.task, split), interval=True, better=ranking.better, heading=heading)


def _best_seed(group: Group, ranking: Ranking, notes: Notes) -> Cell:
    best = figure(group.best(ranking.key, ranking.better))
    if best.text:
        best = replace(best, marks="".join(notes.mark(one.text) for one in group.overlaps_on(ranking.key[1])))
    seeds = list(zip(group.values(ranking.key), group.lower_bounds(ranking.key), strict=True))
    return replace(best, text=f"≥{best.text}") if (best.value, True) in seeds else best


def _validation(group: Group) -> Cell:
    if (found := validation(group)) is None:
        return Cell()
    ends = None if found.margin is None else (found.mean - found.margin, found.mean + found.margin)
    return Cell(f"{found.mean:.6g}", found.mean, ends=ends)  # rivals may differ only in the last of these digits


def _success(ranking: Ranking) -> str:
    return f"A seed succeeds if it {ranking.success}. The range is an exact 95% interval for the chance of that."


def _verdict(found: Difference | RankDifference, better: Better) -> str:
    if found.tie:
        return "tie"
    winner = "first" if (found.lead > 0) == (better == "higher") else "second"
    if isinstance(found, RankDifference) and not found.is_sure:
        return f"{winner} is better in every seed, but they are too few to be sure"
    return f"{winner} is better" if better else "they differ"


def _doubts(sides: Sequence[Group], key: Key, found: Difference | RankDifference) -> list[str]:
    """Why a difference may be less sure than it looks."""
    errors = [[row.get("stderr") for row in group.rows[key]] for group in sides]
    is_welch, is_paired = (True, found.paired) if isinstance(found, Difference) else (False, False)
    doubts = {
        "a side has one seed, so this compares runs, not the ways they were trained": not found.over_seeds,
        "a side has failed seeds, which are left out": any(group.count("failed") for group in sides),
        "not paired: the standard error of each side is used": is_welch and not is_paired and all(map(any, errors)),
        "a side has no standard error, so the error of its test strings is not counted": is_welch
        and any(None in e for e in errors),
    }
    overlaps = greatest(one for group in sides for one in group.overlaps_on(key[1]))
    return [*(text for text, holds in doubts.items() if holds), *(one.text for one in overlaps)]


def _score(group: Group, key: Key, notes: Notes, bold: bool) -> Cell:
    if not group.finished:
        return Cell(group.runs[0].status, marks=notes.mark(group.runs[0].reason))
    if key not in group.rows:
        return Cell()
    found = group.estimate(key)
    reason = next((row.get("reason") or "undefined" for row in group.rows[key] if row["value"] is None), None)
    if found is None:
        some = any(row["value"] is not None for row in group.rows[key])
        return Cell("n/a", marks=notes.mark(f"for some seeds, {reason}" if some else reason))
    doubts = [f"{lost} of {len(group.runs)} seeds failed, and are left out"] if (lost := group.count("failed")) else []
    doubts += dict.fromkeys(text for run in group.finished for text in judging_caveats(run, key[0]))
    doubts += [one.text for one in group.overlaps_on(key[1])]
    marks = "".join(map(notes.mark, doubts))
    values = group.values(key)
    if not is_reach(*key[:2]):
        return replace(averaged(values), marks=marks, bold=bold, ends=group.interval(key, found))
    # Seeds are often all or nothing, and then their mean is a reach that none of them had.
    bounds = group.lower_bounds(key)
    texts = [f"≥{number(value)}" if is_bound else number(value) for value, is_bound in zip(values, bounds, strict=True)]
    return Cell(listed(texts, values), found.mean, marks, bold, note=f"by seed {', '.join(texts)}")


def _legend(key: Key, parts: Mapping[str, list[list[Cell]]], *more: str) -> str:
    """How to read the cells that a table has."""
    cells = [cell for rows in parts.values() for row in rows for cell in row[1:] if " of " not in cell.text]
    texts = " ".join(cell.text + cell.seeds for cell in cells)
    if is_reach(*key[:2]):
        sentences = ["Reach is the length up to which a model stays right. A cell has it for each seed."]
    elif any(cell.seeds for cell in cells):
        sentences = ["A cell has the mean over seeds, then the value of each; a number alone is from one seed."]
    else:
        sentences = ["Each number is from one seed, and speaks only for that run."]
    if agreeing := re.search(r"×(\d+)", texts):
        sentences.append(f"{agreeing[0]} means that {agreeing[1]} seeds agree.")
    if " to " in texts:
        sentences.append("Of many seeds, the least and the greatest are given.")
    if "≥" in texts:
        sentences.append("≥ means that no length that was tried failed.")
    sentences.append(BOLD if any(cell.bold for cell in cells) else NO_BOLD)
    if is_reach(*key[:2]) and any(cell.bold and cell.note.count(",") < FEWEST_SEEDS for cell in cells):
        sentences.append("Here a lead in each of three seeds counts, though luck gives that one time in ten.")
    return " ".join(filter(None, [*sentences, *more]))


def _part(group: Group) -> str:
    return PARTS[2 if group.model["reference"] else group.is_surface]


def _direction(better: Better) -> str:
    return f" ({better} is better)" if better else ""


def _split_title(task: Task, name: str) -> str:
    lengths = task.lengths(name)
    return f"{name} {lengths[0]}-{lengths[1]}" if lengths else name
