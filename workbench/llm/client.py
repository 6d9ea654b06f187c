"""The one LLM client. It knows no task: a task renders its items as requests, and parses the completions."""

import asyncio
import json
import math
import sys
import threading
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any, Generic

import polars as pl
from tqdm.auto import tqdm

from workbench.llm import protocol
from workbench.llm.cache import cache_path, open_cache
from workbench.llm.endpoint import find_endpoint
from workbench.llm.job import Job
from workbench.llm.prices import Account, dollars, find_price
from workbench.llm.request import STOPPED, Choice, Json, Parse, Request, Result, Status, T, add
from workbench.messages import InputError, count, listing, note
from workbench.saving import StrPath
from workbench.threads import result_of

Render = Callable[[int], Request]
LIKELY_REPLY_TOKENS = 100
_ESTIMATE = {
    "calls": int,
    "input_tokens": int,
    "output_tokens": int,
    "max_output_tokens": int,
    "cost": float,
    "max_cost": float,
}


@dataclass(frozen=True)
class Report(Generic[T]):
    """A result for each item, in order. `stopped` says why the run ended early, if the server made it.

    `gave_up` means that it ended after many unusable replies in a row.
    """

    results: list[Result[T]]
    spend: str
    budget: float | None = None
    stopped: str | None = None
    gave_up: bool = False

    @property
    def tally(self) -> Counter[Status]:
        return Counter(result.status for result in self.results)

    def shortfalls(self, noun: str) -> list[str]:
        """A sentence for each reason that some items have no answer."""
        tally = self.tally
        sentences = []
        if reasons := Counter(result.error for result in self.results if result.status == "failed"):
            sentences.append(f"{count(tally['failed'], noun)} failed. Most often: {reasons.most_common(1)[0][0]}.")
        if tally["pending"]:
            sentences.append(f"Waiting in batches: {count(tally['pending'], noun)}. Run this again to collect them.")
        if tally["unasked"] and not self.stopped:
            sentences.append(
                f"The budget of {dollars(self.budget)} does not cover {count(tally['unasked'], noun)}. "
                "Run again with more to go on from here."
            )
        return sentences

    def raise_if_stopped(self) -> None:
        if self.stopped:
            raise InputError(f"{self.stopped}.{_describe_kept(self.results)}")

    def conclude(self, noun: str) -> None:
        """Say how the run went, note what it lacks, and raise if the server stopped it."""
        tally = self.tally
        say(
            f"{count(len(self.results), noun)}: {tally['answered']:,} answered, {tally['cached']:,} from the "
            f"cache, {tally['failed']:,} failed; {self.spend}."
        )
        for shortfall in self.shortfalls(noun):
            note(shortfall)
        self.raise_if_stopped()


class Interrupted(KeyboardInterrupt):
    """The user stopped a run, and has been told how to go on."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback."""
        return []


def say(line: str) -> None:
    """Tell how a run is going, where its progress bar is."""
    print(line, file=sys.stderr)


class Client:
    """One model on one server, with a cache and a budget that hold across calls to `run`.

    `protocol.py` has what each error means, and what is done about it. A later run asks again for whatever failed.
    Where Ollama cuts a prompt or drops its examples, the item fails until `OLLAMA_CONTEXT_LENGTH` is raised.
    """

    def __init__(
        self,
        model: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        cache: StrPath | None = None,
        parallel: int = 8,
        budget: float | None = None,
        price: tuple[float, float] | None = None,
        batch: bool = False,
        timeout: float = 120.0,
        progress: bool = True,
        reasoning_effort: str | None = None,
        parameters: Json | None = None,
    ) -> None:
        if not (isinstance(model, str) and model.strip()):
            raise InputError("Name a model that your provider offers, with --model or model=.")
        if not (isinstance(parallel, int) and 1 <= parallel <= 1000):
            raise InputError(f"parallel must be a whole number from 1 to 1000, not {parallel!r}.")
        if not timeout > 0:
            raise InputError("The timeout must be above 0 seconds.")
        if budget is not None and not 0 <= budget < math.inf:
            raise InputError(f"The budget must be 0 or more US dollars, not {budget!r}.")
        self.model, self.parallel, self.batch, self.timeout = model, parallel, batch, timeout
        self.cache = cache
        self.progress = progress
        self.parameters = _check_parameters(parameters, reasoning_effort)
        self.endpoint = find_endpoint(model, base_url, api_key)
        self.account = Account(find_price(self.endpoint, price), budget)
        if budget is not None and self.account.price is None:
            raise InputError(
                f"The price of {model} is unknown, so a budget cannot be held. Give its price in US dollars per "
                "million input and output tokens: --price 0.15,0.60, or price=(0.15, 0.60)."
            )
        self._refused: set[str] = set()
        if ignored := list(filter(self.endpoint.may_ignore, self.parameters)):
            note(f"By its documentation, the provider may ignore {listing(ignored)} for {model}.")

    def count_earlier_spend(self, requests: Iterable[Request]) -> None:
        """Name the whole task, where `run` gets only a part of it, or only what is unfinished.

        The budget then counts what batches have cost for these requests, and for dialogues that they open.
        """
        if self.batch and self.account.budget is not None:
            self.account.covered |= {
                request.key(self.endpoint.url, self.model, self.parameters) for request in requests
            }

    def run(self, size: int, render: Render, parse: Callable[[Choice], T], title: str = "") -> Report[T]:
        """Get parsed completions for `size` items. This blocks, and works inside a running event loop too.

        `render` gives an item's request by its number. It is called more than once for each, so that the prompts are
        never all in memory. `parse` raises UnusableReply for a completion that must be asked for again, and not
        cached. `title` names the progress bar.
        """
        with self._job(size, render, parse) as (job, keys):
            if job.todo():
                with self._bar(job, size, title or self.model):
                    _run_in_thread(self._send(job), job)
        if job.interrupted:
            say(f"Stopped; {self.account}.{_describe_kept(job.results.values())}")
            raise Interrupted
        for message in dict.fromkeys(job.notes):
            note(message)
        results = []
        for index, key in enumerate(keys):
            result = job.results.get(key, STOPPED)
            results.append(result if job.first[key] == index else _as_reused(result))
        return Report(results, str(self.account), self.account.budget, job.stopped, job.gave_up)

    def estimate(self, size: int, render: Render, parse: Parse) -> pl.DataFrame:
        """One row on what `run` would send, with no call. `max_cost` bounds one try of each request."""
        price = self.account.price
        calls = []
        with self._job(size, render, parse) as (job, _):
            for attempt in map(job.attempt, sorted(set(job.todo()) - job.cache.waiting())):
                request = attempt.request
                n = attempt.missing
                prompt = request.likely_tokens()
                reply = n * min(LIKELY_REPLY_TOKENS, request.max_tokens)
                cost = price(prompt, reply, self.batch, 0, 0) if price else 0
                calls.append(
                    (1, prompt, reply, n * request.max_tokens, cost, self.account.ceiling(request, n, self.batch))
                )
        totals = pl.DataFrame(calls, _ESTIMATE, orient="row").sum()
        if calls and not price:
            totals = totals.with_columns(pl.lit(None, pl.Float64).alias(name) for name in ("cost", "max_cost"))
        return pl.DataFrame({"model": self.model, "items": size, "reused": size - len(calls)}).hstack(totals)

    @contextmanager
    def _job(self, size: int, render: Render, parse: Parse) -> Iterator[tuple[Job, list[str]]]:
        """A job whose cached requests are already finished, and each item's key."""
        with open_cache(cache_path(self.cache)) as cache:
            job = Job(self.endpoint, self.parameters, self.account, self._refused, cache, render, parse)
            keys = []
            for index, request in enumerate(map(render, range(size))):
                keys.append(key := job.key(request))
                if job.first.setdefault(key, index) == index and not (attempt := job.attempt(key, request)).missing:
                    job.finish(key, attempt.result("cached"))
            yield job, keys

    async def _send(self, job: Job) -> None:
        from workbench.llm.batches import Batches
        from workbench.llm.direct import Sender

        async with self.endpoint.connect(self.timeout) as sdk:
            # A request that waits in a batch is already paid for, so even a direct run looks there first.
            if self.batch or job.cache.waiting() & job.first.keys():
                await Batches(job, sdk).run(self.batch)
            if not self.batch:
                await Sender(job, sdk, parallel=self.parallel, timeout=self.timeout).run()

    @contextmanager
    def _bar(self, job: Job, size: int, title: str) -> Iterator[None]:
        """A bar over the distinct requests. It stays hidden where stderr is a file."""
        hidden = None if self.progress else True
        with tqdm(desc=title, total=len(job.first), initial=len(job.results), unit="request", disable=hidden) as bar:

            def show(steps: int) -> None:
                hits = job.tally["cached"] + size - len(job.first)
                bar.set_postfix_str(f"{self.account}, {hits:,} cached, {job.tally['failed']:,} failed", refresh=False)
                bar.update(steps)

            job.show_progress = show
            show(0)
            yield


def _check_parameters(parameters: Json | None, reasoning_effort: str | None) -> Json:
    """The user's own parameters, as they are sent with every request."""
    try:
        checked = json.loads(json.dumps(dict(parameters or {}), allow_nan=False))
    except (TypeError, ValueError):
        raise InputError('The parameters are names with JSON values, as in {"seed": 1}.') from None
    if reserved := checked.keys() & protocol.RESERVED:
        raise InputError(f"{listing(reserved)} cannot be among the parameters, as the cache and budget depend on it.")
    return checked | {"reasoning_effort": reasoning_effort} if reasoning_effort else checked


def _describe_kept(results: Iterable[Result[Any]]) -> str:
    kept = sum(bool(result.values) for result in results)
    return f" The cache keeps {count(kept, 'answer')}: run again for the rest." if kept else ""


def _as_reused(result: Result[T]) -> Result[T]:
    """The result of an item whose request is the same as an earlier item's."""
    if not result.values:
        return replace(result, cost=0.0)
    return replace(result, status="cached", cost=0.0, saved_cost=add(result.cost, result.saved_cost))


def _run_in_thread(work: Awaitable[None], job: Job) -> None:
    """Run the work in a thread with its own event loop, since a notebook's loop is already running.

    An interrupt stops the job, and waits for the replies in flight, which are paid for. A second one does not wait.
    """
    abandoned = threading.Event()

    async def run_until_stopped() -> None:
        task = asyncio.ensure_future(work)
        while not (task.done() or abandoned.is_set() or (job.interrupted and not job.in_flight)):
            await asyncio.wait([task], timeout=0.1)
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(asyncio.run, run_until_stopped())
        try:
            result_of(running)
        except KeyboardInterrupt:
            with suppress(KeyboardInterrupt):
                job.stopped = "Interrupted"
                job.interrupted = True
                if job.in_flight:
                    say(f"Waiting for {count(job.in_flight, 'request')} in flight. Interrupt again to give up.")
                result_of(running)
        finally:
            abandoned.set()
