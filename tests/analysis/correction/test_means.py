"""Corrected means of answers, and differences between systems."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

import workbench as wb
from benchmarks.mean_coverage import JUDGES, simulated, trial

PERSON, LLM = simulated(np.random.default_rng(0), *JUDGES["a fair judge"])


def random_part(labels, size, seed=0):
    luck = pl.lit(pl.Series(np.random.default_rng(seed).random(labels.height)))
    return labels.with_columns(luck=luck).filter(pl.col("luck").rank().over("system") <= size).drop("luck")


@pytest.mark.parametrize(("judge", "size"), [("a lenient judge", 20), ("nearly all pass", 75)])
def test_intervals_hold(judge, size):
    rng = np.random.default_rng(0)
    trials = pl.DataFrame([trial(*simulated(rng, *JUDGES[judge]), size, seed, peer=False) for seed in range(60)])
    assert min(trials.select("mean held", "difference held").fill_nan(None).mean().row(0)) >= 0.9


def test_with_every_label_it_is_the_persons_leaderboard_with_parts_averaged():
    rng = np.random.default_rng(0)
    parts = (
        PERSON.head(0)
        .with_columns(part=pl.lit(""))
        .vstack(
            pl.concat(
                PERSON.with_columns(part=pl.lit(str(part)), grade=rng.integers(0, 2, 2000) + 0.0) for part in range(3)
            )
        )
        .sample(fraction=0.8, seed=0)
    )
    right = wb.leaderboard(wb.scores(parts)).sort("system")["value"].to_list()
    result = wb.estimate_mean(parts.with_columns(judge=pl.lit("llm"), grade=1.0), parts, by="system").sort("system")
    assert result["value"].to_list() == approx(right) == result["low"].to_list()


def test_a_difference_is_on_the_questions_that_both_answered():
    easy = pl.col("query_id").is_in(PERSON.filter(system="a", grade=1)["query_id"].head(400).implode())
    kept = ~(easy & (pl.col("system") == "b"))
    row = wb.estimate_mean(LLM.filter(kept), PERSON.filter(kept), differences=True).row(0, named=True)
    right = wb.compare_systems(wb.scores(PERSON.filter(kept))).row(0, named=True)
    assert (row["system_a"], row["difference"], row["items"]) == (right["system_a"], approx(right["difference"]), 1200)


def test_grading_the_same_questions_for_both_makes_a_difference_surer():
    alike = pl.concat(
        [PERSON.filter(system="a"), PERSON.filter(system="a").with_columns(system=pl.lit("b"), doc_id=pl.lit("b"))]
    )
    blind = LLM.with_columns(grade=1.0)
    paired, apart = (
        wb.estimate_mean(blind, mine, differences=True).select(pl.col("high") - pl.col("low")).item()
        for mine in (alike.filter(pl.col("query_id").cast(int) < 100), random_part(alike, 100))
    )
    assert paired < apart / 2


def test_only_the_judges_failures_are_no_sample_for_any_criterion():
    llm, person = (
        pl.concat(
            [
                one.with_columns(criterion=pl.lit("x")),
                one.with_columns(pl.col("grade").reverse(), criterion=pl.lit("y")),
            ]
        )
        for one in (LLM, PERSON)
    )
    mine = person.join(random_part(LLM.filter(grade=0), 40), on=["query_id", "system"], how="semi")
    for differences in (False, True):
        result = wb.estimate_mean(llm, mine, by="system", differences=differences)
        assert result["low"].count() == 0 and all("no random sample" in note for note in result["note"])


def test_so_many_more_labels_settle_an_open_comparison():
    person, llm = simulated(np.random.default_rng(1), (0.6, 0.72), 0.9, 0.8)
    rows = pl.concat(wb.estimate_mean(llm, random_part(person, 40, seed), differences=True) for seed in range(20))
    needed = int(rows.drop_nulls("more_labels").select(pl.col("labelled") + pl.col("more_labels")).median().item())
    settled = [wb.estimate_mean(llm, random_part(person, needed // 2, seed), differences=True) for seed in range(20)]
    assert 150 < needed < 1200 and np.mean([row["low"][0] > 0 for row in settled]) >= 0.6
    assert all(row["more_labels"][0] is None for row in settled if row["low"][0] > 0)


def test_a_sample_of_a_smaller_pool_does_not_speak_for_all():
    mine = random_part(PERSON.filter(system="a"), 50).with_columns(picked=pl.lit("drawn"), pool_size=1000)
    assert "drawn from only 1,000 of these 2,000" in wb.estimate_mean(LLM, mine)["note"][0]
    assert wb.estimate_mean(LLM, mine, by="system").sort("system")["value"].is_null().to_list() == [False, True]


@pytest.mark.parametrize("options", [{}, {"by": "system"}, {"differences": True}])
@pytest.mark.parametrize("criteria", [["x"], ["x", "y"]])
def test_a_result_goes_into_a_figure_and_a_table_as_it_is(options, criteria):
    llm, person = (
        pl.concat(one.with_columns(criterion=pl.lit(c)) for c in criteria) for one in (LLM, random_part(PERSON, 50))
    )
    result = wb.estimate_mean(llm, person, **options)
    values = result["difference" if "differences" in options else "value"].to_list()
    assert sorted(x for trace in wb.plot.leaderboard(result).data for x in trace.x) == sorted(values)
    assert f"{values[0]:.3f} [{result['low'][0]:.3f}, " in repr(wb.table(result))


def test_a_sample_of_some_answers_is_tested_before_it_speaks_for_all():
    failed = PERSON.join(LLM.filter(grade=0), on=["query_id", "system"], how="semi")
    of_failures = random_part(failed, 60).with_columns(picked=pl.lit("drawn"), pool_size=1200)
    assert wb.estimate_mean(LLM, of_failures, by="system")["note"].str.contains("no random sample").all()
    # A sample of each system by itself says that its pool is that system's answers.
    of_each = random_part(PERSON, 60).with_columns(picked=pl.lit("drawn"), pool_size=1000)
    assert wb.estimate_mean(LLM, of_each, by="system")["value"].count() == 2


@pytest.mark.parametrize("is_listed", [True, False])
def test_no_rate_where_the_llm_often_failed(is_listed):
    def two(labels):
        return pl.concat(labels.with_columns(criterion=pl.lit(name)) for name in ("whole", "gaps"))

    bad = PERSON.filter(grade=0).head(300).with_columns(criterion=pl.lit("gaps"))
    key = ["query_id", "system", "criterion"]
    failures = two(LLM).join(bad, on=key, how="semi").with_columns(grade=pl.lit(None, pl.Float64))
    llm = pl.concat([two(LLM).join(bad, on=key, how="anti"), failures if is_listed else failures.clear()])
    whole, gaps = wb.estimate_mean(llm, two(random_part(PERSON, 100))).sort("criterion", descending=True).to_dicts()
    assert whole["low"] < PERSON["grade"].mean() < whole["high"]
    assert gaps["value"] is None and "gave no grade to" in gaps["note"]


def test_a_grade_of_other_texts_than_the_llm_read_does_not_count():
    llm, mine = LLM.with_columns(text_hash=pl.lit('{"answer": "new"}')), random_part(PERSON, 50)
    for read, labelled in (('{"answer": "new", "contexts": "any"}', 100), (None, 100), ('{"answer": "old"}', 0)):
        assert wb.estimate_mean(llm, mine.with_columns(text_hash=pl.lit(read, pl.String)))["labelled"][0] == labelled


def test_criteria_of_answers_and_of_parts_in_one_frame(tmp_path):
    def both(labels):
        parts = labels.with_columns(criterion=pl.lit("covered"), part=pl.lit("1"))
        return pl.concat([labels.with_columns(criterion=pl.lit("polite")), parts], how="diagonal")

    rates = wb.estimate_mean(both(LLM), both(PERSON))
    assert rates["value"].to_list() == approx([PERSON["grade"].mean()] * 2)
    assert pl.read_csv(wb.save(rates, tmp_path / "rates.csv"))["value"].to_list() == approx(rates["value"].to_list())
