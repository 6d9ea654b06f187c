import krippendorff
import numpy as np
import polars as pl
import pytest
from irrCAC.raw import CAC
from pandas import DataFrame
from polars.testing import assert_frame_equal
from pytest import approx
from scipy.stats import pearsonr, spearmanr
from sklearn.metrics import cohen_kappa_score, confusion_matrix
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

import workbench as wb
from benchmarks.interval_coverage import kappa_coverage
from tests.made import graded, random_labels
from workbench.analysis.agreement.statistics import STATISTICS


def matrix(labels):
    """Items by judges, with NaN for no label."""
    return labels.pivot("judge", index=["query_id", "doc_id"], values="grade").drop("query_id", "doc_id").to_numpy()


def panel_by_peers(grades):
    complete = grades[~np.isnan(grades).any(axis=1)]
    return {
        **{
            f"alpha_{level}": krippendorff.alpha(grades.T, level_of_measurement=level)
            for level in ("nominal", "ordinal", "interval")
        },
        "fleiss": fleiss_kappa(aggregate_raters(complete)[0]),
        "ac1": CAC(DataFrame(grades), categories=list(np.unique(grades[~np.isnan(grades)])), digits=12).gwet()["est"][
            "coefficient_value"
        ],
    }


@pytest.mark.parametrize("seed", range(6))
def test_pairs_against_peers(seed):
    labels = random_labels(seed, judges=2, top=2 + 8 * seed)
    grades = matrix(wb.shared_labels(labels))
    a, b = grades.T
    scale = np.arange(grades.max() + 1)
    right = panel_by_peers(grades) | {
        "kappa": cohen_kappa_score(a, b),
        "kappa_linear": cohen_kappa_score(a, b, labels=scale, weights="linear"),
        "kappa_quadratic": cohen_kappa_score(a, b, labels=scale, weights="quadratic"),
        "kappa_binary": cohen_kappa_score(a >= 2, b >= 2),
        "agreement": np.mean(a == b),
        "spearman": spearmanr(a, b).statistic,
        "pearson": pearsonr(a, b).statistic,
    }
    row = wb.agreement(labels, relevant_from=2, intervals=list(STATISTICS), resamples=200).row(0, named=True)
    assert {name: row[name] for name in STATISTICS} == approx(right, abs=1e-9)
    assert all(row[f"{name}_low"] < row[name] < row[f"{name}_high"] for name in STATISTICS)
    assert wb.confusion(labels, "j0", "j1")["count"].to_list() == confusion_matrix(a, b).ravel().tolist()


@pytest.mark.parametrize("seed", range(4))
def test_a_panel_against_peers(seed):
    labels = random_labels(seed, judges=4, topics=4 + 4 * seed, missing=0.3)
    table = wb.reliability(labels, resamples=200)
    ours = dict(table.select("statistic", "value").rows())
    right = panel_by_peers(matrix(labels))
    assert {name: ours[name] for name in right} == approx(right, abs=1e-9)
    assert table.select(pl.col("value").is_between("low", "high").all()).item()


def test_thousands_of_fractional_grades():
    a, noise = np.random.default_rng(0).random((2, 3000))
    row = wb.agreement(graded(a=a, b=a + noise), intervals="spearman", resamples=50).row(0, named=True)
    assert row["spearman_low"] < row["spearman"] == approx(spearmanr(a, a + noise).statistic)


def test_statistics_ignore_row_order_ids_and_which_judge_is_first():
    labels = random_labels(3, judges=2)
    changed = labels.reverse().with_columns(pl.col("query_id", "doc_id").str.reverse())
    first, second = (wb.agreement(frame).select(list(STATISTICS)).row(0) for frame in (labels, changed))
    assert first == approx(second)


def test_intervals_depend_on_the_seed_and_not_on_other_judges():
    labels = random_labels(0)
    bounds = [
        wb.agreement(frame, seed=seed)["kappa_low"][0]
        for frame, seed in ((labels, 0), (labels.filter(pl.col("judge") != "j2"), 0), (labels, 1))
    ]
    assert bounds[0] == bounds[1] != bounds[2]


def test_per_topic_rows_are_the_agreement_of_that_topic():
    labels = random_labels(0, judges=2)
    topics = wb.agreement(labels, by="query")
    assert topics["query_id"].to_list() == [f"t{i}" for i in range(12)]
    assert topics.filter(query_id="t7").drop("query_id").equals(wb.agreement(labels.filter(query_id="t7")))


@pytest.mark.parametrize(("topics", "unit"), [(4, "items"), (10, "topics")])
def test_the_result_says_what_was_resampled(topics, unit):
    assert wb.agreement(random_labels(0, topics=topics))["resampled"][0] == unit


def test_intervals_cover_where_topics_differ():
    """Resampling items would not: it takes one topic's labels for independent."""
    assert 0.9 <= kappa_coverage(topics=25, trials=200) <= 0.99
    assert kappa_coverage(topics=25, trials=60, as_one_topic=True) < 0.8


def test_different_scales_get_correlations_and_binary_kappa_only():
    labels = wb.read_labels(graded(a=[0, 1, 2, 3], b=[0, 0, 1, 1]), scale={"a": "0-3", "b": "0-1"})
    labels = labels.with_columns(relevant_from=pl.when(pl.col("judge") == "a").then(2))
    row = wb.agreement(labels).row(0, named=True)
    assert (row["kappa"], row["alpha_ordinal"], row["kappa_binary"]) == (None, None, 1)
    assert row["pearson"] == approx(0.8**0.5) and "scales differ" in row["note"]
    assert wb.agreement(wb.binarize(labels))["kappa"][0] == 1
    with pytest.raises(wb.InputError, match="different scales"):
        wb.consensus(labels)


def test_an_unordered_scale_gets_no_distances():
    labels = graded(a=[0, 1, 2, 2], b=[0, 2, 2, 2]).with_columns(scale=pl.lit("A/B/tie"))
    row = wb.agreement(labels).row(0, named=True)
    assert (row["kappa"], row["kappa_linear"], row["pearson"]) == (approx(5 / 9), None, None)
    assert wb.disputed(labels).select("doc_id", "disagreement").row(0) == ("d1", 1)


def test_turns_are_items_of_their_own():
    labels = graded(a=[0, 1, 2], b=[0, 1, 1]).with_columns(turn=pl.col("doc_id").rank("dense"), doc_id=pl.lit("m"))
    assert wb.agreement(labels).select("n", "kappa").row(0) == (3, 0.5)


def test_judges_with_nothing_in_common():
    assert wb.agreement(graded(a=[1, None], b=[None, 1])).select("n", "kappa").row(0) == (0, None)


def with_judge(labels, name, grade):
    return pl.concat([labels, labels.filter(judge="j0").with_columns(judge=pl.lit(name), grade=grade)])


def test_the_difference_between_two_judges():
    labels = with_judge(random_labels(0, topics=25), "copy", pl.col("grade"))
    row = wb.agreement_difference(labels, "copy", "j1", against="j0").row(0, named=True)
    kappa = wb.agreement(labels)["kappa"][0]
    assert (row["value_a"], row["value_b"], row["verdict"]) == (1, approx(kappa), "higher")
    assert wb.agreement_difference(labels, "j2", "j1", against="j0")["verdict"][0] == "no clear difference"


def test_parity_with_people():
    labels = with_judge(random_labels(0, topics=25, missing=0), "noise", pl.col("grade").shuffle(seed=1))
    parity = wb.human_parity(labels, ["j0", "j1"])
    kappa = {(a, b): value for a, b, value in wb.agreement(labels).select("judge_a", "judge_b", "kappa").rows()}
    assert parity["verdict"].to_list() == ["no clear difference", "lower"]
    assert parity["among_people"][0] == approx(kappa["j0", "j1"])
    assert parity["with_people"][0] == approx((kappa["j0", "j2"] + kappa["j1", "j2"]) / 2)


def test_a_tied_majority_goes_to_the_grade_nearest_the_median():
    labels = graded(a=[0, 3, 1, 2], b=[0, 3, 2, None], c=[3, 1, 3, None], d=[1, 1, None, None])
    assert wb.consensus(labels).select("grade", "tied").rows() == [(0, False), (1, True), (2, True), (2, False)]
    assert wb.consensus(graded(a=[0, 0], b=[2, 1], c=[3, 3], d=[None, 4], e=[None, 9]))["grade"].to_list() == [2, 3]
    assert wb.consensus(labels, method="median")["grade"].to_list() == [0, 1, 2, 2]


def test_dawid_skene_learns_whom_to_trust():
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 3, 600)
    skill = {"a": 0.9, "b": 0.9, "c": 0.1, "d": 0.1, "e": 0.1, "f": 0.6}
    labels = graded(**{j: np.where(rng.random(600) < p, truth, rng.integers(0, 3, 600)) for j, p in skill.items()})

    def accuracy(method):
        found = wb.consensus(labels, method=method).sort(pl.col("doc_id").str.slice(1).cast(int))
        return np.mean(found["grade"].to_numpy() == truth)

    assert accuracy("dawid-skene") > 0.95 > 0.9 > accuracy("majority")


def test_leniency_compares_on_the_same_items():
    labels = graded(a=[0, 1, 3, 3], b=[1, 2, None, None], c=[0, 0, 2, None])
    assert wb.leniency(labels, against="a").select("mean_grade", "compared", "offset").row(1) == (1.5, 2, 1)
    assert wb.leniency(labels)["offset"].to_list() == approx([0.5 / 3, 1.25, -1])


def test_disputes_come_worst_first():
    table = wb.disputed(graded(a=[1, 0, 2, 3], b=[1, 3, 1, None], c=[1, 1, 2, None]))
    assert table["doc_id"].to_list() == ["d1", "d2", "d0"]
    assert table["disagreement"].to_list() == approx([2, 2 / 3, 0])


def test_dawid_skene_keeps_a_lone_label():
    many = np.arange(300) % 2
    labels = graded(a=[*many, 3, 3], b=[*[None] * 300, 3, 3], c=[*[None] * 300, 3, 2])
    found = wb.consensus(labels, method="dawid-skene").join(labels.filter(judge="a"), on="doc_id")
    assert found["grade"].equals(found["grade_right"], check_names=False)


def test_a_collection_is_not_its_labels():
    with pytest.raises(wb.InputError, match=r"not a Collection.*pass its \.labels"):
        wb.agreement(wb.load("sample"))


@pytest.mark.filterwarnings("ignore::workbench.DataWarning")
@pytest.mark.parametrize("by", [None, "query"])
def test_a_row_does_not_depend_on_the_rows_beside_it(by):
    labels = random_labels(3, judges=5).sample(fraction=0.5, seed=0).sort("judge")
    labels = labels.with_columns(pl.col("grade") + pl.when(judge="j4", query_id="t1").then(0.5).otherwise(0))
    options = {"by": by, "intervals": list(STATISTICS), "resamples": 50}
    for (a, b), rows in wb.agreement(labels, **options).group_by("judge_a", "judge_b"):
        assert_frame_equal(rows, wb.agreement(labels.filter(pl.col("judge").is_in([a, b])), **options))


@pytest.mark.parametrize("seed", range(3))
def test_kappas_of_few_items_on_a_wide_scale_have_the_intervals_that_the_counts_give(seed):
    rng = np.random.default_rng(seed)
    topic = np.repeat(np.arange(12), rng.integers(1, 30, 12))
    truth = rng.integers(101, size=len(topic))
    labels = pl.concat(
        pl.DataFrame({"query_id": topic, "doc_id": np.arange(len(topic))})
        .cast(pl.String)
        .with_columns(judge=pl.lit(judge), grade=np.where(rng.random(len(topic)) < 0.6, truth, truth // 10))
        for judge in "abc"
    )
    kappas = ["kappa", "kappa_linear", "kappa_quadratic"]
    by_items = wb.agreement(labels, by="query", intervals=kappas, resamples=200)
    # Raw agreement needs the counts of grade pairs, and then all statistics come from those.
    by_counts = wb.agreement(labels, by="query", intervals=[*kappas, "agreement"], resamples=200)
    assert by_items["kappa_linear_low"].count() > 20
    assert_frame_equal(by_items, by_counts[by_items.columns], abs_tol=1e-12)


@pytest.mark.parametrize("against", [None, "j2"])
@pytest.mark.parametrize("items", [1, 700])
def test_the_order_of_labels_and_the_size_of_blocks_change_nothing(against, items, monkeypatch):
    labels = random_labels(3, judges=5)
    mixed = pl.concat([labels.unique("judge", maintain_order=True), labels.sample(fraction=1, shuffle=True, seed=0)])
    whole = wb.agreement(labels, against=against, resamples=50)
    monkeypatch.setattr("workbench.analysis.agreement.tallies._ITEMS", items)
    assert_frame_equal(wb.agreement(mixed.unique(maintain_order=True), against=against, resamples=50), whole)
