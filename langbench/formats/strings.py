"""Files of strings."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from langbench.core.errors import InputError
from langbench.core.files import read_lines
from langbench.core.strings import Strings

PAUTOMAC = (".pautomac.test", ".pautomac.train")


def read_strings(path: str | Path, alphabet: Sequence[str]) -> Strings:
    """A string a line; or, by its suffix, PAutomaC's: a header, then each string after its length."""
    lines = read_lines(path)
    if not str(path).lower().endswith(PAUTOMAC):
        return Strings.from_lines(alphabet, lines, path)
    rows = [(number, line.split()) for number, line in enumerate(lines, 1) if line.strip()]
    if not rows or rows[0][1][0] != str(len(rows) - 1):
        raise InputError(f"{path}: the header must give the number of strings, and {max(len(rows) - 1, 0)} follow")
    strings = [""] * len(lines)
    for number, (length, *symbols) in rows[1:]:
        if length != str(len(symbols)):
            raise InputError(f"{path}, line {number}: the length is {length[:20]}, but {len(symbols)} symbols follow")
        strings[number - 1] = " ".join(symbols)
    return Strings.from_lines(alphabet, strings, path)[np.array([number - 1 for number, _ in rows[1:]], dtype=int)]
