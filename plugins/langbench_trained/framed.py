"""The options of the baselines in the shared frame. Their layers are elsewhere, so that listing them needs no torch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Literal, TypeAlias

import langbench

if TYPE_CHECKING:
    from torch import nn

Mixer: TypeAlias = "Callable[[int], nn.Module]"


class Baseline(langbench.FramedModel):
    def __post_init__(self) -> None:
        super().__post_init__()
        for name in "heads", "householders", "expand", "key_size", "rank":
            if not 1 <= getattr(self, name, 1) <= 256:
                raise langbench.InputError(f"model.{name} must be from 1 to 256, not {getattr(self, name)}")


@dataclass(frozen=True, kw_only=True)
class Convolved(Baseline):
    """A mixer that has its own place for the short convolution."""

    convolution: int = 4
    heads: int = 2

    def frame_convolutions(self) -> list[int]:
        return [0] * self.layers


@dataclass(frozen=True, kw_only=True)
class Transformer(Baseline):
    """A causal pre-norm Transformer that runs at any length."""

    heads: int = 2
    positions: Literal["rotary", "sinusoidal", "none", "alibi", "forgetting", "stick_breaking"] = "rotary"

    def mixer(self, blocks: Sequence[int]) -> Mixer:
        from langbench_trained import mixers, recency

        by_recency: dict[str, type[nn.Module]] = {
            "alibi": recency.ALiBi,
            "forgetting": recency.Forgetting,
            "stick_breaking": recency.StickBreaking,
        }
        if self.positions in by_recency:
            return partial(by_recency[self.positions], heads=self.heads)
        return partial(mixers.Attention, heads=self.heads, rotary=self.positions == "rotary")

    def is_sinusoidal(self) -> bool:
        return self.positions == "sinusoidal"

    def family(self) -> langbench.Family:
        return "transformer_without_positions" if self.positions == "none" and not self.convolution else "transformer"


@dataclass(frozen=True, kw_only=True)
class LinearRNN(Baseline):
    """A diagonal linear recurrence whose eigenvalues depend on the input."""

    negative_eigenvalues: bool = False  # in [−1, 1], not [0, 1]

    def mixer(self, blocks: Sequence[int]) -> Mixer:
        from langbench_trained.mixers import Diagonal

        return partial(Diagonal, negative_eigenvalues=self.negative_eigenvalues)

    def family(self) -> langbench.Family:
        return "real_diagonal" if self.negative_eigenvalues else "nonnegative_diagonal"


@dataclass(frozen=True, kw_only=True)
class DeltaRule(Convolved):
    negative_eigenvalues: bool = False  # in [−1, 1], not [0, 1]
    householders: int = 1  # steps a token

    def family(self) -> langbench.Family | None:
        return None if self.negative_eigenvalues or self.householders > 1 else "nonnegative_eigenvalues"


@dataclass(frozen=True, kw_only=True)
class DeltaNet(DeltaRule):
    """DeltaNet: the delta rule, with a short convolution and SiLU before it and a norm after it."""

    plain: bool = False  # no SiLU and no norm; any convolution is then the frame's

    def mixer(self, blocks: Sequence[int]) -> Mixer:
        from langbench_trained import mixers

        layer = partial(mixers.Delta) if self.plain else partial(mixers.DeltaNet, convolution=self.convolution)
        return partial(
            layer, heads=self.heads, householders=self.householders, negative_eigenvalues=self.negative_eigenvalues
        )

    def frame_convolutions(self) -> list[int]:
        return [self.convolution if self.plain else 0] * self.layers


@dataclass(frozen=True, kw_only=True)
class GatedDeltaNet(DeltaRule):
    """Gated DeltaNet: the delta rule with a decay, a short convolution and a gated output."""

    forget_gate: bool = True

    def mixer(self, blocks: Sequence[int]) -> Mixer:
        from langbench_trained.mixers import GatedDelta

        return partial(
            GatedDelta,
            heads=self.heads,
            householders=self.householders,
            negative_eigenvalues=self.negative_eigenvalues,
            forget_gate=self.forget_gate,
            convolution=self.convolution,
        )


@dataclass(frozen=True, kw_only=True)
class DeltaProduct(GatedDeltaNet):
    """DeltaProduct as a language model: several steps of the delta rule a token, each of which can reflect."""

    negative_eigenvalues: bool = True
    householders: int = 2
    forget_gate: bool = False


@dataclass(frozen=True, kw_only=True)
class DeltaProductForGroups(DeltaNet):
    """DeltaProduct as its paper has it for word problems: one layer, with no convolution and no gates."""

    layers: int = 1
    convolution: int = 0
    heads: int = 8
    negative_eigenvalues: bool = True
    householders: int = 2


@dataclass(frozen=True, kw_only=True)
class Mamba2(Convolved):
    """Mamba-2: a selective state-space layer with one decay for each head."""

    expand: int = 2  # the inner width, in widths
    key_size: int = 16  # of B and C: the paper's N

    def mixer(self, blocks: Sequence[int]) -> Mixer:
        from langbench_trained import mixers

        return partial(
            mixers.Mamba2, heads=self.heads, expand=self.expand, key_size=self.key_size, convolution=self.convolution
        )

    def family(self) -> langbench.Family:
        return "nonnegative_diagonal"


@dataclass(frozen=True, kw_only=True)
class Mamba3(Baseline):
    """Mamba-3: a state-space layer whose state rotates by the input, with a trapezoidal step."""

    heads: int = 2
    expand: int = 2  # the inner width, in widths
    key_size: int = 16  # of B and C: the paper's N

    def mixer(self, blocks: Sequence[int]) -> Mixer:
        from langbench_trained import mamba3

        return partial(mamba3.Mamba3, heads=self.heads, expand=self.expand, key_size=self.key_size)


@dataclass(frozen=True, kw_only=True)
class RWKV7(Baseline):
    """RWKV-7's time mixing: a delta rule with a decay and a rate for each channel."""

    heads: int = 2
    rank: int = 8  # of the maps that give the decay, the rate, the gate and the mix of values

    def mixer(self, blocks: Sequence[int]) -> Mixer:
        from langbench_trained import rwkv7

        own = iter(range(len(blocks)))  # in a hybrid, its first block is the one whose values the others mix in
        return lambda width: rwkv7.RWKV7(width, self.heads, self.rank, layer_idx=next(own), n_layers=len(blocks))


class SLSTM(Convolved):
    """xLSTM's sLSTM: an LSTM with an exponential input gate, in heads."""

    def mixer(self, blocks: Sequence[int]) -> Mixer:
        from langbench_trained import mixers

        return partial(mixers.SLSTM, heads=self.heads, convolution=self.convolution)
