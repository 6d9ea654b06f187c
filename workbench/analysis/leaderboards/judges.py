"""Does the leaderboard depend on who judged?"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, cycle
from typing import Any

import numpy as np
import polars as pl

from workbench.analysis.leaderboards import likeness
from workbench.analysis.leaderboards.matrix import (
    TIE_DIGITS,
    ScoreMatrix,
    as_scores,
    split_into_matrices,
    with_provenance,
)
from workbench.analysis.leaderboards.significance import Test, paired_tests
from workbench.analysis.rubins_rules import pool_results, with_basis
from workbench.frames import as_list, distinct_values, judge_names, only_judges
from workbench.messages import InputError, choose, listing, note
from workbench.resampling import Bools, Floats, check_options, data_and_draws, stretched_interval

_SIMILARITY_COLUMNS = ("tau_low", "tau_high", "tau_ap", "rbo", "top_overlap")
_SIGNIFICANT = ("significant_both", "significant_only_a", "significant_only_b")
_SCHEMA = {
    **dict.fromkeys(("measure", "judge_a", "judge_b"), str),
    **dict.fromkeys(("tau", "spearman"), float),
    **dict.fromkeys(("topics", "systems", "flips", "significant_flips", "contradictions"), int),
    **dict.fromkeys(_SIMILARITY_COLUMNS, float),
    **dict.fromkeys(_SIGNIFICANT, int),
    **dict.fromkeys(("measure_b", "note"), str),
    "shared_pairs": float,
}
# The most by which two judges' coverage of the rankings may differ, over all systems and for any one system. Beyond
# that, missing labels and not grades decide the order. They are conventions: a tenth is also where unjudged documents
# get a warning.
_MAX_COVERAGE_GAP, _MAX_SYSTEM_COVERAGE_GAP = 0.1, 0.25


def compare_leaderboards(
    scores: pl.DataFrame,
    *,
    against: str | None = None,
    measures: Sequence[str] | None = None,
    test: Test = "t",
    alpha: float = 0.05,
    top: int = 10,
    persistence: float = 0.9,
    unequal_pools: bool = False,
    resamples: int = 1000,
    confidence: float = 0.95,
    seed: int = 0,
) -> pl.DataFrame:
    """How alike two judges' leaderboards are, on the `topics` and `systems` that both have.

    A row per measure and pair of judges: Kendall's `tau` (tau-b) with its interval over topics, `spearman`, and of the
    pairs of systems, the `flips` that the judges order differently. `significant_flips` are those that either judge
    finds significant after Holm's correction, and `contradictions` those that both do. `significant_both` counts the
    pairs that both find significant in one direction, and `significant_only_a` and `_b` those that one alone does.
    `tau_ap` takes `judge_a` for the truth. Where a row is empty, `note` says why. See Kendall (1945), Voorhees (2000),
    Yilmaz et al. (2008) and Urbano and Marrero (2017) for `tau_ap`, and Webber et al. (2010) for `rbo`.

    Args:
        against: keep only the pairs with this judge, who is then `judge_a`.
        measures: two measures, to compare `judge_a` by the first with `judge_b` by the second, `measure_b`.
        top: `top_overlap` is the share of one judge's best `top` systems that are among the other's.
        persistence: that of `rbo`, rank-biased overlap.
        unequal_pools: compare judges even where one labelled much less of the rankings. The figures then show what
            the missing labels do, and not what the judge does.

    >>> round(wb.compare_leaderboards(scores).filter(judge_a="author-model", judge_b="sim-llm-keywords")["tau"][0], 2)
    0.07
    """
    check_options(resamples, confidence, seed)
    if top < 1 or not 0 < persistence < 1:
        raise InputError("top must be 1 or more, and persistence must lie between 0 and 1.")
    if measures is not None and "judge" not in scores:
        scores = scores.with_columns(judge=pl.lit("judge"))
    scores = _require_two_judges(scores) if measures is None else as_scores(scores)
    rows = []
    matrices = _split_by_measure_and_judge(scores)
    for measure_a, judge_a, measure_b, judge_b in _list_comparisons(
        list(matrices), judge_names(scores), against, measures
    ):
        if judge_a in matrices[measure_a] and judge_b in matrices[measure_b]:
            a, b = _keep_shared_scores(matrices[measure_a][judge_a], matrices[measure_b][judge_b])
            row: dict[str, Any] = {"measure": measure_a, "judge_a": judge_a, "judge_b": judge_b, "measure_b": measure_b}
            row |= {
                "topics": len(a.topics),
                "systems": len(a.systems),
                "shared_pairs": a.shared_pairs or b.shared_pairs,
            }
            if not a.topics:
                row["note"] = "no topic has scores under both"
            elif len(a.systems) < 2:
                row["note"] = "fewer than two systems have scores under both"
            elif (
                measure_a == measure_b and not unequal_pools and (gap := pool_gap(judge_a, judge_b, a.judged, b.judged))
            ):
                row["note"] = gap
            else:
                row |= _count_flips(a, b, test, alpha, seed)
                row |= _pool_over_draws(
                    partial(_correlate_rankings, top, persistence), a, b, resamples, confidence, seed
                )
            rows.append(row)
    if not rows:
        available = listing(f"{measure} is under {listing(judges)}" for measure, judges in matrices.items())
        note(f"There is nothing to compare: {available}. To set one measure against another, name both in measures=.")
    return with_basis(pl.DataFrame(rows, _SCHEMA).fill_nan(None), scores)


def pool_gap(judge_a: str, judge_b: str, judged_a: Floats | None, judged_b: Floats | None) -> str | None:
    """Why two judges' scores cannot be compared, if so. The judged shares have a row for each system."""
    if judged_a is None or judged_b is None:
        return None
    coverage_gap = np.nansum(np.abs(judged_a - judged_b), axis=1)
    larger_coverage = np.nansum(np.maximum(judged_a, judged_b), axis=1)
    if (
        coverage_gap.sum() <= _MAX_COVERAGE_GAP * larger_coverage.sum()
        and (coverage_gap <= _MAX_SYSTEM_COVERAGE_GAP * larger_coverage).all()
    ):
        return None
    return (
        f"{judge_a} and {judge_b} labelled different parts of the rankings ({np.nanmean(judged_a):.0%} and "
        f"{np.nanmean(judged_b):.0%}), and the gaps alone change the order. Score wb.shared_labels(...) to compare the "
        "judges, or pass unequal_pools=True to study the gaps"
    )


def _list_comparisons(
    known_measures: list[str], judges: list[str], against: str | None, measures: Sequence[str] | None
) -> list[tuple[str, str, str, str]]:
    first_judges = judges if against is None else [choose(against, judges, "judge")]
    if measures is None:
        pairs = list(combinations(judges, 2)) if against is None else [(against, j) for j in judges if j != against]
        return [(measure, a, measure, b) for measure in known_measures for a, b in pairs]
    if isinstance(measures, str) or len(measures) != 2:
        raise InputError('measures takes two names, as in ("nDCG@10", "Compat").')
    first, second = (choose(measure, known_measures, "measure") for measure in measures)
    return [(first, a, second, b) for a in first_judges for b in judges if (first, a) != (second, b)]


def flips(
    scores: pl.DataFrame,
    judge_a: str,
    judge_b: str,
    *,
    test: Test = "t",
    alpha: float = 0.05,
    unequal_pools: bool = False,
    seed: int = 0,
) -> pl.DataFrame:
    """The pairs of systems that two judges put in opposite order, on their shared topics; the surest first.

    `judge_a` prefers `system_a`. Each judge has its `difference`, `p_holm` and `significant`, ending `_a` or `_b`.
    The p-values are corrected as in Holm (1979). `unequal_pools` is as in `wb.compare_leaderboards`.

    >>> wb.flips(scores, "author-model", "sim-llm-keywords").select("system_a", "system_b").row(0)
    ('sim-reranker', 'bm25')
    """
    parts = []
    scores = _require_two_judges(only_judges(_require_two_judges(scores), [judge_a, judge_b]))
    for measure, by_judge in _split_by_measure_and_judge(scores).items():
        if by_judge.keys() >= {judge_a, judge_b}:
            a, b = _keep_shared_scores(by_judge[judge_a], by_judge[judge_b])
            if not unequal_pools and (gap := pool_gap(judge_a, judge_b, a.judged, b.judged)):
                raise InputError(f"{gap}.")
            if a.topics:
                flipped = _list_flips(a, b, test, alpha, seed)
                parts.append(flipped.select(pl.repeat(measure, pl.len()).alias("measure"), pl.all()))
    if not parts:
        raise InputError(f"{judge_a} and {judge_b} have no topic, system and measure in common.")
    return with_provenance(pl.concat(parts), scores)


def group_bias(
    scores: pl.DataFrame,
    groups: Mapping[str, Sequence[str]],
    *,
    against: str,
    unequal_pools: bool = False,
    resamples: int = 1000,
    confidence: float = 0.95,
    seed: int = 0,
) -> pl.DataFrame:
    """How much more each judge gives a group of systems than it gives the rest, beside the judge `against`.

    A row per measure, judge and group, on the topics that both judges have. `gain` is the mean, over the group's
    `systems`, of the score under the judge minus that under `against`. A lenient judge lifts every system, so `bias` is
    that gain minus the other systems' gain, with its interval over topics. `rank_gain` is the places that they rise, on
    average. See Rahmani et al. (SIGIR 2024) on such bias. `unequal_pools` is as in `wb.compare_leaderboards`.

    >>> bias = wb.group_bias(scores, {"lexical": ["bm25"]}, against="author-model")
    >>> bias.filter(judge="sim-llm-keywords")["bias"][0] > 0
    True
    """
    check_options(resamples, confidence, seed)
    scores = _require_two_judges(scores)
    choose(against, judge_names(scores), "judge")
    known_systems = distinct_values(scores, "system")
    members = {
        group: [choose(system, known_systems, "system") for system in as_list(group_systems)]
        for group, group_systems in groups.items()
    }
    rows = []
    for measure, by_judge in _split_by_measure_and_judge(scores).items():
        for judge in [name for name in by_judge if name != against and against in by_judge]:
            a, b = _keep_shared_scores(by_judge[against], by_judge[judge])
            gap = None if unequal_pools else pool_gap(against, judge, a.judged, b.judged)
            for group, group_systems in members.items():
                in_group = np.isin(a.systems, group_systems)
                row = {
                    "measure": measure,
                    "judge": judge,
                    "group": group,
                    "systems": in_group.sum(),
                    "topics": len(a.topics),
                }
                if gap or not 0 < in_group.sum() < len(in_group):
                    rows.append(
                        row | {"note": gap or "it needs systems in the group and outside it, under both judges"}
                    )
                else:
                    rows.append(
                        row | _pool_over_draws(partial(_compute_bias, in_group), a, b, resamples, confidence, seed)
                    )
    schema = {
        **dict.fromkeys(("measure", "judge", "group"), str),
        "systems": int,
        **dict.fromkeys(("gain", "bias", "bias_low", "bias_high", "rank_gain"), float),
        "topics": int,
        "note": str,
    }
    result = pl.DataFrame(rows, schema).fill_nan(None).with_columns(judge_a=pl.lit(against))
    return with_provenance(result, scores).drop("judge_a")


def _pool_over_draws(
    compute_statistics: Callable[..., dict[str, Any]],
    a: ScoreMatrix,
    b: ScoreMatrix,
    resamples: int,
    confidence: float,
    seed: int,
) -> dict[str, Any]:
    """Compute statistics of two judges' scores. If either's labels are imputed, pool them over the draws."""
    draws_a = a.each_draw()
    draws_b = b.each_draw()
    pairs = zip(draws_a, cycle(draws_b)) if len(draws_a) > 1 else zip(cycle(draws_a), draws_b)
    rows = [compute_statistics(draw_a, draw_b, resamples, confidence, seed) for draw_a, draw_b in pairs]
    if len(rows) == 1:
        return rows[0]
    return pool_results([pl.DataFrame([row]) for row in rows], len(a.topics), confidence).row(0, named=True)


def _compute_bias(
    in_group: Bools, a: ScoreMatrix, b: ScoreMatrix, resamples: int, confidence: float, seed: int
) -> dict[str, Any]:
    weights = data_and_draws(len(a.topics), resamples, seed)
    reference_values = a.aggregate(weights)
    judge_values = b.aggregate(weights)
    gain, others_gain = (
        (judge_values - reference_values)[:, systems].mean(axis=1) for systems in (in_group, ~in_group)
    )
    (low,), (high,) = stretched_interval((gain - others_gain)[:, None], np.array([len(a.topics)]), confidence)
    ranks = [
        pl.Series(values[0].round(TIE_DIGITS)).rank(descending=True).to_numpy()
        for values in (reference_values, judge_values)
    ]
    rank_gain = (ranks[0] - ranks[1])[in_group].mean()
    return {
        "gain": gain[0],
        "bias": gain[0] - others_gain[0],
        "bias_low": low,
        "bias_high": high,
        "rank_gain": rank_gain,
    }


def _require_two_judges(scores: pl.DataFrame) -> pl.DataFrame:
    scores = as_scores(scores)
    if "judge" not in scores or scores["judge"].n_unique() < 2:
        raise InputError("Comparing leaderboards needs scores under two judges or more.")
    return scores


def _split_by_measure_and_judge(scores: pl.DataFrame) -> dict[str, dict[str, ScoreMatrix]]:
    if "criterion" in scores:
        scores = scores.with_columns(measure=pl.concat_str("criterion", "measure", separator=" ", ignore_nulls=True))
    matrices: dict[str, dict[str, ScoreMatrix]] = {}
    for key, matrix in split_into_matrices(scores, ["measure", "judge"]):
        matrices.setdefault(key["measure"], {})[key["judge"]] = matrix
    return matrices


def _keep_shared_scores(a: ScoreMatrix, b: ScoreMatrix) -> tuple[ScoreMatrix, ScoreMatrix]:
    """Restrict both matrices to the systems, and each system's topics, that have a score in both."""
    _, rows_a, rows_b = np.intersect1d(a.systems, b.systems, return_indices=True)
    _, columns_a, columns_b = np.intersect1d(a.topics, b.topics, return_indices=True)
    a = a.take(rows_a, np.sort(columns_a))
    b = b.take(rows_b, columns_b[np.argsort(columns_a)])
    in_both = a.has & b.has
    kept = np.flatnonzero(in_both.any(axis=1)), np.flatnonzero(in_both.any(axis=0))
    first, second = (
        replace(matrix, sums=matrix.sums * in_both, counts=matrix.counts * in_both).take(*kept) for matrix in (a, b)
    )
    return first, second


def _correlate_rankings(
    top: int, persistence: float, a: ScoreMatrix, b: ScoreMatrix, resamples: int, confidence: float, seed: int
) -> dict[str, Any]:
    weights = data_and_draws(len(a.topics), resamples, seed)
    values_a, values_b = (matrix.aggregate(weights).round(TIE_DIGITS).T for matrix in (a, b))
    taus = likeness.tau(values_a, values_b)
    x = values_a[:, 0]
    y = values_b[:, 0]
    if np.isnan(taus[0]):
        return {"note": "under one of them, all systems have the same score"}
    low, high = np.clip(stretched_interval(taus[:, None], np.array([len(a.topics)]), confidence), -1, 1)
    return {
        "tau": taus[0],
        "tau_low": low[0],
        "tau_high": high[0],
        "spearman": likeness.spearman(x, y),
        "tau_ap": likeness.tau_ap(x, y),
        "rbo": likeness.rbo(x, y, persistence),
        "top_overlap": likeness.overlaps(x, y)[min(top, len(x)) - 1],
    }


def _count_flips(a: ScoreMatrix, b: ScoreMatrix, test: Test, alpha: float, seed: int) -> dict[str, int]:
    """Count the pairs of systems that the judges order differently, and those that each finds significant."""
    above, significant = np.zeros((2, 2, len(a.systems), len(a.systems)), bool)
    for side, matrix in enumerate((a, b)):
        pairs = paired_tests(matrix, test, alpha, seed).fill_nan(None).filter(pl.col("difference") > 0)
        cells = pairs["a"].to_numpy(), pairs["b"].to_numpy()
        above[side][cells], significant[side][cells] = True, pairs["significant"].to_numpy()
    flipped = above[0] & above[1].T
    masks = {
        "flips": flipped,
        "significant_flips": flipped & (significant[0] | significant[1].T),
        "contradictions": significant[0] & significant[1].T,
        "significant_both": significant[0] & significant[1],
        "significant_only_a": significant[0] & ~(significant[1] | significant[1].T),
        "significant_only_b": significant[1] & ~(significant[0] | significant[0].T),
    }
    return {name: int(cells.sum()) for name, cells in masks.items()}


def _list_flips(a: ScoreMatrix, b: ScoreMatrix, test: Test, alpha: float, seed: int) -> pl.DataFrame:
    first, second = (
        paired_tests(matrix, test, alpha, seed)
        .fill_nan(None)
        .filter(pl.col("difference") > 0)
        .select("system_a", "system_b", pl.col("difference", "p_holm", "significant").name.suffix(end))
        for matrix, end in ((a, "_a"), (b, "_b"))
    )
    flipped = first.join(
        second, left_on=["system_a", "system_b"], right_on=["system_b", "system_a"], maintain_order="left"
    )
    order = [pl.min_horizontal("p_holm_a", "p_holm_b"), -(pl.col("difference_a") + pl.col("difference_b"))]
    return flipped.sort(order, maintain_order=True).with_columns(-pl.col("difference_b"))
