"""Topics to tune a prompt on and topics held out, and the record of the prompts that have been tried."""

import hashlib
import json
from pathlib import Path

import polars as pl

from workbench.frames import SPLITS, as_labels
from workbench.llm.request import Json
from workbench.messages import InputError, count, note
from workbench.reading.documents import read_json
from workbench.reading.exchange import Labels, labels_frame
from workbench.saving import lock_for_update, write_text

VERSION = 2


def split_topics(labels: Labels, *, held_out: float = 0.5, seed: int = 0) -> pl.DataFrame:
    """The labels with a column `part`, which is `held_out` for that share of the topics and `tune` for the rest.

    The topics are put in the order of a hash of their ids and the seed, so the same topics always split alike.
    Labels of an answer's parts have a `part` already, so they get the column `split`.

    >>> wb.split_topics(sample.labels).filter(part="held_out")["query_id"].n_unique()
    10
    """
    labels = as_labels(labels_frame(labels))
    parts = pl.col("query_id").replace_strict(assign_topics(labels, held_out, seed))
    return labels.with_columns(parts.alias("split" if "part" in labels else "part"))


def assign_topics(labels: pl.DataFrame, held_out: float, seed: int) -> dict[str, str]:
    """Each topic's part."""
    if not 0 < held_out < 1:
        raise InputError(f"held_out is a share of the topics, between 0 and 1, not {held_out!r}.")
    topics = sorted(labels["query_id"].unique(), key=lambda topic: hashlib.sha256(f"{seed} {topic}".encode()).digest())
    if len(topics) < 2:
        raise InputError(f"A split needs labels on two topics or more, and these have {len(topics)}.")
    size = min(max(1, round(held_out * len(topics))), len(topics) - 1)
    return {topic: SPLITS[place < size] for place, topic in enumerate(topics)}


def keep_split(path: Path, collection: str, topics: dict[str, str]) -> dict[str, str]:
    """The `topics`, of which each that an earlier trial has placed stays in its part."""
    earlier_split = _read_record(path).get(collection, {}).get("topics", {})
    if topics | earlier_split != earlier_split | topics:
        note(f"The topics stay split as in the earlier trials, whatever held_out and seed are. {path} keeps that.")
    return topics | earlier_split


def add_to_record(path: Path, collection: str, topics: Json, part: str, judges: list[tuple[str, str]]) -> int:
    """Add the split, and these judges to those scored on a part. Returns how many have been scored on either."""
    with lock_for_update(path):
        record = _read_record(path)
        entry = record.setdefault(collection, {})
        entry["topics"] = topics
        # Version 1 has no topics, and knows a judge by its setup alone.
        with_server = {setup: f"{setup} {server}" for setup, server in judges}
        for name in SPLITS:
            new = map(" ".join, judges if name == part else [])
            entry[name] = sorted({*(with_server.get(judge, judge) for judge in entry.get(name, [])), *new})
        write_text(path, json.dumps({"version": VERSION, "collections": record}, indent=1) + "\n")
    if part == "held_out" and len(entry[part]) > 1:
        note(
            f"{count(len(entry[part]), 'prompt')} have now been scored on the held-out topics. "
            "Choosing among them by these figures makes the figures too high."
        )
    return len({*entry["tune"], *entry["held_out"]})


def _read_record(path: Path) -> Json:
    """For each collection, the judges that were scored on each part, and each topic's part."""
    record = read_json(path) if path.exists() else {"version": VERSION, "collections": {}}
    if not isinstance(record, dict) or record.get("version") not in (1, VERSION):
        raise InputError(f"{path}: this is not a record of trials that this release can read.")
    return record["collections"]
