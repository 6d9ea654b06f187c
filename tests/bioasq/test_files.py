"""Which of a collection's BioASQ files is the gold one."""

import json

import pytest

import workbench as wb
from tests.bioasq.samples import BIO
from tests.llm.server import Server, error
from workbench.benchmarks import BENCHMARKS


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("11B1_golden.json", "labels"),
        ("training11b.json", "labels"),
        ("mine.json", "runs"),
        ("submissions/gold.json", "runs"),
        ("runs/on-golden.json", "runs"),
        ("gold_baseline.json", "left out"),
        ("gold/mine.json", "left out"),
    ],
)
def test_gold_in_a_path_does_not_make_a_submission_the_labels(name, kind, write, tmp_path):
    write("bio/qrels.txt", "b1 0 1 1")
    write(f"bio/{name}", json.dumps({"questions": [BIO]}))
    with pytest.warns(wb.DataWarning, match=r'\[files."' + name):
        assert wb.load(tmp_path / "bio").files.filter(file=name)["kind"].item() == kind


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
