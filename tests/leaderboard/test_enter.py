"""One command from a layer to its entry, with trials on one seed, and `verify` on the weights that it keeps."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

import langbench
from langbench.leaderboard.board import open_board
from langbench.leaderboard.entries import Entry
from langbench.leaderboard.hub import files_to_publish
from langbench.training.trainer import Trainer
from support import run_in

SUITE = {
    "languages": ["tomita4"],
    "models": ["gru"],
    "seeds": [0, 1, 2],
    "protocol": {
        "train_length": 10,
        "validation_strings": 20,
        "search": 200,
        "ladder": {"first": 5, "top": 40, "strings": 40},
        "splits": {"natural": None, "short": None, "long": {"strings": 20, "lengths": [11, 20]}},
    },
    "train": {"steps": 4, "validate_every": 1},
    "trials": [{"lr": 1e-5}, {"lr": 0.03}, {"lr": 1e-4}],
    "trial_seeds": 1,
    "metrics": ["reach", "kl_per_token", "next_set_accuracy"],
}
ENTER = "leaderboard", "enter", "own.yaml", "model=gru", "model.hidden_size=4", "hydra/launcher=basic", "--name", "gru"
BOARD = Path("leaderboards/own")
FILE = BOARD / "entries" / "gru.json"


@pytest.fixture(scope="module")
def entered(tmp_path_factory):
    folder = tmp_path_factory.mktemp("entered")
    (folder / "own.yaml").write_text(yaml.safe_dump(SUITE))
    run_in(folder, ENTER)
    return folder


@pytest.fixture
def board(cli, entered, tmp_path):
    shutil.copytree(entered, tmp_path, dirs_exist_ok=True)
    return open_board(BOARD)


def stored():
    return {path: json.loads(path.read_text()) for path in Path("results").glob("*/result.json")}


def forge(change):
    data = {key: value for key, value in json.loads(FILE.read_text()).items() if key not in ("format", "checksum")}
    change(*(next(run for run in data["runs"] if run["trial"] == trial) for trial in (1, 0)))
    Entry.of(data).save(FILE)


def test_the_other_seeds_run_only_the_trial_that_the_first_picks(board):
    runs = {(run["train"]["lr"], run["seed"]): run["info"]["validation_score"] for run in stored().values()}
    assert runs.keys() == {(1e-5, 0), (1e-4, 0), (0.03, 0), (0.03, 1), (0.03, 2)}
    assert runs[0.03, 0] < min(runs[1e-5, 0], runs[1e-4, 0])
    [entry] = board.entries()
    assert [run.slot[1:] for run in entry.chosen("tomita4")] == [(1, 0), (1, 1), (1, 2)]


def test_later_seeds_do_not_change_the_choice(cli, board):
    for path, result in stored().items():
        if result["seed"]:
            result["info"]["validation_score"] = 99.0
            path.write_text(json.dumps(result))
    assert cli("leaderboard", "add", "results", "--suite", "own.yaml", "--name", "gru", "--replace").code == 0
    assert {run.trial for run in board.entries()[0].chosen("tomita4")} == {1}
    assert cli("report", "results", "--select", "train.lr").code == 0
    assert "×3" in Path("report/tables/reach.md").read_text("utf-8")


def test_a_run_scores_the_mean_of_its_rungs_from_the_training_length(board):
    rows = langbench.load_leaderboard(BOARD).filter(lambda row: row["metric"] == "reach")
    chosen = sorted((run for run in stored().values() if run["train"]["lr"] == 0.03), key=lambda run: run["seed"])
    by_hand = [sum(r["solved"] for r in run["info"]["ladder"]["rungs"] if r["length"] >= 10) / 3 for run in chosen]
    assert list(rows["score"]) == pytest.approx(by_hand)
    assert all(0 < score < 1 for score in by_hand)
    assert max(rows["value"]) < 10  # so a reach alone would score nothing


def test_a_result_whose_ladder_ends_at_its_first_failure_is_refused(cli, board):
    path, result = next((path, run) for path, run in stored().items() if run["seed"] == 1)
    del result["info"]["ladder"]["rungs"][1:]
    path.write_text(json.dumps(result))
    assert "`rescore` climbs on" in cli("leaderboard", "add", "results", "--suite", "own.yaml").err


def test_a_preview_does_one_run_says_what_is_left_and_adds_nothing(cli, board):
    before = FILE.read_bytes()
    ran = cli(*ENTER, "model.layers=2", "--preview")
    assert (ran.code, len(stored()), FILE.read_bytes()) == (0, 6, before)
    assert "gru (preview)" in ran.out
    assert "has 4 more runs: about 1 min" in ran.err


def test_a_preview_in_an_empty_folder_stands_beside_the_official_entries(cli):
    ran = cli("leaderboard", "enter", "core", "model=uniform", "hydra/launcher=basic", "--preview")
    assert (ran.code, Path("leaderboards").exists()) == (0, False)
    assert "uniform (preview)" in ran.out
    assert "gated_deltanet" in ran.out


@pytest.mark.parametrize("word", ["seed=0", "train.lr=0.03", "language=dyck", "model.layers=1,2"])
def test_what_the_board_would_refuse_is_refused_before_any_run(cli, word):
    Path("own.yaml").write_text(yaml.safe_dump(SUITE))
    assert (cli(*ENTER, word).code, Path("results").exists()) == (2, False)


def test_verify_trains_only_if_asked(cli, board, monkeypatch):
    shutil.rmtree("results")
    assert "3 of 3 runs match within 1e-12" in cli("leaderboard", "verify", "--retrain", "--seed", 0).out
    monkeypatch.delattr(Trainer, "run")
    assert "5 of 5 runs match within 1e-05" in cli("leaderboard", "verify").out


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda best, other: best["solved"].update({"20": best["solved"]["20"] + 0.001}), "solved.20"),
        (lambda best, other: best["metrics"][1].__setitem__(2, best["metrics"][1][2] - 1e-4), "kl_per_token"),
        (lambda best, other: best["counterexample"].update(string=["1"]), "wrong on its counterexample"),
        (lambda best, other: best["counterexample"].update(string=["0"] * 30, member=False), "the length of its"),
        (lambda best, other: best.pop("counterexample"), "the length of its counterexample: none"),
        (lambda best, other: best.pop("solved"), "solved.10: none"),
        (lambda best, other: other.update(would_score=0.9), "would_score"),
        (lambda best, other: other.update(weights=best["weights"]), "validation_score"),
    ],
)
def test_the_weights_show_an_edited_number(cli, board, change, named):
    forge(change)
    ran = cli("leaderboard", "verify", "--seed", 0)
    assert (ran.code, f"  {named}" in ran.out) == (1, True)


@pytest.mark.parametrize(
    ("metric", "errors", "code"),
    [("next_set_accuracy", 0.05, 0), ("next_set_accuracy", 0.2, 1), ("kl_per_token", 0.05, 1)],
)
def test_only_an_accuracy_may_move_by_a_near_tie(cli, board, metric, errors, code):
    def move(best, other):
        row = next(row for row in best["metrics"] if row[0] == metric)
        row[2:4] = (number + errors * row[3] for number in row[2:4])  # the value and its standard error

    forge(move)
    ran = cli("leaderboard", "verify", "--seed", 0)
    assert (ran.code, f"{metric} on long, value" in ran.out, "a near tie: 2" in ran.out) == (code, True, code == 0)
    for strict in ["--retrain"], ["--tolerance", 0]:
        assert cli("leaderboard", "verify", "--seed", 0, *strict).code == 1


def test_weights_that_are_missing_or_edited_are_not_taken_on_trust(cli, board):
    first, second, third = map(board.weights_of, board.entries()[0].chosen("tomita4"))
    second.unlink()
    ran = cli("leaderboard", "verify", "--seed", 1, "--seed", 2)
    assert (ran.code, "--retrain" in ran.err, "1 of 1 runs match" in ran.out) == (2, True, True)
    shutil.copy(first, third)
    assert cli("leaderboard", "verify", "--seed", 2).code == 1


def test_an_official_entry_is_checked_on_the_weights_that_come_with_it(cli, board, monkeypatch):
    monkeypatch.setattr("langbench.leaderboard.board.official_boards", lambda: {"own": Path("shipped")})
    board.weights_of(board.entries()[0].chosen("tomita4")[1]).unlink()
    shutil.copytree(BOARD, "shipped")
    ran = cli("leaderboard", "verify", "--seed", 1, "--seed", 2)
    assert ran.code == 0
    assert "1 of 1 runs match within 1e-05; official runs that only --retrain can check: 1" in ran.out
    ran = cli("leaderboard", "verify", "--seed", 1)
    assert (ran.code, "1 of 1 runs match within 1e-12\n" in ran.out, "trained again" in ran.err) == (0, True, True)
    forge(lambda best, other: other.update(would_score=0.9))  # so it is no longer the official one
    assert cli("leaderboard", "verify", "--seed", 1, "--seed", 2).code == 2


def test_in_a_clone_a_claim_of_success_needs_the_first_seeds_weights(cli, board, monkeypatch):
    monkeypatch.setattr("langbench.leaderboard.board.official_boards", lambda: {"own": BOARD})
    board.weights_of(board.entries()[0].chosen("tomita4")[0]).unlink()
    assert cli("leaderboard", "verify", "--seed", 0).code == 0
    forge(lambda best, other: best["metrics"][0].__setitem__(2, 40))
    assert cli("leaderboard", "verify", "--seed", 0).code == 2


def test_a_later_trial_that_is_too_large_is_refused_after_the_preview(cli):
    trials = [{"model.layers": 1}, {"model.layers": 9}]
    Path("own.yaml").write_text(yaml.safe_dump(SUITE | {"parameters": 200, "trials": trials}))
    ran = cli(*ENTER)
    assert (ran.code, len(stored())) == (2, 1)
    assert "model.layers=9: 1,107 parameters are more than 5% above" in ran.err


def test_a_hybrid_skips_the_trials_of_one_layer(cli):
    trials = [{"model.layers": 2}, {"model.layers": 1}]
    Path("own.yaml").write_text(yaml.safe_dump(SUITE | {"seeds": [0], "trials": trials}))
    ran = cli(*ENTER[:3], "model=hybrid", "model.mixers=[gru,lstm]", *ENTER[4:])
    assert (ran.code, [run["model"]["options"]["layers"] for run in stored().values()]) == (0, [2])


def test_a_trial_that_fails_is_entered_and_verified(cli):
    Path("own.yaml").write_text(yaml.safe_dump(SUITE | {"seeds": [0], "trials": [{"lr": 0.03}, {"lr": 1e38}]}))
    assert "2 runs, 1 failed" in cli(*ENTER).out
    assert cli("leaderboard", "verify").code == 0


def test_one_seed_cannot_stand_in_for_another(cli, board):
    [entry] = board.entries()
    first, second, _ = entry.chosen("tomita4")
    runs = [first.model_copy(update={"seed": 1}) if run == second else run for run in entry.runs]
    entry.model_copy(update={"runs": runs}).save(FILE)
    assert "the seed of its weights: 1 stored, 0 now" in cli("leaderboard", "verify", "--seed", 1).out


def test_publish_takes_the_weights_that_entries_cite(board):
    (BOARD / "weights" / "other.safetensors").touch()
    found = {name for name in files_to_publish(board, None) if name.startswith("weights/")}
    assert found == {f"weights/{run['info']['weights_digest']}.safetensors" for run in stored().values()}


def test_a_cell_of_the_page_opens_to_its_seeds_curves_and_counterexample(board):
    page = (BOARD / "index.html").read_text("utf-8")
    assert 'popovertarget="cell-1-1-1"' in page
    assert 'popover id="cell-1-1-1"' in page
    assert page.count("<polyline") == 2 * len(SUITE["seeds"])
    shortest = min(
        (run["counterexample"]["string"] for run in stored().values() if run["train"]["lr"] == 0.03), key=len
    )
    assert f"accepts {' '.join(shortest)}</dd>" in page
    assert "train.lr=0.03. The trials scored" in page
