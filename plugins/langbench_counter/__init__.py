"""Languages that are counter machines."""

import langbench
from langbench_counter import nested, random, runs


@langbench.hookimpl
def langbench_languages() -> dict[str, type[langbench.Language]]:
    return {
        "anbn": runs.AnBn,
        "anbncn": runs.AnBnCn,
        "anb2n": runs.AnB2n,
        "triangular": runs.Triangular,
        "dyck1": nested.Dyck1,
        "shuffle_dyck": nested.ShuffleDyck,
        "prefix_expr": nested.PrefixExpr,
        "random_counter": random.RandomCounter,
    }
