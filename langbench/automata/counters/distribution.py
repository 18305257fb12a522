"""From any counter machine to a distribution over its strings, with a statement of what is not certain."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from langbench.automata import linear
from langbench.automata.counters.conversions import to_general, with_signs
from langbench.automata.counters.horizon import Unrolled, hopeful_regions, provably_ends, unroll
from langbench.automata.counters.machine import CounterMachine, Mask, Moves, Situation
from langbench.automata.errors import InputError
from langbench.automata.finite import FiniteAutomaton
from langbench.automata.process import EOS, End
from langbench.automata.unweighted import default_distribution
from langbench.automata.weighted import WeightedAutomaton

LEAK = 1e-6  # the most probability that may be unaccounted for at the horizon
RAREST = 1e-4  # the least weight that the default gives to a legal symbol

Counts = dict[Situation, dict[str | End, float]]


@dataclass(frozen=True)
class CounterDistribution:
    """Build one directly only for a machine whose strings are known to end; `counter_distribution` checks that."""

    machine: CounterMachine | FiniteAutomaton  # with probabilities
    caveats: tuple[str, ...] = ()
    horizon: int | None = None  # if set, only members of up to this length are sure to have a probability,
    acceptor: CounterMachine | None = None  # and this tells which longer strings are members


def counter_distribution(
    machine: CounterMachine, mean_length: float | None = None, horizon: int | None = None
) -> CounterDistribution:
    """A machine's own probabilities, once they are seen to be a distribution; or else the default ones.

    The default starts from p(w) ∝ x^|w| over the members, as for a finite automaton. Each situation then gets the
    frequencies that this gives its symbols, so that the distribution is the machine's own and compiles. Where those
    could strand a string, p(w) ∝ x^|w| itself is kept, over the configurations within the horizon.
    """
    if horizon is not None and horizon < 1:
        raise InputError(f"the horizon must be at least 1, not {horizon}")
    if not machine.weighted:
        return _default(machine, mean_length, horizon)
    if mean_length is not None:
        raise InputError("mean_length is for a machine without probabilities")
    return CounterDistribution(machine, _check_ends(to_general(machine), horizon))


def _check_ends(machine: CounterMachine, horizon: int | None) -> tuple[str, ...]:
    """Refuse probabilities that are not seen to be a distribution. Returns a caveat unless that is proved."""
    if provably_ends(machine):
        return ()
    unrolled = unroll(machine, horizon)
    automaton = unrolled.automaton
    stuck = ~linear.reached(automaton.matrix().T, automaton.final)
    if unrolled.horizon is not None:  # near the horizon a completion may only be out of sight
        stuck &= unrolled.depths <= unrolled.horizon / 4
    for state in np.flatnonzero(stuck).tolist():
        name: Any = automaton.names[state]
        within = "" if unrolled.horizon is None else f" within the horizon of {unrolled.horizon} symbols"
        raise InputError(f"no string ends{within} from state {name.state!r} with the counters at {list(name.counters)}")
    if unrolled.horizon is None:
        return ()
    missing = max(0.0, 1 - unrolled.chance_of_ending())
    if missing > LEAK:
        raise InputError(
            f"{missing:.3g} of the probability has not ended by the horizon of {unrolled.horizon} symbols, so this "
            "may be no distribution; language.horizon looks further"
        )
    checked = f"that strings end was checked only to a horizon of {unrolled.horizon} symbols"
    return (f"{checked}, by which all but {max(missing, 1e-15):.0e} of the probability has",)


def _default(given: CounterMachine, mean_length: float | None, horizon: int | None) -> CounterDistribution:
    machine = with_signs(_pruned(to_general(given)))
    unrolled = unroll(machine, horizon)
    if not unrolled.automaton.final.any():
        raise InputError(
            "the machine accepts no string" + f" of up to {unrolled.horizon} symbols" * bool(unrolled.horizon)
        )
    by_length = default_distribution(unrolled.automaton, mean_length)
    if unrolled.horizon is None:
        return CounterDistribution(by_length)
    unsure = f"legal continuations were checked only to a horizon of {unrolled.horizon} symbols"
    counts = _expected_counts(machine, unrolled, by_length)
    try:
        weighted = _with_frequencies(machine, counts)
        caveats = _check_ends(weighted, horizon)
    except InputError:
        caveat = f"{unsure}: the distribution leaves out the members that go beyond its configurations"
        return CounterDistribution(by_length, (caveat,), unrolled.horizon, given)
    if all(counts[s].keys() >= machine.situations[s][0].keys() for s in weighted.situations if s in counts):
        return CounterDistribution(weighted, caveats)
    return CounterDistribution(weighted, (unsure, *caveats), unrolled.horizon, given)


def _pruned(machine: CounterMachine) -> CounterMachine:
    """Without the moves that can never lead to acceptance."""
    hopeful = hopeful_regions(machine)
    useful = {
        (machine.situation_in(region), symbol)
        for region, arcs in machine.regions.items()
        for symbol, _, targets in arcs
        if not hopeful.isdisjoint(targets)
    }

    def rule(state: Hashable, mask: Mask) -> Moves:
        moves, stop = machine.situations[state, mask]
        return {**{y: move for y, move in moves.items() if ((state, mask), y) in useful}, EOS: stop}

    return CounterMachine(machine.alphabet, machine.counters, machine.start, rule)


def _expected_counts(machine: CounterMachine, unrolled: Unrolled, by_length: FiniteAutomaton) -> Counts:
    """How often a string is expected to take each move."""
    trim = unrolled.automaton.trim()
    # A configuration decides the state of the minimal automaton, so its probabilities can be read from there.
    states = {int(trim.initial.argmax()): 0}
    for source, symbol, target, _ in trim.arcs():  # by source, and so breadth first
        states.setdefault(target, by_length.transitions.item(states[source], symbol))
    rows = by_length.table[[states[state] for state in range(len(trim))]]
    arcs = trim.sources, trim.symbols, trim.targets, rows[trim.sources, trim.symbols]
    visits = linear.path_sums(
        WeightedAutomaton(trim.alphabet, trim.initial, rows[:, -1], *arcs).matrix().T, trim.initial
    )

    counts: Counts = {}
    configurations: Any = trim.names
    columns: list[str | End] = [*machine.alphabet, EOS]
    for configuration, row, times in zip(
        configurations, rows.tolist(), np.maximum(visits, 1e-200).tolist(), strict=True
    ):
        own = counts.setdefault(machine.situation(configuration), {})
        own |= {y: own.get(y, 0) + times * p for y, p in zip(columns, row, strict=True) if p}
    return counts


def _with_frequencies(machine: CounterMachine, counts: Counts) -> CounterMachine:
    """Rounded to four decimals, so that the horizon and the platform leave no trace."""

    def rule(state: Hashable, mask: Mask) -> Moves:
        moves, stop = machine.situations[state, mask]
        # A situation with no counts was not met on the way to a member. If it is met now, the check of ending sees it.
        seen = counts.get((state, mask)) or dict.fromkeys([*moves, *[EOS] * bool(stop)], 1.0)
        weights = {y: max(round(count / sum(seen.values()), 4), RAREST) for y, count in seen.items()}
        total = sum(weights.values())
        return {y: w / total if y is EOS else moves[y]._replace(prob=w / total) for y, w in weights.items()}

    return CounterMachine(machine.alphabet, machine.counters, machine.start, rule)
