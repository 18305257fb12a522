"""The Markov chain under a deterministic automaton: reachability, expected visits and lengths."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from langbench.automata import linear
from langbench.automata.process import Bools, Floats, Ints, log


@dataclass(frozen=True, eq=False)
class Chain:
    """State 0 is the start. Nothing is validated: a search that stopped early leaves rows of zeros."""

    transitions: Ints  # [states, symbols]
    table: Floats  # [states, symbols + 1], EOS last

    def __len__(self) -> int:
        return len(self.table)

    @cached_property
    def matrix(self) -> Any:
        """P, the sparse state-to-state probabilities."""
        from scipy.sparse import csr_array

        sources, symbols = np.nonzero(self.table[:, :-1])
        arcs = (sources, self.transitions[sources, symbols])
        return csr_array((self.table[sources, symbols], arcs), shape=(len(self), len(self)))

    def reachable(self) -> Bools:
        return linear.reached(self.matrix, np.ones(1))

    def can_end(self) -> Bools:
        return linear.reached(self.matrix.T, self.table[:, -1])

    @cached_property
    def visits(self) -> Floats:
        """How often a string is expected to be in each state: n = e₀ᵀ(I − P)⁻¹."""
        return np.maximum(linear.path_sums(self.matrix.T, np.eye(1, len(self))[0]), 0)

    def tails(self, horizon: int) -> Floats:
        return linear.tails(self.matrix, self.table[:, -1], horizon)

    def window_log_visits(self, shortest: int, longest: int) -> Floats:
        """Log expected visits when a length is drawn uniformly from those in the window that have strings."""
        from scipy.special import logsumexp

        forward = linear.length_table(longest, len(self))
        forward[0, 0] = 0
        final = log(self.table[:, -1])
        masses = logsumexp(linear.by_length(self.matrix.T, forward) + final, axis=1)
        lengths = shortest + np.flatnonzero(masses[shortest:] > -np.inf)
        backward = linear.length_table(longest, len(self))  # row r belongs to position longest − r
        backward[longest - lengths] = final - (masses[lengths] + np.log(max(len(lengths), 1)))[:, None]
        return np.asarray(logsumexp(forward + linear.by_length(self.matrix, backward)[::-1], axis=0))
