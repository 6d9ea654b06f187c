"""Which pairs to judge, and the texts that a prompt needs of each."""

from collections.abc import Sequence

import polars as pl

from workbench.analysis.pools.depth import pool
from workbench.collection.loading import Collection, with_texts
from workbench.frames import LABELS, PAIR, conform
from workbench.messages import InputError, count, listing, note

_PAIRS = pl.Schema(dict.fromkeys(PAIR, pl.String))


def whole_pool(collection: Collection) -> pl.DataFrame:
    """The collection's runs, or if it has none, its labelled pairs."""
    if collection.runs.height:
        return collection.runs
    if collection.labels.is_empty():
        raise InputError(f"{collection.name} has no runs to pool, and no labelled pairs.")
    note(f"{collection.name} has no runs to pool, so its labelled pairs are judged.")
    return collection.labels


def choose_pairs(
    pairs: pl.DataFrame, collection: Collection | None, depth: int, skip: bool | pl.DataFrame, slots: Sequence[str] = ()
) -> pl.DataFrame:
    """Each pair to judge once, in the order given, with any texts and `slots` that came with it."""
    pairs = conform(pairs, _PAIRS, "pairs")
    if pairs["query_id"].has_nulls() or pairs["doc_id"].has_nulls():
        raise InputError("Some of the pairs have no query_id or no doc_id.")
    wanted = dict.fromkeys([*PAIR, "query", "passage", *slots])
    chosen = pairs.select(column for column in wanted if column in pairs.columns)
    if {"system", "score"} <= set(pairs.columns):
        chosen = chosen.join(pool(pairs, depth=depth), on=PAIR, how="semi", maintain_order="left")
    chosen = chosen.unique(maintain_order=True)
    if (twice := chosen.filter(pl.struct(PAIR).is_duplicated())).height:
        raise InputError(f"The pair {twice['query_id'][0]}, {twice['doc_id'][0]} comes with two different texts.")
    if isinstance(skip, bool):
        if not (skip and collection):
            return chosen
        skip = collection.labels
    labelled = conform(skip, LABELS, "labels to skip", optional=["judge"]).filter(pl.col("grade").is_not_nan())
    rest = chosen.join(labelled, on=PAIR, how="anti", maintain_order="left")
    if skipped := chosen.height - rest.height:
        note(f"Skipped {count(skipped, 'pair')} already labelled, leaving {rest.height:,}. skip=False judges all.")
    return rest


def filled(frame: pl.DataFrame, collection: Collection | None, what: str) -> pl.DataFrame:
    """The frame with its `query` and `passage`, and whatever else the collection has for a prompt that it lacks."""
    for key, text in (("query_id", "query"), ("doc_id", "passage")):
        if collection is None or key not in frame.columns:
            if text not in frame.columns:
                raise InputError(f"The {what} have no {text} column. Add one, or give a {key} and a collection.")
            continue
        offered = collection.queries.columns if text == "query" else [text]
        lacking = [name for name in offered if name not in frame.columns]
        frame = with_texts(collection, frame.cast({key: pl.String}), lacking)
        if text in lacking and frame.height and not frame[text].count():
            raise InputError(
                f"{collection.name} has no {text} text for {listing(frame[key].unique(maintain_order=True), 3)}."
            )
    if collection and collection.guidelines and "guidelines" not in frame.columns:
        frame = frame.with_columns(guidelines=pl.lit(collection.guidelines.strip()))
    return frame.cast({"query": pl.String, "passage": pl.String})


def without_examples(texts: pl.DataFrame, examples: pl.DataFrame) -> pl.DataFrame:
    """The pairs that are not among the examples, by their ids or by their texts."""
    for key in (PAIR, ["query", "passage"]):
        if set(key) <= set(examples.columns):
            texts = texts.join(examples.select(key).cast(pl.String), on=key, how="anti", maintain_order="left")
    return texts
