"""Rebuild an official board, from the root of a clone: python benchmarks/leaderboards.py SUITE RESULTS

Finished runs are read back from RESULTS, so it can be stopped and started again. For a new version of the suite,
delete the board's folder first.
"""

import subprocess
import sys
from pathlib import Path

from langbench.leaderboard.board import HOME, WEIGHTS, open_board
from langbench.leaderboard.scales import ReachScale
from langbench.leaderboard.scores import run_score
from langbench.results.finding import result_files
from langbench.results.weights import weights_digest
from langbench.runs.suites import load_suite

NAMES = {"torch.nn:LSTM": "torch.nn:LSTM (control)", "hybrid": "hybrid gated_deltanet+transformer"}
PROVABLE = "rnn", "gru", "lstm"


def langbench(*words, check=True):
    subprocess.run([sys.executable, "-m", "langbench", *map(str, words)], check=check)


def add(suite, results, models):
    """Each model that is shown under another name takes a command of its own."""
    command = "leaderboard", "add", results, "--suite", suite, "--replace"
    langbench(*command, *(f"--model={model}" for model in models - NAMES.keys()))
    for model in models & NAMES.keys():
        langbench(*command, "--model", model, "--name", NAMES[model])


def cells(board):
    """Each entry's model, and its seeds' runs of the chosen trial on one task."""
    return [(entry.model.name, entry.chosen(task)) for entry in board.entries() for task in board.rules.tasks]


def prove(board, results):
    """The chosen runs on the tasks that an automaton can judge. A refutation exits with 1, which is no fault."""
    runs = [run for model, seeds in cells(board) if model in PROVABLE for run in seeds]
    digests = {run.weights for run in runs if run.weights and run.task in board.rules.c_rasp}
    folders = [path.parent for path in result_files(results) if weights_digest(path.parent) in digests]
    if unproved := [folder for folder in folders if not (folder / "proof").exists()]:
        langbench("prove", *unproved, check=False)


def claims_success(run, rules):
    """Whether it solves the training lengths or, where the probabilities are the task, scores."""
    scale = rules.scales[run.task]
    if isinstance(scale, ReachScale):
        return (run.value(rules.ranked(run.task)) or 0) >= scale.rungs[0]
    return run_score(run, rules) > 0


def drop_most_weights(board):
    """All but the first seed's, in the cells that claim a success."""
    kept = {seeds[0].weights for _, seeds in cells(board) if any(claims_success(run, board.rules) for run in seeds)}
    for path in (board.folder / WEIGHTS).iterdir():
        if path.stem not in kept:
            path.unlink()


def rebuild(suite, results):
    models = {model["name"] for model in load_suite(suite).models}
    langbench("run", f"suite={suite}", f"results={results}", check=False)  # a trial may diverge
    add(suite, results, models)
    board = open_board(HOME / suite)
    prove(board, results)
    add(suite, results, models)
    drop_most_weights(board)


if __name__ == "__main__":
    rebuild(sys.argv[1], Path(sys.argv[2]))
