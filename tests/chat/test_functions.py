"""`wb.chat.answer` and `wb.chat.judge`, and the names of the files that they write."""

import sys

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
