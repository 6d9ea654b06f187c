"""Items, the things that are graded: their key, how they were picked, and a hash of the texts that a judge read.

An item says how it was picked in the columns of `PICKING`, and so does each label that it gets. Where they are absent
or null, the items are the whole pool or a simple random sample of it.

    picked       `drawn` at random, or `chosen` for a reason, such as being disputed
    probability  a drawn item's chance, where the chances are unequal, as in a plan or in strata
    pool_size    the number of items that there were to pick from
    priority     in a queue that mixes the two, how many of its chosen items are more urgent than this drawn one
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Literal, get_args

import numpy as np
import polars as pl

from workbench.frames import item_key
from workbench.messages import InputError, choose

PICKING = pl.Schema({"picked": str, "probability": float, "pool_size": int, "priority": int})
# The population that a statistic describes: the pool that the items were picked from, or only the items that were
# graded.
Population = Literal["pool", "graded"]
CHOSEN_ONLY = (
    "the items were chosen, not drawn at random, so they say nothing of the pool. Grade a random sample too, "
    'or pass population="graded" for these items alone'
)


def with_item_key(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame with its key under the usual names: an `id` is the `query_id`, and an answer's `system` its `doc_id`.

    >>> with_item_key(pl.DataFrame({"id": [7], "system": ["elm"]})).to_dicts()
    [{'query_id': '7', 'system': 'elm', 'doc_id': 'elm'}]
    """
    if "query_id" not in frame:
        frame = frame.rename({"id": "query_id"}, strict=False)
    if "system" in frame and "doc_id" not in frame:
        frame = frame.with_columns(doc_id="system")
    return frame.cast({name: pl.String for name in item_key(frame) if name != "turn"})


def answer_key(items: pl.DataFrame) -> list[str]:
    """The columns that identify an answer or a passage. An answer's parts are picked and graded together."""
    return [name for name in item_key(items) if name != "part"]


def mark_chosen(items: pl.DataFrame) -> pl.DataFrame:
    """Say that these items were picked for a reason, so that their grades are not taken for a sample of the pool."""
    return items.drop(PICKING, strict=False).with_columns(picked=pl.lit("chosen"))


def mix_in_random(items: pl.DataFrame, seed: int = 0) -> pl.DataFrame:
    """A whole pool, most urgent first, as a queue in which every third item is drawn at random instead.

    However early the grading stops, the drawn items then represent those that were not reached. The parts of an
    answer, which must follow each other, stay together.

    >>> mix_in_random(pl.DataFrame({"query_id": list("abcdef")}))["picked"].to_list()
    ['chosen', 'chosen', 'drawn', 'chosen', 'chosen', 'drawn']
    """
    # Each row's answer or passage, numbered from 0.
    answers = items.select(pl.struct(answer_key(items)).rle_id() if "part" in items else pl.row_index()).to_series()
    n_answers = answers.n_unique()
    by_urgency = iter(range(n_answers))
    by_chance = iter(np.random.default_rng(seed).permutation(n_answers).tolist())
    is_taken = [False] * n_answers
    order = []
    for position in range(n_answers):
        row = next(row for row in (by_chance if position % 3 == 2 else by_urgency) if not is_taken[row])
        is_taken[row] = True
        order.append(row)
    positions = np.argsort(order)[answers]
    drawn = pl.Series(positions % 3 == 2)
    return items.with_columns(
        picked=pl.when(drawn).then(pl.lit("drawn")).otherwise(pl.lit("chosen")),
        pool_size=pl.lit(items.height, pl.Int64),
        priority=pl.when(drawn).then((~drawn).cum_sum().cast(int)),
    )[np.argsort(positions, kind="stable")]


def with_weights(labels: pl.DataFrame, population: Population = "pool", pool_size: int | None = None) -> pl.DataFrame:
    """One criterion's labels, each with its `weight` in the pool, and `itself_only`: whether it represents no others.

    A drawn item's weight is its inverse inclusion probability. A chosen item weighs 1, and the judge's drawn items then
    share the rest of the pool. A drawn item that the queue's priority order has since reached would have been graded
    anyway, so it counts as chosen. Where the labels do not say how large the pool is, it has `pool_size` items, or else
    those that anyone labelled.

    >>> queue = mix_in_random(pl.DataFrame({"judge": "me", "query_id": list("abcdefghijkl")}))
    >>> with_weights(queue.head(3)).select("weight", "itself_only").rows()
    [(1.0, True), (1.0, True), (10.0, False)]
    """
    if choose(population, get_args(Population), "population") == "graded" or "picked" not in labels:
        return labels.with_columns(weight=pl.lit(1.0), itself_only=pl.lit(False))
    labels = pl.concat([labels, pl.DataFrame(schema=PICKING)], how="diagonal_relaxed").cast(PICKING)
    picked = pl.col("picked")
    probability = pl.when(picked="drawn").then("probability")
    if labels.select((~picked.is_in(["drawn", "chosen"]) | ~probability.is_between(0, 1, closed="right")).any()).item():
        raise InputError("A label's `picked` must be drawn or chosen, and its `probability` above 0 and at most 1.")
    # If some labels are marked as drawn, or have a probability, then those without that information count as chosen.
    is_chosen = (picked == "chosen").fill_null((picked == "drawn").any()) | (
        probability.is_null() & (probability.count() > 0)
    )
    is_chosen |= (pl.col("priority") < is_chosen.sum()).fill_null(False)
    drawn_weight = pl.when(~is_chosen).then(1 / probability.fill_null(1))
    n_in_pool = pl.max("pool_size").fill_null(pool_size or labels.n_unique(item_key(labels)))
    n_not_chosen = pl.max_horizontal(n_in_pool - is_chosen.sum(), drawn_weight.count())
    is_whole_pool = (pl.len() >= pl.max("pool_size")).fill_null(False)
    weight = (
        pl.when(is_whole_pool)
        .then(1.0)
        .when(is_chosen.any())
        .then(drawn_weight * n_not_chosen / drawn_weight.sum())
        .otherwise(drawn_weight)
    )
    return labels.with_columns(
        weight=weight.fill_null(1.0).over("judge"), itself_only=(is_chosen & ~is_whole_pool).over("judge")
    )


def hash_texts(items: pl.DataFrame, columns: Sequence[str]) -> pl.Series:
    """The `text_hash` that a label of each item gets, if its judge reads these of the item's own columns.

    Each column has its own hash, so that adding or changing a column that nobody read spoils no grade.

    >>> hash_texts(pl.DataFrame({"answer": ["Elm."]}), ["answer"])[0]
    '{"answer": "ee56582087"}'
    """
    hashes = [json.dumps({name: _hash(row[name]) for name in columns}) for row in items.iter_rows(named=True)]
    return pl.Series("text_hash", hashes if columns else [None] * items.height, pl.String)


def drop_outdated(labels: pl.DataFrame, items: pl.DataFrame) -> pl.DataFrame:
    """Drop the labels whose items' texts have changed since they were graded."""
    if "text_hash" not in labels:
        return labels
    outdated = []
    # Questions, answers and parts may stand in one frame. A part's judge has read its answer too.
    for _, level in items.group_by(pl.col(item_key(items)).is_null()):
        level = level.select(column for column in level if column.count() and column.name != "text_hash")
        if set(key := item_key(level)) <= set(labels.columns):
            hashed = labels.select(*key, "text_hash").with_row_index("#").drop_nulls("text_hash").join(level, on=key)
            outdated += [row["#"] for row in hashed.iter_rows(named=True) if is_outdated(row["text_hash"], row)]
    return labels.filter(~pl.int_range(pl.len()).is_in(outdated))


def are_of_other_texts(first: str | None, second: str | None) -> bool:
    """Whether two labels' `text_hash` show that their judges read different texts."""
    first_hashes = json.loads(first or "{}")
    return any(
        first_hashes.get(name, second_hash) != second_hash for name, second_hash in json.loads(second or "{}").items()
    )


def is_outdated(text_hash: str, item: Mapping[str, object]) -> bool:
    """Whether any text of this item differs from the one that a label was given to."""
    return any(
        name in item and _hash(item[name]) != recorded_hash for name, recorded_hash in json.loads(text_hash).items()
    )


def _hash(text: object) -> str:
    """A short hash of a text or a list of texts. White space does not count, as saving a file again may change it."""
    parts = text if isinstance(text, list) else [text]
    words = " ".join(word for part in parts if part is not None for word in str(part).split())
    return hashlib.sha256(words.encode()).hexdigest()[:10]
