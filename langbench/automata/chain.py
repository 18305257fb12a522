"""The Markov chain under a deterministic automaton: reachability, expected visits and lengths."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from langbench.automata.limits import check_limit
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
        return _reached(self.matrix, np.array([0]))

    def can_end(self) -> Bools:
        return _reached(self.matrix.T, np.flatnonzero(self.table[:, -1]))

    @cached_property
    def visits(self) -> Floats:
        """How often a string is expected to be in each state: n = e₀ᵀ(I − P)⁻¹."""
        from scipy.sparse import identity
        from scipy.sparse.linalg import gmres, spsolve

        system = (identity(len(self)) - self.matrix.T).tocsc()
        start = np.zeros(len(self))
        start[0] = 1
        # Well-mixed graphs such as n-grams fill an LU in, but converge fast. Chains and trees are the reverse.
        if len(self) > 1000:
            visits, _ = gmres(system, start, rtol=1e-14, restart=60, maxiter=4)
            if np.abs(system @ visits - start).sum() < 1e-12:
                return np.asarray(np.maximum(visits, 0))
        return np.asarray(np.maximum(spsolve(system, start), 0), dtype=np.float64)

    def tails(self, horizon: int) -> Floats:
        """[horizon + 1, states]: the log-probability that exactly r more symbols follow."""
        tails = self._by_length(horizon)
        tails[0] = log(self.table[:, -1])
        _propagate(self.matrix, tails)
        return tails

    def window_log_visits(self, shortest: int, longest: int) -> Floats:
        """Log expected visits when a length is drawn uniformly from those in the window that have strings."""
        from scipy.special import logsumexp

        forward = self._by_length(longest)
        forward[0, 0] = 0
        _propagate(self.matrix.T, forward)
        final = log(self.table[:, -1])
        masses = logsumexp(forward + final, axis=1)
        lengths = shortest + np.flatnonzero(masses[shortest:] > -np.inf)
        backward = self._by_length(longest)  # row r belongs to position longest − r
        backward[longest - lengths] = final - (masses[lengths] + np.log(max(len(lengths), 1)))[:, None]
        _propagate(self.matrix, backward)
        return np.asarray(logsumexp(forward + backward[::-1], axis=0))

    def _by_length(self, horizon: int) -> Floats:
        entries = (horizon + 1) * len(self)
        check_limit("table_entries", entries, f"a table of {len(self):,} states by {horizon + 1:,} lengths")
        return np.full((horizon + 1, len(self)), -np.inf)


def _reached(matrix: Any, sources: Ints) -> Bools:
    from scipy.sparse.csgraph import dijkstra

    if len(sources) == 0:
        return np.zeros(matrix.shape[0], dtype=bool)
    return np.asarray(np.isfinite(dijkstra(matrix, indices=sources, unweighted=True, min_only=True)))


def _propagate(matrix: Any, table: Floats) -> None:
    from langbench.automata import kernels

    arcs = matrix.tocoo()
    kernels.propagate(arcs.row.astype(np.int64), arcs.col.astype(np.int64), np.log(arcs.data), table)
