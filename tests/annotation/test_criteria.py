"""Answers and their parts, graded on several criteria, alone and in a campaign. A script gives the grades."""

from pathlib import Path

import polars as pl
import pytest

import workbench as wb
from tests.annotation.made_up import RUBRIC, Hand, make_answers, rewrite
from workbench.collection.texts import add_texts
from workbench.messages import collect_notes


@pytest.fixture(autouse=True)
def bot(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return make_answers(tmp_path)


def sit(annotator="me", collection="bot", **options):
    return Hand(
        wb.rejudge(collection, annotator=annotator, **({} if "campaign" in options else {"criteria": RUBRIC}) | options)
    )


def save_model():
    """A judge who finds the answers of elm grounded, and every answer clear."""
    items = wb.load("bot").items.select("query_id", "system")
    grades = items.with_columns(grounded=(pl.col("system") == "elm").cast(int), clear=5)
    long = grades.unpivot(index=items.columns, variable_name="criterion", value_name="grade")
    Path("data/bot/llm").mkdir()
    long.with_columns(
        judge=pl.lit("model"), scale=pl.col("criterion").replace({"grounded": "0-1", "clear": "1-5"})
    ).write_ndjson("data/bot/llm/model.jsonl")


@pytest.mark.parametrize("header", ["id,version,input,output", "id,input,output"])
def test_a_folder_with_one_table_is_graded_and_loads_back(write, header):
    versions = ["v1,", "v2,"] if "version" in header else [""]
    write("data/csv/log.csv", header, *(f"{n},{v}Is {n} a tree?,Tree {n} it is." for n in range(100) for v in versions))
    with collect_notes() as notes:
        hand = sit(collection="csv", sample=15)
    assert notes == [] and hand.widget.items.height == 15
    n = hand.widget.items["query_id"][0]
    assert hand.card(0)["texts"] == [f"Is {n} a tree?", f"Tree {n} it is."] and hand.card(0)["ids"] == [n]
    hand.grade(0, 1), hand.grade(1, 4)
    mine = wb.load("csv").labels
    assert mine.select("query_id", "criterion", "grade", "scale", "picked", "pool_size").rows() == [
        (n, "grounded", 1, "0-1", "drawn", 100 * len(versions)),
        (n, "clear", 4, "1-5", "drawn", 100 * len(versions)),
    ]
    assert mine["relevant_from"].to_list() == [None, 4]
    if "version" in header:
        assert mine["system"].to_list() == mine["doc_id"].to_list() == [hand.widget.items["system"][0]] * 2
    assert sit(collection="csv", sample=15).opened["done"] == [0, 1]


def test_a_person_reads_what_an_llm_reads_and_a_list_stays_a_list():
    hand, bot = sit(), wb.load("bot")
    assert hand.widget._setup["fields"] == add_texts(bot.items, bot, RUBRIC)[1] == ["input", "output", "contexts"]
    assert len(hand.card(0)["texts"][2]) == 8


def test_the_rubric_comes_from_the_collection_or_from_its_labels(bot):
    save_model()
    with collect_notes() as notes:
        offered = wb.rejudge("bot", annotator="me")._setup["criteria"]
    assert ({name: one["scale"] for name, one in offered.items()}, notes) == ({"grounded": "0-1", "clear": "1-5"}, [])
    (bot / "collection.toml").write_text('[criteria.polite]\nscale = "0=no,1=yes"\nguidelines = "Is it?"\n')
    assert list(wb.rejudge("bot", annotator="me")._setup["criteria"]) == ["polite"]
    assert list(wb.rejudge("bot", annotator="me", scale="0-10")._setup["criteria"]) == [""]


def test_each_criterion_keeps_one_scale():
    sit().grade(1, 5)
    assert "not on the scale 0-1" in sit().grade(0, 5)["problem"]
    sit(criteria={"grounded": {"scale": "0-2"}, "clear": {"scale": "1-5"}}).grade(0, 2)
    with pytest.raises(wb.InputError, match="holds clear grades on the scale 1-5"):
        sit(criteria={"clear": {"scale": "0-10"}})


def test_a_card_stays_blind_until_its_last_row_is_graded():
    save_model()
    hand = sit()
    system = hand.widget.items["system"][0]
    for message in (hand.card(0), hand.grade(0, 0), hand.grade(0, 1), hand.card(1)):
        assert repr(system) not in str(message) and "model" not in str(message)
    states = hand.grade(1, 3)["states"]
    assert [(state["ids"][1], state["others"][0]["grade"]) for state in states] == [
        (system, system == "elm"),
        (system, 5),
    ]
    hand.write("undo", 1), hand.grade(1, 4)
    assert wb.load("bot").labels.filter(judge="me").select("grade", "blind").rows() == [(1, True), (4, False)]


def test_the_panel_has_the_kappa_of_each_criterion():
    save_model()
    hand = sit()
    for place in range(20):
        hand.grade(place, place % 5 + 1 if place % 2 else place // 2 % 2)
    expected = wb.agreement(wb.load("bot").labels, against="me").select("criterion", "n", "kappa").sort("criterion")
    assert sorted((row["criterion"], row["n"], row["kappa"]) for row in hand.send("kappa")["rows"]) == expected.rows()


def test_disputes_of_each_criterion_take_turns():
    items = wb.load("bot").items.select("query_id", "system")
    rows = [
        (judge, *item, criterion, top * (judge == "b" and item[0] == disputed))
        for item in items.rows()
        for judge in "ab"
        for criterion, disputed, top in (("wide", "q3", 9), ("narrow", "q4", 1))
    ]
    labels = wb.read_labels(pl.DataFrame(rows, ["judge", "query_id", "system", "criterion", "grade"], orient="row"))
    assert sit(labels=labels).widget.items["query_id"][:2].to_list() == ["q3", "q4"]


def test_an_answers_parts_are_drawn_together_and_share_its_card(tmp_path):
    make_answers(tmp_path, parts=2)
    hand = sit(criteria={"grounded": RUBRIC["grounded"]}, sample=4)
    items = hand.widget.items
    assert items["part"].to_list() == [None, "c0", "c1"] * 4 and set(items["pool_size"]) == {36}
    assert hand.widget._setup["starts"] == [0, 3, 6, 9]
    assert hand.card(1)["texts"] == [True, True, True, f"Claim 0 of {items['output'][0]}"]
    for place in range(3):
        hand.grade(place, place % 2)
    assert wb.load("bot").labels.select("part", "grade").rows() == [(None, 0), ("c0", 1), ("c1", 0)]


def test_a_rewritten_answer_loses_its_grades_and_is_offered_again(bot):
    hand = sit()
    for place in range(4):
        hand.grade(place, 1)
    before = hand.widget.path.read_text()
    rewrite(bot / "answers.jsonl", hand.widget.items["output"][0], "Garbage.")
    assert wb.load("bot").labels.height == 2
    again = sit()
    assert (again.opened["done"], again.opened["undoable"], again.card(0)["grade"]) == ([2, 3], [2, 3], None)
    again.grade(0, 0), again.grade(1, 1)
    assert wb.load("bot").labels["blind"].to_list() == [True] * 4
    assert hand.widget.path.read_text().startswith(before)


def test_a_frames_own_text_that_changes_is_offered_again():
    items = pl.DataFrame({"id": [1, 2], "question": "Why?", "answer": ["So.", "No."]})
    hand = sit(items=items)
    hand.grade(0, 1), hand.grade(2, 1)
    assert sit(items=items.with_columns(pl.col("answer").replace("No.", "Yes."))).opened["done"] == [0]


def test_a_campaign_on_criteria_goes_from_a_table_to_a_release(bot):
    save_model()
    campaign = wb.create_campaign("bot", "round", annotators="ann,bo", criteria=RUBRIC, sample=6, known="model")
    assert "Answer" not in campaign.path.read_text()
    hands = {name: sit(name, campaign="round") for name in ("ann", "bo")}
    for place in range(12):
        grade = place // 2 % 2 if place % 2 == 0 else 5
        hands["ann"].grade(place, grade)
        if place < 11:
            hands["bo"].grade(place, 2 if place == 3 else grade)
    assert campaign.status().select("assigned", "done", "known").rows() == [(6, 6, 12), (6, 5, 11)]
    assert campaign.agreement().select("criterion", "n", "agreement").rows() == [("grounded", 6, 1), ("clear", 5, 0.8)]
    assert campaign.disputed().select("criterion", "gap").rows() == [("clear", 3)]
    assert "counted once for each criterion" in wb.explore_campaign(campaign).children[0].value

    final = sit("final", campaign="round", adjudicate=True)
    assert (final.send("open")["total"], final.card(0)["criterion"]) == (1, "clear")
    final.grade(0, 4)
    with collect_notes():
        folder = campaign.release("out", adjudicator="final")
    released = wb.load(folder)
    assert released.criteria == campaign.design.rubric and released.criteria["clear"].relevant_from == 4
    qrels = released.labels.filter(judge="qrels")
    assert sorted(qrels.filter(criterion="clear")["grade"]) == [4, 5, 5, 5, 5] and qrels.height == 11
    assert qrels["system"].equals(qrels["doc_id"]) and set(qrels["pool_size"]) == {12}
    card = (folder / "README.md").read_text()
    assert "Cohen's kappa, on grounded | 6 | 1.000" in card and "Do the passages back every claim?" in card

    rewrite(bot / "answers.jsonl", hands["ann"].widget.items["output"][0], "Garbage.")
    assert wb.open_campaign("bot", "round").status()["done"].to_list() == [5, 4]
    assert 0 not in sit("ann", campaign="round").opened["done"]


def test_a_campaign_keeps_an_answers_parts_with_one_person(tmp_path):
    make_answers(tmp_path, parts=2)
    campaign = wb.create_campaign("bot", "round", annotators="ann,bo", per_item=1, criteria=RUBRIC, sample=4)
    sit("ann", campaign="round").grade(0, 1)
    assert campaign.hand_over("ann", to="cy") == 6
    people = campaign.items().group_by("query_id", "doc_id").agg(pl.len(), pl.n_unique("annotator"))
    assert people.select("len", "annotator").rows() == [(3, 1)] * 4


def test_rows_with_a_lone_id_and_lists_go_through_a_campaign():
    items = pl.DataFrame({"id": [1, 2], "input": "Why?", "output": ["So.", "No."], "contexts": [["a b", 'c "d"'], []]})
    campaign = wb.create_campaign("sample", "rows", items, annotators="ann", criteria=RUBRIC)
    hand = sit("ann", "sample", campaign="rows")
    assert sorted(hand.card(place)["texts"][2] or [] for place in (0, 2)) == [[], ["a b", 'c "d"']]
    sheet = pl.DataFrame({"id": [1, 2], "grounded": ["yes", "no"], "clear": [2, 3]})
    assert campaign.enter(wb.read_labels(sheet, judge="ann", criteria=RUBRIC), source="a script") == 4
    final = wb.load(campaign.release("out")).labels.filter(judge="qrels", criterion="grounded")
    assert sorted(final.select("query_id", "grade").rows()) == [("1", 1), ("2", 0)]


def test_the_commands_take_a_rubric(cli, write):
    rubric = write("rubric.toml", "[criteria.polite]", 'scale = "0=no,1=yes"')
    assert (
        cli("campaign", "create", "bot", "round", "--annotators", "ann", "--criteria", rubric, "--show", "output").code
        == 0
    )
    hand = sit("ann", campaign="round")
    hand.grade(0, 1)
    assert hand.widget._setup["fields"] == ["output"]
    exported = pl.read_csv(cli("export", "bot", "--judge", "ann").out.encode(), separator="\t")
    assert exported.select("criterion", "grade", "campaign").rows() == [("polite", 1, "round")]


def test_the_confusion_explorer_rejudges_the_criterion_on_show():
    save_model()
    hand = sit("ann")
    for place in range(24):
        hand.grade(place, 1)
    explorer = wb.explore_confusion(wb.load("bot"), "ann", "model")
    for name, value in (("criterion", "clear"), ("cell", "1.0 5.0"), ("rejudge", "bo")):
        explorer.choose(name, value)
    Hand(explorer.children[1]).grade(0, 3)
    assert wb.load("bot").labels.filter(judge="bo").select("criterion", "scale", "picked").rows() == [
        ("clear", "1-5", "chosen")
    ]
