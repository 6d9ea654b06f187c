"""A label plan as a TSV: `query_id, doc_id, probability`, then what it was made for, repeated on every row.

`inputs` holds a checksum of each run's labelled pairs down to the measure's cut-off. From those, a later estimate can
tell which pairs had a chance to be drawn. Having it on every row means that no copy or cut of the file loses it.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from workbench.frames import KEY_COLUMNS, PAIR
from workbench.messages import InputError
from workbench.reading.detect import read_table
from workbench.reading.spreadsheet import sheet_text
from workbench.reading.table import Table, frame_table
from workbench.saving import StrPath, write_text

VERSION = 1


def write_plan(plan: pl.DataFrame, path: StrPath) -> Path:
    """Save a plan from `wb.select`, for `workbench rejudge --plan` and `workbench estimate --plan`. Returns the path.

    >>> wb.write_plan(wb.select(sample.runs, sample.labels, budget=100, judge="author-model"), "plan.tsv").name
    'plan.tsv'
    """
    return write_text(path, sheet_text(plan, "\t"))


def as_plan(source: Any) -> pl.DataFrame:
    """A checked plan, from its file or its frame."""
    table = frame_table(source, "the plan") if isinstance(source, pl.DataFrame) else read_table(source)
    if not table.named("probability") or table.cells.is_empty():
        raise InputError(
            f"{table.source}: a plan has rows of query_id, doc_id and probability. {table.describe_columns()}"
        )
    found = {name: _key(table, name, table.require(name)) for name in PAIR}
    again = ~pl.DataFrame(found).to_struct().is_first_distinct()
    table.refuse(again, table.require("doc_id"), "{} is in the plan twice for its topic.")
    probability = found["probability"] = table.numbers(column := table.named("probability")[0])
    table.refuse(
        ~probability.is_between(0, 1, closed="right").fill_null(False),
        column,
        "the probability {} is not above 0 and up to 1.",
    )
    for column in table.named("plan_version"):
        table.refuse(table.numbers(column).ne_missing(VERSION), column, "plan version {} is not known here. Upgrade.")
    for name in ("measure", "budget", "seed", "inputs"):
        for column in table.named(name)[:1]:
            cells = table.numbers(column).cast(pl.Int64, strict=False) if name == "budget" else table.text(column)
            cells = cells.str.replace(r"[.,]0+$", "") if name == "seed" else cells
            table.refuse(cells.is_null(), column, f"the {name} {{}} is damaged.")
            table.refuse(cells != cells[0], column, f"the {name} changes to {{}}. Two plans cannot be joined into one.")
            found[name] = cells
    return pl.DataFrame(found)


def read_queue(path: StrPath) -> pl.DataFrame:
    """The items of a plan, or of any table with item keys, in the order of its rows, with its other columns as text."""
    table = read_table(path)
    if not any(table.header) and len(table.header) == 2:
        table = replace(table, header=PAIR)
    found = {name: table.named(name)[0] for name in KEY_COLUMNS if table.named(name)}
    found["query_id"] = table.require("query_id")
    if (doc_id := table.find("doc_id") if "system_a" in found else table.require("doc_id")) is not None:
        found["doc_id"] = doc_id
    keys = {name: _key(table, name, column) for name, column in found.items()}
    if "turn" in found:
        turns = table.numbers(found["turn"])
        table.refuse((turns % 1).ne_missing(0), found["turn"], "the turn {} is not a whole number.")
        keys["turn"] = turns.cast(pl.Int64, strict=False)
    rest = {name: table.raw(i) for i, name in enumerate(table.header) if name and i not in found.values()}
    return pl.DataFrame(rest | keys)


def _key(table: Table, name: str, column: int) -> pl.Series:
    cells = table.ids(column) if name in PAIR else table.text(column)
    table.refuse(cells.is_null(), column, f"the {name} is empty.")
    return cells
