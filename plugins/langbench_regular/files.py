"""Automaton files as languages. A reader's fields are its `language.*` options."""

from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

import langbench
from langbench import InputError, Unsupported
from langbench.automata import (
    BoundedStack,
    CounterDistribution,
    CounterMachine,
    FiniteAutomaton,
    GrammarProcess,
    WeightedAutomaton,
    counter_distribution,
)
from langbench.formats import read_att, read_dot, read_jflap, read_pautomac, read_yaml, write_att, write_dot, write_yaml

Normalize = bool | Literal["local", "global"]


@dataclass(frozen=True)
class Att(langbench.MachineLanguage):
    """A finite automaton from AT&T text."""

    path: Path
    weights: Literal["auto", "neglog", "log", "probability", "none"] = "auto"
    normalize: Normalize = False
    mean_length: float | None = None
    symbol_table: str | None = None
    epsilon: str | None = None
    columns: Literal["auto", "acceptor", "transducer"] = "auto"
    labels: Literal["auto", "names", "numbers"] = "auto"
    symbols: str | None = None
    initial: str | None = None  # by default the first line's state
    k2: bool | None = None  # whether it has k2's form; by default, if its final arcs have the label -1

    def build(self) -> FiniteAutomaton | WeightedAutomaton:
        return read_att(**asdict(self))


class AttFormat:
    """AT&T text, as OpenFst, foma, HFST and k2 write it."""

    suffixes = (".att", ".att.gz", ".fst.txt", ".fsa.txt")
    read = Att

    def write(self, language: langbench.Language, path: Path) -> None:
        write_att(language.as_weighted_automaton(), path)


@dataclass(frozen=True)
class PAutomaC(langbench.MachineLanguage):
    """A target machine of the PAutomaC competition."""

    path: Path
    normalize: Normalize = False

    def build(self) -> WeightedAutomaton:
        return read_pautomac(self.path, self.normalize)


class PAutomaCFormat:
    """The PAutomaC competition's model files."""

    suffixes = ("pautomac_model.txt", ".pautomac")
    read = PAutomaC


@dataclass(frozen=True)
class Jflap(langbench.MachineLanguage):
    """A finite automaton, a regular expression, a grammar or a pushdown automaton from JFLAP."""

    path: Path
    mean_length: float | None = None
    symbols: str | None = None
    accept: Literal["final_state", "empty_stack"] | None = None  # by default by final state, if there is one

    def build(self) -> FiniteAutomaton | GrammarProcess:
        return read_jflap(self.path, self.mean_length, self.symbols, self.accept)


class JflapFormat:
    """JFLAP's finite and pushdown automata, regular expressions and grammars."""

    suffixes = (".jff", ".jflap")
    read = Jflap


@dataclass(frozen=True)
class Yaml(langbench.MachineLanguage):
    """An automaton in langbench's YAML form."""

    path: Path
    normalize: Normalize = False
    mean_length: float | None = None
    horizon: int | None = None  # how far to search a counter machine

    def build(self) -> FiniteAutomaton | WeightedAutomaton | BoundedStack | CounterDistribution:
        machine = read_yaml(self.path, self.normalize, self.mean_length)
        if not isinstance(machine, CounterMachine):
            if self.horizon is not None:
                raise InputError("language.horizon is for a counter machine")
            return machine
        try:
            return counter_distribution(machine, self.mean_length, self.horizon)
        except InputError as error:
            raise type(error)(f"{self.path}: {error}") from None

    def language_class(self) -> str | None:
        # An unbounded stack proves no more than an upper bound: counters, or no memory at all, might do.
        found = super().language_class()
        return found if found == "regular" else None


class YamlFormat:
    """langbench's own form, for finite automata, stacks and counter machines."""

    suffixes = (".yaml", ".yml")
    read = Yaml

    def write(self, language: langbench.Language, path: Path) -> None:
        for describe in language.as_stack, language.counter_machine_as_written:
            with suppress(Unsupported):
                return write_yaml(describe(), path)
        return write_yaml(language.as_weighted_automaton(), path)


@dataclass(frozen=True)
class Dot(langbench.MachineLanguage):
    """A finite automaton from a Graphviz drawing."""

    path: Path
    mean_length: float | None = None
    symbols: str | None = None
    initial: str | None = None  # the node to start in, if no arrow marks one

    def build(self) -> FiniteAutomaton:
        return read_dot(self.path, self.mean_length, self.symbols, self.initial)


class DotFormat:
    """Graphviz drawings, as AALpy, LearnLib and people write them."""

    suffixes = (".dot", ".gv")
    read = Dot

    def write(self, language: langbench.Language, path: Path) -> None:
        write_dot(language.as_weighted_automaton(), path)
