"""The entry point: messages and exit codes."""

import io
import os
import sys
import warnings

from langbench.core.errors import TRACEBACK, InputError, RunFailed, explain
from langbench.core.registry import registry


def main() -> None:
    """Exit codes: 0 done, 1 a run failed, 2 bad input."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):  # what `sample` writes, `score` must read, in any locale
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    try:
        _dispatch(sys.argv[1:])
    except Exception as error:
        if os.environ.get(TRACEBACK):
            raise
        print(f"error: {error if isinstance(error, InputError | RunFailed) else explain(error)}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)


def _dispatch(words: list[str]) -> None:
    """Help needs no plugins and `list` no parser. Either with both would take most of a second to start."""
    for message in () if "--help" in words else registry().broken:
        print(f"warning: {message}", file=sys.stderr)
    if words == ["list"]:
        from langbench.cli.listing import list_plugins

        list_plugins()
        sys.exit(0)
    from langbench.cli.commands import app

    app(prog_name="langbench")
