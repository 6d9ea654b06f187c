"""Outside formats of labels, runs and texts. Each is one module, and one line in a list below.

A module has `recognise(content) -> bool`, which goes by the structure alone, and `read(content) -> Table`. One that
the package can write has its writer too. The first to recognise a file reads it.
"""

from collections.abc import Iterable

from workbench.benchmarks import registered, resolve
from workbench.reading.content import Content
from workbench.reading.formats import binary
from workbench.reading.table import Table

# The formats of particular tools. Those of the benchmarks are tried after these, and then the plain ones.
_PARTICULAR = [
    "binary",
    "annotation_log",
    "evaluation_output",
    "trec",
    "judgment_lists",
    "topics",
    "r_table",
    "tool_exports",
]
_PLAIN = ["binary", "json_tables", "delimited"]

is_binary = binary.recognise


def parse(content: Content) -> Table:
    """The table in a file of any format."""
    return _first([*_ours(_PARTICULAR), *registered("FORMATS").values(), *_ours(_PLAIN)], content)


def parse_plain(content: Content) -> Table:
    """The table in CSV, TSV, JSON, JSON Lines, Parquet or a workbook, with its own columns, trying no tool's format."""
    return _first(_ours(_PLAIN), content)


def _ours(names: list[str]) -> list[str]:
    return [f"{__name__}.{name}" for name in names]


def _first(formats: Iterable[str], content: Content) -> Table:
    return next(module for module in map(resolve, formats) if module.recognise(content)).read(content)
