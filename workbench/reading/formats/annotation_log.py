"""The annotation log: one person's labels as JSON Lines that are only ever appended to.

Each line is the whole state of one item after a grade, a note or an undo, so the last line about an item
wins. Lines are ASCII, so that one cut short is still valid text.
"""

import json
import math
import re
from collections.abc import Mapping
from typing import Any

import polars as pl

from workbench.frames import KEY_COLUMNS
from workbench.messages import InputError, listing, note
from workbench.reading.content import Content
from workbench.reading.files import read_text
from workbench.reading.table import Table
from workbench.saving import LOG_MARK, StrPath

VERSION = 1
FORMAT = "annotation log"

Record = dict[str, Any]
Key = tuple[Any, ...]

_OPENING = '{"workbench_log":'
_COLUMNS: dict[str, type] = {
    "judge": str,
    **{column: int if column == "turn" else str for column in KEY_COLUMNS},
    "grade": float,
    "scale": str,
    "blind": bool,
    "adjudicated": bool,
    "note": str,
    "time": str,
    "seconds": float,
    "line": int,
}


def is_log(text: str) -> bool:
    """Whether this is an annotation log, even one whose only line is half-written."""
    start = text[:65536].strip("\0 \n")
    return "{" in start and (_OPENING.startswith(start) or LOG_MARK.search(start) is not None)


def recognise(content: Content) -> bool:
    return is_log(content.opening)


def read(content: Content) -> Table:
    labels = read_log(content.path)
    lines = labels.drop_in_place("line")
    return Table(content.source, FORMAT, labels.columns, labels, lines, kind="labels", fixed=True)


def read_log(path: StrPath) -> pl.DataFrame:
    """The labels that stand: for each item its last line, unless that took the grade away."""
    last: dict[Key, Record] = {}
    for record in parse_lines(read_text(path), str(path)):
        last[record["judge"], *record_key(record)] = record
    standing = sorted((r for r in last.values() if r["grade"] is not None), key=lambda r: r["line"])
    used = {column for column in KEY_COLUMNS if any(r.get(column) is not None for r in standing)}
    unused = set(KEY_COLUMNS) - (used or {"query_id", "doc_id"})
    schema = {column: kind for column, kind in _COLUMNS.items() if column not in unused}
    labels = pl.DataFrame({column: [r.get(column) for r in standing] for column in schema}, schema=schema)
    return labels.with_columns(pl.col("time").str.to_datetime("%+", time_zone="UTC", strict=False))


def record_key(record: Mapping[str, Any]) -> Key:
    """What identifies the item that a line, or a row of a frame, is about."""
    return tuple(record.get(column) for column in KEY_COLUMNS)


def parse_lines(text: str, source: str, first_line: int = 1) -> list[Record]:
    """Every whole line, with its number as `line`. The others are reported and skipped."""
    records, damaged = [], []
    for number, line in enumerate(text.split("\n"), first_line):
        if not line.strip():
            continue
        try:
            record = json.loads(line.lstrip("\ufeff\0"))
        except (ValueError, RecursionError):
            record = None
        version = record.get("workbench_log") if isinstance(record, dict) else None
        if isinstance(version, int) and version > VERSION:
            raise InputError(
                f"{source}, line {number}: this is version {version} of the annotation log, and only "
                f"version {VERSION} is known here. Upgrade judgment-workbench."
            )
        if version == VERSION and _well_formed(record):
            records.append(record | {"line": number})
        else:
            damaged.append(number)
    if damaged:
        lines = f"lines {listing(damaged)}" if len(damaged) > 1 else f"line {damaged[0]}"
        note(f"{source}, {lines}: half-written or damaged, so skipped. The other lines are read.")
    return records


def _well_formed(record: Record) -> bool:
    if not record.get("judge") or record.get("query_id") is None or "grade" not in record:
        return False
    return all(_fits(record.get(column), kind) for column, kind in _COLUMNS.items())


def _fits(value: Any, kind: type) -> bool:
    if kind in (int, float) and type(value) is int:
        return abs(value) < 2**53
    if type(value) is str and not value.isascii() and re.search("[\ud800-\udfff]", value):
        return False
    if type(value) is float and not math.isfinite(value):
        return False
    return value is None or type(value) is kind
