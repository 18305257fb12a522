"""The boards that commit 4bdf5fc stored open whole, build, verify and take entries."""

import csv
import re
import shutil
from pathlib import Path

import pytest

from release.pins import HERE, assert_kept, succeeds

STORED = HERE / "format_2"


def csv_rows(board):
    return list(csv.DictReader((board / "scores.csv").read_text(encoding="utf-8").splitlines()))


def files(board, pattern="*.*"):
    return {path.relative_to(board): path.read_text(encoding="utf-8") for path in board.rglob(pattern)}


def test_a_board_of_scores_builds_to_the_same_rows_and_card(cli, tmp_path):
    board = shutil.copytree(STORED / "leaderboard", tmp_path / "board", ignore=lambda *_: ["scores.csv", "index.html"])
    succeeds(cli("leaderboard", "build", board))
    built, stored = files(board), files(STORED / "leaderboard")
    page, old_page = (set(re.findall(r'data-sort="(.*?)"', each.pop(Path("index.html")))) for each in (built, stored))
    assert built == stored
    assert page >= old_page


def test_a_board_ranked_by_an_accuracy_keeps_its_rows_and_gains_scores(cli, tmp_path):
    board = shutil.copytree(STORED / "leaderboard_by_accuracy", tmp_path / "board")
    succeeds(cli("leaderboard", "build", board))
    assert_kept(csv_rows(STORED / "leaderboard_by_accuracy"), csv_rows(board))
    scores = {row["model"]: (float(row["value"]), float(row["score"])) for row in csv_rows(board)}
    assert scores == {"oracle": (1, 1), "shortcut": (0.85, 0.7), "uniform": (0, 0)}  # the answer is one of two values


@pytest.mark.parametrize(("name", "suite"), [("leaderboard", "climb"), ("leaderboard_by_accuracy", "answers")])
def test_a_board_verifies_and_takes_a_new_entry(cli, tmp_path, name, suite):
    board, suite = shutil.copytree(STORED / name, tmp_path / "board"), shutil.copy(STORED / f"{suite}.yaml", tmp_path)
    succeeds(cli("leaderboard", "verify", board, "--entry", "oracle", "--entry", "uniform", "--tolerance", 1e-6))
    succeeds(cli("run", f"suite={suite}", "model=ngram", "model.n=1", "hydra/launcher=basic"))
    succeeds(cli("leaderboard", "add", "results", "--suite", suite, "--board", board, "--name", "unigram"))
    assert any(row["value"] for row in csv_rows(board) if row["model"] == "unigram")
    assert_kept(csv_rows(STORED / name), [row for row in csv_rows(board) if row["model"] != "unigram"])
    assert_kept(files(STORED / name, "*.json"), files(board))
