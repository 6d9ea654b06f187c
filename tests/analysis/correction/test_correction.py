import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from ppi_py import ppi_mean_ci, ppi_mean_pointestimate
from pytest import approx

import workbench as wb
from tests.made import graded, random_labels, random_runs
from workbench.analysis.correction.inputs import Judges
from workbench.analysis.correction.model import Model
from workbench.analysis.measures.names import Measure

PAIR = ["query_id", "doc_id"]
LABELS = random_labels(0, judges=3, topics=20, docs=25, missing=0)
HUMAN, RUNS = LABELS.filter(judge="j0"), random_runs(0, systems=5, topics=20)
# A generous LLM.
LLM = LABELS.filter(judge="j1").with_columns((pl.col("grade") + 1).clip(upper_bound=3))


def with_truth(result, measures, human=HUMAN):
    truth = wb.leaderboard(wb.evaluate(RUNS, human, measures), resamples=0).select("system", "measure", truth="value")
    return result.join(truth, on=["system", "measure"])


@pytest.mark.parametrize("measure", ["DCG@5", "nDCG@5", "P(rel=2)@3", "RBP"])
@pytest.mark.parametrize("budget", [1, 37, 300, 499, 500])
def test_a_plan_has_exactly_its_budget(measure, budget):
    plan = wb.select(RUNS, LLM, measure, budget=budget, seed=1)
    assert plan.join(LLM, on=PAIR).n_unique(PAIR) == plan.height == budget
    assert plan.equals(wb.select(RUNS.reverse(), LLM.reverse(), measure, budget=budget, seed=1))


def test_pairs_are_drawn_as_often_as_the_plan_says_and_in_any_place():
    runs, llm = (frame.filter(pl.col("query_id") < "t11") for frame in (RUNS, LLM))
    plans = pl.concat(wb.select(runs, llm, "DCG@3", budget=12, seed=seed).with_row_index() for seed in range(200))
    pairs = plans.group_by(PAIR).agg(pl.len(), p=(1 / pl.col("probability")).sum() / 200)
    # Weighted by its inverse probability, each pair that counts is in a plan once on average.
    assert pairs.height == wb.pool(runs, depth=3).join(llm, on=PAIR).height
    assert pairs["p"].to_list() == approx([1] * pairs.height, abs=0.35) and pairs["p"].mean() == approx(1, abs=0.03)
    assert abs(plans.select(pl.corr("index", "probability")).item()) < 0.06


def test_a_plan_of_everything_gives_the_human_scores():
    measures = ["DCG@5", "DCG(dcg=exp-log2)", "nDCG@5", "nDCG", "P(rel=2)@3", "P", "RBP(p=0.6)"]
    plan = wb.select(RUNS, LLM, "DCG@5", budget=500)
    result = with_truth(wb.estimate(RUNS, LLM, measures, plan=plan, human=HUMAN), measures)
    assert result.height == 35 and result["value"].to_list() == approx(result["truth"].to_list())
    linear = result.filter(~pl.col("measure").str.starts_with("nDCG"))
    assert (linear["low"] == linear["high"]).all() and result["low"].null_count() == 10


@pytest.mark.parametrize("done", [160, 80])
def test_intervals_cover_a_biased_llm_even_if_the_person_stops_early(done):
    measures, trials = ["DCG@5", "P(rel=2)@5"], []
    for seed in range(30):
        plan = wb.select(RUNS, LLM, "DCG@5", budget=160, seed=seed)
        trials.append(
            wb.estimate(RUNS, LLM, measures, plan=plan, human=HUMAN.join(plan.head(done), on=PAIR, how="semi"))
        )
    result = with_truth(pl.concat(trials), measures)
    assert 0.92 <= result.select(pl.col("truth").is_between("low", "high").mean()).item() <= 0.99
    llm_bias = with_truth(wb.leaderboard(wb.evaluate(RUNS, LLM, measures)), measures)
    assert abs((result["value"] - result["truth"]).mean()) < 0.05 * (llm_bias["value"] - llm_bias["truth"]).mean()


@pytest.fixture
def plan():
    return wb.select(RUNS, LLM, "DCG@5", budget=150)


def test_only_the_plans_pairs_are_used(plan):
    spoilt = pl.concat(
        [HUMAN.join(plan, on=PAIR, how="semi"), HUMAN.join(plan, on=PAIR, how="anti").with_columns(grade=0.0)]
    )
    with pytest.warns(wb.DataWarning, match="Ignored 350 human labels outside the plan"):
        ours, theirs = (wb.estimate(RUNS, LLM, ["DCG@5", "nDCG@5"], plan=plan, human=h) for h in (HUMAN, spoilt))
    assert ours.equals(theirs)


def test_a_plan_cut_short_is_a_partly_finished_one(plan):
    with pytest.warns(wb.DataWarning, match="Only 90 of the plan's 150 pairs.*assumes that stopping"):
        cut = wb.estimate(RUNS, LLM, "DCG@5", plan=plan.head(90), human=HUMAN)
    assert cut.equals(wb.estimate(RUNS, LLM, "DCG@5", plan=plan, human=HUMAN.join(plan.head(90), on=PAIR)))


def test_no_interval_where_it_would_not_be_honest(plan):
    def missing(why, runs=RUNS, measure="DCG@5", plan=plan):
        with pytest.warns(wb.DataWarning, match=why):
            result = wb.estimate(runs, LLM, measure, plan=plan, human=HUMAN)
        assert result["value"].null_count() == 0
        return set(result.filter(pl.col("low").is_null())["system"])

    everyone, new = set(RUNS["system"]), random_runs(9, systems=1, topics=20).with_columns(system=pl.lit("new"))
    assert missing("without a plan", plan=None) == everyone
    assert missing("a deeper measure", measure="DCG@10") == everyone
    assert missing("interval for new: some pairs", runs=pl.concat([RUNS, new])) == {"new"}
    assert missing("lost its further columns", plan=plan.select(*PAIR, "probability")) == everyone
    assert missing("a plan for nDCG", plan=wb.select(RUNS, LLM, "nDCG@5", budget=150)) == everyone
    renamed = RUNS.filter(system="s1").with_columns(system=pl.lit("other"))
    assert missing("Ignored", runs=renamed, measure="P@3") == set()


def test_differences_and_new_topics(plan):
    def run(**options):
        result = wb.estimate(RUNS, LLM, "DCG@5", plan=plan, human=HUMAN, **options)
        return result.with_columns(width=pl.col("high") - pl.col("low"))

    systems, pairs = run(), run(differences=True)
    assert pairs.height == 10 and pairs.row(0)[:2] == tuple(systems["system"][:2])
    assert pairs["difference"][0] == approx(systems["value"][0] - systems["value"][1])
    assert (run(new_topics=True)["width"] > systems["width"]).all()


def test_a_better_predictor_narrows_the_intervals(plan):
    both = pl.concat([LLM, HUMAN.with_columns(judge=pl.lit("sharp"), grade=pl.col("grade") * 10)])
    alone, helped = (
        wb.estimate(RUNS, both, "DCG@5", plan=plan, human=HUMAN, judge="j1", predictors=p) for p in ([], ["sharp"])
    )
    assert (helped["high"] - helped["low"]).mean() < (alone["high"] - alone["low"]).mean()
    helped = with_truth(helped, "DCG@5")
    assert helped["value"].to_list() == approx(helped["truth"].to_list(), rel=0.01)


def test_a_prediction_has_not_seen_its_own_label():
    few = HUMAN.sample(200, seed=0)
    changed = few.with_columns(grade=pl.when(pl.row_index() == 0).then((pl.col("grade") + 2) % 4).otherwise("grade"))
    models = [Model(RUNS, Judges.of(LLM, one), Measure.parse("DCG@5"), depth=0) for one in (few, changed)]
    before, after = (model.cross_validate(0)[0] for model in models)
    own = ~np.isnan(models[0].pool.column(few[:1]))
    assert after[own] == before[own] and np.abs(after - before).max() > 0.02


def test_raising_the_budget_keeps_the_grades():
    small, large = (wb.select(RUNS, LLM, "DCG@5", budget=budget, seed=1) for budget in (40, 120))
    assert small.join(large, on=PAIR, how="anti").is_empty()
    graded_so_far = HUMAN.join(small, on=PAIR, how="semi")
    before, after = (wb.estimate(RUNS, LLM, plan=plan, human=graded_so_far) for plan in (small, large))
    assert_frame_equal(before, after)


def test_gains_are_those_of_the_measure():
    measures = ["DCG(gains={0:0,1:0,2:1,3:10})@5", "nDCG(gains={0:0,1:0,2:1,3:10})@5"]
    whole = wb.select(RUNS, LLM, measures[0], budget=500)
    for options in ({"plan": whole}, {"adaptive": True}):
        result = with_truth(wb.estimate(RUNS, LLM, measures, human=HUMAN, **options), measures)
        assert result.height == 10 and result["value"].to_list() == approx(result["truth"].to_list())
    plain, tenfold = (
        wb.label_budget(RUNS, LLM, name, budgets=[100], human=HUMAN)["width"][0]
        for name in ("DCG@5", "DCG(gains={1:10,2:20,3:30})@5")
    )
    assert tenfold == approx(10 * plain)


def test_gaps_in_the_llms_labels_and_tiny_budgets_are_said():
    with pytest.warns(wb.DataWarning) as notes:
        wb.select(RUNS, LLM.filter(pl.col("doc_id") != "d3"), "DCG@5", budget=20)
    gaps = wb.pool(RUNS, depth=5).filter(doc_id="d3").height
    assert f"never labelled {gaps} retrieved pairs" in str(notes[0].message) and "too small" in str(notes[1].message)


def test_the_expected_width_is_near_the_real_one(plan):
    plans = (wb.select(RUNS, LLM, "DCG@5", budget=150, seed=seed) for seed in range(5))
    result = pl.concat(wb.estimate(RUNS, LLM, plan=one, human=HUMAN) for one in plans)
    widths = wb.label_budget(RUNS, LLM, "DCG@5", budgets=[50, 150, 500], human=HUMAN.join(plan, on=PAIR))["width"]
    assert widths[0] > widths[1] == approx((result["high"] - result["low"]).mean(), rel=0.15) and widths[2] == 0


def test_a_mean_against_ppi_python():
    rng = np.random.default_rng(0)
    truth = rng.integers(1, 9, 20_000).astype(float)
    llm = truth + rng.integers(0, 3, 20_000)
    labels = graded(llm=llm).with_columns(query_id="doc_id")
    human = graded(ann=truth[:300]).with_columns(query_id="doc_id")
    ours = wb.estimate_mean(labels, human, calibrate=False, new_topics=True).row(0, named=True)
    assert ours["value"] == approx(ppi_mean_pointestimate(truth[:300], llm[:300], llm, lam=1)[0])
    low, high = ppi_mean_ci(truth[:300], llm[:300], llm, alpha=0.05, lam=1)
    assert ours["high"] - ours["low"] == approx(high[0] - low[0], rel=0.05)
    tuned, calibrated = (
        ppi_mean_ci(truth[:300], llm[:300], llm, alpha=0.05),
        wb.estimate_mean(labels, human, new_topics=True),
    )
    assert tuned[0][0] < calibrated["value"][0] < tuned[1][0]
    assert (calibrated["high"] - calibrated["low"])[0] == approx(tuned[1][0] - tuned[0][0], rel=0.1)


def test_means_by_system_cover():
    truth = dict(HUMAN.group_by("doc_id").agg(pl.col("grade").mean()).rows())
    llm, hits = LLM.filter(pl.col("doc_id") < "d2"), []
    for seed in range(12):
        human = HUMAN.filter(pl.int_range(pl.len()).shuffle(seed).over("doc_id") < 12)
        hits += [
            low <= truth[d] <= high
            for d, low, high in wb.estimate_mean(llm, human, by="doc_id")["doc_id", "low", "high"].rows()
        ]
    assert len(hits) == 144 and np.mean(hits) >= 0.9


SAMPLE = ("data/sample/llm/sim-llm-keywords.tsv", "data/sample/runs", "-m", "DCG@5")
PERSON = ("--human", "human_annotations/sample/sim-person-1.tsv", "--format", "json")


def test_the_commands_and_the_widget_share_a_plan(project, cli):
    assert cli("select", *SAMPLE, "--budget", 120, "--seed", 3, "--output", "plan.tsv").code == 0
    plan = pl.read_csv(project / "plan.tsv", separator="\t")
    assert plan.columns[:3] == [*PAIR, "probability"] and plan.height == 120
    assert wb.rejudge(wb.load("sample"), "plan.tsv", annotator="me").items.select(PAIR).equals(plan.select(PAIR))
    rows = json.loads(cli("estimate", *SAMPLE, "--plan", "plan.tsv", *PERSON).out)
    assert list(rows[0]) == ["system", "measure", "value", "low", "high"]
    assert len(rows) == 6 and all(row["low"] < row["value"] < row["high"] for row in rows)


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_plan_opens(version, write):
    """Its checksums must still be recognised, or the intervals would be lost."""
    runs = wb.read_runs(write("a.txt", *(f"t1 Q0 d{i} 1 {-i} a" for i in range(9))))
    plan = Path(__file__).parents[2] / f"fixtures/plan-v{version}.tsv"
    labels = graded(llm=[3, 2, 2, 1, 0, 3, 1, 0, 0], ann=[2, 2, 0, 1, 0, 3, 0, 1, 0])
    result = wb.estimate(runs, labels.filter(judge="llm"), "DCG@8", plan=plan, human=labels.filter(judge="ann"))
    assert result["low"][0] < result["value"][0] < result["high"][0]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (pl.col("probability") + 1, "line 2: the probability"),
        (pl.col("plan_version") + 1, "plan version '3' is not known"),
        (pl.int_range(pl.len()).alias("seed"), "line 3: the seed changes"),
        (pl.lit("elm").alias("doc_id"), "in the plan twice"),
        (pl.col("doc_id") + "x", "LLM has no label for 150 of the plan's pairs"),
    ],
)
def test_a_damaged_plan(change, cause, plan, tmp_path):
    with pytest.raises(wb.InputError, match=cause):
        wb.estimate(RUNS, LLM, plan=wb.write_plan(plan.with_columns(change), tmp_path / "plan.tsv"), human=HUMAN)


def test_intervals_cover_when_the_llm_is_seldom_but_badly_wrong():
    wrong = pl.int_range(pl.len()).shuffle(0) < 15
    llm = HUMAN.with_columns(judge=pl.lit("good"), grade=pl.when(wrong).then(3 - pl.col("grade")).otherwise("grade"))
    plans = (wb.select(RUNS, llm, "DCG@10", budget=100, seed=seed) for seed in range(40))
    result = with_truth(pl.concat(wb.estimate(RUNS, llm, plan=plan, human=HUMAN) for plan in plans), "DCG@10")
    assert result.select(pl.col("truth").is_between("low", "high").mean()).item() >= 0.93
    means = pl.concat(wb.estimate_mean(llm, HUMAN.sample(50, seed=seed)) for seed in range(60))
    assert means.select(pl.lit(HUMAN["grade"].mean()).is_between("low", "high").mean()).item() >= 0.93


def test_a_plan_that_fades_fast_serves_only_such_measures():
    plan = wb.select(RUNS, LLM, "RBP(p=0.1)", budget=150)
    result = wb.estimate(RUNS, LLM, ["RBP(p=0.1)", "P@2", "P@10"], plan=plan, human=HUMAN)
    assert set(result.filter(pl.col("low").is_null())["measure"]) == {"P@10"}
    assert set(wb.estimate(RUNS, LLM, plan=plan, human=HUMAN)["measure"]) == {"RBP(p=0.1)"}
