"""The references: models that are built from the language itself."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

import langbench
from langbench import Data, Predictor, Strings, Unsupported
from langbench.automata import CounterMachine


@dataclass(frozen=True)
class Oracle(langbench.Model):
    """The language's own distribution."""

    reference = True

    def fit(self, data: Data) -> Predictor:
        return Truth(data.language)


class Truth(Predictor):
    def __init__(self, language: langbench.Language) -> None:
        self.language = language
        self.states: Any = language
        with suppress(Unsupported):  # it may have far fewer states, as an ARPA file's does
            self.states = language.as_automaton()

    def next_log_probs(self, strings: Strings) -> np.ndarray:
        probs = self.language.prefix_probs(strings)
        probs[~probs.any(axis=1)] = 1 / probs.shape[1]  # p says nothing after an illegal symbol
        with np.errstate(divide="ignore"):
            return np.log(probs)

    def start(self) -> Any:
        return self.states.start()

    def step(self, state: Hashable, symbol: str) -> Any:
        return self.states.step(state, symbol)


@dataclass(frozen=True)
class CompiledRNN(langbench.Model):
    """An Elman RNN whose weights are written, not learned. Needs finitely many states."""

    construction: Literal["auto", "stack", "minsky"] = "auto"  # auto takes the narrowest that is exact

    reference = True

    def fit(self, data: Data) -> Predictor:
        from langbench.networks import compile_minsky, compile_stack, minsky_width

        language = data.language
        if self.construction == "stack":
            return compile_stack(language.as_stack())
        if self.construction == "minsky":
            return compile_minsky(language.as_automaton())
        try:
            network = compile_stack(language.as_stack())
        except Unsupported:
            return compile_minsky(language.as_automaton())
        with suppress(Unsupported):
            if minsky_width(language.as_automaton()) < network.width:
                return compile_minsky(language.as_automaton())
        return network


@dataclass(frozen=True)
class SaturatedLSTM(langbench.Model):
    """An LSTM with step functions for gates, compiled from a simplified counter machine or a finite automaton."""

    reference = True

    def fit(self, data: Data) -> Predictor:
        from langbench.networks import compile_counter_machine

        try:
            return compile_counter_machine(data.language.as_counter_machine())
        except Unsupported as first:
            try:
                automaton = data.language.as_automaton()
            except Unsupported as second:
                raise Unsupported(f"{first}, and {second}") from None
        return compile_counter_machine(CounterMachine.from_automaton(automaton))


@langbench.hookimpl
def langbench_models() -> dict[str, type[langbench.Model]]:
    return {"oracle": Oracle, "compiled_rnn": CompiledRNN, "saturated_lstm": SaturatedLSTM}
