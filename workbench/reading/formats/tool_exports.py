"""The JSON of three tools, whose meaning flattening alone would miss: Label Studio, Argilla 2 and RankLLM."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import repeat
from typing import Any

from workbench.messages import InputError
from workbench.reading.content import Content
from workbench.reading.table import Table, flatten, record_table

Record = dict[str, Any]
Rows = Iterator[Record]


def recognise(content: Content) -> bool:
    return _tool(content.first_record) is not None


def _tool(first: Record) -> tuple[str, Callable[[Record], Rows]] | None:
    """The format, and what makes rows of one of its records."""
    if "annotations" in first and "data" in first:
        return "Label Studio export", _annotations
    if ("responses" in first and "fields" in first) or any(key.endswith(".responses.users") for key in first):
        return "Argilla export", _responses
    return ("RankLLM results", _candidates) if "candidates" in first and "query.qid" in flatten(first) else None


def read(content: Content) -> Table:
    records, unit = content.records
    format, to_rows = _tool(content.first_record) or ("", _candidates)
    rows = []
    for line, record in records:
        try:
            rows += [(line, row) for row in to_rows(record)]
        except (KeyError, TypeError, AttributeError, ValueError):
            raise InputError(f"{content.source}, {unit} {line}: not a record of the format {format}.") from None
    table = record_table(rows, content.source, format, unit)
    if to_rows is _candidates:
        return replace(table, kind="runs", fixed=True)
    # Only what the annotators filled in can be the grade, whatever the item's own fields are called.
    fields = table.named("answer.*")
    if len(fields) > 1 and not {"grade", "criteria"}.intersection(content.columns or {}):
        raise replace(table, read_as="labels").ambiguous("grade", fields)
    return replace(table, kind="labels", columns={"grade": fields})


def _candidates(result: Record) -> Rows:
    """The order is the result. The scores may be those from before the reranking."""
    for rank, candidate in enumerate(result["candidates"], 1):
        yield {"query_id": result["query"]["qid"], "doc_id": candidate["docid"], "rank": rank}


def _annotations(task: Record) -> Rows:
    """Each annotation of a task, unless it was skipped. Where the data has no ids, the task's own stands in."""
    for annotation in task["annotations"]:
        annotator = annotation.get("completed_by")
        annotator = annotator.get("email") or annotator.get("id") if isinstance(annotator, dict) else annotator
        answer = {
            result["from_name"]: value
            for result in annotation["result"]
            for kind, value in result.get("value", {}).items()
            if kind in {"choices", "rating", "number"}
        }
        if not annotation.get("was_cancelled"):
            judge = annotator and re.sub(r"^(\d+)(\.0)?$", r"annotator-\1", annotator)
            yield {"data": task["data"], "id": task.get("id"), "judge": judge, "answer": answer}


def _responses(record: Record) -> Rows:
    """Each user's responses to a record, nested or flattened. Drafts and discarded ones are no labels."""
    nested = record.get("responses") or {}
    responses = [
        (name, response["value"], response["user_id"], response.get("status"))
        for name in nested
        for response in nested[name]
    ]
    for key, values in list(record.items()):
        if key.endswith(".responses") and values:
            states = record.pop(f"{key}.status", None) or repeat(None)
            responses += zip(
                repeat(key.removesuffix(".responses")), values, record[f"{key}.users"], states, strict=False
            )
    answers: dict[str, Record] = {}
    for question, value, user, status in responses:
        if status in (None, "submitted"):
            answers.setdefault(user, {})[question] = value
    return (record | {"judge": user, "answer": answer} for user, answer in answers.items())
