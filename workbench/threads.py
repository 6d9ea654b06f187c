"""Working on several parts at once. polars and numpy let other threads run while they compute."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from typing import TypeVar

import polars as pl

from workbench.messages import InputError, collect_notes, note

Part = TypeVar("Part")
Result = TypeVar("Result")

# Beyond this, Python's own share of the work is the limit, and more threads only take more memory.
_MOST_THREADS = 8


def parallel_map(work: Callable[[Part], Result], parts: Iterable[Part]) -> Generator[Result]:
    """`map`, a few parts ahead. Results, notes and errors come in the order of the parts."""

    def attempt(part: Part) -> tuple[Result | InputError, list[str]]:
        with collect_notes() as notes:
            try:
                return work(part), notes
            except InputError as error:
                return error, notes

    def earliest() -> Result:
        result, notes = started.popleft().result()
        for message in notes:
            note(message)
        if isinstance(result, InputError):
            raise result
        return result

    threads = min(pl.thread_pool_size() + 1, _MOST_THREADS)
    pool = ThreadPoolExecutor(threads)
    started = deque[Future[tuple[Result | InputError, list[str]]]]()
    try:
        for part in parts:
            started.append(pool.submit(copy_context().run, attempt, part))
            if len(started) > threads:
                yield earliest()
        while started:
            yield earliest()
    finally:
        pool.shutdown(cancel_futures=True)


def result_of(future: Future[Result]) -> Result:
    """Wait for a result. Once polars is imported, Ctrl-C does not break a wait that has no timeout."""
    while not wait([future], timeout=0.1).done:
        pass
    return future.result()


def in_threads(work: Callable[[Part], Result], parts: Iterable[Part], parallel: int) -> list[Result]:
    """`map` for work that waits on a server. An error or an interrupt drops the work that has not begun."""
    pool = ThreadPoolExecutor(parallel)
    try:
        futures = [pool.submit(work, part) for part in parts]
        return [result_of(future) for future in futures]
    finally:
        pool.shutdown(cancel_futures=True)
