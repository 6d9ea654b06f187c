"""Scores as a matrix of systems by topics, and the ways in which a measure aggregates them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from workbench.analysis.rubins_rules import count_draws, pool_intervals, with_basis
from workbench.frames import SCORES, as_list, conform, distinct_values, natural_order
from workbench.keys import split_groups
from workbench.messages import InputError, choose
from workbench.resampling import Bools, Floats, Ints, draw_counts, interval, ratio, share_interval
from workbench.threads import parallel_map

# `micro` is the mean over rows, and `macro` the mean of each category's. Under the others, each topic counts once.
# `geometric+E` adds E to each value, where `geometric` has a floor. In `f1:A,B`, a value says whether an answer was
# right, and its category is the true one of two classes; the result is the mean F1 of the classes listed.
_AGGREGATION = re.compile(r"mean|sum|micro|macro|geometric(\+\d*\.?\d+)?|f1:.+")

# trec_eval's floor, without which one zero would make a geometric mean zero.
_GEOMETRIC_FLOOR = 1e-5
# Sums in a different order differ in the last bits, which must not break a tie.
TIE_DIGITS = 12
# A system that lacks more than this share of a leaderboard's topics gets no rank on it.
MOST_MISSING = 0.05


@dataclass(frozen=True)
class ScoreMatrix:
    """A topic may have several values (the turns of a dialogue) or none (a failed judgment)."""

    systems: list[str]
    topics: list[str]
    sums: Floats
    counts: Floats
    category: NDArray[np.str_]
    aggregation: str
    bounds: tuple[float, float] | None = None
    """The minimum and maximum possible value, where that is known."""
    judged: Floats | None = None
    """The share of each ranking that has a label, where the scores say."""
    shared_pairs: float | None = None
    """The share of the labelled pairs that the scores rest on, if they are of `wb.shared_labels`."""
    drawn: Floats | None = None
    """Under imputed labels whose draws differ, the `sums` of each draw. `sums` is then their mean."""

    @classmethod
    def of(cls, scores: pl.DataFrame) -> "ScoreMatrix":
        systems = distinct_values(scores, "system")
        values = scores["value"]
        draws = count_draws(scores) if _is_filled(scores, "draw") or _is_filled(scores, "imputed_from") else 1
        if values.is_not_nan().any() and not values.is_not_nan().all(ignore_nulls=False):
            scores = scores.filter(values.is_not_nan())
        topics = scores.select("query_id").unique().sort(natural_order("query_id"))["query_id"].to_list()
        declared = scores["aggregation"].drop_nulls().head(1).to_list() if "aggregation" in scores else []
        aggregation = next(iter(declared), "mean")
        if not _AGGREGATION.fullmatch(aggregation):
            raise InputError(
                f"{aggregation!r} is no aggregation. Write mean, sum, micro, macro, geometric or f1:CLASS."
            )
        system, topic = (
            scores[name].cast(pl.Enum(values)).to_physical().to_numpy().astype(np.intp)
            for name, values in (("system", systems), ("query_id", topics))
        )
        category = np.full(len(topics), "")
        if aggregation.startswith(("macro", "f1")):
            if "category" not in scores:
                raise InputError(f"The aggregation {aggregation} needs a category column in the scores.")
            row_categories = np.array(scores["category"].cast(str).fill_null("").to_list())
            category = row_categories[np.unique(topic, return_index=True)[1]]

        shape = draws, len(systems), len(topics)
        draw = scores["draw"].rank("dense").to_numpy() - 1 if draws > 1 else 0
        cell = np.ravel_multi_index((draw, system, topic), shape)

        def sum_by_cell(amount: pl.Series) -> Floats:
            return np.bincount(cell, np.nan_to_num(amount), np.prod(shape)).reshape(shape).astype(float)

        sums = sum_by_cell(scores["value"])
        counts = sum_by_cell(scores["value"].is_not_nan().fill_null(False))
        judged = ratio(sum_by_cell(scores["judged_share"]), counts)[0] if _is_filled(scores, "judged_share") else None
        if aggregation.startswith(("mean", "geometric")):
            sums = sums / np.maximum(counts, 1)
            counts = np.minimum(counts, 1)
        if aggregation.startswith("geometric"):
            epsilon = aggregation.partition("+")[2]
            sums = counts * np.log(sums + float(epsilon) if epsilon else np.maximum(sums, _GEOMETRIC_FLOOR))
        shared_pairs = scores["shared_pairs"][0] if "shared_pairs" in scores else None
        bounds = _find_bounds(scores, aggregation)
        matrix = cls(systems, topics, sums[0], counts[0], category, aggregation, bounds, judged, shared_pairs)
        return replace(matrix, sums=sums.mean(axis=0), drawn=sums) if (sums != sums[0]).any() else matrix

    def each_draw(self) -> list["ScoreMatrix"]:
        """The matrix under each draw of imputed labels. Without imputed labels, just this matrix."""
        return (
            [self] if self.drawn is None else [replace(self, sums=sums * self.has, drawn=None) for sums in self.drawn]
        )

    @cached_property
    def has(self) -> Bools:
        """Whether each system has a value on each topic."""
        return self.counts > 0

    def is_ranked(self) -> Bools:
        """Whether each system has enough of the topics for its value to be compared with the others'."""
        return self.has.sum(axis=1) >= max((1 - MOST_MISSING) * self.has.any(axis=0).sum() - 1e-9, 1)

    def aggregate(self, weights: Floats | None = None) -> Floats:
        """Each system's value, for each row of topic weights; by default, for the topics as they are."""
        weights = np.ones((1, len(self.topics))) if weights is None else weights
        if self.aggregation.startswith("f1"):
            return np.mean([self._f1(weights, name) for name in self.aggregation[3:].split(",")], axis=0)
        if self.aggregation == "sum":
            return weights @ self.sums.T
        if self.aggregation == "macro":
            parts = [self.category == category for category in np.unique(self.category)]
            means = np.array([self._mean(weights, part) for part in parts])
            return ratio(np.nansum(means, axis=0), (~np.isnan(means)).sum(axis=0))
        mean = self._mean(weights, slice(None))
        return np.exp(mean) if self.aggregation.startswith("geometric") else mean

    def interval(self, resamples: int, confidence: float, seed: int) -> tuple[Floats, Floats]:
        """The confidence interval of each system's value."""
        if self.drawn is not None:
            values = np.vstack([draw.aggregate() for draw in self.each_draw()])
            limits = np.stack([draw.interval(resamples, confidence, seed) for draw in self.each_draw()], axis=1)
            # The only geometric mean of runs' scores is GMAP.
            bounds = self.bounds or (np.nanmin(limits, initial=0), 1 if "geometric" in self.aggregation else np.inf)
            low, high = pool_intervals(values, limits, self.has.sum(axis=1) - 1, confidence).clip(*bounds)
            return low, high
        draws = self.aggregate(draw_counts(len(self.topics), resamples, seed))
        if self.bounds is None:
            return interval(draws, len(self.topics), confidence)
        minimum = self.bounds[0]
        span = self.bounds[1] - self.bounds[0]
        shares = (np.vstack([self.aggregate(), draws]) - minimum) / span
        low, high = share_interval(shares, self.has.sum(axis=1), confidence)
        return minimum + span * low, minimum + span * high

    def _mean(self, weights: Floats, topics: Bools | slice) -> Floats:
        weights = weights[:, topics]
        counts = self.counts[:, topics]
        # As a rule all systems have the same number of values on a topic, and one column of totals serves.
        counts = counts[:1] if (counts == counts[:1]).all() else counts
        return ratio(weights @ self.sums[:, topics].T, weights @ counts.T)

    def _f1(self, weights: Floats, name: str) -> Floats:
        """With two classes, every wrong answer is either a false positive or a false negative of each."""
        in_class = self.category == name
        twice_true_positives = 2 * weights[:, in_class] @ self.sums[:, in_class].T
        errors = weights @ (self.counts - self.sums).T
        return np.where(
            weights @ self.counts.T > 0,
            np.nan_to_num(ratio(twice_true_positives, twice_true_positives + errors)),
            np.nan,
        )

    def per_topic(self) -> Floats:
        """What the paired tests compare: logarithms under a geometric mean, and NaN for no value."""
        return ratio(self.sums, self.counts)

    def take(self, systems: Ints, topics: Ints) -> "ScoreMatrix":
        """The part in these rows and columns."""
        part = np.ix_(systems, topics)
        return replace(
            self,
            systems=[self.systems[row] for row in systems.tolist()],
            topics=[self.topics[column] for column in topics.tolist()],
            sums=self.sums[part],
            counts=self.counts[part],
            category=self.category[topics],
            judged=None if self.judged is None else self.judged[part],
            drawn=None if self.drawn is None else self.drawn[:, systems][:, :, topics],
        )


def _is_filled(scores: pl.DataFrame, column: str) -> bool:
    return column in scores and scores[column].count() > 0


def _find_bounds(scores: pl.DataFrame, aggregation: str) -> tuple[float, float] | None:
    """The scores' `minimum` and `maximum`, by default 0 and 1, if they hold every value."""
    if aggregation.startswith(("sum", "geometric")) or scores["measure"][0].startswith("DCG"):
        return None
    minimum, maximum = (
        float(scores[name][0]) if name in scores and scores[name][0] is not None else default
        for name, default in (("minimum", 0.0), ("maximum", 1.0))
    )
    values = scores["value"].drop_nans()
    return (minimum, maximum) if minimum < maximum and values.is_between(minimum - 1e-9, maximum + 1e-9).all() else None


def as_scores(scores: pl.DataFrame) -> pl.DataFrame:
    scores = conform(scores, SCORES, "scores")
    if scores.is_empty():
        raise InputError("There are no scores.")
    return scores


def board_columns(scores: pl.DataFrame, by: str | Sequence[str] | None = None) -> list[str]:
    """The columns that identify a leaderboard. They always include the judge, criterion and measure."""
    choices = [name for name in scores.columns if name not in ("system", "value")]
    given = [
        choose("query_id" if column == "query" else column, choices, "column to group by")
        for column in as_list(by or [])
    ]
    return list(dict.fromkeys([*(name for name in ("judge", "criterion") if name in scores), "measure", *given]))


def only_shared_topics(scores: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
    """The scores on the topics that every system has under every judge."""
    board = [name for name in columns if name != "judge"]
    scored = scores.filter(pl.col("value").is_not_nan())
    n_entries = pl.struct("system", *{"judge"} & set(columns)).n_unique()
    shared = scored.filter(n_entries.over(*board, "query_id") == n_entries.over(board))
    if shared.is_empty():
        raise InputError("No topic has a score for every system under every judge. Keep fewer of them.")
    return scores.join(shared, on=[*board, "query_id"], how="semi", nulls_equal=True, maintain_order="left")


def split_into_matrices(scores: pl.DataFrame, columns: list[str]) -> Iterator[tuple[dict[str, Any], ScoreMatrix]]:
    parts = split_groups(scores, columns)
    for key, matrix in zip(parts, parallel_map(ScoreMatrix.of, parts.values()), strict=True):
        yield dict(zip(columns, key, strict=True)), matrix


def add_group_columns(frame: pl.DataFrame, key: dict[str, Any], schema: pl.Schema) -> pl.DataFrame:
    """A board's rows, with the columns that say which board it is in front."""
    names = [pl.lit(value, schema[name]).alias(name) for name, value in key.items()]
    return frame.with_columns(names).select(*key, *frame.columns).fill_nan(None)


def with_provenance(result: pl.DataFrame, scores: pl.DataFrame) -> pl.DataFrame:
    """If the scores rest on part of the labels, or on imputed ones, the result says so too."""
    result = with_basis(result, scores)
    if "shared_pairs" not in scores:
        return result
    return result.with_columns(shared_pairs=pl.lit(scores["shared_pairs"].min(), pl.Float64))
