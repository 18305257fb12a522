"""From folders of results to labelled tasks, as a report and `load_results` both see them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field

from langbench.reporting import selection
from langbench.reporting.filters import Filter, filtered
from langbench.reporting.groups import Task, pool
from langbench.reporting.names import Names
from langbench.reporting.runs import read_runs
from langbench.reporting.settings import with_recipe


@dataclass(frozen=True)
class View:
    """Which runs are shown, and under which names."""

    select: Sequence[str] = ()
    only: Filter = field(default_factory=dict)
    exclude: Filter = field(default_factory=dict)
    names: Names = field(default_factory=Names)
    x: Sequence[str] = ()  # the settings that figures are drawn against


def load_tasks(folders: Sequence[str | os.PathLike[str]], view: View, breakdowns: bool) -> tuple[list[Task], list[str]]:
    """The tasks, and warnings."""
    runs, unread = read_runs(folders, breakdowns)
    kept = filtered(runs, view.only, view.exclude)
    tasks, unpooled = pool(kept, view.names, view.select)
    paths = {run.path for run in kept}
    view.names.check(
        {
            "language": [task.settings for task in tasks],
            "model": [with_recipe(group.settings) for task in tasks for group in task.groups],
        },
        left_out={named["name"] for run in runs if run.path not in paths for named in (run.language, run.model)},
    )
    tasks, unchosen = selection.select(tasks, view.select)
    return tasks, unread + unpooled + unchosen
