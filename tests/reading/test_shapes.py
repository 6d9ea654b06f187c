"""Nested JSON, surveys, battles and odd TREC files give the labels or the run of the plain table."""

import json
import random

import polars as pl
import pytest

import workbench as wb
from workbench.messages import collect_notes

TOPICS = {"1": {"elm": 2, "fir": 0}, "2": {"oak": 1, "ash": 0}}
ROWS = [(topic, doc, grade) for topic, docs in TOPICS.items() for doc, grade in docs.items()]


def each_topic(make):
    return [make(topic, list(docs.items())) for topic, docs in TOPICS.items()]


NESTED = {
    "meta": [{"meta": {"query_id": q, "doc_id": d}, "text": "A tree", "label": g} for q, d, g in ROWS],
    "objects": [{"query": {"id": q, "text": "why"}, "document": {"id": d}, "result": {"grade": g}} for q, d, g in ROWS],
    "a list for each query": each_topic(lambda q, docs: {"qid": q, "docs": [{"id": d, "rel": g} for d, g in docs]}),
    "wrapped": {"version": 1, "data": {"items": [{"qid": q, "docid": d, "rating": g} for q, d, g in ROWS]}},
    "lists by topic": dict(each_topic(lambda q, docs: (q, [{"docid": d, "rating": g} for d, g in docs]))),
    "objects by topic": dict(each_topic(lambda q, docs: (q, {"hits": [{"docid": d, "gain": g} for d, g in docs]}))),
    "beside another list": {
        "requests": each_topic(
            lambda q, docs: {
                "id": q,
                "request": {"query": {"bool": {"must": [{"match": {"title": "tree"}}]}}},
                "ratings": [{"_index": "shop", "_id": d, "rating": g} for d, g in docs],
            }
        ),
        "metric": {"dcg": {"k": 10}},
    },
    "votes": [{"qid": q, "doc": d, "votes": [{"id": 9, "rater": "ann", "grade": g}]} for q, d, g in ROWS],
}


@pytest.mark.parametrize("shape", NESTED)
def test_nested_json(shape, write, tmp_path, recwarn):
    given = NESTED[shape]
    sources = [write("a.json", json.dumps(given))]
    if isinstance(given, list):
        pl.DataFrame(given).write_parquet(tmp_path / "c")
        sources += [write("b.jsonl", *map(json.dumps, given)), pl.DataFrame(given), tmp_path / "c"]
    for source in sources:
        assert wb.read_labels(source)[:, 1:4].rows() == ROWS
    assert not recwarn


def test_a_column_is_named_by_its_path(write):
    rows = [{"q": {"n": q}, "sku": d, "first": {"rating": 9}, "final": {"rating": g}} for q, d, g in ROWS]
    columns = {"query_id": "q.n", "doc_id": "sku", "grade": "final.rating"}
    assert wb.read_labels(write("a.json", json.dumps(rows)), columns=columns)[:, 1:4].rows() == ROWS


def test_the_passages_of_an_answer_are_no_rows(write):
    row = {"id": 1, "system": "a", "answer": "So.", "contexts": [{"doc_id": "elm", "score": 2}, {"doc_id": "oak"}]}
    items = wb.load(write("c/log.jsonl", json.dumps(row)).parent).items
    assert items["contexts"].list.len().to_list() == [2]


def test_queries_keep_their_place_whatever_their_metadata(write):
    rows = [
        {"_id": q, "text": "why", "metadata": {"label": "SUPPORTS", "by_doc": {"14": [{"label": "x"}]}}} for q in "12"
    ]
    assert wb.load(write("c/queries.jsonl", *map(json.dumps, rows)).parent).queries["query_id"].to_list() == ["1", "2"]


@pytest.mark.parametrize(
    "lines",
    [
        ["rater,Q1,Q2", "ann,1,2", "bo,0,"],
        ["coder;Q1;Q2", "ann;1;2", "bo;0;."],
        ["Respondent ID,Collector ID,Q1,Q2", ",,Response,Response", "ann,5,1,2", "bo,5,0,"],
        ["rater,Q1,Q2", "Your name,How good is it?,And how is this?", "ann,1,2", "bo,0,"],
        ["rater,id,grade", "Rater,ID,Your grade", '"{""ImportId"":""a""}",x,y', "ann,Q1,1", "bo,Q1,0", "ann,Q2,2"],
    ],
)
def test_surveys(lines, write):
    labels = wb.read_labels(write("a.csv", *lines))
    assert labels.select("judge", "query_id", "grade").rows() == [("ann", "Q1", 1), ("bo", "Q1", 0), ("ann", "Q2", 2)]


@pytest.mark.parametrize("row", ["judge,t1,elm,good", "ann,id,elm,good", "ann,Is it an elm?,elm,good"])
def test_a_first_row_of_data_is_no_further_header(row, write):
    assert wb.read_labels(write("a.csv", "judge,qid,doc,grade", row, "bo,t1,elm,bad")).height == 2


BATTLES = {
    "question_id": [1, 2, 3],
    "model_a": ["new", "base", "new"],
    "model_b": ["base", "new", "base"],
    "conversation_a": [[{"role": "user", "content": "Hi"}]] * 3,
}


@pytest.mark.parametrize(
    "winners", [["model_a", "model_b", "tie (bothbad)"], ["new", "new", "tie"], ["A", "B", "both_bad"]]
)
def test_battles_are_labels_of_pairs(winners, tmp_path):
    frame = pl.DataFrame(BATTLES).with_columns(winner=pl.Series(winners))
    frame.write_json(tmp_path / "a")
    frame.write_parquet(tmp_path / "b")
    frame.drop("conversation_a").write_csv(tmp_path / "c")
    for source in (frame, *tmp_path.iterdir()):
        labels = wb.read_labels(source, judge="me")
        assert labels.select("query_id", "system_a", "system_b", "grade", "scale").rows() == [
            ("1", "new", "base", 0, "A/B/tie"),
            ("2", "base", "new", 1, "A/B/tie"),
            ("3", "new", "base", 2, "A/B/tie"),
        ]
        assert wb.read_labels(labels).select(labels.columns).equals(labels)


def test_battles_with_no_question_are_each_their_own(write):
    assert wb.read_labels(write("a.csv", "model_a,model_b,winner", "x,y,x", "x,y,y"))["grade"].to_list() == [0, 1]


@pytest.mark.parametrize(
    "row",
    [
        {"question_id": "a", "model": "x", "judge": "g", "games": [{"judgment": "So.", "score": "A>B"}]},
        {"instruction": "Hi", "generator_1": "x", "generator_2": "y", "annotator": "g", "preference": 1.9},
    ],
)
def test_other_files_of_battles_are_refused_with_what_is_expected(row, write):
    with pytest.raises(wb.InputError, match="question_id, model_a, model_b and winner"):
        wb.read_labels(write("a.json", json.dumps([row])))


@pytest.mark.parametrize(("numbered", "judged"), [("051", "51"), ("51", "051"), ("051", "051")])
def test_topics_with_leading_zeros_get_their_text(numbered, judged, write):
    write("c/topics.txt", f"<top>\n<num> Number: {numbered}\n<title> Topic: elms\n</top>")
    assert wb.load(write("c/qrels.txt", f"{judged} 0 elm 1").parent).queries.rows() == [(judged, "elms")]


@pytest.mark.parametrize("second", [lambda i: 0, lambda i: i % 5 + 1])
@pytest.mark.parametrize("slips", [1, 2])
def test_a_few_conflicting_rows_are_no_subtopics(second, slips, write):
    lines = [f"1 {second(i)} d{i:03} 1" for i in range(60)] + [f"1 7 d{i:03} 0" for i in range(slips)]
    with pytest.raises(wb.InputError, match="qrels.txt, lines 1 and 61: d000 in topic 1 is graded both 1 and 0"):
        wb.read_labels(write("qrels.txt", *lines))


@pytest.mark.parametrize("seed", range(5))
def test_any_ids_come_back_from_an_export(seed, tmp_path, cli):
    chance = random.Random(seed)
    ids = list({"".join(chance.choices("+-@='1e.a", k=chance.randint(1, 4))) for _ in range(60)})
    labels = pl.DataFrame({"judge": "-me", "query_id": ids, "doc_id": ids[::-1], "grade": -1.0})
    labels.write_parquet(tmp_path / "a")
    for name in ("b.csv", "b.tsv"):
        assert cli("export", tmp_path / "a", "--output", tmp_path / name).code == 0
        sheet = pl.read_csv(tmp_path / name, separator="," if name == "b.csv" else "\t", infer_schema=False)
        assert not any(sheet[column].str.contains(r"^[-+@=]").any() for column in ("judge", "query_id", "doc_id"))
        assert wb.read_labels(tmp_path / name).equals(labels)


def test_a_tied_majority_goes_to_the_grade_nearest_the_median(write):
    file = write("a.txt", *(f"t1 0 elm {grade}" for grade in (0, 0, 2, 2, 3)))
    assert wb.read_labels(file, duplicates="majority")["grade"].item() == 2


def test_argilla_as_hugging_face_keeps_it(write):
    given = {"good.responses": [2, 0, 1], "good.responses.users": ["ann", "bo", "cy"]}
    given["good.responses.status"] = ["submitted", "submitted", "draft"]
    file = write("a.jsonl", json.dumps({"query_id": "t1", "doc_id": "elm", **given}))
    assert wb.read_labels(file).rows() == [("ann", "t1", "elm", 2), ("bo", "t1", "elm", 0)]


def test_labels_of_rows_with_a_lone_id_are_read_back_from_their_export(write, cli):
    file = write("ann.csv", "id,grade", "-1,2", "@b,0")
    exported = write("again.csv", cli("export", file, "--format", "csv").out)
    assert wb.read_labels(exported).rows() == [("ann", "-1", None, 2), ("ann", "@b", None, 0)]


def test_shuffled_lines_are_not_taken_for_distances(write):
    lines = [f"t{i % 7} Q0 d{i} {5 * i} {-i} a" for i in range(1, 40)]
    with collect_notes() as notes:
        wb.read_runs(write("a.txt", "t1 Q0 elm 1 0.1 a", "t2 Q0 oak 2 0.9 a", *lines))
    assert notes == []
