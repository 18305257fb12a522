"""`model.parameters`: the hidden size that gives a number of parameters."""

import warnings
from functools import cache

import torch

from langbench.automata.limits import check_limit, current_limits
from langbench.core.errors import InputError, message_of
from langbench.networks.modules import count_parameters
from langbench.training.architecture import Architecture

TOLERANCE = 0.05
GAP = 64  # the most sizes in a row that a module may refuse, as when its heads must divide it


def hidden_size_of(model: Architecture, vocab_size: int) -> int | None:
    """The width to build at: the one given, the one closest to `model.parameters`, or the default."""
    if model.parameters is None:
        return model.hidden_size or model.default_hidden_size()
    target = model.parameters

    @cache
    def from_size(least: int) -> tuple[int, int]:
        """The first size from `least` that the module takes, and its parameters."""
        for size in range(least, least + GAP):
            try:
                return size, _count(model, vocab_size, size)
            except Exception as error:
                fault = error
        raise InputError(f"model.parameters: no hidden size from {least} to {size} can be built: {message_of(fault)}")

    low, high = 1, 1
    while from_size(high)[1] < target:
        check_limit("hidden_size", high + 1, f"the hidden size for model.parameters={target}")
        low, high = high, min(2 * high, current_limits().hidden_size)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if from_size(middle)[1] < target else (low, middle)
    size, count = min(from_size(low), from_size(high), key=lambda found: abs(found[1] - target))
    if abs(count - target) > TOLERANCE * target:
        warnings.warn(f"the closest to model.parameters={target} is {count:,}, at hidden size {size}", stacklevel=1)
    return size


def parameters_of(model: Architecture, vocab_size: int) -> int:
    """How many the model has, at the width that it would be built at."""
    with warnings.catch_warnings(action="ignore"):
        return _count(model, vocab_size, hidden_size_of(model, vocab_size) or 0)


def _count(model: Architecture, vocab_size: int, size: int) -> int:
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        module = model.build(vocab_size, size)
        if any(map(torch.nn.parameter.is_lazy, module.parameters())):
            module(torch.zeros(1, 2, dtype=torch.int64))
        return count_parameters(module)
