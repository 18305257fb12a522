"""The official entries agree with what the field knows."""

import csv
import json
import re
from functools import cache
from statistics import fmean, median

import pytest

import langbench
from langbench.automata import classify
from langbench.leaderboard.board import official_boards, open_board
from langbench.leaderboard.from_suite import rules_of
from langbench.leaderboard.outputs import stale
from langbench.leaderboard.rules import Column
from langbench.leaderboard.scores import open_tasks, ranked_learners, shown_weights, task_score
from langbench.loading.trust import loads
from langbench.runs.suites import load_suite
from support import ROOT

BOARDS = "core", "state_tracking", "memory"
ARITHMETIC, S3, A5 = "modular_arithmetic_simple", "word_problem group=S3", "word_problem group=A5 generators=2"
SURFACE = {"uniform", "ngram", "shortcut"}
CONTROL, DELTA = "torch.nn:LSTM (control)", "gated_deltanet negative_eigenvalues=true"
HYBRID = "hybrid gated_deltanet+transformer"
NO_POSITIONS, STICK_BREAKING = (f"transformer convolution=4 positions={kind}" for kind in ("none", "stick_breaking"))
TRANSFORMERS = "transformer", NO_POSITIONS, STICK_BREAKING


@cache
def opened(name):
    board = open_board(ROOT / "leaderboards" / name)
    return board.rules, {entry.name: entry for entry in board.entries()}


def reaches(board, model, task):
    rules, entries = opened(board)
    return [run.row(rules.ranked(task))["value"] for run in entries[model].chosen(task)]


def score(board, model, task):
    rules, entries = opened(board)
    return task_score(entries[model], task, rules)


def kl_on_short(board, model, task):
    column = Column(metric="kl_per_token", split="short", better="lower")
    return fmean(run.row(column)["value"] for run in opened(board)[1][model].chosen(task))


def test_they_are_the_ones_in_the_package():
    assert official_boards() == {name: ROOT / "leaderboards" / name for name in BOARDS}


@pytest.mark.parametrize("name", BOARDS)
def test_the_built_files_are_up_to_date(name):
    assert stale(open_board(ROOT / "leaderboards" / name)) == []


@pytest.mark.parametrize("name", BOARDS)
def test_the_rules_are_those_of_the_suite_today(name):
    def rounded(rules):  # the last digits of uniform guessing's KL depend on the machine
        return json.loads(json.dumps(rules.contents()), parse_float=lambda text: f"{float(text):.9g}")

    assert rounded(opened(name)[0]) == rounded(rules_of(name))


@pytest.mark.parametrize("name", BOARDS)
def test_every_model_of_the_suite_has_an_entry(name):
    def entries_for(model):
        found = (entry for entry in entries.values() if entry.model.name == model["name"])
        made = langbench.model(model["name"], **{key: value for key, value in model.items() if key != "name"})
        return [e.name for e in found if all(getattr(made, k, v) == v for k, v in own_options(e).items())]

    def own_options(entry):
        return {key: value for key, value in entry.model.options.items() if key not in ("parameters", "mlp")}

    entries = opened(name)[1]
    found = list(map(entries_for, load_suite(name).models))
    submitted = {label for label, entry in entries.items() if any(loads("model", entry.model.name, {}))}
    assert sorted(found) == [[label] for label in sorted(entries.keys() - submitted)]


@pytest.mark.parametrize("name", BOARDS)
def test_theory_names_only_entries(name):
    rules, entries = opened(name)
    assert {model for claim in rules.theory for model in (*claim.can, *claim.cannot)} <= entries.keys()


@pytest.mark.parametrize("name", BOARDS)
def test_a_board_keeps_just_the_weights_behind_its_successes(name):
    rules, entries = opened(name)
    files = list((ROOT / "leaderboards" / name / "weights").iterdir())
    assert {path.stem for path in files} == {one for entry in entries.values() for one in shown_weights(entry, rules)}
    assert sum(path.stat().st_size for path in files) < 10**7 / len(BOARDS)


def test_an_official_network_scores_what_its_entry_says(cli):
    ran = cli("leaderboard", "verify", "core", "--entry", CONTROL, "--task", "anbn", "--seed", 0)
    assert (ran.code, "1 of 1 runs match within 1e-05" in ran.out) == (0, True)


def test_the_control_is_trusted_only_as_it_is():
    assert list(loads("model", "torch.nn:LSTM", {"weights": "other.safetensors"}))
    assert list(loads("model", "torch.nn:Module", {}))


@pytest.mark.parametrize("name", BOARDS)
def test_a_framed_learner_solves_each_task(name):
    rules, entries = opened(name)
    assert open_tasks([entry for entry in entries.values() if "mlp" in entry.model.searched], rules) == []


@pytest.mark.parametrize("name", BOARDS)
def test_no_run_that_counts_has_failed(name):
    rules, entries = opened(name)
    runs = [run for entry in entries.values() for task in rules.tasks for run in entry.chosen(task)]
    assert "failed" not in {run.status for run in runs}


def test_the_readme_quotes_them():
    rows = re.findall(r"^\| \[`(\w+)`\]\(leaderboards/\w+\) \| (.*) \|$", (ROOT / "README.md").read_text("utf-8"), re.M)
    assert {board for board, _ in rows} == set(BOARDS)
    for board, cells in rows:
        task, *pairs = cells.replace("`", "").replace("≥", "").split(" | ")
        for model, quoted in zip(pairs[::2], pairs[1::2], strict=True):
            assert reaches(board, model, task) == json.loads(f"[{quoted}]")


@pytest.mark.parametrize("name", BOARDS)
def test_a_reference_has_the_full_score_on_every_task(name):
    assert {score(name, "oracle", task) for task in opened(name)[0].tasks} == {1}


def test_the_lstm_counts_further_than_the_gru():
    lstm, control, gru = (reaches("core", model, "anbn") for model in ("lstm", CONTROL, "gru"))
    assert min(lstm + control) > max(gru) == 40
    assert median(lstm) == median(control) == 1280


@pytest.mark.parametrize("task", ["parity", ARITHMETIC, S3, A5])
def test_gated_cells_track_states_and_transformers_do_not(task):
    assert median(reaches("state_tracking", CONTROL, task)) == min(reaches("state_tracking", "gru", task)) == 1280
    assert max(reach for model in TRANSFORMERS for reach in reaches("state_tracking", model, task)) < 40


def test_negative_eigenvalues_carry_parity_beyond_the_training_lengths():
    signed, positive = (reaches("state_tracking", model, "parity") for model in (DELTA, "gated_deltanet"))
    assert min(signed) >= 40 > max(positive)
    assert median(signed) > 40


def test_gates_and_attention_both_solve_flip_flop():
    for model in CONTROL, DELTA, "gated_deltanet", "mamba3", "rwkv7", STICK_BREAKING:
        assert median(reaches("state_tracking", model, "flip_flop")) == 1280


def test_attention_wins_recall():
    attention = [reach for model in (NO_POSITIONS, STICK_BREAKING) for reach in reaches("memory", model, "recall")]
    learners = {name for name, entry in opened("memory")[1].items() if not entry.model.reference}
    others = learners - {NO_POSITIONS, STICK_BREAKING, HYBRID}
    assert min(attention) > max(reach for model in others for reach in reaches("memory", model, "recall"))
    matrices = [reach for model in (DELTA, "mamba3", "rwkv7") for reach in reaches("memory", model, "recall")]
    assert min(matrices) > max(reaches("memory", CONTROL, "recall"))


def test_the_hybrid_recalls_better_than_its_recurrence_alone():
    assert score("memory", DELTA, "recall") < score("memory", HYBRID, "recall")


def test_attention_needs_the_order_to_recall_what_was_overwritten():
    ordered, unordered = (reaches("memory", model, "recall overwrite=0.3") for model in (STICK_BREAKING, NO_POSITIONS))
    assert min(ordered) > max(unordered)


@pytest.mark.parametrize("name", BOARDS)
def test_no_surface_learner_is_above_a_network(name):
    rules, entries = opened(name)
    overall = {learner.entry.name: learner.score for learner in ranked_learners(list(entries.values()), rules)}
    networks = [model for model in overall if model not in SURFACE]
    surfaces = SURFACE & overall.keys()
    assert max(overall[model] for model in surfaces) < min(overall[model] for model in networks)
    for task, scale in rules.scales.items():
        best = max(score(name, model, task) for model in surfaces)
        if scale.metric == "reach":
            assert max(reach for model in surfaces for reach in reaches(name, model, task)) < 40
            if task == "flip_flop":  # in a short string, the bit seldom changes back
                assert best < score(name, "transformer", task)  # rotary positions fail on longer strings
                assert best < min(score(name, model, task) for model in networks if model != "transformer") / 2
                assert min(median(reaches(name, model, task)) for model in networks) >= 40
            else:
                assert best <= 0.01  # a share of a rung counts
        else:  # a network may itself learn no more than the surface, as the Elman RNN does of n-grams in context
            surface = min(kl_on_short(name, model, task) for model in surfaces)
            beyond = [model for model in networks if kl_on_short(name, model, task) < 0.9 * surface]
            assert best < min(score(name, model, task) for model in beyond)


@pytest.mark.parametrize("name", BOARDS)
def test_no_model_has_the_full_score_where_theory_says_that_it_cannot(name):
    rules, entries = opened(name)
    for claim in rules.theory:
        models = entries.keys() & claim.cannot
        assert [(model, task) for model in models for task in claim.tasks if score(name, model, task) == 1] == []


def test_the_claims_agree_with_each_languages_algebra():
    rules = opened("state_tracking")[0]
    for label, task in rules.tasks.items():
        found = classify(langbench.language(task.name, **task.options).as_automaton())
        claims = [claim for claim in rules.theory if label in claim.tasks]
        can, cannot = {m for claim in claims for m in claim.can}, {m for claim in claims for m in claim.cannot}
        assert ("gated_deltanet" in can, "mamba3" in can) == (found.star_free, found.star_free)
        assert {model in cannot for model in (*TRANSFORMERS, "mamba3")} == {not found.solvable}


def test_the_heat_map_holds_no_counterexample_against_a_score_of_answers():
    core, memory = ((ROOT / "leaderboards" / name / "index.html").read_text("utf-8") for name in ("core", "memory"))
    assert all(run.wrong_at for run in opened("memory")[1][NO_POSITIONS].chosen("recall"))
    assert [bool(re.search(r">wrong at \d+<", page)) for page in (core, memory)] == [True, False]
    assert ["Wrong at N" in page for page in (core, memory)] == [True, False]


def test_a_cell_opens_to_the_provers_mistake_where_the_search_found_none():
    runs = opened("state_tracking")[1]["gru"].chosen("parity")
    assert not any(run.counterexample for run in runs)
    length, seed = min((run.wrong_at, run.seed) for run in runs if run.wrong_at)
    page = (ROOT / "leaderboards" / "state_tracking" / "index.html").read_text("utf-8")
    assert f"Seed {seed} is wrong after a prefix of length {length}." in page


@pytest.mark.parametrize("name", BOARDS)
def test_the_card_says_that_a_run_may_stop_early(name):
    assert "may stop early" in (ROOT / "leaderboards" / name / "README.md").read_text("utf-8")


def test_the_card_and_the_tables_give_the_shortest_mistake_known(cli):
    runs = opened("core")[1]["lstm"].chosen("dyck")
    assert any(run.wrong_at < run.proof.wrong_at for run in runs)
    table = cli("leaderboard", "show", "core", "--task", "dyck", "--format", "csv").out
    assert f"wrong at {', '.join(str(run.wrong_at) for run in runs)}" in table
    card = (ROOT / "leaderboards" / "core" / "README.md").read_text("utf-8").splitlines()
    shortest = min(run.wrong_at for run in opened("core")[1][CONTROL].chosen("dyck") if run.wrong_at)
    assert f">wrong at {shortest}<" in next(line for line in card if line.startswith(f"| {CONTROL}"))


def test_a_reference_that_cannot_be_built_has_no_score():
    rows = csv.DictReader((ROOT / "leaderboards" / "core" / "scores.csv").read_text("utf-8").splitlines())
    assert {row["score"] for row in rows if row["status"] == "unsupported"} == {""}
