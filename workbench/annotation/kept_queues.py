"""A person's queue, kept from its first opening, so that nobody's later labels change it."""

import hashlib
from pathlib import Path

import polars as pl

from workbench.annotation.ledger import Ledger, key_schema
from workbench.annotation.toml_text import toml_text
from workbench.frames import KEY_COLUMNS, item_key
from workbench.messages import InputError, count, note
from workbench.reading.documents import read_toml
from workbench.reading.formats.annotation_log import record_key
from workbench.saving import write_text

VERSION = 1


def kept(fresh: pl.DataFrame, ledger: Ledger, kind: str, *, renew: bool) -> pl.DataFrame:
    """The queue of this `kind` as the annotator first had it. `fresh` is what it would be today.

    Once all of it is graded, whatever is new joins it at the end.
    """
    fresh = fresh.select(item_key(fresh))
    path = queue_path(ledger.path, kind)
    if renew or not path.is_file():
        _write(path, fresh, kind)
        return fresh
    first = read_kept(path)
    if fresh.is_empty() or fresh.columns != first.columns:
        return first
    new = fresh.join(first, on=first.columns, how="anti", nulls_equal=True, maintain_order="left")
    if new.is_empty():
        return first
    standing = (ledger.last.get(record_key(item), {}) for item in first.iter_rows(named=True))
    if all(record.get("grade") is not None for record in standing):
        _write(path, longer := first.vstack(new), kind)
        return longer
    note(
        f"This is the queue as {ledger.annotator} first opened it, without {count(new.height, 'item')} that came "
        "since. To make it anew, give renew=True or --renew. Every grade is kept."
    )
    return first


def queue_path(log: Path, kind: str) -> Path:
    return log.parent / "queues" / f"{log.stem}.{hashlib.sha256(kind.encode()).hexdigest()[:8]}.toml"


def read_kept(path: Path) -> pl.DataFrame:
    stored = read_toml(path)
    version = stored.get("workbench_queue")
    if isinstance(version, int) and version > VERSION:
        raise InputError(f"{path}: a later release wrote this file. Upgrade to read it.")
    try:
        key = [column for column in KEY_COLUMNS if column in stored or column == "query_id"]
        items = pl.DataFrame({column: pl.Series(stored[column], dtype=pl.String) for column in key})
        return items.select(pl.all().replace("", None)).cast(pl.Schema(key_schema(key)))
    except (KeyError, TypeError, pl.exceptions.PolarsError):
        raise InputError(f"{path}: this queue is damaged. Make it anew with renew=True or --renew.") from None


def _write(path: Path, items: pl.DataFrame, kind: str) -> None:
    if items.is_empty():
        return
    columns = items.select(pl.all().cast(pl.String).fill_null("")).to_dict(as_series=False)  # TOML has no null.
    try:
        write_text(path, toml_text({"workbench_queue": VERSION, "kind": kind, **columns}), own=True)
    except InputError as error:
        note(f"{error} So the queue may differ when it is opened again.")
