"""`wb.judge`, `workbench judge` and `wb.try_prompts` on answers and other items, with criteria."""

import json
import re

import polars as pl
import pytest

import workbench as wb
from workbench.collection.texts import text_columns
from workbench.items import mark_chosen, mix_in_random
from workbench.paper.reports.prose import provenance

RUBRIC = {
    "grounded": {"scale": "0=no,1=yes", "guidelines": "Do the passages back it?"},
    "clear": {"scale": "1-5", "guidelines": "Is it easy to read?", "relevant_from": 4},
}
TOML = """[criteria.grounded]
scale = "0=no,1=yes"
guidelines = "Do the passages back it?"
[criteria.clear]
scale = "1-5"
guidelines = "Is it easy to read?"
relevant_from = 4
"""


def grades_of(number):
    return {"grounded": number % 2, "clear": number % 5 + 1}


def reply(body):
    number = int(re.findall(r"answer (\d+)", body["messages"][-1]["content"])[-1])
    return json.dumps({name: {"reasoning": f"{name} {number}", "grade": g} for name, g in grades_of(number).items()})


@pytest.fixture
def answers():
    """Two versions' answers to 12 questions. Each answer's number tells its right grades."""
    rows = [
        (f"ticket-{i // 2}", ["birch", "cedar"][i % 2], f"question {i // 2}", f"answer {i}", ["first text", "second"])
        for i in range(24)
    ]
    return pl.DataFrame(rows, ["id", "system", "input", "output", "contexts"], orient="row")


@pytest.fixture
def llm(server):
    server.reply = reply
    return {"model": "m1", "base_url": server.url}


@pytest.fixture
def collection(write, answers):
    answers.write_ndjson(write("data/rag/answers.jsonl"))
    write("data/rag/collection.toml", TOML)
    keys = enumerate(answers.select("id", "system").rows())
    rows = (f"{q},{s},{name},{grade}" for i, (q, s) in keys for name, grade in grades_of(i).items())
    write("data/rag/human/ann.csv", "id,system,criterion,grade", *rows)
    return wb.load("rag")


def sent(body):
    return "\n".join(message["content"] for message in body["messages"])


def test_one_request_an_item_gives_a_label_for_each_criterion(answers, llm, server):
    labels = wb.judge(answers, criteria=RUBRIC, price=(1000, 0), **llm)
    assert len(server.bodies) == 24 and labels["cost"].sum() == pytest.approx(2.4)
    columns = ["query_id", "doc_id", "system", "criterion", "grade", "reasoning", "scale", "relevant_from"]
    assert labels.select(columns)[6:8].rows() == [
        ("ticket-1", "cedar", "cedar", "grounded", 1, "grounded 3", "0-1", None),
        ("ticket-1", "cedar", "cedar", "clear", 4, "clear 3", "1-5", 4),
    ]
    schema = server.bodies[0]["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["clear"]["properties"]["grade"]["enum"] == [1, 2, 3, 4, 5]
    board = wb.leaderboard(wb.scores(labels)).filter(measure="grounded")
    assert board.select("system", "value").rows() == [("cedar", 1), ("birch", 0)]


def test_the_judge_reads_the_texts_and_the_rubric_and_nothing_else(answers, llm, server):
    extras = {"Model Name": "big one", "trace_id": "abc-1", "human_label": "so-so", "grounded": "yes", "recall": "0.25"}
    extras |= {"comment": "plainly wrong", "clear_reason": "too long", "who": "birch", "correct": "PASS"}
    extras |= {"answer_relevancy": 0.5, "context_recall": "0.5", "output_tokens": 9}
    wb.judge(answers[0].with_columns(**{k: pl.lit(v) for k, v in extras.items()}), criteria=RUBRIC, **llm)
    system, user = (message["content"] for message in server.bodies[0]["messages"])
    assert user == (
        "<input>\nquestion 0\n</input>\n\n<output>\nanswer 0\n</output>\n\n"
        "<contexts>\n[1] first text\n\n[2] second\n</contexts>"
    )
    assert "Do the passages back it?\nGrades: 0 (no), 1 (yes)" in system and "Grades: 1-5" in system
    wb.judge(answers[0], criteria=RUBRIC, show=["output"], **llm)
    assert server.bodies[1]["messages"][1]["content"] == "<output>\nanswer 0\n</output>"


@pytest.mark.parametrize(
    "name", ["model_answer", "system_prompt", "Antwort", "reply", "comment", "source", "reference"]
)
def test_a_text_may_have_any_name(name):
    assert text_columns(pl.DataFrame({"query_id": "a b", name: "Paris", "seconds": 1.5})) == [name]


@pytest.mark.parametrize(
    "key",
    [
        {"id": 7},
        {"query_id": "q", "doc_id": None},
        {"query_id": "q", "system": "s", "turn": 2},
        {"query_id": "q", "system": "s", "part": "n1"},
        {"query_id": "q", "system_a": "s", "system_b": "t"},
    ],
)
def test_any_kind_of_item_keeps_its_key_through_saving(key, llm, collection):
    item = pl.DataFrame([key | {"text": "answer 3"}])
    wb.judge(item, collection, save=True, **llm)
    saved = wb.load("rag").labels.filter(judge="m1")
    assert saved["grade"].to_list() == [1, 4]
    for name, value in key.items():
        assert saved[{"id": "query_id", "system": "doc_id"}.get(name, name)][0] == (
            str(value) if name == "id" else value
        )


def test_a_table_needs_no_reshaping(llm, server):
    table = {"id": [7], "version": ["v2"], "answer": ["answer 3"], "contexts": [[{"doc_id": "d", "text": "Elm."}]]}
    labels = wb.judge(pl.DataFrame(table), criteria=RUBRIC | {"answer": RUBRIC["clear"]}, **llm)
    assert labels.select("query_id", "system", "grade").row(1) == ("7", "v2", 4)
    assert server.bodies[0]["messages"][1]["content"].startswith("<answer>\nanswer 3")


def test_a_trial_against_chosen_items_speaks_only_of_those(collection, llm):
    chosen = {"collection": mark_chosen(collection.labels), "items": collection.items, "criteria": RUBRIC}
    assert "chosen" in wb.try_prompts(**chosen, prompts="en", **llm)["note"][0]
    assert wb.try_prompts(**chosen, prompts="en", population="graded", **llm)["kappa"].to_list() == [1, 1]


def test_a_pair_gets_both_answers_from_the_collection(collection, llm, server):
    server.reply = lambda body: '{"better": "B"}'
    pair = pl.DataFrame({"query_id": "ticket-1", "system_a": "cedar", "system_b": "birch"})
    labels = wb.judge(pair, collection, criteria={"better": {"scale": "A/B/tie"}}, **llm)
    text = sent(server.bodies[0])
    assert "<output_a>\nanswer 3\n" in text and "<output_b>\nanswer 2\n" in text and text.count("question 1") == 1
    assert "cedar" not in text and labels.select("grade", "scale").row(0) == (1, "A/B/tie")


def test_passages_take_criteria_too(project, llm, server):
    sample = wb.load("sample")
    server.reply = lambda body: '{"grounded": 1, "clear": 2}'
    assert wb.judge(sample.labels.head(2), sample, criteria=RUBRIC, **llm).height == 4
    assert re.findall(r"<(\w+)>\n", sent(server.bodies[0])) == ["query", "passage"]
    assert sample.guidelines.strip() in sent(server.bodies[0])


def test_a_criterion_that_the_reply_lacks_fails_alone(answers, llm, server):
    server.reply = lambda body: '{"grounded": "yes", "clear": 9}' if "answer 0" in sent(body) else '{"clear": 2}'
    with pytest.warns(wb.DataWarning, match="lack 2 grades"):
        labels = wb.judge(answers.head(2), criteria=RUBRIC, **llm)
    assert labels.select("grade", "status").rows() == [
        (1, "answered"),
        (None, "failed"),
        (None, "failed"),
        (2, "answered"),
    ]
    assert "not on the scale" in labels["error"][1] and len(server.bodies) == 2


def test_a_prompt_of_ones_own_places_any_column_and_gets_the_rubric(answers, llm, server):
    items = answers[0].rename({"output": "the answer"}).with_columns(reference=pl.lit("gold"))
    for prompt in ("{the answer} {contexts} {reference} {system}", "Be strict.", "{criteria}\n{the answer}"):
        wb.judge(items, criteria=RUBRIC, prompt=prompt, **llm)
    placed, system, whole = ([message["content"] for message in body["messages"]] for body in server.bodies)
    assert placed[1] == "answer 0 [1] first text\n\n[2] second gold birch" and "easy to read" in placed[0]
    assert system[0].startswith("Be strict.") and "easy to read" in system[0] and "<the answer>" in system[1]
    assert len(whole) == 1 and whole[0].count("easy to read") == 1


def test_examples_and_several_completions(collection, llm, server):
    shots = collection.labels.filter(query_id="ticket-1", doc_id="cedar")
    labels = wb.judge(collection.items.head(1), collection, examples=shots, completions=2, **llm)
    _, asked, answered, _ = (message["content"] for message in server.bodies[0]["messages"])
    assert "answer 3" in asked and [one["grade"] for one in json.loads(answered).values()] == [1, 4]
    assert labels["grades"].to_list() == [[0, 0], [1, 1]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"criteria": {}}, "or criteria"),
        ({"logprobs": True}, "no criteria"),
        ({"result_regex": r"(\d)"}, "several criteria"),
        ({"show": ["outptu"]}, "The choices are: output"),
        ({"prompt": "my prompts/strict"}, "neither a file"),
        ({"prompt": "Grade {passage}."}, "the items have only"),
    ],
)
def test_what_cannot_work_is_refused_before_it_is_paid_for(answers, llm, server, options, message):
    with pytest.raises(wb.InputError, match=message):
        wb.judge(answers, **{"criteria": RUBRIC} | options, **llm)
    assert not server.bodies


def test_items_with_a_score_are_no_run_and_keep_how_they_were_picked(answers, llm):
    items = mix_in_random(answers.with_columns(query_id=pl.lit("q"), doc_id="output", score=0.5).drop("id"))
    labels = wb.judge(items, criteria=RUBRIC, depth=1, **llm).filter(criterion="clear")
    columns = ["doc_id", "system", "picked", "pool_size", "priority"]
    assert labels.select(columns).equals(items.select(columns))


def test_a_collection_is_all_that_is_needed_and_a_rewritten_answer_is_asked_again(collection, answers, llm, server):
    assert wb.judge("rag", save=True, **llm).height == 48
    assert wb.agreement(wb.load("rag").labels)["kappa"].to_list() == [1, 1]
    answers.with_columns(pl.col("output").replace("answer 0", "answer 100")).write_ndjson("data/rag/answers.jsonl")
    changed = wb.load("rag")
    assert changed.labels.filter(judge="m1").height == 46
    mine = changed.labels.filter(judge="m1")
    assert wb.judge(changed.items, changed, skip=mine, dry_run=True, **llm)["items"].item() == 1
    assert wb.judge(changed.items, changed, save=True, **llm).height == 48 and len(server.bodies) == 25
    assert wb.load("rag").labels.filter(judge="m1").height == 48
    assert "graded on grounded (0-1) and clear (1-5) with" in provenance(changed, "m1")


def test_an_item_is_skipped_only_if_it_has_every_criterion(collection, llm):
    assert wb.judge(collection.items, collection, skip=True, **llm).is_empty()
    assert wb.judge(collection.items, collection, skip=collection.labels[1:], **llm).height == 2


def test_a_label_of_an_answer_that_the_collection_lacks_gets_no_grade(collection, llm, server):
    labels = wb.judge(pl.DataFrame({"query_id": "ticket-1", "system": ["birch", "larch"]}), collection, **llm)
    assert labels["status"].to_list() == ["answered", "answered", "failed", "failed"] and len(server.bodies) == 1


def test_the_command_takes_a_collection_or_a_table(collection, llm, cli, write):
    flags = ["--model", "m1", "--base_url", llm["base_url"]]
    assert "Graded 48 of 48 labels" in cli("judge", "rag", *flags).err and "m1" in wb.load("rag").judges
    table = write("mine.csv", "id,version,input,output", "007,v2,why,answer 3")
    done = cli("judge", table, "--criteria", write("rubric.toml", TOML), "--output", "labels.csv", *flags)
    assert done.code == 0
    assert wb.read_labels("labels.csv").select("query_id", "doc_id", "criterion", "grade").rows() == [
        ("007", "v2", "grounded", 1),
        ("007", "v2", "clear", 4),
    ]
    assert "an input" in cli("judge", table, "--output", table, *flags).err


def test_a_trial_has_a_row_for_each_criterion(collection, llm, server):
    server.reply = lambda body: reply(body).replace(
        '"grade": 5', '"grade": 3' if "harsh" in sent(body) else '"grade": 5'
    )
    trials = wb.try_prompts(collection, {"plain": "en", "harsh": "Be harsh."}, price=(10, 50), **llm)
    assert len(server.bodies) == 24 and trials["cost_per_1000"].to_list() == pytest.approx([2] * 4)
    assert trials.select("prompt", "criterion", "n", pl.col("kappa") == 1).rows() == [
        ("plain", "grounded", 12, True),
        ("harsh", "grounded", 12, True),
        ("plain", "clear", 12, True),
        ("harsh", "clear", 12, False),
    ]
    view = wb.explore_prompts(trials, "harsh", "plain")
    assert view.selection.is_empty()
    view.choose("criterion", "clear")
    assert set(view.selection["reference"]) == {5} and "[2] second" in str(view.children[0].parts)
    assert len({dot.name for dot in wb.plot.agreement_cost(trials).data}) == 4
    wb.judge(collection, **llm)
    assert len(server.bodies) == 24 + 12


def test_the_stand_in_takes_a_rubric_and_is_one_server_on_any_port(collection):
    for _ in range(2):
        labels = wb.judge(collection, model="simulated", base_url=wb.simulated_llm(), save=True)
    assert labels["grade"].count() == 48


def test_a_saved_grade_of_a_part_counts_until_its_answer_changes(collection, answers, llm, write):
    write("data/rag/nuggets.csv", "id,system,part,nugget", "ticket-0,birch,n1,Elms grow tall.")
    data = wb.load("rag")
    wb.judge(data.items.drop_nulls("part"), data, save=True, **llm)
    assert wb.load("rag").labels.filter(judge="m1")["part"].to_list() == ["n1", "n1"]
    answers.with_columns(pl.col("output").replace("answer 0", "answer 100")).write_ndjson("data/rag/answers.jsonl")
    assert "m1" not in wb.load("rag").judges


def test_a_prompt_that_leaves_out_the_answer_says_so(answers, llm, server):
    server.reply = lambda body: '{"clear": 1}'
    with pytest.warns(wb.DataWarning, match="does not see output"):
        wb.judge(answers[0], criteria=RUBRIC, prompt="It is about {input}. Be strict.", **llm)
