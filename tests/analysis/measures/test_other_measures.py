"""Every measure of ir_measures, with it as the oracle; and the user's own."""

import ir_measures
import numpy as np
import polars as pl
import pytest
from pytest import approx

import workbench as wb
from tests.made import random_labels, random_runs
from workbench.analysis.measures.choosing import as_measures
from workbench.analysis.measures.names import Measure

OURS = [
    "nDCG(gains={0:0,1:1,2:10,3:100})@10",
    "nDCG(gains={0:1,1:5,2:2})",
    "Compat",
    "Compat(p=0.8)",
    "Compat(normalize=False)",
    "infAP",
    "infAP(rel=2)",
    "IPrec@0.0",
    "IPrec@0.3",
    "IPrec(rel=2)@0.5",
    "IPrec@1.0",
]
THEIRS = [
    "BPM(T=2.0,max_rel=3)@10",
    "INST(max_rel=3)",
    "INSQ(max_rel=3)",
    "NERR8(max_rel=3)@5",
    "NERR9(max_rel=3)@5",
    "NERR10(max_rel=3)",
    "NERR11(max_rel=3)",
    "SDCG(max_rel=3)@10",
    "NumQ",
    "NumRel",
    "NumRet",
    "NumRelRet",
    "SetAP",
    "SetRelP",
    "SetF(beta=0.5)",
    "P(judged_only=True)@5",
    "nDCG(judged_only=True)@10",
]
DIVERSITY = [
    "ERR_IA@10",
    "nERR_IA@10",
    "alpha_DCG@10",
    "α_nDCG(alpha=0.3)@5",
    "NRBP",
    "nNRBP",
    "AP_IA",
    "P_IA@5",
    "StRecall@5",
]


def inputs(seed):
    """Without tied scores, which ir_measures' providers each order in their own way."""
    runs = random_runs(seed, systems=2).with_columns(pl.col("score") + 1 + pl.int_range(pl.len()) / 1e4)
    return runs.filter((pl.col("system") == "s0") | (pl.col("query_id") != "t3")), random_labels(seed, judges=1)


def compare(name, runs, labels):
    measure = ir_measures.parse_measure(name)
    second = labels["subtopic"] if "subtopic" in labels else ["0"] * labels.height
    qrels = list(map(ir_measures.Qrel, labels["query_id"], labels["doc_id"], labels["grade"].cast(int), second))
    scores = wb.evaluate(runs, labels, name)
    assert wb.evaluate(runs, labels, measure)["value"].equals(scores["value"])
    for system, value in wb.leaderboard(scores, resamples=20).select("system", "value").rows():
        run, own = wb.to_dict(runs, system=system), scores.filter(system=system).drop_nulls("value")
        right = {one.query_id: one.value for one in ir_measures.iter_calc([measure], qrels, run)}
        assert dict(own.select("query_id", "value").rows()) == approx(right, abs=1e-9)
        assert value == approx(ir_measures.calc_aggregate([measure], qrels, run)[measure])


@pytest.mark.parametrize("name", OURS)
@pytest.mark.parametrize("seed", range(3))
def test_ours(name, seed):
    runs, labels = inputs(seed)
    (measure,) = as_measures(name)
    assert isinstance(measure, Measure) and Measure.parse(str(measure)) == measure
    if "infAP" in name:
        labels = labels.with_columns(grade=pl.when(pl.int_range(pl.len()) % 3 == 0).then(-1.0).otherwise("grade"))
    compare(name, runs, labels)


@pytest.mark.parametrize("name", THEIRS)
def test_theirs(name):
    compare(name, *inputs(0))


@pytest.mark.parametrize("name", DIVERSITY)
def test_diversity(name):
    pytest.importorskip("pyndeval")
    compare(name, inputs(0)[0], random_labels(0, top=1).rename({"judge": "subtopic"}).with_columns(judge=pl.lit("j")))


def test_no_measure_of_ir_measures_is_missed():
    tried = {ir_measures.parse_measure(name).NAME for name in [*OURS, *THEIRS, *DIVERSITY, "Accuracy"]}
    for name, measure in ir_measures.measures.registry.items():
        assert measure.NAME in tried or Measure.parse(name)


def test_a_declared_threshold_holds_for_theirs_too():
    runs, labels = inputs(0)
    declared = wb.evaluate(runs, labels.with_columns(relevant_from=2.0), "SetAP")
    assert declared["value"].equals(wb.evaluate(runs, labels, "SetAP(rel=2)")["value"])


def test_subtopics_that_share_no_document_still_count(write):
    qrels = write("q.txt", "1 1 elm 1", "1 1 fir 1", "1 2 oak 1")
    assert wb.evaluate({"1": {"elm": 2, "fir": 1}}, qrels, ["StRecall@2", "P@2"])["value"].to_list() == [0.5, 1]


def test_subtopic_qrels_as_plain_ones(write):
    alike = write("a.txt", "1 1 elm 1", "1 2 elm 1", "1 2 oak 1")
    assert wb.evaluate({"1": {"elm": 2}}, alike, ["R", "StRecall@2"])["value"].to_list() == [0.5, 1]
    unlike = write("b.txt", "1 1 elm 0", "1 2 elm 1", "1 1 oak 1", "1 2 oak 0")
    assert wb.read_labels(unlike, duplicates="max").rows() == [("b", "1", "elm", 1), ("b", "1", "oak", 1)]
    assert wb.write_qrels(unlike, unlike.with_name("c.txt")).read_text() == unlike.read_text()


@pytest.mark.parametrize("judged_only", [False, True])
def test_own_functions(judged_only):
    def dcg(grades):
        return sum(grade / np.log2(rank + 1) for rank, grade in enumerate(grades[:10], 1))

    runs, labels = inputs(1)[0], random_labels(1)
    own = [dcg, {"mine": lambda grades, every: dcg(grades) / dcg(every)}]
    ours, right = (wb.evaluate(runs, labels, one, judged_only=judged_only) for one in (own, ["DCG@10", "nDCG@10"]))
    assert ours["measure"].unique(maintain_order=True).to_list() == ["dcg", "mine"]
    assert ours[:, :3].equals(right[:, :3]) and ours["value"].to_list() == approx(right["value"].to_list())


def test_two_nameless_functions_are_not_taken_for_one():
    with pytest.raises(wb.InputError, match="Two measures are called <lambda>"):
        wb.evaluate(*inputs(0), [lambda grades: 1, lambda grades: 0])


def test_accuracy_where_it_is_defined_and_where_it_is_not():
    labels = {"t1": {"elm": 1, "oak": 0, "ash": 0}}
    assert wb.evaluate({"t1": {"oak": 3, "elm": 2, "ash": 1}}, labels, "Accuracy")["value"].to_list() == [0.5]
    with pytest.raises(wb.InputError, match="Accuracy is undefined"):
        wb.evaluate({"t1": {"elm": 1}}, labels, "Accuracy")


@pytest.mark.parametrize(
    "name", ["AP(rel=0)", "RR(rel=0)@5", "SetAP(rel=0)", "RBP(p=1.0,rel=1)", "Compat(p=2.0)", "IPrec@1.5"]
)
def test_a_number_out_of_range_is_not_passed_on_to_ir_measures(name):
    with pytest.raises(wb.InputError, match=r"must be a number|should be positive"):
        wb.evaluate({"t": {"elm": 1.0}}, {"t": {"elm": 1}}, name)
