"""Whether a regular language is in C-RASP (Yang et al., 2026)."""

import numpy as np

from langbench.automata.limits import check_limit
from langbench.automata.process import Ints


def in_c_rasp(transitions: Ints) -> bool:
    """Whether, in each strongly connected part, counts that stay bounded there tell all the states apart.

    `transitions` is [states, symbols]: a minimal automaton, with −1 for its dead state.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    sources, symbols = np.nonzero(transitions >= 0)
    targets = transitions[sources, symbols]
    graph = coo_array((np.ones(len(sources)), (sources, targets)), shape=(len(transitions),) * 2)
    parts = connected_components(graph, connection="strong")[1]
    sizes = np.bincount(parts)
    for part in sorted(np.flatnonzero(sizes > 1), key=sizes.item):  # a small part may settle it
        states, inside = np.flatnonzero(parts == part), (parts[sources] == part) & (parts[targets] == part)
        check_limit("states", len(states) ** 2, f"for C-RASP, the number of pairs of {len(states):,} connected states")
        begins, ends = states.searchsorted([sources[inside], targets[inside]])
        if not _counts_separate(begins, symbols[inside], ends):
            return False
    return True


def _counts_separate(sources: Ints, symbols: Ints, targets: Ints) -> bool:
    """Whether splitting blocks by their potentials ends with a block for each state.

    An arc's label is its symbol with its source's block. A potential must change as much along all arcs of one label.
    """
    count = int(sources.max()) + 1
    blocks = np.zeros(count, dtype=np.int64)
    while blocks.max() + 1 < count:
        _, firsts, labels = np.unique(symbols * count + blocks[sources], return_index=True, return_inverse=True)
        arcs = np.column_stack([sources, targets])
        potentials = _potentials(np.unique(np.hstack([arcs, arcs[firsts[labels]]]), axis=0), count)
        numbers: dict[tuple[int, ...], int] = {}
        finer = np.array([numbers.setdefault(tuple(row), len(numbers)) for row in potentials])
        if finer.max() == blocks.max():
            return False
        blocks = finer
    return True


def _potentials(pairs: Ints, count: int) -> np.ndarray:
    """[states, solutions]: a basis of the potentials that change as much along one arc of each pair as along the other.

    Each equation removes one solution, by elimination in whole numbers of any size.
    """
    basis = np.eye(count, dtype=object)
    for source, target, other_source, other_target in pairs.tolist():
        misses = basis[target] - basis[source] - basis[other_target] + basis[other_source]
        if len(failing := np.flatnonzero(misses)):
            pivot, others = failing[0], failing[1:]
            mended = basis[:, others] * misses[pivot] - np.outer(basis[:, pivot], misses[others])
            basis[:, others] = mended // np.gcd.reduce(mended)
            basis[:, pivot] = basis[:, -1]
            basis = basis[:, :-1]
    return basis
