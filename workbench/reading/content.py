"""A file's content as the formats see it. Each form of it is made once, and only if some format asks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from workbench.messages import InputError
from workbench.reading.columns import Columns
from workbench.reading.documents import parse_json
from workbench.reading.files import decode

HEAD_LINES = 40
_OPENING_BYTES = 1 << 16


def first_lines(text: str, most: int = HEAD_LINES) -> list[str]:
    """The first lines that are not blank."""
    return list(islice((line[0] for line in re.finditer(r"(?m)^[^\n]*", text) if line[0].strip()), most))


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
        lines = start[: start.rfind(b"\n") + 1]
        if lines.strip() and lines.isascii() and b"\0" not in lines and b"\r" not in lines:
            return (start if start == self.data and start.isascii() else lines).decode()
        return self.text

    @cached_property
    def first_lines(self) -> list[str]:
        """The first lines that are not blank."""
        return first_lines(self.opening)

    def match_lines(self, pattern: re.Pattern[str], expected: str) -> list[tuple[Any, ...]]:
        """The number of each line that is not blank, and the groups of a pattern that it must match."""
        rows = []
        for number, line in enumerate(self.text.split("\n"), 1):
            if found := pattern.fullmatch(line.strip()):
                rows.append((number, *found.groups()))
            elif line.strip():
                raise InputError(f"{self.source}, line {number}: expected {expected}, but found {line.strip()[:80]!r}.")
        return rows

    @property
    def is_json(self) -> bool:
        return re.match(r'\s*(\{\s*["}]|\[\s*[\[{\]])', self.opening) is not None

    @cached_property
    def values(self) -> tuple[list[Any], list[int]]:
        """The JSON values, one or one a line, and the line of each. Numbers stay as written."""
        return parse_json(self.text, self.source)

    @property
    def document(self) -> Any:
        """The one JSON value, or the list of JSON Lines. None for anything that is not JSON."""
        if not self.is_json:
            return None
        values, _ = self.values
        return values[0] if len(values) == 1 else values

    @property
    def records(self) -> tuple[list[Any], Sequence[int], str, str]:
        """The values of JSON Lines or of one JSON list, the place of each, the format, and what a place is called."""
        values, lines = self.values
        if len(values) == 1 and isinstance(values[0], list):
            return values[0], range(1, len(values[0]) + 1), "JSON", "record"
        return values, lines, "JSON Lines", "line"
