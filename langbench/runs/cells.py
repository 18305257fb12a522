"""A network's cells beside the language's counters."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from langbench.core.capabilities import offers
from langbench.core.language import Language
from langbench.core.predictor import HasTwins
from langbench.core.strings import Text
from langbench.loading.origin import origin_of
from langbench.measuring.cells import CellReport, shown_string, watch_cells
from langbench.runs.fitting import fit
from langbench.runs.spec import RunSpec, Scorable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLOURS = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"
LABELLED_SYMBOLS = 80


def plot_cells(
    language: Language,
    model: "Scorable | str | type",
    string: Text | None = None,
    *,
    seed: int = 0,
    train: str | Mapping[str, Any] | None = None,
    protocol: str | Mapping[str, Any] | None = None,
    device: str = "cpu",
    verbose: bool = False,
) -> "Figure":
    """Fit the model as `evaluate` does, and draw its cells on one string, naming those that track a counter.

    Args:
        language: a language with counters.
        model: as for `evaluate`. So are `seed`, `train`, `protocol` and `device`.
        string: the string to draw. By default langbench picks a member.
        verbose: whether to show the training's progress, and print which cells track a counter.
    """
    spec = RunSpec.from_objects(language, model, seed=seed, protocol=protocol, train=train, metrics=[], device=device)
    name = origin_of("model", spec.model).name
    with spec.applied():
        shown, predictor = shown_string(language, string), fit(spec, progress=verbose)
        predictors: dict[str, object] = {name: predictor}
        if offers(predictor, HasTwins):
            predictors |= {f"{name}, {kind}": twin for kind, twin in predictor.twins.items()}
        reports = {title: watch_cells(language, each, shown) for title, each in predictors.items()}
    for title, report in reports.items() if verbose else ():
        print(*(f"{title}: {sentence}" for sentence in report.sentences()), sep="\n")
    return _figure(reports)


def _figure(reports: Mapping[str, CellReport]) -> "Figure":
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 2.2 + 2.6 * len(reports)), layout="constrained")
    truth, *panels = figure.subplots(1 + len(reports), sharex=True, height_ratios=[2, *[3] * len(reports)])
    first = next(iter(reports.values()))
    for counter, values in enumerate(first.counters.T):
        truth.plot(values, color=COLOURS[counter % len(COLOURS)], linewidth=2, label=f"counter {counter + 1}")
    truth.set_title(
        "the language's true counters" if first.counters.shape[1] > 1 else "the language's true counter", loc="left"
    )
    truth.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    for panel, (title, report) in zip(panels, reports.items(), strict=True):
        panel.plot(report.cells, color="#BBBBBB", linewidth=0.8)[0].set_label("other cells")
        tracking = [(counter, cell) for counter in range(len(report.correlations)) for cell in report.tracking(counter)]
        for counter, cell in tracking:
            label = f"cell {cell}: r = {report.correlations[counter, cell]:+.3f}"
            dashes = ("-", "--", ":", "-.")[report.tracking(counter).index(cell) % 4]
            panel.plot(report.cells[:, cell], dashes, color=COLOURS[counter % len(COLOURS)], linewidth=2, label=label)
        panel.set_title(title if tracking else f"{title}: no cell tracks a counter", loc="left", parse_math=False)
        panel.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    if len(first.string) <= LABELLED_SYMBOLS:
        panels[-1].set_xticks(
            range(1, len(first.string) + 1),
            first.string,
            fontsize=6.5,
            rotation=90 * any(len(y) > 1 for y in first.string),
            parse_math=False,
        )
    panels[-1].set_xlabel("after each symbol")
    return figure
