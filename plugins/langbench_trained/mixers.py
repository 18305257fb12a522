"""Attention and the linear recurrences, in one residual frame so that only the mixing differs between them."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

CHUNK = 64


class Residual(nn.Module):
    """Pre-norm blocks: a mixer over time, then a perceptron of four times the width."""

    def __init__(
        self, vocab_size: int, width: int, layers: int, mixer: Callable[[int], nn.Module], sinusoidal: bool = False
    ) -> None:
        super().__init__()
        self.embedding, self.sinusoidal = nn.Embedding(vocab_size, width), sinusoidal
        self.branches = nn.ModuleList()
        for _ in range(layers):
            self.branches.append(nn.Sequential(nn.LayerNorm(width), mixer(width)))
            self.branches.append(
                nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.ReLU(), nn.Linear(4 * width, width))
            )
        self.readout = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, vocab_size))

    def forward(self, tokens: Tensor) -> Tensor:
        hidden: Tensor = self.embedding(tokens)
        if self.sinusoidal:
            width = hidden.shape[2]
            hidden = hidden + torch.cat(waves(tokens.shape[1], (width + 1) // 2, hidden), dim=1)[:, :width]
        for branch in self.branches:
            hidden = hidden + branch(hidden)
        logits: Tensor = self.readout(hidden)
        return logits


def waves(length: int, count: int, like: Tensor) -> tuple[Tensor, Tensor]:
    """Sines and cosines, [length, count]. The angles are in float64, or far positions would blur."""
    angles = torch.arange(length, dtype=torch.float64)[:, None] * 10_000 ** (
        -torch.arange(count, dtype=torch.float64) / count
    )
    return angles.sin().to(like.dtype).to(like.device), angles.cos().to(like.dtype).to(like.device)


class Attention(nn.Module):
    def __init__(self, width: int, heads: int, rotary: bool) -> None:
        super().__init__()
        # The heads need not divide the width, so that any width can be had.
        self.heads, self.size, self.rotary = heads, max(2, width // heads), rotary
        self.project, self.out = nn.Linear(width, 3 * heads * self.size), nn.Linear(heads * self.size, width)

    def forward(self, hidden: Tensor) -> Tensor:
        projected = self.project(hidden).unflatten(2, (3, self.heads, self.size)).permute(2, 0, 3, 1, 4)
        addresses, values = projected[:2], projected[2]
        if self.rotary:
            pairs = self.size // 2
            sin, cos = waves(hidden.shape[1], pairs, hidden)
            x, y, odd = addresses.split([pairs, pairs, self.size % 2], dim=-1)
            addresses = torch.cat([x * cos - y * sin, x * sin + y * cos, odd], dim=-1)
        mixed = functional.scaled_dot_product_attention(addresses[0], addresses[1], values, is_causal=True)
        output: Tensor = self.out(mixed.transpose(1, 2).flatten(2))
        return output


class Diagonal(nn.Module):
    """h_t = a(x_t)·h_{t−1} + v(x_t), read through a gate."""

    def __init__(self, width: int, negative: bool) -> None:
        super().__init__()
        self.negative, self.project, self.out = negative, nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, hidden: Tensor) -> Tensor:
        decay, values, gate = self.project(hidden).chunk(3, dim=2)
        eigenvalues = 2 * decay.sigmoid() - 1 if self.negative else decay.sigmoid()
        output: Tensor = self.out(scan(eigenvalues, values) * functional.silu(gate))
        return output


def scan(eigenvalues: Tensor, values: Tensor) -> Tensor:
    """The recurrence along dimension 1, by doubling. It takes no logs, so eigenvalues may be negative."""
    span = 1
    while span < values.shape[1]:
        shift = 0, 0, span, -span
        values = values + eigenvalues * functional.pad(values, shift)
        eigenvalues = eigenvalues * functional.pad(eigenvalues, shift)
        span *= 2
    return values


class Delta(nn.Module):
    """S ← (I − β·k·kᵀ)·S + β·k·vᵀ, `steps` times a token. With |k| = 1, the one eigenvalue that is not 1 is 1 − β."""

    def __init__(self, width: int, heads: int, steps: int, negative: bool) -> None:
        super().__init__()
        self.heads, self.size, self.steps, self.most = heads, max(2, width // heads), steps, 1 + negative
        self.query, self.out = nn.Linear(width, heads * self.size), nn.Linear(heads * self.size, width)
        self.write = nn.Linear(width, steps * heads * (2 * self.size + 1))

    def forward(self, hidden: Tensor) -> Tensor:
        batch, time, _ = hidden.shape
        written = self.write(hidden).reshape(batch, time * self.steps, self.heads, -1).transpose(1, 2)
        keys, values, rates = written.split([self.size, self.size, 1], dim=-1)
        queries = self.query(hidden).reshape(batch, time, self.heads, -1).transpose(1, 2)
        queries, keys = (functional.normalize(vectors, dim=-1) for vectors in (queries, keys))
        mixed = delta_rule(queries.repeat_interleave(self.steps, dim=2), keys, values, self.most * rates.sigmoid())
        output: Tensor = self.out(mixed[:, :, self.steps - 1 :: self.steps].transpose(1, 2).flatten(2))
        return output


def delta_rule(queries: Tensor, keys: Tensor, values: Tensor, rates: Tensor) -> Tensor:
    """q_tᵀ·S_t along dimension −2. Within a chunk, what each step really writes solves a triangular system."""
    state, outputs = values.new_zeros(*keys.shape[:-2], keys.shape[-1], values.shape[-1]), []
    for q, k, v, rate in zip(*(x.split(CHUNK, dim=-2) for x in (queries, keys, values, rates)), strict=True):  # type: ignore[no-untyped-call]
        written = torch.linalg.solve_triangular(
            rate * (k @ k.mT), rate * (v - k @ state), upper=False, unitriangular=True
        )
        outputs.append(q @ state + (q @ k.mT).tril() @ written)
        state = state + k.mT @ written
    return torch.cat(outputs, dim=-2)
