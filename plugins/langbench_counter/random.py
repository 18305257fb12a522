"""Random counter machines."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

import langbench
from langbench import EOS, InputError
from langbench.automata import CounterMachine, Move, Moves


@dataclass(frozen=True)
class RandomCounter(langbench.MachineLanguage):
    """A random counter machine, in which the state and the counters decide which symbols are forbidden."""

    kind: Literal["general", "incremental", "simplified", "threshold"] = "general"
    states: int = 3
    counters: int = 1
    symbols: int = 3
    seed: int = 0
    forbidden: float = 0.25  # the chance that a symbol is, in each situation; each keeps at least one
    stop: float = 0.04  # the chance of EOS

    def __post_init__(self) -> None:
        for name, least in ("states", 1), ("counters", 0), ("symbols", 1), ("seed", 0):
            if getattr(self, name) < least:
                raise InputError(f"language.{name} must be at least {least}, not {getattr(self, name)}")
        if not 0 <= self.forbidden < 1:
            raise InputError(f"language.forbidden must be from 0 to under 1, not {self.forbidden}")
        if not 0 < self.stop < 1:
            raise InputError(f"language.stop must be between 0 and 1, not {self.stop}")
        size = self.states * self.symbols * 2 ** min(self.counters, 64)
        langbench.check_limit("states", size, "language.states by language.symbols by 2^language.counters")

    def build(self) -> CounterMachine:
        alphabet, rng = langbench.letters(self.symbols), np.random.default_rng(self.seed)
        choices = (
            [-1, -1, 0, 1, 1, None] if self.kind in ("incremental", "simplified") else [-2, -1, -1, 0, 1, 1, 2, None]
        )
        by_symbol = rng.integers(len(choices), size=(self.symbols, self.counters))
        bounds = tuple(enumerate(rng.integers(-2, 3, self.counters).tolist()))

        def rule(state: int, mask: tuple[bool, ...]) -> Moves:
            own = np.random.default_rng([self.seed, state, *mask, 1])  # so the order of asking does not matter
            picks = by_symbol if self.kind == "simplified" else own.integers(len(choices), size=by_symbol.shape)
            targets, lots = own.integers(self.states, size=self.symbols).tolist(), own.random(self.symbols)
            weights = (0.25 + own.random(self.symbols)) * ((lots >= self.forbidden) | (lots == lots.max()))
            probs = ((1 - self.stop) * weights / weights.sum()).tolist()
            moves = {
                y: Move(targets[i], tuple(choices[pick] for pick in picks[i]), probs[i]) for i, y in enumerate(alphabet)
            }
            return {**moves, EOS: self.stop}

        return CounterMachine(alphabet, self.counters, 0, rule, bounds if self.kind == "threshold" else None)
