"""From what a user writes, a name, a file or a class, to an object that remembers where it came from."""

import dataclasses
import inspect
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from langbench.core import options, usercode
from langbench.core.errors import InputError
from langbench.core.files import read_bytes
from langbench.core.language import Language
from langbench.core.registry import registry


@dataclass(frozen=True)
class Origin:
    name: str  # as the user spelt it
    version: int
    options: Mapping[str, Any]
    identity: str  # what stands for the name in a result's id, where a path would only be noise


@dataclass(frozen=True)
class Recipe:
    """How to make a language or a model."""

    kind: str
    name: str
    factory: Callable[..., Any]
    identity: str

    def make(self, given: Mapping[str, Any]) -> Any:
        chosen = options.complete(self.factory, given, self.kind, self.name)
        made = options.call(self.factory, chosen, f"{self.kind} {self.name}")
        with suppress(AttributeError):  # an object with slots is described from its class instead
            object.__setattr__(made, "_origin", Origin(self.name, getattr(made, "version", 1), chosen, self.identity))
        return made


def recipe(kind: str, spec: str | os.PathLike[str] | type) -> Recipe:
    if inspect.isclass(spec):
        name, identity = _identify(kind, spec)
        return Recipe(kind, name, spec, identity)
    if not isinstance(spec, str | os.PathLike):
        raise InputError(f"a {kind} is a name, a path or a class, not {spec!r}")
    name = os.fspath(spec)
    if not registry().matches(kind, name):
        if usercode.is_code(name):
            code = usercode.load(name)
            return Recipe(kind, name, code, f"{name.rpartition(':')[2]} {usercode.source_digest(code)}")
        if kind == "language" and (Path(name).suffix or Path(name).name != name):
            return _file_recipe(name)
    entry = registry().find(kind, name)
    return Recipe(kind, name, entry.value, f"{entry.package}/{entry.name}")


def _file_recipe(path: str) -> Recipe:
    formats = registry().named("format")
    readers = [name for name, entry in formats.items() if path.lower().endswith(tuple(entry.value.suffixes))]
    if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises on a name that is too long
        read_bytes(path)
    if not readers:
        known = ", ".join(suffix for entry in formats.values() for suffix in entry.value.suffixes)
        raise InputError(f"{path}: no format reads such a file; the known suffixes are {known}")
    if len(readers) > 1:
        raise InputError(f"{path}: more than one format reads such a file: {' and '.join(readers)}")
    return Recipe("language", path, partial(formats[readers[0]].value.read, Path(path)), f"{readers[0]} file")


def language(spec: str | os.PathLike[str] | type, /, **options: Any) -> Language:
    """A language by its name, its file, or `./file.py:Class`."""
    made = recipe("language", spec).make(options)
    if not isinstance(made, Language):
        raise InputError(f"{spec} is not a langbench.Language")
    made.next_probs(())  # builds any machine, so that its faults show now
    return made


def origin_of(kind: str, thing: Any) -> Origin:
    """Where an object came from, whether or not it was made here."""
    origin: Origin | None = getattr(thing, "_origin", None)
    if origin is not None:
        return origin
    name, identity = _identify(kind, type(thing))
    if dataclasses.is_dataclass(thing):
        settings = {field.name: getattr(thing, field.name) for field in dataclasses.fields(thing) if field.init}
    else:
        settings = {key: getattr(thing, key) for key in options.parameters(type(thing)) if hasattr(thing, key)}
    return Origin(name, getattr(thing, "version", 1), settings, identity)


def _identify(kind: str, cls: type) -> tuple[str, str]:
    for name, entry in registry().named(kind).items():
        if entry.value is cls:
            return name, f"{entry.package}/{entry.name}"
    return cls.__name__, f"{cls.__name__} {usercode.source_digest(cls)}"
