"""How often the 95% intervals hold the pool's figure for each way of picking items, with NIST answering for the person.

Run: python -m benchmarks.picking_replay COLLECTION [SEEDS], after `workbench fetch trec-dl-2019` or `trec-dl-2021`.
"""

import sys

import numpy as np
import polars as pl

import workbench as wb
from workbench.frames import PAIR
from workbench.items import mix_in_random
from workbench.messages import collect_notes

LLM, SIZE = "gpt-4o.umbrela", 300


def figures(llm: pl.DataFrame, person: pl.DataFrame) -> dict[str, tuple[float, float, float]]:
    both = pl.concat([person, llm], how="diagonal")
    pair = wb.agreement(both, against="nist", intervals=["kappa", "tpr", "offset"]).row(0, named=True)
    found = {name: tuple(pair[name + end] for end in ("", "_low", "_high")) for name in ("kappa", "tpr", "offset")}
    found["alpha"] = wb.reliability(both).filter(statistic="alpha_ordinal").select("value", "low", "high").row(0)
    return found | {"mean": wb.estimate_mean(llm, person).select("value", "low", "high").row(0)}


def replay(collection: wb.Collection, seeds: int) -> None:
    labels = wb.shared_labels(collection.labels, ["nist", LLM]).drop("shared_pairs", strict=False)
    nist, llm = labels.filter(judge="nist"), labels.filter(judge=LLM)
    disputed, in_runs = wb.disputed(labels).select(PAIR), llm.join(wb.pool(collection.runs), on=PAIR, how="semi")
    strata = llm.select(*PAIR, "grade", picked=pl.lit("drawn"), probability=SIZE / 4 / pl.len().over("grade"))
    ways = {
        "a simple random sample": (llm, lambda seed: llm.select(PAIR).sample(SIZE, seed=seed)),
        "equal strata of the LLM's grades": (
            llm,
            lambda seed: strata.filter(pl.int_range(pl.len()).shuffle(seed).over("grade") < SIZE / 4).drop("grade"),
        ),
        "a plan for DCG@10": (in_runs, lambda seed: wb.select(collection.runs, llm, budget=SIZE, seed=seed)),
        "the default queue": (llm, lambda seed: mix_in_random(disputed, seed).head(SIZE)),
    }
    for way, (pool, pick) in ways.items():
        truth = figures(pool, nist.join(pool, on=PAIR, how="semi"))
        found = [figures(pool, pick(seed).join(nist, on=PAIR)) for seed in range(seeds)]
        held = {
            name: np.mean([one[name][1] is not None and one[name][1] <= value <= one[name][2] for one in found])
            for name, (value, _, _) in truth.items()
        }
        print(f"| {way} | {' | '.join(f'{share:.1%}' for share in held.values())} |", flush=True)


if __name__ == "__main__":
    print("| 300 items, picked by | κ | TPR | offset | α | mean grade |")
    with collect_notes():
        replay(wb.load(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1000)
