"""Rubin's rules (1987), which make one result of the results on each draw of imputed labels."""

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from workbench.messages import InputError
from workbench.resampling import Floats, ratio

# The bounds of the statistics that do not run from -1 to 1.
_BOUNDS = dict.fromkeys(("agreement", "tpr", "tnr", "precision"), (0.0, 1.0)) | dict.fromkeys(
    ("offset", "bias"), (-np.inf, np.inf)
)


def pool_draws(estimates: Floats, errors: Floats, df: ArrayLike) -> tuple[Floats, Floats, Floats]:
    """An estimate, its standard error and its degrees of freedom, from those of each of m draws, which has a row.

    The variance is U + (1 + 1/m) B, where U is the mean of the squared errors and B the variance of the estimates.
    The degrees of freedom are Barnard and Rubin's (1999). Draws that do not differ give the ordinary result.
    """
    n_draws = len(estimates)
    df = np.asarray(df)
    offsets = estimates - estimates[0]
    between_variance = (1 + 1 / n_draws) * offsets.var(axis=0, ddof=n_draws > 1)
    variance = np.mean(errors**2, axis=0) + between_variance
    missing_information = ratio(between_variance, variance)
    observed_df = df * (df + 1) / (df + 3) * (1 - missing_information)
    pooled_df = ratio(observed_df * (n_draws - 1), observed_df * missing_information**2 + n_draws - 1)
    return estimates[0] + offsets.mean(axis=0), np.sqrt(variance), np.where(between_variance > 1e-24, pooled_df, df)


def pool_intervals(values: Floats, ends: Floats, df: ArrayLike, confidence: float) -> Floats:
    """The `low` and `high` of a pooled value. `values` has a row for each draw, and `ends` has that for each end.

    Each side of a draw's interval counts as t standard errors, so that asymmetric intervals stay asymmetric.
    """
    sides = (pool_draws(values, (end - values) / t_quantile(df, confidence), df) for end in ends)
    return np.array(
        [
            value + sign * error * t_quantile(pooled_df, confidence)
            for sign, (value, error, pooled_df) in zip((-1, 1), sides, strict=True)
        ]
    )


def t_quantile(df: ArrayLike, confidence: float) -> Floats:
    """How many standard errors an interval reaches to each side. `df` need not be whole."""
    from scipy.special import stdtrit

    return stdtrit(df, (1 + confidence) / 2)


def pool_results(results: list[pl.DataFrame], units: ArrayLike, confidence: float) -> pl.DataFrame:
    """Pool the draws' frames, which have the same rows. `units` is the number of resampled units behind each row."""
    stacked = pl.concat(results, how="diagonal_relaxed")
    estimates = {
        column.name: column.to_numpy().reshape(len(results), -1) for column in stacked.select(pl.col(pl.Float64))
    }
    pooled = {name: values.mean(axis=0) for name, values in estimates.items()}
    for name, values in estimates.items():
        if f"{name}_low" in estimates:
            limits = np.array([estimates[f"{name}_low"], estimates[f"{name}_high"]])
            limits = pool_intervals(values, limits, np.subtract(units, 1), confidence).clip(*_BOUNDS.get(name, (-1, 1)))
            pooled[f"{name}_low"], pooled[f"{name}_high"] = limits
    return results[0].with_columns(**pooled).fill_nan(None)


def count_draws(imputed: pl.DataFrame) -> int:
    """The number of draws in these labels or scores, all of which are imputed."""
    draw = imputed.get_column("draw", default=pl.Series([None]))
    if draw.has_nulls() or draw.n_unique() < 2 or draw.unique_counts().n_unique() > 1:
        raise InputError(
            "Imputed labels and their scores need their column `draw`, with several draws of the same items, under a "
            "judge of their own. One draw, or the mean of all, would pass for a person's labels."
        )
    return draw.n_unique()


def with_basis(result: pl.DataFrame, source: pl.DataFrame) -> pl.DataFrame:
    """Copy `imputed_from` from the source labels or scores to the result's rows of each imputed judge."""
    if "imputed_from" not in source:
        return result
    if not {"judge", "judge_a"} & set(result.columns):
        return result.with_columns(imputed_from=pl.lit(source["imputed_from"].max(), pl.String))
    imputed_from_by_judge = dict(source.select("judge", "imputed_from").drop_nulls().unique().rows())
    basis = pl.col("^judge(_a|_b)?$").replace_strict(imputed_from_by_judge, default=None, return_dtype=pl.String)
    return result.with_columns(imputed_from=pl.coalesce(basis))
