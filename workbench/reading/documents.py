"""The one reader of JSON, and the one of TOML."""

import json
import re
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from workbench.messages import InputError, listing, note
from workbench.reading.files import MOST_NESTING, read_text
from workbench.saving import StrPath

_VISIBLE = re.compile(r"\S")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_ESCAPES = re.compile(r"(?i)\\(?:\\|ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(ud[89a-f][0-9a-f]{2}))")


def parse_json(text: str, source: str, *, typed: bool = False) -> tuple[list[Any], list[int]]:
    """The JSON values in a text, one or one a line, and the line of each. Unless `typed`, numbers stay as written."""
    found = list(json_values(text, source, typed=typed))
    return [value for value, _ in found], [line for _, line in found]


def json_values(text: str, source: str, *, typed: bool = False) -> Iterator[tuple[Any, int]]:
    """Half of a surrogate pair, as from a cut emoji, is legal JSON but cannot be stored or printed. It becomes `?`."""
    if _SURROGATE.search(text):
        text = _ESCAPES.sub(lambda escape: "?" if escape[1] else escape[0], text)
    line, end, start = 1, 0, 0
    repeated: dict[str, int] = {}

    def as_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(kept := dict(pairs)) < len(pairs):
            repeated.update((key, line) for key, value in pairs if value != kept[key] and key not in repeated)
        return kept

    numbers: dict[str, Any] = {} if typed else dict.fromkeys(("parse_int", "parse_float", "parse_constant"), str)
    decoder = json.JSONDecoder(object_pairs_hook=as_object, **numbers)
    while found := _VISIBLE.search(text, end):
        line += text.count("\n", start, found.start())
        start, is_first = found.start(), end == 0
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            # In JSON Lines, a line that is cut short fails only at the start of the next.
            spills = error.colno == 1 and error.lineno == line + 1 and text.startswith("{", error.pos)
            where = error.lineno if is_first and not spills else line
            raise InputError(f"{source}, line {where}: not valid JSON ({error.msg}).") from None
        except ValueError:
            raise InputError(f"{source}, line {line}: a number has thousands of digits.") from None
        except RecursionError:
            raise _too_deep(f"{source}, line {line}") from None
        if text.count("{", start, end) + text.count("[", start, end) > MOST_NESTING:
            _check_nesting(value, f"{source}, line {line}")
        yield value, line
    if repeated:
        note(
            f"{source}: an object has the same key twice with different values, and only the last counts: "
            f"{listing(map(repr, repeated), 3)}."
        )


def _check_nesting(value: Any, where: str) -> None:
    level: Iterable[Any] = [value]
    for _ in range(MOST_NESTING + 1):
        if not (nested := [one for one in level if isinstance(one, dict | list)]):
            return
        level = (inner for one in nested for inner in (one.values() if isinstance(one, dict) else one))
    raise _too_deep(where)


def _too_deep(where: str) -> InputError:
    return InputError(f"{where}: nested too deeply. The limit is {MOST_NESTING} levels.")


def read_toml(path: StrPath) -> dict[str, Any]:
    text = read_text(path)
    try:
        table = tomllib.loads(text)
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    except RecursionError:
        raise _too_deep(str(path)) from None
    _check_nesting(table, str(path))
    return table


def whole(value: Any) -> Any:
    """2 for 2.0, as pandas and spreadsheets write it. Any other value as it is."""
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value


def read_json(path: StrPath) -> Any:
    """The one JSON value in a file, with its numbers as numbers."""
    values, lines = parse_json(read_text(Path(path).expanduser()), str(path), typed=True)
    if len(values) != 1:
        raise InputError(f"{path}, line {lines[1] if lines else 1}: not valid JSON (expected one value).")
    return values[0]
