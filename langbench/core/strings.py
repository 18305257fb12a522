"""Many strings as two flat arrays."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice, pairwise, product
from string import ascii_lowercase
from typing import Any, NamedTuple, Self, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from langbench.automata.limits import check_limit, current_limits
from langbench.automata.process import Bools, Ints, Ragged, offsets_of, ragged
from langbench.core.errors import InputError, suggest
from langbench.core.files import digest

Text: TypeAlias = str | Sequence[str]
Window: TypeAlias = tuple[int, int]  # the least and the greatest length
MANY_LINES = 256
ENTRIES_AT_ONCE = 2**21


@dataclass(frozen=True, eq=False, repr=False)
class Strings:
    """Many strings of any lengths, stored as arrays of symbol ids.

    Iterating yields tuples of symbols. A slice or an array of indices gives `Strings`.
    """

    alphabet: tuple[str, ...]
    ids: Ints  # [Σ length]: positions in the alphabet
    offsets: Ints  # [strings + 1]
    cut_at: int | None = None  # a string of this length was cut, so nothing is known of what follows it

    def __post_init__(self) -> None:
        # The kernels do not check bounds.
        ids, offsets = np.ascontiguousarray(self.ids, np.int32), np.ascontiguousarray(self.offsets, np.int64)
        if ids.min(initial=0) < 0 or ids.max(initial=0) >= len(self.alphabet):
            raise InputError("a symbol id is outside the alphabet")
        if len(offsets) == 0 or offsets[0] != 0 or offsets[-1] != len(ids) or (offsets[1:] < offsets[:-1]).any():
            raise InputError("offsets must rise from 0 to the number of ids")
        vars(self).update(ids=ids, offsets=offsets)

    @classmethod
    def of(cls, alphabet: Sequence[str], strings: Iterable[Text]) -> Self:
        """From lines of text, or from sequences of symbols."""
        if isinstance(strings, str):
            raise InputError("expected many strings but got one; put it in a list")
        encoder, strings = Encoder(alphabet), list(strings)
        return cls(tuple(alphabet), *(encoder.at_once(strings) or ragged(list(map(encoder.encode, strings)))))

    @property
    def lengths(self) -> Ints:
        """[strings]: how many symbols each has."""
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def complete(self) -> Bools:
        """[strings]: whether EOS follows."""
        return np.asarray(self.lengths != self.cut_at)

    @property
    def prefix_offsets(self) -> Ints:
        """[strings + 1]: where each string starts in an array with a row for each prefix."""
        return self.offsets + np.arange(len(self.offsets))

    @property
    def targets(self) -> Ints:
        """[Σ(length + 1)]: what follows each prefix. EOS is `len(alphabet)`; after a cut string, -1."""
        ends = self.prefix_offsets[1:] - 1
        targets, is_symbol = np.empty(len(self.ids) + len(self), np.int32), np.ones(len(self.ids) + len(self), bool)
        targets[ends], is_symbol[ends] = np.where(self.complete, len(self.alphabet), -1), False
        targets[is_symbol] = self.ids
        return targets

    @property
    def tokens(self) -> int:
        """How many symbols there are to predict, EOS included."""
        return len(self.ids) + int(self.complete.sum())

    def padded(self, fill: int) -> Ints:
        """[strings, longest]: the ids, with `fill` after each string's end."""
        lengths = self.lengths
        padded = np.full((len(self), lengths.max(initial=0)), fill, dtype=np.int64)
        padded[np.arange(padded.shape[1]) < lengths[:, None]] = self.ids
        return padded

    def batches(self, prefixes: int) -> Iterator[Ints]:
        """Indices of groups of like length, each with at most this many prefixes, padding included, or one string."""
        order = np.argsort(self.lengths, kind="stable")
        sizes = self.lengths[order] + 1
        begin = 0
        while begin < len(order):
            window = sizes[begin : begin + prefixes]
            size = max(1, int(np.count_nonzero(window * np.arange(1, len(window) + 1) <= prefixes)))
            yield order[begin : begin + size]
            begin += size

    def digest(self) -> str:
        return digest(
            " ".join(self.alphabet).encode(),
            self.ids.astype("<i4", copy=False).tobytes(),
            self.offsets.astype("<i8").tobytes(),
        )

    def hashes(self) -> NDArray[np.uint64]:
        """[strings]: 64 bits for each, equal for equal strings."""
        positions = np.arange(len(self.ids)) - np.repeat(self.offsets[:-1], self.lengths)
        mixed = (positions * len(self.alphabet) + self.ids + 1).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):  # SplitMix64
            mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
        sums = np.concatenate([np.zeros(1, np.uint64), mixed.cumsum(dtype=np.uint64)])
        return np.diff(sums[self.offsets])

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[tuple[str, ...]]:
        for begin, end in pairwise(self.offsets.tolist()):
            yield tuple(map(self.alphabet.__getitem__, self.ids[begin:end].tolist()))

    @overload
    def __getitem__(self, index: int | np.integer[Any]) -> tuple[str, ...]: ...
    @overload
    def __getitem__(self, index: slice | Ints | Bools) -> "Strings": ...
    def __getitem__(self, index: Any) -> "tuple[str, ...] | Strings":
        begin, end = self.offsets[:-1][index], self.offsets[1:][index]
        if np.ndim(begin) == 0:
            return tuple(self.alphabet[symbol] for symbol in self.ids[begin:end])
        offsets = offsets_of(end - begin)
        positions = np.repeat(begin - offsets[:-1], end - begin)
        positions += np.arange(len(positions))
        return Strings(self.alphabet, self.ids[positions], offsets, self.cut_at)

    def __add__(self, other: "Strings") -> "Strings":
        if (self.alphabet, self.cut_at) != (other.alphabet, other.cut_at):
            raise InputError("only strings with the same alphabet and the same cut can be joined")
        offsets = np.concatenate([self.offsets, other.offsets[1:] + len(self.ids)])
        return Strings(self.alphabet, np.concatenate([self.ids, other.ids]), offsets, self.cut_at)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Strings) and (self.digest(), self.cut_at) == (other.digest(), other.cut_at)

    def __repr__(self) -> str:
        return f"<Strings: {len(self):,} strings, {len(self.ids):,} symbols>"


class Labelled(NamedTuple):
    strings: Strings
    labels: Bools  # [strings]: whether each is a member

    @property
    def members(self) -> Strings:
        return self.strings if self.labels.all() else self.strings[self.labels]

    def take(self, index: Ints | Bools) -> "Labelled":
        return Labelled(self.strings[index], self.labels[index])


def encoded(alphabet: Sequence[str], strings: Iterable[Text]) -> Strings:
    """As `Strings.of`, but `Strings` that have this alphabet are returned as they are."""
    if isinstance(strings, Strings) and strings.alphabet == tuple(alphabet):
        return strings
    return Strings.of(alphabet, strings)


def joined(batches: Sequence[Strings]) -> Strings:
    """One or more batches as one. They are joined in pairs, so that no symbol is copied many times."""
    while len(batches) > 1:
        batches = [sum(batches[at + 1 : at + 2], batches[at]) for at in range(0, len(batches), 2)]
    return batches[0]


def in_batches(strings: Strings) -> Iterator[tuple[Ints, Strings]]:
    """Batches of like length, each with its indices, small enough to hold a distribution for every prefix."""
    for indices in strings.batches(max(1, ENTRIES_AT_ONCE // (len(strings.alphabet) + 1))):
        yield indices, strings[indices]


def as_members(strings: Strings) -> Labelled:
    return Labelled(strings, np.ones(len(strings), dtype=bool))


def letters(size: int) -> tuple[str, ...]:
    """An alphabet: a to z, then aa, ab and so on.

    Args:
        size: How many symbols.
    """
    names = ("".join(name) for length in count(1) for name in product(ascii_lowercase, repeat=length))
    return tuple(islice(names, size))


class Encoder:
    """From a line of text, or a sequence of symbols, to positions in an alphabet."""

    def __init__(self, alphabet: Sequence[str]) -> None:
        self.ids = {symbol: number for number, symbol in enumerate(alphabet)}
        self.characters = all(len(symbol) == 1 for symbol in alphabet)
        self.longest = current_limits().string_length
        # A space that a symbol holds, such as U+3000, separates nothing.
        held = "".join(set(re.findall(r"\s", "".join(alphabet))))
        self.split: Callable[[str], list[str]] = re.compile(rf"[\S{held}]+").findall if held else str.split

    def at_once(self, strings: list[Any]) -> Ragged | None:
        """Many lines of one-character ASCII symbols, through a table. None for anything else, faults included."""
        if not self.characters or len(strings) < MANY_LINES or set(map(type, strings)) != {str}:
            return None
        if not (text := "\n".join([*strings, ""])).isascii():
            return None
        table = np.array([self.ids.get(y, -1 if y.isspace() else -2) for y in map(chr, range(128))], dtype=np.int32)
        ids = table.take(np.frombuffer(text.encode(), np.uint8))
        is_symbol = ids >= 0
        starts = offsets_of(np.fromiter(map(len, strings), np.int64) + 1)[:-1]
        lengths = np.add.reduceat(is_symbol, starts, dtype=np.int64)
        return None if ids.min() < -1 or lengths.max() > self.longest else (ids[is_symbol], offsets_of(lengths))

    def encode(self, string: Text) -> list[int]:
        if isinstance(string, str):
            string = "".join(self.split(string)) if self.characters else self.split(string)
        if len(string) > self.longest:
            check_limit("string_length", len(string), f"a string of {len(string):,} symbols")
        try:
            return [self.ids[symbol] for symbol in string]
        except KeyError as error:
            [symbol] = error.args
            raise InputError(f"unknown symbol {symbol!r:.60}; {suggest(str(symbol), self.ids)}") from None
