"""Prices, dry runs, and the cap on spending."""

import json
import random
import re
from pathlib import Path

import pytest
from aiohttp import web

from tests.llm.server import completion, right_reply
from workbench.llm.endpoint import find_endpoint
from workbench.llm.prices import find_price


@pytest.mark.parametrize("seed", range(8))
def test_what_the_server_bills_never_passes_the_budget(judging, server, seed):
    """This server counts a token for each byte, writes up to the limit, and bills lost and junk replies."""
    chance, bills = random.Random(seed), []

    def reply(body):
        n = body.get("n", 1)
        read = sum(len(message["content"].encode()) + 4 for message in body["messages"])
        usage = (read, n * chance.choice([10, body["max_tokens"]]))
        bills.append((usage[0] * 10 + usage[1] * 30) / 1e6)
        return chance.choice(
            [completion(*[right_reply(body)] * n, usage=usage)] * 6
            + [completion("junk", usage=usage), completion(right_reply(body), usage=None), web.Response(text="<p>")]
        )

    server.reply, server.delay = reply, 0.005
    budget = chance.uniform(0.2, 1.5)
    judging.pairs(200)
    more = ["--parallel", chance.choice([2, 16, 64]), "--completions", chance.choice([1, 3])]
    outcome = judging("--price", "10,30", "--budget", budget, *more)
    assert budget / 2 < sum(bills) <= budget
    assert outcome.code == 1 and "does not cover" in outcome.err
    assert all(got in ("", right) for got, right in zip(judging.grades(), judging.right, strict=True))


def test_a_budget_that_covers_the_real_cost_finishes_however_many_run_at_once(judging, server):
    judging.pairs(100)
    outcome = judging("--price", "10,30", "--budget", 0.2, "--parallel", 64)
    assert outcome.code == 0 and "$0.16 spent" in outcome.err


def test_a_rerun_goes_on_from_where_the_budget_ended(judging, server):
    judging.pairs(30)
    assert judging("--price", "10,30", "--budget", 0).code == 1 and not server.bodies
    assert judging("--price", "10,30", "--budget", 0.05).code == 1 and 0 < len(server.bodies) < 30
    assert judging("--price", "10,30", "--budget", 1).code == 0 and len(server.bodies) == 30


def test_a_server_that_adds_a_long_prompt_of_its_own_is_allowed_for(judging, server):
    server.reply = lambda body: completion(right_reply(body), usage=(10_000, 20))
    server.delay = 0.01
    judging.pairs(50)
    judging("--price", "10,0", "--budget", 0.55, "--parallel", 32)
    assert len(server.bodies) == 5


def test_a_server_that_ignores_the_limit_stops_a_run_with_a_budget(judging, server):
    server.reply = lambda body: completion(right_reply(body), usage=(100, 9000))
    judging.pairs(20)
    outcome = judging("--price", "1,1", "--budget", 5)
    assert outcome.code == 2 and "no budget can be held" in outcome.err and len(server.bodies) == 1


def test_an_unknown_price_is_never_zero_and_refuses_a_budget(judging, server):
    judging.pairs(2)
    outcome = judging("--budget", 5)
    assert outcome.code == 2 and "price of m1 is unknown" in outcome.err and not server.bodies
    assert re.search(r"cost +unknown", judging("--dry-run").out)
    assert "cost unknown" in judging().err
    assert judging.column("cost") == ["", ""]


def test_a_reply_with_no_usage_has_an_unknown_cost(judging, server):
    server.reply = lambda body: completion(right_reply(body), usage=None)
    judging.pairs(1)
    assert "cost unknown" in judging("--price", "1,1").err
    assert judging.column("cost") == judging.column("prompt_tokens") == [""]


def test_a_dry_run_sends_nothing_and_counts_only_what_is_left(judging, server):
    judging.pairs(3)
    judging("--model", "gpt-4o-mini")
    judging.pairs(10)
    judging.output.unlink()
    outcome = judging("--model", "gpt-4o-mini", "--dry-run")
    assert outcome.code == 0 and len(server.bodies) == 3 and not judging.output.exists()
    assert re.search(r"calls +7\n", outcome.out) and "at most 3,500" in outcome.out
    assert re.search(r"cost +about \$0\.000\d+, at most \$0\.003\d+", outcome.out)
    assert "list price for gpt-4o-mini" in outcome.err
    (plan,) = json.loads(judging("--dry-run", "--format", "json").out)
    assert (plan["calls"], plan["cost"]) == (10, None)


@pytest.mark.parametrize(
    "more", [["--price", "1"], ["--price", "-1,2"], ["--price", "nan,1"], ["--budget", "nan"], ["--parallel", 0]]
)
def test_numbers_that_make_no_sense_are_refused(judging, server, more):
    judging.pairs(1)
    outcome = judging("--price", "1,1", *more)
    assert outcome.code == 2 and outcome.err.startswith("error:") and not server.bodies


def test_list_prices_know_cached_tokens_batches_and_models_listed_without_a_price():
    price = find_price(find_endpoint("gpt-4o-mini"), None)
    assert price(1000, 100, False, 0, 0) == pytest.approx(0.00021)
    assert price(1000, 100, False, 1000, 0) == pytest.approx(0.000135)
    assert price(1000, 100, True, 0, 0) == pytest.approx(0.000105)
    assert find_price(find_endpoint("gemma-3"), None) is None


def test_the_models_that_the_manual_suggests_have_a_price():
    pages = " ".join(page.read_text("utf-8") for page in (Path(__file__).parents[2] / "docs").glob("*.md"))
    models = set(re.findall(r'(?:MODEL|JUDGE) ?= ?"?([a-z][\w.-]+)', pages))
    assert models and all(find_price(find_endpoint(model), None) for model in models)
