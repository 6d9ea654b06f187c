"""Time a round of adaptive judging, and imputing, on TREC DL 2021, and on its topics copied ten times.

Run: python benchmarks/adaptive_speed.py FOLDER [--measure nDCG@10] [--copies 1 10]
FOLDER holds trec-dl-2021. A tenth of NIST's labels are known. Each time is the best of three, in CPU seconds.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import polars as pl

import workbench as wb
from workbench.analysis.correction.inputs import Judges
from workbench.analysis.correction.model import Model
from workbench.analysis.measures.names import Measure
from workbench.messages import collect_notes


def seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def report(collection: wb.Collection, measure: str, copies: int) -> None:
    def copied(frame: pl.DataFrame) -> pl.DataFrame:
        return pl.concat(frame.with_columns(pl.col("query_id") + f"-{copy}") for copy in range(copies))

    runs, llm = copied(collection.runs), copied(collection.labels.filter(judge="gpt-4o.umbrela"))
    human = copied(collection.labels.filter(judge="nist").sample(fraction=0.1, seed=0))

    def prepare() -> Model:
        return Model(runs, Judges.of(llm, human), Measure.parse(measure), collection.passages)

    def paper() -> pl.DataFrame:
        scores = wb.evaluate(runs, wb.impute(runs, llm, human=human, passages=collection.passages), measure)
        return wb.leaderboard(scores).join(wb.compare_systems(scores), left_on="system", right_on="system_a")

    model = prepare()
    times = seconds(prepare), seconds(lambda: model.fit(human, 0).next_pairs(100)), seconds(paper)
    print(f"| {len(model.pool.topics)} | {model.pool.pairs.height:,} | {' | '.join(f'{one:.2f}' for one in times)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--measure", default="nDCG@10")
    parser.add_argument("--copies", nargs="+", type=int, default=[1, 10])
    given = parser.parse_args()
    print("| topics | pairs | preparing, once | a round: fit, rank and choose 100 | impute, score and test |")
    with collect_notes():
        loaded = wb.load(given.folder / "trec-dl-2021")
        for number in given.copies:
            report(loaded, given.measure, number)
