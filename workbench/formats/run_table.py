"""The run in one table: which columns hold it, and what becomes of a document that is listed twice."""

import polars as pl

from workbench.formats import trec
from workbench.formats.columns import Columns
from workbench.formats.detect import has_fixed_columns, holds_ranks, score_columns
from workbench.formats.duplicates import RULES, Rule, how_to_resolve
from workbench.formats.query_ids import tidy
from workbench.formats.table import Table
from workbench.frames import PAIR
from workbench.keys import all_distinct
from workbench.messages import InputError, choose, count, note
from workbench.ranking import Rankings, ranking_key


def run_rows(table: Table, columns: Columns | None) -> pl.DataFrame:
    """`score, line, query_id, doc_id`, and `system` if the table names it."""
    if table.format == trec.QRELS:
        raise InputError(f"{table.source}: these are TREC qrels, where a run was expected.")
    if has_fixed_columns(table):
        table, columns = _with_header(table), None
    if table.cells.is_empty():
        raise InputError(f"{table.source}: the run has no rows.")
    if table.format == trec.RUN and table.plain:
        # Nothing can be missing or ambiguous, and the search for that takes a tenth as long as reading.
        return pl.DataFrame([table.cells["score"], table.lines.alias("line"), table.ids(0), table.ids(1)])
    found = {
        "query_id": table.find("query_id", columns),
        "doc_id": table.require("doc_id", columns),
        "system": table.find("system", columns),
    }
    by_text = found["query_id"] is None
    if by_text and (query := table.find("query", columns)) is not None:
        found["query_id"] = query
    elif by_text:
        raise table.missing("query_id")
    cells = {"score": _scores(table, columns), "line": table.lines}
    for role, column in found.items():
        if column is not None:
            cells[role] = table.ids(column) if role in PAIR else table.text(column)
            table.refuse(cells[role].is_null(), column, f"the {role} is empty.")
    rows = pl.DataFrame(cells)
    if by_text:
        rows = rows.with_columns(tidy(pl.col("query_id")))
    if found["system"] is None and table.format != trec.RUN:
        table.note_separating_column(rows.select(PAIR), "system", "--run-column")
    return rows


def _with_header(table: Table) -> Table:
    if any(table.header):
        return table
    if len(table.header) == 6:
        return table.with_header("query_id", "q0", "doc_id", "rank", "score", "tag")
    if len(table.header) == 4 and holds_ranks(table, 2):
        return table.with_header("query_id", "doc_id", "rank", "score")
    if len(table.header) == 3:
        # MS MARCO's runs have a rank in third place, and others a score.
        third = "rank" if holds_ranks(table, 2) else "score"
        if third == "score" and _could_be_ranks(table):
            raise InputError(
                f"{table.source}: no header, and the third column has whole numbers in no order, which could be ranks "
                "or scores. Add a first line that names the columns, such as query_id, doc_id, rank."
            )
        note(f"{table.source}: no header, so read as query_id, doc_id and {third}.")
        return table.with_header("query_id", "doc_id", third)
    raise InputError(
        f"{table.at(table.lines[0])}: {count(len(table.header), 'field')} and no header. A run is in TREC's format "
        "(topic, Q0, document, rank, score, tag), or a table with a header such as query_id, doc_id, score."
    )


def _could_be_ranks(table: Table) -> bool:
    """Ranks whose lines were sorted another way: no topic has a number twice, and they do not fall as scores would."""
    value = table.numbers(2)
    if not ((value % 1 == 0).all(ignore_nulls=False) and value.min() in (0, 1)):
        return False
    rows = pl.DataFrame({"query": table.text(0), "value": value})
    return all_distinct(rows, rows.columns) and rows.select((pl.col("value").diff().over("query") > 0).any()).item()


def _scores(table: Table, columns: Columns | None) -> pl.Series:
    scores = score_columns(table, columns)
    # Of two columns named `score`, the first is the system's, and Quati's script added the second.
    if len({table.header[i] for i in scores}) > 1 and not (columns and "rank" in columns):
        raise table.ambiguous("score", scores)
    column = next(iter(scores), None)
    role = "score"
    if column is None or (columns and "rank" in columns and "score" not in columns):
        role, column = "rank", table.find("rank", columns)
    if column is None:
        raise table.missing("score")
    numbers = table.numbers(column)
    table.refuse(numbers.is_null(), column, f"the {role} {{}} is not a number.")
    for rank in table.candidates("rank", columns)[:1] if role == "score" else []:
        steps = pl.DataFrame({"rank": table.numbers(rank), "score": numbers}).select(pl.all().diff()).filter(rank=1)
        if (steps["score"] > 0).any() and not (steps["score"] < 0).any():
            note(
                f"{table.source}: scores rise with the rank, and the highest goes first. "
                f"If they are distances, name the rank: --run-column rank={table.header[rank]}."
            )
    return numbers if role == "score" else -numbers


def without_repeats(rows: pl.DataFrame, table: Table, rule: Rule) -> tuple[Rankings, int]:
    """The rankings in some of a table's rows, and how many rows were merged into others."""
    choose(rule, RULES, "rule for duplicates")
    rankings, key = Rankings(rows), [*ranking_key(rows), "doc_id"]
    if (repeats := rankings.repeats()).is_empty():
        return rankings, 0
    if rule in ("error", "majority"):
        row = repeats.row(0, named=True)
        earlier = rows.filter(pl.col(name).eq_missing(row[name]) for name in key)["line"][0]
        raise InputError(
            f"{table.at(row['line'])}: topic {row['query_id']} lists {row['doc_id']} again, after "
            f"{table.unit} {earlier}. {how_to_resolve('first, last, min, max or mean')}"
        )
    rows = rows.with_columns(getattr(pl.col("score"), rule)().over(key)).filter(pl.struct(key).is_first_distinct())
    return Rankings(rows), repeats.height


def note_merged(table: Table, merged: int, rule: Rule) -> None:
    if merged:
        note(f"{table.source}: merged {count(merged, 'repeated document')} by the rule {rule!r}.")


def table_rankings(table: Table, columns: Columns | None, rule: Rule) -> Rankings:
    rankings, merged = without_repeats(run_rows(table, columns), table, rule)
    note_merged(table, merged, rule)
    return rankings
