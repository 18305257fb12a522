"""`langbench.prove`: look for a counterexample and for regions in turn, cheapest first.

1. Search for a mistake: short prefixes, then random walks with skewed frequencies, runs and repeated patterns.
2. Group the hidden vectors that were seen with a k-d tree, and put a box around each group.
3. Bound where the network sends each box, by zonotopes and allowing for rounding. Enlarge the boxes until nothing
   leaves them, or until a prediction may be wrong.
4. Where that failed, repeat the automaton's short loops for up to 10⁵ symbols, while the hidden vector drifts.

Steps 2 to 4 repeat with more boxes and a greater depth.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, Context
from itertools import accumulate, product
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from langbench.automata.process import Ints
from langbench.core.errors import InputError, Unsupported
from langbench.core.language import Language
from langbench.core.plain import plain
from langbench.loading.fingerprint import fingerprint
from langbench.loading.origin import origin_of
from langbench.proving import checker
from langbench.proving.budget import Budget, OutOfTime
from langbench.proving.claim import Claim
from langbench.proving.partition import Partition
from langbench.proving.proof import Mistake, Proof
from langbench.proving.regions import Escape, Regions
from langbench.proving.walks import LONGEST, Explorer

if TYPE_CHECKING:
    from torch import nn

    from langbench.proving.subject import Subject

SECONDS = 45.0
CUTS, DEPTHS = (0, 32, 128, 512, 2048, 8192), (1, 2, 4, 6, 8)
CHEAP = 500  # images of a box in a round; attempts up to this size come before the long search for drift
FIRST_LOOPS = 400  # symbols
CLEARLY = 1e-3  # a mistake of this many nats survives another machine's rounding


class Certified(NamedTuple):
    regions: list[Any]
    depth: int
    kl_bound: float


def prove(
    language: Language, module: "nn.Module", *, threshold: float | None = None, seconds: float = SECONDS
) -> Proof:
    """Prove that after every legal prefix the module's symbols above α are the legal ones, or find where they are not.

    The result has a `verdict` ("proved", "refuted" or "unknown"), a `kl_bound`, a `counterexample` and what was
    `tried`. Its `save(folder)` writes the proof with a checker, and `plot()` returns a matplotlib figure.

    Args:
        language: It must have finitely many states.
        module: It maps token ids [batch, time] to logits, by an embedding, a `torch.nn.RNN`, `GRU` or `LSTM`, and a
            linear readout. It may have dropout, take a state that defaults to None, and return the last state after the
            logits. Anything else raises `Unsupported`.
        threshold: α. By default it is half the language's smallest probability.
        seconds: The processor time after which the verdict is "unknown"; 45 by default.
    """
    from langbench.proving.subject import read_module

    if not isinstance(language, Language):
        raise InputError(f"{language!r:.60} is not a Language; langbench.language makes one")
    check_seconds(seconds)
    try:
        automaton = language.as_automaton()
    except Unsupported as error:
        raise type(error)(f"a proof needs a language with finitely many states: {error}") from None
    threshold = (language.min_prob or automaton.min_prob) / 2 if threshold is None else threshold
    if not 0 < threshold < 1:
        raise InputError(f"the threshold for a proof must be above 0 and under 1, not {threshold}")
    subject = read_module(module, automaton.alphabet)
    claim = Claim(automaton, subject.network, float(threshold))
    prover = _Prover(claim, subject, Budget(seconds))
    with threadpool_limits(1):  # more threads would spend the budget faster, for nothing
        found = prover.run()
    origin = origin_of("language", language)
    common: dict[str, Any] = {
        "threshold": claim.threshold,
        "tried": prover.tried,
        "seconds": prover.budget.spent,
        "language": {"name": origin.name, "options": plain(origin.options), "fingerprint": fingerprint(language)},
        "_claim": claim,
    }
    if isinstance(found, Certified):
        return Proof(verdict="proved", **found._asdict(), **common)
    return Proof(verdict="unknown" if found is None else "refuted", counterexample=found, **common)


def check_seconds(seconds: float) -> None:
    if not 0 < seconds < math.inf:
        raise InputError(f"the time for a proof must be above 0 seconds, not {seconds}")


@dataclass
class _Prover:
    claim: Claim
    subject: "Subject"
    budget: Budget
    tried: list[str] = field(default_factory=list)
    escaped: int | None = None  # the state whose region last failed to close

    def __post_init__(self) -> None:
        self.explorer = Explorer(self.claim, self.budget, np.random.default_rng(0))

    def run(self) -> Certified | Mistake | None:
        explorer = self.explorer
        try:
            found = next(filter(None, self._steps()), None)
        except OutOfTime:
            found = None
            self.tried.append(f"the budget of {self.budget.seconds:g} s ran out")
        self.tried.insert(0, f"a search of strings up to length {explorer.longest:,}; symbols: {explorer.symbols:,}")
        return found

    def _steps(self) -> Iterator[Certified | Mistake | None]:
        explorer, has_drifted = self.explorer, False
        yield self._confirm(explorer.breadth_first(), "breadth first")
        yield self._confirm(explorer.wander(6), "runs and skewed frequencies")
        yield self._confirm(explorer.follow_loops(FIRST_LOOPS), "following a loop")
        for cost, cuts, depth in self._attempts():
            if cost > CHEAP and self.escaped is not None and not has_drifted:
                has_drifted = True
                yield self._confirm(explorer.follow_loops(LONGEST, self.escaped), "following a loop")
            if certified := self._attempt(cuts, depth):
                # The proof is about the weights. This guards against a module that does something else with them.
                yield self._confirm(explorer.longest_walk(), "a long walk") or certified
            yield self._confirm(explorer.wander(4 if has_drifted else 1, self.escaped), "where a region escaped")

    def _attempts(self) -> list[tuple[float, int, int]]:
        """How many cuts and what depth to try, with about how many images of a box each round then takes."""
        states, branching = len(self.claim.automaton), max(1.5, self.claim.legal[:, :-1].sum(axis=1).mean())
        return sorted(((states + cuts) * branching**depth, cuts, depth) for cuts, depth in product(CUTS, DEPTHS))

    def _attempt(self, cuts: int, depth: int) -> Certified | None:
        claim, states, hidden = self.claim, self.explorer.states, self.explorer.hidden
        partition = Partition.around(claim.network, len(claim.automaton), states, hidden, cuts)
        regions = Regions(claim, partition, depth, self.budget)
        attempt = f"{(len(partition) - len(claim.automaton)) // 2:,} cuts at depth {depth}"
        try:
            regions.close(states, hidden)
            closed = regions.trees()
            regions.trim()
        except Escape as escape:
            self.escaped = escape.state
            self.tried.append(f"{attempt}: the region of state {escape.state} did not close")
            return None
        for trees in regions.trees(), closed:  # a smaller box can have a looser image, though it seldom does
            try:
                bound = checker.check(
                    claim.statement() | {"regions": trees, "depth": depth, "kl_bound": math.inf}, claim.network.weights
                )
            except checker.Rejected as fault:
                self.tried.append(f"{attempt}: the checker refused them, as {fault}")
            else:
                self.tried.append(f"{attempt}: checked")
                return Certified(trees, depth, _rounded_up(bound))
        return None

    def _confirm(self, suspects: Iterator[Ints], found_by: str) -> Mistake | None:
        """The first suspect on which the module itself is wrong, cut at its first mistake."""
        for word in suspects:
            automaton, threshold = self.claim.automaton, math.log(self.claim.threshold)
            states = list(accumulate(word.tolist(), automaton.transitions.item, initial=0))
            log_q, legal = self.subject.log_probs(word), self.claim.legal[states]
            is_wrong = (log_q > threshold) != legal
            is_clear = is_wrong & ~(np.abs(log_q - threshold) < CLEARLY)
            for length in np.flatnonzero((is_clear if is_clear.any() else is_wrong).any(axis=1))[:1].tolist():
                last = self.subject.log_probs(word[:length])[-1]  # again, since a shorter input may round otherwise
                for symbol in np.flatnonzero((last > threshold) != legal[length])[:1].tolist():
                    return Mistake(
                        string=[automaton.alphabet[y] for y in word[:length]],
                        position=length,
                        symbol=[*automaton.alphabet, None][symbol],
                        legal=bool(legal[length, symbol]),
                        found_by=found_by,
                        alphabet=list(automaton.alphabet),
                        p=automaton.table[states[length]].tolist(),
                        q=np.exp(last).tolist(),
                    )
        return None


def _rounded_up(bound: float) -> float:
    """To three digits, and with room for a checker on another machine, whose last bits differ."""
    return float(Context(prec=3, rounding=ROUND_CEILING).create_decimal_from_float(bound * (1 + 1e-6)))
