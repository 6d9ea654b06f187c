"""The exact words that settle a question about a file, for where the user is: Python, a command or a collection."""

import json
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from workbench.messages import InputError, listing


@dataclass(frozen=True)
class _Place:
    files: Mapping[str, str] | None = None
    """In a collection, each file's name there, by its path."""
    labels_flag: str = "--column"


_ELSEWHERE = _Place()
_place = ContextVar("place", default=_ELSEWHERE)


@contextmanager
def advising(files: Mapping[str, str] | None = None, labels_flag: str = "--column") -> Iterator[None]:
    """Within this block, give advice for a collection of these `files`, or for a command with this flag."""
    token = _place.set(_Place(files, labels_flag))
    try:
        yield
    finally:
        _place.reset(token)


def in_settings(table: str, source: str, key: str, value: object) -> str:
    """Lines for one file, which may be pasted at the end of `collection.toml`."""
    name = (_place.get().files or {}).get(source, source)
    return f"these lines in collection.toml:\n[{table}.{_toml(name)}]\n{key} = {_toml(value)}\n"


def how_to_name(source: str, role: str, names: str | list[str] = "NAME", of: str = "labels") -> str:
    """How to say which column plays a role. It ends a sentence."""
    place = _place.get()
    if place.files is not None:
        return in_settings("columns", source, role, names)
    flag = "--run-column" if of == "runs" else place.labels_flag
    flags = " ".join(
        f"{flag} {shlex.quote(f'{role}={name}')}" for name in ([names] if isinstance(names, str) else names)
    )
    return f"{flags}, or wb.read_{of}(..., columns={_toml({role: names})})."


def grade_field(source: str, what: str, fields: list[str], named: list[str]) -> str:
    """Which of an annotation tool's fields holds the grade: the one that the user named, or the only one."""
    chosen = named or fields
    if len(chosen) > 1 or chosen[0] not in fields:
        raise InputError(
            f"{source}: which {what} holds the grade? It has {listing(fields, 30)}. "
            f"Name one with {how_to_name(source, 'grade', fields[0])}"
        )
    return chosen[0]


def how_to_decode(source: str) -> str:
    if _place.get().files is not None:
        return f"--encoding NAME, or {in_settings('files', source, 'encoding', 'NAME')}"
    return '--encoding NAME, or encoding="NAME" in Python.'


def how_to_resolve(rules: str) -> str:
    """How to choose among duplicates."""
    if _place.get().files is not None:
        return f'Say which to keep ({rules}) with this line at the top of collection.toml:\nduplicates = "max"\n'
    return f"Say which to keep with duplicates= or --duplicates: {rules}."


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
