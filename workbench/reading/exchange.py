"""Labels and runs to and from other tools: any source as a frame, and a frame as TREC files or nested dicts."""

from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from workbench.frames import PAIR, as_labels, distinct_values, qrels_of, require_order
from workbench.messages import InputError, choose, listing
from workbench.ranking import ranked
from workbench.reading.formats.trec import qrels_text, run_text
from workbench.reading.labels import read_labels
from workbench.reading.runs import read_runs
from workbench.saving import StrPath, write_text

# A frame, or anything that `read_labels` or `read_runs` takes.
Labels: TypeAlias = Any
Runs: TypeAlias = Any


def labels_frame(labels: Labels) -> pl.DataFrame:
    """The labels as they are if they are a polars frame, else as `read_labels` reads them."""
    if isinstance(labels, pl.DataFrame) and ("grade" in labels or "judge" in labels):
        return labels
    return read_labels(labels)


def runs_frame(runs: Runs) -> pl.DataFrame:
    """The runs as they are if they are a polars frame, else as `read_runs` reads them."""
    return runs if isinstance(runs, pl.DataFrame) and "system" in runs else read_runs(runs)


def write_qrels(labels: Labels, path: StrPath, *, judge: str | None = None) -> Path:
    """Write one judge's labels as TREC qrels, gzipped if the name ends in `.gz`. Returns the path.

    >>> wb.write_qrels(sample.labels, "model.qrels", judge="author-model").name
    'model.qrels'
    """
    return write_text(path, qrels_text(_only(labels_frame(labels), "judge", judge)))


def write_run(runs: Runs, path: StrPath, *, system: str | None = None) -> Path:
    """Write one system's rankings as a TREC run, gzipped if the name ends in `.gz`. Returns the path.

    >>> wb.write_run({"t1": {"elm": 0.5, "oak": 2}}, "trees.run").read_text().splitlines()[0]
    't1 Q0 oak 1 2.0 system-1'
    """
    return write_text(path, run_text(_only(runs_frame(runs), "system", system)))


def to_dict(frame: pl.DataFrame, *, judge: str | None = None, system: str | None = None) -> dict[str, dict[str, Any]]:
    """One judge's labels or one system's run as `{topic: {document: value}}`, for pytrec_eval, ranx or ir_measures.

    Whole grades are ints. A run's documents come best first.

    >>> wb.to_dict(wb.read_labels({"t1": {"elm": 2, "oak": 0}}))
    {'t1': {'elm': 2, 'oak': 0}}
    """
    if isinstance(frame, pl.DataFrame) and "grade" not in frame:
        rows = ranked(_only(frame, "system", system)).select(*PAIR, "score").rows()
    else:
        labels = qrels_of(_only(as_labels(frame), "judge", judge))
        require_order(labels, "A dict of qrels")
        rows = [(q, d, int(g) if g.is_integer() else g) for q, d, g in labels.select(*PAIR, "grade").rows()]
    topics: dict[str, dict[str, Any]] = {}
    for topic, doc, value in rows:
        topics.setdefault(topic, {})[doc] = value
    return topics


def _only(frame: pl.DataFrame, column: str, name: str | None) -> pl.DataFrame:
    names = distinct_values(frame, column) if column in frame else []
    if name is not None:
        return frame.filter(pl.col(column) == choose(name, names, column))
    if len(names) > 1:
        raise InputError(f"This takes one {column}. Pick one of {listing(names)} with {column}=.")
    return frame
