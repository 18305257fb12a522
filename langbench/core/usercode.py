"""Classes from users' own files: `./file.py:Class` and `package.module:Class`."""

import ast
import importlib
import importlib.util
import inspect
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from langbench.core.errors import InputError, explain, suggest
from langbench.core.files import digest, read_bytes

_SPEC = re.compile(r"(?P<file>.+\.py):(?P<a>\w+)|(?P<module>\w{2,}(?:\.\w+)*|\w(?:\.\w+)+):(?P<b>\w+)")
MODULE_PREFIX = "langbench_user_"
_imported: dict[Path, str] = {}  # users' files, and a hash of each as it was last loaded


def is_code(spec: str) -> bool:
    return _SPEC.fullmatch(spec) is not None or spec.endswith(".py")


def load(spec: str) -> Any:
    match = _SPEC.fullmatch(spec)
    if match is None:
        read_bytes(spec)
        raise InputError(f"name the class too, as in {spec}:MyClass")
    name = match["a"] or match["b"]
    try:
        module = _run(Path(match["file"])) if match["file"] else importlib.import_module(match["module"])
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"cannot import {match['file'] or match['module']}: {explain(error)}") from error
    if not hasattr(module, name):
        classes = [key for key, value in vars(module).items() if inspect.isclass(value)]
        raise InputError(f"{match['file'] or match['module']} has no {name!r}; {suggest(name, classes)}")
    return getattr(module, name)


def _run(path: Path) -> ModuleType:
    """Import a file as a script would be, beside its neighbours, and afresh if its text or theirs has changed."""
    source = read_bytes(path)
    path = path.resolve()
    neighbours = {file: digest(file.read_bytes()) for file in _with_local_imports(path)}
    _prefer(path.parent, neighbours)
    name = f"{MODULE_PREFIX}{digest(bytes(path), *map(str.encode, neighbours.values()))}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)  # dataclasses look their module up
        module.__file__ = str(path)
        try:
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _prefer(folder: Path, files: dict[Path, str]) -> None:
    """Make imports find these files. Otherwise v2/model.py would silently get the `layers` of v1/model.py."""
    sys.path[:] = [str(folder), *(entry for entry in sys.path if entry != str(folder))]
    importlib.invalidate_caches()
    for file, text in files.items():
        if file.is_relative_to(folder):
            top = file.relative_to(folder).parts[0].removesuffix(".py")
            origin = Path(getattr(sys.modules.get(top), "__file__", None) or file)
            stale = _imported.get(file, text) != text
            if stale:  # the bytecode's own check misses an edit within the same second
                Path(importlib.util.cache_from_source(str(file))).unlink(missing_ok=True)
            if stale or (origin in _imported and origin not in files):
                for name in [name for name in sys.modules if name.partition(".")[0] == top]:
                    del sys.modules[name]
    _imported.update(files)


def source_digest(code: Any) -> str:
    """A hash of the file that defines a class, and of the local modules that it imports."""
    file = getattr(sys.modules.get(getattr(code, "__module__", "")), "__file__", None)
    if file is None or not Path(file).is_file():  # a notebook's class has only its bytecode
        return digest(*(bytecode(value) for value in [code, *vars(code).values()] if inspect.isfunction(value)))
    return digest(*(path.read_bytes() for path in _with_local_imports(Path(file))))


def bytecode(function: Any) -> bytes:
    code = function.__code__
    return bytes(code.co_code + repr([[c for c in code.co_consts if not inspect.iscode(c)], code.co_names]).encode())


def _with_local_imports(file: Path) -> list[Path]:
    root = file.parent
    while (root / "__init__.py").exists() and root != root.parent:
        root = root.parent
    files = [file]
    for path in files:
        for found in _local_imports(path, [file.parent, root]):
            if found not in files and not found.is_relative_to(Path(__file__).parents[1]):
                files.append(found)
    return files


def _local_imports(path: Path, roots: list[Path]) -> Iterator[Path]:
    try:
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
    except (SyntaxError, ValueError):
        return
    for node in nodes:
        if isinstance(node, ast.Import):
            folders, modules = roots, [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            folders = list(path.parents)[node.level - 1 : node.level] if node.level else roots
            modules = [f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names]
        else:
            continue
        for folder in folders:
            for module in modules:
                place = folder
                for part in module.split("."):
                    place /= part
                    yield from (
                        file for file in (place.with_name(f"{part}.py"), place / "__init__.py") if file.is_file()
                    )
