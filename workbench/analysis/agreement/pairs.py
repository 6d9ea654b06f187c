"""Agreement between pairs of judges."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl
from threadpoolctl import ThreadpoolController

from workbench.analysis.agreement.matrix import LabelMatrix, by_columns, own_grades, require_two_judges
from workbench.analysis.agreement.statistics import AGAINST_A_REFERENCE, STATISTICS, Statistic
from workbench.analysis.agreement.tallies import Pairings, pair_up
from workbench.analysis.criteria import by_criterion
from workbench.frames import as_list
from workbench.items import CHOSEN_ONLY, Population
from workbench.messages import choose, listing
from workbench.reading.exchange import Labels
from workbench.resampling import Ints, check_options
from workbench.threads import parallel_map


@by_criterion
def agreement(
    labels: Labels,
    *,
    against: str | None = None,
    by: str | Sequence[str] | None = None,
    relevant_from: float | None = None,
    intervals: str | Sequence[str] = "kappa",
    population: Population = "pool",
    resamples: int = 1000,
    confidence: float = 0.95,
    seed: int = 0,
) -> pl.DataFrame:
    """Agreement for every pair of judges, on the `n` items that both labelled.

    Cohen's kappa is 1 - (observed disagreement) / (disagreement expected by chance). A row has it plain,
    weighted (`kappa_linear`, `kappa_quadratic`) and binarised (`kappa_binary`), with raw `agreement`,
    Krippendorff's `alpha_nominal`, `alpha_ordinal` and `alpha_interval`, `fleiss`, Gwet's `ac1`, `spearman` and
    `pearson`. What is undefined is null, and `note` says why. The sources are Cohen (1960, 1968), Krippendorff (2011),
    Fleiss (1971) and Gwet (2008); the intervals are percentiles, stretched to Student's t, and Wilson's for shares.

    With `against`, a row also has the other judge's `tpr`, `tnr` and `precision` at the threshold, and its `offset`:
    how much higher it grades on average. Labels with criteria get a row for each.

    Args:
        against: keep only the pairs with this judge, who is then `judge_a`.
        by: `"query"` for a row per topic, or any other column.
        relevant_from: the lowest grade that is relevant, or passes. By default the declared one, else 1.
        intervals: the statistics that get `_low` and `_high`, from a bootstrap over topics. With fewer than
            5 topics items are resampled, as `resampled` shows.
        population: `pool` weighs each item by how it was picked, and gives no figure from chosen items alone.
            `graded` gives the figures of the graded items themselves.
        resamples: 0 for no intervals.

    >>> labels = pl.DataFrame({"judge": list("aaabbb"), "query_id": "t1", "doc_id": list("xyzxyz"),
    ...                        "grade": [2, 0, 1, 2, 0, 0]})
    >>> agreement(labels, resamples=0).select("judge_a", "judge_b", "n", "kappa").row(0)
    ('a', 'b', 3, 0.5)
    """
    check_options(resamples, confidence, seed)
    statistics = STATISTICS if against is None else STATISTICS | AGAINST_A_REFERENCE
    with_intervals = [choose(name, statistics, "statistic") for name in as_list(intervals)]
    labels = require_two_judges(own_grades(labels))
    columns = by_columns(by, labels)
    matrix = LabelMatrix.of(labels, relevant_from, columns, population)
    groups, group = matrix.groups(columns)
    statistic_columns = [
        name + end for name in statistics for end in (("", "_low", "_high") if name in with_intervals else ("",))
    ]
    schema: dict[str, Any] = {
        "judge_a": str,
        "judge_b": str,
        **groups.schema,
        "n": int,
        **dict.fromkeys(statistic_columns, float),
        "topics": int,
        "resampled": str,
        "note": str,
    }
    frames = [
        _compute_block(block, groups, statistics, with_intervals, resamples, confidence, seed)
        .select(list(schema))
        .cast(pl.Schema(schema))
        for block in pair_up(matrix, None if against is None else matrix.index(against), group)
    ]
    result = pl.concat([pl.DataFrame(schema=schema), *frames]).fill_nan(None)
    if not set(columns) - {"criterion"}:
        result = _add_missing_pairs(result, matrix.judges, against)
    return result.with_columns(population=pl.lit(matrix.population))


def _compute_block(
    block: Pairings,
    groups: pl.DataFrame,
    statistics: dict[str, Statistic],
    interval_names: list[str],
    resamples: int,
    confidence: float,
    seed: int,
) -> pl.DataFrame:
    n_rows = len(block.n)
    judges = pl.Series(block.matrix.judges)
    columns = {name + end: np.full(n_rows, np.nan) for name in statistics for end in ("", "_low", "_high")}
    notes = _note_constant_grades(block)

    def compute_values(wanted: dict[str, Statistic], rows: Ints) -> None:
        for name, values in zip(wanted, block.compute(rows, list(wanted.values()), 0, seed), strict=True):
            columns[name][rows] = values[:, 0]

    def compute_intervals(wanted: dict[str, Statistic], rows: Ints) -> None:
        resampled = block.compute(rows, list(wanted.values()), resamples, seed)
        for (name, statistic), values in zip(wanted.items(), resampled, strict=True):
            units = block.units.effective[rows]
            if statistic.base:  # A proportion's sample size is at most the number of items in its denominator.
                observed = block.tally(rows, 0, seed)
                units = np.minimum(units, np.rint(block.n[rows] * statistic.base(observed) / observed.n).astype(int))
            low, high = statistic.interval(values.T, units, confidence)
            columns[f"{name}_low"][rows], columns[f"{name}_high"][rows] = low, high

    blas = ThreadpoolController().select(user_api="blas")
    for unmet, rows in _split_by_unmet_needs(block):
        computable = {
            name: stat for name, stat in statistics.items() if unmet.keys().isdisjoint({*stat.needs, "sample"})
        }
        with_intervals = {name: stat for name, stat in computable.items() if name in interval_names and resamples}
        # Each batch of rows runs in its own thread, so more BLAS threads would only compete.
        with blas.limit(limits=1):
            for work, wanted, draws in (
                (compute_values, computable, 0),
                (compute_intervals, with_intervals, resamples),
            ):
                if wanted:
                    list(parallel_map(partial(work, wanted), block.parts(rows, draws, list(wanted.values()))))
        for row in rows.tolist() if unmet else []:
            notes[row] = [*unmet.values(), *notes.get(row, [])]
    return pl.DataFrame(
        {
            "judge_a": judges.gather(block.judge_a),
            "judge_b": judges.gather(block.judge_b),
            **{column.name: column.gather(block.group) for column in groups},
            "n": block.n,
            **columns,
            "topics": block.units.topics,
            "resampled": block.units.names if resamples else None,
            "note": pl.Series(["; ".join(notes.get(row, [])) or None for row in range(n_rows)], dtype=pl.String),
        }
    )


def _split_by_unmet_needs(block: Pairings) -> list[tuple[dict[str, str], Ints]]:
    """Group the rows by their judges' scales and thresholds, and by the `Statistic.needs` that they do not meet."""
    matrix = block.matrix
    a, b = block.codes
    scale_keys = list(map(str, zip(matrix.scales, matrix.scale_names, matrix.thresholds, strict=True)))
    scale_id = np.unique(scale_keys, return_inverse=True)[1]
    is_chosen = matrix.itself_only[block.label_a] | matrix.itself_only[block.label_b]
    chosen_only = np.logical_and.reduceat(is_chosen, block.starts)
    row_kind = 2 * (scale_id[block.judge_a] * len(scale_id) + scale_id[block.judge_b]) + chosen_only
    splits = []
    for kind in np.unique(row_kind):
        rows = np.flatnonzero(row_kind == kind)
        judges = block.judge_a[rows[0]], block.judge_b[rows[0]]
        unmet = {"sample": CHOSEN_ONLY} if chosen_only[rows[0]] else matrix.obstacles(*judges, slice(None))
        if "whole" in unmet:  # The fractional grades may be in other rows.
            is_whole = matrix.is_whole(*judges)
            all_whole = np.logical_and.reduceat(is_whole[a] & is_whole[b], block.starts)[rows]
            splits.append((matrix.obstacles(*judges, is_whole), rows[all_whole]))
            rows = rows[~all_whole]
        splits.append((unmet, rows))
    return splits


def _note_constant_grades(block: Pairings) -> dict[int, list[str]]:
    """Notes, by row, on grades that vary too little for some statistic or for its interval."""
    notes = {}
    a, b = block.codes
    for row in np.flatnonzero(np.logical_and.reduceat(a == b, block.starts)).tolist():
        notes[row] = ["the judges never differ, so resampling cannot show how far their agreement might fall"]
    constant_a, constant_b = (
        np.minimum.reduceat(side, block.starts) == np.maximum.reduceat(side, block.starts) for side in (a, b)
    )
    for row in np.flatnonzero(constant_a | constant_b).tolist():
        sides = ((block.judge_a[row], constant_a[row]), (block.judge_b[row], constant_b[row]))
        constant_judges = listing(block.matrix.judges[judge] for judge, constant in sides if constant)
        notes[row] = [
            "both judges used one and the same grade" if row in notes else f"{constant_judges} used only one grade"
        ]
    return notes


def _add_missing_pairs(result: pl.DataFrame, judges: list[str], against: str | None) -> pl.DataFrame:
    pairs = (
        list(combinations(judges, 2)) if against is None else [(against, judge) for judge in judges if judge != against]
    )
    all_pairs = pl.DataFrame(pairs, ["judge_a", "judge_b"], orient="row")
    return all_pairs.join(result, on=all_pairs.columns, how="left", maintain_order="left").with_columns(
        pl.col("n", "topics").fill_null(0),
        note=pl.when(pl.col("n").is_null()).then(pl.lit("no item has a label from both")).otherwise("note"),
    )
