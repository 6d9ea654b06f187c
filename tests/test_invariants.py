"""What must hold for every measure with its options, and for every statistic, on seeded ragged data."""

from functools import partial

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import workbench as wb
from tests.made import random_labels, random_runs
from workbench.analysis.agreement.statistics import AGAINST_A_REFERENCE, STATISTICS
from workbench.analysis.measures.names import FAMILIES

OPTIONS = {
    "rel": "2",
    "dcg": "exp-log2",
    "gains": "{0:0,1:0,2:1,3:10}",
    "beta": "2",
    "max": "3",
    "p": "0.6",
    "graded": "true",
    "normalize": "false",
    "recall": "0.5",
}


def every_measure():
    """Each family as it is, and with each of its options. A new option needs a value above."""
    for name, family in FAMILIES.items():
        needed = ["recall=0.5"] if "recall" in family.options else []
        cutoff = "" if needed or name == "Compat" else "@5"
        for options in ([], *([f"{option}={OPTIONS[option]}"] for option in family.options if option != "recall")):
            yield f"{name}({','.join(needed + options)}){cutoff}"


MEASURES = list(every_measure())
TESTS = ["t", "randomisation", "wilcoxon", "tukey"]
EVERY_STATISTIC = [*STATISTICS, *AGAINST_A_REFERENCE]
PANEL = {
    "reliability": wb.reliability,
    "parity": lambda labels: wb.human_parity(labels, [j for j in labels["judge"].unique() if j != "j3"]),
    "disputed": lambda labels: wb.disputed(labels).drop("judges", "grades"),
    **{
        method: partial(wb.consensus, method=method)
        for method in ("majority", "median", "mean", "min", "max", "dawid-skene")
    },
}
ANALYSES = PANEL | {
    "agreement": partial(wb.agreement, against="j0", intervals=EVERY_STATISTIC),
    "difference": lambda labels: wb.agreement_difference(labels, "j1", "j2", against="j0"),
    "confusion": lambda labels: wb.confusion(labels, "j0", "j1"),
    "leniency": wb.leniency,
    "grade_mix": wb.grade_mix,
    "binarize": wb.binarize,
    "shared_labels": wb.shared_labels,
    "overlay": lambda labels: wb.overlay(labels, "j1", over="j0"),
    "pool_depth": wb.pool_depth,
    "coverage": lambda labels: wb.coverage(random_runs(0), labels),
    "evaluate": lambda labels: wb.evaluate(random_runs(0), labels, ["AP", "nDCG@5"]),
}


def same(first, second, **options):
    assert first.height
    assert_frame_equal(first, second, check_row_order=False, check_column_order=False, abs_tol=1e-9, **options)


def shuffled(frame, seed=0):
    return frame.sample(fraction=1, shuffle=True, seed=seed)


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("adaptive", [False, True])
def test_with_all_the_labels_an_estimate_is_the_evaluation_or_is_refused(measure, adaptive):
    labels, runs = random_labels(1, judges=2, docs=25, missing=0), random_runs(1)
    llm, person = labels.partition_by("judge")
    right = wb.leaderboard(wb.evaluate(runs, person, measure), resamples=0).select("system", "value")
    try:
        plan = None if adaptive else wb.select(runs, llm, measure, budget=llm.height)
        estimated = wb.estimate(runs, llm, measure, plan=plan, human=person, adaptive=adaptive)
    except wb.InputError as refusal:
        assert measure.partition("(")[0] in str(refusal)
        assert not measure.startswith(("DCG", "nDCG", "P(")), "these are documented to work"
    else:
        same(estimated.select("system", "value"), right)


@pytest.mark.parametrize("test", TESTS)
def test_a_topic_that_only_one_system_has_changes_no_comparison(test):
    scores = wb.evaluate(random_runs(2, topics=25), random_labels(2, judges=1, topics=25), MEASURES[::6])
    alone = scores.filter(system="s1", query_id="t3").with_columns(query_id=pl.lit("t3b"), value=1.0)
    same(wb.compare_systems(pl.concat([scores, alone]), test=test), wb.compare_systems(scores, test=test))


def test_row_order_and_names_change_no_score_or_comparison():
    def results(runs, labels):
        scores = wb.evaluate(runs, labels, MEASURES)
        yield wb.leaderboard(scores).drop("system")
        yield wb.compare_systems(scores).filter(pl.col("difference") > 0).drop("system_a", "system_b")
        yield wb.compare_leaderboards(scores, against="j0")

    runs, labels = random_runs(3, systems=5), random_labels(3, judges=2, missing=0)
    renamed = runs.with_columns(pl.col("system").replace({"s0": "z", "s4": "a"}))
    for first, second in zip(results(runs, labels), results(shuffled(renamed), shuffled(labels)), strict=True):
        order = first.columns
        rounded = [frame.with_columns(pl.col(pl.Float64).round(9)).sort(order) for frame in (first, second)]
        assert_frame_equal(*rounded, abs_tol=1e-8)


@pytest.mark.parametrize("name", ANALYSES)
def test_row_order_changes_no_statistic(name):
    labels = random_labels(4, judges=4)
    same(ANALYSES[name](shuffled(labels)), ANALYSES[name](labels))


@pytest.mark.parametrize("name", ["reliability", "majority", "median", "dawid-skene"])
def test_the_judges_names_change_no_statistic_of_the_panel(name):
    labels = random_labels(4, judges=4)
    same(PANEL[name](labels.with_columns(pl.col("judge").replace({"j0": "z"})).sort("judge")), PANEL[name](labels))


@pytest.mark.parametrize("name", PANEL)
@pytest.mark.parametrize("share", [1, 0.4])
def test_a_copied_judge_changes_no_statistic_of_the_panel(name, share):
    labels = random_labels(5, judges=4)
    copy = labels.filter(judge="j1").sample(fraction=share, seed=0).with_columns(judge=pl.lit("copy"))
    same(PANEL[name](pl.concat([labels, copy])), PANEL[name](labels))


@pytest.mark.parametrize("name", ANALYSES)
def test_each_criterion_gets_what_it_would_get_alone(name):
    parts = {
        "wide": random_labels(6, judges=4).with_columns(scale=pl.lit("0-3"), relevant_from=2.0),
        "narrow": random_labels(7, judges=4, top=1).with_columns(scale=pl.lit("0-1"), relevant_from=1.0),
    }
    together = ANALYSES[name](pl.concat(part.with_columns(criterion=pl.lit(key)) for key, part in parts.items()))
    for criterion, part in parts.items():
        alone = ANALYSES[name](part)
        same(together.filter(criterion=criterion).select(alone.columns), alone)


@pytest.mark.parametrize("seed", range(30))
def test_no_interval_on_scant_data_is_a_point_or_leaves_its_scale(seed):
    topics, docs = np.random.default_rng(seed).integers(1, 7, 2)
    labels = random_labels(seed, topics=topics, docs=docs, missing=0, top=1 + seed % 3)
    scores = wb.evaluate(random_runs(seed, systems=2, topics=topics, docs=7), labels, ["nDCG", "DCG", "Judged@3"])
    pairs = wb.agreement(labels, against="j0", intervals=EVERY_STATISTIC, resamples=200)
    found = [
        *(
            (pairs, f"{name}_", -3 if name == "offset" else -1, 3 if name == "offset" else 1)
            for name in EVERY_STATISTIC
        ),
        (wb.reliability(labels, resamples=200), "", -1, 1),
        (wb.human_parity(labels, ["j0", "j1"], resamples=200), "difference_", -2, 2),
        (wb.leaderboard(scores.filter(pl.col("measure") != "DCG")), "", 0, 1),
        (wb.compare_systems(scores.filter(measure="nDCG")), "", -1, 1),
        (wb.compare_leaderboards(scores), "tau_", -1, 1),
    ]
    for frame, stem, least, most in found:
        for low, high in frame.select(f"{stem}low", f"{stem}high").drop_nulls().rows():
            assert least <= low < high <= most, stem
