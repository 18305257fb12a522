"""Reading many strings of `hops` at once. Ids are the names, and then the questions."""

import numba
import numpy as np

UNMET, HEAD, TAIL, INSIDE = range(4)  # where a name is in the paths so far


@numba.njit(cache=True)
def fill(
    ids: np.ndarray, offsets: np.ndarray, names: int, questions: int, weights: np.ndarray, probs: np.ndarray
) -> None:
    """probs[prefix] becomes the next symbol's distribution, up to each string's first illegal symbol."""
    for string in range(len(offsets) - 1):
        begin, end = offsets[string], offsets[string + 1]
        rows, successors = probs[begin + string : end + string + 1], np.full(names, -1)
        size = _pairs(ids[begin:end], weights, successors, rows)
        if size:
            _questions(ids[begin + 2 * size : end], size, min(size, questions), successors, rows[2 * size :])


@numba.njit(cache=True)
def _pairs(ids: np.ndarray, weights: np.ndarray, successors: np.ndarray, rows: np.ndarray) -> int:
    """Returns the size of the cycle, or 0 if the string does not finish one."""
    names, paths, met, source = len(successors), 0, 0, -1
    places, other_end = np.full(names, UNMET), np.arange(names)
    for at in range(len(rows)):
        row = rows[at]
        joined, extended, begun = weights[paths, met]
        unmet = names - met
        if source < 0:
            new, known = paths * extended + (unmet - 1) * begun, max(paths - 1, 1) * joined + unmet * extended
        else:
            new, known = (extended, joined) if places[source] == TAIL else (begun, extended)
        for name in range(names):
            if places[name] == UNMET and name != source:
                row[name] = new
            elif places[name] == (TAIL if source < 0 else HEAD) and (other_end[name] != source or paths == 1):
                row[name] = known
        row /= row.sum()
        if at == len(ids) or not row[ids[at]]:
            break
        if source < 0:
            source = ids[at]
            continue
        target = successors[source] = ids[at]
        head, tail, fresh = other_end[source], other_end[target], (places[source] == UNMET) + (places[target] == UNMET)
        if head == target:
            return met
        places[source] = places[target] = INSIDE
        places[head], places[tail], other_end[head], other_end[tail] = HEAD, TAIL, tail, head
        paths, met, source = paths + fresh - 1, met + fresh, -1
    return 0


@numba.njit(cache=True)
def _questions(ids: np.ndarray, size: int, count: int, successors: np.ndarray, rows: np.ndarray) -> None:
    names, unasked = len(successors), successors >= 0
    most = min(rows.shape[1] - 1 - names, size // 2)
    for at in range(len(rows)):
        row = rows[at]
        if at == 3 * count:
            row[-1] = 1
        elif at % 3 == 0:
            row[names : names + most] = 1 / most
        elif at % 3 == 1:
            row[:names] = unasked / (size - at // 3)
        else:
            name = ids[at - 1]
            unasked[name] = False
            for _ in range(ids[at - 2] - names + 1):
                name = successors[name]
            row[name] = 1
        if at == len(ids) or not row[ids[at]]:
            break
