"""Rebuild an official board, from the root of a clone: python benchmarks/leaderboards.py NAME [RESULTS]

Finished runs are read back from RESULTS, so it can be stopped and started again. For a new version of the suite,
delete the board's folder first. Without RESULTS, it only drops the weights that an official board does not keep.
"""

import subprocess
import sys
from pathlib import Path

from langbench.leaderboard.board import HOME, WEIGHTS, open_board
from langbench.leaderboard.scores import shown_weights
from langbench.results.finding import result_files
from langbench.results.weights import weights_digest

NAMES = {"torch.nn:LSTM": "torch.nn:LSTM (control)", "hybrid": "hybrid gated_deltanet+transformer"}
PROVABLE = "rnn", "gru", "lstm"


def langbench(*words, check=True):
    subprocess.run([sys.executable, "-m", "langbench", *map(str, words)], check=check)


def add(suite, results):
    """Every model, and then again those that are shown under another name."""
    command = "leaderboard", "add", results, "--suite", suite, "--replace"
    langbench(*command)
    board = open_board(HOME / suite)
    for entry in board.entries():
        if (name := NAMES.get(entry.model.name, entry.name)) != entry.name:
            board.path_of(entry).unlink()
            langbench(*command, "--model", entry.model.name, "--name", name)
    return board


def prove(board, results):
    """The chosen runs on the tasks that an automaton can judge. A refutation exits with 1, which is no fault."""
    entries = [entry for entry in board.entries() if entry.model.name in PROVABLE]
    regular = board.rules.c_rasp.keys()  # only a regular language has that verdict
    digests = {run.weights for entry in entries for task in regular for run in entry.chosen(task)} - {None}
    folders = [path.parent for path in result_files(results) if weights_digest(path.parent) in digests]
    if unproved := [folder for folder in folders if not (folder / "proof").exists()]:
        langbench("prove", *unproved, check=False)


def drop_most_weights(board):
    kept = {digest for entry in board.entries() for digest in shown_weights(entry, board.rules)}
    for path in (board.folder / WEIGHTS).iterdir():
        if path.stem not in kept:
            path.unlink()


def rebuild(suite, results):
    langbench("run", f"suite={suite}", f"results={results}", check=False)  # a trial may diverge
    prove(add(suite, results), results)
    drop_most_weights(add(suite, results))


if __name__ == "__main__":
    if len(sys.argv) > 2:
        rebuild(sys.argv[1], Path(sys.argv[2]))
    else:
        drop_most_weights(open_board(HOME / sys.argv[1]))
