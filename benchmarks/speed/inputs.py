"""Seeded runs and qrels, written as the text files that users have."""

from pathlib import Path

import numpy as np
import polars as pl

JUDGED = 200


def _write(frame: pl.DataFrame, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    frame.write_csv(path, separator=" ", include_header=False, float_precision=5)


def _ids(topic: np.ndarray, doc: np.ndarray) -> pl.DataFrame:
    """Each topic has documents of its own, with ids as long as MS MARCO's."""
    numbers = pl.DataFrame({"topic": topic + 1001, "doc": (topic * 7919 + doc * 104729) % 8_800_000 + 1_000_000})
    return numbers.select("topic", pl.lit("Q0"), "doc")


def _run(rng: np.random.Generator, number: int, topics: range, depth: int) -> pl.DataFrame:
    """A run ranks `depth` of a topic's candidates, and tends to put the judged ones first. Some scores tie."""
    candidates = 3 * depth
    scores = rng.normal(size=(len(topics), candidates)) - np.log1p(np.arange(candidates)) * (0.4 + number % 10 / 10)
    order = np.argsort(-scores, axis=1)[:, :depth]
    return _ids(np.repeat(topics, depth), order.ravel()).with_columns(
        rank=np.tile(np.arange(1, depth + 1), len(topics)),
        score=np.take_along_axis(scores, order, axis=1).ravel() + 20,
        tag=pl.lit(f"run{number}"),
    )


def write_runs(folder: Path, *, runs: int, topics: int, depth: int, shuffled: bool = False) -> Path:
    rng = np.random.default_rng(0)
    for number in range(runs):
        rows = pl.concat(_run(rng, number, range(topics)[at : at + 1000], depth) for at in range(0, topics, 1000))
        _write(rows.sample(fraction=1, shuffle=True, seed=number) if shuffled else rows, folder / f"run{number:03}.txt")
    return folder


def write_judges(folder: Path, *, judges: int, topics: int, judged: int = JUDGED, one_table: bool = False) -> Path:
    """Judges who grade the same pairs from 0 to 3, each with its own noise: qrels for each, or one CSV for all."""
    rng = np.random.default_rng(1)
    topic, doc = np.divmod(np.arange(topics * judged), judged)
    truth = rng.normal(size=len(doc)) + 2.5 - 0.5 * np.log1p(doc)
    labels = {
        f"judge{number:02}": _ids(topic, doc).with_columns(
            grade=(truth + rng.normal(0, 0.6, len(doc))).round().clip(0, 3).astype(int)
        )
        for number in range(judges)
    }
    if one_table:
        folder.mkdir(parents=True)
        rows = pl.concat(own.select("topic", "doc", "grade", judge=pl.lit(name)) for name, own in labels.items())
        rows.write_csv(folder / "labels.csv")
    else:
        for name, own in labels.items():
            _write(own, folder / f"{name}.txt")
    return folder
