"""Any bounded stack in an Elman RNN (Svete et al., Thm 4.2 and App. B)."""

import numpy as np

from langbench.automata import Operation, StackEncoding
from langbench.networks.recurrent import ElmanRNN


def compile_stack(encoding: StackEncoding) -> ElmanRNN:
    """An Elman RNN that holds a bounded stack (Svete et al., Thm 4.1 and 4.2).

    It has the encoding's exact readout or, if it has none, its best one.

    The state holds one copy of the stack for each kind of operation, as that operation would leave it. The
    input pushes all copies but one below zero, so after the ReLU the stack is the sum of the copies.
    """
    stack, size = encoding.stack, encoding.codes.shape[1]
    network = ElmanRNN(stack.alphabet, encoding.width, "stack")
    kinds = list(encoding.copies)
    # For each unit: its copy, its slot from 1 at the top, and its position in the slot.
    units = [
        (copy, slot, bit)
        for copy, kind in enumerate(kinds)
        for slot in range(1, encoding.copies[kind] + 1)
        for bit in range(size)
    ]
    copies, slots, bits = np.array(units, dtype=int).reshape(-1, 3).T
    sources = np.array([kinds[copy].source(slot) for copy, slot, _ in units], dtype=int)

    network.recurrent[:] = (slots[:, None] == sources) & (bits[:, None] == bits)
    codes = dict(zip(stack.storable, encoding.codes, strict=True))
    for symbol, (name, operation) in enumerate(zip(stack.alphabet, stack.operations, strict=True)):
        written = np.where(sources == 0, codes[name][bits], 0) if name in codes else 0
        own = copies == kinds.index(Operation(operation.take, operation.put))
        network.input[symbol] = np.where(own, written, -encoding.codes.max(initial=0))

    readout = encoding.best_readout()
    network.readout[:], network.readout_bias[:] = readout.weights[(slots - 1) * size + bits], readout.weights[-1]
    network.notes = {"code": encoding.code, "floor": readout.floor, "safe_in_float32": readout.safe}
    return network
