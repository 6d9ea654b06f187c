"""The run in one table: which columns hold it, and what becomes of a document that is listed twice."""

from dataclasses import replace

import polars as pl

from workbench.frames import PAIR
from workbench.messages import InputError, choose, count, listing, note
from workbench.ranking import Rankings, ranking_key
from workbench.reading.advice import how_to_name, how_to_resolve
from workbench.reading.columns import KNOWN, Columns, fold, names_given
from workbench.reading.detect import has_fixed_columns
from workbench.reading.duplicates import RULES, Rule
from workbench.reading.formats import trec
from workbench.reading.kinds import holds_ranks, score_columns
from workbench.reading.query_ids import tidy
from workbench.reading.table import Table

# Ranks reach down to about 1, even where some lines are missing.
_FIRST_RANKS = 10


def run_rows(table: Table, columns: Columns | None) -> pl.DataFrame:
    """`score, line, query_id, doc_id`, and `system` if the table names it."""
    if table.format == trec.QRELS:
        raise InputError(f"{table.source}: these are TREC qrels, where a run was expected.")
    if has_fixed_columns(table):
        table = _with_header(table)
        columns = {"rank": "rank"} if names_given(columns, "rank") and "rank" in table.header else None
    if table.cells.is_empty():
        raise InputError(f"{table.source}: the run has no rows.")
    if table.format == trec.RUN and table.plain:
        # Nothing can be missing or ambiguous, and the search for that takes a tenth as long as reading.
        rows = pl.DataFrame([table.cells["score"], table.lines.alias("line"), table.ids(0), table.ids(1)])
        return table.renamed(rows, "system")
    table = replace(table, read_as="runs")
    table.note_rivals(("query_id", "doc_id", "system", "rank"), columns)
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
    return table.renamed(rows, "system")


def _with_header(table: Table) -> Table:
    if any(table.header):
        return table
    table.refuse_sentences(0, 2 if len(table.header) == 6 else min(1, len(table.header) - 1))
    if len(table.header) == 6:
        advice = "Add a first line that names the columns, such as query_id, doc_id, score."
        table.refuse((table.numbers(3) % 1).ne_missing(0), 3, f"there is no header, and {{}} is not a rank. {advice}")
        return table.with_header("query_id", "q0", "doc_id", "rank", "score", "tag")
    if len(table.header) == 4 and (_trend(table) == (True, False) or holds_ranks(table, 2)):
        return table.with_header("query_id", "doc_id", "rank", "score")
    if len(table.header) == 3:
        third = _third_column(table)
        note(f"{table.source}: no header, so read as query_id, doc_id and {third}.")
        return table.with_header("query_id", "doc_id", third)
    raise InputError(
        f"{table.at(table.lines[0])}: {count(len(table.header), 'field')} and no header. A run is in TREC's format "
        "(topic, Q0, document, rank, score, tag), or a table with a header such as query_id, doc_id, score."
    )


def _trend(table: Table) -> tuple[bool, bool]:
    """Whether a third column of whole numbers ever rises down a topic's lines, as ranks do; and whether it falls."""
    rows = pl.DataFrame({"query": table.text(0), "value": table.numbers(2)})
    if not (rows["value"] % 1 == 0).all(ignore_nulls=False):
        return False, False
    step = pl.col("value").diff().over("query")
    rises, falls = rows.select(rises=(step > 0).any(), falls=(step < 0).any()).row(0)
    return rises, falls


def _third_column(table: Table) -> str:
    """MS MARCO's runs have a rank there, and others a score."""
    rises, falls = _trend(table)
    if rises and falls and 0 <= table.numbers(2).to_numpy().min() <= _FIRST_RANKS:
        raise InputError(
            f"{table.source}: no header, and the third column has whole numbers in no order, which could be ranks "
            "or scores. Add a first line that names the columns, such as query_id, doc_id, rank."
        )
    return "rank" if rises and not falls else "score"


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
        raise InputError(
            f"{table.source}: found no column of scores or ranks. {table.describe_columns()} "
            f"If the highest is best, name it with {table.how_to_name('score')} "
            f"If the lowest is best, as with positions, name it with {table.how_to_name('rank')}"
        )
    numbers = table.numbers(column)
    table.refuse(numbers.is_null(), column, f"the {role} {{}} is not a number.")
    _refuse_thousands(table, column, role)
    for rank in table.candidates("rank", columns)[:1] if role == "score" else []:
        steps = pl.DataFrame({"rank": table.numbers(rank), "score": numbers}).select(pl.all().diff()).filter(rank=1)
        if (steps["score"] > 0).any() and not (steps["score"] < 0).any():
            trec.note_distances(table.source, table.header[rank])
    topic = next(iter(table.candidates("query_id", columns) or table.candidates("query", columns)))
    if role == "score" and names_given(columns, "score") and len(numbers) > 2 and holds_ranks(table, column, topic):
        trec.note_distances(table.source, table.header[column])
    return numbers if role == "score" else -numbers


def without_repeats(rankings: Rankings, table: Table, rule: Rule) -> tuple[Rankings, int]:
    """Some of a table's rankings with each document once, and how many rows were merged into others."""
    choose(rule, RULES, "rule for duplicates")
    rows, key = rankings.rows, [*ranking_key(rankings.rows), "doc_id"]
    if (repeats := rankings.repeats()).is_empty():
        return rankings, 0
    unknown = [name for name in table.header if name and fold(name) not in KNOWN and not fold(name).endswith("score")]
    if unknown and "system" not in rows:
        advice = f"Use {how_to_name(table.source, 'system', unknown[0] if len(unknown) == 1 else 'NAME', 'runs')}"
        note(f"{table.source}: rows repeat. Is the system in another column ({listing(unknown)})? {advice}")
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
    rankings, merged = without_repeats(Rankings(run_rows(table, columns)), table, rule)
    note_merged(table, merged, rule)
    return rankings
