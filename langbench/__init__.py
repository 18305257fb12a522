"""Score sequence models against the exact distributions of formal languages."""

from langbench.automata.errors import InputError, Unsupported
from langbench.automata.limits import check_limit, limits
from langbench.automata.process import EOS, Probs
from langbench.core.hooks import hookimpl
from langbench.core.language import Language
from langbench.core.loading import language
from langbench.core.machine_language import MachineLanguage
from langbench.core.metric import Batch, Metric, Prefixes, Score
from langbench.core.model import Data, Model, Predictor
from langbench.core.strings import Strings, letters
from langbench.harness.data import dataset
from langbench.harness.evaluation import evaluate
from langbench.harness.models import NeuralModel, model
from langbench.harness.results import Result
from langbench.reporting.cells import plot_cells

__all__ = [
    "EOS",
    "Batch",
    "Data",
    "InputError",
    "Language",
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
    "model",
    "plot_cells",
]
