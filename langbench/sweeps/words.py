"""From the words on the command line to Hydra's overrides.

Hydra only knows config groups and its own grammar. So each name, file or class that the user gives is
stored as a generated option of its group, and each path is quoted.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from itertools import permutations
from typing import Any, NamedTuple

from omegaconf import OmegaConf

from langbench.automata.limits import Limits
from langbench.core.errors import InputError, suggest
from langbench.core.train import RECIPES, Train
from langbench.loading import options
from langbench.loading.registry import registry
from langbench.runs.suites import Suite, load_suite
from langbench.sweeps import choices, grammar, groups
from langbench.sweeps.choices import Node
from langbench.sweeps.grammar import quoted, unquoted
from langbench.sweeps.groups import CHOSEN, NAME
from langbench.sweeps.session import ConfigFiles, as_input_errors, compose
from langbench.sweeps.stages import Stages
from langbench.tasks.protocol import DEFAULT, Protocol, protocol_settings

GROUPS = (*CHOSEN, "train")
SECTIONS = {"protocol": Protocol, "train": Train, "limits": Limits}
VALUES = ("seed", "device", "results", "force", "metrics", "suite")
KEYS = (*GROUPS, "limits", *VALUES, "hydra")


@dataclass
class Command:
    """A command line, as Hydra is to be given it."""

    files: ConfigFiles
    keys: set[str]  # those that the user wrote
    overrides: list[str] = field(default_factory=list)
    swept: dict[str, str] = field(default_factory=dict)  # the keys that have several values, and their words
    prove: bool = False  # as its suite says
    needless: set[tuple[str, str]] = field(default_factory=set)  # choices of a model and a training that no job has
    stages: Stages | None = None  # if its seeds are those of its suite
    is_preview: bool = False  # whether to run only the suite's first trial, on its first seed

    @property
    def has_own_configs(self) -> bool:
        return self.files.path is not None or "hydra.searchpath" in self.keys

    @property
    def hydra_keys(self) -> list[str]:
        """The keys that say how Hydra is to run jobs."""
        return sorted(key for key in self.keys if key.startswith("hydra") and key != "hydra.searchpath")

    def repeats_itself(self, overrides: Sequence[str]) -> bool:
        """Whether `overrides` mix two of a suite's trials, or give a model a trial that changes nothing for it."""
        return not self.needless.isdisjoint(permutations(overrides, 2))


class Word(NamedTuple):
    text: str
    key: str
    value: str

    @property
    def head(self) -> str:
        return re.split(r"[./@]", self.key)[0]

    @property
    def removes(self) -> bool:
        return self.text.startswith("~")


def translate(texts: Sequence[str], files: ConfigFiles | None = None) -> Command:
    """Check the names in the `key=value` words `texts`, and turn them into overrides. `files` are the user's."""
    words = [_word(text) for text in texts]
    command = Command(files or ConfigFiles(), {word.key for word in words})
    own = [word for word in words if _names_own_config(word, command.files)]
    words = [_checked(word) for word in words if word not in own]
    groups.store_defaults()
    configured = _add_own_configs(command, own, [word.text for word in words if word.key == "hydra.searchpath"])

    chosen = {word.key: word for word in words if word.key in (*GROUPS, "suite")}
    suite = _add_suite(command, unquoted(chosen["suite"].value)) if "suite" in chosen else None
    nodes = {group: _add_group(command, group, chosen.get(group), suite) for group in GROUPS}
    pairs = choices.needless_pairs(nodes, suite, command.keys)
    command.needless = {(f"model=_{model}", f"train=_{train}") for model, train in pairs}

    if "hydra/launcher=submitit_slurm" in texts:
        command.overrides.append("+hydra/cluster=slurm")
    text_keys, splits = _text_keys(nodes, configured), _split_names(nodes["protocol"], configured)
    for word in words:
        if word.key not in chosen:
            _check_split(word, command.keys, splits)
            _add(command, word, _override(word, word.key in text_keys))
    return command


def unknown_key(key: str) -> InputError:
    """The error for a top-level `key` that does not exist."""
    homes = [f"{name}.{key}" for name, section in SECTIONS.items() if key in options.parameters(section)]
    return InputError(f"there is no option {key!r}; {suggest(homes[0], homes) if homes else suggest(key, KEYS)}")


def _word(text: str) -> Word:
    key, equals, value = text.partition("=")
    if grammar.parsed(key + equals) is None:  # the value may not be in Hydra's grammar until it is quoted
        raise InputError(f"{text!r} is not of the form key=value, as in language=dyck")
    word = Word(text, key.lstrip("+~"), value)
    if (equals and not value) or (word.key, value) == ("results", "null"):
        raise InputError(f"{word.key} has no value")
    return word


def _checked(word: Word) -> Word:
    head, *rest = re.split(r"[./]", word.key)
    if head.startswith("_"):
        return word
    if head not in KEYS:
        raise unknown_key(head)
    if head in SECTIONS:
        options.check_names(SECTIONS[head], rest[:1], head)
    if head in VALUES and rest:
        raise InputError(f"{word.key} cannot be set; write {head}=VALUE")
    if word.key == "limits" or (word.key == "train" and word.value.startswith("{")):
        raise InputError(f"write {head}.OPTION=VALUE, not {word.text}")
    if word.removes and not rest:
        raise InputError(f"{word.key} cannot be removed")
    if word.text.startswith("hydra/launcher=submitit_") and not find_spec("hydra_plugins.hydra_submitit_launcher"):
        raise InputError("this launcher needs langbench's extra `slurm`: pip install hydra-submitit-launcher")
    return word


def _names_own_config(word: Word, files: ConfigFiles) -> bool:
    """Whether it picks a config of the user's, as `+experiment=mine` does."""
    if word.head in (*GROUPS, *VALUES, "hydra") or "." in word.key or word.key.startswith("_"):
        return False
    return bool(files.options(word.key.partition("@")[0])) or (word.text.startswith("+") and word.head == "experiment")


def _add_own_configs(command: Command, own: Sequence[Word], search_path: list[str]) -> dict[str, Any]:
    """Bring in the user's own configs. Returns what they set, before any other word."""
    files = command.files
    if not command.has_own_configs:
        if own:
            raise InputError(f"{own[0].text} needs --config-dir DIR, where DIR/{own[0].key}/ holds that file")
        return {}
    groups.store_installed()
    if files.name is not None:
        chosen_there = {}
        with suppress(InputError):  # it may not stand alone, as when it overrides a choice of ours
            chosen_there = compose(files, search_path, files.name).hydra.runtime.choices
        groups.store_defaults(files.name, list(chosen_there))
    for word in own:
        names = grammar.names_in(word.value, files.options(word.key.partition("@")[0]))
        _add(command, word, word.text.removesuffix(word.value) + ",".join(names))
    with as_input_errors():
        config = compose(files, [*grammar.first_combination(command.overrides), *search_path])
    configured: Any = OmegaConf.to_container(config)
    for group in CHOSEN:
        # Hydra applies a file's values after the groups, so they would silently undo the command line's choice.
        is_text = isinstance(configured.get(group), str)
        is_fixed = is_text or (
            group != "protocol" and config.hydra.runtime.choices[group] is None and _name(configured.get(group))
        )
        for key in command.keys:
            if (is_fixed and key in (group, "suite")) or (is_text and key.startswith(f"{group}.")):
                raise InputError(
                    f"{key} cannot change the {group} that a config file sets as a value; in that file, "
                    f"choose it with `defaults: [override /{group}: NAME]`"
                )
    return dict(configured)


def _add_suite(command: Command, name: str) -> Suite:
    """Add a suite's name, metrics and seeds, where the command line does not replace them."""
    suite, overrides = load_suite(name), command.overrides
    command.prove = suite.prove
    overrides.append(f"+suite={{name:{quoted(suite.name or name)},version:{suite.version}}}")
    if suite.metrics is not None and "metrics" not in command.keys:
        overrides.append(f"metrics=[{','.join(map(quoted, suite.metrics))}]")
    if "seed" not in command.keys:
        overrides.append("seed=" + ",".join(map(str, suite.seeds)))
        trial_seeds = list(dict.fromkeys(suite.seeds))[: suite.trial_seeds]
        command.stages = Stages(len(choices.trials_of(suite, command.keys)), trial_seeds)
    return suite


def _add_group(command: Command, group: str, word: Word | None, suite: Suite | None) -> list[Node]:
    """Sweep a group over what the word or the suite chooses. Returns the nodes that it stores as _0, _1 and so on."""
    names, own = None, []
    if word is not None:
        installed = RECIPES if group == "train" else registry().named(group)
        given = grammar.names_in(word.value, dict.fromkeys([*installed, *command.files.options(group)]))
        own = [name for name in given if command.files.has(group, name)]
        names = [name for name in given if name not in own]
        if len(given) > 1:
            command.swept[group] = word.text
    nodes = choices.nodes_of(group, names, suite, command.keys)
    if stored := [*(groups.store(group, f"_{index}", node) for index, node in enumerate(nodes)), *own]:
        command.overrides.append(f"{group}={','.join(stored)}")
    return nodes


def _add(command: Command, word: Word, override: str) -> None:
    command.overrides.append(override)
    if (found := grammar.parsed(override)) and found.is_sweep_override():
        if word.head == "hydra":
            raise InputError(f"{word.key} takes one value for the whole sweep, not {word.value}")
        command.swept[word.key] = word.text


def _name(node: Any) -> str | None:
    return node.get(NAME, node.get("name")) if isinstance(node, dict) else node


def _text_keys(nodes: Mapping[str, list[Node]], configured: Mapping[str, Any]) -> set[str]:
    """The options of the languages and the models whose values are text, whatever they look like."""
    return {
        f"{group}.{key}"
        for group in ("language", "model")
        for name in filter(None, map(_name, nodes[group] or [configured.get(group, {})]))
        for key, parameter in options.parameters(groups.factory_of(group, name)).items()
        if options.is_text(parameter.annotation)
    }


def _split_names(protocols: list[Node], configured: Mapping[str, Any]) -> set[str]:
    from_files = [configured["protocol"]] if isinstance(configured.get("protocol"), dict) else []
    return {name for each in protocols or from_files or [protocol_settings(DEFAULT)] for name in each.get("splits", ())}


def _check_split(word: Word, keys: set[str], known: set[str]) -> None:
    """Refuse to change or remove a split that is not there, which is a slip of the pen. A new one can be defined."""
    if (match := re.fullmatch(r"(protocol\.splits\.([^.]+))(\..*)?", word.key)) is None:
        return
    defined = {f"{match[1]}.lengths", f"{match[1]}.source"} & keys or word.value.startswith("{")
    if match[2] not in known and (word.removes or not defined):
        raise InputError(
            f"there is no split {match[2]!r}; {suggest(match[2], known)} (a new one needs lengths or a source)"
        )


def _override(word: Word, is_text: bool) -> str:
    """The word as it was typed if Hydra reads it as it was meant, and otherwise with its value in quotes."""
    key, value = word.key, word.value
    if word.removes:
        return f"~{key}"
    if key == "hydra.launcher.runs_per_job":  # ours, which submitit's config does not have
        return f"++{key}={value}"
    if word.head == "hydra" or key.startswith("_"):
        return word.text if grammar.parsed(word.text) else word.text.removesuffix(value) + grammar.in_quotes(value)
    start = f"++{key}=" if "." in key else f"{key}="  # an option that has no default is not in the node
    if key == "results" or (re.search(r"[^\d.]", value) and re.search(r"[./\\]", value) and grammar.is_file(value)):
        return start + quoted(unquoted(value))
    if is_text and value != "null" and not value.startswith("${"):
        return start + ",".join(map(quoted, grammar.texts_in(value)))
    if grammar.parsed(start + value):
        return start + value
    if value[0] in "[{":
        raise InputError(f"{key}={value} is neither a list like [1,2] nor a mapping like {{a:1,b:2}}")
    return start + quoted(unquoted(value))
