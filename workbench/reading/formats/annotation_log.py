"""The annotation log: one person's labels as JSON Lines that are only ever appended to.

Each line is the whole state of one label after a grade, a note or an undo. Lines are ASCII, so that one cut short is
still valid text.

    workbench_log                               the format's version, 2
    judge, query_id, doc_id                     the annotator and the item
    system, turn, part, system_a, system_b      the rest of the item's key, where they apply
    criterion, grade, scale, relevant_from      the label; a null grade is none
    action, note, time, seconds                 `grade`, `note` or `undo`; when, in UTC; how long it took
    picked, probability, pool_size, priority    how the item was picked, as `workbench.items` explains
    blind, adjudicated, campaign, source        how, and for which campaign, it was graded
    text_hash                                   the item's own texts, as they were read

Version 1 has no `criterion`, no picking, no `campaign` and no `text_hash`. New grades from a kept queue of that time
are chosen, until it is renewed.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import Any

import polars as pl

from workbench.frames import KEY_COLUMNS, label_key
from workbench.items import PICKING, mark_chosen
from workbench.messages import InputError, listing, note
from workbench.reading.content import Content
from workbench.reading.documents import read_toml
from workbench.reading.files import read_text
from workbench.reading.table import Table
from workbench.saving import LOG_MARK, StrPath

VERSION = 2
FORMAT = "annotation log"

Record = dict[str, Any]
Key = tuple[Any, ...]

# What tells one of a person's labels from another.
KEY = pl.Schema(dict.fromkeys((*KEY_COLUMNS, "criterion"), str) | {"turn": int})
_OPTIONAL = {
    "action": str,
    "source": str,
    "system": str,
    "relevant_from": float,
    "campaign": str,
    "text_hash": str,
    **PICKING.to_python(),
}
_STATE = {"grade": float, "scale": str, "blind": bool, "adjudicated": bool, "note": str, "time": str, "seconds": float}
_TYPES: dict[str, Any] = {"judge": str, **KEY.to_python(), **_STATE, **_OPTIONAL}
FIELDS = pl.Schema({**_TYPES, "line": int})
by_time = itemgetter("time", "line")


def is_log(text: str) -> bool:
    """Whether this is an annotation log, even one whose only line is half-written."""
    start = text[:65536].strip("\0 \n")
    return "{" in start and ('{"workbench_log":'.startswith(start) or LOG_MARK.search(start) is not None)


def recognise(content: Content) -> bool:
    return is_log(content.opening)


def read(content: Content) -> Table:
    labels = read_log(content.path)
    lines = labels.drop_in_place("line")
    return Table(content.source, FORMAT, labels.columns, labels, lines, kind="labels", fixed=True)


def read_log(path: StrPath) -> pl.DataFrame:
    """The labels that stand in a log."""
    histories = defaultdict(list)
    for line in sorted(parse_lines(read_text(path), str(path)), key=by_time):
        histories[line["judge"], record_key(line)].append(line)
    return current_labels(histories.values(), Path(path))


def current_state(history: Sequence[Record]) -> Record:
    """The state of one label, from its lines in order of time.

    Take the last line of each campaign. Of those, the latest with a grade counts. A note changes no grade. Grading an
    item again does not change how it was picked, unless it has been drawn at random since.
    """
    if len(history) < 2:
        return dict(*history)
    grade_lines = [history[0], *(line for line in history if line.get("action") != "note")]
    last_per_campaign = {line.get("campaign"): line for line in grade_lines}.values()
    current = max(last_per_campaign, key=lambda line: (line["grade"] is not None, by_time(line)))
    # A line with no grade says nothing about how the item was picked.
    same_text = [
        line for line in grade_lines if line["grade"] is not None and line.get("text_hash") == current.get("text_hash")
    ]
    picked = next((line for line in reversed(same_text) if line.get("picked") == "drawn"), [*same_text, current][0])
    latest = {name: history[-1].get(name) for name in ("note", "time", "line")}
    return current | latest | {name: picked.get(name) for name in PICKING}


def current_labels(histories: Iterable[Sequence[Record]], log: Path) -> pl.DataFrame:
    """The grades that stand, in the order of the log, with the columns that they use."""
    records = [record for record in map(current_state, histories) if record.get("grade") is not None]
    _mark_old_choices(records, log)
    labels = pl.DataFrame(records, FIELDS).sort("line")
    unused = [name for name in (*KEY, *_OPTIONAL) if not labels[name].count() and name != "query_id"]
    return labels.drop("action", *unused).with_columns(
        pl.col("time").str.to_datetime("%+", time_zone="UTC", strict=False)
    )


def _mark_old_choices(records: list[Record], log: Path) -> None:
    """Mark version 1 labels as chosen if they are in a saved queue. Their lines do not say how they were picked.

    The annotator is assumed to have worked through the longest start of the queue in which half of the items have
    grades. Grades further on are from a random sample.
    """
    for path in log.parent.glob(f"queues/{log.stem}.????????.toml"):
        queue = read_old_queue(path)
        unmarked = {record_key(record): record for record in records if not record.get("picked")}
        graded = [(position, unmarked[key]) for position, key in enumerate(full_key(queue).rows()) if key in unmarked]
        while graded and graded[-1][0] >= 2 * len(graded):
            graded.pop()
        for _, record in graded:
            record.update(picked="chosen", pool_size=queue["pool_size"][0])


@cache
def read_old_queue(path: Path) -> pl.DataFrame:
    """A kept queue of version 1, which has a list for each column of the key. No release writes such files now."""
    stored = read_toml(path)
    try:
        items = pl.DataFrame({name: stored[name] for name in KEY if name in stored}).select(pl.all().replace("", None))
        is_whole_pool = stored["kind"].startswith("most disputed")
        return mark_chosen(items).with_columns(pool_size=pl.when(is_whole_pool).then(items.height))
    except (KeyError, TypeError, pl.exceptions.PolarsError):
        raise InputError(f"{path}: this queue is damaged. Delete it. No grade is in it.") from None


def record_key(record: Mapping[str, Any]) -> Key:
    """What identifies the label that a line, or a row of a frame, is about."""
    return tuple(map(record.get, KEY))


def full_key(frame: pl.DataFrame) -> pl.DataFrame:
    """Each row's `record_key`."""
    return pl.concat([KEY.to_frame(), frame.select(label_key(frame))], how="diagonal_relaxed").cast(KEY)


def log_line(record: Mapping[str, Any]) -> str:
    """A label as a line. Fields that a log does not have are left out."""
    fields = {name: record.get(name) for name in _TYPES if name in _STATE or record.get(name) is not None}
    return json.dumps({"workbench_log": VERSION, **fields}, allow_nan=False) + "\n"


def parse_lines(text: str, source: str, first_line: int = 1) -> list[Record]:
    """Every whole line, with its number as `line`. The others are reported and skipped."""
    records = []
    damaged = []
    for number, line in enumerate(text.split("\n"), first_line):
        if line.startswith("<<<<<<<"):
            note(f"{source} has git's conflict markers. The later grade of both sides counts. Delete them.")
        if not line.strip() or line.startswith(("<<<<<<<", "|||||||", "=======", ">>>>>>>")):
            continue
        try:
            record = json.loads(line.lstrip("\ufeff\0"))
        except (ValueError, RecursionError):
            record = None
        version = record.get("workbench_log") if isinstance(record, dict) else None
        if isinstance(version, int) and version > VERSION:
            raise InputError(f"{source}, line {number}: this is version {version} of the log. Upgrade to read it.")
        if version in (1, 2) and _is_well_formed(record):
            records.append(record | {"line": number, "time": record.get("time") or ""})
        else:
            damaged.append(number)
    if damaged:
        lines = f"lines {listing(damaged)}" if len(damaged) > 1 else f"line {damaged[0]}"
        note(f"{source}, {lines}: half-written or damaged, so skipped. The other lines are read.")
    return records


def _is_well_formed(record: Record) -> bool:
    if not record.get("judge") or record.get("query_id") is None or "grade" not in record:
        return False
    return all(_has_type(value, _TYPES.get(name)) for name, value in record.items())


def _has_type(value: Any, kind: type | None) -> bool:
    if value is None or kind is None:
        return True
    if kind in (int, float):
        return type(value) in (int, kind) and abs(value) < 2**53
    return type(value) is kind and not (isinstance(value, str) and re.search("[\ud800-\udfff]", value))
