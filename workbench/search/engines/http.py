"""Talking to a server over HTTP, with every way of failing turned into one `SearchError`."""

import json
import os
import re
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

import httpx2

from workbench.llm.endpoint import check_url, without_proxy
from workbench.messages import InputError, note
from workbench.search.engine import SearchError

FIRST_BACKOFF = 0.5
TRIES = 3
_MAX_UNANSWERED = 5
BUSY = (429, 502, 503, 504)


class RefusedError(SearchError):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Service:
    """One server. `per_second` spaces the requests of all threads; `secrets` never show in a message."""

    def __init__(
        self,
        url: str,
        *,
        timeout: float = 30.0,
        per_second: float | None = None,
        credentials: str | None = None,
        secrets: tuple[str, ...] = (),
        passing: tuple[int, ...] = BUSY,
    ) -> None:
        """`credentials` starts the names of the environment's variables, as in SOLR. `passing` statuses are retried."""
        self._passing = passing
        check_url(url)
        user, password, key, token = (
            os.environ.get(f"{credentials}_{name}", "").strip() if credentials else ""
            for name in ("USER", "PASSWORD", "API_KEY", "TOKEN")
        )
        if not ((key + token).isascii() and (key + token).isprintable()):
            raise InputError(f"There is a line break or a character outside ASCII in the key for {credentials}.")
        headers = {"User-Agent": "judgment-workbench"}
        if key or token:
            headers["Authorization"] = f"ApiKey {key}" if key else f"Bearer {token}"
        self.url = url
        self._shown = url.partition("?")[0]
        auth = (user, password) if user else None
        self._client = httpx2.Client(timeout=timeout, headers=headers, auth=auth, mounts=without_proxy(url))
        self._secrets = [secret for secret in (password, key, token, *secrets) if secret]
        self._gap, self._next, self._lock, self._silences = 1 / (per_second or float("inf")), 0.0, threading.Lock(), 0

    def close(self) -> None:
        self._client.close()

    def json(self, method: str, path: str = "", **options: Any) -> Any:
        try:
            return self.send(method, path, **options).json()
        except ValueError:
            raise SearchError(f"{self._shown} did not answer in JSON") from None

    def send(self, method: str, path: str = "", *, repeatable: bool = True, **options: Any) -> httpx2.Response:
        """A good response. A `repeatable` request is tried again while the server is busy or drops it."""
        if repeatable and self._silences >= _MAX_UNANSWERED:
            raise SearchError(f"{self._shown} has stopped answering")
        url = self.url.rstrip("/") + path if path else self.url
        attempt = 0
        while True:
            self._wait_for_turn()
            pause = FIRST_BACKOFF * 2**attempt
            attempt = attempt + 1
            is_last_try = attempt == TRIES or not repeatable
            try:
                response = self._client.request(method, url, **options)
            except httpx2.HTTPError as error:
                timed_out = isinstance(error, httpx2.TimeoutException)
                if is_last_try or timed_out:
                    self._silences += 1
                    reason = "it took too long" if timed_out else self.clean(str(error)) or type(error).__name__
                    raise SearchError(f"no answer from {self._shown} ({reason})") from None
            else:
                self._silences = 0
                if response.is_success:
                    return response
                if is_last_try or response.status_code not in self._passing:
                    status = response.status_code
                    raise RefusedError(f"{self._shown} answered {status}: {self.clean(_reason(response))}", status)
                if (retry_after := response.headers.get("Retry-After", "")).isdecimal():
                    pause = min(int(retry_after), 30)
            time.sleep(pause)

    def has(self, path: str, **parameters: Any) -> bool:
        """Whether the server knows a path, such as an index's."""
        try:
            self.send("GET", path, params=parameters)
        except RefusedError as error:
            if error.status != 404:
                raise
            return False
        return True

    def _wait_for_turn(self) -> None:
        if self._gap:
            with self._lock:
                time.sleep(max(0.0, self._next - time.monotonic()))
                self._next = time.monotonic() + self._gap

    def clean(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[secret]")
        return re.sub(r"[\s\x00-\x1f]+", " ", text).strip(" .")[:300]


def _reason(response: httpx2.Response) -> str:
    try:
        error = response.json()["error"]
        if isinstance(error, dict):
            error = error.get("msg") or (error.get("root_cause") or [error])[0]["reason"]
        return str(error)
    except (ValueError, LookupError, TypeError):
        is_page = response.text.lstrip().startswith("<")
        return response.reason_phrase if is_page else response.text or response.reason_phrase


# Making an index and loading it may take far longer than a search.
SETUP_SECONDS = 300.0
_BATCH_BYTES = 4 << 20


@dataclass(frozen=True)
class SearchOptions:
    url: str | None = None
    timeout: float = 30.0
    query_syntax: bool = False


@contextmanager
def connect(prefix: str, options: SearchOptions, named: Any, suffix: str = "") -> Iterator[Service]:
    """The server that the user names, else the one that the version's file has `named`.

    Only a server that the user names gets credentials: a suite may be someone else's, and must not decide where a
    password goes.
    """
    chosen = options.url or os.environ.get(f"{prefix}_URL")
    url = chosen or (named[0] if isinstance(named, list) and named else named)
    if not isinstance(url, str):
        raise InputError(f"Name the server with --url, or in {prefix}_URL.")
    if url.rstrip("/").count("/") == 2:
        url = url.rstrip("/") + suffix
    with closing(Service(url, timeout=options.timeout, credentials=prefix if chosen else None)) as service:
        try:
            yield service
        except RefusedError as error:
            if error.status not in (401, 403):
                raise
            raise SearchError(f"{error}. Give --url, and set {prefix}_USER and {prefix}_PASSWORD") from None


def remove(service: Service, name: str, method: str, path: str, **options: Any) -> None:
    """Delete something that this run made. Failing to must not hide the run's own outcome."""
    try:
        service.send(method, path, repeatable=False, **options)
    except SearchError as error:
        note(f"Could not delete {name}, which this run made: {error}.")


def batches(records: Iterable[Iterable[Any]]) -> Iterator[list[str]]:
    """Records as JSON, in lists of a size that a server takes. A record's values stay together."""
    batch = []
    size = 0
    for record in records:
        lines = [json.dumps(value) for value in record]
        batch += lines
        if (size := size + sum(map(len, lines))) > _BATCH_BYTES:
            yield batch
            batch = []
            size = 0
    if batch:
        yield batch
