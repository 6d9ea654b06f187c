"""The leaderboard."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from workbench.analysis.leaderboards.matrix import (
    TIE_DIGITS,
    ScoreMatrix,
    add_group_columns,
    as_scores,
    board_columns,
    only_shared_topics,
    split_into_matrices,
)
from workbench.analysis.leaderboards.significance import Test, paired_tests
from workbench.analysis.rubins_rules import with_basis
from workbench.resampling import check_options, ratio


def leaderboard(
    scores: pl.DataFrame,
    *,
    by: str | Sequence[str] | None = None,
    shared_topics: bool = False,
    test: Test | None = None,
    alpha: float = 0.05,
    resamples: int = 1000,
    confidence: float = 0.95,
    seed: int = 0,
) -> pl.DataFrame:
    """Systems, best first: `rank, system, value, low, high, topics`, for each judge and measure.

    `value` is the mean over topics, unless the scores' `aggregation` column says `geometric` or `macro` (the mean of
    the `category` means). The interval applies that to resamples of whole topics. A null or NaN score is left out.
    A system that lacks more than a twentieth of the topics keeps its value, but has no `rank` and is listed last.
    A mean of values between 0 and 1, or between the scores' `minimum` and `maximum`, gets Wilson's interval (1927) with
    the resamples' variance. Anything else gets expanded percentiles (Hesterberg, 2015). The draws of
    `wb.impute` are pooled by Rubin's rules (1987).

    Args:
        by: further columns to make separate leaderboards for.
        shared_topics: keep only the topics that every system has under every judge, so that all are ranked.
        test: one of `wb.compare_systems`'s adds `tied_with`, the systems that this one cannot be told from after
            correction for all pairs, those that it `beats`, and the `best_rank` and `worst_rank` that remain open.

    >>> scores = pl.DataFrame({"system": list("aabb"), "query_id": list("1212"), "measure": "AP",
    ...                        "value": [0.25, 0.75, 1.0, 0.5]})
    >>> leaderboard(scores, resamples=0).select("rank", "system", "value").rows()
    [(1, 'b', 0.75), (2, 'a', 0.5)]
    """
    check_options(resamples, confidence, seed)
    scores = as_scores(scores)
    columns = board_columns(scores, by)
    parts = []
    for key, matrix in split_into_matrices(only_shared_topics(scores, columns) if shared_topics else scores, columns):
        board = standings(matrix, resamples, confidence, seed)
        if test is not None:
            board = board.join(_find_ties(matrix, test, alpha, seed), on="system", how="left", maintain_order="left")
            # A system that lacks a hard topic or two may have the higher value, and yet be beaten on the others.
            board = board.with_columns(pl.col("rank").clip("best_rank", "worst_rank"))
            board = board.sort("rank", nulls_last=True, maintain_order=True)
        parts.append(add_group_columns(board, key, scores.schema))
    return with_basis(pl.concat(parts, how="diagonal"), scores)


def standings(matrix: ScoreMatrix, resamples: int, confidence: float, seed: int) -> pl.DataFrame:
    """One leaderboard."""
    low, high = matrix.interval(resamples, confidence, seed)
    topics = matrix.has.sum(axis=1)
    columns = {"system": matrix.systems, "value": matrix.aggregate()[0], "low": low, "high": high, "topics": topics}
    if matrix.judged is not None:
        columns["judged_share"] = ratio(np.nansum(matrix.judged, axis=1), topics)
    if matrix.shared_pairs is not None:
        columns["shared_pairs"] = matrix.shared_pairs
    value = pl.col("value").round(TIE_DIGITS)
    rank = pl.when(pl.Series(matrix.is_ranked())).then(value).rank("min", descending=True).cast(int)
    board = pl.DataFrame(columns).fill_nan(None).select(rank.alias("rank"), pl.all())
    return board.sort("rank", -value, "system", nulls_last=True)


def ranked_part(matrix: ScoreMatrix) -> ScoreMatrix:
    return matrix.take(np.flatnonzero(matrix.is_ranked()), np.arange(len(matrix.topics)))


def _find_ties(matrix: ScoreMatrix, test: Test, alpha: float, seed: int) -> pl.DataFrame:
    """For each ranked system, those that it beats or ties with by the test, and its best and worst possible rank."""
    matrix = ranked_part(matrix)
    pairs = paired_tests(matrix, test, alpha, seed).filter("significant")
    n_systems = len(matrix.systems)
    beats = np.zeros((n_systems, n_systems), bool)
    beats[pairs["a"].to_numpy(), pairs["b"].to_numpy()] = True
    order = np.lexsort((matrix.systems, -matrix.aggregate()[0].round(TIE_DIGITS)))

    def list_systems(cells: np.ndarray) -> pl.Series:
        lists = [[matrix.systems[other] for other in order[row[order]]] for row in cells]
        return pl.Series(lists, dtype=pl.List(pl.String))

    return pl.DataFrame(
        {
            "system": pl.Series(matrix.systems, dtype=pl.String),
            "best_rank": 1 + beats.sum(axis=0),
            "worst_rank": n_systems - beats.sum(axis=1),
            "tied_with": list_systems(~(beats | beats.T | np.eye(n_systems, dtype=bool))),
            "beats": list_systems(beats),
        }
    )
