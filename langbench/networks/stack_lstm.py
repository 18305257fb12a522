"""A stack of brackets in a saturated LSTM, after Hewitt et al. (2020) but about a third as wide."""

import numpy as np

from langbench.automata import BoundedStack, Operation, StackEncoding, bottleneck
from langbench.automata.stacks.encoding import all_tops
from langbench.core.errors import Unsupported
from langbench.networks.recurrent import CANDIDATE, FORGET, INPUT, LSTMS, OUTPUT, SaturatedLSTM


def compile_stack_lstm(stack: BoundedStack, output: str = "tanh") -> SaturatedLSTM:
    """A saturated LSTM for a stack that only pushes, pops and looks at its top, after Hewitt et al.

    Width m·(⌈log₂ k⌉ + 1). Slot j of the cell holds depth j as (1, ±1 bits), and h shows only the top.

    With t_j = 1 when the top is at depth j, and `open` and `close` features of the input:

        i_j = open + t_{j−1} − 1.5      f_j = 1.5 − close − t_j
        g   = the symbol's code         o_j = j + 0.5 − Σ l·t_l − open + close

    where t_0 = 1 − Σt is the empty stack.
    """
    if not set(stack.operations) <= {Operation.PUSH, Operation.POP} or stack.sight > 1 or not stack.storable:
        raise Unsupported("the stack LSTM needs a stack that only pushes and pops, and looks only at its top")
    encoding = StackEncoding(stack, "binary")
    codes, slots = 2 * encoding.codes - 1, encoding.slots
    size = codes.shape[1]
    network = LSTMS[output](stack.alphabet, slots * size, "stack")
    on = network.squash(1)
    by_input, by_hidden, bias = network.by_gate()
    opens = np.array([operation == Operation.PUSH for operation in stack.operations])
    depth = np.arange(network.width) // size + 1  # of each cell
    top_at = np.arange(1, slots + 1)[:, None]  # for each t, the first cell of its slot

    by_input[opens, INPUT], bias[INPUT] = 1, (depth == 1) - 1.5
    by_hidden[::size, INPUT] = ((top_at == depth - 1) * 1.0 - (depth == 1)) / on
    by_input[~opens, FORGET], bias[FORGET] = -1, 1.5
    by_hidden[::size, FORGET] = (top_at == depth) / -on
    by_input[opens, CANDIDATE] = np.tile(codes, slots)
    by_input[:, OUTPUT], bias[OUTPUT] = np.where(opens, -1, 1)[:, None], depth + 0.5
    by_hidden[::size, OUTPUT] = -top_at / on
    network.sharpen(100)  # its gates have a margin of only ½

    tops = all_tops(stack, sight=1)
    numbers = {symbol: number for number, symbol in enumerate(stack.storable)}
    states = np.zeros((len(tops), network.width))
    for row, (top, at) in enumerate(tops):
        states[row, depth == at] = codes[numbers[top[0]]] if top else 0
    table = stack.table[[stack.row_of(*top) for top in tops]]
    readout = bottleneck.exact_readout(states, table)
    if readout is None or not bottleneck.is_safe_in_float32(states, table, readout):
        raise Unsupported("the stack LSTM has no exact readout for this distribution")
    network.readout[:], network.readout_bias[:] = readout[:-1] / on, readout[-1]
    return network
