"""Measures from hits. The runs are joined to the labels once, and each judge then costs a few column operations."""

from collections.abc import Sequence

import numpy as np
import polars as pl
import polars.selectors as cs
from numpy.typing import ArrayLike

from workbench.analysis.measures.choosing import AnyMeasure, Delegated
from workbench.analysis.measures.hits import Hits, Judged
from workbench.analysis.measures.names import Measure, Seen
from workbench.analysis.measures.terms import GRADE, Terms
from workbench.frames import relevant_from
from workbench.keys import split_groups
from workbench.resampling import Bools, Floats
from workbench.threads import parallel_map


def score(hits: Hits, judged: Judged, measures: Sequence[AnyMeasure], judged_only: bool = False) -> pl.DataFrame:
    labels = judged.labels.select("judge", "grade", threshold=relevant_from(judged.labels), pair=judged.pair_of_label)
    built_in = [measure for measure in measures if isinstance(measure, Measure)]
    if len(built_in) < len(measures) or "subtopic" in judged.labels:
        subtopic = pl.coalesce(cs.by_name("subtopic", "iteration", require_all=False), pl.lit("0"))
        labels = labels.with_columns(judged.labels.with_columns(subtopic=subtopic)["subtopic"])
    if all(measure.cutoff for measure in measures) and not judged_only:
        hits = hits.down_to(max(measure.cutoff or 0 for measure in measures))

    def score_judge(judge_labels: pl.DataFrame) -> pl.DataFrame:
        unique_labels = judge_labels.unique("pair", maintain_order=True) if "subtopic" in judge_labels else judge_labels
        wide = _score_one_judge(hits, judged, unique_labels, built_in, judged_only)
        for measure in (measure for measure in measures if not isinstance(measure, Measure)):
            values = measure.values(hits, judged, judge_labels if by_subtopic(measure) else unique_labels, judged_only)
            wide = wide.with_columns(pl.Series(str(measure), values[wide["ranking"].to_numpy()]).fill_nan(None))
        top_grade, threshold = judge_labels.select(pl.max("grade"), pl.first("threshold")).row(0)
        undefined = [str(measure) for measure in measures if _has_no_relevant_grade(measure, top_grade, threshold)]
        shares = _judged_shares(hits, judged, unique_labels, {measure.cutoff for measure in measures})
        return wide.with_columns(
            *(pl.lit(None, pl.Float64).alias(name) for name in undefined),
            *(pl.Series(f"judged@{cutoff}", share[wide["ranking"].to_numpy()]) for cutoff, share in shares.items()),
        )

    judges = split_groups(labels, ["judge"]).values()
    # Other people's code may not be safe to run in threads.
    wide = pl.concat(
        parallel_map(score_judge, judges) if len(built_in) == len(measures) else map(score_judge, judges), rechunk=True
    )
    scores = pl.concat(
        wide.select(
            "judge",
            "system",
            "query_id",
            measure=pl.lit(str(each_measure)),
            value=wide[str(each_measure)],
            judged_share=f"judged@{each_measure.cutoff}",
        )
        for each_measure in measures
    )
    if "shared_pairs" in judged.labels:
        scores = scores.with_columns(shared_pairs=pl.lit(judged.labels["shared_pairs"].min(), pl.Float64))
    if aggregations := {str(measure): measure.aggregation for measure in measures if measure.aggregation != "mean"}:
        scores = scores.with_columns(aggregation=pl.col("measure").replace_strict(aggregations, default="mean"))
    return scores


def _has_no_relevant_grade(measure: AnyMeasure, top_grade: float, threshold: float) -> bool:
    """Whether a judge gives grades, but none high enough to be relevant. That says nothing about the systems."""
    relevant_from = threshold if measure.takes_threshold else measure.own_threshold
    return relevant_from is not None and top_grade < relevant_from and (top_grade > 0 or relevant_from > 1)


def _judged_shares(
    hits: Hits, judged: Judged, labels: pl.DataFrame, cutoffs: set[int | None]
) -> dict[int | None, Floats]:
    """For each cut-off, the share of each ranking down to it that has this judge's label."""
    shares = {}
    is_labelled = np.zeros(len(judged.topic_of_pair), bool)
    is_labelled[labels["pair"].to_numpy()] = True
    for cutoff in cutoffs:
        top = hits.down_to(cutoff)
        shares[cutoff] = np.ones(len(hits.retrieved))
        labelled = top.sizes if is_labelled.all() else top.among(is_labelled).sizes
        shares[cutoff][top.numbers] = labelled / hits.retrieved[top.numbers].clip(1, cutoff)
    return shares


def by_subtopic(measure: AnyMeasure) -> bool:
    return isinstance(measure, Delegated) and measure.by_subtopic


def _score_one_judge(
    hits: Hits, judged: Judged, labels: pl.DataFrame, measures: Sequence[Measure], judged_only: bool
) -> pl.DataFrame:
    """A row per system and topic, with a column per measure."""
    threshold = labels["threshold"][0]
    n_topics = len(judged.topics)
    measure_terms = []
    values = []
    for number, measure in enumerate(measures):
        options = dict(measure.options)
        min_relevant = options.pop("rel", threshold)
        terms = Terms(measure.cutoff, min_relevant <= GRADE, f"m{number}")
        values.append(measure.family.formula(terms, **options).alias(str(measure)))
        measure_terms.append((terms, measure.sees, min_relevant))

    pairs = labels["pair"].to_numpy()
    graded = pl.DataFrame({"topic": judged.topic_of_pair[pairs], "grade": labels["grade"]})
    topic_aggregates = _aggregate_topics(graded, [fact for terms, _, _ in measure_terms for fact in terms.facts])
    judge_topics = topic_aggregates["topic"].to_numpy().astype(np.intp)

    def by_pair(column: pl.Series) -> Floats:
        return _scatter(column, pairs, len(judged.topic_of_pair))

    grades = by_pair(labels["grade"])
    topic_columns = {column.name: _scatter(column, judge_topics, n_topics) for column in topic_aggregates}
    if judged_only:
        hits = hits.among(grades >= 0).closed_up()
    totals: dict[str, Floats] = {"retrieved": hits.retrieved.astype(float)}
    hits_cache: dict[tuple[object, ...], Hits] = {}
    for terms, sees, min_relevant in measure_terms:
        if (key := (terms.cutoff, sees, min_relevant)) not in hits_cache:
            hits_cache[key] = hits.down_to(terms.cutoff).among(_select_pairs(grades, sees, min_relevant))
        pair_columns = {"grade": grades} | {
            column.name: by_pair(column) for column in _evaluate_columns(graded, terms.of_labels)
        }
        totals |= _compute_totals(terms, hits_cache[key], pair_columns, topic_columns)

    system, topic = np.divmod(np.arange(len(hits.systems) * len(judge_topics)), len(judge_topics))
    ranking = system * n_topics + judge_topics[topic]
    grid = topic_aggregates[topic].hstack([pl.Series(name, total[ranking]) for name, total in totals.items()])
    judge = pl.lit(labels["judge"][0]).alias("judge")
    names = hits.systems.gather(system), judged.topics.gather(judge_topics[topic]), pl.Series("ranking", ranking)
    return grid.select(judge, *names, *values)


def _evaluate_columns(rows: pl.DataFrame, expressions: list[pl.Expr]) -> list[pl.Series]:
    return rows.select(expressions).get_columns() if expressions else []


def _scatter(values: ArrayLike, indices: ArrayLike, size: int, fill: float = np.nan) -> Floats:
    result = np.full(size, fill)
    result[np.asarray(indices)] = values
    return result


def _select_pairs(grades: Floats, sees: Seen, threshold: float) -> Bools:
    if sees == "judged":
        return ~np.isnan(grades)
    relevant = grades >= threshold
    return relevant if sees == "relevant" else relevant | (grades > 0)


def _compute_totals(
    terms: Terms, hits: Hits, pair_columns: dict[str, Floats], topic_columns: dict[str, Floats]
) -> dict[str, Floats]:
    """The sums, maxima and counts that a measure's formula needs, for each ranking."""
    nonempty = np.flatnonzero(hits.sizes)
    starts = hits.starts[nonempty]
    totals: dict[str, ArrayLike] = {
        f"{terms.prefix}_seen": hits.sizes[nonempty],
        f"{terms.prefix}_first": hits.rank[starts],
    }
    if terms.sums or terms.maxima:
        rows = _build_document_rows(terms, hits, pair_columns, topic_columns)
        for combine, expressions in ((np.add, terms.sums), (np.maximum, terms.maxima)):
            totals |= {
                term.name: combine.reduceat(term.to_numpy(), starts) for term in _evaluate_columns(rows, expressions)
            }
    return {name: _scatter(total, hits.numbers[nonempty], len(hits.retrieved), 0.0) for name, total in totals.items()}


def _build_document_rows(
    terms: Terms, hits: Hits, pair_columns: dict[str, Floats], topic_columns: dict[str, Floats]
) -> pl.DataFrame:
    """A row for each document that a measure sees, with only the columns that its terms use."""
    used = {name for term in [*terms.sums, *terms.maxima, *terms.counts] for name in term.meta.root_names()}
    columns: dict[str, np.ndarray] = {"rank": hits.rank}
    if "ranking" in used:
        columns["ranking"] = hits.ranking
    if "place" in used:
        columns["place"] = hits.places()
    for name in used & pair_columns.keys():
        columns[name] = pair_columns[name].take(hits.pair)
    for name in used & topic_columns.keys():
        columns[name] = np.repeat(topic_columns[name][hits.numbers % len(topic_columns[name])], hits.sizes)
    rows = pl.DataFrame(columns)
    return rows.hstack(
        [
            pl.Series(condition.name, hits.so_far(condition.to_numpy()))
            for condition in _evaluate_columns(rows, terms.counts)
        ]
    )


def _aggregate_topics(labels: pl.DataFrame, facts: list[pl.Expr]) -> pl.DataFrame:
    """A row for each topic of one judge, with what the measures need to know about its labels."""
    best_first = labels.sort("topic", "grade", descending=[False, True])
    sizes = np.bincount(best_first["topic"].to_numpy())
    best_rank = np.arange(1, labels.height + 1) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return best_first.with_columns(best_rank=best_rank).group_by("topic").agg(facts).sort("topic")
