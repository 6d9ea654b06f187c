"""The JSON of three tools, whose meaning flattening alone would miss: Label Studio, Argilla 2 and RankLLM."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from workbench.messages import InputError
from workbench.reading.columns import last_part, names_given, usual_names
from workbench.reading.content import Content
from workbench.reading.table import Table, flatten, record_table

Record = dict[str, Any]

_ITEM = usual_names("query_id", "query", "doc_id", "passage", "system", "part", "system_a", "system_b")


def recognise(content: Content) -> bool:
    return _tool(content) is not None


def _tool(content: Content) -> str | None:
    first = next(iter(content.records[0]), None) if content.is_json else None
    if not isinstance(first, dict):
        return None
    if {"annotations", "data"} <= first.keys():
        return "Label Studio export"
    if {"fields", "responses"} <= first.keys() or any(key.endswith(".responses.users") for key in first):
        return "Argilla export"
    return "RankLLM results" if isinstance(first.get("query"), dict) and "candidates" in first else None


def read(content: Content) -> Table:
    name, (records, lines, _, unit) = _tool(content) or "", content.records
    to_rows = {"Label Studio export": _annotations, "Argilla export": _responses, "RankLLM results": _candidates}[name]
    wanted, rows = (
        _ITEM.union(map(last_part, names_given({**(content.columns or {}), "grade": [], "criteria": []}))),
        [],
    )
    for line, record in zip(lines, records, strict=True):
        try:
            rows += [(line, row) for row in to_rows(record, wanted)]
        except (KeyError, TypeError, AttributeError, ValueError):
            raise InputError(f"{content.source}, {unit} {line}: this is not as it should be in a {name}.") from None
    table = record_table([row for _, row in rows], [line for line, _ in rows], content.source, name, unit)
    if to_rows is _candidates and rows:
        # The order is the result. The scores are kept only if they give that very order.
        scores = table.numbers(3).cast(pl.Float32)
        is_ordered = not scores.has_nulls() and (scores.diff().filter(table.numbers(2) > 1) < 0).all()
        return replace(table, kind="runs", fixed=True, columns={} if is_ordered else {"rank": "rank"})
    # Only what the annotators filled in can be the grade.
    fields = [own for own in table.header if own.startswith("answer.")]
    return replace(table, kind="labels", columns={"grade": fields} if len(fields) == 1 else {})


def _item(fields: Record, wanted: frozenset[str]) -> Record:
    return {name: value for name, value in flatten(fields).items() if last_part(name) in wanted}


def _annotations(task: Record, wanted: frozenset[str]) -> Iterator[Record]:
    """A row for each annotation of a task. The task's id stands in for ids that its data lacks."""
    item = _item(task["data"], wanted)
    for role, others in (("query_id", ["query"]), ("doc_id", ["system", "system_a"])):
        if not usual_names(role, *others).intersection(map(last_part, item)):
            item[role] = task.get("id")
    for annotation in task["annotations"]:
        who = annotation.get("completed_by")
        who = who.get("email") or who.get("id") if isinstance(who, dict) else who
        results = [result for result in annotation["result"] if "from_name" in result]
        answer = {
            r["from_name"]: r["value"][k] for r in results for k in ("choices", "rating", "number") if k in r["value"]
        }
        if not annotation.get("was_cancelled"):
            yield item | {"judge": who and re.sub(r"^(\d+)(\.0)?$", r"annotator-\1", who), "answer": answer}


def _responses(record: Record, wanted: frozenset[str]) -> Iterator[Record]:
    """A row for each submitted response to a record, nested or flattened. Drafts and discarded ones are no labels."""
    given = record.get("responses") or {}
    for key in (key for key in record if key.endswith(".responses")):
        values, users = record[key] or [], record[f"{key}.users"] or []
        parts = zip(values, users, record.get(f"{key}.status") or [None] * len(values), strict=True)
        given[key.removesuffix(".responses")] = [
            dict(zip(("value", "user_id", "status"), one, strict=True)) for one in parts
        ]
    answers: dict[str, Record] = {}
    for question, responses in given.items():
        for one in responses:
            if one.get("status") in (None, "submitted"):
                answers.setdefault(one.get("user_id"), {})[question] = one["value"]
    item = _item(record["fields"] | (record.get("metadata") or {}) if "fields" in record else record, wanted)
    return (item | {"judge": user, "answer": answer} for user, answer in answers.items())


def _candidates(result: Record, _: frozenset[str]) -> Iterator[Record]:
    for rank, one in enumerate(result["candidates"], 1):
        yield {"query_id": result["query"]["qid"], "doc_id": one["docid"], "rank": rank, "score": one.get("score")}
