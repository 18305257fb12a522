import errno
import json
import os
import shutil
import threading
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

from langbench.cli import leaderboard_add, leaderboards
from langbench.leaderboard import board, outputs
from langbench.leaderboard.entries import file_name
from support import ROOT


def test_a_suite_with_ones_own_layer_is_a_whole_submission(cli):
    shutil.copy(ROOT / "examples" / "layer.py", ".")
    Path("one.yaml").write_text(
        "{languages: [dyck], models: [lstm], parameters: 3000, train: {steps: 2}, metrics: [kl_per_token],"
        " protocol: {search: 0, validation_strings: 10, splits: {natural: null, long: null, short: {strings: 10}}}}"
    )
    assert cli("run", "suite=one.yaml", "model=./layer.py:MyLayer", "model.leak=0.5", "hydra/launcher=basic").code == 0
    assert "added MyLayer leak=0.5:" in cli("leaderboard", "add", "results/", "--suite", "one.yaml").out
    assert cli("leaderboard", "verify").code == 2
    assert cli("leaderboard", "verify", "--suite", "one", "--allow-code").code == 0


def test_validation_picks_the_trial_whatever_the_tests_say(desk):
    def change(result):
        is_fast = result["train"]["lr"] == 0.03
        result["info"]["validation_score"] = [[1.0, 1.3], [0.9, 1.5]][is_fast][result["seed"]]
        for row in result["metrics"]:
            row["value"] = 0.0 if is_fast else 9.0

    desk.change_results("gru-*", change)
    assert desk.add().code == 0
    scored = [run for run in desk.entry("gru")["runs"] if "metrics" in run]
    assert [(run["trial"], run["metrics"][0][2]) for run in scored] == [(0, 9.0)] * 4


@pytest.mark.parametrize(
    ("section", "changes", "message"),
    [
        ("protocol", {"train_length": 80}, "protocol.train_length is 80, but the suite has 40"),
        ("protocol", {"name": "hard"}, "protocol.name is 'hard'"),
        ("train", {"steps": 9}, "train.steps is 9, but the suite has 2"),
        ("train", {"lr": 0.5}, "train.lr is 0.5"),
        ("train", {"targets": "distribution"}, "train.targets is 'distribution'"),
        ("suite", {"version": 2}, "suite.version is 2"),
        ("limits", {"states": 5}, "limits.states is 5"),
        ("language", {"version": 7}, "the language's version is 7"),
        ("language", {"fingerprint": "other"}, "fingerprint is 'other'"),
        ("language", {"options": {"k": 2, "m": 4}}, "language.m is 4"),
        ("info", {"splits": {"short": {"digest": "other"}}}, "the digest of the split short is 'other'"),
        ("info", {"metric_versions": {"kl_per_token": 0}}, "the metric kl_per_token is 0"),
        (None, {"seed": 2}, "seed is 2"),
        (None, {"train": {}}, "scored as it was given"),
        ("model", {"parameters": 1000}, "1,000 parameters are more than 10% above the budget of 900"),
        ("model", {"parameters": None}, "no count of parameters"),
    ],
)
def test_one_run_off_the_suite_refuses_all(desk, section, changes, message):
    desk.change_results("gru-2-1-0.03", lambda result: (result[section] if section else result).update(changes))
    ran = desk.add()
    assert ran.code == 2
    assert message in ran.err
    assert not desk.board.exists()


@pytest.mark.parametrize(
    ("pattern", "changes", "message"),
    [
        ("gru-*", {"options": {"weights": "best.safetensors"}}, "from scratch"),
        ("gru-*", {"options": {"hidden_size": 12}, "parameters": 950}, "more than 5% above"),
        ("gru-*", {"reference": True}, "gru is a learner, but it is given as a reference"),
        ("oracle-*", {"reference": False}, "oracle is a reference, but"),
        ("oracle-*", {"name": "compiled_rnn", "reference": False}, "compiled_rnn is a reference, but"),
        ("ngram-*", {"options": {"n": 9}, "parameters": 5000}, "above the budget"),
    ],
)
def test_models_outside_the_rules_are_refused(desk, pattern, changes, message):
    desk.change_results(pattern, lambda result: result["model"].update(changes))
    ran = desk.add()
    assert ran.code == 2
    assert message in ran.err


def test_the_suites_own_unsized_model_is_admitted_and_marked(desk):
    desk.change_results("ngram-*", lambda result: result["model"].update(parameters=1800))
    assert desk.add().code == 0
    assert "ngram (size +100%)" in (desk.board / "README.md").read_text(encoding="utf-8")


def test_a_missing_trial_is_named_and_the_other_models_can_still_be_added(desk):
    shutil.rmtree("results/gru-2-1-0.001")
    ran = desk.add()
    assert "gru: 1 of the suite's 8 runs are missing: dyck, seed 1, train.lr=0.001" in ran.err
    assert desk.add("--model", "ngram").code == 0
    assert [path.name for path in (desk.board / "entries").iterdir()] == ["ngram.json"]


def test_unrelated_runs_change_nothing(desk):
    desk.add()
    before = desk.files()
    shutil.rmtree(desk.board)
    for name in "extra-trial", "other-model", "copy", "broken":
        shutil.copytree("results/gru-2-0-0.03", f"results/{name}")
    desk.change_results("extra-trial", lambda r: (r["train"].update(lr=0.1), r["info"].update(validation_score=0.0)))
    desk.change_results("other-model", lambda r: (r["model"].update(name="lstm"), r.update(suite=None)))
    Path("results/broken/result.json").write_text("{")
    assert desk.add().code == 0
    assert desk.files() == before


def test_two_versions_of_one_run_are_ambiguous(desk):
    shutil.copytree("results/gru-2-0-0.03", "results/later")
    desk.change_results("later", lambda result: result["info"].update(validation_score=0.1))
    assert "the same run with different numbers" in desk.add().err


def test_a_failure_gives_way_to_the_same_run_done_again(desk):
    shutil.copytree("results/gru-2-0-0.03", "results/earlier")
    desk.change_results("earlier", lambda result: result.update(status="failed", reason="a bug", metrics=[]))
    assert desk.add().code == 0
    assert {run["status"] for run in desk.entry("gru")["runs"]} == {"ok"}


def test_nothing_is_overwritten_unasked(desk):
    desk.add()
    before = desk.files()
    assert "unchanged gru" in desk.add().out
    desk.change_results("gru-*", lambda result: result["metrics"][0].update(value=0.25))
    assert "--replace" in desk.add().err
    assert desk.files() == before
    assert "replaced gru" in desk.add("--replace", "--model", "gru").out
    assert "is not empty" in desk.add("--board", ".").err


def test_a_later_suite_cannot_change_the_board(desk):
    desk.add("--model", "uniform")
    Path("tiny.yaml").write_text(Path("tiny.yaml").read_text().replace("steps: 2", "steps: 3"))
    desk.change_results("gru-*", lambda result: result["train"].update(steps=3))
    assert "train.steps is 3, but the suite has 2" in desk.add("--model", "gru").err

    assert desk.add("--model", "gru", "--board", "later").code == 0
    shutil.copy("later/entries/gru.json", desk.board / "entries")
    assert "made for another leaderboard" in desk.cli("leaderboard", "build").err


def test_a_name_cannot_leave_the_folder(desk):
    assert desk.add("--model", "gru", "--name", "../../../out").code == 0
    [path] = (desk.board / "entries").iterdir()
    assert json.loads(path.read_text())["name"] == "../../../out"
    names = ["a", "A", "a/", "..", "", "nul", "c:\\a", "é", "a" * 300]
    assert len({file_name(name).lower() for name in names} - {"nul.json", ".json"}) == len(names)


def test_an_entry_is_of_one_version_of_the_code_however_its_path_is_spelt(desk):
    paths = sorted(Path("results").glob("gru-*/result.json"))

    def recode(path, name, digest):
        data = json.loads(path.read_text())
        path.write_text(json.dumps(data | {"model": data["model"] | {"name": name, "digest": digest}}))

    for path in paths:
        recode(path, "./cell.py:Cell", "old" if path == paths[0] else "new")
    assert "its code changed between runs" in desk.add().err
    recode(paths[0], "cell.py:Cell", "new")
    assert desk.add().code == 0
    assert len(list(desk.board.glob("entries/cell*"))) == 1


def test_two_adds_at_once_lose_no_entry(desk, monkeypatch):
    """The first is held up between reading the entries and writing what it built from them."""
    usual, has_read = outputs.outputs, threading.Event()

    def slow(rules, entries):
        if not has_read.is_set():
            has_read.set()
            second.join(timeout=1)
        return usual(rules, entries)

    def add(model):
        leaderboard_add.add([Path("results")], "tiny.yaml", None, [model], None, replace=False)

    monkeypatch.setattr(outputs, "outputs", slow)
    second = threading.Thread(target=lambda: has_read.wait() and add("ngram"))
    second.start()
    add("gru")
    second.join()
    assert len(list((desk.board / "entries").iterdir())) == 2
    assert desk.cli("leaderboard", "build", "--check").code == 0


@pytest.fixture
def official(desk, monkeypatch):
    """The tiny suite has an official board, with every model but the GRU."""
    desk.add("--board", "shipped", "--model", "oracle", "--model", "uniform", "--model", "ngram")
    for module in leaderboard_add, leaderboards, board:
        monkeypatch.setattr(module, "official_boards", lambda: {"tiny": Path("shipped")})
    return lambda *words: desk.cli("leaderboard", "add", "results", "--suite", "tiny", *words)


def test_a_new_board_starts_with_the_official_entries(desk, official):
    assert "gru" not in desk.cli("leaderboard", "show", "tiny").out
    assert desk.cli("leaderboard", "verify", "tiny", "--entry", "uniform", "--seed", 0).code == 0
    printed = official("--model", "gru").out
    assert all(name in printed for name in ("added gru", "oracle", "ngram"))
    assert {path.stem for path in (desk.board / "entries").iterdir()} == {"gru", "oracle", "uniform", "ngram"}
    assert "gru" in desk.cli("leaderboard", "show", "tiny").out
    assert desk.cli("leaderboard", "show").out.count("The tiny leaderboard") == 1


def test_only_runs_of_the_same_model_displace_an_official_entry_unasked(desk, official):
    shipped = Path("shipped/entries/ngram.json").read_bytes()
    assert "--replace" in official("--model", "gru", "--name", "ngram").err
    desk.change_results("ngram-*", lambda result: result["metrics"][0].update(value=0.25))
    assert "--replace" in official("--model", "ngram", "--board", "shipped").err
    assert "in place of the official entry" in official("--model", "ngram").out
    desk.change_results("ngram-*", lambda result: result["metrics"][0].update(value=0.5))
    assert "--replace" in official("--model", "ngram").err
    assert Path("shipped/entries/ngram.json").read_bytes() == shipped


def test_runs_of_an_official_model_take_its_name(desk, official):
    desk.add("--board", "shipped", "--model", "gru", "--name", "the control")
    assert "unchanged the control" in official("--model", "gru").out


class Killed(BaseException):
    pass


@pytest.mark.parametrize("fault", [Killed(), OSError(errno.ENOSPC, "No space left on device")], ids=["killed", "full"])
@pytest.mark.parametrize("written", range(8))  # four entries, the rules and three built files
def test_a_first_add_that_is_cut_short_never_passes_for_a_board(desk, official, monkeypatch, fault, written):
    syncs = count()

    def sync(_):
        if next(syncs) == written:
            raise fault

    monkeypatch.setattr(os, "fsync", sync)
    with suppress(Killed):
        assert "No space left" in official("--model", "gru").err
    assert desk.cli("leaderboard", "build", desk.board, "--check").code != 0
    shutil.copytree(desk.board, "built")
    if desk.cli("leaderboard", "build", "built").code == 0:
        assert len(list(Path("built/entries").iterdir())) == 4

    assert official("--model", "gru").code == 0
    assert {path.stem for path in (desk.board / "entries").iterdir()} == {"gru", "oracle", "uniform", "ngram"}
    assert desk.cli("leaderboard", "build", desk.board, "--check").code == 0


def test_official_entries_are_filled_in_until_the_board_is_built_and_can_then_be_withdrawn(desk, official):
    desk.board.mkdir(parents=True)
    shutil.copy("shipped/suite.json", desk.board)
    assert "oracle" in official("--model", "gru").out
    (desk.board / "entries" / "oracle.json").unlink()
    assert "oracle" not in official("--model", "gru").out


def test_entries_without_their_rules_are_not_overwritten(desk, official):
    desk.change_results("ngram-*", lambda result: result["metrics"][0].update(value=0.25))
    official("--model", "ngram")
    before = desk.entry("ngram")
    for path in desk.board.glob("*.*"):
        path.unlink()
    assert official("--model", "gru").code == 0
    assert desk.entry("ngram") == before
