"""Tables of texts: queries, passages, and items that carry their own."""

import ast
import json
import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from workbench.frames import PASSAGES, QUERIES, item_key
from workbench.items import PICKING
from workbench.messages import InputError
from workbench.reading.asking import ask, in_settings
from workbench.reading.columns import Columns
from workbench.reading.detect import expand, open_table, read_table
from workbench.reading.files import other_encoding
from workbench.reading.grade_columns import free_columns, named_like_grades, with_small_numbers
from workbench.reading.label_table import key_columns, read_kept, read_key
from workbench.reading.table import Table, cell_text
from workbench.saving import StrPath

_TEXT_ROLES = ("query", "passage", "answer")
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
    found, rows = key_columns(table), read_key(table)
    if "query_id" not in found and "query" in found:
        rows = rows.with_columns(query_id=tidy(pl.col("query")))
    rows = rows.select("query_id", "^system$", *item_key(rows)[1:])
    table.refuse(rows["query_id"].is_null(), min(found.values()), "the id is empty.")
    key = {i for role, i in found.items() if role != "query"}
    texts = [i for role in _TEXT_ROLES for i in table.candidates(role)]
    kept = [cells for cells in read_kept(table) if cells.name in PICKING]
    for i, name in enumerate(table.names):
        if table.header[i] and i not in key and name not in rows and (i in texts or not only_texts):
            rows = rows.with_columns(_as_lists(table, i).alias(name))
    rows = rows.drop(PICKING, strict=False).with_columns(kept)
    is_first = rows.select(item_key(rows)).to_struct().is_first_distinct()
    if not only_texts and (again := ~is_first & rows.to_struct().is_first_distinct()).any():
        question = f"{table.at(table.lines.filter(again)[0])}: this id has other texts above. What tells them apart?"
        others = [i for i in range(len(table.header)) if i not in {*key, *texts}]
        raise ask(question, table.choices("part" if "system" in found else "system", others))
    return rows.filter(is_first)


def _as_lists(table: Table, column: int) -> pl.Series:
    """A column as it is, or as lists of texts if every cell holds one."""
    cells = table.cells.to_series(column)
    if cells.dtype != pl.String:
        return cells
    cells = table.text(column)
    if cells.count() and cells.str.contains(r"(?s)^\[.*\]$").all():
        try:
            return pl.Series([cell and list(map(cell_text, _parse_list(cell))) for cell in cells], dtype=pl.List(str))
        except (ValueError, SyntaxError, RecursionError):
            pass
    return cells


def _parse_list(cell: str) -> list[Any]:
    """JSON, or texts in quotes as Python prints them. numpy leaves the commas out."""
    if re.fullmatch(rf"(?s)\[\s*+(?:(?:{_QUOTED})[\s,]*+)*+\]", cell) and not re.match(r'\[\s*"[^\']*$', cell):
        return [ast.literal_eval(text) for text in re.findall(f"(?s){_QUOTED}", cell)]
    return json.loads(cell)


def tidy(text: pl.Expr) -> pl.Expr:
    """The same query typed twice should be equal: composed accents, and single plain spaces."""
    return text.str.normalize("NFC").str.replace_all(r"\s+", " ").str.strip_chars()


def holds_texts(table: Table, criteria: Collection[str] = ()) -> bool:
    """Whether a table holds texts, and no grades or scores."""
    if table.kind or not any(table.header):
        return table.kind == "texts" or (not table.kind and len(table.header) <= 2)
    if table.has("winner", "criteria", "items") or "grade" in table.columns or any(map(table.named, criteria)):
        return False
    if table.has("doc_id") and not table.has("query_id", "query"):
        return True
    free = [i for i in free_columns(table) if table.text(i).count()]
    if named_like_grades(table, free) or table.has("rank", "score"):
        return _named_for(table) is not None and not table.has("doc_id", "judge", "system", "answer")
    has_texts = table.has(*_TEXT_ROLES) or table.named("title") or _own_texts(table)
    is_pair = table.has("doc_id") or (table.has("query") and table.has("passage"))
    return bool(has_texts) and not (is_pair and with_small_numbers(table, free))


def _own_texts(table: Table) -> list[int]:
    """The columns of texts that have no usual name."""
    return [i for i in free_columns(table) if table.text(i).str.contains(r"\s").any()]


def _named_for(table: Table) -> str | None:
    name = Path(table.source).name.lower()
    return (
        "queries"
        if re.search("quer|topic|question", name)
        else "passages"
        if re.search("passage|corpus|doc|collection", name)
        else None
    )


def text_kind(table: Table, labels: pl.DataFrame) -> str:
    """`queries`, `passages` or `items`. The header tells; else the file's name; else whose ids these are."""
    if table.has("doc_id"):
        return "items" if table.has("query_id", "query") else "passages"
    if table.has("system", "part", "answer", "system_a") or table.named("version"):
        return "items"
    if table.has("query_id", "query", "narrative"):
        return "queries" if _named_for(table) or not _own_texts(table) else "items"
    if named := _named_for(table):
        return named
    if not any(table.header) or table.has("passage"):
        ids, pairs = table.ids(next(iter(table.candidates("id")), 0)), labels.drop_nulls("doc_id")
        queries, docs = (ids.is_in(pairs[name].implode()).sum() for name in ("query_id", "doc_id"))
        if queries != docs:
            return "queries" if queries > docs else "passages"
    if any(table.header) or len(table.header) < 2:
        return "items" if any(table.header) else "queries"
    choices = {kind: in_settings("files", "kind", kind) for kind in ("queries", "passages")}
    raise ask(f"{table.source}: cannot tell if these are queries or passages.", choices)


def text_rows(table: Table, kind: str) -> pl.DataFrame:
    """The table as `queries` or as `passages`. A title goes above its text."""
    ids, texts = [0], [1][: len(table.header) - 1]
    if any(table.header):
        roles = ("query", "passage") if kind == "queries" else ("passage", "query")
        ids = next(filter(None, map(table.candidates, ("doc_id", "query_id", "id"))), [])
        texts = next(filter(None, map(table.candidates, roles)), table.named("title"))
    if not (ids and texts):
        raise InputError(f"{table.source}: neither labels, a run, nor texts with ids. {table.describe_columns()}")
    rows = pl.DataFrame(
        [table.ids(ids[0]), table.text(texts[0]).alias("text")], list(QUERIES if kind == "queries" else PASSAGES)
    )
    table.refuse(rows.to_series().is_null(), ids[0], "the id is empty.")
    for title in {*table.named("title")[:1]} - {texts[0]}:
        joined = pl.concat_str(table.text(title), pl.nth(1), separator="\n", ignore_nulls=True)
        rows = rows.with_columns(joined.alias(rows.columns[1]))
    more = [table.text(i).alias(role) for role in ("description", "narrative") for i in table.candidates(role)[:1]]
    return rows.with_columns(cells for cells in more if kind == "queries" and cells.count())


def read_passages(path: StrPath) -> pl.DataFrame:
    """`doc_id, passage`, from a file that is known to hold passages."""
    return text_rows(read_table(path), "passages")
