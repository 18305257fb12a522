"""Noticing that a module has been changed, before a shortcut that reads its weights and never calls its parts."""

import copy
from collections.abc import Callable

from torch import nn
from torch.utils.hooks import RemovableHandle

FORWARD = nn.Module.register_forward_pre_hook, nn.Module.register_forward_hook
BACKWARD = nn.Module.register_full_backward_pre_hook, nn.Module.register_full_backward_hook


class Outline:
    """A module's parts as they are now, with no hooks.

    A fast path that reads submodules' weights directly would miss hooks and swapped submodules. To detect those, keep
    an `Outline(self)` and test its `matches(self)`.
    """

    def __init__(self, module: nn.Module) -> None:
        self._parts = _parts(module)
        self._hooks = [_hook_table(part, register) for part in module.modules() for register in FORWARD + BACKWARD]

    def matches(self, module: nn.Module) -> bool:
        """False once a part has been swapped, or given other settings, a hook or another `forward`."""
        return not any(self._hooks) and _parts(module) == self._parts


def has_forward_hooks(part: nn.Module) -> bool:
    return any(_hook_table(part, register) for register in FORWARD)


def _hook_table(part: nn.Module, register: Callable[..., RemovableHandle]) -> object:
    """Where a module keeps one kind of hook. torch does not list them, but a new hook's handle leads there."""
    # A shallow copy shares the tables. The part itself would refuse the older kind of backward hook afterwards.
    with register(copy.copy(part), lambda *_: None) as handle:
        return handle.hooks_dict_ref()


def _parts(module: nn.Module) -> list[object]:
    """Without the module itself, which keeps its outline, and in a cycle would be freed late."""
    return [(part is module or part, part.extra_repr(), "forward" in vars(part)) for part in module.modules()]
