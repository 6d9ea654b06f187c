"""One JSON object: `{topic: {document: value}}` as pytrec_eval and ranx keep it, `{id: text}`, or pandas' frame."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from workbench.messages import InputError
from workbench.reading.columns import KNOWN, TIERS, find_header, fold
from workbench.reading.content import Content
from workbench.reading.table import Table, record_table, rows_table

_FIELDS = KNOWN.union(*TIERS["description"], *TIERS["narrative"])


def recognise(content: Content) -> bool:
    """Any one object that is not simply a record, with a value for each of its fields."""
    given = content.document
    if not isinstance(given, dict) or not given:
        return False
    nested = [isinstance(value, dict | list) for value in given.values()]
    return all(nested) or (not any(nested) and not any(fold(key) in KNOWN for key in given))


def read(content: Content) -> Table:
    given, source = content.document, content.source
    if all(value is None or isinstance(value, str) for value in given.values()):
        rows = [(number, key, text) for number, (key, text) in enumerate(given.items(), 1)]
        return replace(rows_table(source, "JSON of texts", ["", ""], rows, "entry"), kind="texts")
    if (records := _pandas_records(given)) is not None:
        return record_table(records, range(1, len(records) + 1), source, "JSON", "record")
    return nested_table(given, source)


def nested_table(topics: Mapping[Any, Any], source: str) -> Table:
    rows: list[tuple[Any, ...]] = []
    for topic, docs in topics.items():
        if isinstance(docs, list) and not any(isinstance(doc, Mapping | list) for doc in docs):
            raise InputError(
                f"{source}: {str(topic)[:60]!r} has a list of documents with no grades or scores, which could be the "
                'relevant ones or a ranking. Give each a number, as in {"t1": {"elm": 2, "oak": 1}}: its grade, or a '
                "score that is highest for the first."
            )
        if not isinstance(docs, Mapping) or any(isinstance(value, Mapping | list) for value in docs.values()):
            raise InputError(
                f"{source}: {str(topic)[:60]!r} holds more than a number for each document, so it is not known which "
                "keys are topics, documents or judges. Write {topic: {document: number}} for each judge or system, "
                "or a table with query_id and doc_id."
            )
        rows += [(number, topic, doc, value) for number, (doc, value) in enumerate(docs.items(), len(rows) + 1)]
    return replace(rows_table(source, "nested JSON", ["query_id", "doc_id", "score"], rows, "entry"), fixed=True)


def _pandas_records(given: dict[str, Any]) -> list[Any] | None:
    """The rows, if the keys are names of columns, as in each `orient` of `DataFrame.to_json`."""
    if isinstance(given.get("data"), list) and isinstance(given.get("columns"), list):
        rows = [row if isinstance(row, list) else [] for row in given["data"]]
        return [dict(zip(map(str, given["columns"]), row, strict=False)) for row in rows]
    if given.keys() == {"schema", "data"} and isinstance(given["data"], list):
        return given["data"]
    if find_header([list(given)])[1]:
        columns = {name: own if isinstance(own, dict) else dict(enumerate(own)) for name, own in given.items()}
        keys = dict.fromkeys(key for own in columns.values() for key in own)
        return [{name: own.get(key) for name, own in columns.items()} for key in keys]
    fields = {fold(name) for own in given.values() if isinstance(own, dict) for name in own}
    if all(isinstance(own, dict) for own in given.values()) and len(fields & _FIELDS) > len(fields) / 2:
        return [{"id": key} | own for key, own in given.items()]
    return None
