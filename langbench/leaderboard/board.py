"""A leaderboard's folder."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from langbench.core.errors import InputError
from langbench.core.files import located, make_folder, write_bytes
from langbench.leaderboard.documents import Edited
from langbench.leaderboard.entries import Entry, Run, check_entry, file_name
from langbench.leaderboard.rules import Rules
from langbench.leaderboard.upgrade import with_scales
from langbench.results.store import locked
from langbench.results.weights import file_digest

HOME = Path("leaderboards")
RULES = "suite.json"
ENTRIES = "entries"
WEIGHTS = "weights"


@dataclass(frozen=True)
class Board:
    folder: Path
    rules: Rules

    @property
    def is_official(self) -> bool:
        """Whether it is one that comes with langbench, and not a copy."""
        return self.folder.resolve() in {folder.resolve() for folder in official_boards().values()}

    def entry_files(self) -> list[Path]:
        paths = (self.folder / ENTRIES).glob("*.json")
        return sorted((path for path in paths if not path.name.startswith(".")), key=lambda path: path.name)

    def path_of(self, entry: Entry) -> Path:
        return self.folder / ENTRIES / file_name(entry.name)

    def weights_of(self, run: Run) -> Path | None:
        """The file of a run's weights, if the board has it."""
        if run.weights is None or not (path := self._weights_path(run.weights)).exists():
            return None
        if file_digest(path) != run.weights:
            raise Edited(f"{path} is not the file that `leaderboard add` stored")
        return path

    def _weights_path(self, digest: str) -> Path:
        return self.folder / WEIGHTS / f"{digest}.safetensors"

    def read_entry(self, path: Path) -> Entry:
        entry = Entry.load(path)
        with located(path):
            check_entry(entry, self.rules)
            if path.name != file_name(entry.name):  # so no name is there twice
                raise InputError(f"the entry {entry.name!r} belongs in {file_name(entry.name)}")
        return entry

    def entries(self) -> list[Entry]:
        return [self.read_entry(path) for path in self.entry_files()]

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other commands from writing in the folder, which is made if it is not there."""
        make_folder(self.folder)
        with locked(self.folder / ".lock", wait=True):
            yield

    def save(self, entries: Iterable[Entry], weights: Mapping[str, Path]) -> None:
        """Write these entries, and copy those of the `weights` that they cite by digest.

        A new board's rules come last: they make the folder a board, so it is whole or none.
        """
        try:
            make_folder(self.folder / ENTRIES)
            for entry in entries:
                for digest in weights.keys() & {run.weights for run in entry.runs}:
                    make_folder(self.folder / WEIGHTS)
                    write_bytes(self._weights_path(digest), weights[digest].read_bytes())
                entry.save(self.path_of(entry))
            if not (self.folder / RULES).exists():
                self.rules.save(self.folder / RULES)
        except OSError as error:
            raise InputError(f"cannot write in {self.folder}: {error.strerror}") from None


def open_board(folder: Path) -> Board:
    """The board in a folder, with a scale for each task whatever its format."""
    if not (folder / RULES).is_file():
        raise InputError(f"{folder} is no leaderboard: it has no {RULES}; `langbench leaderboard add` starts one")
    return Board(folder, with_scales(Rules.load(folder / RULES)))


def official_boards() -> dict[str, Path]:
    """The folders of the leaderboards that come with langbench, by name."""
    home = Path(str(files("langbench.official")))
    return {path.parent.name: path.parent for path in sorted(home.glob(f"*/{RULES}"))}


def official_entries(rules: Rules) -> dict[str, Entry]:
    """The entries of the official board that has these rules, by name. There are none if no board has."""
    if (folder := official_boards().get(rules.name)) is None:
        return {}
    official = open_board(folder)
    is_same = official.rules.fingerprint() == rules.fingerprint()
    return {entry.name: entry for entry in official.entries()} if is_same else {}
