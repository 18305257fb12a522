"""Networks with given weights, laid out as `torch.nn.RNN` and `LSTM` lay theirs out."""

from abc import abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import save_file
from torch import Tensor

from langbench.automata.bottleneck import MARGIN
from langbench.automata.limits import check_limit
from langbench.automata.process import Floats
from langbench.core.predictor import Predictor
from langbench.core.strings import Strings

SCALE = 40  # of pre-activations, so that a sigmoid is a step in float32
INPUT, FORGET, CANDIDATE, OUTPUT = range(4)
SPARSE_FROM = 256  # compiled states that are this wide are nearly all zeros
ACTIVATIONS = 2**22
ENTRY = np.dtype([("position", np.int32), ("value", np.float32)])

Weights = NDArray[np.float32]


def zeros(*shape: int) -> Weights:
    return np.zeros(shape, dtype=np.float32)


@dataclass(eq=False)
class Recurrent(Predictor):
    """Symbols go in one-hot, the state starts at zero, and h before a symbol gives that symbol's logits.

    Weights are float32 arrays, all zero until a compiler fills them, and stored input first.
    """

    gates: ClassVar[int]
    vectors: ClassVar[int]  # in the state; h is the first
    stock: ClassVar[str]  # what loads the saved weights: relu or tanh for torch.nn.RNN, or lstm
    sparse: ClassVar[bool] = True

    alphabet: tuple[str, ...]
    width: int
    construction: str
    notes: dict[str, Any] = field(default_factory=dict)  # for the result

    def __post_init__(self) -> None:
        check_limit("hidden_size", self.width, f"the {self.construction} construction's hidden size, {self.width:,},")
        symbols, units = len(self.alphabet), self.gates * self.width
        self.input, self.recurrent, self.bias = zeros(symbols, units), zeros(self.width, units), zeros(units)
        self.readout, self.readout_bias = zeros(self.width, symbols + 1), zeros(symbols + 1)

    @abstractmethod
    def activate(self, preactivations: Tensor, state: Tensor) -> Tensor:
        """The next state, [batch, vectors·width]."""

    def advance(self, state: Tensor, symbols: Tensor) -> Tensor:
        """One step."""
        from_input = torch.from_numpy(self.input)[symbols] + torch.from_numpy(self.bias)
        return self.activate(from_input + self._times(state, self.recurrent), state)

    def logits(self, state: Tensor) -> Tensor:
        return self._times(state, self.readout) + torch.from_numpy(self.readout_bias)

    def _times(self, state: Tensor, weights: Weights) -> Tensor:
        hidden = state[:, : self.width]
        return (hidden.to_sparse() if self.sparse and self.width >= SPARSE_FROM else hidden) @ torch.from_numpy(weights)

    def next_log_probs(self, strings: Strings) -> Floats:
        return self._after_each_prefix(strings, self.logits).log_softmax(dim=1).numpy()

    def cells(self, strings: Strings) -> Floats:
        """[Σ(length + 1), width]: c after each prefix, or h if there is no c."""
        return self._after_each_prefix(strings, lambda state: state[:, (self.vectors - 1) * self.width :]).numpy()

    def _after_each_prefix(self, strings: Strings, read: Callable[[Tensor], Tensor]) -> Tensor:
        """In float64."""
        found = torch.empty(len(strings.ids) + len(strings), read(torch.zeros(1, self.vectors * self.width)).shape[1])
        ids = torch.from_numpy(strings.ids.astype(np.int64))
        order, size = np.argsort(-strings.lengths, kind="stable"), self._at_once
        for begin in range(0, len(order), size):
            group = order[begin : begin + size]  # longest first, so those still running are a prefix of it
            lengths = strings.lengths[group]
            symbols_at, rows_at = (
                torch.from_numpy(strings.offsets[group]),
                torch.from_numpy(strings.prefix_offsets[group]),
            )
            state = torch.zeros(len(group), self.vectors * self.width)
            for time in range(lengths[0] + 1):
                found[rows_at[: len(state)] + time] = read(state)
                running = int(np.count_nonzero(lengths > time))
                state = self.advance(state[:running], ids[symbols_at[:running] + time])
        return found.double()

    def start(self) -> Hashable:
        return b""

    def step(self, state: Any, symbol: str) -> Hashable:
        return self.step_each([state], [self._ids[symbol]])[0]

    def step_each(self, states: list[bytes], ids: list[int]) -> list[bytes]:
        """Each state after its own symbol. A state is the positions and values of the vector's non-zero entries."""
        following = []
        for begin in range(0, len(states), self._at_once):
            group = states[begin : begin + self._at_once]
            entries, vectors = np.frombuffer(b"".join(group), ENTRY), zeros(len(group), self.vectors * self.width)
            rows = np.repeat(np.arange(len(group)), [len(state) // ENTRY.itemsize for state in group])
            vectors[rows, entries["position"]] = entries["value"]
            vectors = self.advance(torch.from_numpy(vectors), torch.tensor(ids[begin : begin + len(group)])).numpy()
            rows, positions = np.divmod(np.flatnonzero(vectors != 0), max(vectors.shape[1], 1))
            entries = np.empty(len(rows), ENTRY)
            entries["position"], entries["value"] = positions, vectors[rows, positions]
            packed, ends = entries.tobytes(), np.searchsorted(rows, np.arange(len(group) + 1)) * ENTRY.itemsize
            following += [packed[left:right] for left, right in pairwise(ends.tolist())]
        return following

    @property
    def _at_once(self) -> int:
        return max(1, ACTIVATIONS // max(len(self.bias), 1))

    @property
    def info(self) -> dict[str, Any]:
        weights = self.input, self.recurrent, self.bias, self.readout, self.readout_bias
        sizes = {"hidden_size": self.width, "parameters": sum(array.size for array in weights)}
        return {**sizes, "construction": self.construction, **self.notes}

    def state_dict(self) -> dict[str, Tensor]:
        """Under the names that a stock `rnn` and a linear `readout` would have."""
        if self.width == 0:  # a stock module needs a unit, if only an idle one
            idle = replace(self, width=1)
            idle.readout_bias = self.readout_bias
            return Recurrent.state_dict(idle)
        arrays = {
            "rnn.weight_ih_l0": self.input.T,
            "rnn.weight_hh_l0": self.recurrent.T,
            "rnn.bias_ih_l0": self.bias,
            "rnn.bias_hh_l0": np.zeros_like(self.bias),
            "readout.weight": self.readout.T,
            "readout.bias": self.readout_bias,
        }
        return {name: torch.from_numpy(array).contiguous() for name, array in arrays.items()}

    def save(self, folder: Path) -> None:
        save_file(
            self.state_dict(), folder / "weights.safetensors", {"cell": self.stock, "alphabet": " ".join(self.alphabet)}
        )

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {symbol: number for number, symbol in enumerate(self.alphabet)}


class ElmanRNN(Recurrent):
    """h′ = ReLU(U h + V y + b)."""

    gates, vectors, stock = 1, 1, "relu"

    def activate(self, preactivations: Tensor, state: Tensor) -> Tensor:
        return preactivations.relu()


class TanhRNN(Recurrent):
    """h′ = tanh(U h + V y + b)."""

    gates, vectors, stock, sparse = 1, 1, "tanh", False

    def activate(self, preactivations: Tensor, state: Tensor) -> Tensor:
        return preactivations.tanh()


class SigmoidRNN(Recurrent):
    """h′ = σ(U h + V y + b)."""

    gates, vectors, stock, sparse = 1, 1, "tanh", False

    def activate(self, preactivations: Tensor, state: Tensor) -> Tensor:
        return preactivations.sigmoid()

    def state_dict(self) -> dict[str, Tensor]:
        """torch has no sigmoid RNN, but σ(z) = (tanh(z/2) + 1)/2. A last unit is that 1, and is 0 at the start."""
        tanh = TanhRNN(self.alphabet, self.width + 1, self.construction)
        tanh.input[:, :-1], tanh.bias[:] = self.input / 2, np.append(self.bias / 2, SCALE)
        tanh.recurrent[:, :-1] = np.vstack([self.recurrent, self.recurrent.sum(axis=0)]) / 4
        tanh.readout[:], tanh.readout_bias = np.vstack([self.readout, self.readout.sum(axis=0)]) / 2, self.readout_bias
        return tanh.state_dict()


class SaturatedLSTM(Recurrent):
    """An LSTM with step functions for gates (Merrill, §2.3): c′ = f·c + i·g and h′ = o·tanh c′."""

    gates, vectors, stock = 4, 2, "lstm"

    def activate(self, preactivations: Tensor, state: Tensor) -> Tensor:
        i, f, g, o = (preactivations > 0).float().reshape(len(preactivations), 4, self.width).unbind(dim=1)
        cell = f * state[:, self.width :] + i * (2 * g - 1)
        return torch.cat([o * self._output(cell), cell], dim=1)

    def _output(self, cell: Tensor) -> Tensor:
        return cell.tanh()

    def squash(self, count: int) -> float:
        """What a cell that holds `count` shows."""
        return float(self._output(torch.tensor(count, dtype=torch.float64)))

    def by_gate(self) -> tuple[Weights, Weights, Weights]:
        """Views of the input and recurrent weights as [from, gate, cell], and of the bias as [gate, cell]."""
        shape = 4, self.width
        return (
            self.input.reshape(len(self.input), *shape),
            self.recurrent.reshape(self.width, *shape),
            self.bias.reshape(shape),
        )

    def sharpen(self, scale: float = SCALE) -> None:
        """Step functions ignore scale. With it, the sigmoid gates of a stock LSTM run the same weights."""
        for weights in self.input, self.recurrent, self.bias:
            weights *= scale


class UnsquashedLSTM(SaturatedLSTM):
    """h′ = o·c′, as in Merrill's eq. 7. torch has no such module."""

    stock = "lstm_identity"

    def _output(self, cell: Tensor) -> Tensor:
        return cell


LSTMS = {"tanh": SaturatedLSTM, "identity": UnsquashedLSTM}


def to_sigmoid(relu: ElmanRNN) -> SigmoidRNN:
    """The same RNN with sigmoids, for one whose units are 0 or 1: ReLU(z) becomes σ(β(2z − 1))."""
    network = SigmoidRNN(relu.alphabet, relu.width, relu.construction, relu.notes)
    network.input[:], network.recurrent[:] = 2 * SCALE * relu.input, 2 * SCALE * relu.recurrent
    network.bias[:] = SCALE * (2 * relu.bias - 1)
    network.readout, network.readout_bias = relu.readout, relu.readout_bias
    return network


def write_lookup(network: Recurrent, units: slice, rows: Floats, start: Floats, level: float = 1.0) -> None:
    """A readout for one-hot `units`: unit i at `level` gives `rows[i]`, and all at zero give `start`."""
    table = np.vstack([start, rows])
    floor = np.log(table[table > 0].min()) - MARGIN
    logits = np.log(table, where=table > 0, out=np.full_like(table, floor))
    network.readout_bias[:] = logits[0]
    network.readout[units] = (logits[1:] - network.readout_bias) / level
