"""Labels and runs that are in memory already, in and out."""

from collections import namedtuple

import ir_measures
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import workbench as wb
from tests.made import random_labels, random_runs

QRELS = {"1": {"elm": 2, "fir": 0}, "2": {"oak": 1}}
RUN = {"1": {"fir": 2.5, "elm": 1.5}, "2": {"oak": 0.5}}


def rows(topics):
    return [(topic, doc, value) for topic, docs in topics.items() for doc, value in docs.items()]


def from_library(module, make):
    """ranx and datasets are large, and are tried where they are installed."""
    return lambda *given: make(pytest.importorskip(module), *given)


def records(topics, value):
    return [dict(zip(("qid", "docno", value), row, strict=True)) for row in rows(topics)]


FORMS = {
    "dict": lambda topics, _: topics,
    "numpy": lambda topics, _: {int(t): {d: np.float32(v) for d, v in docs.items()} for t, docs in topics.items()},
    "tuples": lambda topics, _: rows(topics),
    "records": records,
    "columns": lambda *given: pl.DataFrame(records(*given)).to_dict(as_series=False),
    "ir_measures": lambda topics, value: (
        (ir_measures.Qrel if value == "label" else ir_measures.ScoredDoc)(*row) for row in rows(topics)
    ),
    "ir_datasets": lambda topics, value: iter(
        [namedtuple("Row", ["query_id", "doc_id", value, "iteration"])(*row, "0") for row in rows(topics)]
    ),
    "pyterrier": lambda *given: pd.DataFrame(records(*given)).assign(docid=[7, 8, 9], query="trees"),
    "polars": lambda *given: pl.DataFrame(records(*given)),
    "arrow": lambda *given: pa.Table.from_pylist(records(*given)),
    "datasets": from_library(
        "datasets", lambda hub, *given: hub.Dataset.from_list(records(*given) * 2).select([3, 4, 5])
    ),
    "ranx": from_library("ranx", lambda ranx, topics, value: (ranx.Qrels if value == "label" else ranx.Run)(topics)),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_alone_and_by_name(form):
    def given():
        return FORMS[form](RUN, "score"), FORMS[form](QRELS, "label")

    assert wb.evaluate(*given(), "RR").select("query_id", "value").rows() == [("1", 0.5), ("2", 1)]
    run, labels = given()
    scores = wb.evaluate({"bm25": run, "dense": RUN}, {"nist": labels, "llm": QRELS}, "RR")
    assert scores.select("judge", "system").unique(maintain_order=True).rows() == [
        (judge, system) for judge in ("nist", "llm") for system in ("bm25", "dense")
    ]
    assert scores["value"].to_list() == [0.5, 1] * 4


def test_every_analysis_takes_them():
    labels, runs = random_labels(0), random_runs(0).with_columns(pl.col("score") + pl.int_range(pl.len()) / 1e4)
    judges = {judge: wb.to_dict(labels, judge=judge) for judge in ("j0", "j1", "j2")}
    systems = {system: wb.to_dict(runs, system=system) for system in runs["system"].unique(maintain_order=True)}
    for analyse in (wb.agreement, wb.reliability, wb.leniency, wb.grade_mix, wb.pool_depth, wb.consensus, wb.disputed):
        assert analyse(judges).equals(analyse(labels)), analyse
    for analyse in (wb.coverage, wb.unjudged, wb.judged_at, wb.leave_one_out):
        ours, right = analyse(systems, judges), analyse(runs, labels)
        assert np.allclose(*(frame.sort(pl.col(pl.String)).select(pl.selectors.numeric()) for frame in (ours, right)))
    assert wb.select(systems, judges["j0"], budget=20)[:, :3].equals(
        wb.select(runs, labels, budget=20, judge="j0")[:, :3]
    )


def test_a_name_stands_for_a_file_too(write):
    assert wb.read_runs({"bm25": write("r.txt", "t1 Q0 elm 1 2 s")})["system"].to_list() == ["bm25"]
    assert wb.read_labels({"nist": write("q.txt", "t1 0 elm 1")})["judge"].to_list() == ["nist"]


def test_json_of_bare_lists_is_refused_with_what_to_write(write):
    with pytest.raises(wb.InputError, match="a.json: 't1' has no number for each document"):
        wb.read_runs(write("a.json", '{"t1": ["elm", "oak"]}'))


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (7, "not a int"),
        ({"t1": ["elm", "oak"]}, "has no number for each document"),
        ([("t1", "elm", 1), ("t1", 2)], "row 2"),
        ({}, "no labels"),
    ],
)
def test_what_is_not_labels_is_refused(given, cause):
    with pytest.raises(wb.InputError, match=cause):
        wb.read_labels(given)


def test_a_run_goes_out_and_comes_back(tmp_path):
    runs = wb.read_runs(random_runs(1).with_columns(pl.col("score") / 3)).filter(system="s2")
    assert wb.read_runs(wb.write_run(runs, tmp_path / "s2.txt.gz")).equals(runs)
    assert wb.read_runs({"s2": wb.to_dict(runs)}).equals(runs)
    assert next(ir_measures.read_trec_run(str(tmp_path / "s2.txt.gz"))) == runs.select(
        "query_id", "doc_id", "score"
    ).row(0)
    with pytest.raises(wb.InputError, match="Pick one of"):
        wb.write_run(random_runs(1), tmp_path / "all.txt")
