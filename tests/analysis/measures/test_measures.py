from pathlib import Path

import ir_measures
import polars as pl
import pytest
from pytest import approx

import workbench as wb
from tests.made import graded, random_labels, random_runs
from workbench import keys
from workbench.analysis.measures.evaluation import match_runs, score_matches
from workbench.analysis.measures.hits import Judged
from workbench.analysis.measures.names import FAMILIES, Measure
from workbench.messages import collect_notes

EVERY_FAMILY = [name + {"IPrec": "@0.2", "Compat": ""}.get(name, "@8") for name in FAMILIES]


def nested(frame, value, kind):
    groups = frame.group_by("query_id").agg("doc_id", value).rows()
    return {query: dict(zip(docs, map(kind, values), strict=True)) for query, docs, values in groups}


@pytest.mark.parametrize("judged_only", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_against_pytrec_eval(seed, judged_only):
    names = (
        "nDCG nDCG@5 AP AP@7 AP(rel=2) P@5 P(rel=3)@30 R@10 RR RR(rel=2) Success@3 Rprec SetP SetF Bpref(rel=2) Bpref"
    )
    labels, runs = random_labels(seed, judges=2).with_columns(pl.col("grade") - seed % 2), random_runs(seed)
    ours = wb.evaluate(runs, labels, names.split(), judged_only=judged_only)
    for (judge, system, measure), rows in ours.group_by("judge", "system", "measure"):
        peer = ir_measures.parse_measure({"P": "SetP", "F": "SetF"}.get(measure, measure))
        peer = peer(judged_only=True) if judged_only and "Bpref" not in measure else peer
        qrels, run = (
            nested(labels.filter(judge=judge), "grade", int),
            nested(runs.filter(system=system), "score", float),
        )
        right = {m.query_id: m.value for m in ir_measures.pytrec_eval.iter_calc([peer], qrels, run)}
        if "rel=3" in measure and seed % 2:  # No grade reaches 3, and trec_eval's zeros would pass for scores.
            right = dict.fromkeys(right)
        assert dict(rows.select("query_id", "value").rows()) == approx(right, abs=1e-9), measure


@pytest.mark.parametrize(
    ("measure", "right"),
    [
        ("DCG@4", 1 + 3 / 2),
        ("DCG(dcg=exp-log2)@4", 1 + 7 / 2),
        ("ERR@4", 1 / 16 + 15 / 16 * 7 / 16 / 3),
        ("ERR(max=3)@2", 1 / 8),
        ("RBP(p=0.5)", 0.5 * (1 + 0.25)),
        ("RBP(p=0.5,rel=2)", 0.5 * 0.25),
        ("Judged@2", 1 / 2),
        ("Judged@10", 3 / 4),
        ("F(beta=2)@2", 5 * (1 / 2) * (1 / 3) / (4 / 2 + 1 / 3)),
    ],
)
def test_worked_cases(measure, right):
    """The ranking has the grades 1, none, 3, 0. One more document has grade 2."""
    run = pl.DataFrame({"system": "s", "query_id": "t1", "doc_id": ["d0", "x", "d1", "d2"], "score": [4, 3, 2, 1]})
    assert wb.evaluate(run, graded(j=[1, 3, 0, 2]), measure)["value"][0] == approx(right)


def test_scores_depend_on_neither_row_order_nor_company():
    labels, runs, measures = random_labels(1), random_runs(1), EVERY_FAMILY
    together = wb.evaluate(runs, labels, measures).filter(judge="j1", system="s2")
    alone = wb.evaluate(runs.filter(system="s2").reverse(), labels.filter(judge="j1").reverse(), measures)
    assert together["value"].to_list() == approx(alone["value"].to_list(), abs=1e-12)
    assert together["value"].n_unique() > 50


def test_each_judge_has_its_own_threshold_unless_the_measure_names_one():
    labels = graded(a=[1, 2], b=[1, 2]).with_columns(relevant_from=pl.Series([2, 2, 1, 1]))
    run = pl.DataFrame({"system": "s", "query_id": "t1", "doc_id": ["d0", "d1"], "score": [2, 1]})
    with pytest.warns(wb.DataWarning, match="RR: relevant from grade 1 or 2"):
        assert wb.evaluate(run, labels, ["RR", "RR(rel=1)"])["value"].to_list() == [0.5, 1, 1, 1]


@pytest.mark.parametrize("name", ["nDCG@10", "P(rel=2)@10", "RBP(rel=2,p=0.95)", "nDCG(dcg='exp-log2')@5", "AP"])
def test_a_measure_prints_as_it_parses(name):
    assert str(Measure.parse(name)) == name


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("nDGC@10", "The choices are: nDCG"),
        ("P@0", "cut-off"),
        ("nDCG(rel=2)", "no option 'rel'"),
        ("RBP(p=2)", "below 1"),
        ("set_F.2", "beta squared"),
        ("P@", "not a measure"),
    ],
)
def test_bad_measures(name, cause):
    with pytest.raises(wb.InputError, match=cause):
        Measure.parse(name)


def test_frames_that_would_give_wrong_scores_are_refused():
    labels, runs = random_labels(0), random_runs(0)
    for bad_runs, bad_labels, cause in [
        (pl.concat([runs, runs.head(1)]), labels, "twice"),
        (runs, pl.concat([labels, labels.head(1)]), "more than one label"),
        (runs.with_columns(score=float("nan")), labels, "no score"),
        (runs.with_columns("x" + pl.col("query_id")).with_columns(query_id="literal"), labels, "share no topic"),
        (runs, labels.with_columns(scale=pl.lit("a/b/c/d")), "no order"),
    ]:
        with pytest.raises(wb.InputError, match=cause):
            wb.evaluate(bad_runs, bad_labels)


def test_a_partial_judge_is_pointed_out():
    labels = random_labels(0, missing=0).filter((pl.col("judge") != "j2") | (pl.col("doc_id") < "d3"))
    with pytest.warns(wb.DataWarning, match=r"Less of the rankings has labels from j2 \(\d+%\)"):
        wb.evaluate(random_runs(0), labels)


def test_the_docs_describe_every_measure_as_its_code_does():
    page = (Path(__file__).parents[3] / "docs/measures.md").read_text("utf-8")
    for name, family in FAMILIES.items():
        assert f"| `{name}` | {', '.join(family.options)} | {family.formula.__doc__}" in page


def test_a_run_that_shares_no_document_is_pointed_out():
    run = pl.DataFrame({"system": "s", "query_id": "t1", "doc_id": ["d0.0"], "score": [1]})
    with pytest.warns(wb.DataWarning, match="No document of s has a label.*d0.0.*d0"):
        wb.evaluate(run, graded(j=[1]))


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_files_score_as_their_frames_do(precision, tmp_path):
    labels, runs = random_labels(2), random_runs(2).with_columns(pl.col("score") + pl.int_range(pl.len()) * 1e-11)
    for (system,), run in runs.group_by("system"):
        lines = run.select("query_id", pl.lit("Q0"), "doc_id", rank=0, score="score", tag=pl.lit("x"))
        lines.write_csv(tmp_path / f"{system}.txt", separator=" ", include_header=False)
    ours, right = (wb.evaluate(given, labels, ["AP", "Bpref"], precision=precision) for given in (tmp_path, runs))
    assert ours.sort(pl.all()).equals(right.sort(pl.all()))


def test_colliding_hashes_change_nothing(monkeypatch):
    labels, runs = random_labels(0, judges=1, topics=2, docs=4), random_runs(0, topics=2)
    right, hashes = wb.evaluate(runs, labels, "AP"), keys._hashes
    monkeypatch.setattr(keys, "_hashes", lambda *given: hashes(*given) >> 59 << 59)
    assert wb.evaluate(runs, labels, "AP").equals(right)


def test_a_judges_threshold_holds_for_rows_added_without_it():
    declared = graded(j=[1, 2]).with_columns(relevant_from=2.0)
    labels = pl.concat([graded(j=[None, None, 1]), declared], how="diagonal")
    run = pl.DataFrame({"system": "s", "query_id": "t1", "doc_id": ["d0", "d1"], "score": [2, 1], "other": [1, 2]})
    assert (wb.evaluate(run, labels, "RR")["value"][0], wb.pool_depth(labels)["relevant"][0]) == (0.5, 1)
    assert wb.evaluate(run, labels, "RR", columns={"score": "other"})["value"][0] == 1


@pytest.mark.parametrize("column", ["system", "judge", "query_id", "doc_id"])
def test_null_ids_are_refused(column):
    runs, labels = (
        frame.with_columns(pl.col(column).shift()) if column in frame else frame
        for frame in (random_runs(0), random_labels(0))
    )
    with pytest.raises(wb.InputError, match=f"row 1: the {column} is null"):
        wb.evaluate(runs, labels)


@pytest.mark.parametrize("judged_only", [False, True])
def test_one_judge_of_several_matched_together_scores_as_if_alone(judged_only):
    """The leaderboard widget matches the runs once for all judges. Here j1 lacks some topics, and all of s0's finds."""
    labels, runs = random_labels(3), random_runs(3).filter((pl.col("system") != "s0") | (pl.col("doc_id") == "d1"))
    labels = labels.filter((pl.col("judge") != "j1") | ((pl.col("query_id") > "t3") & (pl.col("doc_id") != "d1")))
    judged, measures = Judged(labels), [Measure.parse(name) for name in EVERY_FAMILY]
    with collect_notes() as notes:
        ours = score_matches(match_runs(runs, judged), judged.only("j1"), measures, judged_only)
    with collect_notes() as right_notes:
        right = wb.evaluate(runs, labels.filter(judge="j1"), EVERY_FAMILY, judged_only=judged_only)
    assert ours.equals(right) and notes == right_notes and any("No document of s0" in one for one in notes)
