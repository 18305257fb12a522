"""What measuring finds, in the form that a result stores."""

from collections.abc import Sequence
from typing import Literal, NotRequired

from typing_extensions import TypedDict

ThresholdSource = Literal["given", "min_prob", "fit"]
Method = Literal["exact", "sampled"]
LADDER = "ladder"  # the split of the rows that read the ladder


class MetricRow(TypedDict):
    """One metric on one split, or on one slice of it."""

    name: str
    split: str
    value: float | None
    stderr: NotRequired[float | None]
    method: NotRequired[Method | None]
    n: NotRequired[int | None]  # strings
    reason: NotRequired[str | None]  # why there is no value
    slice: NotRequired[str]
    blocks: NotRequired[Sequence[float] | None]  # a pseudo-value for each fixed part of the split


class Excused(TypedDict):
    """The legal symbols that `solved` and `reach` do not judge."""

    below: float  # where their true probability is under this
    symbols: list[str]  # those that are so after some prefix that was scored; EOS is "EOS"


class ScoringNotes(TypedDict, total=False):
    """How a predictor's scores were reached."""

    threshold: float | None  # α; a classifier has none
    threshold_source: ThresholdSource | None
    excused: Excused
    state_pairs: int  # that exact sums ran over
    not_exact: str  # or why there were no exact sums


class Rung(TypedDict):
    """One rung of the ladder that a model was tried on."""

    length: int
    longest: NotRequired[int]  # of its members
    solved: float
    strings: int
    distinct: int
    digest: str


class LadderReport(TypedDict):
    """How a model's reach came about."""

    rungs: list[Rung]  # those with members, up to the first on which it solved almost nothing
    at_least: bool  # whether it failed none, so that its reach may be longer
    stopped: NotRequired[str]  # why a rung could not be tried, before any had failed
    cut: NotRequired[str]  # the same, after one had failed, so that it has no bearing on the reach


class Counterexample(TypedDict):
    """A string on which the model and the language disagree."""

    string: list[str]
    member: NotRequired[bool | None]
    split: NotRequired[str]  # that held it, or `search`
    found_by: NotRequired[str]
    position: NotRequired[int]  # how many symbols come before the first wrong one
    alphabet: NotRequired[list[str]]
    p: NotRequired[list[float]]  # at that position, with EOS last
    q: NotRequired[list[float] | None]
    shortest: NotRequired[bool]  # whether every shorter string was checked


class SearchReport(TypedDict):
    """How far the search for a counterexample went."""

    verdict: str
    version: NotRequired[int]  # of the search; 1 if it is missing
    exhaustive_to: NotRequired[int | Literal["inf"]]  # every string up to this length is decided rightly
    strings: NotRequired[int]
    stopped: NotRequired[str]  # the error that ended it early
