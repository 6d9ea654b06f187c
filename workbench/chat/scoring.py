"""Chat judgments as scores."""

import polars as pl

from workbench.analysis.leaderboards import scoring
from workbench.items import Population
from workbench.messages import choose


def scores(labels: pl.DataFrame, *, aggregation: str | None = None, population: Population = "pool") -> pl.DataFrame:
    """Ratings or votes as scores, for `wb.leaderboard`, `wb.compare_systems` and `wb.compare_leaderboards`.

    A rating is the measure `score`. A vote gives each of its systems a `win_rate_adjusted` of 1, 0.5 or 0, with its
    `opponent`. A failed judgment is null, and so is never averaged in.

    Args:
        aggregation: `macro`, the mean of category means, or `mean`. By default, `macro` for ratings that have a
            `category`, and else `mean`.
        population: as in `wb.scores`.

    >>> vote = {"judge": "j", "query_id": "1", "system_a": "elm", "system_b": "fir", "grade": [1]}
    >>> wb.chat.scores(pl.DataFrame(vote)).select("system", "value").rows()
    [('elm', 0.0), ('fir', 1.0)]
    """
    rows = scoring.scores(labels, population=population)
    usual = "macro" if "category" in rows.columns and "opponent" not in rows.columns else "mean"
    # FastChat's mean is over judgments, however many a question has.
    name = {"macro": "macro", "mean": "micro"}[choose(aggregation or usual, ("macro", "mean"), "aggregation")]
    return rows.with_columns(aggregation=pl.lit(name))
