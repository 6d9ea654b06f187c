"""Intervals and tests say no more than they know."""

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import stats

import workbench as wb
from benchmarks.interval_coverage import mean_coverage
from tests.made import scored
from workbench.analysis.leaderboards.p_values import _chernoff, sign_flips
from workbench.messages import collect_notes


def as_scores(values, **more):
    system, topic = np.indices(np.shape(values)).reshape(2, -1)
    return pl.DataFrame({"system": system, "query_id": topic, "measure": "M", "value": np.ravel(values), **more})


def test_a_perfect_score_has_the_interval_of_a_proportion():
    t = stats.t.ppf(0.975, 24)
    board = wb.leaderboard(as_scores([[1.0] * 25, [0.0] * 25]))
    assert board["low"].to_list() == approx([25 / (25 + t**2), 0]) and board["high"][0] == 1
    assert board["high"][1] == approx(1 - board["low"][0])
    ratings = wb.leaderboard(as_scores([[10.0] * 25, [1.0] * 25], minimum=1, maximum=10))
    assert ratings["low"].to_list() == approx((1 + 9 * board["low"]).to_list())


def test_with_many_topics_it_is_wilson_s():
    right = stats.binomtest(380, 400).proportion_ci(method="wilson")
    board = wb.leaderboard(as_scores([[1.0] * 380 + [0.0] * 20]), resamples=20_000)
    assert board.select("low", "high").row(0) == approx(right, abs=1e-3)


@pytest.mark.parametrize("measure", ["AP", "Success", "RR"])
@pytest.mark.parametrize("topics", [10, 25, 50])
def test_coverage(measure, topics):
    with collect_notes():
        assert mean_coverage(topics, 2000, measure) >= 0.93


def test_clear_differences_are_found_at_a_small_alpha():
    values = np.arange(50)[:, None] / 50 + np.random.default_rng(0).random((50, 25)) / 100
    pairs = wb.compare_systems(as_scores(values[:20]), test="randomisation", alpha=0.0001)
    assert pairs["significant"].all() and pairs["p"].to_list() == approx([2 / 2**25] * 190, rel=1e-3)


def test_it_is_said_when_nothing_could_be_significant():
    with pytest.warns(wb.DataWarning, match="No difference can be significant: on 6 topics.*0.031.*3 pairs"):
        pairs = wb.compare_systems(as_scores(np.arange(18).reshape(3, 6) / 18), test="randomisation")
    assert not pairs["significant"].any()


@pytest.mark.parametrize("seed", range(5))
def test_the_bound_is_never_below_the_exact_p(seed):
    values = np.random.default_rng(seed).normal(np.arange(8)[:, None] / 2, 1, (8, 12)).round(1)
    a, b = np.triu_indices(8, 1)
    assert (_chernoff(values[a] - values[b]) >= sign_flips(values, a, b, 0.05, 0) * (1 - 1e-9)).all()


def test_gaps_and_near_copies_against_scipy():
    rng = np.random.default_rng(0)
    values = rng.random((5, 11))
    values[1] = values[0] + rng.normal(0, 1e-7, 11)
    values[2, 3] = values[3, 5] = np.nan
    scores = scored(**dict(zip("01234", values, strict=True)))
    for test, peer, tolerance in (
        ("t", lambda row: stats.ttest_1samp(row, 0), {"rel": 1e-5}),
        ("randomisation", lambda row: stats.permutation_test([row], np.sum, permutation_type="samples"), {"abs": 2e-3}),
    ):
        pairs = wb.compare_systems(scores, test=test)
        differences = (values[int(a)] - values[int(b)] for a, b in pairs.select("system_a", "system_b").rows())
        assert pairs["p"].to_list() == approx([peer(row[~np.isnan(row)]).pvalue for row in differences], **tolerance)
