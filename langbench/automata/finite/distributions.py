"""Probabilities, entropy and KL of probabilistic finite automata of either kind."""

import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from langbench.automata.chain import Chain
from langbench.automata.errors import InputError
from langbench.automata.finite.automaton import FiniteAutomaton
from langbench.automata.finite.forward import Forward
from langbench.automata.finite.weighted import WeightedAutomaton
from langbench.automata.limits import check_limit
from langbench.automata.process import Floats, Ints, ragged

Automaton: TypeAlias = FiniteAutomaton | WeightedAutomaton


def determinize(automaton: Automaton) -> FiniteAutomaton:
    """The same distribution, deterministically. Raises `Unsupported` if none turns up; most have none.

    Args:
        automaton: A finite automaton whose weights are a distribution.
    """
    return automaton if isinstance(automaton, FiniteAutomaton) else Forward(automaton).to_automaton()


def log_prob(automaton: Automaton, string: Sequence[str]) -> float:
    """The natural log of a whole string's probability; −inf for a non-member.

    Args:
        automaton: A finite automaton whose weights are a distribution.
        string: A sequence of its symbols.
    """
    return _forward(automaton, string, whole=True)


def log_prefix_prob(automaton: Automaton, prefix: Sequence[str]) -> float:
    """The log-probability that a string starts with `prefix`.

    Args:
        automaton: A finite automaton whose weights are a distribution.
        prefix: A sequence of its symbols.
    """
    return _forward(automaton, prefix, whole=False)


def _forward(automaton: Automaton, string: Sequence[str], whole: bool) -> float:
    if unknown := set(string) - set(automaton.alphabet):
        raise InputError(f"unknown symbol {unknown.pop()!r}")
    ids = [automaton.alphabet.index(symbol) for symbol in string]
    return float(Forward(WeightedAutomaton.of(automaton)).log_probs(*ragged([ids]), whole)[0])


def entropy(automaton: Automaton) -> float:
    """The entropy of a whole string, in nats. Raises `Unsupported` unless the automaton can be made deterministic.

    Args:
        automaton: A finite automaton whose weights are a distribution.
    """
    return determinize(automaton).entropy()


def kl_divergence(p: Automaton, q: Automaton) -> float:
    """KL(p ‖ q) in nats: each reachable pair of states' own KL, by its expected visits.

    Args:
        p: The true distribution.
        q: The model. Both are made deterministic, and their alphabets may differ.
    """
    from scipy.special import rel_entr

    p, q = determinize(p), determinize(q)
    alphabet = tuple(dict.fromkeys(p.alphabet + q.alphabet))
    (p_moves, p_table), (q_moves, q_table) = over_alphabet(p, alphabet), over_alphabet(q, alphabet)
    pairs, numbers, transitions = [(0, 0)], {(0, 0): 0}, []
    for first, second in pairs:
        targets = [0] * len(alphabet)
        for symbol, pair in enumerate(zip(p_moves[first].tolist(), q_moves[second].tolist(), strict=True)):
            if pair[0] >= 0:
                if pair[1] < 0:
                    return math.inf
                targets[symbol] = numbers.setdefault(pair, len(pairs))
                if targets[symbol] == len(pairs):
                    pairs.append(pair)
        check_limit("states", len(pairs) - len(p) - len(q), "the number of pairs of states")
        transitions.append(targets)
    firsts, seconds = np.array(pairs).T
    divergences = rel_entr(p_table[firsts], q_table[seconds]).sum(axis=1)
    if np.isinf(divergences).any():
        return math.inf
    return max(0.0, float((Chain(np.array(transitions), p_table[firsts]).visits * divergences).sum()))


def over_alphabet(automaton: FiniteAutomaton, alphabet: tuple[str, ...]) -> tuple[Ints, Floats]:
    """Transitions, with -1 for an illegal symbol, and the table, with the columns of a larger alphabet."""
    columns = [alphabet.index(symbol) for symbol in automaton.alphabet]
    transitions, table = np.full((len(automaton), len(alphabet)), -1), np.zeros((len(automaton), len(alphabet) + 1))
    transitions[:, columns] = np.where(automaton.table[:, :-1] > 0, automaton.transitions, -1)
    table[:, [*columns, -1]] = automaton.table
    return transitions, table
