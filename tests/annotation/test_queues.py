import shutil
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import workbench as wb
from tests.annotation.made_up import Hand
from workbench.messages import collect_notes
from workbench.widgets.rejudging.keys import grade_keys

pytestmark = pytest.mark.usefixtures("trees")


def queue(*items, **options):
    return wb.rejudge("trees", *items, annotator="rater", **options).items["doc_id"].to_list()


def test_the_most_disputed_item_is_first_and_all_the_rest_follow():
    assert queue()[0] == "d5"
    assert sorted(queue()) == sorted(f"d{n}" for n in range(12))


def test_one_judge_still_makes_a_queue_and_none_queues_the_runs(trees):
    (trees / "model.jsonl").unlink()
    assert len(queue()) == 12
    (trees / "strict.qrels").unlink()
    assert queue(renew=True) == ["d0", "d4", "d5"]


def test_a_confusion_cell():
    assert queue(cell={"strict": 1, "model": 3}) == ["d5"]
    assert sorted(queue(cell={"strict": 1, "model": 1})) == ["d1", "d9"]


def test_unjudged_at_a_depth():
    assert queue(unjudged=2) == ["d4"]
    assert queue(unjudged=3) == ["d4", "d5"]


def test_a_sample_depends_on_its_seed_alone_and_grows_at_its_end():
    items = wb.load("trees").labels.select("query_id", "doc_id")
    assert queue(items, sample=5, seed=1) == queue(items.reverse(), sample=8, seed=1)[:5] == queue(sample=5, seed=1)
    assert queue(sample=5, seed=1) != queue(sample=5, seed=2)
    assert len(set(queue(sample=99))) == 12


@pytest.mark.parametrize("options", [{}, {"unjudged": 3}, {"sample": 6}])
def test_ones_own_grades_do_not_change_the_queue(options):
    before = queue(**options)
    Hand(wb.rejudge("trees", annotator="rater", **options)).grade(1, 3)
    assert queue(**options) == before
    assert Hand(wb.rejudge("trees", annotator="rater", **options)).opened["done"] == [1]


@pytest.mark.parametrize("options", [{}, {"unjudged": 3}, {"sample": 6}, {"cell": {"strict": 1, "model": 1}}])
def test_nobody_elses_grades_change_a_queue_that_was_opened(trees, options):
    before = queue(**options)
    items = pl.DataFrame({"query_id": ["t0", "t0", "t2", "t1"], "doc_id": ["d4", "d9", "d8", "d0"]})
    other = Hand(wb.rejudge("trees", items, annotator="other"))
    for place in range(4):
        other.grade(place, 3)
    (trees / "strict.qrels").write_text((trees / "strict.qrels").read_text().replace("d1 1", "d1 3"))
    assert queue(**options) == before != queue(**options, renew=True)
    assert "left out" not in wb.load("trees").files["kind"]


def test_new_items_are_told_of_and_join_a_queue_once_it_is_done(trees):
    hand = Hand(wb.rejudge("trees", annotator="rater", unjudged=2))
    (trees / "runs/two.run").write_text("t0 Q0 d7 1 3.0 two\n")
    with collect_notes() as notes:
        assert queue(unjudged=2) == ["d4"]
    assert "without 1 item that came since" in notes[0]
    hand.grade(0, 1)
    assert queue(unjudged=2) == ["d4", "d7"]


def test_with_no_labels_a_colleagues_first_grades_leave_the_same_sample_for_the_next_person(trees):
    (trees / "model.jsonl").unlink(), (trees / "strict.qrels").unlink()
    first = wb.rejudge("trees", annotator="first", sample=2, seed=1)
    Hand(first).grade(0, 1)
    assert queue(sample=2, seed=1) == first.items["doc_id"].to_list()


def test_version_1_of_a_kept_queue_opens(tmp_path):
    fixture = Path(__file__).parent.parent / "fixtures/queue-v1"
    shutil.copytree(fixture, tmp_path / "human_annotations/trees/queues")
    assert queue() == ["d9", "d1", "d5"]


def test_a_folder_named_from_beside_it_still_opens_after_its_queue_is_kept(trees, tmp_path):
    trees.rename(tmp_path / "trees")
    assert queue() == queue()


def test_a_scale_with_names_leaves_other_judges_on_their_own(trees):
    def others(scale):
        hand = Hand(wb.rejudge("trees", "trees.tsv", annotator="rater", scale=scale, blind=False))
        return {other["judge"]: (other["number"], other["name"], other["scale"]) for other in hand.card(5)["others"]}

    expected = {"model": ("3", "Perfect", "0-3"), "strict": ("1", "Related", "0-3")}
    assert others("0=No,1=Yes") == others("0=Bad,1=Poor,2=Fair,3=Good") == expected
    (trees / "collection.toml").unlink()
    (trees / "sheet.csv").write_text("query_id,doc_id,grade\nt1,d5,Good\nt1,d4,Bad\n")
    (trees / "words.qrels").write_text("t1 0 d5 Good\n")
    assert others("0=Bad,1=Good")["words"] == ("1", "Good", "0-1")
    (trees / "words.qrels").unlink()
    assert others("0=Bad,1=Good") == {
        "model": ("3", "", None),
        "strict": ("1", "", None),
        "sheet": ("1", "Good", "0-1"),
    }


@pytest.mark.parametrize("key", [{"doc_id": "elm-7b"}, {"doc_id": "elm-fir", "system_a": "elm", "system_b": "fir"}])
def test_a_blind_answer_beside_a_passage_does_not_name_its_system(key):
    items = pl.DataFrame({"query_id": "t0", **key, "passage": "Given.", "answer_a": "So.", "answer_b": "No."})
    hand = Hand(wb.rejudge("trees", items, annotator="rater"))
    assert "elm" not in str(hand.card(0))
    assert key["doc_id"] in hand.grade(0, 1)["states"][0]["ids"]


def test_a_plan_keeps_its_order_and_tells_of_what_has_no_text(write):
    rows = ["t2\td9\t0.5", "t0\t007\t0.5", "t0\td1\t0.25", "t2\td9\t0.5"]
    with collect_notes() as notes:
        assert queue(write("plan.tsv", "query_id\tdoc_id\tprobability", *rows)) == ["d9", "d1"]
    assert notes == ["Left out of the queue, for want of passage text: 1 item."]
    assert queue(write("bare.tsv", "t2\td9", "t0\td1")) == ["d9", "d1"]


def test_a_bad_plan_names_its_line(write):
    with pytest.raises(wb.InputError, match=r"plan\.tsv, line 3: the doc_id is empty"):
        queue(write("plan.tsv", "query_id\tdoc_id\tprobability", "t0\td1\t1", "t0\t\t1"))


def test_a_frame_may_be_pandas_and_bring_its_own_texts():
    items = pd.DataFrame({"query_id": ["t0", "t0"], "doc_id": [7, 8], "passage": ["Seven", "Eight"]})
    widget = wb.rejudge("trees", items, annotator="rater")
    assert Hand(widget).card(1)["texts"] == ["which trees keep their leaves", "Eight"]
    assert widget.items["doc_id"].to_list() == ["7", "8"]


def test_an_answer_with_its_own_question_is_not_shown_under_the_collections_query():
    items = pl.LazyFrame({"query_id": ["t0"], "system": "elm", "question": "Why?", "answer": "So."})
    assert Hand(wb.rejudge("trees", items, annotator="rater")).card(0)["texts"] == ["Why?", "So."]


def test_only_texts_are_shown_unless_more_is_asked_for():
    items = wb.load("trees").labels.filter(judge="model")
    assert len(Hand(wb.rejudge("trees", items, annotator="rater")).card(0)["texts"]) == 2
    shown = wb.rejudge("trees", items, annotator="rater", show=["passage", "reasoning"])
    assert Hand(shown).card(0)["texts"] == ["Passage 0 is about a tree and its leaves.", "Reason 0."]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cell": {"strict": 0, "model": 3}}, "queue is empty"),
        ({"cell": {"strikt": 0}}, "no judge 'strikt'"),
        ({"cell": (0, 3)}, "each judge's grade"),
        ({"cell": {"strict": 0}, "unjudged": 3}, "only one"),
        ({"sample": 0}, "1 or more"),
        ({"sample": 2, "seed": 1.5}, "seed must be a whole number"),
        ({"show": ["pasage"]}, "no column 'pasage'"),
        ({"items": [1]}, "not a list"),
        ({"items": pl.DataFrame({"query_id": ["t0"], "picked": "yes"})}, "must be drawn or chosen"),
        ({"items": pl.DataFrame({"query_id": ["t0"], "doc_id": "x"})}, "no passage text"),
        ({"items": pl.DataFrame({"query_id": "t0", "doc_id": "x", "answer": ["a", "b"]})}, "two different texts"),
    ],
)
def test_bad_options_say_what_is_wrong(options, message):
    with pytest.raises(wb.InputError, match=message):
        queue(**options)


@pytest.mark.parametrize(
    ("scale", "keys"),
    [("0-1", "01"), ("1-10", "1234567890"), ("0-10", "0123456789x"), ("-1-2", "q012"), ("yes/no", "12"), ("0-100", "")],
)
def test_a_digit_never_gives_another_number(scale, keys):
    assert "".join(key for button in grade_keys(wb.Scale.parse(scale)) for key in button["keys"]) == keys


def test_a_real_collection_given_by_path_logs_under_the_project(datasets, tmp_path):
    widget = wb.rejudge(datasets / "trec-dl-2019", annotator="rater", sample=3)
    Hand(widget).grade(0, 3)
    assert widget.path == tmp_path / "human_annotations" / "trec-dl-2019" / "rater.jsonl"
    mine = wb.load(datasets / "trec-dl-2019").labels.filter(judge="rater")
    assert mine.select("doc_id", "grade").rows() == [(widget.items["doc_id"][0], 3)]
