"""Rows that name the same item twice: equal labels merge, and the rest need the user's rule."""

from typing import Literal, get_args

import polars as pl

from workbench.frames import label_key
from workbench.keys import all_distinct
from workbench.messages import InputError, choose, count
from workbench.reading.asking import options

Rule = Literal["error", "first", "last", "min", "max", "mean", "majority"]

RULES = get_args(Rule)


def how_to_resolve(rules: str) -> str:
    if options.get().file:
        return f'Say which to keep ({rules}) with this line at the top of collection.toml:\nduplicates = "max"\n'
    return f"Say which to keep with duplicates= or --duplicates: {rules}."


def merge_labels(rows: pl.DataFrame, rule: Rule, units: dict[str, str]) -> pl.DataFrame:
    """One row per judge, item and criterion. `units` says what each source calls a line."""
    choose(rule, RULES, "rule for duplicates")
    key = [name for name in rows.columns if name in {"judge", "draw", *label_key(rows)}]
    grade = pl.col("grade")
    if all_distinct(rows, key):
        return rows
    if (conflicts := rows.filter(grade.n_unique().over(key) > 1)).height:
        if rule == "error":
            item = conflicts.join(conflicts[0], on=key, how="semi", nulls_equal=True, maintain_order="left")
            first, later = item.filter(grade.is_first_distinct()).to_dicts()[:2]
            source = later["source"]
            elsewhere = "" if first["source"] == source else f" (of {first['source']})"
            raise InputError(
                f"{source}, {units[source]}s {first['line']}{elsewhere} and {later['line']}: "
                f"{later['doc_id'] or 'the item'} in topic {later['query_id']} is graded both {first['grade']:g} and "
                f"{later['grade']:g} (conflicts: {count(conflicts.n_unique(key), 'item')}). "
                + how_to_resolve("first, last, min, max, mean or majority")
            )
        # Of grades with equally many votes, the one nearest the median wins, and then the lower.
        modes = grade.mode().sort()
        resolved = modes.get((modes - grade.median()).abs().arg_min()) if rule == "majority" else getattr(grade, rule)()
        rows = rows.with_columns(resolved.over(key)) if rule == "mean" else rows.filter(grade == resolved.over(key))
    return rows.unique(key, keep="last" if rule == "last" else "first", maintain_order=True)
