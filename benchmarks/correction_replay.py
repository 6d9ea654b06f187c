"""Replay TREC DL 2019 and 2021, with an LLM's labels as given and NIST's answering for the person.

Run: python benchmarks/correction_replay.py FOLDER [--seeds 12] [--llm gpt-4o.umbrela] [--years 2019 2021]
FOLDER holds trec-dl-2019 and trec-dl-2021, each with its runs, `nist` and the LLM.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import kendalltau

import workbench as wb
from workbench.messages import collect_notes


def means(runs: pl.DataFrame, labels: pl.DataFrame, measure: str) -> pl.DataFrame:
    return wb.leaderboard(wb.evaluate(runs, labels, measure), resamples=0).select("system", truth="value")


def order(found: pl.DataFrame) -> tuple[float, float]:
    """Kendall's tau with the truth, and the mean absolute error."""
    value, truth = found["value"].to_numpy(), found["truth"].to_numpy()
    return kendalltau(value.round(12), truth.round(12)).statistic, np.abs(value - truth).mean()


def replay(folder: Path, judge: str, linear: str, percents: list[float], seeds: int) -> None:
    collection = wb.load(folder)
    shared = wb.shared_labels(collection.labels, ["nist", judge])
    runs, llm, human = collection.runs, shared.filter(judge=judge), shared.filter(judge="nist")
    truth = {measure: means(runs, human, measure) for measure in (linear, "nDCG@10")}
    tau, error = order(means(runs, llm, "nDCG@10").rename({"truth": "value"}).join(truth["nDCG@10"], on="system"))
    print(f"| {folder.name} | LLM alone | | | {tau:.3f} | {error:.3f} |", flush=True)

    def corrected(measure: str, budget: int, seed: int) -> pl.DataFrame:
        plan = wb.select(runs, llm, measure, budget=budget, seed=seed)
        return wb.estimate(runs, llm, measure, plan=plan, human=human).join(truth[measure], on="system")

    for percent in percents:
        budget = round(llm.height * percent / 100)
        trials = pl.concat(corrected(linear, budget, seed) for seed in range(seeds))
        # A missing interval counts as a miss.
        covered = pl.col("truth").is_between(pl.col("low") - 1e-9, pl.col("high") + 1e-9).fill_null(False)
        coverage, width = trials.select(covered.mean(), (pl.col("high") - pl.col("low")).mean()).row(0)
        tau, error = np.mean([order(corrected("nDCG@10", budget, seed)) for seed in range(seeds)], axis=0)
        print(f"| | {percent:g}% ({budget:,}) | {coverage:.1%} | {width:.3f} | {tau:.3f} | {error:.3f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=12)
    parser.add_argument("--llm", default="gpt-4o.umbrela")
    parser.add_argument("--measure", default="DCG@10")
    parser.add_argument("--years", nargs="+", default=["2019", "2021"])
    parser.add_argument("--percents", nargs="+", type=float, default=[1, 2, 5, 10])
    given = parser.parse_args()
    print(f"| collection | budget | {given.measure} coverage | width | nDCG@10 tau | error |")
    print("| --- | --- | ---: | ---: | ---: | ---: |")
    with collect_notes():
        for year in given.years:
            replay(given.folder / f"trec-dl-{year}", given.llm, given.measure, given.percents, given.seeds)
