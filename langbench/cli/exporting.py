"""`langbench export`, and `langbench score` for the predictions that come back."""

import os
import re
import sys
from pathlib import Path

from langbench.cli.output import show
from langbench.core.errors import InputError, RunFailed
from langbench.core.files import make_folder
from langbench.core.language import Language
from langbench.loading import options, recipes
from langbench.loading.registry import registry
from langbench.reporting.terminal import result_table
from langbench.results import store
from langbench.results.result import Named
from langbench.runs.resuming import run_into
from langbench.runs.spec import RunSpec, load_metrics
from langbench.sweeps.composing import compose_job
from langbench.sweeps.words import translate
from langbench.tasks.exports.manifest import MANIFEST, Manifest
from langbench.tasks.exports.recording import Recording
from langbench.tasks.exports.writer import write_dataset
from langbench.tasks.feed import Feed
from langbench.tasks.task import Task

TRAIN_STRINGS = 10_000  # unless a size, a budget or a file is given
SIZES = ("model.hidden_size", "model.parameters")


def export(words: list[str], path: str | Path) -> None:
    """Write the language in the format that the suffix names, or a dataset if the path has none or is a folder."""
    is_folder = str(path).endswith(("/", os.sep))
    try:
        format = recipes.writer_for(path)
    except InputError as error:
        if not (is_folder or os.path.isdir(path)) and re.search(r"\.[A-Za-z]\w*$", Path(path).name):  # noqa: PTH112
            raise InputError(f"{error}; for a dataset's folder, write {path}/") from None
        _export_dataset(words, Path(path))
        return
    settings = compose_job(translate(words)).settings
    with settings.applied():
        language = settings.load_language()
        source = getattr(language, "path", None)
        if isinstance(source, Path) and source.resolve() == Path(path).resolve():
            raise InputError(f"{path} is the language's own file, which the export would replace; give another name")
        make_folder(Path(path).parent)
        try:
            format.write(language, Path(path))
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from None
    print(f"saved {path}", file=sys.stderr)


def _export_dataset(words: list[str], folder: Path) -> None:
    command = translate(words)
    if any(key.startswith("model") for key in command.keys):
        raise InputError("a dataset is the same for every model; leave model=... out")
    settings = compose_job(command).settings
    has_size = command.keys & {"train.strings", "train.steps", "train.tokens"} or settings.protocol.get("train_file")
    train = settings.train if has_size else {**settings.train, "strings": TRAIN_STRINGS}
    with settings.applied():
        task = Task.of(settings.load_language(), settings.protocol)
        manifest = write_dataset(Feed.of(task, train, settings.seed), folder)
    sizes = ", ".join(f"{name} {split.strings:,}" for name, split in manifest.splits.items())
    print(f"saved {folder}, with these strings: {sizes}", file=sys.stderr)


def score_predictions(words: list[str], path: Path, all_metrics: bool) -> int:
    folders = [word for word in words if "=" not in word or os.path.isdir(word)]  # noqa: PTH112 - any text may come
    if len(folders) != 1:
        raise InputError(f"give the one folder that `langbench export` wrote, not {len(folders)}")
    folder = Path(folders[0])
    given = {word.partition("=")[0]: word for word in words if word not in folders}
    name = given.pop("model", f"model={path.name.partition('.')[0]}").partition("=")[2]
    if not name.strip():
        raise InputError("give the model a name, with model=NAME")
    sizes = {key.removeprefix("model."): _size(given.pop(key)) for key in SIZES if key in given}
    if "language" not in given and any(key.startswith("language.") for key in given):
        stored_name = Manifest.load(folder).language.name
        given |= {"language": f"language={stored_name}"} if registry().matches("language", stored_name) else {}
    command = translate(list(given.values()))
    for key in sorted(command.keys):
        if key.startswith("model"):
            raise InputError(f"{key} cannot be set here; predictions take model=NAME, {' and '.join(SIZES)}")
        if key.partition(".")[0] not in ("language", "results", "metrics", "force", "limits"):
            raise InputError(f"{key} cannot be set here: it was fixed when {folder} was exported")
    job = compose_job(command)
    with job.settings.applied():
        manifest = Manifest.load(folder)
        feed = manifest.feed(_language(manifest, job.settings.language, command.keys, folder), folder)
        metrics = load_metrics(job.settings.metrics)
        recording = Recording.read(path, manifest, manifest.questions(feed, folder), name, sizes)
        with store.tidied(job.results):
            stored = run_into(RunSpec(feed=feed, model=recording, metrics=metrics), job.results, force=job.force)
    if stored.result.status == "failed":
        raise RunFailed(f"the run failed: {stored.result.reason}")
    show(result_table(stored.result, all_metrics))
    skipped = f"skipped: {stored.path} has these predictions already; force=true scores them again"
    print(skipped if stored.skipped else f"saved {stored.path}", file=sys.stderr)
    return 0


def _language(manifest: Manifest, named: Named | None, keys: set[str], folder: Path) -> Language:
    """The dataset's language, with the user's changes. A manifest may name an installed one, but never a file."""
    name = manifest.language.name if named is None else named["name"]
    if named is None and not registry().matches("language", name):
        raise InputError(
            f"{folder / MANIFEST}: its language {name!r} is not an installed one, and a dataset never loads "
            "a file by itself; name it with language=..."
        )
    written = {key.split(".")[1] for key in keys if key.startswith("language.")}
    changes = {key: value for key, value in (named["options"] if named else {}).items() if key in written}
    return recipes.language(name, **manifest.language.options | changes)


def _size(word: str) -> int:
    key, _, text = word.partition("=")
    size: int = options.convert(text, int, key)
    if size < 1:
        raise InputError(f"{key} must be at least 1, not {size}")
    return size
