"""Preferences between two passages for one query: `judge, query_id, doc_a, doc_b, winner`."""

from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from workbench.reading.columns import Columns
from workbench.reading.detect import open_table
from workbench.reading.files import other_encoding
from workbench.reading.grades import Scales
from workbench.reading.label_table import VOTES, label_rows
from workbench.reading.labels import TableRows, name_judges
from workbench.reading.runs import map_sources
from workbench.reading.table import Table
from workbench.reading.texts import normalise_query

PREFERENCES = pl.Schema(dict.fromkeys(("judge", "query_id", "doc_a", "doc_b", "winner"), str))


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
        tables = map_sources(sources, partial(open_table, columns=columns))
    return combine_preferences([(table, preference_rows(table)) for _, table in tables], judge)


def preference_rows(table: Table) -> pl.DataFrame:
    """The table's preferences, read as votes on two answers are."""
    table = replace(table, read_as="preferences")
    table.require("query" if table.has("query") else "query_id")
    winner = table.find("winner") or table.find("grade") or table.require("winner")
    columns = {
        "system_a": table.find("doc_a") or winner,
        "system_b": table.find("doc_b") or table.require("loser"),
        "winner": winner,
    }
    return label_rows(replace(table, columns={**table.columns, **columns}), Scales())


def combine_preferences(found: TableRows, judge: str | None = None) -> pl.DataFrame:
    parts = [
        rows.select(
            "judge",
            query_id=pl.coalesce("query_id", normalise_query(pl.col("^query$"))),
            doc_a="system_a",
            doc_b="system_b",
            winner=pl.col("grade").replace_strict(VOTES.values, ["a", "b", "tie"]),
        )
        for _, rows in name_judges(found, judge)
    ]
    return pl.concat([pl.DataFrame(schema=PREFERENCES), *parts])
