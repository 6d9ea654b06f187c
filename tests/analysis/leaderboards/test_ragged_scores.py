"""Systems on different topics, and judges who labelled different pairs."""

from itertools import permutations

import numpy as np
import polars as pl
import pytest
from pytest import approx

import workbench as wb
from tests.made import random_labels, random_runs, scored
from workbench.analysis.leaderboards import likeness

HARD = np.linspace(0.2, 0.25, 25)
# B beats A on every topic that they share, and A has 25 easy ones too.
RAGGED = scored(A=[*HARD, *[0.9] * 25], B=HARD * 1.5, C=[*HARD / 2, *[0.8] * 24, None])


@pytest.mark.parametrize("test", ["t", "randomisation", "wilcoxon"])
def test_a_comparison_is_on_the_shared_topics(test):
    row = wb.compare_systems(RAGGED, test=test).filter(system_b="A").row(0, named=True)
    assert (row["system_a"], row["topics"], row["significant"]) == ("B", 25, True)
    assert row["low"] < row["difference"] == approx(HARD.mean() / 2) and row["high"] < 0.13


@pytest.mark.parametrize("gap", [None, float("nan")])
def test_a_system_that_lacks_many_topics_keeps_its_value_and_has_no_rank(gap):
    scores = scored(crashy=[*[0.9] * 18, gap, gap], nearly=[*[0.5] * 19, gap], whole=[0.6] * 20)
    board = wb.leaderboard(scores, test="t")
    assert board.select("rank", "system", "topics").rows() == [
        (1, "whole", 20),
        (2, "nearly", 19),
        (None, "crashy", 18),
    ]
    assert board["value"][2] == approx(0.9) and board["tied_with"][2] is None
    assert wb.leaderboard(scores, shared_topics=True).select("rank", "system", "topics").row(0) == (1, "crashy", 18)
    for table in (wb.table(board, baseline="whole"), wb.results_table(scores, baseline="whole")):
        name, cell = table.rows[-1]
        assert (name.text, cell.bold, cell.underlined, cell.mark) == ("crashy", False, False, "")
        assert cell.interval.endswith("(18 topics)") and table.rows[0][1].bold
    assert wb.plot.leaderboard(board).layout.meta["workbench"]["rows"][-1] == "crashy (18 topics)"


def test_a_mark_points_the_way_of_the_shared_topics():
    scores = scored(a=[*np.linspace(0.1, 0.2, 38), 1, 1], b=np.linspace(0.11, 0.22, 38))
    for table in (wb.table(wb.leaderboard(scores, test="t"), baseline="a"), wb.results_table(scores, baseline="a")):
        assert [(row[0].text, row[1].mark) for row in table.rows] == [("a", ""), ("b", "↑")]
    assert wb.results_table(RAGGED, systems=["A", "B"], shared_topics=True, baseline="A").rows[1][1].mark == "↑"


def test_values_that_print_alike_are_marked_alike():
    table = wb.results_table(scored(a=[0.8741] * 2, b=[0.8739] * 2, c=[0.5] * 2, d=[0.4] * 2))
    assert [(row[1].bold, row[1].underlined) for row in table.rows][:3] == [(True, False), (True, False), (False, True)]


def test_a_topic_weighs_as_one_unless_the_aggregation_says_otherwise():
    scores = pl.concat([scored(a=[1.0, 0.0]), *[scored(a=[1.0])] * 8])
    assert wb.leaderboard(scores)["value"][0] == 0.5
    assert wb.leaderboard(scores.with_columns(aggregation=pl.lit("micro")))["value"][0] == 0.9


def test_two_equal_differences_are_not_significant():
    assert wb.compare_systems(scored(a=[1, 1], b=[0, 0])).select("p", "low").row(0) == (0.5, None)


RUNS, WHOLE = random_runs(0, systems=6, topics=30), random_labels(0, judges=1, topics=30, docs=25, missing=0)


@pytest.mark.parametrize("halves", [False, True])
def test_a_judge_of_part_of_the_rankings_gets_no_verdict(halves):
    part = WHOLE.sample(fraction=0.5, seed=0)
    labels = pl.concat(
        [WHOLE.join(part, on=part.columns, how="anti") if halves else WHOLE, part.with_columns(judge=pl.lit("echo"))]
    )
    scores = wb.evaluate(RUNS, labels)
    row = wb.compare_leaderboards(scores).row(0, named=True)
    assert (row["tau"], row["flips"]) == (None, None) and "different parts of the rankings" in row["note"]
    assert wb.group_bias(scores, {"first": ["s0"]}, against="j0")["bias"][0] is None
    assert wb.compare_leaderboards(scores, unequal_pools=True)["tau"][0] < 1
    with pytest.raises(wb.InputError, match="different parts"):
        wb.flips(scores, "j0", "echo")
    if not halves:
        board = wb.leaderboard(scores)
        for draw in (
            wb.plot.rank_shift,
            lambda board, **options: wb.plot.judge_scatter(board, "j0", "echo", **options),
        ):
            assert draw(board, unequal_pools=True).data
            with pytest.raises(wb.InputError, match="different parts"):
                draw(board)


def test_a_figure_on_shared_pairs_is_named_so():
    labels = pl.concat([WHOLE, WHOLE.sample(fraction=0.3, seed=0).with_columns(judge=pl.lit("echo"))])
    scores = wb.evaluate(RUNS, wb.shared_labels(labels))
    assert wb.compare_leaderboards(scores).select("tau", "shared_pairs").row(0) == approx((1, 0.3))
    board = wb.leaderboard(scores)
    figures = wb.plot.leaderboard(board), wb.plot.rank_shift(board), wb.plot.judge_scatter(board, "j0", "echo")
    texts = [figure.layout.xaxis.title.text for figure in figures]
    for table in (wb.table(board), wb.results_table(scores), wb.results_table(scores.filter(judge="j0"))):
        texts += [table.markdown(), table.csv()]
    assert all("(shared pairs, 30%)" in text for text in texts)


def test_a_threshold_that_no_label_reaches_gives_no_zeros():
    binary = wb.binarize(WHOLE, 2).with_columns(judge=pl.lit("binary"))
    with pytest.warns(wb.DataWarning, match="under binary: no grade is high enough"):
        board = wb.leaderboard(wb.evaluate(RUNS, pl.concat([WHOLE, binary], how="diagonal"), "AP(rel=2)"))
    assert board.filter(judge="binary").select(pl.count("value", "rank")).row(0) == (0, 0)
    with pytest.raises(wb.InputError, match="no grade is high enough"):
        wb.evaluate(RUNS, binary, "P(rel=2)@10")


@pytest.mark.parametrize("seed", range(5))
def test_tau_ap_with_ties_is_its_mean_over_the_ways_to_break_them(seed):
    truth, tied = np.arange(5.0), np.random.default_rng(seed).integers(0, 3, 5).astype(float)
    broken = [likeness.tau_ap(truth, tied + np.array(nudge) / 10) for nudge in permutations(range(5))]
    assert likeness.tau_ap(truth, tied) == approx(np.mean(broken))


def test_ties_under_both_judges():
    strict, tied = np.array([5.0, 4, 3, 2, 1]), np.array([2.0, 2, 2, 2, 1])
    assert likeness.tau_ap(tied, strict) == approx(0.25) == likeness.tau_ap(strict, tied)
    assert likeness.tau_ap(tied, tied) == approx(1) == likeness.rbo(tied, tied, 0.9)
    assert likeness.rbo(strict, tied, 0.9) == approx(likeness.rbo(strict[[3, 2, 1, 0, 4]], tied, 0.9))
    assert likeness.rbo(strict, tied, 0.9) < 0.95


def test_a_higher_value_on_fewer_topics_is_not_first_or_bold_if_it_is_beaten():
    rng = np.random.default_rng(0)
    usual = np.append([0, 0], rng.uniform(0.7, 0.9, 38))
    a, b = (
        pl.DataFrame({"system": name, "query_id": range(40), "measure": "m", "value": values})
        for name, values in (("a", usual), ("b", usual + rng.uniform(0.01, 0.02, 40)))
    )
    scores = pl.concat([a[2:], b])
    board = wb.leaderboard(scores, test="t")
    assert board.select("rank", "system").rows() == [(1, "b"), (2, "a")] and board["value"].is_sorted()
    for table in (wb.table(board), wb.results_table(scores, baseline="a")):
        assert not {row[0].text: row[1].bold for row in table.rows}["a"]


def test_dropping_unjudged_documents_gives_no_verdict_on_a_partial_copy():
    sample = wb.load("sample")
    whole = sample.labels.filter(judge="author-model")
    labels = pl.concat([whole, whole.gather_every(3).with_columns(judge=pl.lit("copy"))])
    row = wb.compare_leaderboards(wb.evaluate(sample.runs, labels, judged_only=True)).row(0, named=True)
    assert row["tau"] is None and "labelled different parts" in row["note"]
