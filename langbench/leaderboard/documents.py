"""The files that a person reviews: strict JSON with a row on each line, a format number and a checksum."""

import json
from collections.abc import Container
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from langbench.core.errors import InputError
from langbench.core.files import digest, read_lines, without_repeats, write_text
from langbench.core.plain import plain

FORMAT = 3  # that is written; every earlier one is read
LINE = 160  # characters, past which a mapping or a list of rows is spread over lines


def _number(value: Any) -> Any:
    if value != value or isinstance(value, bool) or (isinstance(value, str) and value not in ("inf", "-inf")):
        raise ValueError(f"{value!r} is not a number")
    return value


Number = Annotated[float, BeforeValidator(_number)]


class Edited(InputError):
    """A file that is not as langbench wrote it."""


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    @classmethod
    def of(cls, data: Any) -> Self:
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            fault = error.errors()[0]
            raise InputError(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None


class Document(Record):
    def contents(self) -> dict[str, Any]:
        return dict(plain(self.model_dump(exclude_unset=True)))

    def checksum(self, without: Container[str] = ()) -> str:
        """Catches a slip or a bad merge. It is no signature: only running again shows that the numbers are true."""
        kept = {key: value for key, value in self.contents().items() if key not in without}
        return digest(json.dumps(kept, sort_keys=True).encode())

    def save(self, path: Path) -> None:
        write_text(path, _spread({"format": FORMAT, "checksum": self.checksum(), **self.contents()}) + "\n")

    @classmethod
    def load(cls, path: Path) -> Self:
        text = "\n".join(read_lines(path))
        try:
            data = json.loads(text, object_pairs_hook=without_repeats)
            if (format := data.pop("format")) not in range(1, FORMAT + 1):
                raise InputError(f"format {format!r} needs a newer langbench")
            checksum, document = data.pop("checksum"), cls.of(data)
            is_edited = document.checksum() != checksum
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise InputError(f"{path} is not a leaderboard's file: {type(error).__name__}: {error}") from None
        if is_edited:
            raise Edited(f"{path} does not match its checksum: it was edited after `leaderboard add` wrote it")
        return document


def _spread(value: Any, indent: str = "") -> str:
    text, inner = json.dumps(value, allow_nan=False), indent + " "
    if isinstance(value, dict) and len(text) > LINE:
        items = [f"{json.dumps(key)}: {_spread(item, inner)}" for key, item in value.items()]
    elif isinstance(value, list) and len(text) > LINE and isinstance(value[0], dict | list):
        items = [_spread(item, inner) for item in value]
    else:
        return text
    return f"{text[0]}\n" + ",\n".join(inner + item for item in items) + f"\n{indent}{text[-1]}"
