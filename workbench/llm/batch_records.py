"""What the cache knows of a job's batches.

It holds a row for each line that was ever submitted. Its state is one of:

| state | the line |
| --- | --- |
| `pending`, `answered` | waits in a batch; has its answer |
| `returned` | never ran, so it goes again at no count |
| `refused` | the same, and `error` names the parameter to leave out |
| `faulty` | goes again, up to a limit |
| `rejected` | can never succeed |
| `tried` | was sent directly, ahead of the first batch |
"""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from workbench.llm import wire
from workbench.llm.job import Job
from workbench.llm.request import Request, Result

QUEUE_FULL = re.compile(r"token_limit_exceeded|enqueued token", re.I)
PENDING: Result[Any] = Result("pending", error="it waits in a batch")


class Line(NamedTuple):
    key: str
    file_id: str
    sent: str
    state: str
    cost: float | None
    error: str | None
    text: str | None


def every_line(job: Job[Any]) -> Iterator[Line]:
    rows = job.cache.db.execute(f"SELECT {', '.join(Line._fields)} FROM batch_lines ORDER BY rowid")
    return (Line(*row) for row in rows)


def lines(job: Job[Any]) -> list[Line]:
    """Every line ever submitted for one of the job's requests, oldest first."""
    return [line for line in every_line(job) if line.key in job.first]


def update(job: Job[Any], line: Line) -> None:
    job.cache.db.execute(
        "UPDATE batch_lines SET state = ?, cost = ?, error = ?, text = ? WHERE key = ? AND file_id = ?",
        [line.state, line.cost, line.error, line.text, line.key, line.file_id],
    )


def describe(job: Job[Any], request: Request, body: dict[str, Any]) -> str:
    """A line's `sent`: what a later run needs to know of its request."""
    n, account = body.get("n", 1), job.account
    most = [request.most_tokens() + account.hidden_tokens, n * wire.limit_in(body)]
    opening = request.opening and job.key(request.opening)
    sent = {"n": n, "parameters": list(body), "most_tokens": most, "opening": opening}
    return json.dumps(sent | {"raised": account.limit.raised})


def most_cost(job: Job[Any], line: Line) -> float:
    """The most that a line can cost. It goes by the bounds that were stored with it, if any were."""
    sent = json.loads(line.sent)
    if line.key in job.first and "most_tokens" not in sent:
        return job.account.ceiling(job.render(job.first[line.key]), sent["n"], batch=True)
    return job.account.most(*sent.get("most_tokens", (0, 0)), batch=line.state != "tried")


def recall(job: Job[Any]) -> None:
    """Count what the task's earlier batches cost, or each run made to collect would renew the budget."""
    account = job.account
    for line in every_line(job):
        named = account.covered and not account.covered.isdisjoint([line.key, json.loads(line.sent).get("opening")])
        if not (named or line.key in job.first):
            continue
        if line.key in job.first:
            account.limit.raised = max(account.limit.raised, json.loads(line.sent).get("raised", 0))
        if line.state == "refused" and line.error:
            job.refuse(line.error)
        elif (line.key, line.file_id) not in account.lines:
            account.hold(line.key, line.file_id, most_cost(job, line) if line.cost is None else line.cost)


def limit_queue(job: Job[Any], said: str, file_id: str, tried: int) -> None:
    """Aim below the limit that the provider states. If we already were, its count is not ours: halve."""
    stated = re.search(r"(?i)limit:? (\d[\d,]*)", said)
    limit = int(0.8 * int(stated[1].replace(",", ""))) if stated else tried
    limit = limit if limit < tried else tried // 2
    job.cache.db.execute("UPDATE batches SET queue_limit = ? WHERE file_id = ?", [limit, file_id])
    job.note(f"The provider's queue was full. From now on it gets about {limit:,} tokens at a time.")
