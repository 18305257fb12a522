"""The languages, models, protocols and training that a command chooses, by name or through its suite."""

from collections.abc import Collection, Sequence
from itertools import product
from typing import Any

from langbench.core.model import uses_learning_rate
from langbench.core.train import Train, with_recipe
from langbench.loading import options
from langbench.results.trials import MODEL, distinct_trials, model_changes, train_changes
from langbench.runs.suites import Suite
from langbench.sweeps import groups
from langbench.tasks.protocol import protocol_settings

Node = dict[str, Any]  # the settings that one option of a config group holds


def nodes_of(group: str, names: Sequence[str] | None, suite: Suite | None, keys: Collection[str]) -> list[Node]:
    """What `group` is swept over: the `names` that were given, or else the `suite`'s. The user has set `keys`."""
    if group == "protocol":
        if names is None:
            return [protocol_settings(suite.protocol)] if suite else []
        return [protocol_settings(name) for name in names]
    if group == "train":  # a suite keeps its budget and its trials under any recipe
        given = suite.train if suite else {}
        recipes = [given] if suite and names is None else [with_recipe(given, name) for name in names or ()]
        trials = [train_changes(trial) for trial in trials_of(suite, keys)]
        return [options.defaults(Train) | recipe | trial for recipe in recipes for trial in trials]

    entries = [{"name": name} for name in names or ()]
    if suite and names is None:
        entries = suite.languages if group == "language" else suite.models
    wanted = [key.split(".")[1] for key in sorted(keys) if key.startswith(f"{group}.")]
    if suite and group == "model":
        entries = [suite.sized(entry, wanted) for entry in entries]
    for entry in entries:
        set_there = [key for key in entry if key != "name"]
        options.check_names(groups.factory_of(group, entry["name"]), [*set_there, *wanted], group, entry["name"])
    if group == "model":  # a node for each trial, as with `train`
        trials = trials_of(suite, keys)
        entries = [each for entry in entries for each in _in_each_trial(entry, trials)]
    return [groups.node(group, entry) for entry in entries]


def needless_pairs(nodes: dict[str, list[Node]], suite: Suite | None, keys: Collection[str]) -> list[tuple[int, int]]:
    """The indices in `nodes` of each model and training that are of different trials, or that repeat another run.

    `suite` and `keys` are as for `nodes_of`.
    """
    trials, pairs = trials_of(suite, keys), []
    for first in range(0, len(nodes["model"]), len(trials)):
        factory = groups.factory_of("model", nodes["model"][first][groups.NAME])
        needed = distinct_trials(trials, options.parameters(factory), uses_learning_rate(factory))
        pairs += [
            (first + trial, train)
            for trial, train in product(range(len(trials)), range(len(nodes["train"])))
            if train % len(trials) != trial or trial not in needed
        ]
    return pairs


def _in_each_trial(model: Node, trials: list[Node]) -> list[Node]:
    known = options.parameters(groups.factory_of("model", model["name"]))
    return [model | model_changes(trial, known) for trial in trials]


def trials_of(suite: Suite | None, keys: Collection[str]) -> list[Node]:
    """The suite's, without what the user has set. Setting any of their `train` options ends the search over those."""
    trials = suite.trials if suite else [{}]
    is_set = any(f"train.{key}" in keys for trial in trials for key in trial)
    left = [
        train_changes(trials[0] if is_set else trial)
        | {key: value for key, value in trial.items() if key.startswith(MODEL) and key not in keys}
        for trial in trials
    ]
    return [trial for index, trial in enumerate(left) if trial not in left[:index]]
