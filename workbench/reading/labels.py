"""Labels from any number of files or frames, as one labels frame."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from workbench.frames import LABELS, PAIR, Scale, as_rubric, judge_names
from workbench.messages import InputError, choose, count, listing, note
from workbench.reading.asking import LeaveOut, options, reading_with
from workbench.reading.columns import Columns, names_given
from workbench.reading.detect import expand, open_table
from workbench.reading.duplicates import Rule, merge_labels
from workbench.reading.files import name_files, other_encoding
from workbench.reading.grades import Scales, apply_scales, code_words
from workbench.reading.label_table import label_rows
from workbench.reading.table import Table
from workbench.reading.texts import holds_texts, normalise_query

ScaleSpec = Scale | str
TableRows = list[tuple[Table, pl.DataFrame]]

_WORKING: dict[str, Any] = {**LABELS, "line": pl.UInt32, "source": pl.Categorical}


def read_labels(
    *sources: Any,
    judge: str | None = None,
    columns: Columns | None = None,
    scale: ScaleSpec | Mapping[str, ScaleSpec] | None = None,
    criteria: Mapping[str, Any] | None = None,
    duplicates: Rule = "error",
    leave_out: LeaveOut | None = None,
    topics: pl.DataFrame | None = None,
    encoding: str | None = None,
) -> pl.DataFrame:
    """Read labels from files, folders, frames, nested dicts or other libraries' objects; or `{name: any of these}`.

    Returns `judge, query_id, doc_id, grade`. An answer has its `system` as its `doc_id` too. The `doc_id` is null for a
    row with a lone `id`, and for a battle, which has `system_a` and `system_b`. Where the input has them, `criterion`,
    `part`, `turn`, `reasoning`, `note`, `cost`, `duration` and the columns on how a label was made are kept.

    Args:
        judge: the judge's name where the input has none. By default, the file's name.
        columns: which column plays a role, as in `{"doc_id": "sku", "grade": ["ann", "bo"]}`. Several columns are a
            judge each under `grade`, a criterion each under `criteria`, and an item each under `items`. A name may be
            a path into nested JSON, or have a `*`. With several sources, it applies to those that have it.
        scale: the scale of all judges, or of each by name. A grade outside it is set aside, with a warning.
        criteria: a rubric, as in `{"grounded": {"scale": "0=no,1=yes"}}`. Columns with its names hold those criteria.
        duplicates: what to keep where a judge gave one item different grades.
        leave_out: the rows that hold no grade, as in `{"Status": ["ERROR"]}`. An empty list keeps them all.
        topics: labels or runs to take query ids from, where the input has only the query's text. The other
            sources serve for this too.
        encoding: that of the files that are not UTF-8, UTF-16 or UTF-32. By default, Windows-1252.

    >>> read_labels(pl.DataFrame({"qid": [7], "docno": ["007"], "rel": [2]}), judge="nist").rows()
    [('nist', '7', '007', 2.0)]
    >>> sheet = {"id": [7], "system": ["elm"], "grounded": ["pass"], "complete": ["fail"]}
    >>> read_labels(sheet, columns={"criteria": ["grounded", "complete"]}).select("criterion", "grade").rows()
    [('grounded', 1.0), ('complete', 0.0)]
    """
    rubric = as_rubric(criteria or {})
    if isinstance(scale, Mapping):
        scales = Scales(judge_scales={name: Scale.parse(spec) for name, spec in scale.items()}, criteria=rubric)
    else:
        scales = Scales(Scale.parse(scale) if scale else None, criteria=rubric)
    with other_encoding(encoding), reading_with(leave_out=leave_out):
        labels = labels_in(sources, columns, scales, duplicates, lambda: topics, judge)
    for name in scales.judge_scales:
        choose(name, judge_names(labels), "judge")
    return labels


def labels_in(
    sources: Sequence[Any],
    columns: Columns | None,
    scales: Scales,
    duplicates: Rule,
    find_topics: Callable[[], pl.DataFrame | None],
    judge: str | None = None,
) -> pl.DataFrame:
    """`read_labels`, with topics that are fetched only if some label lacks its query id."""
    expanded = list(expand(sources))
    unused = {*names_given(columns), *options.get().leave_out}
    table_rows = []
    for source in expanded:
        table = open_table(source, columns)
        table.fixed |= len(expanded) > 1
        unused = {name for name in unused if not table.named(name) + table.named(f"{name}.*")}
        # A folder may have runs and texts beside its labels.
        if len(expanded) > 1 and (table.kind == "runs" or holds_texts(table, scales)):
            table.note("passed over, as it holds a run or texts.")
        else:
            table_rows.append((replace(table, cells=table.cells.clear()), label_rows(table, scales)))
    if not table_rows:
        raise InputError("There are no labels to read. Name a file, a folder or a frame of them.")
    if unused and not all(table.kind for table, _ in table_rows):
        raise InputError(
            f"{listing(table.source for table, _ in table_rows)}: there is no column {listing(sorted(unused))}."
        )
    return as_label_frame(combine(name_judges(table_rows, judge), scales, duplicates, find_topics))


def name_judges(found: TableRows, judge: str | None = None) -> TableRows:
    """Give the rows that name no judge this one, else their file's name."""
    taken = {name for _, rows in found for name in rows["judge"].unique()}
    unnamed = [table for table, rows in found if rows["judge"].has_nulls()]
    frames = [id(table) for table in unnamed if table.format == "frame"]
    paths = {id(table): Path(table.source) for table in unnamed}
    paths |= {frame: Path(f"judge-{number}" if frames[1:] else "judge") for number, frame in enumerate(frames, 1)}
    names = name_files(paths.values(), taken)
    return [
        (table, rows.with_columns(judge=pl.lit(judge or names[paths[id(table)]])) if id(table) in paths else rows)
        for table, rows in found
    ]


def combine(
    found: TableRows,
    scales: Scales,
    duplicates: Rule,
    find_topics: Callable[[], pl.DataFrame | None],
    queries: pl.DataFrame | None = None,
) -> pl.DataFrame:
    """Check and merge the rows of several tables."""
    parts = [pl.DataFrame(schema=_WORKING)]
    for table, rows in found:
        rows = apply_scales(rows, table, scales).with_columns(source=pl.lit(table.source, pl.Categorical))
        # Even an empty text takes 16 bytes a row, so columns that this file does not use are left out.
        parts.append(rows.select(column for column in rows if column.count()))
    rows = pl.concat(parts, how="diagonal_relaxed")
    if "word" in rows:
        criteria = rows.partition_by("criterion") if "criterion" in rows else [rows]
        rows = pl.concat(map(code_words, criteria), how="diagonal")
    if rows["query_id"].has_nulls():
        rows = _with_query_ids(rows, find_topics(), queries)
    if duplicates != "error":
        rows = rows.drop("subtopic", strict=False)  # The rule makes one grade of a document's several.
    return merge_labels(rows, duplicates, {table.source: table.unit for table, _ in found})


def _with_query_ids(rows: pl.DataFrame, topics: pl.DataFrame | None, queries: pl.DataFrame | None) -> pl.DataFrame:
    """Labels with only a query's text get the id of the one topic with that text, or else with all their passages."""
    text = normalise_query(pl.col("query")).alias("text")
    known = rows.drop_nulls("query_id")
    pairs = pl.concat(frame.select(PAIR) for frame in (known, topics) if frame is not None).unique()
    texts = pl.concat(frame.select(text, "query_id") for frame in (known, queries) if frame is not None)
    without_id = rows.filter(pl.col("query_id").is_null()).select(text, "doc_id").unique()
    passages = without_id.with_columns(size=pl.len().over("text")).join(pairs, on="doc_id")
    passages = passages.filter(pl.len().over("text", "query_id") == pl.col("size"), pl.col("size") > 1)
    matchers = pairs.with_columns(text="query_id"), texts, passages
    matches = pl.concat(
        matcher.select("text", "query_id").unique().filter(pl.col("text").is_unique()) for matcher in matchers
    )
    matches = matches.join(without_id, on="text", how="semi", maintain_order="left")
    # The first matcher that finds a text's topic wins, and each topic gets at most one text.
    ids = dict(matches.filter(pl.col("text").is_first_distinct()).filter(pl.col("query_id").is_first_distinct()).rows())
    if (unmatched := sorted(set(without_id["text"]) - set(ids))) and (pairs.height or texts.height):
        note(
            f"Found no topic for {count(len(unmatched), 'query')} ({listing(map(repr, unmatched), 2)}) of labels with "
            "no query ids, so its text is its id. Add a query_id column, or load them with a file of topics."
        )
    return rows.with_columns(query_id=pl.coalesce("query_id", text.replace(ids)))


def as_label_frame(rows: pl.DataFrame) -> pl.DataFrame:
    """Drop what only the reading needed."""
    return rows.select(pl.exclude("line", "source", "query", "passage", "word", "relevant_from"), "^relevant_from$")
