"""A chat benchmark's scores, and its leaderboard with what was counted and with ratings for pairs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from workbench.analysis.leaderboards import board, bradley_terry, scoring
from workbench.analysis.leaderboards.matrix import add_group_columns, board_columns
from workbench.chat.benchmark import JUDGMENTS, QUESTIONS, drop_rewritten, find_folder, read_texts
from workbench.chat.formats.judgments import read_both, with_categories
from workbench.frames import SCORES, conform, distinct_values
from workbench.items import Population
from workbench.messages import InputError, choose, note
from workbench.reading.detect import expand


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
    default = "macro" if "category" in rows and "opponent" not in rows else "mean"
    # FastChat's mean is over judgments, however many a question has.
    name = {"macro": "macro", "mean": "micro"}[choose(aggregation or default, ("macro", "mean"), "aggregation")]
    return rows.with_columns(aggregation=pl.lit(name))


def leaderboard(
    scores: pl.DataFrame,
    *,
    by: str | Sequence[str] | None = None,
    baseline: str | None = None,
    resamples: int = 1000,
    confidence: float = 0.95,
    seed: int = 0,
) -> pl.DataFrame:
    """`wb.leaderboard` of `wb.chat.scores`, with the number `judged` and the number `failed`.

    Votes also get `wins, losses, ties`, and a Bradley-Terry `rating` with `rating_low` and `rating_high`. Their
    `value` is (wins + ties / 2) / judged. Every interval resamples whole dialogues.
    The rating is that of Bradley and Terry (1952), on the Elo scale; the win rate is MT-bench's (Zheng et al., 2023).

    Args:
        by: `category`, `turn` or both, for a leaderboard of each.
        baseline: count only the games against this system.

    >>> wb.chat.leaderboard(wb.chat.scores(wb.chat.load("sample").votes))["judged"].to_list()
    [32, 32, 32]
    """
    if isinstance(scores, pl.DataFrame) and "grade" in scores:
        raise InputError("These are labels. Make scores of them first, with wb.chat.scores(labels).")
    scores = conform(scores, SCORES, "scores")
    if "draw" in scores:
        raise InputError("These scores are of imputed labels. wb.leaderboard pools their draws.")
    paired = "opponent" in scores
    if baseline is not None:
        if not paired:
            raise InputError("A baseline needs pairwise judgments, and these are single.")
        choose(baseline, distinct_values(scores, "system"), "system")
        scores = scores.filter((pl.col("system") == baseline) | (pl.col("opponent") == baseline))
    columns = board_columns(scores, by)
    value = pl.col("value")
    ranked = scores if baseline is None else scores.filter(pl.col("system") != baseline)
    counts = {"judged": value.count(), "failed": value.null_count()}
    if paired:
        counts |= {"wins": (value == 1).sum(), "losses": (value == 0).sum(), "ties": (value == 0.5).sum()}
    parts = [ranked.group_by(*columns, "system").agg(n.cast(int).alias(name) for name, n in counts.items())]
    result = board.leaderboard(ranked, by=by, resamples=resamples, confidence=confidence, seed=seed)
    if paired:
        fitted = (
            add_group_columns(
                bradley_terry.ratings(games, resamples=resamples, confidence=confidence, seed=seed),
                dict(zip(columns, key, strict=True)),
                scores.schema,
            )
            for key, games in scores.partition_by(columns, as_dict=True).items()
        )
        parts.append(pl.concat(fitted))
    for part in parts:
        result = result.join(part, on=[*columns, "system"], how="left", nulls_equal=True, maintain_order="left")
    return result


def leaderboard_of_files(
    judgments: list[Path],
    questions: Path | None,
    by: list[str] | None,
    mode: str | None,
    baseline: str | None,
    aggregation: str | None,
    **resampling: Any,
) -> tuple[pl.DataFrame, list[str]]:
    """The leaderboard of some judgment files or benchmarks, and the columns of it to print."""
    groups = list(dict.fromkeys(choose(name, ("category", "turn"), "grouping") for name in by or ()))
    if mode == "pairwise-baseline" and baseline is None:
        raise InputError("--mode pairwise-baseline needs --baseline-model.")
    names = [path for path in judgments if len(path.parts) == 1 and not (path.suffix or path.exists())]
    judgments = [find_folder(str(path)) if path in names else path for path in judgments]
    judgments = [path / JUDGMENTS if (path / QUESTIONS).is_file() else path for path in judgments]
    ratings, votes = read_both(expand(judgments))
    paired = mode != "single" if mode else bool(baseline) or ratings.is_empty()
    if (labels := votes if paired else ratings).is_empty():
        raise InputError(f"There are no {'pairwise' if paired else 'single'} judgments in these files.")
    if votes.height and not (paired or mode):
        note("These are the single judgments. --mode pairwise-all shows the pairwise ones.")
    if questions is None:
        candidates = [[folder / QUESTIONS for folder in path.resolve().parents[:3]] for path in judgments]
        question_files = {next(filter(Path.is_file, places), None) for places in candidates}
        if len(question_files) > 1:
            raise InputError("These judgments lie in different benchmarks. If they are of one, give --questions.")
        questions = question_files.pop()
    if questions is not None:
        labels = drop_rewritten(with_categories(labels, questions), *read_texts(questions))
    elif "category" in groups or aggregation == "macro":
        raise InputError("The categories are in the questions. Give them with --questions.")
    elif not (paired or aggregation):
        note("Without --questions there are no categories, so the value is a plain mean.")
    board = leaderboard(scores(labels, aggregation=aggregation), by=groups, baseline=baseline, **resampling)
    games = ["wins", "losses", "ties", "failed", "rating", "rating_low", "rating_high"]
    return board, ["judge", *groups, "system", "value", "low", "high", *(games if paired else ["judged", "failed"])]
