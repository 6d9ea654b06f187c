"""Does our own plumbing pay? Each piece against the library call that would replace it, with equal results.

Run: python -m benchmarks.plumbing
"""

import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import polars as pl

import workbench as wb
from benchmarks.speed.__main__ import compare, made
from workbench.frames import PAIR
from workbench.keys import RowIndex, all_distinct
from workbench.reading.streaming import BATCH_ROWS


def program(code: str, value: str) -> list[object]:
    return [
        "-c",
        f"import json, numpy, polars, workbench as wb; {code}; print(json.dumps(dict(values=dict(x={value}))))",
    ]


def race(work: str, ours: Callable[[], object], library: str, theirs: Callable[[], object]) -> None:
    assert ours() == theirs(), work
    turns = [(timeit.timeit(ours, number=1), timeit.timeit(theirs, number=1)) for _ in range(5)]
    a, b = (sorted(side)[2] for side in zip(*turns, strict=True))
    print(f"| {work} | {a:.2f} s | {library} | {b:.2f} s | {b / a:.1f}× |", flush=True)


def look_up(parts: list[pl.DataFrame], pairs: pl.DataFrame) -> int:
    index = RowIndex(pairs, PAIR)
    return sum(len(index.find(part)[0]) for part in parts)


def join(parts: list[pl.DataFrame], pairs: pl.DataFrame) -> int:
    numbered = pairs.with_row_index()
    return sum(part.with_row_index().join(numbered, on=PAIR, maintain_order="left").height for part in parts)


def main(scratch: Path) -> None:
    qrels = str(made(scratch, "judges", judges=1, topics=5000, judged=20) / "judge00.txt")
    run = str(made(scratch, "runs", runs=1, topics=5000, depth=1000) / "run000.txt")
    batches, whole = (
        program(f"scores = wb.evaluate({runs}, wb.read_labels({qrels!r}))", "scores['value'].mean()")
        for runs in (repr(run), f"wb.read_runs({run!r})")
    )
    compare("scoring 5 million lines in batches", batches, "reading them whole", whole, 3)
    ours = program("from workbench.resampling import student_quantile", "student_quantile(42, 0.95)")
    scipy = program("from scipy.special import stdtrit", "float(stdtrit(42, 0.975))")
    compare("a process that needs a t quantile", ours, "SciPy", scipy)

    rows, pairs = wb.read_runs(run)[PAIR], wb.read_labels(qrels)[PAIR]
    for work, size in {
        "finding the labelled rows among 5 million": rows.height,
        "the same in batches, as runs are read": BATCH_ROWS,
    }.items():
        parts = list(rows.iter_slices(size))
        race(work, partial(look_up, parts, pairs), "polars' `join`", partial(join, parts, pairs))
    race(
        "checking that 5 million rows are distinct",
        lambda: all_distinct(rows, PAIR),
        "polars' `n_unique`",
        lambda: rows.n_unique() == rows.height,
    )


if __name__ == "__main__":
    print("| work | ours | against | its figures | ratio |\n| --- | ---: | --- | ---: | ---: |")
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
