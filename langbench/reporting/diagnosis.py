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
        is_at_once = self._first_failure == self._trials[0] and self._first_failure.shortest <= self.result.train_length
        is_within = self._first_failure.longest <= self.result.train_length or (is_at_once and not self._was_solved)
        return "not learned" if is_within else "fails when longer"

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
            return self._passed()
        if self.outcome == "fails when longer":
            passed = [trial.longest for trial in self._trials if trial.longest < failure.longest]
            if not (self._was_solved or max(passed, default=0) >= self.result.train_length):
                return f"It fails from about length {failure.shortest:,}: {failure.in_words}."
            learned = "learned" if is_learner else "is right at"
            begins = max(failure.shortest, self.result.train_length + 1)
            return f"It {learned} the training lengths, and fails from about length {begins:,}: {failure.in_words}."
        if not self.was_trained:
            return f"It fails within the training lengths: {failure.in_words}."
        stage = self.result.info["model"]["curve"][-1].get("length") or self.result.train_length
        stuck = f"Training was stuck at length {stage} of {self.result.train_length}, and"
        end = stuck if stage < self.result.train_length else "When training ended,"
        return f"It never learned the training lengths: {failure.in_words}. {end} {self._loss}."

    def _passed(self) -> str:
        ladder, longest = self.result.info.get("ladder"), self._trials[-1].longest
        if not (ladder and ladder["rungs"]):
            return f"It passed every split, up to length {longest:,}. {self._counterexample}"
        last = ladder["rungs"][-1]
        if "stopped" in ladder:
            return f"It is right up to length {last['length']:,}, but the ladder stopped {ladder['stopped']}."
        if "longest" in last and last["length"] < self._protocol["ladder"]["top"]:  # no higher rung has members
            return f"It passed every rung. The members end at about length {last['longest']:,}. {self._counterexample}"
        return f"It passed every rung, up to length {last['length']:,}. {self._counterexample}"

    def _advice(self, folder: Path | None) -> str:
        train = self.result.train
        more = option(f"train.{self._unit}", MORE * train[self._unit])
        if self.outcome == "not judged":
            return f"a larger budget, such as {more}." if self._is_falling else ""
        if self.outcome != "not learned":
            return self._command(folder)
        if (
            not is_guided(train)
            and train["objective"] == "predict"
            and not (train["strings"] or self._protocol.get("train_file"))
        ):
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
        """The rungs, and any splits that say what those do not. Shortest first."""
        rungs = self.result.info["ladder"]["rungs"] if "ladder" in self.result.info else []
        trials = [Trial(rung["length"] // 2 + 1, rung["length"], rung["solved"]) for rung in rungs]
        ends = [trial.longest for trial in trials]
        metric = "recognition_accuracy" if self.result.train.get("objective") == "classify" else "solved"
        for row in self.result.metrics:
            split = self.result.protocol["splits"].get(row["split"], {})
            window = None if split.get("source") else split.get("lengths")  # those strings are unlike training's
            if row["name"] == metric and window and row["value"] is not None:
                is_of_training = window[1] <= self.result.train_length and self.result.train_length not in ends
                if is_of_training or window[1] > max(ends, default=0):
                    trials.append(Trial(window[0], window[1], row["value"]))
        return sorted(trials, key=lambda trial: trial.longest)

    @property
    def _first_failure(self) -> Trial | None:
        needed = (self._protocol.get("ladder") or {}).get("solved", SOLVED)
        return next((trial for trial in self._trials if trial.solved < needed), None)

    @property
    def _was_solved(self) -> bool:
        """Whether a check in training found the training lengths solved."""
        return self.result.info.get("model", {}).get("tokens_to_solve") is not None

    @property
    def _protocol(self) -> dict[str, Any]:
        return dict(self.result.protocol)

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
