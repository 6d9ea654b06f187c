"""Does a chat judge reward what it should not: the first place on the page, or length?"""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from workbench.analysis.agreement.matrix import own_grades
from workbench.chat.formats.judgments import TIE, A, B
from workbench.frames import as_labels, natural_order, require_order
from workbench.messages import InputError
from workbench.resampling import Floats, check_options, data_and_draws, interval, ratio


def position_bias(
    votes: pl.DataFrame, *, resamples: int = 1000, confidence: float = 0.95, seed: int = 0
) -> pl.DataFrame:
    """For each judge, what swapping the two answers did to its verdicts on `n` pairs.

    A pair is `consistent`, or the judge picked the answer shown first both times (`always_first`), or the second
    (`always_second`), or called one game a tie (`one_tie`). `first_rate` is the share of all games with a winner
    that the answer shown first won: 0.5 without bias. Its interval resamples whole dialogues.
    The swap test is that of Zheng et al. (2023).

    >>> wb.chat.position_bias(wb.chat.load("sample").votes).select("judge", "n").rows()
    [('sim-likes-first', 48)]
    """
    check_options(resamples, confidence, seed)
    votes = as_labels(votes)
    if not {"game_1", "game_2"} <= set(votes.columns) or (votes := votes.drop_nulls(["game_1", "game_2"])).is_empty():
        raise InputError("Position bias needs pairwise judgments that were made in both orders.")
    game_1 = pl.col("game_1")
    game_2 = pl.col("game_2")
    rows = []
    outcomes = {
        "consistent": game_1 == game_2,
        "always_first": (game_1 == A) & (game_2 == B),
        "always_second": (game_1 == B) & (game_2 == A),
        "one_tie": (game_1 == TIE) != (game_2 == TIE),
    }
    for (judge,), judge_votes in votes.group_by("judge", maintain_order=True):
        amounts = [(game_1 == A).cast(float) + (game_2 == B), (game_1 != TIE).cast(float) + (game_2 != TIE)]
        rows.append(
            {"judge": judge, "n": judge_votes.height}
            | judge_votes.select(**outcomes).sum().row(0, named=True)
            | _estimate("first_rate", judge_votes, amounts, ratio, resamples, confidence, seed)
        )
    return pl.DataFrame(rows).fill_nan(None)


def length_bias(
    ratings: pl.DataFrame, *, resamples: int = 1000, confidence: float = 0.95, seed: int = 0
) -> pl.DataFrame:
    """For each judge and system, the `spearman` correlation (Spearman, 1904) of grade with length, on `n` answers.

    Automatic zeros are left out, since no judge gave them. The interval resamples whole dialogues, with the ranks
    held fixed. Longer answers may really be better: compare judges with each other, and with people.

    >>> wb.chat.length_bias(wb.chat.load("sample").ratings).columns[:4]
    ['judge', 'system', 'n', 'spearman']
    """
    check_options(resamples, confidence, seed)
    rows = []
    for (judge, system), system_ratings in judged_lengths(ratings).group_by("judge", "doc_id", maintain_order=True):
        ranks = system_ratings.select("query_id", x=pl.col("length").rank(), y=pl.col("grade").rank())
        x = pl.col("x")
        y = pl.col("y")
        amounts = [x * 0 + 1, x, y, x * x, y * y, x * y]
        rows.append(
            {"judge": judge, "system": system, "n": system_ratings.height}
            | _estimate("spearman", ranks, amounts, _correlation, resamples, confidence, seed)
        )
    return pl.DataFrame(rows).fill_nan(None)


def judged_lengths(ratings: pl.DataFrame) -> pl.DataFrame:
    """The ratings that a judge gave, to answers of known length."""
    ratings = own_grades(ratings)
    require_order(ratings, "Length bias")
    if not {"doc_id", "length"} <= set(ratings.columns) or (ratings := ratings.drop_nulls("length")).is_empty():
        raise InputError("This needs ratings with a length column: those of wb.chat.load, from a folder with answers.")
    return ratings


def _correlation(n: Floats, x: Floats, y: Floats, xx: Floats, yy: Floats, xy: Floats) -> Floats:
    return ratio(n * xy - x * y, np.sqrt(np.maximum((n * xx - x * x) * (n * yy - y * y), 0)))


def _estimate(
    name: str,
    rows: pl.DataFrame,
    amounts: list[pl.Expr],
    statistic: Callable[..., Floats],
    resamples: int,
    confidence: float,
    seed: int,
) -> dict[str, Any]:
    """A statistic of some totals, with its interval."""
    totals = rows.group_by("query_id").agg(amount.sum().alias(str(i)) for i, amount in enumerate(amounts))
    table = totals.sort(natural_order("query_id")).drop("query_id").to_numpy()
    values = statistic(*(data_and_draws(len(table), resamples, seed) @ table).T)
    low, high = interval(values[1:], len(table), confidence)
    return {name: float(values[0]), f"{name}_low": float(low), f"{name}_high": float(high)}
