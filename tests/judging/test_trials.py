"""Developing a prompt: the split, the trial, its widget and figure, and the judge that is saved."""

import json
import shutil
import sys
from pathlib import Path

import polars as pl
import pytest
from scipy.stats import kendalltau
from sklearn.metrics import cohen_kappa_score

import workbench as wb
from tests.llm.server import asked, error
from workbench.messages import collect_notes
from workbench.paper.reports.prose import provenance

FIXTURES = Path(__file__).parent.parent / "fixtures"
HELD = ["t0", "t10", "t5", "t6", "t7", "t8"]
PROMPTS = {"harsh": "Be harsh, and reply in JSON.", "built-in": "en"}


def shown(view):
    return "".join(html for _, html in view.children[0].parts)


def harsh(number):
    return number % 4 if number % 7 > 2 else 0


@pytest.fixture
def collection(write, server):
    """12 topics of 8 passages. The model is right, but for three passages in seven under a harsh prompt."""
    topics = (f"t{t}\tquery {t}\tabout {t}" for t in range(12))
    write("data/c/topics.tsv", "query_id\tquery\tdescription", *topics)
    write("data/c/passages.tsv", "doc_id\tpassage", *(f"d{i}\tpassage {i} deserves {i % 4} <i>" for i in range(96)))
    for s in (1, 3, 5, 7):
        write(f"data/c/runs/s{s}.txt", *(f"t{i // 8} Q0 d{i} 1 {(i * s + s // 2) % 8}.5 s{s}" for i in range(96)))
    write("data/c/human/ann.txt", *(f"t{i // 8} 0 d{i} {i % 4}" for i in range(96)))
    write("data/c/collection.toml", 'guidelines = "Mind the {query}."')

    def reply(body):
        if "harsh" in body["messages"][0]["content"]:
            return json.dumps({"reasoning": "too thin", "grade": harsh(asked(body))})
        return "Hello" if "chat" in body["messages"][0]["content"] else None

    server.reply = reply
    return wb.load("c")


@pytest.fixture
def trial(collection, server):
    usual = {"model": "m1", "base_url": server.url, "price": (10, 50)}
    return lambda prompts=PROMPTS, **options: wb.try_prompts(collection, prompts, **usual | options)


def test_the_split_is_by_topic_and_the_same_in_any_order_and_release(collection):
    for labels in (collection.labels, collection.labels.reverse(), wb.to_dict(collection.labels)):
        held_out = wb.split_topics(labels).filter(part="held_out")
        assert (held_out.height, sorted(set(held_out["query_id"]))) == (48, HELD)


def test_the_figures_are_those_of_other_libraries(trial, collection, server):
    worse, best = trial().to_dicts()
    tune = wb.split_topics(collection.labels).filter(part="tune")
    numbers = [int(doc[1:]) for doc in tune["doc_id"]]
    assert sorted(map(asked, server.bodies)) == sorted(numbers * 2)
    theirs = pl.Series([harsh(number) for number in numbers], dtype=pl.Float64)
    kappa = cohen_kappa_score(tune["grade"].cast(int), theirs.cast(int))
    assert (worse["kappa"], worse["difference"]) == pytest.approx((kappa, kappa - 1))
    assert worse["kappa_low"] < kappa < worse["kappa_high"] and worse["difference_high"] < 0
    assert worse["leniency"] == pytest.approx((theirs - tune["grade"]).mean())
    with collect_notes():
        scores = [wb.evaluate(collection.runs, labels) for labels in (tune, tune.with_columns(grade=theirs))]
    means = [one.group_by("system").agg(pl.col("value").mean()).sort("system")["value"] for one in scores]
    assert worse["tau"] == pytest.approx(kendalltau(*means).statistic)
    assert (best["kappa"], best["difference"], best["failures"], best["cost_per_1000"]) == pytest.approx((1, 0, 0, 2))
    assert trial()["cost_per_1000"].to_list() == pytest.approx([2, 2]) and len(server.bodies) == 96


def test_one_budget_holds_for_all_prompts_and_models(trial, server):
    with pytest.warns(wb.DataWarning, match="does not cover"):
        trials = trial(model=["m1", "m2"], budget=0.25)
    assert 0.2 < len(server.bodies) * 0.002 <= 0.25
    assert trials["unasked"].sum() == 4 * 48 - len(server.bodies) and trials["kappa"][3] is None
    assert "Of 0 items" in shown(wb.explore_prompts(trials, "harsh, m1", "built-in, m2"))


def test_a_prompt_that_gets_no_verdicts_is_a_row_like_any_other(trial):
    with pytest.warns(wb.DataWarning, match="failed"):
        trials = trial(["Just chat to me.", "en"], held_out=0.3)
    assert trials.select("prompt", "n", "kappa").rows() == [("prompt 1", 0, None), ("en", 64, 1)]
    assert trials["failures"][0] >= 50


def test_examples_are_scored_under_no_prompt_and_never_held_out(trial, collection, server):
    split = wb.split_topics(collection.labels)
    shots = split.filter(part="tune").head(3)
    assert trial({"plain": "en", "shots": {"examples": shots}})["n"].to_list() == [45, 45]
    assert not {f"d{asked(body)}" for body in server.bodies} & set(shots["doc_id"])
    with pytest.raises(wb.InputError, match="which is held out"):
        trial("en", examples=split.filter(part="held_out").head(1))


def test_the_held_out_part_says_how_many_prompts_were_tried(trial, server):
    trial(sample=20)
    trial("pt", sample=20)
    assert trial("Another one, in JSON.", dry_run=True)["calls"].to_list() == [48]
    server.bodies.clear()
    assert trial("en", part="held_out").select("part", "prompts_tried").row(0) == ("held_out", 3)
    assert {f"t{asked(body) // 8}" for body in server.bodies} == set(HELD)
    with pytest.warns(wb.DataWarning, match="2 prompts have now been scored on the held-out topics"):
        trial("pt", part="held_out")


def test_the_first_record_of_trials_is_counted(trial, tmp_path):
    shutil.copy(FIXTURES / "prompt-trials-v1.json", tmp_path / "cache-trials.json")
    assert trial("en", cache=tmp_path / "cache")["prompts_tried"].item() == 3


def test_the_widget_and_the_figure(trial):
    trials = trial()
    view = wb.explore_prompts(trials)
    wrong = trials["labels"][0].struct.unnest().filter(pl.col("grade") != pl.col("reference")).height
    assert wrong and f"built-in fixed {wrong} and broke 0" in shown(view)
    assert shown(view).count("too thin") == wrong and "&lt;i&gt;" in shown(view)
    view.choose("old", "built-in")
    view.choose("new", "harsh")
    assert f"fixed 0 and broke {wrong}" in shown(view) and "too thin" not in shown(view)
    assert [dot.y[0] for dot in wb.plot.agreement_cost(trials).data] == trials["kappa"].to_list()


def test_a_prompt_takes_any_column_but_never_the_grade(collection, server):
    pairs = collection.labels.head(1).with_columns(site=pl.lit("a {passage} wiki"))
    prompt = "{guidelines} {description} {site} {narrative} {grade} {{x y}} {query} {passage}"
    with pytest.warns(wb.DataWarning, match=r"sent with \{narrative\} and \{grade\} as written"):
        wb.judge(pairs, collection, model="m1", base_url=server.url, skip=False, prompt=prompt)
    wb.judge(pairs, collection, model="m1", base_url=server.url, skip=False, prompt="Judge by: {description}")
    assert [body["messages"][0]["content"] for body in server.bodies] == [
        "Mind the {query}. about 0 a {passage} wiki {narrative} {grade} {{x y}} query 0 passage 0 deserves 0 <i>",
        "Judge by: about 0",
    ]


def test_the_command_saves_the_whole_pool_with_what_made_it(collection, server, cli):
    flags = ["judge", "c", "--model", "m1", "--base_url", server.url, "--name", "mine", "--reasoning-effort", "low"]
    assert "96" in cli(*flags, "--dry-run").out and not server.bodies
    done = cli(*flags, "--prompt", "Use JSON. {guidelines}")
    assert done.code == 0 and "Graded 96 of 96 pairs" in done.err
    again = wb.load("c")
    assert sorted(again.judges) == ["ann", "mine"] and again.labels.filter(judge="mine").height == 96
    assert wb.judge_setup(again, "mine")["messages"][0]["content"] == "Use JSON. Mind the {query}."
    assert provenance(again, "ann") == ""
    assert provenance(again, "mine") == (
        "The labels of mine are from m1, which graded on the scale 0-3 with a custom prompt, which is saved with the "
        "labels, using temperature 0 and reasoning_effort low."
    )
    assert "a name of its own" in cli(*flags).err


def test_the_first_saved_settings_open(collection, write):
    write("data/c/llm/old.jsonl", (FIXTURES / "saved-judge-v1.jsonl").read_text("utf-8"))
    assert "with the built-in English prompt, using temperature 0." in provenance(wb.load("c"), "old")


def topics_of(trials):
    return set(trials["labels"][0].struct.unnest()["query_id"])


@pytest.mark.parametrize("change", [{"seed": 1}, {"held_out": 0.8}])
def test_a_topic_that_was_tuned_on_is_never_held_out(trial, change):
    tuned = topics_of(trial("en"))
    with pytest.warns(wb.DataWarning, match="stay split"):
        assert topics_of(trial("en", part="held_out", **change)) == set(HELD)
    assert len(tuned) == 6 and not tuned & set(HELD)


def test_the_second_record_of_trials_keeps_its_split(trial, tmp_path):
    shutil.copy(FIXTURES / "prompt-trials-v2.json", tmp_path / "cache-trials.json")
    trials = trial("en", cache=tmp_path / "cache", part="held_out")
    assert topics_of(trials) == {*HELD, "t1"} - {"t0"} and trials["prompts_tried"].item() == 2


def test_prompts_are_compared_on_the_same_items_and_one_with_few_verdicts_cannot_win(trial, server):
    def reply(body):
        words, number = body["messages"][0]["content"], asked(body)
        if ("picky" in words and number % 8) or ("shy" in words and number == 9):
            return error(413, "Too long")
        return None if "picky" in words else json.dumps({"grade": harsh(number)})

    server.reply = reply
    trials = trial({"picky": "Be picky.", "shy": "Be shy.", "plain": "en"})
    assert trials.select("n", "failures", "note").rows() == [(6, 42, "too few verdicts"), (47, 1, None), (47, 0, None)]
    assert trials["kappa"][0] is None and trials["kappa"][1] == trials["kappa"][2]
    view = wb.explore_prompts(trials, "plain", "picky")
    assert "broke 0" in shown(view) and "no verdict on 42 more" in shown(view) and "differ from ann" in shown(view)
    with pytest.raises(wb.InputError, match="No row has a kappa"):
        wb.plot.agreement_cost(trial("Be picky."))


def test_a_budget_that_stops_leaves_a_sample_across_the_topics(trial, server):
    trials = trial("en", budget=0.06, parallel=1)
    graded = trials["labels"][0].struct.unnest().drop_nulls("grade")
    per_topic = graded["query_id"].value_counts()["count"]
    assert graded.height < 24 and per_topic.len() == 6 and per_topic.max() - per_topic.min() <= 1


def test_the_runs_may_open_with_a_topic_that_the_reference_lacks(collection, server, write):
    write("data/c/runs/a.txt", "other Q0 d1 1 2.0 a", "t1 Q0 d9 1 2.0 a")
    assert wb.try_prompts("c", "en", model="m1", base_url=server.url)["n"].item() == 48
    with pytest.raises(wb.InputError, match="nDCG"):
        wb.try_prompts("c", "pt", model="m1", base_url=server.url, measure="nDGC@10")
    assert len(server.bodies) == 48


def test_the_bars_name_the_prompt(trial, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    trial(sample=2)
    assert "harsh, m1" in capsys.readouterr().err


def test_rows_of_the_split_are_judged_as_the_items_that_they_are(collection, server):
    labels = wb.judge(
        wb.split_topics(collection.labels).head(2), collection, model="m", base_url=server.url, skip=False
    )
    assert labels.columns[:4] == ["judge", "query_id", "doc_id", "grade"]


def test_no_prompt_wins_by_coming_before_the_budget_ran_out(trial):
    trials = trial(budget=0.04, parallel=1)
    assert trials["unasked"][0] > 24 and not trials["kappa"].count()


def test_the_split_of_a_frame_stays_when_it_gains_topics():
    sample = wb.load("sample")
    labels = sample.labels.filter(judge="author-model")
    items = labels.select("query_id", "doc_id").join(sample.queries, on="query_id").join(sample.passages, on="doc_id")

    def topics(size, **options):
        is_in = pl.col("query_id").is_in(labels["query_id"].unique().sort()[:size].implode())
        options |= {"items": items.filter(is_in), "model": "simulated", "base_url": wb.simulated_llm()}
        return set(wb.try_prompts(labels.filter(is_in), "en", **options)["labels"][0].struct.field("query_id"))

    assert not topics(8) & topics(20, part="held_out", seed=3)
