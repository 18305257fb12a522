"""Any deterministic automaton in an Elman RNN (Minsky, 1954)."""

import numpy as np

from langbench.automata import FiniteAutomaton
from langbench.automata.process import Ints
from langbench.networks.recurrent import ElmanRNN, write_lookup


def minsky_width(automaton: FiniteAutomaton) -> int:
    """The width of the network that `compile_minsky` would build."""
    return len(_units(automaton)[0])


def compile_minsky(automaton: FiniteAutomaton) -> ElmanRNN:
    """An Elman RNN that runs a finite automaton, by Minsky's construction.

    One unit for each pair (q, y) that is the target and label of an arc. The start state is 1 − Σh.

    Unit (q, y) fires when the input is y and the unit that was on has a y-arc to q: an AND, hence b = −1.
    """
    states, symbols = _units(automaton)
    network = ElmanRNN(automaton.alphabet, len(states), "minsky")
    # [states, units]: whether the unit's symbol leads from the state to the unit's state
    leads = (automaton.transitions[:, symbols] == states) & (automaton.table > 0)[:, symbols]
    network.recurrent[:] = leads[states]
    network.recurrent -= leads[0]
    network.bias[:] = leads[0] - 1.0
    network.input[symbols, np.arange(len(states))] = 1
    write_lookup(network, slice(None), automaton.table[states], automaton.table[0])
    return network


def _units(automaton: FiniteAutomaton) -> tuple[Ints, Ints]:
    sources, symbols = np.nonzero(automaton.table[:, :-1])
    pairs = automaton.transitions[sources, symbols].astype(np.int64) * len(automaton.alphabet) + symbols
    return np.divmod(np.unique(pairs), len(automaton.alphabet))
