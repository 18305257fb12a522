"""Finite automata with weights on their arcs, deterministic or not."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from langbench.automata import linear
from langbench.automata.errors import InputError
from langbench.automata.finite.automaton import FiniteAutomaton
from langbench.automata.limits import check_limit
from langbench.automata.process import TOLERANCE, Bools, Floats, Ints, checked_alphabet

EPSILON = -1
Arc = tuple[Hashable, str | None, Hashable, float]  # source, symbol or None for ε, target, weight


@dataclass(frozen=True, eq=False)
class WeightedAutomaton:
    """A string's weight is the sum over its paths of the product along each (Svete et al., Def. C.1 and C.3).

    Weights are any numbers from 0 up. It is a *probabilistic* automaton if the initial weights sum to 1, and so
    do each state's arcs and final weight; and then a distribution over strings if it is also tight.
    """

    alphabet: tuple[str, ...]
    initial: Floats  # [states]
    final: Floats  # [states]
    sources: Ints  # [arcs]
    symbols: Ints  # [arcs]; -1 is ε
    targets: Ints  # [arcs]
    weights: Floats  # [arcs]
    names: Sequence[Hashable] = ()  # for messages; by default the states' numbers

    def __post_init__(self) -> None:
        numbers = {name: np.asarray(getattr(self, name), np.float64) for name in ("initial", "final", "weights")}
        ends = {name: np.asarray(getattr(self, name), np.int64) for name in ("sources", "symbols", "targets")}
        if not all(np.all((array >= 0) & (array < np.inf)) for array in numbers.values()):
            raise InputError("an automaton's weights must be finite and at least 0")
        if len(self.initial) != len(self.final) or any(len(array) != len(self.weights) for array in ends.values()):
            raise InputError("an automaton's arrays do not fit together")
        for name, array in ends.items():
            least, count = (EPSILON, len(self.alphabet)) if name == "symbols" else (0, len(self.final))
            if np.any((array < least) | (array >= count)):
                raise InputError(f"an automaton's {name} are out of range")
        order = np.lexsort((ends["symbols"], ends["sources"]))
        order = order[numbers["weights"][order] > 0]
        vars(self).update(numbers, alphabet=checked_alphabet(self.alphabet), names=self.names or range(len(self.final)))
        vars(self).update({name: array[order] for name, array in (ends | {"weights": numbers["weights"]}).items()})

    @classmethod
    def from_arcs(
        cls, alphabet: Sequence[str], initial: Mapping[Any, float], arcs: Iterable[Arc], final: Mapping[Any, float]
    ) -> Self:
        """From states with any names. An arc is (source, symbol, target, weight), and the symbol None is ε."""
        arcs, ids = list(arcs), {None: EPSILON} | {symbol: number for number, symbol in enumerate(alphabet)}
        names = list(dict.fromkeys([*initial, *(state for arc in arcs for state in (arc[0], arc[2])), *final]))
        numbers = {name: number for number, name in enumerate(names)}
        for _, symbol, _, _ in arcs:
            if symbol not in ids:
                raise InputError(f"an arc reads {symbol!r}, which is not in the alphabet")
        ends = np.array([(numbers[source], ids[y], numbers[target]) for source, y, target, _ in arcs]).reshape(-1, 3)
        first, last = (np.array([weights.get(name, 0.0) for name in names]) for weights in (initial, final))
        weights = np.array([arc[3] for arc in arcs])
        return cls(tuple(alphabet), first, last, ends[:, 0], ends[:, 1], ends[:, 2], weights, names)

    @classmethod
    def of(cls, automaton: "Self | FiniteAutomaton") -> Self:
        if not isinstance(automaton, FiniteAutomaton):
            return automaton
        sources, symbols = np.nonzero(automaton.table[:, :-1])
        arcs = sources, symbols, automaton.transitions[sources, symbols], automaton.table[sources, symbols]
        return cls(automaton.alphabet, np.eye(1, len(automaton))[0], automaton.table[:, -1], *arcs, automaton.names)

    def __len__(self) -> int:
        return len(self.final)

    @property
    def is_deterministic(self) -> bool:
        repeats = (np.diff(self.sources) == 0) & (np.diff(self.symbols) == 0)
        return np.count_nonzero(self.initial) == 1 and not repeats.any() and not (self.symbols == EPSILON).any()

    def is_probabilistic(self, tolerance: float = TOLERANCE) -> bool:
        """Whether the initial weights sum to 1, and so do each reachable state's arcs and final weight."""
        return abs(self.initial.sum() - 1) <= tolerance and self.worst_state()[1] <= tolerance

    def is_tight(self) -> bool:
        """Whether every path that starts can end, so that no probability leaks to infinite strings."""
        return bool(self._can_end[self._reachable].all())

    def worst_state(self) -> tuple[int, float]:
        """The reachable state whose weights are furthest from summing to 1, and how far."""
        faults = np.where(self._reachable, np.abs(self.totals() - 1), 0)
        return int(faults.argmax()), float(faults.max())

    def totals(self) -> Floats:
        """[states]: the final weight plus those of the arcs out."""
        return self.final + np.bincount(self.sources, self.weights, len(self))

    def check_distribution(self, tolerance: float = TOLERANCE) -> None:
        if abs(self.initial.sum() - 1) > tolerance:
            raise InputError(f"the initial probabilities sum to {self.initial.sum():.9g}, not 1")
        state, fault = self.worst_state()
        if fault > tolerance:
            raise InputError(f"the probabilities in state {self.names[state]} sum to {self.totals()[state]:.9g}, not 1")
        if (stuck := self._reachable & ~self._can_end).any():
            name = self.names[int(stuck.argmax())]
            raise InputError(f"no string can end once it reaches state {name}, so this is no distribution")

    def mean_length(self) -> float:
        """The expected number of symbols in a string. The weights must be a distribution."""
        self.check_distribution()
        automaton = self.trim()
        visits = linear.path_sums(automaton.matrix().T, automaton.initial)
        return float((visits[automaton.sources] * automaton.weights)[automaton.symbols != EPSILON].sum())

    def trim(self) -> Self:
        """Without the states that are on no complete path. Every string keeps its weight."""
        kept = self._reachable & self._can_end
        if not kept.any():
            raise InputError("the automaton accepts no string")
        numbers, arcs = np.cumsum(kept) - 1, kept[self.sources] & kept[self.targets]
        ends = numbers[self.sources[arcs]], self.symbols[arcs], numbers[self.targets[arcs]]
        names = [self.names[state] for state in np.flatnonzero(kept).tolist()]
        return type(self)(self.alphabet, self.initial[kept], self.final[kept], *ends, self.weights[arcs], names)

    def normalize_locally(self) -> Self:
        """Each state's weights rescaled to sum to 1."""
        totals = np.where(self.totals() > 0, self.totals(), 1)
        initial = self.initial / (self.initial.sum() or 1)
        return replace(self, initial=initial, final=self.final / totals, weights=self.weights / totals[self.sources])

    def push_weights(self) -> Self:
        """The probabilistic automaton that gives each string its weight over the total weight of all strings."""
        automaton = self.trim()
        ahead = linear.path_sums(automaton.matrix(), automaton.final, each=True)
        if not np.all((ahead > 0) & (ahead < np.inf)):
            raise InputError("the weights of all strings have no finite sum")
        weights = automaton.weights * ahead[automaton.targets]
        return replace(automaton, initial=automaton.initial * ahead, weights=weights).normalize_locally()

    def remove_epsilons(self) -> Self:
        """The same weights without ε-arcs. Each state takes over the arcs that it reaches silently."""
        from scipy.sparse import csr_array, identity

        silent = self.symbols == EPSILON
        if not silent.any():
            return self
        closure, power = identity(len(self), format="csr"), self.matrix(silent)
        for _ in range(80):  # I + E + E² + … = (I + E)(I + E²)(I + E⁴)…, until the powers underflow
            check_limit("table_entries", np.diff(power.indptr)[closure.indices].sum(), "removing the ε-arcs")
            closure, power = closure + closure @ power, power @ power
            if not 0 < power.sum() < 1e100:
                break
        if power.sum() != 0:
            raise InputError("the weights of a cycle of ε-arcs have no finite sum")
        labels, columns = np.unique(self.symbols[~silent] * len(self) + self.targets[~silent], return_inverse=True)
        spoken = csr_array((self.weights[~silent], (self.sources[~silent], columns)), shape=(len(self), len(labels)))
        check_limit("table_entries", np.diff(spoken.indptr)[closure.indices].sum(), "removing the ε-arcs")
        arcs = (closure @ spoken).tocoo()
        symbols, targets = np.divmod(labels[arcs.col], len(self))
        final = np.asarray(closure @ self.final)
        return type(self)(self.alphabet, self.initial, final, arcs.row, symbols, targets, arcs.data, self.names)

    def arcs(self) -> list[tuple[int, int, int, float]]:
        """Source, symbol, target and weight."""
        columns = self.sources, self.symbols, self.targets, self.weights
        return list(zip(*(column.tolist() for column in columns), strict=True))

    def matrix(self, arcs: Bools | slice = slice(None)) -> Any:
        """The sparse state-to-state weights of some arcs, or of all."""
        from scipy.sparse import csr_array

        return csr_array((self.weights[arcs], (self.sources[arcs], self.targets[arcs])), shape=(len(self), len(self)))

    @cached_property
    def _reachable(self) -> Bools:
        return linear.reached(self.matrix(), self.initial)

    @cached_property
    def _can_end(self) -> Bools:
        return linear.reached(self.matrix().T, self.final)
