"""JSON and JSON Lines of any shape, as one table.

Nested objects get dotted names, and the one list of records that has documents or grades becomes the rows. A single
object may also be a frame from pandas, `{id: text}`, or `{topic: {document: value}}` as pytrec_eval and ranx keep it.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from workbench.messages import InputError, listing
from workbench.reading.asking import ask, how_to_set
from workbench.reading.columns import KNOWN, Columns, find_header, last_part, names_given, usual_names
from workbench.reading.content import Content
from workbench.reading.table import Table, flatten, frame_table, record_table, rows_table

_GRADES = usual_names("grade", "winner")
_NO_DOCUMENT = usual_names("query_id", "query", "judge", "system") | {"annotations", "votes", "reviews"}


def read(content: Content) -> Table:
    document = content.document
    source = content.source
    if not isinstance(document, dict):
        records, unit = content.records
        return nested_records(records, source, "JSON Lines" if unit == "line" else "JSON", unit, content.columns)
    if all(isinstance(text, str | None) and last_part(key) not in KNOWN for key, text in document.items()):
        rows = [(number, *entry) for number, entry in enumerate(document.items(), 1)]
        return rows_table(source, "JSON of texts", ["", ""], rows, "entry", kind="texts")
    if records := _as_records(document):
        return nested_records(enumerate(records, 1), source, "JSON", "record", content.columns)
    return topics_table(document, source, "nested JSON")


def _as_records(document: dict[str, Any]) -> list[Any]:
    """The records in one object: as in each `orient` of pandas' `to_json`, under their ids, or the object itself."""
    values = document.values()
    is_header = find_header([list(document)])[1]
    if isinstance(document.get("data"), list) and isinstance(document.get("columns"), list):
        return [
            dict(zip(map(str, document["columns"]), row, strict=False)) for row in document["data"] if type(row) is list
        ]
    if all(isinstance(value, dict) for value in values):
        is_field = [last_part(name) in KNOWN or _is_records(inner) for value in values for name, inner in value.items()]
        if not is_header and 2 * sum(is_field) > len(is_field) > 1:
            return [{"id": key} | value for key, value in document.items()]
    if len(document) > 1 and all(map(_is_records, filter(None, values))):
        return [{"id": key, "documents": value} for key, value in document.items()]
    if any(map(_is_records, flatten(document).values())) or not all(isinstance(value, dict | list) for value in values):
        return [document]
    if not is_header:
        return []
    columns = {name: value if isinstance(value, dict) else dict(enumerate(value)) for name, value in document.items()}
    return [{name: value.get(key) for name, value in columns.items()} for key in max(columns.values(), key=len)]


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(one, dict) for one in value[:1])


def _names_in(records: list[Any]) -> set[str]:
    """The names in the first of some records, and in the lists within that."""
    first = flatten(records[0])
    return set(map(last_part, first)).union(*map(_names_in, filter(_is_records, first.values())))


def nested_records(
    records: Iterable[tuple[int, Any]], source: str, format: str, unit: str, columns: Columns | None = None
) -> Table:
    """A row for each record, or for each one in its list of documents or grades, however deep that lies."""
    outer_prefix = ""
    inner_prefix = ""
    rows = list(records)
    while path := _list_to_expand(
        [flatten(record) for _, record in rows[:100] if isinstance(record, dict)], inner_prefix, source, columns
    ):
        outer_prefix = inner_prefix
        inner_prefix = f"{path}."
        rows = [(line, row) for line, record in rows for row in _expand(record, path)]
    table = record_table(rows, source, format, unit)
    names = map(last_part, [inner_prefix[:-1], *(name for name in table.names if name.startswith(inner_prefix))])
    if not inner_prefix or _NO_DOCUMENT.intersection(names):
        return table
    # In a query's list of documents, an `id` is the document's. Beside the list, it is the query's.
    roles = {f"{outer_prefix}id": "query_id", f"{inner_prefix}id": "doc_id", f"{inner_prefix}_id": "doc_id"}
    return replace(
        table, columns={role: column for column, role in roles.items() if column in table.names and not table.has(role)}
    )


def _expand(record: Any, path: str) -> list[Any]:
    row = flatten(record) if isinstance(record, dict) else {}
    if not isinstance(inner := row.pop(path, None), list):
        return [record]
    for name in ("score", "rank"):  # A score or rank beside the list belongs to the parent record, not to its rows.
        row.pop(re.sub(r"[^.]*$", name, path, count=1), None)
    return [row | flatten(element, f"{path}.") if isinstance(element, dict) else element for element in inner]


def _list_to_expand(rows: list[dict[str, Any]], prefix: str, source: str, columns: Columns | None) -> str | None:
    """The list that the user named, else the one with grades, documents or hits, else the only one of a whole file."""
    lists = {
        path: value for row in rows for path, value in row.items() if path.startswith(prefix) and _is_records(value)
    }
    # In a record of an answer, a list of passages is context. It is not expanded into rows.
    is_answer = any(last_part(name) in {"answer", "output", "response", "winner"} for row in rows for name in row)
    wanted = _GRADES - {"score"} if is_answer else _GRADES | usual_names("doc_id")
    candidates = (
        [path for path in lists if any(f"{name}.".startswith(f"{path}.") for name in names_given(columns))]
        or [path for path, records in lists.items() if _names_in(records) & wanted]
        or [path for path in lists if (len(rows) == 1 or last_part(path) in ("hits", "results")) and not is_answer]
    )
    if len(candidates) > 1:
        choices = {path: how_to_set("columns", "rows", path, columns or {}, "labels") for path in candidates}
        raise ask(f"{source}: {listing(candidates)} are each a list of records. Which has the rows?", choices)
    return next(iter(candidates), None)


def nested_frame(frame: Any, source: str, format: str, columns: Columns | None) -> Table:
    """A frame as a table. Its structs, and its lists of them, are read as JSON's objects are."""
    frame = frame.collect() if isinstance(frame, pl.LazyFrame) else frame
    if isinstance(frame, pl.DataFrame) and "Struct" in str(frame.dtypes):
        return nested_records(enumerate(frame.to_dicts(), 1), source, format, "row", columns)
    return frame_table(frame, source, format)


def topics_table(topics: Mapping[Any, Any], source: str, format: str) -> Table:
    for topic, docs in topics.items():
        if isinstance(docs, list) or any(isinstance(value, Mapping | list) for value in docs.values()):
            raise InputError(
                f"{source}: {str(topic)[:60]!r} has no number for each document, so it is not known which keys are "
                'topics, documents or judges, nor what a list means. Write {"t1": {"elm": 2, "oak": 1}} for each judge '
                "or system, with grades or scores. Or write a table with query_id and doc_id."
            )
    rows = [(n, topic, *entry) for n, topic in enumerate(topics, 1) for entry in topics[topic].items()]
    return rows_table(source, format, ["query_id", "doc_id", "score"], rows, "topic", fixed=True)
