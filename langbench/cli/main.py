"""The entry point: messages and exit codes."""

import atexit
import errno
import gc
import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from langbench.core.errors import TRACEBACK, InputError, message_of, warning_line
from langbench.loading.registry import registry


def main() -> None:
    """Run the command line. Exit codes: 0 done, 1 a run failed, 2 bad input, 128 + N stopped by signal N."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):  # what `sample` writes, `score` must read, in any locale
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    atexit.register(gc.freeze)  # or Python spends up to half a second collecting the libraries' objects as it exits
    warnings.formatwarning = warning_line
    resumes = sys.argv[1:2] == ["run"] or sys.argv[1:3] == ["leaderboard", "enter"]
    advice = "; the same command resumes, and keeps every finished run" if resumes else ""
    try:
        with _stoppable(advice):
            try:
                _dispatch(sys.argv[1:])
            finally:
                _flush()
    except BrokenPipeError:  # the reader has seen enough
        sys.exit(141)
    except Exception as error:
        if os.environ.get(TRACEBACK):
            raise
        print(f"error: {_message(error)}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)


def _message(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EROFS):
        return f"cannot write {error.filename or 'the output'}: {error.strerror}"
    return message_of(error)


def _flush() -> None:
    """Flush standard output now. As Python exits, a closed pipe or a full disk would get a traceback."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


@contextmanager
def _stoppable(advice: str) -> Iterator[None]:
    """`kill` and a closed terminal unwind as Ctrl-C does, and each gets one line, whatever it has become by then."""
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    def again(lost: Any) -> None:
        if received and isinstance(lost.exc_value, KeyboardInterrupt):  # it came in a finaliser or a C callback
            threading.Timer(0.05, os.kill, [os.getpid(), received[0]]).start()
        else:
            hook(lost)

    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    numbers = [n for n in numbers if signal.getsignal(n) in (signal.SIG_DFL, signal.default_int_handler)]  # not nohup's
    is_main = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, stop) for number in numbers if is_main}
    hook, sys.unraisablehook = sys.unraisablehook, again
    try:
        yield
    finally:
        sys.unraisablehook = hook
        for number, handler in before.items():
            signal.signal(number, signal.SIG_IGN if received else handler)
        if received:
            with suppress(OSError):
                print(f"stopped{advice}", file=sys.stderr)
            sys.exit(128 + received[0])


def _dispatch(words: list[str]) -> None:
    """Run the command. `list` goes round the parser, which takes as long to load as it takes to answer."""
    for message in registry().broken:
        print(f"warning: {message}", file=sys.stderr)
    if words == ["list"]:
        from langbench.cli.listing import list_plugins

        list_plugins()
        sys.exit(0)
    from langbench.cli.commands import with_plugins

    with_plugins()(prog_name="langbench")
