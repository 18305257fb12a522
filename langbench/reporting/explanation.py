"""An explanation in words, as a table, and as a page."""

import base64
from collections.abc import Sequence
from itertools import cycle

from langbench.core.plain import number
from langbench.reporting.charts import Chart, Line, Mark, Spot, draw
from langbench.reporting.pages import render
from langbench.reporting.palette import BASELINES, DASHES
from langbench.results.explanation import Explanation, Shares

HELD = 0.95  # the accuracy from which a layer is said to hold what is probed
STILL_HELD = 0.8  # the same at the model's first mistakes
MOST_MISTAKES = 12  # rows in a table


def summary(found: Explanation) -> str:
    """Whether the state is never computed, lost with length, or there but unread."""
    best = max(
        reversed(found["layers"]), key=lambda layer: [round(x or 0, 2) for x in layer["state_accuracy"].values()]
    )
    subject, short = f"The {found['probed']}", best["state_accuracy"]["short"] or 0
    solved = {name: strings["solved"] for name, strings in found["strings"].items() if strings["solved"] is not None}
    reads = f"a linear probe on {best['name']} reads it after {_percent(short)} of short prefixes"
    if (long := best["state_accuracy"]["long"]) is not None:
        reads += f" and {_percent(long)} of long ones"
    if short < HELD:
        chance, untrained = found["chance"]["short"] or 0, (best["untrained_accuracy"] or {}).get("short")
        reads += f". On short ones chance gives {_percent(chance)}"
        reads += "" if untrained is None else f", and the untrained network {_percent(untrained)}"
        if solved.get("short", 0) >= HELD:
            return f"{subject} was not found in a linear form, though the model solves short strings: {reads}."
        if short - chance < (1 - chance) / 4:
            return f"{subject} is never computed: {reads}."
        is_unlearned = untrained is not None and short - untrained < (1 - untrained) / 10
        how = "held no better than before training" if is_unlearned else "only partly computed"
        return f"{subject} is {how}: {reads}."
    if not solved:  # the model cannot be wrong, so only the probe can tell
        return f"{subject} is {'there' if long is None or long >= HELD else 'lost with length'}: {reads}."
    if min(solved.values()) >= HELD:
        return f"{subject} is there, and the model solves these strings: {reads}."
    holder = max(reversed(found["layers"]), key=lambda layer: layer["at_first_mistakes"] or 0)
    if (at_mistakes := holder["at_first_mistakes"]) is None:
        return f"{subject} is there, but the model goes wrong where it has a value that short strings lack: {reads}."
    where = f"At the model's first mistakes the best probe, on {holder['name']}, gets {_percent(at_mistakes)}."
    if at_mistakes >= STILL_HELD:
        return f"{subject} is there but unread: {reads}. {where}"
    return f"{subject} is {'lost with length' if solved['short'] >= HELD else 'computed unreliably'}: {reads}. {where}"


def accuracy_table(found: Explanation) -> list[list[str]]:
    """The header, and then the rows."""
    names = list(found["strings"])

    def cells(shares: Shares, untrained: Shares | None = None) -> list[str]:
        texts = [_share(shares.get(name)) for name in names]
        return (
            texts
            if untrained is None
            else [f"{text} ({_share(untrained.get(name))})" for text, name in zip(texts, names, strict=True)]
        )

    header = [f"{name} {'-'.join(map(str, strings['lengths']))}" for name, strings in found["strings"].items()]
    rows = [["probe for", "layer", *header], [found["probed"], "chance", *cells(found["chance"])]]
    for layer in found["layers"]:
        rows.append([found["probed"], layer["name"], *cells(layer["state_accuracy"], layer["untrained_accuracy"])])
    for feature in found["layers"][0].get("features", {}):
        for layer in found["layers"]:
            probed = layer["features"][feature]
            rows.append([feature, layer["name"], *cells(probed["accuracy"], probed["untrained"])])
    solved = {name: strings["solved"] for name, strings in found["strings"].items()}
    return rows if None in solved.values() else [*rows, ["strings solved", "the model", *cells(solved)]]


def mistake_tables(found: Explanation, most: int) -> list[list[list[str]]]:
    """One by state and one by symbol, each with its header first. There are none if the model made no mistake."""
    return [
        [
            [f"first mistakes, by {key}", "usually it", "strings", "median position"],
            *(
                [m["name"], m["commonest_fault"], f"{m['strings']:,}", f"{m['median_position']:,}"]
                for m in kinds[:most]
            ),
        ]
        for key, kinds in found["first_mistakes"].items()
        if kinds
    ]


def legend(found: Explanation) -> str:
    has_untrained = any(layer["untrained_accuracy"] for layer in found["layers"])
    return (
        "A probe is a linear map that is fitted on other short strings. A cell is the share of prefixes after which it "
        f"is right{', and in brackets the same for the untrained network' * has_untrained}. In longer strings, only "
        f"prefixes of over {found['train_length']} symbols count."
    )


def page(found: Explanation) -> str:
    title, trained = f"{found['model']} on {found['language']}", Mark("training lengths", "x", 0, found["train_length"])
    accuracy = Chart(
        title=f"Reading the {found['probed']} from each layer",
        caption="A line that falls after the training lengths shows a state that is lost, or that has moved.",
        x_label="Length of the prefix",
        y_label="Accuracy of the probe",
        lines=_lines(found, [layer["accuracy_by_position"] for layer in found["layers"]]),
        marks=[trained, Mark("chance, on short strings", "y", found["chance"]["short"] or 0)],
        is_share=True,
    )
    norm = Chart(
        title="The size of each layer's output",
        caption="A norm that still grows or shrinks after the training lengths is drift: later layers never saw it.",
        x_label="Length of the prefix",
        y_label="Mean norm",
        lines=_lines(found, [layer["norm_by_position"] for layer in found["layers"]]),
        marks=[trained],
        log_y=True,
    )
    return render(
        "explanation.html",
        title=title,
        found=found,
        accuracies=accuracy_table(found),
        legend=legend(found),
        mistakes=mistake_tables(found, MOST_MISTAKES),
        pictures=[(chart, base64.b64encode(draw(chart)["png"]).decode()) for chart in (accuracy, norm)],
    )


def _lines(found: Explanation, curves: Sequence[Sequence[float | None]]) -> list[Line]:
    styles = cycle([(colour, marker, dashes) for dashes in DASHES for colour, marker in BASELINES.values()])
    lines = []
    for layer, curve, (colour, marker, dashes) in zip(found["layers"], curves, styles, strict=False):
        spots = [
            Spot(sum(ends) / 2, y, y, y) for ends, y in zip(found["positions"], curve, strict=True) if y is not None
        ]
        lines.append(Line(layer["name"], {"color": colour, "marker": marker, "linestyle": dashes}, [spots]))
    return lines


def _share(value: float | None) -> str:
    return "n/a" if value is None else number(value)


def _percent(share: float) -> str:
    return f"{100 * float(number(share)):.6g}%"
