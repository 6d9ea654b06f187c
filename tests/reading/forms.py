"""How a sample file is described, and read into something that can be compared."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import polars as pl

import workbench as wb
from workbench.collection.folder import text_kind
from workbench.reading.detect import open_table
from workbench.reading.texts import text_rows


@dataclass(frozen=True)
class Sample:
    """`rows` is set for a table, header first. `per_line` is set where each line gives one entry of the result."""

    name: str
    read: Callable[[Path], object]
    text: str
    rows: tuple[tuple, ...] = ()
    per_line: bool = False


def table(name, read, *rows):
    return Sample(name, read, "".join("\t".join(map(str, row)) + "\n" for row in rows), rows, per_line=True)


def lines(name, read, *records, per_line=True):
    return Sample(name, read, "".join(json.dumps(r, ensure_ascii=False) + "\n" for r in records), per_line=per_line)


def document(name, read, value):
    return Sample(name, read, json.dumps(value, ensure_ascii=False, indent=1) + "\n")


def labels(path):
    return wb.read_labels(path).rows()


def runs(path):
    return wb.read_runs(path).rows()


def texts(path):
    table = open_table(path)
    return text_rows(table, text_kind(table, pl.DataFrame(schema={"query_id": str, "doc_id": str}))).rows()


DOCS = ("élm", "fir", "007", "oak")
