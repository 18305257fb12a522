"""Models by name or file, and the base of those that are torch modules."""

import inspect
import os
import sys
from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from langbench.automata.limits import check_limit
from langbench.core import options
from langbench.core.errors import InputError
from langbench.core.loading import Recipe, recipe
from langbench.core.model import Data, Model, Predictor

if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True, kw_only=True)
class NeuralModel(Model):
    """A learner that is a torch module, fitted by the trainer that all of them share: give `build`."""

    hidden_size: int = 32
    weights: str | None = None  # a safetensors file to start from
    saturate: bool = False  # also score it with step functions for its gates

    def __post_init__(self) -> None:
        if self.hidden_size < 1:
            raise InputError(f"model.hidden_size must be at least 1, not {self.hidden_size}")
        check_limit("hidden_size", self.hidden_size, f"model.hidden_size={self.hidden_size}")
        if self.weights is not None and not Path(self.weights).is_file():
            raise InputError(f"model.weights: {self.weights}: no such file")

    @abstractmethod
    def build(self, vocab_size: int) -> "nn.Module":
        """A module from token ids [batch, time] to logits [batch, time, vocab_size]. The last id is BOS and EOS."""

    def _sizes(self) -> dict[str, Any]:
        """What the result says of the model's size, where the module itself does not."""
        return {"hidden_size": self.hidden_size}

    def fit(self, data: Data) -> Predictor:
        from langbench.harness.training import train

        return train(self, data)


@dataclass(frozen=True, kw_only=True)
class _ModuleClass(NeuralModel):
    make: "partial[nn.Module]"

    def _sizes(self) -> dict[str, Any]:
        return super()._sizes() if "hidden_size" in self.make.keywords else {}

    def build(self, vocab_size: int) -> "nn.Module":
        return self.make(vocab_size)


def model(spec: str | os.PathLike[str] | type, /, **options: Any) -> Model:
    """A model by its name, by `./file.py:Class`, or from a class, which may be a torch module's."""
    made: Model = model_recipe(spec).make(options)
    if not hasattr(made, "fit"):
        raise InputError(f"{spec} is neither a torch module nor a model with a `fit` method")
    return made


def model_recipe(spec: str | os.PathLike[str] | type) -> Recipe:
    found = recipe("model", spec)
    if not (inspect.isclass(found.factory) and is_module(found.factory)) or hasattr(found.factory, "fit"):
        return found
    own = dict(list(options.parameters(found.factory).items())[1:])  # the first is vocab_size

    def factory(weights: str | None, saturate: bool, **given: Any) -> NeuralModel:
        size = given.get("hidden_size", NeuralModel.hidden_size)
        return _ModuleClass(hidden_size=size, weights=weights, saturate=saturate, make=partial(found.factory, **given))

    keyword = inspect.Parameter.KEYWORD_ONLY
    if "hidden_size" in own:
        default = own["hidden_size"].default
        default = NeuralModel.hidden_size if default is options.REQUIRED else default
        own["hidden_size"] = inspect.Parameter("hidden_size", keyword, default=default, annotation=int)
    own["weights"] = inspect.Parameter("weights", keyword, default=None, annotation=str | None)
    own["saturate"] = inspect.Parameter("saturate", keyword, default=False, annotation=bool)
    parameters = (p if p.kind is p.VAR_KEYWORD else p.replace(kind=keyword) for p in own.values())
    vars(factory)["__signature__"] = inspect.Signature(sorted(parameters, key=lambda p: p.kind))
    return replace(found, factory=factory)


def is_module(cls: type) -> bool:
    return "torch" in sys.modules and issubclass(cls, sys.modules["torch"].nn.Module)
