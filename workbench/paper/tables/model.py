"""One model of a table, and its renderings."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import groupby, zip_longest

import polars as pl

from workbench.markup import macros
from workbench.paper.tables.fitting import Cell, Layout
from workbench.paper.tables.latex import latex
from workbench.reading.spreadsheet import sheet_text


@dataclass(frozen=True, repr=False, eq=False)
class PaperTable:
    """A table for a paper, as `wb.table` makes it. `wb.save` writes it in the format of the file's extension."""

    header: tuple[str, ...]
    numeric: tuple[bool, ...]
    rows: tuple[tuple[Cell, ...], ...]
    data: pl.DataFrame
    """The same content with unrounded numbers, each in a column of its own."""
    caption: str = ""
    legend: tuple[str, ...] = ()
    spanners: tuple[str, ...] = ()
    """For each column, the heading that it shares with its neighbours; or nothing."""
    groups: tuple[str, ...] = ()
    """For each row, the name of its group; or nothing."""

    def latex(self, width: str | float | None = None) -> str:
        """A booktabs `tabular`; with a caption, inside a `table` float. It is fitted to a `width`, as by `wb.save`."""
        return latex(self.layout(), self.caption, self.legend, width)

    def layout(self) -> Layout:
        return Layout(self.header, self.numeric, self.rows, self.spanners, self.groups)

    def markdown(self) -> str:
        def show(cell: Cell) -> str:
            text = f"**{_escape_markdown(cell.text)}**" if cell.bold else _escape_markdown(cell.text)
            text = f"<u>{text}</u>" if cell.underlined else text
            mark = f"<sup>{cell.mark}</sup>" if cell.mark[:1].isalnum() else cell.mark
            return f"{text}{mark} {_escape_markdown(cell.interval)}".strip()

        rule = ["---:" if numeric else ":---" for numeric in self.numeric]
        rows = [list(map(_escape_markdown, self._flat_header())), rule]
        for group, group_rows in self.sections():
            if group:
                rows.append([f"*{_escape_markdown(group)}*", *[""] * (len(rule) - 1)])
            rows += [list(map(show, row)) for row in group_rows]
        parts = [
            _escape_markdown(self.caption),
            "\n".join(f"| {' | '.join(row)} |" for row in rows),
            _escape_markdown(" ".join(self.legend)),
        ]
        return "\n\n".join(filter(None, parts)) + "\n"

    def html(self) -> str:
        """A fragment with its own styles, to put in any page."""
        return str(macros("paper/tables/table.html.j2").table(self, self._mark_lengths(), self.spans()))

    def csv(self) -> str:
        return sheet_text(self.data)

    def sections(self) -> list[tuple[str, list[tuple[Cell, ...]]]]:
        """Each group's name and rows."""
        named = zip(self.groups or [""] * len(self.rows), self.rows, strict=True)
        return [(group, [row for _, row in pairs]) for group, pairs in groupby(named, lambda pair: pair[0])]

    def spans(self) -> list[tuple[str, int]]:
        """Each spanner, and how many columns it spans."""
        return [(name, len(list(columns))) for name, columns in groupby(self.spanners)]

    def _mark_lengths(self) -> list[int]:
        """The length of each column's longest mark."""
        return [max((len(row[i].mark) for row in self.rows), default=0) for i in range(len(self.header))]

    def _flat_header(self) -> list[str]:
        return [f"{spanner} {name}".strip() for spanner, name in zip_longest(self.spanners, self.header, fillvalue="")]

    def _plain_rows(self) -> list[list[str]]:
        rows = [self._flat_header()]
        for group, group_rows in self.sections():
            if group:
                rows.append([f"{group}:", *[""] * (len(self.header) - 1)])
            for row in group_rows:
                gaps = [" " if cell.mark[:1].isalnum() else "" for cell in row]
                rows.append([f"{c.text}{gap}{c.mark} {c.interval}".strip() for c, gap in zip(row, gaps, strict=True)])
        return [[re.sub(r"[\x00-\x1f]", " ", text) for text in row] for row in rows]

    def __repr__(self) -> str:
        """Aligned columns for a terminal. Nothing is cut, however narrow that is."""
        rows = self._plain_rows()
        widths = [max(map(_terminal_width, column)) for column in zip(*rows, strict=True)]
        rows.insert(1, ["-" * width for width in widths])

        def pad(text: str, width: int, numeric: bool) -> str:
            space = " " * (width - _terminal_width(text))
            return space + text if numeric else text + space

        lines = ["  ".join(map(pad, row, widths, self.numeric)).rstrip() for row in rows]
        return "\n".join(filter(None, [self.caption, *lines, *self.legend]))

    def _repr_html_(self) -> str:
        return self.html()


def _terminal_width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def _escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|$~#&])", r"\\\1", " ".join(text.split()))
