"""`langbench report`."""

import sys
from collections.abc import Sequence
from pathlib import Path

from langbench.core.errors import InputError
from langbench.reporting.filters import parse_filter
from langbench.reporting.folders import write_folder
from langbench.reporting.names import Names, parse_names
from langbench.reporting.report import PAGE, report_files
from langbench.reporting.view import View, load_tasks


def report(
    folders: Sequence[Path],
    output: Path,
    *,
    select: Sequence[str],
    metrics: Sequence[str],
    only: Sequence[str],
    exclude: Sequence[str],
    names: Sequence[str],
    x: Sequence[str],
) -> None:
    """Write a report, and print its warnings.

    Args:
        folders: Where the results are.
        output: The folder to write.
        select: Keys of which each model keeps its best value.
        metrics: Those of the tables; none means the usual ones.
        only: Filters, as `KEY=VALUES`, of the runs to keep.
        exclude: The same, of those to leave out.
        names: Display names, as `LABEL=NAME`.
        x: Keys against which each metric is drawn.
    """
    output = output.expanduser()
    if output.exists() and not output.is_dir():
        raise InputError(f"-o {output}: this is a file, and a report is a folder")
    select, metrics, x = ([name for text in given for name in text.split(",")] for given in (select, metrics, x))
    view = View(select, parse_filter("--only", only), parse_filter("--exclude", exclude), Names(parse_names(names)), x)
    tasks, warnings = load_tasks(folders, view, breakdowns=False)
    files = report_files(tasks, view, metrics, warnings)
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr)
    for warning in write_folder(output, files):
        print(f"warning: {warning}", file=sys.stderr)
    runs = [run for task in tasks for run in task.runs]
    failed = sum(run.status == "failed" for run in runs)
    print(f"saved {output / PAGE}; runs: {len(runs):,}, failed: {failed:,}", file=sys.stderr)
