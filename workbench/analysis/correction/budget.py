"""How many human labels does an interval of a given width need?"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from workbench.analysis.correction.calibration import predict
from workbench.analysis.correction.difference import half_width
from workbench.analysis.correction.plans import probabilities
from workbench.analysis.correction.pool import Pool, correctable, gains, one_judge, threshold_of
from workbench.analysis.correction.predictors import pair_features
from workbench.frames import PAIR, as_labels
from workbench.messages import InputError, note
from workbench.reading.exchange import Labels, Runs, labels_frame, runs_frame
from workbench.resampling import check_options, ratio


def label_budget(
    runs: Runs,
    labels: Labels,
    measure: str = "DCG@10",
    *,
    budgets: Sequence[int] | None = None,
    human: Labels | None = None,
    judge: str | None = None,
    person: str | None = None,
    confidence: float = 0.95,
) -> pl.DataFrame:
    """The expected full `width` of `wb.estimate`'s intervals at each `budget`, as a mean over systems.

    The width grows with the error of predicting the person. Give some `human` labels to measure that. Without any, it
    is taken to be as large as the spread of the LLM's own gains, which is usually too cautious. The variance is
    the difference estimator's (Särndal, Swensson and Wretman, 1992).

    >>> round(wb.label_budget(sample.runs, sample.labels, budgets=[200], judge="sim-llm-generous")["width"][0], 1)
    0.7
    """
    runs, labels = runs_frame(runs), labels_frame(labels)
    human = None if human is None else labels_frame(human)
    check_options(0, confidence, 0)
    wanted, pool = correctable(measure), Pool.of(runs, labels, judge)
    if wanted.name == "nDCG":
        raise InputError("nDCG gets no interval, and so has no width. Ask for DCG, P or RBP.")
    squares, threshold = pool.weights(wanted) ** 2, threshold_of(pool.labels)
    counts = pool.counting(wanted)
    if human is None:
        note("With no human labels yet, the LLM is assumed to tell nothing, so the real widths are likely smaller.")
        error = gains(pool.labels["grade"].to_numpy(), wanted, threshold)[counts].std()
    else:
        own = one_judge(as_labels(human), person, "human labels", "person")
        rows = (
            pool.labels.select(PAIR)
            .with_row_index("pair")
            .filter(pl.Series(counts))
            .join(own, on=PAIR, maintain_order="left")
        )
        if rows.height < 10:
            raise InputError(
                f"Measuring the error needs 10 human labels of pairs that count, and there are {rows.height}."
            )
        sample, observed = rows["pair"].to_numpy().astype(np.intp), gains(rows["grade"].to_numpy(), wanted, threshold)
        error = np.std(observed - predict(pair_features(pool, own.clear()), sample, observed)[sample])
    most = int(counts.sum())
    sizes = sorted(set(budgets or np.geomspace(max(most / 50, min(most, 20)), most, 14).round().astype(int).tolist()))
    if sizes[0] < 1:
        raise InputError("A budget must be 1 or more.")
    widths = []
    for size in sizes:
        inclusion_probability = probabilities(pool, wanted, min(size, most))[counts]
        leverage = squares[:, counts] * (1 - inclusion_probability) / inclusion_probability**2
        total = leverage @ inclusion_probability
        df = np.maximum(ratio(total**2, leverage**2 @ inclusion_probability), 1)
        widths.append(2 * half_width(error**2 * total, df, confidence).mean())
    return pl.DataFrame({"measure": str(wanted), "budget": sizes, "width": widths})
