"""A file's content as the formats see it. Each form of it is made once, and only if some format asks."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from workbench.messages import InputError
from workbench.reading.columns import Columns
from workbench.reading.documents import json_values
from workbench.reading.files import decode

HEAD_LINES = 40
_OPENING_BYTES = 1 << 14


def first_lines(text: str, most: int, comment: str = "") -> list[str]:
    """The first lines that are not blank, and do not start with the `comment` sign."""
    return [line[0] for line in islice(re.finditer(rf"(?m)^[^\S\n]*+[^\s{comment}].*", text), most)]


@dataclass
class Content:
    path: Path
    data: bytes
    columns: Columns | None = None
    """The columns that the user named, which help to find a header."""

    @property
    def source(self) -> str:
        return str(self.path)

    @cached_property
    def text(self) -> str:
        return decode(self.data, self.source)

    @cached_property
    def opening(self) -> str:
        """Enough of the text to tell its format. A large file in ASCII need not be decoded for that."""
        start = self.data[:_OPENING_BYTES]
        is_plain = start.isascii() and start.count(b"\n") > HEAD_LINES and b"\0" not in start and b"\r" not in start
        return start.decode() if is_plain else self.text

    @cached_property
    def first_lines(self) -> list[str]:
        """The first lines that are not blank."""
        return first_lines(self.opening, HEAD_LINES)

    def match_lines(self, pattern: re.Pattern[str], expected: str) -> list[tuple[Any, ...]]:
        """The number of each line that is not blank, and the groups of a pattern that it must match."""
        rows = []
        for number, line in enumerate(self.text.split("\n"), 1):
            if match := pattern.fullmatch(line.strip()):
                rows.append((number, *match.groups()))
            elif line.strip():
                raise InputError(f"{self.source}, line {number}: expected {expected}, but found {line.strip()[:80]!r}.")
        return rows

    @property
    def is_json(self) -> bool:
        return re.match(r'\s*(\{\s*["}]|\[\s*[\[{\]])', self.opening) is not None

    @cached_property
    def values(self) -> list[tuple[int, Any]]:
        """The JSON values, one or one a line, each after its line. Numbers stay as written. Other text has none."""
        return [(line, value) for value, line in json_values(self.text, self.source)] if self.is_json else []

    @property
    def document(self) -> Any:
        """The one JSON value, if the file is that."""
        return self.values[0][1] if len(self.values) == 1 else None

    @property
    def records(self) -> tuple[list[tuple[int, Any]], str]:
        """The values of JSON Lines or of one JSON list, each after its number; and what that counts."""
        if isinstance(self.document, list):
            return list(enumerate(self.document, 1)), "record"
        return self.values, "line"

    @cached_property
    def first_record(self) -> dict[str, Any]:
        return next((record for _, record in self.records[0] if isinstance(record, dict)), {})
