"""Recall, several times over: Depo, from Physics of Language Models (Allen-Zhu, 2025)."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

import langbench
from langbench import EOS, InputError, Probs, Strings, Unsupported
from langbench.automata import ByLength, DenseProbs, FiniteAutomaton
from langbench_memory.base import Wide, check_count, check_stop, owners_of

Path = tuple[int, ...]  # names, each followed by its successor
MOST_NAMES = 1000


class Pairs(NamedTuple):
    paths: frozenset[Path] = frozenset()  # the pieces of the cycle that are known so far
    source: int | None = None  # the name whose successor comes next


class Questions(NamedTuple):
    cycle: Path
    asked: frozenset[int] = frozenset()
    hops: int = 0  # of the question that is being asked
    answer: int | None = None


@dataclass(frozen=True)
class Hops(Wide):
    """A cycle of names, as pairs in any order. Then questions ^k x, each followed by the k-th successor of x."""

    names: int = 16  # a cycle has from 2 to this many
    hops: int = 4  # the most in a question. Nor is k ever over half the cycle, or going backwards would be shorter
    questions: int = 6  # each about another name, so a short cycle has fewer
    stop: float = 0.15  # the chance that a cycle has no more names, given that it has so many

    only_answers_judged = True

    def __post_init__(self) -> None:
        check_count("hops", self.hops)
        check_count("questions", self.questions)
        check_stop(self.stop)
        if not 2 * self.hops <= self.names <= MOST_NAMES:
            raise InputError(f"language.names must be from twice language.hops to {MOST_NAMES:,}, not {self.names}")

    @cached_property
    def alphabet(self) -> tuple[str, ...]:
        return (*(f"n{name}" for name in range(self.names)), *(f"^{k + 1}" for k in range(self.hops)))

    def start(self) -> Pairs:
        return Pairs()

    def step(self, state: Pairs | Questions, symbol: str) -> Pairs | Questions:
        name = self._ids[symbol]
        if isinstance(state, Pairs):
            if state.source is None:
                return Pairs(state.paths, name)
            before = next((path for path in state.paths if path[-1] == state.source), (state.source,))
            after = next((path for path in state.paths if path[0] == name), (name,))
            return Questions(before) if before == after else Pairs(state.paths - {before, after} | {before + after})
        cycle, asked, hops, answer = state
        if answer is not None:
            return Questions(cycle, asked)
        if not hops:
            return Questions(cycle, asked, name - self.names + 1)
        return Questions(cycle, asked | {name}, hops, cycle[(cycle.index(name) + hops) % len(cycle)])

    def probs(self, state: Pairs | Questions) -> Probs:
        if isinstance(state, Pairs):
            return self._next_name(state)
        cycle, asked, hops, answer = state
        if answer is not None:
            return {self.alphabet[answer]: 1.0}
        if len(asked) == min(self.questions, len(cycle)) and not hops:
            return {EOS: 1.0}
        if not hops:
            most = min(self.hops, len(cycle) // 2)
            return self._spread(slice(self.names, self.names + most), 1 / most, {})
        row = np.zeros(len(self.alphabet) + 1)
        row[list(set(cycle) - asked)] = 1 / (len(cycle) - len(asked))
        return DenseProbs(self._ids, row)

    def _next_name(self, state: Pairs) -> Probs:
        """The size of the cycle is hidden, so each name weighs as much as all the strings that go on with it."""
        paths, source = state
        met = [name for path in paths for name in path]
        joined, extended, begun = self._pair_weights[len(paths), len(met)]
        unmet, row = self.names - len(met), np.zeros(len(self.alphabet) + 1)
        if source is None:
            new, known = len(paths) * extended + (unmet - 1) * begun, max(len(paths) - 1, 1) * joined + unmet * extended
            ends = [path[-1] for path in paths]
        else:
            new, known = (extended, joined) if source in met else (begun, extended)
            ends = [path[0] for path in paths if path[-1] != source or len(paths) == 1]
            met.append(source)
        row[: self.names] = new
        row[met] = 0
        row[ends] = known
        return DenseProbs(self._ids, row / row.sum())

    @cached_property
    def _pair_weights(self) -> np.ndarray:
        """[paths, names met, 3]: the relative chances of a given next pair that has 0, 1 or 2 new names."""
        names = self.names
        # logs[paths, met] is that of given pairs which make so many paths, up to a constant. No path is a whole cycle.
        logs, weights = np.full((names // 2 + 2, names + 3), -math.inf), np.zeros((names // 2 + 1, names + 1, 3))
        weights[0, 0, 2] = 1
        for met in range(names, 1, -1):
            size, unmet = (met - 2) * math.log1p(-self.stop) + (met < names) * math.log(self.stop), names - met
            logs[0, met] = size + math.lgamma(unmet + 1) - math.lgamma(met)
            for paths in range(1, met // 2 + 1):
                after = logs[[paths - 1, paths, paths + 1], [met, met + 1, met + 2]]
                weights[paths, met] = np.exp(after - after.max())
                ways = paths * max(paths - 1, 1), 2 * paths * unmet, unmet * (unmet - 1)
                logs[paths, met] = after.max() + math.log(weights[paths, met] @ ways)
        return weights

    def answer_choices(self, state: Pairs | Questions) -> Collection[str]:
        if isinstance(state, Pairs) or state.answer is None:
            return ()
        return [self.alphabet[name] for name in sorted(state.cycle)]

    def state_features(self, state: Pairs | Questions) -> dict[str, int]:
        """At each answer, the question's `hops`, and how many `names` the cycle has."""
        if isinstance(state, Pairs) or state.answer is None:
            return {}
        return {"hops": state.hops, "names": len(state.cycle)}

    def length_range(self) -> tuple[int, float]:
        return int(self._lengths[0]), int(self._lengths[-1])

    def language_class(self) -> str:
        return "regular"

    def as_automaton(self) -> FiniteAutomaton:
        if self.names > 4:
            raise Unsupported("hops needs a state for each cycle of names, which are far too many to list")
        return super().as_automaton()

    # The same on arrays.

    @cached_property
    def _lengths(self) -> np.ndarray:
        """The string's length for each size of the cycle, from 2 up."""
        sizes = np.arange(2, self.names + 1)
        return np.asarray(2 * sizes + 3 * np.minimum(sizes, self.questions))

    def batch_sample(self, n: int, rng: np.random.Generator) -> Strings:
        lengths = self._lengths[np.minimum(rng.geometric(self.stop, n), self.names - 1) - 1]
        return Strings(self.alphabet, *self._write(lengths, rng))

    def batch_by_length(self, horizon: int) -> ByLength:
        return ByLength(np.isin(np.arange(horizon + 1), self._lengths), self._write)

    def _write(self, lengths: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        langbench.check_limit("table_entries", lengths.sum(), "the number of sampled symbols")
        offsets = np.append(0, np.cumsum(lengths))
        ids = np.empty(offsets[-1], dtype=np.int32)
        for begin, end, size in zip(offsets, offsets[1:], 2 + self._lengths.searchsorted(lengths), strict=False):
            cycle, order = rng.permutation(self.names)[:size], rng.permutation(size)
            asked = rng.permutation(size)[: self.questions]
            hops = 1 + rng.integers(min(self.hops, size // 2), size=len(asked))
            pairs, questions = ids[begin : begin + 2 * size].reshape(-1, 2), ids[begin + 2 * size : end].reshape(-1, 3)
            pairs.T[:] = cycle[order], cycle[(order + 1) % size]
            questions.T[:] = self.names + hops - 1, cycle[asked], cycle[(asked + hops) % size]
        return ids, offsets

    def batch_probs(self, strings: Strings) -> np.ndarray:
        from langbench_memory.hop_kernels import fill

        probs = np.zeros((len(strings.ids) + len(strings), len(self.alphabet) + 1))
        fill(strings.ids, strings.offsets, self.names, self.questions, self._pair_weights, probs)
        return probs

    def stand_ins(self, strings: Strings) -> tuple[list[Pairs | Questions], np.ndarray]:
        """One state for all the answers of each string."""
        sizes = self._sizes(strings)
        cycles = (
            strings.ids[begin : begin + 2 * size : 2] for begin, size in zip(strings.offsets, sizes, strict=False)
        )
        states = [Questions(tuple(cycle.tolist()), answer=0) for cycle in cycles]
        return [Pairs(), *states], np.where(self._hops_asked(strings) > 0, 1 + owners_of(strings), 0)

    def prefix_features(self, members: Strings) -> dict[str, np.ndarray]:
        hops = self._hops_asked(members)
        return {"hops": hops, "names": np.where(hops > 0, self._sizes(members)[owners_of(members)], -1)}

    def _hops_asked(self, strings: Strings) -> np.ndarray:
        """[Σ(length + 1)]: where an answer is due, its question's k; else −1."""
        hops = np.roll(strings.targets, 2) - self.names + 1
        return np.where((hops >= 1) & (hops <= self.hops) & (np.roll(strings.targets, 1) >= 0), hops, -1)

    def _sizes(self, strings: Strings) -> np.ndarray:
        """[strings]: half the place of each one's first question, so that a string may be cut short."""
        return np.asarray(np.argmax(np.pad(strings.padded(0), ((0, 0), (0, 1))) >= self.names, axis=1) // 2)
