"""The batch operations that a language delegates to a machine or to the interpreter."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from langbench.automata.limits import check_limit, current_limits
from langbench.automata.process import Bools, Floats, Ints, Process, Ragged, offsets_of


class ByLength(NamedTuple):
    """p, conditioned on the length of the string."""

    possible: Bools  # [horizon + 1]: whether any string has this length
    sample: Callable[[Ints, np.random.Generator], Ragged]


class Engine(Protocol):
    """Samples and scores many strings at once.

    Those of deterministic machines spend one uniform number a symbol, by inverse CDF, so they draw alike from one seed.

    For `MachineLanguage.build`, it also needs `alphabet`, `start`, `step` and `probs`.
    String i is `ids[offsets[i] : offsets[i + 1]]`, and a `Ragged` is such a pair of `ids` and `offsets`.
    """

    def sample(self, n: int, cut: int | None, rng: np.random.Generator) -> Ragged:
        """`n` strings, each stopped at `cut` symbols if that is given."""

    def by_length(self, horizon: int) -> ByLength:
        """p given the length of the string, for lengths up to `horizon`."""

    def log_probs(self, ids: Ints, offsets: Ints) -> Floats:
        """[strings], with EOS."""

    def prefix_probs(self, ids: Ints, offsets: Ints) -> Floats:
        """[Σ(length + 1), symbols + 1]: the distribution after each prefix; zeros after an illegal symbol."""


class Runnable(Process, Engine, Protocol):
    """A machine that is its own engine."""


class HasMinProb(Protocol):
    @property
    def min_prob(self) -> float:
        """The smallest conditional probability above zero."""


class HasLengthRange(Protocol):
    def length_range(self) -> tuple[int, float]:
        """The lengths of the shortest member and of the longest, which may be infinite."""


class HasFeatures(Protocol):
    def prefix_features(self, ids: Ints, offsets: Ints) -> dict[str, Ints]:
        """[Σ(length + 1)] by name, for members: whole numbers such as a depth, with −1 where one does not apply."""


def check_drawn(length: int, total: int) -> None:
    """Stop a sampler whose latest string, or whose output as a whole, has passed a limit."""
    check_limit("string_length", length, "a sampled string, which may never end,")
    check_limit("table_entries", total, "the number of sampled symbols")


def draw_in_buffers(n: int, cut: int | None, fill: Callable[[int, Ints, Ints], int]) -> Ragged:
    """Call a sampling kernel, `fill(cut, ids, lengths)`, until it has drawn `n` strings."""
    cut = current_limits().string_length + 1 if cut is None else cut
    lengths = np.zeros(n, dtype=np.int64)
    parts, done, total = [np.zeros(0, dtype=np.int32)], 0, 0
    # Short strings share a buffer. One that runs away fills it, and so is caught at once.
    ids = np.empty(cut + 2**18, dtype=np.int32)
    while done < n:
        drawn = lengths[done : done + fill(cut, ids, lengths[done:])]
        parts.append(ids[: drawn.sum()].copy())
        done, total = done + len(drawn), total + len(parts[-1])
        check_drawn(drawn.max(), total)
    return np.concatenate(parts), offsets_of(lengths)
