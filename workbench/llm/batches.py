"""Sending requests through a provider's Batch API, and collecting them in a later run.

By OpenAI's reference and Azure's guide, lines come back in any order, in an output and an error file. An expired batch
keeps its finished part, and an account's queue holds only so many tokens. The wording of that error is from users'
reports. Azure's dated API has its own path.

The cache holds a row for each line that was ever submitted. Its state is one of:

| state | the line |
| --- | --- |
| `pending`, `answered` | waits in a batch; has its answer |
| `returned` | never ran, so it goes again at no count |
| `refused` | the same, and `error` names the parameter to leave out |
| `faulty` | goes again, up to a limit |
| `rejected` | can never succeed |
| `tried` | was sent directly, ahead of the first batch |
"""

import asyncio
import json
import re
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Iterator
from dataclasses import replace
from typing import IO, Any, NamedTuple

import openai
from openai.types import Batch

from workbench.llm import protocol
from workbench.llm.direct import CALL_ERRORS, Sender, read_exception
from workbench.llm.job import MOST_UNUSABLE, OVER_BUDGET, Job
from workbench.llm.request import Json, Result
from workbench.messages import count

# OpenAI's limits on one file.
MOST_LINES = 50_000
MOST_BYTES = 200_000_000
TRIAL, TRIAL_ABOVE = 3, 20
# Azure keeps a file for ever unless it has an expiry, and allows only 500 such files. This is the longest expiry.
_EXPIRY: Any = {"anchor": "created_at", "seconds": 30 * 86_400}
_BATCH_LOCK_KEY = "0" * 32
_QUEUE_FULL = re.compile(r"token_limit_exceeded|enqueued token", re.I)
_ENDED = ("completed", "failed", "expired", "cancelled", "canceled")
_WAITING, _NO_ROOM = "it waits in a batch", "it waits for room in the provider's queue"
_STATE_OF_FAULT = {"refused": "refused", "fatal": "returned"} | dict.fromkeys(protocol.FAILS_ALONE, "rejected")


class BatchLine(NamedTuple):
    key: str
    file_id: str
    sent: str
    state: str
    cost: float | None
    error: str | None
    text: str | None


class _QueueFull(Exception):
    """The provider would not create a batch, because the account's queue is full."""


class Batches:
    """The batches that hold a job's requests. `paid` has what each reply that this run collected has cost."""

    def __init__(self, job: Job, sdk: openai.AsyncOpenAI) -> None:
        self.job = job
        self.execute = job.cache.db.execute
        self.sdk = sdk.with_options(max_retries=3, timeout=600)
        self.path: Any = "/chat/completions" if job.endpoint.api_version else "/v1/chat/completions"
        self.queued_tokens = 0
        self.paid: dict[str, float | None] = defaultdict(float)

    async def run(self, submit: bool) -> None:
        """Collect what has ended. With `submit`, send the rest; without, leave it to be sent directly."""
        job = self.job
        while not job.cache.lock(_BATCH_LOCK_KEY):
            await asyncio.sleep(0.2)
        try:
            if submit:
                self._recall()
            await self._collect()
            for step in (self._try_a_few, self._submit):
                if submit and not job.stopped:
                    await step()
        except _QueueFull:
            for key in job.todo():
                job.finish(key, Result("pending", error=_NO_ROOM))
        except CALL_ERRORS as error:
            missing = isinstance(error, openai.APIStatusError) and error.status_code in (404, 405, 501)
            no_api = f"{job.endpoint.url} has no Batch API. Run without batch"
            job.stopped = no_api if missing else read_exception(error, job.endpoint, ()).message
        finally:
            job.cache.lock(_BATCH_LOCK_KEY, take=False)

    def _lines(self, every: bool = False) -> list[BatchLine]:
        """The lines that were ever submitted for the job's requests, oldest first. With `every`, for all requests."""
        rows = self.execute("SELECT key, file_id, sent, state, cost, error, text FROM batch_lines ORDER BY rowid")
        return [BatchLine(*row) for row in rows if every or row[0] in self.job.first]

    def _recall(self) -> None:
        """Load the parameters and token limits that earlier runs learned, and the cost of the task's earlier batches.

        Otherwise a batch would fail a day later, and each run that collects results would start with a fresh budget.
        """
        job = self.job
        account = self.job.account
        refused, raised = job.cache.last_settings(job.asker)
        for line in self._lines(every=True):
            sent = json.loads(line.sent)
            is_in_job = line.key in job.first
            if is_in_job:
                raised = max(raised, sent.get("raised", 0))
            if is_in_job or not account.covered.isdisjoint([line.key, sent.get("opening")]):
                if line.state == "refused":
                    refused += f" {line.error}"
                elif (line.key, line.file_id) not in account.lines:
                    account.hold(line.key, line.file_id, self._most_cost(line) if line.cost is None else line.cost)
        account.raised_limit = max(account.raised_limit, raised)
        for parameter in refused.split():
            job.refuse(parameter)

    def _most_cost(self, line: BatchLine) -> float:
        """The most that a line can cost. It goes by the bounds that were stored with it, if any were."""
        job = self.job
        sent = json.loads(line.sent)
        if line.key in job.first and "most_tokens" not in sent:
            return job.account.ceiling(job.render(job.first[line.key]), sent["n"], batch=True)
        prompt, completion = sent.get("most_tokens", (0, 0))
        return job.account.most(prompt, completion, line.state != "tried")

    async def _collect(self) -> None:
        job = self.job
        account = self.job.account
        files: dict[str, dict[str, BatchLine]] = defaultdict(dict)
        for line in self._lines():
            if line.state == "pending":
                files[line.file_id][line.key] = line
        ended = []
        for file_id, waiting in files.items():
            query = "SELECT batch_id, created, tokens FROM batches WHERE file_id = ?"
            batch_id, created, tokens = self.execute(query, [file_id]).fetchone()
            batch = await self._find(file_id, batch_id, created)
            if batch is None or batch.status in _ENDED:
                ended.append((batch, tokens, waiting))
                continue
            self.queued_tokens += tokens
            job.notes.append(f"Batch {batch.id} is {batch.status.replace('_', ' ')}.")
            for key, line in waiting.items():
                account.hold(key, file_id, self._most_cost(line))
                if key not in job.results:
                    job.finish(key, Result("pending", error=_WAITING))
        for batch, tokens, waiting in ended:
            for line in waiting.values():
                account.hold(line.key, line.file_id, 0.0)
            if batch and batch.status == "failed":
                self._read_failure(batch, tokens)
            async for record in self._records(batch):
                if (key := str(record.get("custom_id"))) in waiting:
                    with job.cache.transaction():
                        self._settle(waiting.pop(key), record)
            # A completed batch has run every line, so one that has no answer may have been billed.
            state, cost = ("faulty", None) if batch and batch.status == "completed" else ("returned", 0.0)
            with job.cache.transaction():
                for line in waiting.values():
                    self._update(line, state, cost, "its batch gave no answer for it")
                    account.doubtful += self._most_cost(line) if cost is None else 0.0

    async def _find(self, file_id: str, batch_id: str | None, created: float) -> Batch | None:
        """A file's batch. A run that died while creating it never learned its id, so look for the file."""
        if batch_id:
            try:
                return await self.sdk.batches.retrieve(batch_id)
            except openai.NotFoundError:
                self.job.notes.append(f"The provider no longer has batch {batch_id}, so its requests go again.")
                return None
        async for batch in self.sdk.batches.list(limit=100):
            if batch.input_file_id == file_id:
                self.execute("UPDATE batches SET batch_id = ? WHERE file_id = ?", [batch.id, file_id])
                return batch
            if batch.created_at < created - 86_400:
                break
        return None

    def _read_failure(self, batch: Batch, tokens: int) -> None:
        """A batch fails as a whole when it overfills the account's queue, or is not valid."""
        error_text = batch.errors.to_json(indent=None) if batch.errors else "no reason given"
        if _QUEUE_FULL.search(error_text):
            self._limit_queue(error_text, batch.input_file_id, self.queued_tokens + tokens)
        else:
            self.job.stopped = f"Batch {batch.id} failed ({protocol.excerpt(error_text, self.job.endpoint)})"

    def _limit_queue(self, error_text: str, file_id: str, tokens_tried: int) -> None:
        """Aim at 80% of the stated queue limit. If there is none, or we were below that, halve what we tried."""
        stated = re.search(r"(?i)limit:? (\d[\d,]*)", error_text)
        limit = int(0.8 * int(stated[1].replace(",", ""))) if stated else tokens_tried
        limit = limit if limit < tokens_tried else tokens_tried // 2
        self.execute("UPDATE batches SET queue_limit = ? WHERE file_id = ?", [limit, file_id])

    async def _records(self, batch: Batch | None) -> AsyncIterator[Any]:
        """The lines of the output and error files, in no set order. An expired batch has both too."""
        for file_id in filter(None, (batch.output_file_id, batch.error_file_id) if batch else ()):
            with tempfile.TemporaryFile() as file:
                try:
                    async with self.sdk.files.with_streaming_response.content(file_id) as response:
                        async for chunk in response.iter_bytes():
                            file.write(chunk)
                except openai.NotFoundError:
                    self.job.notes.append(f"The provider no longer has file {file_id}, so its requests go again.")
                file.seek(0)
                for record in map(protocol.decode, file):
                    if isinstance(record, dict):
                        yield record

    def _settle(self, line: BatchLine, record: Json) -> None:
        job = self.job
        sent = json.loads(line.sent)
        response = record.get("response") or {}
        status = response.get("status_code") or 500
        body = response.get("body") or record
        if re.search(r"batch_(expired|cancell?ed)", str(record.get("error"))):
            self._update(line, "returned", 0.0, "its batch ended before it ran")
            return
        attempt = job.attempt(line.key)
        limit = max(attempt.request.max_tokens, sent.get("raised", 0))
        try:
            if status != 200:
                raise protocol.read_error(status, body, sent["parameters"], job.endpoint)
            usable = job.receive(attempt, protocol.read_completion(body, job.endpoint), sent, batch=True)
            state = "answered" if usable else "faulty"
            self.paid[line.key] = attempt.paid
        except protocol.Fault as fault:
            state = _STATE_OF_FAULT.get(fault.kind, "faulty")
            attempt.error = fault.message
            if fault.kind == "refused":
                job.refuse(fault.parameter, fault.message)
                attempt.error = fault.parameter
            if fault.kind == "fatal":
                job.stopped = fault.message
            if fault.kind in ("lost", "spent"):
                attempt.paid = None
                job.account.doubtful += self._most_cost(line)
            if fault.kind == "spent":
                job.raise_limit(attempt, limit, batch=True)
        if not attempt.missing and line.key not in job.results:
            job.finish(line.key, attempt.result("answered"))
        if attempt.limit_exhausted and limit >= job.account.highest_limit:
            state = "rejected"
        self._update(line, state, attempt.paid, attempt.error, attempt.text)

    def _update(
        self, line: BatchLine, state: str, cost: float | None, error: str | None, text: str | None = None
    ) -> None:
        self.execute(
            "UPDATE batch_lines SET state = ?, cost = ?, error = ?, text = ? WHERE key = ? AND file_id = ?",
            [state, cost, error, text, line.key, line.file_id],
        )

    async def _try_a_few(self) -> None:
        """Send a few requests directly, to find the limit that the model needs and to see that its replies are of use.

        An error proves nothing here: an Azure deployment for batches takes no direct requests.
        """
        job = self.job
        todo = self.job.todo()
        if len(todo) <= TRIAL_ABOVE or any(line.state != "tried" for line in self._lines()):
            return
        trial = replace(job, first={}, results={}, tally=Counter(), show_progress=lambda steps: None)
        for key in todo[:TRIAL]:
            if job.stopped:
                break
            trial.first[key] = job.first[key]
            job.in_flight += 1  # An interrupt looks at the job, not the trial, for replies to wait for.
            try:
                await Sender(trial, self.sdk.with_options(max_retries=0), parallel=1, timeout=600).run()
            finally:
                job.in_flight -= 1
        trial_id = f"trial-{time.time_ns()}"
        for key, result in trial.results.items():
            self.execute(
                "INSERT INTO batch_lines (key, file_id, sent, state, cost) VALUES (?, ?, ?, 'tried', ?)",
                [key, trial_id, json.dumps(job.prepare(job.attempt(key))[1]), result.cost],
            )
            job.account.lines[key, trial_id] = 0.0  # It is in `spent` already.
            if result.values:
                job.finish(key, result)
        unusable = [result.error for result in trial.results.values() if result.text is not None]
        if len(unusable) == TRIAL:
            job.stopped = f"No batch was submitted, as all {TRIAL} requests tried first failed: {unusable[-1]}"

    async def _submit(self) -> None:
        """Write the open requests into files within the provider's limits, and start a batch on each."""
        chunk: Json = {}
        tokens = 0
        with tempfile.TemporaryFile() as file:
            for key, body, sent, size in self._admit():
                record = {"custom_id": key, "method": "POST", "url": self.path, "body": body}
                text = json.dumps(record, ensure_ascii=False).encode() + b"\n"
                if chunk and (len(chunk) == MOST_LINES or file.tell() + len(text) > MOST_BYTES):
                    await self._start(file, chunk, tokens)
                    chunk = {}
                    tokens = 0
                file.write(text)
                chunk[key] = sent
                tokens += size
            if chunk:
                await self._start(file, chunk, tokens)

    def _admit(self) -> Iterator[tuple[str, Any, Any, int]]:
        """The requests to submit now. The others have failed for good, or are over the budget or the queue's limit."""
        job = self.job
        account = self.job.account
        lines = self._lines()
        faults = defaultdict(list)
        for line in lines:
            if line.state in ("faulty", "rejected"):
                faults[line.key].append(line)
        files = {line.file_id for line in lines}
        limits = self.execute("SELECT file_id, queue_limit FROM batches WHERE queue_limit IS NOT NULL")
        queue_limit = min((limit for file_id, limit in limits if file_id in files), default=None)
        for key in job.todo():
            attempt = job.attempt(key)
            earlier_faults = faults[key]
            body, sent = job.prepare(attempt)
            tokens = attempt.request.likely_tokens()
            max_cost = account.ceiling(attempt.request, sent["n"], batch=True)
            if not attempt.missing:
                job.finish(key, attempt.result("cached"))
            elif len(earlier_faults) >= MOST_UNUSABLE or any(line.state == "rejected" for line in earlier_faults):
                attempt.error = earlier_faults[-1].error
                attempt.text = earlier_faults[-1].text
                attempt.paid = self.paid[key]
                job.finish(key, attempt.result("failed"))
            elif queue_limit is not None and self.queued_tokens and self.queued_tokens + tokens > queue_limit:
                job.finish(key, Result("pending", error=_NO_ROOM))
            elif not account.allows(account.held + max_cost):
                job.finish(key, Result("unasked", error=OVER_BUDGET))
            else:
                account.hold(key, "", max_cost)
                self.queued_tokens += tokens
                yield key, body, sent, tokens

    async def _start(self, file: IO[bytes], chunk: Json, tokens: int) -> None:
        """Upload a file and start its batch. The lines are recorded first, so that a crash cannot lose a paid one."""
        job = self.job
        file.seek(0)
        expiry = _EXPIRY if job.endpoint.azure else openai.omit
        upload = await self.sdk.files.create(file=("requests.jsonl", file), purpose="batch", expires_after=expiry)
        file.seek(0)
        file.truncate()
        with job.cache.transaction():
            self.execute("INSERT INTO batches VALUES (?, NULL, ?, NULL, ?)", [upload.id, tokens, time.time()])
            for key, sent in chunk.items():
                query = "INSERT INTO batch_lines (key, file_id, sent, state) VALUES (?, ?, ?, 'pending')"
                self.execute(query, [key, upload.id, json.dumps(sent)])
                # Move the reservation to the file's id, which is only now known, so that a later job does not count it
                # again.
                job.account.lines[key, upload.id] = job.account.lines.pop((key, ""))
        # Azure checks a file before it takes a batch on it.
        while getattr(upload, "status", None) in ("pending", "running"):
            await asyncio.sleep(2)
            upload = await self.sdk.files.retrieve(upload.id)
        try:
            # No retry: a request that timed out may still have made the batch.
            batch = await self.sdk.with_options(max_retries=0).batches.create(
                input_file_id=upload.id, endpoint=self.path, completion_window="24h", output_expires_after=expiry
            )
        except openai.APIStatusError as error:
            if not _QUEUE_FULL.search(str(error.body)):
                raise
            self._limit_queue(str(error.body), upload.id, self.queued_tokens)
            self.execute("UPDATE batch_lines SET state = 'returned', cost = 0 WHERE file_id = ?", [upload.id])
            raise _QueueFull from None
        self.execute("UPDATE batches SET batch_id = ? WHERE file_id = ?", [batch.id, upload.id])
        job.notes.append(f"Submitted batch {batch.id}, with {count(len(chunk), 'request')}.")
        for key in chunk:
            job.finish(key, Result("pending", error=_WAITING, cost=self.paid[key]))
