"""Tables of texts: queries, passages, and items that carry their own."""

import ast
import json
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from workbench.frames import PASSAGES, QUERIES, item_key
from workbench.items import PICKING
from workbench.messages import InputError
from workbench.reading.asking import ask
from workbench.reading.columns import Columns, fold, last_part
from workbench.reading.detect import expand, open_table, read_table
from workbench.reading.files import other_encoding
from workbench.reading.grade_columns import free_columns, named_like_grades, with_small_numbers
from workbench.reading.grades import Scales
from workbench.reading.label_table import key_columns, read_kept, read_key
from workbench.reading.table import Table, as_texts
from workbench.saving import StrPath

_TEXT_ROLES = ("query", "passage", "answer")
_FILE_NAMES = {"queries": "(?i)quer|topic|question", "passages": "(?i)passage|corpus|doc|collection"}
_QUOTED = r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+\""""


def read_items(source: Any, *, columns: Columns | None = None, encoding: str | None = None) -> pl.DataFrame:
    """Read one table of things to grade, such as answers, from a file or a frame. Returns their key and other columns.

    An `id` becomes the `query_id`; with none, the question's text does. A `system` or `version` is the `doc_id` too.
    Lists of texts stay lists, also where a CSV has them as JSON or as pandas writes them.

    Args:
        columns: which column plays a role, as in `{"query_id": "ticket", "system": "build"}`.
        encoding: that of a file that is not UTF-8, UTF-16 or UTF-32. By default, Windows-1252.

    >>> wb.read_items({"id": [7], "version": ["v2"], "output": ["Elm."], "contexts": ['["Elms grow."]']}).to_dicts()
    [{'query_id': '7', 'system': 'v2', 'doc_id': 'v2', 'output': 'Elm.', 'contexts': ['Elms grow.']}]
    """
    if len(sources := list(expand([source]))) != 1:
        raise InputError("wb.read_items takes one file or frame. wb.load reads a folder.")
    with other_encoding(encoding):
        return item_rows(open_table(sources[0], columns))


def item_rows(table: Table, only_texts: bool = False) -> pl.DataFrame:
    """The items in a table. Of one that has grades beside them, `only_texts` takes each item's first texts."""
    table = replace(table, read_as="items")
    key_names = key_columns(table)
    key = read_key(table)
    if "query_id" not in key:
        key = key.with_columns(query_id=normalise_query(pl.col("query")))
    key = key.select("query_id", "^system$", *item_key(key)[1:])
    names = [name for role in _TEXT_ROLES for name in table.candidates(role)] if only_texts else table.names
    taken = {*key.columns, *PICKING, *key_names.values()} - {key_names.get("query")}
    names = [name for name in names if last_part(name) and name not in taken]
    rows = key.with_columns(_as_lists(table, name) for name in names)
    is_first = key.to_struct().is_first_distinct()
    if only_texts:
        return rows.filter(is_first)
    for role in ("query_id", "doc_id") if "doc_id" in key_names else ["query_id"]:
        table.refuse(key[role].is_null(), 0, f"the {role} is empty.")
    rows = rows.with_columns(read_kept(table))
    # A passage may come again with another judge's grade, or in another system's run.
    texts = key.with_columns(map(table.text, table.candidates("passage"))) if "doc_id" in key_names else rows
    if (conflicts := ~is_first & texts.to_struct().is_first_distinct()).any():
        raise ask(
            f"{table.at(table.lines.filter(conflicts)[0])}: this id has other texts above. What tells them apart?",
            table.choices("part" if "system" in key_names else "system", names),
        )
    return rows.filter(is_first)


def _as_lists(table: Table, name: str) -> pl.Series:
    """A column as it is, or as lists of texts if every cell holds one."""
    cells = table.raw(name).replace("", None)
    if cells.count() and cells.str.contains(r"(?s)^\[.*\]$").all():
        with suppress(ValueError, SyntaxError, RecursionError):
            return pl.Series(name, [cell and as_texts(_parse_list(cell)) for cell in cells], pl.List(str))
    return table.text(name) if table.cells.schema[name] == pl.String else table.cells[name]


def _parse_list(cell: str) -> list[Any]:
    """JSON, or texts in quotes as Python prints them. numpy leaves the commas out."""
    with suppress(ValueError):
        return json.loads(cell)
    if not re.fullmatch(rf"(?s)\[\s*+(?:(?:{_QUOTED})[\s,]*+)*+\]", cell):
        raise ValueError(cell)
    return list(map(ast.literal_eval, re.findall(f"(?s){_QUOTED}", cell)))


def normalise_query(text: pl.Expr) -> pl.Expr:
    """The same query typed twice should be equal: composed accents, and single plain spaces."""
    return text.str.normalize("NFC").str.replace_all(r"\s+", " ").str.strip_chars()


def holds_texts(table: Table, scales: Scales) -> bool:
    """Whether a table holds texts, and no grades or scores."""
    if table.kind:
        return table.kind == "texts"
    if table.has("winner", "criteria", "items") or "grade" in table.columns:
        return False
    if not table.has("query_id", "query") and table.has("doc_id"):
        return True
    unclaimed = [name for name in free_columns(table) if table.text(name).count()]
    if {*map(fold, scales.criteria)}.intersection(map(fold, unclaimed)):
        return False
    if named_like_grades(unclaimed) or table.has("rank", "score"):
        return bool(named_for(table)) and not table.has("doc_id", "judge", "system", "answer")
    is_pair = table.has("doc_id") or (table.has("query") and table.has("passage"))
    has_texts = table.has(*_TEXT_ROLES, "title") or has_other_texts(table)
    return has_texts and not (is_pair and with_small_numbers(table, unclaimed, scales))


def has_other_texts(table: Table) -> bool:
    """Whether a column with no usual name holds texts. Short phrases that come again and again may be grades."""
    phrases = (cells for cells in map(table.text, free_columns(table)) if cells.str.contains(r"\s").any())
    return any(2 * cells.n_unique() >= cells.count() or cells.str.contains(r"(\s\S+){5}").any() for cells in phrases)


def named_for(table: Table) -> str | None:
    """`queries` or `passages`, if the file is called so."""
    return next((kind for kind, words in _FILE_NAMES.items() if re.search(words, Path(table.source).name)), None)


def text_rows(table: Table, kind: str) -> pl.DataFrame:
    """The table as `queries` or as `passages`. A title goes above its text."""
    key, role = QUERIES if kind == "queries" else PASSAGES
    if table.header == ["", ""]:
        table = replace(table, header=[key, role], fixed=True)
    ids = table.find(key) or table.find("id")
    texts = table.candidates("title")[:1] + (table.candidates(role) or table.candidates("passage"))[:1]
    if not (ids and texts):
        raise table.error(f"neither labels, a run, nor texts with ids. {table.describe_columns()}")
    text = pl.concat_str(map(table.text, texts), separator="\n", ignore_nulls=True).replace("", None)
    extra_texts = [
        table.text(name).alias(extra_role)
        for extra_role in ("description", "narrative")
        for name in table.candidates(extra_role)[:1]
    ]
    return pl.select(
        table.required_ids(ids, key),
        text.alias(role),
        *(column for column in extra_texts if kind == "queries" and column.count()),
    )


def read_passages(path: StrPath) -> pl.DataFrame:
    """`doc_id, passage`, from a file that is known to hold passages."""
    return text_rows(read_table(path), "passages")
