"""A suite's hits as a scores frame, by trec_eval's definitions or by RRE's."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from workbench.analysis.measures.choosing import as_measures
from workbench.analysis.measures.evaluation import evaluate, note_capped_grades
from workbench.frames import RUNS, SCORES
from workbench.messages import InputError, choose, collect_notes, count, listing, note
from workbench.search.engine import Found
from workbench.search.rre_measures import RreMeasure

_USUAL = ("nDCG@10", "AP", "P@10", "RR")
_KEY = ["system", "query_id"]


def parse_measures(names: str | Sequence[str] | None, definitions: str) -> list[Any]:
    if isinstance(names, str) and names == "rre":
        raise InputError('For the measures as RRE defines them, pass definitions="rre".')
    if choose(definitions, ("trec", "rre"), "set of definitions") == "trec":
        return as_measures(names or _USUAL)
    return list(dict.fromkeys(map(RreMeasure.parse, [names] if isinstance(names, str) else names or _USUAL)))


def score_queries(
    tree: pl.DataFrame,
    labels: pl.DataFrame,
    versions: list[str],
    answered: Mapping[tuple[str, str], Found],
    hits: pl.DataFrame,
    measures: list[Any],
) -> pl.DataFrame:
    """A row per version, query and measure. The value is null if the search failed or the query has no ratings."""
    grades: dict[str, dict[str, float]] = {}
    for query_id, doc, grade in labels.select("query_id", "doc_id", "grade").rows():
        grades.setdefault(query_id, {})[doc] = grade
    if unrated := [query_id for query_id in tree["query_id"] if query_id not in grades]:
        note(f"No ratings, and so no score, for {count(len(unrated), 'query')}: {listing(unrated, 3)}.")
    if hits.height and labels.height and hits.join(labels, on="doc_id", how="semi").is_empty():
        note(f"No hit is rated. Check id_field: a hit is {hits['doc_id'][0]!r}, and a rating {labels['doc_id'][0]!r}.")
    scored = {key: found for key, found in answered.items() if key[1] in grades}
    if not scored:
        values = pl.DataFrame(schema=SCORES)
    elif isinstance(measures[0], RreMeasure):
        rows = [
            (*key, str(measure), measure([str(hit.doc_id) for hit in found.hits], found.total, grades[key[1]]))
            for key, found in scored.items()
            for measure in measures
        ]
        values = pl.DataFrame(rows, SCORES, orient="row")
    else:
        # A search that found nothing stands as one that found an unrated document: both score 0.
        empty = pl.DataFrame([(*key, "\0", 1, 1.0) for key, f in scored.items() if not f.hits], RUNS, orient="row")
        # Its notes on missing topics would be about failed searches and unrated queries, which have their own.
        with collect_notes():
            values = evaluate(pl.concat([hits.select(*RUNS), empty]), labels, measures)
        note_capped_grades(labels, measures)
    searches = pl.DataFrame({"system": versions}).join(tree, how="cross", maintain_order="left_right")
    searches = searches.with_columns(failed=pl.Series([key not in answered for key in searches.select(_KEY).rows()]))
    names = pl.DataFrame({"measure": list(map(str, measures))})
    scores = searches.join(names, how="cross", maintain_order="left_right").join(
        values.select(*SCORES), on=[*_KEY, "measure"], how="left", maintain_order="left"
    )
    scores = scores.with_columns(value=pl.when(~pl.col("failed")).then("value"))
    aggregations = {str(m): m.aggregation for m in measures if not isinstance(m, RreMeasure)}
    if special := {name: aggregation for name, aggregation in aggregations.items() if aggregation != "mean"}:
        scores = scores.with_columns(aggregation=pl.col("measure").replace_strict(special, default="mean"))
    return scores.select(*SCORES, pl.exclude(*SCORES))
