"""Regular languages: from files, from patterns, and at random."""

from typing import Any

import langbench
from langbench_regular import files
from langbench_regular.languages import RandomAutomaton, Regex


@langbench.hookimpl
def langbench_languages() -> dict[str, type[langbench.Language]]:
    return {"regex": Regex, "random_automaton": RandomAutomaton}


@langbench.hookimpl
def langbench_formats() -> dict[str, Any]:
    return {
        "att": files.AttFormat(),
        "pautomac": files.PAutomaCFormat(),
        "jflap": files.JflapFormat(),
        "yaml": files.YamlFormat(),
        "dot": files.DotFormat(),
    }
