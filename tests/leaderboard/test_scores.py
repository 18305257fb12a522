import csv
import json
import math
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import langbench
from langbench.cli import output
from langbench.leaderboard.board import open_board
from langbench.leaderboard.entries import Entry
from langbench.leaderboard.from_suite import rules_of
from langbench.leaderboard.scales import AccuracyScale, KLScale, ReachScale, SolvedScale
from langbench.leaderboard.scores import open_tasks, ranked_learners
from langbench.tasks.prefixes import guessed_share
from langbench.tasks.protocol import protocol_settings
from langbench.tasks.task import Task
from support import run_in

TABLE = "ngram n=2 forbidden=0"
SUITE = {
    "languages": ["tomita1", "parity", {"name": "ngram", "n": 2, "forbidden": 0}],
    "models": ["compiled_rnn", "uniform", "ngram"],
    "protocol": {
        "train_length": 10,
        "validation_strings": 20,
        "search": 500,
        "ladder": {"first": 5, "top": 40, "strings": 20},
        "splits": {"natural": None, "short": None, "long": {"strings": 20, "lengths": [11, 20]}},
    },
    "train": {"name": "guided", "tokens": 30_000},
    "trials": [{"lr": 0.03}, {"lr": 1e-5}],
    "metrics": ["reach", "kl_per_token"],
    "theory": [{"tasks": ["parity"], "cannot": ["ngram"], "why": "It sees two symbols."}],
}
BOARD = Path("leaderboards/climb")


@pytest.fixture(scope="module")
def climbed(tmp_path_factory):
    """A folder with climb.yaml, its results and its board."""
    folder = tmp_path_factory.mktemp("climbed")
    (folder / "climb.yaml").write_text(yaml.safe_dump(SUITE, sort_keys=False))
    commands = "run suite=climb.yaml hydra/launcher=basic", "leaderboard add results --suite climb.yaml"
    run_in(folder, *map(str.split, commands))
    return folder


@pytest.fixture
def board(cli, climbed, tmp_path):
    shutil.copytree(climbed, tmp_path, dirs_exist_ok=True)
    return open_board(BOARD)


@pytest.mark.parametrize(("reach", "score"), [(0, 0), (20, 0), (40, 1 / 6), (160, 1 / 2), (1280, 1)])
def test_reach_scores_the_share_of_rungs_passed(reach, score):
    assert ReachScale(metric="reach", split="ladder", rungs=[40, 80, 160, 320, 640, 1280]).score(reach) == score


def test_a_rung_scores_the_way_from_guessing_to_1():
    scale = SolvedScale(metric="reach", split="ladder", rungs=[40, 80, 160, 320], guessed=[0.2] * 4)
    assert scale.mean({20: 1, 40: 1, 80: 0.6, 160: 0.1}) == pytest.approx((1 + 0.5) / 4)


def test_guessing_is_giving_the_commonest_answer():
    task = Task.of(langbench.language("modular_arithmetic_simple"), protocol_settings("default"))
    answers = Counter(string[-1] for string in task.rung(40))
    assert guessed_share(task.language, task.rung(40)) == max(answers.values()) / answers.total() >= 1 / 5
    for name in "parity", "anbn":
        task = Task.of(langbench.language(name), protocol_settings("default"))
        assert guessed_share(task.language, task.rung(40)) == 0


@given(st.floats(1e-6, 10), st.floats(-2, 5))
def test_kl_scores_a_third_for_each_factor_of_ten(uniform, tens):
    scale = KLScale(metric="kl_per_token", split="long", uniform=uniform)
    assert scale.score(uniform / 10**tens) == pytest.approx(min(1, max(0, tens / 3)), abs=1e-9)
    assert [scale.score(kl) for kl in (math.inf, 0.0, -1e-17)] == [0, 1, 1]


@pytest.mark.parametrize("uniform", [0, 1e-17])
def test_nothing_scores_where_uniform_guessing_is_exact(uniform):
    assert KLScale(metric="kl_per_token", split="long", uniform=uniform).score(-1e-16) == 0


@pytest.mark.parametrize(("chance", "accuracy", "score"), [(0.5, 0.3, 0), (0.5, 0.75, 0.5), (0.2, 1, 1), (1, 1, 0)])
def test_an_accuracy_scores_the_share_of_the_way_from_chance_to_1(chance, accuracy, score):
    assert AccuracyScale(metric="answer_accuracy", split="long", chance=chance).score(accuracy) == score


@pytest.mark.parametrize(
    ("language", "metric", "chance"),
    [
        ("parity", "recognition_accuracy", 1 / 2),
        ("parity", "scaled_accuracy", 0),
        ("parity", "per_answer_accuracy", 1 / 2),
        ("parity", "answer_accuracy", 1 / 2**6),  # each prefix of five bits asks whether the string may end
        ("boolean_eval", "answer_accuracy", 1 / 2),
        ("modular_arithmetic_simple", "per_answer_accuracy", 1 / 5),
        ("{name: dyck, k: 4}", "bracket_closing", 1 / 4),
        ("boolean_eval", "syntax_accuracy", 0),
        ("{name: ngram, n: 2, forbidden: 0}", "next_set_accuracy", 1),
    ],
)
def test_chance_is_what_a_guess_among_the_choices_gets(tmp_path, language, metric, chance):
    protocol = "{validation_strings: 9, splits: {natural: null, short: null, long: {lengths: [5, 5], strings: 9}}}"
    (path := tmp_path / "one.yaml").write_text(
        f"{{languages: [{language}], models: [uniform], metrics: [{metric}], protocol: {protocol}}}"
    )
    [scale] = rules_of(str(path)).scales.values()
    assert (scale.metric, scale.chance) == (metric, pytest.approx(chance))


def test_a_metric_with_no_scale_orders_each_task_and_gives_no_place(desk):
    suite = Path("tiny.yaml").read_text().replace("recognition_accuracy", "illegal_mass")
    Path("tiny.yaml").write_text(suite + "ranking: {metric: illegal_mass, split: long}")

    def change(result):
        value = {"uniform": 0.5, "ngram": 0.25, "gru": 0.125, "oracle": 0.0}[result["model"]["name"]]
        result["metrics"] = [{"name": "illegal_mass", "split": "long", "value": value}]
        result["info"]["metric_versions"] = {"illegal_mass": 1}

    desk.change_results("*", change)
    desk.change_results("gru-2-1-*", lambda result: result.update(status="failed", reason="a bug", metrics=[]))
    assert "no overall score and no place" in " ".join(desk.add().out.split())

    def shown(*words):
        return list(csv.reader(desk.cli("leaderboard", "show", "tiny", "--format", "csv", *words).out.splitlines()))

    assert shown()[0] == ["model", "dyck k=1 m=2", "dyck", "kind", "notes"]
    for task, order in ("dyck k=1 m=2", ["gru", "ngram", "uniform"]), ("dyck", ["ngram", "uniform", "gru"]):
        assert [line[0].split()[0] for line in shown("--task", task)[2:]] == order
    assert {row["score"] for row in csv.DictReader((desk.board / "scores.csv").read_text().splitlines())} == {""}


def test_the_rules_say_where_only_answers_are_judged(tmp_path):
    (path := tmp_path / "two.yaml").write_text("{languages: [anbn, recall], models: [uniform], metrics: [reach]}")
    assert [scale.only_answers for scale in rules_of(str(path)).scales.values()] == [False, True]


def test_classifiers_are_ranked_by_accuracy(tmp_path):
    (path := tmp_path / "yes.yaml").write_text("{languages: [parity], models: [gru], train: {objective: classify}}")
    assert rules_of(str(path)).ranked("parity").metric == "recognition_accuracy"


def test_models_with_no_rate_run_once(board):
    assert len(list(Path("results").glob("*/result.json"))) == 9
    assert [len(entry.runs) for entry in board.entries()] == [3, 3, 3]


def test_each_task_gets_the_scale_that_suits_it(board):
    scales = board.rules.scales
    assert scales["tomita1"].rungs == scales["parity"].rungs == [10, 20, 40]
    [uniform] = [entry for entry in board.entries() if entry.name == "uniform"]
    assert scales[TABLE].uniform == uniform.chosen(TABLE)[0].row(board.rules.ranked(TABLE))["value"]


def test_a_score_is_the_mean_of_its_rows_and_no_other_entry_moves_it(board):
    rows = list(csv.DictReader((BOARD / "scores.csv").read_text().splitlines()))
    own = {(row["task"], row["metric"]): row for row in rows if row["model"] == "ngram"}
    kl, uniform = float(own[TABLE, "kl_per_token"]["value"]), board.rules.scales[TABLE].uniform
    [parity] = Path("results").glob("parity-ngram-*/result.json")
    rungs = json.loads(parity.read_text())["info"]["ladder"]["rungs"]
    by_task = [
        1,
        sum(rung["solved"] for rung in rungs if rung["length"] >= 10) / 3,
        min(1, math.log10(uniform / kl) / 3),
    ]
    assert [float(own[task, "reach"]["score"]) for task in board.rules.tasks] == pytest.approx(by_task)
    first, last = ranked_learners(board.entries(), board.rules)
    assert (first.entry.name, first.place, first.score) == ("ngram", 1, pytest.approx(sum(by_task) / 3))
    assert (last.entry.name, last.place, last.score) == ("uniform", None, 0)
    twin = first.entry.model_copy(update={"name": "twin"})
    found = ranked_learners([twin, first.entry], board.rules)
    assert [(each.place, each.score) for each in found] == [(1, first.score)] * 2


def test_the_card_has_references_first_with_proofs_theory_and_open_tasks(board):
    assert open_tasks(board.entries(), board.rules) == ["parity"]
    header, _, reference, best, *_ = (line for line in (BOARD / "README.md").read_text().splitlines() if "|" in line)
    assert f"| tomita1 | parity (open) | {TABLE} |" in header
    assert reference.startswith("| compiled_rnn (reference) |  |  | 1.00<br><sub>proved</sub> |")
    assert best.endswith("| **1.00**<br><sub>1 proved</sub> | 0.03<br><sub>theory: cannot</sub> | **1.00** |")
    assert "It sees two symbols." in (BOARD / "index.html").read_text()


def test_show_prints_each_format(cli, board):
    assert "(open)" in cli("leaderboard", "show", "climb").out
    assert "It sees two symbols." in " ".join(cli("leaderboard", "show", BOARD, "--task", "parity").out.split())
    assert r"\toprule" in cli("leaderboard", "show", "climb", "--format", "latex").out
    rows = csv.DictReader(cli("leaderboard", "show", "climb", "--format", "csv").out.splitlines())
    assert [row["tomita1"] for row in rows] == ["1.00", "1.00", "0.00"]
    for words in ["climb", "--task", "none"], ["climb", "--format", "pdf"], ["nowhere"]:
        assert cli("leaderboard", "show", *words).code == 2


def test_latex_breaks_a_task_s_name_between_words(cli):
    text = cli("leaderboard", "show", "memory", "--format", "latex").out
    assert r"concentration=\penalty200{}0.2" in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no pdflatex")
def test_the_largest_official_tables_fit_a_page(cli):
    tasks = [], ["--task", "word_problem group=S3"]
    tables = (cli("leaderboard", "show", "state_tracking", "--format", "latex", *task).out for task in tasks)
    body = "".join(rf"\begin{{table}}{table}\caption{{A}}\end{{table}}" for table in tables)
    Path("a.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    )
    done = subprocess.run(["pdflatex", "-halt-on-error", "-draftmode", "a.tex"], capture_output=True, input=b"")
    assert done.returncode == 0, done.stdout[-600:]
    assert b"Float too large" not in done.stdout
    assert b"Overfull" not in done.stdout


def test_a_task_s_table_gives_theory_only_for_the_models_in_it(cli, board):
    assert (
        "Theory for ngram: It sees" in cli("leaderboard", "show", BOARD, "--task", "parity", "--format", "markdown").out
    )
    (BOARD / "entries" / "ngram.json").unlink()
    assert "Theory for" not in cli("leaderboard", "show", BOARD, "--task", "parity", "--format", "markdown").out


def test_among_equal_scores_the_longer_reach_comes_first(cli):
    task = "word_problem group=A5 generators=2"
    table = cli("leaderboard", "show", "state_tracking", "--task", task, "--format", "csv").out
    rows = {row["model"]: row for row in csv.DictReader(table.splitlines())}
    assert rows["transformer"]["score"] == rows["shortcut (surface)"]["score"]
    assert list(rows).index("transformer") < list(rows).index("shortcut (surface)")


@pytest.mark.parametrize("task", ["dyck", "anbn", "boolean_eval"])
def test_csv_rounds_every_score_and_no_mean(cli, task):
    table = cli("leaderboard", "show", "core", "--task", task, "--format", "csv").out
    rows = [row for row in csv.DictReader(table.splitlines()) if row["kind"] == "learners"]
    assert {len(row["score"]) for row in rows} == {len("0.00")}
    assert min(len(row["kl per token, long"]) for row in rows) > 10


def test_a_tasks_caption_explains_the_metric_that_ranks_it(cli):
    reach, kl = (
        cli("leaderboard", "show", "memory", "--task", task, "--format", "latex").out
        for task in ("recall", "in_context_ngram symbols=8 concentration=0.2")
    )
    assert ("Reach is" in reach, "Reach is" in kl, "KL is in nats" in kl) == (True, False, True)


def test_the_ranking_says_when_rungs_differ_in_worth(cli):
    memory, core = (cli("leaderboard", "show", name, "--format", "latex").out for name in ("memory", "core"))
    assert "worth 1/4 on recall, 1/6 on" in memory
    assert "worth" not in core


def test_a_narrow_terminal_breaks_no_number(cli, board, monkeypatch):
    def numbers():
        return sorted(re.findall(r"\d[\d.e+-]*", cli("leaderboard", "show", "climb", "--task", TABLE).out))

    wide = numbers()
    monkeypatch.setattr(output, "PIPE_WIDTH", 50)
    assert numbers() == wide


def test_a_correction_of_theory_costs_no_entry_but_a_new_scale_does(cli, board):
    board.rules.model_copy(update={"theory": []}).save(BOARD / "suite.json")
    assert cli("leaderboard", "build").code == 0
    assert "It sees two symbols." not in (BOARD / "index.html").read_text()
    scales = board.rules.scales | {"parity": board.rules.scales["parity"].model_copy(update={"rungs": [5, 10, 20]})}
    board.rules.model_copy(update={"scales": scales}).save(BOARD / "suite.json")
    assert "under other settings" in cli("leaderboard", "build").err


def test_a_ladder_that_ended_early_is_not_shown_as_a_plain_failure(cli, board):
    forge("ngram", "parity", stopped="at 20, out of memory")
    assert "(stopped early)" in cli("leaderboard", "show", "climb").out
    table = cli("leaderboard", "show", "climb", "--task", "parity").out
    assert "ngram was stopped at 20, out of memory" in " ".join(table.split())


def forge(name, task, **changes):
    path = BOARD / "entries" / f"{name}.json"
    data = {key: value for key, value in json.loads(path.read_text()).items() if key not in ("format", "checksum")}
    next(run for run in data["runs"] if run["task"] == task and "metrics" in run).update(changes)
    Entry.of(data).save(path)


@pytest.mark.parametrize(
    "claim",
    [{"proof": {"verdict": "proved", "by": by}} for by in ("search", "prover")] + [{"tokens_to_solve": 5}],
    ids=["search", "prover", "tokens"],
)
def test_verify_finds_a_false_claim(cli, board, claim):
    forge("ngram", "parity", **claim)
    assert cli("leaderboard", "verify", BOARD, "--entry", "ngram", "--task", "tomita1").code == 0
    ran = cli("leaderboard", "verify", BOARD, "--entry", "ngram", "--task", "parity")
    assert (ran.code, f"  {next(iter(claim))}: " in ran.out) == (1, True)


def test_a_proof_beside_a_result_is_entered_and_verified(cli):
    changes = {"languages": ["tomita1"], "trials": [{"lr": 0.03, "tokens": 50_000}], "theory": []}
    Path("one.yaml").write_text(yaml.safe_dump(SUITE | changes))
    assert cli("run", "suite=one.yaml", "model=rnn", "model.hidden_size=4", "hydra/launcher=basic").code == 0
    assert cli("prove", "results").code == 0
    assert cli("leaderboard", "add", "results", "--suite", "one.yaml").code == 0
    card = Path("leaderboards/one/README.md").read_text()
    assert re.search(r"solved at 0\.0\d+ M.*1 proved", card)
    assert cli("leaderboard", "verify").code == 0

    [path] = Path("results").glob("*/proof/proof.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"threshold": 0.4}))
    assert "another language or threshold" in cli("leaderboard", "add", "results", "--suite", "one.yaml").err


def test_a_claim_about_no_task_is_refused(cli, board):
    Path("slip.yaml").write_text(yaml.safe_dump(SUITE | {"theory": [{"tasks": ["party"], "why": ""}]}))
    assert "suite.theory: there is no task 'party'" in cli("leaderboard", "add", "results", "--suite", "slip.yaml").err
