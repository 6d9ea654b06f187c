"""Preferences between two passages for one query: `judge, query_id, doc_a, doc_b, winner`."""

from dataclasses import replace
from typing import Any

import polars as pl

from workbench.messages import InputError
from workbench.reading.columns import Columns
from workbench.reading.detect import expand, open_table
from workbench.reading.files import other_encoding
from workbench.reading.grades import Scales
from workbench.reading.label_table import VOTES, label_rows
from workbench.reading.labels import Found, name_judges
from workbench.reading.table import Table
from workbench.reading.texts import tidy

PREFERENCES = pl.Schema(dict.fromkeys(("judge", "query_id", "doc_a", "doc_b", "winner"), pl.String()))


def read_preferences(
    *sources: Any, judge: str | None = None, columns: Columns | None = None, encoding: str | None = None
) -> pl.DataFrame:
    """Read preferences between passages. Returns `judge, query_id, doc_a, doc_b, winner`, the last `a`, `b` or `tie`.

    A source is as for `wb.read_labels`. Its winner is a document's id, `a` or `b`, `left` or `right`, or `tie`. A table
    of `winner` and `loser` will do too.

    >>> rows = [{"qid": "t1", "doc_a": "elm", "doc_b": "oak", "winner": "oak"}]
    >>> wb.read_preferences(rows, judge="me").rows()
    [('me', 't1', 'elm', 'oak', 'b')]
    """
    with other_encoding(encoding):
        tables = [open_table(source, columns) for source in expand(sources)]
    if not tables:
        raise InputError("There are no preferences to read. Name a file, a folder or a frame of them.")
    return combine_preferences([(table, preference_rows(table)) for table in tables], judge)


def preference_rows(table: Table) -> pl.DataFrame:
    """The table's preferences, read as votes on two answers are."""
    table = replace(table, read_as="preferences")
    table.require("query" if table.has("query") else "query_id")
    sides = ("winner", "loser") if table.has("loser") and not table.has("doc_a") else ("doc_a", "doc_b")
    roles = (*sides, "grade" if table.has("grade") and not table.has("winner") else "winner")
    names = [table.names[table.require(role)] for role in roles]
    columns = dict(zip(("system_a", "system_b", "winner"), names, strict=True))
    return label_rows(replace(table, columns={**table.columns, **columns}), Scales())


def combine_preferences(found: Found, judge: str | None = None) -> pl.DataFrame:
    parts = [
        rows.select(
            "judge",
            query_id=pl.coalesce("query_id", tidy(pl.col("^query$"))),
            doc_a="system_a",
            doc_b="system_b",
            winner=pl.col("grade").replace_strict(VOTES.values, ["a", "b", "tie"]),
        )
        for _, rows in name_judges(found, judge)
    ]
    return pl.concat([pl.DataFrame(schema=PREFERENCES), *parts])
