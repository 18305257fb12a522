"""From the words on the command line to Hydra's overrides.

Hydra only knows config groups and its own grammar. So each name, file or class that the user gives is
stored as a generated option of its group, and each path is quoted.
"""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from hydra import compose, initialize_config_module
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from langbench.automata.limits import Limits
from langbench.core import options
from langbench.core.errors import InputError, suggest
from langbench.core.loading import recipe
from langbench.core.model import Train
from langbench.harness.models import model_recipe
from langbench.harness.protocol import DEFAULT, Protocol, protocol_settings
from langbench.harness.suites import load_suite

NAME = "_name_"  # where a language's or a model's node keeps the user's spelling
GROUPS = ("language", "model", "protocol")
SECTIONS = {"protocol": Protocol, "train": Train, "limits": Limits}
VALUES = ("seed", "device", "results", "metrics", "suite")


@dataclass
class Command:
    overrides: list[str] = field(default_factory=list)
    keys: set[str] = field(default_factory=set)  # those that the user wrote
    swept: list[str] = field(default_factory=list)  # the words that give several values
    is_suite: bool = False


def translate(words: Sequence[str]) -> Command:
    """Check the names in `key=value` words, and turn the words into overrides."""
    command = Command()
    given = [_parts(word) for word in words]
    chosen = {key: value for _, key, value in given if key in (*GROUPS, "suite") and value is not None}
    command.keys = {key for _, key, _ in given}
    entries: dict[str, list[Any]] = {"language": [], "model": [], "protocol": [protocol_settings(DEFAULT)]}
    train: Mapping[str, Any] = {}
    if "suite" in chosen:
        suite = load_suite(_unquoted(chosen["suite"]))
        entries = {"language": suite.languages, "model": suite.models, "protocol": [suite.protocol]}
        train, command.is_suite = suite.train, True
        if "seed" not in command.keys:
            command.overrides.append("seed=" + ",".join(map(str, suite.seeds)))
    for group in GROUPS:
        if group in chosen:
            names = _choices(chosen[group])
            entries[group] = [protocol_settings(name) if group == "protocol" else {"name": name} for name in names]
            command.swept += [f"{group}={chosen[group]}"] * (len(names) > 1)
        wanted = [key.split(".")[1] for _, key, _ in given if key.startswith(f"{group}.")]
        nodes = [entry if group == "protocol" else _node(group, entry, wanted) for entry in entries[group]]
        if nodes:
            command.overrides.append(
                f"{group}=" + ",".join(_store(group, f"_{i}", node) for i, node in enumerate(nodes))
            )
    _store("train", "default", options.defaults(Train) | dict(train))
    _store("limits", "default", options.defaults(Limits))

    for (prefix, key, value), word in zip(given, words, strict=True):
        if key not in chosen:
            override = _override(prefix, key, value)
            command.overrides.append(override)
            command.swept += [word] * _is_sweep(override)
    return command


@contextmanager
def hydra_session() -> Iterator[None]:
    """Hydra, ready to compose, with its complaints as `InputError`."""
    try:
        with initialize_config_module("langbench.conf", job_name="langbench", version_base="1.3"):
            yield
    except (HydraException, OmegaConfBaseException) as error:
        cause = f": {str(error.__cause__).splitlines()[0]}" if str(error.__cause__ or "") else ""
        raise InputError(" ".join(str(error).partition("\n\n")[0].split()) + cause) from None


def compose_one(command: Command) -> dict[str, Any]:
    """The settings of a single run."""
    if command.swept or command.is_suite:
        raise InputError(f"{[*command.swept, 'a suite'][0]} asks for several runs, which only `langbench run -m` does")
    with hydra_session():
        return settings_of(compose("config", command.overrides))


def settings_of(config: DictConfig) -> dict[str, Any]:
    try:
        settings: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    except OmegaConfBaseException as error:
        raise InputError(f"{error.full_key}: {str(error).splitlines()[0]}") from None
    return dict(settings)


def quoted(text: str) -> str:
    """`text` as a value that Hydra's grammar leaves alone."""
    return QuotedString(_literal(text), Quote.single).with_quotes()


def _parts(word: str) -> tuple[str, str, str | None]:
    match = re.fullmatch(r"(\+{0,2}|~)([\w./@-]+)(?:=(.*))?", word, re.S)
    if match is None or (match[3] is None and match[1] != "~"):
        raise InputError(f"{word!r} is not of the form key=value, as in language=dyck")
    prefix, key, value = match.groups()
    head, *rest = re.split(r"[./]", key)
    if head not in (known := [*GROUPS, *SECTIONS, *VALUES, "hydra"]):
        raise InputError(f"there is no option {head!r}; {suggest(head, set(known))}")
    if head in SECTIONS and rest:
        options.check_names(SECTIONS[head], rest[:1], head)
    elif (head in VALUES and rest) or (head in SECTIONS and head not in GROUPS):
        raise InputError(
            f"{key} cannot be set; write {head}=VALUE" if rest else f"write {head}.OPTION=VALUE, not {word}"
        )
    if value == "":
        raise InputError(f"{key} has no value")
    return prefix, key, value


def _choices(value: str) -> list[str]:
    """Split at commas, but not at those in quotes or in the name of a file."""
    pieces = re.findall(r"""'[^']*'(?=,|$)|"[^"]*"(?=,|$)|[^,]+""", value)
    names = []
    while pieces:
        joined = (size for size in range(len(pieces), 1, -1) if _exists(",".join(pieces[:size])))
        size = next(joined, 1)
        names.append(_unquoted(",".join(pieces[:size])))
        pieces = pieces[size:]
    return names or [value]


def _node(group: str, entry: Mapping[str, Any], wanted: Sequence[str]) -> dict[str, Any]:
    name, given = entry["name"], {key: value for key, value in entry.items() if key != "name"}
    factory = (model_recipe(name) if group == "model" else recipe(group, name)).factory
    options.check_names(factory, [*given, *wanted], group, name)
    # Defaults are here for `--cfg` and for interpolation. Those that a config cannot hold apply anyway.
    shown = {key: value for key, value in options.defaults(factory).items() if type(value) in _SCALARS}
    return {NAME: name, **shown, **given}


_SCALARS = (int, float, bool, str, type(None))


def _store(group: str, name: str, node: Mapping[str, Any]) -> str:
    try:
        ConfigStore.instance().store(name, _literal(node), group)
    except OmegaConfBaseException as error:
        raise InputError(f"{group}: {str(error).splitlines()[0]}") from None
    return name


def _literal(value: Any) -> Any:
    """The same data with no interpolation in it: text from a file or a path is only text."""
    if isinstance(value, Mapping):
        return {key: _literal(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_literal(item) for item in value]
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", value) if isinstance(value, str) else value


def _override(prefix: str, key: str, value: str | None) -> str:
    if value is None or prefix == "~":
        return f"~{key}"
    if key.startswith("hydra"):
        return f"{prefix}{key}={value}"
    # The names are already checked, and an option that has no default is not in the node.
    start = f"{'++' if '.' in key else ''}{key}="
    is_path = key == "results" or (re.search(r"[^\d.]", value) and re.search(r"[./\\]", value) and _exists(value))
    if is_path or not (_parses(start + value) or value[0] in "[{"):
        return start + quoted(_unquoted(value))
    if not _parses(start + value):
        raise InputError(f"{key}={value} is neither a list like [1,2] nor a mapping like {{a:1,b:2}}")
    return start + value


def _parses(override: str) -> bool:
    try:
        OverridesParser.create().parse_override(override)
    except HydraException:
        return False
    return True


def _is_sweep(override: str) -> bool:
    return _parses(override) and OverridesParser.create().parse_override(override).is_sweep_override()


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _exists(spec: str) -> bool:
    return os.path.isfile(re.sub(r"(?<=\.py):\w+$", "", spec))  # noqa: PTH113 - any text may come
