import pytest

import workbench as wb
from tests.annotation.made_up import Hand


def test_the_sample_loads_cleanly_from_anywhere(tmp_path, monkeypatch, recwarn):
    monkeypatch.chdir(tmp_path)
    sample = wb.load("sample")
    assert (sample.queries.height, len(sample.systems), len(sample.judges), len(sample.people)) == (20, 6, 6, 3)
    assert set(sample.labels["doc_id"]) | set(sample.runs["doc_id"]) <= set(sample.passages["doc_id"])
    assert sample.scales["sim-person-1"].name(3) == "Perfect" and not recwarn
    assert sample.annotations == tmp_path / "human_annotations/sample"


def test_a_notebook_finds_its_project(project, monkeypatch):
    (project / "human_annotations/sample/mine.txt").write_text("q01 0 p101 2\n")
    monkeypatch.chdir(project / "notebooks")
    assert "mine" in wb.load("sample").people
    with pytest.raises(wb.InputError, match="no collection or folder 'quati'. This project has: sample"):
        wb.load("quati")


def test_a_bad_file_is_left_out_and_the_rest_loads(write):
    write("c/a.txt", "t1 0 elm 1", "t1 0 fir 0")
    write("c/clash.txt", "t1 0 elm 1", "t1 0 elm 2")
    write("c/runs/hits.csv", "qid,docno,score", "t1,elm,0.93", "t1,fir,0.41")
    write("c/beir.tsv", "query-id\tcorpus-id\tscore", "t1\telm\t1")
    write("c/one.tsv", "t1\ttall trees")
    write("c/two.jsonl", '{"_id": "elm", "title": "Elm", "text": "A tree."}')
    folder = write("c/notes.txt", "Remember to water the plants").parent
    with pytest.warns(wb.DataWarning, match="Left out (clash.txt, lines 1 and 2|notes.txt)"):
        found = wb.load(folder)
    assert found.files["kind"].to_list() == ["labels", "labels", "left out", "left out", "queries", "runs", "passages"]
    assert (found.judges, found.systems, found.passages.row(0)) == (["a", "beir"], ["hits"], ("elm", "Elm\nA tree."))
    assert "left out: clash.txt: lines 1 and 2" in repr(found)
    assert "clash" in wb.load(folder, duplicates="max").judges


SETTINGS = """
reference = "b"
people = ["a"]
scale = "0-3"
relevant_from = 2
ignore = ["old/*"]
[judges.yes]
scale = "0-1"
[judges.ten]
scale = "1-10"
relevant_from = 7
[columns."b.csv"]
doc_id = "sku"
"""


def test_settings(write):
    for name in ("a", "yes", "ten", "old/a"):
        write(f"c/{name}.txt", "t1 0 elm 1", "t1 0 fir 8")
    write("c/b.csv", "qid,sku,rel", "t1,elm,3")
    found = wb.load(write("c/collection.toml", SETTINGS).parent)
    assert (found.reference, found.people) == ("b", ["a"])
    assert found.labels.select("judge", "scale", "relevant_from").rows() == [
        ("a", "0-3", 2),
        ("b", "0-3", 2),
        *[("ten", "1-10", 7)] * 2,
        ("yes", "0-1", None),
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("scale = 0-3", "line 1"),
        ('refrence = "a"', "The choices are: reference"),
        ('people = "a"', "a list of texts"),
        ('scale = "3-0"', "not a scale"),
        ("version = 2", "later release"),
    ],
)
def test_bad_settings(line, cause, write):
    with pytest.raises(wb.InputError, match=f"collection.toml.*{cause}"):
        wb.load(write("c/collection.toml", line).parent)


def test_a_log_made_for_another_folder_of_the_same_name_is_pointed_out(project, write):
    Hand(wb.rejudge(wb.load("sample"), annotator="me")).grade(0, 2)
    with pytest.warns(wb.DataWarning, match="me.jsonl: none of its topics is in this collection"):
        wb.load(write("elsewhere/sample/a.txt", "t1 0 elm 1").parent)
