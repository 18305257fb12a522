"""The torch side of `langbench.dataset`."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import IterableDataset, get_worker_info

from langbench.core.language import Language, sample_cut
from langbench.core.strings import Strings, Window, encoded
from langbench.core.train import Targets
from langbench.loading.usercode import MODULE_PREFIX
from langbench.tasks.protocol import stream

IGNORED = -100
CHUNK, FEW = 256, 32


@dataclass(eq=False)
class LanguageDataset(IterableDataset[tuple[Tensor, Tensor]]):
    language: Language
    seed: int
    length: int
    window: Window | None
    targets: Targets

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
        """Each worker of each process has a stream of its own, and none is that of the test strings."""
        worker, distributed = get_worker_info(), torch.distributed.is_available() and torch.distributed.is_initialized()
        rng = stream(
            self.seed, f"dataset {torch.distributed.get_rank() if distributed else 0} {worker.id if worker else 0}"
        )
        while True:
            if self.window is None:
                strings = sample_cut(self.language, CHUNK, self.length, rng)
            else:
                strings = encoded(self.language.alphabet, self.language.sample(CHUNK, rng, self.window))
            # A few at a time, since the distributions of a large alphabet take much memory.
            for begin in range(0, CHUNK, FEW):
                yield from zip(*map(torch.from_numpy, self._arrays(strings[begin : begin + FEW])), strict=True)

    def _arrays(self, strings: Strings) -> tuple[np.ndarray, np.ndarray]:
        """The tokens and the targets."""
        last, is_real = len(strings.alphabet), np.arange(self.length + 1) <= strings.lengths[:, None]
        padded = strings.padded(last)
        symbols = np.pad(padded, ((0, 0), (1, self.length - padded.shape[1])), constant_values=last)
        if self.targets == "strings":
            return symbols[:, :-1], np.where(is_real[:, :-1], symbols[:, 1:], IGNORED)
        probs = np.zeros((*is_real.shape, last + 1), dtype=np.float32)
        probs[is_real] = self.language.prefix_probs(strings)
        return symbols[:, :-1], probs[:, :-1]

    def __getstate__(self) -> dict[str, Any]:
        # A spawned worker can import neither a notebook nor a file that was loaded by its path.
        for name, module in list(sys.modules.items()):
            if name.startswith(MODULE_PREFIX):
                cloudpickle.register_pickle_by_value(module)
        return vars(self) | {"language": cloudpickle.dumps(self.language)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, language=cloudpickle.loads(state["language"]))
