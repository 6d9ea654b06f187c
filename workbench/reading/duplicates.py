"""Rows that name the same item twice: equal labels merge, and the rest need the user's rule."""

from typing import Literal, get_args

import polars as pl

from workbench.frames import label_key
from workbench.keys import all_distinct
from workbench.messages import InputError, choose, count, note
from workbench.reading.asking import options

Rule = Literal["error", "first", "last", "min", "max", "mean", "majority"]

RULES = get_args(Rule)


class ConflictError(InputError):
    """Two rows give one item different grades. `source` is the file of the later one."""

    source: str


def how_to_resolve(rules: str) -> str:
    if options.get().file:
        return f'Say which to keep ({rules}) with this line at the top of collection.toml:\nduplicates = "max"\n'
    return f"Say which to keep with duplicates= or --duplicates: {rules}."


def merge_labels(rows: pl.DataFrame, rule: Rule, units: dict[str, str]) -> pl.DataFrame:
    """One row per judge, item and criterion. `units` says what each source calls a line."""
    choose(rule, RULES, "rule for duplicates")
    key, grade = list(dict.fromkeys(["judge", *label_key(rows), *{"draw"} & set(rows.columns)])), pl.col("grade")
    if all_distinct(rows, key):
        return rows
    if (clashes := rows.filter(grade != grade.first().over(key))).height:
        items = count(clashes.n_unique(key), "item")
        if rule == "error":
            raise _conflict(
                rows.join(clashes[0], on=key, how="semi", nulls_equal=True, maintain_order="left"), items, units
            )
        note(f"Resolved conflicting grades for {items} by the rule {rule!r}.")
    if rule == "majority":
        # Of grades with equally many votes, the one nearest the median wins, and then the lower.
        rows = rows.with_columns(votes=pl.len().over(*key, "grade"), gap=(grade - grade.median().over(key)).abs())
        winner = grade.sort_by(-pl.col("votes").cast(pl.Int64), "gap", "grade").first().over(key)
        rows = rows.filter(grade == winner).drop("votes", "gap")
    elif rule == "mean":
        rows = rows.with_columns(grade.mean().over(key))
    elif rule in ("min", "max"):
        rows = rows.filter(grade == getattr(grade, rule)().over(key))
    return rows.unique(key, keep="last" if rule == "last" else "first", maintain_order=True)


def _conflict(rows: pl.DataFrame, items: str, units: dict[str, str]) -> ConflictError:
    """`rows` are those of one item."""
    first, later = rows.unique("grade", keep="first", maintain_order=True).to_dicts()[:2]
    where = f"{later['source']}, {units[later['source']]}s {first['line']} and {later['line']}"
    if first["source"] != later["source"]:
        where = " and ".join(f"{row['source']}, {units[row['source']]} {row['line']}" for row in (later, first))
    error = ConflictError(
        f"{where}: {later['doc_id'] or 'the item'} in topic {later['query_id']} is graded both {first['grade']:g} and "
        f"{later['grade']:g} (conflicts: {items}). {how_to_resolve('first, last, min, max, mean or majority')}"
    )
    error.source = later["source"]
    return error
