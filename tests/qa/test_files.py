"""This benchmark's files, as the core reads and uses them."""

import json
from pathlib import Path

import pytest

import workbench as wb
from workbench.qa import squad


def test_cut_emoji_become_question_marks_and_whole_ones_stay(write):
    path = write("a.json", r'{"q\ud83c": "\ud83c\udf33 \\ud83c \udf33"}')
    assert squad.read_predictions(path).rows() == [("q?", "🌳 \\ud83c ?")]


def test_only_an_empty_prediction_is_right_for_an_unanswerable_question(cli):
    folder = Path(__file__).parent / "squad2-unanswerable"
    done = cli("qa", folder / "dev.json", folder / "predictions.json", "en")
    assert json.loads(done.out) == pytest.approx({"exact_match": 50, "f1": 61.111111})


def test_a_dataset_that_is_not_there_is_not_said_to_lack_predictions(project):
    with pytest.raises(wb.InputError, match="There is no dataset, file or folder 'xquad'"):
        wb.qa.load("xquad")
