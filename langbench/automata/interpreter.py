"""Sampling, scoring and search for any process, through its `start`, `step` and `probs` alone."""

import math
import sys
from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from langbench.automata.chain import Chain
from langbench.automata.engine import ByLength, check_drawn
from langbench.automata.errors import InputError, TooLarge, explain
from langbench.automata.limits import check_limit, current_limits
from langbench.automata.process import (
    EOS,
    TOLERANCE,
    DenseProbs,
    Floats,
    Ints,
    Process,
    Ragged,
    checked_alphabet,
    cumulative,
    normalized,
    ragged,
)

# A state may grow with its prefix, as a stack does, which makes a long path cost its square. These
# bound that cost: the mean depth of a full search, and the mean bytes of state along a longest string.
SEARCH_DEPTH = 200
STATE_BYTES = 4000
CACHED_ENTRIES = 10**6
MOST_STATES = 10**7  # about what a search can hold in memory
HIGHEST_DEGREE = 3.5  # states that grow faster than this power of the length are taken to grow exponentially

Key = Callable[[Any], Hashable]


class NextTokens:
    """A state's distribution. What only sampling and search need is worked out when they ask."""

    def __init__(self, probs: Floats) -> None:
        self.probs = probs  # [symbols + 1]

    @cached_property
    def cdf(self) -> list[float]:
        return list(cumulative(self.probs).tolist())

    @cached_property
    def legal(self) -> list[int]:
        """Without EOS."""
        return list(np.flatnonzero(self.probs[:-1]).tolist())


class Search(NamedTuple):
    chain: Chain
    states: list[Hashable]  # breadth first; one for each key
    numbers: dict[Hashable, int]  # by key


class SearchStopped(TooLarge):
    depths: Sequence[int] = ()  # the length of a shortest prefix to each state that was found, rising


class Interpreter:
    """Runs a process in Python, and checks each distribution that it meets."""

    def __init__(self, process: Process, length_state: Key | None = None) -> None:
        self.process = process
        self.alphabet = checked_alphabet(process.alphabet)
        self._length_state = length_state or _itself
        self._columns = {symbol: column for column, symbol in enumerate((*self.alphabet, EOS))}
        self._rows: dict[Hashable, NextTokens] = {}

    def start(self) -> Hashable:
        return self.call(self.process.start)  # type: ignore[no-any-return]

    def step(self, state: Hashable, symbol: int) -> Hashable:
        return self.call(self.process.step, state, self.alphabet[symbol])  # type: ignore[no-any-return]

    def row(self, state: Hashable) -> NextTokens:
        probs = self.call(self.process.probs, state)
        if isinstance(probs, DenseProbs):
            return NextTokens(probs.array)
        try:
            items = tuple(probs.items())
            row = self._rows.get(items)
        except (AttributeError, TypeError):
            raise InputError(f"probs({state!r}) must return a dict of numbers, not {probs!r}") from None
        if row is None:
            if len(self._rows) * len(self._columns) > CACHED_ENTRIES:
                self._rows.clear()
            row = self._rows[items] = self._checked(items, state)
        return row

    def call(self, method: Callable[..., Any], *arguments: Any) -> Any:
        """Call one of the process's methods. A fault in it is bad input."""
        try:
            return method(*arguments)
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"{type(self.process).__name__} raised {explain(error)}") from error

    def _checked(self, items: Iterable[tuple[Any, Any]], state: Hashable) -> NextTokens:
        probs = np.zeros(len(self._columns))
        for symbol, prob in items:
            if symbol not in self._columns:
                raise InputError(f"probs({state!r}) has {symbol!r}, which is neither in the alphabet nor langbench.EOS")
            if not hasattr(prob, "__float__"):
                raise InputError(f"probs({state!r}) gives {symbol!r} {prob!r}, which is not a number")
            probs[self._columns[symbol]] = prob
        if not probs.any():
            raise InputError(f"the probabilities in state {state!r} sum to 0, not 1")
        [probs] = normalized(probs[None], [state])
        return NextTokens(probs)

    def walk(self, string: Iterable[int]) -> Iterator[tuple[Hashable, NextTokens]]:
        """The state and distribution after each prefix, until a symbol is illegal."""
        state = self.start()
        for symbol in string:
            row = self.row(state)
            yield state, row
            if row.probs[symbol] == 0:
                return
            state = self.step(state, symbol)
        yield state, self.row(state)

    def visited(self, ids: Ints, offsets: Ints) -> tuple[list[Any], Ints]:
        """The distinct states that members pass through, and the number of the one after each prefix."""
        states = [self.start()]
        known: dict[Hashable, int] = {states[0]: 0}
        arcs: dict[int, int] = {}
        size, symbols, numbers = len(self.alphabet), ids.tolist(), []
        for begin, end in pairwise(offsets.tolist()):
            numbers.append(number := 0)
            for symbol in symbols[begin:end]:
                arc = number * size + symbol
                if arc not in arcs:
                    target = self.step(states[number], symbol)
                    arcs[arc] = known.setdefault(target, len(states))
                    if arcs[arc] == len(states):
                        states.append(target)
                numbers.append(number := arcs[arc])
        return states, np.array(numbers, dtype=np.int64)

    def prefix_probs(self, ids: Ints, offsets: Ints) -> Floats:
        probs = np.zeros((len(ids) + len(offsets) - 1, len(self._columns)))
        for string, (begin, end) in enumerate(pairwise(offsets)):
            for at, (_, row) in enumerate(self.walk(ids[begin:end].tolist()), begin + string):
                probs[at] = row.probs
        return probs

    def log_probs(self, ids: Ints, offsets: Ints) -> Floats:
        totals = []
        for begin, end in pairwise(offsets):
            string = ids[begin:end].tolist()
            probs = [row.probs[y] for (_, row), y in zip(self.walk(string), [*string, -1], strict=False)]
            totals.append(sum(map(math.log, probs)) if probs[-1] > 0 else -math.inf)
        return np.array(totals, dtype=np.float64)

    def sample(self, n: int, cut: int | None, rng: np.random.Generator) -> Ragged:
        strings, total = [], 0
        for _ in range(n):
            strings.append(self._draw(current_limits().string_length + 1 if cut is None else cut, rng))
            total += len(strings[-1])
            check_drawn(len(strings[-1]), total)
        return ragged(strings)

    def _draw(self, cut: int, rng: np.random.Generator) -> list[int]:
        string: list[int] = []
        state, copied = self.start(), 0
        while len(string) < cut and (symbol := bisect_right(self.row(state).cdf, rng.random())) < len(self.alphabet):
            string.append(symbol)
            state = self.step(state, symbol)
            if len(string) % 1000 == 0:
                copied += 1000 * sys.getsizeof(state)
                check_drawn(copied // STATE_BYTES, 0)
        return string

    def by_length(self, horizon: int) -> ByLength:
        try:
            search = self.search(self._length_state, horizon)
        except SearchStopped as stop:
            raise TooLarge(_advice_on_lengths(stop, horizon)) from None
        tails = search.chain.tails(horizon)
        return ByLength(tails[:, 0] > -np.inf, partial(self._sample_lengths, search.numbers, tails))

    def _sample_lengths(
        self, numbers: dict[Hashable, int], tails: Floats, lengths: Ints, rng: np.random.Generator
    ) -> Ragged:
        def tail(state: Hashable, left: int) -> float:
            number = numbers.get(self.call(self._length_state, state))
            return -math.inf if number is None else tails.item(left, number)

        def check(total: float, state: Hashable) -> None:
            if abs(total - 1) > TOLERANCE:
                raise InputError(
                    f"length_state({state!r}) leaves out something that decides the remaining length: states with "
                    "one key must have the same chance of EOS, and the same of stepping to each key"
                )

        strings: list[list[int]] = []
        for length in lengths.tolist():
            state, string = self.start(), []
            for left in range(length, 0, -1):
                row, here = self.row(state), tail(state, left)
                targets = [self.step(state, symbol) for symbol in row.legal]
                sums, total = [], 0.0
                for symbol, target in zip(row.legal, targets, strict=True):
                    total += row.probs.item(symbol) * math.exp(min(tail(target, left - 1) - here, 700))
                    sums.append(total)
                check(total, state)
                choice = bisect_right(sums, rng.random() * total)
                string.append(row.legal[choice])
                state = targets[choice]
            check(self.row(state).probs[-1] / math.exp(tail(state, 0)), state)
            strings.append(string)
        return ragged(strings)

    def search(self, key: Key | None = None, horizon: float = math.inf) -> Search:
        """Visit one state for each `key`, breadth first, following strings of up to `horizon` symbols."""
        key = key or _itself
        limit = current_limits().states
        states, depths, work = [self.start()], [0], 0
        numbers = {self._hashable(key, states[0]): 0}
        rows, transitions = [], []
        for state, depth in zip(states, depths, strict=True):  # both grow as we go
            row = self.row(state)
            targets = np.zeros(len(self.alphabet), dtype=np.int32)
            for symbol in row.legal if depth < horizon else ():
                target = self.step(state, symbol)
                targets[symbol] = number = numbers.setdefault(self._hashable(key, target), len(states))
                if number == len(states):
                    states.append(target)
                    depths.append(depth + 1)
                    work += depth
            if len(states) > limit or work > SEARCH_DEPTH * limit:
                stop = SearchStopped(f"a search stopped after {len(states):,} states; limits.states raises its limit")
                stop.depths = depths
                raise stop
            check_limit("table_entries", len(states) * len(self._columns), f"a table of {len(states):,} states")
            rows.append(row.probs if depth < horizon else np.append(np.zeros(len(targets)), row.probs[-1]))
            transitions.append(targets)
        return Search(Chain(np.array(transitions), np.array(rows)), states, numbers)

    def _hashable(self, key: Key, state: Hashable) -> Hashable:
        value: Hashable = self.call(key, state)
        try:
            hash(value)
        except TypeError:
            raise InputError(f"a state must be hashable, such as a tuple, not {value!r}") from None
        return value


def _advice_on_lengths(stop: SearchStopped, horizon: int) -> str:
    """A higher limit is named only if, growing as they lately have, the states might fit in memory."""
    states, depth = len(stop.depths), stop.depths[-1]
    gain = math.log(states / bisect_right(stop.depths, depth // 2))  # over the last half of the lengths
    is_exponential = gain > math.log(2**HIGHEST_DEGREE)
    to_come = gain * (2 * (horizon - depth) / depth if is_exponential else math.log2(horizon / depth))
    could_fit = math.log(states) + to_come < math.log(MOST_STATES)
    return (
        f"to draw strings of up to {horizon:,} symbols, the language's states must be listed, and {states:,} of them "
        f"reach only length {depth:,}. Give the language `sample_length`, or a `length_state` that merges states, "
        f"or write it as a grammar in a .cfg file{'; limits.states raises the limit' if could_fit else ''}"
    )


def _itself(state: Hashable) -> Hashable:
    return state
