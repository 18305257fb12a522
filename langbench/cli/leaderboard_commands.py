"""The arguments of `langbench leaderboard`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(
    help="Show, enter, add to, build, verify and publish a leaderboard.", no_args_is_help=True, rich_markup_mode=None
)
Boards = Annotated[
    list[Path] | None,
    typer.Argument(metavar="[BOARD]...", help="Leaderboards' folders; by default, all in leaderboards/."),
]
Suite = Annotated[str | None, typer.Option(metavar="NAME", help="Stands for the folder leaderboards/NAME.")]
Folder = Annotated[
    Path | None, typer.Option("--board", "-o", metavar="DIR", help="The folder; by default leaderboards/SUITE.")
]
Name = Annotated[str | None, typer.Option(metavar="TEXT", help="The name under which one model is shown.")]
Replace = Annotated[bool, typer.Option("--replace", help="Replace an entry of the same name.")]


@app.command()
def show(
    boards: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[BOARD]...", help="Names or folders; by default, the official ones and your own."),
    ] = None,
    suite: Suite = None,
    task: Annotated[str | None, typer.Option(metavar="NAME", help="One task in full, in place of them all.")] = None,
    format: Annotated[str, typer.Option(metavar="KIND", help="text, markdown, latex or csv.")] = "text",
) -> None:
    """Print a leaderboard: yours in leaderboards/, or else the official one.

    \b
    langbench leaderboard show core
    langbench leaderboard show core --task anbn --format latex
    """
    from langbench.cli import leaderboard_show, leaderboards

    found = leaderboards.boards_or_official(boards or [], suite) if boards or suite else leaderboards.every_board()
    leaderboard_show.show(found, task, format)


@app.command()
def enter(
    suite: Annotated[str, typer.Argument(metavar="SUITE", help="A suite's name or file.")],
    words: Annotated[list[str] | None, typer.Argument(metavar="model=NAME [KEY=VALUE]...", show_default=False)] = None,
    preview: Annotated[bool, typer.Option("--preview", help="Stop after one run of each task; add nothing.")] = False,
    board: Folder = None,
    name: Name = None,
    replace: Replace = False,
) -> None:
    """Run a model on a suite, and add it to the board.

    A preview of one seed comes first, and says how long the rest will take.

    \b
    langbench leaderboard enter core model=./layer.py:MyLayer
    """
    from langbench.cli import leaderboard_enter

    raise typer.Exit(leaderboard_enter.enter(suite, words or [], board, name, replace, preview))


@app.command()
def add(
    results: Annotated[list[Path], typer.Argument(metavar="RESULTS...", help="Folders of results.")],
    suite: Annotated[str, typer.Option(metavar="NAME", help="A suite's name or file.")],
    board: Folder = None,
    model: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Add only this model of those in the results.")
    ] = None,
    name: Name = None,
    replace: Replace = False,
) -> None:
    """Check a suite's results, add an entry for each model, and build.

    A new folder for an official suite starts with the official entries.

    \b
    langbench run suite=core model=./layer.py:MyLayer
    langbench leaderboard add results/ --suite core
    """
    from langbench.cli import leaderboard_add

    leaderboard_add.add(results, suite, board, model or [], name, replace)


@app.command()
def build(
    boards: Boards = None,
    suite: Suite = None,
    check: Annotated[bool, typer.Option("--check", help="Write nothing, and exit with 1 if a file is stale.")] = False,
) -> None:
    """Write the dataset and the page from the entries."""
    from langbench.cli import leaderboards

    found = leaderboards.boards(boards or [], suite)
    raise typer.Exit(leaderboards.check(found) if check else leaderboards.build(found))


@app.command()
def verify(
    boards: Boards = None,
    suite: Suite = None,
    entry: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this entry, by name or file.")] = None,
    task: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this task.")] = None,
    seed: Annotated[list[int] | None, typer.Option(metavar="N", help="Only this seed.")] = None,
    retrain: Annotated[bool, typer.Option("--retrain", help="Train again, in place of the stored weights.")] = False,
    tolerance: Annotated[
        float | None,
        typer.Option(min=0, help="How far a number may move; by default 1e-5 with stored weights, and else 1e-12."),
    ] = None,
    allow_code: Annotated[bool, typer.Option("--allow-code", help="Load the files that an entry names.")] = False,
) -> None:
    """Score the entries' stored weights again, and compare the numbers.

    Exits with 1 if one does not match.

    \b
    langbench leaderboard verify core --entry lstm --task dyck --seed 0
    """
    from langbench.cli import leaderboard_verify, leaderboards

    files = [path for path in boards or [] if path.is_file()]  # an entry stands for its board, and chooses itself
    folders = [path.absolute().parents[1] if path in files else path for path in boards or []]
    choice = leaderboard_verify.Choice([*(entry or []), *map(str, files)], task or [], seed or [])
    found = leaderboards.boards_or_official(folders, suite)
    raise typer.Exit(leaderboard_verify.verify(found, choice, leaderboard_verify.Check(retrain, tolerance, allow_code)))


@app.command()
def publish(
    repo: Annotated[str | None, typer.Option(metavar="OWNER/NAME", help="The dataset on the Hugging Face Hub.")] = None,
    board: Annotated[Path | None, typer.Argument(metavar="[BOARD]", help="A leaderboard's folder.")] = None,
    suite: Suite = None,
    private: Annotated[
        bool, typer.Option("--private", help="Make a new dataset private; stop if it is public.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check and list the files; connect to nothing.")] = False,
) -> None:
    """Upload a leaderboard as a Hugging Face dataset.

    \b
    langbench leaderboard publish leaderboards/core --repo OWNER/NAME --dry-run
    """
    from langbench.cli import leaderboards

    leaderboards.publish(leaderboards.boards([board] if board else [], suite), repo, private, dry_run)
