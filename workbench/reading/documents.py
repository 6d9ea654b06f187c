"""The one reader of JSON, and the one of TOML."""

import json
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from workbench.messages import InputError, listing, note
from workbench.reading.files import MOST_NESTING, read_text
from workbench.saving import StrPath

_TOO_DEEP = f"nested too deeply. The limit is {MOST_NESTING} levels."
_VISIBLE = re.compile(r"\S")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_ESCAPES = re.compile(r"(?i)\\(?:\\|ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(ud[89a-f][0-9a-f]{2}))")


def json_values(text: str, source: str, *, typed: bool = False) -> Iterator[tuple[Any, int]]:
    """The JSON values in a text, one or one a line, each with its line. Unless `typed`, numbers stay as written.

    Half of a surrogate pair, as from a cut emoji, is legal JSON but cannot be stored or printed. It becomes `?`.
    """
    if _SURROGATE.search(text):
        text = _ESCAPES.sub(lambda escape: "?" if escape[1] else escape[0], text)
    line = 1
    end = 0
    start = 0
    repeated: set[str] = set()

    def as_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(fields := dict(pairs)) < len(pairs):
            repeated.update(repr(key) for key, value in pairs if value != fields[key])
        return fields

    number = None if typed else str
    decoder = json.JSONDecoder(object_pairs_hook=as_object, parse_int=number, parse_float=number, parse_constant=number)
    while match := _VISIBLE.search(text, end):
        line += text.count("\n", start, match.start())
        start = match.start()
        try:
            value, end = decoder.raw_decode(text, start)
            if text.count("{", start, end) + text.count("[", start, end) > MOST_NESTING:
                _check_nesting(value)
        except json.JSONDecodeError as error:
            # In JSON Lines, a line that is cut short fails only at the start of the next.
            is_cut = end or (error.lineno == line + 1 and text.startswith("\n{", error.pos - 1))
            raise InputError(
                f"{source}, line {line if is_cut else error.lineno}: not valid JSON ({error.msg})."
            ) from None
        except ValueError:
            raise InputError(f"{source}, line {line}: a number has thousands of digits.") from None
        except RecursionError:
            raise InputError(f"{source}, line {line}: {_TOO_DEEP}") from None
        yield value, line
    if repeated:
        keys = listing(sorted(repeated), 3)
        note(f"{source}: an object has the same key twice with different values, and only the last counts: {keys}.")


def _check_nesting(value: Any, levels: int = MOST_NESTING) -> None:
    if isinstance(value, dict | list):
        if not levels:
            raise RecursionError
        for inner in value.values() if isinstance(value, dict) else value:
            _check_nesting(inner, levels - 1)


def read_toml(path: StrPath) -> dict[str, Any]:
    text = read_text(path)
    try:
        _check_nesting(table := tomllib.loads(text))
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    except RecursionError:
        raise InputError(f"{path}: {_TOO_DEEP}") from None
    return table


def int_if_whole(value: Any) -> Any:
    """2 for 2.0, as pandas and spreadsheets write it. Any other value as it is."""
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value


def read_json(path: StrPath) -> Any:
    """The one JSON value in a file, with its numbers as numbers."""
    values = list(json_values(read_text(path), str(path), typed=True))
    if len(values) != 1:
        raise InputError(f"{path}, line {values[1][1] if values else 1}: not valid JSON (expected one value).")
    return values[0][0]
