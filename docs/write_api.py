"""Write docs/api.md from the docstrings: `make docs`.

It reads the source and imports none of it, which is quick and keeps annotations and the comments on fields as written.
"""

import ast
import re
import textwrap
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGES = [f"langbench{name}" for name in ("", ".automata", ".formats", ".networks", ".networks.fused")]
PACKAGES += ["langbench.cli", "langbench.testing"]
INTERNAL = {  # members that only langbench calls. Any method without a docstring is left out too
    "BackoffModel": "arrays",
    "BoundedStack": "storable distinct_depths rows_at row_of chain by_depth prefix_features room",
    "CounterMachine": "updates_by_symbol situations regions",
    "Data": "curriculum context",
    "Frame": "over_time can_reset",
    "GrammarProcess": "prefix_features",
    "Operation": "source",
    "Result": "folder_name",
    "Strings": "batches hashes",
    "WeightedAutomaton": "worst_state matrix",
}
OPENING = """# API reference

This page has every public name. `make docs` writes it from the docstrings.

- p is a language's next-symbol distribution, and q is a model's. The [glossary](glossary.md) has the other terms.
- `Floats`, `Ints` and `Bools` are numpy arrays, and brackets give their shapes. `[Σ(length + 1)]` has a row for each
  prefix of each string, one string after another.
- `Text` is a line of text or a sequence of symbols, and a `Window` is a least and a greatest length.
- Numbered definitions and theorems are those of [the papers](compiled.md) by Svete et al. and by Merrill.
"""


@cache
def source(module: str) -> tuple[ast.Module, list[str]] | None:
    place = ROOT.joinpath(*module.split("."))
    for path in place / "__init__.py", place.with_suffix(".py"):
        if path.exists():
            text = path.read_text(encoding="utf-8")
            return ast.parse(text), text.splitlines()
    return None


def name_of(node: ast.stmt) -> str:
    if isinstance(node, ast.Assign | ast.AnnAssign):
        return ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target)
    return getattr(node, "name", "")


def find(module: str, name: str) -> tuple[ast.stmt, str] | None:
    """The definition that a module's name leads to, and the module that holds it. None for a subpackage."""
    tree, _ = source(module)
    for node in tree.body:
        if name_of(node) == name:
            return node, module
    imports = (node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom))
    home = next(node.module for node in imports if any(alias.name == name for alias in node.names))
    return None if home == module else find(home, name)


def prose(docstring: str | None) -> str:
    """Markdown, with a list in place of `Args:`."""

    def listed(section: re.Match[str]) -> str:
        items = re.sub(r"^    (\S+):", r"- `\1`:", section[1], flags=re.M).replace("\n        ", "\n  ")
        return f"Arguments:\n\n{items}"

    return re.sub(r"^Args:\n((?:    .*\n?)+)", listed, docstring or "", flags=re.M)


def annotation(node: ast.expr) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ast.unparse(node)


def parameters(node: ast.FunctionDef) -> list[str]:
    def one(argument: ast.arg, default: ast.expr | None = None, stars: str = "") -> str:
        text = f"{stars}{argument.arg}: {annotation(argument.annotation)}"
        return f"{text} = {ast.unparse(default)}" if default else text

    given = node.args
    positional = given.posonlyargs + given.args
    defaults = [None] * (len(positional) - len(given.defaults)) + given.defaults
    found = [one(*pair) for pair in zip(positional, defaults, strict=True) if pair[0].annotation]  # not self or cls
    if given.vararg or given.kwonlyargs:
        found.append(one(given.vararg, stars="*") if given.vararg else "*")
    found += map(one, given.kwonlyargs, given.kw_defaults)
    return [*found, one(given.kwarg, stars="**")] if given.kwarg else found


def signature(node: ast.FunctionDef, owner: str = "", widest: int = 100) -> str:
    """On one line if that fits, and otherwise with a line for each parameter."""
    decorators = " ".join(map(ast.unparse, node.decorator_list))
    if "property" in decorators or "_Overridable" in decorators:
        return f"{node.name}: {annotation(node.returns)}"
    name = f"{owner}.{node.name}" if "classmethod" in decorators else node.name
    returns = "" if annotation(node.returns) == "None" else f" -> {annotation(node.returns)}"
    line = f"{name}({', '.join(parameters(node))}){returns}"
    lines = [f"{name}(", *(f"    {parameter}," for parameter in parameters(node)), f"){returns}"]
    return line if len(line) <= widest else "\n".join(lines)


def code(text: str) -> str:
    return f"```text\n{text}\n```"


def as_written(node: ast.stmt, module: str) -> str:
    """A statement's lines, with any comment above them."""
    lines, first = source(module)[1], node.lineno - 1
    while lines[first - 1].lstrip().startswith("#"):
        first -= 1
    return "\n".join(lines[first : node.end_lineno])


def describe_class(node: ast.ClassDef, module: str) -> list[str]:
    hidden = INTERNAL.get(node.name, "").split()
    members = [each for each in node.body if name_of(each)[:1].isalpha() and name_of(each) not in hidden]
    bases = ", ".join(map(ast.unparse, node.bases))
    head = [f"class {node.name}({bases})" if bases else f"class {node.name}"]
    head += [as_written(each, module) for each in members if isinstance(each, ast.Assign | ast.AnnAssign)]
    head += [textwrap.indent(signature(each), "    ") for each in node.body if name_of(each) == "__init__"]
    methods = [
        f"- `{signature(each, node.name, widest=999)}`\\\n{textwrap.indent(prose(ast.get_docstring(each)), '  ')}"
        for each in members
        if isinstance(each, ast.FunctionDef) and ast.get_docstring(each)
    ]
    listing = "Members:\n\n" + "\n".join(methods) if methods else ""
    return [f"### class `{node.name}`", code("\n".join(head)), prose(ast.get_docstring(node)), listing]


def describe(node: ast.stmt, module: str) -> list[str]:
    if isinstance(node, ast.ClassDef):
        return describe_class(node, module)
    if isinstance(node, ast.FunctionDef):
        return [f"### `{node.name}`", code(signature(node)), prose(ast.get_docstring(node))]
    body = source(module)[0].body
    following = ast.Module(body[body.index(node) + 1 :], [])  # a constant's docstring comes after it
    return [f"### `{name_of(node)}`", code(as_written(node, module)), prose(ast.get_docstring(following))]


def link(heading: str, text: str) -> str:
    return f"[`{text}`](#{re.sub(r'[#`.]', '', heading).strip().lower().replace(' ', '-')})"


def page() -> str:
    parts = [OPENING, " · ".join(link(package, package) for package in PACKAGES)]
    for package in PACKAGES:
        names = ast.literal_eval(find(package, "__all__")[0].value)
        entries = {name: describe(*found) for name in names if (found := find(package, name))}
        parts += [f"## `{package}`", prose(ast.get_docstring(source(package)[0]))]
        parts.append(",\n".join(link(entry[0], name) for name, entry in entries.items()))
        parts += [part for entry in entries.values() for part in entry]
    return "\n\n".join(part.strip() for part in parts if part) + "\n"


if __name__ == "__main__":
    (ROOT / "docs" / "api.md").write_text(page(), encoding="utf-8")
