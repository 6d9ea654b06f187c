"""What the client does when the server misbehaves."""

import asyncio
import random
import socket
import time
from collections import Counter
from email.utils import formatdate

import pytest
from aiohttp import web

from tests.llm.server import asked, completion, error, right_reply
from workbench.llm import direct


def test_a_fifth_of_replies_faulty_still_gives_every_row_its_grade(judging, server):
    faults = {
        "429": lambda: error(429, "Slow down", "rate_limit_exceeded"),
        "500": lambda: error(500, "Oops"),
        "time-out": lambda: asyncio.sleep(60),
        "html": lambda: web.Response(text="<html><h1>Gateway 3</h1></html>", content_type="text/html"),
        "cut body": lambda: web.Response(text='{"choices": [{"mess', content_type="application/json"),
        "cut verdict": lambda: '{"reasoning": "it says [[3]]", "grade":',
    }
    tries, served = Counter(), Counter()

    def reply(body):
        tries[asked(body)] += 1
        chance = random.Random(f"{asked(body)} {tries[asked(body)]}")
        fault = chance.choice(list(faults)) if chance.random() < 0.2 else None
        served[fault] += 1
        return fault and faults[fault]()

    server.reply = reply
    judging.pairs(1000)
    assert judging("--parallel", 32, "--timeout", 1).code == 0
    assert judging.grades() == judging.right
    assert judging.column("reasoning") == [f"about {i}" for i in range(1000)]
    assert min(served[fault] for fault in faults) > 20


def test_parallel_is_reached_and_never_passed(judging, server):
    server.delay = 0.2
    judging.pairs(20)
    judging("--parallel", 5)
    assert server.most_active == 5


@pytest.mark.parametrize("headers", [{"Retry-After": "0.4"}, {"retry-after-ms": "400"}])
def test_retry_after_holds_back_every_request(judging, server, headers):
    server.reply = lambda body: (
        error(429, "Slow", "rate_limit_exceeded", headers=headers) if len(server.bodies) == 1 else None
    )
    judging.pairs(2)
    assert judging("--parallel", 1).code == 0
    assert judging.grades() == judging.right
    assert [asked(body) for body in server.bodies] == [0, 0, 1]
    assert server.calls[1]["time"] - server.calls[0]["time"] >= 0.4


def test_a_pause_of_hours_stops_the_run(judging, server):
    server.reply = lambda body: error(429, "Daily limit", headers={"Retry-After": "7200"})
    judging.pairs(3)
    outcome = judging()
    assert outcome.code == 2 and "pause of 7,200 s" in outcome.err


def test_rate_limits_slow_the_client_down(judging, server):
    taken = Counter()

    async def four_at_a_time(body):
        if taken["now"] >= 4:
            return error(429, "Slow down")
        taken["now"] += 1
        await asyncio.sleep(0.03)
        taken["now"] -= 1
        return None

    server.reply = four_at_a_time
    judging.pairs(150)
    assert judging("--parallel", 32).code == 0
    assert len(server.bodies) < 150 + 120


def test_spent_quota_stops_keeps_what_it_has_and_a_later_run_asks_for_the_rest(judging, server):
    server.reply = lambda body: error(429, "You exceeded it", "insufficient_quota") if asked(body) else None
    judging.pairs(4)
    outcome = judging("--parallel", 1)
    assert outcome.code == 2 and "quota" in outcome.err and "is spent" in outcome.err
    server.reply = lambda body: None
    assert judging("--parallel", 1).code == 0
    assert [asked(body) for body in server.bodies] == [0, 1, 1, 2, 3]


@pytest.mark.parametrize(
    ("refusal", "message"),
    [
        ((401, "Incorrect API key provided: sk-se***42", "invalid_api_key"), "refused OPENAI_API_KEY"),
        ((400, "API key not valid. Please pass a valid API key."), "refused OPENAI_API_KEY"),
        ((404, "The model `m1` does not exist", "model_not_found"), "has no model 'm1'"),
        ((400, "Invalid model name passed in model=m1"), "has no model 'm1'"),
        ((400, "Your credit balance is too low to access the API"), "is spent"),
        ((403, "Region not supported for sk-secret-42"), "does not allow"),
    ],
)
def test_a_refusal_that_holds_for_all_stops_at_once(judging, server, monkeypatch, refusal, message):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret-42")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    server.reply = lambda body: error(*refusal)
    judging.pairs(100)
    judging.output.write_text("an earlier output")
    outcome = judging("--parallel", 4)
    assert outcome.code == 2 and message in outcome.err and "sk-se" not in outcome.err
    assert len(server.bodies) <= 4
    assert judging.output.read_text() == "an earlier output"


def test_a_stop_does_not_wait_for_a_hung_request(judging, server, monkeypatch):
    monkeypatch.setattr(direct, "GRACE", 0.05)
    server.reply = lambda body: error(401, "No") if asked(body) else asyncio.sleep(3600)
    judging.pairs(2)
    assert judging("--timeout", 3600).code == 2


def test_no_server_is_said_plainly(judging):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        judging.pairs(30)
        outcome = judging("--base_url", f"http://127.0.0.1:{unused.getsockname()[1]}/v1")
    assert outcome.code == 2 and "cannot be reached" in outcome.err


@pytest.mark.parametrize(
    "refusal",
    [
        (400, "This model's maximum context length is 8192 tokens.", "context_length_exceeded"),
        (400, "'max_tokens' is too large: the maximum context length is 4096, use less instead"),
        (400, "the request exceeds the available context size"),
        (429, "Request too large for m1 on tokens per min", "rate_limit_exceeded"),
    ],
)
def test_an_over_long_passage_fails_alone(judging, server, refusal):
    server.reply = lambda body: error(*refusal) if asked(body) == 2 else None
    judging.pairs(5)
    outcome = judging()
    assert outcome.code == 1 and "1 pair failed" in outcome.err
    assert judging.grades() == ["0", "1", "", "3", "0"]
    assert len(server.bodies) == 5


def test_junk_is_retried_then_recorded_and_never_cached(judging, server):
    server.reply = lambda body: "I found 3 problems\tand cannot\njudge this." if asked(body) == 1 else None
    judging.pairs(3)
    outcome = judging()
    assert outcome.code == 1 and "1 pair failed" in outcome.err
    assert judging.grades() == ["0", "", "2"]
    assert judging.column("reply")[1] == "I found 3 problems\tand cannot\njudge this."
    assert Counter(map(asked, server.bodies)) == {0: 1, 1: 5, 2: 1}
    server.reply = lambda body: None
    assert judging().code == 0
    assert len(server.bodies) == 8 and judging.grades() == judging.right


def test_nothing_but_junk_stops_before_the_whole_table_is_paid_for(judging, server):
    server.reply = lambda body: "Hello!"
    judging.pairs(500)
    outcome = judging()
    assert outcome.code == 2 and "in a row failed" in outcome.err
    assert len(server.bodies) < 300


@pytest.mark.parametrize(
    "bad",
    [
        lambda body: {"error": {"message": "Upstream hiccup", "code": 502}},
        lambda body: {"choices": None},
        lambda body: error(504, "The request is too long in coming"),
        lambda body: error(429, "Too many tokens, please wait"),
        lambda body: {"choices": [{"message": None}]},
        lambda body: completion(None),
        lambda body: completion("[[3]] and on second thoughts", finish_reason="length"),
        lambda body: web.json_response([1, 2]),
        lambda body: web.Response(body=b"\xff\xfe\xfa"),
    ],
)
def test_a_passing_fault_is_tried_again(judging, server, bad):
    server.reply = lambda body: bad(body) if len(server.bodies) == 1 else None
    judging.pairs(1)
    assert judging().code == 0
    assert judging.grades() == ["0"] and len(server.bodies) == 2


@pytest.mark.parametrize(
    ("parameter", "refusal"),
    [
        ("max_tokens", "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        ("temperature", "Unsupported value: 'temperature' does not support 0 with this model."),
        ("response_format", "'response_format' of type 'json_schema' is not supported with this model."),
        ("logprobs", "You are not allowed to request logprobs from this model"),
        ("n", "n: must be exactly 1"),
    ],
)
def test_a_refused_parameter_is_dropped_once_for_all(judging, server, parameter, refusal):
    server.reply = lambda body: error(400, refusal) if parameter in body else None
    judging.pairs(4)
    assert judging("--parallel", 1, "--completions", 2, "--logprobs").code == 0
    assert judging.grades() == judging.right
    first, *rest = server.bodies
    assert all(set(first) - set(body) - {"top_logprobs"} == {parameter} for body in rest)
    assert all(body.get("max_tokens", body.get("max_completion_tokens")) == 500 for body in rest)


def test_a_server_that_takes_no_limit_is_not_used_without_one(judging, server):
    server.reply = lambda body: error(400, "Unknown parameter: max_tokens, max_completion_tokens")
    judging.pairs(1)
    outcome = judging()
    assert outcome.code == 2 and "accepts neither" in outcome.err and len(server.bodies) == 2


def test_a_server_that_ignores_n_is_asked_again(judging, server):
    server.reply = lambda body: completion(right_reply(body))
    judging.pairs(1)
    judging("--completions", 3)
    assert [body.get("n") for body in server.bodies] == [3, 2, None]
    assert judging.column("grades") == ["0.0; 0.0; 0.0"]


def test_retry_after_may_be_a_date():
    assert 20 < direct.retry_after({"retry-after": formatdate(time.time() + 30, usegmt=True)}) <= 30
    assert direct.retry_after({"retry-after": "soon"}) == 0
