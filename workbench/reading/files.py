"""Bytes on disk: finding, unpacking and decoding files, within limits that keep memory from running out."""

import io
import json
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import BinaryIO

from xopen import xopen

from workbench.messages import InputError, note
from workbench.reading.asking import in_settings, options, reading_with
from workbench.saving import StrPath

# Each limit is far above real use, and is there to stop before memory runs out.
MOST_LINE_CHARACTERS = 256 << 20
MOST_NESTING = 100
MOST_COLUMNS = 20_000
MOST_SHEET_CELLS = 50_000_000
MOST_UNPACKED_BYTES = 4 << 30
# Real files compress 3 to 30 times. The limit on that ratio applies only past `ANY_PACKING_BYTES`.
MOST_PACKING = 250
ANY_PACKING_BYTES = 64 << 20

_EXTENSION = re.compile(
    r"(\.(txt|tsv|csv|jsonl?|ndjson|parquet|xlsx|qrels?|run|res|trec|prels))?(\.(gz|bz2|xz|zst))?$", re.I
)
_HIDDEN = re.compile(r"\.|~\$|__")
_DOCUMENTATION = re.compile(r"(?i).*\.(md|rst|toml|ipynb|py|html|pdf|png|svg|sqlite.*)|(readme|licen[cs]e)(\..*)?")


def data_files(path: StrPath) -> list[Path]:
    """The file itself, or the files anywhere under a folder, less hidden ones and documentation."""
    root = Path(path).expanduser()
    if not root.exists():
        raise InputError(f"{root}: there is no such file or folder.")
    if not root.is_dir():
        return [root]
    files = []
    seen = set()
    for folder, folders, names in os.walk(root, followlinks=True):
        seen.add(Path(folder).resolve())
        folders[:] = [f for f in folders if not _HIDDEN.match(f) and Path(folder, f).resolve() not in seen]
        files += [Path(folder, n) for n in names if not _HIDDEN.match(n) and not _DOCUMENTATION.fullmatch(n)]
    return sorted(files)


def name_files(paths: Iterable[Path], taken: Collection[str] = ()) -> dict[Path, str]:
    """Name each file after itself, less its extension, with folders added until no two names collide."""
    candidates = {}
    for path in paths:
        stem = _EXTENSION.sub("", path.name) or path.name
        folders = Path(os.path.normpath(path.absolute())).parts[1:-1]
        with_folders = ["/".join([*folders[-depth:], stem]) for depth in range(1, len(folders) + 1)]
        candidates[path] = [stem, *with_folders, path.name, str(path)]
    uses = Counter(name for names in candidates.values() for name in set(names))
    return {
        path: next((name for name in names if uses[name] == 1 and name not in taken), str(path))
        for path, names in candidates.items()
    }


def read_bytes(path: StrPath, start: int = 0) -> bytes:
    """A file's content, unpacked if it is gzip, bzip2, xz or zstd, whatever its name; or just its `start`."""
    try:
        # Opened by its descriptor, the file has no name, so xopen goes by its content alone.
        with Path(path).expanduser().open("rb") as named, open(named.fileno(), "rb", 0, closefd=False) as file:
            return _unpack(file if file.seekable() else io.BytesIO(file.read()), start, path)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None


def _unpack(file: BinaryIO, start: int, path: StrPath) -> bytes:
    unpacked = bytearray()
    with xopen(file, "rb", threads=0) as stream:
        try:
            if start or stream is file:
                return stream.read(start or -1)
            while block := stream.read(1 << 24):
                unpacked += block
                check_unpacked(len(unpacked), file.tell(), path)
        except InputError:
            raise
        except Exception as error:  # Each decompressor has errors of its own.
            raise InputError(f"{path}: the zstd, xz, bzip2 or gzip data is damaged or cut short ({error}).") from None
    return bytes(unpacked)


def check_unpacked(unpacked: int, packed: int, source: object) -> None:
    """Call this as the data comes, with the bytes given and taken so far."""
    if unpacked > MOST_UNPACKED_BYTES:
        raise InputError(f"{source}: unpacks to more than the limit of {MOST_UNPACKED_BYTES >> 30} GB. Split it.")
    if unpacked > max(ANY_PACKING_BYTES, MOST_PACKING * packed):
        raise InputError(
            f"{source}: unpacks to more than the limit of {MOST_PACKING} times its size. If that is right, "
            "save it as plain text."
        )


def check_columns(width: int, where: str) -> None:
    if width > MOST_COLUMNS:
        raise InputError(f"{where}: {width:,} columns, and the limit is {MOST_COLUMNS:,}. Write a record a line.")


def other_encoding(encoding: str | None) -> AbstractContextManager[None]:
    """Within this block, read in `encoding` the files that are not UTF-8, UTF-16 or UTF-32. None changes nothing."""
    try:
        b"a".decode(encoding or "ascii", "ignore")
    except LookupError:
        raise InputError(f"There is no encoding {encoding!r}. Name one as Python does: cp932, gbk, latin-1.") from None
    return reading_with(encoding=encoding)


def decode(data: bytes, source: str) -> str:
    """Text with `\\n` line ends, from UTF-8, UTF-16, UTF-32, or else the `other_encoding`."""
    from bs4 import UnicodeDammit

    declared = options.get().encoding
    decoded = UnicodeDammit(data, user_encodings=[json.detect_encoding(data), declared or "windows-1252"])
    text = decoded.unicode_markup or ""
    detected = decoded.original_encoding or "utf-8"
    if text[:4096].count("\0") > 8:
        raise InputError(f"{source}: this is a binary file, not text, Parquet or xlsx.")
    if text and (decoded.contains_replacement_characters or not detected.startswith(("utf", str(declared).lower()))):
        setting = in_settings("files", "encoding", "NAME") if options.get().file else 'encoding="NAME" in Python.'
        note(
            f"{source}: not {declared or 'UTF-8'}, so read as {detected.title()}. If it is in another encoding, "
            f"such as cp932, name that with --encoding NAME, or {setting}"
        )
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if len(text) > MOST_LINE_CHARACTERS and (long := re.search(f"(?m)^.{{{MOST_LINE_CHARACTERS}}}.", text)):
        line = text.count("\n", 0, long.start()) + 1
        raise InputError(f"{source}, line {line}: longer than the limit of {MOST_LINE_CHARACTERS:,} characters.")
    # Concatenated files have a byte-order mark at the start of each.
    return text.replace("\n\ufeff", "\n").removeprefix("\ufeff")


def read_text(path: StrPath) -> str:
    """A text file's content, however it was packed or encoded."""
    return decode(read_bytes(path), str(path))
