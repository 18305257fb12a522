"""What all machines and languages share: an alphabet, and a distribution in each state."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from enum import Enum
from itertools import chain
from typing import Any, Final, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from langbench.automata.errors import InputError

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.signedinteger[Any]]
Bools: TypeAlias = NDArray[np.bool_]
# Symbol ids end to end, and [strings + 1] offsets at which each string starts.
Ragged: TypeAlias = tuple[Ints, Ints]

TOLERANCE = 1e-6
SEPARATORS = frozenset(" \t\n\r\v\f")  # a symbol may hold other spaces, such as U+3000, as KenLM's words do


class End(Enum):
    """The end of a string. It is not text, so no symbol can be mistaken for it."""

    EOS = "EOS"

    def __repr__(self) -> str:
        return "EOS"

    __str__ = __repr__


EOS: Final = End.EOS
"""The end of a string. It is not text, so no symbol can be mistaken for it."""
Probs: TypeAlias = Mapping[str | End, float]
"""A next-symbol distribution: each legal symbol, or `EOS`, with its probability. It sums to 1 within 10⁻⁶."""


class DenseProbs(Mapping[str | End, float]):
    """`Probs` as an array, which for a large alphabet is faster than a dict in each state.

    A language's `probs` may return one. `ids` maps each symbol to its index, and `array` is float64, with EOS last. A
    run does not check the array, but `langbench.testing.check_language` does.
    """

    def __init__(self, ids: Mapping[str, int], array: Floats) -> None:
        self.ids, self.array = ids, array  # [symbols + 1], EOS last

    def __getitem__(self, symbol: str | End) -> float:
        if prob := self.array.item(-1 if symbol is EOS else self.ids[symbol]):
            return prob
        raise KeyError(symbol)

    def __iter__(self) -> Iterator[str | End]:
        symbols: list[str | End] = [*self.ids, EOS]
        return (symbols[y] for y in np.flatnonzero(self.array).tolist())

    def __len__(self) -> int:
        return int(np.count_nonzero(self.array))


class Process(Protocol):
    """A distribution over strings, given one symbol at a time."""

    @property
    def alphabet(self) -> tuple[str, ...]: ...

    def start(self) -> Hashable: ...

    def step(self, state: Any, symbol: str, /) -> Hashable: ...

    def probs(self, state: Any, /) -> Probs: ...


def checked_alphabet(symbols: Iterable[str]) -> tuple[str, ...]:
    if isinstance(symbols, set | frozenset):
        raise InputError(
            "the alphabet must be a tuple: a set's order, and so each sample, would change from run to run"
        )
    alphabet = tuple(symbols)
    if not alphabet:
        raise InputError("the alphabet is empty")
    for symbol in alphabet:
        if not isinstance(symbol, str) or not symbol or not SEPARATORS.isdisjoint(symbol):
            raise InputError(f"a symbol must be text without spaces, not {symbol!r}")
    [(commonest, count)] = Counter(alphabet).most_common(1)
    if count > 1:
        raise InputError(f"the alphabet has {commonest!r} twice")
    return alphabet


def normalized(table: Floats, names: Any) -> Floats:
    """`table` with rounding error removed. A row must be a distribution, or all zero if it never applies."""
    table = np.asarray(table, dtype=np.float64)
    totals = table.sum(axis=1)
    negative = table.min(axis=1) < 0
    if (wrong := negative | ~((np.abs(totals - 1) <= TOLERANCE) | (totals == 0))).any():
        row = int(wrong.argmax())
        fault = "include a negative one" if negative[row] else f"sum to {totals[row]:.9g}, not 1"
        raise InputError(f"the probabilities in state {names[row]!r} {fault}")
    return np.asarray(table / np.where(totals > 0, totals, 1)[:, None])


def log(probs: Floats) -> Floats:
    """The natural log, quietly −inf at 0."""
    with np.errstate(divide="ignore"):
        return np.log(probs)


def cumulative(table: Floats) -> Floats:
    """Running sums along the last axis that end at exactly 1, for inverse-CDF sampling."""
    sums = table.cumsum(axis=-1)
    return np.asarray(sums / np.where(sums[..., -1:] > 0, sums[..., -1:], 1))


def offsets_of(lengths: Iterable[int] | Ints) -> Ints:
    return np.concatenate([[0], np.cumsum(np.asarray(lengths, dtype=np.int64))])


def ragged(strings: list[list[int]]) -> Ragged:
    ids = np.fromiter(chain.from_iterable(strings), dtype=np.int32)
    return ids, offsets_of([len(string) for string in strings])
