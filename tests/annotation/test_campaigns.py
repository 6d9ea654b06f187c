import hashlib
import random
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest
from sklearn.metrics import cohen_kappa_score

import workbench as wb
from tests.annotation.made_up import Hand, make_collection
from workbench.annotation.design import read_design
from workbench.messages import collect_notes
from workbench.saving import write_text

pytestmark = pytest.mark.usefixtures("trees")

FIXTURE = Path(__file__).parent.parent / "fixtures/v1.campaign.toml"
PEOPLE = ["ann", "bo", "cy"]


def create(*items, name="round", collection="trees", **options):
    return wb.create_campaign(collection, name, *items, **{"annotators": PEOPLE} | options)


def sit(annotator, **options):
    return Hand(wb.rejudge("trees", annotator=annotator, campaign="round", **options))


def grade(annotator, grades, **options):
    """Grade the named documents through the widget."""
    hand = sit(annotator, **options)
    for place, doc in enumerate(hand.widget.items["doc_id"]):
        if doc in grades:
            assert "problem" not in hand.grade(place, grades[doc], seconds=place + 1)
    return hand


def docs(campaign, annotator):
    return campaign.items().filter(annotator=annotator)["doc_id"].to_list()


@pytest.fixture
def graded():
    """All give n % 4, but bo is 1 off on d1 and 3 off on d4, and cy has not graded d2."""
    campaign, usual = create(known="model"), {f"d{n}": n % 4 for n in range(12)}
    grade("ann", usual)
    hand = grade("bo", usual | {"d1": 2, "d4": 3})
    hand.write("note", docs(campaign, "bo").index("d4"), note="It does answer.")
    grade("cy", {doc: value for doc, value in usual.items() if doc != "d2"})
    return campaign


@pytest.mark.parametrize("seed", range(8))
def test_loads_are_even_and_topics_come_together(tmp_path, seed):
    make_collection(tmp_path, "wood", 80)
    chance = random.Random(seed)
    names = list("abcde")[: chance.randint(2, 5)]
    per_item, size, overlap = chance.randint(1, len(names) - 1), chance.randrange(20, 80, 4), chance.choice([0, 0.25])
    options = {"annotators": names, "per_item": per_item, "sample": size, "overlap": overlap, "seed": seed}
    items = create(collection="wood", **options).items()
    assert items.equals(create(collection="wood", name="again", **options).items())
    assert not items.is_duplicated().any()
    common = int(size * overlap)
    assert sorted(items.group_by("doc_id").len()["len"]) == [per_item] * (size - common) + [len(names)] * common
    loads = items.group_by("annotator").len()["len"]
    assert loads.max() - loads.min() <= 1
    for _, own in items.group_by("annotator"):
        assert own["query_id"].rle().len() == own["query_id"].n_unique()


def test_every_pair_shares_items_and_a_topic_is_shuffled(tmp_path):
    make_collection(tmp_path, "wood", 120)
    items = create(collection="wood", annotators=list("abcd"), per_item=2).items()
    assert items.group_by("doc_id").agg("annotator").group_by("annotator").len()["len"].to_list() == [20] * 6
    numbers = items.group_by("annotator", "query_id").agg(pl.col("doc_id").str.slice(1).cast(int))["doc_id"]
    assert (numbers != numbers.list.sort()).any()


def test_strata_get_equal_shares_as_far_as_their_items_go():
    assert create(sample=6, stratify="topic").items()["query_id"].unique_counts().to_list() == [6, 6, 6]
    chosen = docs(create(name="by grade", sample=11, stratify="model"), "ann")
    grades = wb.load("trees").labels.filter(pl.col("doc_id").is_in(chosen), judge="model")["grade"]
    assert dict(grades.value_counts().rows()) == {0: 3, 1: 2, 2: 3, 3: 3}


def test_runs_with_no_labels_make_a_campaign_that_no_grade_changes(trees):
    (trees / "model.jsonl").unlink(), (trees / "strict.qrels").unlink()
    campaign = create(per_item=2)
    before, frozen = campaign.items(), campaign.path.read_bytes()
    assert sorted(before["doc_id"]) == ["d0", "d0", "d4", "d4", "d5", "d5"]
    grade("ann", {"d0": 1, "d4": 1, "d5": 1})
    assert sit("bo").widget.items["doc_id"].to_list() == docs(campaign, "bo")
    assert (campaign.items().rows(), campaign.path.read_bytes()) == (before.rows(), frozen)
    with collect_notes() as notes:
        assert "left out" not in wb.load("trees").files["kind"]
    assert notes == []


def test_an_annotator_is_never_sent_another_grade_and_sees_the_topics_statement(graded):
    trees = wb.load("trees")
    queries = trees.queries.with_columns(description=pl.lit("Evergreens."), narrative=pl.lit(None, pl.String))
    hand = Hand(wb.rejudge(replace(trees, queries=queries), annotator="ann", campaign="round"))
    assert (hand.card(0)["others"], hand.card(0)["topic"]) == ([], [["Description", "Evergreens."]])
    assert hand.send("kappa")["rows"] == []


def test_status_and_agreement(graded):
    grade("outsider", {"d1": 0}, adjudicate=True)
    status = graded.status()
    assert status.drop("median_seconds").rows() == [
        ("ann", 12, 12, 12, 11 / 12),
        ("bo", 12, 12, 12, 9 / 12),
        ("cy", 12, 11, 11, 10 / 11),
    ]
    assert status["median_seconds"][0] == 6.5
    ann, bo = (graded.labels().filter(judge=name)["grade"] for name in ("ann", "bo"))
    assert graded.agreement()["n"].to_list() == [12, 11, 11]
    assert graded.agreement()["kappa"][0] == pytest.approx(cohen_kappa_score(ann, bo))


def test_checks_go_to_everyone():
    known = pl.DataFrame({"query_id": ["t0", "t2"], "doc_id": ["d1", "d9"], "grade": [1, 3]})
    campaign = create(unjudged=3, per_item=1, known=known, checks=2)
    assert all({"d1", "d9"} <= set(docs(campaign, name)) for name in PEOPLE)
    grade("ann", {"d1": 1, "d9": 0, "d4": 0, "d5": 0})
    assert campaign.status().select("known", "accuracy").rows() == [(2, 0.5), (0, None), (0, None)]


def test_the_adjudicator_gets_the_disputes_with_everyones_grades_and_notes(graded):
    assert sorted(sit("final", adjudicate=True).widget.items["doc_id"]) == ["d1", "d4"]
    hand = sit("final", adjudicate=True, gap=2)
    assert hand.widget.items["doc_id"].to_list() == ["d4"]
    said = [(other["judge"], other["grade"], other["said"]) for other in hand.card(0)["others"]]
    assert said == [("ann", 0, None), ("bo", 3, "It does answer."), ("cy", 0, None)]
    with pytest.raises(wb.InputError, match="such as ann-final"):
        sit("ann", adjudicate=True)


def test_a_release_guesses_nothing_and_loads(graded, tmp_path):
    Hand(wb.rejudge("trees", "trees.tsv", annotator="final")).grade(0, 3)  # Not in adjudication, so not final.
    grade("final", {"d4": 1}, adjudicate=True)
    folder = graded.release("out", adjudicator="final", labelled_by="A script <b>simulated</b> them.")
    with collect_notes() as notes:
        loaded = wb.load(folder)
    assert (notes, loaded.reference, loaded.scale) == ([], "qrels", wb.load("trees").scale)
    assert loaded.llms == []
    final = dict(loaded.labels.filter(judge="qrels").select("doc_id", "grade").rows())
    assert final == {f"d{n}": n % 4 for n in range(12) if n not in (1, 2)} | {"d4": 1}
    assert dict(loaded.labels["judge"].value_counts().rows()) == {
        "ann": 12,
        "bo": 12,
        "cy": 11,
        "final": 1,
        "qrels": 10,
    }
    still_open = pl.read_csv(folder / "open.tsv", separator="\t").sort("doc_id")
    assert still_open.select("doc_id", "state").rows() == [("d1", "disputed"), ("d2", "unfinished")]

    card, kappa = (folder / "README.md").read_text(), graded.agreement().row(0)[-3:]
    assert "Final grades for 10 of 12 items" in card and "Give 3 only if" in card and r"\<b\>simulated" in card
    assert "{:.3f} ({:.3f} to {:.3f})".format(*kappa) in card and "with fewer than 5, over items" in card
    for file in ("qrels.txt", "labels/bo.tsv"):
        assert f"| {file} | {hashlib.sha256((folder / file).read_bytes()).hexdigest()} |" in card

    assert wb.load(graded.release("unsettled")).judges == [*PEOPLE, "qrels"]
    for taken in (tmp_path, tmp_path / "data/trees/release"):
        with pytest.raises(wb.InputError, match="Name a"):
            graded.release(taken)


def test_pairs_with_their_own_texts_go_from_a_frame_to_a_release():
    pair = {"query_id": "81", "turn": [1, 2], "system_a": "elm", "system_b": "fir"}
    items = pl.DataFrame(pair | {"question": 'Why "so"?\n\x7f\\', "answer_a": "🌲", "answer_b": ["No.", "Yes."]})
    campaign = create(items, annotators=["ann", "bo"], scale="A/B/tie")
    for name, second in (("ann", 0), ("bo", 2)):
        hand = sit(name)
        assert hand.card(1)["texts"] == ['Why "so"?\n\x7f\\', "🌲", "Yes."]
        hand.grade(0, 1), hand.grade(1, second)
    assert campaign.disputed()["turn"].to_list() == [2]
    final = wb.load(campaign.release(campaign.release("out"))).labels.filter(judge="qrels")
    assert final.select("turn", "system_a", "grade", "scale").rows() == [(1, "elm", 1, "A/B/tie")]
    before = {file: file.read_bytes() for file in Path("out").rglob("*.*")}
    Path("out/open.tsv").chmod(0o444)
    with pytest.raises(wb.InputError, match="read-only"):
        campaign.release("out")
    assert {file: file.read_bytes() for file in Path("out").rglob("*.*")} == before


def test_items_and_people_are_added_without_moving_what_is_there():
    campaign = create(sample=8, overlap=0.25)
    before = {name: docs(campaign, name) for name in PEOPLE}
    assert campaign.add_annotators("di") == 2
    assert campaign.add_items() == 4
    assert all(docs(campaign, name)[: len(own)] == own for name, own in before.items())
    assert sorted(campaign.status()["assigned"]) == [5, 5, 5, 6]
    with pytest.raises(wb.InputError, match="in the campaign already"):
        campaign.add_items()


def test_unfinished_items_are_handed_over_and_a_late_grade_still_counts():
    campaign = create(per_item=2)
    first, *rest = docs(campaign, "ann")
    late = grade("ann", {first: 1})
    moved = campaign.hand_over("ann", to="bo")
    assert moved + campaign.hand_over("ann", to="di") == 7
    assert docs(campaign, "ann") == [first]
    assert campaign.items().unique().group_by("doc_id").len()["len"].to_list() == [2] * 12
    late.grade(1, 3)
    assert campaign.labels()["doc_id"].to_list() == [first, rest[0]]
    assert campaign.status().row(0)[:3] == ("ann", 1, 1)


def test_changes_made_at_once_are_all_kept(monkeypatch):
    campaign = create(per_item=1, sample=6)

    def slowly(path, text, own):
        time.sleep(0.2)
        write_text(path, text, own=own)

    monkeypatch.setattr("workbench.annotation.design.write_text", slowly)
    with ThreadPoolExecutor(5) as threads, collect_notes():
        changes = [
            threads.submit(copy_context().run, campaign.add_items, sample=3),
            threads.submit(copy_context().run, campaign.add_annotators, "di"),
            threads.submit(copy_context().run, campaign.hand_over, "bo", to="ed"),
        ]
        twins = [threads.submit(create, name="twin", annotators=[name]) for name in ("ann", "bo")]
    assert [change.exception() for change in changes] == [None] * 3
    assert campaign.items().height == 9 and set(campaign.annotators) == {*PEOPLE, "di", "ed"}
    (refused,) = [twin.exception() for twin in twins if twin.exception()]
    assert "has a campaign twin already" in str(refused)


def test_grades_from_elsewhere_are_entered_once_and_all_or_none():
    campaign = create(per_item=1)
    grades = campaign.items().rename({"annotator": "judge"}).with_columns(grade=2)
    for wrong, why in [({"judge": pl.lit("bo")}, "not among bo's"), ({"grade": 4}, "not on the campaign's scale")]:
        with pytest.raises(wb.InputError, match=why):
            campaign.enter(grades.with_columns(**wrong), source="a script")
    assert [campaign.enter(grades, source="a script") for _ in range(2)] == [12, 0]
    grade("ann", {docs(campaign, "ann")[0]: 1})
    assert "the grading widget's log (1); a script (3)" in (campaign.release("out") / "README.md").read_text()


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_clones_merge_with_no_conflict(tmp_path, monkeypatch):
    def git(*words):
        subprocess.run(["git", "-c", "user.name=x", "-c", "user.email=x@example.org", *words], check=True)

    make_collection(origin := tmp_path / "origin", "trees")
    monkeypatch.chdir(origin)
    campaign = create(sample=9, per_item=2)
    git("init", "-q"), git("add", "."), git("commit", "-qm", "Start")
    for name in PEOPLE:
        git("clone", "-q", origin, tmp_path / name)
    campaign.add_items()
    git("commit", "-qam", "More")
    for name in PEOPLE:
        monkeypatch.chdir(tmp_path / name)
        grade(name, {f"d{n}": 1 for n in range(12)})
        git("add", "."), git("commit", "-qm", name)
        git("-C", origin, "pull", "-q", "--no-rebase", "--no-edit", tmp_path / name)
    assert campaign.status().select("assigned", "done").rows() == [(8, 6)] * 3


def test_version_1_opens_and_loses_nothing_when_it_is_changed(tmp_path):
    (tmp_path / "human_annotations/trees").mkdir(parents=True)
    shutil.copy(FIXTURE, tmp_path / "human_annotations/trees/round.campaign.toml")
    campaign = wb.open_campaign("trees", "round")
    assert [docs(campaign, name) for name in PEOPLE] == [["d5", "007"], ["d5", "d1"], ["d4"]]
    hand = grade("ann", {"d5": 2})
    assert hand.card(1)["texts"][1] == "A text of its own."
    assert [grade["name"] for grade in hand.widget._setup["criteria"][""]["grades"]] == ["No", "Partly", "Yes"]
    assert hand.widget._setup["guidelines"].endswith("\nIgnore the style.")
    assert campaign.status()["accuracy"][0] == 1
    before = read_design(FIXTURE)
    assert campaign.add_items() == 9
    after = campaign.design
    assert after.items.head(4).select(before.items.columns).equals(before.items)
    assert (after.rubric, after.guidelines, after.history[:2]) == (before.rubric, before.guidelines, before.history)
    assert docs(campaign, "bo") == ["d5", "d1"]  # bo had handed over.


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("campaign = 1", "campaign = 3", "later release"),
        ('["cy"]', '["di"]', "item 2: it names someone other"),
        ('"d4"', '"d5"', "item 2: it is listed twice"),
        ('"d4"', "4", "item 2: doc_id must be text"),
        ("seed = 7", "<<<<<<< HEAD", "line 8"),
        ("seed = 7", "", "seed must be a whole number, 0 or more, but is missing"),
        ("seed = 7", "<<<<<<< HEAD\nseed = 7\n=======\nseed = 8\n>>>>>>> theirs", "git's conflict markers"),
        ('"bo", "cy"]\n', '"bo", "cy", "ann"]\n', "ann is listed twice"),
    ],
)
def test_a_damaged_file_says_where(write, old, new, message):
    write("human_annotations/trees/round.campaign.toml", FIXTURE.read_text().replace(old, new))
    with pytest.raises(wb.InputError, match=message):
        wb.open_campaign("trees", "round")


def test_the_commands(cli, graded, write):
    def table(*words):
        outcome = cli("campaign", *words, "--format", "tsv")
        assert cli("campaign", *words).code == outcome.code == 0
        return pl.read_csv(outcome.out.encode(), separator="\t")

    options = ["--annotators", "di,ed,flo", "--per-item", 2, "--sample", 6, "--seed", 3]
    assert cli("campaign", "create", "trees", "two", *options, "--guidelines", write("g.md", "Be fair.")).code == 0
    assert wb.rejudge("trees", annotator="di", campaign="two")._setup["guidelines"] == "Be fair."
    assert table("items", "trees", "two").columns == ["annotator", "query_id", "doc_id"]
    assert table("items", "trees", "two", "--disputed").is_empty()
    assert table("status", "trees", "two", "--agreement").is_empty()
    for words in (
        ["add-annotators", "gus"],
        ["hand-over", "--from", "di", "--to", "gus"],
        ["add-items", "--sample", 2],
    ):
        assert cli("campaign", words[0], "trees", "two", *words[1:]).code == 0
    assert table("status", "trees", "two")["assigned"].sum() == 16

    assert table("status", "trees", "round")[:, :3].row(2) == ("cy", 12, 11)
    assert table("items", "trees", "round", "--disputed", "--gap", 2)["doc_id"].to_list() == ["d4"]
    outcome = cli("campaign", "release", "trees", "round", "--output", "out")
    assert "3 items (2 disputed and 1 unfinished)" in outcome.err and "--adjudicator" in outcome.err
    assert len(Path("out/qrels.txt").read_text().splitlines()) == 9


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("campaign create trees Round --annotators di", "has a campaign round already"),
        ("campaign create trees ../up --annotators di", "cannot be a campaign's name"),
        ("campaign create trees x --annotators di,Di", "already among"),
        ("campaign create trees x --annotators di,strict", "already has a judge"),
        ("campaign create trees x --annotators di,ed --per-item 3", "only 2 annotators"),
        ("campaign create trees x --annotators di,ed --overlap 20", "from 0 to 1"),
        ("campaign create trees x --annotators di --stratify topic", "--sample"),
        ("campaign create trees x --annotators di --sample 3 --stratify modle", "choices are: model"),
        ("campaign create trees x --annotators di --known model --scale 0-1", "not on the campaign's scale"),
        ("campaign status trees rond", "choices are: round"),
        ("campaign release trees round --output out", "nothing to release"),
        ("campaign hand-over trees round --from ann --to bo", "bo has them all already"),
        ("rejudge trees --annotator di --campaign round", "no annotator 'di'"),
        ("rejudge trees --annotator ann --campaign round --sample 3", "Leave out sample"),
        ("rejudge trees --annotator di --campaign round --adjudicate", "nothing to adjudicate"),
        ("rejudge trees --annotator di --guidelines absent.md", "absent.md"),
    ],
)
def test_bad_input_says_what_is_wrong(cli, words, message):
    frozen = create().path.read_bytes()
    outcome = cli(*words.split())
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err
    assert [path.read_bytes() for path in Path("human_annotations").rglob("*.campaign.toml")] == [frozen]
