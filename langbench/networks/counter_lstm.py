"""Any counter machine in a saturated LSTM."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from langbench.automata import CounterMachine, to_general, to_incremental
from langbench.automata.counters.machine import Mask, Move, Updates, complete
from langbench.automata.process import Floats
from langbench.networks.recurrent import CANDIDATE, FORGET, INPUT, LSTMS, OUTPUT, SaturatedLSTM, write_lookup

SIGNS_AND_LEVELS = list(product((1, -1), (1, 2)))


class Control(NamedTuple):
    """A cell that is 1 just after this symbol has made these updates, and so led to this state and mask."""

    symbol: str
    state: Hashable
    mask: Mask
    updates: Updates


class Flag(NamedTuple):
    """A cell that tells sign·c ≥ level. So control knows one symbol ahead whether c will be zero."""

    counter: int
    sign: int
    level: int
    symbol: str | None = None  # if set, the cell answers only just after this symbol
    after_reset: bool = False  # if set, it answers only when a reset came just before that symbol


def compile_counter_machine(machine: CounterMachine, output: str = "tanh") -> SaturatedLSTM:
    """A saturated LSTM that runs a counter machine. Its h is o·tanh c or, with the `output` "identity", o·c.

    The cells are the counters, then flags, then control. The start is 1 − the sum of control.

    A simplified machine needs at most 5k + |Σ||Q|·2^k cells. In any other, a gate cannot see an update, which
    depends on the symbol and the state together. So the counters lag one step and take it from control.

    Without probabilities, all symbols are equally likely, and so is EOS just when the machine accepts.
    """
    machine = to_incremental(to_general(machine))
    machine = machine if machine.weighted else complete(machine)
    reached = (
        Control(symbol, *machine.situation_in(target), move.updates)
        for arcs in machine.regions.values()
        for symbol, move, targets in arcs
        for target in targets
    )
    start = Control("", *machine.situation(machine.initial), (0,) * machine.counters)
    controls = [start, *dict.fromkeys(reached)]
    lagging = not machine.is_simplified
    flags = (
        _lagging_flags(machine, controls)
        if lagging
        else [Flag(i, *pair) for i in range(machine.counters) for pair in SIGNS_AND_LEVELS]
    )
    network = LSTMS[output](machine.alphabet, machine.counters + len(flags) + len(controls) - 1, "counter")
    network.notes = {"counters": machine.counters}
    wiring = _Wiring(machine, network, flags, controls)

    # Flags and control are bits: each forgets, and holds 1 if its input gate opens.
    bias = network.by_gate()[2]
    bias[FORGET, machine.counters :], bias[CANDIDATE, machine.counters :] = -1, 1
    bias[OUTPUT, : machine.counters] = bias[OUTPUT, wiring.first_control :] = 1
    wiring.write_lagging_counters() if lagging else wiring.write_counters()
    wiring.write_control()
    network.sharpen()
    rows = np.array([_probs(machine, control) for control in controls])
    write_lookup(network, slice(wiring.first_control, None), rows[1:], rows[0], network.squash(1))
    return network


def _lagging_flags(machine: CounterMachine, controls: list[Control]) -> list[Flag]:
    flags = [Flag(i, *pair, y) for i in range(machine.counters) for pair in SIGNS_AND_LEVELS for y in machine.alphabet]
    # After a reset the lagging cell still holds the old count, which may be any size. No threshold could outweigh it.
    fresh = (
        Flag(i, update, 1, symbol, after_reset=True)
        for control in controls
        for symbol, move in machine.situations[control.state, control.mask][0].items()
        for i, update in enumerate(move.updates)
        if update and control.updates[i] is None
    )
    return [*flags, *dict.fromkeys(fresh)]


def _probs(machine: CounterMachine, control: Control) -> Floats:
    moves, stop = machine.situations[control.state, control.mask]
    row = np.array([(moves[y].prob or 1) if y in moves else 0 for y in machine.alphabet] + [stop], dtype=np.float64)
    return row / float(row.sum())


@dataclass
class _Wiring:
    machine: CounterMachine
    network: SaturatedLSTM
    flags: list[Flag]
    controls: list[Control]  # the first is the start, which has no cell

    def __post_init__(self) -> None:
        self.by_input, self.by_hidden, self.bias = self.network.by_gate()
        self.first_control = self.machine.counters + len(self.flags)
        self.squash = cache(self.network.squash)
        self.on = self.squash(1)
        self.ids = {symbol: number for number, symbol in enumerate(self.machine.alphabet)}

    def write_counters(self) -> None:
        for symbol, updates in self.machine.updates_by_symbol().items():
            by_gate = self.by_input[self.ids[symbol]]
            for counter, update in enumerate(updates):
                by_gate[:OUTPUT, counter] = _counting_gates(update)
            for cell, flag in enumerate(self.flags, self.machine.counters):
                update = updates[flag.counter]
                self.by_hidden[flag.counter, INPUT, cell] = flag.sign / self._gap(3)
                by_gate[INPUT, cell] = -self._middle(flag.level - flag.sign * (update or 0)) / self._gap(3)
                by_gate[OUTPUT, cell] = -1 if update is None else 1

    def write_lagging_counters(self) -> None:
        for counter in range(self.machine.counters):
            gates = np.array([_counting_gates(control.updates[counter]) for control in self.controls])
            for gate in INPUT, FORGET, CANDIDATE:
                self._add_by_control(gate, counter, gates[:, gate])
        for cell, flag in enumerate(self.flags, self.machine.counters):
            thresholds, answers = [], []
            for control, move in zip(self.controls, self._moves(flag.symbol or ""), strict=True):
                late, now = control.updates[flag.counter], move.updates[flag.counter] if move else None
                thresholds.append(self._middle(flag.level - flag.sign * ((late or 0) + (now or 0))))
                answers.append(now == flag.sign and late is None if flag.after_reset else None not in (late, now))
            if flag.after_reset:
                self.bias[INPUT, cell] = 1
            else:
                self.by_hidden[flag.counter, INPUT, cell] = flag.sign / self._gap(4)
                self._add_by_control(INPUT, cell, -np.array(thresholds) / self._gap(4))
            self.by_input[self.ids[flag.symbol or ""], OUTPUT, cell] = 2
            self._add_by_control(OUTPUT, cell, 2 * np.array(answers) - 3.0)

    def write_control(self) -> None:
        """Each bit is the AND of k + 2 conditions: the symbol, a predecessor, and each counter's being zero or not."""
        predecessors: dict[tuple[str, Hashable, Updates], list[int]] = {}
        for number, control in enumerate(self.controls):
            for symbol, move in self.machine.situations[control.state, control.mask][0].items():
                predecessors.setdefault((symbol, move.target, move.updates), []).append(number)
        for cell, control in enumerate(self.controls[1:], self.first_control):
            leads = np.zeros(len(self.controls))
            leads[predecessors[control.symbol, control.state, control.updates]] = 1
            self.by_input[self.ids[control.symbol], INPUT, cell] = 2
            self._add_by_control(INPUT, cell, 2 * (leads - self.machine.counters - 1.5))
            for counter, (update, nonzero) in enumerate(zip(control.updates, control.mask, strict=True)):
                weights, always = self._zero_after(counter, update)
                self.by_hidden[self.machine.counters : self.first_control, INPUT, cell] += (
                    (-2 if nonzero else 2) * weights / self.on
                )
                self.bias[INPUT, cell] += 2 * (1 - always if nonzero else always)

    def _zero_after(self, counter: int, update: int | None) -> tuple[Floats, int]:
        """Whether the counter is zero after `update`, as weights on the flags and a constant."""
        terms = {} if update is None else {(-update, 1): 1, (-update, 2): -1} if update else {(1, 1): -1, (-1, 1): -1}
        weights = [terms.get((flag.sign, flag.level), 0) * (flag.counter == counter) for flag in self.flags]
        return np.array(weights, dtype=np.float64), 0 if update else 1

    def _add_by_control(self, gate: int, cell: int, values: Floats) -> None:
        """Add to a gate the value of whichever control cell is on."""
        self.by_hidden[self.first_control :, gate, cell] += (values[1:] - values[0]) / self.on
        self.bias[gate, cell] += values[0]

    def _moves(self, symbol: str) -> list[Move | None]:
        return [self.machine.situations[control.state, control.mask][0].get(symbol) for control in self.controls]

    def _middle(self, count: int) -> float:
        """Between what a counter shows at count − 1 and at count."""
        return (self.squash(count) + self.squash(count - 1)) / 2

    def _gap(self, count: int) -> float:
        """The closest that a counter comes to any threshold up to that of `count`."""
        return self.squash(count) - self._middle(count)


def _counting_gates(update: int | None) -> tuple[int, int, int]:
    """The input gate, the forget gate and the candidate."""
    return 1 if update else -1, -1 if update is None else 1, update or 1
