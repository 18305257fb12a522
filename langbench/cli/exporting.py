"""`langbench export`."""

import sys
from pathlib import Path

from langbench.core.errors import InputError
from langbench.core.loading import format_for
from langbench.harness.config import compose_one, translate
from langbench.harness.evaluation import make_folder
from langbench.harness.jobs import language_of, within_limits


def export(words: list[str], path: Path) -> None:
    _, write = format_for(path, "write")
    settings = compose_one(translate(words))
    with within_limits(settings):
        language = language_of(settings)
        make_folder(path.parent)
        try:
            write(language, path)
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from None
    print(f"saved {path}", file=sys.stderr)
