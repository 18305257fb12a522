"""A stored run's network, rebuilt so that its insides can be watched, beside the same one before training."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from torch import nn

from langbench.core.capabilities import offers
from langbench.core.errors import InputError
from langbench.core.model import is_reference
from langbench.core.predictor import Fitted, HasCells
from langbench.core.randomness import seeded
from langbench.core.strings import Strings
from langbench.loading.fingerprint import fingerprint
from langbench.networks.blocks import Outputs, block_outputs
from langbench.networks.frame import Frame
from langbench.networks.modules import ModulePredictor, using_threads
from langbench.results.result import Result
from langbench.runs.fitting import fit
from langbench.runs.rerun import runnable, settings_of
from langbench.runs.spec import RunSpec
from langbench.training import building
from langbench.training.architecture import Architecture

CELLS = "cells"


class StoredNetwork:
    """A trained torch module, on the CPU, or a compiled network. Raises `InputError` for any other model."""

    def __init__(self, result: Result, allow_code: bool) -> None:
        if result.status != "ok":
            raise InputError(f"the run has no network, because it is {result.status}: {result.reason}")
        self.spec = RunSpec.from_settings(replace(runnable(settings_of(result), allow_code), device="cpu"))
        model, train = self.spec.model, self.spec.feed.train
        self._untrained: ModulePredictor | None = None
        with self.spec.applied():
            if result.language.get("fingerprint") not in (None, fingerprint(self.spec.language)):
                raise InputError(f"the language {result.language['name']} has changed since the run")
            if offers(model, Architecture):
                self.predictor: Fitted = ModulePredictor(result.load_model(allow_code=allow_code), dtype=train.dtype)
                with seeded(result.seed):
                    sizes = len(self.spec.language.alphabet) + 1, result.model.get("hidden_size")
                    building.end_training(module := building.build(model, *sizes, result.seed, train))
                self._untrained = ModulePredictor(module, dtype=train.dtype)
            elif is_reference(model) and offers(compiled := fit(self.spec), HasCells):
                self.predictor = compiled
            else:
                raise InputError(
                    f"{result.model['name']} has no hidden layers; explain is for a neural or compiled model"
                )

    def outputs(self, strings: Strings) -> Outputs:
        return _outputs(self.predictor, strings)

    def untrained_outputs(self, strings: Strings) -> Outputs:
        """There are none for a compiled network."""
        return {} if self._untrained is None else _outputs(self._untrained, strings)


def _outputs(predictor: object, strings: Strings) -> Outputs:
    if not isinstance(predictor, ModulePredictor):
        assert offers(predictor, HasCells)
        return {CELLS: predictor.cells(strings).astype(np.float32)}
    module, hidden = predictor.module, {}
    # torch's own layers do not return an LSTM's c, where it counts, nor what lies under their last layer.
    layers = [part for part in module.modules() if isinstance(part, nn.RNNBase)]
    if not isinstance(module, Frame) and any(layer.mode == "LSTM" or layer.num_layers > 1 for layer in layers):
        with suppress(InputError):
            hidden[CELLS] = predictor.cells(strings).astype(np.float32)
    with using_threads(predictor.threads):
        return hidden | block_outputs(module, strings, predictor.dtype)
