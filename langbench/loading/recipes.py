"""From what a user writes, a name, a file or a class, to an object that remembers where it came from."""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from langbench.core.capabilities import offers
from langbench.core.errors import InputError
from langbench.core.files import digest, read_bytes
from langbench.core.hooks import Format, Reads, Writes
from langbench.core.language import Language
from langbench.core.model import HasParts, Model
from langbench.loading import options, usercode
from langbench.loading.origin import ATTRIBUTE, Origin, modules_of, origin_of, origin_of_class, version_of
from langbench.loading.registry import registry
from langbench.loading.sources import source_digest

F = TypeVar("F", bound=Format)


@dataclass(frozen=True)
class Recipe:
    """How to make a language, a model or a metric."""

    kind: str
    factory: Callable[..., Any]
    origin: Origin  # as yet without options

    def make(self, given: Mapping[str, Any]) -> Any:
        """The object with these options, which are checked first."""
        chosen = options.complete(self.factory, given, self.kind, self.origin.name)
        made = options.call(self.factory, chosen, f"{self.kind} {self.origin.name}")
        is_composed = self.kind == "model" and isinstance(made, Model) and offers(made, HasParts)
        origin = replace(
            _with_parts(self.origin, made.parts) if is_composed else self.origin,
            version=version_of(made),
            options=chosen,
            defaults=options.plain_defaults(self.factory),
            first_attributes=dict(getattr(made, "__dict__", {})),
        )
        with suppress(AttributeError):  # an object with slots is described from its class instead
            object.__setattr__(made, ATTRIBUTE, origin)
        return made


def _with_parts(origin: Origin, parts: Iterable[object]) -> Origin:
    """An origin that also has the code of the parts, so that an edit to one shows."""
    origins = [origin, *(origin_of("model", part) for part in parts)]
    modules = tuple(dict.fromkeys(module for each in origins for module in each.modules))
    return replace(
        origin,
        modules=modules,
        loaded=source_digest(modules) if any(each.loaded for each in origins) else None,
        constants={key: value for each in origins for key, value in each.constants.items()},
        is_named=all(each.is_named for each in origins),
    )


def recipe(kind: str, spec: str | os.PathLike[str] | type) -> Recipe:
    """The recipe for a plugin's name, `./file.py:Class`, a language's file, or a class."""
    if inspect.isclass(spec):
        return Recipe(kind, spec, origin_of_class(kind, spec))
    if not isinstance(spec, str | os.PathLike):
        raise InputError(f"a {kind} is a name, a path or a class, not {spec!r}")
    name = os.fspath(spec)
    if not registry().matches(kind, name):
        if usercode.is_code(name):
            return code_recipe(kind, name)
        if kind == "language" and (Path(name).suffix or Path(name).name != name):
            return _file_recipe(name)
    entry = registry().find(kind, name)
    modules = tuple(dict.fromkeys([*modules_of(entry.value), entry.plugin]))
    return Recipe(kind, entry.value, Origin(name, f"{entry.package}/{entry.name}", modules=modules))


def code_recipe(kind: str, name: str) -> Recipe:
    """The recipe for `./file.py:Class` or `package.module:Class`."""
    code, named_in = usercode.load(name)
    modules = tuple(dict.fromkeys([named_in, *modules_of(code)]))  # a file may only pass on another's class
    loaded = source_digest(modules)
    identity = f"{name.rpartition(':')[2]} {loaded}"
    constants = {key: value for module in modules for key, value in usercode.constants(module).items()}
    return Recipe(kind, code, Origin(name, identity, modules=modules, loaded=loaded, constants=constants))


def _file_recipe(path: str) -> Recipe:
    if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises on a name that is too long
        read_bytes(path)
    name, format = _format_for(path, Reads, "reads")
    origin = Origin(path, f"{name} file {digest(read_bytes(path))}", modules=modules_of(format.read))
    return Recipe("language", partial(format.read, Path(path)), origin)


def writer_for(path: str | Path) -> Writes:
    """The format that writes a file with this suffix."""
    return _format_for(path, Writes, "writes")[1]


def _format_for(path: str | Path, capability: type[F], verb: str) -> tuple[str, F]:
    formats = {name: e.value for name, e in registry().named("format").items() if offers(e.value, capability)}
    names = [name for name, format in formats.items() if str(path).lower().endswith(tuple(format.suffixes))]
    if not names:
        known = ", ".join(sorted(suffix for format in formats.values() for suffix in format.suffixes))
        raise InputError(f"{path}: no format {verb} such a file; the known suffixes are {known}")
    if len(names) > 1:
        raise InputError(f"{path}: more than one format {verb} such a file: {' and '.join(names)}")
    return names[0], formats[names[0]]


def language(spec: str | os.PathLike[str] | type, /, **options: Any) -> Language:
    """A language with its options.

    Args:
        spec: a language's name, an automaton's or a grammar's file, `./file.py:Class`, or a class.
        **options: its `language.*` options.
    """
    made = recipe("language", spec).make(options)
    if not isinstance(made, Language):
        raise InputError(f"{spec} is not a langbench.Language")
    made.next_probs(())  # builds any machine, so that its faults show now
    return made
