"""Labels as a sparse matrix of judges by items, with what is known of each judge and each label."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from workbench.frames import (
    MissingJudge,
    Scale,
    as_labels,
    as_list,
    common_scales,
    find_copies,
    item_key,
    judge_names,
    judge_scales,
    natural_order,
    relevant_from,
)
from workbench.items import Population, with_weights
from workbench.keys import RowIndex, group_starts, split_groups
from workbench.messages import InputError, choose, listing, note
from workbench.resampling import Bools, Floats, Ints


def own_grades(labels: pl.DataFrame) -> pl.DataFrame:
    """The labels that the judges gave themselves, without those that a rule filled in automatically."""
    labels = as_labels(labels)
    return labels.filter(pl.col("automatic").ne_missing(True)) if "automatic" in labels else labels


def without_copies(labels: pl.DataFrame) -> pl.DataFrame:
    """The labels of a panel in which each judge counts once."""
    if "origin" in labels:  # An overlay repeats the judges that it is made of.
        origin = pl.col("origin")
        labels = labels.filter(origin.is_null() | (origin == pl.col("judge")) | ~origin.is_in(judge_names(labels)))
    if copies := find_copies(labels):
        note(
            f"Counted once: {listing(f'{copy} only repeats {original}' for copy, original in sorted(copies.items()))}."
        )
    return labels.filter(~pl.col("judge").is_in(list(copies)))


def require_one_scale(labels: pl.DataFrame) -> Scale | None:
    """The declared scale of all the judges, if there is one, or an error if their scales differ."""
    examples = {scale: judge for judge, scale in reversed(common_scales(labels).items())}
    if len(examples) > 1:
        raise InputError(
            f"These judges use different scales: {listing(f'{j} has {s}' for s, j in examples.items())}. Keep those of "
            "one scale, or put all on one with wb.binarize. If they do share one, declare it, as 0-3 or 0=Bad,1=Good."
        )
    return next(filter(None, judge_scales(labels).values()), None)


def by_columns(by: str | Sequence[str] | None, labels: pl.DataFrame) -> list[str]:
    names = as_list(by or [])
    aliases = {"query": "query_id"} | ({} if "topic" in labels else {"topic": "query_id"})
    choices = [name for name in labels.columns if name not in ("judge", "grade")]
    return [choose(aliases.get(name, name), choices, "column to group by") for name in names]


@dataclass(frozen=True)
class LabelMatrix:
    judges: list[str]
    items: pl.DataFrame
    topic: Ints
    """Each item's topic, as a number."""
    values: Floats
    """Every grade that occurs, rising."""
    item: Ints
    code: Ints
    """Each label's item, and its grade as an index into `values`. Labels are sorted by judge, and then by item."""
    weight: Floats
    itself_only: Bools
    """Each label's sampling weight, and whether its item was chosen on purpose. See `items.with_weights`."""
    starts: Ints
    """Where each judge's labels start, and where the last one's end."""
    scales: list[Scale | None]
    scale_names: list[str]
    """Each judge's declared scale, and the name of the one that it is on, declared or not."""
    thresholds: list[float]
    population: str
    """The population that the statistics describe, as text."""

    @classmethod
    def of(
        cls,
        labels: pl.DataFrame,
        threshold: float | None = None,
        by: Sequence[str] = (),
        population: Population = "pool",
    ) -> "LabelMatrix":
        """The labels are of one criterion, and have been through `as_labels`."""
        labels = with_weights(labels, population)
        key = item_key(labels)
        judge_columns = [name for name in ("judge", "scale") if name in labels]
        judge_rows = labels.select(*judge_columns, at=relevant_from(labels, threshold))[
            group_starts(labels, judge_columns)
        ]
        judges = judge_names(judge_rows)
        scale_names = common_scales(labels)
        index = RowIndex(labels.select(key), key)
        items = index.rows.with_columns(_gather_item_values(labels, name, index) for name in by if name not in key)
        items = items.with_row_index("item").sort(natural_order("query_id"), *key[1:])
        item_index = pl.Series("item", np.argsort(items["item"].to_numpy()).astype(np.uint32)[index.own])
        values = labels["grade"].unique().sort().to_numpy()
        # Judge by judge, which takes far less memory than sorting all the labels.
        by_judge = split_groups(labels.select("judge", "grade", "weight", "itself_only", item_index), ["judge"])
        starts = np.cumsum([0, *(by_judge[judge,].height for judge in judges)])
        item, code = np.empty((2, len(item_index)), np.intp)
        weight = np.empty(len(item_index))
        itself_only = np.empty(len(item_index), bool)
        for judge, span in zip(judges, map(slice, starts, starts[1:]), strict=False):
            rows = by_judge[judge,].sort("item")
            item[span], weight[span], itself_only[span] = rows["item"], rows["weight"], rows["itself_only"]
            code[span] = np.searchsorted(values, rows["grade"])
        pool_size = labels.select(pl.min("pool_size")).item() if "pool_size" in labels else None
        return cls(
            judges=judges,
            items=items.drop("item"),
            topic=items["query_id"].rle_id().to_numpy().astype(np.intp),
            values=values,
            item=item,
            code=code,
            weight=weight,
            itself_only=itself_only,
            starts=starts,
            scales=list(judge_scales(judge_rows).values()),
            scale_names=[scale_names[name] for name in judges],
            thresholds=judge_rows.unique("judge", maintain_order=True)["at"].to_list(),
            population="graded items" if population == "graded" else f"pool of {pool_size:,}" if pool_size else "pool",
        )

    @cached_property
    def judge(self) -> Ints:
        """The judge of each label."""
        return np.repeat(np.arange(len(self.judges)), np.diff(self.starts))

    def labels_of(self, judge: int) -> Ints:
        """For each item, the index of this judge's label, or -1."""
        label_of_item = np.full(self.items.height, -1)
        label_indices = np.arange(self.starts[judge], self.starts[judge + 1])
        label_of_item[self.item[label_indices]] = label_indices
        return label_of_item

    def index(self, judge: str) -> int:
        return self.judges.index(choose(judge, self.judges, "judge", MissingJudge))

    def groups(self, by: Sequence[str]) -> tuple[pl.DataFrame, Ints]:
        """The distinct rows of the columns `by`, in order of appearance, and each item's index among them."""
        if not by:
            return pl.DataFrame(), np.zeros(self.items.height, np.intp)
        first = self.items.select(pl.int_range(pl.len()).alias("#"), *by).select(pl.col("#").first().over(by))
        firsts, group = np.unique(first["#"].to_numpy(), return_inverse=True)
        return self.items.select(by)[firsts], group

    def is_whole(self, a: int, b: int) -> Bools:
        """For each of the `values`, whether it is a grade of these judges' scale, and not one in between."""
        scale = self.scales[a] or self.scales[b]
        return np.isin(self.values, scale.values) if scale else self.values % 1 == 0

    def obstacles(self, a: int, b: int, codes: Ints | Bools | slice) -> dict[str, str]:
        """The requirements (`Statistic.needs`) that two judges with these grades do not meet, each with a message."""
        reasons = {}
        scales = [scale for scale in (self.scales[a], self.scales[b]) if scale]
        if self.scale_names[a] != self.scale_names[b]:
            reasons["scale"] = (
                f"the scales differ ({self.scale_names[a]} and {self.scale_names[b]}), so kappa needs binarised grades"
                + ("" if len(scales) == 2 else " or a declared scale, as 0-3 or 0=Bad,1=Good")
            )
        elif not self.is_whole(a, b)[codes].all():
            reasons["whole"] = "some grades are fractional, so kappa needs them rounded or binarised"
        if not all(scale.ordered for scale in scales):
            reasons["order"] = "the scale has no order"
        elif any((judge_scale := self.scales[j]) and judge_scale.values[0] >= self.thresholds[j] for j in (a, b)):
            reasons["threshold"] = "every grade counts as relevant, so the binary statistics need relevant_from"
        return reasons


def _gather_item_values(labels: pl.DataFrame, name: str, index: RowIndex) -> pl.Series:
    """Each item's first non-null value in a column, which only some of its labels may have filled."""
    rows = index.first.copy()
    filled = labels[name].is_not_null().arg_true().to_numpy()[::-1]
    rows[index.own[filled]] = filled
    return labels[name].gather(rows)


def require_two_judges(labels: pl.DataFrame) -> pl.DataFrame:
    if len(judges := judge_names(labels)) < 2:
        raise MissingJudge(f"Agreement needs two judges, and these labels have {listing(judges) or 'none'}.")
    return labels
