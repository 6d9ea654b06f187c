"""Labels as a sparse matrix of judges by items, and the resampling of its items."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl

from workbench.frames import (
    LABELS,
    WORDS_AND_NUMBERS,
    Scale,
    as_labels,
    conform,
    item_key,
    judge_names,
    judge_scales,
    natural_order,
    relevant_from,
    words_and_numbers,
)
from workbench.keys import RowIndex, groups, stretches
from workbench.messages import InputError, choose, listing, note
from workbench.resampling import FEW_TOPICS, Floats, Ints, draw_counts, stretched_interval

MIN_TOPICS = 5


@dataclass(frozen=True)
class Grid:
    judges: list[str]
    items: pl.DataFrame
    topic: Ints
    """Each item's topic, as a number."""
    values: Floats
    """Every grade that occurs, rising."""
    item: Ints
    code: Ints
    """Each label's item, and its grade as an index into `values`. They are sorted by judge, and then by item."""
    starts: Ints
    """Where each judge's labels start, and where the last one's end."""
    scales: list[Scale | None]
    thresholds: list[float]

    @classmethod
    def of(cls, labels: pl.DataFrame, threshold: float | None = None, by: Sequence[str] = ()) -> "Grid":
        labels = as_labels(labels)
        key, terms = item_key(labels), [name for name in ("judge", "scale") if name in labels.columns]
        heads = labels.select(*terms, at=relevant_from(labels, threshold))[stretches(labels, terms)]
        judges, scales = judge_names(heads), list(judge_scales(heads).values())
        thresholds = heads.unique("judge", maintain_order=True)["at"].to_list()
        index = RowIndex(labels.select(*key, *(name for name in by if name not in key)), key)
        items = index.rows.with_row_index("item").sort(natural_order("query_id"), *key[1:])
        place = np.argsort(items["item"].to_numpy()).astype(np.uint32)[index.own]
        values = labels["grade"].unique().sort().to_numpy()
        rows = groups(labels.select("judge", "grade", item=pl.Series(place)), ["judge"])
        starts = np.cumsum([0, *(rows[judge,].height for judge in judges)])
        item, code = np.empty((2, labels.height), np.intp)
        for judge, (start, end) in zip(judges, pairwise(starts), strict=True):
            own, grades = rows[judge,]["item"].to_numpy(), rows[judge,]["grade"].to_numpy()
            order = np.argsort(own)
            item[start:end] = own[order]
            code[start:end] = np.searchsorted(values, grades[order])
        topic = items["query_id"].rle_id().to_numpy().astype(np.intp)
        return cls(judges, items.drop("item"), topic, values, item, code, starts, scales, thresholds)

    @cached_property
    def judge(self) -> Ints:
        """Of each label."""
        return np.repeat(np.arange(len(self.judges)), np.diff(self.starts))

    def codes(self, judge: int) -> Ints:
        """One judge's code for every item, or -1 for no label."""
        codes, own = np.full(self.items.height, -1), slice(self.starts[judge], self.starts[judge + 1])
        codes[self.item[own]] = self.code[own]
        return codes

    def index(self, judge: str) -> int:
        return self.judges.index(choose(judge, self.judges, "judge"))

    def groups(self, by: Sequence[str]) -> tuple[pl.DataFrame, Ints]:
        """The values that some columns have together, in order of appearance; and each item's row among them."""
        if not by:
            return pl.DataFrame(), np.zeros(self.items.height, np.intp)
        first = self.items.select(pl.int_range(pl.len()).alias("#"), *by).select(pl.col("#").first().over(by))
        firsts, group = np.unique(first["#"].to_numpy(), return_inverse=True)
        return self.items.select(by)[firsts], group

    def one_scale(self) -> Scale | None:
        """The scale of all the judges, for what makes no sense across scales."""
        declared = {str(scale): (judge, scale) for judge, scale in zip(self.judges, self.scales, strict=True) if scale}
        if len(declared) > 1:
            raise InputError(
                f"These judges use different scales: {listing(f'{j} has {s}' for j, s in declared.values())}. "
                "Keep those of one scale, or put all on one with wb.binarize."
            )
        if words_and_numbers(self.scales):
            raise InputError(f"These grades cannot be compared: {WORDS_AND_NUMBERS}.")
        return next((scale for _, scale in declared.values()), None)


def by_columns(by: str | Sequence[str] | None, labels: pl.DataFrame) -> list[str]:
    labels = conform(labels, LABELS, "labels", optional=["doc_id"])
    names = [by] if isinstance(by, str) else list(by or [])
    usual = {"query": "query_id"} | ({} if "topic" in labels.columns else {"topic": "query_id"})
    choices = [name for name in labels.columns if name not in ("judge", "grade")]
    return [choose(usual.get(name, name), choices, "column to group by") for name in names]


@dataclass(frozen=True)
class Resample:
    """A bootstrap of some items: by whole topics if there are enough, since a topic's labels go together."""

    kind: str
    topics: int
    size: int
    """How many units of equal weight these are worth."""
    unit: Ints
    weights: Floats
    """Resamples by units."""

    @classmethod
    def of(cls, topic: Ints, patterns: Ints, resamples: int, seed: int) -> "Resample":
        """`topic` is sorted. Items with equal columns in `patterns` are alike, and so are drawn as one unit."""
        unit = np.diff(topic, prepend=topic[0]).clip(max=1).cumsum()
        topics = int(unit[-1]) + 1
        if topics >= MIN_TOPICS:
            return cls(
                "topics",
                topics,
                int(worth(len(unit), (np.bincount(unit) ** 2).sum())),
                unit,
                draw_counts(topics, resamples, seed),
            )
        _, unit, often = np.unique(patterns, axis=1, return_inverse=True, return_counts=True)
        counts = np.random.default_rng(seed).multinomial(len(topic), often / len(topic), resamples)
        return cls("items", topics, len(topic), unit.ravel(), counts / often)

    def interval(self, values: Floats, confidence: float, least: float, most: float) -> tuple[float, float]:
        """Of a statistic whose first value is the data's, and whose others are the resamples'."""
        low, high = np.clip(stretched_interval(values[:, None], np.array([self.size]), confidence), least, most)
        return float(low[0]), float(high[0])

    def counts(self, item: Ints, cell: Ints, cells: int, amount: Floats | None = None) -> Floats:
        """Totals per cell: of the data in row 0, and of a resample in each further row."""
        return np.vstack(
            [np.bincount(cell, amount, cells), totals(cell, cells, self.unit[item], self.weights, amount).T]
        )


def totals(cell: Ints, cells: int, unit: Ints, weights: Floats, amount: Floats | None = None) -> Floats:
    """Cells by resamples: the sum of each cell's amounts, each counted as often as its unit was drawn."""
    units = weights.shape[1]
    if units * cells <= 1 << 22:
        table = np.bincount(cell * units + unit, amount, cells * units).reshape(cells, units).astype(float)
    else:
        from scipy.sparse import csr_array

        table = csr_array((np.ones(len(unit)) if amount is None else amount, (cell, unit)), (cells, units))
    return table @ weights.T


def worth(items: Ints | int, squares: Ints) -> Ints:
    """Kish's effective number of topics, from the sum of their sizes and of their squares. It is 2 at least."""
    return np.maximum(np.rint(np.square(items) / squares), 2).astype(np.intp)


def note_resampling(result: pl.DataFrame, by: Sequence[str] = ()) -> None:
    """Say once where the intervals rest on less than they should."""
    rows = result.filter(pl.col("resampled").is_not_null())
    by_items = rows.filter(resampled="items").height
    few = rows.filter(pl.col("resampled") == "topics", pl.col("topics") < FEW_TOPICS).height

    def which(number: int) -> str:
        return "The intervals" if number == rows.height else f"In {number:,} of {rows.height:,} rows the intervals"

    if by_items and "query_id" in by:
        note("Within one topic, the intervals resample items.")
    elif by_items:
        note(
            f"{which(by_items)} resample items, as there are fewer than {MIN_TOPICS} topics. "
            "They hold for these topics only, and are too narrow for others."
        )
    if few:
        note(f"{which(few)} rest on fewer than {FEW_TOPICS} topics, and may be somewhat too narrow.")
