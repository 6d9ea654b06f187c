"""Made-up inputs in the forms that the field's tools write, with their right values."""

import json
from pathlib import Path

import pytest
from pytest import approx

import workbench as wb
from workbench.messages import collect_notes

CASES = Path(__file__).parent / "cases"


@pytest.fixture
def case(cli, monkeypatch):
    def run(name, command):
        monkeypatch.chdir(CASES / name)
        return cli(*command.split(), "--format", "json")

    return run


@pytest.mark.parametrize(
    ("name", "files", "value"),
    [
        ("quepid-snapshot", "ratings.csv snapshot.csv", 0.938671),
        ("pyterrier-docid", "qrels.txt bm25.csv", 0.809953),
        ("prels", "prels.txt run.txt", 0.809953),
        ("diversity-qrels", "qrels.txt run.txt -m alpha_nDCG@10", 0.895151),
        ("ntcir-levels", "qrels.txt run.txt", 0.710027),
        ("ranklib-judgments", "judgments.txt run.txt", 0.862064),
        ("rankllm-jsonl", "qrels.txt rerank.jsonl", 0.911830),
        ("opensearch-judgments", "judgments.json run.csv", 0.730235),
        ("rank-eval-request", "rank_eval.json run.txt", 0.730235),
        ("pyserini-dpr-run", "qrels.csv run.json", 0.730235),
        ("bz2-run", "qrels.txt run.txt.bz2", 0.679100),
        ("custom-gains", "qrels.txt run.txt -m nDCG(gains={0:0,1:1,2:10,3:100})@10", 0.607269),
        ("custom-gains", "qrels.txt run.txt", 0.842499),
    ],
)
def test_scores(name, files, value, case):
    (row,) = json.loads(case(name, f"eval {files}").out)
    assert row["value"] == approx(value, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "files", "right"),
    [
        ("umbrela-failed-rows", "human.csv judgments.jsonl", {"n": 6, "kappa": 0.769231}),
        ("label-studio-stars", "export.csv", {"n": 6, "kappa": 0.333333, "kappa_quadratic": 0.823529}),
        ("argilla-export", "records.json", {"n": 6, "kappa": 0.333333, "kappa_quadratic": 0.647059}),
        ("shift-jis-labels", "qrels.txt labels.csv --encoding cp932", {"n": 8, "kappa": 0.5}),
    ],
)
def test_agreement(name, files, right, case):
    (row,) = json.loads(case(name, f"agree {files}").out)
    assert {key: row[key] for key in right} == approx(right, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "command", "code", "said"),
    [
        ("shift-jis-labels", "agree qrels.txt labels.csv", 0, "labels.csv: not UTF-8, so read as Windows-1252"),
        ("shift-jis-labels", "agree qrels.txt labels.csv", 0, "--encoding"),
        ("shift-jis-labels", "agree qrels.txt labels.csv --encoding klingon", 2, "no encoding 'klingon'"),
        ("shift-jis-labels", "agree qrels.txt labels.csv --encoding ascii", 0, "labels.csv: not ascii, so read as"),
        ("diversity-qrels", "eval qrels.txt run.txt", 2, "subtopic qrels"),
        ("trec-eval-output", "eval qrels.txt runs -m AP", 2, "bm25-results.txt: this is trec_eval output"),
        ("umbrela-failed-rows", "agree human.csv judgments.jsonl", 0, "left out 2 rows marked as failed"),
    ],
)
def test_messages(name, command, code, said, case):
    done = case(name, command)
    assert done.code == code and said in done.err


@pytest.mark.parametrize(
    ("name", "left_out"), [("trec-eval-output", "bm25-results"), ("llm-percent-scores", "model-a")]
)
def test_what_is_no_run_is_no_system(name, left_out):
    with collect_notes() as notes:
        assert wb.load(CASES / name).systems == ["bm25"]
    assert len(notes) == 1 and "Left out" in notes[0] and left_out in notes[0]


@pytest.mark.parametrize("form", ["classic", "web", "covid", "colon", "rag"])
def test_topics(form):
    queries = wb.load(CASES / "trec-topics" / form).queries
    texts = ["drying figs", "squeaky gates", "tin kettle repair", "ferry times: winter"]
    assert queries.select("query_id", "query").rows() == list(zip(["401", "402", "403", "404"], texts, strict=True))
    more = ("How are figs dried at home?", "A relevant page gives a method. Prices are not relevant.")
    assert queries.row(0)[2:] == more[: {"classic": 2, "covid": 2, "web": 1}.get(form, 0)]


def test_ranklib_has_the_queries():
    assert wb.load(CASES / "ranklib-judgments").queries.rows() == [("1", "tin kettle"), ("2", "red wool hat")]


def test_a_packed_run_is_named_as_the_plain_one():
    assert wb.load(CASES / "bz2-run").systems == ["run"]
