"""The learners: models that see only strings."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

import langbench
from langbench import Data, InputError, Predictor, Strings

if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True)
class Uniform(langbench.Model):
    """Every symbol and EOS equally likely: the score of learning nothing."""

    def fit(self, data: Data) -> Predictor:
        return EqualChances()


class EqualChances(Predictor):
    def next_log_probs(self, strings: Strings) -> np.ndarray:
        choices = len(strings.alphabet) + 1
        return np.full((len(strings.ids) + len(strings), choices), -np.log(choices))

    def start(self) -> None:
        return None

    def step(self, state: None, symbol: str) -> None:
        return None


@dataclass(frozen=True, kw_only=True)
class Recurrent(langbench.NeuralModel):
    layers: int = 1

    mode: ClassVar[str]

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.layers < 1:
            raise InputError(f"model.layers must be at least 1, not {self.layers}")
        langbench.check_limit("hidden_size", self.layers * self.hidden_size, "model.layers by model.hidden_size")

    def build(self, vocab_size: int) -> "nn.Module":
        from langbench_trained.recurrent import RecurrentModule

        return RecurrentModule(self.mode, vocab_size, self.hidden_size, self.layers)


class RNN(Recurrent):
    """An embedding, torch's tanh RNN and a linear readout, trained on strings."""

    mode = "RNN"


class GRU(Recurrent):
    """An embedding, torch's GRU and a linear readout, trained on strings."""

    mode = "GRU"


class LSTM(Recurrent):
    """An embedding, torch's LSTM and a linear readout, trained on strings."""

    mode = "LSTM"


@langbench.hookimpl
def langbench_models() -> dict[str, type[langbench.Model]]:
    return {"uniform": Uniform, "rnn": RNN, "gru": GRU, "lstm": LSTM}
