"""Labels: a name, every option that is not at its default, and whatever else sets a thing apart from its peers."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from langbench.core.plain import option
from langbench.reporting.names import Names
from langbench.reporting.settings import (
    Settings,
    changed_keys,
    dotted,
    first_missing,
    is_under,
    model_settings,
    preset,
    task_settings,
)
from langbench.results.result import Result
from langbench.results.settings import with_recipe_named

HASHES = "language.fingerprint", "language.digest", "model.digest", "model.variant", "test_strings"
SIZES = "model.hidden_size", "model.parameters"
USUAL = 2  # a value is the usual one if it has this many times the runs of any other


@dataclass(frozen=True)
class Subject:
    """A language or a model to label."""

    settings: Settings
    changed: frozenset[str] = frozenset()  # the keys that its label always has
    runs: int = 1


def run_labels(results: Sequence[Result], kind: str) -> list[str]:
    """The label of each run's language or model. Seeds share one."""
    settings_of = task_settings if kind == "language" else model_settings
    everyone = [Subject(dotted(settings_of(result)), changed_keys(kind, [result])) for result in results]
    told = telling(everyone, kind)
    return [_text(one.settings, own, kind, Names()) for one, own in zip(everyone, told, strict=True)]


def spelt(everyone: Sequence[Settings], told: Sequence[Settings], kind: str, names: Names) -> list[str]:
    """The labels that give the settings `told`, under their display names. No two are equal."""
    return numbered([_text(one, own, kind, names) for one, own in zip(everyone, told, strict=True)], " #")


def telling(everyone: Sequence[Subject], kind: str, swept: Sequence[str] = ()) -> list[dict[str, Any]]:
    """The settings that each label gives.

    A usual value goes unwritten, unless its key is among those `swept`. Where none is usual, a protocol's own does.
    """
    told: list[dict[str, Any]] = [{} for _ in everyone]
    presets = {name: preset(name) for name in {one.settings.get("protocol.name") for one in everyone} if name}
    budget = shared_sizes([one.settings for one in everyone])
    for key, texts in _circles(everyone, kind):
        if key in budget and key not in swept:
            continue
        counts: Counter[str | None] = Counter()
        for index, text in texts.items():
            if key not in everyone[index].changed:
                counts[text] += everyone[index].runs
        can_be_usual = not is_under(key, [kind, *HASHES, "seed", "id", *swept])
        usual = _usual(counts) if can_be_usual or len(counts) == 1 else []
        for index, text in texts.items():
            settings = everyone[index].settings
            own = {} if usual else presets.get(settings.get("protocol.name"), {})
            is_unwritten = text in usual or (key in own and own[key] == settings.get(key))
            if is_unwritten and key not in everyone[index].changed:
                continue
            if key == "train":
                told[index][key] = with_recipe_named(settings)[key]
            elif key in settings:
                told[index][key] = settings[key]
            elif usual or key in own:
                told[index][first_missing(key, settings)] = None
    return told


def shared_sizes(everyone: Sequence[Settings]) -> dict[str, Any]:
    """A size that several models were given, and that all have which can have one. A note states it, not each label."""
    shared = {}
    for key in SIZES:
        sized = [settings for settings in everyone if key in settings]
        values = {settings[key] for settings in sized}
        if len({settings["model.name"] for settings in sized}) > 1 and len(values) == 1 and None not in values:
            shared[key] = values.pop()
    return shared


def file_stems(everyone: Sequence[Settings]) -> list[str]:
    """For each task, its language and every setting on which it differs from a peer. Papers refer to these files."""
    subjects = [Subject(settings) for settings in everyone]
    told: list[dict[str, Any]] = [{} for _ in everyone]
    for key, texts in _circles(subjects, "language"):
        having = [index for index in texts if key in everyone[index]]
        if len(having) < len(texts) or len(set(texts.values())) > 1:
            for index in having:
                told[index][key] = everyone[index][key]
    return spelt(everyone, told, "language", Names())


def written(key: str, value: Any, kind: str = "") -> str:
    """A setting as a label of this `kind` has it."""
    text = option(key, value)[: len(key) + 9] if key in HASHES else option(key, value)
    return text.removeprefix(f"{kind}.").replace("protocol.name=", "protocol=")


def numbered(names: Sequence[str], separator: str) -> list[str]:
    """With a number after each name that came before."""
    unique: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for name in names:
        candidate = name
        while candidate in unique:
            repeats[name] += 1
            candidate = f"{name}{separator}{repeats[name] + 1}"
        unique[candidate] = None
    return list(unique)


def _text(settings: Settings, told: Settings, kind: str, names: Names) -> str:
    name, implied = names.of(settings, kind)
    return " ".join([name, *(written(key, value, kind) for key, value in told.items() if key not in implied)])


def _circles(everyone: Sequence[Subject], kind: str) -> Iterator[tuple[str, dict[int, str | None]]]:
    """Each key, with its text for each of a set of peers. None stands for null, and for what a recipe implies."""
    named = [with_recipe_named(one.settings) for one in everyone]
    texts = [
        {key: option(key, value) for key, value in own.items() if value is not None or key.startswith("train.")}
        for own in named
    ]
    keys = dict.fromkeys(key for own in named for key in own if key not in (f"{kind}.name", "reference"))
    for key in sorted(keys, key=lambda key: (key in HASHES, not key.startswith(f"{kind}."), key != "train")):
        circles: dict[object, dict[int, str | None]] = defaultdict(dict)
        for index, (one, own) in enumerate(zip(everyone, texts, strict=True)):
            if key in one.settings or key in own or not is_under(key, ["train"]):  # a model may have no rate
                circles[_circle(key, kind, own)][index] = own.get(key)
        yield from ((key, circle) for circle in circles.values())


def _circle(key: str, kind: str, texts: dict[str, str]) -> object:
    """What a setting's peers have in common. A hash is worth showing only if no option explains it."""
    section = key.partition(".")[0]
    if key == "test_strings":
        return frozenset(text for other, text in texts.items() if other != key)
    if key in HASHES:
        return frozenset(text for other, text in texts.items() if is_under(other, [section]) and other not in HASHES)
    if section in (kind, "protocol") and key != "protocol.name":
        return texts.get(f"{section}.name")
    if section == "train":  # a reference is not trained, so the learners' settings say nothing of it
        return texts.get("reference") == "reference=true" and texts.get("model.name")
    return None


def _usual(counts: Counter[str | None]) -> list[str | None]:
    """The usual value, if there is one."""
    (first, most), *rest = counts.most_common(2)
    return [first] if all(most >= USUAL * runs for _, runs in rest) else []
