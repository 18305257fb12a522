"""A table as LaTeX that is no wider than the line, with its notes in view. It needs booktabs and nothing else."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from langbench.reporting.escaping import latex
from langbench.reporting.tables import Cell, Table

# Widths are in digits. A line of the article class holds at least this many in each size, from 10 to 12 points.
LINES = {"footnotesize": 77.0, "scriptsize": 85.0}
GAP = 1.5  # between two columns
NAMES, PIECE = 18, 11  # the least that a column of long texts is given; the longest name that has no place to break
WORD = 14  # the longest run of letters that is kept whole
MOST_ROWS = 15  # in all blocks; a table with more is set small and close, to fit the page
_BREAK = re.compile(r"(?<=[_=:/,])(?=\S)|(?<=[a-z]\.)(?=[a-z])")


@dataclass(frozen=True)
class _Room:
    """What a column needs, and what would spare it from breaking any line."""

    index: int
    least: float
    most: float


def as_latex(table: Table) -> str:
    """A box for the paper's own float and caption. Columns that do not fit, even in smaller type, go on below."""
    lines = [f"% {latex(table.title)}", r"% Needs \usepackage{booktabs}.", r"\begin{minipage}{\linewidth}"]
    rooms = [_room(table, index) for index in range(len(table.columns))]
    size = min(LINES, key=lambda size: len(_blocks(rooms, LINES[size])))
    if is_tall := len(table.rows) * len(_blocks(rooms, LINES[size])) > MOST_ROWS:
        size = "scriptsize"
    blocks = _blocks(rooms, line := LINES[size])
    is_roomy = all(sum(room.most + 2 * GAP for room in block) <= line for block in blocks)
    lines.append(rf"\centering\{size}\setlength{{\tabcolsep}}{{{6 if is_roomy else 3}pt}}")
    is_spaced = not is_tall or any(cell.seeds for row in table.rows for cell in row)  # seeds take a second line
    for block in blocks:
        lines += _tabular(table, _widths(block, line), len(blocks) > 1, is_spaced)
        lines.append(r"\par\smallskip")
    notes = [f"{table.title}. {table.legend}", *table.footnotes.lines()]
    lines += [r"\raggedright\scriptsize", *(rf"{_breakable(note, 50)}\par" for note in notes)]
    return "\n".join([*lines, r"\end{minipage}", ""])


def _room(table: Table, index: int) -> _Room:
    column, cells = table.columns[index], [row[index] for row in table.rows]
    texts = [_width(cell.text, cell.bold) + 0.7 * len(cell.marks) for cell in cells]
    seeds = [_compact(cell) for cell in cells]
    most = max(_width(column.shown), *texts, *map(_width, seeds), 1)
    if column.words:
        return _Room(index, min(most, NAMES), most)
    pieces = [_width(piece) for piece in _pieces(column.shown, PIECE)]
    for cell in cells:  # a list of seeds may break after each
        parts = _pieces(cell.text, PIECE) if isinstance(cell.value, str) else _listed(cell.text)
        pieces += [_width(part, cell.bold) + 0.7 * len(cell.marks) + 0.5 for part in parts]
        pieces += [_width(part) + 0.5 for part in _listed(_compact(cell))]
    return _Room(index, min(most, max(pieces)), most)


@lru_cache(maxsize=4096)
def _width(text: str, bold: bool = False) -> float:
    """On the wide side: a power of ten and a sign take more than their characters, and so do capitals."""
    signs = 2 * len(re.findall(r"[\d)]e[-+]", text)) + sum(text.count(sign) for sign in "±≥×∞")
    wide = 0.6 * sum(letter.isupper() or letter in "mw=+<>%&#@" for letter in text)
    return (len(text) + signs + wide - 0.4 * sum(letter in " ,.il" for letter in text)) * (1.15 if bold else 1)


def _blocks(rooms: Sequence[_Room], line: float) -> list[list[_Room]]:
    """As few blocks as fit, of about as many columns each. Every block starts with the first column."""
    first, *rest = rooms
    for size in (math.ceil(len(rest) / count) for count in range(1, len(rest) + 1)):
        blocks = [[first, *rest[start : start + size]] for start in range(0, len(rest), size)]
        if size == 1 or all(sum(room.least + GAP for room in block) <= line for block in blocks):
            return blocks
    return [[first]]


def _widths(block: Sequence[_Room], line: float) -> dict[int, float | None]:
    """Each column's share of the line, or None if it has all it wants. Spare room goes first to the modest ones."""
    spare, widths = line - sum(room.least + GAP for room in block), {}
    for left, room in zip(range(len(block), 0, -1), sorted(block, key=lambda r: r.most - r.least), strict=True):
        extra = min(room.most - room.least, spare / left)
        widths[room.index] = None if extra == room.most - room.least else (room.least + extra) / line
        spare -= extra
    return dict(sorted(widths.items()))


def _tabular(table: Table, widths: dict[int, float | None], is_stretched: bool, is_spaced: bool) -> list[str]:
    def line(cells: Sequence[Cell], place: str) -> str:
        return " & ".join(_cell(cells[i], width, table.columns[i].words, place) for i, width in widths.items()) + r" \\"

    shapes = "".join("l" if table.columns[index].words else "c" for index in widths)
    name, size, gap = ("tabular*", r"{\linewidth}", r"\extracolsep{\fill}") if is_stretched else ("tabular", "", "")
    lines = [rf"\begin{{{name}}}{size}{{@{{{gap}}}{shapes}@{{}}}}", r"\toprule"]
    lines.append(line([Cell(column.shown) for column in table.columns], "b"))
    for heading, every in table.parts.items():
        if not (rows := [row for row in every if any(row[index].text for index in list(widths)[1:])]):
            continue
        lines.append(r"\midrule")
        if table.is_headed(heading):
            lines.append(rf"\multicolumn{{{len(shapes)}}}{{@{{}}l}}{{\emph{{{heading}}}}} \\")
        lines.append(("\n\\addlinespace[2pt]\n" if is_spaced else "\n").join(line(row, "t") for row in rows))
    return [*lines, r"\bottomrule", rf"\end{{{name}}}"]


def _cell(cell: Cell, width: float | None, is_words: bool, place: str) -> str:
    if isinstance(cell.value, float) and not math.isnan(cell.value):
        text = rf"{{\boldmath{_numbers(cell.text)}}}" if cell.bold else _numbers(cell.text)
    else:
        text = latex(cell.text) if width is None else _breakable(cell.text, NAMES - 4 if is_words else PIECE)
        text = rf"\textbf{{{text}}}" if cell.bold else text
    if cell.marks:
        text += rf"\textsuperscript{{{latex(cell.marks)}}}"
    is_stacked = cell.seeds and not cell.seeds.startswith("×")
    if cell.seeds:
        text += (r"\\ " if is_stacked else " ") + rf"\scriptsize {_numbers(_compact(cell))}"
    if width is not None:
        align = r"\raggedright" if is_words else r"\centering"
        return rf"\parbox[{place}]{{{width:.3f}\linewidth}}{{{align}\strut {text}\strut}}"
    return rf"\begin{{tabular}}[t]{{@{{}}c@{{}}}}{text}\end{{tabular}}" if is_stacked else text


def _numbers(text: str) -> str:
    """A list of numbers, each in maths, so that a line can break between them."""
    maths = re.sub(r"e([-+]\d+)", lambda found: rf"{{\cdot}}10^{{{int(found[1])}}}", text)
    maths = re.sub("∞|inf", r"\\infty", maths)
    for sign, command in ("±", r"\pm"), ("≥", r"{\geq}"), ("×", r"{\times}"):
        maths = maths.replace(sign, command)
    maths = re.sub(r"\b(to|of) ", r"\\mathrm{\1}\\;", maths)
    return " ".join(f"${part}$" for part in re.split(r"(?<=,) | (?={\\times|\\mathrm)", maths))


def _listed(text: str) -> list[str]:
    """The parts of a list of numbers, between which a line can break."""
    return re.split(r"(?<=,) | (?=×|to )", text)


def _compact(cell: Cell) -> str:
    """The seeds, in brackets. Those of a small mean share its power of ten, or each would take a line."""
    if not cell.seeds or cell.seeds.startswith("×"):
        return cell.seeds
    if not (", " in cell.seeds and isinstance(cell.value, float) and 0 < cell.value < 0.1):
        return f"({cell.seeds})"
    power = math.floor(math.log10(cell.value))
    scaled = (float(text) / 10**power for text in cell.seeds.split(", "))
    return f"({', '.join(f'{value:.2g}' for value in scaled)})e{power}"


def _pieces(text: str, longest: int) -> list[str]:
    parts = [part for word in text.split() for part in (_BREAK.split(word) if len(word) > longest else [word])]
    return [part[start : start + WORD] for part in parts for start in range(0, len(part), WORD)] or [""]


def _breakable(text: str, longest: int) -> str:
    """With a place to break inside each long name, such as `negative_eigenvalues=true`."""
    return " ".join(r"\penalty200{}".join(map(latex, _pieces(word, longest))) for word in text.split())
