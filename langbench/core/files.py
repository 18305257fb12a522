"""Reading text files as people save them, and writing them safely."""

import gzip
import hashlib
import json
import os
import re
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from langbench.automata.limits import check_limit, current_limits
from langbench.core.errors import InputError


def read_bytes(path: str | Path) -> bytes:
    try:
        check_limit("file_bytes", Path(path).stat().st_size, f"the size of {path}")
        with Path(path).open("rb") as file:
            return read_limited(file, path)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def read_limited(file: BinaryIO | gzip.GzipFile, name: str | Path) -> bytes:
    """All of a stream whose size is not known beforehand."""
    data = bytearray()
    while len(data) <= current_limits().file_bytes and (chunk := file.read(2**20)):
        data += chunk
    check_limit("file_bytes", len(data), f"the size of {name}")
    return bytes(data)


def read_lines(path: str | Path, entries_per_line: int = 1) -> list[str]:
    """The lines of a file, gzipped or not, in UTF-8, UTF-16 or UTF-32, with any kind of line end.

    Each counts for `entries_per_line` against `limits.table_entries`.
    """
    data = read_bytes(path)
    if data.startswith(b"\x1f\x8b"):
        try:
            with gzip.open(path) as file:
                data = read_limited(file, path)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"{path}: a damaged gzip file: {error}") from None
    return decode_lines(data, path, entries_per_line)


def decode_lines(data: bytes, name: str | Path, entries_per_line: int = 1) -> list[str]:
    try:
        text = data.decode(json.detect_encoding(data))  # any Unicode encoding; nothing in it is particular to JSON
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}, line {line}: this is not UTF-8 text; save it as UTF-8") from None
    if "\0" in text:
        raise InputError(f"{name}: this is not UTF-8 text; save it as UTF-8")
    count = max(text.count("\n"), text.count("\r"))
    check_limit("table_entries", count * entries_per_line, f"the memory for the {count:,} lines of {name}")
    lines = re.split(r"(?<!\r)\r*\n|\r", text) if "\r" in text else text.split("\n")
    return lines if lines[-1] else lines[:-1]


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A JSON object's pairs as a dict. A repeated key is refused: a person reads its first value, Python its last."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise InputError(f"the key {key!r:.40} comes twice")
        found[key] = value
    return found


def write_text(path: str | Path, text: str) -> None:
    """Write UTF-8, gzipped if the name says so."""
    path = Path(path)
    write_bytes(path, gzip.compress(text.encode(), mtime=0) if path.suffix.lower() == ".gz" else text.encode())


def write_bytes(path: Path, data: bytes) -> None:
    """A reader sees the old file or the new one, never a part."""
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with temporary.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def make_folder(folder: Path) -> None:
    """Make sure that the folder exists and can be written in."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from None
    if not os.access(folder, os.W_OK):
        raise InputError(f"cannot write in {folder}")


@contextmanager
def located(path: str | Path, line: int | None = None) -> Iterator[None]:
    """Start any complaint inside the block with the place that it is about."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(str(path)):
            raise
        raise type(error)(f"{path}{f', line {line}' if line else ''}: {error}") from None


def digest(*parts: bytes) -> str:
    """A short hash of a sequence of byte strings."""
    total = hashlib.sha256()
    for part in parts:
        total.update(len(part).to_bytes(8, "little"))
        total.update(part)
    return total.hexdigest()[:16]
