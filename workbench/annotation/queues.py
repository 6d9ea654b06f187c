"""Which items to grade, in what order, and how they were picked."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from workbench.analysis.agreement.grades import disputed
from workbench.analysis.pools import pool, unjudged
from workbench.annotation.design import SUFFIX, Design, read_design, write_design
from workbench.annotation.log import AnnotationLog
from workbench.collection.criteria import CRITERION
from workbench.collection.loading import Collection
from workbench.collection.texts import add_texts, drop_repeats, lacks_text
from workbench.frames import PAIR, Rubric, conform, item_key, judge_names, label_key, only_judges, refuse_nulls
from workbench.items import PICKING, answer_key, mark_chosen, with_item_key, with_weights
from workbench.messages import InputError, count, listing, note
from workbench.reading.formats.annotation_log import KEY, full_key, read_old_queue
from workbench.reading.formats.plan import read_queue
from workbench.reading.texts import read_items

# Where only people have graded so far, the runs' top documents are queued.
_FIRST_DEPTH = 10
EVERYTHING = "the whole collection"


def list_items(
    collection: Collection,
    items: Any,
    cell: Mapping[str, float] | None,
    depth: int | None,
    labels: pl.DataFrame,
    annotators: Sequence[str],
    seed: int,
) -> tuple[pl.DataFrame, str]:
    """The items that these options ask for, and a few words on which they are.

    The annotators' own labels shape no queue, unless they are named in the `cell`.
    """
    given = [name for name, value in (("items", items), ("cell", cell), ("unjudged", depth)) if value is not None]
    if len(given) > 1:
        raise InputError(f"{listing(given)} each make a queue. Give only one of them.")
    _check_whole(seed, "seed", 0)
    other_labels = labels.filter(~pl.col("judge").is_in(annotators))
    if isinstance(items, str | os.PathLike):
        return read_queue(items), Path(items).name
    if items is not None:
        return _mark_if_picked_by_grade(as_items(items), other_labels), "given items"
    if cell is not None:
        return mark_chosen(_in_cell(labels, cell)), "one confusion cell"
    if depth is None:
        return _most_disputed_first(collection, other_labels, seed), EVERYTHING
    if collection.runs.is_empty():
        raise InputError(f"{collection.name} has no runs to take unjudged documents from.")
    pairs = unjudged(collection.runs, other_labels, depth=_check_whole(depth, "unjudged", 1))
    return mark_chosen(pairs.select(PAIR)), f"unjudged at depth {depth}"


def _mark_if_picked_by_grade(items: pl.DataFrame, other_labels: pl.DataFrame) -> pl.DataFrame:
    """Mark the items as chosen if a judge gave them all one grade, and a random sample would do so with p < 0.001."""
    if "picked" in items:
        return items
    other_labels = other_labels.with_columns(
        share=pl.len().over("judge", CRITERION, "grade") / pl.len().over("judge", CRITERION)
    )
    by_judge = join(other_labels, items.select(item_key(items)), "semi").group_by("judge", CRITERION)
    verdicts = by_judge.agg(is_picked=(pl.n_unique("grade") == 1) & (pl.col("share").product() < 1e-3))
    return mark_chosen(items) if verdicts["is_picked"].any() else items


def _most_disputed_first(collection: Collection, other_labels: pl.DataFrame, seed: int) -> pl.DataFrame:
    """The keys of all items. If they carry their own texts and none is disputed, they are in random order."""
    collection_items = collection.items
    judges = set(judge_names(other_labels))
    # If all labels so far come from annotators' logs, do not limit the queue to the items that they graded.
    only_annotators = judges <= {path.stem for path in collection.annotations.glob("*.jsonl")}
    sources = [collection_items] if only_annotators or "system_a" not in collection_items else []
    if "doc_id" not in collection_items:
        sources += [
            other_labels,
            *([pool(collection.runs, depth=_FIRST_DEPTH)] if only_annotators and collection.runs.height else []),
        ]
    keys = pl.concat(map(full_key, sources)).drop("criterion").unique(maintain_order=True)
    if keys.is_empty():
        raise InputError(
            f"{collection.name} has no items, labels or runs, so there is nothing to read. Give it a plan."
        )
    # A question may have a row of its own, beside those of its answers.
    keys = keys.drop_nulls(next(name for name in ("doc_id", "system_a", "query_id") if keys[name].count()))
    disputes = keys.clear()
    if len(judges) > 1:
        # Interleave the criteria. Otherwise the one with the widest scale would come first.
        ranked = disputed(other_labels).filter(pl.col("disagreement") > 0)
        disputes = full_key(ranked.sort(pl.int_range(pl.len()).over(CRITERION), maintain_order=True)).drop("criterion")
    if collection_items.height and disputes.is_empty():
        return shuffle(drop_empty(keys), seed).with_columns(picked=pl.lit("drawn"))
    return drop_empty(in_order_of(pl.concat([disputes, keys]), keys))


def _in_cell(labels: pl.DataFrame, cell: Mapping[str, float]) -> pl.DataFrame:
    """The items to which each of the named judges gave the named grade, on some criterion."""
    if not isinstance(cell, Mapping) or not cell or not all(isinstance(g, int | float) for g in cell.values()):
        raise InputError(f'cell gives each judge\'s grade, as in {{"nist": 0, "gpt-4o": 3}}, not {cell!r}.')
    wanted = pl.col("judge").replace_strict(cell, return_dtype=pl.Float64)
    matching = only_judges(labels, list(cell)).filter(grade=wanted)
    return matching.filter(pl.len().over(label_key(labels)) == len(cell)).select(item_key(labels))


def keep_queue(fresh: pl.DataFrame, log: AnnotationLog, kind: str, *, renew: bool) -> pl.DataFrame:
    """The queue of this `kind` as the annotator first had it, until it is graded. `fresh` is what it would be today.

    It is kept as a campaign of one, so that nobody's later labels change it.
    """
    stem = log.path.parent / "queues" / f"{log.annotator}.{hashlib.sha256(kind.encode()).hexdigest()[:8]}"
    path = Path(f"{stem}{SUFFIX}")
    version_1_path = Path(f"{stem}.toml")
    if not renew and (path.is_file() or version_1_path.is_file()):
        saved = read_design(path).items if path.is_file() else read_old_queue(version_1_path)
        if not (new_count := join(full_key(fresh), full_key(saved), "anti").height):
            return saved
        if join(saved, full_key(log.labels()), "anti").height:
            note(
                f"This is the queue as {log.annotator} first opened it, without {count(new_count, 'item')} that came "
                "since. To make it anew, give renew=True or --renew. Every grade is kept."
            )
            return saved
        fresh = pl.concat([saved, fresh]) if saved.columns == fresh.columns else fresh
    if fresh.height:
        # If the folder cannot be written, the widget reports that.
        with suppress(InputError):
            write_design(path, Design(scale=None, annotators=[log.annotator], history=[kind], items=fresh))
    return fresh


def as_items(frame: Any) -> pl.DataFrame:
    """Any frame with an item's key, typed as the log keeps it."""
    if not hasattr(frame, "join"):
        raise InputError(f"The items must be a frame or a plan file's path, not a {type(frame).__name__}.")
    items = with_item_key(frame) if isinstance(frame, pl.DataFrame) and "query_id" in frame else read_items(frame)
    if items.is_empty():
        raise InputError("The queue is empty: no item fits, so there is nothing to grade.")
    items = drop_empty(items, [*KEY, "system", *PICKING])
    if "picked" not in items:
        # In a plan the probability is that of being drawn. Beside a grade it may be the judge's confidence.
        is_plan = "probability" in items and "grade" not in items
        items = items.with_columns(picked=pl.lit("drawn")) if is_plan else items.drop(PICKING, strict=False)
    items = conform(items, pl.Schema(KEY | PICKING), "items", [*KEY, *PICKING][1:])
    refuse_nulls(items, ["query_id"], "items")
    with_weights(items.with_columns(judge=0))  # Called only to raise on invalid picking columns.
    return items


def read_texts(
    frame: Any, collection: Collection, rubric: Rubric, show: Sequence[str] | None
) -> tuple[pl.DataFrame, list[str]]:
    """Each item that has something to read, once, with its texts; and the columns that are shown.

    An answer's parts follow each other.
    """
    items, text_names = add_texts(as_items(frame), collection, rubric, show)
    readable = drop_empty(items.filter(~lacks_text(text_names, items)), ["query", "system"])
    missing_texts = listing(name for name in text_names if items[name].has_nulls()) or "any"
    if readable.is_empty():
        raise InputError(f"{collection.name} has no {missing_texts} text for these items, so there is nothing to read.")
    if missing := items.height - readable.height:
        note(f"Left out of the queue, for want of {missing_texts} text: {count(missing, 'item')}.")
    distinct = drop_repeats(readable, text_names)
    return in_order_of(distinct, distinct).drop({"guidelines", "criterion"} - {*text_names}, strict=False), text_names


def mark_drawn(items: pl.DataFrame) -> pl.DataFrame:
    """Items that are about to be sampled, as the pool that the sample stands for.

    Items that already say how they were picked keep that, so a sample of chosen items stays chosen. The exception is a
    whole queue that mixes chosen and drawn items, which counts as the pool.
    """
    picking = pl.concat([items, PICKING.to_frame()], how="diagonal")
    is_mixed_pool = "drawn" in picking["picked"] and items.height in picking["pool_size"]
    if picking["picked"].count() and not is_mixed_pool:
        return items
    return items.drop(PICKING, strict=False).with_columns(
        picked=pl.lit("drawn"), pool_size=pl.lit(len(items), pl.Int64)
    )


def shuffle(items: pl.DataFrame, seed: int, size: int | None = None) -> pl.DataFrame:
    """The items in a random order that their order so far does not affect. `size` keeps so many answers or passages."""
    answers = list_answers(items).sort(pl.all())
    if size is not None and _check_whole(size, "sample", 1) > answers.height:
        note(f"A sample of {size:,} was asked for, but there are only {count(answers.height, 'item')}.")
    return in_order_of(answers[np.random.default_rng(seed).permutation(answers.height)[:size]], items)


def list_answers(items: pl.DataFrame) -> pl.DataFrame:
    return items.select(answer_key(items)).unique(maintain_order=True)


def in_order_of(order: pl.DataFrame, items: pl.DataFrame) -> pl.DataFrame:
    """The items whose answers or passages are in `order`, as they first come there."""
    return join(list_answers(order), items).select(items.columns)


def join(left: pl.DataFrame, right: pl.DataFrame, how: Any = "inner") -> pl.DataFrame:
    """Join two frames on the judge, the item's key and the criterion, as far as both have them."""
    on = [name for name in ("judge", *label_key(left)) if name in left and name in right]
    return left.join(right, on=on, how=how, nulls_equal=True, maintain_order="left_right")


def drop_empty(frame: pl.DataFrame, names: Sequence[str] = tuple(KEY)) -> pl.DataFrame:
    """The frame without those of these columns that hold nothing."""
    return frame.drop(column.name for column in frame if column.name in names and not column.count())


def _check_whole(number: int, name: str, minimum: int) -> int:
    if isinstance(number, bool) or not isinstance(number, int | np.integer) or number < minimum:
        raise InputError(f"{name} must be a whole number, {minimum} or more, not {number!r}.")
    return number
