"""The `protocol.*` options: what a model is trained and tested on."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

import numpy as np

from langbench.automata.limits import check_limit
from langbench.core.errors import InputError
from langbench.core.language import check_window
from langbench.core.train import Objective, Targets
from langbench.formats.string_sets import Layout
from langbench.loading import options
from langbench.loading.registry import registry

DEFAULT = "default"
FILES = "train_file", "validation_file"


@dataclass(frozen=True)
class Split:
    """One set of test strings."""

    lengths: tuple[int, int] | None = None  # None leaves the lengths to the source
    strings: int = 1000  # members, and as many non-members
    source: str | None = None  # a sampler that the language names, or a file; None is p

    @property
    def natural(self) -> bool:
        return self.lengths is None and self.source is None


@dataclass(frozen=True)
class Ladder:
    """The lengths by which `reach` is measured. A rung has members of over half its length and up to it."""

    first: int = 10  # each later rung is twice the one before
    top: int = 1280
    strings: int = 200  # on each rung
    solved: float = 0.95  # the share of them that must be right at every prefix

    def __post_init__(self) -> None:
        if not 1 <= self.first <= self.top:
            raise InputError(f"protocol.ladder.first must be from 1 to its top, {self.top}, not {self.first}")
        if self.strings < 1:
            raise InputError(f"protocol.ladder.strings must be at least 1, not {self.strings}")
        if not 0 < self.solved <= 1:
            raise InputError(f"protocol.ladder.solved must be above 0 and at most 1, not {self.solved}")

    @property
    def rungs(self) -> list[int]:
        doubled = (self.first << times for times in range(self.top.bit_length()))
        return [*(length for length in doubled if length < self.top), self.top]


@dataclass(frozen=True)
class Protocol:
    """The lengths that a model is trained on, and the splits that it is tested on."""

    name: str
    version: int
    seed: int  # of the test and validation strings, which the run's seed must not touch
    train_length: int
    validation_strings: int
    threshold: float | Literal["auto", "fit"] | None
    splits: dict[str, Any]  # of Split
    train_lengths: tuple[int, int] | None = None  # whole strings of this window, in place of cut ones
    train_file: str | None = None
    validation_file: str | None = None
    relabel: bool = False  # whether a file's wrong labels are corrected, not refused
    objective: Objective = "predict"  # these two stand unless `train` sets them
    targets: Targets = "strings"
    search: int = 200_000  # symbols that the counterexample search may show the model
    departures: tuple[str, ...] = ()  # from the published protocol that a preset follows
    ladder: Any = field(default_factory=Ladder)  # a Ladder, or None for no `reach`
    validation_lengths: tuple[int, int] | None = None  # whole strings of this window, in place of training's
    validation_ladder: bool = False  # whether the validation score also counts what is solved on a ladder of its own
    layout: Layout = "auto"  # these four say how to read files of strings, where that is not plain from them
    string_column: str | None = None
    label_column: str | None = None
    dataset_split: str | None = None
    bins: int | tuple[int, ...] | None = None  # of lengths and positions in breakdowns: a width, or where each ends

    def __post_init__(self) -> None:
        for name, least in ("seed", 0), ("train_length", 1), ("validation_strings", 1), ("search", 0):
            if getattr(self, name) < least:
                raise InputError(f"protocol.{name} must be at least {least}, not {getattr(self, name)}")
        if self.train_lengths is not None:
            check_window(self.train_lengths, "protocol.train_lengths")
            vars(self).update(train_length=max(1, self.train_lengths[1]))
        if self.validation_lengths is not None:
            check_window(self.validation_lengths, "protocol.validation_lengths")
            if self.validation_file is not None:
                raise InputError("give protocol.validation_lengths or protocol.validation_file, not both")
        if not (self.ladder is None or isinstance(self.ladder, Ladder)):
            vars(self).update(ladder=options.build(Ladder, self.ladder, "protocol.ladder"))
        if self.validation_ladder and self.ladder is None:
            raise InputError("protocol.validation_ladder takes its lengths from protocol.ladder, which is null")
        ends = [self.bins] if isinstance(self.bins, int) else self.bins
        if ends is not None and not (ends and all(low < high for low, high in pairwise([0, *ends]))):
            raise InputError(f"protocol.bins must be a width above 0, or a list of rising lengths, not {self.bins}")
        for key in FILES:
            if (path := getattr(self, key)) is not None and not os.path.exists(path):  # noqa: PTH110 - any text may come
                raise InputError(f"protocol.{key}: {path}: no such file")
        check_limit("table_entries", self.search, "protocol.search")
        check_limit("string_length", self.train_length, "protocol.train_length")
        if isinstance(self.threshold, float) and not 0 <= self.threshold < 1:
            raise InputError(f"protocol.threshold must be a probability below 1, auto or fit, not {self.threshold}")
        splits = {name: _split(name, given) for name, given in self.splits.items() if given is not None}
        if not splits:
            raise InputError("protocol.splits is empty")
        vars(self).update(splits=splits, threshold="auto" if self.threshold is None else self.threshold)

    @property
    def longest(self) -> int:
        """The longest string that the protocol names, for training, validation or a split."""
        windows = [self.validation_lengths, *(split.lengths for split in self.splits.values())]
        return int(max([self.train_length, *(window[1] for window in windows if window)]))


_REQUIRED = [name for name, default in options.defaults(Protocol).items() if default is options.REQUIRED]


def _split(name: str, given: Mapping[str, Any]) -> Split:
    option = f"protocol.splits.{name}"
    split = options.build(Split, given, option)
    if split.lengths is not None:
        check_window(split.lengths, f"{option}.lengths")
    if split.strings < 1:
        raise InputError(f"{option}.strings must be at least 1, not {split.strings}")
    check_limit("table_entries", split.strings * (1 + sum(split.lengths or ()) / 2), f"the size of {option}")
    return split


def protocol_settings(given: str | Mapping[str, Any] | None, folder: Path = Path()) -> dict[str, Any]:
    """A preset by name or file, or changes to the preset that `given["name"]` picks.

    A preset's splits replace the default's. Changes merge into splits by name, and None removes one.
    A whole protocol, such as a result holds, stands as it is.
    """
    if isinstance(given, Mapping) and all(key in given for key in _REQUIRED):  # whole already, as a result has it
        return _with_files(dict(given), folder) | {"splits": _located(given["splits"], folder)}
    changes: dict[str, Any] = {"name": given} if isinstance(given, str) else dict(given or {})
    name = str(changes.pop("name", DEFAULT))
    preset, home = registry().preset("protocol", name)
    settings = registry().preset("protocol", DEFAULT)[0] | {"version": 1} | preset | {"name": name}
    settings.pop("description", None)
    splits = _located(settings["splits"], home)
    for key, split in _located(changes.pop("splits", {}), folder).items():
        splits[key] = {**(splits.get(key) or {}), **split} if isinstance(split, Mapping) else split
    if isinstance(settings.get("ladder"), Mapping) and isinstance(changes.get("ladder"), Mapping):
        changes["ladder"] = settings["ladder"] | changes["ladder"]
    if "train_length" in changes and settings.get("train_lengths") and "train_lengths" not in changes:
        raise InputError(f"the protocol {name} trains on a window, so set protocol.train_lengths, not train_length")
    return _with_files(settings, home) | _with_files(changes, folder) | {"splits": splits}


def _with_files(settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    return settings | {key: str(folder / str(settings[key])) for key in FILES if settings.get(key)}


def _located(splits: Any, folder: Path) -> dict[str, Any]:
    """Splits whose files are found from `folder`."""
    if not isinstance(splits, Mapping):
        raise InputError(f"protocol.splits must map names to splits, not {splits!r}")
    located = dict(splits)
    for name, split in splits.items():
        source = split.get("source") if isinstance(split, Mapping) else None
        if source and os.path.exists(folder / str(source)):  # noqa: PTH110 - any text may come
            located[name] = {**split, "source": str(folder / str(split["source"]))}
    return located


def stream(seed: int, purpose: str) -> np.random.Generator:
    """Random numbers that are independent of those for any other purpose."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=tuple(purpose.encode())))
