import shutil

import polars as pl
import pytest

import workbench as wb


def cards(widget):
    widget._answer({"type": "open", "view": "v"})
    return widget._answer({"type": "fetch", "view": "v", "places": list(range(widget.items.height))})["cards"]


def grade(widget, grades):
    for place, value in enumerate(grades):
        message = {"type": "write", "view": "v", "stream": "s", "number": place + 1, "action": "grade", "seconds": 1}
        assert "problem" not in widget._answer(message | {"place": place, "grade": value})


def test_a_person_becomes_a_judge_of_dialogues_and_of_pairs(project):
    bench, before = wb.chat.load("sample"), wb.load("sample").labels
    author = bench.ratings.filter(judge="author-model")
    widget = wb.chat.rejudge(bench, author, annotator="me")
    shown = cards(widget)
    assert shown[0]["ids"] == ["1", "turn 1"] and shown[0]["others"] is None
    assert shown[3]["texts"][2] == "Now rewrite it for young children." and shown[0]["texts"][2] is None
    grade(widget, author["grade"])

    # This person always picks the answer of `careful`, on whichever side it is.
    widget = wb.chat.rejudge(bench, annotator="me", pairs=True)
    careful = set(bench.answers.filter(system="careful")["answer"])
    sides = widget.items.select(a=pl.col("system_a") == "careful", b=pl.col("system_b") == "careful").rows()
    for card, (a, b) in zip(cards(widget), sides, strict=True):
        assert not (a or b) or card["texts"][1 if a else 2] in careful
        assert "careful" not in card["ids"]
    assert {(True, False), (False, True)} <= set(sides)
    grade(widget, [0 if a else 1 if b else 2 for a, b in sides])

    after = wb.chat.load("sample")
    assert wb.agreement(after.ratings, against="me").filter(judge_b="author-model")["n", "kappa"].row(0) == (47, 1)
    assert wb.agreement(after.votes)["n"].to_list() == [48]
    board = wb.chat.leaderboard(wb.chat.scores(after.votes)).filter(judge="me")
    assert board["system", "wins", "losses"].row(0) == ("careful", 32, 0)
    assert wb.load("sample").labels.equals(before)
    assert len(wb.chat.rejudge(after, annotator="me", pairs=True)._open("v")["done"]) == 48


def test_answers_that_nobody_has_judged(bench):
    bench.give("model_answer/a.jsonl", {10: ["a1", "a2"], 11: ["a3", "a4"]})
    assert wb.chat.rejudge(bench.folder, annotator="me").items.height == 4
    with pytest.raises(wb.InputError, match="nothing to read"):
        wb.chat.rejudge(bench.folder, annotator="me", pairs=True)
    bench.give("model_answer/b.jsonl", {10: ["b1", "b2"]})
    assert wb.chat.rejudge(bench.folder, annotator="me", pairs=True).items["turn"].to_list() == [1, 2]


def test_a_persons_ratings_and_votes_are_exported_by_the_benchmarks_name(project, cli):
    shutil.copytree(project / "data/sample/chat", project / "data/pfmt/bench")
    grade(wb.chat.rejudge("pfmt", annotator="me"), [7, 10])
    grade(wb.chat.rejudge("pfmt", annotator="voter", pairs=True), [2])
    for judge, grades in (("me", [7, 10]), ("voter", [2])):
        outcome = cli("export", "pfmt", "--judge", judge)
        assert pl.read_csv(outcome.out.encode(), separator="\t")["grade"].to_list() == grades
        assert "Left out" not in outcome.err


def test_a_colleagues_grades_do_not_reorder_the_queue(project):
    before = wb.chat.rejudge("sample", annotator="me").items
    grade(wb.chat.rejudge("sample", before.reverse(), annotator="other"), [0, 0, 0])
    assert wb.chat.rejudge("sample", annotator="me").items.equals(before)
    assert not wb.chat.rejudge("sample", annotator="me", renew=True).items.equals(before)


def test_the_served_page_opens_a_benchmark(project):
    from workbench.widgets.rejudging.alone import show

    options = {"annotator": "me", "pairs": True, "sample": 5}
    widget = show(str(project), "sample", options, load="workbench.chat:load", rejudge="workbench.chat:rejudge")
    assert widget.items.height == 5 and widget.path == project / "human_annotations/sample-chat-pairs/me.jsonl"
