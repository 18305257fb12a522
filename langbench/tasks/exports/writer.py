"""Writing a task's strings as a Hugging Face dataset of JSON Lines."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import yaml

from langbench.automata.limits import check_limit
from langbench.automata.process import log
from langbench.core.errors import InputError
from langbench.core.files import digest, make_folder
from langbench.core.language import Language, sample_cut
from langbench.core.plain import plain
from langbench.tasks.exports.manifest import MANIFEST, TRAIN, Manifest, Part, questions, size, training_strings
from langbench.tasks.feed import Feed
from langbench.tasks.protocol import stream

CARD, STAGING = "README.md", ".export-"
ENTRIES_AT_ONCE = 2**18
FEATURES = [
    {"name": "id", "dtype": "string"},
    {"name": "symbols", "list": "string"},
    {"name": "tokens", "list": "int32"},
    {"name": "label", "dtype": "bool"},
    {"name": "kind", "dtype": "string"},
    {"name": "cut", "dtype": "bool"},
    {"name": "log_prob", "dtype": "float64"},
    {"name": "next_probs", "list": {"list": "float64"}},
]


def write_dataset(feed: Feed, folder: Path) -> Manifest:
    """Write the dataset. It replaces an earlier export's files, and leaves any others beside them."""
    if feed.protocol.validation_ladder:
        raise InputError("a dataset holds no ladder, so protocol.validation_ladder must be false")
    feed = replace(feed, task=replace(feed.task, has_near_misses=False))
    try:
        earlier = _earlier_splits(folder)
        _check_size(feed, _estimate(feed))
        splits = {TRAIN: training_strings(feed), **questions(feed)}
        splits = {name: parts for name, parts in splits.items() if size(parts)}  # `datasets` loads no empty split
        prefixes = sum(part.strings.prefix_offsets[-1] for parts in splits.values() for part in parts)
        _check_size(feed, prefixes)
        manifest = Manifest.of(feed, splits)
        make_folder(folder)
        with TemporaryDirectory(dir=folder, prefix=STAGING) as name:
            staged = Path(name)
            (staged / "data").mkdir()
            hashes = [
                _write(staged / _file(split), _lines(feed.language, parts, manifest.ids(split)))
                for split, parts in splits.items()
            ]
            _write(staged / CARD, [_card(manifest, digest(*hashes))])
            _write(staged / MANIFEST, [json.dumps(plain(manifest), indent=1, allow_nan=False), "\n"])
            (staged / MANIFEST).replace(folder / MANIFEST)  # first, so that a folder left half done may be replaced
            make_folder(folder / "data")
            for file in *map(_file, splits), CARD:
                (staged / file).replace(folder / file)
        for split in earlier - splits.keys():
            (folder / _file(split)).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {folder}: {error.strerror}") from None
    return manifest


def _earlier_splits(folder: Path) -> set[str]:
    if (folder / MANIFEST).exists():
        return set(Manifest.load(folder).splits)
    if folder.is_file():
        raise InputError(f"{folder} is a file; a dataset needs a folder")
    if folder.is_dir() and any(not path.name.startswith((STAGING, ".DS_Store")) for path in folder.iterdir()):
        raise InputError(f"{folder} has files in it, and is not an earlier export; give a new or empty folder")
    return set()


def _estimate(feed: Feed) -> float:
    """Half the prefixes that are expected, to refuse what is far too large before it is drawn."""
    protocol, train = feed.protocol, feed.train
    pilot = sample_cut(feed.language, 20, protocol.train_length, stream(0, "pilot"))
    natural = 1 + float(pilot.lengths.mean())
    window = protocol.train_lengths or ((0, protocol.train_length) if train.objective == "classify" else None)
    each = 1 + sum(window) / 2 if window else natural
    training = train.strings * each if train.strings else train.tokens or train.steps * train.batch_size * each
    if protocol.train_file is not None:
        training = 0
    validation = 2 * protocol.validation_strings * each if protocol.validation_file is None else 0
    tests = sum(
        2 * split.strings * (1 + sum(split.lengths) / 2 if split.lengths else natural)
        for split in protocol.splits.values()
        if split.source is None
    )
    return (training + validation + tests) / 2


def _check_size(feed: Feed, prefixes: float) -> None:
    entries = int(prefixes) * (len(feed.language.alphabet) + 1)
    what = f"a dataset of {entries:,} probabilities or more (train.strings and protocol.splits.*.strings set its size)"
    check_limit("table_entries", entries, what)


def _file(split: str) -> str:
    return f"data/{split}.jsonl"


def _write(path: Path, texts: Iterable[str]) -> bytes:
    """Returns a hash of what was written."""
    total = hashlib.sha256()
    with path.open("wb") as file:
        for data in map(str.encode, texts):
            file.write(data)
            total.update(data)
    return total.digest()


def _lines(language: Language, parts: Sequence[Part], ids: Iterator[str]) -> Iterator[str]:
    for part in parts:
        chunks = part.strings.prefix_offsets[:-1] * (len(language.alphabet) + 1) // ENTRIES_AT_ONCE
        for begin, end in pairwise([*np.unique(chunks, return_index=True)[1].tolist(), len(part.strings)]):
            for row in _rows(language, Part(part.strings[begin:end], part.kinds and part.kinds[begin:end])):
                yield json.dumps({"id": next(ids), **row}, separators=(",", ":"), allow_nan=False) + "\n"


def _rows(language: Language, part: Part) -> Iterator[dict[str, Any]]:
    strings = part.strings
    probs, starts, targets = language.prefix_probs(strings), strings.prefix_offsets, strings.targets
    steps = np.where(targets >= 0, log(probs[np.arange(len(probs)), targets]), 0)
    log_probs = np.where(strings.complete, language.log_probs(strings), np.add.reduceat(steps, starts[:-1]))
    columns = zip(strings, strings.complete.tolist(), log_probs.tolist(), strict=True)
    for index, (symbols, complete, log_prob) in enumerate(columns):
        legal = log_prob > -np.inf
        yield {
            "symbols": symbols,
            "tokens": strings.ids[strings.offsets[index] : strings.offsets[index + 1]].tolist(),
            "label": legal if complete else None,
            "kind": ("member" if complete else "prefix") if legal else part.kinds[index] if part.kinds else "nonmember",
            "cut": not complete,
            "log_prob": log_prob if legal else None,  # JSON has no infinity
            "next_probs": probs[starts[index] : starts[index + 1]].tolist(),
        }


def _card(manifest: Manifest, contents: str) -> str:
    files = [{"split": split, "path": _file(split)} for split in manifest.splits]
    header = {
        "tags": ["langbench", "formal-languages"],
        "content_digest": contents,
        "configs": [{"config_name": "default", "data_files": files}],
        # `datasets` keys its cache on this, and would otherwise return an earlier export's rows.
        "dataset_info": {"description": f"contents {contents}", "features": FEATURES},
    }
    about = {"language": manifest.language.name, "options": manifest.language.options, "alphabet": manifest.alphabet}
    text = (Path(__file__).parent / "templates" / "dataset.md").read_text(encoding="utf-8")
    body = text.format(
        about="\n".join(f"    {key}: {json.dumps(value)}" for key, value in about.items()),
        splits="\n".join(f"| `{_file(name)}` | {split.strings:,} |" for name, split in manifest.splits.items()),
        id=manifest.id,
        columns=len(manifest.alphabet) + 1,
    )
    return f"---\n{yaml.safe_dump(header, sort_keys=False)}---\n\n{body}"
