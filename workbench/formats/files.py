"""Bytes on disk: finding, unpacking and decoding files, and writing them whole or not at all."""

import codecs
import gzip
import io
import os
import re
import secrets
import stat
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from workbench.formats import limits
from workbench.messages import InputError, note

StrPath = str | os.PathLike[str]

GZIP_MARK = b"\x1f\x8b"

_EXTENSION = re.compile(r"(\.(txt|tsv|csv|jsonl?|ndjson|parquet|xlsx|qrels?|run|res|trec))?(\.gz)?$", re.I)
_DOCUMENTATION = re.compile(r"(?i).*\.(md|rst|toml|ipynb|py|html|pdf|png|svg|sqlite.*)|(readme|licen[cs]e)(\..*)?")
_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]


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
        stem, folders = (
            _EXTENSION.sub("", path.name) or path.name,
            Path(os.path.normpath(path.absolute())).parts[1:-1],
        )
        deeper = ["/".join([*folders[-depth:], stem]) for depth in range(1, len(folders) + 1)]
        options[path] = [stem, *deeper, path.name, str(path)]
    files = Counter(name for own in options.values() for name in set(own))
    return {
        path: next((name for name in own if files[name] == 1 and name not in taken), str(path))
        for path, own in options.items()
    }


def read_bytes(path: StrPath) -> bytes:
    """A file's content, unpacked if it is gzip, whatever its name."""
    return b"".join(byte_blocks(path))


def byte_blocks(path: StrPath, size: int = -1) -> Iterator[bytes]:
    """`read_bytes`, `size` bytes at a time."""
    try:
        with Path(path).open("rb") as file:
            block = file.read(size)
            if not block.startswith(GZIP_MARK):
                while block:
                    yield block
                    block = file.read(size)
                return
            # What is read whole may be a pipe, which cannot go back.
            stream = io.BytesIO(block) if size < 0 else file
            stream.seek(0)
            with gzip.GzipFile(fileobj=stream) as packed:
                while block := packed.read(size if size > 0 else 1 << 24):
                    limits.check_unpacked(packed.tell(), stream.tell(), path)
                    yield block
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: the gzip data is damaged or cut short ({error}).") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None


def decode(data: bytes, source: str) -> str:
    """Text with `\\n` line ends, from UTF-8, UTF-16, UTF-32 or Windows-1252."""
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), None) or _unmarked(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        text = _decode_windows(data, error, source)
    if text[:4096].count("\0") > 8:
        raise InputError(f"{source}: this is a binary file, not text, Parquet or xlsx.")
    if "\r" in text:
        text = re.sub(r"\r\r?\n?", lambda end: "\n\n" if end[0] == "\r\r" else "\n", text.replace("\r\n", "\n"))
    limits.check_lines(text, source)
    # Files joined end to end keep a byte-order mark at each seam.
    return text.replace("\n\ufeff", "\n").removeprefix("\ufeff")


def read_text(path: StrPath) -> str:
    """A text file's content, however it was packed or encoded."""
    return decode(read_bytes(path), str(path))


def _unmarked(data: bytes) -> str:
    """Without a byte-order mark, UTF-16 shows itself by a zero in every other byte."""
    even, odd = data[0:400:2], data[1:400:2]
    if odd.count(0) > len(odd) / 2 and not even.count(0):
        return "utf-16-le"
    if even.count(0) > len(even) / 2 and not odd.count(0):
        return "utf-16-be"
    return "utf-8"


def _decode_windows(data: bytes, error: UnicodeDecodeError, source: str) -> str:
    """Fall back to Windows-1252, unless the file is damaged UTF-8, which that would garble."""
    lenient = data.decode("utf-8", "replace")
    broken = lenient.count("\ufffd")
    valid = len(lenient) - len(lenient.encode("ascii", "ignore")) - broken
    if error.encoding == "utf-8" and valid < broken:
        try:
            text = data.decode("cp1252")
        except UnicodeDecodeError:
            pass
        else:
            if "\0" not in text:
                note(f"{source}: not UTF-8, so read as Windows-1252.")
            return text
    if data[:4096].count(0) > 8 and error.encoding == "utf-8":
        raise InputError(f"{source}: this is a binary file, not text, Parquet or xlsx.")
    line = data.count(b"\n", 0, error.start) + 1
    raise InputError(f"{source}, line {line}: not valid {error.encoding.upper()}. Save the file as UTF-8.")


@contextmanager
def atomic_path(path: StrPath) -> Iterator[Path]:
    """A scratch path beside `path` that takes its place only if the block ends well."""
    target = Path(path).expanduser().resolve()
    scratch = target.with_name(f".{secrets.token_hex(4)}.{target.name}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            if target.is_file():
                scratch.chmod(stat.S_IMODE(target.stat().st_mode))
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror or error}).") from None


def write_text(path: StrPath, text: str) -> Path:
    """Write UTF-8, gzipped if the name ends in `.gz`. A reader never sees half of it."""
    data = text.encode()
    with atomic_path(path) as scratch:
        scratch.write_bytes(gzip.compress(data, mtime=0) if str(path).endswith(".gz") else data)
    return Path(path)
