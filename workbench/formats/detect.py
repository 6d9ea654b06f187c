"""Telling from its content what format a file has, and whether it holds labels, runs or texts."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import polars as pl

from workbench.formats import bioasq, trec
from workbench.formats.annotation_log import is_log, read_log
from workbench.formats.blocks import whole_table
from workbench.formats.columns import KNOWN, Columns, fold
from workbench.formats.files import StrPath, data_files, decode
from workbench.formats.grades import could_be_grades
from workbench.formats.label_studio import is_label_studio, label_studio_table
from workbench.formats.nested import parse_json
from workbench.formats.rre import is_rre, rre_table
from workbench.formats.table import (
    Table,
    binary_table,
    frame_table,
    is_json,
    json_table,
    record_table,
    text_table,
)
from workbench.messages import InputError

LOG = "annotation log"

Kind = Literal["labels", "runs", "texts"]


def expand(sources: Iterable[Any]) -> Iterator[Any]:
    """Each frame, and each file once, with lists opened and a folder standing for the files in it."""
    seen: set[Path] = set()
    for source in sources:
        for one in source if isinstance(source, list | tuple | Iterator) else [source]:
            if isinstance(one, str | os.PathLike):
                if not (files := data_files(one)):
                    raise InputError(f"{one}: the folder holds no data files.")
                yield from (file for file in files if file.resolve() not in seen)
                seen.update(file.resolve() for file in files)
            elif isinstance(one, pl.DataFrame | pl.LazyFrame) or hasattr(one, "iloc"):
                yield one
            else:
                raise InputError(f"Expected a path, or a polars or pandas frame, not a {type(one).__name__}.")


def open_table(source: Any, columns: Columns | None = None) -> Table:
    """Any file or frame of labels, runs or texts, as a table."""
    if not isinstance(source, Path):
        return frame_table(source)
    return whole_table(source, lambda data: parse_table(data, source, columns))


def read_table(path: StrPath) -> Table:
    """Read CSV, TSV, JSON, JSON Lines, Parquet or xlsx with its own columns, trying no other tool's format."""
    file, name = Path(path).expanduser(), str(path)
    return whole_table(file, lambda data: binary_table(data, name, None) or text_table(decode(data, name), name, None))


def parse_table(data: bytes, path: Path, columns: Columns | None) -> Table:
    name = str(path)
    if table := binary_table(data, name, columns) or trec.regular_table(data, name):
        return table
    text = decode(data, name)
    if is_log(text):
        labels = read_log(path)
        return replace(frame_table(labels.drop("line"), name, LOG), lines=labels["line"], unit="line")
    if not is_json(text):
        return trec.trec_table(text, name) or text_table(text, name, columns)
    values, lines = parse_json(text, name)
    whole: Any = values[0] if len(values) == 1 else values
    if is_label_studio(whole):
        return label_studio_table(whole, name, columns)
    if bioasq.is_bioasq(whole):
        return bioasq.documents_table(whole, name)
    if is_rre(whole):
        return rre_table(whole, name)
    if isinstance(whole, dict) and whole and all(isinstance(docs, dict) for docs in whole.values()):
        rows = [{"query_id": q, "doc_id": d, "score": s} for q, docs in whole.items() for d, s in docs.items()]
        return record_table(rows, range(1, len(rows) + 1), name, "nested JSON", "entry")
    return json_table(values, lines, name)


def has_fixed_columns(table: Table) -> bool:
    """Whether the format itself says what each column is, so that the user's column names do not apply."""
    return table.format in (trec.QRELS, trec.RUN, LOG, bioasq.FORMAT, "RRE ratings", "nested JSON") or not any(
        table.header
    )


def kind_of(table: Table, columns: Columns | None = None) -> Kind:
    """What a table found in a folder holds."""
    if table.format in (trec.QRELS, trec.RUN, LOG):
        return "runs" if table.format == trec.RUN else "labels"
    if table.format == bioasq.FORMAT:
        # A gold file and a submission have the same fields, so only the path can tell.
        return "labels" if re.search("(?i)gold|qrels|training", table.source) else "runs"
    if len(table.header) == 2 and not any(table.header):
        return "texts"
    in_runs = Path(table.source).parent.name.lower() in ("run", "runs")
    if not any(table.header):
        ranked = len(table.header) == 4 and holds_ranks(table, 2)
        return (
            "runs"
            if in_runs or ranked or len(table.header) > 4 or _scores_not_grades(table, len(table.header) - 1)
            else "labels"
        )
    if columns and "grade" in columns:
        return "labels"

    def has(role: str) -> bool:
        return bool(table.candidates(role, columns))

    if not (has("doc_id") and (has("query_id") or has("query"))):
        graded_texts = has("query") and has("passage") and has("grade")
        return "texts" if (has("query") or has("passage")) and not graded_texts else "labels"
    names, scores = {fold(name) for name in table.header}, score_columns(table, columns)
    if in_runs and (scores or has("rank")):
        return "runs"
    graded = [i for i in table.candidates("grade", columns) if i not in scores]
    if graded or len(scores) > 1 or has("reasoning") or "judge" in names:
        return "labels"
    if scores:
        named_run = has("score") and (has("rank") or (has("system") and "model" not in names))
        return "runs" if named_run or _scores_not_grades(table, scores[0]) else "labels"
    judges = [i for i, name in enumerate(table.header) if fold(name) not in KNOWN and could_be_grades(table, i)]
    return "runs" if has("rank") and not judges else "labels"


def score_columns(table: Table, columns: Columns | None) -> list[int]:
    """The columns with a usual name for a score, else those such as `bm25_score`."""
    return table.candidates("score", columns) or [i for i, n in enumerate(table.header) if fold(n).endswith("score")]


def holds_ranks(table: Table, column: int) -> bool:
    """Whether a column of a headerless table is whole numbers that rise within each topic, from near the top."""
    rows, value = pl.DataFrame({"query": table.text(0), "value": table.numbers(column)}), pl.col("value")
    rises = (value.diff().over("query") > 0).all() & (value % 1 == 0).all(ignore_nulls=False) & (value.min() <= 1)
    return bool(rows.select(rises).item())


def _scores_not_grades(table: Table, column: int) -> bool:
    """A bare `score` may be either. Its folder tells; else grades are few values, each used often."""
    folder = Path(table.source).parent.name.lower()
    if folder.startswith(("qrels", "llm", "human", "label", "judg")):
        return False
    values = table.numbers(column).drop_nulls()
    small_and_whole = ((values % 1 == 0) & (values.abs() <= 5)).all()
    return not small_and_whole and values.n_unique() > min(11, values.len() / 2)
