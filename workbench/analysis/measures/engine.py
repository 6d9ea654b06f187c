"""Measures from hits. The runs meet the labels once, and each judge then costs a few column operations."""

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
    ours = [measure for measure in measures if isinstance(measure, Measure)]
    if len(ours) < len(measures) or "subtopic" in judged.labels:
        subtopic = pl.coalesce(cs.by_name("subtopic", "iteration", require_all=False), pl.lit("0"))
        labels = labels.with_columns(judged.labels.with_columns(subtopic=subtopic)["subtopic"])
    if all(measure.cutoff for measure in measures) and not judged_only:
        hits = hits.down_to(max(measure.cutoff or 0 for measure in measures))

    def under(own: pl.DataFrame) -> pl.DataFrame:
        once = own.unique("pair", maintain_order=True) if "subtopic" in own else own
        wide = _score_one_judge(hits, judged, once, ours, judged_only)
        for measure in (measure for measure in measures if not isinstance(measure, Measure)):
            values = measure.values(hits, judged, own if by_subtopic(measure) else once, judged_only)
            wide = wide.with_columns(pl.Series(str(measure), values[wide["ranking"].to_numpy()]).fill_nan(None))
        top, threshold = own.select(pl.max("grade"), pl.first("threshold")).row(0)
        undefined = [str(measure) for measure in measures if _is_out_of_reach(measure, top, threshold)]
        shares = _judged_shares(hits, judged, once, {measure.cutoff for measure in measures})
        return wide.with_columns(
            *(pl.lit(None, pl.Float64).alias(name) for name in undefined),
            *(pl.Series(f"judged@{cutoff}", share[wide["ranking"].to_numpy()]) for cutoff, share in shares.items()),
        )

    judges = split_groups(labels, ["judge"]).values()
    # Other people's code may not be safe to run in threads.
    wide = pl.concat(parallel_map(under, judges) if len(ours) == len(measures) else map(under, judges), rechunk=True)
    scores = pl.concat(
        wide.select(
            "judge",
            "system",
            "query_id",
            measure=pl.lit(str(one)),
            value=wide[str(one)],
            judged_share=f"judged@{one.cutoff}",
        )
        for one in measures
    )
    if "shared_pairs" in judged.labels:
        scores = scores.with_columns(shared_pairs=pl.lit(judged.labels["shared_pairs"].min(), pl.Float64))
    if special := {str(measure): measure.aggregation for measure in measures if measure.aggregation != "mean"}:
        scores = scores.with_columns(aggregation=pl.col("measure").replace_strict(special, default="mean"))
    return scores


def _is_out_of_reach(measure: AnyMeasure, top: float, threshold: float) -> bool:
    """Whether a judge gives grades, but none high enough to be relevant. That says nothing about the systems."""
    least = threshold if measure.takes_threshold else measure.own_threshold
    return least is not None and top < least and (top > 0 or least > 1)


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
    topics = len(judged.topics)
    stated = []
    values = []
    for number, measure in enumerate(measures):
        options = dict(measure.options)
        least = options.pop("rel", threshold)
        terms = Terms(measure.cutoff, least <= GRADE, f"m{number}")
        values.append(measure.family.formula(terms, **options).alias(str(measure)))
        stated.append((terms, measure.sees, least))

    pairs = labels["pair"].to_numpy()
    graded = pl.DataFrame({"topic": judged.topic_of_pair[pairs], "grade": labels["grade"]})
    facts = _topic_facts(graded, [fact for terms, _, _ in stated for fact in terms.facts])
    own = facts["topic"].to_numpy().astype(np.intp)

    def by_pair(column: pl.Series) -> Floats:
        return _scatter(column, pairs, len(judged.topic_of_pair))

    grades = by_pair(labels["grade"])
    of_topic = {column.name: _scatter(column, own, topics) for column in facts}
    if judged_only:
        hits = hits.among(grades >= 0).closed_up()
    totals: dict[str, Floats] = {"retrieved": hits.retrieved.astype(float)}
    seen: dict[tuple[object, ...], Hits] = {}
    for terms, sees, least in stated:
        if (key := (terms.cutoff, sees, least)) not in seen:
            seen[key] = hits.down_to(terms.cutoff).among(_seen_pairs(grades, sees, least))
        of_pair = {"grade": grades} | {column.name: by_pair(column) for column in _columns(graded, terms.of_labels)}
        totals |= _totals(terms, seen[key], of_pair, of_topic)

    system, topic = np.divmod(np.arange(len(hits.systems) * len(own)), len(own))
    ranking = system * topics + own[topic]
    grid = facts[topic].hstack([pl.Series(name, total[ranking]) for name, total in totals.items()])
    judge = pl.lit(labels["judge"][0]).alias("judge")
    names = hits.systems.gather(system), judged.topics.gather(own[topic]), pl.Series("ranking", ranking)
    return grid.select(judge, *names, *values)


def _columns(rows: pl.DataFrame, expressions: list[pl.Expr]) -> list[pl.Series]:
    return rows.select(expressions).get_columns() if expressions else []


def _scatter(values: ArrayLike, places: ArrayLike, size: int, otherwise: float = np.nan) -> Floats:
    spread = np.full(size, otherwise)
    spread[np.asarray(places)] = values
    return spread


def _seen_pairs(grades: Floats, sees: Seen, threshold: float) -> Bools:
    if sees == "judged":
        return ~np.isnan(grades)
    relevant = grades >= threshold
    return relevant if sees == "relevant" else relevant | (grades > 0)


def _totals(terms: Terms, seen: Hits, of_pair: dict[str, Floats], of_topic: dict[str, Floats]) -> dict[str, Floats]:
    """What a measure's formula asks of each ranking."""
    filled = np.flatnonzero(seen.sizes)
    starts = seen.starts[filled]
    found: dict[str, ArrayLike] = {
        f"{terms.prefix}_seen": seen.sizes[filled],
        f"{terms.prefix}_first": seen.rank[starts],
    }
    if terms.sums or terms.maxima:
        rows = _documents(terms, seen, of_pair, of_topic)
        for combine, each in ((np.add, terms.sums), (np.maximum, terms.maxima)):
            found |= {term.name: combine.reduceat(term.to_numpy(), starts) for term in _columns(rows, each)}
    return {name: _scatter(total, seen.numbers[filled], len(seen.retrieved), 0.0) for name, total in found.items()}


def _documents(terms: Terms, seen: Hits, of_pair: dict[str, Floats], of_topic: dict[str, Floats]) -> pl.DataFrame:
    """A row for each document that a measure sees, with only the columns that its terms use."""
    used = {name for term in [*terms.sums, *terms.maxima, *terms.counts] for name in term.meta.root_names()}
    columns: dict[str, np.ndarray] = {"rank": seen.rank}
    if "ranking" in used:
        columns["ranking"] = seen.ranking
    if "place" in used:
        columns["place"] = seen.places()
    for name in used & of_pair.keys():
        columns[name] = of_pair[name].take(seen.pair)
    for name in used & of_topic.keys():
        columns[name] = np.repeat(of_topic[name][seen.numbers % len(of_topic[name])], seen.sizes)
    rows = pl.DataFrame(columns)
    return rows.hstack([pl.Series(met.name, seen.so_far(met.to_numpy())) for met in _columns(rows, terms.counts)])


def _topic_facts(labels: pl.DataFrame, facts: list[pl.Expr]) -> pl.DataFrame:
    """A row for each topic of one judge, with what the measures need to know about its labels."""
    best_first = labels.sort("topic", "grade", descending=[False, True])
    sizes = np.bincount(best_first["topic"].to_numpy())
    best_rank = np.arange(1, labels.height + 1) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return best_first.with_columns(best_rank=best_rank).group_by("topic").agg(facts).sort("topic")
