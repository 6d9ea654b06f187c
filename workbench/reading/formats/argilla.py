"""Argilla 2's records: `fields`, `metadata`, and for each question the users' `responses`; nested or flattened."""

from typing import Any

from workbench.messages import InputError, count, note
from workbench.reading.advice import grade_field
from workbench.reading.columns import TIERS, fold, names_given
from workbench.reading.content import Content
from workbench.reading.table import Table, record_table

_ROLES = ("query_id", "query", "doc_id", "passage")


def recognise(content: Content) -> bool:
    first = next(iter(_records(content)), None)
    if not isinstance(first, dict):
        return False
    return {"fields", "responses"} <= first.keys() or any(key.endswith(".responses.users") for key in first)


def read(content: Content) -> Table:
    source, wanted, answers = content.source, names_given(content.columns, "grade"), []
    for number, record in enumerate(_records(content), 1):
        try:
            item = _item(record, content)
            answers += [(number, item, question, one) for question, own in _responses(record).items() for one in own]
        except (KeyError, TypeError, AttributeError, ValueError):
            raise InputError(f"{source}, record {number}: its responses are not as Argilla writes them.") from None
    questions = list(dict.fromkeys(question for _, _, question, _ in answers))
    if not questions:
        raise InputError(f"{source}: no record has a response.")
    chosen = grade_field(source, "Argilla question", questions, wanted)
    given = [(number, item, one) for number, item, question, one in answers if question == chosen]
    kept = [(number, item, one) for number, item, one in given if one["status"] in (None, "submitted")]
    if len(kept) < len(given):
        note(f"{source}: left out {count(len(given) - len(kept), 'response')} marked as draft or discarded.")
    name = chosen if wanted else "grade"
    rows = [item | {"judge": one["user_id"], name: one["value"]} for _, item, one in kept]
    return record_table(rows, (number for number, _, _ in kept), source, "Argilla export", "record")


def _records(content: Content) -> list[Any]:
    return content.document if isinstance(content.document, list) else [content.document]


def _item(record: dict[str, Any], content: Content) -> dict[str, Any]:
    """The ids and texts, from the fields and the metadata."""
    given = (record["fields"] | (record.get("metadata") or {})) if "fields" in record else record
    named = [name for role in _ROLES for name in names_given(content.columns, role)]
    return {k: v for k, v in given.items() if k in named or any(fold(k) in t for role in _ROLES for t in TIERS[role])}


def _responses(record: dict[str, Any]) -> dict[str, list[dict[str, Any]]]:
    """For each question, each response's `value`, `user_id` and `status`."""
    if "fields" in record:
        return {
            question: [{key: one.get(key) for key in ("value", "user_id", "status")} for one in own]
            for question, own in (record["responses"] or {}).items()
        }
    found = {}
    for question in (key.removesuffix(".responses") for key in record if key.endswith(".responses")):
        values, users = (record[f"{question}.responses{end}"] or [] for end in ("", ".users"))
        states = record.get(f"{question}.responses.status") or [None] * len(values)
        found[question] = [
            {"value": value, "user_id": user, "status": status}
            for value, user, status in zip(values, users, states, strict=True)
        ]
    return found
