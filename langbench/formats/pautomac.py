"""The model files of the PAutomaC competition."""

import re
from pathlib import Path

from langbench.automata import WeightedAutomaton
from langbench.automata.limits import check_limit
from langbench.core.errors import InputError
from langbench.core.files import located, read_lines
from langbench.formats import common

INDICES = {"I": 1, "F": 1, "S": 2, "T": 3}


def read_pautomac(path: str | Path, normalize: common.Normalize = False) -> WeightedAutomaton:
    """Read a model of the PAutomaC competition.

    An arc's weight is (1 − F(q))·S(q, a)·T(q, a, q′). The symbols are 0, 1, … up to the largest listed.

    Args:
        path: The file, which may be gzipped.
        normalize: How to repair weights that do not sum to 1: "local" or True rescales each state, "global" all strings
            at once.
    """
    tables: dict[str, dict[tuple[int, ...], float]] = {}
    section = ""
    for number, line in enumerate(read_lines(path), 1):
        with located(path, number):
            if header := re.match(r"\s*([IFST])\s*:", line):
                section = header[1]
                if section in tables:
                    raise InputError(f"a second section {section}")
                tables[section] = {}
            elif line.strip() and not line.lstrip().startswith("#"):
                entry = re.fullmatch(r"\s*\(((?:\s*\d{1,9}\s*,)*\s*\d{1,9}\s*)\)\s*(\S+)\s*", line)
                key = tuple(map(int, re.findall(r"\d+", entry[1]))) if entry else ()
                if entry is None or len(key) != INDICES.get(section):
                    raise InputError(
                        f"expected a section I:, F:, S: or T:, or an entry that fits one, not {line.strip()[:60]!r}"
                    )
                if key in tables[section]:
                    raise InputError(f"{section}{key} is listed twice")
                tables[section][key] = common.weight(entry[2])
    with located(path):
        if missing := INDICES.keys() - tables.keys():
            raise InputError(f"there is no section {min(missing)}:, so the file is cut short or not a PAutomaC model")
        initial, final = ({state: prob for (state,), prob in tables[name].items()} for name in "IF")
        symbols = 1 + max((key[1] for name in "ST" for key in tables[name]), default=-1)
        check_limit("states", symbols, f"an alphabet of {symbols:,} symbols")
        arcs = [
            (state, str(symbol), target, (1 - final.get(state, 0)) * tables["S"].get((state, symbol), 0) * prob)
            for (state, symbol, target), prob in tables["T"].items()
        ]
        automaton = WeightedAutomaton.from_arcs([str(symbol) for symbol in range(symbols)], initial, arcs, final)
        return common.from_weights(automaton, normalize, None)
