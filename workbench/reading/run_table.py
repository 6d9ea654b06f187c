"""The run in one table: which columns hold it."""

from dataclasses import replace

import numpy as np
import polars as pl

from workbench.frames import PAIR
from workbench.reading.columns import fold
from workbench.reading.detect import ADD_HEADER, THREE_FIELDS
from workbench.reading.formats import trec
from workbench.reading.grade_columns import free_columns
from workbench.reading.table import Table
from workbench.reading.texts import tidy

# Ranks reach down to about 1, even where some lines are missing.
_FIRST_RANKS = 10


def run_rows(table: Table) -> pl.DataFrame:
    """`score, line, query_id, doc_id`, and `system` if the table names it."""
    if table.format == trec.QRELS:
        raise table.error("these are TREC qrels, where a run was expected.")
    if table.cells.is_empty():
        raise table.error("the run has no rows.")
    table = replace(_with_ranks(table) if table.header == THREE_FIELDS else table, read_as="runs")
    by_text = table.has("query") and not table.has("query_id")
    rows = pl.DataFrame({"score": _scores(table), "line": table.lines}).with_columns(
        table.required_ids(table.require("query" if by_text and role == "query_id" else role), role)
        for role in ([*PAIR, "system"] if table.has("system") else PAIR)
    )
    return table.renamed(rows.with_columns(tidy(pl.col("query_id"))) if by_text else rows, "system")


def _with_ranks(table: Table) -> Table:
    """MS MARCO's runs have a rank third, and others a score. Ranks are whole numbers that rise down a topic's lines."""
    third = table.numbers(2)
    steps = table.cells.with_columns(third=third).select(pl.col("third").diff().over("query_id"))["third"]
    if (third % 1 == 0).all(ignore_nulls=False) and (steps > 0).any():
        if not (steps < 0).any():
            return replace(table, header=[*PAIR, "rank"])
        if third.is_between(0, _FIRST_RANKS).any():
            raise table.error(
                "no header, and the third column has whole numbers in no order, which could be ranks or scores. "
                f"{ADD_HEADER}"
            )
    return table


def score_columns(table: Table) -> list[str]:
    """The columns with a usual name for a score, else those such as `bm25_score`."""
    return table.candidates("score") or [name for name in table.names if fold(name).endswith("score")]


def _scores(table: Table) -> pl.Series:
    """The scores, or else the ranks made negative."""
    scores, ranks = score_columns(table), table.candidates("rank")
    if not (scores or ranks):
        free = free_columns(table)
        raise table.error(
            "found no column of scores or ranks. The highest score is best, and the lowest rank.",
            **table.choices("score", free),
            **table.choices("rank", free),
        )
    if not scores or (table.given.intersection(ranks) and "score" not in table.columns):
        return -_numbers(table, table.require("rank"), "rank")
    # Of two columns named `score`, the first is the system's, and Quati's script added the second.
    if len(scores) > 1 and "saved_cost" not in table.names:
        raise table.ambiguous("score", scores)
    numbers = _numbers(table, scores[0], "score")
    if ranks:
        places = table.cells[ranks[0]].head(1000).cast(float, strict=False)
        steps = np.diff(numbers.head(1000))[np.diff(places) == 1]
        # In shuffled lines, a few neighbours have consecutive ranks by chance.
        if 4 * (steps > 0).sum() > len(places) and not (steps < 0).any():
            table.note(
                f"scores rise with the rank, and the highest goes first, as in trec_eval. If they are "
                f"distances, order by the rank with {table.how_to_name('rank', ranks[0])}"
            )
    return numbers


def _numbers(table: Table, name: str, role: str) -> pl.Series:
    """Beside 980, 1,250 may be the larger or the smaller. So may 1.250 beside 980,5."""
    numbers = table.numbers(name)
    table.refuse(numbers.is_null(), name, f"the {role} {{}} is not a number.")
    if table.cells.schema[name] == pl.String and table.raw(name).str.contains(",").any():
        for mark in ",.":
            is_marked = table.text(name).str.contains(mark, literal=True)
            is_grouped = table.text(name).str.contains(rf"^[-+]?[1-9]\d?\d?[{mark}]\d\d\d$")
            if (is_grouped == is_marked).all() and not is_marked.all():
                table.refuse(
                    is_grouped,
                    name,
                    f"the {role} {{}} could have a decimal mark or a thousands separator. "
                    "Write numbers as 1250 or 1.25.",
                )
    return numbers
