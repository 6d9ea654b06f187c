"""This benchmark's files, as the core reads and uses them."""

import json
from pathlib import Path

import polars as pl
import pytest

import workbench as wb
from workbench.qa import squad
from workbench.qa.scoring import tokens

CASES = Path(__file__).parent / "cases"


def test_cut_emoji_become_question_marks_and_whole_ones_stay(write):
    path = write("a.json", r'{"q\ud83c": "\ud83c\udf33 \\ud83c \udf33"}')
    assert squad.read_predictions(path).rows() == [("q?", "🌳 \\ud83c ?")]


@pytest.mark.parametrize(
    ("dataset", "language", "exact_match", "f1"),
    [
        ("squad2-unanswerable/dev.json", ["en"], 50, 61.111111),
        ("squad-rows/validation.jsonl", ["en"], 25, 58.333333),
        ("xquad-russian/xquad.ru.json", [], 50, 66.666667),
    ],
)
def test_other_forms_of_a_dataset(dataset, language, exact_match, f1, cli):
    done = cli("qa", CASES / dataset, (CASES / dataset).with_name("predictions.json"), *language)
    assert json.loads(done.out) == pytest.approx({"exact_match": exact_match, "f1": f1})


def test_rows_may_be_parquet_and_have_no_answer(tmp_path):
    answers = [{"text": ["elm", "an elm"], "answer_start": [0, 4]}, {"text": [], "answer_start": []}]
    pl.DataFrame({"id": ["a", "b"], "question": ["Which?", "Why?"], "answers": answers}).write_parquet(tmp_path / "a")
    assert squad.read_questions(tmp_path / "a").rows() == [
        ("a", "Which?", "", ["elm", "an elm"]),
        ("b", "Why?", "", [""]),
    ]


def test_languages_that_only_xquad_has_lose_only_ascii_punctuation():
    assert [tokens("«The мост», 1905.", language) for language in ("ru", "de")] == [
        ["«", "мост»", "1905"],
        ["the", "мост", "1905"],
    ]


def test_a_dataset_that_is_not_there_is_not_said_to_lack_predictions(project):
    with pytest.raises(wb.InputError, match="There is no dataset, file or folder 'xquad'"):
        wb.qa.load("xquad")
