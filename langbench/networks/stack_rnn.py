"""A bounded stack of brackets in an Elman RNN of logarithmic width (Svete et al., Thm 4.2)."""

import math

import numpy as np

from langbench.automata import BoundedStack, Operation
from langbench.automata.process import Floats
from langbench.core.errors import Unsupported
from langbench.networks.recurrent import MARGIN, ElmanRNN

NO_READOUT = "the stack construction has an exact readout only for matched brackets, as in Dyck"


def compile_stack(stack: BoundedStack) -> ElmanRNN:
    """Width (2m − 1)·(⌈log₂ k⌉ + 1), for k symbols that can be stored and capacity m.

    The state is the stack as it is after a POP, then the stack as it is after a PUSH, top first. The
    input zeroes the wrong copy, so the stack is their sum. Unlike the paper's, a slot has a presence
    bit, or one symbol's code would be an empty slot; and the popped copy has no last slot.
    """
    if stack.capacity is None:
        raise Unsupported("the stack has no bound")
    if stack.capacity == 0 or not stack.storable or Operation.SHIFT in stack.operations:
        raise Unsupported(NO_READOUT)
    slots, codes = stack.capacity, _codes(len(stack.storable))
    slot = codes.shape[1]
    network = ElmanRNN(stack.alphabet, (2 * slots - 1) * slot, "stack")
    popped = (slots - 1) * slot
    pops = np.array(stack.operations) == Operation.POP

    # Each unit's place in the stack, in bits from the top. A step moves a bit up or down one slot.
    place = np.concatenate([np.arange(popped), np.arange(slots * slot)])
    source = np.concatenate([place[:popped] + slot, place[popped:] - slot])
    network.recurrent[:] = place[:, None] == source
    network.input[~pops, :popped] = network.input[pops, popped:] = -1
    network.input[~pops, popped : popped + slot] = codes

    weights, network.readout_bias[:] = _bracket_readout(stack, slots, codes)
    network.readout[:] = weights[place]
    return network


def _codes(count: int) -> Floats:
    """[count, ⌈log₂ count⌉ + 1]: a 1, then the bits of the symbol's number."""
    bits = np.arange(count)[:, None] >> np.arange((count - 1).bit_length()) & 1
    return np.hstack([np.ones((count, 1)), bits])


def _bracket_readout(stack: BoundedStack, slots: int, codes: Floats) -> tuple[Floats, Floats]:
    """Weights on the stack's bits, and a bias, that give these logits for a large M:

        open_i  = log w_i − M·[full]
        close_i = log o_i + M·((2C_i − 1)·top − ΣC_i)
        EOS     = log(ε / (1 − ε)) − M·[not empty]

    Here w are the brackets' weights, o_i the odds of closing on top of i, and C_i its code.
    """
    slot, pops = codes.shape[1], np.array([*stack.operations, None]) == Operation.POP
    opens = np.append(~pops[:-1], False)
    empty = stack.table[stack.row(())]
    tops = stack.table[[stack.row((symbol,)) for symbol in stack.storable]]
    closers = np.where(pops, tops, 0).argmax(axis=1)
    odds = np.ones(len(empty))
    with np.errstate(divide="ignore", invalid="ignore"):
        odds[~pops] = empty[~pops] / empty[opens].sum()
        if slots > 1:
            odds[closers] = tops[np.arange(len(tops)), closers] / tops[:, opens].sum(axis=1)
        bias = np.log(odds)
    if not np.isfinite(bias).all() or sorted(closers) != np.flatnonzero(pops).tolist():
        raise Unsupported(NO_READOUT)
    _check_brackets(stack, odds, opens, dict(zip(stack.storable, closers, strict=True)))

    margin = math.ceil(MARGIN - math.log(stack.min_prob) + np.ptp(np.append(bias, 0)))
    weights = np.zeros((slots * slot, len(empty)))
    weights[-slot, opens] = -margin
    weights[:slot, closers] = margin * (2 * codes.T - 1)
    bias[closers] -= margin * codes.sum(axis=1)
    weights[0, -1] = -margin
    return weights, bias


def _check_brackets(stack: BoundedStack, odds: Floats, opens: np.ndarray, closers: dict[str, int]) -> None:
    """Refuse a stack whose distribution, at any depth and top, is not the one that the readout would give."""
    if any(len(context.top) > 1 for context in stack.contexts):
        raise Unsupported(NO_READOUT)
    for depth in stack.distinct_depths():
        for top, other in closers.items() if depth else [("", -1)]:
            legal = opens & (depth != stack.capacity)
            legal[other] = True
            given = np.where(legal, odds, 0)
            if not np.allclose(stack.table[stack.row((top,) * depth)], given / given.sum(), rtol=1e-9, atol=0):
                raise Unsupported(NO_READOUT)
