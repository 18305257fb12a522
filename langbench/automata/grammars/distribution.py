"""From a grammar, with any weights or none, to one whose rules' probabilities give a distribution over strings."""

import math
from collections import Counter, defaultdict
from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np

from langbench.automata.errors import InputError
from langbench.automata.finite.unweighted import EXTRA_LENGTH
from langbench.automata.grammars.binary import SMALLEST, TOO_UNLIKELY
from langbench.automata.grammars.equations import Equations
from langbench.automata.grammars.grammar import Grammar, Nonterminal, reachable, shortest_lengths
from langbench.automata.grammars.structure import has_endless_parses, longest_lengths
from langbench.automata.limits import check_limit
from langbench.automata.process import Floats

Normalize: TypeAlias = bool | Literal["local", "global"]
TOLERANCE = 0.0101  # of the sum of a nonterminal's rules; NLTK allows 0.01
ENDLESS = 1e9  # a mean length that only rounding keeps finite
REPAIR = "language.normalize=true gives each finite tree its share of the rest"


def grammar_distribution(grammar: Grammar, normalize: Normalize = False, mean_length: float | None = None) -> Grammar:
    """A trim grammar of probabilities, whose trees end and have a finite mean size.

    `normalize="local"` rescales each nonterminal's rules, "global" all finite trees at once; True does both.
    `mean_length` multiplies each string's weight by x^length, with x set to give that mean.

    Without weights each tree weighs x^length. By default the mean is then 20 more than the shortest member's length,
    and x = 1 if the language is finite. If a string has endlessly many trees, each of a nonterminal's k rules also
    weighs 1/(k + 1), which makes their sum finite.
    """
    if not grammar.is_weighted:
        if normalize:
            raise InputError("language.normalize is for a grammar with weights")
        grammar = _default_weights(replace(grammar, rules=tuple(dict.fromkeys(grammar.rules))).trim())
        mean_length = default_mean_length(grammar) if mean_length is None else mean_length
        normalize = "global"
    elif normalize != "global":
        grammar = _rescaled(grammar, math.inf if normalize else TOLERANCE)
        if normalize is not True:
            _refuse_lost_mass(grammar)
    grammar = grammar.trim()
    if mean_length is not None:
        grammar = _with_mean(grammar, mean_length)
    elif normalize in (True, "global"):
        grammar = _conditioned(grammar)
    mean = mean_length_of(grammar)
    if not mean < ENDLESS:
        raise InputError("the mean length of the grammar's strings is infinite; language.mean_length sets a finite one")
    check_limit("string_length", mean, f"the grammar's mean length of {mean:,.0f}")
    return grammar


def default_mean_length(grammar: Grammar) -> float | None:
    """For a trim grammar; None if it has finitely many members."""
    return _shortest(grammar) + EXTRA_LENGTH if _longest(grammar) == math.inf else None


def mean_length_of(grammar: Grammar) -> float:
    """The mean length of the strings of a trim grammar of probabilities."""
    equations = Equations(grammar.rules)
    means = equations.mean_lengths(_weights(grammar))
    return math.inf if means is None else means.item(equations.numbers[grammar.start])


def _weights(grammar: Grammar) -> Floats:
    return np.array([rule.weight for rule in grammar.rules], dtype=np.float64)


def _weighted(grammar: Grammar, weights: Floats) -> Grammar:
    if not weights.min() > SMALLEST:
        raise InputError(TOO_UNLIKELY)
    pairs = zip(grammar.rules, weights.tolist(), strict=True)
    return replace(grammar, rules=tuple(rule._replace(weight=weight) for rule, weight in pairs))


def _rescaled(grammar: Grammar, tolerance: float) -> Grammar:
    """With each nonterminal's rules summing to 1, which they must already do within the tolerance."""
    totals: dict[Nonterminal, float] = defaultdict(float)
    for rule in reachable(grammar.rules, grammar.start):
        totals[rule.left] += rule.weight or 0.0
    for left, total in totals.items():
        if not 0 < total < math.inf:
            raise InputError(f"the rules of {left} sum to {total:.6g}")
        if abs(total - 1) > tolerance:
            raise InputError(f"the rules of {left} sum to {total:.6g}, not 1; language.normalize=true rescales them")
    rules = reachable([rule for rule in grammar.rules if rule.weight], grammar.start)
    grammar = replace(grammar, rules=tuple(rules))
    return _weighted(grammar, _weights(grammar) / [totals[rule.left] for rule in rules])


def _refuse_lost_mass(grammar: Grammar) -> None:
    ending = shortest_lengths(grammar.rules)
    for rule in grammar.rules:
        if grammar.start in ending and rule.left not in ending:
            raise InputError(f"the grammar loses probability to {rule.left}, whose trees never end; {REPAIR}")
    if mean_length_of(grammar := grammar.trim()) == math.inf:
        equations = Equations(grammar.rules)
        totals = equations.log_totals(np.log(_weights(grammar)))
        lost = 0.0 if totals is None else -math.expm1(totals[equations.numbers[grammar.start]])
        if lost > 1e-6:  # at the edge of tightness, the total is known only to about 1e-8
            raise InputError(f"the grammar loses {lost:.3g} of its probability to trees that never end; {REPAIR}")


def _conditioned(grammar: Grammar) -> Grammar:
    equations, log_weights = Equations(grammar.rules), np.log(_weights(grammar))
    totals = equations.log_totals(log_weights)
    if totals is None:
        raise InputError("the weights of all strings have no finite sum; language.mean_length may give them one")
    if np.abs(totals).max() < 1e-6 and mean_length_of(_rescaled(grammar, math.inf)) > ENDLESS:
        return _rescaled(grammar, math.inf)  # at the edge of tightness, rounding would pass for a finite mean
    return _weighted(grammar, equations.conditioned(log_weights, totals))


def _default_weights(grammar: Grammar) -> Grammar:
    counts = Counter(rule.left for rule in grammar.rules)
    shares = np.array([1 / (counts[rule.left] + 1) for rule in grammar.rules])
    return _weighted(grammar, shares if has_endless_parses(grammar.rules) else np.ones(len(shares)))


def _shortest(grammar: Grammar) -> int:
    shortest = shortest_lengths(grammar.rules)[grammar.start]
    check_limit("string_length", shortest, "the grammar's shortest member")
    return shortest


def _longest(grammar: Grammar) -> float:
    return longest_lengths(grammar.rules)[grammar.start]


def _with_mean(grammar: Grammar, target: float) -> Grammar:
    from scipy.optimize import brentq

    shortest, longest = _shortest(grammar), _longest(grammar)
    if shortest == target == longest:
        return _conditioned(grammar)
    if not shortest < target < longest:
        bounds = f"above {shortest}" + ("" if longest == math.inf else f" and below {longest:.0f}")
        raise InputError(f"mean_length must be {shortest if shortest == longest else bounds} here, not {target}")
    check_limit("string_length", target, f"mean_length={target}")
    equations, log_weights = Equations(grammar.rules), np.log(_weights(grammar))

    def probs_at(log_x: float) -> Floats | None:
        tilted = log_weights + log_x * equations.terminals
        totals = equations.log_totals(tilted)
        return None if totals is None else equations.conditioned(tilted, totals)

    def excess(log_x: float) -> float:
        """Rises with x, and stays finite at the point beyond which the sum diverges."""
        probs = probs_at(log_x)
        means = None if probs is None else equations.mean_lengths(probs)
        return 1 / (target + 1) - (0 if means is None else 1 / (means.item(equations.numbers[grammar.start]) + 1))

    low, high = -1.0, 0.01
    while excess(low) > 0 and low > -1000:
        low *= 2
    while excess(high) < 0 and high < 1000:
        high = 2 * high + 1
    if probs_at(low) is None:
        raise InputError("the trees of one string have no finite total weight; language.normalize=true rescales them")
    if excess(low) <= 0 <= excess(high):
        root = brentq(excess, low, high, xtol=1e-15, maxiter=200, disp=False)
        if abs(excess(root)) * (target + 1) < 1e-6 and (probs := probs_at(root)) is not None:
            return _weighted(grammar, probs)
    raise InputError(f"mean_length={target} is too extreme for this grammar; choose one nearer {shortest}")
