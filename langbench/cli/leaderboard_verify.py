"""`langbench leaderboard verify`."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from langbench.cli.rerunning import print_changes
from langbench.core.errors import InputError, suggest
from langbench.core.files import located
from langbench.leaderboard.board import Board
from langbench.leaderboard.documents import Edited
from langbench.leaderboard.entries import Entry, Run, file_name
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
    """An entry that cannot be run does not stop the others."""
    choice.check(boards)
    matches: list[bool] = []
    tolerances: set[float] = set()
    edited = refused = unchecked = 0
    for board in boards:
        for path in choice.files(board):
            try:
                entry = board.read_entry(path)
                for run in choice.runs(entry):
                    weights = None if check.retrain else board.weights_of(run)
                    if run.weights and not (weights or check.retrain):
                        unchecked += 1
                        continue
                    usual = ANOTHER_CPU if weights else TOLERANCE
                    tolerances.add(tolerance := usual if check.tolerance is None else check.tolerance)
                    with located(path):
                        verdict = verify_run(run, entry, board.rules, weights, tolerance, check.allow_code)
                    matches.append(_report(verdict, run, entry, board, weights is None))
            except Edited as error:
                print(one_line(str(error)))
                edited += 1
            except InputError as error:
                print(f"error: {one_line(str(error))}", file=sys.stderr)
                refused += 1
    if not (matches or edited or refused or unchecked):
        raise InputError("there are no such runs to verify")
    others = {"edited entries": edited, "entries not verified": refused, "runs whose weights are not here": unchecked}
    counts = "".join(f"; {kind}: {count}" for kind, count in others.items() if count)
    within = f" within {max(tolerances):g}" if tolerances else ""
    print(f"{sum(matches)} of {len(matches)} runs match{within}{counts}")
    if edited or not all(matches):
        return 1
    if unchecked:
        print(f"error: the board lacks the weights of {unchecked} runs; --retrain trains them again", file=sys.stderr)
    return 2 if refused or unchecked else 0


def _report(verdict: Verdict, run: Run, entry: Entry, board: Board, was_fitted: bool) -> bool:
    label = f"{entry.name} on {board.rules.slot_name(*run.slot)}"
    if not verdict.moved:
        remarks = [", though the environment differs"] if verdict.elsewhere else []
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
