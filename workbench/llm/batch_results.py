"""Collecting the batches that hold a job's requests."""

import json
import re
import tempfile
from collections import defaultdict
from collections.abc import AsyncIterator
from typing import Any, Generic

import openai
from openai.types import Batch

from workbench.llm import wire
from workbench.llm.batch_records import PENDING, QUEUE_FULL, Line, limit_queue, lines, most_cost, update
from workbench.llm.job import Job
from workbench.llm.request import T
from workbench.llm.wire import Fault
from workbench.messages import count

_ENDED = ("completed", "failed", "expired", "cancelled", "canceled")


class Collector(Generic[T]):
    """After `run`, `queued_tokens` are those still in the provider's queue, and `paid` has what each reply cost."""

    def __init__(self, job: Job[T], sdk: openai.AsyncOpenAI) -> None:
        self.job, self.db, self.sdk = job, job.cache.db, sdk
        self.queued_tokens = 0
        self.paid: dict[str, float | None] = {}

    async def run(self) -> None:
        job = self.job
        files: dict[str, dict[str, Line]] = defaultdict(dict)
        for line in lines(job):
            if line.state == "pending":
                files[line.file_id][line.key] = line
        ended = []
        for file_id, waiting in files.items():
            batch = await self._find(file_id)
            if batch is None or batch.status in _ENDED:
                ended.append((file_id, batch, waiting))
                continue
            self.queued_tokens += self._tokens(file_id)
            done = batch.request_counts.completed if batch.request_counts else 0
            job.note(f"Batch {batch.id} is {batch.status.replace('_', ' ')}, with {count(done, 'request')} done.")
            for line in waiting.values():
                job.account.hold(line.key, file_id, most_cost(job, line))
                if line.key not in job.results:
                    job.finish(line.key, PENDING)
        for file_id, batch, waiting in ended:
            for key in waiting:
                job.account.hold(key, file_id, 0.0)
            if batch and batch.status == "failed":
                self._read_failure(batch, file_id)
            async for record in self._records(batch):
                if (key := str(record.get("custom_id"))) in waiting:
                    with job.cache.transaction():
                        update(job, self._settle(waiting.pop(key), record))
            # A completed batch has run every line, so one that has no answer may have been billed.
            lost = batch is not None and batch.status == "completed"
            with job.cache.transaction():
                for line in waiting.values():
                    job.account.doubtful += most_cost(job, line) if lost else 0.0
                    state, cost = ("faulty", None) if lost else ("returned", 0.0)
                    update(job, line._replace(state=state, cost=cost, error="its batch gave no answer for it"))

    async def _find(self, file_id: str) -> Batch | None:
        """A file's batch. A run that died while creating it never learned its id, so look for the file."""
        query = "SELECT batch_id, created FROM batches WHERE file_id = ?"
        batch_id, created = self.db.execute(query, [file_id]).fetchone()
        if batch_id:
            try:
                return await self.sdk.batches.retrieve(batch_id)
            except openai.NotFoundError:
                self.job.note(f"The provider no longer has batch {batch_id}, so its requests go again.")
                return None
        async for batch in self.sdk.batches.list(limit=100):
            if batch.input_file_id == file_id:
                self.db.execute("UPDATE batches SET batch_id = ? WHERE file_id = ?", [batch.id, file_id])
                return batch
            if batch.created_at < created - 86_400:
                break
        return None

    def _tokens(self, file_id: str) -> int:
        return self.db.execute("SELECT tokens FROM batches WHERE file_id = ?", [file_id]).fetchone()[0]

    def _read_failure(self, batch: Batch, file_id: str) -> None:
        """A batch fails as a whole when it overfills the account's queue, or is not valid."""
        errors = (batch.errors.data if batch.errors else None) or []
        said = " ".join(f"{error.code}: {error.message}" for error in errors[:3]) or "no reason given"
        if QUEUE_FULL.search(said):
            limit_queue(self.job, said, file_id, self.queued_tokens + self._tokens(file_id))
        else:
            self.job.stopped = f"Batch {batch.id} failed ({wire.excerpt(said, self.job.endpoint)})"

    async def _records(self, batch: Batch | None) -> AsyncIterator[dict[str, Any]]:
        """The lines of the output and error files, in no set order. An expired batch has both too."""
        for file_id in filter(None, (batch.output_file_id, batch.error_file_id) if batch else ()):
            with tempfile.TemporaryFile() as file:
                try:
                    async with self.sdk.files.with_streaming_response.content(file_id) as response:
                        async for chunk in response.iter_bytes():
                            file.write(chunk)
                except openai.NotFoundError:
                    self.job.note(f"The provider no longer has file {file_id}, so its requests go again.")
                file.seek(0)
                for text in file:
                    if isinstance(record := wire.decode(text), dict):
                        yield record

    def _settle(self, line: Line, record: dict[str, Any]) -> Line:
        job, sent = self.job, json.loads(line.sent)
        response = record.get("response") or {}
        status, body = response.get("status_code") or 500, response.get("body") or record
        if re.search(r"batch_(expired|cancell?ed)", str(record.get("error"))):
            return line._replace(state="returned", cost=0.0, error="its batch ended before it ran")
        question = job.question(line.key)
        try:
            if status != 200:
                raise wire.read_error(status, body, sent["parameters"], job.model, job.endpoint)
            limit = max(question.request.max_tokens, sent.get("raised", 0))
            usable, cost = job.receive(question, body, sent["n"], limit, batch=True)
        except Fault as fault:
            if fault.kind == "refused":
                job.refuse(fault.message)
            elif fault.kind == "fatal":
                job.stopped = fault.message
            elif fault.kind == "lost":
                job.account.doubtful += most_cost(job, line)
            states = {"refused": "refused", "fatal": "returned", "unfit": "rejected", "rejected": "rejected"}
            cost = None if fault.kind == "lost" else 0.0
            return line._replace(state=states.get(fault.kind, "faulty"), cost=cost, error=fault.message)
        self.paid[line.key] = cost
        if not question.missing and line.key not in job.results:
            job.finish(line.key, question.result("answered"))
        state = "answered" if usable else "faulty"
        if question.hopeless and limit >= job.account.limit.highest:
            state = "rejected"
        return line._replace(state=state, cost=cost, error=question.error, text=question.text)
