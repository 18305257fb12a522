"""Models across tasks: what makes one row of a table, and one line of a panel."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from langbench.reporting.groups import Group, Task, natural
from langbench.reporting.labels import Subject, shared_sizes, spelt, telling, written
from langbench.reporting.names import Names
from langbench.reporting.selection import families
from langbench.reporting.settings import Settings, first_missing, is_under, preset, signature, with_recipe, without
from langbench.results.settings import with_recipe_named
from langbench.results.upgrade import whole_train


@dataclass(eq=False)
class Entrant:
    """A model, and its group on each task that it ran on."""

    label: str
    groups: dict[Task, Group]

    @property
    def first(self) -> Group:
        return next(iter(self.groups.values()))


def entrants(tasks: Sequence[Task], selected: Sequence[str], names: Names) -> list[Entrant]:
    """Along a row, a setting may differ if it was chosen on validation, or if it is the usual one of each task."""
    swept = {key for task in tasks for key in _told(task) - _usual(task).keys()}
    rows: dict[tuple[str, int], dict[Task, Group]] = defaultdict(dict)
    marks = {}
    for task in tasks:
        repeats: Counter[str] = Counter()
        for rivals in families(task.groups, selected):
            for group in rivals:
                own = without(_telling_apart(group, swept), selected if len(rivals) == 1 else ())
                own = {**own, "model.name": group.settings["model.name"]}
                repeats[name := signature(own)] += 1
                marks[name, repeats[name]] = own
                rows[name, repeats[name]][task] = group
    shared = [_shared([with_recipe(group.settings) for group in groups.values()]) for groups in rows.values()]
    subjects, others = [], []
    for own, fixed, groups in zip(marks.values(), shared, rows.values(), strict=True):
        changed = next(iter(groups.values())).changed
        # An option that came out the same on every task stays in the label, even though it was open to choice.
        model = {k: v for k, v in fixed.items() if is_under(k, ["model"]) and (k in own or k in changed)}
        subjects.append(Subject(model, changed))
        others.append(without(own, ["model", "reference"]))
    told = [{**model, **other} for model, other in zip(telling(subjects, "model"), others, strict=True)]
    found = map(Entrant, spelt(shared, told, "model", names), rows.values())
    return sorted(found, key=lambda entrant: natural(entrant.label))


def settings_note(tasks: Sequence[Task], selected: Sequence[str]) -> str:
    """The settings that the labels leave unwritten, and that a reader could not take for granted."""
    told = {key for task in tasks for key in _told(task)}
    everywhere = shared_sizes([group.settings for task in tasks for group in task.groups])
    stated = {}
    for task in tasks:
        sizes = everywhere or shared_sizes([group.settings for group in task.groups + task.set_aside])
        unwritten = {**sizes, **without(_training(task, told), selected), **_protocol(task)}
        stated[task] = [written(*pair) for pair in unwritten.items()]
    counts = Counter(word for own in stated.values() for word in own)
    shared = [word for word, count in counts.items() if count == len(tasks)]
    sentences = [f"Unless a name says otherwise: {', '.join(shared)}."] if shared else []
    by_words = defaultdict(list)
    for task, own in stated.items():
        by_words[", ".join(word for word in own if word not in shared)].append(task.label)
    sentences += [f"On {', '.join(languages)}: {words}." for words, languages in by_words.items() if words]
    if selected:
        sentences.append(f"Chosen on validation strings, for each model and task: {', '.join(selected)}.")
    return " ".join(sentences)


def _training(task: Task, told: set[str]) -> Settings:
    """The usual settings of a task's learners that are not the defaults, or of which some label gives another value."""
    defaults = {f"train.{key}": value for key, value in whole_train({"targets": None}).items()} | {"train": "default"}
    usual = _usual(task)
    implied = usual.keys() - with_recipe_named(usual).keys() if "train" in usual else set()
    return {
        key: value
        for key, value in usual.items()
        if key in told or (key in defaults and value != defaults[key] and key not in implied)
    }


def _protocol(task: Task) -> Settings:
    """The training length, and how the protocol differs from its preset where the task's label does not say."""
    own, defaults = task.settings, preset(task.settings.get("protocol.name", ""))
    keys = {**defaults, **own} if "protocol.train_length" in defaults else ["protocol.name"]  # a file has no preset
    stated = {
        key if key in own else first_missing(key, own): own.get(key)
        for key in keys
        if key.startswith("protocol.") and own.get(key) != defaults.get(key)
    }
    if not own.get("protocol.train_file") and any(run.train for run in task.runs):
        stated["protocol.train_length"] = own.get("protocol.train_length")
    return {key: value for key, value in stated.items() if key not in task.told}


def _told(task: Task) -> set[str]:
    return {key for group in task.groups + task.set_aside if not group.model["reference"] for key in group.told}


def _usual(task: Task) -> Settings:
    """The settings that a task's learners have wherever their labels do not say."""
    usual: Settings = {}
    for group in task.groups + task.set_aside:
        if not group.model["reference"]:
            own = without(with_recipe(group.settings), ["model", "reference"])
            usual = {key: value for key, value in own.items() if key not in group.told} | dict(usual)
    return usual


def _telling_apart(group: Group, swept: set[str]) -> Settings:
    """The model's own settings, and those others in which it differs from its peers on some task."""
    kept = {key for key in swept if not group.model["reference"]}
    settings = with_recipe(group.settings).items()
    return {key: value for key, value in settings if key in kept or is_under(key, ["model", "reference"])} | group.told


def _shared(everyone: Sequence[Settings]) -> Settings:
    first, *rest = everyone
    return {key: value for key, value in first.items() if all(key in own and own[key] == value for own in rest)}
