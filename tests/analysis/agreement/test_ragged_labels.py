"""Judges who were given different items, use different scales, or repeat each other."""

import numpy as np
import polars as pl
import pytest
from pytest import approx
from sklearn.metrics import cohen_kappa_score, precision_score, recall_score

import workbench as wb
from tests.made import graded, random_labels
from workbench.frames import PAIR, common_scales
from workbench.items import mix_in_random

POOL = random_labels(0, judges=3, topics=40, docs=50, missing=0)
PERSON, LLM, OTHER = POOL.partition_by("judge")


def labelled(items, judge=PERSON):
    return items.drop("judge", "grade", strict=False).join(judge, on=PAIR, maintain_order="left")


def with_llm(*labels):
    return pl.concat([*labels, LLM], how="diagonal")


def stratified(seed):
    chance = pl.col("grade").replace_strict({0: 0.05, 1: 0.6, 2: 0.1, 3: 0.3})
    drawn = LLM.with_columns(probability=chance, picked=pl.lit("drawn"))
    return drawn.filter(pl.col("probability") > np.random.default_rng(seed).random(LLM.height))


def test_known_chances_are_weights():
    mine = labelled(stratified(0))
    both = mine.join(LLM, on=PAIR)
    right = cohen_kappa_score(both["grade"], both["grade_right"], sample_weight=1 / both["probability"])
    assert wb.agreement(with_llm(mine))["kappa"][0] == approx(right)
    assert wb.leniency(with_llm(mine))["mean_grade"][0] == approx(
        np.average(both["grade"], weights=1 / both["probability"])
    )
    plain = wb.agreement(with_llm(mine), population="graded").row(0, named=True)
    assert plain["kappa"] == approx(cohen_kappa_score(both["grade"], both["grade_right"]))
    assert plain["population"] == "graded items"


@pytest.mark.parametrize("way", ["strata", "mixed"])
def test_every_statistic_is_that_of_the_pool_on_average(way):
    def figures(person, other):
        labels = with_llm(person, other)
        return [
            wb.agreement(with_llm(person), resamples=0)["kappa"][0],
            *wb.reliability(labels, resamples=0)["value"],
            *wb.human_parity(labels, ["j0", "j2"], resamples=0).select("with_people", "among_people").row(0),
            wb.agreement_difference(labels, "j1", "j2", against="j0", resamples=0)["value_a"][0],
            *wb.leniency(labels, against="j1").select("mean_grade", "offset", "higher").row(0),
            wb.estimate_mean(LLM, person)["value"][0],
            wb.agreement(with_llm(wb.consensus(pl.concat([person, other]), method="min")), resamples=0)["kappa"][0],
        ]

    disputed = wb.disputed(POOL).select(PAIR)
    samples = [stratified(seed) if way == "strata" else mix_in_random(disputed, seed).head(900) for seed in range(25)]
    found = np.mean([figures(labelled(items), labelled(items, OTHER)) for items in samples], axis=0)
    assert found == approx(figures(PERSON, OTHER), abs=0.025)


def test_chosen_items_alone_give_no_figure_for_the_pool():
    chosen = wb.disputed(POOL).head(300)
    mine, theirs = labelled(chosen), labelled(chosen, OTHER)
    labels = with_llm(mine, theirs)
    for result, column in (
        (wb.agreement(labels), "kappa"),
        (wb.reliability(labels), "value"),
        (wb.human_parity(labels, ["j0", "j2"]), "difference"),
        (wb.agreement_difference(labels, "j1", "j2", against="j0"), "difference"),
        (wb.leniency(labels, against="j1").head(2), "offset"),
        (wb.estimate_mean(LLM, mine), "value"),
        (wb.agreement(wb.shared_labels(labels)), "kappa"),
    ):
        assert result[column].count() == 0 and all("were chosen" in note for note in result["note"])
    assert wb.agreement(labels)["n"].to_list() == [300] * 3 and wb.confusion(labels, "j0", "j1")["count"].sum() == 300
    assert wb.reliability(labels, population="graded")["value"].count() == 6
    assert wb.estimate_mean(LLM, mine, population="graded")["value"][0] == approx(mine["grade"].mean())
    with pytest.raises(wb.InputError, match="no grades of a random sample"):
        wb.scores(mine)


def test_a_judge_of_chosen_items_is_no_part_of_the_panel():
    mine = labelled(wb.disputed(POOL).head(300))
    assert (
        wb.reliability(with_llm(OTHER, mine))
        .drop("population")
        .equals(wb.reliability(with_llm(OTHER)).drop("population"))
    )


def test_a_whole_pool_is_the_pool_however_it_was_ordered():
    for queue in (wb.disputed(POOL), mix_in_random(wb.disputed(POOL))):
        assert wb.agreement(with_llm(labelled(queue)))["kappa"][0] == approx(wb.agreement(POOL)["kappa"][0])


@pytest.mark.parametrize("declared", [None, "0-3"])
@pytest.mark.parametrize(
    "other", [(pl.col("grade") >= 2).cast(float), pl.col("grade") * 3 + 1, pl.col("grade") + 1, pl.col("grade") / 3]
)
def test_judges_on_different_scales_get_no_kappa_or_leniency(declared, other):
    labels = pl.concat(
        [PERSON.with_columns(scale=pl.lit(declared, str)), LLM.with_columns(grade=other)], how="diagonal"
    )
    row = wb.agreement(labels, against="j0").row(0, named=True)
    assert (row["kappa"], row["alpha_interval"], row["offset"]) == (None, None, None) and "scales differ" in row["note"]
    assert row["spearman"] > 0.4
    assert wb.leniency(labels)["offset"].count() == 0 and wb.disputed(labels).height == LLM.height
    with pytest.raises(wb.InputError, match="different scales"):
        wb.reliability(labels)


def test_a_strict_judge_a_stray_grade_and_a_few_labels_are_on_the_same_scale():
    strict = LLM.with_columns(pl.col("grade").clip(0, 2))
    stray = OTHER.with_columns(grade=pl.when(pl.int_range(pl.len()) == 0).then(10).otherwise("grade"))
    few = PERSON.filter(pl.col("grade") < 2).head(6).with_columns(judge=pl.lit("few"))
    assert len(set(common_scales(pl.concat([PERSON, strict, stray, few])).values())) == 1


def test_a_declared_threshold_holds_for_its_whole_scale():
    labels = pl.concat(
        [PERSON.with_columns(relevant_from=2), PERSON.with_columns(judge=pl.lit("echo"))], how="diagonal"
    )
    assert wb.agreement(labels)["kappa_binary"][0] == 1
    binary = PERSON.with_columns(judge=pl.lit("echo"), grade=(pl.col("grade") >= 2).cast(float))
    assert wb.agreement(pl.concat([labels.filter(judge="j0"), binary], how="diagonal"))["kappa_binary"][0] == 1


def test_rates_against_scikit_learn():
    row = wb.agreement(with_llm(PERSON), against="j0", relevant_from=2, intervals=["tpr", "tnr"]).row(0, named=True)
    truth, said = PERSON["grade"] >= 2, LLM["grade"] >= 2
    right = recall_score(truth, said), recall_score(~truth, ~said), precision_score(truth, said)
    assert (row["tpr"], row["tnr"], row["precision"]) == approx(right)
    assert row["tpr_low"] < row["tpr"] < row["tpr_high"]


def test_a_perfect_rate_on_few_items_has_a_wide_interval():
    labels = graded(me=[0] * 4 + [1] * 96, llm=[0] * 4 + [1] * 96)
    row = wb.agreement(labels, against="me", intervals=["tpr", "tnr"]).row(0, named=True)
    assert row["tnr_low"] < 0.55 and 0.9 < row["tpr_low"] < 0.97


def test_a_threshold_below_the_whole_scale_gives_no_rates():
    row = wb.agreement(graded(a=[1, 2, 4], b=[1, 3, 4]).with_columns(scale=pl.lit("1-4")), against="a").row(
        0, named=True
    )
    assert row["tpr"] is None and "relevant_from" in row["note"]


def test_automatic_grades_count_in_scores_and_not_in_agreement():
    labels = graded(a=[0, 0, 5, 7], b=[0, 0, 6, 7]).with_columns(automatic=pl.col("grade") == 0)
    assert wb.agreement(labels)["n"][0] == wb.reliability(labels)["n"][0] == wb.disputed(labels).height == 2
    assert wb.scores(labels).height == 8


def test_pairs_show_a_copy_and_blind_grades_are_never_one():
    labels = pl.concat([PERSON, PERSON.with_columns(judge=pl.lit("again"))])
    assert wb.agreement(labels)["kappa"][0] == 1 and wb.reliability(labels)["value"].count() == 0
    assert wb.reliability(labels.with_columns(blind=True))["value"].to_list() == approx([1] * 6)


def test_a_criterion_that_lacks_a_judge_is_left_out():
    labels = pl.concat([POOL.with_columns(criterion=pl.lit("both")), LLM.with_columns(criterion=pl.lit("alone"))])
    with pytest.warns(wb.DataWarning, match="alone is left out"):
        assert set(wb.agreement(labels, against="j0")["criterion"]) == {"both"}
    with pytest.raises(wb.InputError, match="no judge 'nobody'"):
        wb.agreement(labels, against="nobody")


def test_an_overlay_changes_no_statistic_of_the_panel():
    labels = wb.load("sample").labels
    mine = labels.filter(judge="sim-person-1").head(5)
    panel = pl.concat([mine, labels.filter(pl.col("judge").is_in(["author-model", "sim-llm-keywords"]))])
    more = pl.concat([panel, wb.overlay(panel, "sim-person-1", over="sim-llm-keywords")], how="diagonal")
    assert wb.reliability(more)["value"].equals(wb.reliability(panel)["value"])


@pytest.mark.parametrize(("top", "other_top", "has_kappa"), [(3, 5, False), (2, 3, True), (8, 10, True)])
def test_undeclared_scales_differ_where_one_stops_far_short(top, other_top, has_kappa):
    labels = pl.concat(
        pl.DataFrame({"judge": name, "query_id": range(600), "grade": [i % (high + 1) for i in range(600)]})
        for name, high in (("a", top), ("b", other_top))
    )
    assert wb.agreement(labels, resamples=0)["kappa"].count() == has_kappa


def test_a_criterion_with_no_order_has_no_scores_and_the_others_do():
    labels = pl.DataFrame(
        {"judge": "j", "id": "q", "system": "s", "criterion": ["tone", "right"], "grade": 1, "scale": ["a/b/c", "0-1"]}
    )
    assert wb.scores(labels)["measure"].to_list() == ["right"]
