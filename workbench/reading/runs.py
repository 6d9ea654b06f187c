"""Runs from any number of files or frames, as one runs frame, or a few rankings at a time."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from workbench.frames import RUNS
from workbench.keys import stretches
from workbench.messages import InputError, choose, count, note
from workbench.ranking import RANKING, Rankings, as_runs, ranking_key
from workbench.reading import streaming
from workbench.reading.asking import ask
from workbench.reading.columns import KNOWN, Columns, last_part
from workbench.reading.detect import expand, open_table
from workbench.reading.duplicates import RULES, Rule, how_to_resolve
from workbench.reading.files import name_files, other_encoding
from workbench.reading.run_table import run_rows
from workbench.reading.table import Table
from workbench.threads import parallel_map

LARGE_FILE = 4 << 20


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
    each = run_sources(sources)
    with other_encoding(encoding):
        found = list(parallel_map(lambda source: ranked_rows(open_table(source, columns), duplicates), each))
    return combine_runs(each, found, system).select(*RUNS)


def run_sources(sources: Sequence[Any]) -> list[Any]:
    """Each file, frame or table of runs."""
    if not (each := list(expand(sources))):
        raise InputError("Name at least one file, folder or frame of runs.")
    return each


def ranked_rows(table: Table, duplicates: Rule) -> pl.DataFrame:
    (rankings,) = _without_repeats([Rankings(run_rows(table))], table, duplicates)
    return rankings.ranked().drop("line")


def ways_to_read(source: Any, columns: Columns | None, duplicates: Rule) -> Iterator[Generator[Rankings]]:
    """The ways to get a source's rankings, with the thriftiest first. Each but the last may raise `StartOver`.

    A large source comes a few rankings at a time, and no ranking is in two parts.
    """
    if isinstance(source, pl.DataFrame) and "system" in source.columns and not columns and duplicates == "error":
        rows = as_runs(source)[[*RANKING, "doc_id", "score"]]
        # Slices stay in the processor's cache, and keep every core busy.
        yield parallel_map(Rankings.refuse_repeats, streaming.in_sequence(rows.iter_slices(2 * streaming.BATCH_ROWS)))
        yield parallel_map(Rankings.refuse_repeats, [Rankings(rows.rechunk())])
    if isinstance(source, pl.LazyFrame) or streaming.is_larger(source, LARGE_FILE):
        with suppress(streaming.StartOver):
            first = streaming.first_rows(source, columns)
            for regroup in (streaming.in_sequence, streaming.through_disk):
                with closing(streaming.read_batches(source, first, run_rows)) as batches:
                    yield _without_repeats(regroup(batches), first, duplicates)
    table = open_table(source, columns)
    yield _without_repeats([Rankings(run_rows(table))], table, duplicates)


def _without_repeats(parts: Iterable[Rankings], table: Table, rule: Rule) -> Generator[Rankings]:
    """A table's rankings with each document once."""
    choose(rule, RULES, "rule for duplicates")
    merged = 0
    for rankings in parts:
        if (repeats := rankings.repeats()).height:
            rows, key = rankings.rows, [*ranking_key(repeats), "doc_id"]
            unknown = [i for i, name in enumerate(table.header) if name and last_part(name) not in KNOWN - {"version"}]
            if unknown and not ("system" in rows or merged):
                choices = replace(table, read_as="runs").choices("system", unknown)
                note(str(ask(f"{table.source}: rows repeat. Is the system in another column?", choices)))
            if rule in ("error", "majority"):
                first, again = rows.join(repeats[0], on=key, how="semi", maintain_order="left").head(2).to_dicts()
                raise InputError(
                    f"{table.at(again['line'])}: topic {first['query_id']} lists {first['doc_id']} again, after "
                    f"{table.unit} {first['line']}. {how_to_resolve('first, last, min, max or mean')}"
                )
            rows = rows.with_columns(getattr(pl.col("score"), rule)().over(key))
            rankings, merged = Rankings(rows.unique(key, keep="first", maintain_order=True)), merged + repeats.height
        yield rankings
    if merged:
        note(f"{table.source}: merged {count(merged, 'repeated document')} by the rule {rule!r}.")


def combine_runs(sources: Sequence[Any], found: Sequence[pl.DataFrame], system: str | None = None) -> pl.DataFrame:
    """Stack the rows that were found in each source. A system with no name gets `system`, else its file's."""
    files = (Path(one.source) if isinstance(one, Table) and one.format != "frame" else one for one in sources)
    paths = [one if isinstance(one, Path) else Path(f"system-{number}") for number, one in enumerate(files, 1)]
    taken = {name for rows in found if "system" in rows for name in rows["system"].unique()}
    names = name_files((path for path, rows in zip(paths, found, strict=True) if "system" not in rows), taken)
    parts = []
    origin: dict[tuple[str, str], Path] = {}
    for path, rows in zip(paths, found, strict=True):
        parts.append(rows := rows.with_columns(system=pl.lit(system or names[path])) if path in names else rows)
        # Files that are each named after themselves cannot repeat one another.
        for ranking in rows[RANKING][stretches(rows, RANKING)].rows() if len(found) > 1 and (taken or system) else []:
            if origin.setdefault(ranking, path) != path:
                raise InputError(f"{path}: topic {ranking[1]} of {ranking[0]} is in {origin[ranking]} too.")
    return pl.concat(parts, how="diagonal")
