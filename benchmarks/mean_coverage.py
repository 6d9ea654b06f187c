"""How often `estimate_mean`'s 95% intervals hold the truth, and how wide they are beside ppi-python's.

Run: python -m benchmarks.mean_coverage [TRIALS], after `workbench fetch mtrag` and `workbench fetch summhay`.
"""

import sys

import numpy as np
import polars as pl

import workbench as wb

QUESTIONS = 1000
# Each has the two systems' pass rates, and the judge's true positive and true negative rates.
JUDGES = {
    "a fair judge": ((0.7, 0.78), 0.9, 0.8),
    "a good judge": ((0.7, 0.78), 0.97, 0.95),
    "a lenient judge": ((0.6, 0.7), 0.99, 0.55),
    "a useless judge": ((0.5, 0.6), 0.7, 0.3),
    "nearly all pass": ((0.95, 0.97), 0.99, 0.5),
}


def simulated(rng: np.random.Generator, rates: tuple[float, float], tpr: float, tnr: float) -> tuple[pl.DataFrame, ...]:
    """A person's and an LLM's labels of two systems' answers. Hard questions are hard for both."""
    ease = np.where(rng.random((2, QUESTIONS)) < 0.7, rng.random(QUESTIONS), rng.random((2, QUESTIONS)))
    truth = ease < np.array(rates)[:, None]
    said = np.where(truth, rng.random(truth.shape) < tpr, rng.random(truth.shape) >= tnr)
    items = pl.DataFrame({"query_id": np.tile(np.arange(QUESTIONS), 2), "system": np.repeat(["a", "b"], QUESTIONS)})
    items = items.cast(pl.String).with_columns(doc_id="system", scale=pl.lit("0-1"))
    return tuple(
        items.with_columns(judge=pl.lit(name), grade=grades.ravel() + 0.0)
        for name, grades in (("person", truth), ("llm", said))
    )


def trial(person: pl.DataFrame, llm: pl.DataFrame, size: int, seed: int, peer: bool = True) -> dict[str, float]:
    """One sample of `size` labels a system: of the same questions for odd seeds, and of different ones for even."""
    luck = pl.Series(np.random.default_rng(seed).random(person.height))
    both = person.with_columns(said=llm["grade"], luck=luck)
    if seed % 2:
        both = both.with_columns(pl.first("luck").over("query_id"))
    both = both.with_columns(is_picked=pl.col("luck").rank("dense").over("system") <= size)
    mine, truth = person.filter(both["is_picked"]), dict(person.group_by("system").agg(pl.mean("grade")).rows())
    means, gaps = (wb.estimate_mean(llm, mine, by="system", differences=asked) for asked in (False, True))
    means, gaps = means.drop_nulls("low"), gaps.drop_nulls("low")
    found = {
        "mean held": [low <= truth[s] <= high for s, low, high in means["system", "low", "high"].rows()],
        "difference held": [
            low <= truth[a] - truth[b] <= high for a, b, low, high in gaps["system_a", "system_b", "low", "high"].rows()
        ],
        "width": (means["high"] - means["low"]).to_list(),
    }
    if peer:
        from ppi_py import ppi_mean_ci

        ends = []
        for (system,), own in both.group_by("system"):
            sample, rest = own.filter("is_picked"), own.filter(~pl.col("is_picked"))
            with np.errstate(all="ignore"):
                low, high = ppi_mean_ci(*sample["grade", "said"].to_numpy().T, rest["said"].to_numpy(), alpha=0.05)
            ends.append((low[0] <= truth[system] <= high[0], high[0] - low[0]))
        found["ppi held"], found["ppi width"] = map(list, zip(*ends, strict=True))
    return {name: float(np.mean(values)) if values else np.nan for name, values in found.items()}


def real_labels() -> dict[str, tuple[pl.DataFrame, pl.DataFrame]]:
    """People's grades and a judge's. SummHay's systems are too small, so its nuggets are dealt into two."""
    key, mtrag = ["query_id", "system", "doc_id"], wb.load("mtrag").labels.filter(criterion="faithfulness")
    mtrag = mtrag.filter(pl.col("system") != "reference").with_columns(query_id=pl.format("{} {}", "query_id", "turn"))
    people = mtrag.filter(pl.col("judge") != "ragas").group_by(key).agg(pl.median("grade")).sort(key)
    people = people.with_columns(judge=pl.lit("people"), scale=pl.lit("1-4"))
    ragas = mtrag.filter(judge="ragas").select(people.columns).sort(key)
    nuggets = wb.load("summhay").labels.with_columns(number=pl.struct("query_id", "system", "part").rank("dense"))
    half = (pl.col("number") % 2).cast(pl.String)
    nuggets = nuggets.select(
        "judge", "grade", "scale", query_id=(pl.col("number") // 2).cast(str), system=half, doc_id=half
    )
    return {
        "MTRAG, RAGAS for faithfulness 1-4": (people, ragas),
        "MTRAG, RAGAS for its pass rate": (wb.binarize(people, 3), ragas),
        "SummHay, GPT-4o for coverage": tuple(nuggets.filter(judge=j).sort(key) for j in ("human", "prompted_gpt-4o")),
    }


def row(name: str, size: int, trials: list[dict[str, float]]) -> str:
    mean = pl.DataFrame(trials).fill_nan(None).mean().row(0, named=True)
    held = " | ".join(f"{mean[key]:.1%}" for key in ("mean held", "difference held", "ppi held"))
    return f"| {name} | {size} | {held} | {mean['width'] / mean['ppi width']:.2f} |"


if __name__ == "__main__":
    trials, rng = int(sys.argv[1]) if sys.argv[1:] else 1000, np.random.default_rng(0)
    print("| | labels a system | means held | differences held | ppi-python's means held | width over ppi-python's |")
    for name, judge in JUDGES.items():
        for size in (20, 75):
            print(row(name, size, [trial(*simulated(rng, *judge), size, seed) for seed in range(trials)]), flush=True)
    for name, labels in real_labels().items():
        for size in (20, 75):
            print(row(name, size, [trial(*labels, size, seed) for seed in range(trials)]), flush=True)
