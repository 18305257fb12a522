"""Mutate small valid files and read them: `python benchmarks/fuzz.py [READER...] [--seconds 60] [--seed 0]`.

Anything but success or an InputError is a crash, and so is a numerical warning or an input that takes 10 CPU-seconds.
The limits are lowered, so an input that is still slow has found work that no limit bounds. Needs POSIX timers.
"""

import argparse
import contextlib
import io
import json
import random
import re
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rich.console import Console

import langbench
from langbench.cli import leaderboard_add
from langbench.formats.predictions import DECISION, read_predictions
from langbench.formats.string_sets import Reading, read_string_set
from langbench.leaderboard.board import open_board
from langbench.leaderboard.documents import Edited
from langbench.leaderboard.entries import Entry
from langbench.leaderboard.outputs import outputs
from langbench.loading import options
from langbench.reporting.terminal import result_table
from langbench.reporting.view import View, load_tasks
from langbench.results.result import Result
from langbench.runs.suites import load_suite
from langbench.tasks.protocol import Protocol, protocol_settings
from langbench_grammar.files import Cfg, Cfg3, Gbnf, Lark
from langbench_ngram import Arpa
from langbench_regular import files
from langbench_regular.languages import Regex

SAMPLES = Path(__file__).with_name("fuzz_samples")
LIMITS = {"states": 2000, "table_entries": 10**6, "string_length": 10**4}
SLOW = 10
TOKEN = re.compile(r'"[^"\n]*"|[-+]?\d[\d./e]*|\w+|\s+|.')
GROUP = re.compile(r"\[[^\[\]]*\]|\{[^{}]*\}|\([^()]*\)|<(\w+)[^<]*</\1>")
NUMBERS = [*"0123٣²", "-1", "-0", "0.5", "1/3", "1/0", "0/1", "-99", "99", "700", "-700", "299", "inf", "-inf", "NaN"]
NUMBERS += ["1e-9", "1e-300", "1e-320", "1e308", "1e999", "0.999999999999", "100000", "999999999", "4294967296"]
NUMBERS += [str(2**63), "9" * 400, "9" * 5000]
VALUES = ["null", "true", "[]", "{}", '""', '"x"', "[[]]", "[1]", '{"a": 1}', '"inf"', '"\\ud800"', '"\\0"', "x" * 300]
MARKS = [*"\n\t ,:#*+?|()[]{}^$.\\\"'&!<>-ε\0\x85\u2028", "{2,}", "{0}", "{30}", "${x}", "<eps>", "<s>", "</s>"]


class Slow(BaseException):
    """Not an Exception, which a reader might turn into a message."""


def mutate(text: str, others: list[str], rng: random.Random) -> bytes:
    """A few edits. Most swap like for like, so that many files get past the syntax."""
    for _ in range(rng.choice((1, 1, 1, 2, 2, 4))):
        by_line = rng.random() < 0.2
        pieces, donors = (
            (source.splitlines(True) if by_line else TOKEN.findall(source)) or [""]
            for source in (text, rng.choice(others))
        )
        at = rng.choice([i for i, piece in enumerate(pieces) if piece != " "] or [0])
        numbers = [i for i, piece in enumerate(pieces) if re.fullmatch(r"[-+]?\d[\d./e]*", piece)]
        groups = list(GROUP.finditer(text))
        match rng.randrange(10):
            case 0:
                pieces[at] = ""
            case 1:
                pieces[at] *= rng.choice((2, 2, 50))
            case 2:
                pieces[at] += rng.choice(donors if by_line else MARKS)
            case 3:
                pieces[at] = rng.choice(VALUES)
            case 4 if groups:
                group = rng.choice(groups)
                pieces = [text[: group.start()], rng.choice([*VALUES, rng.choice(groups)[0]]), text[group.end() :]]
            case 5 | 6 | 7 if numbers:
                pieces[rng.choice(numbers)] = rng.choice(NUMBERS)
            case _:
                alike = [donor for donor in donors if donor[:1].isalpha() == pieces[at][:1].isalpha()]
                pieces[at] = rng.choice(alike or donors)
        text = "".join(pieces)
    data = bytearray(text.encode())
    if data and rng.random() < 0.03:
        data[rng.randrange(len(data))] = rng.randrange(256)
    return bytes(data[: rng.randrange(len(data) + 1)] if rng.random() < 0.03 else data)


def language(make: Callable[..., Any], *choices: dict[str, Any]) -> Callable[[Path, int], None]:
    """Read a language under one of `choices` of options, and hold it to being a distribution that samples itself."""

    def read(path: Path, turn: int) -> None:
        made = make(path, **[{}, *choices][turn % (1 + len(choices))])
        assert abs(sum(made.next_probs(()).values()) - 1) < 1e-6, "the first symbol has no distribution"
        assert np.isfinite(made.log_probs(made.sample(3))).all(), "a sample is no member"

    return read


def regex(path: Path, **settings: Any) -> Regex:
    return Regex(path.read_text(errors="replace"), **settings)


def backoff(path: Path, turn: int) -> None:
    """The sparse form, which must also draw strings of a given length."""
    made = Arpa(path, normalize=turn % 3 > 0, dense=False)
    assert abs(sum(made.next_probs(()).values()) - 1) < 1e-6, "the first symbol has no distribution"
    assert np.isfinite(made.log_probs(made.sample(3) + made.sample(3, 0, (0, 9)))).all(), "a sample is no member"
    assert made.min_prob is not None


def string_set(path: Path, turn: int) -> None:
    options = [Reading(), Reading(), Reading(string_column="1"), Reading(label_column="none"), Reading("table")]
    found = read_string_set(path, ("01", "0123456789", '01+-,"')[turn % 3], options[turn % 5])
    assert len(found.places) == len(found.strings), "a string has no place"


def parquet(path: Path, turn: int) -> None:
    """The text is JSON Lines, which is stored as Parquet if it can be. Half of those files then get a wrong byte."""
    import pyarrow.json
    import pyarrow.parquet

    rng = random.Random(path.read_bytes())
    with contextlib.suppress(pyarrow.ArrowException, UnicodeError):
        pyarrow.parquet.write_table(pyarrow.json.read_json(path), path)
    if turn % 2 and (data := bytearray(path.read_bytes())):
        data[rng.randrange(len(data))] = rng.randrange(256)
        path.write_bytes(data)
    string_set(path, turn)


def predictions(path: Path, _: int) -> None:
    for line in read_predictions(path):
        line.decision() if line.key == DECISION else line.log_probs(2, 3, 0.01)


def protocol(settings: dict[str, Any]) -> None:
    options.build(Protocol, settings, "protocol")


def result(path: Path, turn: int) -> None:
    """As a finished run is shown again, and as a report reads it."""
    if turn % 2:
        load_tasks([path], View(), breakdowns=True)
    else:
        Console(file=io.StringIO()).print(result_table(Result.load(path)))


def entry(path: Path, _: int) -> None:
    """With its checksum mended, as anyone could."""
    try:
        Entry.load(path)
    except Edited:
        data = json.loads(path.read_text("utf-8-sig"))
        Entry.of({key: value for key, value in data.items() if key not in ("format", "checksum")}).save(path)
    board = open_board(path.with_name("board"))
    "".join(outputs(board.rules, [board.read_entry(path)]).values()).encode()


class Reader(NamedTuple):
    file: str
    read: Callable[[Path, int], object]


FINITE = {"normalize": True}, {"normalize": "global"}, {}, {"mean_length": 5}
NEGLOG, PROBABILITY = ({"weights": weights, "normalize": "global"} for weights in ("neglog", "probability"))
READERS = {
    "arpa": Reader("a.arpa", language(Arpa, {"normalize": True})),
    "backoff": Reader("a.arpa", backoff),
    "att": Reader("a.att", language(files.Att, {"weights": "none"}, NEGLOG, PROBABILITY, {})),
    "dot": Reader("a.dot", language(files.Dot, {}, {"mean_length": 5})),
    "textbook": Reader("a.txt", language(partial(regex, syntax="textbook"), {"symbols": "ab"})),
    "pautomac": Reader("a.pautomac", language(files.PAutomaC, *FINITE[:2])),
    "jflap": Reader("a.jff", language(files.Jflap, {"mean_length": 5})),
    "regex": Reader("a.txt", language(regex, {}, {"mean_length": 5})),
    "finite": Reader("a.yaml", language(files.Yaml, *FINITE)),
    "stack": Reader("a.yaml", language(files.Yaml, {"normalize": True})),
    "counter": Reader("a.yaml", language(files.Yaml, {"normalize": True}, {"horizon": 8})),
    "cfg": Reader("a.cfg", language(Cfg, *FINITE)),
    "gbnf": Reader("a.gbnf", language(partial(Gbnf, symbols="ascii"), {"symbols": "ab"}, {"symbols": None})),
    "lark": Reader("a.lark", language(Lark, {}, {"symbols": "ab"})),
    "cfg3": Reader("a.json", language(Cfg3, {"mean_length": 5})),
    "strings": Reader("a.txt", string_set),
    "tables": Reader("a.csv", string_set),
    "records": Reader("a.jsonl", string_set),
    "document": Reader("a.json", string_set),
    "parquet": Reader("a.parquet", parquet),
    "suite": Reader("a.yaml", lambda path, _: protocol(load_suite(str(path)).protocol)),
    "protocol": Reader("a.yaml", lambda path, _: protocol(protocol_settings(str(path)))),
    "predictions": Reader("a.jsonl", predictions),
    "result": Reader("result.json", result),
    "entry": Reader("uniform.json", entry),
}


def samples(name: str, folder: Path) -> list[str]:
    """Results and entries are made afresh, so that they have every key of this release."""
    if name not in ("result", "entry"):
        name = {"backoff": "arpa", "parquet": "records"}.get(name, name)
        return SAMPLES.joinpath(f"{name}.txt").read_text("utf-8").split("\n=====\n")
    settings = {
        "validation_strings": 9,
        "search": 99,
        "splits": {"natural": None, "short": None, "long": {"strings": 40}},
    }
    metrics = ["kl_per_token", "recognition_accuracy", "kl_by_length"]
    suite = {"languages": ["dyck"], "models": ["uniform"], "protocol": settings, "metrics": metrics, "floor": None}
    (folder / "tiny.yaml").write_text(json.dumps(suite))
    made = langbench.evaluate(
        langbench.language("dyck"), langbench.model("uniform"), protocol=settings, metrics=metrics
    )
    made.suite = {"name": "tiny.yaml", "version": 1}
    made.save(folder / "result.json")
    if name == "result":
        return [(folder / "result.json").read_text()]
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        leaderboard_add.add(
            [folder / "result.json"], str(folder / "tiny.yaml"), folder / "board", [], None, replace=False
        )
    return [path.read_text() for path in (folder / "board" / "entries").iterdir()]


def fuzz(name: str, seconds: float, seed: int, folder: Path) -> tuple[Counter[str], dict[str, tuple[bytes, str]]]:
    """How many inputs were read, refused and crashed; and for each place that crashed, its shortest input."""
    rng, valid, path = random.Random(seed), samples(name, folder), folder / READERS[name].file
    for text in valid:  # which also compiles the kernels before the clock starts
        path.write_text(text, "utf-8")
        READERS[name].read(path, 0)
    counts, crashes, end = Counter[str](), {}, time.process_time() + seconds
    while time.process_time() < end:
        path.write_bytes(data := mutate(rng.choice(valid), valid, rng))
        turn = rng.randrange(60)
        signal.setitimer(signal.ITIMER_PROF, SLOW)
        try:
            with langbench.limits(**LIMITS), warnings.catch_warnings(action="ignore"):
                warnings.simplefilter("error", RuntimeWarning)
                READERS[name].read(path, turn)
            counts["read"] += 1
        except langbench.InputError:
            counts["refused"] += 1
        except (Exception, Slow) as error:
            counts["crashed"] += 1
            frame = [f for f in traceback.extract_tb(error.__traceback__) if "site-packages" not in f.filename][-1]
            place = f"{type(error).__name__} in {Path(frame.filename).name}, line {frame.lineno}"
            if place not in crashes or len(data) < len(crashes[place][0]):
                crashes[place] = data, f"turn {turn}\n{traceback.format_exc()}"
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
    return counts, crashes


def _too_slow(*_: object) -> None:
    raise Slow


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("readers", nargs="*", metavar="READER", help=f"of {', '.join(READERS)}; by default all")
    parser.add_argument("--seconds", type=float, default=60, help="of CPU time, for each reader")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for name in set(arguments.readers) - READERS.keys():
        parser.error(f"there is no reader {name!r}")
    signal.signal(signal.SIGPROF, _too_slow)
    faults = []
    print("| reader | read | refused | crashed |\n|---|--:|--:|--:|")
    for name in arguments.readers or READERS:
        with tempfile.TemporaryDirectory() as folder:
            counts, crashes = fuzz(name, arguments.seconds, arguments.seed, Path(folder))
        print(f"| {name} | {counts['read']:,} | {counts['refused']:,} | {counts['crashed']:,} |", flush=True)
        for place, (data, trace) in crashes.items():
            kept = Path(tempfile.mkdtemp(prefix=f"langbench-fuzz-{name}-"))
            (kept / READERS[name].file).write_bytes(data)
            (kept / "traceback").write_text(trace, errors="replace")
            faults.append(place)
            print(f"{name}: {place}; see {kept}", file=sys.stderr)
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
