"""`langbench leaderboard verify`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from langbench.cli.output import say
from langbench.cli.rerunning import print_changes
from langbench.core.errors import InputError, suggest
from langbench.core.files import located
from langbench.leaderboard.board import WEIGHTS, Board, official_entries
from langbench.leaderboard.documents import Edited
from langbench.leaderboard.entries import Entry, Run, file_name
from langbench.leaderboard.scores import shown_weights
from langbench.leaderboard.verification import Verdict, verify_run
from langbench.reporting.escaping import one_line
from langbench.results.comparison import CHAOS, TOLERANCE

ANOTHER_CPU = 1e-5  # how far its rounding may move what the same weights score


@dataclass(frozen=True)
class Choice:
    """An empty list chooses all."""

    entries: Sequence[str]
    tasks: Sequence[str]
    seeds: Sequence[int]

    def files(self, board: Board) -> list[Path]:
        return [path for path in board.entry_files() if not self.entries or any(_names(e, path) for e in self.entries)]

    def runs(self, entry: Entry) -> list[Run]:
        return [r for r in entry.runs if r.task in (self.tasks or [r.task]) and r.seed in (self.seeds or [r.seed])]

    def check(self, boards: Sequence[Board]) -> None:
        files = [path for board in boards for path in board.entry_files()]
        for name in self.entries:
            if not any(_names(name, path) for path in files):
                raise InputError(f"there is no entry {name!r}; {suggest(name, {path.stem for path in files})}")
        tasks = {task for board in boards for task in board.rules.tasks}
        seeds = {str(seed) for board in boards for seed in board.rules.seeds}
        for kind, chosen, known in ("task", self.tasks, tasks), ("seed", map(str, self.seeds), seeds):
            for name in chosen:
                if name not in known:
                    raise InputError(f"there is no {kind} {name!r}; {suggest(name, known)}")


@dataclass(frozen=True)
class Check:
    """How runs are checked."""

    retrain: bool
    tolerance: float | None
    allow_code: bool


def verify(boards: Sequence[Board], choice: Choice, check: Check) -> int:
    """An entry that cannot be run does not stop the others.

    Few official runs come with their weights. The rest are passed over, unless no run that was chosen has any.
    """
    choice.check(boards)
    tally, not_kept = Tally(check), []
    for board in boards:
        official = cache(partial(official_entries, board.rules))
        for path in choice.files(board):
            with tally.counting_faults():
                entry = board.read_entry(path)
                owed = _owed(entry, board)
                for run in choice.runs(entry):
                    weights = None if check.retrain else board.weights_of(run)
                    if weights or check.retrain or not run.weights:
                        tally.verify(run, entry, board, weights)
                    elif entry == official().get(entry.name) and run.weights not in owed:
                        not_kept.append((run, entry, board))
                    else:
                        tally.lost += 1
    if not_kept and not (tally.has_scored_weights or tally.has_faults):
        say(f"the weights of these {len(not_kept)} official runs are not here, so they are trained again")
        while not_kept:
            with tally.counting_faults():
                tally.verify(*not_kept.pop(0), weights=None)
    return tally.conclude(len(not_kept))


def _owed(entry: Entry, board: Board) -> set[str]:
    """In a clone every entry is official, a new one too, and must come with some weights. A package has none."""
    return shown_weights(entry, board.rules) if board.is_official and (board.folder / WEIGHTS).is_dir() else set()


@dataclass
class Tally:
    """Verifies runs, and counts the outcomes."""

    check: Check
    matches: list[bool] = field(default_factory=list)
    tolerances: set[float] = field(default_factory=set)
    has_scored_weights: bool = False
    near_ties: int = 0
    edited: int = 0
    refused: int = 0
    lost: int = 0  # runs whose weights should be here

    @property
    def has_faults(self) -> bool:
        return bool(self.edited or self.refused or self.lost)

    def verify(self, run: Run, entry: Entry, board: Board, weights: Path | None) -> None:
        usual = ANOTHER_CPU if weights else TOLERANCE
        self.tolerances.add(tolerance := usual if self.check.tolerance is None else self.check.tolerance)
        self.has_scored_weights |= weights is not None
        with located(board.path_of(entry)):
            verdict = verify_run(run, entry, board.rules, weights, tolerance, self.check.allow_code)
        self.near_ties += 0 if verdict.moved else len(verdict.near_ties)
        self.matches.append(_report(verdict, run, entry, board, weights is None))

    @contextmanager
    def counting_faults(self) -> Iterator[None]:
        try:
            yield
        except Edited as error:
            print(one_line(str(error)))
            self.edited += 1
        except InputError as error:
            say(f"error: {one_line(str(error))}")
            self.refused += 1

    def conclude(self, passed_over: int) -> int:
        """Print the counts. Returns the exit code."""
        if not (self.matches or self.has_faults):
            raise InputError("there are no such runs to verify")
        others = {
            "values that moved further, as by a near tie": self.near_ties,
            "edited entries": self.edited,
            "entries not verified": self.refused,
            "runs whose weights are not here": self.lost,
            "official runs that only --retrain can check": passed_over,
        }
        counts = "".join(f"; {kind}: {count}" for kind, count in others.items() if count)
        within = f" within {max(self.tolerances):g}" if self.tolerances else ""
        print(f"{sum(self.matches)} of {len(self.matches)} runs match{within}{counts}")
        if self.edited or not all(self.matches):
            return 1
        if self.lost:
            say(f"error: the board lacks the weights of {self.lost} runs; --retrain trains them again")
        return 2 if self.refused or self.lost else 0


def _report(verdict: Verdict, run: Run, entry: Entry, board: Board, was_fitted: bool) -> bool:
    label = f"{entry.name} on {board.rules.slot_name(*run.slot)}"
    if not verdict.moved:
        remarks = [", though the environment differs"] if verdict.elsewhere else []
        remarks += [f"; a near tie may have moved {change}" for change in verdict.near_ties]
        remarks += [f"; {name} has a later version, and is not compared" for name in verdict.unchecked]
        print(one_line("".join([f"{label}: matches", *remarks])), flush=True)
        return True
    print_changes(f"{label}: does not match", verdict.moved)
    if verdict.is_other_code:
        print("the model's code is not the code that made this entry")
    if verdict.elsewhere:
        print_changes("and the environment differs:", verdict.elsewhere)
    if verdict.elsewhere and was_fitted:
        print(f"note: {CHAOS}; --tolerance allows for it")
    return False


def _names(name: str, path: Path) -> bool:
    return path.name in (file_name(name), f"{name}.json", Path(name).name)
