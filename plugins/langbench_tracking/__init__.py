"""State tracking: arithmetic, word problems, flip-flop and the Tomita languages."""

import langbench
from langbench_tracking import arithmetic, brackets, flip_flop, states, tomita, words


@langbench.hookimpl
def langbench_languages() -> dict[str, type[langbench.Language]]:
    return {
        "modular_arithmetic": arithmetic.ModularArithmetic,
        "modular_arithmetic_brackets": brackets.ModularArithmeticBrackets,
        "word_problem": words.WordProblem,
        "flip_flop": flip_flop.FlipFlop,
        "state_prediction": states.StatePrediction,
        "tomita1": tomita.Tomita1,
        "tomita2": tomita.Tomita2,
        "tomita3": tomita.Tomita3,
        "tomita4": tomita.Tomita4,
        "tomita5": tomita.Tomita5,
        "tomita6": tomita.Tomita6,
        "tomita7": tomita.Tomita7,
    }
