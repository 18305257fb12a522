"""A network's cells beside the language's counters."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from langbench.core.language import Language
from langbench.core.loading import origin_of
from langbench.core.strings import Text
from langbench.harness.cells import CellReport, shown_string, watch_cells
from langbench.harness.experiment import Experiment
from langbench.harness.protocol import protocol_settings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLOURS = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"
LABELLED_SYMBOLS = 80


def plot_cells(
    language: Language, model: Any, string: Text | None = None, *, seed: int = 0, train: Mapping[str, Any] | None = None
) -> "Figure":
    """Fit the model as `evaluate` does, and draw its cells on one string, naming those that track a counter."""
    experiment = Experiment.checked(
        language, model, seed=seed, protocol=protocol_settings(None), train=train or {}, metrics=[], device="cpu"
    )
    return cells_figure(cell_reports(experiment, string, progress=False))


def cell_reports(experiment: Experiment, string: Text | None, progress: bool) -> dict[str, CellReport]:
    """For the model, and for each of its twins."""
    language, name = experiment.language, origin_of("model", experiment.model).name
    shown, predictor = shown_string(language, string), experiment.fit(progress)
    predictors = {name: predictor} | {f"{name}, {kind}": twin for kind, twin in getattr(predictor, "twins", {}).items()}
    return {title: watch_cells(language, each, shown) for title, each in predictors.items()}


def cells_figure(reports: Mapping[str, CellReport]) -> "Figure":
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
        panel.set_title(title + ": no cell tracks a counter" * (not tracking), loc="left", parse_math=False)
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
