"""A suite's hits as a scores frame, by trec_eval's definitions or by RRE's."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import ROUND_FLOOR, ROUND_HALF_UP, Decimal
from typing import Any

import polars as pl

from workbench.analysis.measures.choosing import as_measures
from workbench.analysis.measures.evaluation import evaluate, note_capped_grades
from workbench.frames import RUNS, SCORES, as_list
from workbench.messages import InputError, choose, collect_notes, count, listing, note
from workbench.search.engine import Found

_NAME = re.compile(r"(P|R|AP|RR|NDCG|ERR|F0\.5|F1|F2)(?:@([1-9]\d{0,8}))?", re.A)
_UNRATED_GRADE, _TOP_GRADE = 2, 3


@dataclass(frozen=True)
class RreMeasure:
    """
    >>> [RreMeasure.parse(name)(["a", "x", "b"], 3, {"a": 1, "b": 3}) for name in ("NDCG@10", "RR", "P@10")]
    [0.58, 0.33, 0.67]
    """

    name: str
    cutoff: int | None

    @classmethod
    def parse(cls, text: str) -> "RreMeasure":
        parts = _NAME.fullmatch(re.sub(r"^F(?=@|$)", "F1", text.strip().upper()))
        if not parts or (parts[1] in ("NDCG", "ERR") and not parts[2]) or (parts[1] == "AP" and parts[2]):
            raise InputError(
                f"RRE has no measure {text!r}. It has AP, NDCG@k and ERR@k; and P, R, RR, F0.5, F1 and F2, "
                "with or without @k."
            )
        return cls(parts[1], int(parts[2]) if parts[2] else None)

    def __str__(self) -> str:
        return self.name + (f"@{self.cutoff}" if self.cutoff else "")

    def __call__(self, ranking: Sequence[str], total: int, grades: Mapping[str, float]) -> float:
        """The value of a ranking, cut from `total` matches. Any rated document is relevant, whatever its grade."""
        ranking = ranking[: self.cutoff]
        rated_hits = [(rank, grades[doc]) for rank, doc in enumerate(ranking, 1) if doc in grades]
        if not rated_hits:
            return 0.0
        precision = (
            _round_to_hundredths(len(rated_hits), min(total, self.cutoff)) if self.cutoff else len(rated_hits) / total
        )
        recall = len(rated_hits) / len(grades)
        match self.name:
            case "P":
                return precision
            case "R":
                return recall
            case "AP":
                return sum(number / rank for number, (rank, _) in enumerate(rated_hits, 1)) / len(grades)
            case "RR":
                rank, grade = max(rated_hits, key=lambda hit: hit[1])
                return _round_to_hundredths(1, rank) if grade > 0 else 0.0
            case "NDCG":
                ideal = _dcg(list(enumerate(sorted(grades.values(), reverse=True)[: self.cutoff], 1)))
                return float(_floor_to_hundredths(_dcg(rated_hits) / ideal)) if ideal > 0 else 0.0
            case "ERR":
                value = 0.0
                unsatisfied = 1.0
                for rank, doc in enumerate(ranking, 1):
                    stop_probability = (2 ** grades.get(doc, _UNRATED_GRADE) - 1) / 2**_TOP_GRADE
                    value = value + unsatisfied * stop_probability / rank
                    unsatisfied = unsatisfied * (1 - stop_probability)
                return value
        weight = float(self.name[1:]) ** 2
        return (1 + weight) * precision * recall / (weight * precision + recall)


def _dcg(graded: list[tuple[int, float]]) -> Decimal:
    """DCG as RRE computes it, with each term floored to hundredths."""
    return sum(
        (_floor_to_hundredths(Decimal(2**grade - 1) / Decimal(math.log2(rank + 1))) for rank, grade in graded),
        Decimal(),
    )


def _floor_to_hundredths(value: Decimal) -> Decimal:
    return (value * 100).to_integral_value(ROUND_FLOOR) / 100


def _round_to_hundredths(numerator: int, denominator: int) -> float:
    return float((Decimal(numerator) / denominator).quantize(Decimal("0.01"), ROUND_HALF_UP))


_DEFAULT_MEASURES = ("nDCG@10", "AP", "P@10", "RR")
_KEY = ["system", "query_id"]


def parse_measures(names: str | Sequence[str] | None, definitions: str) -> list[Any]:
    if isinstance(names, str) and names == "rre":
        raise InputError('For the measures as RRE defines them, pass definitions="rre".')
    if choose(definitions, ("trec", "rre"), "set of definitions") == "trec":
        return as_measures(names or _DEFAULT_MEASURES)
    return list(dict.fromkeys(map(RreMeasure.parse, as_list(names or _DEFAULT_MEASURES))))


def score_queries(
    tree: pl.DataFrame,
    versions: list[str],
    answered: Mapping[tuple[str, str], Found],
    hits: pl.DataFrame,
    measures: list[Any],
    labels: pl.DataFrame,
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
        # An empty result is scored as one unrated hit, since both score 0.
        empty = pl.DataFrame([(*key, "\0", 1, 1.0) for key, f in scored.items() if not f.hits], RUNS, orient="row")
        # `evaluate` would note missing topics, but failed searches and unrated queries already have their own notes.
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
