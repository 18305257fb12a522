"""`langbench leaderboard add`."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from langbench.cli.leaderboard_show import print_entries
from langbench.core.errors import InputError, suggest
from langbench.leaderboard import outputs
from langbench.leaderboard.board import ENTRIES, HOME, RULES, Board, official_boards, official_entries, open_board
from langbench.leaderboard.entries import Entry
from langbench.leaderboard.from_suite import REACH, rules_of
from langbench.leaderboard.rules import short_name
from langbench.leaderboard.submission import Submission, name_of, submissions
from langbench.reporting.escaping import one_line
from langbench.results.finding import result_files
from langbench.results.result import FILE, Result
from langbench.runs.suites import load_suite

SHOWN = 3  # models whose faults are listed, when none was run as the suite


def add(
    places: Sequence[Path], suite: str, folder: Path | None, models: Sequence[str], name: str | None, replace: bool
) -> None:
    """Enter the models that were run for a suite, and build. Nothing is written until each has passed.

    Args:
        places: Folders of results, or their files.
        suite: The suite's name or file.
        folder: The board's folder; by default, the suite's name under `leaderboards`.
        models: The models to add; none means all.
        name: What to call the one model that is added.
        replace: Whether an entry may replace another of its name.
    """
    results = dict(_results(places))
    board = board_for(suite, folder, list(results.values()))
    found = submissions(results.items(), board.rules)
    entries = _entries(_chosen(found, board, models), board, name)
    weights = {digest: path for one in found for digest, path in one.weight_files().items()}
    with board.held():
        verbs = _enter(entries, weights, board, replace)
        outputs.build(board)
    for entry in entries:
        failed = sum(run.status == "failed" for run in entry.runs)
        counts = f"{len(entry.runs)} runs, {failed} failed" if failed else f"{len(entry.runs)} runs"
        print(f"{verbs[entry.name]} {entry.name}: {board.path_of(entry)}, {counts}")
    print()
    print_entries(board.entries(), board.rules)
    if unused := len(results) - sum(len(entry.runs) for entry in entries):
        print(f"note: {unused} other results were not needed, or are not runs of the suite", file=sys.stderr)
    print(f"built {board.folder / outputs.PAGE}", file=sys.stderr)


def _results(places: Sequence[Path]) -> Iterator[tuple[Path, Result]]:
    for path in dict.fromkeys(path for place in places for path in result_files(place.expanduser())):
        try:
            yield path, Result.load(path)
        except InputError as error:
            print(f"warning: left out {error}", file=sys.stderr)


def board_for(suite: str, folder: Path | None, results: Sequence[Result]) -> Board:
    """The leaderboard that is there, with its own rules; or a new one, not yet written."""
    folder = folder or HOME / short_name(suite)
    names = [path.name for path in folder.iterdir() if not path.name.startswith(".")] if folder.is_dir() else []
    if RULES in names:
        board = open_board(folder)
        if board.rules.name not in _names_of(suite):
            raise InputError(
                f"{folder} is the leaderboard of the suite {board.rules.name!r}, not {short_name(suite)!r}"
            )
        return board
    if set(names) - {ENTRIES}:  # a first `add` that was cut short leaves only its entries
        raise InputError(f"{folder} is not empty, and is no leaderboard; name another folder with --board")
    if suite in official_boards():
        return Board(folder, open_board(official_boards()[suite]).rules)
    has_reach = any(REACH in result.info.get("metric_versions", {}) for result in results)
    return Board(folder, rules_of(suite, has_reach))


def entries_of(board: Board) -> list[Entry]:
    """Those that it has or, if it is not yet written, will start with."""
    return board.entries() if (board.folder / RULES).exists() else list(copied_entries(board).values())


def _names_of(suite: str) -> Iterator[str | None]:
    """Its file's name, and then any that it gives itself. A board outlives its suite's file, so that may be gone."""
    yield short_name(suite)
    with suppress(InputError):
        yield load_suite(suite).name


def _chosen(found: Sequence[Submission], board: Board, models: Sequence[str]) -> list[tuple[str, Submission]]:
    """The models that were run for the suite, and their names. If none was, some others, to say what they lack."""
    if not found:
        raise InputError(f"no {FILE} there can be read")
    meant = [one for one in found if one.is_meant(board.rules)]
    official = copied_entries(board).values()
    named = [(name_of(one, board.rules, official), one) for one in meant or found]
    chosen = []
    for wanted in dict.fromkeys(models):
        matches = [pair for pair in named if pair[0] == wanted] or [p for p in named if p[1].model.name == wanted]
        if not matches:
            raise InputError(f"the suite's results have no model {wanted!r}; {suggest(wanted, dict(named))}")
        chosen += matches
    return chosen or (named if meant else named[:SHOWN])


def _entries(meant: Sequence[tuple[str, Submission]], board: Board, name: str | None) -> list[Entry]:
    if name is not None and len(meant) > 1:
        raise InputError(f"--name is for one model, but the results hold {len(meant)}; pick one with --model")
    entries, faults = {}, []
    for label, submission in meant:
        try:
            entry = submission.entry(label if name is None else name, board.rules)
            if entry.name in entries:
                raise InputError(
                    "another model here has that name too; add each with --model SPELLING and --name, or, if they are "
                    "two versions of one file, run the suite into a new folder"
                )
            entries[entry.name] = entry
        except InputError as error:
            versions = {one.model.digest for _, one in meant if one.model.name == submission.model.name}
            faults.append(
                one_line(f"{label}: {error}") + (" (its code changed between runs)" if len(versions) > 1 else "")
            )
    if not faults:
        return list(entries.values())
    lines = [f"nothing was added to {board.folder}:", *(f"  {fault}" for fault in faults)]
    if entries:
        lines.append(f"--model adds only those that pass: {', '.join(entries)}")
    raise InputError("\n".join(lines))


def _enter(entries: Sequence[Entry], weights: Mapping[str, Path], board: Board, replace: bool) -> dict[str, str]:
    """Write the entries, and the official ones if the board is new. Returns what was done with each."""
    if (board.folder / RULES).exists() and open_board(board.folder).rules.fingerprint() != board.rules.fingerprint():
        raise InputError(f"another command has just started {board.folder} with other rules; nothing was added")
    # The first `add` ends with the page. Once there is one, an official entry that is missing was withdrawn.
    is_new = not all((board.folder / name).exists() for name in (RULES, outputs.PAGE))
    official = copied_entries(board)
    owed = {name: entry for name, entry in official.items() if is_new and not board.path_of(entry).exists()}
    verbs = {one.name: _verb(one, board, replace, official.get(one.name), owed.get(one.name)) for one in entries}
    for path in set(board.entry_files()) - set(map(board.path_of, entries)):
        board.read_entry(path)  # a fault in one of them would stop the build half way
    board.save((owed | {entry.name: entry for entry in entries}).values(), weights)
    return verbs


def copied_entries(board: Board) -> dict[str, Entry]:
    """The entries of the official board that this one is a copy of."""
    return {} if board.is_official else official_entries(board.rules)


def _verb(entry: Entry, board: Board, replace: bool, official: Entry | None, owed: Entry | None) -> str:
    """One's own runs of a baseline may take the place of the official ones, which the package still has.

    `owed` is the official entry of this name, if the board is new and has yet to get it.
    """
    held = owed
    if (path := board.path_of(entry)).exists():
        with suppress(InputError):
            held = Entry.load(path)
    elif held is None:
        return "added"
    if replace:
        return "replaced"
    if held is not None and held.checksum() == entry.checksum():
        return "unchanged"
    if official is not None and held == official and official.model.name == entry.model.name:
        return "added, in place of the official entry,"
    raise InputError(
        f"{path} holds another entry named {entry.name!r}; --replace replaces it, and --name adds this beside it"
    )
