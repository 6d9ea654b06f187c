"""The Batch API. Each call of the command is a new run that has only the cache to go by."""

import polars as pl
import pytest

import workbench as wb
from tests.llm.server import asked, completion, error, right_reply
from workbench.llm import batches
from workbench.messages import collect_notes


def test_submit_wait_collect(judging, server):
    judging.pairs(6)
    outcome = judging("--batch", "--model", "gpt-4o-mini")
    assert outcome.code == 3 and "Submitted batch batch-0" in outcome.err and not judging.output.exists()
    assert "in progress" in judging("--batch", "--model", "gpt-4o-mini").err
    server.end_batches()
    assert judging("--batch", "--model", "gpt-4o-mini").code == 0
    assert judging.grades() == judging.right
    assert float(judging.column("cost")[0]) == pytest.approx((100 * 0.15 + 20 * 0.6) / 1e6 / 2)
    assert judging("--model", "gpt-4o-mini").code == 0
    assert server.submitted() == [list(range(6))] and not server.bodies


def test_files_are_split_by_lines_and_by_bytes(judging, server, monkeypatch):
    monkeypatch.setattr(batches, "MOST_LINES", 4)
    judging.pairs(10)
    judging("--batch")
    assert server.submitted() == [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9]]
    monkeypatch.setattr(batches, "MOST_BYTES", len(server.files["file-0"]) - 1)
    judging("--batch", "--model", "m2")
    assert server.submitted()[3:] == [[0, 1, 2], [3, 4, 5], [6, 7, 8], [9]]
    server.end_batches()
    assert judging("--batch").code == 0 and judging.grades() == judging.right


def test_expired_failed_and_junk_lines_go_again_and_no_others(judging, server):
    judging.pairs(6)
    judging("--batch")
    server.reply = lambda body: {1: error(500, "Oops"), 2: "Hello"}.get(asked(body))
    server.end_batches(expired=[4])
    assert judging("--batch").code == 3
    assert judging.grades() == ["0", "", "", "3", "", "1"]
    server.reply = lambda body: None
    server.end_batches()
    assert judging("--batch").code == 0 and judging.grades() == judging.right
    assert server.submitted()[1:] == [[1, 2, 4]]


def test_lines_that_cannot_succeed_end_as_failed(judging, server):
    server.reply = lambda body: {0: error(400, "Too long", "context_length_exceeded"), 1: "Hello"}.get(asked(body))
    judging.pairs(3)
    codes = []
    for _ in range(7):
        codes.append(judging("--batch").code)
        server.end_batches()
    assert codes == [3] * 5 + [1, 1]
    assert server.submitted() == [[0, 1, 2]] + [[1]] * 4
    assert "Too long" in judging.column("error")[0] and judging.column("reply")[1] == "Hello"


def test_refused_parameters_are_remembered_from_run_to_run(judging, server):
    def reply(body):
        name = next((name for name in ("max_tokens", "temperature") if name in body), None)
        return name and error(400, f"Unsupported parameter: '{name}'", param=name)

    server.reply = reply
    judging.pairs(2)
    for _ in range(3):
        assert judging("--batch").code == 3
        server.end_batches()
    assert judging("--batch").code == 0


def test_a_batch_whose_id_never_came_back_is_found_and_not_paid_twice(judging, server):
    server.after_create = lambda batch: error(504, "Gateway time-out")
    judging.pairs(3)
    assert judging("--batch").code == 2
    server.end_batches()
    assert judging("--batch").code == 0 and len(server.batches) == 1


def test_a_batch_that_the_provider_lost_goes_again(judging, server):
    judging.pairs(3)
    judging("--batch")
    server.batches.clear()
    assert "no longer has" in judging("--batch").err
    assert server.submitted() == [[0, 1, 2]]


@pytest.mark.parametrize("at_once", [False, True])
def test_a_full_queue_makes_the_batches_smaller(judging, server, at_once):
    def check_queue(batch):
        if sum(len(server.lines(b)) for b in server.batches.values() if b["status"] == "in_progress") > 5:
            reason = {"code": "token_limit_exceeded", "message": "Enqueued token limit reached. Limit: 1,200 tokens."}
            server.batches[batch["id"]] |= {"status": "failed", "errors": {"data": [reason]}}
            return error(400, **reason) if at_once else None
        return None

    server.after_create = check_queue
    judging.pairs(10)
    for _ in range(4):
        assert judging("--batch").code == 3
        server.end_batches()
    assert judging("--batch").code == 0
    assert list(map(len, server.submitted())) == [10, 4, 4, 2]


def test_an_invalid_batch_stops_with_the_reason(judging, server):
    judging.pairs(2)
    judging("--batch")
    server.batches["batch-0"] |= {
        "status": "failed",
        "errors": {"data": [{"code": "model_not_found", "message": "No."}]},
    }
    outcome = judging("--batch")
    assert outcome.code == 2 and "model_not_found" in outcome.err and len(server.batches) == 1


def test_running_again_to_collect_does_not_renew_the_budget(judging, server):
    server.reply = lambda body: completion(right_reply(body), usage=(200, 500))
    judging.pairs(40)
    for _ in range(8):
        judging("--batch", "--price", "10,100", "--budget", 0.6)
        outcome = judging("--batch", "--price", "10,100", "--budget", 0.6)
        server.end_batches()
    assert outcome.code == 1 and "does not cover" in outcome.err
    assert 0.5 < (sum(map(len, server.submitted())) + len(server.bodies)) * 0.052 <= 0.6


def test_a_direct_run_does_not_pay_again_for_what_waits_in_a_batch(judging, server):
    judging.pairs(2)
    judging("--batch")
    judging.pairs(3)
    assert judging().code == 3
    server.end_batches(expired=[1])
    assert judging().code == 0
    assert [asked(body) for body in server.bodies] == [2, 1]


def test_a_server_with_no_batch_api_says_so(judging, server):
    server.has_batches = False
    judging.pairs(1)
    outcome = judging("--batch")
    assert outcome.code == 2 and "has no Batch API" in outcome.err


def test_azure_has_its_own_path(judging, server, monkeypatch):
    for name, value in {
        "API_TYPE": "azure",
        "API_VERSION": "2024-10-21",
        "API_KEY": "k",
        "API_BASE": server.root,
    }.items():
        monkeypatch.setenv(f"OPENAI_{name}", value)
    judging.pairs(1)
    judging("--batch", "--base_url", server.root)
    assert server.batches["batch-0"]["endpoint"] == "/chat/completions"
    server.end_batches()
    assert judging("--batch", "--base_url", server.root).code == 0


def test_pairs_that_are_skipped_as_labelled_still_count_against_the_budget(server, tmp_path):
    ids = [str(i) for i in range(12)]
    pairs = pl.DataFrame(
        {"query_id": "q", "doc_id": ids, "query": "q", "passage": [f"passage {i} deserves 1" for i in ids]}
    )
    # A reply costs $0.20, and may cost $0.30.
    options = {"base_url": server.url, "cache": tmp_path / "c", "price": (0, 10_000), "max_tokens": 30, "budget": 1.35}
    labelled = []
    for _ in range(5):
        with collect_notes():
            labelled.append(
                wb.judge(pairs, model="m1", batch=True, skip=bool(labelled) and pl.concat(labelled), **options)
            )
        server.end_batches()
    assert sum(map(len, server.submitted())) == 6
