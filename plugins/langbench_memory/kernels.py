"""Reading many strings of `recall` or of `pointer_swaps` at once."""

import numba
import numpy as np

ILLEGAL, STORING, VALUE, ASKING, ANSWER, DONE = range(6)  # what follows a prefix


@numba.njit(cache=True)
def read(ids: np.ndarray, offsets: np.ndarray, keys: int, values: int, mark: int, found: np.ndarray) -> None:
    """found[:, prefix] is a `Reading` of `recall`, whose ids are the keys, the values, and any filler and mark.

    `mark` is −1 where keys are never overwritten.
    """
    places = np.zeros(keys, dtype=np.int64)  # where each key's value was given; 0 if it has none or has been asked
    overwrites = np.zeros(keys, dtype=np.int64)
    for string in range(len(offsets) - 1):
        begin, phase, pairs, left, source, times = offsets[string], STORING, 0, 0, 0, 0
        for at in range(begin, offsets[string + 1] + 1):
            for part, value in enumerate((phase, pairs, left, source, times)):
                found[part, at + string] = value
            if at == offsets[string + 1] or phase == DONE:
                break
            symbol = ids[at]
            if phase == VALUE and keys <= symbol < keys + values:
                phase = STORING
            elif phase == ANSWER and symbol == ids[source]:
                phase = ASKING if left else DONE
            elif phase in (VALUE, ANSWER) or keys <= symbol < keys + values:
                break
            elif symbol >= keys:
                if pairs == 0 or (symbol == mark) != (mark >= 0 and phase == STORING):
                    break
                phase = ASKING
            elif phase == STORING and not places[symbol]:
                phase, places[symbol], overwrites[symbol], pairs, left = VALUE, at + 1, 0, pairs + 1, left + 1
            elif phase == STORING and mark >= 0:
                phase, places[symbol], overwrites[symbol] = VALUE, at + 1, overwrites[symbol] + 1
            elif places[symbol]:
                phase, source, times, left = ANSWER, places[symbol], overwrites[symbol], left - 1
                places[symbol] = 0
            else:
                break
        for at in range(begin, offsets[string + 1]):
            if ids[at] < keys:
                places[ids[at]] = 0


@numba.njit(cache=True)
def fill_keys(
    targets: np.ndarray, phases: np.ndarray, fresh: np.ndarray, known: np.ndarray, waits: np.ndarray, probs: np.ndarray
) -> None:
    """Where a key may come, give each that `waits` to be asked the chance `known`, and the others `fresh`."""
    for row in range(len(phases)):
        if phases[row] in (STORING, ASKING):
            for key in range(len(waits)):
                waits[key] &= known[row] > 0  # nothing is known at the start of a string
                probs[row, key] = known[row] if waits[key] else fresh[row]
            if 0 <= targets[row] < len(waits):
                waits[targets[row]] = phases[row + 1] == VALUE


@numba.njit(cache=True)
def first_pointers(ids: np.ndarray, offsets: np.ndarray, bits: int, pointers: int, swapped: np.ndarray) -> np.ndarray:
    """[Σ(length + 1)]: where the first pointer of `pointer_swaps` points after each prefix, or 0 until all are set."""
    first = np.zeros(len(ids) + len(offsets) - 1, dtype=np.int64)
    for string in range(len(offsets) - 1):
        ready = offsets[string] + bits + pointers
        places = (ids[ready - pointers : ready].astype(np.int64) - 2) % bits
        for at in range(ready - 1, offsets[string + 1]):
            a, b = swapped[ids[at]]
            places[a], places[b] = places[b], places[a]
            first[at + string + 1] = places[0]
    return first
