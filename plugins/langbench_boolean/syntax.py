"""All of boolean evaluation that a counter can do."""

from dataclasses import dataclass

import langbench
from langbench import EOS, Data, Predictor, Unsupported
from langbench.automata import CounterMachine, Move, Moves
from langbench_boolean.languages import BooleanEval

LEANING = 0.001  # towards 1, since a tie counts as no answer at all


def syntax_machine(operator: float) -> CounterMachine:
    """Well-formed expressions, then =, then either value."""

    def rule(state: str, nonzero: tuple[bool, ...]) -> Moves:
        if state == "expression":
            opening, value = (
                Move(state, (1,), operator / 2),
                Move(state if nonzero[0] else "whole", (-1,), (1 - operator) / 2),
            )
            return {"and": opening, "or": opening, "0": value, "1": value}
        if state == "whole":
            return {"=": Move("value", (0,), 1)}
        if state == "value":
            return {"0": Move("done", (-1,), 0.5 - LEANING), "1": Move("done", (-1,), 0.5 + LEANING)}
        return {EOS: 1.0}

    return CounterMachine(BooleanEval.alphabet, 1, "expression", rule)


@dataclass(frozen=True)
class SyntaxCounter(langbench.Model):
    """For boolean_eval: a saturated LSTM that tracks the syntax with one counter, and guesses the value."""

    reference = True

    def fit(self, data: Data) -> Predictor:
        from langbench.networks import compile_counter_machine

        language = data.language
        if not isinstance(language, BooleanEval) or language.max_depth is not None:
            raise Unsupported("syntax_counter is a reference for boolean_eval with no max_depth")
        return compile_counter_machine(syntax_machine(language.operator))
