"""Asking the user about a file, with the exact words for each answer: a flag, an argument or `collection.toml`."""

import json
import re
import shlex
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

from workbench.frames import as_list
from workbench.messages import InputError

# Which rows hold no grade, by the values of a column: `{"Status": ["ERROR", "Rejected"]}`.
LeaveOut = Mapping[str, Any]


@dataclass(frozen=True)
class ReadingOptions:
    """What the user has said about the files that are being read, and where the user can say more."""

    encoding: str | None = None
    leave_out: LeaveOut = field(default_factory=dict)
    labels_flag: str = "--column"
    file: str | None = None
    """In a collection, the name of the file that is being read."""
    sections: Collection[str] = ()
    """The tables of `collection.toml` that already have a section for that file."""


options = ContextVar("options", default=ReadingOptions())  # noqa: B039 (it is frozen)


@contextmanager
def reading_with(**given: Any) -> Iterator[None]:
    """Set some `ReadingOptions` within this block. An empty value changes nothing."""
    token = options.set(replace(options.get(), **{name: value for name, value in given.items() if value}))
    try:
        yield
    finally:
        options.reset(token)


def ask(question: str, choices: Mapping[str, str]) -> InputError:
    """The question, then each choice with the words that pick it."""
    return InputError("\n".join([question, *(f"- {choice}: {words}" for choice, words in choices.items())]))


def in_settings(table: str, key: str, value: object) -> str:
    """The lines of `collection.toml` that say something of the file that is being read."""
    section = f"[{table}.{_literal(options.get().file)}]"
    line = f"{key if re.fullmatch('[A-Za-z_]+', key) else _literal(key)} = {_literal(value)}\n"
    if table in options.get().sections:
        return f"this line under {section} in collection.toml:\n{line}"
    return f"these lines in collection.toml:\n{section}\n{line}"


def how_to_set(argument: str, key: str, value: str | list[str], given: Mapping[str, Any], reader: str) -> str:
    """How to add `key` to what was `given` as `columns` or `leave_out`, when `reader` is labels, runs or the like."""
    if options.get().file:
        return in_settings(argument, key, value)
    call = f"wb.read_{reader}(..., {argument}={_literal({**given, key: value})})."
    if reader == "items":
        return call
    flag = (
        "--leave-out" if argument == "leave_out" else "--run-column" if reader == "runs" else options.get().labels_flag
    )
    flags = (f"{flag} {shlex.quote(f'{key}={choice}')}" for choice in as_list(value or ""))
    return f"{' '.join(flags)}, or {call}"


def _literal(value: object) -> str:
    """Texts and lists of texts are written alike in JSON, TOML and Python."""
    return json.dumps(value, ensure_ascii=False, default=list)
