"""How each model is drawn. Its colour follows from its name, so it is the same from one report to the next."""

from collections import Counter
from collections.abc import Sequence
from typing import Any
from zlib import crc32

from langbench.reporting.groups import Group, natural
from langbench.reporting.lineup import Entrant
from langbench.reporting.settings import signature

Style = dict[str, Any]  # of a line, for matplotlib

BASELINES = {
    "lstm": ("#0072B2", "o"),
    "gru": ("#E69F00", "s"),
    "rnn": ("#56B4E9", "D"),
    "transformer": ("#009E73", "^"),
    "linear_rnn": ("#5D4037", "v"),
    "deltanet": ("#7B4EA3", "P"),
    "gated_deltanet": ("#CC79A7", "<"),
    "deltaproduct": ("#B39DDB", "X"),
    "mamba2": ("#9A9A00", ">"),
    "slstm": ("#17A5A5", "h"),
    "mamba3": ("#556B2F", "<"),
    "rwkv7": ("#FF7F50", "D"),
    "hybrid": ("#00CC44", "o"),
    "deltaproduct_groups": ("#9400D3", "X"),
    "shortcut": ("#707070", "s"),
    "ngram": ("#989898", "^"),
    "uniform": ("#BBBBBB", "v"),
}
OTHERS = "#1B5E20", "#1A237E", "#800026", "#D55E00", "#E7298A", "#D7191C"  # darker or redder than any baseline
SPARES = "#3F5FFF", "#B8860B", "#00546B", "#FF00CC", "#A0522D", "#7FB800"
MARKERS = "osD^vP<X>hpd"
DASHES: list[Any] = ["-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2))]
REFERENCE = "#000000"


class Palette:
    """The style of each group. A model's other settings differ in dashes, marker and, while some are free, colour."""

    def __init__(self, entrants: Sequence[Entrant]) -> None:
        self._styles: dict[str, Style] = {}  # by the path of a run, since a figure reads its groups again
        turns: Counter[str] = Counter()
        colours = _colours({_name(entrant.first) for entrant in entrants if not entrant.first.model["reference"]})
        taken = {colour for colour, _ in colours.values()}
        free = (colour for colour in (*SPARES, *OTHERS) if colour not in taken)
        for entrant in sorted(entrants, key=lambda entrant: _plainness(entrant.first)):
            colour, marker = (REFERENCE, "o") if entrant.first.model["reference"] else colours[_name(entrant.first)]
            turn = turns[colour]
            turns[colour] += 1
            style = {
                "color": next(free, colour) if turn and colour != REFERENCE else colour,
                "linestyle": DASHES[(turn + (entrant.first.is_surface or 2 * (colour == REFERENCE))) % len(DASHES)],
                "marker": "" if colour == REFERENCE else MARKERS[(MARKERS.index(marker) + turn) % len(MARKERS)],
            }
            self._styles |= {run.path: style for group in entrant.groups.values() for run in group.runs}

    def style(self, group: Group) -> Style:
        return dict(self._styles[group.runs[0].path])


def _colours(names: set[str]) -> dict[str, tuple[str, str]]:
    """A colour and a marker for each. A name that hashes to a colour that is taken gets one that is least used."""
    found, uses = dict(BASELINES), Counter[str]()
    for name in sorted(names - BASELINES.keys()):
        code = crc32(name.rpartition(":")[2].encode(errors="replace"))
        colour = min([OTHERS[code % len(OTHERS)], *SPARES, *OTHERS], key=uses.__getitem__)
        uses[colour] += 1
        found[name] = colour, "pd"[code // len(OTHERS) % 2]
    return found


def _name(group: Group) -> str:
    return str(group.settings["model.name"])


def _plainness(group: Group) -> tuple[int, list[Any]]:
    """The setting with the fewest options changed has the solid line, whatever it is called."""
    return len(group.changed), natural(signature(group.settings))
