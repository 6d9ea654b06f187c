"""From whatever the user hands over to tables: files, folders, frames and the objects of other libraries.

Objects are known by their shape, so no other library is imported.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, is_dataclass, replace
from itertools import chain
from numbers import Number
from pathlib import Path
from typing import Any

import polars as pl

from workbench.messages import InputError, choose, count
from workbench.reading import formats
from workbench.reading.asking import options
from workbench.reading.columns import ROLES, Columns, find_header
from workbench.reading.content import Content
from workbench.reading.files import data_files, read_bytes
from workbench.reading.formats.json_tables import nested_frame, nested_records, topics_table
from workbench.reading.table import Table, flatten, rows_table
from workbench.saving import StrPath


@dataclass(frozen=True)
class Named:
    """A source whose judge or system has this name."""

    name: str
    source: Any


def expand(sources: Iterable[Any]) -> Iterator[Any]:
    """Each file once, each frame, and each object as a table. Lists are opened, and a folder stands for its files."""
    seen: set[Path] = set()
    for one in chain.from_iterable(map(_unpack, sources)):
        if not isinstance(one, str | os.PathLike):
            yield one
            continue
        if not (files := data_files(one)):
            raise InputError(f"{one}: the folder holds no data files.")
        yield from (file for file in files if file.resolve() not in seen)
        seen.update(file.resolve() for file in files)


def open_table(source: Any, columns: Columns | None = None) -> Table:
    """One of the things that `expand` gives, as a table."""
    if isinstance(source, Named):
        files = list(expand([source.source]))
        if len(files) != 1:
            raise InputError(f"{source.name} names {count(len(files), 'source')}. Give each a name of its own.")
        table = open_table(files[0], columns)
        return replace(table, name=source.name, source=table.source if isinstance(files[0], Path) else source.name)
    if isinstance(source, Path):
        table = formats.parse(Content(source, read_bytes(source), columns))
    elif isinstance(source, list):
        table = nested_records(source, range(1, len(source) + 1), "the rows", "frame", "row", columns)
    else:
        table = source if isinstance(source, Table) else nested_frame(source, "the frame", "frame", columns)
    return with_options(table, columns)


def with_options(table: Table, columns: Columns | None) -> Table:
    """The table with what the user said of its columns and rows."""
    given = {choose(role, ROLES, "column role"): names for role, names in (columns or {}).items()}
    return replace(table, columns={**table.columns, **given}, leave_out={**table.leave_out, **options.get().leave_out})


def read_table(path: StrPath) -> Table:
    """Read CSV, TSV, JSON, JSON Lines, Parquet or xlsx with its own columns, trying no other tool's format."""
    return formats.parse_plain(Content(Path(path), read_bytes(Path(path).expanduser())))


def _unpack(source: Any) -> Iterator[Any]:
    """Each path, frame, table, list of records or `Named` in a source, which may be a list of further ones."""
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
        hint = " Pass its qrels_iter() or scoreddocs_iter()." if hasattr(source, "qrels_iter") else ""
        raise InputError(
            f"Expected a path, a frame, a dict of topics or some rows, not a {type(source).__name__}.{hint}"
        )


def _unpack_mapping(given: Mapping[Any, Any]) -> Iterator[Any]:
    """`{topic: {document: value}}`, `{column: values}`, or `{name: any source}`."""
    values = list(given.values())
    if values and all(isinstance(docs, Mapping) and all(map(_is_value, docs.values())) for docs in values):
        yield topics_table(given, "the dict", "frame")
    elif _is_header(given):
        try:
            yield pl.DataFrame(dict(given), strict=False)
        except (pl.exceptions.PolarsError, TypeError, ValueError) as error:
            raise InputError(f"The dict's columns do not make a table: {str(error).splitlines()[0]}") from None
    elif any(isinstance(value, list) and value and _is_value(value[0]) for value in values):
        raise InputError("A dict of lists has no grades or scores. Give {topic: {document: value}}.")
    else:
        yield from (Named(str(name), source) for name, source in given.items())


def _unpack_rows(rows: list[Any]) -> Iterator[Any]:
    """Named tuples as ir_datasets and ir_measures give them, dicts, dataclasses, plain tuples; or further sources."""
    first: Any = next(iter(rows), None)
    if (
        is_dataclass(first)
        and _is_header(first.__dataclass_fields__)
        and not isinstance(first, Table)
        and not hasattr(first, "labels")
    ):
        yield list(map(asdict, rows))
    elif isinstance(first, Mapping) and _is_header(flatten(first)) and any(map(_is_value, flatten(first).values())):
        yield rows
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


def _is_value(value: Any) -> bool:
    return value is None or isinstance(value, str | Number) or getattr(value, "shape", None) == ()
