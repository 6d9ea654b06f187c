"""Sending requests side by side: pacing, retries, and stopping before the budget is passed."""

import asyncio
import random
import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import aiohttp
import httpx2
import openai

from workbench.llm import protocol
from workbench.llm.endpoint import Endpoint
from workbench.llm.job import MOST_UNUSABLE, OVER_BUDGET, Attempt, Job
from workbench.llm.protocol import Fault
from workbench.llm.request import Json, Result, Status

MOST_FAULTS = 8
MOST_BUSY = 20
MOST_FAILED_IN_A_ROW = 50
FIRST_BACKOFF = 0.25
LONGEST_WAIT = 600.0
GRACE = 3.0
CALL_ERRORS = (openai.APIError, TimeoutError, aiohttp.ClientError, httpx2.HTTPError)


class Sender:
    """`parallel` workers, of which `allowed` may call at once: a 429 halves it, and replies raise it again."""

    def __init__(self, job: Job, sdk: openai.AsyncOpenAI, *, parallel: int, timeout: float) -> None:
        self.job, self.sdk, self.parallel, self.timeout = job, sdk, parallel, timeout
        self.allowed = float(parallel)
        self.replies = self.failed_in_a_row = self.longest_whole_prompt = 0
        self.resume_at = self.slowed_at = 0.0
        self.landed = asyncio.Event()
        self.halted = asyncio.Event()

    async def run(self) -> None:
        keys = iter(self.job.todo())
        workers = [asyncio.create_task(self._work(keys)) for _ in range(self.parallel)]
        all_workers: Any = asyncio.gather(*workers)
        grace = asyncio.create_task(self._grace())
        try:
            await asyncio.wait([all_workers, grace], return_when=asyncio.FIRST_COMPLETED)
            if all_workers.done():
                all_workers.result()
        finally:
            for task in (*workers, grace):
                task.cancel()
            await asyncio.gather(*workers, all_workers, grace, return_exceptions=True)

    async def _grace(self) -> None:
        """After a stop, wait briefly for replies that are already paid for. After an interrupt, wait for them all."""
        await self.halted.wait()
        await asyncio.sleep(GRACE)
        while self.job.interrupted:
            await asyncio.sleep(GRACE)

    async def _work(self, keys: Iterator[str]) -> None:
        job = self.job
        for key in keys:
            while not job.stopped and not job.cache.lock(key):
                await self._sleep(0.05)
            if job.stopped:
                break
            try:
                job.finish(key, await self._answer(job.attempt(key)))
            finally:
                job.cache.lock(key, take=False)
        if job.stopped:
            self.halted.set()

    async def _answer(self, attempt: Attempt) -> Result[Any]:
        job = self.job
        if not attempt.missing:
            return attempt.result("cached")
        tries: Counter[str] = Counter()
        while attempt.missing:
            if not await self._admit(attempt):
                if tries["unusable"]:
                    return attempt.result("failed")
                attempt.error = "the run stopped first" if job.stopped else OVER_BUDGET
                return attempt.result("unasked")
            body, sent = job.prepare(attempt)
            try:
                tries["unusable"] += not await self._call(attempt, body, sent)
            except Fault as fault:
                attempt.error = fault.message
                if not self._adapt(attempt, fault, sent) and (status := await self._recover(fault, tries)):
                    return self._give_up(attempt, status, counts=fault.kind not in ("unfit", "too long"))
            if attempt.limit_exhausted or tries["unusable"] == MOST_UNUSABLE:
                return self._give_up(attempt, "failed", counts=not job.tally["cached"])
        self.failed_in_a_row = 0
        return attempt.result("answered")

    async def _admit(self, attempt: Attempt) -> bool:
        """Wait until a call may be sent. False if the run has stopped, or the budget can never cover it."""
        job = self.job
        account = self.job.account
        while not job.stopped:
            max_cost = account.ceiling(attempt.request, 1 if "n" in job.refused else attempt.missing)
            # Under a budget the first call goes alone, to show how the server counts tokens.
            max_in_flight = 1 if account.budget is not None and not self.replies else int(self.allowed)
            is_affordable = account.allows(account.held + max_cost)
            if not is_affordable and not (job.in_flight and account.allows(max_cost)):
                break
            if (pause := self.resume_at - time.monotonic()) > 0:
                await self._sleep(pause)
            elif is_affordable and job.in_flight < max_in_flight:
                return True
            else:
                await self.landed.wait()
        return False

    async def _call(self, attempt: Attempt, body: Json, sent: Json) -> int:
        """Make one HTTP call, reserving its maximum cost meanwhile. Returns the number of usable completions."""
        job = self.job
        account = self.job.account
        max_cost = account.ceiling(attempt.request, sent["n"])
        started = time.monotonic()
        account.held += max_cost
        job.in_flight += 1
        try:
            reply = await self._post(body)
            attempt.kept.duration += time.monotonic() - started
            was_cut = protocol.prompt_was_cut(attempt.request, reply) or await self._lost_messages(body, sent, reply)
            usable = job.receive(attempt, reply, sent, batch=False, was_cut=was_cut)
        except Fault as fault:
            if fault.kind in ("lost", "spent"):
                account.doubtful += max_cost
            if fault.kind == "busy" and started > self.slowed_at:
                self.allowed = max(1.0, self.allowed / 2)
                self.slowed_at = time.monotonic()
            raise
        except asyncio.CancelledError:
            account.doubtful += max_cost
            raise
        finally:
            account.held -= max_cost
            job.in_flight -= 1
            self.landed.set()
            self.landed.clear()
        self.replies += 1
        self.allowed = min(self.parallel, self.allowed + 0.25)
        return usable

    async def _post(self, body: Json) -> protocol.Completion:
        endpoint = self.job.endpoint
        try:
            async with asyncio.timeout(self.timeout):
                payload = protocol.decode(await self.sdk.post("/chat/completions", body=body, cast_to=bytes))
        except CALL_ERRORS as error:
            raise read_exception(error, endpoint, body) from None
        if protocol.find(payload, "error") and not payload.get("choices"):
            code = protocol.find(payload, "error", "code")
            raise protocol.read_error(code if isinstance(code, int) else 200, payload, body, endpoint)
        return protocol.read_completion(payload, endpoint)

    async def _lost_messages(self, body: Json, sent: Json, reply: protocol.Completion) -> bool:
        """Whether Ollama has dropped the oldest messages to fit its context, which it does not report.

        If it has, the prompt has as many tokens without its oldest message. Checking takes a second call, which Ollama
        does not bill. It is made only for a prompt longer than any that is known to have fitted.
        """
        messages = body["messages"]
        size = sent["most_tokens"][0]
        oldest = next((message for message in messages[:-1] if message["role"] != "system"), None)
        if not (reply.from_ollama and reply.prompt_tokens and oldest and size > self.longest_whole_prompt):
            return False
        shorter = await self._post(body | {"messages": [m for m in messages if m is not oldest], "max_tokens": 1})
        if shorter.prompt_tokens >= reply.prompt_tokens:
            return True
        self.longest_whole_prompt = max(self.longest_whole_prompt, size)
        return False

    def _adapt(self, attempt: Attempt, fault: Fault, sent: Json) -> bool:
        """Change the request, if another form of it may succeed."""
        job = self.job
        account = self.job.account
        if fault.kind == "refused":
            job.refuse(fault.parameter, fault.message)
        elif fault.kind == "spent":
            job.raise_limit(attempt, sent["raised"] or attempt.request.max_tokens, batch=False)
        elif fault.kind in ("over limit", "too long", "rejected") and sent["raised"]:
            attempt.highest_limit = sent["raised"] // 2
            if fault.kind == "over limit":
                account.raised_limit = account.highest_limit = min(account.highest_limit, attempt.highest_limit)
        elif fault.kind == "rejected" and "response_format" in sent["parameters"]:
            # Not every server names the schema as the cause, so retry without it. Later requests still send it.
            attempt.without = "response_format"
        else:
            return False
        return True

    async def _recover(self, fault: Fault, tries: Counter[str]) -> Status | None:
        """Wait, or stop the run. Returns how the request ends, or None to send it again."""
        job = self.job
        if fault.kind in protocol.FAILS_ALONE:
            return "failed"
        kind = "busy" if fault.kind == "busy" else "faults"
        tries[kind] += 1
        if fault.kind == "fatal":
            job.stopped = job.stopped or fault.message
        elif fault.wait > LONGEST_WAIT:
            job.stopped = f"{job.endpoint.url} asks for a pause of {fault.wait:,.0f} s. {fault.message}"
        elif tries["busy"] == MOST_BUSY:
            job.stopped = f"{job.endpoint.url} is still over its rate limit. {fault.message}"
        elif fault.kind == "unreachable" and tries[kind] >= (MOST_FAULTS if self.replies else 3):
            job.stopped = fault.message
        elif tries["faults"] == MOST_FAULTS:
            return "failed"
        if job.stopped:
            return "unasked"
        self.resume_at = max(self.resume_at, time.monotonic() + fault.wait)
        backoff_factor = min(2 ** (tries[kind] - 1), 128 if kind == "busy" else 32)
        await self._sleep(FIRST_BACKOFF * backoff_factor * random.uniform(0.5, 1))
        return None

    def _give_up(self, attempt: Attempt, status: Status, *, counts: bool) -> Result[Any]:
        """A long streak of failures means a wrong prompt or a broken server: paying for more is no use."""
        self.failed_in_a_row += counts and status == "failed"
        if self.failed_in_a_row >= MOST_FAILED_IN_A_ROW and not self.job.stopped:
            self.job.stopped = f"{self.failed_in_a_row} requests in a row failed. The last: {attempt.error}"
            self.job.gave_up = attempt.text is not None
        return attempt.result(status)

    async def _sleep(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.halted.wait(), seconds)


def read_exception(error: Exception, endpoint: Endpoint, sent: Collection[str]) -> Fault:
    """The Fault behind one of CALL_ERRORS."""
    if isinstance(error, openai.APIStatusError):
        fault = protocol.read_error(error.status_code, error.body, sent, endpoint)
        fault.wait = retry_after(error.response.headers)
        return fault
    cause: Any = error
    while cause:
        if isinstance(cause, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
            return Fault("unreachable", f"{endpoint.url} cannot be reached ({protocol.excerpt(str(cause), endpoint)})")
        cause = cause.__cause__
    timed_out = isinstance(error, TimeoutError | openai.APITimeoutError)
    return Fault("lost", "the request timed out" if timed_out else "the connection broke")


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that a server asks us to wait, in any of the three ways to say it.

    >>> retry_after({"retry-after": "2"}), retry_after({"retry-after-ms": "250"}), retry_after({})
    (2.0, 0.25, 0.0)
    """
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(KeyError, ValueError):
            return max(0.0, float(headers[name]) * unit)
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return 0.0
