"""A grade says how its item was picked and whose campaign it is, and no work is lost. A script gives the grades."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import workbench as wb
from tests.annotation.made_up import Hand, log_lines, make_answers, make_collection, rewrite
from workbench.items import PICKING, with_weights
from workbench.messages import collect_notes

pytestmark = pytest.mark.usefixtures("trees")

FIXTURES = Path(__file__).parent.parent / "fixtures"
PAIR = ["query_id", "doc_id"]
TWO = pl.DataFrame({"query_id": "t0", "doc_id": ["d0", "d1"]})


def sit(annotator="me", **options):
    return Hand(wb.rejudge("trees", annotator=annotator, **options))


def picking(labels):
    return pl.concat([PICKING.to_frame(), labels], how="diagonal").select(*PICKING).rows()


def mine(judge="me"):
    return wb.load("trees").labels.filter(judge=judge)


def fill(campaign, grades, **options):
    """Enter `grades`, an expression, for every annotator's items."""
    labels = campaign.items().rename({"annotator": "judge"}).with_columns(grade=grades)
    return campaign.enter(labels, source="a script", **options)


def old_line(judge, doc, grade, day=1, **more):
    record = {"workbench_log": 1, "judge": judge, "query_id": f"t{doc // 4}", "doc_id": f"d{doc}", "grade": grade}
    return json.dumps(record | {"scale": "0-3", "action": "grade", "time": f"2026-01-0{day}T10:00:00.000+00:00"} | more)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ("chosen", None, 12, None)),
        ({"sample": 3}, ("drawn", None, 12, None)),
        ({"cell": {"strict": 1, "model": 1}}, ("chosen", None, None, None)),
        ({"cell": {"strict": 1, "model": 1}, "sample": 1}, ("chosen", None, None, None)),
        ({"unjudged": 3}, ("chosen", None, None, None)),
        ({"items": TWO}, (None, None, None, None)),
        ({"items": TWO, "sample": 1}, ("drawn", None, 2, None)),
        ({"items": TWO.with_columns(priority=pl.lit("high"))}, (None, None, None, None)),
        ({"items": TWO.with_columns(picked=pl.lit("chosen")), "sample": 1}, ("chosen", None, None, None)),
        ({"items": TWO.with_columns(probability=0.25), "sample": 1}, ("drawn", 0.25, None, None)),
        ({"items": TWO.with_columns(probability=0.25, grade=1)}, (None, None, None, None)),
    ],
)
def test_every_queue_says_how_it_was_picked_and_its_grades_keep_that(options, expected, cli):
    hand = sit(**options)
    hand.write("note", 0, note="unsure"), hand.grade(0, 2), hand.write("note", 0, note="hm")
    assert cli("export", "trees", "--judge", "me", "--output", "me.csv").code == 0
    assert picking(hand.widget.items)[:1] == picking(mine()) == picking(wb.read_labels("me.csv")) == [expected]


def test_a_plan_gives_its_chances_and_is_read_as_a_passage_alone(tmp_path):
    plan = wb.select(wb.load("sample").runs, wb.load("sample").labels, budget=40, judge="author-model")
    for items in (plan, wb.write_plan(plan, "plan.tsv")):
        widget = wb.rejudge("sample", items, annotator="me", criteria={"fresh": {"scale": "0-1"}})
        assert picking(widget.items) == picking(plan) and widget._setup["fields"] == ["query", "passage"]
    with collect_notes():
        sit(items=FIXTURES / "plan-v1.tsv").grade(0, 1)
    assert picking(mine()) == [("drawn", 0.4272472211064219, None, None)]


def test_a_file_of_several_judges_labels_serves_as_a_plan():
    wb.load("trees").labels.write_csv("labels.csv")
    assert sit(items="labels.csv").widget.items.height == 12


def test_adaptive_choices_are_chosen_in_a_file_too():
    sample = wb.load("sample")
    chosen = wb.select(sample.runs, sample.labels, "nDCG@10", budget=5, judge="author-model", adaptive=True)
    assert set(wb.rejudge(sample, wb.write_plan(chosen, "next.tsv"), annotator="me").items["picked"]) == {"chosen"}


def test_the_default_queue_draws_every_third_item_and_a_sample_of_all_of_it_is_drawn():
    items = sit().widget.items
    assert items["picked"].to_list() == ["chosen", "chosen", "drawn"] * 4 and items["doc_id"][0] == "d5"
    assert set(sit(items=items, sample=6).widget.items["picked"]) == {"drawn"}
    assert "chosen" in sit(items=items.head(9), sample=6).widget.items["picked"]


def test_answers_that_nobody_disputes_come_in_random_order(tmp_path):
    make_answers(tmp_path)
    items = wb.rejudge("bot", annotator="me", scale="0-1").items
    assert set(picking(items)) == {("drawn", None, 12, None)} and not items["query_id"].is_sorted()
    assert wb.rejudge("bot", annotator="me", scale="0-1").items.equals(items)


def test_the_panel_gives_the_pools_kappa_or_the_reason():
    hand = sit()
    hand.grade(0, 0), hand.grade(1, 1)
    assert {(row["kappa"], row["note"][:21]) for row in hand.send("kappa")["rows"]} == {(None, "the items were chosen")}
    for place in range(2, 9):
        hand.grade(place, int(hand.widget.items["doc_id"][place][1:]) % 4)
    labels = wb.load("trees").labels
    pool, graded = (wb.agreement(labels, against="me", population=one)["kappa"].to_list() for one in ("pool", "graded"))
    assert [row["kappa"] for row in hand.send("kappa")["rows"]] == pool != graded


def test_to_grade_again_changes_neither_a_drawn_item_nor_a_chosen_one():
    drawn = sit(sample=1)
    drawn.grade(0, 1)
    sit(items=drawn.widget.items.select(*PAIR, picked=pl.lit("chosen"))).grade(0, 2)
    sit(cell={"strict": 1, "model": 3}).grade(0, 1)
    sit(items=pl.DataFrame({"query_id": ["t1"], "doc_id": "d5"})).grade(0, 3)
    assert mine().select("grade", "picked").rows() == [(2, "drawn"), (3, "chosen")]


@pytest.mark.parametrize(("docs", "expected"), [([9, 1], ["chosen"] * 2), ([1, 5], ["chosen"] * 2), ([5], [None])])
def test_old_grades_from_the_head_of_an_old_queue_were_chosen(tmp_path, write, docs, expected):
    shutil.copytree(FIXTURES / "queue-v1", tmp_path / "human_annotations/trees/queues")
    write("human_annotations/trees/rater.jsonl", *(old_line("rater", doc, 1) for doc in docs))
    assert [row[0] for row in picking(mine("rater"))] == expected
    assert set(picking(sit("rater").widget.items)) == {("chosen", None, 3, None)}
    assert set(picking(sit("rater", sample=2).widget.items)) == {("drawn", None, 3, None)}


def test_version_2_of_the_log_the_campaign_and_the_queue_opens(tmp_path):
    make_answers(tmp_path)
    shutil.copytree(FIXTURES / "annotations-v2", tmp_path / "human_annotations/bot")
    (tmp_path / "human_annotations/bot/known").rename(tmp_path / "human_annotations/bot/.known")
    with collect_notes() as notes:
        labels, campaign = wb.load("bot").labels, wb.open_campaign("bot", "round")
    assert notes == []
    assert labels.select(
        "query_id", "system", "criterion", "grade", "blind", "campaign", "picked", "probability"
    ).rows() == [
        ("q2", "elm", "grounded", 1, True, "round", "drawn", 0.5),
        ("q2", "elm", "clear", 4, True, "round", "drawn", 0.5),
        ("q4", "fir", "grounded", 0, False, None, "drawn", None),
    ]
    assert campaign.status().drop("median_seconds").rows() == [
        ("ann", 2, 1, 1, 1),
        ("bo", 0, 0, 0, None),
        ("cy", 2, 0, 0, None),
    ]
    assert campaign.design.rubric["grounded"].scale.names == ("no", "yes") and campaign.design.retired == ["bo"]
    hand = Hand(wb.rejudge("bot", annotator="ann", criteria=campaign.design.rubric))
    assert (hand.widget.items["query_id"][:3].to_list(), hand.opened["done"]) == (["q4", "q1", "q3"], [6, 7, 0])


@pytest.mark.parametrize("stratify", ["topic", "model"])
@pytest.mark.parametrize("size", [3, 9])
def test_a_stratified_sample_weighted_by_its_chances_has_the_pools_mean(trees, stratify, size):
    """Strata of 1 to 8 items, and a value that goes with their size."""
    topics = [topic for topic in range(4) for _ in range(2**topic)]
    items = pl.DataFrame(
        {"query_id": [f"t{t}" for t in topics], "doc_id": [f"x{n}" for n in range(15)], "grade": topics}
    )
    items.write_ndjson(trees / "model.jsonl")
    collection, texts = wb.load("trees"), items.drop("grade").with_columns(query=pl.lit("a b"), passage=pl.lit("c d"))
    shares = []
    for seed in range(40 if size < 4 else 1):
        campaign = wb.create_campaign(
            collection, f"s{seed}", texts, annotators="ann", sample=size, stratify=stratify, seed=seed
        )
        drawn = with_weights(campaign.items().rename({"annotator": "judge"}))
        shares.append([drawn.filter(query_id=f"t{topic}")["weight"].sum() / 2**topic for topic in range(4)])
    assert np.mean(shares, axis=0) == pytest.approx([min(size / 4, 1)] * 4, abs=0.15 * (size < 4) + 1e-9)


def test_a_campaigns_picking_goes_through_enter_a_release_and_a_reload():
    campaign = wb.create_campaign("trees", "strata", annotators="ann,bo", sample=4, stratify="model")
    bare = campaign.items().select(*PAIR, judge="annotator", grade=1)
    campaign.enter(bare, source="a script")
    released = wb.load(campaign.release("out")).labels
    for labels in (campaign.labels().filter(judge="ann"), mine("ann"), released.filter(judge="qrels")):
        assert sorted(picking(labels)) == [("drawn", 1 / size, 12, None) for size in (4, 3, 3, 2)]
    assert len(Path("out/qrels.txt").read_text().splitlines()) == 4


def test_a_campaign_of_chosen_items_names_what_its_kappa_is_for(cli):
    campaign = wb.create_campaign("trees", "holes", unjudged=3, annotators="ann,bo")
    fill(campaign, pl.Series([0, 1, 0, 1]))
    assert campaign.agreement()["kappa"][0] is None and "were chosen" in campaign.agreement()["note"][0]
    assert campaign.agreement("graded").select("kappa", "population").row(0) == (1, "graded items")
    assert "graded items" in cli("campaign", "status", "trees", "holes", "--agreement", "--population", "graded").out
    assert "on these items alone" in (campaign.release("out") / "README.md").read_text()
    assert "for them alone" in wb.explore_campaign(campaign).children[0].value
    assert "export a TSV" in cli("export", "trees", "--judge", "ann").err


def test_each_campaign_has_its_own_grades_and_rulings():
    first = wb.create_campaign("trees", "first", annotators="ann,bo", guidelines="Old.")
    fill(first, pl.col("judge").replace_strict({"ann": 0, "bo": 2}))
    first.enter(first.disputed().select(*PAIR, judge=pl.lit("final"), grade=1), source="a script", adjudicate=True)
    second = wb.create_campaign("trees", "second", annotators="ann,bo", guidelines="New.")
    hand = sit("ann", campaign="second")
    assert second.status()["done"].to_list() == [0, 0] and hand.opened["done"] == hand.opened["undoable"] == []
    hand.grade(0, 3), hand.write("undo", 0)
    assert mine("ann")["grade"].to_list() == [0] * 12
    fill(second, 3)
    assert set(wb.load(second.release("two", adjudicator="final")).labels["grade"]) == {3}
    assert set(wb.load(first.release("one", adjudicator="final")).labels.filter(judge="qrels")["grade"]) == {1}
    assert (set(first.labels()["grade"]), set(mine("ann")["grade"]), set(mine("final")["picked"])) == (
        {0, 2},
        {3},
        {"chosen"},
    )
    second.path.unlink()
    with pytest.raises(wb.InputError, match="or its grades"):
        wb.create_campaign("trees", "second", annotators="ann,bo", guidelines="Newer.")


def test_earlier_grades_are_taken_over_on_request_and_the_card_says_so(write):
    write("human_annotations/trees/ann.jsonl", old_line("ann", 0, 1), old_line("ann", 1, 1))
    write("human_annotations/trees/final.jsonl", old_line("final", 0, 3, adjudicated=True))
    campaign = wb.create_campaign("trees", "round", annotators="ann", reuse=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("workbench.annotation.gradebook.now", lambda: "2999-01-01T00:00:00.000+00:00")
        sit("ann", items=TWO).grade(0, 2)
    assert campaign.labels()["grade"].to_list() == [1, 1]
    with collect_notes():
        folder = campaign.release("out", adjudicator="final")
    assert "taken over from before this campaign (2)" in (folder / "README.md").read_text()
    assert wb.read_labels(folder / "qrels.txt")["grade"].to_list() == [1, 1]


def test_a_campaign_of_version_1_keeps_its_progress_and_its_independent_grades(tmp_path, write):
    write("human_annotations/trees/round.campaign.toml", (FIXTURES / "v1.campaign.toml").read_text())
    lines = [old_line("ann", 5, 0, blind=True), old_line("ann", 5, 2, day=2, blind=False)]
    write("human_annotations/trees/ann.jsonl", *(line.replace("0-3", "0-2") for line in lines))
    write("human_annotations/trees/bo.jsonl", old_line("bo", 5, 2, blind=True).replace("0-3", "0-2"))
    campaign = wb.open_campaign("trees", "round")
    campaign.add_annotators("di")
    assert campaign.status()["done"].to_list() == [1, 1, 0, 0] and campaign.labels()["grade"].to_list() == [2, 2]
    assert campaign.agreement().select("n", "agreement").rows() == [(1, 0)]
    sit("bo", items=TWO).grade(1, 1)
    assert campaign.status()["done"][1] == 1


def test_a_grade_changed_after_seeing_the_others_does_not_lift_the_agreement():
    campaign = wb.create_campaign("trees", "round", annotators="ann,bo")
    fill(campaign, pl.Series([0, 1, 2, 3] * 3 + [0, 1, 3, 2] * 3))
    before, items = campaign.agreement(), campaign.items().filter(annotator="ann")
    outside = sit("ann", items=items, blind=False)
    for place, grade in enumerate([0, 1, 3, 2] * 3):
        outside.grade(place, grade)
    assert campaign.agreement().equals(before) and campaign.disputed().height == 6
    sit("ann", campaign="round").grade(2, 3)
    assert campaign.agreement().equals(before) and campaign.disputed().height == 5
    with collect_notes():
        assert "may have been on show for 1 grade" in (campaign.release("out") / "README.md").read_text()
    sit("bo", campaign="round").grade(3, 3)  # A slip of the hand, put right with nothing seen.
    assert campaign.agreement()["agreement"][0] == 7 / 12


def test_whoever_handed_over_gets_no_new_items():
    campaign = wb.create_campaign("trees", "round", annotators="ann,bo", sample=4, overlap=0.5)
    campaign.hand_over("bo", to="cy")
    campaign.add_items(sample=4)
    assert campaign.status()["assigned"].to_list() == [6, 0, 6]
    campaign.hand_over("cy", to="bo")
    campaign.add_items()
    assert campaign.status()["assigned"].to_list() == [9, 9, 0]


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_known_grades_are_in_no_file_that_git_takes():
    campaign = wb.create_campaign("trees", "round", annotators="ann", known="strict", checks=2, sample=3)
    subprocess.run(["git", "init", "-q"], check=True)
    files = subprocess.check_output(
        ["git", "ls-files", "-o", "--exclude-standard", "human_annotations/*[!k]"], text=True
    )
    assert (
        files.split() == ["human_annotations/trees/round.campaign.toml"] and "known =" not in campaign.path.read_text()
    )
    fill(campaign, pl.col("doc_id").str.slice(1).cast(int) % 4)
    assert campaign.status()["accuracy"][0] == 1 and wb.load("trees").judges == ["model", "strict", "ann"]


@pytest.fixture
def settled():
    campaign = wb.create_campaign("trees", "round", annotators="ann,bo", sample=4)
    fill(campaign, pl.Series([0, 1, 2, 3, 0, 1, 2, 0]))
    campaign.enter(
        campaign.disputed().select(*PAIR, judge=pl.lit("final"), grade=2), source="a script", adjudicate=True
    )
    campaign.release("out", adjudicator="final")
    return campaign


def test_releasing_again_keeps_what_was_added_to_the_card(settled):
    with Path("out/README.md").open("a") as card:
        card.write("\n## Licence\nCC BY 4.0\n")
    settled.add_items(sample=1)
    fill(settled, pl.Series([0, 1, 2, 3, 1, 0, 1, 2, 0, 1]))
    for _ in range(2):
        card = (settled.release("out", adjudicator="final") / "README.md").read_text()
    assert "5 of 5 items" in card and card.endswith("-->\n\n## Licence\nCC BY 4.0\n")


@pytest.mark.parametrize(
    ("edit", "adjudicator", "message"),
    [
        (None, None, "has grades that this release would drop"),
        (None, "finl", "finl has no log. Beside the annotators, final has"),
        (("README.md", "## Items", "## Our items"), "final", "may have edits of yours"),
        (("qrels.txt", " 2\n", " 1\n"), "final", "was edited"),
        (("collection.toml", "of trees", "of bushes"), "final", "something else than a release of this campaign"),
    ],
)
def test_releasing_again_is_refused_where_work_would_be_lost(settled, edit, adjudicator, message):
    if edit:
        rewrite(Path("out", edit[0]), *edit[1:])
    before = {file: file.read_bytes() for file in Path("out").rglob("*.*")}
    with pytest.raises(wb.InputError, match=message):
        settled.release("out", adjudicator=adjudicator)
    assert {file: file.read_bytes() for file in Path("out").rglob("*.*")} == before


@pytest.mark.parametrize("items", [TWO, TWO.with_columns(turn=1), TWO.select(query_id="doc_id", answer=pl.lit("So."))])
def test_a_release_with_no_final_grade_loads_and_can_be_followed_by_another(items):
    campaign = wb.create_campaign("trees", "round", items, annotators="ann,bo")
    fill(campaign, pl.Series([0, 0, 1, 1]))
    assert wb.load(campaign.release("out")).judges == ["ann", "bo"]
    fill(campaign, 1)
    assert wb.load(campaign.release("out")).labels.filter(judge="qrels")["grade"].to_list() == [1, 1]


def test_another_collections_release_is_not_replaced(settled, tmp_path):
    make_collection(tmp_path, "bushes")
    other = wb.create_campaign("bushes", "round", annotators="ann,bo")
    fill(other, 1)
    with pytest.raises(wb.InputError, match="Name a new or empty folder"):
        other.release("out")


@pytest.mark.parametrize("markers", [False, True])
def test_in_a_log_merged_from_two_clones_the_later_grade_wins(write, markers):
    ours = [
        old_line("me", 0, 3, day=3),
        old_line("me", 1, 0, day=1),
        old_line("me", 1, 0, day=4, action="note", note="hm"),
    ]
    theirs = [old_line("me", 0, 1, day=2), old_line("me", 1, 2, day=2)]
    lines = ["<<<<<<< HEAD", *ours, "=======", *theirs, ">>>>>>> theirs"] if markers else ours + theirs
    write("human_annotations/trees/me.jsonl", *lines)
    with collect_notes() as notes:
        assert mine().sort("doc_id").select("grade", "note").rows() == [(3, None), (2, "hm")]
    assert ["git's conflict markers" in text for text in notes] == [True] * markers
    assert [sit(items=TWO).card(place)["grade"] for place in (0, 1)] == [3, 2]


def test_a_clock_that_is_behind_loses_no_grade(write):
    path = write("human_annotations/trees/me.jsonl", old_line("me", 0, 3, time="2999-01-01T00:00:00.000+00:00"))
    sit(items=TWO).grade(0, 1)
    assert mine()["grade"].to_list() == [1] and [line["workbench_log"] for line in log_lines(path)] == [1, 2]


@pytest.mark.parametrize("also_in_the_campaign", [False, True])
def test_a_renamed_log_gets_one_message(settled, cli, also_in_the_campaign):
    settled.path.with_name("ann.jsonl").rename(settled.path.with_name("anna.jsonl"))
    if also_in_the_campaign:
        rewrite(settled.path, '"ann"', '"anna"')
    outcome = cli("campaign", "status", "trees", "round")
    assert (outcome.code, outcome.err.count("\n")) == (2, 1)
    assert ("holds the grades of ann" if also_in_the_campaign else "name it ann.jsonl again") in outcome.err


def test_on_jupyterhub_the_command_says_what_to_run_instead(cli, monkeypatch):
    monkeypatch.setenv("JUPYTERHUB_SERVICE_PREFIX", "/user/me/")
    monkeypatch.setattr("workbench.widgets.rejudging.serving.serve", lambda *arguments, **options: None)
    code = cli("rejudge", "trees", "--annotator", "me", "--sample", 3).err.partition("instead:\n")[2]
    *_, call = code.splitlines()
    assert eval(call).items.equals(sit(sample=3).widget.items)


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize("damage", ["<<<<<<< HEAD", '{"workbench_log": 2, "judge": "m'])
def test_a_damaged_line_anywhere_costs_no_other(write, place, damage):
    lines = [old_line("me", 0, 3), old_line("me", 1, 2)]
    write("human_annotations/trees/me.jsonl", *lines[:place], damage, *lines[place:])
    assert mine()["grade"].to_list() == [3, 2]


def test_items_that_were_picked_by_a_grade_are_chosen():
    labels = wb.load("sample").labels.filter(judge="sim-llm-generous").select(*PAIR, "grade")
    for items, picked in ((labels.filter(grade=0), "chosen"), (labels.sample(40, seed=0), None)):
        assert picking(wb.rejudge("sample", items.select(PAIR), annotator="me").items)[0][0] == picked


def test_beside_a_sample_labels_that_do_not_say_speak_for_themselves():
    labels = pl.DataFrame({"judge": "me", "query_id": list("abc"), "picked": ["drawn", None, None], "pool_size": 10})
    assert with_weights(labels).select("weight", "itself_only").rows() == [(8, False), (1, True), (1, True)]
