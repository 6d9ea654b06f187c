"""The documents that a search suite indexes: a JSON list, JSON Lines, Elasticsearch's bulk format, or a table."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

from workbench.messages import InputError
from workbench.reading.columns import match_spelling
from workbench.reading.content import Content
from workbench.reading.documents import int_if_whole, json_values
from workbench.reading.files import read_bytes
from workbench.reading.formats import is_binary, parse_plain
from workbench.reading.table import Table
from workbench.saving import StrPath

Document = dict[str, Any]


def read_corpus(path: StrPath, *id_fields: str, fields: Sequence[str] = ()) -> dict[str, Document]:
    """The documents by the first of `id_fields` that they have, with their numbers still numbers.

    A table's header may spell `id_fields` and `fields` in another case, or with spaces.
    """
    documents: dict[str, Document] = {}
    for where, document, bulk_id in _records(path, id_fields, fields):
        doc_id = int_if_whole(next((document[name] for name in id_fields if name in document), bulk_id))
        if isinstance(doc_id, bool) or not isinstance(doc_id, str | int | float) or not str(doc_id).strip():
            raise InputError(f"{path}, {where}: the document has no {' or '.join(id_fields)} to go by.")
        if documents.setdefault(str(doc_id).strip(), document) is not document:
            raise InputError(f"{path}, {where}: an earlier document has the id {doc_id} too.")
    if not documents:
        raise InputError(f"{path}: there are no documents.")
    return documents


def _records(path: StrPath, id_fields: Sequence[str], fields: Sequence[str]) -> Iterator[tuple[str, Document, Any]]:
    """Where each document is, its fields, and the id that a bulk action gave it."""
    content = Content(Path(path), read_bytes(path), {"doc_id": id_fields, "passage": fields})
    if is_binary(content) or not content.is_json:
        yield from _rows(parse_plain(content), id_fields, fields)
        return
    records = [(f"line {line}", value) for value, line in json_values(content.text, content.source, typed=True)]
    if len(records) == 1 and isinstance(listed := records[0][1], list):
        records = [(f"record {i}", value) for i, value in enumerate(listed, 1)]
    for where, value in records:
        if not isinstance(value, dict):
            raise InputError(f"{path}, {where}: expected a JSON object of named fields.")
    if not records or _action(records[0][1]) is None:
        yield from ((*record, None) for record in records)
        return
    for (where, value), document in zip_longest(records[::2], records[1::2]):
        if (action := _action(value)) is None or document is None:
            raise InputError(f"{path}, {where}: expected an index or create action, with its document after it.")
        yield document[0], document[1], action.get("_id")


def _rows(table: Table, id_fields: Sequence[str], fields: Sequence[str]) -> Iterator[tuple[str, Document, None]]:
    field_of_column = {match_spelling(name, table.header): name for name in reversed([*id_fields, *fields])}
    header = [name if name in (*id_fields, *fields) else field_of_column.get(name, name) for name in table.header]
    if not set(header) & set(id_fields):
        raise InputError(f"{table.source}: found no column {' or '.join(id_fields)}. {table.describe_columns()}")
    for name in header:
        if name and header.count(name) > 1:
            raise table.error(f"{header.count(name)} columns are named {name}. Rename all but one.")
    header = [name or f"column {i}" for i, name in enumerate(header, 1)]
    rows = zip(*(table.text(i).to_list() for i in range(len(header))), strict=True)
    for line, row in zip(table.lines, rows, strict=True):
        yield f"{table.unit} {line}", {k: v for k, v in zip(header, row, strict=True) if v is not None}, None


def _action(value: Document) -> Document | None:
    action = value.get("index", value.get("create"))
    return action if len(value) == 1 and isinstance(action, dict) else None
