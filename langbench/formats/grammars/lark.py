"""The grammars of the Lark parser: `start: "[" [NUMBER ("," NUMBER)*] "]"`."""

import re
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

from langbench.automata import Grammar
from langbench.core.errors import InputError
from langbench.core.files import located, read_lines
from langbench.formats.grammars.ebnf import Expansion, Side, line_of, parse, parse_file, unescaped

SYNTAX = r"""
start: (rule | ignore | import | imports | declare)*
rule: HEAD choice
ignore: "%ignore" choice
import: "%import" PATH alias?
imports: "%import" PATH "(" NAME ("," NAME)* ")"
declare: "%declare" NAME+
repeat: _atom REPEAT
_atom: NAME | STRING | REGEX | range | maybe | template | alias | "(" choice ")"
range: STRING ".." STRING
maybe: "[" choice "]"
template: NAME "{" _atom ("," _atom)* "}"
alias: "->" NAME
HEAD.2: /[!?]{0,2}[^\W\d]\w*[ \t]*(\{[\w, ]*\})?[ \t]*(\.[ \t]*[-+]?\d+)?[ \t]*:/
NAME: /\w+/
PATH: /\.?\w+(\.\w+)*/
STRING: /"(\\.|[^"\\\n])*"i?/
REGEX: /\/(?!\/)(\\.|[^\/\\])+\/[imslux]*/
REPEAT: /[*+?]|~\s*\d+(\s*\.\.\s*\d+)?/
%ignore /\s+|\\[ ]*\n|(\/\/|#)[^\n]*/
"""
REGEX_SYNTAX = r"""
?start: choice
repeat: _atom REPEAT
_atom: CHARACTER | _OPEN choice ")"
_OPEN: /\((\?:|\?P<\w+>)?/
REPEAT.2: /[*+?]|\{(\d+|\d*,\d*)\}/
CHARACTER: /\[\^?\]?(\\.|[^\]\\])*\]|\\(x..|u....|[U].{8}|[^0-9AbBZ])|[^\\()|*+?^$]/s
"""
# Lark's library writes these two with lazy repeats and a look-behind.
COMMON = [r'ESCAPED_STRING: /"([^"\\\n]|\\.)*"/', r"C_COMMENT: /\/\*([^*]|\*+[^*\/])*\*+\//"]


class Module:
    """A file's definitions. A complaint about one of Lark's own files names the user's line that imports it."""

    def __init__(self, path: Path, lines: list[str], imported_at: int | None = None) -> None:
        self.path, self.imported_at = path, imported_at
        self.rules: dict[str, tuple[list[str], Any]] = {}  # each one's parameters and body
        self.imports: dict[str, tuple[Any, str, str]] = {}  # each one's statement, module and name there
        self.ignored: list[Any] = []
        self.declared: set[str] = set()
        for statement in parse_file(SYNTAX, lines, path).children:
            with self.place(statement):
                self._take(statement)

    def place(self, node: Any) -> AbstractContextManager[None]:
        return located(self.path, self.imported_at or line_of(node))

    def _take(self, statement: Any) -> None:
        first, *rest = statement.children
        match statement.data:
            case "rule":
                name, *parameters = re.findall(r"[^\W\d]\w*", first)
                if name in self.imports:
                    raise InputError(f"{name} is imported already")
                self.rules[self._new(name)] = parameters, rest[0]
            case "ignore":
                self.ignored.append(first)
            case "import":
                module, _, name = first.rpartition(".")
                self.imports[self._new(rest[0].children[0] if rest else name)] = statement, module, name
            case "imports":
                self.imports |= {self._new(name): (statement, first, name) for name in rest}
            case "declare":
                self.declared |= {first, *rest}

    def _new(self, name: str) -> str:
        if name in self.rules:
            raise InputError(f"{name} is defined twice; join its alternatives with |")
        return name


class Reader:
    def __init__(self, main: Module, symbols: str | None) -> None:
        self.expansion = Expansion(symbols)
        self.modules: dict[object, Module] = {main.path: main}
        self.gap: Side = ()
        self.last_comment: Side = ()
        if main.ignored:
            self.gap, self.last_comment = self._gap(main)

    def _gap(self, main: Module) -> tuple[Side, Side]:
        """What may stand between terminals, and what may end the text besides.

        Lark takes all that it can of what it ignores, so a comment such as //[^\\n]* runs to the end of its line.
        """
        sides = [self._expand(body, main, {}, gap=()) for body in main.ignored]
        lasts = list(map(self.expansion.last_classes, sides))
        skips_lines = any(pattern.match("\n") for own in lasts for pattern, is_wide in own.items() if not is_wide)
        pieces, comments = [], []
        for body, side, own in zip(main.ignored, sides, lasts, strict=True):
            if not any(own.values()):
                pieces.append(side)
            elif skips_lines and not any(pattern.match("\n") for pattern in own):
                pieces.append(side + self.expansion.text("\n"))
                comments.append(side)
            else:
                with main.place(body):
                    raise InputError(
                        "a comment can be ignored only if it ends with its line, and line feeds are ignored too"
                    )
        return self.expansion.repeat(self.expansion.choice(pieces), "*"), self.expansion.choice([(), *comments])

    def rule(self, module: Module, name: str, arguments: tuple[Side, ...] = ()) -> Side:
        """A terminal, whose name is in capitals, has no gaps inside it."""
        if name in module.imports:
            statement, source, original = module.imports[name]
            with module.place(statement):
                imported = self._imported(module, source, line_of(statement))
                if original not in imported.rules | imported.imports:
                    raise InputError(f"{source} has no {original[:60]}")
                return self.expansion.named(
                    name, partial(self.rule, imported, original, arguments), (module, arguments)
                )
        if name not in module.rules:
            cause = "; what %declare names has no meaning in characters" * (name in module.declared)
            raise InputError(f"{name[:60]} has no rule{cause}")
        parameters, body = module.rules[name]
        if len(parameters) != len(arguments):
            raise InputError(f"{name} takes {len(parameters)} arguments, not {len(arguments)}")
        scope = dict(zip(parameters, arguments, strict=True))
        gap = () if name.isupper() else self.gap
        return self.expansion.named(name, partial(self._expand, body, module, scope, gap), (module, arguments))

    def _imported(self, module: Module, source: str, line: int | None) -> Module:
        *folders, name = source.split(".")
        if source.startswith("."):
            if (path := module.path.parent.joinpath(*folders, f"{name}.lark")) not in self.modules:
                self.modules[path] = Module(path, read_lines(path))
            return self.modules[path]
        if source not in self.modules:
            shipped = files("lark") / "grammars"
            if (library := shipped / f"{source}.lark") not in shipped.iterdir():
                raise InputError(f"Lark has no library {source!r}; a file beside this one is written .{source}")
            self.modules[source] = Module(module.path, library.read_text("utf-8").splitlines(), line)
            if source == "common":
                self.modules[source].rules |= Module(module.path, COMMON).rules
        return self.modules[source]

    def _expand(self, body: Any, module: Module, scope: dict[str, Side], gap: Side) -> Side:
        """`gap` follows each terminal."""

        def part(node: Any) -> Side:
            return self.expansion.expand(node, leaf, module.place)

        def leaf(node: Any) -> Side:
            match getattr(node, "data", None) or node.type:
                case "NAME":
                    return scope[node] if node in scope else self.rule(module, node) + (gap if node.isupper() else ())
                case "template":
                    return self.rule(module, node.children[0], tuple(map(part, node.children[1:])))
                case "maybe":
                    return self.expansion.repeat(part(node.children[0]), "?")
                case "alias":
                    return ()
                case "range":
                    first, last = (re.escape(_characters(end)) for end in node.children)
                    return self.expansion.one_of(f"[{first}-{last}]") + gap
                case "REGEX":
                    return self._regex(node) + gap
            if node.endswith("i"):
                return sum((self.expansion.one_of(re.escape(y), re.I) for y in _characters(node)), ()) + gap
            return self.expansion.text(_characters(node)) + gap

        return part(body)

    def _regex(self, token: str) -> Side:
        from lark import UnexpectedInput

        source, _, letters = token[1:].rpartition("/")
        flags = re.I * ("i" in letters) | re.S * ("s" in letters)
        refusal = InputError(
            f"{token[:60]} has no context-free reading; look-arounds, lazy repeats, anchors, back-references, and "
            "flags other than i and s are not read"
        )
        if "x" in letters:
            raise refusal
        try:
            tree = parse(REGEX_SYNTAX, source)
        except UnexpectedInput:
            raise refusal from None
        return self.expansion.expand(tree, lambda node: self.expansion.one_of(str(node), flags), nullcontext)


def read_lark(
    path: str | Path, mean_length: float | None = None, symbols: str | None = None, start_rule: str = "start"
) -> Grammar:
    """Read a Lark grammar.

    Each character is a symbol. A string is a member if any way of cutting it into terminals parses.

    `%import`, `%ignore` and templates are read, and priorities are ignored. `%override`, `%extend` and terminals from
    `%declare` are refused, and so are look-arounds, lazy repeats, anchors and back-references in patterns.

    Args:
        path: The file, which may be gzipped.
        mean_length: The members' mean length. By default it is 20 more than the shortest, unless the set is finite.
        symbols: Further characters, or "ascii". Classes such as [^a] need them, and range over the alphabet.
        start_rule: The name of the start symbol.
    """
    main = Module(Path(path), read_lines(path))
    with located(main.path):
        if start_rule not in main.rules | main.imports:
            raise InputError(f"there is no rule {start_rule}; language.start_rule names the start symbol")
        reader = Reader(main, symbols)
        return reader.expansion.grammar(reader.gap + reader.rule(main, start_rule) + reader.last_comment, mean_length)


def _characters(token: str) -> str:
    """Lark keeps a backslash that escapes nothing."""
    return unescaped(token.removesuffix("i")[1:-1], lambda y: y if y in '"\\' else f"\\{y}")
