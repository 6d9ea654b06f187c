"""The one reader of delimited text. It finds the separator and the header, and keeps every cell as text."""

import csv
import io
import re
from collections import Counter
from dataclasses import replace

import polars as pl

from workbench.messages import InputError, note
from workbench.reading.columns import Columns, find_header
from workbench.reading.content import HEAD_LINES, Content, first_lines
from workbench.reading.files import check_columns
from workbench.reading.table import Table, grid_table, note_rows_above

_SEPARATORS = {"\t": "TSV", ",": "CSV", ";": "CSV", "|": "CSV", " ": "text table"}
_PLAIN = bytes(set(range(33, 127)) - set(b"\"'{["))
_MOST_PLAIN_COLUMNS = 100
_QUOTED = r'(?s)^\s*"(?:[^"]|"")*"\s*$'
_JSON = re.compile(r'\s*+(\[?\s*+\{\s*"[^"]*"\s*:|[\[{]\s*$)')


def recognise(content: Content) -> bool:
    """Any text that is nothing else is a table, if only of one column."""
    return True


def read(content: Content) -> Table:
    plain = plain_cells(content.text, content.columns)
    grid, name = plain or split_cells(content.text, content.source, content.columns)
    return replace(grid_table(grid, content.source, name, content.columns, "line", plain is not None), by_line=True)


def text_lines(text: str) -> pl.DataFrame:
    """`line` (from 1) and `text` for each line that is not blank. Only `\\n` ends a line."""
    lines = pl.Series("text", [text]).str.split("\n").explode().to_frame().with_row_index("line", offset=1)
    return lines.filter(pl.col("text").str.contains(r"\S"))


def plain_cells(text: str, columns: Columns | None = None) -> tuple[pl.DataFrame, str] | None:
    """The fast path of `split_cells`, for a full grid of words in ASCII, as programs write it. None for any other."""
    if not text.isascii() or not (head := first_lines(text)):
        return None
    separator, skip, _ = _layout(head, columns)
    data, width = text.encode(), head[0].count(separator) + 1
    if skip or not 1 < width < _MOST_PLAIN_COLUMNS or data.translate(None, _PLAIN + f"{separator}\n".encode()):
        return None
    schema = dict.fromkeys(map(str, range(width)), pl.String)
    try:
        grid = pl.read_csv(data, has_header=False, separator=separator, quote_char=None, schema=schema)
    except (pl.exceptions.PolarsError, OSError):  # polars takes a text that opens with x^ for zlib.
        return None
    lines = data.count(b"\n") + (not data.endswith(b"\n"))
    if grid.height != lines or any(cells.has_nulls() for cells in grid):
        return None
    return grid.with_row_index("line", offset=1), _SEPARATORS[separator]


def split_cells(text: str, source: str, columns: Columns | None = None) -> tuple[pl.DataFrame, str]:
    """A grid from the header down (`line`, then the columns `0`, `1`, …), and the format's name."""
    lines = text_lines(text)
    if lines.is_empty():
        raise InputError(f"{source}: the file is empty.")
    head = lines["text"].head(HEAD_LINES).to_list()
    separator, skip, named = _layout(head, columns)
    start = next((i for i, line in enumerate(head[:4]) if _JSON.match(line)), 0)
    if start and not named and not any('"' in line for line in head[:start]):
        raise InputError(f"{source}, line {lines['line'][start]}: JSON starts here. Remove the text above it.")
    if named:
        note_rows_above([_loose_cells(line, separator) for line in head[: skip + 1]], source)
    lines, head = lines.slice(skip), head[skip:]
    if separator == " ":
        parts = lines.select("line", parts=pl.col("text").str.extract_all(r"\S+"))
        return _grid(parts, len(head[0].split()), source), _SEPARATORS[separator]

    widths = Counter(len(_loose_cells(line, separator)) for line in head)
    width = len(_loose_cells(head[0], separator)) if named else widths.most_common(1)[0][0]
    parts = lines.select("line", parts=pl.col("text").str.split(separator))
    if separator == "\t" and width == 2 and not named:
        # An id and a text, in which further tabs are text too.
        cells = pl.col("parts").list
        joined = pl.concat_list(cells.first(), cells.slice(1).list.join("\t"))
        parts = parts.with_columns(parts=pl.when(cells.len() > 2).then(joined).otherwise("parts"))
    if '"' not in text:
        if _spaced(head[0], separator):
            parts = parts.with_columns(pl.col("parts").list.eval(pl.element().str.strip_chars_start(" ")))
        return _grid(parts, width, source), _SEPARATORS[separator]
    if separator == "\t" and (parts["parts"].list.len() == width).all():
        return _unquoted(_grid(parts, width, source)), "TSV"
    try:
        parts = _quoted_rows(text, lines["line"][0], separator, width, source)
    except InputError:  # In a TSV, the quotes are then text.
        if separator != "\t":
            raise
    return _grid(parts, width, source), _SEPARATORS[separator]


def _loose_cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split()
    if separator == "\t" or '"' not in line:
        return line.split(separator)
    return re.sub(r'"([^"]*)"', lambda quoted: quoted[1].replace(separator, " "), line).split(separator)


def _layout(head: list[str], columns: Columns | None) -> tuple[str, int, bool]:
    """The separator, the number of lines above the table, and whether a header was recognised."""
    for separator in sorted(_SEPARATORS, key=lambda s: -_known_names(head, s, columns)):
        if _known_names(head, separator, columns):
            return separator, find_header([_loose_cells(line, separator) for line in head], columns)[0], True
    skip = int(head[0].lower().startswith("sep="))
    for separator in "\t;,|":
        if sum(separator in line for line in head) > len(head) / 2:
            return separator, skip, False
    return " ", skip, False


def _known_names(head: list[str], separator: str, columns: Columns | None) -> int:
    rows = [_loose_cells(line, separator) for line in head]
    row, known = find_header(rows, columns)
    if separator == " ":
        # Any sentence has spaces, so a header of words must come first and be nearly all known.
        usual = row == 0 and known >= len(rows[0]) - 1 and not re.search("[,;|]", head[0])
        return known if usual and "\t" not in head[0] else 0
    # A passage may happen to say "a question, a title, a text". It is no header if tabs divide its line.
    return 0 if separator != "\t" and "\t" in head[row].strip() else known


def _unquoted(grid: pl.DataFrame) -> pl.DataFrame:
    """Quotes in a TSV are quoting only if every cell that has one is properly quoted. Else they are text."""
    cells = pl.exclude("line")
    stray = cells.str.contains('"', literal=True) & ~cells.str.contains(_QUOTED)
    if grid.select(pl.any_horizontal(stray).any()).item():
        return grid
    inside = cells.str.replace(r'(?s)^\s*"(.*)"\s*$', "$1").str.replace_all('""', '"', literal=True)
    return grid.with_columns(inside)


def _quoted_rows(text: str, first: int, separator: str, width: int, source: str) -> pl.DataFrame:
    """Rows by the rules of RFC 4180, under which a quoted cell may hold separators and line breaks."""
    csv.field_size_limit(2**31 - 1)
    body = text.split("\n", first - 1)[-1]
    spaced = _spaced(body.partition("\n")[0], separator)
    reader = csv.reader(io.StringIO(body, newline="\n"), delimiter=separator, strict=True, skipinitialspace=spaced)
    starts, rows, line = [], [], first
    try:
        for row in reader:
            starts.append(line)
            rows.append(row)
            line = first + reader.line_num
            if line - starts[-1] > 1 and _holds_rows(row, separator, width):
                if separator == "\t":
                    raise InputError(f"{source}, line {starts[-1]}: a quote joins whole rows.")
                note(f"{source}, lines {starts[-1]}-{line - 1}: read as one row, joined by quotes. Is one stray?")
    except csv.Error:
        raise InputError(f"{source}, line {line}: a quote is not closed, or text follows its close.") from None
    return pl.DataFrame({"line": starts, "parts": rows}, {"line": pl.UInt32, "parts": pl.List(pl.String)})


def _spaced(header: str, separator: str) -> bool:
    """Where the header has a space after its separators, such a space is no part of any cell."""
    return separator != "\t" and f"{separator} " in header


def _holds_rows(row: list[str], separator: str, width: int) -> bool:
    """Whether the lines that quotes joined are each a row. Text seldom holds a tab, so there two are enough."""
    full = [line.count(separator) - (width - 1) for line in separator.join(row).split("\n")]
    return width > 1 and (min(full[0], full[-1]) >= 0 if separator == "\t" else not any(full))


def _grid(parts: pl.DataFrame, width: int, source: str) -> pl.DataFrame:
    check_columns(width, source)
    cells = pl.col("parts").list
    over = parts.filter(cells.len() > width).filter(cells.slice(width).list.join("").str.contains(r"\S"))
    if over.height:
        line, row = over.row(0)
        raise InputError(
            f"{source}, line {line}: {len(row)} fields, where the table has {width}. "
            "A value that holds the separator needs quotes."
        )
    return parts.select("line", *(cells.get(i, null_on_oob=True).alias(str(i)) for i in range(width)))
