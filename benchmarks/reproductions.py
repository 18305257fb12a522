"""The reproductions of docs/measurements.md: python benchmarks/reproductions.py RESULTS FIGURES

RESULTS has a folder for each suite that was run, under the suite's name. The tables go to standard output.
"""

import sys
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

import langbench

BLUE, ORANGE, GREEN, GREY = "#0072B2", "#D55E00", "#009E73", "#555555"
TABLES = {  # each column's metric and split
    "hewitt_k2": [("bracket_closing", "short"), ("bracket_closing", "long"), ("kl_per_token", "long")],
    "hewitt_k8": [("bracket_closing", "short"), ("bracket_closing", "long"), ("kl_per_token", "long")],
    "weiss": [
        ("reach", "ladder"),
        ("first_failing_length", None),
        *(("member_recall", split) for split in ("short", "long", "at_180", "at_2000")),
    ],
    "suzgun": [("next_set_accuracy", split) for split in ("short", "long", "far")],
    "merrill": [(metric, split) for metric in ("syntax_accuracy", "answer_accuracy") for split in ("short", "long")],
    "grazzi": [("scaled_accuracy", "short"), ("scaled_accuracy", "long")],
    "c_rasp": [("reach", "ladder"), ("solved", "double"), ("solved", "long")],
    "svete": [("kl_per_token", "natural"), ("kl_per_token", "long")],
}


def cell(runs, metric, split):
    """Each seed's value. With no split, its least over them all."""
    rows = runs[(runs.metric == metric) & ((runs.split == split) if split else True)]
    values = rows.groupby("seed").value.min().reindex(sorted(set(runs.seed)))  # a failed run keeps its place
    digits = (
        ".2g"
        if metric.startswith("kl")
        else ".0f"
        if metric in ("reach", "first_failing_length")
        else ".4f"
        if metric == "bracket_closing"
        else ".3f"
    )
    return ", ".join("none" if pd.isna(value) else format(value, digits) for value in values)


def table(runs, columns):
    lines = [["language", "model", "width", *(f"{metric} {split or ''}".strip() for metric, split in columns)]]
    lines.append(["---"] * len(lines[0]))
    for (language, model), pool in runs.groupby(["language_label", "model_label"]):
        width = pool.hidden_size.max()
        lines.append([language, model, f"{width:.0f}" * pd.notna(width), *(cell(pool, *column) for column in columns)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def draw(panel, rows, x, **style):
    """The median over seeds, in a band that spans them."""
    spread = rows.groupby(x).value.agg(["min", "median", "max"])
    panel.plot(spread.index, spread["median"], markersize=4, **style)
    panel.fill_between(spread.index, spread["min"], spread["max"], color=style["color"], alpha=0.2, linewidth=0)


def depth_figure(runs):
    runs = runs[runs.split.str.startswith("depth_")]
    runs = runs.assign(depth=runs.split.str.removeprefix("depth_").astype(int))
    models = {
        "lstm, width 64": ((runs.model == "lstm") & (runs.hidden_size == 64), BLUE, "o-"),
        "lstm, width 16": ((runs.model == "lstm") & (runs.hidden_size == 16), GREEN, "s-"),
        "syntax_counter (reference)": (runs.model == "syntax_counter", GREY, "_--"),
        "shortcut": (runs.model == "shortcut", ORANGE, "^:"),
    }
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for panel, metric, title in zip(panels, ("syntax_accuracy", "answer_accuracy"), ("syntax", "value"), strict=True):
        for label, (chosen, colour, line) in models.items():
            rows = runs[chosen & (runs.metric == metric)]
            draw(panel, rows, "depth", label=label, color=colour, marker=line[0], linestyle=line[1:])
        panel.axvspan(0, 18, color="black", alpha=0.05, linewidth=0, label="lengths seen in training")
        panel.set(title=title, xlabel="depth", ylabel=metric, xlim=(0, None), xticks=sorted(set(runs.depth)))
        panel.grid(alpha=0.25)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    return figure


def width_figure(runs):
    runs = runs[(runs.metric == "kl_per_token") & (runs.split == "natural")]
    titles = {"dyck": "Dyck-(8,3)", "representable_ngram": "representable 4-gram", "ngram": "generic 4-gram"}
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    panels, keys = figure.subplots(1, 3, sharex=True, sharey=True), {}
    for panel, (language, title) in zip(panels, titles.items(), strict=True):
        rows = runs[runs.language == language]
        draw(panel, rows[rows.model == "rnn"], "hidden_size", label="trained rnn", color=BLUE, marker="o")
        panel.axhline(rows[rows.model == "shortcut"].value.median(), label="shortcut", color=ORANGE, linestyle=":")
        compiled = rows[rows.model == "compiled_rnn"]
        exact = compiled[compiled["model.code"] == "auto"].hidden_size.min()
        panel.axvline(exact, label="compiled width", color=GREY, linestyle="--")
        floor = compiled[compiled["model.code"] == "one_hot"].value.min()  # every slot code is linear in this one
        if floor > 1e-6:  # an exact readout's is 0
            panel.axhline(floor, label="floor of any slot code", color=GREEN, linestyle="-.")
        panel.set(title=title, xscale="log", yscale="log", xlabel="width")
        panel.grid(alpha=0.25)
        keys |= {label: handle for handle, label in zip(*panel.get_legend_handles_labels(), strict=True)}
    widths = sorted(set(runs[(runs.model == "rnn") | (runs["model.code"] == "auto")].hidden_size.astype(int)))
    panels[0].set_xticks(widths, map(str, widths))
    panels[0].set_xticks([], minor=True)
    panels[0].set_ylabel("KL, nats a token")
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=len(keys), frameon=False)
    return figure


FIGURES = {"merrill": ("boolean-depth.png", depth_figure), "svete": ("trained-widths.png", width_figure)}

if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    results, figures = map(Path, sys.argv[1:])
    suites = [suite for suite in TABLES if any((results / suite).glob("*/result.json"))]
    if not suites:
        sys.exit(f"{results} has no results in a folder named {', '.join(TABLES)}")
    figures.mkdir(parents=True, exist_ok=True)
    for suite in suites:
        runs = langbench.load_results(results / suite, breakdowns=False)
        print(f"## {suite}\n\n{table(runs, TABLES[suite])}\n")
        if suite in FIGURES:
            name, make = FIGURES[suite]
            make(runs).savefig(figures / name, dpi=130)
