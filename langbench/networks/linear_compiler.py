"""A finite automaton as one layer of a linear recurrence, by the weakest kind of transition that is found to work.

Every state and weight is a small whole number, so float32 runs the recurrence without error at any length.
"""

import math
from contextlib import suppress
from typing import Literal

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from langbench.automata import FiniteAutomaton, minimize
from langbench.automata.actions import group_table, small_action
from langbench.automata.bottleneck import MARGIN
from langbench.automata.limits import check_limit
from langbench.automata.process import Bools, Ints
from langbench.core.errors import Unsupported
from langbench.networks.linear_rnn import Diagonal, Householder, LinearRecurrence, OneHot

Kind = Literal["auto", "diagonal", "householder", "one_hot"]
ALL_BITS = 14  # up to this many states, every way of giving each a bit is tried
MOST_PAIRS = 2**20  # of a state and two symbols, for a window of 2
MOST_REFLECTIONS = 32  # in one step, unless Householder transitions are asked for
MOST_POINTS = 200  # float32 holds the squared length of (1, …, n) exactly


def compile_linear(automaton: FiniteAutomaton, transitions: Kind = "auto") -> LinearRecurrence:
    """A linear recurrence that runs a finite automaton. `transitions` is as for `compiled_linear_rnn`.

    `auto` tries a diagonal, then products of Householder reflections, then one-hot maps, which always work.
    """
    automaton = minimize(automaton)
    check_limit("hidden_size", len(automaton), f"a readout with a unit for each of {len(automaton):,} states")
    if transitions == "auto":
        with suppress(Unsupported):
            return _diagonal(automaton)
        with suppress(Unsupported):
            return _householder(automaton, MOST_REFLECTIONS)
    if transitions == "diagonal":
        return _diagonal(automaton)
    return _householder(automaton, math.inf) if transitions == "householder" else _one_hot(automaton)


def _diagonal(automaton: FiniteAutomaton) -> LinearRecurrence:
    """Each unit is a bit of the state that every input sets, keeps or, by a negative gate, flips."""
    count, symbols = automaton.transitions.shape
    numbers = np.arange(2 ** (count - 1) if count <= ALL_BITS else count)
    if count <= ALL_BITS:  # a bit and its complement are as good as each other, so state 0 has 0
        bits = ((2 * numbers[:, None] >> np.arange(count)) & 1).astype(bool)
    else:
        bits = ((numbers >> np.arange(count.bit_length())[:, None]) & 1).astype(bool)
    windows = (1, 2) if count * symbols**2 <= MOST_PAIRS else (1,)
    for rules in ((0, 0), (0, 1), (1, 0)), ((0, 0), (0, 1), (1, 0), (-1, 1)):
        for window in windows:
            kept, chosen = _bits_that_follow(bits, _maps(automaton, window), np.array(rules))
            if (units := _separating(kept)) is not None:
                gates, offsets = np.array(rules)[chosen[:, units]].transpose(2, 0, 1)
                codes = _tensor(kept[units].T)
                notes = {"negative_eigenvalues": bool((gates < 0).any())}
                diagonal = Diagonal(_tensor(gates), _tensor(offsets))
                return LinearRecurrence(automaton.alphabet, diagonal, codes[0], codes, _table(automaton), window, notes)
    raise Unsupported("no bits of the state were found that each symbol, or pair of symbols, only sets, keeps or flips")


def _maps(automaton: FiniteAutomaton, window: int) -> Ints:
    """[inputs, states]: where each input leads from each state, or −1 if it cannot come there."""
    maps = np.where(automaton.table[:, :-1] > 0, automaton.transitions, -1).T
    if window == 1:
        return maps
    follows = np.array([np.isin(np.arange(len(automaton)), targets) for targets in (*maps, [0])])
    return np.where(follows[:, None], maps, -1).reshape(-1, len(automaton))


def _bits_that_follow(bits: Bools, maps: Ints, rules: Ints) -> tuple[Bools, Ints]:
    """The bits that every input changes by some rule (gate, offset), and [inputs, those] the first such rule."""
    chosen = np.zeros((len(maps), len(bits)), dtype=np.int8)
    for number, targets in enumerate(maps):
        before, after = bits[:, targets >= 0], bits[:, targets[targets >= 0]]
        fits = np.array([(gate * before + offset == after).all(axis=1) for gate, offset in rules])
        chosen[number] = fits.argmax(axis=0)
        if not (is_kept := fits.any(axis=0)).all():
            bits, chosen = bits[is_kept], chosen[:, is_kept]
        if 2 ** min(len(bits), 62) < maps.shape[1]:  # too few are left to tell the states apart
            return bits[:0], chosen[:, :0]
    return bits, chosen


def _separating(bits: Bools) -> list[int] | None:
    """A few of the bits that tell all the states apart, chosen greedily; None if all of them together do not."""
    count = bits.shape[1]
    units: list[int] = []
    kinds = np.zeros(count, dtype=np.int64)
    while len(bits) and (not units or kinds.max() + 1 < count):
        splits = np.sort(2 * kinds + bits, axis=1)
        gained = np.count_nonzero(np.diff(splits, axis=1), axis=1) - kinds.max()
        if not gained.any() and count > 1:
            return None
        evenness = -np.abs(bits.mean(axis=1) - 0.5)
        units.append(int((gained + evenness).argmax()))
        kinds = np.unique(2 * kinds + bits[units[-1]], return_inverse=True)[1]
    return units or None


def _householder(automaton: FiniteAutomaton, most_reflections: float) -> LinearRecurrence:
    """Each symbol permutes the coordinates, by swaps, or else resets the state. A swap is a reflection."""
    maps = _maps(automaton, 1)
    targets = [np.unique(row[row >= 0]) for row in maps]
    is_reset = np.array([len(reached) <= 1 for reached in targets])
    for symbol in np.flatnonzero(~is_reset):
        if len(targets[symbol]) < np.count_nonzero(maps[symbol] >= 0):
            raise Unsupported(f"the symbol {automaton.alphabet[symbol]!r} merges some states, but not all")
    codes, permutations = _on_few_points(maps[~is_reset]) or _on_states(maps[~is_reset])
    swaps = [_swaps(permutation) for permutation in permutations]
    shape = len(maps), max(map(len, swaps), default=0), codes.shape[1]
    if shape[1] > most_reflections:
        raise Unsupported(f"a symbol takes {shape[1]} reflections")
    check_limit("table_entries", math.prod(shape), "the table of reflections")
    normals, offsets = np.zeros(shape, dtype=np.float32), np.zeros((len(maps), codes.shape[1]))
    for symbol, pairs in zip(np.flatnonzero(~is_reset), swaps, strict=True):
        for number, pair in enumerate(pairs):
            normals[symbol, number, pair] = 1, -1
    for symbol in np.flatnonzero(is_reset):
        offsets[symbol] = codes[targets[symbol]].sum(axis=0)  # of one target, or of none if it is never legal
    householder = Householder(_tensor(normals), _tensor(~is_reset[:, None]), _tensor(offsets))
    notes = {"reflections": shape[1]}
    return LinearRecurrence(
        automaton.alphabet, householder, _tensor(codes[0]), _tensor(codes), _table(automaton), 1, notes
    )


def _on_states(maps: Ints) -> tuple[Ints, Ints]:
    """One-hot codes, and each one-to-one map made a permutation. A state that it leaves free stays put if it can."""
    count = maps.shape[1]
    check_limit("table_entries", count**2, "the table of one-hot codes")
    permutations = maps.copy()
    for row in permutations:
        idle = np.setdiff1d(np.flatnonzero(row < 0), row)
        row[idle] = idle
        row[row < 0] = np.setdiff1d(np.arange(count), row)
    return np.eye(count, dtype=np.int8), permutations


def _on_few_points(maps: Ints) -> tuple[Ints, Ints] | None:
    """Codes and permutations for a group's own states: (1, …, n), permuted as a small action of the group does it.

    Any other state, such as the one after a word problem's answer, has a number of its own in one more coordinate.
    """
    is_inside = (maps >= 0).any(axis=0)
    inside, outside = np.flatnonzero(is_inside), np.flatnonzero(~is_inside)
    if not len(inside) or not np.isin(maps[:, inside], inside).all() or len(outside) > MOST_POINTS:
        return None
    moves = np.searchsorted(inside, maps[:, inside])
    check_limit("table_entries", len(inside) ** 2, "the table of the group")
    if (products := group_table(moves)) is None:
        return None
    action = small_action(products)
    if (points := action.shape[1]) > MOST_POINTS:
        return None
    codes = np.zeros((maps.shape[1], points + bool(len(outside))), dtype=np.int64)
    codes[inside[:, None], action] = 1 + np.arange(points)
    codes[outside, -1] = 1 + np.arange(len(outside))
    return codes, action[moves[:, 0]]


def _swaps(permutation: Ints) -> list[tuple[int, int]]:
    """Swaps of coordinates that, in order, move the value at each i to `permutation[i]`."""
    bound_for, swaps = permutation.tolist(), []
    for at in range(len(bound_for)):
        while (other := bound_for[at]) != at:
            swaps.append((at, other))
            bound_for[at], bound_for[other] = bound_for[other], other
    return swaps


def _one_hot(automaton: FiniteAutomaton) -> LinearRecurrence:
    rows = torch.from_numpy(automaton.transitions.T.astype(np.int64))
    return LinearRecurrence(automaton.alphabet, OneHot(rows), torch.eye(1, len(automaton))[0], None, _table(automaton))


def _table(automaton: FiniteAutomaton) -> Tensor:
    """An illegal symbol gets a little, as in the other compiled networks, so that every string has a finite score."""
    return _tensor(np.maximum(automaton.table, max(automaton.min_prob * math.exp(-MARGIN), 1e-37)))


def _tensor(values: ArrayLike) -> Tensor:
    return torch.from_numpy(np.array(values, dtype=np.float32))
