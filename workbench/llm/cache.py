"""The SQLite file that holds usable replies, and the state of batches."""

import errno
import json
import os
import sqlite3
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from workbench.llm.request import Choice, Reply
from workbench.messages import InputError
from workbench.project import project_root
from workbench.saving import StrPath, write_text

VERSION = 1
APPLICATION_ID = 0x4A574243
_LOCK_TIMEOUT_SECONDS = 60.0
_TABLES = (
    """CREATE TABLE replies (
        key TEXT PRIMARY KEY, model TEXT NOT NULL, choices TEXT NOT NULL, prompt_tokens INTEGER,
        completion_tokens INTEGER, cost REAL, duration REAL NOT NULL, created REAL NOT NULL)""",
    """CREATE TABLE batches (
        file_id TEXT PRIMARY KEY, batch_id TEXT, tokens INTEGER NOT NULL, queue_limit INTEGER,
        created REAL NOT NULL)""",
    """CREATE TABLE batch_lines (
        key TEXT NOT NULL, file_id TEXT NOT NULL, sent TEXT NOT NULL, state TEXT NOT NULL, cost REAL,
        error TEXT, text TEXT, PRIMARY KEY (key, file_id))""",
)
# Earlier releases ignore this table, so the cache's version is unchanged. The replies that they stored have no row in
# it.
_SETTINGS = "CREATE TABLE IF NOT EXISTS settings (key TEXT PRIMARY KEY, asker TEXT, refused TEXT, raised INTEGER)"


def cache_path(given: StrPath | None) -> Path:
    """The file given, or else the project's own cache, in a folder that git ignores."""
    if given is not None:
        return Path(given).expanduser()
    folder = project_root() / ".llm_cache"
    with suppress(OSError, InputError):
        folder.mkdir()
        write_text(folder / ".gitignore", "*\n")
    return folder / "replies.sqlite"


@dataclass
class Cache:
    """An open cache. Each write is committed at once, and any number of processes may have it open."""

    db: sqlite3.Connection
    _locks: int

    def get(self, key: str) -> Reply | None:
        row = self.db.execute(
            "SELECT choices, prompt_tokens, completion_tokens, cost, duration, refused, raised "
            "FROM replies LEFT JOIN settings USING (key) WHERE key = ?",
            [key],
        ).fetchone()
        return row and Reply([Choice(**choice) for choice in json.loads(row[0])], *row[1:])

    def put(self, key: str, model: str, asker: str, reply: Reply) -> None:
        choices = json.dumps([asdict(choice) for choice in reply.choices])
        usage = [reply.prompt_tokens, reply.completion_tokens, reply.cost, reply.duration]
        self.db.execute("REPLACE INTO settings VALUES (?, ?, ?, ?)", [key, asker, reply.refused, reply.raised])
        self.db.execute(
            "REPLACE INTO replies VALUES (?, ?, ?, ?, ?, ?, ?, ?)", [key, model, choices, *usage, time.time()]
        )

    def last_settings(self, asker: str) -> tuple[str, int]:
        """`refused` and `raised` of the latest reply from one model on one server."""
        query = "SELECT refused, raised FROM settings WHERE asker = ? AND refused IS NOT NULL ORDER BY rowid DESC"
        return self.db.execute(query, [asker]).fetchone() or ("", 0)

    def waiting(self) -> set[str]:
        """The keys of the requests that wait in batches."""
        return {key for (key,) in self.db.execute("SELECT key FROM batch_lines WHERE state = 'pending'")}

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Several writes that stand or fall together."""
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            yield

    def lock(self, key: str, take: bool = True) -> bool:
        """Take a request for this process, unless another has it, or free it. The system frees a dead process's locks.

        Each key is one byte of an empty file. Without such locks a request may be sent twice, but no worse.

        filelock locks only whole files: it would need a file and a descriptor for each request in flight, and would
        not see the claims of a process that runs an earlier release on the same cache.
        """
        if sys.platform != "win32":
            import fcntl

            mode = fcntl.LOCK_EX | fcntl.LOCK_NB if take else fcntl.LOCK_UN
            try:
                fcntl.lockf(self._locks, mode, 1, int(key[:14], 16))
            except OSError as error:
                return error.errno not in (errno.EACCES, errno.EAGAIN)
        return True


@contextmanager
def open_cache(path: Path) -> Iterator[Cache]:
    """Open or create the cache. A file that is anything else is left as it is."""
    try:
        with ExitStack() as opened:
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                db = sqlite3.connect(path, timeout=_LOCK_TIMEOUT_SECONDS, isolation_level=None, check_same_thread=False)
                opened.callback(db.close)
                _prepare(db, path)
                locks = os.open(f"{path.resolve()}-lock", os.O_RDWR | os.O_CREAT, 0o666)
                opened.callback(os.close, locks)
            except OSError as error:
                raise InputError(f"{path}: cannot be used as a cache ({error.strerror}).") from None
            yield Cache(db, locks)
    except sqlite3.Error as error:
        raise InputError(f"{path}: cannot be used as a cache ({error}).") from None


def _prepare(db: sqlite3.Connection, path: Path) -> None:
    db.execute("BEGIN IMMEDIATE")
    with db:
        owner, version = (db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version"))
        if not owner and not db.execute("SELECT 1 FROM sqlite_master").fetchone():
            for statement in (*_TABLES, f"PRAGMA application_id={APPLICATION_ID}", f"PRAGMA user_version={VERSION}"):
                db.execute(statement)
        elif owner != APPLICATION_ID:
            raise InputError(f"{path}: this is another program's database, not a cache. Name another file.")
        elif version > VERSION:
            raise InputError(f"{path}: a newer release wrote this cache (version {version}). Upgrade to use it.")
        db.execute(_SETTINGS)
    deadline = time.monotonic() + _LOCK_TIMEOUT_SECONDS
    while True:
        try:
            # This statement ignores the connection's timeout when two processes start together.
            db.execute("PRAGMA journal_mode=WAL")
            break
        except sqlite3.OperationalError as error:
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
    db.execute("PRAGMA synchronous=NORMAL")
