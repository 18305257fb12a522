"""How a run went, in plain words, and what to try next."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from langbench.core.plain import number, option
from langbench.core.train import is_guided
from langbench.loading.trust import loads
from langbench.reporting.runs import learning_curve
from langbench.results.result import Result

Outcome = Literal["not learned", "fails when longer", "passed", "not judged"]
SOLVED = 0.95  # where there is no ladder to say
FALLING = 0.1  # of the KL that is left: a loss that fell by more in the second half of training was still falling
MORE = 4  # times the budget


class Trial(NamedTuple):
    """Strings of some lengths, and the share of them on which the model was right."""

    shortest: int
    longest: int
    solved: float

    @property
    def in_words(self) -> str:
        share = number(100 * self.solved)
        return f"it is right on {share}% of the strings of {self.shortest:,} to {self.longest:,} symbols"


@dataclass(frozen=True)
class Diagnosis:
    result: Result

    @property
    def outcome(self) -> Outcome:
        if not self._trials:
            return "not judged"
        if self._first_failure is None:
            return "passed"
        return "not learned" if self._first_failure.longest <= self._train_length else "fails when longer"

    @property
    def was_trained(self) -> bool:
        """By gradient steps, so that more or other training could change it."""
        return len(learning_curve(self.result)) > 1

    def lines(self, folder: Path | None = None) -> list[str]:
        """What happened, what theory says, and the next thing to try. `folder` is where the run is stored."""
        theory, advice = self.result.info.get("theory"), self._advice(folder) if self.was_trained else ""
        return [line for line in (self._what_happened(), theory, advice and f"Next: {advice}") if line]

    def _what_happened(self) -> str:
        failure, is_learner = self._first_failure, not self.result.model["reference"]
        if self.outcome == "not judged":
            return f"When training ended, {self._loss}." if self.was_trained else ""
        if failure is None:
            tried = "every rung" if "ladder" in self.result.info else "every split"
            return f"It passed {tried}, up to length {self._trials[-1].longest:,}. {self._counterexample}".strip()
        if self.outcome == "fails when longer":
            learned = "learned" if is_learner else "is right at"
            begins = max(failure.shortest, self._train_length + 1)
            return f"It {learned} the training lengths, and fails from about length {begins:,}: {failure.in_words}."
        if not self.was_trained:
            return f"It fails within the training lengths: {failure.in_words}."
        stage = self.result.info["model"]["curve"][-1].get("length") or self._train_length
        stuck = f"Training was stuck at length {stage} of {self._train_length}, and"
        end = stuck if stage < self._train_length else "When training ended,"
        return f"It never learned the training lengths: {failure.in_words}. {end} {self._loss}."

    def _advice(self, folder: Path | None) -> str:
        train = self.result.train
        more = option(f"train.{self._unit}", MORE * train[self._unit])
        if self.outcome == "not judged":
            return f"a larger budget, such as {more}." if self._is_falling else ""
        if self.outcome != "not learned":
            return self._command(folder)
        if not is_guided(train) and train["objective"] == "predict" and not (train["strings"] or self._has_file):
            step = f"try train=guided, which starts on short strings, with a larger budget, such as {more}"
        elif self._is_falling:
            step = f"try a larger budget, such as {more}"
        else:
            step = f"try another rate, such as train.lr={train['lr'] / 3:.1g}, or a larger model"
        if "theory" in self.result.info:
            return f"to fit at least the training lengths, {step}."
        return f"{step}. Until it learns, these scores do not show what the architecture can do."

    def _command(self, folder: Path | None) -> str:
        named = ("language", self.result.language), ("model", self.result.model)
        is_own = any(any(loads(kind, part["name"], part["options"])) for kind, part in named)
        words = ("RUN" if folder is None else shlex.quote(str(folder))) + (" --allow-code" if is_own else "")
        if self.outcome == "fails when longer":
            return f"`langbench explain {words}` shows where it loses the language's state."
        proof = "" if self.result.counterexample else " For an rnn, gru or lstm, `langbench prove` covers every length."
        return f"other seeds, since one run can be lucky.{proof}"

    @property
    def _trials(self) -> list[Trial]:
        """The rungs and, if none of them ends at the training length, the splits. Shortest first."""
        rungs = self.result.info["ladder"]["rungs"] if "ladder" in self.result.info else []
        trials = [Trial(rung["length"] // 2 + 1, rung["length"], rung["solved"]) for rung in rungs]
        if all(trial.longest != self._train_length for trial in trials):
            metric = "recognition_accuracy" if self.result.train.get("objective") == "classify" else "solved"
            for row in self.result.metrics:
                window = self.result.protocol["splits"].get(row["split"], {}).get("lengths")
                if row["name"] == metric and window and row["value"] is not None:
                    trials += (
                        [Trial(window[0], window[1], row["value"])]
                        if not rungs or window[1] <= self._train_length
                        else []
                    )
        return sorted(trials, key=lambda trial: trial.longest)

    @property
    def _first_failure(self) -> Trial | None:
        needed = (self._protocol.get("ladder") or {}).get("solved", SOLVED)
        return next((trial for trial in self._trials if trial.solved < needed), None)

    @property
    def _protocol(self) -> dict[str, Any]:
        return dict(self.result.protocol)

    @property
    def _train_length(self) -> int:
        seen = self.result.info.get("train_lengths")
        return int(seen["max"] if seen and self._has_file else self._protocol.get("train_length", 0))

    @property
    def _has_file(self) -> bool:
        return bool(self._protocol.get("train_file"))

    @property
    def _unit(self) -> str:
        return "tokens" if self.result.train["tokens"] else "steps"

    @property
    def _is_falling(self) -> bool:
        curve = learning_curve(self.result)
        halfway = min(loss for tokens, loss in curve if tokens <= curve[-1][0] / 2)
        least = min(loss for _, loss in curve)
        left = [row["value"] for row in self.result.metrics if row["name"] == "kl_per_token" and row["value"]]
        return halfway - least > FALLING * min([FALLING * least, *left])

    @property
    def _loss(self) -> str:
        return "the loss was still falling" if self._is_falling else "the loss had levelled off"

    @property
    def _counterexample(self) -> str:
        if (wrong := self.result.counterexample) is not None:
            return f"But its shortest known counterexample has {len(wrong['string']):,} symbols."
        is_settled = "search" in self.result.info and self.result.info["search"].get("exhaustive_to") == "inf"
        return "No counterexample exists." if is_settled else "No counterexample is known."
