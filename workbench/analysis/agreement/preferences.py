"""Preferences between passages, set against graded labels or turned into levels."""

from functools import partial

import numpy as np
import polars as pl

from workbench.analysis.agreement.pairs import agreement
from workbench.frames import LABELS, PAIR, as_labels, conform, distinct_values, judge_names, qrels_of, require_order
from workbench.messages import InputError, collect_notes, count, listing, note
from workbench.reading.exchange import Labels, labels_frame
from workbench.reading.preferences import PREFERENCES

_COMPARISON = ["query_id", "first", "second"]


def preference_agreement(
    preferences: pl.DataFrame,
    labels: Labels | None = None,
    *,
    against: str | None = None,
    resamples: int = 1000,
    confidence: float = 0.95,
    seed: int = 0,
) -> pl.DataFrame:
    """How often two judges put a pair of passages in the same order: a row for each pair of judges.

    A judge of `labels` prefers the passage with the higher grade, and ties equal ones. Of the `n` pairs that both
    judges saw, both chose a winner in `ordered`, and `same_order` is the share of those with the same winner.
    `agreement` and Cohen's `kappa` (1960) are over all `n`, with a tie as a third answer. Intervals resample topics.

    >>> preferences = wb.read_preferences([{"qid": "t1", "winner": "elm", "loser": doc} for doc in ("fir", "oak")])
    >>> grades = wb.read_labels({"t1": {"elm": 2, "fir": 0, "oak": 2}}, judge="llm")
    >>> wb.preference_agreement(preferences, grades).select("n", "ordered", "same_order").row(0)
    (2, 1, 1.0)
    """
    votes = _tally_votes(preferences)
    if labels is not None:
        grades = qrels_of(as_labels(labels_frame(labels)))
        require_order(grades, "Ordering two passages")
        if clashing_names := [judge for judge in judge_names(grades) if judge in votes["judge"]]:
            grades = grades.with_columns(pl.col("judge").replace({name: f"{name} (grades)" for name in clashing_names}))
        sides = [
            grades.select("judge", "query_id", **{side: "doc_id", f"{side}_grade": "grade"}) for side in _COMPARISON[1:]
        ]
        graded_pairs = (
            votes.select(_COMPARISON)
            .unique(maintain_order=True)
            .join(sides[0], on=_COMPARISON[:2], maintain_order="right")
        )
        graded_pairs = graded_pairs.join(sides[1], on=["judge", "query_id", "second"], maintain_order="left")
        if graded_pairs.is_empty():
            raise InputError("No judge has graded both passages of any preference. Are the ids alike?")
        lead = (pl.col("first_grade") - pl.col("second_grade")).sign()
        votes = pl.concat([votes, graded_pairs.select("judge", *_COMPARISON, lead=lead)])
    items = votes.select(
        "judge",
        "query_id",
        doc_id=pl.format("{}\n{}", "first", "second"),
        grade=pl.col("lead") + 1,
        scale=pl.lit("0-2"),
    )
    compare = partial(agreement, against=against, resamples=resamples, confidence=confidence, seed=seed)
    with_ties = compare(items)
    # Here a tie becomes an item that no other judge has, so that only pairs which both ordered are compared.
    without_ties = items.with_columns(
        doc_id=pl.when(grade=1).then(pl.format("{}\n{}", "doc_id", "judge")).otherwise("doc_id")
    )
    with collect_notes():
        ordered = compare(without_ties, intervals="agreement")
    same_order_columns = {f"same_order{end}": f"agreement{end}" for end in ("", "_low", "_high")}
    return pl.concat(
        [
            with_ties.select("judge_a", "judge_b", "n"),
            ordered.select(ordered="n", **same_order_columns),
            with_ties.select("agreement", "kappa", "kappa_low", "kappa_high", "topics"),
        ],
        how="horizontal",
    )


def preference_levels(preferences: pl.DataFrame) -> pl.DataFrame:
    """Preferences as labels for the measure `Compat` (Clarke, Vtyurina and Smucker, 2021), whose grades are levels.

    In each topic the passages that nothing beats are on the top level, those that only they beat are on the next, and
    so on down to level 1. Passages that tie, or that beat each other in a circle, share a level.

    >>> rows = [{"qid": "t1", "winner": "elm", "loser": "fir"}, {"qid": "t1", "winner": "fir", "loser": "oak"}]
    >>> wb.preference_levels(wb.read_preferences(rows)).select("doc_id", "grade").rows()
    [('elm', 3.0), ('fir', 2.0), ('oak', 1.0)]
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    votes = _tally_votes(preferences)
    docs = pl.concat(votes.select("judge", "query_id", doc_id=side) for side in _COMPARISON[1:])
    nodes = docs.unique(maintain_order=True).with_row_index("node")
    first, second = docs.join(nodes, on=docs.columns, maintain_order="left")["node"].to_numpy().reshape(2, -1)
    lead = votes["lead"].to_numpy()
    above = np.append(first[lead >= 0], second[lead <= 0])
    below = np.append(second[lead >= 0], first[lead <= 0])
    beats = coo_array((np.ones(len(above)), (above, below)), (nodes.height, nodes.height))
    n_components, component = connected_components(beats, connection="strong")
    if n_cyclic := int(((component[first] == component[second]) & (lead != 0)).sum()):
        note(f"{count(n_cyclic, 'preference')} contradict others in a circle, so their passages share a level.")
    crosses_components = component[above] != component[below]
    above = component[above[crosses_components]]
    below = component[below[crosses_components]]
    depth = np.zeros(n_components)
    while (too_shallow := depth[below] <= depth[above]).any():
        np.maximum.at(depth, below[too_shallow], depth[above[too_shallow]] + 1)
    level = pl.max("depth").over("judge", "query_id") + 1 - pl.col("depth")
    levels = nodes.with_columns(depth=pl.Series(depth[component])).with_columns(grade=level)
    return levels.select(*LABELS).sort("judge", PAIR[0], -pl.col("grade"), maintain_order=True)


def _tally_votes(preferences: pl.DataFrame) -> pl.DataFrame:
    """One verdict per judge and pair, with the ids sorted. `lead` is 1 if the first wins more often, -1 if less."""
    rows = conform(preferences, PREFERENCES, "preferences")
    if rows.is_empty() or not rows["winner"].is_in(["a", "b", "tie"]).all(ignore_nulls=False):
        winners = listing(distinct_values(rows, "winner"), 4) or "none"
        raise InputError(f"A winner is a, b or tie, and these have {winners}. wb.read_preferences makes them so.")
    lead = pl.col("winner").replace_strict({"a": 1.0, "b": -1.0, "tie": 0.0})
    rows = rows.with_columns(
        first=pl.min_horizontal("doc_a", "doc_b"),
        second=pl.max_horizontal("doc_a", "doc_b"),
        lead=pl.when(pl.col("doc_a") < pl.col("doc_b")).then(lead).otherwise(-lead),
    )
    return rows.group_by("judge", *_COMPARISON, maintain_order=True).agg(pl.sum("lead").sign())
