"""Minimisation and weak equivalence of probabilistic finite automata."""

import math
from collections import defaultdict

import numpy as np

from langbench.automata import linear
from langbench.automata.finite.automaton import FiniteAutomaton, in_search_order
from langbench.automata.finite.distributions import Automaton, determinize, over_alphabet
from langbench.automata.finite.forward import Forward
from langbench.automata.finite.weighted import WeightedAutomaton
from langbench.automata.limits import check_limit
from langbench.automata.process import Floats, Ints, log

Symbols = tuple[str, ...]
ROUNDING = 1e-11  # relative; probabilities this close are one number that was computed in two ways


def minimize(automaton: Automaton) -> FiniteAutomaton:
    """The unique smallest deterministic automaton for the distribution (Svete et al., Def. C.5).

    Pushing the weights makes each state's row its conditional distribution. After that two states are
    equivalent just when their rows are equal and their arcs lead to equivalent states.

    Args:
        automaton: It must have a deterministic equivalent.
    """
    pushed = determinize(automaton.push_weights() if isinstance(automaton, WeightedAutomaton) else automaton)
    values, positions = np.unique(pushed.table, return_inverse=True)
    clusters = np.cumsum(np.diff(values, prepend=0) > ROUNDING * values)[positions].reshape(pushed.table.shape)
    blocks = refine(over_alphabet(pushed, pushed.alphabet)[0], np.unique(clusters, axis=0, return_inverse=True)[1])
    members = np.unique(blocks, return_index=True)[1]
    names = [pushed.names[member] for member in members.tolist()]
    return in_search_order(
        pushed.alphabet, blocks[pushed.transitions[members]], pushed.table[members], names, blocks[0]
    )


def refine(transitions: Ints, kinds: Ints) -> Ints:
    """Hopcroft's algorithm: the coarsest split of `kinds` that the transitions, where not -1, respect."""
    arcs_into: list[list[tuple[int, int]]] = [[] for _ in kinds]
    for source, symbol in np.argwhere(transitions >= 0).tolist():
        arcs_into[transitions.item(source, symbol)].append((symbol, source))
    block_of: list[int] = kinds.ravel().tolist()
    blocks: list[set[int]] = [set() for _ in range(max(block_of) + 1)]
    for state, block in enumerate(block_of):
        blocks[block].add(state)
    pending = list(range(len(blocks)))
    while pending:
        sources = defaultdict(list)
        for state in blocks[pending.pop()]:
            for symbol, source in arcs_into[state]:
                sources[symbol].append(source)
        for movers in sources.values():
            parts = defaultdict(set)
            for source in movers:
                parts[block_of[source]].add(source)
            for block, part in parts.items():
                if len(part) < len(blocks[block]):
                    smaller = part if 2 * len(part) <= len(blocks[block]) else blocks[block] - part
                    blocks[block] -= smaller
                    for state in smaller:
                        block_of[state] = len(blocks)
                    pending.append(len(blocks))
                    blocks.append(smaller)
    return np.array(block_of)


def find_difference(first: Automaton, second: Automaton, tolerance: float = 1e-9) -> Symbols | None:
    """A string whose two probabilities differ, or None if there is none.

    None means that the automata are weakly equivalent (Svete et al., Def. 2.2). The string may be empty.

    They may be non-deterministic, with up to 10,000 states together.

    Args:
        first: A finite automaton whose weights are a distribution.
        second: Another, whose alphabet may differ.
        tolerance: The relative difference up to which two probabilities count as equal.
    """
    alphabet = tuple(dict.fromkeys(first.alphabet + second.alphabet))
    a, b = (Forward(WeightedAutomaton.of(automaton)).automaton for automaton in (first, second))
    if a.is_deterministic and b.is_deterministic:
        return _by_pairs(determinize(first), determinize(second), alphabet, tolerance)
    return _by_basis(a, b, alphabet, tolerance)


def _by_pairs(a: FiniteAutomaton, b: FiniteAutomaton, alphabet: Symbols, tolerance: float) -> Symbols | None:
    """Two prefixes that reach one pair of states must have the same ratio of probabilities."""
    sides = over_alphabet(a, alphabet), over_alphabet(b, alphabet)
    moves, logs = [side[0] for side in sides], [log(side[1]) for side in sides]
    # For each pair, the log ratio of a prefix that reaches it, and that prefix's last arc.
    seen: dict[tuple[int, int], tuple[float, tuple[int, int], int]] = {(0, 0): (0.0, (0, 0), -1)}
    pairs = [(0, 0)]

    def prefix(pair: tuple[int, int]) -> list[int]:
        symbols = []
        while seen[pair][2] >= 0:
            _, pair, symbol = seen[pair]
            symbols.append(symbol)
        return symbols[::-1]

    def gap(string: list[int]) -> float:
        totals, states = [0.0, 0.0], [0, 0]
        for side in range(2):
            for symbol in [*string, -1]:
                totals[side] += logs[side].item(states[side], symbol)
                states[side] = moves[side].item(states[side], symbol)
        return abs(totals[0] - totals[1])

    for pair in pairs:
        rows = zip(logs[0][pair[0]].tolist(), logs[1][pair[1]].tolist(), strict=True)
        for symbol, (ours, theirs) in enumerate(rows):
            if ours == theirs == -math.inf:
                continue
            ratio = seen[pair][0] + ours - theirs
            if symbol == len(alphabet):
                if abs(ratio) > tolerance:
                    return tuple(alphabet[y] for y in prefix(pair))
                continue
            target = moves[0].item(pair[0], symbol), moves[1].item(pair[1], symbol)
            if math.isfinite(ratio) and target not in seen:
                seen[target] = ratio, pair, symbol
                pairs.append(target)
            elif target not in seen or abs(ratio - seen[target][0]) > 2 * tolerance:
                side = int(target[0] < 0)
                rest = _completion((a, b)[side], moves[side], target[side])
                candidates = [[*prefix(pair), symbol, *rest], *([prefix(target) + rest] if target in seen else [])]
                return tuple(alphabet[y] for y in max(candidates, key=gap))
        check_limit("states", len(pairs) - len(a) - len(b), "the number of pairs of states")
    return None


def _completion(automaton: FiniteAutomaton, moves: Ints, state: int) -> list[int]:
    """A shortest way to end from `state`."""
    left = linear.distances(automaton.chain()[0].matrix.T, np.flatnonzero(automaton.table[:, -1]))
    symbols = []
    while left[state] > 0:
        symbols.append(int(np.where(moves[state] >= 0, left[moves[state]], np.inf).argmin()))
        state = moves.item(state, symbols[-1])
    return symbols


def _by_basis(a: WeightedAutomaton, b: WeightedAutomaton, alphabet: Symbols, tolerance: float) -> Symbols | None:
    """Tzeng's algorithm: it is enough to try prefixes until their forward vectors span all the others'."""
    from scipy.sparse import block_diag

    size = len(a) + len(b)
    check_limit("table_entries", size * size, f"comparing non-deterministic automata of {size:,} states")
    steps = {
        y: block_diag([x.matrix(x.symbols == (*x.alphabet, y).index(y)).T for x in (a, b)], format="csr")
        for y in alphabet
    }
    basis, rank = np.empty((size, size)), 0
    queue: list[tuple[Symbols, Floats]] = [((), np.concatenate([a.initial, b.initial]))]
    while queue:
        string, vector = queue.pop(0)
        if not math.isclose(vector[: len(a)] @ a.final, vector[len(a) :] @ b.final, rel_tol=tolerance):
            return string
        novel = vector
        for _ in range(2):  # once more mends the cancellation in the first pass
            novel = novel - basis[:rank].T @ (basis[:rank] @ novel)
        # A state that no earlier vector touched is news however faint its weight.
        untouched = np.any((vector > 0) & ~basis[:rank].any(axis=0))
        if rank < size and (untouched or np.linalg.norm(novel) > ROUNDING * np.linalg.norm(vector)):
            basis[rank], rank = novel / np.linalg.norm(novel), rank + 1
            queue += [((*string, y), step @ vector / vector.max()) for y, step in steps.items()]
    return None
