"""`wb.judge`."""

import asyncio
import json

import polars as pl
import pytest

import workbench as wb
from tests.llm.server import asked, error


@pytest.fixture
def collection(write):
    """Passages 0 to 5, ranked in that order, with a label for passage 1."""
    write("data/c/topics.tsv", "query_id\tquery", "01\tWhich tree?")
    write("data/c/passages.tsv", "doc_id\tpassage", *(f"00{i}\tpassage {i} deserves {i % 4}" for i in range(6)))
    write("data/c/runs/s.txt", *(f"01 Q0 00{i} {i + 1} {9 - i}.5 s" for i in range(6)))
    write("data/c/human/ann.txt", "01 0 001 2")
    return wb.load("c")


@pytest.fixture
def judge(server):
    return lambda *arguments, **options: wb.judge(*arguments, **{"model": "m1", "base_url": server.url} | options)


def test_runs_are_pooled_and_labelled_pairs_skipped_inside_a_running_loop(judge, collection, server):
    async def cell():
        return judge(collection.runs, collection, depth=4)

    with pytest.warns(wb.DataWarning, match="Skipped 1 pair already labelled, leaving 3"):
        labels = asyncio.run(cell())
    assert labels.select("judge", "query_id", "doc_id", "grade", "reasoning", "scale").rows() == [
        ("m1", "01", f"00{i}", i, f"about {i}", "0-3") for i in (0, 2, 3)
    ]
    assert len(server.bodies) == 3


def test_skip_takes_nothing_or_any_labels(judge, collection):
    first = judge(wb.pool(collection.runs, depth=2), "c", skip=False)
    assert first["doc_id"].to_list() == ["000", "001"]
    assert judge(collection.runs, collection, depth=3, skip=first)["doc_id"].to_list() == ["002"]
    nothing = judge(collection.labels, collection)
    assert nothing.is_empty() and nothing.schema == first.schema


def test_saved_labels_load_as_a_judge_and_later_calls_add_to_it(judge, collection):
    judge(collection.runs, collection, depth=3, name="org/model:8b", save=True)
    judge(collection.runs, "c", depth=5, name="org/model:8b", save=True, price=(1, 1))
    again = wb.load("c")
    saved = again.labels.filter(pl.col("judge") == "org/model:8b")
    assert saved.select("doc_id", "grade", "reasoning").rows() == [
        (f"00{i}", i % 4, f"about {i}") for i in (0, 2, 3, 4)
    ]
    assert str(again.scales["org/model:8b"]) == "0-3"


def test_saving_with_every_extra_column_loads_as_one_judge(judge, collection):
    judge(collection.runs, collection, completions=2, logprobs=True, price=(1, 1), save=True)
    assert sorted(wb.load("c").judges) == ["ann", "m1"]


@pytest.mark.parametrize("options", [{"name": "ann"}, {"name": "m1", "model": "m2"}, {"prompt": "pt"}])
def test_saving_never_mixes_two_judges(judge, collection, server, options):
    judge(collection.runs, collection, depth=1, save=True)
    with pytest.raises(wb.InputError, match="a name of its own"):
        judge(collection.runs, collection, save=True, **options)
    assert len(server.bodies) == 1


def test_a_failed_pair_has_its_text_and_no_grade_and_is_not_saved(judge, collection, server):
    server.reply = lambda body: "Verdict: [[7]]" if asked(body) == 2 else None
    with pytest.warns(wb.DataWarning, match="1 pair failed"):
        labels = judge(collection.runs, collection, depth=3, save=True)
    assert labels.select("grade", "reply").rows() == [(0, None), (None, "Verdict: [[7]]")]
    assert "not on the scale" in labels["error"][1]
    assert wb.load("c").labels.filter(judge="m1")["doc_id"].to_list() == ["000"]


def test_a_stop_raises_after_saving_what_there_is(judge, collection, server):
    server.reply = lambda body: error(429, "No more", "insufficient_quota") if asked(body) else None
    with pytest.raises(wb.InputError, match="quota"):
        judge(collection.runs, collection, save=True, parallel=1)
    assert wb.load("c").labels.filter(judge="m1").height == 1


def test_labels_serve_as_examples(judge, collection, server, write):
    judge(collection.runs, collection, depth=1, examples=collection.labels)
    server.reply = lambda body: "[[1]]"
    judge(collection.runs, collection, depth=1, examples=collection.labels, prompt=write("p.txt", "End with [[N]]."))
    as_json, in_brackets = (body["messages"][1:3] for body in server.bodies)
    assert as_json[0]["content"] == "Query: Which tree?\n\nPassage: passage 1 deserves 1"
    assert (json.loads(as_json[1]["content"])["grade"], in_brackets[1]["content"]) == (2, "[[2]]")


def test_a_frame_with_texts_needs_no_collection_and_a_dry_run_sends_nothing(judge, server):
    pairs = pl.DataFrame({"query_id": 1, "doc_id": [1, 2], "query": "q", "passage": "passage 5 deserves 1"})
    plan = judge(pairs, dry_run=True, price=(1, 1)).row(0, named=True)
    assert (plan["items"], plan["calls"], server.bodies) == (2, 1, []) and 0 < plan["cost"] < plan["max_cost"]
    assert judge(pairs, completions=2).select("doc_id", "grades", "spread").rows() == [
        ("1", [1, 1], 0),
        ("2", [1, 1], 0),
    ]


def test_missing_texts_are_named(judge, collection):
    pairs = pl.DataFrame({"query_id": "01", "doc_id": ["000", "elm"]})
    assert judge(pairs, collection)["error"].to_list() == [None, "the query or the passage has no text"]
    with pytest.raises(wb.InputError, match="c has no passage text for elm"):
        judge(pairs[1:], collection)
    with pytest.raises(wb.InputError, match="no query column"):
        judge(pairs)


def test_the_stand_in_grades_by_shared_words_and_says_so():
    passages = ["Tall trees need deep soil.", "Soil is brown and deep.", "Trains run late."]
    pairs = pl.DataFrame({"query_id": "q", "doc_id": passages, "query": "tall trees deep soil", "passage": passages})
    labels = wb.judge(pairs, model="stand-in", base_url=wb.simulated_llm())
    assert labels["grade"].to_list() == [3, 2, 0] and labels["reasoning"].str.starts_with("Simulated").all()


def test_a_name_that_another_run_took_meanwhile_keeps_its_labels(judge, collection, server):
    judge(collection.runs, collection, depth=1, save=True)
    path = collection.path / "llm/m1.jsonl"
    theirs = path.read_text()
    path.unlink()

    def end_the_other_run(body):
        path.write_text(theirs)

    server.reply = end_the_other_run
    with pytest.raises(wb.InputError, match="a name of its own"):
        judge(collection.runs, collection, depth=3, skip=False, save=True, prompt="pt")
    assert path.read_text() == theirs
