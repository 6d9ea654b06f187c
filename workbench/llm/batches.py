"""Sending requests through a provider's Batch API. A later run collects them."""

import asyncio
import json
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Any, Generic

import openai

from workbench.llm.batch_records import PENDING, QUEUE_FULL, Line, describe, limit_queue, lines, recall
from workbench.llm.batch_results import Collector
from workbench.llm.direct import CALL_ERRORS, Sender, read_exception
from workbench.llm.job import MOST_UNUSABLE, OVER_BUDGET, Job, Question
from workbench.llm.request import Result, T
from workbench.messages import count

MOST_LINES = 50_000
MOST_BYTES = 200_000_000
TRIAL, TRIAL_ABOVE = 3, 20
# Azure keeps a file for ever unless it is told otherwise, and then takes only 500. This is its longest term.
_EXPIRY: Any = {"anchor": "created_at", "seconds": 30 * 86_400}
_ONE_AT_A_TIME = "0" * 32
_NO_ROOM: Result[Any] = Result("pending", error="it waits for room in the provider's queue")


class _NoRoom(Exception):
    """The provider would not create a batch, because the account's queue is full."""


class Batches(Generic[T]):
    """The batches that hold a job's requests."""

    def __init__(self, job: Job[T], sdk: openai.AsyncOpenAI) -> None:
        self.job, self.db = job, job.cache.db
        self.sdk = sdk.with_options(max_retries=3, timeout=600)
        self.path = "/chat/completions" if job.endpoint.api_version else "/v1/chat/completions"
        self.queued_tokens = 0
        self.admitted: dict[str, float] = {}
        self.paid: dict[str, float | None] = {}

    async def run(self, *, submit: bool) -> None:
        """Collect what has ended. With `submit`, send the rest; without, leave it to be sent directly."""
        job, collector = self.job, Collector(self.job, self.sdk)
        while not job.cache.claim(_ONE_AT_A_TIME):
            await asyncio.sleep(0.2)
        try:
            if submit:
                recall(job)
            await collector.run()
            self.queued_tokens, self.paid = collector.queued_tokens, collector.paid
            if submit and not job.stopped:
                await self._try_a_few()
            if submit and not job.stopped:
                await self._submit()
        except _NoRoom:
            for key in job.todo():
                job.finish(key, _NO_ROOM)
        except CALL_ERRORS as error:
            missing = isinstance(error, openai.APIStatusError) and error.status_code in (404, 405, 501)
            no_api = f"{job.endpoint.url} has no Batch API. Run without batch"
            job.stopped = no_api if missing else read_exception(error, job, {}).message
        finally:
            job.cache.release(_ONE_AT_A_TIME)

    async def _try_a_few(self) -> None:
        """Send a few requests directly, to find the limit that the model needs and to see that its replies are of use.

        An error proves nothing here: an Azure deployment for batches takes no direct requests.
        """
        job, todo = self.job, self.job.todo()
        if len(todo) <= TRIAL_ABOVE or any(line.state != "tried" for line in lines(job)):
            return
        trial = replace(job, first={}, results={}, tally=Counter(), on_result=lambda result: None)
        for key in todo[:TRIAL]:
            if job.stopped:
                break
            trial.first[key] = job.first[key]
            job.flying += 1  # An interrupt looks at the job, not the trial, for replies to wait for.
            try:
                await Sender(trial, self.sdk.with_options(max_retries=0), parallel=1, timeout=600).run()
            finally:
                job.flying -= 1
        name = f"trial-{time.time_ns()}"
        for key, result in trial.results.items():
            question = job.question(key)
            sent = describe(job, question.request, job.body(question))
            self.db.execute(
                "INSERT INTO batch_lines (key, file_id, sent, state, cost) VALUES (?, ?, ?, 'tried', ?)",
                [key, name, sent, result.cost],
            )
            job.account.lines[key, name] = 0.0  # It is in `spent` already.
            if result.values:
                job.finish(key, result)
        unusable = [result.error for result in trial.results.values() if result.text is not None]
        if len(unusable) == TRIAL:
            job.stopped = f"No batch was submitted, as all {TRIAL} requests tried first failed: {unusable[-1]}"

    async def _submit(self) -> None:
        """Write the open requests into files within the provider's limits, and start a batch on each."""
        chunk: list[tuple[str, str]] = []
        tokens = 0
        with tempfile.TemporaryFile() as file:
            for question, body in self._admitted():
                record = {"custom_id": question.key, "method": "POST", "url": self.path, "body": body}
                text = json.dumps(record, ensure_ascii=False).encode() + b"\n"
                if chunk and (len(chunk) == MOST_LINES or file.tell() + len(text) > MOST_BYTES):
                    await self._start(file, chunk, tokens)
                    chunk, tokens = [], 0
                file.write(text)
                chunk.append((question.key, describe(self.job, question.request, body)))
                tokens += question.request.likely_tokens()
            if chunk:
                await self._start(file, chunk, tokens)

    def _admitted(self) -> Iterator[tuple[Question[T], dict[str, Any]]]:
        """The requests to submit now. The others have failed for good, or wait for money or for room."""
        job, account = self.job, self.job.account
        faults: dict[str, list[Line]] = defaultdict(list)
        files = set()
        for line in lines(job):
            files.add(line.file_id)
            if line.state in ("faulty", "rejected"):
                faults[line.key].append(line)
        limits = self.db.execute("SELECT file_id, queue_limit FROM batches WHERE queue_limit IS NOT NULL")
        room = min((limit for file_id, limit in limits if file_id in files), default=None)
        for key in job.todo():
            question = job.question(key)
            tried = faults.get(key, [])
            if not question.missing:
                job.finish(key, question.result("cached"))
                continue
            if len(tried) >= MOST_UNUSABLE or any(line.state == "rejected" for line in tried):
                question.error, question.text, question.paid = tried[-1].error, tried[-1].text, self.paid.get(key, 0.0)
                job.finish(key, question.result("failed"))
                continue
            body, tokens = job.body(question), question.request.likely_tokens()
            ceiling = account.ceiling(question.request, body.get("n", 1), batch=True)
            if room is not None and self.queued_tokens and self.queued_tokens + tokens > room:
                job.finish(key, _NO_ROOM)
            elif not account.allows(account.held + ceiling):
                job.finish(key, OVER_BUDGET)
            else:
                account.held += ceiling
                self.admitted[key] = ceiling
                self.queued_tokens += tokens
                yield question, body

    async def _start(self, file: IO[bytes], chunk: list[tuple[str, str]], tokens: int) -> None:
        """The lines are recorded before the batch exists, so that no crash can leave one paid and unknown."""
        job = self.job
        file.seek(0)
        expiry = _EXPIRY if job.endpoint.azure else openai.omit
        upload = await self.sdk.files.create(file=("requests.jsonl", file), purpose="batch", expires_after=expiry)
        file.seek(0)
        file.truncate()
        with job.cache.transaction():
            self.db.execute("INSERT INTO batches VALUES (?, NULL, ?, NULL, ?)", [upload.id, tokens, time.time()])
            self.db.executemany(
                "INSERT INTO batch_lines (key, file_id, sent, state) VALUES (?, ?, ?, 'pending')",
                [(key, upload.id, sent) for key, sent in chunk],
            )
        # Their money was set aside as they were admitted, so a later job must not count them again.
        job.account.lines.update({(key, upload.id): self.admitted[key] for key, _ in chunk})
        # Azure checks a file before it takes a batch on it.
        while getattr(upload, "status", None) in ("pending", "running"):
            await asyncio.sleep(2)
            upload = await self.sdk.files.retrieve(upload.id)
        path: Any = self.path
        # No retry: a request that timed out may still have made the batch.
        once = self.sdk.with_options(max_retries=0)
        try:
            batch = await once.batches.create(
                input_file_id=upload.id, endpoint=path, completion_window="24h", output_expires_after=expiry
            )
        except openai.APIStatusError as error:
            if not QUEUE_FULL.search(str(error.body)):
                raise
            limit_queue(self.job, str(error.body), upload.id, self.queued_tokens)
            self.db.execute("UPDATE batch_lines SET state = 'returned', cost = 0 WHERE file_id = ?", [upload.id])
            raise _NoRoom from None
        self.db.execute("UPDATE batches SET batch_id = ? WHERE file_id = ?", [batch.id, upload.id])
        job.note(f"Submitted batch {batch.id}, with {count(len(chunk), 'request')}.")
        for key, _ in chunk:
            job.finish(key, replace(PENDING, cost=self.paid[key]) if key in self.paid else PENDING)
