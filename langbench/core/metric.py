"""A metric is a fold over batches of predictions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Literal, Protocol, TypeVar

import numpy as np

from langbench.automata.process import Bools, Floats, Ints, log
from langbench.core.judging import wrong_prefixes
from langbench.core.negatives import Kinds
from langbench.core.strings import Strings

T = TypeVar("T")


@dataclass(frozen=True)
class Prefixes:
    """The true distribution and the model's after some legal prefixes, as [prefixes, symbols + 1] in float64."""

    p: Floats
    log_q: Floats

    @cached_property
    def log_p(self) -> Floats:
        return log(self.p)

    @cached_property
    def legal_log_p(self) -> Floats:
        """log p, but 0 where p is. Sums that meet no infinity are much the faster."""
        ones = self.p + ~self.legal
        return np.log(ones, out=ones)

    @cached_property
    def q(self) -> Floats:
        return np.exp(self.log_q)

    @cached_property
    def legal(self) -> Bools:
        """[prefixes, symbols + 1]: where p is above 0."""
        return self.p > 0

    @cached_property
    def kl(self) -> Floats:
        """[prefixes]: KL(p ‖ q) of the next symbol, in nats."""
        return np.maximum(self.expectation(self.legal_log_p - self.log_q), 0)  # rounding can take a true 0 below it

    @cached_property
    def cross_entropy(self) -> Floats:
        """[prefixes]: −Σ p·log q of the next symbol, in nats."""
        return 0 - self.expectation(self.log_q)

    def expectation(self, values: Floats) -> Floats:
        """[prefixes]: Σ_y p(y)·values(y), where an illegal symbol adds nothing even if its value is infinite."""
        sums: Floats = np.einsum("ij,ij->i", self.p, values)
        if np.isnan(sums).any():  # from 0·∞
            sums = np.einsum("ij,ij->i", self.p, np.where(self.legal, values, 0))
        return sums


@dataclass(frozen=True, kw_only=True)
class Batch:
    """Test strings that are all members or all non-members, and what the model made of them."""

    BLOCKS: ClassVar[int] = 20

    strings: Strings
    members: bool
    accepted: Bools  # [strings]
    indices: Ints | None = None  # [strings]: where each stands in its split
    shortest: int = 0  # the least length in the split's window
    log_threshold: float = float("nan")
    bins: int | tuple[int, ...] | None = None  # `protocol.bins`
    # For members, unless the model is a classifier.
    prefixes: Prefixes | None = None
    answers: Bools | None = None  # [prefixes]: whether an answer comes next
    choices: Bools | None = None  # [answers, symbols + 1]: what each is chosen from
    only_answers: bool = False  # whether the language has only its answers judged
    excused_below: float = 0.0  # `solved` does not judge a legal symbol with less true probability than this
    features: Mapping[str, Ints] = field(default_factory=dict)  # [prefixes] each; −1 where one does not apply
    closers: Bools | None = None  # [symbols + 1]: for brackets on a stack, those that close one
    # For non-members.
    kinds: Kinds | None = None  # [strings]: how each was made
    # For hard negatives.
    errors: Ints | None = None  # [strings]: how many symbols come before the first illegal one
    member_accepted: Bools | None = None  # [strings]: whether the member that each is matched to was

    @property
    def blocks(self) -> Ints:
        """[strings]: the fixed part of the split that each is in. Two at a time, as kinds of non-member alternate."""
        return (np.arange(len(self.strings)) if self.indices is None else self.indices) // 2 % self.BLOCKS

    @cached_property
    def positions(self) -> Ints:
        """[prefixes]: the length of each."""
        begins = np.repeat(self.strings.prefix_offsets[:-1], self.strings.lengths + 1)
        return np.arange(len(begins)) - begins

    @cached_property
    def wrong(self) -> Bools | None:
        """[prefixes]: where the model is not right in these members. None without probabilities."""
        if self.prefixes is None or self.answers is None or self.choices is None:
            return None
        p, log_q = self.prefixes.p, self.prefixes.log_q
        return wrong_prefixes(
            p, log_q, self.log_threshold, self.excused_below, self.answers, self.choices, self.only_answers
        )

    @cached_property
    def solved(self) -> Bools | None:
        """[strings]: whether the model is right at every prefix of each member. None without probabilities."""
        return None if self.wrong is None else np.asarray(self.per_string(self.wrong) == 0)

    def shared(self, compute: Callable[["Batch"], T]) -> T:
        """`compute(batch)`, worked out once for all the metrics that ask."""
        known: dict[Any, T] = vars(self).setdefault("_shared", {})
        if compute not in known:
            known[compute] = compute(self)
        return known[compute]

    def per_string(self, values: Floats | Bools) -> Floats:
        """Sum a value for each prefix into one for each string."""
        return np.add.reduceat(values.astype(np.float64), self.strings.prefix_offsets[:-1])


@dataclass(frozen=True)
class Score:
    """A metric's value on a split. An undefined one is None, with the reason."""

    value: float | None
    stderr: float | None = None
    n: int | None = None  # strings
    reason: str | None = None
    slice: str | None = None  # names the part, in a breakdown
    blocks: tuple[float, ...] | None = None  # a pseudo-value for each block of strings, for paired comparisons


@dataclass(frozen=True)
class Climb:
    """How far up the ladder of lengths a model got."""

    reach: int | None  # the highest rung that it passed with all those below; None if it could be tried on none
    strings: int  # that it was tried on
    reason: str | None = None  # why there is no reach


class ReadsLadder(Protocol):
    """A metric of the ladder, which has a row in the split `ladder`. The ladder is climbed only for such a metric."""

    def climbed(self, climb: Climb, /) -> Iterable[Score]: ...


class Metric(ABC):
    """A fold over the batches of a split: `start`, `update` with each batch, and `finish`.

    `needs` is "decisions" if it can score a classifier. To score the ladder of lengths, define `climbed(climb)`, which
    takes a `Climb` and yields scores.
    """

    version: ClassVar[int] = 1
    needs: ClassVar[Literal["probabilities", "decisions"]] = "probabilities"
    better: ClassVar[Literal["lower", "higher"] | None] = "lower"
    natural_only: ClassVar[bool] = False  # whether it means something only on strings from p itself
    needs_nonmembers: ClassVar[bool] = False  # null on a language that says that every string is a member
    hard_negatives: ClassVar[bool] = False  # whether it is shown wrong answers and single edits too
    near_misses: ClassVar[bool] = False  # whether it is shown the non-members that look right locally too

    @abstractmethod
    def start(self) -> Any:
        """The tally before any batch."""

    @abstractmethod
    def update(self, tally: Any, batch: Batch) -> Any:
        """The tally after one more batch. Non-members come too."""

    @abstractmethod
    def finish(self, tally: Any) -> Iterable[Score]:
        """The split's scores: one, or one for each slice of a breakdown."""

    def exact(self, prefixes: Prefixes, visits: Floats) -> Iterable[Score] | None:
        """The scores from every reachable pair of states and its expected visits, or None to sample."""
        return None
