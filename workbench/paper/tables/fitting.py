"""Laying a table out for a width: smaller type, wrapped headings, intervals beneath, and at last several parts.

Lengths are in TeX points.
"""

import unicodedata
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

from workbench.paper.figures import text

SMALL = 7
LEADING = 1.2
# Narrower than this, a wrapped name is no longer readable.
_MIN_TEXT_WIDTH = 55
# A word of up to some twenty letters stays whole in a heading.
_MAX_WORD_WIDTH = 90
_MAX_MARK_WIDTH = 30
# The widths in ems of Computer Modern at 10 pt, which is wider than any venue's font. Others count as 1.
_CHARACTERS_BY_WIDTH = {
    0.28: "il.,:;!'`|[]’‘",
    0.34: " fj-",
    0.4: "rst()I",
    0.45: "cez†",
    0.5: '0123456789ago/*_$?"{}\\~^–↑↓',
    0.56: "bdhknpquvxyJS",
    0.69: "BEFLPZ",
    0.79: "wACDGHKNOQRTUVXY+=<>&@−",
    0.84: "m#%",
    1.03: "MW",
    1.18: "…",
}
_EMS = {character: ems for ems, characters in _CHARACTERS_BY_WIDTH.items() for character in characters}
_EMS |= {chr(code): 0.66 for code in range(0x3B1, 0x3CA)}
# Computer Modern is relatively wider at small sizes, and in bold.
_SIZE_FACTOR = {9: 1.03, 8: 1.07, 7: 1.15}
_BOLD_FACTOR = 1.17


def points(words: str, size: int, bold: bool = False) -> float:
    """An upper bound on a text's width, in points."""
    letters = (character for character in unicodedata.normalize("NFD", words) if not unicodedata.combining(character))
    return (
        sum(_EMS.get(character, 1.0) for character in letters)
        * size
        * _SIZE_FACTOR[size]
        * (_BOLD_FACTOR if bold else 1)
    )


def wrap(words: str, room: float, size: int) -> list[str]:
    """Lines of at most `room` points."""
    return [line.strip() for part in words.split("\n") for line in text.wrap(part, room, lambda s: points(s, size))]


def longest_word(words: str, size: int) -> float:
    return max((points(word.strip(), size) for word in text.pieces(words.replace("\n", " "))), default=0)


@dataclass(frozen=True)
class Cell:
    text: str
    bold: bool = False
    mark: str = ""
    interval: str = ""
    underlined: bool = False


@dataclass(frozen=True)
class Layout:
    header: tuple[str, ...]
    numeric: tuple[bool, ...]
    rows: tuple[tuple[Cell, ...], ...]
    spanners: tuple[str, ...]
    groups: tuple[str, ...]
    size: int = 9
    gap: float = 12
    """The space between two columns."""
    wrapped: bool = False
    """Wrap long headings."""
    beneath: bool = False
    """Put intervals and long lists of marks beneath their values."""
    text_room: float = float("inf")

    @cached_property
    def stub(self) -> list[int]:
        """The columns that name a row, and so are in every part."""
        n_text_columns = next((i for i, numeric in enumerate(self.numeric) if numeric), 0)
        return list(range(min(max(n_text_columns, 1), len(self.header))))

    @cached_property
    def marks(self) -> list[float]:
        """Each cell leaves room for its column's longest mark, so that the digits stay in line."""
        columns = range(len(self.header))
        return [max((points(self.mark(row[i]), SMALL) for row in self.rows), default=0) for i in columns]

    def mark(self, cell: Cell) -> str:
        """The cell's significance mark as a superscript, or nothing if it goes beneath the value."""
        return "" if self.beneath and points(cell.mark, SMALL) > _MAX_MARK_WIDTH else cell.mark

    def under(self, cell: Cell) -> list[str]:
        """The lines in small type beneath a value."""
        marks = [] if self.mark(cell) == cell.mark else wrap(cell.mark.replace(",", ", "), _MIN_TEXT_WIDTH, SMALL)
        return [*marks, cell.interval] if self.beneath and cell.interval else marks

    @cached_property
    def headings(self) -> list[list[str]]:
        heading_lines = []
        for name, body_width in zip(self.header, self._bodies, strict=True):
            max_width = max(body_width, min(longest_word(name, self.size), _MAX_WORD_WIDTH)) + 0.01
            heading_lines.append(wrap(name, max_width, self.size) if self.wrapped else name.split("\n"))
        return heading_lines

    @cached_property
    def widths(self) -> list[float]:
        headings = (max(points(line, self.size) for line in lines) for lines in self.headings)
        # A spanner's longest word stays whole, even over a single column.
        spanner_widths = [
            longest_word(name, self.size) + 0.01 if self.spanners.count(name) == 1 else 0 for name in self.spanners
        ]
        return list(
            map(max, headings, self._bodies, [min(width, _MAX_WORD_WIDTH) for width in spanner_widths] or self._bodies)
        )

    @cached_property
    def _bodies(self) -> list[float]:
        columns = range(len(self.header))
        return [max((self._cell_width(row[i], i) for row in self.rows), default=0) for i in columns]

    def _cell_width(self, cell: Cell, column: int) -> float:
        lines = self.lines(cell, column)
        if self.numeric[column]:
            lines = [line.replace("-", "−") for line in lines]
        width = max(points(line, self.size, cell.bold) for line in lines) + self.marks[column]
        if self.beneath or not cell.interval:
            return max([width, *(points(line.replace("-", "−"), SMALL) for line in self.under(cell))])
        return width + points(" ", self.size) + points(cell.interval.replace("-", "−"), SMALL)

    def lines(self, cell: Cell, column: int) -> list[str]:
        if self.numeric[column] or points(cell.text, self.size) <= self.text_room:
            return [cell.text]
        return wrap(cell.text, self.text_room, self.size)

    def width(self, columns: list[int] | None = None) -> float:
        chosen = range(len(self.widths)) if columns is None else columns
        return sum(self.widths[i] for i in chosen) + self.gap * (len(chosen) - 1)

    def spans(self, columns: list[int]) -> list[tuple[list[str], int]]:
        """The lines of each spanner over these columns, and how many of them it spans."""
        if not self.spanners:
            return []
        runs = [(name, list(spanned_columns)) for name, spanned_columns in groupby(columns, self.spanners.__getitem__)]
        return [
            (wrap(name, max(self.width(spanned_columns), 20), self.size), len(spanned_columns))
            for name, spanned_columns in runs
        ]

    def column_parts(self, room: float) -> list[list[int]]:
        """Split the columns into the fewest parts that fit `room`.

        The columns of one spanner stay together if they can.
        """
        data_columns = list(range(len(self.stub), len(self.widths)))
        runs = [list(group) for _, group in groupby(data_columns, lambda i: self.spanners[i] if self.spanners else i)]
        parts = [self.stub]
        for run in runs:
            for piece in [run] if self.width(self.stub + run) <= room else [[i] for i in run]:
                if parts[-1] != self.stub and self.width(parts[-1] + piece) > room:
                    parts.append(self.stub)
                parts[-1] = parts[-1] + piece
        return parts

    def compact(self) -> "Layout":
        return replace(self, size=8, gap=7, wrapped=True)

    def height(self, columns: list[int], row: int | None = None) -> float:
        """The height of a row, or by default of the headings and the rules."""
        if row is None:
            spanner_lines = max((len(lines) + 0.6 for lines, _ in self.spans(columns)), default=0)
            return (max(len(self.headings[i]) for i in columns) + spanner_lines) * self.size * LEADING + 24
        cells = self.rows[row]
        lines = max(len(self.lines(cells[i], i)) + len(self.under(cells[i])) for i in columns)
        return lines * self.size * LEADING + 0.3


def fit_to_width(plain: Layout, room: float) -> Layout:
    """The first layout that fits in one part; else the one that needs the fewest."""
    layouts = [plain, replace(plain, size=8, gap=8), plain.compact()]
    text_widths = (float("inf"), max(0.4 * room, _MIN_TEXT_WIDTH), max(0.27 * room, _MIN_TEXT_WIDTH), _MIN_TEXT_WIDTH)
    layouts += [replace(plain.compact(), beneath=True, text_room=text_width) for text_width in text_widths]

    def cost(layout: Layout) -> tuple[float, int]:
        parts = layout.column_parts(room)
        return max(0, max(map(layout.width, parts)) - room), len(parts)

    return next((layout for layout in layouts if layout.width() <= room), None) or min(layouts[2:], key=cost)
