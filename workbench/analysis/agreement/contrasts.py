"""Is one agreement higher than another? Both are computed on the same items and the same resamples."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from workbench.analysis.agreement.grid import Grid, Resample, note_resampling
from workbench.analysis.agreement.pairings import distinct
from workbench.analysis.agreement.statistics import STATISTICS, Tally, obstacles
from workbench.frames import only_judges
from workbench.messages import InputError, choose, listing
from workbench.reading.exchange import Labels, labels_frame
from workbench.resampling import Floats, Ints, check_options, ratio

_VERDICT = (
    pl.when(pl.col("difference_high") < 0)
    .then(pl.lit("lower"))
    .when(pl.col("difference_low") > 0)
    .then(pl.lit("higher"))
    .when(pl.col("difference_low").is_not_null())
    .then(pl.lit("no clear difference"))
    .alias("verdict")
)


def agreement_difference(
    labels: Labels,
    judge_a: str,
    judge_b: str,
    *,
    against: str,
    statistic: str = "kappa",
    resamples: int = 1000,
    confidence: float = 0.95,
    seed: int = 0,
) -> pl.DataFrame:
    """Does `judge_a` agree with `against` more than `judge_b` does, on the items that all three labelled?

    One row: `value_a`, `value_b`, their `difference` with its interval, and a `verdict` on `judge_a`.
    The statistics are those of `wb.agreement`, and the interval is from a paired bootstrap (Efron, 1979).

    >>> llms = "sim-llm-generous", "sim-llm-keywords"
    >>> wb.agreement_difference(sample.labels, *llms, against="author-model")["verdict"][0]
    'higher'
    """
    labels = labels_frame(labels)
    check_options(resamples, confidence, seed)
    choose(statistic, STATISTICS, "statistic")
    grid = Grid.of(only_judges(labels, [judge_a, judge_b, against]))
    a, b, reference = map(grid.index, (judge_a, judge_b, against))
    codes = np.array([grid.codes(judge) for judge in (a, b, reference)])
    items = np.flatnonzero((codes >= 0).all(axis=0))
    if not len(items):
        raise InputError(f"No item has labels from all of {listing([judge_a, judge_b, against])}.")
    resample = Resample.of(grid.topic[items], codes[:, items], resamples, seed)
    first, second = (_values(grid, reference, j, items, resample, np.arange(len(items)), statistic) for j in (a, b))
    row = {"judge_a": judge_a, "judge_b": judge_b, "against": against, "statistic": statistic, "n": len(items)}
    row |= {"value_a": first[0], "value_b": second[0]} | _difference(first - second, resample, confidence)
    return _finish(pl.DataFrame([row], schema_overrides={"resampled": pl.String}))


def human_parity(
    labels: Labels,
    people: Sequence[str],
    *,
    statistic: str = "kappa",
    resamples: int = 1000,
    confidence: float = 0.95,
    seed: int = 0,
) -> pl.DataFrame:
    """Does each other judge agree with the people as well as they agree with each other?

    For each pair of people, take the items that both and the judge labelled. `among_people` is their
    agreement there, and `with_people` is the judge's with each of them. Both are averaged over the pairs,
    weighted by items. The `verdict` on their `difference` is `lower`, `higher` or `no clear difference`. The last
    does not show that they are equal: see how wide the interval is, which is from a paired bootstrap (Efron, 1979).

    >>> wb.human_parity(sample.labels, sample.people).select("judge", "verdict").row(-1)
    ('sim-llm-keywords', 'lower')
    """
    labels = labels_frame(labels)
    check_options(resamples, confidence, seed)
    choose(statistic, STATISTICS, "statistic")
    grid = Grid.of(labels)
    humans = sorted({grid.index(person) for person in ([people] if isinstance(people, str) else people)})
    if len(humans) < 2:
        raise InputError(f"This needs labels from at least two people, and has {len(humans)}.")
    several, rows = np.bincount(grid.item[np.isin(grid.judge, humans)], minlength=grid.items.height) >= 2, []
    for judge in (j for j in range(len(grid.judges)) if j not in humans):
        items = np.flatnonzero((grid.codes(judge) >= 0) & several)
        row: dict[str, Any] = {"judge": grid.judges[judge], "statistic": statistic, "n": len(items)}
        if not len(items):
            rows.append(row | {"note": "no item has a label from it and from two people"})
            continue
        resample = Resample.of(
            grid.topic[items], np.array([grid.codes(j)[items] for j in (judge, *humans)]), resamples, seed
        )
        try:
            with_people, among = _parity(grid, judge, humans, items, resample, statistic)
        except InputError as error:
            rows.append(row | {"note": str(error)})
            continue
        row |= {"with_people": with_people[0], "among_people": among[0]}
        rows.append(row | _difference(with_people - among, resample, confidence))
    numbers = ("with_people", "among_people", "difference", "difference_low", "difference_high")
    schema = {"judge": pl.String, "statistic": pl.String, "n": pl.Int64, **dict.fromkeys(numbers, pl.Float64)}
    return _finish(pl.DataFrame(rows, schema | {"topics": pl.Int64, "resampled": pl.String, "note": pl.String}))


def _parity(grid: Grid, judge: int, humans: list[int], items: Ints, resample: Resample, statistic: str) -> Floats:
    totals = np.zeros((3, len(resample.weights) + 1))
    has = {person: grid.codes(person)[items] >= 0 for person in humans}
    for p, q in combinations(humans, 2):
        among = np.flatnonzero(has[p] & has[q])
        if len(among):
            with_p, with_q, between = (
                _values(grid, a, b, items, resample, among, statistic) for a, b in ((p, judge), (q, judge), (p, q))
            )
            weight = resample.counts(among, np.zeros_like(among), 1)[:, 0]
            defined = ~np.isnan(with_p + with_q + between)
            totals += np.where(defined, [weight * (with_p + with_q) / 2, weight * between, weight], 0)
    return ratio(totals[:2], totals[2])


def _values(grid: Grid, a: int, b: int, items: Ints, resample: Resample, among: Ints, statistic: str) -> Floats:
    """A statistic of two judges' grades of `items[among]`, in the data and in each resample of `items`."""
    width, chosen = len(grid.values), items[among]
    cells, cell = distinct(grid.codes(a)[chosen] * width + grid.codes(b)[chosen])
    used, sides = distinct(np.concatenate(np.divmod(cells, width)))
    first, second = sides.reshape(2, -1)
    counts, scale = resample.counts(among, cell, len(cells)), grid.scales[a] or grid.scales[b]
    counted = Tally(grid.values[used], first, second, counts, scale, (grid.thresholds[a], grid.thresholds[b]))
    for need, reason in obstacles(counted.values, grid.scales[a], grid.scales[b]).items():
        if need in STATISTICS[statistic].needs:
            raise InputError(f"No {statistic} for {grid.judges[a]} and {grid.judges[b]}: {reason}.")
    return STATISTICS[statistic].compute(counted)


def _difference(values: Floats, resample: Resample, confidence: float) -> dict[str, Any]:
    low, high = resample.interval(values, confidence, -2, 2)
    return {
        "difference": values[0],
        "difference_low": low,
        "difference_high": high,
        "topics": resample.topics,
        "resampled": resample.kind if len(values) > 1 else None,
    }


def _finish(result: pl.DataFrame) -> pl.DataFrame:
    note_resampling(result)
    result = result.fill_nan(None)
    return result.insert_column(result.get_column_index("topics"), _VERDICT)
