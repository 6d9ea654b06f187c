"""Does the leaderboard depend on who judged?"""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from workbench.analysis.leaderboards import likeness
from workbench.analysis.leaderboards.grid import TIE_DIGITS, Grid, as_scores, boards
from workbench.analysis.leaderboards.significance import Test, paired_tests
from workbench.frames import judge_names, only_judges
from workbench.messages import InputError, choose, listing, note
from workbench.resampling import check_options, data_and_draws, stretched_interval

_SHARES = ("tau_low", "tau_high", "tau_ap", "rbo", "top_overlap")
_SIGNIFICANT = ("significant_both", "significant_only_a", "significant_only_b")
_SCHEMA = {
    **dict.fromkeys(("measure", "judge_a", "judge_b"), pl.String),
    **dict.fromkeys(("tau", "spearman"), pl.Float64),
    **dict.fromkeys(("topics", "systems", "flips", "significant_flips", "contradictions"), pl.Int64),
    **dict.fromkeys(_SHARES, pl.Float64),
    **dict.fromkeys(_SIGNIFICANT, pl.Int64),
    **dict.fromkeys(("measure_b", "note"), pl.String),
}


def compare_leaderboards(
    scores: pl.DataFrame,
    *,
    against: str | None = None,
    measures: Sequence[str] | None = None,
    test: Test = "t",
    alpha: float = 0.05,
    top: int = 10,
    persistence: float = 0.9,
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
    Yilmaz et al. (2008) for `tau_ap`, and Webber et al. (2010) for `rbo`.

    Args:
        against: keep only the pairs with this judge, who is then `judge_a`.
        measures: two measures, to compare `judge_a` by the first with `judge_b` by the second, `measure_b`.
        top: `top_overlap` is the share of one judge's best `top` systems that are among the other's.
        persistence: that of `rbo`, rank-biased overlap.

    >>> round(wb.compare_leaderboards(scores).filter(judge_a="author-model", judge_b="sim-llm-keywords")["tau"][0], 2)
    0.07
    """
    check_options(resamples, confidence, seed)
    if top < 1 or not 0 < persistence < 1:
        raise InputError("top must be 1 or more, and persistence must lie between 0 and 1.")
    if measures is not None and "judge" not in scores.columns:
        scores = scores.with_columns(judge=pl.lit("judge"))
    grids, rows = _grids(_with_judges(scores) if measures is None else as_scores(scores)), []
    for measure_a, judge_a, measure_b, judge_b in _comparisons(list(grids), judge_names(scores), against, measures):
        if judge_a in grids[measure_a] and judge_b in grids[measure_b]:
            a, b = shared(grids[measure_a][judge_a], grids[measure_b][judge_b])
            row: dict[str, Any] = {"measure": measure_a, "judge_a": judge_a, "judge_b": judge_b, "measure_b": measure_b}
            row |= {"topics": len(a.topics), "systems": len(a.systems)}
            if not a.topics:
                row["note"] = "no topic has scores under both"
            elif len(a.systems) < 2:
                row["note"] = "fewer than two systems have scores under both"
            else:
                row |= _likeness(a, b, top, persistence, resamples, confidence, seed) | _counts(a, b, test, alpha, seed)
            rows.append(row)
    if not rows:
        each = listing(f"{measure} is under {listing(judges)}" for measure, judges in grids.items())
        note(f"There is nothing to compare: {each}. To set one measure against another, name both in measures=.")
    return pl.DataFrame(rows, _SCHEMA).fill_nan(None)


def _comparisons(
    known: list[str], judges: list[str], against: str | None, measures: Sequence[str] | None
) -> list[tuple[str, str, str, str]]:
    firsts = judges if against is None else [choose(against, judges, "judge")]
    if measures is None:
        pairs = list(combinations(judges, 2)) if against is None else [(against, j) for j in judges if j != against]
        return [(measure, a, measure, b) for measure in known for a, b in pairs]
    if isinstance(measures, str) or len(measures) != 2:
        raise InputError('measures takes two names, as in ("nDCG@10", "Compat").')
    first, second = (choose(measure, known, "measure") for measure in measures)
    return [(first, a, second, b) for a in firsts for b in judges if (first, a) != (second, b)]


def flips(
    scores: pl.DataFrame, judge_a: str, judge_b: str, *, test: Test = "t", alpha: float = 0.05, seed: int = 0
) -> pl.DataFrame:
    """The pairs of systems that two judges put in opposite order, on their shared topics; the surest first.

    `judge_a` prefers `system_a`. Each judge has its `difference`, `p_holm` and `significant`, ending `_a` or `_b`.
    The p-values are corrected as in Holm (1979).

    >>> wb.flips(scores, "author-model", "sim-llm-keywords").select("system_a", "system_b").row(0)
    ('sim-reranker', 'bm25')
    """
    parts = []
    for measure, of_judge in _grids(_with_judges(only_judges(_with_judges(scores), [judge_a, judge_b]))).items():
        if of_judge.keys() >= {judge_a, judge_b}:
            a, b = shared(of_judge[judge_a], of_judge[judge_b])
            if a.topics and a.systems:
                parts.append(
                    _flips(a, b, test, alpha, seed).select(pl.repeat(measure, pl.len()).alias("measure"), pl.all())
                )
    if not parts:
        raise InputError(f"{judge_a} and {judge_b} have no topic, system and measure in common.")
    result = pl.concat(parts)
    if result.is_empty():
        note(f"There are no flips: {judge_a} and {judge_b} put no pair of systems in opposite order.")
    return result


def _with_judges(scores: pl.DataFrame) -> pl.DataFrame:
    scores = as_scores(scores)
    if "judge" not in scores.columns or scores["judge"].n_unique() < 2:
        raise InputError("Comparing leaderboards needs scores under two judges or more.")
    return scores


def _grids(scores: pl.DataFrame) -> dict[str, dict[str, Grid]]:
    grids: dict[str, dict[str, Grid]] = {}
    for key, grid in boards(scores, ["measure", "judge"]):
        grids.setdefault(key["measure"], {})[key["judge"]] = grid
    return grids


def shared(a: Grid, b: Grid) -> tuple[Grid, Grid]:
    also = set(b.topics)
    systems, topics = [s for s in a.systems if s in b.systems], [t for t in a.topics if t in also]
    return a.only(systems, topics), b.only(systems, topics)


def _likeness(
    a: Grid, b: Grid, top: int, persistence: float, resamples: int, confidence: float, seed: int
) -> dict[str, Any]:
    weights = data_and_draws(len(a.topics), resamples, seed)
    by_name = np.argsort(a.systems)
    first, second = (grid.aggregate(weights).round(TIE_DIGITS).T[by_name] for grid in (a, b))
    both = ~np.isnan(first[:, 0] + second[:, 0])
    if both.sum() < 2:
        return {"note": "fewer than two systems have scores under both"}
    taus, x, y = likeness.tau(first[both], second[both]), first[both, 0], second[both, 0]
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


def _counts(a: Grid, b: Grid, test: Test, alpha: float, seed: int) -> dict[str, int]:
    """From two matrices of systems by systems for each judge: the row is above the column, and significantly so."""
    above, surely = np.zeros((2, 2, len(a.systems), len(a.systems)), bool)
    for side, grid in enumerate((a, b)):
        pairs = paired_tests(grid, test, alpha, seed).fill_nan(None).filter(pl.col("difference") > 0)
        cells = pairs["a"].to_numpy(), pairs["b"].to_numpy()
        above[side][cells], surely[side][cells] = True, pairs["significant"].to_numpy()
    flipped = above[0] & above[1].T
    found = {
        "flips": flipped,
        "significant_flips": flipped & (surely[0] | surely[1].T),
        "contradictions": surely[0] & surely[1].T,
        "significant_both": surely[0] & surely[1],
        "significant_only_a": surely[0] & ~(surely[1] | surely[1].T),
        "significant_only_b": surely[1] & ~(surely[0] | surely[0].T),
    }
    return {name: int(cells.sum()) for name, cells in found.items()}


def _flips(a: Grid, b: Grid, test: Test, alpha: float, seed: int) -> pl.DataFrame:
    first, second = (
        paired_tests(grid, test, alpha, seed)
        .fill_nan(None)
        .filter(pl.col("difference") > 0)
        .select("system_a", "system_b", pl.col("difference", "p_holm", "significant").name.suffix(end))
        for grid, end in ((a, "_a"), (b, "_b"))
    )
    flipped = first.join(
        second, left_on=["system_a", "system_b"], right_on=["system_b", "system_a"], maintain_order="left"
    )
    order = [pl.min_horizontal("p_holm_a", "p_holm_b"), -(pl.col("difference_a") + pl.col("difference_b"))]
    return flipped.sort(order, maintain_order=True).with_columns(-pl.col("difference_b"))
