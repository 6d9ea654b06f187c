"""Agreement within a whole panel of judges."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from workbench.analysis.agreement.grid import Grid, Resample, by_columns, note_resampling
from workbench.analysis.agreement.pairings import distinct
from workbench.analysis.agreement.statistics import STATISTICS, Tally, fleiss, gwet, obstacles
from workbench.frames import Scale
from workbench.messages import InputError, count, listing
from workbench.reading.exchange import Labels, labels_frame
from workbench.resampling import Floats, Ints, check_options, ratio

_ALPHAS = ("alpha_nominal", "alpha_ordinal", "alpha_interval")


def reliability(
    labels: Labels,
    *,
    by: str | Sequence[str] | None = None,
    resamples: int = 1000,
    confidence: float = 0.95,
    seed: int = 0,
) -> pl.DataFrame:
    """Agreement among all the judges at once: a row per statistic, with `value`, `low` and `high`.

    A missing label is not a grade. Krippendorff's alphas, raw `agreement` and Gwet's `ac1` use the `n` items
    with two labels or more. Fleiss' kappa uses those that every judge labelled. `left_out` counts the rest.
    The sources are Krippendorff (2011), Fleiss (1971) and Gwet (2008).

    >>> round(wb.reliability(sample.labels).filter(statistic="alpha_ordinal")["value"][0], 2)
    0.64
    """
    labels = labels_frame(labels)
    check_options(resamples, confidence, seed)
    columns = by_columns(by, labels)
    grid = Grid.of(labels, by=columns)
    if len(grid.judges) < 2:
        raise InputError(f"Agreement needs two judges, and these labels have {listing(grid.judges) or 'none'}.")
    scale = grid.one_scale()
    groups, group = grid.groups(columns)
    order = np.argsort(group[grid.item], kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(group[grid.item[order]])) + 1)
    rows = [
        key | row
        for key, part in zip(groups.to_dicts() or [{}], parts, strict=True)
        for row in _panel(grid, part, scale, resamples, confidence, seed)
    ]
    schema: dict[str, Any] = {
        **{name: grid.items.schema[name] for name in columns},
        "statistic": pl.String,
        **dict.fromkeys(("value", "low", "high"), pl.Float64),
        **dict.fromkeys(("n", "left_out", "topics"), pl.Int64),
        "resampled": pl.String,
        "note": pl.String,
    }
    result = pl.DataFrame(rows, schema).fill_nan(None)
    note_resampling(result, columns)
    return result


def _panel(
    grid: Grid, labels: Ints, scale: Scale | None, resamples: int, confidence: float, seed: int
) -> list[dict[str, Any]]:
    (items, item), (used, grade) = distinct(grid.item[labels]), distinct(grid.code[labels])
    raters = np.bincount(item)
    # Items with the same grades, from whichever judges, have the same sum of random marks.
    pattern = np.zeros((1, len(items)), np.intp)
    np.add.at(pattern[0], item, np.random.default_rng(0).integers(1 << 62, size=len(used))[grade])
    resample = Resample.of(grid.topic[items], pattern, resamples, seed)
    votes = pl.DataFrame({"item": item, "grade": grade}).group_by("item", "grade").len()
    votes = votes.cast({"len": pl.Int64}).sort("item", "grade")
    blocked = obstacles(grid.values[used], scale, scale)
    pairable, complete = raters >= 2, raters == len(grid.judges)

    found: dict[str, Floats] = {}
    if pairable.any():
        coincidences = _coincidences(votes, raters, grid.values[used], resample)
        found = {a: STATISTICS[a].compute(coincidences) for a in _ALPHAS if STATISTICS[a].needs.isdisjoint(blocked)}
        if blocked.keys() <= {"order"}:
            found["agreement"] = _agreement(votes, raters, pairable, resample)
            found["ac1"] = gwet(found["agreement"], _shares(votes, raters, raters > 0, resample), scale)
            found["fleiss"] = fleiss(
                _agreement(votes, raters, complete, resample), _shares(votes, raters, complete, resample)
            )

    rows = []
    for name in (*_ALPHAS, "fleiss", "ac1", "agreement"):
        n = int((complete if name == "fleiss" else pairable).sum())
        row: dict[str, Any] = {"statistic": name, "n": n, "left_out": len(items) - n, "topics": resample.topics}
        if name in found and not np.isnan(found[name][0]):
            low, high = resample.interval(found[name], confidence, STATISTICS[name].least, 1)
            row |= {
                "value": found[name][0],
                "low": low,
                "high": high,
                "resampled": resample.kind if resamples else None,
            }
        elif not n:
            row["note"] = f"no item has {count(len(grid.judges) if name == 'fleiss' else 2, 'label')}"
        else:
            reasons = [why for need, why in blocked.items() if need in STATISTICS[name].needs]
            row["note"] = "; ".join(reasons) or "all judges used one and the same grade"
        rows.append(row)
    return rows


def _coincidences(votes: pl.DataFrame, raters: Ints, values: Floats, resample: Resample) -> Tally:
    """Krippendorff's coincidences: each pair of labels on an item with m labels counts 1 / (m - 1)."""
    pairs = votes.filter(raters[votes["item"].to_numpy()] >= 2).join(votes, on="item", maintain_order="left_right")
    item, a, times_a, b, times_b = (column.to_numpy() for column in pairs)
    cells, cell = np.unique(a * len(values) + b, return_inverse=True)
    amount = times_a * (times_b - (a == b)) / (raters[item] - 1) / 2
    return Tally(values, *np.divmod(cells, len(values)), resample.counts(item, cell, len(cells), amount))


def _agreement(votes: pl.DataFrame, raters: Ints, kept: Any, resample: Resample) -> Floats:
    """The mean, over the kept items, of the share of pairs of judges who agree."""
    item, _, times = (column.to_numpy() for column in votes.filter(kept[votes["item"].to_numpy()]))
    one = np.zeros_like(item)
    agreeing = resample.counts(item, one, 1, times * (times - 1) / (raters[item] * (raters[item] - 1)))
    return ratio(agreeing, resample.counts(item, one, 1, times / raters[item]))[:, 0]


def _shares(votes: pl.DataFrame, raters: Ints, kept: Any, resample: Resample) -> Floats:
    """The mean, over the kept items, of each grade's share of the item's labels."""
    item, grade, times = (column.to_numpy() for column in votes.filter(kept[votes["item"].to_numpy()]))
    totals = resample.counts(item, grade, votes["grade"].n_unique(), times / raters[item])
    return ratio(totals, totals.sum(axis=1, keepdims=True))
