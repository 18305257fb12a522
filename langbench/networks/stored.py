"""Reading back the weights of a compiled network, edited or built by hand."""

from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from langbench.automata.limits import check_limit
from langbench.core.errors import InputError
from langbench.networks.recurrent import LSTMS, ElmanRNN, Recurrent, SigmoidRNN, TanhRNN

CELLS: dict[str, Any] = {"relu": ElmanRNN, "tanh": TanhRNN, "sigmoid": SigmoidRNN} | {
    cell.stock: cell for cell in LSTMS.values()
}


def load_network(path: str | Path, alphabet: tuple[str, ...], cell: str) -> Recurrent:
    """Read a compiled network from the safetensors file that `langbench compile` writes.

    Args:
        path: the file.
        alphabet: the language's symbols. A file that names others is refused.
        cell: "relu", "tanh", "sigmoid", "lstm" or "lstm_identity". The file's own note of its cell, if that has as many
            gates, comes first.
    """
    place = f"model.weights: {path}"
    try:
        check_limit("file_bytes", Path(path).stat().st_size, f"the size of {path}")
        with safe_open(path, "pt") as file:
            notes = file.metadata() or {}
            tensors = {name: file.get_tensor(name).float().numpy() for name in file.keys()}  # noqa: SIM118 - not a dict
    except FileNotFoundError:
        raise InputError(f"{place}: no such file") from None
    except (SafetensorError, OSError) as error:
        raise InputError(f"{place} is not a safetensors file: {error}") from None
    if notes.get("alphabet", " ".join(alphabet)) != " ".join(alphabet):
        raise InputError(f"{place} is for the alphabet {notes['alphabet'][:80]!r}")
    if notes.get("cell") in CELLS and CELLS[notes["cell"]].gates == CELLS[cell].gates:
        cell = notes["cell"]
    shape = tensors["readout.weight"].shape if "readout.weight" in tensors else ()
    network: Recurrent = CELLS[cell](alphabet, shape[-1] if shape else 0, "stored")
    expected = {name: list(tensor.shape) for name, tensor in Recurrent.state_dict(network).items()}
    if name := min(tensors.keys() ^ expected.keys(), default=None):
        raise InputError(
            f"{place} must hold exactly {', '.join(expected)}; {name} is {'extra' if name in tensors else 'missing'}"
        )
    for name, tensor in tensors.items():
        if list(tensor.shape) != expected[name]:
            raise InputError(f"{place}: {name} must be {expected[name]}, not {list(tensor.shape)}")
    network.input[:], network.recurrent[:] = tensors["rnn.weight_ih_l0"].T, tensors["rnn.weight_hh_l0"].T
    network.bias[:] = tensors["rnn.bias_ih_l0"] + tensors["rnn.bias_hh_l0"]
    network.readout[:], network.readout_bias[:] = tensors["readout.weight"].T, tensors["readout.bias"]
    return network
