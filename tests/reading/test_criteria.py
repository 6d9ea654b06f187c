"""Labels of answers, parts and lone rows, on several criteria, with the record of how they were made."""

import json

import pandas as pd
import polars as pl
import pytest

import workbench as wb
from workbench.collection.loading import with_texts
from workbench.items import hash_texts
from workbench.reading.spreadsheet import sheet_text

RUBRIC = """
[criteria.grounded]
scale = "0=no,1=yes"
[criteria.relevant]
scale = "0-3"
relevant_from = 2
[criteria.complete]
scale = "0=poor,1=fair,2=good"
"""
CONTEXTS = [["Elms grow.", 'It\'s "tall", é.'], ["One\nline"], []]
ANSWERS = {
    "id": [1, 1, 2],
    "system": ["a", "b", "a"],
    "question": ["Why elms?", "Why elms?", "Why oaks?"],
    "answer": ["They grow.", "[1] says so [2]", "No idea."],
    "contexts": CONTEXTS,
}


def test_labels_that_differ_in_their_criterion_or_part_are_two():
    frame = pl.DataFrame({"judge": "a", "query_id": "q", "doc_id": "d", "criterion": ["x", "y"], "grade": 2})
    assert wb.read_labels(frame)["criterion"].to_list() == ["x", "y"]
    assert wb.read_labels(frame.rename({"criterion": "part"}))["part"].to_list() == ["x", "y"]


def test_an_answer_has_its_system_as_its_doc_id_and_a_lone_id_has_none(write):
    answer = wb.read_labels(write("a.csv", "id,system,grade", "7,elm,PASS", "7,oak,fail"))
    assert answer.rows() == [("a", "7", "elm", 1, "elm"), ("a", "7", "oak", 0, "oak")]
    assert wb.read_labels(write("b.csv", "id,text,label", "7,An elm.,2")).rows() == [("b", "7", None, 2)]


def test_fail_among_numbers_is_no_zero(write):
    with pytest.raises(wb.InputError, match="line 3: the grade 'FAIL' is not a number"):
        wb.read_labels(write("a.csv", "id,grade", "1,2", "2,FAIL"))


def test_a_column_for_each_criterion_with_its_reasons(write):
    sheet = write("me.csv", "id,system,tone,tone_reason,useful", "1,a,Warm,Kind.,2", "2,a,Cold,Curt.,")
    labels = wb.read_labels(sheet, columns={"criteria": ["tone", "useful"]})
    assert labels.select("judge", "criterion", "grade", "scale", "reasoning").rows() == [
        ("me", "tone", 1, "Cold/Warm", "Kind."),
        ("me", "tone", 0, "Cold/Warm", "Curt."),
        ("me", "useful", 2, None, None),
    ]


def test_a_scale_and_a_threshold_for_each_judge_and_criterion(write):
    header = "id,version,Grounded,relevant,complete"
    write("c/me.csv", header, "1,v1,yes,3,Good")
    write("c/ten.csv", header, "1,v1,9,8,7")
    folder = write("c/collection.toml", RUBRIC, "[judges.ten]", 'scale = "0-10"').parent
    assert wb.load(folder).labels.select("judge", "system", "criterion", "grade", "scale", "relevant_from").rows() == [
        ("me", "v1", "grounded", 1, "0-1", None),
        ("me", "v1", "relevant", 3, "0-3", 2),
        ("me", "v1", "complete", 2, "0-2", None),
        *(("ten", "v1", name, grade, "0-10", None) for name, grade in zip(wb.load(folder).criteria, (9, 8, 7))),  # noqa: B905
    ]
    labels = wb.read_labels(folder / "me.csv", criteria=wb.load(folder).criteria)
    assert labels.equals(wb.load(folder).labels.filter(judge="me"))


MADE = pl.DataFrame(
    {
        "judge": "me",
        "query_id": ["-1", "+2"],
        "doc_id": ["@a", "'=b"],
        "grade": [1.0, 0.0],
        "criterion": "grounded",
        "text_hash": ['{"answer": "ee56582087"}', None],
        "campaign": "007",
        "automatic": [True, False],
        "blind": [False, None],
        "picked": ["drawn", "chosen"],
        "probability": [0.125, None],
        "pool_size": 40,
        "priority": [3, None],
    }
).cast({"pool_size": pl.Int64})


@pytest.mark.parametrize("form", ["csv", "tsv"])
def test_how_labels_were_made_survives_reading_and_export(form, tmp_path, cli):
    MADE.write_ndjson(tmp_path / "in.jsonl")
    assert cli("export", tmp_path / "in.jsonl", "--output", tmp_path / f"out.{form}").code == 0
    assert not any(line.split(",")[1][0] in "=+-@" for line in sheet_text(MADE).splitlines())
    for source in (MADE, tmp_path / f"out.{form}"):
        read = wb.read_labels(source).select(MADE.columns)
        assert read.equals(MADE) and read.schema == MADE.schema


def test_draws_are_no_duplicates():
    frame = pl.DataFrame({"judge": "me", "query_id": "q", "doc_id": "d", "grade": [0, 2], "draw": [0, 1]})
    assert wb.read_labels(frame).select("grade", "draw").rows() == [(0, 0), (2, 1)]


def test_only_a_chance_of_being_sampled_is_a_probability(write):
    theirs = write("a.csv", "qid,doc,grade,probability,priority,blind", "t1,elm,1,0.9,2,partly")
    assert wb.read_labels(theirs).columns == ["judge", "query_id", "doc_id", "grade"]
    plan = write("b.csv", "qid,doc,probability,plan_version,grade", "t1,elm,0.25,1,1")
    for sampled in (plan, write("c.txt", "t1 elm 1 2 0.25"), write("d.txt", "t1 elm 1 0.25 2")):
        assert wb.read_labels(sampled).select("grade", "picked", "probability").rows() == [(1, "drawn", 0.25)]
    with pytest.raises(wb.InputError, match="line 3: the probability '#REF!' is not a number"):
        wb.read_labels(write("e.csv", "qid,doc,grade,Probability,Picked", "t1,elm,1,0.5,drawn", "t1,oak,1,#REF!,drawn"))


SAVED = {
    "jsonl": lambda path: pl.DataFrame(ANSWERS).write_ndjson(path),
    "parquet": lambda path: pl.DataFrame(ANSWERS).write_parquet(path),
    "pandas": lambda path: pd.DataFrame(ANSWERS).to_csv(path, index=False),
    "numpy": lambda path: pl.DataFrame(ANSWERS).to_pandas().to_csv(path, index=False, sep="\t"),
    "json cells": lambda path: pl.DataFrame(ANSWERS | {"contexts": list(map(json.dumps, CONTEXTS))}).write_csv(path),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_table_of_answers_is_a_collection(how, tmp_path, recwarn):
    SAVED[how](tmp_path / "table")
    found = wb.load(tmp_path)
    assert found.items.columns == ["query_id", "system", "doc_id", "question", "answer", "contexts"]
    assert (found.items["contexts"].to_list(), found.items["answer"].to_list()) == (CONTEXTS, ANSWERS["answer"])
    assert found.queries.rows() == [("1", "Why elms?"), ("2", "Why oaks?")] and not recwarn
    assert found.items.equals(wb.read_items(tmp_path / "table")) and "3 items" in repr(found)
    assert found.items.equals(wb.read_items(pl.DataFrame(ANSWERS).to_pandas()))


@pytest.mark.parametrize(
    ("lines", "columns"),
    [
        (["id,version,input,output", "1,v1,Why?,So.", "1,v2,Why?,Thus."], "query_id system doc_id input output"),
        (
            ["id,source,translation,seconds", "1,Un orme,An elm,2", "2,Un pin,A pine,3"],
            "query_id source translation seconds",
        ),
        (["question,answer", "Why?,So.", "How?,Thus."], "query_id question answer"),
        (
            ["id,system,question,answer,grade", "1,a,Why?,So.,1", "2,a,How?,Thus.,0"],
            "query_id system doc_id question answer",
        ),
    ],
)
def test_any_texts_are_items(lines, columns, write, recwarn):
    items = wb.load(write("c/table.csv", *lines).parent).items
    assert (items.columns, items.height, len(recwarn)) == (columns.split(), 2, 0)


def test_two_answers_under_one_id_are_asked_about(write):
    with pytest.raises(wb.InputError, match=r'(?s)line 3: this id has other texts.*columns=\{"system": "build"\}'):
        wb.read_items(file := write("a.csv", "id,build,answer", "1,x,So.", "1,y,Thus."))
    assert wb.read_items(file, columns={"system": "build"})["doc_id"].to_list() == ["x", "y"]


def test_a_grade_of_a_rewritten_answer_is_left_out(tmp_path):
    items = wb.read_items(ANSWERS)
    labels = items.select("query_id", "system", grade=1, text_hash=hash_texts(items, ["answer"]))
    labels.write_csv(tmp_path / "me.csv")
    pl.DataFrame(ANSWERS | {"answer": ["They  grow.", "Garbage", "No idea."]}).write_ndjson(tmp_path / "answers.jsonl")
    with pytest.warns(wb.DataWarning, match="Left out 1 label of items whose texts have changed"):
        assert wb.load(tmp_path).labels["system"].to_list() == ["a", "a"]


def test_a_part_gets_the_texts_of_its_answer(tmp_path, write):
    pl.DataFrame(ANSWERS).write_ndjson(tmp_path / "answers.jsonl")
    write("nuggets.csv", "id,system,part,nugget", "1,a,n1,Elms grow", "1,a,n2,Elms are tall")
    wanted = pl.DataFrame({"id": [1, 1, 9], "system": ["a", "b", "a"], "part": ["n2", "n1", "n1"]})
    assert with_texts(wb.load(tmp_path), wanted).select("query", "passage", "contexts", "nugget").rows() == [
        ("Why elms?", None, CONTEXTS[0], "Elms are tall"),
        ("Why elms?", None, CONTEXTS[1], None),
        (None, None, None, None),
    ]
