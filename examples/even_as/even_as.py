from dataclasses import dataclass

import langbench


@dataclass(frozen=True)
class EvenAs(langbench.Language):
    """Strings with an even number of a's."""

    stop: float = 0.2  # fields become options: language.stop=0.1
    alphabet = ("a", "b")

    def start(self):  # any hashable state
        return 0

    def step(self, state, symbol):  # called for legal symbols only
        return state ^ (symbol == "a")

    def probs(self, state):
        stop = self.stop if state == 0 else 0.0
        return {"a": (1 - stop) / 2, "b": (1 - stop) / 2, langbench.EOS: stop}


@langbench.hookimpl
def langbench_languages():
    return {"even_as": EvenAs}
