"""Taking typed values from a YAML document whose scalars are all text. Complaints name the line."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from langbench.core.errors import InputError, suggest
from langbench.core.files import located
from langbench.core.yamlfiles import Scalar
from langbench.formats import common


@dataclass(frozen=True)
class Fields:
    path: str | Path

    def refuse(self, node: Any, message: str) -> NoReturn:
        while isinstance(node, list | dict) and node:
            node = next(iter(node))
        line = f", line {node.line}" if isinstance(node, Scalar) else ""
        raise InputError(f"{self.path}{line}: {message}")

    def record(self, node: Any, what: str, required: Collection[str], optional: Collection[str] = ()) -> dict[str, Any]:
        for key in self.mapping(node, what):
            if key not in required and key not in optional:
                self.refuse(key, f"{what} has no key {key!r}; {suggest(key, [*required, *optional])}")
        for name in required:
            if name not in node:
                self.refuse(node, f"{what} needs the key {name!r}")
        return dict(node)

    def mapping(self, node: Any, what: str) -> dict[Scalar, Any]:
        return node if isinstance(node, dict) else self.refuse(node, f"{what} must be a mapping")

    def items(self, node: Any, what: str) -> list[Any]:
        return node if isinstance(node, list) else self.refuse(node, f"{what} must be a list")

    def text(self, node: Any, what: str) -> str:
        return str(node) if isinstance(node, Scalar) else self.refuse(node, f"{what} must be text; quote it")

    def symbol(self, node: Any, alphabet: Collection[str]) -> str:
        symbol = self.text(node, "a symbol")
        if symbol not in alphabet:
            self.refuse(node, f"{symbol!r} is not in the alphabet; {suggest(symbol, alphabet)}")
        return symbol

    def integer(self, node: Any, what: str, signed: bool = False) -> int:
        text = self.text(node, what)
        digits = text[1:] if signed and text[:1] in ("+", "-") else text
        if not (digits.isdecimal() and len(digits) < 10):
            self.refuse(node, f"{what} must be a whole number{'' if signed else ' from 0 up'}, not {text[:40]!r}")
        return int(text)

    def weight(self, node: Any) -> float:
        text = self.text(node, "a probability")
        with located(self.path, node.line):
            return common.weight(text)
