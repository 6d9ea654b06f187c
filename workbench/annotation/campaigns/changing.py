"""A design with more items, with more people, or with one person's items in another's hands."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from workbench.annotation import queues
from workbench.annotation.campaigns import drawing
from workbench.annotation.campaigns.design import ASSIGNMENT, Design
from workbench.annotation.deck import with_texts
from workbench.annotation.ledger import Ledger, open_ledger
from workbench.collection import loading
from workbench.collection.loading import Collection
from workbench.frames import Scale, as_labels, item_key, judge_names, judge_scales, only_judges
from workbench.messages import InputError, count, listing, note
from workbench.reading.labels import read_labels
from workbench.saving import StrPath

Known = pl.DataFrame | StrPath


def ledgers_of(collection: Collection, names: str | Sequence[str], present: Sequence[str] = ()) -> list[Ledger]:
    """The logs of new annotators, whose names must be able to stand side by side on any disk."""
    names = [name.strip() for name in names.split(",")] if isinstance(names, str) else names
    ledgers = [open_ledger(collection, name) for name in names]
    taken = {name.lower(): name for name in present}
    for ledger in ledgers:
        if twin := taken.get(ledger.annotator.lower()):
            raise InputError(f"{twin} is already among the annotators. Each needs a name of their own.")
        taken[ledger.annotator.lower()] = ledger.annotator
    return ledgers


def readable(queue: pl.DataFrame, collection: Collection, show: Sequence[str] | None) -> tuple[pl.DataFrame, list[str]]:
    """The items that can be graded, with only those texts that the collection does not have; and what is shown."""
    items, fields = with_texts(queues.as_items(queue), collection, show)
    key = item_key(items)
    if taken := [name for name in fields if name in ASSIGNMENT]:
        raise InputError(f"A campaign has a column {listing(taken)} of its own. Rename the one to show.")
    items = queues.each_once(items, fields).select(*key, pl.col(f for f in fields if f not in key).cast(pl.String))
    usual = loading.with_texts(collection, items.select(key), [name for name in ("query", "passage") if name in fields])
    for text in usual.drop(key):
        items = items.with_columns(pl.when(pl.col(text.name).ne_missing(text)).then(text.name).alias(text.name))
    return items, fields


def known_grades(known: Known, collection: Collection, scale: Scale) -> pl.DataFrame:
    """One judge's labels, from a frame, a file or the name of a judge of the collection."""
    if isinstance(known, str) and known in collection.judges:
        labels = only_judges(collection.labels, [known])
    elif isinstance(known, pl.DataFrame) and "judge" in known.columns:
        labels = as_labels(known)
    else:
        labels = read_labels(known)
    if len(judges := judge_names(labels)) != 1:
        raise InputError(f"The known grades must be one judge's, and these are from {listing(judges) or 'none'}.")
    require_scale(labels, scale)
    return labels


def require_scale(labels: pl.DataFrame, scale: Scale) -> None:
    for judge, declared in judge_scales(labels).items():
        if str(declared or scale) != str(scale) or not labels.filter(judge=judge)["grade"].is_in(scale.values).all():
            raise InputError(f"The grades of {judge} are not on the campaign's scale, {scale}.")


def with_items(
    design: Design,
    candidates: pl.DataFrame,
    labels: pl.DataFrame,
    *,
    source: str,
    sample: int | None,
    stratify: str | None,
    known: pl.DataFrame | None = None,
    checks: pl.DataFrame | None = None,
) -> Design:
    """A draw from the `candidates`, and all the `checks`, after the items that are there."""
    key = design.key
    if item_key(candidates) != key:
        raise InputError(f"The campaign's items go by {listing(key)}, and these by {listing(item_key(candidates))}.")
    new = candidates.join(design.items, on=key, how="anti", nulls_equal=True, maintain_order="left")
    if new.is_empty():
        raise InputError("All these items are in the campaign already.")
    new, how = drawing.drawn(new, labels, sample, stratify, design.seed)
    new, step = new.with_columns(everyone=False), f"Took {how}. Source: {source}."
    if checks is not None:
        new = pl.concat([checks.with_columns(everyone=True), new], how="diagonal").unique(key, keep="first")
        step += f" Mixed in {count(checks.height, 'item')} of known grade, for everyone."
    if known is None:
        new = new.with_columns(known=pl.lit(None, pl.Float64))
    else:
        new = drawing.with_grades(new, known, "known")
        if not new["known"].count():
            note("None of the items has a known grade. Mix some in with checks= or --checks.")
    items = pl.concat([design.items, drawing.dealt(new, design)], how="diagonal")
    return replace(design, items=items, history=[*design.history, step])


def with_annotators(design: Design, names: list[str]) -> Design:
    """The newcomers get the items that everyone grades. Nobody else's queue changes."""
    joined = pl.concat_list("annotators", pl.lit(names, ASSIGNMENT["annotators"]))
    items = design.items.with_columns(annotators=pl.when("everyone").then(joined).otherwise("annotators"))
    step = f"Added {listing(names, 50)}, with the {count(int(items['everyone'].sum()), 'item')} that everyone grades."
    return replace(design, annotators=[*design.annotators, *names], items=items, history=[*design.history, step])


def handed_over(design: Design, graded: pl.DataFrame, giver: str, taker: str) -> tuple[Design, int]:
    """The giver's items that are not in `graded` go to the taker. Returns the design, and how many moved."""
    people, former = pl.col("annotators"), pl.col("formerly")
    items = drawing.with_grades(design.items, graded, "_grade")
    unfinished = people.list.contains(giver) & pl.col("_grade").is_null()
    moves = unfinished & ~people.list.contains(taker)
    moved, left = items.select(moved=moves.sum(), left=(unfinished & ~moves).sum()).row(0)
    if not moved:
        why = f"{taker} has them all already. Choose someone else, or a new name" if left else "there are none"
        raise InputError(f"{giver}'s unfinished items cannot go to {taker}: {why}.")
    if left:
        note(f"{giver} keeps {count(left, 'unfinished item')} that {taker} has too. Hand those to someone else.")
    items = items.with_columns(
        annotators=pl.when(moves).then(people.list.eval(pl.element().replace(giver, taker))).otherwise(people),
        formerly=pl.when(moves)
        .then(pl.concat_list(former.list.filter(pl.element() != taker), pl.lit(giver)))
        .otherwise(former),
    )
    annotators = list(dict.fromkeys([*design.annotators, taker]))
    history = [*design.history, f"Handed {count(moved, 'unfinished item')} from {giver} to {taker}."]
    return replace(design, annotators=annotators, items=items.drop("_grade"), history=history), moved
