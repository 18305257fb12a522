from pathlib import Path

import pytest

ONE = "--entry", "gru", "--task", "dyck", "--seed", 1


def test_honest_entries_match(desk):
    desk.add()
    ran = desk.cli("leaderboard", "verify", desk.board, "--task", "dyck", "--seed", 0)
    assert (ran.code, ran.out.splitlines()[-1]) == (0, "5 of 5 runs match within 1e-12")
    for flag in "--entry", "--task", "--seed":
        assert desk.cli("leaderboard", "verify", flag, 9).code == 2


def test_an_edit_is_caught_before_anything_runs(desk):
    desk.add()
    path, score = desk.board / "entries" / "gru.json", desk.entry("gru")["runs"][0]["validation_score"]
    path.write_text(path.read_text().replace(repr(score), repr(score - 1e-15)))
    ran = desk.cli("leaderboard", "verify", *ONE)
    assert ran.code == 1
    assert "was edited" in ran.out
    assert desk.cli("leaderboard", "build").code == 2


def nudge(place, key, by):
    place[key] += by


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda entry, best, other: nudge(best["metrics"][0], 2, -1e-10), "kl_per_token on short, value"),
        (lambda entry, best, other: nudge(best["metrics"][0], 3, -1e-10), "kl_per_token on short, stderr"),
        (lambda entry, best, other: nudge(best["metrics"][0], 5, 1), "kl_per_token on short, n"),
        (lambda entry, best, other: best["metrics"].pop(0), "kl_per_token on short, value: none stored"),
        (lambda entry, best, other: nudge(best, "parameters", -1), "parameters"),
        (lambda entry, best, other: nudge(other, "validation_score", 1e-10), "validation_score"),
        (lambda entry, best, other: other.update(status="failed"), "status"),
        (lambda entry, best, other: nudge(entry["model"], "version", 1), "model.version"),
    ],
)
def test_an_edit_with_a_new_checksum_is_caught_by_the_run(desk, change, named):
    def edit(entry):
        runs = [run for run in entry["runs"] if (run["task"], run["seed"]) == ("dyck", 1)]
        change(entry, *sorted(runs, key=lambda run: "metrics" not in run))

    desk.add("--model", "gru")
    desk.forge("gru", edit)
    ran = desk.cli("leaderboard", "verify", *ONE)
    assert ran.code == 1
    assert f"  {named}" in ran.out


def test_another_machine_is_named_and_a_tolerance_allows_for_it(desk):
    def elsewhere(entry):
        entry["environments"][0]["torch"] = "1.0"
        nudge(entry["runs"][-1], "validation_score", 1e-5)

    desk.add("--model", "gru")
    desk.forge("gru", elsewhere)
    assert "torch: '1.0' stored" in desk.cli("leaderboard", "verify", *ONE).out
    ran = desk.cli("leaderboard", "verify", *ONE, "--tolerance", 1e-4)
    assert ran.code == 0
    assert "though the environment differs" in ran.out


@pytest.mark.parametrize("name", ["./trap.py:Trap", "trap:Trap"])
def test_an_entry_runs_no_code(desk, name, monkeypatch):
    Path("trap.py").write_text("from pathlib import Path\nPath('ran').touch()\n")
    monkeypatch.syspath_prepend(Path.cwd())
    desk.change_results("gru-*", lambda result: result["model"].update(name=name))
    assert desk.add().code == desk.cli("leaderboard", "build").code == 0
    ran = desk.cli("leaderboard", "verify", "--entry", "Trap", "--entry", "uniform", "--seed", 0)
    assert ran.code == 2
    assert "--allow-code" in ran.err
    assert "2 of 2 runs match within 1e-12; entries not verified: 1" in ran.out
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 3', '"format": 4', "newer langbench"),
        ('"seed": 0', '"seed": 0, "seed": 1', "twice"),
        ('"status": "ok"', '"status": "fine"', "runs.0.status"),
        ('"runs": [', '"runs": [[', "line"),
    ],
)
def test_a_damaged_entry_is_named(desk, old, new, message):
    desk.add("--model", "gru")
    path = desk.board / "entries" / "gru.json"
    path.write_text(path.read_text().replace(old, new, 1))
    ran = desk.cli("leaderboard", "build")
    assert ran.code == 2
    assert str(path) in ran.err
    assert message in ran.err
