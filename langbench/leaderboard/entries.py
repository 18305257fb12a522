"""An entry: one model's runs of a whole suite, with enough to repeat each."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PlainSerializer, TypeAdapter

from langbench.core.errors import InputError
from langbench.core.files import digest, located
from langbench.core.model import is_reference
from langbench.leaderboard.documents import Document, Number, Record
from langbench.leaderboard.rules import Column, Rules
from langbench.loading.registry import registry
from langbench.measuring.findings import Method
from langbench.reporting.escaping import one_line
from langbench.reporting.overlap import Overlap
from langbench.results.result import MetricRow, Status
from langbench.results.trials import best_setting, distinct_trials, model_changes
from langbench.runs import trust
from langbench.training import models

ALLOWANCE = 0.05  # above the budget of parameters
NEAREST_ALLOWANCE = 0.10  # for the width that the budget itself picks, since widths come in steps
HEAD_STARTS = "weights", "pretrained"
METRIC_KEYS = "name", "split", "value", "stderr", "method", "n"  # an entry's file has each metric as a list of these
Slot = tuple[str, int, int]  # a task, a trial and a seed
_STORED_METRIC = TypeAdapter(tuple[str, str, Number | None, Number | None, Method | None, int | None])


def _unpacked(row: Any) -> Any:
    return row if isinstance(row, dict) else dict(zip(METRIC_KEYS, _STORED_METRIC.validate_python(row), strict=True))


PackedMetric = Annotated[
    MetricRow, BeforeValidator(_unpacked), PlainSerializer(lambda row: [row[key] for key in METRIC_KEYS])
]


class Contestant(Record):
    name: str
    version: int
    options: dict[str, Any]
    reference: bool
    digest: str | None = None  # of its code
    has_rate: bool = True  # False for a learner that has no learning rate
    searched: list[str] = []  # noqa: RUF012 - its options that the trials set, which are not in `options`

    def slots(self, rules: Rules, runs: Sequence["Run"] = ()) -> list[Slot]:
        """The runs that it needs, with every seed for the trial that `runs` choose. A reference has one trial."""
        options = [*self.options, *self.searched]
        trials = [0] if self.reference else distinct_trials(rules.trials, options, self.has_rate)
        chosen = {task: best_trial(runs, task) for task in rules.tasks}
        return [
            (task, trial, seed)
            for task in rules.tasks
            for trial in trials
            for seed in (rules.seeds if trial == chosen[task] else rules.first_seeds)
        ]

    def options_in(self, trial: Mapping[str, Any]) -> dict[str, Any]:
        return self.options | model_changes(trial, self.searched)

    def is_unsized_in(self, rules: Rules) -> bool:
        """Whether the suite itself lists it, though it has no size to set."""
        return {"name": self.name, "options": self.options} in rules.unsized


class ProofRecord(Record):
    """Whether a run's model is right after every legal prefix, however long."""

    verdict: Literal["proved", "refuted", "unknown"]
    by: Literal["prover", "search"]  # `langbench prove`, or a run's own search that checked every state
    wrong_at: int | None = None  # the length of a prefix after which it is wrong


class Counterexample(Record):
    """The shortest string that a run was found to judge wrongly."""

    string: list[str]
    member: bool


class Curve(Record):
    tokens: list[int]
    loss: list[Number]  # on the validation strings


class Run(Record):
    task: str
    trial: int
    seed: int
    status: Status
    reason: str | None = None
    hidden_size: int | None
    parameters: int | None
    validation_score: Number | None
    environment: int  # an index into the entry's
    weights: str | None = Field(default=None, pattern="^[0-9a-f]{16}$")  # the digest of a trained network's file
    would_score: Number | None = None  # of a trial that validation did not choose
    # Only the trial that validation chose has the rest.
    metrics: list[PackedMetric] = []  # noqa: RUF012 - pydantic copies it
    blocks: list[Number] | None = None  # only format 1 has them, and nothing reads them
    solved: dict[Annotated[int, Field(ge=1)], Number] = {}  # noqa: RUF012 - the share of each rung that was tried
    stopped: str | None = None  # where and why the ladder ended early
    tokens_to_solve: int | None = None
    curve: Curve | None = None
    counterexample: Counterexample | None = None
    proof: ProofRecord | None = None
    overlaps: list[Overlap] = []  # noqa: RUF012 - pydantic copies it

    @property
    def slot(self) -> Slot:
        return self.task, self.trial, self.seed

    @property
    def wrong_at(self) -> int | None:
        """The length of the shortest string on which it is known to be wrong, from its search or from the prover."""
        searched = None if self.counterexample is None else len(self.counterexample.string)
        refuted = None if self.proof is None else self.proof.wrong_at
        return min((length for length in (searched, refuted) if length is not None), default=None)

    def row(self, column: Column) -> MetricRow | None:
        """The row that a column shows; None unless it has a value."""
        rows = (row for row in self.metrics if (row["name"], row["split"]) == (column.metric, column.split))
        return next((row for row in rows if row["value"] is not None), None)

    def value(self, column: Column) -> float | None:
        return row["value"] if (row := self.row(column)) else None


class Entry(Document):
    name: str
    suite: str  # the fingerprint of the suite.json that it answers
    model: Contestant
    metrics: list[str]
    environments: list[dict[str, Any]]
    runs: list[Run]

    def chosen(self, task: str) -> list[Run]:
        """Each seed's run of the trial that validation picks."""
        trial = best_trial(self.runs, task)
        return [run for run in self.runs if (run.task, run.trial) == (task, trial)]


def file_name(name: str) -> str:
    """An entry's file name: safe on any system, and different for names that differ only in case or punctuation."""
    slug = re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")[:60]
    if slug == name and not re.fullmatch(r"con|prn|aux|nul|com\d|lpt\d|", slug):
        return f"{slug}.json"
    return f"{slug or 'entry'}-{digest(name.encode(errors='replace'))[:8]}.json"


def best_trial(runs: Iterable[Run], task: str) -> int:
    """The task's trial with the fewest failures, then the lowest mean validation score, then the lowest number."""
    trials: dict[int, list[Run]] = {}
    for run in runs:
        if run.task == task:
            trials.setdefault(run.trial, []).append(run)
    return best_setting(dict(sorted(trials.items()))) if trials else 0


def check_entry(entry: Entry, rules: Rules) -> None:
    """Refuse an entry that breaks any rule which can be checked without running it."""
    if entry.name != one_line(entry.name).strip() or not 0 < len(entry.name) <= 200:
        raise InputError(f"a name is 1 to 200 characters on one line, not {entry.name!r:.100}")
    if entry.suite != rules.fingerprint():
        raise InputError("it was made for another leaderboard, or under other settings than this one's suite.json")
    if sorted(run.slot for run in entry.runs) != sorted(entry.model.slots(rules, entry.runs)):
        raise InputError("it needs exactly one run for each task, trial and seed that the suite asks for")
    if lacking := [name for name in rules.ranked_metrics if name not in entry.metrics]:
        raise InputError(f"it lacks {lacking[0]} at version {rules.metrics[lacking[0]]}, which is ranked")
    if unknown := [name for name in entry.metrics if name not in rules.metrics]:
        raise InputError(f"the suite has no metric {unknown[0]!r}")
    _check_model(entry.model)
    chosen = {run.slot for task in rules.tasks for run in entry.chosen(task) if run.status == "ok"}
    for run in entry.runs:
        with located(rules.slot_name(*run.slot)):
            _check_run(run, entry, rules, run.slot in chosen)
            if run.status == "ok":
                check_size(run.parameters, entry.model, rules)


def _check_model(model: Contestant) -> None:
    for key in HEAD_STARTS:
        if model.options.get(key) is not None:
            raise InputError(f"model.{key} is set, but a leaderboard's learners train from scratch")
    if trust.is_installed("model", model.name):
        truth = getattr(registry().find("model", model.name).value, "reference", None)
        if not isinstance(truth, bool) and not any(trust.loads("model", model.name, model.options)):
            truth = is_reference(models.model(model.name, **model.options))
        if isinstance(truth, bool) and truth != model.reference:
            kinds = "a learner", "a reference"
            raise InputError(f"{model.name} is {kinds[truth]}, but it is given as {kinds[model.reference]}")


def _check_run(run: Run, entry: Entry, rules: Rules, is_scored: bool) -> None:
    keys, ranked = [(row["name"], row["split"]) for row in run.metrics], rules.ranked(run.task)
    if not 0 <= run.environment < len(entry.environments):
        raise InputError(f"there is no environment {run.environment}")
    if is_scored and (ranked.metric, ranked.split) not in keys:
        raise InputError(f"validation picks this trial, but it has no {ranked.metric} on {ranked.split}")
    if not is_scored and (run.metrics or run.blocks or run.solved or run.proof):
        raise InputError("it has test scores, though it did not finish or validation picks another trial")
    if not all(0 <= share <= 1 for share in run.solved.values()):
        raise InputError("a share of solved strings is not from 0 to 1")
    if len(set(keys)) < len(keys) or any(name not in entry.metrics for name, _ in keys):
        raise InputError("a row is there twice, or is not among the entry's metrics")


def check_size(parameters: int | None, model: Contestant, rules: Rules) -> None:
    """Refuse a network that is too far above the budget."""
    if rules.parameters is None or model.reference or model.is_unsized_in(rules):
        return
    if parameters is None and {"hidden_size", "parameters"} & model.options.keys():
        raise InputError("it has a size option, but no count of parameters")
    allowance = NEAREST_ALLOWANCE if model.options.get("parameters") == rules.parameters else ALLOWANCE
    if (parameters or 0) > rules.parameters * (1 + allowance):
        raise InputError(
            f"{parameters:,} parameters are more than {allowance:.0%} above the budget of {rules.parameters:,}; "
            "run it smaller, as with a lower model.parameters"
        )
