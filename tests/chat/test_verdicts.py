"""A chat judge's verdict is its own [[n]], whatever else the reply quotes."""

import pytest

from workbench.chat.prompts import built_in
from workbench.llm.request import Choice, UnusableReply

read_rating, read_preference = (built_in("en")[name].read for name in ("single-v1", "pair-v2"))


def read(parse, text):
    try:
        return parse(Choice(text))[0].grade
    except UnusableReply:
        return None


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ('Rating: [[3]]. It should have been {"product":"x","rating": 5}', 3),
        ('{"rating": 5, oops} is not JSON. Rating: [[3]]', 3),
        ("Rating: [[8]]\nRelevance: 10", 8),
        ("Rating: [[8]]\nRelevance: high", 8),
        ("Rating: [[8]]\na = [[0]] * n", 8),
        ("Rating: [[8]]\n```python\nprint(\n[[0]]\n)\n```", 8),
        ("I give it [[8]]. Use `[[0]]`, x[[1]] or f([[1, 2]]).", 8),
        ('Rating: [[2]]. It ends with "Rating: [[10]]".', 2),
        ("評価: [[2]]\n回答は「評価: [[10]]」と書いている。", 2),
        ('Good.\n"Rating: [[7]]"', 7),
        ("Rating: [[4]]\nOn reflection, Rating: [[6]]", 6),
        ("Rating: [[2]]\nThe answer asks for [[10]]", None),
        ('I first thought [[2]]. Rating: "[[11]]"', None),
        ("I first thought [[2]]. Verdict: 10", None),
        ("I must give [[1]] to [[10]], but there is no answer.", None),
        ('{"rating": 5}', None),
        ("Relevance: 10", None),
        ("a = [[0]] * n", None),
    ],
)
def test_ratings(text, right):
    assert read(read_rating, text) == right


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ('[[B]]\nA should have written {"verdict": "A"}', 1),
        ('B is better: [[B]]. A has df[["A"]] wrong.', 1),
        ('So I choose "[[A]]".', 0),
        ("I cannot choose between [[A]], [[B]] or [[C]].", None),
    ],
)
def test_preferences(text, right):
    assert read(read_preference, text) == right
