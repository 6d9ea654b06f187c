"""Which of a collection's BioASQ files is the gold one."""

import json

import pytest

import workbench as wb
from tests.bioasq.samples import BIO, SNIPPET
from tests.llm.server import Server, error
from workbench.benchmarks import BENCHMARKS
from workbench.bioasq.questions import Snippet


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("human_annotations/11B1_golden.json", "labels"),
        ("runs/on-golden.json", "runs"),
        ("gold_baseline.json", "left out"),
        ("mine.json", "left out"),
    ],
)
def test_only_its_folder_tells_a_gold_file_from_a_submission(name, kind, write, tmp_path, recwarn):
    write("bio/qrels.txt", "b1 0 1 1")
    write(f"bio/{name}", json.dumps({"questions": [BIO]}))
    assert wb.load(tmp_path / "bio").files.filter(file=name)["kind"].item() == kind
    assert any(f'[files."{name}"]' in str(note.message) for note in recwarn) == (kind == "left out")


@pytest.mark.skipif("workbench.search" not in BENCHMARKS, reason="the baseline needs the search benchmark")
def test_a_refused_key_keeps_the_earlier_submission(project, cli):
    command = ["bioasq", "run", "data/sample/bioasq/gold.json", "--given-snippets", "--output", "mine.json"]
    assert cli(*command, "--no-llm").code == 0
    before = (project / "mine.json").read_bytes()
    with Server() as server:
        server.reply = lambda body: error(401, "Wrong key.")
        assert cli(*command, "--model", "m", "--base_url", server.url).code == 2
    assert (project / "mine.json").read_bytes() == before


def test_without_the_search_benchmark_the_baseline_says_so(project, cli, monkeypatch):
    monkeypatch.setattr("workbench.bioasq.baseline.running.BENCHMARKS", ["workbench.bioasq"])
    done = cli("bioasq", "run", "data/sample/bioasq/gold.json", "--given-snippets", "--output", "mine.json")
    assert done.code == 2 and "the engines of the search benchmark" in done.err


def test_a_section_is_the_same_in_any_case():
    typed = SNIPPET | {"beginSection": "Title", "endSection": " TITLE"}
    assert Snippet.model_validate(typed) == Snippet.model_validate(SNIPPET)
