"""The run in one table: which columns hold it."""

from dataclasses import replace

import polars as pl

from workbench.messages import InputError, count
from workbench.reading.asking import ask
from workbench.reading.columns import KNOWN, fold, last_part
from workbench.reading.formats import trec
from workbench.reading.table import Table
from workbench.reading.texts import tidy

# Ranks reach down to about 1, even where some lines are missing.
_FIRST_RANKS = 10
_ADD_HEADER = "Add a first line that names the columns, such as query_id, doc_id, and rank or score."


def run_rows(table: Table) -> pl.DataFrame:
    """`score, line, query_id, doc_id`, and `system` if the table names it."""
    if table.format == trec.QRELS:
        raise InputError(f"{table.source}: these are TREC qrels, where a run was expected.")
    if table.cells.is_empty():
        raise InputError(f"{table.source}: the run has no rows.")
    if table.format == trec.RUN and table.plain:
        # Nothing can be missing or ambiguous, and the search for that takes a tenth as long as reading.
        rows = pl.DataFrame([table.cells["score"], table.lines.alias("line"), table.ids(0), table.ids(1)])
        return table.renamed(rows, "system")
    table = replace(table if any(table.header) else _with_header(table), read_as="runs")
    by_text = table.has("query") and not table.has("query_id")
    found = {"query_id": table.require("query" if by_text else "query_id"), "doc_id": table.require("doc_id")}
    found |= {"system": table.require("system")} if table.has("system") else {}
    rows = pl.DataFrame({"score": _scores(table), "line": table.lines, **{k: table.ids(i) for k, i in found.items()}})
    for role, column in found.items():
        table.refuse(rows[role].is_null(), column, f"the {role} is empty.")
    return table.renamed(rows.with_columns(tidy(pl.col("query_id"))) if by_text else rows, "system")


def _with_header(table: Table) -> Table:
    """MS MARCO's runs have a rank third, and others a score. Ranks are whole numbers that rise down a topic's lines."""
    width = len(table.header)
    if width == 6:
        table.refuse(
            (table.numbers(3) % 1).ne_missing(0), 3, f"there is no header, and {{}} is not a rank. {_ADD_HEADER}"
        )
        return table.with_header("query_id", "q0", "doc_id", "rank", "score", "tag")
    if width in (3, 4):
        third = table.numbers(2)
        steps = pl.select(third=third, topic=table.text(0)).select(pl.col("third").diff().over("topic"))["third"]
        could_be_ranks = (third % 1 == 0).all(ignore_nulls=False) and ((steps > 0).any() or width == 4)
        if could_be_ranks and not (steps < 0).any():
            return table.with_header(*("query_id", "doc_id", "rank", "score")[:width])
        if could_be_ranks and third.is_between(0, _FIRST_RANKS).any():
            problem = "the third column has whole numbers in no order, which could be ranks or scores"
            raise InputError(f"{table.source}: no header, and {problem}. {_ADD_HEADER}")
        if width == 3:
            return table.with_header("query_id", "doc_id", "score")
    raise InputError(
        f"{table.at(table.lines[0])}: {count(width, 'field')} and no header. A run is in TREC's format "
        "(topic, Q0, document, rank, score, tag), or a table with a header such as query_id, doc_id, score."
    )


def score_columns(table: Table) -> list[int]:
    """The columns with a usual name for a score, else those such as `bm25_score`."""
    return table.candidates("score") or [i for i, name in enumerate(table.header) if fold(name).endswith("score")]


def _scores(table: Table) -> pl.Series:
    """The scores, or else the ranks made negative."""
    scores, ranks = score_columns(table), table.candidates("rank")
    role = "rank" if not scores or (table.given.intersection(ranks) and "score" not in table.columns) else "score"
    # Of two columns named `score`, the first is the system's, and Quati's script added the second.
    if role == "score" and len(scores) > 1 and "saved_cost" not in table.header:
        raise table.ambiguous("score", scores)
    if not (scores or ranks):
        numeric = [
            i for i, name in enumerate(table.header) if last_part(name) not in KNOWN and table.numbers(i).count()
        ]
        question = (
            f"{table.source}: found no column of scores or ranks. The highest score is best, and the lowest rank."
        )
        raise ask(
            f"{question} {table.describe_columns()}", table.choices("score", numeric) | table.choices("rank", numeric)
        )
    column = scores[0] if role == "score" else table.require("rank")
    numbers = table.numbers(column)
    table.refuse(numbers.is_null(), column, f"the {role} {{}} is not a number.")
    _refuse_thousands(table, column, role)
    if role == "score" and ranks:
        trec.note_distances(table.source, table.header[ranks[0]], table.numbers(ranks[0]), numbers)
    return numbers if role == "score" else -numbers


def _refuse_thousands(table: Table, column: int, role: str) -> None:
    """Beside 980, 1,250 may be the larger or the smaller. So may 1.250 beside 980,5."""
    if table.cells.to_series(column).dtype != pl.String or not table.raw(column).str.contains(",", literal=True).any():
        return
    cells = table.text(column)
    for mark in ",.":
        marked = cells.str.contains(mark, literal=True)
        grouped = cells.str.contains(rf"^[-+]?[1-9]\d?\d?[{mark}]\d\d\d$")
        if (grouped == marked).all() and not marked.all():
            problem = "could have a decimal mark or a thousands separator. Write numbers as 1250 or 1.25."
            table.refuse(grouped, column, f"the {role} {{}} {problem}")
