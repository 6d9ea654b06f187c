"""A large table in batches, through polars' streaming engine. Read whole, text takes ten times its size in memory."""

import tempfile
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from workbench.keys import all_distinct, stretches
from workbench.messages import InputError, collect_notes
from workbench.ranking import Rankings, detached, ranking_key
from workbench.reading import formats
from workbench.reading.columns import Columns
from workbench.reading.content import Content
from workbench.reading.detect import with_options
from workbench.reading.files import byte_blocks, check_unpacked
from workbench.reading.formats.binary import PARQUET
from workbench.reading.table import Table, frame_table
from workbench.threads import parallel_map

BATCH_ROWS = 100_000
HEAD_BYTES = 1 << 15
_BUCKETS = 32
_POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


class StartOver(Exception):
    """The input cannot be read in this way. What came of it so far is void."""


def is_larger(source: Any, size: int) -> bool:
    return isinstance(source, Path) and source.is_file() and source.stat().st_size > size


def _head(path: Path) -> bytes:
    with closing(byte_blocks(path, HEAD_BYTES)) as blocks:
        start = next(blocks, b"")
    return start[: start.rfind(b"\n") + 1] or start[:4]


def first_rows(source: Any, columns: Columns | None) -> Table:
    """The start of a table whose rows each stand alone."""
    try:
        with collect_notes():
            if (frame := _as_lazy_frame(source)) is not None:
                name = ("the frame", "frame") if frame is source else (str(source), "Parquet")
                return with_options(frame_table(frame.head(1000), *name), columns)
            table = formats.parse(Content(source, _head(source), columns))
    except (InputError, *_POLARS_ERRORS):
        raise StartOver from None
    if not table.by_line:
        raise StartOver
    return with_options(table, columns)


def _as_lazy_frame(source: Any) -> pl.LazyFrame | None:
    if isinstance(source, pl.LazyFrame):
        return source
    return pl.scan_parquet(source, glob=False, hive_partitioning=False) if _head(source).startswith(PARQUET) else None


def read_batches(source: Any, first: Table, rows_of: Callable[[Table], pl.DataFrame]) -> Generator[pl.DataFrame]:
    """What `rows_of` makes of each batch of a table, given its `first_rows`. It gives one row for each of theirs.

    Each batch of text is read under the file's first lines, so that its layout is found as the whole file's would be.
    Where something has to be assumed, which a note shows, that is decided for the whole file.
    """
    frame = _as_lazy_frame(source)
    head = _head(source) if frame is None else b""
    above = head.count(b"\n")

    def read(batch: pl.DataFrame) -> pl.DataFrame:
        numbers = batch.drop_in_place("#")
        with collect_notes() as notes:
            if frame is not None:
                return rows_of(replace(first, cells=frame_table(batch).cells, lines=numbers))
            rows = rows_of(read_text(batch["line"].str.join("\n").cast(pl.Binary).item(), numbers[0]))
        if notes:
            raise StartOver
        return rows.slice(0 if numbers[0] == above + 1 else first.cells.height)

    def read_text(data: bytes, line: int) -> Table:
        skipped = line - above - 1
        check_unpacked(len(data) * (skipped // BATCH_ROWS + 1), source.stat().st_size, source)
        try:
            table = formats.parse(Content(source, head + data, first.columns))
        except InputError:
            if first.format in ("CSV", "TSV") and b'"' in data:  # The batch may end within a quoted cell.
                raise StartOver from None
            # With blank lines in place of those skipped, the reader names the true line.
            formats.parse(Content(source, head + b"\n" * skipped + data, first.columns))
            raise
        if table.header != first.header or (first.format == "TSV" and table.cells[:, -1].has_nulls()):
            raise StartOver
        return replace(first, cells=table.cells, lines=table.lines + skipped, plain=table.plain)

    lines = pl.scan_lines(source, glob=False) if frame is None else frame
    try:
        batches = lines.with_row_index("#", offset=1).slice(above).collect_batches(chunk_size=BATCH_ROWS)
        yield from parallel_map(read, batches)
    except _POLARS_ERRORS:
        raise StartOver from None


def in_sequence(batches: Iterable[pl.DataFrame]) -> Generator[Rankings]:
    """Whole rankings, from rows that come ranking by ranking."""
    unfinished: list[pl.DataFrame] = []
    heads = []
    for number, batch in enumerate(batches, 1):
        rows = pl.concat([*unfinished, batch])
        starts = stretches(rows, key := ranking_key(rows))
        heads.append(detached(rows[key][starts[len(unfinished) :]]))
        if number.bit_count() == 1:  # Often enough to give up early, and seldom enough to cost little.
            _refuse_scattered(heads)
        if last := int(starts[-1]):
            yield Rankings(rows[:last], starts[:-1])
        unfinished = [rows[last:]]
    _refuse_scattered(heads)
    yield from map(Rankings, unfinished)


def _refuse_scattered(heads: list[pl.DataFrame]) -> None:
    if not heads or not all_distinct(pl.concat(heads), heads[0].columns):
        raise StartOver


def through_disk(batches: Iterable[pl.DataFrame]) -> Generator[Rankings]:
    """Whole rankings, from rows in any order. They are sorted into buckets on disk, and keep their order in each."""
    try:
        with tempfile.TemporaryDirectory() as folder:
            buckets: dict[int, list[Path]] = {}
            for number, rows in enumerate(batches):
                for (bucket,), part in rows.group_by(rows[ranking_key(rows)].hash_rows() % _BUCKETS):
                    part.write_ipc(path := Path(folder, f"{bucket}-{number}"), compression="lz4")
                    buckets.setdefault(bucket, []).append(path)
            for paths in buckets.values():
                yield Rankings(pl.scan_ipc(paths, glob=False).collect().rechunk())
    except OSError as error:
        raise InputError(
            f"A large run that is not grouped by topic needs room in {tempfile.gettempdir()} ({error}). "
            "Name another folder in the variable TMPDIR, or sort the run by topic."
        ) from None
