"""A metric is a fold over batches of predictions."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np

from langbench.automata.process import Bools, Floats, log
from langbench.core.strings import Strings


@dataclass(frozen=True)
class Prefixes:
    """The true distribution and the model's after some legal prefixes, as [prefixes, symbols + 1] in float64."""

    p: Floats
    log_q: Floats

    @cached_property
    def log_p(self) -> Floats:
        return log(self.p)

    @cached_property
    def q(self) -> Floats:
        return np.exp(self.log_q)

    @cached_property
    def legal(self) -> Bools:
        return self.p > 0

    @cached_property
    def kl(self) -> Floats:
        """[prefixes]: KL(p ‖ q) of the next symbol, in nats."""
        with np.errstate(invalid="ignore"):
            terms = np.multiply(self.p, self.log_p - self.log_q, where=self.legal, out=np.zeros_like(self.p))
        return np.asarray(np.maximum(terms.sum(axis=1), 0))  # rounding can take a true 0 below it


@dataclass(frozen=True, kw_only=True)
class Batch:
    """Test strings that are all members or all non-members, and what the model made of them."""

    strings: Strings
    members: bool
    accepted: Bools  # [strings]
    # The rest is there for members, unless the model is a classifier.
    prefixes: Prefixes | None = None
    answers: Bools | None = None  # [prefixes]: whether an answer comes next
    log_threshold: float = float("nan")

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


class Metric(ABC):
    version: ClassVar[int] = 1
    needs: ClassVar[Literal["probabilities", "decisions"]] = "probabilities"
    better: ClassVar[Literal["lower", "higher"] | None] = "lower"
    natural_only: ClassVar[bool] = False  # whether it means something only on strings from p itself

    @abstractmethod
    def start(self) -> Any:
        """The tally before any batch."""

    @abstractmethod
    def update(self, tally: Any, batch: Batch) -> Any:
        """The tally after one more batch. Non-members come too."""

    @abstractmethod
    def finish(self, tally: Any) -> Iterable[Score]: ...

    def exact(self, prefixes: Prefixes, visits: Floats) -> Iterable[Score] | None:
        """The scores from every reachable pair of states and its expected visits, or None to sample."""
        return None
