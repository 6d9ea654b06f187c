"""Servers that answer as today's providers do."""

import json

import pytest
from aiohttp import web

from tests.llm.server import asked, completion, error, right_reply


def thinker(needs):
    """A reasoning model, which writes nothing unless the limit leaves room after its thinking."""

    def reply(body):
        limit = body["max_tokens"]
        if limit < needs:
            return completion("", usage=(100, limit), finish_reason="length")
        return completion(right_reply(body), usage=(100, needs))

    return reply


def limits(bodies):
    return [body["max_tokens"] for body in bodies]


def test_a_limit_spent_on_thinking_is_raised_and_kept(judging, server):
    server.reply = thinker(3000)
    judging.pairs(3)
    outcome = judging("--parallel", 1, "--price", "1,1", "--budget", 1)
    assert outcome.code == 0 and "the limit is now 8,000" in outcome.err
    assert limits(server.bodies) == [500, 2000, 8000, 8000, 8000] and judging.grades() == judging.right
    assert judging().code == 0 and len(server.bodies) == 5


def test_a_reply_cut_after_hidden_thinking_raises_the_limit_too(judging, server):
    cut = completion('{"reasoning": "It', finish_reason="length")
    cut["usage"]["completion_tokens_details"] = {"reasoning_tokens": 490}
    server.reply = lambda body: cut if body["max_tokens"] == 500 else None
    judging.pairs(1)
    assert judging().code == 0 and limits(server.bodies) == [500, 2000]


def test_the_limit_rises_only_as_far_as_the_budget_allows(judging, server):
    server.reply = thinker(10**6)
    judging.pairs(5)
    assert judging("--parallel", 1, "--price", "0,1000", "--budget", 2).code == 1
    assert limits(server.bodies) == [500, 1000]


def test_endless_thinking_is_paid_for_once_at_each_limit(judging, server):
    server.reply = thinker(10**6)
    judging.pairs(2)
    outcome = judging("--parallel", 1)
    assert outcome.code == 1 and "still thinking" in outcome.err
    assert limits(server.bodies) == [500, 2000, 8000, 32000, 32000]


def test_a_limit_that_the_server_refuses_is_halved_for_all(judging, server):
    def reply(body):
        if body["max_tokens"] > 1000:
            return error(400, "max_tokens is too large")
        return thinker([900, 5000, 10][asked(body)])(body)

    server.reply = reply
    judging.pairs(3)
    judging("--parallel", 1)
    assert judging.grades() == ["0", "", "2"] and limits(server.bodies) == [500, 2000, 1000, 1000, 1000]


@pytest.mark.parametrize(
    ("refusal", "tries"),
    [
        (["The response was filtered.", "content_filter", "prompt"], 1),
        (["The maximum context length is 8192 tokens.", "context_length_exceeded"], 3),
        (["Something is wrong with this one."], 4),
    ],
)
def test_an_error_on_one_item_leaves_the_limit_raised_for_the_others(judging, server, refusal, tries):
    def reply(body):
        return error(400, *refusal) if asked(body) == 1 else thinker([1500, 0, 1500, 5000][asked(body)])(body)

    server.reply = reply
    judging.pairs(4)
    judging("--parallel", 1)
    assert judging.grades() == ["0", "", "2", "3"] and list(map(asked, server.bodies)).count(1) == tries


def only_in_the_total():
    cut = completion('{"reasoning": "It', usage=(100, 8), finish_reason="length")
    cut["usage"]["total_tokens"] = 600
    return cut


def as_an_error():
    return error(400, "Could not finish the message because max_tokens or model output limit was reached.")


@pytest.mark.parametrize("spent", [only_in_the_total, as_an_error])
@pytest.mark.parametrize("flags", [[], ["--batch"]])
def test_each_way_to_report_a_spent_limit_raises_it(judging, server, spent, flags):
    server.reply = lambda body: spent() if body["max_tokens"] == 500 else None
    judging.pairs(3)
    for _ in range(3):
        outcome = judging(*flags)
        server.end_batches()
    assert outcome.code == 0 and judging.grades() == judging.right


def test_a_spent_limit_that_cannot_rise_fails_the_item(judging, server):
    server.reply = lambda body: as_an_error()
    judging.pairs(1)
    outcome = judging("--price", "1,1")
    assert outcome.code == 1 and limits(server.bodies) == [500, 2000, 8000, 32000] and "limit was" in outcome.err


@pytest.mark.parametrize("as_text", [json.dumps, lambda error: error, lambda error: error["error"]["message"]])
def test_the_reason_that_a_router_passes_on_is_read(judging, server, as_text):
    def reply(body):
        said = "'temperature' is not supported" if "temperature" in body else "The prompt is too long"
        outer = {"message": "Provider returned error", "metadata": {"raw": as_text({"error": {"message": said}})}}
        return web.json_response({"error": outer}, status=400) if "temperature" in body or asked(body) else None

    server.reply = reply
    judging.pairs(2)
    assert "prompt is too long" in judging().err and judging.grades() == ["0", ""]


@pytest.mark.parametrize(("context", "whole"), [(700, False), (1200, False), (1300, True)])
def test_examples_that_ollama_drops_are_noticed(judging, server, write, context, whole):
    def reply(body):
        system, *rest = body["messages"]
        while (read := sum(len(one["content"]) // 4 for one in [system, *rest])) > context:
            rest.pop(0)
        return completion(right_reply(body), usage=(read, 9)) | {"system_fingerprint": "fp_ollama"}

    example = [{"role": "user", "content": "considerably " * 33}, {"role": "assistant", "content": "Grade: [[1]]"}]
    server.reply = reply
    judging.pairs(4)
    outcome = judging("--examples", write("examples.json", json.dumps([example] * 10)), "--parallel", 1)
    assert judging.grades() == (judging.right if whole else [""] * 4)
    assert len(server.bodies) == 5 if whole else "OLLAMA_CONTEXT_LENGTH" in outcome.err


@pytest.mark.parametrize("first", [[], ["--batch"]])
def test_a_batch_knows_what_an_earlier_run_learned(judging, server, first):
    server.reply = lambda body: error(400, "No temperature") if "temperature" in body else thinker(1500)(body)
    judging.pairs(30 if first else 1)
    judging(*first)
    judging.pairs(32 if first else 5)
    assert judging("--batch").code == 3
    bodies = [line["body"] for batch in server.batches.values() for line in server.lines(batch)]
    assert set(limits(bodies)) == {2000} and not any("temperature" in body for body in bodies)


def test_a_few_pairs_find_the_limit_before_a_batch(judging, server):
    server.reply = thinker(1500)
    judging.pairs(30)
    assert judging("--batch").code == 3 and server.submitted() == [list(range(3, 30))]
    server.end_batches(expired=[9])
    assert judging("--batch").code == 3
    assert {line["body"]["max_tokens"] for batch in server.batches.values() for line in server.lines(batch)} == {2000}
    server.end_batches()
    assert judging("--batch").code == 0 and judging.grades() == judging.right and len(server.bodies) == 4


def test_no_batch_goes_while_the_first_pairs_get_no_verdict(judging, server):
    server.reply = lambda body: "Hello"
    judging.pairs(30)
    for _ in range(2):
        outcome = judging("--batch")
        assert outcome.code == 2 and "No batch was submitted" in outcome.err and not server.batches


def test_azure_takes_only_batches_and_its_files_expire(judging, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_TYPE", "azure")
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    monkeypatch.setenv("OPENAI_API_BASE", server.root)
    server.reply = lambda body: error(400, "This operation does not work with the deployment", "OperationNotSupported")
    judging.pairs(30)
    assert judging("--batch", "--base_url", server.root).code == 3 and server.submitted() == [list(range(30))]
    assert server.uploads[0]["expires_after[seconds]"] == "2592000"
    assert server.batches["batch-0"]["output_expires_after"] == {"anchor": "created_at", "seconds": 2592000}


def test_parameters_are_sent_and_tell_cached_replies_apart(judging, server):
    judging.pairs(1)
    own = ["--reasoning-effort", "low", "--parameter", "seed=7", "--parameter", "temperature=null"]
    assert [judging(*flags).code for flags in ([], own, own, [])] == [0] * 4
    plain, chosen = server.bodies
    assert chosen == {k: v for k, v in plain.items() if k != "temperature"} | {"reasoning_effort": "low", "seed": 7}
    assert "cannot be among" in judging("--parameter", "max_tokens=9").err


@pytest.mark.parametrize("name", ["reasoning_effort", "temperature"])
def test_a_refused_parameter_of_the_users_stops_the_run(judging, server, name):
    server.reply = lambda body: error(400, f"Unsupported parameter: '{name}'", param=name)
    judging.pairs(9)
    outcome = judging("--parameter", f"{name}=1", "--parallel", 1)
    assert outcome.code == 2 and f"refuses the parameter {name}" in outcome.err and len(server.bodies) == 1


def test_a_reply_that_ends_in_an_error_is_asked_for_again(judging, server):
    server.reply = lambda body: completion("Score: 3", finish_reason="error") if len(server.bodies) == 1 else None
    judging.pairs(1)
    assert judging().code == 0 and judging.grades() == ["0"]


def test_a_moderated_input_fails_alone(judging, server):
    flagged = {"code": 403, "message": "Refused", "metadata": {"reasons": ["violence"], "flagged_input": "passage"}}
    server.reply = lambda body: web.json_response({"error": flagged}, status=403) if asked(body) == 1 else None
    judging.pairs(3)
    assert judging("--parallel", 1).code == 1 and judging.grades() == ["0", "", "2"]


@pytest.mark.parametrize("refusal", [["Upstream hiccup"], ["Bad text in {'response_format': 1}", None, "messages"]])
def test_another_400_leaves_structured_output_on(judging, server, refusal):
    server.reply = lambda body: error(400, *refusal) if len(server.bodies) == 1 else None
    judging.pairs(3)
    assert judging("--parallel", 1).code == 0
    assert ["response_format" in body for body in server.bodies] == [True, False, True, True]


def test_a_server_that_refuses_the_schema_without_a_reason_still_grades(judging, server):
    server.reply = lambda body: error(400, "Bad request") if "response_format" in body else None
    judging.pairs(3)
    assert judging().code == 0 and judging.grades() == judging.right


@pytest.mark.parametrize(
    ("filler", "read", "fingerprint", "cut"),
    [
        ("word " * 5000, 2050, None, True),
        ("日本語の文章です" * 1000, 2050, None, True),
        ("longer " * 3500, 4096, "fp_ollama", True),
        ("longer " * 3500, 4096, None, False),
        ("longer " * 3500, 3700, "fp_ollama", False),
    ],
    ids=range(5),
)
def test_a_prompt_cut_to_the_context_gets_no_grade(judging, server, filler, read, fingerprint, cut):
    server.reply = lambda body: completion(right_reply(body), usage=(read, 9)) | {"system_fingerprint": fingerprint}
    judging.input.write_text(f"query\tpassage_id\tpassage\nq\td\tpassage 1 deserves 1 {filler}\n", "utf-8")
    outcome = judging()
    assert (outcome.code, "OLLAMA_CONTEXT_LENGTH" in outcome.err, len(server.bodies)) == (int(cut), cut, 1)
    assert judging.grades() == ["" if cut else "1"]


def test_cache_writes_are_priced_and_held_against_the_budget(judging, server):
    def reply(body):
        answer = completion(right_reply(body), usage=(1000, 20))
        answer["usage"]["prompt_tokens_details"] = {"cached_tokens": 200, "cache_write_tokens": 700}
        return answer

    server.reply = reply
    judging.pairs(1)
    judging("--model", "claude-sonnet-4-5")
    assert float(judging.column("cost")[0]) == pytest.approx((100 * 3 + 200 * 0.3 + 700 * 3.75 + 20 * 15) / 1e6)
    plan = judging("--model", "claude-sonnet-4-5", "--max-tokens", 1, "--dry-run", "--format", "tsv").out
    flat = judging("--price", "3.75,15", "--max-tokens", 1, "--dry-run", "--format", "tsv").out
    assert float(plan.split()[-1]) == pytest.approx(float(flat.split()[-1]))


@pytest.mark.parametrize(
    ("model", "refusal"),
    [("gpt-4", (404, "The model does not exist", "model_not_found")), ("mine", (410, "Gone", "ModelDeprecated"))],
)
def test_a_retired_model_is_called_so(judging, server, model, refusal):
    server.reply = lambda body: error(*refusal)
    judging.pairs(2)
    outcome = judging("--model", model)
    assert outcome.code == 2 and "retired" in outcome.err and "Name a current one" in outcome.err


DRAFT = "<thinking>\nA first guess.\nScore: 3\n</thinking>\n"


@pytest.mark.parametrize(
    ("replies", "scores", "code"),
    [
        (["Score: (2)", "Score: [2]", "Score: 2/3", "Score: 2 - because 1 step is missing."], ["2"] * 4, 0),
        ([f"{DRAFT}I cannot grade this.", DRAFT, f"{DRAFT}Score: 1", f"{DRAFT}Score: 2"], ["", "", "1", "2"], 1),
    ],
    ids=["verdict-forms", "draft-in-thinking"],
)
def test_verdicts_under_a_prompt_of_ones_own(judging, server, write, replies, scores, code):
    server.reply = lambda body: replies[asked(body)]
    judging.pairs(4)
    prompt = write("prompt.txt", 'Grade from 0 to 3, after "Score:".', "Query: {query}", "Passage: {passage}")
    assert judging("--prompt", prompt).code == code and judging.grades() == scores
