"""`wb.impute`, and what every other function does with its draws."""

import inspect
import io
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pytest import approx
from scipy import stats

import workbench as wb
from tests.test_layout import public_functions
from workbench.frames import PAIR

SAMPLE = wb.load("sample")
RUNS, NAME = SAMPLE.runs, "sim-person-1 (imputed)"
LLM, HUMAN = (SAMPLE.labels.filter(judge=one) for one in ("sim-llm-generous", "sim-person-1"))
FEW = HUMAN.sample(160, seed=0)
FILLED = wb.impute(RUNS, LLM, human=FEW, passages=SAMPLE.passages)
LABELS = pl.concat([LLM, FILLED], how="diagonal")
SCORES = wb.evaluate(RUNS, LABELS, "nDCG@10")
OWN = SCORES.filter(judge=NAME)
BASIS = "160 labels of sim-person-1 and the labels of sim-llm-generous"


def test_the_persons_labels_are_the_same_in_every_draw():
    assert FILLED.group_by("draw").len()["len"].to_list() == [LLM.height] * 40
    given = FILLED.join(FEW, on=PAIR)
    assert given.height == 40 * 160 and given["grade"].equals(given["grade_right"])
    varied = FILLED.join(FEW, on=PAIR, how="anti").group_by(PAIR).agg(pl.col("grade").n_unique() > 1)
    assert varied["grade"].mean() > 0.5 and set(FILLED["grade"]) == {0, 1, 2, 3}
    again = wb.impute(RUNS.reverse(), LLM.reverse(), human=FEW.reverse(), passages=SAMPLE.passages)
    assert again.equals(FILLED) and not FILLED.equals(wb.impute(RUNS, LLM, human=FEW, passages=SAMPLE.passages, seed=1))


def analyses(labels):
    both = pl.concat([LLM, labels.with_columns(judge=pl.lit("person"))], how="diagonal")
    scores = wb.evaluate(RUNS, both, ["nDCG@10", "P@10", "AP"])
    return {
        "leaderboard": wb.leaderboard(scores, test="t"),
        "compare_systems": wb.compare_systems(scores),
        "wilcoxon": wb.compare_systems(scores, test="wilcoxon"),
        "compare_leaderboards": wb.compare_leaderboards(scores),
        "flips": wb.flips(scores, "person", "sim-llm-generous"),
        "results_table": wb.results_table(scores, baseline="bm25").data,
        "agreement": wb.agreement(both),
    }


def test_with_all_the_labels_every_result_is_the_ordinary_one():
    ordinary = analyses(HUMAN)
    for name, result in analyses(wb.impute(RUNS, LLM, human=HUMAN)).items():
        assert_frame_equal(result.drop("imputed_from"), ordinary[name], abs_tol=1e-9)


def test_a_t_test_follows_rubins_rules():
    row = wb.compare_systems(OWN, baseline="bm25").row(0, named=True)
    a, b = (
        OWN.filter(system=row[one]).sort("draw", "query_id")["value"].to_numpy() for one in ("system_a", "system_b")
    )
    differences = (a - b).reshape(40, -1)
    means, n = differences.mean(axis=1), differences.shape[1]
    between = (1 + 1 / 40) * means.var(ddof=1)
    total = (differences.var(axis=1, ddof=1) / n).mean() + between
    # Barnard and Rubin (1999), equations 1 to 3.
    df = 1 / ((between / total) ** 2 / 39 + 1 / (n / (n + 2) * (n - 1) * (1 - between / total)))
    assert between > 0 and row["topics"] == n and row["difference"] == approx(means.mean())
    assert row["p"] == approx(2 * stats.t.sf(abs(means.mean()) / np.sqrt(total), df))
    assert (row["low"], row["high"]) == approx(stats.t.interval(0.95, df, means.mean(), np.sqrt(total)))


def test_pooled_intervals_are_wider_than_a_draws_own():
    each = FILLED.with_columns(judge=pl.col("draw").cast(pl.String)).drop("draw", "imputed_from")
    single = (
        wb.leaderboard(wb.evaluate(RUNS, each, "nDCG@10"))
        .group_by("system")
        .agg(pl.mean("value", "low", "high", "topics"))
    )
    single, pooled = single.sort("system"), wb.leaderboard(OWN).sort("system")
    assert (
        pooled["value"].to_list() == approx(single["value"].to_list()) and (pooled["topics"] == single["topics"]).all()
    )
    assert (pooled["high"] - pooled["low"] > single["high"] - single["low"]).all()
    single = wb.agreement(pl.concat([LLM, each], how="diagonal"), against="sim-llm-generous")
    pooled = wb.agreement(LABELS).row(0, named=True)
    assert pooled["n"] == LLM.height and pooled["kappa"] == approx(single["kappa"].mean())
    assert pooled["kappa_high"] - pooled["kappa_low"] > (single["kappa_high"] - single["kappa_low"]).mean()
    assert pooled["kappa_low"] < wb.agreement(pl.concat([LLM, HUMAN]))["kappa"][0] < pooled["kappa_high"]


def test_a_pooled_interval_stays_within_the_measures_range():
    board = wb.leaderboard(wb.evaluate(RUNS, FILLED, ["GMAP", "RR", "P@1"]))
    assert board["low"].min() >= 0 and board["high"].max() <= 1


# Each of these pools the draws, or keeps them apart for one that does. Every other function must refuse them.
TAKE_DRAWS = {"evaluate", "binarize", "agreement", "leaderboard", "compare_systems", "compare_leaderboards", "flips"}
TAKE_DRAWS |= {"group_bias", "results_table", "topic_scores"}
OTHER_ARGUMENTS = {
    "runs": RUNS,
    "labels": LLM,
    "human": FEW,
    "budget": 10,
    "judge_a": NAME,
    "judge_b": "sim-llm-generous",
    "judge": NAME,
    "over": "sim-llm-generous",
    "against": "sim-llm-generous",
    "people": [NAME, "sim-llm-generous"],
    "groups": {"lexical": ["bm25"]},
    "system": "bm25",
    "path": "out.txt",
    "output": "out.json",
    "ratings": "data/sample/search/ratings.json",
    "collection": "sample",
    "annotator": "me",
    "preferences": pl.DataFrame({"judge": ["ann"], "query_id": "t", "doc_a": "elm", "doc_b": "oak", "winner": "a"}),
    "answers": None,
    "pairs": LLM[:2],
    "model": None,
}


def uses_of_labels_or_scores():
    for function in public_functions():
        for name in {"labels", "human", "scores", "examples"} & set(inspect.signature(function).parameters):
            if (function.__name__, name) != ("rejudge_live", "human"):  # That is a person's name.
                yield pytest.param(function, name, id=f"{function.__module__}.{function.__name__}-{name}")
    yield pytest.param(wb.to_dict, "frame", id="to_dict")


@pytest.mark.whole_product
@pytest.mark.parametrize(("function", "name"), list(uses_of_labels_or_scores()))
def test_every_public_function_pools_the_draws_or_refuses_them(function, name, project):
    parameters = inspect.signature(function).parameters
    needed = [one.name for one in parameters.values() if one.default is one.empty and one.kind != one.VAR_KEYWORD]
    needs_two = {"judge_a", "over", "people", "groups"} & set(needed) or function in (
        wb.agreement,
        wb.compare_leaderboards,
    )
    given = (SCORES if needs_two else OWN) if name == "scores" else LABELS if needs_two else FILLED
    arguments = {one: OTHER_ARGUMENTS[one] for one in needed if one != name} | {name: given}
    if "answers" in arguments:
        arguments["answers"] = wb.qa.load()
    if function is wb.flips:
        arguments["scores"] = SCORES.with_columns(
            value=pl.when(judge=NAME).then("value").otherwise(1 - pl.col("value"))
        )
    if function is wb.judge:
        arguments |= {"collection": SAMPLE, "model": "simulated", "base_url": wb.simulated_llm()}
    if function.__name__ not in TAKE_DRAWS or function is wb.chat.leaderboard:
        with pytest.raises(wb.InputError, match="(are|are of) imputed|^The scores lack"):
            function(**arguments)
        assert not list(project.glob("out.*"))
    elif function is wb.plot.topic_scores:
        figure = function(**arguments)
        assert "imputed" in figure.layout.yaxis.title.text and len(figure.data[0].x) == LLM["query_id"].n_unique()
    else:
        result = function(**arguments)
        result = getattr(result, "data", result)
        assert result["imputed_from"].drop_nulls().unique().to_list() == [BASIS]
        assert ("draw" in result.columns) == (function in (wb.evaluate, wb.binarize))
        assert "topics" not in result.columns or result["topics"].max() == LLM["query_id"].n_unique()


@pytest.mark.parametrize(
    "call",
    [
        lambda: wb.leaderboard(OWN.filter(draw=0)),
        lambda: wb.leaderboard(OWN.drop("draw")),
        lambda: wb.compare_systems(OWN.drop("draw")),
        lambda: wb.agreement(pl.concat([LLM, FILLED.filter(draw=0)], how="diagonal")),
        lambda: wb.evaluate(RUNS, FILLED.filter(draw=0).drop("draw")),
        lambda: wb.write_qrels(FILLED.filter(draw=0).drop("draw"), "out.txt"),
        lambda: wb.report(replace(SAMPLE, labels=LABELS), "report"),
        lambda: wb.compare_systems(OWN, test="wilcoxon"),
        lambda: wb.results_table(OWN, baseline="bm25", test="tukey"),
    ],
)
def test_one_draw_is_no_person_and_only_t_tests_pool(call, project):
    with pytest.raises(wb.InputError, match="mputed"):
        call()


def test_too_few_labels_are_refused_with_the_number_needed():
    with pytest.raises(wb.InputError, match="needs 160 human labels here, and there are 159.*Grade 1 more"):
        wb.impute(RUNS, LLM, human=FEW[:159])
    with pytest.raises(wb.InputError, match="one grade"):
        wb.impute(RUNS, LLM, human=FEW.with_columns(grade=0.0))


def test_tables_say_what_the_figures_rest_on():
    results = wb.leaderboard(OWN), wb.compare_systems(OWN), wb.agreement(LABELS)
    for table in [wb.results_table(OWN, baseline="bm25"), *map(wb.table, results)]:
        assert all(BASIS in text for text in (table.markdown(), table.html(), table.csv()))
        for text in (table.markdown(), table.html(), table.latex()):
            assert all(word in text for word in ("160", "generous", "Gaussian", "Rubin"))


def test_a_report_imputes_from_picked_labels_and_its_methods_say_so(tmp_path):
    labels = pl.concat([LLM, FEW.with_columns(picked=pl.lit("chosen"))], how="diagonal")
    wb.report(replace(SAMPLE, labels=labels), tmp_path, against="sim-person-1", resamples=50)
    methods = (tmp_path / "methods.txt").read_text("utf-8")
    assert f"imputed 40 times from {BASIS}, by an ordinal Gaussian process (Chu and Ghahramani, 2005)" in methods
    values = pl.read_csv(tmp_path / "tables/leaderboard.csv")["nDCG@10"]
    assert values.to_list() == approx(wb.leaderboard(OWN)["value"].to_list(), abs=1e-3)


def test_the_command_gives_what_the_functions_do(project, cli):
    wb.write_qrels(FEW, "me.txt")
    llm = "data/sample/llm/sim-llm-generous.txt"
    common = ["impute", llm, "data/sample/runs", "--human", "me.txt"]
    scores = wb.evaluate(RUNS, wb.impute(RUNS, wb.read_labels(llm), human=wb.read_labels("me.txt")), "nDCG@10")
    for flags, expected in [([], wb.leaderboard(scores, test="t")), (["--differences"], wb.compare_systems(scores))]:
        table = pl.read_csv(io.StringIO(cli(*common, *flags, "--format", "tsv").out), separator="\t")
        assert table.columns == expected.columns
        assert_frame_equal(
            *(one.drop("tied_with", "beats", strict=False) for one in (table, expected)), check_dtypes=False
        )
    assert "160 labels of me" in " ".join(cli(*common, "--output", "filled.tsv.gz").out.split())
    assert_frame_equal(wb.leaderboard(wb.evaluate(RUNS, "filled.tsv.gz", "nDCG@10")), wb.leaderboard(scores))
    assert "160 labels of me" in cli("eval", "filled.tsv.gz", "data/sample/runs").out
    assert "draw" in cli("eval", "filled.tsv.gz", "data/sample/runs", "--by", "query").out.splitlines()[0]
    assert cli(*common, "--output", "filled.qrels").code == 2
    exported = cli("export", "filled.tsv.gz", "--output", "filled.qrels")
    assert exported.code == 2 and "imputed" in exported.err and not (project / "filled.qrels").exists()
    wb.write_qrels(FEW[:30], "me.txt")
    assert "needs 160 human labels" in cli(*common).err


def test_a_plain_file_takes_the_threshold_of_the_llm():
    llm = LLM.with_columns(relevant_from=2.0)
    filled = wb.impute(RUNS, llm, human=HUMAN.select("judge", *PAIR, "grade"))
    ours, right = wb.evaluate(RUNS, filled, "P@10"), wb.evaluate(RUNS, HUMAN, "P(rel=2)@10")
    assert wb.leaderboard(ours)["value"].to_list() == approx(wb.leaderboard(right)["value"].to_list())


def test_labels_beyond_the_llms_show_that_the_pool_is_larger():
    filled = wb.impute(RUNS, LLM.sample(fraction=0.6, seed=1), human=FEW)
    assert wb.evaluate(RUNS, filled)["judged_share"].min() == 1


def test_labels_that_cannot_speak_for_the_rest_are_refused():
    llm = pl.concat([LLM, LLM.with_columns(pl.col("query_id") + "b").group_by("query_id").head(1).select(LLM.columns)])
    with pytest.raises(wb.InputError, match="on half of the topics"):
        wb.impute(RUNS, llm, human=HUMAN.filter(pl.col("query_id") != HUMAN["query_id"][0]))
    with pytest.raises(wb.InputError, match="no 0"):
        wb.impute(RUNS, LLM, human=HUMAN.with_columns(pl.col("grade").clip(1)))


def test_no_table_of_one_draw_and_a_bias_says_what_it_rests_on():
    with pytest.raises(wb.InputError, match="imputed"):
        wb.table(OWN.filter(draw=0).head(2))
    assert wb.group_bias(SCORES, {"lexical": ["bm25"]}, against=NAME)["imputed_from"].to_list() == [BASIS]
