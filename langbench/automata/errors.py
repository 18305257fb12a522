"""The errors that every layer raises."""

import sysconfig
import traceback
from pathlib import Path


class InputError(ValueError):
    """Something that the user gave is wrong. The message names the cause."""


class Unsupported(InputError):
    """The request is well formed but cannot be met, such as a finite automaton for aⁿbⁿ."""


class TooLarge(Unsupported):
    """The request is past a limit."""


def explain(error: BaseException) -> str:
    """One line for an exception from someone else's code, with the place in that code."""
    if isinstance(error, SyntaxError):
        return f"SyntaxError: {error.msg} ({error.filename}, line {error.lineno})"
    libraries = (str(Path(__file__).parents[1]), sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), "<")
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not frame.filename.startswith(libraries)] or frames
    place = f" ({theirs[-1].filename}, line {theirs[-1].lineno})" if theirs else ""
    return f"{type(error).__name__}: {' '.join(str(error).split())}{place}"
