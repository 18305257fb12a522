"""The table of guided training in docs/measurements.md: python benchmarks/guided.py RESULTS [TASK...]

Each model tries every rate with seed 0. The one with the lowest validation score is then run with the other seeds.
Finished runs are read back from RESULTS, so it can be stopped and started again.
"""

import sys
from dataclasses import dataclass

import langbench
from langbench.reporting.marks import marked

SEEDS, RATES = (0, 1, 2), (0.003, 0.01)
PROTOCOL = {"splits": {"natural": None, "short": None, "long": {"strings": 200}}, "search": 0}


@dataclass
class Task:
    language: str
    options: dict
    models: tuple
    tokens: int
    parameters: int = 20_000


TASKS = {
    "A5-6": Task("word_problem", {"generators": 6}, ("lstm",), 3_000_000),
    "precedence": Task("modular_arithmetic", {}, ("lstm",), 6_000_000),
    "A5-60": Task("word_problem", {}, ("lstm",), 20_000_000, 100_000),
}


def run(task, model, rate, seed, results):
    return langbench.evaluate(
        langbench.language(task.language, **task.options),
        langbench.model(model, parameters=task.parameters),
        seed=seed,
        train={"name": "guided", "tokens": task.tokens, "lr": rate},
        protocol=PROTOCOL,
        metrics=["reach", "kl_per_token"],
        results=results,
    )


def cells(result):
    """A run's reach, and the millions of tokens after which it solved the training lengths."""
    if result.status != "ok":
        return result.status, result.status
    tokens = result.info["model"]["tokens_to_solve"]
    reach = marked(result, result.row("reach"), result.value("reach"))
    return reach, "never" if tokens is None else f"{tokens / 1e6:.2f}"


def main(results, *names):
    for name in names or TASKS:
        task = TASKS[name]
        for model in task.models:
            tried = {rate: run(task, model, rate, SEEDS[0], results) for rate in RATES}
            rate = min(tried, key=lambda rate: tried[rate].validation_score or float("inf"))
            runs = [tried[rate], *(run(task, model, rate, seed, results) for seed in SEEDS[1:])]
            columns = map(", ".join, zip(*map(cells, runs), strict=True))
            print("", name, f"`{model}`", rate, *columns, "", sep=" | ", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
