"""Bytes on disk: finding, unpacking and decoding files."""

import codecs
import io
import json
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

from xopen import xopen

from workbench.messages import InputError, note
from workbench.reading import limits
from workbench.reading.advice import how_to_decode
from workbench.saving import StrPath

_encoding: ContextVar[str | None] = ContextVar("encoding", default=None)

_EXTENSION = re.compile(
    r"(\.(txt|tsv|csv|jsonl?|ndjson|parquet|xlsx|qrels?|run|res|trec|prels))?(\.(gz|bz2|xz|zst))?$", re.I
)
_DOCUMENTATION = re.compile(r"(?i).*\.(md|rst|toml|ipynb|py|html|pdf|png|svg|sqlite.*)|(readme|licen[cs]e)(\..*)?")


def data_files(path: StrPath) -> list[Path]:
    """The file itself, or the files anywhere under a folder, less hidden ones and documentation."""
    root = Path(path).expanduser()
    if not root.exists():
        raise InputError(f"{root}: there is no such file or folder.")
    if not root.is_dir():
        return [root]
    found, seen = [], set()
    for folder, folders, names in os.walk(root, followlinks=True):
        seen.add(Path(folder).resolve())
        folders[:] = [f for f in folders if not _hidden(f) and Path(folder, f).resolve() not in seen]
        found += [Path(folder, n) for n in names if not _hidden(n) and not _DOCUMENTATION.fullmatch(n)]
    return sorted(found)


def _hidden(name: str) -> bool:
    return name.startswith((".", "~$", "__"))


def name_files(paths: Iterable[Path], taken: Collection[str] = ()) -> dict[Path, str]:
    """Name each file after itself, less its extension, with folders added until no two names collide."""
    options = {}
    for path in paths:
        stem = _EXTENSION.sub("", path.name) or path.name
        folders = Path(os.path.normpath(path.absolute())).parts[1:-1]
        deeper = ["/".join([*folders[-depth:], stem]) for depth in range(1, len(folders) + 1)]
        options[path] = [stem, *deeper, path.name, str(path)]
    files = Counter(name for own in options.values() for name in set(own))
    return {
        path: next((name for name in own if files[name] == 1 and name not in taken), str(path))
        for path, own in options.items()
    }


def read_bytes(path: StrPath) -> bytes:
    """A file's content, unpacked if it is gzip, bzip2, xz or zstd, whatever its name."""
    return b"".join(byte_blocks(path))


def byte_blocks(path: StrPath, size: int = 1 << 24) -> Iterator[bytes]:
    """`read_bytes`, `size` bytes at a time."""
    try:
        # Opened by its descriptor, the file has no name, so xopen goes by its content alone.
        with Path(path).open("rb") as named, open(named.fileno(), "rb", closefd=False) as file:
            yield from _unpacked(file if file.seekable() else io.BytesIO(file.read()), size, path)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None


def _unpacked(file: BinaryIO, size: int, path: StrPath) -> Iterator[bytes]:
    with xopen(file, "rb", threads=0) as stream:
        if stream is file:
            yield from iter(lambda: file.read(size), b"")
            return
        unpacked = 0
        while True:
            try:
                block = stream.read(size)
            except Exception as error:  # Each decompressor has errors of its own.
                cause = f"the zstd, xz, bzip2 or gzip data is damaged or cut short ({error})"
                raise InputError(f"{path}: {cause}.") from None
            if not block:
                return
            unpacked += len(block)
            limits.check_unpacked(unpacked, file.tell(), path)
            yield block


@contextmanager
def other_encoding(encoding: str | None) -> Iterator[None]:
    """Within this block, read in `encoding` the files that are not UTF-8, UTF-16 or UTF-32. None changes nothing."""
    try:
        b"a".decode(encoding or "ascii", "ignore")
    except LookupError:
        raise InputError(f"There is no encoding {encoding!r}. Name one as Python does: cp932, gbk, latin-1.") from None
    token = _encoding.set(encoding or _encoding.get())
    try:
        yield
    finally:
        _encoding.reset(token)


def named_encoding() -> str | None:
    return _encoding.get()


def decode(data: bytes, source: str) -> str:
    """Text with `\\n` line ends, from UTF-8, UTF-16, UTF-32, or else the `other_encoding`."""
    from bs4 import UnicodeDammit

    if not data:
        return ""
    named = named_encoding()
    found = UnicodeDammit(data, user_encodings=[json.detect_encoding(data), named or "windows-1252"])
    text, used = found.unicode_markup or "", codecs.lookup(found.original_encoding or "utf-8").name
    if text[:4096].count("\0") > 8:
        raise InputError(f"{source}: this is a binary file, not text, Parquet or xlsx.")
    if found.contains_replacement_characters or not used.startswith("utf"):
        _check_other(data, used, named, source)
    if "\r" in text:
        text = re.sub(r"\r\r?\n?", lambda end: "\n\n" if end[0] == "\r\r" else "\n", text.replace("\r\n", "\n"))
    limits.check_lines(text, source)
    # Files joined end to end keep a byte-order mark at each seam.
    return text.replace("\n\ufeff", "\n").removeprefix("\ufeff")


def _check_other(data: bytes, used: str, named: str | None, source: str) -> None:
    """Nearly any bytes decode as Windows-1252. In UTF-8 with one damaged byte, every accented letter would change."""
    if named and used == codecs.lookup(named).name:
        return
    lenient = data.decode(named or "utf-8", "replace")
    broken = lenient.count("\ufffd")
    accented = len(lenient) - len(lenient.encode("ascii", "ignore")) - broken
    advice = f"If it is in another encoding, such as cp932, name that with {how_to_decode(source)}"
    if named or accented >= broken or used != "cp1252":
        line = lenient.count("\n", 0, max(lenient.find("\ufffd"), 0)) + 1
        raise InputError(f"{source}, line {line}: not valid {named or 'UTF-8'}. Save the file as UTF-8. {advice}")
    note(f"{source}: not UTF-8, so read as Windows-1252. {advice}")


def read_text(path: StrPath) -> str:
    """A text file's content, however it was packed or encoded."""
    return decode(read_bytes(path), str(path))
