"""Measures that use the grade as a gain. A negative grade gains nothing.

DCG is from Järvelin and Kekäläinen (2002), ERR from Chapelle et al. (2009), and RBP from Moffat and Zobel (2008).
"""

import math

import numpy as np
import polars as pl

from workbench.analysis.measures.terms import GRADE, RANK, RETRIEVED, Terms, share

Gains = tuple[tuple[float, float], ...]

GAIN = GRADE.clip(lower_bound=0)


def _gain(dcg: str, gains: Gains) -> pl.Expr:
    if gains:
        return GRADE.replace(dict(gains)).clip(lower_bound=0)
    return 2**GAIN - 1 if dcg == "exp-log2" else GAIN


def discounted_gain(t: Terms, dcg: str = "log2", gains: Gains = ()) -> pl.Expr:
    """The sum of grade / log2(rank + 1). With `dcg='exp-log2'` the gain is 2^grade - 1."""
    return t.total(_gain(dcg, gains) / (RANK + 1).log(2))


def normalised_gain(t: Terms, dcg: str = "log2", gains: Gains = ()) -> pl.Expr:
    """DCG over that of the best possible ranking of the topic's labels."""
    ideal_rank = pl.col("best_rank")
    gain = _gain(dcg, gains)
    ideal = (gain.sort(descending=True) if gains else gain) / (ideal_rank + 1).log(2)
    return share(discounted_gain(t, dcg, gains), t.topic(pl.when(t.within(ideal_rank)).then(ideal).sum()))


def compatibility(t: Terms, p: float = 0.95, normalize: bool = True) -> pl.Expr:
    """Rank-biased overlap with the ideal ranking that is most like the run (Clarke, Vtyurina and Smucker, 2021)."""
    # A document is in both rankings from the later of its two ranks on, and adds p^(d-1) / d at each such depth d.
    depths = np.arange(1, min(math.ceil(math.log(1e-18, p)), 10**7) + 1)
    cumulative_weights = pl.Series(np.append(0, np.cumsum(p ** (depths - 1.0) / depths)))

    def weight_down_to(depth: pl.Expr) -> pl.Expr:
        return (
            depth.cast(int).clip(0, len(depths)).map_batches(cumulative_weights.gather, pl.Float64, is_elementwise=True)
        )

    relevant = GRADE > 0
    ideal_rank = t.among_labels(GRADE.rank("min", descending=True)) + pl.int_range(pl.len()).over("ranking", "grade")
    n_relevant = t.topic(relevant.sum())
    depth = pl.max_horizontal(RETRIEVED, n_relevant)
    missed = t.total(pl.when(relevant).then(weight_down_to(pl.max_horizontal(RANK, ideal_rank) - 1)))
    ideal_overlap = n_relevant * weight_down_to(depth) - t.topic(
        pl.when(relevant).then(weight_down_to(pl.col("best_rank") - 1)).sum()
    )
    return share(
        t.total(relevant) * weight_down_to(depth) - missed, ideal_overlap if normalize else (1 - p**depth) / (1 - p)
    )


def expected_reciprocal_rank(t: Terms, max: float = 4.0) -> pl.Expr:
    """The expected 1 / rank at which a reader stops, with chance (2^grade - 1) / 2^max at each document."""
    stop = (2 ** GAIN.clip(upper_bound=max) - 1) / 2**max
    reached = (1 - stop).shift(fill_value=1.0).cum_prod().over("ranking")
    return t.total(stop * reached / RANK)


def rank_biased_precision(t: Terms, p: float = 0.8, graded: bool = False) -> pl.Expr:
    """(1 - p) times the sum of p^(rank - 1) over relevant documents; `graded` gains grade / the topic's top grade."""
    gain = GAIN / t.topic(GRADE.max().clip(lower_bound=1)) if graded else t.relevant.cast(float)
    return t.total((1 - p) * gain * p ** (RANK - 1).cast(float))
