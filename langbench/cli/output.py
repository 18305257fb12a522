"""Standard output for tables, and standard error for messages."""

import sys

from rich.console import Console, RenderableType

PIPE_WIDTH = 160  # a file or a pipe has no width, so lines there should not wrap at a terminal's


def width() -> int:
    return Console().width if sys.stdout.isatty() else PIPE_WIDTH


def show(*parts: RenderableType) -> None:
    console = Console(markup=False, highlight=False, emoji=False, width=width())
    with console.capture() as captured:
        for part in parts:
            console.print(part)
    for line in captured.get().splitlines():
        print(line.rstrip())


def say(message: str) -> None:
    print(message, file=sys.stderr)
