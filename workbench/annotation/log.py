"""A person's annotation log: reading it as it grows, and adding to it so that no saved label is ever lost."""

import os
import re
import unicodedata
from bisect import insort
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path
from typing import Any

import polars as pl
from filelock import lock_descriptor, unlock_descriptor

from workbench.collection.loading import Collection
from workbench.frames import Rubric
from workbench.messages import InputError, collect_notes, listing, note
from workbench.reading.formats import annotation_log
from workbench.reading.formats.annotation_log import Key, Record, by_time, current_state, record_key

_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?")


class AnnotationLog:
    """`histories` has each label's lines in order of time. A line is in it only once it has been read back."""

    notes: list[str]
    """What was wrong with the file when it was opened."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.annotator = path.stem
        self._forget()

    def _forget(self) -> None:
        self.histories: dict[Key, list[Record]] = {}
        self.other_judges: set[str] = set()
        self._offset = 0
        self._lines = 0
        self._tail = b""

    def refresh(self) -> set[Key]:
        """Read what was added since last time, and return the labels that it changed."""
        changed: set[Key] = set()
        data = _read_after(self.path, self._offset - len(self._tail))
        if not data.startswith(self._tail):
            # The file was replaced, by git or by hand.
            changed |= self.histories.keys()
            self._forget()
            data = _read_after(self.path, 0)
        new = data[len(self._tail) :]
        text = new.decode(errors="replace")
        if not self._offset and text.strip("\0\r\n ") and not annotation_log.is_log(text):
            raise InputError(f"{self.path} is not an annotation log, so nothing is added to it. Use another name.")
        for line in annotation_log.parse_lines(text, str(self.path), self._lines + 1):
            if line["judge"] == self.annotator:
                changed.add(key := record_key(line))
                insort(self.histories.setdefault(key, []), line, key=by_time)
            else:
                self.other_judges.add(line["judge"])
        self._offset += len(new)
        self._lines += new.count(b"\n")
        self._tail = data[-200:]
        return changed

    def labels(self, counts: Callable[[Record], bool] = bool) -> pl.DataFrame:
        """The grades that stand, going by those lines alone for which `counts` holds."""
        histories = (list(filter(counts, lines)) for lines in self.histories.values())
        return annotation_log.current_labels(histories, self.path)

    def used_scale(self, criterion: str) -> str | None:
        """The scale that the standing grades of a criterion are on, if there are any."""
        states = (current_state(lines) for key, lines in self.histories.items() if (key[-1] or "") == criterion)
        return next((state.get("scale") for state in states if state["grade"] is not None), None)

    def require_scales(self, rubric: Rubric) -> None:
        for name, criterion in rubric.items():
            if (used := self.used_scale(name)) not in (None, str(criterion.scale)):
                raise InputError(
                    f"{self.path} holds {name and name + ' '}grades on the scale {used}, and a judge has one scale. "
                    f"To grade on {criterion.scale}, use another name."
                )


def open_log(collection: Collection, annotator: str) -> AnnotationLog:
    """The annotator's log, unless appending under that name would spoil another file or judge."""
    log = AnnotationLog(log_path(collection.annotations, annotator))
    name = log.annotator
    path = log.path
    try:
        with collect_notes() as log.notes:
            log.refresh()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None
    for text in log.notes:
        note(text)
    if log.other_judges and not log.histories:
        raise InputError(
            f"{path} holds the grades of {listing(sorted(log.other_judges))}. Give it that name again, or to rename "
            f'the person, write "judge": "{name}" in each of its lines.'
        )
    for other in path.parent.glob("*.jsonl"):
        if other.stem != name and other.stem.lower() == name.lower():
            raise InputError(
                f"{other.stem} already has a log, and many disks take {name} for the same name. "
                f"Use {other.stem}, or another name."
            )
    had_log = collection.files["file"].str.ends_with("/".join(path.parts[-3:])).any()
    if not (log.histories or had_log) and name in collection.judges:
        raise InputError(
            f"{collection.name} already has a judge called {name}, from another file. Use another name. "
            f"If that file is their log, name it {path.name} again."
        )
    return log


def plain_name(given: str, whose: str) -> str:
    """A name that is a plain file name on every system."""
    name = unicodedata.normalize("NFC", given) if isinstance(given, str) else ""
    has_safe_characters = all(unicodedata.category(letter)[0] in "LMN" or letter in " ._-'@+" for letter in name)
    has_safe_ends = name[:1].isalnum() and not name.endswith((" ", "."))
    if not (has_safe_characters and has_safe_ends and len(name.encode()) <= 200) or _DEVICE.fullmatch(name):
        raise InputError(
            f"{given!r} cannot be {whose}'s name, because the name becomes a file name. "
            "Start with a letter or a digit, and go on with those, spaces and . _ -"
        )
    return name


def log_path(folder: Path, annotator: str) -> Path:
    """Where an annotator's log is."""
    path = folder / f"{plain_name(annotator, 'an annotator')}.jsonl"
    if Path(os.path.realpath(path)).parent != Path(os.path.realpath(folder)):
        raise InputError(f"{path} is a link that leads out of {folder}. Remove it, or use another name.")
    return path


def append(path: Path, record: Mapping[str, Any]) -> None:
    """Add a line, and return only once it is on the disk. On an `OSError` the file is as it was."""
    line = annotation_log.log_line(record).encode()
    created_paths = [entry for entry in (path, *path.parents) if not entry.exists()]
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileIO(path, "a+") as file, _locked(file):
        if size := file.seek(0, os.SEEK_END):
            file.seek(size - 1)
            if file.read(1) != b"\n":
                line = b"\n" + line
        try:
            while line:
                line = line[file.write(line) :]
            os.fsync(file.fileno())
        except OSError:
            with suppress(OSError):
                file.truncate(size)
            raise
    for entry in created_paths:
        _flush_folder(entry.parent)


def _read_after(path: Path, offset: int) -> bytes:
    """The bytes from `offset` on, read under the lock so that no `append` is half done. Empty if there is no file."""
    try:
        with FileIO(path) as file, _locked(file):
            file.seek(offset)
            return file.readall()
    except (FileNotFoundError, NotADirectoryError):
        return b""


@contextmanager
def _locked(file: FileIO) -> Iterator[None]:
    """Lock the file against other widgets, in this process or another. Some network drives have no locks."""
    with suppress(OSError):
        lock_descriptor(file.fileno(), poll_interval=0.002)
    try:
        yield
    finally:
        with suppress(OSError):
            unlock_descriptor(file.fileno())


def _flush_folder(folder: Path) -> None:
    """Sync a folder, so that a new file's name survives a power cut. Not every system can open a folder."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
