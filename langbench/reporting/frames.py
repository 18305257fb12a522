"""Results as long rows."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from langbench.core.errors import InputError
from langbench.core.train import OPTIMISER
from langbench.reporting.filters import Filter
from langbench.reporting.groups import Group, Task, directions
from langbench.reporting.marks import help_given, is_lower_bound, tags
from langbench.reporting.names import Names
from langbench.reporting.overlap import in_a_cell, overlaps_of
from langbench.reporting.runs import Better, Run
from langbench.reporting.settings import Settings
from langbench.reporting.view import View, load_tasks
from langbench.results.result import SIZES

if TYPE_CHECKING:
    import pandas as pd

GROUP = "language", "model", "language_label", "model_label", "reference", "hidden_size", "parameters"
MARKS = "help", "at_least", "overlap"
POOLED = "metric", "split", "slice", "mean", "low", "high", "best", "seeds", "failed", "unsupported", "reason", *MARKS
PER_RUN = (
    *("seed", "status", "metric", "split", "slice", "value", "stderr", "method", "n", "reason"),
    *("validation_score", "id", "path", *MARKS),
)
NUMBERS = "mean", "low", "high", "best", "value", "stderr", "validation_score"


def load_results(
    *folders: str | os.PathLike[str],
    select: str | Sequence[str] = (),
    pooled: bool = False,
    breakdowns: bool = True,
    only: Filter | None = None,
    exclude: Filter | None = None,
    names: Mapping[str, str] | None = None,
) -> "pd.DataFrame":
    """Stored results as a table, with a row for each run, metric, split and slice.

    A run, or a pool of runs, that has no numbers has one row whose `metric` is missing. A file that cannot be read is
    left out with a warning.

    The columns are:

    - Always: `language`, `model`, `language_label`, `model_label`, `reference`, `hidden_size`, `parameters`, `metric`,
      `split`, `slice`, `reason`, `help`, `at_least` and `overlap`.
    - For each run: `seed`, `status`, `value`, `stderr`, `method`, `n`, `validation_score`, `id` and `path`.
    - With `pooled=True`: `mean`, `low`, `high`, `best`, `seeds`, `failed` and `unsupported`.
    - Settings: every `language.*`, `model.*` and `train.*`, and any other that varies. `train.lr` is missing for a
      reference, and for a model that has no rate.

    `help` lists the help in training, such as `guided, validated to 80`. `at_least` is true where a seed's `reach` is
    only a lower bound. `overlap` is the note on test strings that are also in your own training files. `best` is the
    best seed's value, which flatters, since it is picked on the test strings.

    Args:
        folders: Where to look for results; by default, `results`.
        select: Keys such as `train.lr`. Each model keeps only its best value of them, judged on validation strings.
        pooled: Whether to give the report's rows instead, which pool the seeds.
        breakdowns: Whether to keep the rows that have a `slice`.
        only: Keeps the runs that have these settings, as in `{"model": ["lstm", "gru"], "seed": 0}`.
        exclude: Leaves out the runs that have these settings.
        names: Display names for the two columns of labels, as in `{"lstm": "LSTM"}`.
    """
    import pandas as pd

    for argument, given in ("only", only), ("exclude", exclude), ("names", names):
        if not isinstance(given, Mapping | None):
            raise InputError(f"{argument} must be a mapping, not {given!r}")
    view = View([select] if isinstance(select, str) else select, only or {}, exclude or {}, Names(names))
    tasks, left_out = load_tasks(folders or ["results"], view, breakdowns)
    for warning in left_out:
        warnings.warn(warning, stacklevel=2)
    better = directions(tasks)
    groups = [(task, group) for task in tasks for group in task.groups]
    records = [
        (index, *row)
        for index, (_, group) in enumerate(groups)
        for row in (pooled_rows(group, better) if pooled else (row for run in group.runs for row in _run_rows(run)))
    ]
    rows = pd.DataFrame(records, columns=["group", *(POOLED if pooled else PER_RUN)])
    rows = rows.astype({column: float for column in NUMBERS if column in rows})
    labels = pd.DataFrame([group_cells(task, group) for task, group in groups], columns=GROUP)
    settings = pd.DataFrame([_settings(task, group) for task, group in groups])
    wanted = [
        key
        for key in settings.columns.difference(["language.name", "model.name", "reference", "seed", "id"], sort=False)
        if key.startswith(("language.", "model.", "train.")) or settings[key].map(repr).nunique() > 1
    ]
    repeated = labels.join(settings[wanted]).take(rows.pop("group").to_numpy()).reset_index(drop=True)
    return repeated.join(rows)[[*GROUP, *rows.columns, *wanted]]


def _settings(task: Task, group: Group) -> Settings:
    """The optimiser's settings are there for every trained model, and None for one that has no learning rate."""
    unused = {f"train.{key}": None for key in group.runs[0].train if key in OPTIMISER}
    return {**task.settings, **group.settings} | {k: v for k, v in unused.items() if k not in group.settings}


def group_cells(task: Task, group: Group) -> tuple[Any, ...]:
    model, language = group.model, task.settings["language.name"]
    return language, model["name"], task.label, group.label, model["reference"], *map(model.get, SIZES)


def pooled_rows(group: Group, better: Mapping[str, Better]) -> Iterator[tuple[Any, ...]]:
    lost, helped = (group.count("failed"), group.count("unsupported")), tags(group.help) or None
    if not group.rows:
        yield *[None] * 7, 0, *lost, group.runs[0].reason, helped, False, None
    for key, rows in group.rows.items():
        reason = next((row.get("reason") for row in rows if row["value"] is None), None)
        if (found := group.estimate(key)) is None:
            yield *key, None, None, None, None, 0, *lost, reason, helped, False, None
            continue
        ends = group.interval(key, found) or (None, None)
        marks = helped, any(group.lower_bounds(key)), in_a_cell(group.overlaps_on(key[1]))
        yield *key, found.mean, *ends, group.best(key, better[key[0]]), found.seeds, *lost, reason, *marks


def _run_rows(run: Run) -> Iterator[tuple[Any, ...]]:
    before, after = (run.seed, run.status), (run.validation_score, run.id, run.path, tags(help_given(run)) or None)
    if run.status != "ok" or not run.metrics:
        yield *before, *[None] * 7, run.reason, *after, False, None
        return
    overlaps = {one.split: in_a_cell(overlaps_of(run, split=one.split)) for one in overlaps_of(run)}
    for row in run.metrics:
        own = map(row.get, ("name", "split", "slice", "value", "stderr", "method", "n", "reason"))
        yield *before, *own, *after, is_lower_bound(run, row), overlaps.get(row["split"])
