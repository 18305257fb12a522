"""Parikh images, and Merrill's Theorem 7."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations, product

import numpy as np

from langbench.automata.counters.machine import CounterMachine, Updates
from langbench.automata.errors import InputError, Unsupported
from langbench.automata.limits import check_limit
from langbench.automata.process import Ints

Vector = tuple[int, ...]


def parikh_vector(string: Sequence[str], alphabet: Sequence[str]) -> Vector:
    """How often each symbol occurs.

    Args:
        string: A sequence of symbols.
        alphabet: The symbols, in the order of the result.
    """
    symbols = list(string)
    if unknown := set(symbols) - set(alphabet):
        raise InputError(f"unknown symbol {unknown.pop()!r}")
    return tuple(map(symbols.count, alphabet))


def parikh_image(machine: CounterMachine, max_length: int) -> set[Vector]:
    """The Parikh vectors of the accepted strings.

    Args:
        machine: Its alphabet gives the order of a vector's entries.
        max_length: The longest strings to count.
    """
    level, image = {(machine.initial, (0,) * len(machine.alphabet))}, set()
    for length in range(max_length + 1):
        image |= {counts for configuration, counts in level if machine.is_final(configuration)}
        level = {
            (following, (*counts[:y], counts[y] + 1, *counts[y + 1 :]))
            for configuration, counts in (level if length < max_length else ())
            for y, symbol in enumerate(machine.alphabet)
            if (following := machine.step(configuration, symbol))
        }
        check_limit("states", len(level), f"the Parikh image at length {length + 1}")
    return image


@dataclass(frozen=True, order=True)
class LinearSet:
    """The vectors {base + Σ nᵢ·periodsᵢ : nᵢ ∈ ℕ}. Merrill's Def. 10 prints {n : Wn + b = 0} instead."""

    base: Vector
    periods: tuple[Vector, ...]

    def __contains__(self, vector: Sequence[int]) -> bool:
        rests = [tuple(a - b for a, b in zip(vector, self.base, strict=True))]
        seen = set(rests)
        while rests:
            rest = rests.pop()
            if not any(rest):
                return True
            if min(rest) >= 0:
                first = next(at for at, count in enumerate(rest) if count)  # some period must supply this
                smaller = {tuple(a - b for a, b in zip(rest, p, strict=True)) for p in self.periods if p[first]}
                rests += smaller - seen
                seen |= smaller
        return False


def semilinear_set(machine: CounterMachine) -> list[LinearSet]:
    """Thm 7: linear sets whose union is the Parikh image of a stateless simplified machine.

    The paper's proof intersects Parikh images, which is not valid. Instead, fix the order in which the resetting
    symbols last occur. Each counter is then linear in how often each symbol occurs between those places, so
    acceptance is a system of linear equations over ℕ, whose solutions are semilinear.

    Args:
        machine: It must be stateless and simplified, and test for zero.
    """
    if machine.thresholds is not None or not (machine.is_stateless and machine.is_simplified):
        raise Unsupported("Theorem 7 needs a stateless simplified machine, in which every symbol always has a move")
    by_symbol = machine.updates_by_symbol()
    updates = [by_symbol[symbol] for symbol in machine.alphabet]
    resetting = [y for y, update in enumerate(updates) if None in update]
    endings = [
        intervals
        for (state, intervals) in machine.regions
        if machine.situations[machine.situation_in((state, intervals))][1]
    ]
    orders = (order for size in range(len(resetting) + 1) for order in permutations(resetting, size))
    found: set[LinearSet] = set()
    for count, order in enumerate(orders):
        check_limit("states", 100 * count, "the number of orders of the resetting symbols")
        for intervals in endings:
            found.update(_linear_sets(updates, order, np.array(intervals, dtype=int) - 1))
    return _without_repeats(found)


def _linear_sets(updates: list[Updates], order: tuple[int, ...], signs: Ints) -> Iterator[LinearSet]:
    """For the strings w₀ x₁ w₁ … xᵣ wᵣ in which the xᵢ last occur where shown, and that end with these signs."""
    symbols, counters = len(updates), len(signs)
    counted_from = [
        max((at + 1 for at, y in enumerate(order) if updates[y][i] is None), default=0) for i in range(counters)
    ]

    def column(segment: int, y: int) -> list[int]:
        """What one occurrence adds to each final counter, and then to the Parikh vector."""
        return [(updates[y][i] or 0) if segment >= counted_from[i] else 0 for i in range(counters)] + [
            y == z for z in range(symbols)
        ]

    free = {
        tuple(column(segment, y))
        for segment, y in product(range(len(order) + 1), range(symbols))
        if None not in updates[y] or y in order[segment:]
    }
    # A counter of sign s is s·(1 + slack).
    slacks = [np.append(-signs * (np.arange(counters) == i), np.zeros(symbols, int)) for i in np.flatnonzero(signs)]
    fixed = sum((np.array(column(at, y)) for at, y in enumerate(order)), np.append(-signs, np.zeros(symbols, int)))
    columns = np.array([*sorted(free), *slacks, fixed], dtype=int).T
    solutions = _minimal_solutions(columns[:counters])
    vectors = [tuple(vector) for vector in (solutions @ columns[counters:].T).tolist()]
    periods = _generators({vector for vector, once in zip(vectors, solutions[:, -1], strict=True) if not once})
    return (LinearSet(vector, periods) for vector, once in zip(vectors, solutions[:, -1], strict=True) if once)


def _minimal_solutions(matrix: Ints) -> Ints:
    """Contejean and Devie's algorithm: the minimal x ≥ 0 with matrix·x = 0, among those whose last entry is 0 or 1."""
    units = np.eye(matrix.shape[1], dtype=int)
    frontier, solutions = units, units[:0]
    while len(frontier):
        defects = frontier @ matrix.T
        solutions = np.vstack([solutions, frontier[~defects.any(axis=1)]])
        rows, steps = np.nonzero(defects @ matrix < 0)  # only a step back towards zero can lead to a minimal one
        check_limit("states", len(rows), "the search for bases and periods")
        frontier = np.unique(frontier[rows] + units[steps], axis=0)
        frontier = frontier[frontier[:, -1] <= 1]
        for solution in solutions:
            frontier = frontier[~(frontier >= solution).all(axis=1)]
    return solutions


def _generators(vectors: set[Vector]) -> tuple[Vector, ...]:
    kept: tuple[Vector, ...] = ()
    for vector in sorted(vectors, key=lambda vector: (sum(vector), vector)):
        if vector not in LinearSet((0,) * len(vector), kept):
            kept += (vector,)
    return kept


def _without_repeats(found: set[LinearSet]) -> list[LinearSet]:
    def covers(outer: LinearSet, inner: LinearSet) -> bool:
        cone = LinearSet((0,) * len(outer.base), outer.periods)
        return inner.base in outer and all(period in cone for period in inner.periods)

    kept: list[LinearSet] = []
    for candidate in sorted(found):
        if not any(covers(other, candidate) for other in kept):
            kept = [*(other for other in kept if not covers(candidate, other)), candidate]
    return kept
