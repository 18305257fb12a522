"""Boolean expressions: the languages, and the reference that gets their syntax alone right."""

import langbench
from langbench_boolean.languages import BooleanEval, BooleanTrue
from langbench_boolean.syntax import SyntaxCounter


@langbench.hookimpl
def langbench_languages() -> dict[str, type[langbench.Language]]:
    return {"boolean_eval": BooleanEval, "boolean_true": BooleanTrue}


@langbench.hookimpl
def langbench_models() -> dict[str, type[langbench.Model]]:
    return {"syntax_counter": SyntaxCounter}
