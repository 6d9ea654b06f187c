"""Paired tests between systems."""

from collections.abc import Iterator, Sequence
from typing import Literal, get_args

import numpy as np
import polars as pl

from workbench.analysis.leaderboards.matrix import (
    TIE_DIGITS,
    ScoreMatrix,
    add_group_columns,
    as_scores,
    board_columns,
    split_into_matrices,
    with_provenance,
)
from workbench.analysis.leaderboards.p_values import chunks, mean_differences, sign_flips, student, tukey, wilcoxon
from workbench.analysis.rubins_rules import t_quantile
from workbench.messages import InputError, choose, count, note
from workbench.resampling import Floats, Ints, check_options, draw_counts, interval

Test = Literal["t", "randomisation", "randomization", "wilcoxon", "tukey"]
Correction = Literal["holm", "bonferroni", "none"]


def compare_systems(
    scores: pl.DataFrame,
    *,
    by: str | Sequence[str] | None = None,
    baseline: str | None = None,
    test: Test = "t",
    alpha: float = 0.05,
    resamples: int = 1000,
    confidence: float = 0.95,
    seed: int = 0,
) -> pl.DataFrame:
    """Every pair of systems on each leaderboard, with the better one as `system_a`.

    All of a row comes from the `topics` that the two share: their order, their `difference` with its bootstrap interval
    (`low`, `high`; not corrected for the number of pairs), the `p` of a two-sided paired test, `p_holm` after Holm's
    correction for all pairs of that leaderboard, and whether that is `significant` at `alpha`.
    See Holm (1979), and Smucker et al. (CIKM 2007). The draws of `wb.impute` are pooled by Rubin's rules (1987), and
    take only the t-test, whose interval they get.

    Args:
        baseline: keep only the pairs with this system, and correct for those alone.
        test: Student's `t`, `wilcoxon`, `tukey` (randomised HSD, whose `p` holds for all pairs as it is, and is
            repeated as `p_holm`), or `randomisation`, which flips the signs of the differences: in every way if there
            are few topics, and else at random. A p too small for the flips to show is given as an upper bound.

    >>> wb.compare_systems(scores).select("system_a", "system_b", "significant").row(0)
    ('sim-reranker', 'sim-hybrid', True)
    """
    check_options(resamples, confidence, seed)
    scores = as_scores(scores)
    parts = []
    for key, matrix in split_into_matrices(scores, board_columns(scores, by)):
        pairs = paired_tests(matrix, test, alpha, seed, baseline)
        low, high = np.full((2, pairs.height), np.nan)
        for rows, submatrix, a, b in _group_by_shared_topics(
            matrix, pairs["a"].to_numpy(), pairs["b"].to_numpy(), test
        ):
            if submatrix.drawn is not None and resamples:
                mean, error, df = mean_differences(submatrix, a, b)
                margin = np.where(error > 0, error, np.nan) * t_quantile(df, confidence)
                span = np.ptp(submatrix.bounds or (0, np.inf))
                low[rows], high[rows] = np.clip([mean - margin, mean + margin], -span, span)
                continue
            draws = submatrix.aggregate(draw_counts(len(submatrix.topics), resamples, seed))
            for chunk in chunks(np.arange(len(rows)), resamples):
                low[rows[chunk]], high[rows[chunk]] = interval(
                    draws[:, a[chunk]] - draws[:, b[chunk]], len(submatrix.topics), confidence
                )
        pairs = pairs.with_columns(low=pl.Series(low), high=pl.Series(high))
        columns = ("system_a", "system_b", "difference", "low", "high", "p", "p_holm", "significant", "topics")
        parts.append(add_group_columns(pairs.select(columns), key, scores.schema))
    return with_provenance(pl.concat(parts), scores)


def paired_tests(
    matrix: ScoreMatrix,
    test: Test,
    alpha: float,
    seed: int,
    baseline: str | None = None,
    correction: Correction = "holm",
) -> pl.DataFrame:
    """A row per pair of systems, on the topics that the two share. `a` is the better one's row in the matrix."""
    choose(test, get_args(Test), "test")
    choose(correction, get_args(Correction), "correction")
    if not 0 < alpha < 1:
        raise InputError(f"alpha must lie between 0 and 1, as in 0.05, not {alpha}.")
    if matrix.drawn is not None and (test, matrix.aggregation) != ("t", "mean"):
        raise InputError(
            'Under imputed labels, systems are compared only by test="t", and by a measure that is a mean over topics. '
            "Rubin's rules do not pool any other test."
        )
    names = pl.Series(matrix.systems, dtype=pl.String)
    order = np.lexsort((matrix.systems, -matrix.aggregate()[0].round(TIE_DIGITS)))
    a, b = (order[side] for side in np.triu_indices(len(order), 1))
    if baseline is not None:
        baseline_row = matrix.systems.index(choose(baseline, matrix.systems, "system"))
        a, b = (side[(a == baseline_row) | (b == baseline_row)] for side in (a, b))
    difference, p = np.full((2, len(a)), np.nan)
    topics = np.zeros(len(a), np.int64)
    for rows, submatrix, first, second in _group_by_shared_topics(matrix, a, b, test):
        values = submatrix.aggregate()[0]
        per_topic = submatrix.per_topic()
        is_tie = values[first].round(TIE_DIGITS) == values[second].round(TIE_DIGITS)
        difference[rows], topics[rows] = np.where(is_tie, 0, values[first] - values[second]), len(submatrix.topics)
        if len(submatrix.topics) < 2:
            continue
        if test == "t":
            p[rows] = student(submatrix, first, second)
        elif test == "wilcoxon":
            p[rows] = wilcoxon(per_topic, first, second)
        elif test == "tukey":
            p[rows] = tukey(per_topic, first, second, alpha, seed)
        else:
            p[rows] = sign_flips(per_topic, first, second, alpha / len(a), seed)
    a, b = np.where(difference < 0, [b, a], [a, b])
    family_size = 1 if test == "tukey" or correction == "none" else int((topics > 1).sum())
    max_topics = int(topics.max(initial=0))
    if test not in ("t", "tukey") and max_topics > 1 and family_size * 2.0 ** (1 - max_topics) > alpha:
        note(
            f"No difference can be significant: on {count(max_topics, 'topic')}, this test's smallest p is "
            f"{2.0 ** (1 - max_topics):.2g}, and with {count(family_size, 'pair')} it needs {alpha / family_size:.2g}. "
            "Use the t-test, more topics or fewer systems."
        )
    adjusted = p if test == "tukey" else holm(p)
    corrected_p = adjusted if correction == "holm" else p * family_size
    return pl.DataFrame(
        {
            "a": a,
            "b": b,
            "system_a": names.gather(a),
            "system_b": names.gather(b),
            "difference": np.abs(difference),
            "p": p,
            "p_holm": adjusted,
            "significant": corrected_p <= alpha,
            "topics": topics,
        }
    )


def _group_by_shared_topics(
    matrix: ScoreMatrix, a: Ints, b: Ints, test: Test
) -> Iterator[tuple[Ints, ScoreMatrix, Ints, Ints]]:
    """Group pairs by their shared topics. Yield their indices, the scores on those topics, and their rows in that.

    Tukey's test takes all systems at once, and so uses the topics that all the ranked ones have.
    """
    has_score = matrix.has
    if test == "tukey":
        common = has_score[matrix.is_ranked()].all(axis=0) & (has_score.sum(axis=0) > 1)
        has_score = has_score[:, common].all(axis=1, keepdims=True) & common
    pattern = np.unique(np.packbits(has_score, axis=1), axis=0, return_inverse=True)[1]
    pattern_pair = np.minimum(pattern[a], pattern[b]) * len(pattern) + np.maximum(pattern[a], pattern[b])
    order = np.argsort(pattern_pair, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(pattern_pair[order])) + 1) if len(a) else []:
        if len(topics := np.flatnonzero(has_score[a[rows[0]]] & has_score[b[rows[0]]])):
            systems, sides = np.unique([a[rows], b[rows]], return_inverse=True)
            yield rows, matrix.take(systems, topics), sides[0], sides[1]


def holm(p: Floats) -> Floats:
    """Holm's step-down correction: the i-th smallest of m values is multiplied by m - i + 1, and kept in order."""
    order = np.argsort(p)
    tested = (~np.isnan(p)).sum()
    adjusted = np.empty_like(p)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * (tested - np.arange(len(p)))), 1)
    return adjusted
