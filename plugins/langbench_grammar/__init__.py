"""Context-free grammars: from files, and at random."""

from typing import Any

import langbench
from langbench_grammar import files, layered


@langbench.hookimpl
def langbench_languages() -> dict[str, type[langbench.Language]]:
    return {"layered_grammar": layered.LayeredGrammar}


@langbench.hookimpl
def langbench_formats() -> dict[str, Any]:
    return {
        "cfg": files.CfgFormat(),
        "gr": files.GrFormat(),
        "gbnf": files.GbnfFormat(),
        "lark": files.LarkFormat(),
        "cfg3": files.Cfg3Format(),
    }
