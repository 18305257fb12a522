"""Grammar files as languages. A reader's fields are its `language.*` options."""

from abc import abstractmethod
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

import langbench
from langbench import InputError
from langbench.automata import Grammar, GrammarProcess
from langbench.formats import read_cfg, read_cfg3, read_gbnf, read_lark


@dataclass(frozen=True)
class GrammarFile(langbench.MachineLanguage):
    path: Path
    normalize: bool | Literal["local", "global"] = False
    mean_length: float | None = None

    @abstractmethod
    def read(self) -> Grammar: ...

    def build(self) -> GrammarProcess:
        grammar = self.read()
        try:
            return GrammarProcess(grammar, self.normalize, self.mean_length)
        except InputError as error:
            raise type(error)(f"{self.path}: {error}") from None


@dataclass(frozen=True)
class Cfg(GrammarFile):
    """A context-free grammar from its rules as text."""

    symbols: str | None = None  # beyond those that the rules name

    def read(self) -> Grammar:
        return read_cfg(self.path, self.symbols)


class CfgFormat:
    """A context-free grammar in NLTK's text, or with nothing quoted; with weights or without."""

    suffixes = (".cfg", ".pcfg", ".cfg.gz", ".pcfg.gz")
    read = Cfg


@dataclass(frozen=True)
class Gr(Cfg):
    """A context-free grammar whose weights are odds among each nonterminal's rules."""

    normalize: bool | Literal["local", "global"] = "local"


class GrFormat:
    """A weight, a left side and a right side on each line."""

    suffixes = (".gr", ".gr.gz")
    read = Gr


@dataclass(frozen=True)
class Gbnf(langbench.MachineLanguage):
    """A context-free grammar over characters, from llama.cpp's GBNF."""

    path: Path
    mean_length: float | None = None
    symbols: str | None = None  # further characters, or ascii
    start_rule: str = "root"

    def build(self) -> Grammar:
        return read_gbnf(**asdict(self))


class GbnfFormat:
    """GBNF, the grammars that constrain decoding in llama.cpp."""

    suffixes = (".gbnf",)
    read = Gbnf


@dataclass(frozen=True)
class Lark(langbench.MachineLanguage):
    """A context-free grammar over characters, from Lark's EBNF."""

    path: Path
    mean_length: float | None = None
    symbols: str | None = None  # further characters, or ascii
    start_rule: str = "start"

    def build(self) -> Grammar:
        return read_lark(**asdict(self))


class LarkFormat:
    """The grammars of the Lark parser."""

    suffixes = (".lark",)
    read = Lark


@dataclass(frozen=True)
class Cfg3(GrammarFile):
    """A layered grammar of Physics of Language Models."""

    def read(self) -> Grammar:
        return read_cfg3(self.path)


class Cfg3Format:
    """The JSON of the Physics of Language Models grammars."""

    suffixes = (".json",)
    read = Cfg3
