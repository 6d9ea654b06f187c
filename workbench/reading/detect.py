"""From whatever the user hands over to tables: files, folders, frames and the objects of other libraries.

Objects are known by their shape, so no other library is imported.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from numbers import Number
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from workbench.frames import PAIR
from workbench.messages import InputError, choose
from workbench.reading import formats
from workbench.reading.asking import options
from workbench.reading.columns import TIERS, Columns, find_header
from workbench.reading.content import Content
from workbench.reading.files import data_files, read_bytes
from workbench.reading.formats import trec
from workbench.reading.formats.json_tables import nested_frame, nested_records, topics_table
from workbench.reading.table import Table, flatten, rows_table
from workbench.saving import StrPath

# The third of three fields with no header is a grade, a score or a rank.
THREE_FIELDS = [*PAIR, "column3.score"]
ADD_HEADER = "Add a first line that names the columns, such as query_id, doc_id, and grade, score or rank."


class Named(NamedTuple):
    """A source whose judge or system has this name."""

    name: str
    source: Any


def expand(sources: Iterable[Any]) -> Iterator[Any]:
    """Each file once, each frame, and each object as a table. Lists are opened, and a folder stands for its files."""
    seen: set[Path] = set()
    for source in chain.from_iterable(map(_unpack, sources)):
        if not isinstance(source, str | os.PathLike):
            yield source
            continue
        if not (files := data_files(source)):
            raise InputError(f"{source}: the folder holds no data files.")
        yield from (file for file in files if file.resolve() not in seen)
        seen.update(file.resolve() for file in files)


def open_table(source: Any, columns: Columns | None = None) -> Table:
    """One of the things that `expand` gives, as a table."""
    if isinstance(source, Named):
        table = open_table(source.source, columns)
        return replace(table, name=source.name, source=source.name if table.format == "frame" else table.source)
    if isinstance(source, Path):
        table = formats.parse(Content(source, read_bytes(source), columns))
    else:
        table = source if isinstance(source, Table) else nested_frame(source, "the frame", "frame", columns)
    return with_options(table, columns)


def with_options(table: Table, columns: Columns | None) -> Table:
    """The table with a header, and with what the user said of its columns and rows."""
    given = {choose(role, TIERS, "column role"): names for role, names in (columns or {}).items()}
    table = table if any(table.header) else _name_fields(table)
    return replace(table, columns={**table.columns, **given}, leave_out={**table.leave_out, **options.get().leave_out})


def _name_fields(table: Table) -> Table:
    """Name the columns of a headerless table by how many it has. Ids with spaces show that the guess is wrong."""
    width = len(table.header)
    if width <= 2:
        return replace(table, kind="texts")
    header = THREE_FIELDS
    kind = "" if table.numbers(2).count() else "labels"
    if width == 4 and table.text(1).is_in(["0", "Q0"]).all():
        header = trec.FIELDS[trec.QRELS].split()
        kind = "labels"
    elif width == 4 and 2 * (table.numbers(2).diff() == 1).sum() >= len(table.lines) - 1:
        header = [*PAIR, "rank", "score"]
        kind = "runs"
    elif width == 6 and (table.numbers(3) % 1 == 0).all(ignore_nulls=False):
        header = trec.FIELDS[trec.RUN].split()
        kind = "runs"
    elif width != 3:
        raise InputError(f"{table.at(table.lines[0])}: {width} fields and no header, and not TREC's. {ADD_HEADER}")
    table = replace(table, header=header, kind=kind, fixed=True)
    for name in [] if table.plain else PAIR:
        problem = f"the file has no header, and {{}} does not look like an id. {ADD_HEADER}"
        table.refuse(table.text(name).str.contains(r"\s"), name, problem)
    return table


def read_table(path: StrPath) -> Table:
    """Read CSV, TSV, JSON, JSON Lines, Parquet or xlsx with its own columns, trying no other tool's format."""
    return formats.parse_plain(Content(Path(path), read_bytes(path)))


def _unpack(source: Any) -> Iterator[Any]:
    """Each path, frame, table or `Named` in a source, which may be a list of further ones."""
    if isinstance(source, str | os.PathLike | pl.DataFrame | pl.LazyFrame | Table) or hasattr(source, "iloc"):
        yield source
    elif isinstance(source, Mapping):
        yield from _unpack_mapping(source)
    elif hasattr(source, "to_dict") and (hasattr(source, "qrels") or hasattr(source, "run")):  # ranx
        table = topics_table(source.to_dict(), "the object", "frame")
        yield Named(source.name, table) if getattr(source, "name", None) else table
    elif hasattr(source, "with_format") and hasattr(source, "num_rows"):  # A Hugging Face dataset.
        yield pl.DataFrame(source.with_format("arrow")[:])
    elif hasattr(source, "__arrow_c_stream__"):
        yield pl.DataFrame(source)
    elif isinstance(source, Iterable) and not isinstance(source, bytes):
        yield from _unpack_rows(list(source))
    else:
        raise InputError(
            f"Expected a path, a frame, a dict of topics or some rows, not a {type(source).__name__}. If it is a "
            "collection, pass its .labels or .runs. If it is from ir_datasets, pass its qrels_iter()."
        )


def _unpack_mapping(mapping: Mapping[Any, Any]) -> Iterator[Any]:
    """`{topic: {document: value}}`, `{column: values}`, or `{name: any source}`."""
    values = list(mapping.values())
    if _is_header(mapping) and not any(isinstance(value, Mapping) for value in values):
        try:
            yield pl.DataFrame(dict(mapping), strict=False)
        except (pl.exceptions.PolarsError, TypeError, ValueError) as error:
            raise InputError(f"The dict's columns do not make a table: {str(error).splitlines()[0]}") from None
    elif values and all(map(_holds_values, values)):
        yield topics_table(mapping, "the dict", "frame")
    else:
        yield from (Named(str(name), expanded) for name, source in mapping.items() for expanded in expand([source]))


def _unpack_rows(rows: list[Any]) -> Iterator[Any]:
    """Named tuples as ir_datasets and ir_measures give them, dicts, plain tuples; or further sources."""
    first: Any = next(iter(rows), None)
    if isinstance(first, Mapping) and _is_header(flatten(first)):
        yield nested_records(enumerate(rows, 1), "the rows", "frame", "row")
    elif hasattr(first, "_fields") or (isinstance(first, tuple | list) and any(isinstance(v, Number) for v in first)):
        for number, row in enumerate(rows, 1):
            if not isinstance(row, tuple | list) or len(row) != len(first):
                raise InputError(f"The rows, row {number}: expected {len(first)} values, as in the first.")
        header = getattr(first, "_fields", [""] * len(first))
        yield rows_table("the rows", "frame", header, [(n, *row) for n, row in enumerate(rows, 1)], "row")
    else:
        yield from chain.from_iterable(map(_unpack, rows))


def _is_header(names: Iterable[Any]) -> bool:
    return find_header([list(map(str, names))])[1] > 0


def _holds_values(docs: Any) -> bool:
    """Whether this is a dict or a list of texts and numbers, and no further source."""
    values = docs.values() if isinstance(docs, Mapping) else docs
    return isinstance(docs, Mapping | list) and all(
        isinstance(value, str | Number | None) or getattr(value, "shape", None) == () for value in values
    )
