"""From any counter machine to a distribution over its strings, with a statement of what is not certain."""

import math
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from langbench.automata import linear
from langbench.automata.counters.conversions import to_general, with_signs
from langbench.automata.counters.horizon import Unrolled, hopeful_regions, provably_ends, unroll
from langbench.automata.counters.machine import CounterMachine, Mask, Moves, Situation
from langbench.automata.counters.process import CounterProcess
from langbench.automata.errors import InputError
from langbench.automata.finite.automaton import FiniteAutomaton
from langbench.automata.finite.unweighted import EXTRA_LENGTH, default_distribution
from langbench.automata.limits import current_limits
from langbench.automata.process import EOS

LEAK = 1e-6  # the most probability that may be unaccounted for at the horizon
SAMPLED, LONGEST_SAMPLED, BISECTIONS = 20_000, 500, 16  # strings; their cut, in mean lengths; halvings
SOLVABLE = 5000  # configurations
UNSURE = "legal continuations were checked only to a horizon of {} symbols"

Progress = dict[tuple[Situation, str], bool]


@dataclass(frozen=True)
class CounterDistribution:
    """A counter machine with probabilities, and what is not certain about them.

    Build one directly only for a machine whose strings are known to end; `counter_distribution` checks that.
    """

    machine: CounterMachine | FiniteAutomaton  # with probabilities
    caveats: tuple[str, ...] = ()
    horizon: int | None = None  # if set, only members of up to this length are sure to have a probability
    as_written: CounterMachine | None = None  # if `machine` was derived from another


def counter_distribution(
    machine: CounterMachine, mean_length: float | None = None, horizon: int | None = None
) -> CounterDistribution:
    """A machine's own probabilities, once they are seen to be a distribution; or else the default ones.

    By default, EOS and each move that brings acceptance nearer have weight 1 and the other moves x, which is set
    for the mean length. That is a distribution of the machine's own, and so compiles. Where it could strand a string,
    p(w) ∝ x^|w| is used instead, over the configurations within the horizon.

    A machine's own strings provably end if EOS is always possible, or if a linear program shows that it drifts towards
    ending (Foster's criterion). Otherwise it gets a caveat. It is then refused unless all but 10⁻⁶ of the probability
    ends within the horizon, and a string can end from every configuration in the horizon's first quarter.

    Args:
        machine: With probabilities or without.
        mean_length: The members' mean length, for a machine without probabilities.
        horizon: How many symbols deep the configurations are searched.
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
    if stuck.any():
        name: Any = automaton.names[int(stuck.argmax())]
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
        within = (
            "" if unrolled.horizon is None else f" of up to {unrolled.horizon} symbols; language.horizon looks further"
        )
        raise InputError(f"the machine accepts no string{within}")
    if unrolled.horizon is None:
        return CounterDistribution(default_distribution(unrolled.automaton, mean_length), as_written=given)
    shortest = int(unrolled.depths[unrolled.automaton.final > 0].min())
    target = shortest + EXTRA_LENGTH if mean_length is None else mean_length
    if not shortest < target <= current_limits().string_length:
        raise InputError(f"mean_length must be above {shortest} here, and within limits.string_length, not {target}")
    progress = _progress(machine, unrolled)
    with suppress(InputError):
        weighted, mean = _tuned(machine, progress, target)
        caveats = _check_ends(weighted, horizon)
        if abs(mean - target) > target / 10:
            caveats += (f"the mean length is about {mean:.3g}, not {target:g}",)
        if all(len(moves) == len(machine.situations[key][0]) for key, (moves, _) in weighted.situations.items()):
            return CounterDistribution(weighted, caveats, as_written=given)
        return CounterDistribution(weighted, (UNSURE.format(unrolled.horizon), *caveats), unrolled.horizon, given)

    # A direct solve on a grid of several counters is slow, so a large one is cut down.
    while (
        horizon is None
        and unrolled.horizon
        and len(unrolled.automaton.trim()) > SOLVABLE
        and unrolled.horizon > 2 * shortest
    ):
        unrolled = unroll(machine, unrolled.horizon * 2 // 3)
    try:
        by_length = default_distribution(unrolled.automaton, target)
    except InputError as error:
        raise type(error)(
            f"within the horizon of {unrolled.horizon} symbols, {error}; see language.mean_length and language.horizon"
        ) from None
    caveat = (
        f"{UNSURE.format(unrolled.horizon)}: the distribution leaves out the members that go beyond its configurations"
    )
    return CounterDistribution(by_length, (caveat,), unrolled.horizon, given)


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


def _progress(machine: CounterMachine, unrolled: Unrolled) -> Progress:
    """The moves that were seen to lead to a member, and whether each tends to shorten the shortest completion."""
    trim = unrolled.automaton.trim()
    left = linear.distances(trim.matrix().T, np.flatnonzero(trim.final)).tolist()
    names: Any = trim.names
    situations = [machine.situation(name) for name in names]
    changes: dict[tuple[Situation, str], float] = {}
    for source, symbol, target, _ in trim.arcs():
        key = situations[source], machine.alphabet[symbol]
        changes[key] = changes.get(key, 0) + left[target] - left[source]
    return {key: change < 0 for key, change in changes.items()}


def _tilted(machine: CounterMachine, progress: Progress, x: float) -> CounterMachine:
    """EOS and the moves that make progress have weight 1, and the others x."""

    def rule(state: Hashable, mask: Mask) -> Moves:
        moves, stop = machine.situations[state, mask]
        seen = {y: 1 if progress[(state, mask), y] else x for y in moves if ((state, mask), y) in progress}
        # A situation that was not met on the way to a member may be impossible. If not, the check of ending sees it.
        weights = seen if seen or stop else dict.fromkeys(moves, 1)
        total = sum(weights.values()) + bool(stop)
        return {**{y: moves[y]._replace(prob=w / total) for y, w in weights.items()}, EOS: bool(stop) / (total or 1)}

    return CounterMachine(machine.alphabet, machine.counters, machine.start, rule)


def _tuned(machine: CounterMachine, progress: Progress, target: float) -> tuple[CounterMachine, float]:
    """The tilt whose mean length is nearest the target from below, and that length.

    It is measured on a seeded sample, since with several counters no search reaches far enough to compute it.
    """
    cut = round(min(LONGEST_SAMPLED * target, current_limits().string_length))

    def mean_at(log_x: float, strings: int) -> float:
        process = CounterProcess(_tilted(machine, progress, math.exp(log_x)))
        return float(np.diff(process.sample(strings, cut, np.random.default_rng(0))[1]).mean())

    low, high, strings = -16.0, 16.0, max(100, min(SAMPLED, round(20 * SAMPLED / target)))
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        too_long = mean_at(middle, 50) > 10 * target or mean_at(middle, strings) > target  # the first spares the second
        low, high = (low, middle) if too_long else (middle, high)
    return _tilted(machine, progress, math.exp(low)), mean_at(low, strings)
