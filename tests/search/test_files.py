"""This benchmark's files, as the core reads and uses them."""

import json

import pytest

import workbench as wb
from tests.search.samples import corpus


def test_a_corpus_with_a_repeated_or_a_missing_column_is_refused(write):
    with pytest.raises(wb.InputError, match="2 columns are named name"):
        corpus(write("a.csv", "sku,name,name", "1,elm,fir"))
    with pytest.raises(wb.InputError, match="found no column sku. The columns are id and title"):
        corpus(write("b.csv", "id,title", "1,elm"))


@pytest.mark.parametrize(
    "rated", [{"2.0": ["elm", "fir"], "0.0": ["oak"]}, {"elm": {"gain": 2}, "fir": {"gain": 2.0}, "oak": {"gain": 0}}]
)
def test_two_shapes_of_rre_ratings(rated, write):
    ratings = {"queries": [{"placeholders": {"$query": "tree"}, "relevant_documents": rated}]}
    labels = wb.read_labels(write("ratings.json", json.dumps(ratings)))
    assert dict(labels.select("doc_id", "grade").rows()) == {"elm": 2, "fir": 2, "oak": 0}


def test_quepid_s_export(datasets):
    folder = datasets / "exports"
    assert set(wb.read_labels(folder / "quepid/Notebook_Computers_rre.json")["query_id"]) == {"laptop", "notebook"}


def test_what_a_crash_left_does_not_bar_a_folder(project, write):
    left = write("out/runs/.0123456789abcdef.workbench-part", "half")
    wb.search.run("data/sample/search/ratings.json").save(left.parent.parent)
    assert not left.exists() and len(wb.load(left.parent.parent).systems) == 3


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"placeholders": "oak"}, "topic 1, query 2: placeholders must be an object, as in"),
        ({"relevant_documents": {"3": "elm"}}, "topic 1, query 2: relevant_documents must be as RRE writes them"),
        ({"template": ["a"]}, "topic 1, query 2: template must be text, but is a list"),
        ("oak", "topic 1, query 2: it must be an object, but is text"),
    ],
)
def test_a_fault_in_ratings_is_named_by_its_place(query, message, write):
    sound = {"placeholders": {"$query": "elm"}, "relevant_documents": []}
    with pytest.raises(wb.InputError, match=f"ratings.json, {message}"):
        wb.read_labels(write("ratings.json", json.dumps({"topics": [{"queries": [sound, query]}]})))


def test_a_suite_in_another_encoding(write):
    ratings = {
        "corpora_file": "c.tsv",
        "queries": [{"placeholders": {"$query": "楡"}, "relevant_documents": {1: ["a"]}}],
    }
    write("c.tsv", "id\ttext", "a\t楡", "b\t樫", encoding="cp932")
    path = write("ratings.json", json.dumps(ratings, ensure_ascii=False), encoding="cp932")
    results = wb.search.run(path, encoding="cp932")
    assert results.runs.select("query_id", "passage").rows() == [("楡", "楡")]
    labels = wb.read_labels({"楡": {"b": 0}})
    assert (
        wb.read_labels(wb.search.write_ratings(path, labels, path.with_name("more.json"), encoding="cp932")).height == 2
    )
