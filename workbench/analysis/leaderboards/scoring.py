"""Grades of answers as scores of the systems that gave them."""

import polars as pl

from workbench.analysis.criteria import by_criterion
from workbench.frames import LABELS, as_labels, conform, judge_names, judge_scales, require_order
from workbench.items import Population, with_item_key, with_weights
from workbench.messages import InputError, listing, note
from workbench.reading.exchange import Labels

# What a vote of 0 (A), 1 (B) or 2 (a tie) gives to the system on each side.
_POINTS = {"system_a": {0.0: 1.0, 1.0: 0.0, 2.0: 0.5}, "system_b": {0.0: 0.0, 1.0: 1.0, 2.0: 0.5}}
_VOTES = "A/B/tie"


def scores(labels: Labels, *, population: Population = "pool") -> pl.DataFrame:
    """Grades of answers as scores, for `wb.leaderboard`, `wb.compare_systems` and `wb.compare_leaderboards`.

    The `measure` is the criterion, or `score` if there is none. The parts of an answer are averaged within it. A vote
    on two answers gives each system 1, 0.5 or 0, with its `opponent`. A failed judgment is null, and is never averaged
    in. A judge whose items were chosen, or drawn with unequal chances, is left out unless `population` is `graded`.

    >>> labels = pl.DataFrame({"judge": "j", "id": "q1", "system": "elm", "part": ["a", "b"], "criterion": "covered",
    ...                        "grade": [1, 0]})
    >>> wb.scores(labels).select("system", "query_id", "measure", "value").row(0)
    ('elm', 'q1', 'covered', 0.5)
    """
    result = _scores_of_criterion(labels, population)
    if result.is_empty():
        raise InputError('There are no grades of a random sample to score. population="graded" scores any.')
    if "criterion" in result:
        return result.with_columns(measure=pl.coalesce("criterion", "measure")).drop("criterion")
    return result


@by_criterion
def _scores_of_criterion(labels: Labels, population: Population) -> pl.DataFrame:
    labels = conform(with_item_key(labels), LABELS, "labels", optional=["doc_id"]).fill_nan(None)
    graded = as_labels(labels)
    value = pl.col("grade")
    scales = {judge: scale for judge, scale in judge_scales(graded).items() if scale}
    labels = keep_even_samples(labels, population)
    if paired := {"system_a", "system_b"} <= set(labels.columns):
        invalid_judges = [judge for judge, scale in scales.items() if str(scale) != _VOTES]
        if invalid_judges := invalid_judges or judge_names(graded.filter(~value.is_in([0.0, 1.0, 2.0]))):
            raise InputError(
                f"Votes are 0, 1 or 2 on the scale {_VOTES}, and those of {listing(invalid_judges)} are not."
            )
        rows = pl.concat(
            labels.with_columns(system=side, opponent=other_side, value=value.replace(_POINTS[side]))
            for side, other_side in (("system_a", "system_b"), ("system_b", "system_a"))
        )
        scales = {}
    else:
        require_order(graded, "A mean score")
        rows = labels.with_columns(system=pl.col("doc_id") if "doc_id" in labels else None, value=value)
    extra_columns = [name for name in ("category", "turn", "opponent", "shared_pairs") if name in rows]
    rows = rows.select("judge", pl.col("system").cast(str).fill_null("all"), "query_id", *extra_columns, "value")
    if "part" in labels:
        rows = rows.group_by(pl.exclude("value"), maintain_order=True).mean()
    bounds = [
        pl.col("judge").replace_strict({j: float(s.values[end]) for j, s in scales.items()}, default=None).alias(name)
        for name, end in (("minimum", 0), ("maximum", -1))
    ]
    measure = pl.lit("win_rate_adjusted" if paired else "score").alias("measure")
    # Each turn of a dialogue counts the same, however many its dialogue has.
    aggregation = pl.lit("micro" if "turn" in rows else "mean").alias("aggregation")
    return rows.select(pl.exclude("value"), measure, "value", aggregation, *(bounds if scales else []))


def keep_even_samples(labels: pl.DataFrame, population: Population) -> pl.DataFrame:
    """Keep the judges whose items all have the same sampling weight. For any other, a plain mean is biased."""
    is_equal_probability = ((pl.col("weight").n_unique() == 1) & ~pl.col("itself_only").any()).over("judge")
    kept = with_weights(labels, population).filter(is_equal_probability)
    if left_out := [judge for judge in judge_names(labels) if judge not in kept["judge"]]:
        note(
            f"There are no scores under {listing(left_out)}, whose items are no simple random sample. "
            'wb.estimate_mean weighs such grades, and population="graded" takes them as they are.'
        )
    return kept
