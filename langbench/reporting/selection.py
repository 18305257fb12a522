"""Each model's best setting, chosen on validation strings."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from langbench.core.errors import InputError, suggest
from langbench.core.train import OPTIMISER
from langbench.reporting.groups import Group, Task
from langbench.reporting.labels import spelt
from langbench.reporting.names import Names
from langbench.reporting.settings import is_under, signature, with_recipe, without
from langbench.reporting.statistics import Estimate, over_seeds
from langbench.results.trials import INCOMPARABLE, are_validated_alike, best_setting


def select(tasks: Sequence[Task], keys: Sequence[str]) -> tuple[list[Task], list[str]]:
    """The tasks with the losers set aside, and a warning for each choice that validation cannot make."""
    _check(keys, tasks)
    chosen, warnings = [], []
    for task in tasks:
        losers: set[Group] = set()
        for rivals in families(task.groups, keys):
            if len(rivals) == 1 or not any(group.finished or group.model["reference"] for group in rivals):
                continue
            if obstacle := _obstacle(rivals):
                warnings.append(f"every setting of {rivals[0].model['name']} on {task.label} is kept: {obstacle}")
            else:
                losers |= set(rivals) - {best_setting({group: group.runs for group in rivals})}
        kept, dropped = [g for g in task.groups if g not in losers], [g for g in task.groups if g in losers]
        chosen.append(replace(task, groups=kept, set_aside=dropped))
    return chosen, warnings


def families(groups: Sequence[Group], keys: Sequence[str]) -> list[list[Group]]:
    """The groups that differ in `keys` alone."""
    found = defaultdict(list)
    if any(is_under(key, ["model", "train.optimizer"]) for key in keys):  # these decide what the user's code computes
        keys = [*keys, "model.variant"]
    for group in groups:
        found[signature(without(group.settings, keys))].append(group)
    return list(found.values())


def family_labels(found: Sequence[Sequence[Group]], keys: Sequence[str], names: Names) -> list[str]:
    """A label for each family. It leaves out those of `keys` on which the family's groups differ."""
    shared, told = [], []
    for first, *rest in found:
        varied = [key for key in keys if any(own.settings.get(key) != first.settings.get(key) for own in rest)]
        if any(own.settings.get("model.variant") != first.settings.get("model.variant") for own in rest):
            varied.append("model.variant")
        varied += [key for key in keys if not is_under(key, ["model"])]
        shared.append(without(with_recipe(first.settings), varied))
        told.append(without(first.told, varied))
    return spelt(shared, told, "model", names)


def validation(group: Group) -> Estimate | None:
    scores = [score for run in group.finished if (score := run.validation_score) is not None]
    return over_seeds(scores) if scores and len(scores) == len(group.finished) else None


def _obstacle(rivals: Sequence[Group]) -> str | None:
    working = [group for group in rivals if group.finished]
    if len({group.settings.get("train.objective", "predict") for group in working}) > 1:
        return "a classifier's validation error cannot be compared with a cross-entropy"
    if not are_validated_alike([group.runs[0].train for group in working], rivals[0].runs[0].protocol):
        return INCOMPARABLE
    if len(working) > 1 and not all(map(validation, working)):
        return "not all of its runs have a validation score"
    return None


def _check(keys: Sequence[str], tasks: Sequence[Task]) -> None:
    known = {key for task in tasks for group in task.groups for key in group.settings}
    known |= {f"train.{key}" for key in OPTIMISER}  # even where no model has a rate
    for key in keys:
        if key == "seed":
            raise InputError("--select seed: seeds are pooled, and the tables give the best one")
        if key.partition(".")[0] in ("language", "protocol"):
            raise InputError(f"--select {key}: that changes the task, so validation scores cannot be compared")
        if not any(is_under(other, [key]) for other in known):
            raise InputError(f"--select {key}: no result has that setting; {suggest(key, known)}")
