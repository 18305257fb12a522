"""Runs pooled over seeds, and over nothing else."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from langbench.core.files import digest
from langbench.loading.registry import registry
from langbench.reporting.labels import Subject, file_stems, spelt, telling
from langbench.reporting.marks import Help, help_given, is_lower_bound, is_reach
from langbench.reporting.names import Names
from langbench.reporting.notes import Notes
from langbench.reporting.overlap import Overlap, overlaps_of
from langbench.reporting.quantities import all_or_nothing, bounds, chance
from langbench.reporting.runs import Better, Run, model_caveats, values_of
from langbench.reporting.settings import Settings, changed_keys, dotted, model_settings, task_settings, with_recipe
from langbench.reporting.statistics import ROUNDING, Estimate, Successes, over_seeds
from langbench.reporting.tables import Cell, words
from langbench.results.result import LADDER, MetricRow, ModelRecord, SplitRecord

FLOOR = "shortcut"  # the strongest of the learners that see only the surface of a string
SURFACE = FLOOR, "ngram", "uniform"
Key = tuple[str, str, str | None]  # metric, split, slice


@dataclass(eq=False)
class Group:
    """Runs that differ in their seed alone."""

    settings: Settings
    runs: list[Run]
    label: str = ""
    told: dict[str, Any] = field(
        default_factory=dict
    )  # the settings that its label gives, or its display name stands for

    @cached_property
    def finished(self) -> list[Run]:
        return [run for run in self.runs if run.status == "ok"]

    @property
    def model(self) -> ModelRecord:
        return (self.finished or self.runs)[0].model

    @property
    def is_floor(self) -> bool:
        return self.model["name"] == FLOOR

    @property
    def is_surface(self) -> bool:
        return self.model["name"] in SURFACE

    @cached_property
    def changed(self) -> frozenset[str]:
        """The keys of the model's options that are not at their defaults."""
        return changed_keys("model", self.runs)

    @cached_property
    def help(self) -> list[Help]:
        return help_given(*self.runs)

    @cached_property
    def caveats(self) -> list[str]:
        """Its help in training, and what the model says of itself."""
        own = dict.fromkeys(text for run in self.runs for text in model_caveats(run))
        return [*(one.text for one in self.help), *own]

    @cached_property
    def overlaps(self) -> list[Overlap]:
        return overlaps_of(*self.runs)

    def overlaps_on(self, split: str) -> list[Overlap]:
        return [one for one in self.overlaps if one.split == split]

    def named(self, notes: Notes) -> Cell:
        """Its label in a table, with a mark for each kind of help that it had."""
        return words(self.label, "".join(notes.mark(one.text) for one in self.help))

    def count(self, status: str) -> int:
        return sum(run.status == status for run in self.runs)

    @property
    def failure_rate(self) -> float:
        return self.count("failed") / len(self.runs)

    @cached_property
    def rows(self) -> dict[Key, list[MetricRow]]:
        rows = defaultdict(list)
        for run in self.finished:
            for key, row in {_key(row): row for row in run.metrics}.items():
                rows[key].append(row)
        return dict(rows)

    def values(self, key: Key) -> list[float]:
        """Each seed's value; none at all if any seed lacks one, since the rest may be the worst seeds."""
        values = [row["value"] for row in self.rows.get(key, ()) if row["value"] is not None]
        return values if len(values) == len(self.rows.get(key, ())) else []

    def estimate(self, key: Key) -> Estimate | None:
        return over_seeds(values) if (values := self.values(key)) else None

    def interval(self, key: Key, found: Estimate) -> tuple[float, float] | None:
        """The ends of its estimate's interval, kept within what the metric can be.

        Student's would cover too little where seeds have all or nothing, as they often do of a reach.
        """
        if found.margin is None or is_reach(*key[:2]):
            return None
        (least, most), values = bounds(key[0]), self.values(key)
        if not self.model["reference"] and (have_all := all_or_nothing(key[0], values)):
            level, (low, high) = chance(key[0]) or 0.0, Successes(sum(have_all), len(have_all)).interval
            return min(level + (1 - level) * low, found.mean), max(level + (1 - level) * high, found.mean)
        if min(values) < least - ROUNDING or max(values) > most + ROUNDING:  # a plugin's metric, with a familiar name
            least, most = -math.inf, math.inf
        return max(found.mean - found.margin, min(least, found.mean)), min(
            found.mean + found.margin, max(most, found.mean)
        )

    def lower_bounds(self, key: Key) -> list[bool]:
        """For each of the `values`, whether it is a reach at which the ladder ended, and not the model."""
        if not (is_reach(*key[:2]) and self.values(key)):
            return [False] * len(self.values(key))
        return [is_lower_bound(run, row) for run in self.finished for row in run.metrics if _key(row) == key]

    def best(self, key: Key, better: Better) -> float | None:
        """The best seed's value, which is picked on the test strings."""
        return (min if better == "lower" else max)(self.values(key), default=None) if better else None


@dataclass(eq=False)
class Task:
    """One language under one protocol, with one set of test strings."""

    settings: Settings
    groups: list[Group]
    label: str = ""
    told: dict[str, Any] = field(default_factory=dict)  # the settings that its label gives
    stem: str = ""  # of its files' names
    set_aside: list[Group] = field(default_factory=list)  # those that lost on validation

    @property
    def splits(self) -> dict[str, SplitRecord]:
        return self.groups[0].runs[0].protocol.get("splits", {})

    @property
    def runs(self) -> list[Run]:
        return [run for group in self.groups + self.set_aside for run in group.runs]

    @property
    def caveats(self) -> list[str]:
        """What the language says of itself."""
        return list(dict.fromkeys(text for run in self.runs for text in run.info.get("caveats", ())))

    @cached_property
    def keys(self) -> list[Key]:
        return list(dict.fromkeys(key for group in self.groups for key in group.rows))

    @property
    def rungs(self) -> list[int]:
        """The ladder's lengths, or else those that its runs were tried on."""
        tried = [rung["length"] for run in self.runs if "ladder" in run.info for rung in run.info["ladder"]["rungs"]]
        first = self.settings.get("protocol.ladder.first") or min(tried, default=1)
        top = self.settings.get("protocol.ladder.top") or max(tried, default=1)
        return [first << times for times in range(top.bit_length()) if first << times < top] + [top]

    def splits_with(self, metric: str) -> list[str]:
        return [split for name, split, _ in self.keys if name == metric]

    def headline(self, metric: str) -> Key | None:
        """The metric on the split that rows are ranked by, if any model has a value there."""
        splits = [s for s in self.splits_with(metric) if any(group.values((metric, s, None)) for group in self.groups)]
        return (metric, self.hardest(splits), None) if splits else None

    def hardest(self, splits: Iterable[str]) -> str:
        """`long`, or else the split with the longest strings."""
        return max(splits, key=lambda name: (name == "long", (self.lengths(name) or [0, -1])[::-1]))

    def in_words(self, split: str) -> str:
        """Which strings a split has. Its name is given only where its lengths do not say."""
        if split == LADDER and split not in self.splits:
            return "the ladder of lengths"
        lengths, source = self.lengths(split), self.splits.get(split, {}).get("source")
        if lengths is None:
            return f"the {split} split" if source or split not in self.splits else "any length"
        is_alone = not source and sum(self.lengths(other) == lengths for other in self.splits) == 1
        window = f"length {lengths[0]}" if lengths[0] == lengths[1] else f"lengths {lengths[0]}–{lengths[1]}"
        return window + ("" if is_alone else f" ({split})")

    def lengths(self, split: str) -> list[int] | None:
        """A split's least and greatest length, if it has a window."""
        return self.splits.get(split, {}).get("lengths")


def pool(runs: Sequence[Run], names: Names, swept: Sequence[str]) -> tuple[list[Task], list[str]]:
    """The tasks, and a warning for each set of runs that look alike but cannot be pooled.

    Labels give each value of the keys `swept`, even the usual one.
    """
    tasks, warnings = [], []
    for settings, same_task in _by_task(runs):
        groups = []
        for own, stored in _by_width(_partition(same_task, model_settings)):
            alike = _without_repeats(stored)
            if len({run.seed for run in alike}) == len(alike):
                groups.append(Group(own, sorted(alike, key=lambda run: run.seed)))
                continue
            groups += [Group({**own, "seed": run.seed, "id": run.id[:8]}, [run]) for run in alike]
            warnings.append(
                f"{len(alike)} runs of {own['model.name']} on {settings['language.name']} have the same settings, but "
                "some share a seed, as after an edit to a file; each has its own row"
            )
        _label(groups, [Subject(g.settings, g.changed, len(g.runs)) for g in groups], "model", names, swept)
        tasks.append(Task(settings, sorted(groups, key=lambda group: (group.model["reference"], natural(group.label)))))
    subjects = [Subject(task.settings, changed_keys("language", task.runs), len(task.runs)) for task in tasks]
    _label(tasks, subjects, "language", names, ())
    for task, stem in zip(tasks, file_stems([task.settings for task in tasks]), strict=True):
        task.stem = stem
    return sorted(tasks, key=lambda task: natural(task.stem)), warnings


def in_legend(label: str, groups: Sequence[Group]) -> str:
    """A label for a figure, with what the tables say of one model's groups: its kind, help, overlap and failures."""
    kind = ["reference"] if groups[0].model["reference"] else ["surface"] if groups[0].is_surface else []
    helps = dict.fromkeys(one.tag for group in groups for one in group.help if f"train={one.tag}" not in label)
    if lost := sum(group.count("failed") for group in groups):
        label += f", {lost} failed"
    seen = dict.fromkeys(one.tag for group in groups for one in group.overlaps)
    return f"{label} ({', '.join(remarks)})" if (remarks := [*kind, *helps, *seen]) else label


def directions(tasks: Sequence[Task]) -> dict[str, Better]:
    """Which way each metric is better: as the results say, or else as its plugin does."""
    stated = {
        name: way for task in tasks for run in task.runs for name, way in run.info.get("metric_better", {}).items()
    }
    known = {entry.name: getattr(entry.value, "better", None) for entry in registry().entries["metric"]} | stated
    names = dict.fromkeys(name for task in tasks for name, _, _ in task.keys)
    # A twin's metrics are its model's, behind a prefix.
    ways: dict[str, Any] = {name: known.get(name, known.get(name.partition("_")[2])) for name in names}
    return {name: way if way in ("lower", "higher") else None for name, way in ways.items()}


def _label(
    things: Sequence[Group | Task], subjects: Sequence[Subject], kind: str, names: Names, swept: Sequence[str]
) -> None:
    told = telling(subjects, kind, swept)
    texts = spelt([with_recipe(subject.settings) for subject in subjects], told, kind, names)
    for thing, own, text in zip(things, told, texts, strict=True):
        thing.told, thing.label = own, text


def _key(row: MetricRow) -> Key:
    return row["name"], row["split"], row.get("slice")


def _without_repeats(runs: Sequence[Run]) -> list[Run]:
    """A run may be stored again under a new id, as after an upgrade, or at a rate that its model does not use.
    It counts once if its numbers are the same.

    A failure does not count where the same seed has since finished.
    """
    finished = {run.seed for run in runs if run.status != "failed"}
    kept = (run for run in runs if run.status != "failed" or run.seed not in finished)
    return list({(run.seed, run.status, run.validation_score, *values_of(run)): run for run in kept}.values())


def _by_task(runs: Sequence[Run]) -> list[tuple[Settings, list[Run]]]:
    found: list[tuple[Settings, list[Run]]] = []
    for settings, alike in _partition(runs, task_settings):
        # A run that died before it drew its test strings has no numbers to misplace.
        usual = next(filter(None, map(_test_strings, alike)), None)
        by_strings = defaultdict(list)
        for run in alike:
            by_strings[_test_strings(run) or (None if run.status == "ok" else usual)].append(run)
        found += [({**settings, "test_strings": strings}, same) for strings, same in by_strings.items()]
    return found


def _partition(runs: Sequence[Run], settings_of: Callable[[Run], dict[str, Any]]) -> list[tuple[Settings, list[Run]]]:
    parts: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        parts[json.dumps(settings_of(run), sort_keys=True)].append(run)
    return [(dotted(settings_of(parts[key][0])), parts[key]) for key in sorted(parts)]


def _by_width(parts: Iterable[tuple[Settings, list[Run]]]) -> Iterator[tuple[Settings, list[Run]]]:
    """Split runs of different widths, even where no option tells them apart."""
    for settings, runs in parts:
        widths = dict.fromkeys(run.model.get("hidden_size") for run in runs)
        if len({run.model.get("hidden_size") for run in runs if run.status == "ok"}) < 2:
            yield settings, runs
            continue
        for width in widths:
            yield (
                {**settings, "model.hidden_size": width},
                [run for run in runs if run.model.get("hidden_size") == width],
            )


def _test_strings(run: Run) -> str | None:
    digests = sorted((name, str(split.get("digest"))) for name, split in run.info.get("splits", {}).items())
    return digest(json.dumps(digests).encode()) if digests else None


def natural(label: str) -> list[Any]:
    """A sort key by which hidden_size=8 comes before hidden_size=16."""
    return [float(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+(?:\.\d+)?)", label))]
