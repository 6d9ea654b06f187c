"""Runs from any number of files or frames, as one runs frame, or a part at a time."""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from workbench.frames import RUNS
from workbench.keys import stretches
from workbench.messages import InputError, held_notes
from workbench.ranking import RANKING, Rankings
from workbench.reading import formats
from workbench.reading.blocks import NeedsWhole, each_alike, table_blocks
from workbench.reading.columns import Columns
from workbench.reading.content import Content
from workbench.reading.detect import expand, open_table
from workbench.reading.duplicates import Rule
from workbench.reading.files import name_files, other_encoding
from workbench.reading.labels import OnError
from workbench.reading.regrouping import Scattered, in_sequence, through_disk
from workbench.reading.run_table import note_merged, run_rows, table_rankings, without_repeats
from workbench.reading.table import Table
from workbench.threads import parallel_map

Kept = TypeVar("Kept")

_LARGE_FILE = 64 << 20


def read_runs(
    *sources: Any,
    system: str | None = None,
    columns: Columns | None = None,
    duplicates: Rule = "error",
    encoding: str | None = None,
) -> pl.DataFrame:
    """Read runs from files, folders, frames, nested dicts or other libraries' objects; or `{name: any of these}`.

    Returns `system, query_id, doc_id, rank, score`.
    `rank` is counted afresh from the scores; a file's own ranks count only where it has no scores.

    Args:
        system: the system's name where the input has none. By default, the file's name, not the run tag.
        columns: which column plays a role, as in `{"score": "bm25"}`.
        duplicates: which score to keep where a topic lists a document twice: first, last, min, max or mean.
        encoding: that of the files that are not UTF-8, UTF-16 or UTF-32. By default, Windows-1252.

    >>> hits = pl.DataFrame({"qid": ["t1", "t1"], "docno": ["elm", "oak"], "score": [0.2, 0.9]})
    >>> read_runs(hits, system="bm25").rows()
    [('bm25', 't1', 'oak', 1, 0.9), ('bm25', 't1', 'elm', 2, 0.2)]
    """
    with other_encoding(encoding):
        found = _each(sources, lambda source: ranked_rows(open_table(source, columns), columns, duplicates))
    return combine_runs(found, system=system).select(*RUNS)


def ranked_rows(table: Table, columns: Columns | None, duplicates: Rule) -> pl.DataFrame:
    return table_rankings(table, columns, duplicates).ranked().drop("line")


def read_in_parts(
    sources: Sequence[Any], keep: Callable[[Rankings], Kept], columns: Columns | None, duplicates: Rule
) -> list[tuple[Path, list[Kept]]]:
    """For runs too large to hold: what `keep` takes from each part of each file. No ranking is in two parts."""

    def read(source: Any) -> list[Kept]:
        with suppress(NeedsWhole):
            for regroup in (in_sequence, through_disk):
                with suppress(Scattered), held_notes(NeedsWhole, Scattered):
                    return _in_parts(source, regroup, keep, columns, duplicates)
        return [keep(table_rankings(open_table(source, columns), columns, duplicates))]

    return _each(sources, read)


def _in_parts(
    source: Any,
    regroup: Callable[[Iterable[pl.DataFrame]], Generator[Rankings]],
    keep: Callable[[Rankings], Kept],
    columns: Columns | None,
    duplicates: Rule,
) -> list[Kept]:
    def kept(part: Rankings) -> tuple[Kept, int]:
        rankings, merged = without_repeats(part, first, duplicates)
        return keep(rankings), merged

    # A notebook keeps the last error's traceback, and with it any thread or file that is not closed here.
    with closing(table_blocks(source, lambda data: formats.parse(Content(source, data, columns)))) as blocks:
        if (found := next(blocks, None)) is None:
            raise NeedsWhole
        first = found
        with (
            closing(each_alike(partial(run_rows, columns=columns), chain([first], blocks))) as rows,
            closing(regroup(rows)) as regrouped,
        ):
            parts = list(parallel_map(kept, regrouped))
    note_merged(first, sum(merged for _, merged in parts), duplicates)
    return [part for part, _ in parts]


def _each(sources: Sequence[Any], read: Callable[[Any], Kept]) -> list[tuple[Path, Kept]]:
    if not (each := list(expand(sources))):
        raise InputError("Name at least one file, folder or frame of runs.")
    paths = [one if isinstance(one, Path) else Path(f"system-{number}") for number, one in enumerate(each, 1)]
    # One large file keeps the cores busy by itself.
    large = any(not isinstance(one, Path) or (one.is_file() and one.stat().st_size > _LARGE_FILE) for one in each)
    return list(zip(paths, map(read, each) if large else parallel_map(read, each), strict=True))


def combine_runs(
    found: list[tuple[Path, pl.DataFrame]], *, system: str | None = None, on_error: OnError | None = None
) -> pl.DataFrame:
    """Name the systems and stack their rows. With `on_error`, a file that repeats another is left out."""
    taken = {name for _, rows in found if "system" in rows for name in rows["system"].unique()}
    names = name_files((path for path, rows in found if "system" not in rows), taken)
    # Files that are each named after themselves cannot repeat one another.
    shared = len(found) > 1 and bool(taken or system)
    parts = []
    origin: dict[tuple[str, str], Path] = {}
    for path, rows in found:
        if path in names:
            rows = rows.with_columns(system=pl.lit(system or names[path]))
        rankings = rows[RANKING][stretches(rows, RANKING)].rows() if shared else []
        if again := next((ranking for ranking in rankings if ranking in origin), None):
            error = InputError(f"{path}: topic {again[1]} of {again[0]} is in {origin[again]} too.")
            if on_error is None:
                raise error
            on_error(str(path), error)
            continue
        origin |= dict.fromkeys(rankings, path)
        parts.append(rows)
    return pl.concat(parts, how="diagonal") if parts else pl.DataFrame(schema=RUNS)
