"""Outside formats of labels, runs and texts. Each is in a module of the list below.

A module has `recognise(content) -> bool`, which goes by the structure alone, and `read(content) -> Table`. One that
the package can write has its writer too. The first to recognise a file reads it.
"""

from itertools import chain

from workbench.benchmarks import registered, resolve
from workbench.reading.content import Content
from workbench.reading.formats import (
    annotation_log,
    binary,
    delimited,
    evaluation_output,
    json_tables,
    judgment_lists,
    tool_exports,
    topics,
    trec,
)
from workbench.reading.formats.binary import is_binary as is_binary
from workbench.reading.table import Table

# The formats of particular tools. Those of the benchmarks are tried after these, and then the plain ones.
_PARTICULAR = [trec, judgment_lists, topics, tool_exports]


def parse(content: Content) -> Table:
    """The table in a file of any format."""
    if not is_binary(content):
        if annotation_log.recognise(content):  # It comes first, as any other format would stop at a damaged line.
            return annotation_log.read(content)
        evaluation_output.refuse_results(content)
        for module in chain(_PARTICULAR, map(resolve, registered("FORMATS").values())):
            if module.recognise(content):
                return module.read(content)
    return parse_plain(content)


def parse_plain(content: Content) -> Table:
    """The table in CSV, TSV, JSON, JSON Lines, Parquet or a workbook, with its own columns, trying no tool's format."""
    return (binary if is_binary(content) else json_tables if content.is_json else delimited).read(content)
