"""A linear recurrence with given weights, s′ = A(x)·s + b(x), run in float32."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, TypeAlias

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor

from langbench.automata.process import Floats
from langbench.core.predictor import Predictor
from langbench.core.strings import Strings

SHARPNESS = 128  # of the choice among codes. A power of 2 keeps whole numbers exact, and e^-128 is 0 in float32


@dataclass(frozen=True)
class Diagonal:
    """A(x) is diagonal."""

    name: ClassVar[str] = "diagonal"
    gates: Tensor  # [inputs, width]
    offsets: Tensor  # [inputs, width]

    def __call__(self, states: Tensor, inputs: Tensor) -> Tensor:
        return self.gates[inputs] * states + self.offsets[inputs]


@dataclass(frozen=True)
class Householder:
    """A(x) is a gate times a product of reflections I − vvᵀ, with |v|² = 2. A zero v pads a shorter product."""

    name: ClassVar[str] = "householder"
    normals: Tensor  # [inputs, reflections, width]
    gates: Tensor  # [inputs, 1]
    offsets: Tensor  # [inputs, width]

    def __call__(self, states: Tensor, inputs: Tensor) -> Tensor:
        for normal in self.normals[inputs].unbind(dim=1):
            states = states - normal * (normal * states).sum(dim=1, keepdim=True)
        return self.gates[inputs] * states + self.offsets[inputs]


@dataclass(frozen=True)
class OneHot:
    """Each column of A(x) has a single 1."""

    name: ClassVar[str] = "one_hot"
    rows: Tensor  # [inputs, width]: where that 1 is

    def __call__(self, states: Tensor, inputs: Tensor) -> Tensor:
        return torch.zeros_like(states).scatter_add(1, self.rows[inputs], states)


Transitions: TypeAlias = Diagonal | Householder | OneHot


@dataclass(eq=False)
class LinearRecurrence(Predictor):
    """The input x is the last symbol or, with a `window` of 2, the last two; EOS's id stands before the first.

    The readout has two layers: a sharp softmax picks the nearest of the `codes`, and that picks a row of `table`.
    A one-hot state has no codes, and picks the row itself.
    """

    alphabet: tuple[str, ...]
    transitions: Transitions
    initial: Tensor  # [width]
    codes: Tensor | None  # [automaton's states, width]
    table: Tensor  # [automaton's states, symbols + 1], of probabilities
    window: int = 1
    notes: dict[str, Any] = field(default_factory=dict)

    def advance(self, states: Tensor, previous: Tensor, symbols: Tensor) -> Tensor:
        return self.transitions(states, symbols if self.window == 1 else previous * len(self.alphabet) + symbols)

    def probs(self, states: Tensor) -> Tensor:
        if self.codes is not None:
            nearness = 2 * states @ self.codes.T - self.codes.square().sum(dim=1)
            states = (SHARPNESS * nearness).softmax(dim=1)
        return states @ self.table

    def next_log_probs(self, strings: Strings) -> Floats:
        return self._after_each_prefix(strings, self.probs).log().log_softmax(dim=1).numpy()

    def cells(self, strings: Strings) -> Floats:
        """[Σ(length + 1), width]: the state after each prefix."""
        return self._after_each_prefix(strings, lambda states: states).numpy()

    def _after_each_prefix(self, strings: Strings, read: Callable[[Tensor], Tensor]) -> Tensor:
        """In float64."""
        found = torch.empty(len(strings.ids) + len(strings), read(self.initial[None]).shape[1])
        order = np.argsort(-strings.lengths, kind="stable")  # longest first, so those still running are a prefix of it
        lengths, ids = strings.lengths[order], torch.from_numpy(strings.ids.astype(np.int64))
        symbols_at, rows_at = torch.from_numpy(strings.offsets[order]), torch.from_numpy(strings.prefix_offsets[order])
        states, previous = self.initial.expand(len(order), -1), torch.full((len(order),), len(self.alphabet))
        for time in range(lengths.max(initial=-1) + 1):
            found[rows_at[: len(states)] + time] = read(states)
            running = int(np.count_nonzero(lengths > time))
            symbols = ids[symbols_at[:running] + time]
            states, previous = self.advance(states[:running], previous[:running], symbols), symbols
        return found.double()

    def start(self) -> Hashable:
        return self.initial.numpy().tobytes(), len(self.alphabet)

    def step(self, state: Any, symbol: str) -> Hashable:
        return self.step_each([state], [self.alphabet.index(symbol)])[0]

    def step_each(self, states: list[tuple[bytes, int]], ids: list[int]) -> list[tuple[bytes, int]]:
        """Each state after its own symbol. A state is the vector's bytes and, with a window of 2, the last symbol."""
        vectors = torch.from_numpy(np.array([np.frombuffer(vector, np.float32) for vector, _ in states]))
        after = (
            self.advance(vectors, torch.tensor([previous for _, previous in states]), torch.tensor(ids)) + 0.0
        )  # no −0
        kept = ids if self.window == 2 else [len(self.alphabet)] * len(ids)
        return [(vector.tobytes(), symbol) for vector, symbol in zip(after.numpy(), kept, strict=True)]

    @property
    def info(self) -> dict[str, Any]:
        sizes = {"hidden_size": len(self.initial), "parameters": sum(map(torch.numel, self._weights.values()))}
        return {**sizes, "construction": self.transitions.name, "window": self.window, **self.notes}

    def save(self, folder: Path) -> None:
        notes = {"transitions": self.transitions.name, "window": str(self.window), "alphabet": " ".join(self.alphabet)}
        weights = {name: weight.contiguous().clone() for name, weight in self._weights.items()}
        save_file(weights, folder / "weights.safetensors", notes)

    @property
    def _weights(self) -> dict[str, Tensor]:
        weights = {**vars(self.transitions), "initial": self.initial, "codes": self.codes, "table": self.table}
        return {name: weight for name, weight in weights.items() if weight is not None}
