import polars as pl
import pytest

import workbench as wb
from tests.made import random_labels
from workbench.frames import as_labels, as_rubric
from workbench.items import drop_outdated, hash_texts, mix_in_random


@pytest.mark.parametrize("size", [0, 1, 2, 3, 50])
def test_a_mixed_queue_has_each_item_once_and_keeps_the_order_of_the_chosen(size):
    items = pl.DataFrame({"place": range(size)})
    queue = mix_in_random(items, seed=size)
    chosen = queue.filter(picked="chosen")["place"]
    assert queue["place"].sort().to_list() == list(range(size))
    assert chosen.is_sorted() and len(chosen) == size - size // 3
    for place, priority in queue.filter(picked="drawn").select("place", "priority").rows():
        assert priority == (chosen < place).sum()


def test_a_grade_lasts_as_long_as_the_texts_that_were_read():
    items = pl.DataFrame(
        {"query_id": list("abcd"), "answer": ["Elm.", "Fir\ntree", "Oak.", "Yew."], "contexts": [["x", "y"]] * 4}
    )
    labels = items.select("query_id", hash_texts(items, ["answer", "contexts"]), judge=pl.lit("me"), grade=1.0)
    now = items.with_columns(
        answer=pl.Series(["garbage", "Fir\r\ntree", "Oak.", "Yew."]),
        contexts=pl.Series([["x", "y"], ["x", "y"], ["x"], ["x", "y"]]),
        unread=pl.lit("new"),
    )
    assert drop_outdated(labels, now)["query_id"].to_list() == ["b", "d"]


def test_labels_of_two_criteria_are_no_duplicates():
    labels = pl.DataFrame({"judge": "a", "query_id": "q", "criterion": ["x", "y"], "grade": 1})
    assert as_labels(labels).height == 2


@pytest.mark.parametrize("values", [(0, 1 / 3, 2 / 3, 1), (0, 1e-7), (0, 1234567.5), (1000000, 1000001)])
def test_a_scale_survives_being_stored_as_text(values):
    assert wb.Scale.parse(str(wb.Scale(values))) == wb.Scale(values)


@pytest.mark.parametrize("criteria", [["a"], {"a": "0-1"}, {"a": {"guidelines": "?"}}, {"a": {"scale": "0-1", "x": 1}}])
def test_a_malformed_rubric_is_refused(criteria):
    with pytest.raises(wb.InputError, match="criteri"):
        as_rubric(criteria)


def test_a_split_of_the_topics_is_no_part_of_an_answer():
    labels = random_labels(0, judges=2, missing=0)
    split = wb.split_topics(labels.filter(judge="j0")).filter(part="tune")
    assert wb.agreement(pl.concat([split, labels.filter(judge="j1")], how="diagonal"))["n"][0] == split.height
