"""The files of Quati's annotation script: config, keys, input and output."""

import codecs
import csv
import gzip
import json
import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from itertools import chain
from typing import Any

import polars as pl

from workbench.frames import PAIR
from workbench.messages import InputError, listing, note
from workbench.reading.columns import TIERS, fold
from workbench.reading.detect import read_table
from workbench.reading.documents import read_json
from workbench.reading.files import read_text
from workbench.reading.spreadsheet import escape_formula
from workbench.reading.table import Table
from workbench.saving import StrPath, new_file

CONFIG_KEYS = (
    "model", "initial_prompt", "examples", "query_passage_format", "example_format", "result_regex", "completions",
    "query_passages", "output", "history", "verbose", "api_keys", "api_key_to_use",
)  # fmt: skip
# The quantifiers are possessive, or a long run of spaces would cause catastrophic backtracking.
_CONFIG_LINE = re.compile(r"""\s*+\{?\s*+["'](\w+)["']\s*+:\s*+(?:["'](.*)["']|([\w.]+))\s*+,?\s*+\}?\s*+""")
_ESCAPE = re.compile(r"""\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[nrt"'\\])""")


def read_key(path: StrPath, name: str | None) -> str:
    """One key of the key file. It need not be named where there is only one."""
    keys = read_json(path)
    if not (isinstance(keys, dict) and keys):
        raise InputError(f'{path}: expected names and keys, as in {{"work": "sk-..."}}.')
    if name is None and len(keys) == 1:
        name = next(iter(keys))
    # The name asked for is not repeated: it may be a key, typed in the wrong place.
    if name not in keys:
        raise InputError(f"{path}: choose a key with --api_key_to_use. It has {listing(keys)}.")
    if not (isinstance(keys[name], str) and keys[name].strip()):
        raise InputError(f"{path}: the key {name!r} is empty or not text.")
    return keys[name]


def read_config(path: StrPath) -> dict[str, str]:
    """The config file. It has one `"key": "value"` a line, and is not JSON: the regex's escapes are raw."""
    text = read_text(path)
    try:
        config = {key: str(value) for key, value in json.loads(text).items() if value is not None}
        if "result_regex" in config:
            config["result_regex"] = config["result_regex"].replace("\b", r"\b")
    except (ValueError, AttributeError, RecursionError):
        config = {}
        for number, line in enumerate(text.split("\n"), 1):
            if match := _CONFIG_LINE.fullmatch(line):
                key = match[1]
                value = match[3] or match[2]
                if match[3] != "null":
                    config[key] = value if key == "result_regex" else _ESCAPE.sub(_unescape, value)
            elif line.strip("{} \t"):
                raise InputError(f'{path}, line {number}: expected "key": "value".') from None
    if unknown := config.keys() - CONFIG_KEYS:
        note(f"{path}: ignored {listing(sorted(unknown))}. The settings are {listing(CONFIG_KEYS, 15)}.")
    return {key: value for key, value in config.items() if key in CONFIG_KEYS}


def _unescape(escape: re.Match[str]) -> str:
    return escape[0].encode().decode("unicode_escape")


def read_pairs(path: StrPath) -> tuple[Table, pl.DataFrame]:
    """The input table, and its columns with `query`, `passage` and `doc_id` among them, exactly as written."""
    table = read_table(path)
    columns = {name: table.raw(table.header.index(name)) for name in table.header if name}
    for role in ("query", "passage"):
        names = table.named(role) or table.candidates(role)
        if not names:
            raise InputError(f"{table.source}: found no {role} column. {table.describe_columns()}")
        if any(not table.raw(other).equals(table.raw(names[0])) for other in names[1:]):
            raise InputError(f"{table.source}: {len(names)} columns could be the {role}. Keep one, named {role}.")
        columns[role] = table.raw(names[0])
    ids = table.named("passage_id") or table.candidates("doc_id")
    return table, pl.DataFrame(columns).with_columns(doc_id=table.raw(ids[0]) if ids else pl.lit(""))


def write_output(path: StrPath | None, table: Table, labels: pl.DataFrame, extras: Sequence[str]) -> None:
    """The table's rows with their grades, as a TSV in which no text is a spreadsheet's formula.

    It is quoted as pandas does it, and its header may repeat a name. With no `path`, it goes to stdout.
    """
    prompt = pl.col("prompt_tokens")
    completion = pl.col("completion_tokens")
    usage = pl.format(
        "{{'prompt_tokens': {}, 'completion_tokens': {}, 'total_tokens': {}}}", prompt, completion, prompt + completion
    )
    failure = pl.concat_str(
        pl.col("status").str.to_uppercase(), pl.lit(": "), "error", ". Reply: " + pl.col("reply"), ignore_nulls=True
    )
    graded = labels.select("grade", pl.coalesce("reasoning", failure), usage, "cost", "duration", "saved_cost", *extras)
    header = [*table.header, "score", "reasoning", "usage", *graded.columns[3:]]
    is_id = [any(fold(name) in tier for role in PAIR for tier in TIERS[role]) for name in header]
    rows: Iterable[list[Any]] = (
        [*cells, _as_whole(grade), *rest]
        for cells, (grade, *rest) in zip(table.cells.iter_rows(), graded.iter_rows(), strict=True)
    )
    with ExitStack() as opened:
        data: Any = opened.enter_context(new_file(path)) if path else None
        if str(path).endswith(".gz"):
            data = opened.enter_context(gzip.open(data, "wb"))
        writer = csv.writer(
            codecs.getwriter("utf-8")(data) if path else sys.stdout, delimiter="\t", lineterminator="\n"
        )
        writer.writerows(map(_as_cell, row, is_id) for row in chain([header], rows))


def _as_cell(value: Any, is_id: bool) -> Any:
    if isinstance(value, list):
        return list(map(_as_whole, value))
    return escape_formula(re.sub(r"\r\n?", "\n", value), is_id) if isinstance(value, str) else value


def _as_whole(grade: float | None) -> float | None:
    return int(grade) if grade is not None and grade.is_integer() else grade
