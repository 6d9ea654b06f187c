"""A search suite's scores at each level of its tree, and the change from one version to the next."""

import polars as pl

from workbench.frames import SCORES, conform, distinct_values
from workbench.messages import InputError, choose

LEVELS = ["corpus", "topic", "query_group", "query"]
_SCHEMA = SCORES | pl.Schema(dict.fromkeys(LEVELS, str)) | pl.Schema({"failed": bool})
# Changes are rounded to this many digits, since sums in a different order differ in the last bits.
_DIGITS = 12


def levels(scores: pl.DataFrame, *, baseline: str | None = None) -> pl.DataFrame:
    """A row for each place in the tree, version and measure, parents first. Null marks a level averaged over.

    `value` is the mean over all the `queries` beneath that have a score; `failed` counts the searches that have none
    because they failed. `change` is from the version before, or from `baseline`, over the queries that both scored.
    For GMAP the mean is geometric, as in trec_eval.

    >>> wb.search.levels(wb.search.run("data/sample/search").scores).select("system", "topic", "change").row(0)
    ('v1-plain', None, None)
    """
    scores = _with_baseline_values(scores, baseline).with_row_index("row")
    if "aggregation" not in scores:
        scores = scores.with_columns(aggregation=pl.lit("mean"))

    def mean(values: pl.Expr) -> pl.Expr:
        geometric = values.clip(1e-5).log().mean().exp()
        return pl.when(pl.first("aggregation") == "geometric").then(geometric).otherwise(values.mean())

    value = pl.col("value")
    before = pl.col("before")
    both = value.is_not_null() & before.is_not_null()
    tree = [*LEVELS[:3], "query_id"]
    orders = [f"order{depth}" for depth in range(len(tree))]
    scores = scores.with_columns(pl.min("row").over(tree[: i + 1]).alias(o) for i, o in enumerate(orders))
    parts = [
        scores.group_by(*orders[:depth], *LEVELS[:depth], *tree[3:depth], "system", "measure").agg(
            pl.col("measure_order", "system_order").first(),
            value=mean(value),
            change=(mean(value.filter(both)) - mean(before.filter(both))).round(_DIGITS) + 0.0,
            queries=value.count().cast(int),
            failed=pl.sum("failed").cast(int),
        )
        for depth in range(len(tree), 0, -1)
    ]
    rows = pl.concat(parts, how="diagonal").sort(*orders, "measure_order", "system_order")
    return rows.select(*LEVELS, "system", "measure", "value", "change", "queries", "failed", "query_id")


def drops(scores: pl.DataFrame, *, baseline: str | None = None, tolerance: float = 0.0) -> pl.DataFrame:
    """The queries on which the last version scores below the one before it, or below `baseline`, worst first.

    Returns `query_id, measure, baseline, system, before, value, change`.

    >>> wb.search.drops(wb.search.run("data/sample/search").scores, tolerance=1).height
    0
    """
    if not tolerance >= 0:
        raise InputError(f"The tolerance must be 0 or more, not {tolerance}.")
    scores = _with_baseline_values(scores, baseline)
    last = scores.filter(pl.col("baseline").is_not_null())["system"].unique(maintain_order=True).tail(1)
    if last.is_empty():
        raise InputError("A drop is between two versions, and there is only one.")
    change = (pl.col("value") - pl.col("before")).round(_DIGITS)
    fallen = scores.with_columns(change=change).filter(pl.col("change") < -tolerance, system=last[0])
    columns = ("query_id", "measure", "baseline", "system", "before", "value", "change")
    return fallen.sort("change", maintain_order=True).select(columns)


def _with_baseline_values(scores: pl.DataFrame, baseline: str | None) -> pl.DataFrame:
    scores = conform(scores, _SCHEMA, "scores")
    systems, measures = (distinct_values(scores, name) for name in ("system", "measure"))
    if baseline is None:
        earlier = dict(zip(systems[1:], systems, strict=False))
    else:
        earlier = {system: baseline for system in systems if system != choose(baseline, systems, "version")}
    scores = scores.with_columns(
        baseline=pl.col("system").replace_strict(earlier, default=None, return_dtype=pl.String),
        system_order=pl.col("system").cast(pl.Enum(systems)).to_physical(),
        measure_order=pl.col("measure").cast(pl.Enum(measures)).to_physical(),
    )
    before = scores.select("query_id", "measure", baseline="system", before="value")
    return scores.join(before, on=["query_id", "measure", "baseline"], how="left", maintain_order="left")
