"""A simplified counter machine in a saturated LSTM (Merrill, §2.3)."""

import math
from itertools import product

import numpy as np

from langbench.automata import CounterMachine
from langbench.automata.process import Floats
from langbench.core.errors import Unsupported
from langbench.networks.recurrent import CANDIDATE, FORGET, INPUT, ON, OUTPUT, SaturatedLSTM, write_lookup

SIGNS_AND_LEVELS = list(product((1, -1), (1, 2)))


def compile_counter_machine(machine: CounterMachine) -> SaturatedLSTM:
    """Width at most 5k + |Σ||Q|·2^k for k counters. The cells are, in this order:

    - the counters;
    - four flags for each counter c, [s·c ≥ j] for s = ±1 and j = 1, 2, which tell one symbol ahead whether
      c will be zero, so that control needs no delay;
    - control: one bit for each triple of last symbol, state and mask. The start is 1 − their sum.
    """
    updates = _updates_by_symbol(machine)
    controls = sorted({arc for situation in machine.situations() for arc in machine.arcs(*situation)})
    first = 5 * machine.counters
    network = SaturatedLSTM(machine.alphabet, first + len(controls), "counter")
    by_input, by_hidden, bias = network.by_gate()

    # Flags and control are bits: each forgets, and holds 1 if its input gate opens.
    bias[FORGET, machine.counters :], bias[CANDIDATE, machine.counters :], bias[OUTPUT, first:] = -1, 1, 1
    gap = (math.tanh(3) - math.tanh(2)) / 2  # the closest that a counter's h comes to a threshold
    for counter in range(machine.counters):
        bias[OUTPUT, counter] = 1
        for symbol, update in enumerate(row[counter] for row in updates):
            kept = -1 if update is None else 1
            by_input[symbol, :OUTPUT, counter] = 1 if update else -1, kept, update or 1
            for sign, level in SIGNS_AND_LEVELS:
                flag, needed = _flag(machine, counter, sign, level), level - sign * (update or 0)
                by_hidden[counter, INPUT, flag] = sign / gap
                by_input[symbol, INPUT, flag] = -(math.tanh(needed) + math.tanh(needed - 1)) / 2 / gap
                by_input[symbol, OUTPUT, flag] = kept

    # A control bit is the AND of k + 2 conditions: the symbol, a predecessor, and each counter's being zero or not.
    _, states, masks = np.array(controls, dtype=np.int64).reshape(-1, 3).T
    for cell, (symbol, state, mask) in enumerate(controls, first):
        leads = (machine.transitions[..., symbol] == state) & (machine.weights[..., symbol] > 0)
        weights = np.zeros(network.width)
        weights[first:] = leads[states, masks] - float(leads[0, 0])
        constant = float(leads[0, 0]) - machine.counters - 1.5
        for counter, update in enumerate(updates[symbol]):
            on_flags, always = _zero_after(machine, counter, update, network.width)
            nonzero = mask >> counter & 1
            weights += -on_flags if nonzero else on_flags
            constant += 1 - always if nonzero else always
        by_input[symbol, INPUT, cell], by_hidden[:, INPUT, cell], bias[INPUT, cell] = (
            2,
            2 * weights / ON,
            2 * constant,
        )

    network.sharpen()
    write_lookup(network, slice(first, None), machine.weights[states, masks], machine.weights[0, 0], ON)
    return network


def _updates_by_symbol(machine: CounterMachine) -> list[tuple[int | None, ...]]:
    """Each symbol's one update (Merrill, Def. 5). What an illegal symbol would do does not matter."""
    updates: dict[int, tuple[int | None, ...]] = {}
    for situation in machine.situations():
        for symbol, _, _ in machine.arcs(*situation):
            update = machine.updates(*situation, symbol)
            if updates.setdefault(symbol, update) != update or not {*update} <= {-1, 0, 1, None}:
                raise Unsupported(
                    f"the counter machine is not simplified: {machine.alphabet[symbol]!r} must always "
                    "make the same update, of -1, 0, +1 or a reset"
                )
    return [updates.get(symbol, (0,) * machine.counters) for symbol in range(len(machine.alphabet))]


def _flag(machine: CounterMachine, counter: int, sign: int, level: int) -> int:
    return machine.counters + 4 * counter + SIGNS_AND_LEVELS.index((sign, level))


def _zero_after(machine: CounterMachine, counter: int, update: int | None, width: int) -> tuple[Floats, int]:
    """Whether the counter is zero after `update`, as weights on the flags and a constant."""
    weights = np.zeros(width)
    if update == 0:
        weights[[_flag(machine, counter, 1, 1), _flag(machine, counter, -1, 1)]] = -1
    elif update is not None:
        weights[[_flag(machine, counter, -update, 1), _flag(machine, counter, -update, 2)]] = 1, -1
    return weights, 0 if update else 1
