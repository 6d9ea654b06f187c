"""`wb.chat.answer` and `wb.chat.judge`, and the names of the files that they write."""

import re
import sys

import polars as pl
import pytest

import workbench as wb


def test_answer_and_judge_return_what_they_store(bench):
    options = {"base_url": bench.server.url, "first_n": 2}
    for model in ("m3", "m7"):
        answers = wb.chat.answer(bench.folder, model=model, **options)
    stored = wb.chat.load(bench.folder).answers.filter(system="m7")
    assert answers.drop("status", "error").equals(stored) and answers["status"].to_list() == ["answered"] * 4
    assert wb.chat.answer(bench.folder, model="m7", **options)["status"].to_list() == ["cached"] * 4
    options |= {"model": "judge", "prompts": "en"}
    ratings = wb.chat.judge(bench.folder, **options)
    assert wb.chat.leaderboard(wb.chat.scores(ratings)).select("system", "value").rows() == [("m7", 7), ("m3", 3)]
    assert set(wb.chat.judge(bench.folder, **options)["status"]) == {"cached"}
    votes = wb.chat.judge(bench.folder, mode="pairwise-all", **options)
    assert votes.select("system_b", "grade", "status").rows() == [("m7", 1, "answered")] * 4


def test_what_the_budget_does_not_cover_has_a_row_with_no_answer(bench):
    with pytest.warns(wb.DataWarning, match="does not cover"):
        rows = wb.chat.answer(bench.folder, model="m3", base_url=bench.server.url, budget=0, price=(1, 1))
    assert rows.select("answer", "status").rows() == [(None, "unasked")] * 12


def test_file_names_suit_windows(bench):
    bench.run("answer", "--model", "m3", "--model-id", "llama3:8b")
    assert bench.judge("--model-list", "llama3:8b").code == 0
    assert [path.name for path in (bench.folder / "model_answer").glob("[!.]*")] == ["llama3_8b.jsonl"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot hold such files")
def test_files_under_the_first_releases_names_are_used(bench):
    bench.give("model_answer/llama3:8b.jsonl", {10: ["quality 3 a", "quality 3 b"]})
    judged = {"question_id": 10, "model": "llama3:8b", "judge": ["j:1"], "score": 4}
    bench.write("model_judgment/j:1_single.jsonl", [judged | {"turn": turn} for turn in (1, 2)])
    options = {"base_url": bench.server.url, "first_n": 1}
    assert wb.chat.answer(bench.folder, model="llama3:8b", **options)["answer"][0] == "quality 3 a"
    ratings = wb.chat.judge(bench.folder, model="j:1", systems=["llama3:8b"], prompts="en", **options)
    assert ratings["grade"].to_list() == [4, 4] and not bench.server.bodies


def test_another_models_answers_are_not_taken_over(bench, tmp_path):
    options = {"base_url": bench.server.url, "first_n": 1, "output": tmp_path / "answers.jsonl"}
    wb.chat.answer(bench.folder, model="m3", **options)
    before = options["output"].read_bytes()
    with pytest.raises(wb.InputError, match="holds answers of m3"):
        wb.chat.answer(bench.folder, model="m7", num_choices=2, **options)
    assert options["output"].read_bytes() == before


def test_dialogues_are_items_for_the_core(project, server):
    bench, llm = wb.chat.load("sample"), {"model": "m", "base_url": server.url}
    items, pairs = wb.chat.items(bench), wb.chat.items(bench, pairs=True)
    assert (items.height, pairs.height) == (48, 48)
    assert bench.votes.join(pairs, on=["query_id", "turn", "system_a", "system_b"], how="anti").is_empty()
    server.reply = lambda body: '{"good": 7}'
    rubric = {"good": {"scale": "0-10"}}
    labels = wb.judge(items.head(2), criteria=rubric, parallel=1, **llm)
    assert labels.select("query_id", "turn", "system").equals(items.head(2).select("query_id", "turn", "system"))
    tags = [re.findall(r"<(\w+)>\n", body["messages"][1]["content"]) for body in server.bodies]
    assert tags == [["question_1", "answer_1"], ["question_1", "answer_1", "question_2", "answer_2"]]
    trials = wb.try_prompts(bench.ratings, "en", items=items, criteria=rubric, against="author-model", **llm)
    graded = trials["labels"][0].struct.unnest()
    assert trials["n"].item() == graded.height > 20 and "reference_text" in graded.columns


@pytest.mark.parametrize(("mode", "part"), [("single", "ratings"), ("pairwise-all", "votes")])
def test_a_judgment_of_a_rewritten_answer_stops_counting(bench, cli, mode, part):
    bench.answer("m3", "m8")
    bench.judge("--mode", mode, "--first-n", 1)
    before = getattr(wb.chat.load(bench.folder), part)
    bench.give("model_answer/m3.jsonl", {10: ["quality 3 for ask 0.1 {x}", "quality 1 garbage"]})
    with pytest.warns(wb.DataWarning, match="Left out 1 judgment"):
        assert getattr(wb.chat.load(bench.folder), part).height == before.height - 1
    board = cli("chat", "leaderboard", bench.folder, "--mode", mode, "--format", "tsv").out
    judged = pl.read_csv(board.encode(), separator="\t")["judged"].sum()
    assert judged == (before.height - 1) * (2 if part == "votes" else 1)
    bench.judge("--mode", mode, "--first-n", 1)
    assert getattr(wb.chat.load(bench.folder), part).height == before.height


def test_spaces_around_a_name_and_a_number_in_quotes(bench):
    line = {"question_id": 10, "model": "careful", "judge": ["j", "single-v1"], "score": 7, "turn": 1}
    path = bench.write("j.jsonl", [line, line | {"model": " careful ", "judge": "j ", "turn": "2", "score": " 8.5"}])
    rows = wb.chat.read_judgments(path).select("judge", "doc_id", "turn", "grade").rows()
    assert rows == [("j", "careful", 1, 7), ("j", "careful", 2, 8.5)]
