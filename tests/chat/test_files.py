"""This benchmark's files, as the core reads and uses them."""

import json

import polars as pl
import pytest

import workbench as wb
from workbench.chat.formats import fastchat


def test_a_cut_first_line_of_json_lines_is_named(write):
    with pytest.raises(wb.InputError, match="line 1: not valid JSON"):
        fastchat.read_questions(write("a.jsonl", '{"question_id": 1', '{"question_id": 2}'))


def test_a_chat_benchmark_goes_by_its_name(project, cli):
    assert cli("chat", "leaderboard", "sample").out == cli("chat", "leaderboard", "data/sample/chat").out != ""


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"question_id": true, "choices": []}', "line 1: question_id cannot be true. It must be a whole number or"),
        ('{"question_id": 1, "choices": []}', "line 1: choices cannot be .+ a list of objects, each with turns"),
        ('{"question_id": 1}', "line 1: there is no choices"),
    ],
)
def test_a_fault_in_an_answer_is_named(line, message, write):
    with pytest.raises(wb.InputError, match=f"a.jsonl, {message}"):
        fastchat.read_answer_lines(write("a.jsonl", line))


def test_the_functions_that_call_a_model_take_an_encoding(project, write):
    folder = write(
        "b/question.jsonl", '{"question_id": 1, "category": "数学", "turns": ["何"]}', encoding="cp932"
    ).parent
    write("b/model_answer/m.jsonl", '{"question_id": 1, "choices": [{"turns": ["はい"]}]}', encoding="cp932")
    assert wb.chat.answer(folder, model="m", encoding="cp932")["answer"].to_list() == ["はい"]
    plan = wb.chat.judge(folder, model="j", reference_categories=["数学"], dry_run=True, encoding="cp932")
    assert plan["calls"].item() == 1


def test_a_note_on_the_questions_comes_once(project, write):
    path = write("b/question.jsonl", '{"question_id": 1, "category": "café", "turns": ["a"]}', encoding="cp1252")
    with pytest.warns(wb.DataWarning, match="Windows-1252") as notes:
        wb.chat.load(path.parent)
    assert len(notes) == 1


@pytest.mark.parametrize("writer", ["write_ndjson", "write_json", "write_csv", "write_parquet"])
def test_a_table_of_battles_gives_a_leaderboard(writer, cli, tmp_path):
    sides = {"model_a": ["new", "base"] * 2, "model_b": ["base", "new"] * 2}
    winners = ["model_a", "model_b", "model_b", "tie (bothbad)"]
    getattr(pl.DataFrame({"question_id": range(4), **sides, "winner": winners}), writer)(tmp_path / "battles")
    rows = json.loads(cli("chat", "leaderboard", tmp_path / "battles", "--format", "json").out)
    assert {row["system"]: row["value"] for row in rows} == {"new": 0.625, "base": 0.375}
