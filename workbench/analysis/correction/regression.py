"""The mean of a person's grades over items of which they graded a sample, with the help of an LLM's grades of all.

The items that the person did not grade are predicted by a line through the sample, from the LLM's grade to the
person's. That is the survey regression estimator (Särndal, Swensson and Wretman, 1992), of which prediction-powered
inference is a case. Its resamples are those of the Bayesian bootstrap (Rubin, 1981). A small sample may miss a good
judge's rare errors altogether, so each resample also has a fraction of an item in each corner of the confusion matrix.

The items are a frame with these columns:

    grade, human      the LLM's grade, and the person's or null
    stands_for        the expansion weight: how many ungraded items a graded one represents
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
_CORNER_PSEUDO_COUNT = 0.5


def shares_of_mean(items: pl.DataFrame) -> Floats:
    """Each item's share of the mean, in which every answer counts the same, however many parts it has."""
    return items.select(1 / pl.len().over("answer") / pl.col("answer").n_unique()).to_series().to_numpy()


def resample_means(groups: list[pl.DataFrame], *, calibrate: bool, new_topics: bool) -> tuple[list[Floats], int]:
    """Each group's estimate followed by its value in each resample; and the number of units that they rest on.

    The groups share their resamples, so that their differences are paired.
    """
    unit_column = "query_id" if new_topics else "unit"
    rng = np.random.default_rng(0)
    sampled_units = pl.concat(groups).filter(pl.col("human").is_not_null() | new_topics)[unit_column].unique().sort()
    slot, (n_slots,) = merge_units(np.arange(len(sampled_units)), np.array([len(sampled_units)]))
    weights = np.vstack([np.ones(n_slots), rng.standard_exponential((_DRAWS, n_slots))])
    means = []
    effective_sizes = []
    for items in groups:
        unit = slot[items[unit_column].replace_strict(sampled_units, range(len(sampled_units)), default=0)]
        means.append(_resample_group_mean(items, unit, weights, rng, calibrate, new_topics))
        expansion_weights = items["stands_for"] if items["human"].has_nulls() else None
        effective_sizes.append(int(effective_sample_size(np.bincount(unit, expansion_weights).astype(float))[0]))
    # On two grades, the pseudo-counts do most of what Student's t does for a small sample. Tripling the sample size
    # keeps the coverage in `benchmarks/mean_coverage.py`.
    return means, min(effective_sizes) * (
        3 if groups[0]["steps"][0] == 1 and groups[0]["answer"].is_unique().all() else 1
    )


def _resample_group_mean(
    items: pl.DataFrame, unit: Ints, weights: Floats, rng: np.random.Generator, calibrate: bool, new_topics: bool
) -> Floats:
    def sum_resamples(draws: Floats, *amounts: Floats) -> Floats:
        return np.array([np.bincount(unit, amount, draws.shape[1]) for amount in amounts]) @ draws.T

    share = shares_of_mean(items)
    x = items["grade"].to_numpy()
    y = items["human"].fill_null(0).to_numpy()
    ungraded = share * items["human"].is_null().to_numpy()
    total_share, graded_sum, ungraded_share, ungraded_llm_sum = sum_resamples(
        weights if new_topics else weights[:1], share, share * y, ungraded, ungraded * x
    )
    if not ungraded.any():
        return np.broadcast_to(graded_sum / total_share, len(weights))
    weight = share * items["stands_for"].to_numpy()
    min_grade, max_grade, steps = items["minimum", "maximum", "steps"].row(0)
    mean_weight = (weight @ weight) / weight.sum()
    pseudo_counts = rng.standard_gamma(_CORNER_PSEUDO_COUNT / math.sqrt(steps), (4, len(weights))) * mean_weight
    # In the point estimate, the pseudo-counts matter only if the sample lacks one of the LLM's grades.
    pseudo_counts[:, 0] = np.array([1e-9, 0, 0, 1e-9]) * mean_weight
    sums = sum_resamples(weights, *weight * _moments(x, y))
    sums += _moments(np.repeat([x.min(), x.max()], 2), np.tile([min_grade, max_grade], 2)) @ pseudo_counts
    _, mean_x, mean_y, mean_xx, mean_xy = sums / sums[0]
    slope = np.nan_to_num(ratio(mean_xy - mean_x * mean_y, (mean_xx - mean_x**2).round(14))) if calibrate else 1
    predicted = mean_y + slope * (ungraded_llm_sum / ungraded_share - mean_x)
    if not new_topics:
        # The ungraded items have residuals of their own, in addition to the error of the fitted line.
        finite_population_factor = math.sqrt(1 + (share @ weight) / (ungraded_share[0] * mean_weight))
        predicted = predicted[0] + finite_population_factor * (predicted - predicted[0])
    return (graded_sum + ungraded_share * predicted.clip(min_grade, max_grade)) / total_share


def _moments(x: Floats, y: Floats) -> Floats:
    return np.array([np.ones(len(x)), x, y, x * x, x * y])
