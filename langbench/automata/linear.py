"""Sparse linear algebra on the graph of an automaton."""

import warnings
from typing import Any

import numpy as np

from langbench.automata.limits import check_limit
from langbench.automata.process import Bools, Floats, Ints, log

DIRECT_UP_TO = 1000
PRECISION = 1e-13


def path_sums(matrix: Any, weights: Floats, each: bool = False) -> Floats:
    """x = weights + matrix·x. With `each`, small entries are as accurate, relative to their size, as large ones.

    If the sum over paths diverges, some entry is negative or not finite.
    """
    from scipy.sparse import identity
    from scipy.sparse.linalg import gmres, spsolve

    system = identity(len(weights), format="csr") - matrix
    # Well-mixed graphs such as n-grams fill an LU in, but converge fast. Chains and trees are the reverse.
    sums, error = np.zeros(len(weights)), np.abs(weights).sum()
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        while len(weights) > DIRECT_UP_TO:
            sums += gmres(system, weights - system @ sums, rtol=1e-10, restart=40, maxiter=1)[0]
            residual = np.abs(weights - system @ sums)
            if (
                np.all(residual <= PRECISION * np.abs(sums))
                if each
                else residual.sum() <= PRECISION * np.abs(sums).sum()
            ):
                return sums
            if not residual.sum() < error / 2:
                break
            error = residual.sum()
        try:
            return np.asarray(spsolve(system.tocsc(), weights), dtype=np.float64).reshape(-1)
        except RuntimeError:  # SuperLU's answer to some singular systems
            return np.full(len(weights), np.inf)


def distances(matrix: Any, sources: Ints) -> Floats:
    """The fewest arcs from any of `sources` to each state; infinite where there is no path."""
    from scipy.sparse.csgraph import dijkstra

    if len(sources) == 0:
        return np.full(matrix.shape[0], np.inf)
    return np.asarray(dijkstra(matrix, indices=sources, unweighted=True, min_only=True))


def reached(matrix: Any, weights: Floats) -> Bools:
    """The states that a path reaches from one of non-zero weight."""
    return np.isfinite(distances(matrix, np.flatnonzero(weights)))


def by_length(matrix: Any, table: Floats) -> Floats:
    """In log space and in place, table[t] += matrix·table[t − 1] for t = 1, 2, …"""
    from langbench.automata import kernels

    arcs = matrix.tocoo()
    kernels.propagate(arcs.row.astype(np.int64), arcs.col.astype(np.int64), np.log(arcs.data), table)
    return table


def length_table(horizon: int, states: int) -> Floats:
    """[horizon + 1, states] of log 0."""
    check_limit("table_entries", (horizon + 1) * states, f"a table of {states:,} states by {horizon + 1:,} lengths")
    return np.full((horizon + 1, states), -np.inf)


def tails(matrix: Any, final: Floats, horizon: int) -> Floats:
    """[horizon + 1, states]: the log-probability that exactly r more symbols follow."""
    table = length_table(horizon, len(final))
    table[0] = log(final)
    return by_length(matrix, table)
