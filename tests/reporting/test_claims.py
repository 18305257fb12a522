"""What a table or a figure leads its reader to believe."""

from itertools import product
from pathlib import Path

import pytest

import langbench
from langbench.reporting import charts, report
from langbench.reporting.names import Names
from langbench.reporting.quantities import bounds
from langbench.reporting.ranking import Ranking
from langbench.reporting.view import View, load_tasks
from reporting.stored import climbed, put, row, table
from support import small


@pytest.mark.parametrize(
    ("metric", "seeds", "bold"),
    [
        ("recognition_accuracy", {"a": [0.99, 1, 0.98], "b": [0.6, 0.61, 0.62]}, "a"),
        ("recognition_accuracy", {"a": [0.99, 1, 0.98], "b": [1, 0.97, 0.98], "c": [0.5] * 3}, "ab"),
        ("recognition_accuracy", {"a": [0.52, 0.5, 0.51], "b": [0.4, 0.41, 0.4]}, ""),  # chance
        ("recognition_accuracy", {"a": [1] * 3, "b": [1] * 3}, ""),
        ("recognition_accuracy", {"a": [0.8, 0.82, 0.81], "b": [0.6] * 3, "ngram": [0.8]}, ""),
        ("recognition_accuracy", {"a": [0.8] * 3, "b": [0.6] * 3, "shortcut": [0.9] * 3}, ""),
        ("recognition_accuracy", {"a": [1], "b": [0.6]}, ""),  # one seed may be luck
        ("solved", {"a": [1, 0.998, 1], "b": [1, 0.54, 0.94], "c": [0.2] * 3}, "a"),  # b has one lucky seed
        ("solved", {"a": [1, 0, 0], "b": [0] * 3}, ""),
        ("answer_accuracy", {"a": [0.21] * 3, "b": [0.2] * 3}, ""),  # nothing says what guessing gets
        ("answer_accuracy", {"a": [0.9] * 3, "uniform": [0.2]}, "a"),
        ("reach", {"a": [1280, 640, 320], "b": [40] * 3}, "a"),
        ("reach", {"a": [1280, 1280, 0], "b": [40] * 3}, ""),
        ("reach", {"a": [1280] * 9 + [0], "b": [10] * 10}, "a"),
        ("reach", {"a": [2560, 40, 40, 40, 40], "b": [80] * 5}, ""),  # a's mean is one lucky seed's
        ("solved", {"a": [1] * 9 + [0], "b": [0] * 10, "ngram": [0]}, "a"),
        ("reach", {"a": [10] * 3, "b": [0] * 3}, ""),  # short of the training lengths
        ("max_tv", {"a": [0.01, 0.02, 0.01], "b": [0.1, 0.3, 0.6], "c": [0.9] * 3}, "a"),  # b ties by its spread alone
    ],
)
def test_bold(tmp_path, metric, seeds, bold):
    split = "ladder" if metric == "reach" else "short"
    for name, values in seeds.items():
        for seed, value in enumerate(values):
            put(tmp_path, name, seed, rows=[row(metric, value, split=split)])
    (task,), _ = load_tasks([tmp_path], View(), breakdowns=False)
    ranking = Ranking(task, (metric, split, None), "lower" if metric == "max_tv" else "higher")
    assert "".join(sorted(group.label for group in ranking.leaders)) == bold


@pytest.mark.parametrize(("above_chance", "is_bold"), [(0.0, False), (0.9, True)])
def test_a_lower_kl_is_bold_only_for_a_model_that_beats_chance(cli, undrawn, above_chance, is_bold):
    for (name, kl), seed in product({"a": 0.1, "b": 0.2}.items(), range(3)):
        put("results", name, seed, kl, rows=[row("scaled_accuracy", above_chance + (seed - 1) / 100)])
    assert cli("report", "results").code == 0
    assert ("**0.1**" in Path("report/tables/kl_per_token.md").read_text()) == is_bold


def test_every_seed_is_shown_and_an_interval_stays_within_0_and_1(cli, undrawn):
    for seed, value in enumerate([1, 0.25, 1]):
        put("results", seed=seed, rows=[row(name, value) for name in ("solved", "saturated_recognition_accuracy")])
    assert cli("report", "results").code == 0
    for name in "solved", "dyck--solved":
        assert "0.75 (1, 0.25, 1)" in Path(f"report/tables/{name}.md").read_text()
        assert "$(1,$ $0.25,$ $1)$" in Path(f"report/tables/{name}.tex").read_text()
    assert "0.75<small>1, 0.25, 1</small>" in Path("report/index.html").read_text()
    assert [table("solved")[0][f"dyck {end}"] for end in ("low", "high")] == ["0.0", "1.0"]
    pooled = langbench.load_results("results", pooled=True).query("metric != 'kl_per_token'")
    assert pooled[["low", "high"]].to_numpy().tolist() == [[0, 1]] * 2


def test_the_bounds_hold_for_every_built_in_metric():
    result = langbench.evaluate(langbench.language("dyck"), "uniform", protocol=small(5))
    values = [(line["name"], line["value"]) for line in result.metrics if line["value"] is not None]
    assert {name for name, _ in values if bounds(name) == (0, 1)} >= {"member_recall", "next_set_by_position", "max_tv"}
    assert [(name, value) for name, value in values if not bounds(name)[0] <= value <= bounds(name)[1]] == []


@pytest.fixture
def drawn(monkeypatch):
    found = []
    monkeypatch.setattr(report, "draw", lambda chart: found.append(chart) or {"png": b"", "pdf": b""})
    return found


def test_a_colour_stays_with_its_model_in_every_figure_of_every_report(cli, drawn):
    for name in "lstm", "mine":
        climbed("few", name, 0, 40)
    for name, language in product(("a", "gru", "lstm", "mine"), ("dyck", "parity")):
        climbed("many", name, 0, 80, language__name=language)
    climbed("many", "lstm", 0, 80, model__options__layers=2)
    assert (cli("report", "few").code, cli("report", "many", "--name", "mine=ours").code) == (0, 0)
    lines = [line for chart in drawn for panel in getattr(chart, "charts", [chart]) for line in panel.lines]
    styles = {(line.label.replace("ours", "mine"), line.style["color"], line.style["linestyle"]) for line in lines}
    assert sorted(label for label, _, _ in styles) == ["a", "gru", "lstm", "lstm layers=2", "mine"]
    assert len({style[1:] for style in styles}) == 5


def test_the_panel_has_every_task_and_every_seed(cli, drawn):
    for language, seed in product(("dyck", "parity"), range(2)):
        climbed("results", "lstm", seed, 40 << seed, language__name=language, language__options={})
    assert cli("report", "results", "--name", "parity=Parity").code == 0
    assert {"solved_by_length.pdf", "kl_by_length.pdf"} <= {path.name for path in Path("report/figures").iterdir()}
    figure = charts.grid_figure(drawn[0])
    assert [panel.get_title("left") for panel in figure.axes] == ["dyck", "Parity"]
    for panel in figure.axes:
        assert [line.get_xdata()[-1] for line in panel.lines] == pytest.approx([40, 80], rel=0.15)
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["lstm", "training lengths"]
    assert (figure.get_supxlabel(), figure.get_supylabel()) == ("Length of the string", "Share of strings solved")


@pytest.mark.parametrize(
    ("ours", "theirs", "counts", "p", "verdict"),
    [
        ([1280, 80, 160], [10] * 3, ("3 of 3 (0.29 to 1)", "0 of 3"), 0.1, "first is better in every seed, but"),
        ([1280, 80, 160, 80, 80], [10] * 5, ("5 of 5", "0 of 5 (0 to 0.52)"), 2 / 252, "first is better"),
        ([1280, 1280, 1280, 1280, 10], [10, 10, 10, 10, 1280], ("4 of 5", "1 of 5"), 52 / 252, "tie"),
        ([1280, 10, 10, 10, 10], [20] * 5, ("1 of 5", "0 of 5"), 12 / 252, "second is better"),
    ],
)
def test_seeds_that_succeed_or_fail_are_counted(cli, undrawn, ours, theirs, counts, p, verdict):
    for name, reaches in ("a", ours), ("b", theirs):
        for seed, reach in enumerate(reaches):
            climbed("results", name, seed, reach)
    assert cli("report", "results").code == 0
    for name in "reach--seeds.md", "dyck--reach.md":
        assert all(count in Path("report/tables", name).read_text() for count in counts)
    [pair] = table("dyck--reach--pairs")
    assert (float(pair["p"]), pair["verdict"][:34]) == (pytest.approx(p), verdict)


def test_seeds_that_all_solve_a_task_get_an_interval_with_a_width(cli):
    for seed in range(3):
        put("results", seed=seed, rows=[row("solved", 1.0)])
    pooled = langbench.load_results("results", pooled=True).query("metric == 'solved'")
    assert pooled[["low", "high"]].to_numpy().tolist() == [[pytest.approx(0.025 ** (1 / 3)), 1]]


def test_a_display_name_does_not_change_what_is_bold(tmp_path):
    for name, values in {"a": [0.5, 0.75, 1], "b": [0.75] * 3, "c": [0.55] * 3}.items():
        for seed, value in enumerate(values):
            put(tmp_path, name, seed, rows=[row("solved", value)])
    found = []
    for names in {}, {"a": "z"}:
        (task,), _ = load_tasks([tmp_path], View(names=Names(names)), breakdowns=False)
        found.append({group.model["name"] for group in Ranking(task, ("solved", "short", None), "higher").leaders})
    assert found[0] == found[1]


def test_a_shared_budget_is_in_the_note_and_rounding_error_is_0(cli, undrawn):
    for name in "lstm", "gru":
        put("results", name, model__options={"parameters": 20000}, rows=[row("scaled_accuracy", -3.24e-18)])
    put("results", "uniform")
    assert cli("report", "results", "--metric", "scaled_accuracy").code == 0
    text = Path("report/tables/scaled_accuracy.md").read_text()
    assert ("| lstm | 0 |" in text, text.count("parameters=20000")) == (True, 1)


def test_no_two_models_share_a_colour_and_an_unswept_width_is_not_drawn(cli, drawn):
    names = ["mamba3", "rwkv7", "hybrid", *(f"layer{n}" for n in range(9))]
    for width, name in enumerate(names, 1):
        climbed("results", name, 0, 40, model__hidden_size=width)
    assert cli("report", "results").code == 0
    assert len({line.style["color"] for line in drawn[0].charts[0].lines}) == len(names)
    assert not list(Path("report/figures").glob("*width*"))


@pytest.mark.parametrize("key", ["model.layers", "train.lr", "language.k"])
def test_each_metric_against_a_swept_setting(cli, drawn, key):
    kind, _, option = key.partition(".")
    for (name, gain), x, seed in product({"lstm": 1, "gru": 2}.items(), (1, 2, 4), (0, 1)):
        changes = {f"{kind}__{option}" if kind == "train" else f"{kind}__options__{option}": x}
        changes |= {"language__fingerprint": str(x)} if kind == "language" else {}
        climbed("results", name, seed, 10 * x * gain, kl=gain / x + seed, **changes)
    assert cli("report", "results", "--x", key).code == 0
    reach, kl = ({line.label: line.pieces[0] for line in c.lines} for c in drawn if getattr(c, "x_label", "") == key)
    assert [spot[:2] for spot in reach["gru"]] == [(1, 20), (2, 40), (4, 80)]
    assert kl["lstm"] == [(1, 1.5, 1, 2), (2, 1, 0.5, 1.5), (4, 0.75, 0.25, 1.25)]
    assert Path(f"report/figures/dyck--reach_by_{option}.pdf").exists()


@pytest.mark.parametrize(("key", "message"), [("lr", "train.lr"), ("train.lr", "more than one value")])
def test_a_setting_that_was_not_swept_is_refused(cli, undrawn, key, message):
    put("results")
    refused = cli("report", "results", "--x", key)
    assert (refused.code, message in refused.err, Path("report").exists()) == (2, True, False)


def test_a_swept_null_is_drawn_and_bins_make_no_other_task(cli, drawn):
    for strings in 100, None:
        put("results", train__strings=strings, protocol__bins=strings)
    assert cli("report", "results", "--x", "train.strings").code == 0
    assert (drawn[-1].categories, len(table("kl_per_token")[0])) == (["100", "null"], 6)
