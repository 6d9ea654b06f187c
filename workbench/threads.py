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
_MAX_THREADS = 8


def parallel_map(work: Callable[[Part], Result], parts: Iterable[Part]) -> Generator[Result]:
    """`map`, a few parts ahead. Results, notes and errors come in the order of the parts."""

    def attempt(part: Part) -> tuple[Result | InputError, list[str]]:
        with collect_notes() as notes:
            try:
                return work(part), notes
            except InputError as error:
                return error, notes

    def pop_result() -> Result:
        result, notes = pending.popleft().result()
        for message in notes:
            note(message)
        if isinstance(result, InputError):
            raise result
        return result

    n_threads = min(pl.thread_pool_size() + 1, _MAX_THREADS)
    pool = ThreadPoolExecutor(n_threads)
    pending = deque[Future[tuple[Result | InputError, list[str]]]]()
    try:
        for part in parts:
            pending.append(pool.submit(copy_context().run, attempt, part))
            if len(pending) > n_threads:
                yield pop_result()
        while pending:
            yield pop_result()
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
