"""`workbench judge` destroys no good output, and pays for nothing that it cannot save."""

import shutil
from pathlib import Path

import workbench as wb
from tests.llm.server import completion, error

LOG = Path(__file__).parents[1] / "fixtures/annotation-log-v1.jsonl"


def test_nothing_is_sent_for_an_output_that_cannot_be_saved(judging, server, tmp_path):
    judging.pairs(2)
    for output in (shutil.copy(LOG, tmp_path / "me.jsonl"), judging.input / "out.tsv"):
        assert judging("--output", output).code == 2
    assert server.bodies == [] and (tmp_path / "me.jsonl").read_bytes() == LOG.read_bytes()


def test_a_worse_run_keeps_the_earlier_output(judging, server):
    judging.pairs(3)
    assert judging().code == 0
    server.reply = lambda body: error(400, "No.")
    again = judging("--model", "m2")
    assert again.code != 0 and "is kept" in again.err and judging.column("score") == judging.right


def test_no_text_becomes_a_formula(judging, server):
    judging.input.write_text("query\tpassage_id\tpassage\n@home\t-d1\t=1+1\n")
    server.reply = lambda body: completion('{"reasoning": "=SUM(A1)", "grade": 2}')
    assert judging().code == 0
    assert [judging.column(name)[0] for name in ("query", "passage_id", "passage", "reasoning")] == [
        "'@home",
        "'-d1",
        "'=1+1",
        "'=SUM(A1)",
    ]
    assert wb.read_labels(judging.output).select("query_id", "reasoning").row(0) == ("@home", "=SUM(A1)")


def test_the_output_is_none_of_the_settings(judging, server, write):
    judging.pairs(1)
    files = {"--api_keys": '{"a": "k"}', "--config": "{}", "--examples": "[]", "--prompt": "Grade it."}
    for flag, text in files.items():
        path = write("mine.json", text)
        done = judging(flag, path, "--output", path)
        assert done.code == 2 and "an input" in done.err and path.read_text() == f"{text}\n"
    assert server.bodies == []
