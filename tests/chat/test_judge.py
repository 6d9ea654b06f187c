import json

import pandas as pd
import pytest

from tests.llm.server import completion, error

SINGLE, PAIR = "model_judgment/judge_single.jsonl", "model_judgment/judge_pair.jsonl"


def values(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def test_single_from_answers_to_leaderboard(bench, server):
    bench.answer("m3", "m8")
    assert bench.judge().code == 0 and len(server.bodies) == 24
    assert values(bench.board(), "judge", "system", "value", "judged") == [
        ("judge", "m8", 8, 12),
        ("judge", "m3", 3, 12),
    ]
    assert len(bench.board("--by", "category", "--by", "turn")) == 12
    # The original scripts read the file with pandas.
    table = pd.read_json(bench.folder / SINGLE, lines=True)
    assert table.groupby("model")["score"].mean().to_dict() == {"m3": 3, "m8": 8}
    assert table["question_id"].dtype.kind == "i" and {"user_prompt", "judgment", "turn", "tstamp"} <= set(table)


def test_both_pairwise_modes_from_answers_to_leaderboard(bench, server):
    bench.answer("m3", "m5", "m8")
    assert bench.judge("--mode", "pairwise-baseline", "--baseline-model", "m5").code == 0
    assert set(values(bench.read(PAIR), "model_1", "model_2", "g1_winner", "g2_winner")) == {
        ("m3", "m5", "model_2", "model_2"),
        ("m8", "m5", "model_1", "model_1"),
    }
    assert len(server.bodies) == 48
    # m5 against m8 has been played, as m8 against m5.
    assert bench.judge("--mode", "pairwise-all").code == 0 and len(server.bodies) == 72
    board = bench.board()
    assert values(board, "system", "value", "wins", "losses") == [
        ("m8", 1, 24, 0),
        ("m5", 0.5, 12, 12),
        ("m3", 0, 0, 24),
    ]
    assert board[0]["rating"] > board[1]["rating"] > board[2]["rating"]
    assert values(bench.board("--baseline-model", "m5"), "system", "value", "judged") == [("m8", 1, 12), ("m3", 0, 12)]


def test_a_judge_that_always_picks_the_first_gives_ties(bench, server):
    bench.answer("m3", "m8")
    server.reply = lambda body: "[[A]]"
    bench.judge("--mode", "pairwise-all")
    assert set(values(bench.read(PAIR), "g1_winner", "g2_winner")) == {("model_1", "model_2")}
    assert values(bench.board(), "value", "ties", "rating") == [(0.5, 12, 1000)] * 2


def test_a_rerun_adds_only_what_is_new_or_changed(bench, server, tmp_path):
    bench.answer("m3", "m5", "m8")
    bench.judge("--model-list", "m3", "m8")
    first = bench.read(SINGLE)
    assert bench.judge("--model-list", "m8,m3", "--history", tmp_path / "empty.sqlite").code == 0
    assert len(server.bodies) == 24 and bench.read(SINGLE) == first
    answers = bench.read("model_answer/m3.jsonl")
    answers[0]["choices"][0]["turns"][1] = "quality 9 now"
    bench.write("model_answer/m3.jsonl", answers)
    bench.judge()
    assert len(server.bodies) == 24 + 12 + 1
    assert values(bench.board(), "system", "value", "judged") == [("m8", 8, 12), ("m5", 5, 12), ("m3", 3.5, 12)]


def test_another_programs_judgments_stand_until_overwritten(bench, server):
    bench.answer("m3")
    theirs = {"question_id": 10, "model": "m3", "judge": ["judge", "single-v1"], "score": 7, "turn": 1}
    theirs["user_prompt"] = "Their wording: quality 3 for ask 0.1 {x}"
    bench.write(SINGLE, [theirs, theirs | {"turn": 2, "user_prompt": "About some older answer"}])
    done = bench.judge("--first-n", 1)
    assert "another prompt: 1 judgment" in done.err and values(bench.read(SINGLE), "score") == [(7,), (3,)]
    bench.judge("--first-n", 1, "--overwrite")
    assert values(bench.read(SINGLE), "score") == [(3,), (3,)]


@pytest.mark.parametrize("bad", ["No idea.", "[[11]]"])
def test_a_failure_is_counted_never_averaged_and_tried_again(bench, server, bad):
    bench.answer("m8")
    server.reply = lambda body: bad if "ask 0.2" in str(body) else bench.reply(body)
    assert bench.judge().code == 1
    assert values([r for r in bench.read(SINGLE) if r["score"] != 8], "score", "judgment") == [(-1, bad)]
    assert values(bench.board(), "value", "judged", "failed") == [(8, 11, 1)]
    server.reply, server.bodies = bench.reply, []
    assert bench.judge().code == 0 and len(server.bodies) == 1
    assert values(bench.board(), "value", "judged", "failed") == [(8, 12, 0)]


def test_one_failed_game_fails_its_pair(bench, server):
    bench.answer("m3", "m8")
    unfit = "<answer_a>\nquality 8 for ask 0.1"
    server.reply = lambda b: error(413, "Too long") if unfit in b["messages"][-1]["content"] else bench.reply(b)
    assert bench.judge("--mode", "pairwise-all").code == 1
    assert values(bench.read(PAIR)[:1], "g1_winner", "g2_winner", "g2_judgment") == [("model_2", "error", "$ERROR$")]
    assert values(bench.board(), "value", "judged", "failed") == [(1, 11, 1), (0, 11, 1)]


def test_references_go_to_their_categories_through_the_benchmarks_prompts(bench, server):
    bench.answer("m3")
    bench.give("reference_answer/any.jsonl", {10 + i: [f"ref {i}.1", f"ref {i}.2"] for i in range(6)})
    templates = {
        "single-v1": "{question}|{answer}",
        "single-v1-multi-turn": "{question_1}|{answer_1}|{question_2}|{answer_2}",
        "single-math-v1": "{{{ref_answer_1}}}|{answer}",
        "single-math-v1-multi-turn": "{ref_answer_1}|{ref_answer_2}|{answer_2}",
    }
    prompts = [{"name": name, "system_prompt": name, "prompt_template": text} for name, text in templates.items()]
    bench.write("../judge_prompts.jsonl", prompts)
    bench.judge("--first-n", 3, "--parallel", 1)
    assert [tuple(message["content"] for message in body["messages"]) for body in server.bodies[:5]] == [
        ("single-v1", "ask 0.1 {x}|quality 3 for ask 0.1 {x}"),
        ("single-v1-multi-turn", "ask 0.1 {x}|quality 3 for ask 0.1 {x}|ask 0.2|quality 3 for ask 0.2"),
        ("single-math-v1", "{ref 1.1}|quality 3 for ask 1.1 {x}"),
        ("single-math-v1-multi-turn", "ref 1.1|ref 1.2|quality 3 for ask 1.2"),
        ("single-math-v1", "{ref 2.1}|quality 3 for ask 2.1 {x}"),
    ]
    assert "lack pair-" in (bench.answer("m8") or bench.judge("--mode", "pairwise-all")).err
    prompts[0]["prompt_template"] = "{answer} {qestion}"
    bench.write("../judge_prompts.jsonl", prompts)
    done = bench.judge()
    assert done.code == 2 and "line 1: single-v1 can use" in done.err and "qestion" in done.err and not server.bodies


def test_a_japanese_benchmark_scores_zero_without_asking(bench, server):
    questions = [
        {"question_id": 0, "category": "writing", "turns": ["金利とは何ですか。", "例を挙げてください。"]},
        {"question_id": 1, "category": "translation", "turns": ["英訳して。", "戻して。"], "answer_lang": ["en", "ja"]},
        {"question_id": 2, "category": "writing", "turns": ["株とは何ですか。", "短くしてください。"]},
    ]
    bench.write("question.jsonl", questions)
    english = "The interest rate is the price of money."
    bench.give(
        "model_answer/m.jsonl",
        {0: ["金利はお金の値段です。", english], 1: [english] * 2, 2: [" \n", "会社の持分です。"]},
    )
    server.reply = lambda body: "点数: [[8.5]]"
    bench.judge()
    wrong, fine = (0, "Incorrect language"), (8.5, "点数: [[8.5]]")
    records = sorted(bench.read("model_judgment/judge_single/m.jsonl"), key=lambda r: (r["question_id"], r["turn"]))
    assert values(records, "score", "judgment") == [fine, wrong, fine, wrong, (0, "No answer"), fine]
    assert len(server.bodies) == 3 and "採点" in server.bodies[0]["messages"][0]["content"]
    bench.judge("--no-language-check")
    assert len(server.bodies) == 5 and values(bench.board("--aggregation", "mean"), "value") == [(8.5 * 5 / 6,)]


def test_dry_run_budget_and_batch(bench, server, monkeypatch):
    monkeypatch.setattr("tests.llm.server.asked", lambda body: None)
    bench.answer("m3")
    assert json.loads(bench.judge("--dry-run", "--format", "json").out)[0]["calls"] == 12
    assert not server.bodies and not (bench.folder / SINGLE).exists()
    # A reply costs $0.20, and may cost $0.30.
    assert bench.judge("--budget", 1, "--price", "0,10000", "--max-tokens", 30).code == 1
    assert len(server.bodies) == len(bench.read(SINGLE)) == 4
    assert bench.judge("--batch").code == 3
    server.end_batches()
    assert bench.judge("--batch").code == 0 and len(server.bodies) == 4
    assert values(bench.board(), "value", "judged") == [(3, 12)]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--model-list", "m4"], "no model with answers called 'm4'"),
        (["--mode", "pairwise-all"], "needs two models"),
        (["--mode", "pairwise-baseline"], "go together"),
        (["--question-begin", 81], "not ids"),
        (["m3"], "follows no option"),
    ],
)
def test_bad_flags(bench, flags, cause):
    bench.give("model_answer/m3.jsonl", {10: ["a", "b"]})
    done = bench.judge(*flags)
    assert done.code == 2 and cause in done.err


@pytest.mark.parametrize(("mode", "file"), [("single", SINGLE), ("pairwise-all", PAIR)])
def test_a_failure_never_replaces_a_judgment(bench, server, tmp_path, mode, file):
    bench.answer("m3", "m8")
    flags = ["--mode", mode, "--first-n", 1]
    bench.judge(*flags)
    before = bench.read(file)
    server.reply = lambda b: "[[A]]" if "<answer_a>\nquality 8" in b["messages"][-1]["content"] else error(500, "Oops")
    done = bench.judge(*flags, "--overwrite", "--history", tmp_path / "empty.sqlite")
    assert done.code == 1 and f"keeps {len(before)} earlier judgments" in done.err and "Wrote" not in done.err
    assert bench.read(file) == before


def test_the_budget_covers_all_the_runs_of_a_batch(bench, server, monkeypatch):
    monkeypatch.setattr("tests.llm.server.asked", lambda body: None)
    bench.answer("m3", "m8")
    server.reply = lambda body: completion(bench.reply(body), usage=(100, 20))
    # A reply costs $0.20, and may cost $0.30.
    flags = ["--batch", "--budget", 1.35, "--price", "0,10000", "--max-tokens", 30]
    for _ in range(5):
        done = bench.judge(*flags, "--model-list", "m3")
        server.end_batches()
    assert done.code == 1 and sum(map(len, server.submitted())) == len(bench.read(SINGLE)) == 6
    assert bench.judge(*flags, "--model-list", "m8").code == 3
