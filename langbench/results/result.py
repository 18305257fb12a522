"""result.json: its one schema and its one parser.

A result's sections are plain dicts, typed here. Loading fills in the settings that an earlier release did not
record, and any other key that some files lack is optional.
"""

import json
import math
import os
import re
from dataclasses import dataclass, field, fields
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NotRequired, Self

from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic_core import from_json
from typing_extensions import TypedDict

from langbench.core.errors import InputError, suggest
from langbench.core.files import read_bytes, read_lines, write_text
from langbench.core.plain import plain
from langbench.measuring.findings import LADDER, Counterexample, LadderReport, MetricRow, ScoringNotes, SearchReport
from langbench.results.upgrade import SIZES, upgrade
from langbench.tasks.feed import TrainLengths
from langbench.tasks.splits import SplitSummary

if TYPE_CHECKING:
    from torch import nn

__all__ = ["FILE", "FORMAT", "LADDER", "SIZES", "Counterexample", "MetricRow", "Result"]

FORMAT = 1
FILE = "result.json"
Status = Literal["ok", "failed", "unsupported"]


class Named(TypedDict):
    """A language or a model, as the user asked for it."""

    name: str
    options: dict[str, Any]
    changed: NotRequired[list[str]]  # the options that were not at their defaults


class LanguageRecord(Named, total=False):
    version: Any
    fingerprint: str  # of what it does
    digest: str  # of the user's own code and files


class ModelRecord(Named):
    version: NotRequired[Any]
    reference: bool
    hidden_size: NotRequired[int | None]
    parameters: NotRequired[int | None]
    digest: NotRequired[str]  # of its code and files
    variant: NotRequired[str]  # of what its code and options do not show: what a module computes, or a hub's commit
    has_rate: NotRequired[bool]  # there only for a learner that has no learning rate, and then False


class SplitRecord(TypedDict, total=False):
    lengths: list[int] | None
    strings: int
    source: str | None


class ProtocolRecord(TypedDict, total=False):
    """It has every other `protocol.*` option too."""

    name: str
    splits: dict[str, SplitRecord]
    departures: list[str]


class SuiteRecord(TypedDict):
    name: str
    version: NotRequired[int]


class Info(ScoringNotes, total=False):
    """It also has the `ScoringNotes` of each twin, under the twin's name."""

    metric_versions: dict[str, Any]
    threshold_version: int  # present where α is fitted; 1 if it is missing there
    metric_better: dict[str, str | None]
    splits: dict[str, SplitSummary]
    caveats: list[str]  # the language's
    only_answers_judged: bool  # present if `solved` and `reach` looked at the answers alone
    theory: str  # why the architecture cannot be right at every length, if that is known
    model: dict[str, Any]  # the predictor's own notes, which may hold anything
    train_lengths: TrainLengths | None
    validation_score: Literal["inf"] | float | None
    least_width: int | None
    search: SearchReport
    ladder: LadderReport
    met_in_training: dict[str, float]  # for each split, the share of its members that were training strings too
    met_in_validation: dict[str, float]  # the same for validation strings
    validation_lengths: list[int]  # the least and the greatest
    inputs: dict[str, str]  # a hash of each thing but the settings that the id covers
    never_skipped: str  # why no stored run can stand in for this one, if none can
    not_repeatable: str  # why the same command may give other numbers on the same machine, if it may
    weights_digest: str  # of weights.safetensors
    weights_not_saved: str
    rescored_from: str  # the id of the run that trained the weights


@dataclass(kw_only=True)
class Result:
    """One run. Its fields are the keys of result.json."""

    __pydantic_config__: ClassVar[ConfigDict] = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    format: int = FORMAT
    id: str
    status: Status = "ok"
    reason: str | None = None
    seed: int
    language: LanguageRecord
    model: ModelRecord
    protocol: ProtocolRecord
    train: dict[str, Any]  # empty for a model that was scored as it was given
    suite: SuiteRecord | None = None
    limits: dict[str, int] = field(default_factory=dict)
    info: Info = field(default_factory=Info)
    environment: dict[str, Any] = field(default_factory=dict)
    metrics: list[MetricRow] = field(default_factory=list)
    counterexample: Counterexample | None = None

    def __post_init__(self) -> None:
        self.folder: Path | None = None  # where it is stored, if it is

    @property
    def validation_score(self) -> float | None:
        """The score on the validation strings, which is all that tuning may look at. Lower is better."""
        score = self.info.get("validation_score")
        if score is None:
            score = self.info.get("model", {}).get("validation_loss")
        return float(score) if score == "inf" or (isinstance(score, int | float) and not math.isnan(score)) else None

    @property
    def train_length(self) -> int:
        """The longest training length: that of the protocol, or of the longest string in its training file."""
        protocol: dict[str, Any] = dict(self.protocol)
        seen = self.info.get("train_lengths") if protocol.get("train_file") else None
        return int(seen["max"] if seen else protocol.get("train_length", 0))

    def row(self, name: str, split: str = "natural") -> MetricRow:
        """A metric's row, with its `stderr`, `method` and `n`. One of the ladder, such as `reach`, needs no split."""
        if self.status != "ok":
            raise InputError(f"the run has no metrics, because it is {self.status}: {self.reason}")
        rows = {row["split"]: row for row in self.metrics if row["name"] == name and "slice" not in row}
        if not rows:
            raise InputError(f"there is no metric {name!r}; {suggest(name, {row['name'] for row in self.metrics})}")
        if split == "natural" and list(rows) == ["ladder"] and "ladder" not in self.protocol.get("splits", {}):
            split = "ladder"
        if split not in rows:
            raise InputError(f"{name} has no split {split!r}; {suggest(split, rows)}")
        return rows[split]

    def value(self, name: str, split: str = "natural") -> float | None:
        """A metric's value, or None where it is undefined."""
        return self.row(name, split)["value"]

    def load_model(self, cls: type | None = None, *, allow_code: bool = False) -> "nn.Module":
        """The trained torch module, on the CPU and in evaluation mode: from token ids [batch, time] to logits.

        Args:
            cls: the module's class, in place of the name or the file that the result gives.
            allow_code: whether the result may load a file of yours.

        Raises `InputError`, with the cause, unless the rebuilt module gives the outputs of the one that was trained.
        """
        from langbench.results.trained import load_module

        return load_module(self, cls, allow_code)

    def folder_name(self) -> str:
        """LANGUAGE-MODEL-ID, safe on any system."""
        names = (re.split(r"[/\\:]", part["name"])[-1] for part in (self.language, self.model))
        return "-".join([*(re.sub(r"\W+", "_", name, flags=re.A)[:40] for name in names), self.id])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write strict JSON. A reader sees the old file or the new one, never a part."""
        data, line = plain(self), partial(json.dumps, allow_nan=False)
        # A line for each row, or the breakdowns would bury the rest.
        rows = ",".join(f"\n  {line(row)}" for row in data.pop("metrics"))
        write_text(Path(path), line(data, indent=1).removesuffix("\n}") + f',\n "metrics": [{rows}\n ]\n}}\n')

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a result.json, or the one in a folder. Top-level keys that this release does not know are ignored."""
        path = Path(path) / FILE if Path(path).is_dir() else Path(path)
        try:
            parsed = _parsed(_json(path))
            result = cls(**{key: value for key, value in vars(parsed).items() if key != "folder"})
            result.folder = path.absolute().parent
            return result
        except ValidationError as error:
            fault = error.errors()[0]
            reason = f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"
        except json.JSONDecodeError as error:
            reason = f"line {error.lineno}: {error.msg}"
        except _Newer as error:
            raise InputError(f"{path}: it has format {error}, which needs a newer langbench") from None
        except InputError:
            raise
        except (ValueError, OverflowError, RecursionError) as error:
            reason = str(error)
        raise InputError(f"{path}: not a langbench result: {reason}")


class _Newer(Exception):
    """A file of a later format."""


def _json(path: Path) -> Any:
    data = read_bytes(path)
    try:
        return from_json(data)  # twice as fast as json, but for plain UTF-8 only
    except ValueError:
        return json.loads("\n".join(read_lines(path)))


def _parsed(data: Any) -> Result:
    if not isinstance(data, dict) or not isinstance(data.get("format"), int):
        raise ValueError("it has no whole number for its format")
    if data["format"] > FORMAT:
        raise _Newer(data["format"])
    upgrade(data)
    result = _validator().validate_python({key.name: data[key.name] for key in fields(Result) if key.name in data})
    for row in result.metrics:
        if row["value"] is not None and math.isnan(row["value"]):
            raise ValueError(f"the value of {row['name']} is NaN")
    for name, split in result.protocol.get("splits", {}).items():
        if (lengths := split.get("lengths")) is not None and len(lengths) != 2:
            raise ValueError(f"protocol.splits.{name}.lengths is not two numbers")
    return result


@cache
def _validator() -> TypeAdapter[Result]:
    return TypeAdapter(Result)
