"""Sizes that are checked before anything is allocated."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict, dataclass, replace
from typing import TypeVar

from langbench.automata.errors import InputError, TooLarge, Unsupported

T = TypeVar("T")


@dataclass(frozen=True)
class Limits:
    table_entries: int = 10**8
    string_length: int = 10**6
    hidden_size: int = 16_384
    file_bytes: int = 10**9
    states: int = 10**5  # how far a search goes before it gives up
    grammar_size: int = 50_000  # symbols in all the rules, left sides included
    parse_length: int = 10_000  # of a string that a grammar scores or draws by length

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
    """Change limits inside a `with` block, as `limits.NAME=N` does on the command line.

    Args:
        changed: New values by name, such as `states=10**6`.
    """
    token = _current.set(replace(current_limits(), **changed))
    try:
        yield
    finally:
        _current.reset(token)


def check_limit(name: str, size: float, what: str) -> None:
    """Raise `TooLarge`, a kind of `Unsupported`, if something is past a limit.

    Args:
        name: The limit, as in `limits.NAME`.
        size: What would be needed, in the limit's unit.
        what: The subject of the message, such as "a table of 500 contexts".
    """
    limit = getattr(current_limits(), name)
    if size > limit:
        raise TooLarge(f"{what} is past the limit of {limit:,}; limits.{name} raises it")


def remember(owner: object, slot: str, compute: Callable[[], T], key: Hashable = None) -> T:
    """`compute()`, cached on the owner under `slot` until `key` or the limits change.

    A refusal is cached too, since a search that gives up is the slowest.
    """
    memory = vars(owner).setdefault("_langbench_cache", {})
    key = key, current_limits()
    if slot not in memory or memory[slot][0] != key:
        try:
            memory[slot] = key, compute()
        except Unsupported as refusal:
            memory[slot] = key, type(refusal)(*refusal.args)
    answer: T = memory[slot][1]
    if isinstance(answer, Unsupported):
        raise type(answer)(*answer.args)
    return answer
