"""Where judges differ: which grades they give, how lenient they are, and which items they dispute."""

from collections.abc import Sequence

import polars as pl

from workbench.analysis.agreement.matrix import own_grades
from workbench.analysis.criteria import by_criterion
from workbench.frames import (
    MissingJudge,
    as_labels,
    common_scales,
    find_copies,
    item_key,
    judge_names,
    judge_scales,
    label_key,
    natural_order,
    only_judges,
    relevant_from,
    require_order,
)
from workbench.items import CHOSEN_ONLY, Population, mark_chosen, with_weights
from workbench.messages import choose, listing, note
from workbench.reading.exchange import Labels


@by_criterion
def binarize(labels: Labels, at: float | None = None) -> pl.DataFrame:
    """Labels on the scale 0-1: 1 from the grade `at` up. By default, from each judge's own threshold, else 1.

    >>> wb.binarize(sample.labels, at=3)["grade"].unique().sort().to_list()
    [0.0, 1.0]
    """
    labels = as_labels(labels)
    require_order(labels, "Binarising")
    relevant = pl.col("grade") >= relevant_from(labels, at)
    return labels.with_columns(grade=relevant.cast(float), scale=pl.lit("0-1")).drop("relevant_from", strict=False)


@by_criterion
def shared_labels(labels: Labels, judges: Sequence[str] | None = None) -> pl.DataFrame:
    """The labels of `judges` (by default all), on only the items that every one of them labelled.

    Where that leaves items out, `shared_pairs` is the share that remains. Scores carry it on, and tables and figures
    name it, since a score on part of the labels is not the judge's own.

    >>> wb.shared_labels(sample.labels, ["author-model", "sim-person-3"])["judge"].unique_counts().to_list()
    [233, 233]
    """
    labels = as_labels(labels if judges is None else only_judges(labels, judges))
    key = item_key(labels)
    shared = labels.filter(pl.len().over(key) == labels["judge"].n_unique())
    if shared.height == labels.height:
        return shared
    earlier = pl.col("shared_pairs") if "shared_pairs" in labels else 1
    return shared.with_columns(shared_pairs=earlier * pl.lit(shared.n_unique(key) / labels.n_unique(key)))


def paired_grades(labels: pl.DataFrame, judge_a: str, judge_b: str) -> pl.DataFrame:
    """The items that both judges labelled, with `grade_a` and `grade_b`."""
    a, b = (own_grades(only_judges(labels, [judge])) for judge in (judge_a, judge_b))
    key = label_key(labels)
    return a.select(*key, grade_a="grade").join(
        b.select(*key, grade_b="grade"), on=key, nulls_equal=True, maintain_order="left"
    )


@by_criterion
def confusion(labels: Labels, judge_a: str, judge_b: str) -> pl.DataFrame:
    """The confusion matrix, a row per cell: `grade_a`, `grade_b`, `count`, and its `share` of `grade_a`'s row.

    Every grade of a declared scale has its row and column, used or not.

    >>> wb.confusion(sample.labels, "author-model", "sim-llm-generous").filter(grade_a=0)["count"].to_list()
    [157, 80, 2, 0]
    """
    paired = paired_grades(labels, judge_a, judge_b)
    scales = judge_scales(labels)
    a, b = (
        set(paired[column]).union(scale.values if (scale := scales[judge]) else ())
        for column, judge in (("grade_a", judge_a), ("grade_b", judge_b))
    )
    if len(set(common_scales(only_judges(labels, [judge_a, judge_b])).values())) == 1 and all(
        grade % 1 == 0 for grade in a | b
    ):
        a = b = a | b
    cells = pl.DataFrame(
        [(x, y) for x in sorted(a) for y in sorted(b)],
        {"grade_a": float, "grade_b": float},
        orient="row",
    )
    counted = cells.join(
        paired.group_by(cells.columns).len("count"), on=cells.columns, how="left", maintain_order="left"
    )
    cell_count = pl.col("count").fill_null(0).cast(int)
    return counted.select(
        pl.lit(judge_a).alias("judge_a"),
        pl.lit(judge_b).alias("judge_b"),
        "grade_a",
        "grade_b",
        cell_count,
        share=(cell_count / cell_count.sum().over("grade_a")).fill_nan(None),
    )


@by_criterion
def grade_mix(labels: Labels) -> pl.DataFrame:
    """How often each judge gave each grade: `judge, grade, count, share`.

    >>> wb.grade_mix(sample.labels).filter(judge="author-model")["count"].to_list()
    [239, 41, 36, 23]
    """
    labels = own_grades(labels)
    counted = labels.group_by("judge", "grade").agg(count=pl.len().cast(int))
    return counted.sort(pl.col("judge").cast(pl.Enum(judge_names(labels))), "grade").with_columns(
        share=pl.col("count") / pl.sum("count").over("judge")
    )


@by_criterion
def leniency(labels: Labels, *, against: str | None = None, population: Population = "pool") -> pl.DataFrame:
    """How generous each judge is.

    `mean_grade` and `relevant_share` are over all `n` of its labels, and so depend on which items it saw. `offset`
    does not: it is the judge's grade less that of `against` (by default, the mean of the others on its scale),
    averaged over the `compared` items. `higher` and `lower` are the shares of those on each side. All are
    weighted for the `population`, as in `wb.agreement`, and `note` says why one is null.

    >>> round(wb.leniency(sample.labels, against="author-model").filter(judge="sim-llm-generous")["offset"][0], 2)
    0.32
    """
    labels = with_weights(own_grades(labels), population)
    require_order(labels, "Leniency")
    judge = pl.col("judge")
    grade = pl.col("grade")
    scales = common_scales(labels)
    if against is None:
        is_peer = ~judge.is_in(list(find_copies(labels))) & ~pl.col("itself_only").all().over("judge")
    else:
        is_peer = judge == choose(against, judge_names(labels), "judge", MissingJudge)
    labels = labels.with_columns(
        is_peer=is_peer, is_relevant=grade >= relevant_from(labels), on_scale=judge.replace_strict(scales)
    )
    item = [*item_key(labels), "on_scale"]
    peer = pl.col("is_peer")
    n_peers = peer.sum().over(item) - peer
    peer_mean = ((grade * peer).sum().over(item) - grade * peer) / n_peers
    # A comparison needs the judge's label and one peer's. Its weight (the inverse inclusion probability) is the larger
    # of the judge's weight and the lowest weight among the peers.
    weights = pl.when(peer).then("weight")
    lowest, second_lowest = (weights.sort(nulls_last=True).slice(place, 1).first().over(item) for place in (0, 1))
    labels = labels.with_columns(
        gap=pl.when(n_peers > 0).then((grade - peer_mean).round(10)),
        pair_weight=pl.max_horizontal(
            "weight", pl.when(peer & (weights == lowest)).then(second_lowest).otherwise(lowest)
        ),
        pair_chosen=pl.col("itself_only") | (pl.col("itself_only") | ~peer).all().over(item),
    )

    def weighted_mean(value: pl.Expr, weight: str, is_chosen: str) -> pl.Expr:
        mean = (value * pl.col(weight)).sum() / pl.col(weight).filter(value.is_not_null()).sum()
        return pl.when((value.is_not_null() & ~pl.col(is_chosen)).any()).then(mean)

    gap = pl.col("gap")
    pair_columns = ("pair_weight", "pair_chosen")
    result = labels.group_by("judge", maintain_order=True).agg(
        n=pl.len().cast(int),
        mean_grade=weighted_mean(grade, "weight", "itself_only"),
        relevant_share=weighted_mean(pl.col("is_relevant"), "weight", "itself_only"),
        compared=gap.count().cast(int),
        offset=weighted_mean(gap, *pair_columns),
        higher=weighted_mean(gap > 0, *pair_columns),
        lower=weighted_mean(gap < 0, *pair_columns),
    )
    is_chosen = pl.col("mean_grade").is_null() | (pl.col("offset").is_null() & (pl.col("compared") > 0))
    no_peer_note = f"no item has its label and one from {against or 'another judge'} on the same scale"
    reason = (
        pl.when(is_chosen)
        .then(pl.lit(CHOSEN_ONLY))
        .when(judge.ne_missing(against), compared=0)
        .then(pl.lit(no_peer_note))
    )
    return result.with_columns(note=reason, population=pl.lit("pool" if population == "pool" else "graded items"))


@by_criterion
def disputed(labels: Labels) -> pl.DataFrame:
    """The items with two labels or more, most disputed first.

    `disagreement` is the mean distance between two judges' grades; on an unordered scale, the share of pairs of
    judges who differ. `grades` lists the grades of `judges`. If judges use different scales, only those on the
    commonest count, and if no two share one, all are binarised. The items are marked as chosen.

    >>> wb.disputed(sample.labels)["grades"][0].to_list()
    [2.0, 2.0, 1.0, 3.0, 1.0]
    """
    labels = own_grades(labels)
    if len(copies := list(find_copies(labels))) < labels["judge"].n_unique() - 1:
        labels = labels.filter(~pl.col("judge").is_in(copies))
    if len(set((scales := common_scales(labels)).values())) > 1:
        on_scale = labels.with_columns(on_scale=pl.col("judge").replace_strict(scales))
        on_scale = on_scale.filter(pl.len().over(*item_key(labels), "on_scale") > 1)
        if on_scale.is_empty():
            labels = binarize(labels)
        else:
            main_scale = on_scale["on_scale"].mode().sort()[0]
            others = [judge for judge, scale in scales.items() if scale != main_scale]
            note(
                f"Disputes are counted on the scale {main_scale}, without {listing(others)}. wb.binarize takes in all."
            )
            labels = labels.filter(~pl.col("judge").is_in(others))
    key = item_key(labels)
    grade = pl.col("grade")
    n = pl.len().cast(int)
    if all(scale is None or scale.ordered for scale in judge_scales(labels).values()):
        # The k-th smallest of n grades is the larger one in k - 1 pairs, and the smaller in n - k.
        total_distance = 2 * (grade * (2 * grade.rank("ordinal").cast(int) - n - 1)).sum()
    else:
        total_distance = n**2 - (grade.unique_counts().cast(int) ** 2).sum()
    items = labels.group_by(key).agg(
        disagreement=(total_distance / (n * (n - 1))).round(10), n=n, judges="judge", grades=grade
    )
    order = ["disagreement", "n", natural_order("query_id"), *key[1:]]
    items = items.filter(pl.col("n") > 1).sort(order, descending=[True, True, *(False for _ in key)])
    return mark_chosen(items).with_columns(pool_size=pl.lit(items.height, pl.Int64))
