"""A task: a language under a protocol."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from langbench.automata.limits import check_limit
from langbench.core.errors import InputError, Unsupported
from langbench.core.language import Language, sample_cut
from langbench.core.strings import Strings, encoded, in_batches, joined
from langbench.loading import options
from langbench.tasks.hard_negatives import NEAR_MISS
from langbench.tasks.protocol import Protocol, stream
from langbench.tasks.splits import TestSet, draw_test_set

RARE = 2e-3  # where α is fitted, a legal symbol that is at least this likely is always judged


@dataclass(frozen=True)
class Task:
    """The test strings depend on this alone: not on the model, its seed or its training."""

    language: Language
    protocol: Protocol
    has_near_misses: bool = True  # false for an exported dataset, whose format has none

    @classmethod
    def of(cls, language: Language, protocol: Mapping[str, Any]) -> Self:
        """From a language and all of a protocol's settings, which are checked."""
        if not isinstance(language, Language):
            raise InputError(f"{language!r} is not a Language; langbench.language makes one")
        checked = options.build(Protocol, protocol, "protocol")
        check_limit("table_entries", checked.validation_strings, "protocol.validation_strings")
        return cls(language, checked)

    @cached_property
    def tests(self) -> list[TestSet]:
        """The strings of each split."""
        tests = [draw_test_set(self.language, self.protocol, name) for name in self.protocol.splits]
        return tests if self.has_near_misses else [test.without(NEAR_MISS) for test in tests]

    def reuse(self, tests: list[TestSet]) -> None:
        """Take the test sets of an equal task, and draw none."""
        vars(self)["tests"] = tests

    def rung(self, length: int) -> Strings:
        """The members of one rung of the ladder. Raises `Unsupported` if none can be drawn."""
        return self._drawn_for_rung(length, "rung")

    def validation_rung(self, length: int) -> Strings:
        """Other members of that rung's lengths, less any that are test strings. So there may be none."""
        drawn = self._drawn_for_rung(length, "validation rung")
        tested = [test.members for test in self.tests]
        for other in self.protocol.ladder.rungs:
            if length // 2 < other < 2 * length:  # the top rung may overlap the one below it
                with suppress(Unsupported):
                    tested.append(self.rung(other))
        return drawn[~np.isin(drawn.hashes(), joined(tested).hashes())]

    def _drawn_for_rung(self, length: int, purpose: str) -> Strings:
        assert self.protocol.ladder is not None
        rng, window = stream(self.protocol.seed, f"{purpose} {length}"), (length // 2 + 1, length)
        return encoded(self.language.alphabet, self.language.sample(self.protocol.ladder.strings, rng, window))

    @cached_property
    def threshold(self) -> float | None:
        """α: as given, or half the language's `min_prob`. None if it is to be fitted on validation strings."""
        if isinstance(self.protocol.threshold, float):
            return self.protocol.threshold
        min_prob = None if self.protocol.threshold == "fit" else self.language.min_prob
        return None if min_prob is None else float(min_prob) / 2

    @cached_property
    def least_prob(self) -> float:
        """The language's `min_prob` or, if that is not known, the least met in a sample up to the training length."""
        if self.language.min_prob is not None:
            return float(self.language.min_prob)
        protocol, rng = self.protocol, stream(self.protocol.seed, "least probability")
        sample = sample_cut(self.language, protocol.validation_strings, protocol.train_length, rng)
        tables = (self.language.prefix_probs(batch) for _, batch in in_batches(sample))
        return min(float(p.min(where=p > 0, initial=1)) for p in tables)

    @property
    def excused_below(self) -> float:
        """`solved` and `reach` do not judge a legal symbol with less true probability than this, in any model."""
        return min(self.least_prob, RARE) if self.threshold is None else 2 * self.threshold
