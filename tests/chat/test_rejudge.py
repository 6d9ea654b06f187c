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
    from workbench.widgets.rejudging.session import fill_page

    widget = fill_page(str(project), "workbench:rejudge", "chat-pairs:sample", {"annotator": "me", "sample": 5}, None)
    assert widget.items.height == 5 and widget.path == project / "human_annotations/sample-chat-pairs/me.jsonl"


def test_the_default_queue_is_mixed_and_a_rating_keeps_how_it_was_picked(project):
    widget = wb.chat.rejudge("sample", annotator="me")
    grade(widget, [3, 4, 5])
    mine = wb.chat.load("sample").ratings.filter(judge="me")
    assert mine.select("picked", "pool_size").rows() == [("chosen", 48), ("chosen", 48), ("drawn", 48)]


@pytest.mark.parametrize("pairs", [False, True])
def test_a_rewritten_answer_loses_a_persons_grade_and_is_offered_again(bench, pairs):
    bench.give("model_answer/a.jsonl", {10: ["first a", "second a"]})
    bench.give("model_answer/b.jsonl", {10: ["first b", "second b"]})
    widget = wb.chat.rejudge(bench.folder, annotator="me", pairs=pairs)
    grade(widget, [1] * widget.items.height)
    bench.give("model_answer/a.jsonl", {10: ["first a", "garbage"]})
    after = wb.chat.load(bench.folder)
    assert sorted((after.votes if pairs else after.ratings)["turn"]) == ([1] if pairs else [1, 1, 2])
    assert len(wb.chat.rejudge(after, annotator="me", pairs=pairs)._open("v")["done"]) == widget.items.height - 1


@pytest.mark.parametrize("name", ["chat:sample", "chat-pairs:sample"])
def test_a_campaign_and_the_confusion_explorer_on_dialogues(project, cli, name):
    assert cli("campaign", "create", name, "round", "--annotators", "ann,bo", "--sample", 6).code == 0
    for annotator, grades in (("ann", [0, 1, 2] * 2), ("bo", [0, 1, 1] * 2)):
        widget = wb.rejudge(name, annotator=annotator, campaign="round")
        assert not any("careful" in card["ids"] for card in cards(widget))
        grade(widget, grades)
    assert wb.open_campaign(name, "round").disputed().height == 2
    assert cli("campaign", "release", name, "round", "--output", "out").code == 0
    assert wb.load("out").labels.filter(judge="qrels").height == 4
    explorer = wb.explore_confusion(wb.load(name), "ann", "bo")
    explorer.choose("cell", "2.0 1.0")
    assert explorer.selection["question_1"].count() == 2
    explorer.choose("rejudge", "cy")
    grade(explorer.children[1], [2])
    bench = wb.chat.load("sample")
    assert (bench.votes if "pairs" in name else bench.ratings).filter(judge="cy")["picked"].to_list() == ["chosen"]


def test_an_llms_votes_are_shown_whichever_side_an_answer_is_on(bench):
    bench.answer("m3", "m8")
    bench.judge("--mode", "pairwise-all")
    widget = wb.chat.rejudge(bench.folder, annotator="me", pairs=True, blind=False)
    assert set(widget.items["system_a"]) == {"m3", "m8"}
    assert [card["others"][0]["name"] for card in cards(widget)] == ["AB"[a == "m3"] for a in widget.items["system_a"]]


def test_a_campaign_opens_on_first_turns_alone(project):
    first_turns = wb.chat.items("sample").filter(turn=1)
    for collection in ("chat:sample", "sample"):
        wb.create_campaign(collection, "round", first_turns, annotators="ann", scale="0-10")
        widget = wb.rejudge(collection, annotator="ann", campaign="round")
        assert {card["texts"][1] for card in cards(widget)} == set(first_turns["answer_1"])


def test_grades_on_criteria_are_in_the_collection_and_not_among_the_ratings(project):
    rubric = {"polite": {"scale": "0=no,1=yes"}}
    grade(wb.chat.rejudge("sample", annotator="me", criteria=rubric), [1])
    wb.judge("chat:sample", criteria=rubric, model="simulated", base_url=wb.simulated_llm(), save=True)
    assert wb.load("chat:sample").labels.filter(criterion="polite")["judge"].unique_counts().to_list() == [1, 48]
    assert "me" not in wb.chat.load("sample").ratings["judge"]
