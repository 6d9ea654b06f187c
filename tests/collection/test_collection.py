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
    with pytest.warns(wb.DataWarning, match="me.jsonl: none of its documents is labelled or retrieved here"):
        wb.load(write("elsewhere/sample/a.txt", "t1 0 elm 1").parent)


def test_a_path_from_the_project_works_in_its_notebooks(project, monkeypatch):
    monkeypatch.chdir(project / "notebooks")
    assert wb.load("data/sample").people == wb.load("sample").people != []


def qrels(write, sizes):
    for name, size in sizes.items():
        write(f"c/{name}.txt", *(f"t1 0 d{i} {i % 2}" for i in range(size)))
    return write("c/collection.toml", 'scale = "0-1"').parent


@pytest.mark.parametrize(
    ("sizes", "reference", "llms"),
    [
        ({"llm/gpt": 9, "qrels": 3}, "qrels", ["gpt"]),
        ({"llm/gpt": 9, "human_annotations/ann": 1, "human_annotations/bo": 2}, "bo", ["gpt"]),
        ({"gpt": 3, "human_annotations/ann": 3}, "ann", ["gpt"]),
        ({"llm/gpt": 9}, "gpt", ["gpt"]),
        ({"gpt": 9, "human_annotations/ann": 3}, None, ["gpt"]),
        ({"gpt": 9, "human": 3}, None, ["gpt", "human"]),
        ({"llm/gpt": 9, "llm/claude": 3}, None, ["gpt", "claude"]),
    ],
)
def test_an_llm_is_not_the_reference_while_another_judge_could_be(sizes, reference, llms, write):
    found = wb.load(qrels(write, sizes))
    assert (found.reference, found.llms) == (reference, llms)


def test_whatever_needs_a_reference_asks_for_it(write, cli, tmp_path):
    folder = qrels(write, {"gpt": 9, "nist": 3})
    write("c/runs/a.txt", "t1 Q0 d1 1 1 a")
    with pytest.raises(wb.InputError, match="Which judge is the reference") as asked:
        wb.explore_pools(wb.load(folder))
    line = str(asked.value).splitlines()[-1]
    assert line in cli("report", folder, "--output", tmp_path / "report").err
    write("c/collection.toml", line)
    assert wb.load(folder).choose_reference() == "nist"


def test_one_file_is_read_as_its_collection_says(write, cli):
    labels = write("c/sheet.csv", "need,sku,first,final,state", "t1,elm,Bad,Good,ok", "t1,oak,Good,Good,Rejected")
    run = write("c/runs/mine.csv", "qid,doc,bm25", "t1,oak,2", "t1,elm,1")
    columns = 'query_id = "need"', 'doc_id = "sku"', 'grade = "final"', '[columns."runs/*"]', 'score = "bm25"'
    settings = 'scale = "0=Bad,1=Good"', '[leave_out."sheet.csv"]', 'state = "Rejected"', '[columns."sheet.csv"]'
    write("c/collection.toml", *settings, *columns)
    for runs in (run, run.parent):
        assert cli("eval", labels, runs, "-m", "RR", "--format", "tsv").out.split()[5:8] == ["mine", "RR", "0.5"]


def test_larger_runs_are_read_when_first_needed(write):
    lines = [f"t1 Q0 d{i} {i} {-i} tag" for i in range(3000)]
    write("c/runs/a.txt", *lines)
    write("c/runs/b.txt", *lines, "t1 Q0 cut")
    write("c/runs/c.txt", *lines[:2])
    found = wb.load(qrels(write, {"nist": 3, "llm/gpt": 3})).without_copies()
    found.require(llms=1)
    assert "runs, read when first needed" in repr(found) and found._runs.kept is None
    with pytest.warns(wb.DataWarning, match="Left out runs/b.txt, line 3001"):
        assert found.systems == ["a", "c"]
    assert found.runs.equals(wb.read_runs(found.path / "runs/a.txt", found.path / "runs/c.txt"))
