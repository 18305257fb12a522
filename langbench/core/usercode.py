"""Classes from users' own files: `./file.py:Class` and `package.module:Class`."""

import ast
import importlib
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
    """Import a file as a script would be, beside its neighbours, and afresh if its text has changed."""
    source = read_bytes(path)
    path = path.resolve()
    name = f"langbench_user_{digest(bytes(path), source)}"
    if name not in sys.modules:
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))
        module = sys.modules[name] = ModuleType(name)  # dataclasses look their module up
        module.__file__ = str(path)
        try:
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def source_digest(code: Any) -> str:
    """A hash of the file that defines a class, and of the local modules that it imports."""
    file = getattr(sys.modules.get(getattr(code, "__module__", "")), "__file__", None)
    if file is None or not Path(file).is_file():  # a notebook's class has only its bytecode
        methods = [value.__code__ for value in [code, *vars(code).values()] if inspect.isfunction(value)]
        constants = [repr([c for c in m.co_consts if not inspect.iscode(c)]) + repr(m.co_names) for m in methods]
        return digest(*(method.co_code for method in methods), *map(str.encode, constants))
    root = Path(file).parent
    while (root / "__init__.py").exists() and root != root.parent:
        root = root.parent
    files = [Path(file)]
    for path in files:
        files.extend(found for found in _local_imports(path, [Path(file).parent, root]) if found not in files)
    return digest(*(path.read_bytes() for path in files))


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
