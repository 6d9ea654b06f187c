"""The tests and comparisons that papers on LLM judges print."""

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import stats

import workbench as wb
from tests.made import graded, scored
from workbench.analysis.leaderboards import likeness
from workbench.analysis.leaderboards.p_values import sign_flips


def judged(measure="AP", **judges):
    frames = (scored(measure, **{f"s{i}": row for i, row in enumerate(rows)}) for rows in judges.values())
    return pl.concat(frame.with_columns(judge=pl.lit(name)) for name, frame in zip(judges, frames, strict=True))


def test_wilcoxon_is_the_exact_test_of_signed_ranks():
    a, b = np.random.default_rng(0).random((2, 12))
    ranks = np.array([stats.rankdata(abs(a - b)) * np.sign(a - b), np.zeros(12)])
    right = sign_flips(ranks, np.array([0]), np.array([1]), 0.05, 0)[0]
    assert wb.compare_systems(scored(a=a, b=b, c=a), test="wilcoxon")["p"].sort().to_list() == approx([right, right, 1])


def test_tukey_against_scipy_s_permutations():
    values = np.random.default_rng(1).random((3, 6)) + np.array([[0.5], [0.2], [0]])
    test = stats.permutation_test(
        values,
        lambda *rows, axis: np.ptp(np.mean(rows, axis=-1), axis=0),
        permutation_type="samples",
        n_resamples=np.inf,
    )
    pairs = wb.compare_systems(judged(j=values), test="tukey")
    right = [(test.null_distribution >= gap - 1e-12).mean() for gap in pairs["difference"]]
    assert pairs["p"].to_list() == pairs["p_holm"].to_list() == approx(right, abs=0.015) and min(right) < 0.2


@pytest.mark.parametrize("seed", range(5))
def test_likeness_against_the_definitions(seed):
    x, y = np.random.default_rng(seed).random((2, 15))
    first, second = np.argsort(-x).tolist(), np.argsort(-y).tolist()
    shares = [len(set(first[:depth]) & set(second[:depth])) / min(depth, 15) for depth in range(1, 400)]
    assert likeness.rbo(x, y, 0.9) == approx(sum(0.1 * 0.9**i * share for i, share in enumerate(shares)))
    assert likeness.overlaps(x, y)[4] == len(set(first[:5]) & set(second[:5])) / 5
    right = [sum(x[above] > x[own] for above in second[:i]) / i for i, own in enumerate(second) if i]
    assert likeness.tau_ap(x, y) == approx(2 * np.mean(right) - 1)
    x, y = x.round(1), y.round(1)
    assert likeness.tau(x[:, None], y[:, None])[0] == approx(stats.kendalltau(x, y).statistic)


def test_significant_pairs_shared_and_alone():
    noise = np.random.default_rng(0).normal(0, 0.01, (3, 30))
    a, b = noise + np.array([[0.8], [0.5], [0.2]]), noise + np.array([[0.8], [0.2], [0.2]])
    row = wb.compare_leaderboards(judged(a=a, b=b), top=1).row(0, named=True)
    assert [row[f"significant_{end}"] for end in ("both", "only_a", "only_b")] == [2, 1, 0]
    assert row["top_overlap"] == 1 and row["tau_low"] <= row["tau"] <= row["tau_high"] and row["tau_low"] < 0.5


def test_across_measures_and_why_a_comparison_is_empty():
    values = np.random.default_rng(0).random((4, 20))
    scores = pl.concat([judged("nDCG", nist=values), judged("Compat", llm=1 - values)])
    with pytest.warns(wb.DataWarning, match="nothing to compare: nDCG is under nist and Compat is under llm"):
        assert wb.compare_leaderboards(scores).is_empty()
    across = wb.compare_leaderboards(scores, measures=("nDCG", "Compat"))
    assert across.select("judge_a", "judge_b", "measure_b", "tau").rows() == [("nist", "llm", "Compat", -1)]
    apart = judged(a=values, b=values).with_columns(query_id=pl.col("query_id") + pl.col("judge"))
    assert wb.compare_leaderboards(apart)["note"].item() == "no topic has scores under both"


def test_a_bias_is_what_a_group_gains_beyond_leniency():
    values = np.tile(np.linspace(0.1, 0.3, 20), (3, 1)) + np.array([[0], [0.02], [0.04]])
    scores = judged(nist=values, llm=values + 0.3 + np.array([[0.1], [0], [0]]))
    row = wb.group_bias(scores, {"own": ["s0"]}, against="nist").select("gain", "bias", "bias_low", "rank_gain").row(0)
    assert row == approx((0.4, 0.1, None, 2)), "the same bias on every topic has no interval"


def test_consensus_by_min_max_and_mean():
    labels = graded(a=[0, 3], b=[1, 3], c=[3, 3])
    found = [wb.consensus(labels, method=method)["grade"].to_list() for method in ("min", "max", "mean")]
    assert found == [[0, 3], [3, 3], approx([4 / 3, 3])]
