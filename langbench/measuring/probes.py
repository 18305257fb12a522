"""Linear probes: whether a label can be read from a vector."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from langbench.automata.process import Ints

Vectors = NDArray[np.float32]  # [prefixes, width]
Probe = Callable[[Vectors], Ints]
STEPS, DECAY = 80, 1e-6
RIDGE = 0.01  # of the mean variance. Full whitening would make much of directions that hold only noise
WIDEST = 512  # more dimensions than this are scaled, and not whitened


def fit_probe(vectors: Vectors, labels: Ints, is_number: bool) -> Probe:
    """Logistic regression. For a number, such as a counter, rounded linear regression if that fits at least as well."""
    probes = [_rounding(vectors, labels)] if is_number else []
    return max([*probes, _classifier(vectors, labels)], key=lambda probe: np.mean(probe(vectors) == labels))


def _rounding(vectors: Vectors, labels: Ints) -> Probe:
    mean = vectors.mean(axis=0, dtype=np.float64)
    weights = np.linalg.lstsq(vectors - mean, labels - labels.mean(), rcond=1e-6)[0]
    return lambda others: np.rint(np.clip((others - mean) @ weights + labels.mean(), -1, 2**31)).astype(np.int64)


def _classifier(vectors: Vectors, labels: Ints) -> Probe:
    classes, targets = np.unique(labels, return_inverse=True)
    whiten = _whitening(torch.from_numpy(vectors))
    inputs = whiten(torch.from_numpy(vectors))
    weights = torch.zeros(inputs.shape[1], len(classes), requires_grad=True)
    bias = torch.tensor(np.log(np.bincount(targets)), dtype=torch.float32, requires_grad=True)
    optimizer: Any = torch.optim.LBFGS([weights, bias], max_iter=STEPS, history_size=20, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        total = torch.nn.functional.cross_entropy(inputs @ weights + bias, torch.from_numpy(targets))
        total = total + DECAY * weights.square().sum()
        total.backward()  # type: ignore[no-untyped-call]
        return total

    optimizer.step(loss)
    return lambda others: classes[(whiten(torch.from_numpy(others)) @ weights + bias).argmax(dim=1).numpy()]


def _whitening(inputs: Tensor) -> Callable[[Tensor], Tensor]:
    mean, variances = inputs.mean(dim=0), inputs.var(dim=0, correction=0)
    ridge = RIDGE * variances.mean() + 1e-20
    if inputs.shape[1] > WIDEST:
        return lambda others: (others - mean) / (variances + ridge).sqrt()
    centred = (inputs - mean).double()
    values, directions = torch.linalg.eigh(centred.T @ centred / len(inputs))
    scaling = (directions / (values.clamp(min=0) + ridge).sqrt()).float()
    return lambda others: (others - mean) @ scaling
