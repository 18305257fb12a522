"""A hash of the data inside an object that was made in Python, whose options we cannot know."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

from langbench.core.files import digest
from langbench.core.usercode import bytecode

DEPTH = 40


def contents_digest(thing: Any) -> str:
    return digest(*_parts(thing, {}, DEPTH))


def _parts(thing: Any, seen: dict[int, Any], depth: int) -> Iterator[bytes]:
    if thing is None or isinstance(thing, str | bytes | int | float):
        yield repr(thing).encode()
    elif hasattr(thing, "detach") and hasattr(thing, "numpy") and not inspect.isclass(thing):
        yield thing.detach().cpu().double().numpy().tobytes()
    elif hasattr(thing, "tobytes") and not inspect.isclass(thing):
        yield thing.tobytes()
    elif depth and id(thing) not in seen and not inspect.isclass(thing) and not inspect.ismodule(thing):
        seen[id(thing)] = thing  # kept, so that its id is not reused
        for part in _inside(thing):
            yield from _parts(part, seen, depth - 1)


def _inside(thing: Any) -> list[Any]:
    if isinstance(thing, Mapping):
        return [part for item in thing.items() for part in item]
    if isinstance(thing, list | tuple):
        return list(thing)
    if isinstance(thing, set | frozenset):
        return sorted(thing, key=repr)
    if inspect.isfunction(thing):
        return [bytecode(thing), *inspect.getclosurevars(thing).nonlocals.values()]
    try:
        return [type(thing).__name__, thing.__getstate__()]  # what a copy would need, and so no caches
    except TypeError:
        return [type(thing).__name__]
