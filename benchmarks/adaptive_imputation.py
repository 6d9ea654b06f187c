"""Replay `wb.impute` on TREC DL 2019 and 2021, with NIST's labels answering for the person.

Run: python benchmarks/adaptive_imputation.py FOLDER [--seeds 3] [--cases gpt-4o weak] [--percents 1 2 5] [--texts no]
FOLDER holds trec-dl-2019 and trec-dl-2021. The limit on the number of labels is lifted, so that it can be found.
A claim is a pair of systems that differs by t-tests with Holm's correction. The figures are over all seeds together.

| column | is |
| --- | --- |
| unconfirmed | the share of the claims that the same test on all of NIST's labels does not make |
| found | the share of NIST's claims that are made |
| held | how often an interval holds NIST's value on new topics, which are resamples of these |
| width | the intervals' mean width, over that with all of NIST's labels |
| kappa | how often the interval of the LLM's kappa holds that with all of NIST's labels |
"""

import argparse
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

import workbench as wb
from workbench.analysis.correction import estimation
from workbench.analysis.correction.inputs import Judges
from workbench.analysis.correction.model import Model
from workbench.analysis.correction.replaying import play_rounds
from workbench.analysis.measures.names import Measure
from workbench.frames import PAIR
from workbench.messages import collect_notes

CASES = {
    "gpt-4o": "GPT-4o, with pairs chosen live",
    "weak": "GPT-4o's mean exam grade",
    "flattering": "GPT-4o, with a grade added to the top 10 of three runs drawn from the weaker half",
    "four": "four runs, drawn at random",
    "shallow": "eight runs, drawn at random, and only the pool of their top 5",
    "ten-topics": "ten topics, drawn at random",
    "random": "a simple random sample of the pairs",
    "whole-topics": "the pairs of one topic after another",
}
ROUNDS = (0.5, 1, 1.5, 2, 3, 4, 5, 6, 8, 10, 15, 20)


def set_up(collection: wb.Collection, case: str, measure: str, seed: int) -> tuple[pl.DataFrame, ...]:
    """The runs, the LLM's labels and NIST's."""
    rng, runs, nist = np.random.default_rng(seed), collection.runs, collection.labels.filter(judge="nist")
    if case == "ten-topics":
        nist = nist.filter(pl.col("query_id").is_in(rng.choice(sorted(set(nist["query_id"])), 10, replace=False)))
    if case == "shallow":
        systems = rng.choice(sorted(collection.systems), 8, replace=False)
        runs = runs.filter(pl.col("system").is_in(systems), pl.col("rank") <= 5)
        nist = nist.join(runs, on=PAIR, how="semi")
    llm = collection.labels.filter(judge="gpt-4o.exam-graded-mean" if case == "weak" else "gpt-4o.umbrela")
    llm = llm.join(nist, on=PAIR, how="semi")
    if case == "four":
        runs = runs.filter(pl.col("system").is_in(rng.choice(sorted(collection.systems), 4, replace=False)))
    if case == "flattering":
        order = wb.leaderboard(wb.evaluate(runs, nist, measure), resamples=0)["system"].to_list()
        weak = runs.filter(pl.col("system").is_in(rng.choice(order[len(order) // 2 :], 3, replace=False)))
        llm = llm.join(wb.pool(weak, depth=10).select(*PAIR, lift=1), on=PAIR, how="left")
        llm = llm.with_columns((pl.col("grade") + pl.col("lift").fill_null(0)).clip(upper_bound=3)).drop("lift")
    return runs, llm, nist


def claims(scores: pl.DataFrame) -> set[tuple[str, str]]:
    return set(wb.compare_systems(scores, resamples=0).filter("significant").select("system_a", "system_b").rows())


def replay(
    collection: wb.Collection, case: str, texts: bool, measure: str, percents: list[float], seed: int
) -> Iterator[dict[str, float]]:
    runs, llm, nist = set_up(collection, case, measure, seed)
    passages, scores = collection.passages if texts else None, wb.evaluate(runs, nist, measure)
    true_claims, whole = claims(scores), wb.leaderboard(scores).sort("system")
    kappa = wb.agreement(pl.concat([llm, nist]), resamples=0)["kappa"][0]
    by_topic = scores.sort("system", "query_id")["value"].to_numpy().reshape(whole.height, -1)
    on_new_topics = np.random.default_rng(seed).choice(by_topic.T, (4000, by_topic.shape[1])).mean(axis=1)

    steps = sorted({*percents, *(step for step in ROUNDS if step < max(percents))})
    budgets = [round(nist.height * step / 100) for step in steps]
    if case in ("random", "whole-topics"):
        shuffled = nist.sample(fraction=1, shuffle=True, seed=seed)
        order = shuffled if case == "random" else pl.concat(shuffled.partition_by("query_id"))
        picks: Iterator[pl.DataFrame] = (order.head(budget) for budget in budgets)
    else:
        model = Model(runs, Judges.of(llm, nist), Measure.parse(measure), passages)
        picks = (given for given, _ in play_rounds(model, budgets, seed))
    for step, given in zip(steps, picks, strict=True):
        if step in percents:
            mine = nist.join(given, on=PAIR, how="semi")
            try:
                filled = wb.impute(runs, llm, human=mine, passages=passages, seed=seed)
            except wb.InputError as refusal:
                print(f"Refused at {step:g}%, seed {seed}: {refusal}")
                continue
            scores = wb.evaluate(runs, filled, measure)
            made, board = claims(scores), wb.leaderboard(scores).sort("system")
            low, high = board["low"].to_numpy(), board["high"].to_numpy()
            pair = wb.agreement(pl.concat([llm, filled], how="diagonal")).row(0, named=True) if kappa else {}
            yield {
                "percent": step,
                "a topic": mine.height / by_topic.shape[1],
                "claims": len(made),
                "confirmed": len(made & true_claims),
                "true": len(true_claims),
                "held": np.mean((low <= on_new_topics) & (on_new_topics <= high)),
                "width": np.mean(high - low) / (whole["high"] - whole["low"]).mean(),
                "kappa": float(pair["kappa_low"] <= kappa <= pair["kappa_high"]) if pair else np.nan,
            }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES)[:4])
    parser.add_argument("--texts", nargs="+", choices=["yes", "no"], default=["yes", "no"])
    parser.add_argument("--years", nargs="+", default=["2019", "2021"])
    parser.add_argument("--measure", default="nDCG@10")
    parser.add_argument("--percents", nargs="+", type=float, default=[5])
    given = parser.parse_args()
    vars(estimation).update(_LEAST_LABELS=0, _LEAST_PER_TOPIC=0)
    print("| case | texts | year | labels | a topic | unconfirmed | found | held | width | kappa |")
    with collect_notes():
        collections = {year: wb.load(given.folder / f"trec-dl-{year}") for year in given.years}
        for case, texts, year in product(given.cases, given.texts, given.years):
            trials = (
                replay(collections[year], case, texts == "yes", given.measure, given.percents, seed)
                for seed in range(given.seeds)
            )
            means = pl.DataFrame([row for rows in trials for row in rows]).group_by("percent").mean()
            for row in means.sort("percent").to_dicts():
                print(
                    f"| {case} | {texts} | {year} | {row['percent']:g}% | {row['a topic']:.1f} | "
                    f"{1 - row['confirmed'] / (row['claims'] or np.nan):.1%} | {row['confirmed'] / row['true']:.0%} | "
                    f"{row['held']:.1%} | {row['width']:.2f} | {row['kappa']:.0%} |",
                    flush=True,
                )
