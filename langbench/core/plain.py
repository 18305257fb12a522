"""Settings and numbers in plain forms: as JSON holds them, and as people read them."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import asdict, is_dataclass
from typing import Any, Protocol

from langbench.core.capabilities import offers


class _Array(Protocol):
    def tolist(self) -> Any: ...


def plain(value: Any) -> Any:
    """`value` in JSON's types. Infinity is the string "inf"."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=repr)
    if is_dataclass(value) and not isinstance(value, type):
        return plain(asdict(value))
    if offers(value, _Array):
        return plain(value.tolist())
    # An address would give the same run a new id each time.
    return os.fspath(value) if isinstance(value, os.PathLike) else re.sub(r" at 0x\w+", "", repr(value))


def flat(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings under dotted keys."""
    leaves: dict[str, Any] = {}
    for key, value in settings.items():
        leaves |= flat(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return leaves


def option(key: str, value: Any) -> str:
    """A setting as it is written on the command line."""
    text = {"None": "null", "True": "true", "False": "false"}.get(repr(value), str(value))
    return f"{key}={text if isinstance(value, str) else text.replace(' ', '')}"


def measured(value: float) -> str:
    """As `number`, but what is left of a sum that should be 0 is 0."""
    return number(0 if abs(value) < 1e-15 else value)


def number(value: float) -> str:
    """Three significant digits, or more where three would round a share up to a perfect 1."""
    digits = 6 if value >= 1000 and float(value).is_integer() else 3  # a length is shown whole
    while value < 1 and f"{value:.{digits}g}" == "1":
        digits += 1
    return f"{value:.{digits}g}"
