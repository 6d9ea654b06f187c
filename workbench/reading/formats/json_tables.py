"""JSON and JSON Lines of any shape, as one table.

Nested objects get dotted names, and the one list of records that has documents or grades becomes the rows. A single
object may also be a frame from pandas, `{id: text}`, or `{topic: {document: value}}` as pytrec_eval and ranx keep it.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from workbench.messages import InputError, listing
from workbench.reading.asking import ask, how_to_set
from workbench.reading.columns import KNOWN, Columns, find_header, last_part, names_given, usual_names
from workbench.reading.content import Content
from workbench.reading.table import Table, flatten, frame_table, record_table, rows_table

_QUERIES, _DOCUMENTS = usual_names("query_id", "query"), usual_names("doc_id")
_GRADES = usual_names("grade", "winner") - {"score"}


def recognise(content: Content) -> bool:
    return content.is_json


def read(content: Content) -> Table:
    given, source = content.document, content.source
    if not isinstance(given, dict):
        records, lines, name, unit = content.records
        return replace(nested_records(records, lines, source, name, unit, content.columns), by_line=unit == "line")
    if given and all(isinstance(text, str | None) and last_part(key) not in KNOWN for key, text in given.items()):
        rows = [(number, *entry) for number, entry in enumerate(given.items(), 1)]
        return rows_table(source, "JSON of texts", ["", ""], rows, "entry", kind="texts")
    if not (records := _as_records(given)):
        return topics_table(given, source, "nested JSON")
    return nested_records(records, range(1, len(records) + 1), source, "JSON", "record", content.columns)


def _as_records(given: dict[str, Any]) -> list[Any]:
    """The records in one object: as in each `orient` of pandas' `to_json`, under their ids, or the object itself."""
    values = list(given.values())
    if isinstance(given.get("data"), list) and isinstance(given.get("columns"), list):
        return [dict(zip(map(str, given["columns"]), row, strict=False)) for row in given["data"] if type(row) is list]
    if given.keys() == {"schema", "data"} and isinstance(given["data"], list):
        return given["data"]
    if not values or not all(isinstance(value, dict | list) for value in values):
        return [given]
    if all(map(_is_records, filter(None, values))):
        names = _names_in(values)
        is_keyed = names & _DOCUMENTS and not names & _QUERIES and not any(map(_is_records, _inner(values)))
        return [{"id": key, "documents": own} for key, own in given.items()] if is_keyed else [given]
    if find_header([list(given)])[1]:
        columns = {name: own if isinstance(own, dict) else dict(enumerate(own)) for name, own in given.items()}
        keys = dict.fromkeys(key for own in columns.values() for key in own)
        return [{name: own.get(key) for name, own in columns.items()} for key in keys]
    if all(isinstance(own, dict) for own in values):
        names = {last_part(name) for own in values for name in own}
        if 2 * len(names & KNOWN) > len(names) or any(_is_records(inner) for inner in values[0].values()):
            return [{"id": key} | own for key, own in given.items()]
    return [given] if any(map(_is_records, flatten(given).values())) else []


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _inner(lists: Iterable[Any]) -> list[Any]:
    return [value for own in lists if _is_records(own) for value in flatten(own[0]).values()]


def _names_in(lists: Iterable[Any]) -> set[str]:
    """The names in the first record of each list, and in the lists within that."""
    firsts = [flatten(own[0]) for own in lists if _is_records(own)]
    return {last_part(name) for first in firsts for name in first}.union(*(_names_in(one.values()) for one in firsts))


def nested_records(
    records: list[Any], lines: Iterable[int], source: str, name: str, unit: str, columns: Columns | None
) -> Table:
    """A row for each record, or for each one in its list of documents or grades, however deep that lies."""
    rows = [(line, flatten(one) if isinstance(one, dict) else one) for line, one in zip(lines, records, strict=True)]
    paths = [""]
    while path := _list_to_expand([row for _, row in rows[:1000] if isinstance(row, dict)], source, columns):
        paths.append(f"{path}.")
        rows = [(line, one) for line, row in rows for one in _expand(row, path)]
    table = record_table([row for _, row in rows], [line for line, _ in rows], source, name, unit)
    if len(paths) == 1 or _QUERIES.intersection(last_part(own) for own in table.header if own.startswith(paths[-1])):
        return table
    # In a query's list of documents, an `id` is the document's. Beside the list, it is the query's.
    ids = {"query_id": paths[-2], "doc_id": paths[-1]}
    is_votes = any(
        table.header[i].startswith(paths[-1]) for role in ("judge", "system") for i in table.candidates(role)
    )
    found = {
        role: own
        for role, path in ids.items()
        for own in (f"{path}_id", f"{path}id")
        if own in table.header and not (table.has(role) or is_votes)
    }
    return replace(table, columns=found)


def _expand(row: Any, path: str) -> list[Any]:
    if not isinstance(row, dict) or not isinstance(row.get(path), list):
        return [row]
    inner = row.pop(path)
    return [row | flatten(one, f"{path}.") if isinstance(one, dict) else one for one in inner]


def _list_to_expand(rows: list[dict[str, Any]], source: str, columns: Columns | None) -> str | None:
    """The list that the user named a column in, else the one with grades, else the one with documents."""
    lists = {path: value for row in reversed(rows) for path, value in row.items() if _is_records(value)}
    given = names_given(columns)
    # The passages that an answer drew on are its texts, and no rows.
    is_answer = any(last_part(name) in ("answer", "output", "response") for row in rows[:1] for name in row)
    wanted = [
        {last_part(name) for name in given if "." not in name},
        _GRADES,
        set() if is_answer else {*_DOCUMENTS, "score"},
    ]
    tiers = [[path for path in lists if any(f"{name}.".startswith(f"{path}.") for name in given)]]
    tiers += [[path for path in lists if _names_in([lists[path]]) & names] for names in wanted]
    found = next(filter(None, tiers), list(lists) if len(rows) == 1 and not is_answer else [])
    if len(found) > 1:
        choices = {path: how_to_set("columns", "rows", path, columns or {}, "labels") for path in found}
        raise ask(f"{source}: {listing(found)} are each a list of records. Which has the rows?", choices)
    return next(iter(found), None)


def nested_frame(frame: Any, source: str, name: str, columns: Columns | None) -> Table:
    """A frame as a table. Its structs, and its lists of them, are read as JSON's objects are."""
    frame = frame.collect() if isinstance(frame, pl.LazyFrame) else frame
    if isinstance(frame, pl.DataFrame) and any("Struct" in str(dtype) for dtype in frame.dtypes):
        return nested_records(frame.to_dicts(), range(1, frame.height + 1), source, name, "row", columns)
    return frame_table(frame, source, name)


def topics_table(topics: Mapping[Any, Any], source: str, name: str) -> Table:
    rows: list[tuple[Any, ...]] = []
    for topic, docs in topics.items():
        if isinstance(docs, list):
            raise InputError(
                f"{source}: {str(topic)[:60]!r} has a list of documents with no grades or scores, which could be the "
                'relevant ones or a ranking. Give each a number, as in {"t1": {"elm": 2, "oak": 1}}: its grade, or a '
                "score that is highest for the first."
            )
        if any(isinstance(value, Mapping | list) for value in docs.values()):
            raise InputError(
                f"{source}: {str(topic)[:60]!r} holds more than a number for each document, so it is not known which "
                "keys are topics, documents or judges. Write {topic: {document: number}} for each judge or system, "
                "or a table with query_id and doc_id."
            )
        rows += [(number, topic, *entry) for number, entry in enumerate(docs.items(), len(rows) + 1)]
    return rows_table(source, name, ["query_id", "doc_id", "score"], rows, "entry", fixed=True)
