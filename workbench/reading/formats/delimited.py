"""The one reader of delimited text. It finds the separator and the header, and keeps every cell as text."""

import csv
import io
import re
from collections.abc import Sequence
from typing import Any

import polars as pl

from workbench.messages import InputError, note
from workbench.reading.columns import Columns, find_header
from workbench.reading.content import HEAD_LINES, Content
from workbench.reading.files import check_columns
from workbench.reading.table import Table, grid_table

FORMATS = {"\t": "TSV", ",": "CSV", ";": "CSV", "|": "CSV", " ": "text table"}
_PLAIN = bytes(set(range(33, 127)) - set(b"\"'{["))
_MOST_PLAIN_COLUMNS = 100
_QUOTED = r'(?s)^\s*"((?:[^"]|"")*)"\s*$'
_JSON = re.compile(r'\s*+(\[?\s*+\{\s*"[^"]*"\s*:|[\[{]\s*$)')


def read(content: Content) -> Table:
    head = content.first_lines
    source = content.source
    if not head:
        raise InputError(f"{source}: the file is empty.")
    if '"' not in head[0] and len(head) > 1 and _JSON.match(head[1]):
        raise InputError(f"{source}, line 2: JSON starts here. Remove the text above it.")
    separator = _find_separator(head, content.columns)
    width = head[0].count(separator) + 1
    grid = None
    # Fast path: a full grid of ASCII words, as programs write it, needs no special splitting or trimming.
    if 1 < width < _MOST_PLAIN_COLUMNS and not content.data.translate(None, _PLAIN + f"{separator}\n".encode()):
        grid = regular_grid(content.data, separator, [pl.String] * width)
    cells = _split(content, separator) if grid is None else grid
    return grid_table(cells, source, FORMATS[separator], content.columns, plain=grid is not None)


def regular_grid(data: bytes, separator: str, types: Sequence[Any]) -> pl.DataFrame | None:
    """`line` and the fields, if each line has one of each of these types. Quotes are text."""
    schema = {str(i): dtype for i, dtype in enumerate(types)}
    try:
        grid = pl.read_csv(data, has_header=False, separator=separator, quote_char=None, schema=schema)
    except (pl.exceptions.PolarsError, OSError):  # polars takes a text that opens with x^ for zlib.
        return None
    return None if any(cells.has_nulls() for cells in grid) else grid.with_row_index("line", offset=1)


def text_lines(text: str) -> pl.DataFrame:
    """`line` (from 1) and `text` for each line that is not blank. Only `\\n` ends a line."""
    lines = pl.read_lines(f"\n{text}".encode(), name="text", row_index_name="line")
    return lines.filter(pl.col("text").str.contains(r"\S"))


def _find_separator(head: list[str], columns: Columns | None) -> str:
    """The separator that reveals the most known column names; failing that, the first that most lines have."""

    def count_known_names(separator: str) -> int:
        row, known = find_header([line.split(separator) for line in head], columns)
        # Any sentence has spaces, and a passage may happen to say "a question, a title, a text".
        rival_pattern = {"\t": "$^", " ": "[\t,;|]"}.get(separator, "\t")
        is_prose = separator == " " and (row or known < len(head[0].split()) - 1)
        return 0 if is_prose or re.search(rival_pattern, head[row].strip()) else known

    if count_known_names(best := max(FORMATS, key=count_known_names)):
        return best
    return next((separator for separator in FORMATS if 2 * sum(separator in line for line in head) > len(head)), " ")


def _split(content: Content, separator: str) -> pl.DataFrame:
    """A grid of `line` and the cells, as wide as the header.

    In a TSV, `"elm"<tab>"a ""big"" tree"` is quoted, and reads as `elm` and `a "big" tree`. In `elm<tab>"big" tree` a
    cell is not properly quoted, so all the file's quotes are text. So they are if a pair of them would join two rows.
    """
    text = content.text
    source = content.source
    cells = pl.col("cells").list
    split = pl.col("text").str.extract_all(r"\S+") if separator == " " else pl.col("text").str.split(separator)
    rows = text_lines(text).select("line", cells=split)
    if '"' in text and separator == "\t" and rows["cells"].list.len().n_unique() == 1:
        # Strip the quotes only if every cell that has one is properly quoted.
        all_cells = rows["cells"].explode()
        if (all_cells.str.contains(_QUOTED) | ~all_cells.str.contains('"')).all():
            rows = rows.with_columns(cells.eval(pl.element().str.replace(_QUOTED, "$1").str.replace_all('""', '"')))
    elif '"' in text:
        try:
            rows = _quoted_rows(text, separator, source)
        except InputError:  # Between tabs or spaces, the quotes are then text.
            if not separator.isspace():
                raise
    rows = _without_row_names(rows, content, separator)
    head = rows["cells"].head(HEAD_LINES)
    row, known = find_header(head.to_list(), content.columns)
    width = len(head[row]) if known else min(head.list.len().mode())
    check_columns(width, source)
    if separator == "\t" and width == 2 and not known:
        # An id and a text, in which further tabs are text too.
        return rows.select("line", cells.first(), text=cells.slice(1).list.join("\t"))
    if (too_wide := rows.slice(row).filter(cells.slice(width).list.join("").str.contains(r"\S"))).height:
        line, fields = too_wide.row(0)
        raise InputError(
            f"{source}, line {line}: {len(fields)} fields, where the table has {width}. "
            "A value that holds the separator needs quotes."
        )
    return rows.select("line", *(cells.get(i, null_on_oob=True).alias(str(i)) for i in range(width)))


def _quoted_rows(text: str, separator: str, source: str) -> pl.DataFrame:
    """Rows by the rules of RFC 4180, under which a quoted cell may hold separators and line breaks."""
    csv.field_size_limit(2**31 - 1)
    # Where the first line has a space after a separator, such a space is no part of any cell.
    is_spaced = separator == " " or f"{separator} " in text.lstrip().partition("\n")[0]
    text = text.replace('\\"', '""') if separator == " " else text  # R escapes quotes so.
    reader = csv.reader(io.StringIO(text), delimiter=separator, strict=True, skipinitialspace=is_spaced)
    rows = []
    line = 1
    try:
        for row in reader:
            if reader.line_num > line and _joins_rows(row, separator):
                if separator == "\t":
                    raise csv.Error
                note(f"{source}, lines {line}-{reader.line_num}: read as one row, joined by quotes. Is one stray?")
            if "".join(row).strip():
                rows.append((line, row))
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(f"{source}, line {line}: a quote is not closed, or text follows its close.") from None
    return pl.DataFrame(rows or [(1, [""])], {"line": pl.UInt32, "cells": pl.List(pl.String)}, orient="row")


def _joins_rows(row: list[str], separator: str) -> bool:
    """Whether each line of a multi-line record looks like a whole row. In a TSV, the first and last are enough."""
    extra_fields = [line.count(separator) + 1 - len(row) for line in separator.join(row).split("\n")]
    return len(row) > 1 and (
        min(extra_fields[0], extra_fields[-1]) >= 0 if separator == "\t" else not any(extra_fields)
    )


def _without_row_names(rows: pl.DataFrame, content: Content, separator: str) -> pl.DataFrame:
    """R's `write.table` starts each row with a name that has no heading: its number, or any in quotes."""
    first, *below = rows["cells"].head(HEAD_LINES).to_list()
    has_header = bool(below) and all(len(row) == len(first) + 1 and row[-1] for row in below)
    is_quoted = all(line.startswith('"') for line in content.first_lines[:2])
    if has_header and (is_quoted or (separator.isspace() and below[0][0] == "1")):
        # V1, V2 and so on are R's names for the columns of a file that had none.
        return pl.concat([rows[: first[0] != "V1"], rows[1:].with_columns(pl.col("cells").list.slice(1))])
    if is_quoted and len(first) in (5, 7) and rows["cells"].list.first().equals(rows["line"].cast(str)):
        return rows.with_columns(pl.col("cells").list.slice(1))
    return rows
