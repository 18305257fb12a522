"""Slow, obvious twins of the product's maths, and random machines to try them on."""

import math
from collections import Counter
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import chisquare

import langbench
from langbench import EOS
from langbench.automata import (
    BoundedStack,
    Context,
    CounterMachine,
    FiniteAutomaton,
    Move,
    Operation,
    WeightedAutomaton,
)
from langbench.automata.counters.process import CounterProcess
from langbench.cli.main import main

ROOT = Path(__file__).parents[1]
EVEN_AS = f"{ROOT / 'examples' / 'even_as' / 'even_as.py'}:EvenAs"


def small(strings=60, **changes):
    """A protocol that is quick to run."""
    splits = {name: {"strings": strings} for name in ("natural", "short", "long")}
    return {"splits": splits, "validation_strings": 100, "search": 0, "ladder": {"top": 10, "strings": 10}, **changes}


def brief(strings):
    """As `small`, for a test to which lengths do not matter. Checking a network takes the square of the longest."""
    protocol = small(strings)
    protocol["splits"]["long"]["lengths"] = [41, 50]
    return protocol


def all_strings(alphabet, longest):
    return [string for length in range(longest + 1) for string in product(alphabet, repeat=length)]


def members(process, longest):
    """Every member up to a length with its probability, by multiplying out `probs`."""
    found, layer = {}, [((), process.start(), 1.0)]
    for _ in range(longest + 1):
        following = []
        for string, state, mass in layer:
            for symbol, prob in process.probs(state).items():
                if prob > 0 and symbol is EOS:
                    found[string] = mass * prob
                elif prob > 0 and len(string) < longest:
                    following.append(((*string, symbol), process.step(state, symbol), mass * prob))
        layer = following
    return found


def in_window(probs, shortest, longest):
    """The window's distribution: a uniform length among those with members, then p given that length."""
    masses = Counter()
    for string, prob in probs.items():
        if shortest <= len(string) <= longest:
            masses[len(string)] += prob
    return {string: p / masses[len(string)] / len(masses) for string, p in probs.items() if len(string) in masses}


def fits(sample, probs):
    """The p-value of a χ² test. Strings that are rare, or not in `probs`, share one cell."""
    counts, n = Counter(sample), len(sample)
    common = [string for string, prob in probs.items() if prob * n >= 5]
    observed, expected = [counts[string] for string in common], [probs[string] * n for string in common]
    if n - sum(expected) > 1e-6:
        observed.append(n - sum(observed))
        expected.append(n - sum(expected))
    return chisquare(observed, expected).pvalue


def assert_close(found, expected, rel=0.0, abs=1e-12):
    """`found == pytest.approx(expected, rel, abs)` for large arrays, whose entries that would visit one by one."""
    assert found.shape == expected.shape
    is_close = np.abs(found - expected) <= np.maximum(rel * np.abs(expected), abs)
    assert is_close.all(), f"{found[~is_close]} should be {expected[~is_close]}"


def kl(p, log_q):
    return sum(prob * (math.log(prob) - log_q[y]) for y, prob in enumerate(p) if prob > 0)


@dataclass(frozen=True)
class OnMachine(langbench.MachineLanguage):
    machine: object

    def build(self):
        return self.machine


class Plain(langbench.Language):
    """A machine or a language with nothing but `start`, `step` and `probs`."""

    def __init__(self, process):
        self._process, self.alphabet = process, process.alphabet

    def start(self):
        return self._process.start()

    def step(self, state, symbol):
        return self._process.step(state, symbol)

    def probs(self, state):
        return self._process.probs(state)


def random_row(rng, legal):
    """Some of the legal symbols, and always EOS, so that strings end."""
    row = np.append((0.2 + rng.random(len(legal))) * legal * (rng.random(len(legal)) < 0.85), 0.1 + rng.random() / 3)
    return row / row.sum()


def random_automaton(seed, states=5, alphabet="abc"):
    rng = np.random.default_rng(seed)
    table = [random_row(rng, np.ones(len(alphabet))) for _ in range(states)]
    return FiniteAutomaton(tuple(alphabet), rng.integers(states, size=(states, len(alphabet))), np.array(table))


def random_stack(seed):
    """Operations of all kinds, and a distribution that looks at the top two symbols and at the depth."""
    rng = np.random.default_rng(seed)
    take = int(rng.integers(3))
    general = Operation(take, rng.integers(take + 1, size=rng.integers(4)).tolist(), shift=bool(rng.integers(2)))
    operations = [Operation.PUSH, Operation.SHIFT, Operation.POP, general]
    capacity = int(rng.integers(1, 5))
    storable = [symbol for symbol, operation in zip("abcd", operations, strict=True) if 0 in operation.put]
    rows = {}
    for depth in range(capacity + 1):
        legal = np.array([operation.fits(depth, capacity) for operation in operations])
        for top in all_strings(storable, min(2, depth)):
            if not top or rng.random() < 0.5:
                rows[Context(top, depth)] = random_row(rng, legal)
    return BoundedStack(tuple("abcd"), operations, capacity, list(rows), np.array(list(rows.values())))


def random_nondeterministic(seed, states=4, epsilons=True):
    rng = np.random.default_rng(seed)
    labels = ["a", "b", None][: 2 + epsilons]
    arcs = [(s, y, t, rng.random()) for s in range(states) for y in labels for t in range(states) if rng.random() < 0.4]
    final = {state: 0.2 + rng.random() for state in range(states)}
    return WeightedAutomaton.from_arcs("ab", {0: 0.7, 1: 0.3}, arcs, final).normalize_locally()


def path_weights(automaton, longest):
    """Each string's weight, by dense matrices."""
    steps = np.zeros((len(automaton.alphabet) + 1, len(automaton), len(automaton)))
    np.add.at(steps, (automaton.symbols, automaton.sources, automaton.targets), automaton.weights)
    silent = np.linalg.inv(np.eye(len(automaton)) - steps[-1])
    silent[np.abs(silent) < 1e-13] = 0
    weights = {}
    for string in all_strings(automaton.alphabet, longest):
        vector = automaton.initial @ silent
        for symbol in string:
            vector = vector @ steps[automaton.alphabet.index(symbol)] @ silent
        if weight := vector @ automaton.final:
            weights[string] = weight
    return weights


def random_counter_machine(seed, kind="general", weighted=True, reach=3):
    """Two counters and three states. Without weights, about half of the situations accept."""
    rng = np.random.default_rng(seed)
    choices = [-1, 0, 1, None] if kind in ("simplified", "stateless") else [-reach, -2, -1, 0, 1, 2, None]

    def draw_updates():
        return tuple(choices[i] for i in rng.integers(len(choices), size=2))

    fixed = {symbol: draw_updates() for symbol in "abc"}

    def rule(state, mask):
        row = random_row(rng, np.ones(3))
        moves = {
            y: Move(
                0 if kind == "stateless" else int(rng.integers(3)),
                fixed[y] if kind in ("simplified", "stateless") else draw_updates(),
                p if weighted else None,
            )
            for y, p in zip("abc", row, strict=False)
            if (p if weighted else kind == "stateless" or rng.random() < 0.97)
        }
        return {**moves, EOS: row[-1] if weighted else bool(rng.integers(2))}

    thresholds = tuple((i, int(rng.integers(-reach, reach + 1))) for i in (0, 0, 1)) if kind == "threshold" else None
    return CounterMachine(tuple("abc"), 2, 0, rule, thresholds)


def random_counter_process(seed):
    return CounterProcess(random_counter_machine(seed))


def short_and_long(alphabet, seed, longest=5):
    """Every short string, and long ones whose symbols come in runs, so that the counters travel."""
    rng = np.random.default_rng(seed)
    long = [tuple(np.repeat(rng.choice(alphabet, 20), rng.geometric(0.2, 20)).tolist()) for _ in range(10)]
    return all_strings(alphabet, longest) + [string[:end] for string in long for end in rng.integers(6, 100, 4)]


def run_in(folder, *commands):
    """Run commands that must succeed, each as its words, for a fixture that outlives a test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for words in commands:
            patch.setattr("sys.argv", ["langbench", *words])
            with pytest.raises(SystemExit, match="0"):
                main()
