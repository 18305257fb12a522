"""Tables for the terminal. Every cell is `Text`, so nothing in a name is taken for markup."""

import re
from collections.abc import Sequence
from pathlib import Path

from rich.console import Group, RenderableType
from rich.text import Text

from langbench.core.plain import measured, number, option
from langbench.core.train import is_guided
from langbench.reporting.diagnosis import Diagnosis
from langbench.reporting.labels import run_labels, shared_sizes
from langbench.reporting.marks import AT_LEAST, help_given, is_lower_bound, judging_caveats, marked
from langbench.reporting.notes import Notes
from langbench.reporting.overlap import overlaps_of
from langbench.reporting.plain_tables import new_table
from langbench.reporting.quantities import TWIN
from langbench.reporting.runs import code_floor, model_caveats, values_of
from langbench.reporting.settings import dotted, model_settings
from langbench.results.result import LADDER, MetricRow, Named, Result
from langbench.results.settings import changed_options

SUMMARY_METRICS = {
    "reach": "reach",
    "solved": "solved",
    "kl_per_token": "KL/token",
    "recognition_accuracy": "recog.",
    "saturated_recognition_accuracy": "saturated",
}
SOURCES = {"min_prob": "half the smallest true probability", "fit": "fitted on validation", "given": "as given"}
CHOSEN = 3  # a sweep with no more metrics than this has them all in its summary
# Where every metric was measured, these are shown only on request.
DETAILS = {
    *("kl_per_string", "entropy", "cross_entropy", "perplexity", "max_tv", "illegal_mass", "margin"),
    *("member_recall", "nonmember_rejection", "recognition_accuracy", "next_set_accuracy", "syntax_accuracy"),
    *("answer_accuracy", "per_answer_accuracy", "scaled_accuracy", "bracket_closing", "first_failing_length"),
    *("wrong_answer_accuracy", "one_edit_accuracy", "near_miss_accuracy", "rejection_by_kind"),
}
NOT_LEARNED = "it never learned the training lengths, so its scores do not show what the architecture can do"


def result_table(result: Result, all_metrics: bool = False, folder: Path | None = None) -> RenderableType:
    """One run: metrics by splits, and then how it went. `folder` is where it is stored."""
    size = result.model.get("hidden_size")
    heading = [
        Text("language  " + _with_options("language", result.language)),
        Text(
            "model     "
            + _with_options("model", result.model)
            + (" (reference)" if result.model["reference"] else "")
            + ("" if size is None else f", width {size:,}")
            + f", seed {result.seed}"
            + "".join(f"; {one.text}" for one in help_given(result))
            + (", train.objective=classify" if result.train.get("objective") == "classify" else "")
        ),
    ]
    if result.status != "ok":
        return Group(*heading, Text(f"{result.status}: {result.reason}"))
    splits = list(dict.fromkeys([*result.protocol["splits"], *(row["split"] for row in result.metrics)]))
    notes, breakdowns, details = Notes(), _breakdowns(result), set() if all_metrics else _details(result)
    table = new_table("metric", *(_split_title(result, split) for split in splits))
    cells: dict[str, dict[str, str]] = {}
    for row in (row for row in result.metrics if row["name"] not in breakdowns | details):
        name = row["name"] + (f" {row['slice']}" if "slice" in row else "")
        cells.setdefault(name, {})[row["split"]] = _cell(result, row, notes, _uncertainty(row))
    for name, by_split in cells.items():
        table.add_row(Text(name), *(Text(by_split.get(split, "")) for split in splits))
    table.add_section()
    for name, by_split in () if details else _overlaps(result).items():
        table.add_row(Text(name), *(Text(by_split.get(split, "")) for split in splits))
    footer = [Text(line) for line in (*notes.lines(), *_progress(result), *(f"note: {c}" for c in _caveats(result)))]
    footer += [Text(f"departs from its source: {text}") for text in result.protocol.get("departures", ())]
    if reason := result.info.get("not_repeatable"):
        footer.append(Text(f"note: {reason}"))
    if details:
        footer.append(Text("--all-metrics shows the other metrics"))
    elif breakdowns:
        footer.append(Text("the breakdowns are in result.json, and `langbench report` draws them"))
    if (threshold := result.info.get("threshold")) is not None:
        footer.append(Text(f"threshold {number(threshold)}, {SOURCES[result.info.get('threshold_source') or 'given']}"))
    if floor := code_floor(result):
        footer.append(Text(f"floor {floor:.6g} nats a string: no readout of this code does better"))
    if (wrong := result.counterexample) is not None:
        string = wrong["string"]
        text = " ".join(string[:30]) + (f" ... ({len(string)} symbols)" if len(string) > 30 else "")
        footer.append(Text(f"wrongly {'rejects' if wrong.get('member') else 'accepts'}: {text or 'the empty string'}"))
    if search := result.info.get("search"):
        footer.append(Text(search["verdict"]))
    diagnosis = Diagnosis(result).lines(folder)
    return Group(*heading, Text(), table, Text(), *footer, *map(Text, ["", *diagnosis] if diagnosis else []))


def _details(result: Result) -> set[str]:
    """The metrics that do not decide. There are none if the user chose the metrics."""
    if not result.info.get("metric_versions", {}).keys() >= DETAILS:
        return set()
    valued = {row["name"] for row in result.metrics if row["value"] is not None}
    leading = {"scaled_accuracy"} & valued
    if "kl_per_token" not in valued:  # a classifier
        leading |= {"recognition_accuracy", "near_miss_accuracy"} & valued
    if code_floor(result):
        leading.add("kl_per_string")
    return DETAILS - leading | {TWIN + name for name in DETAILS if TWIN + name not in SUMMARY_METRICS}


def _overlaps(result: Result) -> dict[str, dict[str, str]]:
    """For each split, how many of its members differ, and the shares that were training and validation strings too."""
    distinct = {
        name: f"{split['distinct']:,} of {split['members']:,}"
        for name, split in result.info.get("splits", {}).items()
        if split.get("distinct") and "members" in split
    }
    trained, validated = (
        {name: number(share) for name, share in shares.items()}
        for shares in (result.info.get("met_in_training", {}), result.info.get("met_in_validation", {}))
    )
    rows = {"distinct members": distinct, "met in training": trained, "met in validation": validated}
    return {name: row for name, row in rows.items() if row}


def _progress(result: Result) -> list[str]:
    """What ≥ means, and what it took to solve the training lengths."""
    lines = [AT_LEAST] if any(is_lower_bound(result, row) for row in result.metrics) else []
    solved = {row["value"] for row in result.metrics if row["name"] == "solved"}
    if solved != {None} and isinstance(tokens := result.info.get("model", {}).get("tokens_to_solve"), int):
        lines.append(f"the training lengths were first solved after {tokens:,} tokens")
    return lines


def _breakdowns(result: Result) -> set[str]:
    """The metrics that would bury the rest of a table. None does if only a few were asked for."""
    names = {row["name"] for row in result.metrics}
    return set() if len(names) <= CHOSEN else {name for name in names if re.search(r"_by_(?!kind$)", name)}


def summary_table(results: Sequence[Result]) -> RenderableType:
    """A sweep: a line for each run, named by what sets it apart from the others."""
    splits = list(dict.fromkeys(split for result in results for split in result.protocol["splits"]))
    filled = {row["split"] for result in results for row in result.metrics if row["value"] is not None}
    windows = [split for split in splits if split != "natural"] or splits
    if "natural" in filled and filled.isdisjoint(windows):
        windows = ["natural"]
    measured = list(dict.fromkeys(row["name"] for result in results for row in result.metrics if "slice" not in row))
    usual = [name for name in SUMMARY_METRICS if name != "recognition_accuracy" or "solved" not in measured]
    shown = [name for name in usual if name in measured and len(measured) > CHOSEN] or measured[:CHOSEN]
    scored = {(row["name"], row["split"]) for result in results for row in result.metrics if "slice" not in row}
    columns = [
        (name, split) for name in shown for split in dict.fromkeys([*windows, LADDER]) if (name, split) in scored
    ]
    columns += [(name, "natural") for name in shown if all(name != other for other, _ in columns)]
    columns = columns or [(name, windows[0]) for name in ("kl_per_token", "solved")]
    titles = (f"{SUMMARY_METRICS.get(name, name.removesuffix('_accuracy'))}\n{split}" for name, split in columns)
    table, notes, last = new_table("language", "model", "width", *titles, left=2), Notes(), None
    table.columns[0].min_width = table.columns[1].min_width = 12
    for column in table.columns[2:]:
        column.no_wrap = True
    lines = _lines(results)
    # One kind of help gets a sign, and several get notes.
    helps = {"; ".join(one.text for one in given) for given in map(help_given, results) if given}
    order = list(dict.fromkeys(line[1] for line in lines))
    for result, language, label in sorted(lines, key=lambda line: order.index(line[1])):
        if last not in (None, language):
            table.add_section()
        rows = {(row["name"], row["split"]): row for row in result.metrics if "slice" not in row}
        if result.status == "ok":
            cells = [
                str(result.model.get("hidden_size") or ""),
                *(_summary_cell(result, rows[c], notes) if c in rows else "" for c in columns),
            ]
        else:
            cells = ["", result.status, notes.mark(result.reason)]
        model, *rest = label.split(" ")
        if result.model["reference"]:
            model += "*"
        elif len(helps) == 1 and help_given(result):
            model += "+"
        name = " ".join(
            [
                model,
                *rest,
                *(notes.mark(one.text) for one in help_given(result) if len(helps) > 1),
                *map(notes.mark, [*model_caveats(result), *_why_it_fails(result)]),
            ]
        )
        marks = [notes.mark(caveat) for caveat in result.info.get("caveats", ())]
        table.add_row(Text(" ".join([language, *marks]) if language != last else ""), Text(name), *map(Text, cells))
        last = language
    legend = []
    if any(result.model["reference"] for result in results):
        legend.append(Text("* a reference: built from the language, not learned"))
    if sizes := shared_sizes([dotted(model_settings(result)) for result in results]):
        legend.append(Text(f"every model with a size has {' '.join(option(*size) for size in sizes.items())}"))
    if len(helps) == 1:
        legend.append(Text(f"+ {helps.pop()}"))
    if "reach" in shown and any(is_lower_bound(result, row) for result in results for row in result.metrics):
        legend.append(Text(AT_LEAST))
    return Group(table, Text(), *legend, *map(Text, notes.lines()))


def _why_it_fails(result: Result) -> list[str]:
    """A sweep's short form of each run's diagnosis."""
    diagnosis, theory = Diagnosis(result), result.info.get("theory")
    reasons = [theory] if theory else []
    if diagnosis.was_trained and diagnosis.outcome == "not learned":
        reasons.append(NOT_LEARNED + ("" if is_guided(result.train) else "; train=guided may help"))
    return reasons


def _caveats(result: Result) -> list[str]:
    judged = dict.fromkeys(text for row in result.metrics for text in judging_caveats(result, row["name"]))
    return [*result.info.get("caveats", ()), *judged, *model_caveats(result)]


def _summary_cell(result: Result, row: MetricRow, notes: Notes) -> str:
    return " ".join([_cell(result, row, notes), *map(notes.mark, judging_caveats(result, row["name"]))])


def _cell(result: Result, row: MetricRow, notes: Notes, uncertainty: str = "") -> str:
    if row["value"] is None:
        return f"n/a {notes.mark(row.get('reason'))}"
    marks = (notes.mark(one.text) for one in overlaps_of(result, split=row["split"]))
    return " ".join([marked(result, row, row["value"]) + uncertainty, *marks])


def _uncertainty(row: MetricRow) -> str:
    if row.get("method") == "exact":
        return " exact"
    return f" ± {row['stderr']:.2g}" if measured(row.get("stderr") or 0) != "0" else ""


def _split_title(result: Result, name: str) -> str:
    lengths = result.protocol["splits"].get(name, {}).get("lengths")
    return name if lengths is None else f"{name} {lengths[0]}-{lengths[1]}"


def _with_options(kind: str, named: Named) -> str:
    changed = changed_options(kind, named)
    shown = {key: value for key, value in named["options"].items() if value is not None or key in changed}
    return " ".join([named["name"], *(option(key, value) for key, value in shown.items())])


def _lines(results: Sequence[Result]) -> list[tuple[Result, str, str]]:
    """Each run, with the labels of its language and its model. Runs at rates that a model does not use are one."""
    is_seeded = len({result.seed for result in results}) > 1
    lines = {}
    for result, language, model in zip(results, *(run_labels(results, k) for k in ("language", "model")), strict=True):
        label = f"{model} seed={result.seed}" if is_seeded else model
        lines[language, label, result.status, *values_of(result)] = result, language, label
    return list(lines.values())
