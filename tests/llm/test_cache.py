"""What is sent again and what is not: across settings, crashes, processes and releases."""

import asyncio
import shutil
import signal
import sqlite3
import subprocess
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from tests.llm.server import asked
from workbench.llm.client import Client
from workbench.llm.request import Request

FIXTURES = Path(__file__).parent.parent / "fixtures"


@pytest.fixture
def start():
    """Start a command that hears Ctrl-C, even where the tests run in the background and do not."""
    started = []

    def run(command):
        before = signal.signal(signal.SIGINT, signal.default_int_handler)
        started.append(subprocess.Popen(command, stderr=subprocess.PIPE))
        signal.signal(signal.SIGINT, before)
        return started[-1]

    yield run
    for process in started:
        with process:
            process.kill()


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_the_key_holds_model_prompt_and_text(judging, server):
    judging.pairs(1)
    sent = []
    for more in ([], [], ["--model", "m2"], ["--prompt", "pt"]):
        judging(*more)
        sent.append(len(server.bodies))
    judging.input.write_text(judging.input.read_text().replace("deserves 0", "deserves 3"))
    judging()
    assert [*sent, len(server.bodies)] == [1, 1, 2, 3, 4]
    assert judging.grades() == ["3"]


@pytest.mark.parametrize("more", [["--max-tokens", 99], ["--completions", 2], ["--logprobs"], ["--base_url", "{}/v2"]])
def test_the_key_holds_settings_and_endpoint(judging, server, more):
    judging.pairs(1)
    judging()
    judging(*(str(part).format(server.root) for part in more))
    assert len(server.bodies) == 2


def test_equal_text_under_a_new_id_is_sent_once_and_a_reuse_costs_nothing(judging, server, write):
    write("in.tsv", "query\tpassage_id\tpassage", *(f"q\t{doc}\tpassage 1 deserves 2" for doc in "abc"))
    judging("--price", "1000,10000")
    assert len(server.bodies) == 1 and judging.grades() == ["2"] * 3
    assert (judging.column("cost"), judging.column("saved_cost")) == (["0.3", "0.0", "0.0"], ["0.0", "0.3", "0.3"])
    assert judging("--price", "1,1").code == 0 and judging.column("status") == ["cached"] * 3
    assert (judging.column("cost"), judging.column("saved_cost")) == (["0.0"] * 3, ["0.3"] * 3)


def test_a_cached_reply_is_parsed_again_under_a_new_scale(judging, server, write):
    prompt = write("prompt.txt", "Grade it.")
    judging.pairs(4)
    judging("--prompt", prompt)
    judging.output.unlink()  # It would be kept, as it has more grades.
    assert judging("--prompt", prompt, "--scale", "0-2").code == 1
    assert judging.grades() == ["0", "1", "2", ""]


@pytest.mark.parametrize("stop", [getattr(signal, "SIGKILL", signal.SIGTERM), signal.SIGINT])
def test_a_killed_run_repeats_only_what_was_in_flight(judging, server, start, stop):
    server.reply = lambda body: asyncio.sleep(3600) if asked(body) >= 100 else None
    judging.pairs(300)
    judging.output.write_text("an earlier output")
    process = start(judging.command("--parallel", 8))
    wait_for(lambda: len(server.bodies) == 108)
    process.send_signal(stop)
    if stop == signal.SIGINT:
        assert b"Waiting for 8 requests in flight" in process.stderr.readline()
        process.send_signal(stop)
    assert b"Traceback" not in process.communicate(timeout=30)[1]
    assert process.returncode != 0 and judging.output.read_text() == "an earlier output"

    server.reply = lambda body: None
    assert judging().code == 0
    assert len(server.bodies) <= 300 + 8 and judging.grades() == judging.right
    server.bodies.clear()
    assert judging().code == 0
    assert not server.bodies and judging.grades() == judging.right


def test_an_interrupt_keeps_the_replies_in_flight(judging, server, start):
    released = []

    async def held(body):
        while asked(body) >= 20 and not released:
            await asyncio.sleep(0.01)

    server.reply = held
    judging.pairs(60)
    process = start(judging.command("--parallel", 8))
    wait_for(lambda: len(server.bodies) == 28)
    process.send_signal(signal.SIGINT)
    process.stderr.readline()
    released.append(True)
    said = process.communicate(timeout=60)[1].decode()
    assert process.returncode == 130 and said.count("\n") == 1 and "keeps 28 answers: run again" in said
    assert judging().code == 0 and len(server.bodies) == 60


def test_an_interrupt_keeps_the_reply_that_is_tried_ahead_of_a_batch(judging, server, start):
    released = []

    async def held(body):
        while not released:
            await asyncio.sleep(0.01)

    server.reply = held
    judging.pairs(30)
    process = start(judging.command("--batch"))
    wait_for(lambda: server.bodies)
    process.send_signal(signal.SIGINT)
    assert b"Waiting for 1 request" in process.stderr.readline()
    released.append(True)
    assert "keeps 1 answer: run again" in process.communicate(timeout=60)[1].decode()
    assert len(server.bodies) == 1 and not server.batches


def test_two_processes_share_a_cache_and_send_each_request_once(judging, server, start, tmp_path):
    async def once_both_are_asking(body):
        while server.most_active < 8:
            await asyncio.sleep(0.01)

    server.reply = once_both_are_asking
    judging.pairs(60)
    commands = [judging.command("--parallel", n, "--output", tmp_path / f"{n}.tsv") for n in (6, 7)]
    # Eight in flight needs both processes. They start from opposite ends, and meet in the middle.
    commands[1][commands[1].index("judge") + 1] = str(tmp_path / "reversed.tsv")
    header, *lines = judging.input.read_text().splitlines(keepends=True)
    (tmp_path / "reversed.tsv").write_text("".join([header, *reversed(lines)]))
    processes = [start(command) for command in commands]
    assert [process.wait(timeout=90) for process in processes] == [0, 0]
    assert Counter(map(asked, server.bodies)) == dict.fromkeys(range(60), 1)
    judging.output = tmp_path / "7.tsv"
    assert judging.grades() == judging.right[::-1]


def test_with_no_history_the_project_has_a_cache_that_git_ignores(cli, judging, server, tmp_path):
    judging.pairs(2)
    for _ in range(2):
        outcome = cli("judge", "--model", "m", judging.input, "--base_url", server.url)
    assert len(server.bodies) == 2 and len(outcome.out.splitlines()) == 3
    assert (tmp_path / ".llm_cache/.gitignore").read_text() == "*\n"


@pytest.mark.parametrize(
    ("sql", "message"),
    [("PRAGMA user_version=99", "newer release"), ("PRAGMA application_id=7", "another program's database")],
)
def test_a_database_that_is_not_ours_to_read_is_left_alone(judging, sql, message):
    judging.pairs(1)
    judging()
    with closing(sqlite3.connect(judging.history)) as db:
        db.execute(sql)
    before = judging.history.read_bytes()
    outcome = judging()
    assert outcome.code == 2 and message in outcome.err and judging.history.read_bytes() == before


def test_a_damaged_cache_gets_a_message(judging):
    judging.pairs(1)
    judging.history.write_bytes(b"SQLite format 3\0" + b"\7" * 5000)
    outcome = judging()
    assert outcome.code == 2 and "cache.sqlite: cannot be used as a cache" in outcome.err


def test_version_1_still_serves_replies_and_remembers_batches(tmp_path):
    """The fixture has a reply to "one", and "two" waiting in a batch. With no key, nothing can be sent."""
    client = Client("m1", cache=shutil.copy(FIXTURES / "llm-cache-v1.db", tmp_path), price=(1, 1))

    def render(number):
        text = ["one", "two", "three"][number]
        return Request([{"role": "user", "content": text}], max_tokens=50, temperature=0, logprobs=5)

    (result,) = client.run(1, render, lambda choice: choice).results
    assert (result.status, result.saved_cost, result.usage.prompt_tokens) == ("cached", 0.25, 12)
    assert (result.values[0].text, result.values[0].digits) == ("[[2]]", [[2, 3, {"2": -0.5, "1": -1.0}]])
    assert client.estimate(3, render, lambda choice: choice)["calls"].item() == 1
