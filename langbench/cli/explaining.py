"""`langbench explain`."""

import json
import sys
from pathlib import Path

from rich.console import RenderableType
from rich.text import Text

from langbench.cli.output import show
from langbench.core.errors import InputError
from langbench.core.files import located, make_folder, write_text
from langbench.reporting import explanation
from langbench.reporting.plain_tables import new_table
from langbench.results.finding import result_files
from langbench.results.result import Result
from langbench.runs import explaining

PAGE = "explain.html"
SHOWN = 4  # rows in a table of mistakes


def explain(run: Path, output: Path | None, as_json: bool, allow_code: bool) -> None:
    """Write the page, in the run's folder unless `output` is given, and print what it says."""
    path, *others = result_files(run.expanduser())
    if others:
        raise InputError(f"{run} has {len(others) + 1:,} runs; name one of them, such as {path.parent}")
    output = path.with_name(PAGE) if output is None else output.expanduser()
    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"-o {output}: the page's name must end in .html")
    make_folder(output.parent)
    result = Result.load(path)
    with located(path):
        found = explaining.explain(result, allow_code)
    found["summary"] = explanation.summary(found)
    try:
        write_text(output, explanation.page(found))
    except OSError as error:
        raise InputError(f"cannot write {output}: {error.strerror}") from None
    if as_json:
        print(json.dumps(found, allow_nan=False))
    else:
        show(_table(explanation.accuracy_table(found)), explanation.legend(found), "")
        for rows in explanation.mistake_tables(found, SHOWN):
            show(_table(rows), "")
        show(*(f"note: {note}" for note in found["notes"]), found["summary"])
    print(f"saved {output}", file=sys.stderr)


def _table(rows: list[list[str]]) -> RenderableType:
    table = new_table(*rows[0], left=2)
    for row in rows[1:]:
        table.add_row(*map(Text, row))
    return table
