"""One label per item from several judges' labels: by a vote, or by laying one judge over another."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np
import polars as pl
import polars.selectors as cs

from workbench.analysis.agreement.matrix import LabelMatrix, require_one_scale, without_copies
from workbench.analysis.criteria import by_criterion
from workbench.frames import as_labels, as_list, item_key, only_judges, require_order
from workbench.items import PICKING
from workbench.messages import InputError, choose, listing
from workbench.reading.exchange import Labels
from workbench.resampling import Floats

Method = Literal["majority", "median", "dawid-skene", "min", "max", "mean"]


@by_criterion
def consensus(
    labels: Labels,
    *,
    method: Method = "majority",
    judge: str | None = None,
) -> pl.DataFrame:
    """The judges' joint grade for each item, as the labels of a new judge (by default named after the method).

    `majority` takes the commonest grade, and of several, the one nearest the median. `median` takes the middle one, and
    of two, the lower. Both set `tied` then. A judge who only repeats another counts once.
    `dawid-skene` (Dawid and Skene, 1979) learns each judge's confusion matrix by expectation-maximisation,
    and takes the likeliest grade. `support` is that probability, or else the share of the `n` judges who gave it.
    `min`, `max` and `mean` are what they say; a mean may be fractional.

    >>> labels = pl.DataFrame({"judge": list("abc"), "query_id": "t1", "doc_id": "elm", "grade": [0, 2, 3]})
    >>> consensus(labels, method="median").select("judge", "grade").row(0)
    ('median', 2.0)
    """
    choose(method, get_args(Method), "consensus method")
    if (labels := as_labels(labels)).is_empty():
        raise InputError("There are no labels to take a consensus of.")
    labels = without_copies(labels)
    scale = require_one_scale(labels)
    matrix = LabelMatrix.of(labels, by=[*{"system"} & set(labels.columns)])
    n = np.bincount(matrix.item)
    n_grades = len(matrix.values)
    sorted_grades = matrix.values[np.sort(matrix.item * n_grades + matrix.code) % n_grades]
    starts = n.cumsum() - n
    if method in ("median", "min", "max", "mean"):
        require_order(labels, f"A {method}")
        if method == "mean":
            grade = (np.add.reduceat(sorted_grades, starts) / n).round(12)
        else:
            grade = sorted_grades[starts + {"min": 0, "median": (n - 1) // 2, "max": n - 1}[method]]
        tied = grade != sorted_grades[starts + n // 2] if method == "median" else np.zeros(len(n), bool)
        support = np.bincount(matrix.item, matrix.values[matrix.code] == grade[matrix.item]) / n
    else:
        if not (np.isin(matrix.values, scale.values) if scale else matrix.values % 1 == 0).all():
            raise InputError("Some grades are fractional, and cannot be voted on. Round them, or use the median.")
        shares = (
            np.bincount(matrix.item * n_grades + matrix.code, minlength=len(n) * n_grades).reshape(-1, n_grades)
            / n[:, None]
        )
        probabilities = shares if method == "majority" else _dawid_skene(matrix, shares)
        support = probabilities.max(axis=1)
        is_best = probabilities == support[:, None]
        # If two grades are equally near the median, take the one on the side of the mean.
        median = (sorted_grades[starts + (n - 1) // 2] + sorted_grades[starts + n // 2]) / 2
        tie_breaker = median + 1e-6 * (shares @ matrix.values - median).round(9)
        distance = np.abs(matrix.values - tie_breaker[:, None]) * (scale is None or scale.ordered)
        grade = matrix.values[np.where(is_best, distance, np.inf).argmin(axis=1)]
        tied = is_best.sum(axis=1) > 1
    result = matrix.items.select(pl.lit(judge or method).alias("judge"), pl.all()).with_columns(
        grade=pl.Series(grade),
        n=pl.Series(n, dtype=pl.Int64),
        support=pl.Series(support),
        tied=pl.Series(tied),
    )
    if scale:
        result = result.with_columns(scale=pl.lit(str(scale)))
    if "relevant_from" in labels and len(set(matrix.thresholds)) == 1:
        result = result.with_columns(relevant_from=pl.lit(matrix.thresholds[0]))
    return _with_picking(result, labels)


@by_criterion
def overlay(labels: Labels, judge: str | Sequence[str], *, over: str, name: str | None = None) -> pl.DataFrame:
    """The labels of `over`, with those of `judge` in their place or added, as one new judge called `name`.

    `origin` says whose each label is. Of several judges on top, the first named wins.

    >>> labels = pl.DataFrame({"judge": ["llm", "llm", "me"], "query_id": "t1",
    ...                        "doc_id": ["elm", "fir", "fir"], "grade": [2, 3, 0]})
    >>> overlay(labels, "me", over="llm").rows()
    [('me+llm', 't1', 'elm', 2.0, 'llm'), ('me+llm', 't1', 'fir', 0.0, 'me')]
    """
    layers = [*as_list(judge), over]
    if len(set(layers)) < max(2, len(layers)):
        raise InputError(f"Lay one judge over a different one. These are {listing(layers)}.")
    if "criterion" in labels:  # The judges on top need not have graded every criterion.
        labels = pl.concat([only_judges(labels, [over]), labels.filter(pl.col("judge").is_in(layers[:-1]))])
    else:
        labels = only_judges(labels, layers)
    require_one_scale(labels := as_labels(labels))
    key = item_key(labels)
    bottom_to_top = pl.concat(labels.filter(judge=layer) for layer in reversed(layers))
    earlier_origin = [pl.col("origin")] if "origin" in labels else []
    # These hold one value per judge, so the new judge takes the lowest layer's.
    per_judge_columns = [
        pl.lit(next(iter(bottom_to_top[column].drop_nulls()), None), bottom_to_top.schema[column]).alias(column)
        for column in ("scale", "relevant_from")
        if column in labels
    ]
    top = bottom_to_top.group_by(key, maintain_order=True).last().select(labels.columns)
    top = top.with_columns(
        *per_judge_columns, origin=pl.coalesce(*earlier_origin, "judge"), judge=pl.lit(name or "+".join(layers))
    )
    return _with_picking(top, labels)


def _with_picking(combined: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    """Add the columns on how each item was sampled. An item with any unmarked label counts as part of the pool."""
    if "picked" not in labels:
        return combined
    key = item_key(labels)
    picking = labels.sort("picked", maintain_order=True).select(*key, cs.by_name(PICKING, require_all=False))
    combined = combined.drop(PICKING, strict=False)
    return combined.join(picking.unique(key, keep="first"), on=key, nulls_equal=True, maintain_order="left")


def _dawid_skene(matrix: LabelMatrix, shares: Floats, smoothing: float = 0.01, rounds: int = 500) -> Floats:
    """Posterior probabilities, items by grades. `smoothing` keeps the confusion matrices free of zeros.

    An item with one label keeps it, and takes no part: it shows nothing about its judge, and many such items would let
    the grades swap meanings. For the same reason each judge starts with one right answer per grade.
    """
    from scipy.sparse import csr_array

    n_grades = shares.shape[1]
    has_several_labels = np.bincount(matrix.item) > 1
    if not has_several_labels.any():
        return shares
    # An indicator matrix with a row per item and a column per (judge, grade).
    shape = (len(has_several_labels), len(matrix.judges) * n_grades)
    answer = matrix.judge * n_grades + matrix.code
    responses = csr_array((np.ones(len(answer)), (matrix.item, answer)), shape)[np.flatnonzero(has_several_labels)]
    posterior = shares[has_several_labels].T  # Grades by items, as numpy is quicker along the long side.
    for _ in range(rounds):
        confusion_counts = (posterior @ responses).T.reshape(-1, n_grades, n_grades) + np.eye(n_grades) + smoothing
        log_odds = (
            responses @ np.log(confusion_counts / confusion_counts.sum(axis=1, keepdims=True)).reshape(-1, n_grades)
        ).T.copy()
        log_odds += np.log(posterior.sum(axis=1, keepdims=True) + smoothing)
        odds = np.exp(log_odds - log_odds.max(axis=0))
        posterior, previous = odds / odds.sum(axis=0), posterior
        if np.abs(posterior - previous).max() < 1e-6:
            break
    result = shares.copy()
    result[has_several_labels] = posterior.T
    return result
