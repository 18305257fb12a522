"""The phases in their order, each within its share of `protocol.search`.

The search starts from the mistakes on test strings. Then it tries:

1. every prefix that the language or the model allows, shortest first;
2. a shortest member through each of the language's first 2,000 states;
3. variations of the members in which some probability is closest to α, unless the model is a classifier;
4. repeated pieces, such as an opening bracket;
5. if nothing has been found, strings with long runs of one symbol, or with skewed symbol frequencies.

Last, it cuts pieces out of the string for as long as the model stays wrong. Step 1 gets half of the budget, and the
whole search at most twice it.
"""

import math
import os
from contextlib import suppress
from typing import Any

import numpy as np

from langbench.core.errors import TRACEBACK, InputError, message_of
from langbench.core.strings import Strings
from langbench.measuring.causality import CausalityCheck, NotCausal
from langbench.measuring.findings import Counterexample, SearchReport
from langbench.measuring.scorer import Scorer
from langbench.measuring.search import phases
from langbench.measuring.search.probe import Probe
from langbench.measuring.search.routes import Routes, Word

VERSION = 2
SEEDS, SEED_SYMBOLS = 32, 4000
# There, α is only the least probability met in validation, and p itself would fall under it on some longer string.
NOTHING_TO_FIND = "no counterexample was looked for, since every string is a member"


def search(
    scorer: Scorer, members: Strings, budget: int, longest: int, rng: np.random.Generator, causality: CausalityCheck
) -> tuple[Counterexample | None, SearchReport]:
    """The shortest counterexample found, if any, and a report of the search. It starts from the tests' mistakes."""
    if scorer.language.every_string_is_a_member:
        return None, SearchReport(version=VERSION, exhaustive_to=-1, strings=0, verdict=NOTHING_TO_FIND)
    probe = Probe(scorer.language, scorer.predictor, scorer.log_threshold)
    _confirm_shortest(probe, scorer.mistakes)
    pairs, stopped = scorer.pairs, None
    if probe.word is None and pairs and ((pairs.log_q > scorer.log_threshold) == (pairs.chain.table > 0)).all():
        probe.exhaustive_to = math.inf
    elif budget:
        try:
            _run_phases(probe, Routes(scorer.language, longest, rng), _seeds(members, rng), budget)
            causality.cover(probe.encode([probe.longest]))
        except NotCausal:
            raise
        except Exception as error:  # a model need not take strings beyond the protocol's, and the scores still stand
            if os.environ.get(TRACEBACK) and not isinstance(error, InputError):
                raise
            stopped = message_of(error)
    _confirm_shortest(probe, scorer.near_miss_mistakes)  # last, so that measuring them moves no other counterexample
    covered = probe.exhaustive_to
    if probe.best is not None:
        covered = min(covered, len(probe.best["string"]) - 1)
        probe.best["shortest"] = covered == len(probe.best["string"]) - 1
    report = SearchReport(
        version=VERSION,
        exhaustive_to="inf" if covered == math.inf else int(covered),
        strings=probe.strings,
        verdict=_verdict(probe.best, covered, stopped),
    )
    if stopped is not None:
        report["stopped"] = stopped
    return probe.best, report


def _confirm_shortest(probe: Probe, mistakes: list[tuple[Word, str]]) -> None:
    """If there is no counterexample yet, keep the shortest of these test strings on which the model is wrong again."""
    for word, split in sorted(mistakes, key=lambda mistake: len(mistake[0])):
        if probe.word is None:
            probe.phase, probe.split = "test strings", split
            probe.confirm(word)
    probe.split = "search"


def _run_phases(probe: Probe, routes: Routes, seeds: list[Word], budget: int) -> None:
    def run(name: str, phase: phases.Phase, share: float) -> None:
        probe.phase, limit = name, probe.symbols + share * budget
        with suppress(StopIteration):
            response: Any = None
            while probe.is_shorter(probe.exhaustive_to + 1) and probe.symbols < limit:
                response = probe.ask(phase.send(response))

    def follow(name: str, phase: phases.Phase) -> None:
        run(name, phase, 0.15)
        run(name, phases.leads(probe, routes), 0.1)

    probe.phase = "breadth first"
    probe.exhaustive_to = phases.breadth_first(probe, routes, budget // 2)
    if probe.exhaustive_to == math.inf:
        return
    try:
        follow("each state", phases.each_state(probe, routes))
        follow("smallest margin", phases.smallest_margin(probe, routes, seeds))
        follow("pumping", phases.pumping(probe, routes, seeds))
        if probe.word is None:  # its strings are long, so it is the last resort
            follow("runs and skewed frequencies", phases.skewed(routes))
    finally:
        run(probe.best["found_by"] if probe.best else "", phases.shrinking(probe, routes), 0.5)


def _seeds(members: Strings, rng: np.random.Generator) -> list[Word]:
    some = members[rng.permutation(len(members))[:SEEDS]]
    some = some[some.lengths.cumsum() - some.lengths < SEED_SYMBOLS]
    return list(dict.fromkeys(tuple(ids.tolist()) for ids in np.split(some.ids, some.offsets[1:-1]))) if some else []


def _verdict(found: Counterexample | None, length: float, stopped: str | None) -> str:
    covered = f"every string up to length {length} is right" if length >= 0 else "no length was searched in full"
    stop = f"; the search stopped early: {stopped}" if stopped is not None else ""
    if found is not None:
        return "no counterexample is shorter" if found["shortest"] else f"a shorter one may exist; {covered}{stop}"
    if length == math.inf:
        return "no counterexample exists: every reachable state was checked"
    return f"no counterexample was found, which proves nothing of longer strings; {covered}{stop}"
