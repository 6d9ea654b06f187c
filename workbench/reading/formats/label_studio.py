"""Label Studio's JSON export: a list of tasks, each with its `data` and its `annotations`."""

import re
from typing import Any

from workbench.messages import InputError
from workbench.reading.advice import grade_field
from workbench.reading.columns import TIERS, Columns, fold, names_given
from workbench.reading.content import Content
from workbench.reading.table import Table, record_table

_VALUES = ("choices", "rating", "number")


def recognise(content: Content) -> bool:
    value = content.document
    tasks = value if isinstance(value, list) else [value]
    return bool(tasks) and all(isinstance(task, dict) and {"annotations", "data"} <= task.keys() for task in tasks)


def read(content: Content) -> Table:
    """A row per annotation, with one field as the grade. A task's id stands in for ids that its data lacks."""
    value, source, columns = content.document, content.source, content.columns
    answers = []
    for number, task in enumerate(value if isinstance(value, list) else [value], 1):
        try:
            answers += [
                (number, _item(task, number, columns) | {"judge": _annotator(annotation)}, _fields(annotation))
                for annotation in task["annotations"]
                if not annotation.get("was_cancelled")
            ]
        except (KeyError, TypeError, AttributeError):
            raise InputError(f"{source}, task {number}: its annotations are not as Label Studio writes them.") from None
    fields = list(dict.fromkeys(field for _, _, given in answers for field in given))
    if not fields:
        raise InputError(f"{source}: no task has a choice, a rating or a number.")
    wanted = names_given(columns, "grade")
    chosen = grade_field(source, "Label Studio field", fields, wanted)
    name = chosen if wanted else "grade"
    rows = [(number, item | {name: given[chosen]}) for number, item, given in answers if chosen in given]
    return record_table([row for _, row in rows], (n for n, _ in rows), source, "Label Studio export", "task")


def _item(task: dict[str, Any], number: int, columns: Columns | None) -> dict[str, Any]:
    def keys(role: str) -> list[str]:
        usual = [key for key in task["data"] if any(fold(key) in tier for tier in TIERS[role])]
        return [key for key in names_given(columns, role) if key in task["data"]] or usual

    item = {key: task["data"][key] for role in ("query_id", "query", "doc_id", "passage") for key in keys(role)}
    if not keys("query_id") and not keys("query"):
        item["query_id"] = task.get("id", str(number))
    if not keys("doc_id"):
        item["doc_id"] = task.get("id", str(number))
    return item


def _annotator(annotation: dict[str, Any]) -> str | None:
    who = annotation.get("completed_by")
    if isinstance(who, dict):
        who = who.get("email") or who.get("id")
    number = re.fullmatch(r"(\d+)(\.0)?", who) if isinstance(who, str) else None
    return f"annotator-{number[1]}" if number else who


def _fields(annotation: dict[str, Any]) -> dict[str, Any]:
    results = [result for result in annotation["result"] if "from_name" in result]
    return {r["from_name"]: r["value"][kind] for r in results for kind in _VALUES if kind in r["value"]}
