"""Score sequence models against the exact distributions of formal languages."""

from importlib import import_module
from typing import TYPE_CHECKING

from langbench.automata.errors import InputError, Unsupported
from langbench.automata.limits import check_limit, limits
from langbench.automata.process import EOS, Probs
from langbench.core.batch_language import BatchLanguage
from langbench.core.hooks import LoggedRun, hookimpl
from langbench.core.language import Language
from langbench.core.machine_language import MachineLanguage
from langbench.core.metric import Batch, Climb, Metric, Prefixes, Score
from langbench.core.model import Data, Family, Model
from langbench.core.predictor import Predictor
from langbench.core.strings import Strings, letters
from langbench.loading.recipes import language
from langbench.tasks.dataset import dataset
from langbench.training.models import model
from langbench.training.neural import FramedModel, NeuralModel

if TYPE_CHECKING:
    from langbench.leaderboard.loading import load_leaderboard
    from langbench.proving.prover import prove
    from langbench.reporting.frames import load_results
    from langbench.results.result import Result
    from langbench.runs.cells import plot_cells
    from langbench.runs.evaluate import evaluate
else:

    def __getattr__(name):
        """Import these on first use. They are slow to load, and listing the plugins needs none of them."""
        homes = {
            "Result": "langbench.results.result",
            "evaluate": "langbench.runs.evaluate",
            "load_leaderboard": "langbench.leaderboard.loading",
            "load_results": "langbench.reporting.frames",
            "plot_cells": "langbench.runs.cells",
            "prove": "langbench.proving.prover",
        }
        if name not in homes:
            raise AttributeError(f"module 'langbench' has no attribute {name!r}")
        return getattr(import_module(homes[name]), name)


__all__ = [
    "EOS",
    "Batch",
    "BatchLanguage",
    "Climb",
    "Data",
    "Family",
    "FramedModel",
    "InputError",
    "Language",
    "LoggedRun",
    "MachineLanguage",
    "Metric",
    "Model",
    "NeuralModel",
    "Predictor",
    "Prefixes",
    "Probs",
    "Result",
    "Score",
    "Strings",
    "Unsupported",
    "check_limit",
    "dataset",
    "evaluate",
    "hookimpl",
    "language",
    "letters",
    "limits",
    "load_leaderboard",
    "load_results",
    "model",
    "plot_cells",
    "prove",
]
