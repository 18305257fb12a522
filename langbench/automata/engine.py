"""The batch operations that a language delegates to a machine or to the interpreter."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from langbench.automata.limits import check_limit
from langbench.automata.process import Bools, Floats, Ints, Ragged


class ByLength(NamedTuple):
    """p, conditioned on the length of the string."""

    possible: Bools  # [horizon + 1]: whether any string has this length
    sample: Callable[[Ints, np.random.Generator], Ragged]


class Engine(Protocol):
    """Every engine spends one uniform number a symbol, by inverse CDF, so all draw the same strings."""

    def sample(self, n: int, cut: int | None, rng: np.random.Generator) -> Ragged:
        """`n` strings, each stopped at `cut` symbols if that is given."""

    def by_length(self, horizon: int) -> ByLength: ...

    def log_probs(self, ids: Ints, offsets: Ints) -> Floats:
        """[strings], with EOS."""

    def prefix_probs(self, ids: Ints, offsets: Ints) -> Floats:
        """[Σ(length + 1), symbols + 1]: the distribution after each prefix; zeros after an illegal symbol."""


def check_drawn(length: int, total: int) -> None:
    """Stop a sampler whose latest string, or whose output as a whole, has passed a limit."""
    check_limit("string_length", length, "a sampled string, which may never end,")
    check_limit("table_entries", total, "the number of sampled symbols")
