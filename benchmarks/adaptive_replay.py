"""Replay adaptive judging on TREC DL 2019 and 2021, with NIST's labels answering for the person.

Run: python benchmarks/adaptive_replay.py FOLDER [--seeds 20] [--cases texts no-texts weak shuffled baseline]
FOLDER holds trec-dl-2019 and trec-dl-2021. Each figure is a mean over the seeds.

| column | is |
| --- | --- |
| below | the share of seeds whose tau is below that of the LLM alone |
| wrong | the share of the decided pairs that are in the wrong order |
| stopping | the same, with each pair's order taken from the first round that decided it |
| ranks | the share of true ranks inside their 95% intervals |
| values | the same for the model's intervals of the values, which the package does not give |
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import kendalltau

import workbench as wb
from workbench.analysis.correction.inputs import Comparisons, Judges, gains
from workbench.analysis.correction.model import Model
from workbench.analysis.correction.replaying import play_rounds
from workbench.analysis.measures.names import Measure
from workbench.frames import PAIR
from workbench.messages import collect_notes

PERCENTS = (0, 0.5, 1, 1.5, 2, 3, 4, 5, 6, 7, 8, 9, 10, 15, 20)
CASES = {
    "texts": "GPT-4o, with the passages' texts",
    "no-texts": "GPT-4o, without",
    "weak": "a weak judge: GPT-4o's mean exam grade",
    "shuffled": "GPT-4o's grades, shuffled anew for each seed",
    "baseline": "aimed at a baseline, drawn anew for each seed",
    "predictors": "GPT-4o and the collection's other LLMs",
}


def set_up(collection: wb.Collection, case: str, llm: str, measure: str, seed: int) -> Model:
    judge = "gpt-4o.exam-graded-mean" if case == "weak" else llm
    others = [name for name in collection.judges if name not in (judge, *collection.people) and case == "predictors"]
    labels = collection.labels.filter(pl.col("judge").is_in([judge, *others]))
    if case == "shuffled":
        labels = labels.with_columns(pl.col("grade").shuffle(seed))
    baseline = np.random.default_rng(seed).choice(sorted(collection.systems)) if case == "baseline" else None
    nist = collection.labels.filter(judge="nist")
    judges = Judges.of(labels.join(nist, on=PAIR, how="semi"), nist, judge, predictors=others)
    passages = None if case == "no-texts" else collection.passages
    return Model(collection.runs, judges, Measure.parse(measure), passages, Comparisons(baseline=baseline))


def figures(model: Model, labels: int, percents: list[float], seed: int) -> Iterator[dict[str, float]]:
    pool, judges = model.pool, model.judges
    truth = pool.score_topics(gains(pool.column(judges.human), pool.measure, judges.threshold)).mean(axis=1).round(12)
    true_rank, alone = 1 + (truth[:, None] < truth).sum(axis=1), kendalltau(model.llm_values, truth).statistic
    told, misled = np.zeros((2, len(truth), len(truth)), bool)
    budgets = [round(labels * percent / 100) for percent in percents]
    for percent, (_, fit) in zip(percents, play_rounds(model, budgets, seed), strict=True):
        standings, decided = fit.standings, fit.wanted & ~fit.open
        wrong = decided & (np.sign(standings.probability - 0.5) != np.sign(truth[:, None] - truth))
        misled, told = misled | (wrong & ~told), told | decided
        low, high = np.quantile(fit.scores, [0.025, 0.975], axis=1)
        tau = kendalltau(standings.value.round(12), truth).statistic
        yield {
            "percent": percent,
            "alone": alone,
            "tau": tau,
            "error": np.abs(standings.value - truth).mean(),
            "below": float(tau < alone - 1e-9),
            "decided": decided.sum() / fit.wanted.sum(),
            "wrong": wrong.sum() / max(decided.sum(), 1),
            "stopping": misled.sum() / max(told.sum(), 1),
            "ranks": np.mean((standings.rank_low <= true_rank) & (true_rank <= standings.rank_high)),
            "values": np.mean((low <= truth) & (truth <= high)),
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--years", nargs="+", default=["2019", "2021"])
    parser.add_argument("--llm", default="gpt-4o.umbrela")
    parser.add_argument("--measure", default="nDCG@10")
    parser.add_argument("--up-to", type=float, default=20, help="the last budget, as a percentage of the labels")
    given = parser.parse_args()
    percents = [float(percent) for percent in PERCENTS if percent <= given.up_to]
    pl.Config(tbl_formatting="MARKDOWN", tbl_rows=-1, tbl_cols=-1, tbl_width_chars=200, float_precision=4)
    pl.Config(tbl_hide_column_data_types=True, tbl_hide_dataframe_shape=True)
    with collect_notes():
        collections = [wb.load(given.folder / f"trec-dl-{year}") for year in given.years]
        for case in given.cases:
            for collection in collections:
                rows, labels = [], collection.labels.filter(judge="nist").height
                for seed in range(given.seeds):
                    rows += figures(set_up(collection, case, given.llm, given.measure, seed), labels, percents, seed)
                table = pl.DataFrame(rows).group_by("percent", maintain_order=True).mean()
                print(f"{collection.name}, {given.measure}: {CASES[case]}\n\n{table}\n", flush=True)
