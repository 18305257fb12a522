"""What in a stored name and its options could read a file, fetch a model or run code."""

import os
from collections.abc import Iterator, Mapping
from typing import Any, Literal, get_args, get_origin

from langbench.loading import options
from langbench.loading.registry import registry
from langbench.loading.usercode import is_code

CONTROL = "torch.nn:LSTM"  # on the official boards, and no more code than any neural baseline loads


def is_installed(kind: str, name: str) -> bool:
    """Whether a plugin gives this name."""
    return bool(registry().matches(kind, name))


def loads(kind: str, name: str, given: Mapping[str, Any]) -> Iterator[str]:
    """Each part of a language, a model or a metric that could make it read a file, fetch a model or run code."""
    if (kind, name) == ("model", CONTROL) and not list(texts_in(list(given.values()))):
        return
    if not is_installed(kind, name):
        yield f"the {kind} {name!r}, which no installed plugin gives"
        return
    known = options.parameters(registry().find(kind, name).value)
    defaults = options.defaults(registry().find(kind, name).value)
    for key, value in given.items():
        if (key in defaults and value == defaults[key]) or (key in known and _is_choice(known[key].annotation, value)):
            continue
        if key == "mixers" and isinstance(value, list):
            for mixer in value:
                own = dict(mixer) if isinstance(mixer, Mapping) else {"name": mixer}
                yield from loads("model", str(own.pop("name", "")), own)
            continue
        # Any text could be a model on a hub, whereas a language's is a pattern or an alphabet unless it is a path.
        texts = [text for text in texts_in(value) if kind != "language" or is_place(text)]
        if texts or (key == "trust_remote_code" and value):
            yield f"{kind}.{key}={value!r}"


def _is_choice(annotation: Any, value: Any) -> bool:
    if get_origin(annotation) is Literal:
        return value in get_args(annotation)
    return any(_is_choice(part, value) for part in get_args(annotation) if get_origin(part) is Literal)


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.items() if isinstance(value, Mapping) else value:
            yield from texts_in(item)


def is_place(text: str) -> bool:
    # The marks come first: on Windows, to ask whether \\host\share exists is to connect to it.
    is_marked = text == "_target_" or "://" in text or "${" in text or text.startswith(("\\\\", "//", "~"))
    return is_marked or is_code(text) or os.path.exists(text)  # noqa: PTH110 - any text may come
