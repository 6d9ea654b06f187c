"""The formats that are no text: Parquet, and spreadsheet workbooks."""

import io
import re
import zipfile
import zlib
from typing import Any

import polars as pl

from workbench.messages import InputError, listing, note
from workbench.reading.columns import Columns, find_header
from workbench.reading.content import Content
from workbench.reading.files import MOST_SHEET_CELLS, check_unpacked
from workbench.reading.formats.json_tables import nested_frame
from workbench.reading.table import Table, grid_table

PARQUET = b"PAR1"

_CELL = re.compile(rb'<(?:\w+:)?c\s[^<>]*?\br="([^"]*)"[^<>]*(?<!/)>')
_PLACE = re.compile(rb"([A-Z]{1,3})([1-9]\d{0,6})")


def recognise(content: Content) -> bool:
    return content.data.startswith((PARQUET, b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def read(content: Content) -> Table:
    if content.data.startswith(PARQUET):
        try:
            return nested_frame(pl.read_parquet(content.data), content.source, "Parquet", content.columns)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise InputError(f"{content.source}: the Parquet file is damaged ({str(error).splitlines()[0]}).") from None
    cells = _sheet_cells(content.data, content.source, content.columns)
    return grid_table(cells, content.source, "workbook", content.columns, "row")


def _sheet_cells(data: bytes, source: str, columns: Columns | None) -> pl.DataFrame:
    """The grid (`line`, then `0`, `1`, …) of the workbook's one sheet that holds a table."""
    import fastexcel

    if data.startswith(b"PK"):
        _check_size(data, source)
    try:
        book = fastexcel.read_excel(data)
        grids = {name: _cells(book, name) for name in book.sheet_names}
    except (fastexcel.FastExcelError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{source}: not a readable workbook ({str(error).splitlines()[0]}).") from None
    grids = {name: grid for name, grid in grids.items() if grid.height}
    if not grids:
        raise InputError(f"{source}: the workbook is empty.")
    known = {name: find_header(grid.head(40).rows(), columns)[1] for name, grid in grids.items()}
    best = [name for name in grids if known[name] == max(known.values())]
    if len(best) > 1:
        raise InputError(
            f"{source}: the sheets {listing(best)} each hold a table. Save each as a file of its own, "
            "or pass one as a frame: polars.read_excel(path, sheet_name=...)."
        )
    if len(grids) > 1:
        note(f"{source}: read the sheet {best[0]!r}, and not {listing(n for n in grids if n != best[0])}.")
    return grids[best[0]].with_row_index("line", offset=1)


def _check_size(data: bytes, source: str) -> None:
    """A sheet is read as one full grid, so a stray cell far from the rest can take more memory than there is."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_unpacked(sum(part.file_size for part in archive.infolist()), len(data), source)
            # Reading each part to its end also proves that the sizes declared are true.
            extents = [_extent(archive, part) for part in archive.infolist()]
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise InputError(f"{source}: not a readable workbook ({error}).") from None
    for rows, width in extents:
        if rows * width > MOST_SHEET_CELLS:
            raise InputError(
                f"{source}: a sheet reaches over {rows:,} rows and {width:,} columns, and the limit is "
                f"{MOST_SHEET_CELLS:,} cells. Clear any stray cell far from the table, or save it as CSV."
            )


def _extent(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> tuple[int, int]:
    """The last row and the last column that have a value."""
    rows, letters, tail = 0, set(), b""
    with archive.open(part) as stream:
        while block := stream.read(1 << 22):
            whole, opening, rest = (tail + block).rpartition(b"<")
            tail = opening + rest[:8192]
            for name in _CELL.findall(whole):
                if not (place := _PLACE.fullmatch(name.upper())):
                    raise ValueError(f"it has a cell at {name[:20].decode(errors='replace')}")
                letters.add(place[1])
                rows = max(rows, int(place[2]))
    return rows, max((sum((c - 64) * 26**i for i, c in enumerate(reversed(one))) for one in letters), default=0)


def _cells(book: Any, sheet: str) -> pl.DataFrame:
    texts = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string").to_polars()
    numbers = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="float").to_polars()
    cells = []
    for i, (text, number) in enumerate(zip(texts, numbers, strict=True)):
        # As text, a number keeps only nine decimals.
        rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
        cells.append(number.cast(pl.String).zip_with(rounded, text).alias(str(i)))
    return pl.DataFrame(cells)
