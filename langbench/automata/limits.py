"""Sizes that are checked before anything is allocated."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict, dataclass, replace

from langbench.automata.errors import InputError, TooLarge


@dataclass(frozen=True)
class Limits:
    table_entries: int = 10**8
    string_length: int = 10**6
    hidden_size: int = 16_384
    file_bytes: int = 10**9
    states: int = 10**5  # how far a search goes before it gives up

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if value < 1:
                raise InputError(f"limits.{name} must be at least 1, not {value}")


_DEFAULTS = Limits()
_current = ContextVar("limits", default=_DEFAULTS)


def current_limits() -> Limits:
    return _current.get()


@contextmanager
def limits(**changed: int) -> Iterator[None]:
    """Change limits inside a `with` block, as `limits.NAME=N` does on the command line."""
    token = _current.set(replace(current_limits(), **changed))
    try:
        yield
    finally:
        _current.reset(token)


def check_limit(name: str, size: float, what: str) -> None:
    """Refuse `what` if its `size` is past the limit `name`."""
    limit = getattr(current_limits(), name)
    if size > limit:
        raise TooLarge(f"{what} is past the limit of {limit:,}; limits.{name} raises it")
