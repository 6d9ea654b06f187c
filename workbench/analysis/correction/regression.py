"""The mean of a person's grades over items of which they graded a sample, with the help of an LLM's grades of all.

The items that the person did not grade are predicted by a line through the sample, from the LLM's grade to the
person's. That is the survey regression estimator (Särndal, Swensson and Wretman, 1992), of which prediction-powered
inference is a case. Its resamples are those of the Bayesian bootstrap (Rubin, 1981). A small sample may miss a good
judge's rare errors altogether, so each resample also has a fraction of an item in each corner of the confusion matrix.

The items are a frame with these columns:

    grade, human      the LLM's grade, and the person's or null
    stands_for        how many ungraded items a graded one speaks for
    answer            a number that the parts of one answer share
    unit              a number for the items that may have been picked together
    minimum, maximum  the ends of the person's scale, which has `steps` steps
"""

import math

import numpy as np
import polars as pl

from workbench.resampling import Floats, Ints, effective_sample_size, merge_units, ratio

_DRAWS = 4000
# The weight in each corner on a scale of two grades, which is Jeffreys' prior. With more steps, such errors are rarer.
_CORNER = 0.5


def shares_of_mean(items: pl.DataFrame) -> Floats:
    """Each item's share of the mean, in which every answer counts the same, however many parts it has."""
    return items.select(1 / pl.len().over("answer") / pl.col("answer").n_unique()).to_series().to_numpy()


def resample_means(groups: list[pl.DataFrame], *, calibrate: bool, new_topics: bool) -> tuple[list[Floats], int]:
    """Each group's estimate followed by its value in each resample; and the number of units that they rest on.

    The groups share their resamples, so that their differences are paired.
    """
    name = "query_id" if new_topics else "unit"
    rng = np.random.default_rng(0)
    drawn = pl.concat(groups).filter(pl.col("human").is_not_null() | new_topics)[name].unique().sort()
    slot, (slots,) = merge_units(np.arange(len(drawn)), np.array([len(drawn)]))
    weights = np.vstack([np.ones(slots), rng.standard_exponential((_DRAWS, slots))])
    means = []
    sizes = []
    for items in groups:
        unit = slot[items[name].replace_strict(drawn, range(len(drawn)), default=0)]
        means.append(_means(items, unit, weights, rng, calibrate, new_topics))
        amounts = items["stands_for"] if items["human"].has_nulls() else None
        sizes.append(int(effective_sample_size(np.bincount(unit, amounts).astype(float))[0]))
    # On two grades, the corners do most of what Student's t does for a small sample. Widening for a third as much
    # keeps the coverage in `benchmarks/mean_coverage.py`.
    return means, min(sizes) * (3 if groups[0]["steps"][0] == 1 and groups[0]["answer"].is_unique().all() else 1)


def _means(
    items: pl.DataFrame, unit: Ints, weights: Floats, rng: np.random.Generator, calibrate: bool, new_topics: bool
) -> Floats:
    def totals(draws: Floats, *amounts: Floats) -> Floats:
        return np.array([np.bincount(unit, amount, draws.shape[1]) for amount in amounts]) @ draws.T

    share = shares_of_mean(items)
    x = items["grade"].to_numpy()
    y = items["human"].fill_null(0).to_numpy()
    ungraded = share * items["human"].is_null().to_numpy()
    whole, known, rest, rest_x = totals(
        weights if new_topics else weights[:1], share, share * y, ungraded, ungraded * x
    )
    if not ungraded.any():
        return np.broadcast_to(known / whole, len(weights))
    weight = share * items["stands_for"].to_numpy()
    least, most, steps = items["minimum", "maximum", "steps"].row(0)
    typical = (weight @ weight) / weight.sum()
    corners = rng.standard_gamma(_CORNER / math.sqrt(steps), (4, len(weights))) * typical
    # In the estimate itself, the corners only stand in for a grade of the LLM's that the sample lacks.
    corners[:, 0] = np.array([1e-9, 0, 0, 1e-9]) * typical
    sums = totals(weights, *weight * _moments(x, y))
    sums += _moments(np.repeat([x.min(), x.max()], 2), np.tile([least, most], 2)) @ corners
    _, mean_x, mean_y, mean_xx, mean_xy = sums / sums[0]
    slope = np.nan_to_num(ratio(mean_xy - mean_x * mean_y, (mean_xx - mean_x**2).round(14))) if calibrate else 1
    predicted = mean_y + slope * (rest_x / rest - mean_x)
    if not new_topics:
        # The ungraded items have errors of their own, beside that of the line.
        stretch = math.sqrt(1 + (share @ weight) / (rest[0] * typical))
        predicted = predicted[0] + stretch * (predicted - predicted[0])
    return (known + rest * predicted.clip(least, most)) / whole


def _moments(x: Floats, y: Floats) -> Floats:
    return np.array([np.ones(len(x)), x, y, x * x, x * y])
