"""A bounded stack under a code: how wide its RNN is, and what a readout of it can give."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from langbench.automata import bottleneck
from langbench.automata.errors import InputError, TooLarge, Unsupported
from langbench.automata.limits import check_limit
from langbench.automata.process import Floats
from langbench.automata.stacks.codes import CODES
from langbench.automata.stacks.operations import Operation
from langbench.automata.stacks.stack import BoundedStack, Stack


@dataclass(frozen=True)
class Readout:
    weights: Floats  # [slots·slot width + 1, symbols + 1], top slot first and bias last
    floor: float  # the KL in nats a string that no readout of this code can go under; 0 if this one is exact
    safe: bool  # in float32


@dataclass(frozen=True, eq=False)
class StackEncoding:
    """A bounded stack as the hidden state of an RNN, under a code such as "binary" (Svete et al., Thm 4.1 and 4.2).

    A readout is safe in float32 if the terms of each legal logit, times 2⁻²⁴, add up to at most 10⁻⁴.
    """

    stack: BoundedStack
    code: str

    def __post_init__(self) -> None:
        if self.code not in CODES:
            raise InputError(f"there is no code {self.code!r}; choose from {', '.join(CODES)}")
        if self.stack.capacity is None:
            raise Unsupported("the stack has no bound")

    @property
    def slots(self) -> int:
        return self.stack.capacity or 0

    @cached_property
    def codes(self) -> Floats:
        """[storable symbols, slot width]: how each symbol is written in a slot."""
        return CODES[self.code].table(self.stack)

    @cached_property
    def copies(self) -> dict[Operation, int]:
        """The state holds the stack as each kind of operation would leave it. How many slots each copy needs."""
        kinds = [Operation(operation.take, operation.put) for operation in self.stack.operations]
        if CODES[self.code].as_published:
            return dict.fromkeys([Operation.POP, Operation.PUSH, *kinds], self.slots)
        return {kind: max(0, self.slots + min(kind.growth, 0)) for kind in kinds}

    @property
    def width(self) -> int:
        """The size of the hidden state."""
        return int(sum(self.copies.values()) * self.codes.shape[1])

    def encode(self, stacks: Sequence[Stack], slots: int | None = None) -> Floats:
        """[stacks, slots·slot width]: each stack's codes, top first."""
        slots = self.slots if slots is None else slots
        check_limit("table_entries", len(stacks) * slots * self.codes.shape[1], f"the codes of {len(stacks):,} stacks")
        numbers = {symbol: number for number, symbol in enumerate(self.stack.storable)}
        rows = np.array([[numbers[y] for y in stack] + [-1] * (slots - len(stack)) for stack in stacks], dtype=int)
        codes: Floats = np.vstack([self.codes, np.zeros(self.codes.shape[1])])
        return np.take(codes, rows, axis=0).reshape(len(stacks), -1)

    @cached_property
    def exact_readout(self) -> Readout | None:
        """The affine map from the code to the true logits, or None if there is none.

        Raises `Unsupported` if there are too many stacks to tell.
        """
        check_limit("hidden_size", self.width, f"the {self.code} code's hidden size, {self.width:,},")
        with suppress(TooLarge):
            if self.stack.sight < self.slots and (readout := self._readout_of_tops()):
                return readout
        reachable = self.stack.reachable
        return _exact(self.encode(reachable.names), reachable.table)  # type: ignore[arg-type]

    def best_readout(self) -> Readout:
        """The readout with the least KL, which is its `floor`, in nats a string."""
        if self.exact_readout:
            return self.exact_readout
        reachable = self.stack.reachable
        states = self.encode(reachable.names)  # type: ignore[arg-type]
        weights, floor = bottleneck.best_readout(states, reachable.table, reachable.chain()[0].visits)
        return Readout(weights, floor, bottleneck.is_safe_in_float32(states, reachable.table, weights))

    def _readout_of_tops(self) -> Readout | None:
        """A readout that sees the symbols that the distribution sees, and of deeper slots only whether they are used.

        It holds for every stack though it is solved on few, which is what Dyck-(128,5) needs.
        """
        sight, size = self.stack.sight, self.codes.shape[1]
        presence = np.linalg.lstsq(self.codes, np.ones(len(self.codes)))[0].round(12)
        watched = list(range(sight, self.slots))
        if not np.allclose(self.codes @ presence, 1):
            # A code's sum is positive but varies. What holds at its extremes holds between; that is cheap for one slot.
            presence, watched = np.ones(size), watched[-1:]
        levels = self.codes @ presence
        views = list(
            product(all_tops(self.stack, sight), {levels.min(initial=1).round(9), levels.max(initial=1).round(9)})
        )
        check_limit("table_entries", len(views) * len(watched), f"the codes of {len(views):,} stacks")
        deep = np.array([[level if slot < depth else 0 for slot in watched] for (_, depth), level in views])
        states = np.hstack([self.encode([top for (top, _), _ in views], sight), deep])
        readout = _exact(states, self.stack.table[[self.stack.row_of(*view) for view, _ in views]])
        if readout is None:
            return None
        weights = np.zeros((self.slots, size, readout.weights.shape[1]))
        weights[:sight] = readout.weights[: sight * size].reshape(weights[:sight].shape)
        weights[watched] = presence[:, None] * readout.weights[sight * size : -1, None]
        return Readout(np.vstack([*weights, readout.weights[-1]]), 0.0, readout.safe)


def all_tops(stack: BoundedStack, sight: int) -> list[tuple[Stack, int]]:
    """Every pair of a depth and the top `sight` symbols of a stack that deep."""
    depths = range((stack.capacity or 0) + 1)
    count = sum(len(stack.storable) ** min(depth, sight, 64) for depth in depths)
    check_limit("states", count, "the number of stack tops")
    check_limit("table_entries", count * stack.table.shape[1], f"a table of {count:,} stack tops")
    return [(top, depth) for depth in depths for top in product(stack.storable, repeat=min(depth, sight))]


def narrowest_exact(stack: BoundedStack, widest: float = np.inf, binary_only: bool = False) -> StackEncoding | None:
    """The narrowest encoding whose readout is exact and safe in float32, or None.

    Args:
        stack: The machine whose stacks are encoded.
        widest: The greatest width to consider.
        binary_only: Whether to consider only codes of 0s and 1s.
    """
    for encoding in sorted((StackEncoding(stack, code) for code in CODES), key=lambda encoding: encoding.width):
        if encoding.width <= widest and not (binary_only and encoding.codes.max(initial=0) > 1):
            with suppress(TooLarge):
                if encoding.exact_readout and encoding.exact_readout.safe:
                    return encoding
    return None


def _exact(states: Floats, table: Floats) -> Readout | None:
    weights = bottleneck.exact_readout(states, table)
    return None if weights is None else Readout(weights, 0.0, bottleneck.is_safe_in_float32(states, table, weights))
