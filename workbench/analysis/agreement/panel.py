"""Agreement within a whole panel of judges."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from workbench.analysis.agreement.matrix import (
    LabelMatrix,
    by_columns,
    own_grades,
    require_one_scale,
    require_two_judges,
    without_copies,
)
from workbench.analysis.agreement.statistics import STATISTICS, Tally, gwet
from workbench.analysis.agreement.tallies import Units, factorize, tally
from workbench.analysis.criteria import by_criterion
from workbench.items import CHOSEN_ONLY, Population, with_weights
from workbench.messages import count
from workbench.reading.exchange import Labels
from workbench.resampling import Floats, Ints, check_options, data_and_draws

_ALPHAS = ("alpha_nominal", "alpha_ordinal", "alpha_interval")
_STATISTIC_ORDER = (*_ALPHAS, "fleiss", "ac1", "agreement")


@by_criterion
def reliability(
    labels: Labels,
    *,
    by: str | Sequence[str] | None = None,
    population: Population = "pool",
    resamples: int = 1000,
    confidence: float = 0.95,
    seed: int = 0,
) -> pl.DataFrame:
    """Agreement among all the judges at once: a row per statistic, with `value`, `low` and `high`.

    A missing label is not a grade. Krippendorff's alphas, raw `agreement` and Gwet's `ac1` use the `n` items
    with two labels or more. Fleiss' kappa uses those that every judge labelled. `left_out` counts the rest.
    A judge who only repeats another counts once. `population` is as in `wb.agreement`, and a judge who graded chosen
    items alone is no part of the pool's figure. The sources are Krippendorff (2011), Fleiss (1971) and Gwet (2008).

    >>> round(wb.reliability(sample.labels).filter(statistic="alpha_ordinal")["value"][0], 2)
    0.64
    """
    check_options(resamples, confidence, seed)
    labels = without_copies(require_two_judges(own_grades(labels)))
    require_one_scale(labels)
    from_sampling_judges = with_weights(labels, population).filter(~pl.col("itself_only").all().over("judge"))
    labels = from_sampling_judges if from_sampling_judges["judge"].n_unique() > 1 else labels
    columns = by_columns(by, labels)
    matrix = LabelMatrix.of(labels, by=columns, population=population)
    groups, group = matrix.groups(columns)
    # By group and item, with each item's label of the highest inclusion probability first.
    order = np.lexsort((matrix.itself_only, matrix.weight, matrix.item, group[matrix.item]))
    labels_by_group = np.split(order, np.flatnonzero(np.diff(group[matrix.item[order]])) + 1)
    rows = [
        key | row
        for key, part in zip(groups.to_dicts() or [{}], labels_by_group, strict=True)
        for row in _compute_panel(matrix, part, resamples, confidence, seed)
    ]
    schema: dict[str, Any] = {
        **groups.schema,
        "statistic": str,
        **dict.fromkeys(("value", "low", "high"), float),
        **dict.fromkeys(("n", "left_out", "topics"), int),
        "resampled": str,
        "note": str,
    }
    return pl.DataFrame(rows, schema).fill_nan(None).with_columns(population=pl.lit(matrix.population))


def _compute_panel(
    matrix: LabelMatrix, labels: Ints, resamples: int, confidence: float, seed: int
) -> list[dict[str, Any]]:
    items, item = factorize(matrix.item[labels])
    n_raters = np.bincount(item)
    votes = pl.DataFrame({"item": item, "code": matrix.code[labels]}).group_by("item", "code").len()
    votes = votes.cast({"len": int}).sort("item", "code")
    judge = next((number for number, scale in enumerate(matrix.scales) if scale), 0)
    unmet = matrix.obstacles(judge, judge, votes["code"].to_numpy())

    def compute(names: Sequence[str], min_raters: int) -> Iterator[dict[str, Any]]:
        """The rows of the statistics that use the items with `min_raters` labels or more."""
        is_kept = n_raters >= min_raters
        counts = {"n": is_kept.sum(), "left_out": (~is_kept).sum(), "topics": 0}
        # An item gets k labels with the inclusion probability of its k-th likeliest label.
        deciding_label = labels[n_raters.cumsum() - n_raters + np.minimum(n_raters, min_raters) - 1]
        if matrix.itself_only[deciding_label[is_kept]].all():
            reason = CHOSEN_ONLY if is_kept.any() else f"no item has {count(min_raters, 'label')}"
            yield from (counts | {"statistic": name, "note": reason} for name in names)
            return
        units = Units.of(matrix.topic[items[is_kept]], matrix.weight[deciding_label[is_kept]])
        # The other items only add to AC1's grade shares. They are one more unit, which is always drawn once.
        draws = np.pad(data_and_draws(int(units.count[0]), resamples, seed), ((0, 0), (0, 1)), constant_values=1)
        unit = np.full(len(items), units.count[0])
        unit[is_kept] = units.of_item

        def tally_weighted(item_index: Ints, a: Ints, b: Ints, amount: Floats) -> Tally:
            return tally(
                matrix,
                (judge, judge),
                (a, b),
                amount * matrix.weight[deciding_label[item_index]],
                unit[item_index],
                draws,
            )

        kept = votes.filter(is_kept[votes["item"].to_numpy()])
        item_index, a, count_a, b, count_b = kept.join(votes, on="item", maintain_order="left_right").to_numpy().T
        # Krippendorff's coincidences: each pair of labels on an item with m labels counts 1 / (m - 1).
        coincidences = count_a * (count_b - (a == b)) / (n_raters[item_index] - 1) / 2
        by_label = tally_weighted(item_index, a, b, coincidences)
        by_item = tally_weighted(item_index, a, b, coincidences / n_raters[item_index])
        for name in names:
            statistic = STATISTICS[name]
            row = counts | {"statistic": name, "topics": units.topics[0]}
            if reasons := [why for need, why in unmet.items() if need in statistic.needs]:
                yield row | {"note": "; ".join(reasons)}
                continue
            if name == "ac1":
                voted, code, times = votes.to_numpy().T
                values = gwet(by_item, tally_weighted(voted, code, code, times / n_raters[voted]))
            else:
                values = statistic.compute(by_label if name in _ALPHAS else by_item)
            (low,), (high,) = statistic.interval(values[:, None], units.effective, confidence)
            row |= {"value": values[0], "low": low, "high": high, "resampled": units.names[0] if resamples else None}
            yield row | {"note": "all judges used one and the same grade" if np.isnan(values[0]) else None}

    rows = [*compute([*_ALPHAS, "ac1", "agreement"], 2), *compute(["fleiss"], max(len(matrix.judges), 2))]
    return sorted(rows, key=lambda row: _STATISTIC_ORDER.index(row["statistic"]))
