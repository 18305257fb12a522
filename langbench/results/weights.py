"""Telling one stored file of weights from another."""

import hashlib
from contextlib import suppress
from pathlib import Path

from langbench.proving.proof import WEIGHTS


def weights_digest(folder: Path) -> str | None:
    """A hash of the file of weights in a run's folder, if there is one."""
    return file_digest(folder / WEIGHTS)


def file_digest(path: Path) -> str | None:
    with suppress(FileNotFoundError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    return None
