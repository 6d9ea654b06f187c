"""The formats that are no text: Parquet, and spreadsheet workbooks."""

import io
import re
import zipfile
from functools import partial

import polars as pl

from workbench.messages import InputError, listing, note
from workbench.reading.columns import find_header
from workbench.reading.content import Content
from workbench.reading.files import MOST_SHEET_CELLS, check_unpacked
from workbench.reading.formats.json_tables import nested_frame
from workbench.reading.table import Table, grid_table

PARQUET = b"PAR1"

# The reference (column letters and row number) of a cell that has a value.
_CELL_REFERENCE = re.compile(rb'<(?:\w+:)?c\s[^<>]*?\br="([A-Za-z]*)([^"]*)"[^<>]*(?<!/)>')


def is_binary(content: Content) -> bool:
    return content.data.startswith((PARQUET, b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def read(content: Content) -> Table:
    data = content.data
    source = content.source
    is_parquet = data.startswith(PARQUET)
    try:
        if is_parquet:
            return nested_frame(pl.read_parquet(data), source, "Parquet", content.columns)
        sheets = _read_sheets(data, source)
    except InputError:
        raise
    except (Exception, pl.exceptions.PanicException) as error:  # Each library has errors of its own.
        problem = "the Parquet file is damaged" if is_parquet else "not a readable workbook"
        raise InputError(f"{source}: {problem} ({error!s:.200}).") from None
    header_scores = {
        name: find_header(grid.head(40).rows(), content.columns)[1] for name, grid in sheets.items() if grid.height
    }
    if not header_scores:
        raise InputError(f"{source}: the workbook is empty.")
    best, *others = sorted(header_scores, key=header_scores.__getitem__, reverse=True)
    if others and header_scores[others[0]] == header_scores[best]:
        raise InputError(
            f"{source}: the sheets {best} and {others[0]} each hold a table. Save each as a file of its own, "
            "or pass one as a frame: polars.read_excel(path, sheet_name=...)."
        )
    if others:
        note(f"{source}: read the sheet {best!r}, and not {listing(others)}.")
    return grid_table(sheets[best].with_row_index("line", offset=1), source, "workbook", content.columns, "row")


def _read_sheets(data: bytes, source: str) -> dict[str, pl.DataFrame]:
    """Each sheet as a grid of texts."""
    import fastexcel

    if data.startswith(b"PK"):
        _check_size(zipfile.ZipFile(io.BytesIO(data)), len(data), source)
    book = fastexcel.read_excel(data)
    sheets = {}
    for name in book.sheet_names:
        load = partial(book.load_sheet, name, header_row=None, skip_rows=0)
        # As text, a number keeps only nine decimals.
        sheets[name] = pl.DataFrame(
            [
                number.cast(str).zip_with((text.cast(float, strict=False) != number).fill_null(False), text)
                for text, number in zip(
                    load(dtypes="string").to_polars(), load(dtypes="float").to_polars(), strict=True
                )
            ]
        )
    return sheets


def _check_size(archive: zipfile.ZipFile, packed: int, source: str) -> None:
    """A sheet is read as one full grid, so a stray cell far from the rest can take more memory than there is."""
    check_unpacked(sum(part.file_size for part in archive.infolist()), packed, source)
    for part in archive.infolist():
        rows = 0
        letters = set()
        for reference in _CELL_REFERENCE.finditer(archive.read(part)):
            rows = max(rows, int(reference[2]))
            letters.add(reference[1].upper())
        width = max((sum((c - 64) * 26**i for i, c in enumerate(reversed(column))) for column in letters), default=0)
        if rows * width > MOST_SHEET_CELLS:
            raise InputError(
                f"{source}: a sheet reaches over {rows:,} rows and {width:,} columns, and the limit is "
                f"{MOST_SHEET_CELLS:,} cells. Clear any stray cell far from the table, or save it as CSV."
            )
