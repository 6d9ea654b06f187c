"""A label plan as a TSV: `query_id, doc_id, probability`, then what it was made for, repeated on every row.

`inputs` holds a checksum of each run's labelled pairs down to the measure's cut-off. From those, a later estimate can
tell which pairs had a chance to be drawn. Having it on every row means that no copy or cut of the file loses it.

Version 2 adds what the smaller plans of its seed were: a pair is in those from its `entry_budget` on, and in the plan
of any pair's `entry_budget`, its probability is its `size_measure` times that pair's `entry_threshold`, or 1.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from workbench.frames import PAIR
from workbench.reading.detect import read_table
from workbench.reading.spreadsheet import sheet_text
from workbench.reading.table import frame_table
from workbench.reading.texts import item_rows
from workbench.saving import StrPath, write_text

VERSION = 2
# Defaults for the columns that a plan lacks. The empty `inputs` matches no run.
_DEFAULTS: dict[str, Any] = {"plan_version": 1, "budget": 0, "seed": 0, "measure": "DCG@10", "inputs": ""}
_ENTRY = ("size_measure", "entry_budget", "entry_threshold")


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
        raise table.error(f"a plan has rows of query_id, doc_id and probability. {table.describe_columns()}")
    columns = {name: table.required_ids(table.require(name), name) for name in PAIR}
    is_repeat = ~pl.DataFrame(columns).to_struct().is_first_distinct()
    table.refuse(is_repeat, table.require("doc_id"), "{} is in the plan twice for its topic.")
    probability = columns["probability"] = table.numbers(column := table.named("probability")[0])
    table.refuse(
        ~probability.is_between(0, 1, closed="right").fill_null(False),
        column,
        "the probability {} is not above 0 and up to 1.",
    )
    for name in [*_DEFAULTS, *_ENTRY]:
        for column in table.named(name)[:1]:
            cells = columns[name] = table.text(column) if name in ("measure", "inputs") else table.numbers(column)
            table.refuse(cells.is_null(), column, f"the {name} {{}} is damaged.")
            if name == "plan_version":
                table.refuse(~cells.is_between(1, VERSION), column, "plan version {} is not known here. Upgrade.")
            if name in _DEFAULTS:
                table.refuse(cells != cells[0], column, f"the {name} changes to {{}}. Two plans cannot be joined.")
    entry = {} if set(_ENTRY) <= set(columns) else dict.fromkeys(_ENTRY, 0)
    return pl.DataFrame(_DEFAULTS | columns | entry)


def read_queue(path: StrPath) -> pl.DataFrame:
    """The items of a plan, or of any table with item keys, in the order of its rows, with its other columns."""
    table = read_table(path)
    return item_rows(replace(table, header=PAIR) if table.header == ["", ""] else table)
