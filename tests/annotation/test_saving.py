import random

import polars as pl
import pytest

import workbench as wb
from tests.annotation.made_up import Hand, log_lines
from workbench.messages import collect_notes
from workbench.reading.formats.annotation_log import read_log

pytestmark = pytest.mark.usefixtures("trees")


def sit_down(annotator="rater", **options):
    return Hand(wb.rejudge("trees", "trees.tsv", annotator=annotator, **options))


def standing(hand):
    return dict(read_log(hand.widget.path).select("doc_id", "grade").rows())


def test_nothing_is_written_before_the_first_grade_and_then_the_judge_is_there(tmp_path):
    hand = sit_down()
    assert not (tmp_path / "human_annotations").exists()
    hand.grade(0, 2), hand.grade(1, 0), hand.grade(0, 1)
    collection = wb.load("trees")
    assert "rater" in collection.people
    mine = collection.labels.filter(judge="rater").sort("doc_id")
    assert mine.select("doc_id", "grade", "blind", "seconds").rows() == [("d0", 1, False, 1.5), ("d1", 0, True, 1.5)]


@pytest.mark.parametrize("seed", range(5))
def test_any_run_of_grades_undos_and_reopenings_leaves_what_a_plain_stack_would(seed):
    chance, history, hand = random.Random(seed), [], sit_down()
    for _ in range(50):
        place, act = chance.randrange(4), chance.choice(["grade", "grade", "undo", "note", "reopen"])
        if act == "grade":
            history.append((place, chance.randrange(4)))
            hand.grade(*history[-1])
        elif act == "undo" and history:
            hand.write("undo", history.pop()[0])
        elif act == "note":
            hand.write("note", place, note="hm")
        elif act == "reopen":
            hand = sit_down()
            assert hand.opened["undoable"] == [place for place, _ in history]
            assert set(hand.opened["done"]) == set(dict(history))
    assert standing(hand) == {f"d{place}": grade for place, grade in history}


def test_the_page_is_not_sent_other_grades_until_the_item_is_graded():
    hand = sit_down()
    assert hand.card(5)["others"] is None
    assert hand.write("note", 5, note="unsure")["states"][0]["others"] is None
    (state,) = hand.grade(5, 2)["states"]
    assert [(o["judge"], o["number"], o["name"], o["said"]) for o in state["others"]] == [
        ("model", "3", "Perfect", "Reason 5."),
        ("strict", "1", "Related", None),
    ]


def test_a_grade_is_blind_only_if_the_others_cannot_have_been_seen():
    hand = sit_down()
    hand.grade(0, 1), hand.write("undo", 0), hand.grade(1, 1), hand.grade(1, 2), hand.write("undo", 1)
    sit_down().grade(0, 1)
    sit_down(blind=False).grade(2, 1)
    assert dict(read_log(hand.widget.path).select("doc_id", "blind").rows()) == {"d0": False, "d1": True, "d2": False}


def test_adjudication_shows_ones_own_earlier_grade_and_asks_again():
    sit_down().grade(5, 0)
    with collect_notes() as notes:
        hand = sit_down(adjudicate=True)
    assert "adjudicate under another name" in notes[0]
    assert hand.opened["done"] == []
    assert [other["judge"] for other in hand.card(5)["others"]] == ["model", "strict", "rater"]
    hand.grade(5, 2)
    assert sit_down(adjudicate=True).opened["done"] == [5]


def test_a_write_sent_twice_is_taken_once_and_one_after_a_gap_waits():
    hand = sit_down()
    assert [hand.grade(n, 1, number=n)["upto"] for n in (1, 1, 3, 2, 3)] == [1, 1, 1, 2, 3]
    assert [line["doc_id"] for line in log_lines(hand.widget.path)] == ["d1", "d2", "d3"]


def test_no_write_behind_a_failed_one_is_taken(tmp_path):
    hand = sit_down()
    (tmp_path / "human_annotations").write_text("in the way")
    assert hand.grade(0, 1)["problem"]
    (tmp_path / "human_annotations").unlink()
    assert hand.grade(1, 1)["upto"] == hand.grade(0, 1, number=1)["upto"] == 0
    assert hand.grade(0, 1, stream="second", number=1)["upto"] == 1
    assert standing(hand) == {"d0": 1}


def test_a_log_that_git_replaces_is_read_anew():
    hand = sit_down()
    hand.grade(0, 1)
    earlier = hand.widget.path.read_bytes()
    hand.grade(1, 1)
    hand.widget.path.write_bytes(earlier)
    assert {state["place"]: state["grade"] for state in hand.grade(2, 3)["states"]} == {0: 1, 1: None, 2: 3}


def test_a_judge_keeps_one_scale():
    early = sit_down()
    sit_down(scale="1-10").grade(0, 10)
    assert "scale 1-10" in early.grade(1, 0)["problem"]
    with pytest.raises(wb.InputError, match="holds grades on the scale 1-10"):
        sit_down(scale="0-3")
    sit_down().grade(1, 9)
    assert standing(early) == {"d0": 10, "d1": 9}


def test_without_a_declared_scale_the_grades_in_use_are_offered_and_that_is_said(trees):
    (trees / "collection.toml").write_text('reference = "strict"\n[judges.model]\nscale = "0-5"\n')
    with collect_notes() as notes:
        sit_down().grade(0, 3)
    assert notes == ["trees declares no scale, so 0-3 is on offer. Give scale= or --scale for another."]


def test_a_name_that_would_spoil_another_judge_or_file_is_refused(write):
    write("human_annotations/trees/export.jsonl", '{"query_id": "t0", "doc_id": "d0", "grade": 1}')
    sit_down().grade(0, 1)
    for name, why in [("strict", "already has a judge"), ("export", "not an annotation log"), ("Rater", "Use rater")]:
        with pytest.raises(wb.InputError, match=why):
            sit_down(name)


@pytest.mark.parametrize(
    ("key", "scale"),
    [({"doc_id": "elm-7b"}, "1-10"), ({"system_a": "elm-7b", "system_b": "fir-7b"}, "A/B/tie")],
)
def test_dialogues_and_pairs_are_graded_turn_by_turn_and_load_back(key, scale):
    items = pl.DataFrame({"query_id": 81, **key, "turn": [1, 2], "question": "Why?", "answer": ["So.", "No."]})
    votes = items.select("query_id", *key, "turn", judge=pl.lit("model"), grade=pl.col("turn"), scale=pl.lit(scale))
    hand = Hand(wb.rejudge("trees", items, annotator="rater", labels=votes, scale=scale))
    assert hand.card(1)["ids"] == ["81", "turn 2"]
    assert hand.grade(1, 2)["states"][0]["others"][0]["grade"] == 2
    hand.grade(0, 1)
    assert hand.send("kappa")["rows"] == [{"judge": "model", "n": 2, "kappa": 1}]
    mine = wb.load("trees").labels.filter(judge="rater")
    assert mine.select(*key, "turn", "grade", "scale").rows() == [(*key.values(), n, n, scale) for n in (2, 1)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["trees", "--annotator", "../up"], "cannot be an annotator's name"),
        (["trees", "--annotator", "rater", "--plan", "absent.tsv"], "absent.tsv"),
        (["bushes", "--annotator", "rater"], "no collection"),
    ],
)
def test_the_command_stops_on_bad_input_before_it_serves(cli, arguments, message):
    outcome = cli("rejudge", *arguments, "--no-browser")
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err


def test_a_queue_grows_once_for_each_time_it_runs_low(trees):
    every = wb.rejudge("trees", "trees.tsv", annotator="rater").items
    widget, told = wb.rejudge("trees", every[:4], annotator="rater"), []
    widget.follow(lambda: every.slice(widget.items.height, 4), lambda: told.append(True), "live")
    hand = Hand(widget)
    assert [hand.send("more", total=4)["total"] for _ in range(2)] == [8, 8]
    assert not told and hand.card(5)["texts"][1].startswith("Passage 5")
    assert [other["grade"] for other in hand.grade(5, 2)["states"][0]["others"]] == [3, 1]
    assert told and widget.labels().select("doc_id", "grade").rows() == [("d5", 2)]
