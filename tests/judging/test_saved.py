"""A saved judge's record is true, and a report's methods repeat it."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import workbench as wb
from tests.llm.server import completion, error
from workbench.paper.reports import sections
from workbench.paper.reports.prose import methods_files, provenance


@pytest.mark.filterwarnings("ignore::workbench.DataWarning")
@pytest.mark.parametrize(
    ("prompt", "shots", "named"),
    [
        ("en", 0, "the built-in English prompt"),
        ("Be strict. Reply in JSON.", 2, "a custom prompt, which is saved with the labels, and 2 examples"),
    ],
)
def test_the_methods_name_the_model_and_the_prompt(project, prompt, shots, named):
    sample = wb.load("sample")
    labels = sample.labels.filter(judge=sample.reference)
    llm = {"model": "simulated", "base_url": wb.simulated_llm(), "reasoning_effort": "low"}
    examples = labels.tail(shots) if shots else None
    wb.judge(labels.head(30), sample, prompt=prompt, examples=examples, skip=False, save=True, name="mine", **llm)
    analysis = sections.Analysis(wb.load("sample"), sample.reference, ["nDCG@10"], 200, 0, other="mine")
    list(sections.judges(analysis))
    assert (
        f"The labels of mine are from simulated, which graded on the scale 0-3 with {named}, "
        "using temperature 0 and reasoning_effort low."
    ) in " ".join(methods_files(analysis.collection, [analysis])["methods.txt"].split())


@pytest.fixture
def save(project, server):
    """Judge and save the first few pairs of the sample. Returns the judge's record."""
    server.reply = lambda body: '{"grade": 2}'

    def run(size=3, **options):
        sample, options = wb.load("sample"), {"model": "m1", "base_url": server.url, "name": "mine"} | options
        wb.judge(sample.labels.head(size), sample, skip=False, **{"save": True} | options)
        return wb.judge_setup(sample, "mine")

    return run


@pytest.mark.parametrize("batch", [False, True])
def test_a_judge_saved_from_the_cache_has_the_settings_that_were_used(save, server, monkeypatch, batch):
    def reply(body):
        if "temperature" in body:
            return error(400, "No temperature")
        return '{"grade": 2}' if body["max_tokens"] > 500 else completion("", finish_reason="length")

    monkeypatch.setattr("tests.llm.server.asked", lambda body: None)
    server.reply = reply
    for _ in range(4):
        save(save=False, batch=batch)
        server.end_batches()
    server.reply = lambda body: error(401, "It is all in the cache.")
    made = save()
    assert (made["temperature"], made["max_tokens"], made["server"]) == (None, 2000, server.url)
    assert "using the model's own temperature." in provenance(wb.load("sample"), "mine")


def test_a_temperature_is_claimed_only_if_every_reply_is_known_to_have_had_it(save, server):
    assert save()["temperature"] == 0
    server.reply = lambda body: error(400, "No temperature") if "temperature" in body else '{"grade": 2}'
    assert "temperature" not in save(5)
    with closing(sqlite3.connect(".llm_cache/replies.sqlite")) as db, db:
        db.execute("DROP TABLE settings")  # As in a cache of the earlier releases.
    Path("data/sample/llm/mine.jsonl").unlink()
    assert "temperature" not in save() and "temperature" not in provenance(wb.load("sample"), "mine")


@pytest.mark.parametrize(
    ("model", "claimed"), [("claude-x", "temperature 0 and top_p 0.5"), ("deepseek-reasoner", "seed 1")]
)
def test_a_setting_that_the_provider_ignores_is_not_claimed(save, model, claimed):
    with pytest.warns(wb.DataWarning, match="may ignore"):
        save(model=model, parameters={"seed": 1, "top_p": 0.5})
    assert provenance(wb.load("sample"), "mine").endswith(f"prompt, using {claimed}.")


def test_another_server_is_another_judge(save, server):
    save()
    with pytest.raises(wb.InputError, match="another server"):
        save(5, base_url=f"{server.root}/other")
    assert len(server.bodies) == 3


def test_a_judge_of_version_1_can_be_added_to_but_keeps_its_grades(save, server):
    made, path = save(), Path("data/sample/llm/mine.jsonl")
    first, *rest = map(json.loads, path.read_text().splitlines())
    del made["server"], made["criteria"]
    path.write_text(
        old := "\n".join(map(json.dumps, [first | {"made_with": json.dumps(made | {"version": 1})}, *rest]))
    )
    server.reply = lambda body: '{"grade": 0}'
    with pytest.raises(wb.InputError, match="a server that it does not name"):
        save(5, base_url=f"{server.root}/other")
    assert path.read_text() == old and save(5)["server"] == server.url


def test_version_2_opens(write):
    write("data/c/llm/two.jsonl", (Path(__file__).parents[1] / "fixtures/saved-judge-v2.jsonl").read_text("utf-8"))
    collection = wb.load("c")
    assert collection.labels.select("criterion", "grade").rows() == [("true", 1), ("clear", 4)]
    assert provenance(collection, "two").endswith("true (0-1) and clear (1-5) with the built-in English prompt.")


def test_the_labels_have_the_collections_scale_and_threshold(project, server):
    server.reply = lambda body: '{"grade": 1}'
    sample, llm = wb.load("sample"), {"model": "m1", "base_url": server.url, "skip": False}
    labels = wb.judge(sample.labels.head(1), sample, **llm)
    assert labels.select("scale", "relevant_from").row(0) == ("0-3", sample.relevant_from) != ("0-3", None)
    assert "relevant_from" not in wb.judge(sample.labels.head(1), sample, prompt="Grade it.", scale="0-1", **llm)
    wider = wb.load("sample", scale="0-5")
    assert [wb.judge(sample.labels.head(1), wider, prompt=p, **llm)["scale"][0] for p in ("en", "Grade it.")] == [
        "0-3",
        "0-5",
    ]
