"""Agreement between pairs of judges."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl
from threadpoolctl import ThreadpoolController

from workbench.analysis.agreement.grid import MIN_TOPICS, Grid, by_columns, note_resampling
from workbench.analysis.agreement.pairings import Pairings, pairings
from workbench.analysis.agreement.statistics import STATISTICS, obstacles
from workbench.messages import InputError, choose, listing, note
from workbench.reading.exchange import Labels, labels_frame
from workbench.resampling import Ints, check_options, stretched_interval
from workbench.threads import parallel_map


def agreement(
    labels: Labels,
    *,
    against: str | None = None,
    by: str | Sequence[str] | None = None,
    relevant_from: float | None = None,
    intervals: str | Sequence[str] = "kappa",
    resamples: int = 1000,
    confidence: float = 0.95,
    seed: int = 0,
) -> pl.DataFrame:
    """Agreement for every pair of judges, on the `n` items that both labelled.

    Cohen's kappa is 1 - (observed disagreement) / (disagreement expected by chance). A row has it plain,
    weighted (`kappa_linear`, `kappa_quadratic`) and binarised (`kappa_binary`), with raw `agreement`,
    Krippendorff's `alpha_nominal`, `alpha_ordinal` and `alpha_interval`, `fleiss`, Gwet's `ac1`, `spearman` and
    `pearson`. What is undefined is null, and `note` says why. The sources are Cohen (1960, 1968), Krippendorff (2011),
    Fleiss (1971) and Gwet (2008); the intervals are percentiles, stretched to Student's t.

    Args:
        against: keep only the pairs with this judge, who is then `judge_a`.
        by: `"query"` for a row per topic, or any other column.
        relevant_from: the grade at which `kappa_binary` splits. By default each judge's own, else 1.
        intervals: the statistics that get `_low` and `_high`, from a bootstrap over topics. With fewer than
            5 topics items are resampled, as `resampled` shows.
        resamples: 0 for no intervals.

    >>> labels = pl.DataFrame({"judge": list("aaabbb"), "query_id": "t1", "doc_id": list("xyzxyz"),
    ...                        "grade": [2, 0, 1, 2, 0, 0]})
    >>> agreement(labels, resamples=0).select("judge_a", "judge_b", "n", "kappa").row(0)
    ('a', 'b', 3, 0.5)
    """
    labels = labels_frame(labels)
    check_options(resamples, confidence, seed)
    bounded = [
        choose(name, STATISTICS, "statistic") for name in ([intervals] if isinstance(intervals, str) else intervals)
    ]
    columns = by_columns(by, labels)
    grid = Grid.of(labels, relevant_from, columns)
    if len(grid.judges) < 2:
        raise InputError(f"Agreement needs two judges, and these labels have {listing(grid.judges) or 'none'}.")
    first = None if against is None else grid.index(against)
    _note_undeclared_binary(grid)

    groups, group = grid.groups(columns)
    numbers = [name + end for name in STATISTICS for end in (("", "_low", "_high") if name in bounded else ("",))]
    schema: dict[str, Any] = {
        "judge_a": pl.String,
        "judge_b": pl.String,
        **{name: grid.items.schema[name] for name in columns},
        "n": pl.Int64,
        **dict.fromkeys(numbers, pl.Float64),
        "topics": pl.Int64,
        "resampled": pl.String,
        "note": pl.String,
    }
    found = [_compare(block, groups, bounded, resamples, confidence, seed) for block in pairings(grid, first, group)]
    result = pl.concat([pl.DataFrame(schema=schema), *(part.select(list(schema)) for part in found)]).fill_nan(None)
    if not columns:
        result = _with_every_pair(result, grid.judges, against)
    note_resampling(result, columns)
    return result


def _compare(
    block: Pairings, groups: pl.DataFrame, bounded: list[str], resamples: int, confidence: float, seed: int
) -> pl.DataFrame:
    size, judges = len(block.n), pl.Series(block.grid.judges)
    numbers = {name + end: np.full(size, np.nan) for name in STATISTICS for end in ("", "_low", "_high")}
    notes = _constant_notes(block)

    def observe(names: list[str], rows: Ints) -> None:
        counted = block.tally(rows, 0, seed)
        for name in names:
            numbers[name][rows] = STATISTICS[name].compute(counted)

    def resample(names: list[str], rows: Ints) -> None:
        found = block.resampled(rows, [STATISTICS[name] for name in names], resamples, seed)
        for name, values in zip(names, found, strict=True):
            low, high = stretched_interval(values.T, block.worth[rows], confidence)
            numbers[f"{name}_low"][rows] = np.maximum(low, STATISTICS[name].least)
            numbers[f"{name}_high"][rows] = np.minimum(high, 1)

    blas = ThreadpoolController().select(user_api="blas")
    for blocked, rows in _alike(block):
        names = [name for name, statistic in STATISTICS.items() if statistic.needs.isdisjoint(blocked)]
        # Each part has a thread already, and BLAS's own would only wait on each other.
        with blas.limit(limits=1):
            list(parallel_map(partial(observe, names), block.parts(rows, 0)))
            if resamples and (wanted := [name for name in names if name in bounded]):
                parts = block.parts(rows, resamples, [STATISTICS[name] for name in wanted])
                list(parallel_map(partial(resample, wanted), parts))
        for row in rows.tolist() if blocked else []:
            notes[row] = [*blocked.values(), *notes.get(row, [])]
    resampled = np.where(block.topics >= MIN_TOPICS, "topics", "items")
    return pl.DataFrame(
        {
            "judge_a": judges.gather(block.judge_a),
            "judge_b": judges.gather(block.judge_b),
            **{column.name: column.gather(block.group) for column in groups},
            "n": block.n.astype(np.int64),
            **numbers,
            "topics": block.topics.astype(np.int64),
            "resampled": pl.Series(resampled if resamples else [None] * size, dtype=pl.String),
            "note": pl.Series(
                ["; ".join(notes[row]) if row in notes else None for row in range(size)], dtype=pl.String
            ),
        }
    )


def _alike(block: Pairings) -> list[tuple[dict[str, str], Ints]]:
    """The rows, split by their judges' scales and thresholds, and by what their grades rule out."""
    grid, (codes, starts) = block.grid, block.used
    terms = [f"{scale} {threshold}" for scale, threshold in zip(grid.scales, grid.thresholds, strict=True)]
    kind = np.unique(terms, return_inverse=True)[1]
    both, found = kind[block.judge_a] * len(kind) + kind[block.judge_b], []
    for one in np.unique(both):
        rows = np.flatnonzero(both == one)
        scales = grid.scales[block.judge_a[rows[0]]], grid.scales[block.judge_b[rows[0]]]
        if not obstacles(grid.values, *scales):
            found.append((dict[str, str](), rows))
            continue
        split: dict[tuple[tuple[str, str], ...], list[int]] = {}
        for row in rows.tolist():
            blocked = obstacles(grid.values[codes[starts[row] : starts[row + 1]]], *scales)
            split.setdefault(tuple(blocked.items()), []).append(row)
        found += [(dict(blocked), np.array(own)) for blocked, own in split.items()]
    return found


def _constant_notes(block: Pairings) -> dict[int, list[str]]:
    """By row, where the grades do not vary enough for some statistic or for its interval."""
    notes = {}
    for row in np.flatnonzero(np.logical_and.reduceat(block.a == block.b, block.starts)).tolist():
        notes[row] = ["the judges never differ, so resampling cannot show how far their agreement might fall"]
    constant_a, constant_b = (
        np.minimum.reduceat(side, block.starts) == np.maximum.reduceat(side, block.starts)
        for side in (block.a, block.b)
    )
    for row in np.flatnonzero(constant_a | constant_b).tolist():
        sides = ((block.judge_a[row], constant_a[row]), (block.judge_b[row], constant_b[row]))
        who = listing(block.grid.judges[judge] for judge, constant in sides if constant)
        notes[row] = ["both judges used one and the same grade" if row in notes else f"{who} used only one grade"]
    return notes


def _with_every_pair(result: pl.DataFrame, judges: list[str], against: str | None) -> pl.DataFrame:
    pairs = list(combinations(judges, 2)) if against is None else [(against, one) for one in judges if one != against]
    every = pl.DataFrame(pairs, ["judge_a", "judge_b"], orient="row")
    return every.join(result, on=every.columns, how="left", maintain_order="left").with_columns(
        pl.col("n", "topics").fill_null(0),
        note=pl.when(pl.col("n").is_null()).then(pl.lit("no item has a label from both")).otherwise("note"),
    )


def _note_undeclared_binary(grid: Grid) -> None:
    top = grid.values[np.maximum.reduceat(grid.code, grid.starts[:-1])]
    enough = np.diff(grid.starts) >= 100
    binary = [
        j
        for j, scale, most, many in zip(grid.judges, grid.scales, top, enough, strict=True)
        if not scale and most == 1 and many
    ]
    if binary and top.max() > 1:
        note(
            f"{listing(binary)} gave no grade above 1, and others go up to {top.max():g}. If the scales differ, "
            "declare them in collection.toml, or binarise the grades: until then, kappa treats them as one."
        )
