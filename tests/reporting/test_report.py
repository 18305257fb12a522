import errno
import math
import re
import shutil
import subprocess
from html import unescape
from itertools import product
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from scipy import stats

import langbench
from langbench.reporting import charts, escaping, report
from langbench.reporting.view import View, load_tasks
from reporting.stored import GUIDED, STORED, climbed, fail, put, row, sketch, table
from support import small

HOSTILE = "<b>=1+1_&|"


def test_real_runs_give_a_page_figures_and_the_same_rows_in_python(cli):
    results = [
        langbench.evaluate(
            langbench.language("dyck"), name, protocol=small(20), results="results", metrics=["kl_per_token"]
        )
        for name in ("uniform", "oracle")
    ]
    assert cli("report", "results")[:2] == (0, "")
    assert Path("report/figures/dyck--kl_by_length.pdf").read_bytes().startswith(b"%PDF")
    page = Path("report/index.html").read_text()
    assert {link[:14] for link in re.findall(r'(?:src|href)="([^#"][^"]*)"', page)} == {"data:image/png"}
    shown = {line["model"]: (float(line["long 41-200"]), line["kind"][:3]) for line in table("dyck--kl_per_token")}
    assert shown == {"uniform": (results[0].value("kl_per_token", "long"), "sur"), "oracle": (0, "ref")}
    frame = langbench.load_results("results")
    assert sorted(frame.value) == sorted(line["value"] for result in results for line in result.metrics)
    pooled, written = langbench.load_results("results", pooled=True), Path("report/results.csv").read_text()
    assert pooled[written.partition("\n")[0].split(",")].to_csv(index=False, lineterminator="\n") == written


def test_seeds_are_pooled_and_failures_counted(cli, undrawn):
    values = 0.1, 0.2, 0.6
    for seed, value in enumerate(values):
        put("results", seed=seed, kl=value, rows=[row("recognition_accuracy", value), row("entropy", 1.0)])
    fail("results", seed=3, info={})
    put("results", "compiled_rnn", status="unsupported", reason="it needs finite states", metrics=[])
    shutil.copytree("results", "copy")
    assert cli("report", "results", "copy").code == 0
    line = table("dyck--kl_per_token")[0]
    ends = float(line["short 0-40 low"]), float(line["short 0-40 high"])
    assert ends == pytest.approx((0, stats.ttest_1samp(values, 0).confidence_interval().high))  # a KL is not negative
    assert (line["seeds"], line["failed"]) == ("3", "1")
    best = langbench.load_results("results", pooled=True).dropna(subset="best").set_index("metric").best
    assert best.to_dict() == {"kl_per_token": 0.1, "recognition_accuracy": 0.6}
    assert [line["reason"] for line in table("failures")] == ["it diverged", "it needs finite states"]


@pytest.mark.parametrize(
    ("change", "label"),
    [
        ({"train__lr": 0.1}, "train.lr=0.1"),
        ({"model__options__layers": 2}, "lstm layers=2"),
        ({"model__version": 2}, "lstm version=2"),
        ({"model__digest": "abcdef0123456789"}, "digest=abcdef01"),
        ({"limits__states": 5}, "limits.states=5"),
        ({"environment__device": "cuda:1"}, "device=cuda"),
        ({"info__metric_versions": {"kl_per_token": 2}}, "metrics=kl_per_token@2"),
        ({"language__options__m": None, "language__fingerprint": "0"}, "dyck m=null |"),
        ({"language__fingerprint": "ffff"}, "dyck fingerprint=ffff |"),
        ({"protocol__train_length": 9}, "protocol.train_length=9"),
        ({"info__splits__short__digest": "0"}, "test_strings="),
    ],
)
def test_nothing_else_is_pooled_and_the_label_says_why(tmp_path, change, label):
    put(tmp_path)
    put(tmp_path, seed=1, kl=0.7, **change)
    frame = langbench.load_results(tmp_path, pooled=True).set_index("mean")
    assert list(frame.seeds) == [1, 1]
    assert label in f"{frame.language_label[0.7]} | {frame.model_label[0.7]}"


def test_lookalikes_that_share_a_seed_stay_apart(tmp_path):
    for seed, kl in (0, 0.1), (0, 0.2), (1, 0.3):
        put(tmp_path, seed=seed, kl=kl)
    with pytest.warns(UserWarning, match="share a seed"):
        frame = langbench.load_results(tmp_path, pooled=True)
    assert (list(frame.seeds), frame.model_label.nunique()) == ([1, 1, 1], 3)


def test_selection_looks_at_validation_and_does_not_reward_failure(cli, undrawn):
    for seed in 0, 1:
        put("results", seed=seed, kl=0.9, train__lr=0.01, info__validation_score=1.0)
        put("results", seed=seed, kl=0.1, train__lr=0.03, info__validation_score=1.1)
        put("results", "gru", seed, 0.1, train__lr=0.01, info__model__validation_loss=2.0)
        put("results", "gru", seed, 0.9, train__lr=0.03, info__model__validation_loss=1.0)
    put("results", kl=0.01, train__lr=1.0, info__validation_score=0.5)
    fail("results", seed=1, train__lr=1.0)
    assert cli("report", "results", "--select", "train.lr").code == 0
    assert {line["model"] for line in table("dyck--kl_per_token")} == {"lstm train.lr=0.01", "gru train.lr=0.03"}
    assert (len(table("selection")), len(table("failures"))) == (5, 1)
    assert set(langbench.load_results("results", select="train.lr").value) == {0.9}


def test_selection_without_validation_keeps_everything(tmp_path):
    for lr in 0.1, 0.2:
        put(tmp_path, train__lr=lr, info__model={})
    with pytest.warns(UserWarning, match="validation score"):
        assert len(langbench.load_results(tmp_path, select=["train.lr"])) == 2


def test_pairing_finds_a_difference_that_the_strings_hide(cli, undrawn):
    for name, shift in ("lstm", 0), ("gru", 0.1), ("rnn", 0.001):
        for seed in range(3):
            blocks = [block + shift + seed / 100 for block in range(20)]
            put("results", name, seed, metrics=[row("kl_per_token", sum(blocks) / 20, stderr=1.3, blocks=blocks)])
    cli("report", "results")
    verdicts = {
        line["second"]: line["verdict"] for line in table("dyck--kl_per_token--pairs") if line["first"] == "lstm"
    }
    assert verdicts == {"rnn": "tie", "gru": "first is better"}
    assert Path("report/tables/dyck--kl_per_token.md").read_text().count("| **") == 2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["nowhere"], "nowhere: no such folder"),
        (["empty"], "holds no result.json"),
        (["results", "--select", "train.rl"], "did you mean 'train.lr'"),
        (["results", "--select", "language.k"], "changes the task"),
        (["results", "--select", "seed"], "seeds are pooled"),
        (["results", "--metric", "kl_per_tokn"], "did you mean 'kl_per_token'"),
        (["results", "--only", "model=lstn"], "did you mean 'lstm'"),
        (["results", "--only", "modle=lstm"], "did you mean 'model'"),
        (["results", "--only", "lstm"], "write KEY=VALUE"),
        (["results", "--exclude", "seed=0"], "no run is left"),
        (["results", "--name", "lstn=LSTM"], "did you mean 'lstm'"),
        (["results", "--name", "lstm layers=9=LSTM"], "no lstm has those settings"),
        (["results", "--name", "lstm="], "write LABEL=NAME"),
    ],
)
def test_bad_input_writes_nothing(cli, words, message):
    put("results")
    Path("empty").mkdir()
    ran = cli("report", *words)
    assert (ran.code, message in ran.err, Path("report").exists()) == (2, True, False)


def test_damaged_files_are_named_and_the_rest_go_on(cli, undrawn):
    good = put("results", info__model={"curve": "mine", "floor": [1]})
    good.write_bytes(good.read_text().replace(", ", ",\r\n").encode("utf-16"))
    bad = [put("results", **change) for change in ({"language": 5}, {"format": 2}, {"kl": "much"}, {"kl": "nan"}, {})]
    bad[-1].write_text('{"format": 1,\n"id"')
    put("results/.unfinished", "gru")
    ran = cli("report", "results")
    assert all(str(path) in ran.err and str(path) in Path("report/index.html").read_text() for path in bad)
    assert (ran.code, len(table("dyck--kl_per_token"))) == (0, 1)


def test_a_second_report_removes_only_its_own_stale_files(cli, undrawn):
    put("first")
    put("second", language__name="parity")
    cli("report", "first")
    Path("report/figures/mine.png").write_text("mine")
    Path("report/tables/dyck--kl_per_token.tex").write_text("edited")
    cli("report", "second")
    left = {path.name for path in Path("report").glob("*/*") if not path.name.startswith("parity")}
    assert {name for name in left if name.startswith(("dyck", "mine"))} == {"mine.png", "dyck--kl_per_token.tex"}
    Path("site").mkdir()
    Path("site/index.html").write_text("mine")
    assert (cli("report", "first", "-o", "site").code, Path("site/index.html").read_text()) == (2, "mine")


def test_a_second_report_moves_an_edited_file_aside(cli, undrawn):
    put("results")
    cli("report", "results")
    for edit in "first", "second":
        (path := Path("report/tables/kl_per_token.tex")).write_text(edit)
        assert f"{path} was edited" in cli("report", "results").err
    assert "warning" not in cli("report", "results").err
    assert [kept.read_text() for kept in sorted(path.parent.glob("*.edited*"))] == ["first", "second"]
    assert "tabular" in path.read_text()


def test_a_report_that_is_cut_short_leaves_no_old_or_half_written_table(cli, undrawn, monkeypatch):
    put("old", kl=0.125)
    put("new", kl=0.25)
    cli("report", "old")
    write = Path.write_bytes

    def fills_the_disk(path, data):
        if data.startswith(b"%"):  # the first LaTeX table
            write(path, data[:9])
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, data)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fills_the_disk)
        assert "No space left" in cli("report", "new").err
    left = {path: path.read_bytes() for path in Path("report").glob("*/*")}
    assert "warning" not in cli("report", "new").err
    assert left
    assert left == {path: path.read_bytes() for path in left}


def test_what_a_language_says_of_itself_is_under_its_tables(cli, undrawn):
    put("results", info__caveats=["the mean length is about 3, not 20"])
    cli("report", "results")
    for name in "kl_per_token.tex", "dyck--kl_per_token.md":
        assert "On dyck, the mean length is about 3, not 20." in Path("report/tables", name).read_text()


def test_a_hostile_name_stays_text(cli):
    for name in HOSTILE, "=1+1", "_$\\nonsense{$":
        put("results", name, language__name=f"../{HOSTILE}", model__hidden_size=None, counterexample={"string": [name]})
    assert cli("report", "results").code == 0
    assert all(re.fullmatch(r"[\w.-]+", path.name) for path in Path("report").rglob("*"))
    page = Path("report/index.html").read_text()
    assert (HOSTILE in page, HOSTILE in unescape(page)) == (False, True)
    assert {line["model"] for line in table("counterexamples")} == {HOSTILE, "'=1+1", "_$\\nonsense{$"}
    html = MarkdownIt().enable("table").render(Path("report/tables/counterexamples.md").read_text())
    assert "&lt;b&gt;=1+1_&amp;|</td>" in html
    assert r"\ensuremath{<}b\ensuremath{>}=1+1\_\&{\textbar}" in Path(
        "report/tables/counterexamples.tex"
    ).read_text().replace(r"\penalty200{}", "")


@given(st.text("ab1 _*`[]()<>&|\\!~#$-+.;", min_size=1).map(str.strip))
@example("1. _a_ a_b_ &amp; \\|")
def test_markdown_reads_back_as_the_text(text):
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(escaping.markdown_table(["h"], [[text]]))
    cell = [token for token in tokens if token.type == "inline"][-1]
    assert [(child.type, child.content) for child in cell.children] == [("text", text)] * bool(text)


@pytest.mark.parametrize(
    ("text", "escaped"),
    [
        ("[a]*--b", "{[}a{]}{*}{-}-b"),
        ("\\x{50%}~#", r"{\textbackslash}x\{50\%\}{\textasciitilde}\#"),
        ("?`'\"", r"?{\textasciigrave}{\textquotesingle}\texttt{\char34}"),
        ("α∧é\nЖ中", r"\ensuremath{\alpha}\ensuremath{\wedge}\'e Ж中"),
    ],
)
def test_latex_prints_the_text(text, escaped):
    assert escaping.latex(text) == escaped


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no pdflatex")
def test_the_latex_compiles_within_the_line_and_prints_its_notes(cli, undrawn):
    for seed, (name, kl) in enumerate([(HOSTILE, "inf"), ("[a]\\{%#~^\"'", 3e-12), ("*b", 1), ("*b", 2)]):
        put("results", name, seed, kl, counterexample={"string": [name] * 99})
    fail("results")
    for size, seed in product(range(7), range(3)):
        wide = GUIDED | {"language__name": f"modular_arithmetic_{'simple' * size}", "kl": (seed + 1) / 7e5}
        climbed("results", "deltanet", seed, 1280 >> seed, model__options__negative_eigenvalues=True, **wide)
    climbed("results", "oracle", 0, 1280, model__reference=True)
    cli("report", "results", "--name", "dyck=A₅, aⁿbⁿ, α ≤ ∞")
    paths = [path for path in Path("report/tables").glob("*.tex") if "simplesimple" not in path.name]
    inputs = "".join(rf"\noindent\input{{{path.as_posix()}}}\par" for path in paths)
    Path("a.tex").write_text(
        rf"\documentclass[12pt]{{article}}\usepackage{{booktabs}}\begin{{document}}{inputs}\end{{document}}"
    )
    done = subprocess.run(["pdflatex", "-halt-on-error", "-draftmode", "a.tex"], capture_output=True, input=b"")
    assert done.returncode == 0, done.stdout[-600:]
    assert rb"Overfull \hbox" not in done.stdout
    printed = [line for line in Path("report/tables/reach.tex").read_text().splitlines() if not line.startswith("%")]
    assert all(text in " ".join(printed) for text in ("guided training", "references: built", r"A\ensuremath{_5}"))


def test_zero_and_infinity_stay_on_a_log_axis(tmp_path):
    values = 0.0, 1e-14, 1e-3, 0.1, "inf"
    put(tmp_path, rows=[row("kl_by_length", v, slice=f"length={8 * i}-{8 * i + 6}") for i, v in enumerate(values)])
    panel = charts.chart_figure(dict(sketch(tmp_path).main_charts())["kl_by_length"]).axes[0]
    ticks = dict(zip(panel.get_yticks(), (label.get_text() for label in panel.get_yticklabels()), strict=True))
    xs, ys = panel.lines[0].get_data()
    assert (list(xs), [ticks[y] for y in ys]) == ([3, 11, 19, 27, 35], ["$<10^{-9}$"] * 2 + ["0.001", "0.1", "∞"])
    assert panel.get_ylim()[0] < min(ys) < max(ys) < panel.get_ylim()[1]
    band = panel.patches[0].get_extents().transformed(panel.transData.inverted())
    assert (band.x0, band.x1) == pytest.approx((0, 40), abs=1e-6)


def test_widths_and_the_floor_are_marked_in_their_own_units(tmp_path):
    whole = [row("kl_per_string", 3.0, split="natural")]
    for width in 4, 8:
        put(tmp_path, rows=whole, model__hidden_size=width, model__options__hidden_size=width, info__least_width=2)
    put(tmp_path, "compiled_rnn", rows=whole, model__reference=True, model__hidden_size=6, info__model__floor=2.5)
    drawn = dict(sketch(tmp_path).main_charts())
    marks = {name: {(mark.axis, mark.end or mark.start) for mark in chart.marks} for name, chart in drawn.items()}
    assert marks["kl_by_width"] == {("x", 6), ("x", 2)}
    assert marks["kl_per_string_by_width"] == {("x", 6), ("x", 2), ("y", 2.5)}
    assert [spot.x for spot in drawn["kl_by_width"].lines[0].pieces[0]] == [4, 8]


def test_counterexamples_show_the_position_and_none_found_is_no_proof(cli, undrawn):
    wrong = {"string": ["a", "b"], "member": True, "position": 2, "alphabet": ["a", "b"]}
    put("results", counterexample=wrong | {"p": [0, 0.5, 0.5], "q": [0.5, 0.49, 0.01]})
    put("results", seed=1, counterexample={"string": list("aaaa"), "member": True})
    put("results", "gru", counterexample=None)
    cli("report", "results")
    gru, lstm = table("counterexamples")
    assert [lstm[key] for key in ("string", "position", "p", "q", "seeds with one")] == ["a b", "2", "0.5", "0.01", "2"]
    assert (gru["error"], "proves nothing" in gru["search"]) == ("none found", True)
    assert "a b <mark>EOS</mark>" in Path("report/index.html").read_text()


def test_a_large_report_says_what_it_leaves_out(cli, undrawn, monkeypatch):
    for limit in "MOST_SECTIONS", "MOST_ROWS", "FIGURES":
        monkeypatch.setattr(report, limit, 1)
    for k in 1, 2:
        for name in "lstm", "gru":
            put("results", name, language__options__k=k)
    cli("report", "results")
    page = Path("report/index.html").read_text()
    assert all(text in page for text in ("first 1 of 2 languages", "Only the first 1 rows", "Figures stop at 1"))
    assert len(table("dyck-k-2--kl_per_token")) == 2


CLICKS = """<script>
const table = document.querySelector("table.sortable"), seen = [];
for (const _ of [1, 2]) {
  table.tHead.rows[0].cells[1].querySelector("button").click();
  seen.push([...table.tBodies[0].rows].map(row => row.cells[0].dataset.sort).join(""));
}
document.body.style.width = "375px";
document.querySelectorAll("details").forEach(details => details.open = true);
document.title = [...seen, document.body.scrollWidth].join(" ");
</script>"""
QUIET = "gpu", "quic", "background-networking", "component-update", "sync"


@pytest.mark.skipif(not shutil.which("chromium"), reason="there is no chromium")
def test_the_page_sorts_and_fits_a_phone(cli, undrawn, tmp_path):
    for name, kl in zip("abcde", (10, None, "inf", 3e-12, 9), strict=True):
        put("results", name, kl=kl)
    cli("report", "results")
    (page := tmp_path / "clicked.html").write_text(Path("report/index.html").read_text() + CLICKS)
    flags = ["--headless", "--no-sandbox", "--no-first-run", *(f"--disable-{name}" for name in QUIET)]
    command = ["chromium", *flags, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom", page.as_uri()]
    assert (
        "<title>deacb caedb 375</title>" in subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    )


def test_a_result_of_the_first_format_loads():
    frame = langbench.load_results(STORED)
    assert frame.loc[0, ["model", "metric", "train.lr", "language.k"]].tolist() == ["lstm", "kl_per_token", 0.01, 2]
    assert math.isclose(frame.value[0], 0.4381375066662727)


def test_bold_goes_to_neither_a_mean_of_survivors_nor_a_wide_spread(cli, undrawn):
    for seed, spread in enumerate([0.5, 1, 1.5]):
        for name, kl in ("good", 0.001 + seed / 1e4), ("middling", 0.1 + seed / 100), ("noisy", spread):
            put("results", name, seed, kl)
        put("results", "lucky", seed, 1e-5) if seed == 0 else fail("results", name="lucky", seed=seed)
    assert cli("report", "results").code == 0
    [table] = (path.read_text() for path in Path("report/tables").glob("dyck*kl_per_token.md"))
    assert [line.split()[1] for line in table.splitlines() if line.startswith("|") and "**" in line] == ["good"]


def test_widths_are_apart_and_spellings_together(tmp_path):
    for seed, (name, width) in enumerate([("./a.py:A", 8), ("a.py:A", 8), ("a.py:A", 16)]):
        put(tmp_path, name, seed, model__hidden_size=width, model__digest="1")
    (task,), _ = load_tasks([tmp_path], View(), breakdowns=False)
    assert [(group.model["hidden_size"], len(group.runs)) for group in task.groups] == [(8, 2), (16, 1)]


def test_recall_is_drawn_against_the_size_of_the_state(tmp_path):
    def store(folder, name, width, state, accuracy, seed=0, **changes):
        sizes = {"model__hidden_size": width, "model__options": {"hidden_size": width}, "model__parameters": 9 * width}
        rows = [row("per_answer_accuracy", accuracy)]
        put(tmp_path / folder, name, seed, rows=rows, info__model__state_size=state, **sizes, **changes)

    runs = [
        ("lstm", 32, 64, 0.5),
        ("lstm", 8, 16, 0.1),
        ("lstm", 8, 16, 0.3, 1),
        ("gru", 4, None, 1),
        ("gru", 8, None, 0.9),
    ]
    for run in runs:
        store("recall", *run, info__only_answers_judged=True)
        store("other", *run)
    chart = dict(sketch(tmp_path / "recall").main_charts())["recall_by_state-short"]
    assert [(line.label, line.pieces) for line in chart.lines] == [
        ("lstm", [[(16, 0.2, 0.1, 0.3), (64, 0.5, 0.5, 0.5)]])
    ]
    assert [(mark.label, mark.start) for mark in chart.marks] == [("gru, at its largest: its state grows", 0.9)]
    assert "recall_by_state-short" not in dict(sketch(tmp_path / "other").main_charts())


def test_help_is_marked_in_every_file_even_if_every_run_had_it(cli, undrawn):
    helped = GUIDED | {"protocol__validation_lengths": [0, 80]}
    for name, rate in product(("lstm", "gru"), (0.1, 0.2)):
        put("results", name, train__lr=rate, info__validation_score=rate, **helped)
    fail("results", name="rnn", **helped)
    assert cli("report", "results", "--select", "train.lr").code == 0
    files = [path for path in Path("report/tables").iterdir() if "test-strings" not in path.name]
    assert {"selection", "failures", "counterexamples", "dyck--kl_per_token--pairs"} <= {path.stem for path in files}
    for path in [*files, Path("report/index.html")]:
        assert all(text in path.read_text() for text in ("guided training", "validated on lengths 0-80")), path
    assert {line["help"] for line in table("../results")} == {"guided, validated to 80"}
    assert set(langbench.load_results("results").help) == {"guided, validated to 80"}
    legend = [line.label for _, chart in sketch("results", "train.lr").main_charts() for line in chart.lines]
    assert legend
    assert all(label.endswith("(guided, validated to 80)") for label in legend)


def test_the_overview_marks_help_on_one_language_in_its_cell(cli, undrawn):
    put("results")
    put("results", protocol__validation_lengths=[0, 80])
    assert cli("report", "results").code == 0
    [line] = table("kl_per_token")
    assert (
        line["notes"] == "dyck protocol.validation_lengths=[0,80]: validated on lengths 0-80, beyond those of training"
    )


def test_a_reach_says_in_every_format_if_it_is_a_bound_or_the_climb_was_cut_short(cli, undrawn):
    climbed("results", "lstm", 0, 1280)
    climbed("results", "lstm", 1, 40)
    climbed("results", "gru", 0, 160, {"stopped": "at 320, out of memory"})
    assert cli("report", "results").code == 0
    assert "≥1280, 40 | 1 of 2 (0.013 to 0.99) | ≥1280 |" in Path("report/tables/dyck--reach.md").read_text()
    assert [line["notes"] for line in table("dyck--reach")] == [
        "ladder: by seed ≥1280, 40",
        "ladder: by seed 160; ladder: the ladder stopped at 320, out of memory",
    ]
    pooled = langbench.load_results("results", pooled=True)
    assert pooled[pooled.at_least][["model", "metric"]].to_numpy().tolist() == [["lstm", "reach"]]
    assert langbench.load_results("results").query("at_least").value.tolist() == [1280]


def test_nobody_is_best_at_a_reach_of_0(cli, undrawn):
    for name in "lstm", "gru":
        climbed("results", name, 0, 0)
    assert cli("report", "results").code == 0
    assert "boldmath" not in Path("report/tables/dyck--reach.tex").read_text()


def test_a_report_gives_the_distinct_members_and_the_most_that_a_learner_met(cli, undrawn):
    splits = {"short": {"digest": "0", "members": 1000, "distinct": 21}}
    for seed, met in enumerate((0.25, 0.5)):
        put("results", seed=seed, info__splits=splits, info__met_in_training={"short": met})
    assert cli("report", "results").code == 0
    [line] = table("dyck--test-strings")
    assert list(line.values()) == ["short 0-40", "1000", "21", "0.5", "", ""]


@pytest.mark.parametrize(
    ("targets", "window", "kept"), [("strings", [0, 40], 2), ("distribution", None, 2), ("distribution", [0, 40], 1)]
)
def test_guided_and_other_runs_are_compared_only_by_the_same_validation_loss(cli, undrawn, targets, window, kept):
    put("results", info__validation_score=0.1, protocol__train_lengths=window, train__targets=targets)
    put("results", info__validation_score=0.2, protocol__train_lengths=window, **GUIDED)
    assert ("another validation loss" in cli("report", "results", "--select", "train").err) == (kept == 2)
    assert len(table("dyck--kl_per_token")) == kept
