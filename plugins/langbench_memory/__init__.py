"""Recall, copying, learning in context and composed tasks, each with the exact distribution of its next symbol."""

import langbench
from langbench_memory import copying, hops, in_context, pointer_swaps, recall


@langbench.hookimpl
def langbench_languages() -> dict[str, type[langbench.Language]]:
    return {
        "recall": recall.Recall,
        "selective_copy": copying.SelectiveCopy,
        "in_context_ngram": in_context.InContextNGram,
        "pointer_swaps": pointer_swaps.PointerSwaps,
        "hops": hops.Hops,
    }
