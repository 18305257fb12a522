"""The neural learners that have no frame. Their modules are elsewhere, so that listing them does not import torch."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import langbench
from langbench import InputError

if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True)
class Shortcut(langbench.Model):
    """Length, symbol counts and short n-grams: the score of learning only the surface."""

    def fit(self, data: langbench.Data) -> Any:
        langbench.check_limit("table_entries", 4 * len(data.alphabet) ** 2, "the shortcut learner's table")
        return _Surface().fit(data)


class _Surface(langbench.NeuralModel):
    def default_hidden_size(self) -> None:
        return None

    def build(self, vocab_size: int, hidden_size: int) -> "nn.Module":
        from langbench_trained.shortcut import Surface

        return Surface(vocab_size)


@dataclass(frozen=True, kw_only=True)
class Layered(langbench.NeuralModel):
    layers: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.layers <= 256:
            raise InputError(f"model.layers must be from 1 to 256, not {self.layers}")
        langbench.check_limit("hidden_size", self.layers * (self.hidden_size or 0), "model.layers by model.hidden_size")


@dataclass(frozen=True, kw_only=True)
class RNN(Layered):
    """An embedding, torch's Elman RNN and a linear readout."""

    activation: Literal["tanh", "relu"] = "tanh"

    def build(self, vocab_size: int, hidden_size: int) -> "nn.Module":
        from langbench_trained.recurrent import RecurrentModule

        return RecurrentModule("RNN", vocab_size, hidden_size, self.layers, nonlinearity=self.activation)

    def family(self) -> langbench.Family | None:
        return "bounded_state" if self.activation == "tanh" else None


class GRU(Layered):
    """An embedding, torch's GRU and a linear readout."""

    def build(self, vocab_size: int, hidden_size: int) -> "nn.Module":
        from langbench_trained.recurrent import RecurrentModule

        return RecurrentModule("GRU", vocab_size, hidden_size, self.layers)

    def family(self) -> langbench.Family:
        return "bounded_state"


class LSTM(Layered):
    """An embedding, torch's LSTM and a linear readout."""

    version = 2

    def build(self, vocab_size: int, hidden_size: int) -> "nn.Module":
        from langbench_trained.recurrent import RecurrentModule, ResettingLSTM

        if self.layers == 1:
            return ResettingLSTM(vocab_size, hidden_size)
        return RecurrentModule("LSTM", vocab_size, hidden_size, self.layers)
