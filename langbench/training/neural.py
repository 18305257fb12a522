"""The bases of the learners that are torch modules."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from langbench.automata.limits import check_limit
from langbench.core.errors import InputError
from langbench.core.model import Data, Model
from langbench.core.predictor import Fitted

if TYPE_CHECKING:
    from torch import nn

HIDDEN_SIZE = 32
MOST = 256  # blocks, loops or taps


@dataclass(frozen=True, kw_only=True)
class NeuralModel(Model):
    """A learner that is a torch module, fitted by the shared trainer. A subclass gives `build`."""

    hidden_size: int | None = None  # by default, 32
    parameters: int | None = None  # picks the hidden size that comes closest to this many
    weights: str | None = None  # a safetensors file to start from
    saturate: bool = False  # also score it with step functions for its gates

    def __post_init__(self) -> None:
        for name in "hidden_size", "parameters":
            if getattr(self, name) is not None and getattr(self, name) < 1:
                raise InputError(f"model.{name} must be at least 1, not {getattr(self, name)}")
        if self.hidden_size is not None and self.parameters is not None:
            raise InputError("give model.hidden_size or model.parameters, not both")
        check_limit("hidden_size", self.hidden_size or 0, f"model.hidden_size={self.hidden_size}")
        check_limit("table_entries", self.parameters or 0, f"model.parameters={self.parameters}")
        if self.weights is not None and not Path(self.weights).is_file():
            raise InputError(f"model.weights: {self.weights}: no such file")

    @abstractmethod
    def build(self, vocab_size: int, hidden_size: int) -> "nn.Module":
        """A module from token ids [batch, time] to logits [batch, time, vocab_size].

        Args:
            vocab_size: the number of symbols plus one. The last id is BOS on the way in, and EOS on the way out.
            hidden_size: the width, or 0 if none was given and there is no default.
        """

    def default_hidden_size(self) -> int | None:
        """The width when none is given; None if the module has no such size."""
        return HIDDEN_SIZE

    def fit(self, data: Data) -> Fitted:
        from langbench.training.learning import learn

        return learn(self, data)


@dataclass(frozen=True, kw_only=True)
class FramedModel(NeuralModel):
    """A learner that is a layer in the frame, as the baselines are. A subclass gives `mixer`."""

    layers: int = 2  # blocks, each with a mixer
    mlp: int | float = 0  # the width of a perceptron after each mixer, in model widths; 0 for none
    loops: int = 1  # how many times the blocks are applied, with the same weights
    train_loops: int | None = None  # the loops in training, if they are not those that are scored
    convolution: int = 0  # the taps of a short convolution; 0 for none

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, least in ("layers", 1), ("mlp", 0), ("loops", 1), ("train_loops", 1), ("convolution", 0):
            if (value := getattr(self, name)) is not None and not least <= value <= MOST:
                raise InputError(f"model.{name} must be from {least} to {MOST}, not {value}")
        check_limit("hidden_size", self.layers * (self.hidden_size or 0), "model.layers by model.hidden_size")

    @abstractmethod
    def mixer(self, blocks: Sequence[int]) -> "Callable[[int], nn.Module]":
        """A function from the width to a layer, which maps [batch, time, width] to the same.

        Args:
            blocks: the numbers, from 0, of the blocks that it is called for in turn. In a hybrid they are not all.
        """

    def frame_convolutions(self) -> list[int]:
        """For each block, the taps of the frame's convolution. They are 0 if the mixer has a place for its own."""
        return [self.convolution] * self.layers

    def is_sinusoidal(self) -> bool:
        """Whether the frame adds positions to the embedding."""
        return False

    def build(self, vocab_size: int, hidden_size: int) -> "nn.Module":
        from langbench.networks.frame import Frame

        return Frame(
            vocab_size,
            hidden_size,
            self.mixer(range(self.layers)),
            mlp=self.mlp,
            loops=self.train_loops or self.loops,
            scored_loops=self.loops,
            convolution=self.frame_convolutions(),
            sinusoidal=self.is_sinusoidal(),
        )
