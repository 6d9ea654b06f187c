"""The one way to save. A file is written whole or not at all, and never over what cannot be made again."""

import gzip
import os
import re
import secrets
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

from workbench.messages import InputError

StrPath = str | os.PathLike[str]

LOG_MARK = re.compile(r'(?m)^[^\S\n]*\{(?:.*,)?\s*"workbench_log"\s*:')
ANNOTATIONS = "human_annotations"
_SCRATCH_SUFFIX = ".workbench-part"
# The files that cannot be made again, each with a pattern for its first 64 KB.
_IRREPLACEABLE = {
    "an annotation log": LOG_MARK.pattern,
    "a cache": r"\ASQLite format 3\0",
    "a campaign": r"(?m)^workbench_(campaign|queue) *=",
    "a saved judge": r'\A\{.*"llm": ".*"setup": "',
}
# Within `save_together`: the stack that keeps the scratch files open, and the (scratch file, target) pairs.
_pending: ContextVar[tuple[ExitStack, list[tuple[BinaryIO, Path]]] | None] = ContextVar("pending", default=None)


def write_text(path: StrPath, text: str, *, own: bool = False) -> Path:
    """Write UTF-8, gzipped if the name ends in `.gz`."""
    data = text.encode()
    return write_bytes(path, gzip.compress(data, mtime=0) if str(path).endswith(".gz") else data, own=own)


def write_bytes(path: StrPath, data: bytes, *, own: bool = False) -> Path:
    with new_file(path, own=own) as file:
        file.write(data)
    return Path(path)


@contextmanager
def new_file(path: StrPath, *, own: bool = False) -> Iterator[BinaryIO]:
    """A scratch file beside `path`, which takes its place only if the block raises no error.

    People's labels, campaigns, saved judges and caches are not replaced, unless the caller says that the file is its
    `own`, as a campaign does when it saves a change.
    """
    target = Path(path).expanduser().resolve()
    with save_together() as (opened, written), _report_write_errors(path):
        _check_replaceable(path, own)
        target.parent.mkdir(parents=True, exist_ok=True)
        file = opened.enter_context(_open_scratch(target.parent))
        yield file
        file.flush()
        os.fsync(file.fileno())
        written.append((file, target))


@contextmanager
def save_together(last: StrPath | None = None) -> Iterator[tuple[ExitStack, list[tuple[BinaryIO, Path]]]]:
    """The files saved in this block all take their places at its end, or else none does.

    `last` is the entry point to the others, such as an index page. Its old version is deleted before any file changes,
    and its new one is put in place last.
    """
    if (outer := _pending.get()) is not None:
        yield outer
        return
    written: list[tuple[BinaryIO, Path]] = []
    with ExitStack() as opened:
        opened.callback(_pending.reset, _pending.set((opened, written)))
        yield opened, written
        if last is not None:
            final = Path(last).expanduser().resolve()
            written.sort(key=lambda pair: pair[1] == final)
            with _report_write_errors(last):
                final.unlink(missing_ok=True)
        for file, target in written:
            with _report_write_errors(target):
                if target.is_file():
                    Path(file.name).chmod(stat.S_IMODE(target.stat().st_mode))
                if os.name == "nt":
                    file.close()  # Windows renames no open file.
                Path(file.name).replace(target)


@contextmanager
def lock_for_update(path: StrPath) -> Iterator[None]:
    """Take turns with other processes that read this file, add to it and save it."""
    from filelock import FileLock

    target = Path(path).expanduser().resolve()
    with ExitStack() as held:
        with _report_write_errors(path):
            target.parent.mkdir(parents=True, exist_ok=True)
            # The lock file stays, and the next to need it may be a colleague.
            held.enter_context(FileLock(target.with_name(f".{target.name}.lock"), mode=0o666))
        yield


def check_output(path: StrPath, inputs: Iterable[StrPath | None] = (), *, own: bool = False) -> None:
    """Find out before the work is done, or paid for, that its result could not be saved. Nothing is left behind."""
    target = Path(path).expanduser().resolve()
    if target.is_dir() or any(source and Path(source).expanduser().resolve() == target for source in inputs):
        raise InputError(f"{path}: this is a folder or an input. Name another file.")
    with _report_write_errors(path):
        _check_replaceable(path, own)
        with _open_scratch(next(folder for folder in target.parents if folder.exists())):
            pass


def _check_replaceable(path: StrPath, own: bool) -> None:
    """Refuse read-only files and devices, which a rename would replace too, and files that cannot be made again."""
    if not (given := Path(path).expanduser()).exists():
        return
    if not given.is_file():
        raise InputError(f"{path}: cannot be written, as it is a folder, a device or a pipe. Name a file.")
    if not given.stat().st_mode & 0o222:
        raise InputError(f"{path}: cannot be written, as it is read-only. Write to another file.")
    if own:
        return
    with given.open("rb") as file:
        start = file.read(1 << 16).decode("utf-8-sig", "replace")
    for kind, pattern in _IRREPLACEABLE.items():
        if re.search(pattern, start):
            raise InputError(f"{path} is {kind}, which cannot be made again. Write to another file.")
    if ANNOTATIONS in given.resolve().parts[-4:-2]:
        raise InputError(f"{path} is among people's labels. Write to another file, or delete this one first.")


@contextmanager
def _open_scratch(folder: Path) -> Iterator[BinaryIO]:
    """A scratch file is locked while its process lives. One that is not was left by a crash, and is cleared."""
    from filelock import lock_descriptor

    for stale in folder.glob(f".*{_SCRATCH_SUFFIX}"):
        with suppress(OSError):
            with stale.open("rb+") as file:
                # An empty one may have been made just now, and be about to be locked.
                is_new = not stale.stat().st_size and time.time() - stale.stat().st_mtime < 10
                if is_new or not lock_descriptor(file.fileno(), blocking=False):
                    continue
            stale.unlink()
    path = folder / f".{secrets.token_hex(8)}{_SCRATCH_SUFFIX}"
    try:
        with path.open("xb") as scratch_file:
            with suppress(OSError):  # Some network drives have no locks.
                lock_descriptor(scratch_file.fileno())
            yield scratch_file
    finally:
        path.unlink(missing_ok=True)


@contextmanager
def _report_write_errors(path: StrPath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror or error}).") from None
