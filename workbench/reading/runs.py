"""Runs from any number of files or frames, as one runs frame, or a few rankings at a time."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from workbench.frames import PAIR, RUNS
from workbench.messages import InputError, choose, count
from workbench.ranking import RANKING, Rankings, as_runs, ranking_key
from workbench.reading import streaming
from workbench.reading.asking import ask
from workbench.reading.columns import Columns, fold
from workbench.reading.detect import ADD_HEADER, THREE_FIELDS, expand, open_table
from workbench.reading.duplicates import RULES, Rule, how_to_resolve
from workbench.reading.files import name_files, other_encoding
from workbench.reading.formats import trec
from workbench.reading.grade_columns import free_columns
from workbench.reading.table import Table
from workbench.reading.texts import normalise_query
from workbench.threads import Result, parallel_map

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
    with other_encoding(encoding):
        run_tables = map_sources(sources, lambda source: ranked_rows(open_table(source, columns), duplicates))
    return combine_runs(run_tables, system).select(*RUNS)


def map_sources(sources: Sequence[Any], read: Callable[[Any], Result]) -> list[tuple[Path, Result]]:
    """What `read` makes of each file, frame or table of runs, with the path that its system may be named after."""
    if not (expanded := list(expand(sources))):
        raise InputError("There is nothing to read. Name a file, a folder or a frame.")
    files = (
        Path(source.source) if isinstance(source, Table) and source.format != "frame" else source for source in expanded
    )
    paths = (source if isinstance(source, Path) else Path(f"system-{number}") for number, source in enumerate(files, 1))
    return list(zip(paths, parallel_map(read, expanded), strict=True))


def ranked_rows(table: Table, duplicates: Rule) -> pl.DataFrame:
    (rankings,) = _without_repeats([Rankings(run_rows(table))], table, duplicates)
    return rankings.ranked().drop("line")


def ways_to_read(source: Any, columns: Columns | None, duplicates: Rule) -> Iterator[Generator[Rankings]]:
    """The ways to get a source's rankings, with the thriftiest first. Each but the last may raise `StartOver`.

    A large source comes a few rankings at a time, and no ranking is in two parts.
    """
    if isinstance(source, pl.DataFrame) and "system" in source and not columns and duplicates == "error":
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
            rows = rankings.rows
            key = [*ranking_key(repeats), "doc_id"]
            others = [] if "system" in rows else [name for name in free_columns(table) if name != "score"]
            choices = replace(table, read_as="runs").choices("system", others + table.candidates("version"))
            if rule in {"error", "majority"}:
                first, second = rows.join(repeats[0], on=key, how="semi", maintain_order="left")["line"][:2]
                raise ask(
                    f"{table.at(second)}: topic {repeats['query_id'][0]} lists {repeats['doc_id'][0]} again, after "
                    f"{table.unit} {first}. {how_to_resolve('first, last, min, max or mean')}",
                    choices,
                )
            rows = rows.with_columns(getattr(pl.col("score"), rule)().over(key))
            rankings = Rankings(rows.unique(key, keep="first", maintain_order=True))
            merged = merged + repeats.height
        yield rankings
    if merged:
        table.note(f"merged {count(merged, 'repeated document')} by the rule {rule!r}.", **choices)


def combine_runs(found: list[tuple[Path, pl.DataFrame]], system: str | None = None) -> pl.DataFrame:
    """Stack the rows of several files. A system with no name gets `system`, else its file's."""
    taken = {name for _, rows in found if "system" in rows for name in rows["system"].unique()}
    names = name_files((path for path, rows in found if "system" not in rows), taken)
    parts = []
    origin: dict[tuple[str, str], Path] = {}
    for path, rows in found:
        parts.append(rows.with_columns(system=pl.lit(system or names[path])) if path in names else rows)
        # Files that are each named after themselves cannot repeat one another.
        for name, topic in (
            parts[-1][RANKING].unique(maintain_order=True).rows() if found[1:] and (taken or system) else []
        ):
            if origin.setdefault((name, topic), path) != path:
                raise InputError(f"{path}: topic {topic} of {name} is in {origin[name, topic]} too.")
    return pl.concat(parts or [pl.DataFrame(schema=RUNS)], how="diagonal")


# A column of ranks has some value up to this, even where lines are missing.
_FIRST_RANKS = 10


def run_rows(table: Table) -> pl.DataFrame:
    """`score, line, query_id, doc_id`, and `system` if the table names it."""
    if table.format == trec.QRELS:
        raise table.error("these are TREC qrels, where a run was expected.")
    if table.cells.is_empty():
        raise table.error("the run has no rows.")
    table = replace(_with_ranks(table) if table.header == THREE_FIELDS else table, read_as="runs")
    by_text = table.has("query") and not table.has("query_id")
    rows = pl.DataFrame({"score": _scores(table), "line": table.lines}).with_columns(
        table.required_ids(table.require("query" if by_text and role == "query_id" else role), role)
        for role in ([*PAIR, "system"] if table.has("system") else PAIR)
    )
    return table.renamed(rows.with_columns(normalise_query(pl.col("query_id"))) if by_text else rows, "system")


def _with_ranks(table: Table) -> Table:
    """MS MARCO's runs have a rank third, and others a score. Ranks are whole numbers that rise down a topic's lines."""
    third = table.numbers(2)
    steps = table.cells.with_columns(third=third).select(pl.col("third").diff().over("query_id"))["third"]
    if (third % 1 == 0).all(ignore_nulls=False) and (steps > 0).any():
        if not (steps < 0).any():
            return replace(table, header=[*PAIR, "rank"])
        if third.is_between(0, _FIRST_RANKS).any():
            raise table.error(
                "no header, and the third column has whole numbers in no order, which could be ranks or scores. "
                f"{ADD_HEADER}"
            )
    return table


def score_columns(table: Table) -> list[str]:
    """The columns with a usual name for a score, else those such as `bm25_score`."""
    return table.candidates("score") or [name for name in table.names if fold(name).endswith("score")]


def _scores(table: Table) -> pl.Series:
    """The scores, or else the ranks made negative."""
    scores = score_columns(table)
    ranks = table.candidates("rank")
    if not (scores or ranks):
        free = free_columns(table)
        raise table.error(
            "found no column of scores or ranks. The highest score is best, and the lowest rank.",
            **table.choices("score", free),
            **table.choices("rank", free),
        )
    if not scores or (table.given.intersection(ranks) and "score" not in table.columns):
        return -_read_numbers(table, table.require("rank"), "rank")
    # Of two columns named `score`, the first is the system's, and Quati's script added the second.
    if len(scores) > 1 and "saved_cost" not in table.names:
        raise table.ambiguous("score", scores)
    numbers = _read_numbers(table, scores[0], "score")
    if ranks:
        rank_values = table.cells[ranks[0]].head(1000).cast(float, strict=False)
        steps = np.diff(numbers.head(1000))[np.diff(rank_values) == 1]
        # In shuffled lines, a few neighbours have consecutive ranks by chance.
        if 4 * (steps > 0).sum() > len(rank_values) and not (steps < 0).any():
            table.note(
                f"scores rise with the rank, and the highest goes first, as in trec_eval. If they are "
                f"distances, order by the rank with {table.how_to_name('rank', ranks[0])}"
            )
    return numbers


def _read_numbers(table: Table, name: str, role: str) -> pl.Series:
    """Read numbers, and refuse ambiguous ones: 1,250 beside 980 may be 1250 or 1.25, as may 1.250 beside 980,5."""
    numbers = table.numbers(name)
    table.refuse(numbers.is_null(), name, f"the {role} {{}} is not a number.")
    if table.cells.schema[name] == pl.String and table.raw(name).str.contains(",").any():
        for mark in ",.":
            is_marked = table.text(name).str.contains(mark, literal=True)
            is_grouped = table.text(name).str.contains(rf"^[-+]?[1-9]\d?\d?[{mark}]\d\d\d$")
            if (is_grouped == is_marked).all() and not is_marked.all():
                table.refuse(
                    is_grouped,
                    name,
                    f"the {role} {{}} could have a decimal mark or a thousands separator. "
                    "Write numbers as 1250 or 1.25.",
                )
    return numbers
