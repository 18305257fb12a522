"""The output of each block of any torch module, after each prefix."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from langbench.core.strings import Strings
from langbench.networks.frame import Frame
from langbench.networks.mixing import Mixing
from langbench.networks.modules import TOKENS_AT_ONCE, evaluating, forward_checked

Outputs = dict[str, NDArray[np.float32]]  # by name, in the order of the forward pass: [Σ(length + 1), width]
NO_BLOCKS = nn.Embedding, nn.Dropout, nn.Identity
LINEAR_MAPS = "linear", "matmul", "__matmul__", "mm"
READOUT, LOGITS = "the readout's input", "the logits"


def block_outputs(module: nn.Module, strings: Strings, dtype: str = "float32") -> Outputs:
    """In the frame, the residual stream after each block. In another module, its parts and its readout's input."""
    bos, found, places = len(strings.alphabet), defaultdict(list), []
    for group in strings.batches(TOKENS_AT_ONCE):
        batch = strings[group]
        tokens = torch.from_numpy(np.pad(batch.padded(bos), ((0, 0), (1, 0)), constant_values=bos))
        rows, times = np.nonzero(np.arange(tokens.shape[1]) <= batch.lengths[:, None])
        if len(tokens) == tokens.shape[1]:  # one more row, so that the axes of batch and time can be told apart
            tokens = torch.cat([tokens, tokens[:1]])
        with evaluating(module, dtype):
            outputs = _of_frame(module, tokens) if isinstance(module, Frame) else _of_parts(module, tokens, bos + 1)
        for name, output in outputs.items():
            found[name].append(output[rows, times].float().cpu().numpy())
        places.append(strings.prefix_offsets[group][rows] + times)
    order = np.argsort(np.concatenate(places))
    return {name: np.concatenate(parts)[order] for name, parts in found.items() if len(parts) == len(places)}


def _of_frame(frame: Frame, tokens: Tensor) -> dict[str, Tensor]:
    """A block's output is the input of the next one, or of the readout."""
    inputs: list[Tensor] = []
    mixings = [branch for branch in frame.branches if isinstance(branch, Mixing)]
    with ExitStack() as hooks:
        for part in *mixings, frame.readout:
            hooks.enter_context(part.register_forward_pre_hook(lambda _, given: inputs.append(given[0])))
        frame(tokens)
    names = [
        f"block {block + 1}" + (f", loop {loop + 1}" if frame.loops > 1 else "")
        for loop in range(frame.loops)
        for block in range(len(mixings))
    ]
    return dict(zip(names, inputs[1:], strict=True))


def _of_parts(module: nn.Module, tokens: Tensor, vocab_size: int) -> dict[str, Tensor]:
    """Where the readout's input is not found, the logits stand in for it."""
    calls: dict[str, list[Tensor | None]] = defaultdict(list)

    def record(name: str, _: nn.Module, given: Any, returned: Any) -> None:
        calls[name].append(_first_tensor(returned))

    with ExitStack() as hooks, _Readouts(vocab_size) as readouts:
        for name, part in _parts(module):
            if not isinstance(part, NO_BLOCKS):
                hooks.enter_context(part.register_forward_hook(partial(record, name)))
        logits = forward_checked(module, tokens, vocab_size)
    found = {name: output for name, own in calls.items() if (output := _by_prefix(own, tokens)) is not None}
    if found and found[last := list(found)[-1]].shape == logits.shape:
        del found[last]
    if (read := _by_prefix(readouts.inputs, tokens)) is None:
        return found | {LOGITS: logits}
    return found if any(torch.equal(read, output) for output in found.values()) else found | {READOUT: read}


class _Readouts(TorchFunctionMode):
    """Keeps the input of each linear map to as many numbers as there are logits, whether or not a module does it."""

    def __init__(self, vocab_size: int) -> None:
        self.vocab_size = vocab_size
        self.inputs: list[Tensor | None] = []

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        output = func(*args, **(kwargs or {}))
        if getattr(func, "__name__", "") in LINEAR_MAPS and output.shape[-1:] == (self.vocab_size,):
            self.inputs.append(_first_tensor(args))
        return output


def _parts(module: nn.Module, prefix: str = "") -> Iterator[tuple[str, nn.Module]]:
    """The members of any lists of modules, and whatever stands beside those lists."""
    for name, child in module.named_children():
        if isinstance(child, nn.ModuleList | nn.ModuleDict | nn.Sequential):
            yield from ((f"{prefix}{name}.{key}", part) for key, part in child.named_children())
        elif any(isinstance(part, nn.ModuleList) for part in child.modules()):
            yield from _parts(child, f"{prefix}{name}.")
        else:
            yield prefix + name, child


def _first_tensor(value: Any) -> Tensor | None:
    """A copy, since the module may go on to change it in place."""
    if isinstance(value, tuple | list) and value:
        return _first_tensor(value[0])
    if isinstance(value, Tensor) and (value.is_floating_point() or value.is_complex()):
        return (torch.view_as_real(value.resolve_conj()) if value.is_complex() else value).clone()
    return None


def _by_prefix(calls: list[Tensor | None], tokens: Tensor) -> Tensor | None:
    """[batch, time, width], from a call for each step or from the last call on all steps; None for any other shape."""
    (batch, time), tensors = tokens.shape, [call for call in calls if call is not None and call.dim() > 1]
    if tensors and tensors[-1].dim() > 2 and tensors[-1].shape[:2] in ((batch, time), (time, batch)):
        return (tensors[-1] if len(tensors[-1]) == batch else tensors[-1].transpose(0, 1)).flatten(2)
    if len(tensors) == time and all(tensor.shape == (batch, *tensors[0].shape[1:]) for tensor in tensors):
        return torch.stack(tensors, dim=1).flatten(2)
    return None
