"""A large table in batches, through polars' streaming engine. Read whole, text takes ten times its size in memory.

TREC runs, CSV, TSV and JSON Lines in UTF-8, plain or gzipped, are streamed, as are Parquet and lazy frames. On text,
polars reads about 250 MB ahead. A run that is not grouped by topic also goes through temporary files in `TMPDIR`. A
file is read whole if batches could give another result: where a batch raises a note, or ends within a quoted cell.
"""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from workbench.keys import group_starts
from workbench.messages import InputError, collect_notes
from workbench.ranking import Rankings, ranking_key
from workbench.reading import formats
from workbench.reading.columns import Columns
from workbench.reading.content import Content
from workbench.reading.detect import with_options
from workbench.reading.files import check_unpacked, read_bytes
from workbench.reading.formats import delimited, trec
from workbench.reading.formats.binary import PARQUET
from workbench.reading.table import Table, frame_table
from workbench.threads import parallel_map

BATCH_ROWS = 100_000
HEAD_BYTES = 1 << 15
_BUCKETS = 32
_STREAMABLE_FORMATS = {"frame", trec.RUN, "JSON Lines", *delimited.FORMATS.values()}
_POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


class StartOver(Exception):
    """The input cannot be read in this way. What came of it so far is void."""


def is_larger(source: Any, size: int) -> bool:
    return isinstance(source, Path) and source.is_file() and source.stat().st_size > size


def _head(path: Path) -> bytes:
    start = read_bytes(path, HEAD_BYTES)
    return start[: start.rfind(b"\n") + 1] or start


def _as_lazy_frame(source: Any) -> pl.LazyFrame | None:
    if isinstance(source, pl.LazyFrame):
        return source
    return pl.scan_parquet(source, glob=False, hive_partitioning=False) if _head(source).startswith(PARQUET) else None


def first_rows(source: Any, columns: Columns | None) -> Table:
    """The start of a table whose rows each stand alone."""
    try:
        with collect_notes():
            if (frame := _as_lazy_frame(source)) is not None:
                table = frame_table(frame.head(1000).collect(), "the frame" if frame is source else str(source))
            else:
                table = formats.parse(Content(source, _head(source), columns))
            table = with_options(table, columns)
    except (InputError, *_POLARS_ERRORS):
        raise StartOver from None
    if table.format not in _STREAMABLE_FORMATS or table.cells.is_empty():
        raise StartOver
    return table


def read_batches(source: Any, first: Table, rows_of: Callable[[Table], pl.DataFrame]) -> Generator[pl.DataFrame]:
    """What `rows_of` makes of each batch of a table, given its `first_rows`. It gives one row for each of theirs.

    Each batch of text is parsed with the file's first lines before it, so that it gets the whole file's layout. If a
    batch needs an assumption, which a note shows, this raises `StartOver` so that it is made for the whole file.
    """
    frame = _as_lazy_frame(source)
    head = _head(source) if frame is None else b""
    head_lines = head.count(b"\n")

    def read(batch: pl.DataFrame) -> pl.DataFrame:
        lines = batch.drop_in_place("#")
        if not head:
            return rows_of(replace(first, cells=frame_table(batch).cells, lines=lines))
        data = batch["line"].str.join("\n").cast(pl.Binary).item()
        skipped = lines[0] - head_lines - 1
        check_unpacked(len(data) * lines[-1] // len(lines), source.stat().st_size, source)
        with collect_notes() as notes:
            try:
                table = formats.parse(Content(source, head + data, first.columns))
            except InputError:
                if first.format == "CSV" and b'"' in data:  # The batch may end within a quoted cell.
                    raise StartOver from None
                # With blank lines in place of those skipped, the reader names the true line.
                table = formats.parse(Content(source, head + b"\n" * skipped + data, first.columns))
            # In a TSV, the rest of a quoted cell that a batch has cut shows as a short row.
            is_cut = first.format == "TSV" and b'"' in data and table.text(-1).has_nulls()
            if len(table.header) != len(first.header) or is_cut:
                raise StartOver
            rows = rows_of(replace(first, cells=table.cells, lines=table.lines + skipped, plain=table.plain))
        if notes:
            raise StartOver
        return rows.slice(first.cells.height if skipped else 0)

    try:
        numbered = (pl.scan_lines(source, glob=False) if frame is None else frame).with_row_index("#", offset=1)
        yield from parallel_map(read, numbered.slice(head_lines).collect_batches(chunk_size=BATCH_ROWS))
    except _POLARS_ERRORS:
        raise StartOver from None


def in_sequence(batches: Iterable[pl.DataFrame]) -> Generator[Rankings]:
    """Whole rankings, from rows that come ranking by ranking."""
    unfinished: list[pl.DataFrame] = []
    seen_rankings: set[int] = set()
    for batch in batches:
        rows = pl.concat([*unfinished, batch])
        starts = group_starts(rows, key := ranking_key(rows))
        new_rankings = rows[key][starts[len(unfinished) :]].hash_rows()
        seen_before = len(seen_rankings)
        seen_rankings.update(new_rankings)
        if len(seen_rankings) < seen_before + len(new_rankings):
            raise StartOver
        if last_start := starts[-1]:
            yield Rankings(rows[:last_start], starts[:-1])
        unfinished = [rows[last_start:]]
    yield from map(Rankings, unfinished)


def through_disk(batches: Iterable[pl.DataFrame]) -> Generator[Rankings]:
    """Whole rankings, from rows in any order. They are sorted into buckets on disk, and keep their order in each."""
    try:
        with tempfile.TemporaryDirectory() as folder:
            buckets = defaultdict(list)
            for number, rows in enumerate(batches):
                for bucket, part in rows.group_by(rows[ranking_key(rows)].hash_rows() % _BUCKETS):
                    buckets[bucket].append(file := f"{folder}/{bucket}-{number}")
                    part.write_ipc_stream(file, compression="lz4")
            for files in buckets.values():
                yield Rankings(pl.concat(map(pl.read_ipc_stream, files), rechunk=True))
    except OSError as error:
        raise InputError(
            f"A large run that is not grouped by topic needs room in {tempfile.gettempdir()} ({error}). "
            "Name another folder in the variable TMPDIR, or sort the run by topic."
        ) from None
