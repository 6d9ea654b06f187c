"""Making a campaign, and finding one again."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from workbench.annotation import queues, scales
from workbench.annotation.campaigns import changing
from workbench.annotation.campaigns.campaign import Campaign
from workbench.annotation.campaigns.design import (
    ASSIGNMENT,
    SUFFIX,
    Design,
    design_path,
    design_text,
    read_design,
    write_design,
)
from workbench.collection.loading import Collection, changed
from workbench.frames import Scale, as_labels, item_key
from workbench.messages import InputError, choose, count, note, printable
from workbench.saving import StrPath, updating


def create_campaign(
    collection: Collection | StrPath,
    name: str,
    items: pl.DataFrame | StrPath | None = None,
    *,
    annotators: str | Sequence[str],
    per_item: int | None = None,
    overlap: float | None = None,
    cell: Mapping[str, float] | None = None,
    unjudged: int | None = None,
    sample: int | None = None,
    stratify: str | None = None,
    seed: int = 0,
    known: changing.Known | None = None,
    checks: int | None = None,
    scale: Scale | str | None = None,
    guidelines: str | None = None,
    show: Sequence[str] | None = None,
    folder: StrPath | None = None,
    exist_ok: bool = False,
) -> Campaign:
    """Share items out evenly among several people, and freeze that in a file beside their logs. Returns a `Campaign`.

    `items`, `cell`, `unjudged`, `scale`, `guidelines` and `show` are those of `wb.rejudge`. By default the items are
    all the labelled ones, or with no labels, the runs' top 10.

    Args:
        per_item: how many people grade each item. By default everyone, or with `overlap`, one.
        overlap: the share of the items, from 0 to 1, that everyone grades.
        sample: take only so many items, drawn at random with `seed`.
        stratify: `"topic"` gives each topic an equal share of the sample, and a judge's name each of its grades.
        known: grades taken as right, for each person's accuracy: a judge's name, or a frame or file of labels.
        checks: mix in so many items of known grade, for everyone.
        folder: where the campaign and its logs are kept. By default `human_annotations/COLLECTION`.
        exist_ok: open the campaign if it exists, instead of raising. It is never overwritten.

    >>> create_campaign("sample", "pilot", annotators=["ann", "bo", "cy"], per_item=2, sample=60, folder="pilot")
    Campaign pilot of sample: 60 items on 19 topics, 120 grades to be given by ann, bo and cy.
    """
    collection = _at(scales.load_for(collection, scale), folder)
    path = design_path(collection.annotations, name)
    _refuse_taken(collection, name, exist_ok)
    ledgers = changing.ledgers_of(collection, annotators)
    names = [ledger.annotator for ledger in ledgers]
    every = as_labels(collection.labels)
    others = every.filter(~pl.col("judge").is_in(names))
    queue, source = queues.chosen(collection, items, every, others, cell, unjudged)
    candidates, fields = changing.readable(queue, collection, [show] if isinstance(show, str) else show)
    offered = scales.offered_scale(scale, ledgers, collection, others)
    empty = Design(
        scale=offered,
        guidelines=printable(scales.guidelines_for(collection, offered) if guidelines is None else guidelines).strip(),
        annotators=names,
        per_item=_per_item(per_item, overlap, len(names)),
        overlap=float(overlap or 0),
        seed=queues.checked_seed(seed),
        show=fields,
        history=[],
        items=pl.DataFrame(schema=dict(candidates.schema) | ASSIGNMENT),
    )
    right = None if known is None else changing.known_grades(known, collection, offered)
    mixed_in = None if checks is None else _checks(right, checks, collection, empty)
    source = source or queues.LABELLED
    design = changing.with_items(
        empty, candidates, others, source=source, sample=sample, stratify=stratify, known=right, checks=mixed_in
    )
    with updating(path):
        _refuse_taken(collection, name, exist_ok)  # Someone may have been quicker.
        if not path.exists():
            write_design(path, design)
        elif design_text(design) != design_text(read_design(path)):
            note(f"{name} is frozen, and differs from what this call would make. It is opened as it is.")
    return Campaign(name, path, collection)


def open_campaign(collection: Collection | StrPath, name: str, *, folder: StrPath | None = None) -> Campaign:
    """Returns the `Campaign` of that name. `folder` is the one that `wb.create_campaign` was given, if any.

    >>> _ = wb.create_campaign("sample", "second", annotators=["ann", "bo"], sample=10, folder="second")
    >>> open_campaign("sample", "second", folder="second").items().height
    20
    """
    collection = _at(scales.load_for(collection, None), folder)
    path = design_path(collection.annotations, name)
    if not path.is_file():
        choose(name, _names(path.parent), f"campaign of {collection.name} called")
    read_design(path)
    return Campaign(name, path, collection)


def _at(collection: Collection, folder: StrPath | None) -> Collection:
    return collection if folder is None else changed(collection, annotations=Path(folder).expanduser().resolve())


def _refuse_taken(collection: Collection, name: str, exist_ok: bool) -> None:
    twin = next((other for other in _names(collection.annotations) if other.lower() == name.lower()), None)
    if twin and not (exist_ok and twin == name):
        raise InputError(f"{collection.name} has a campaign {twin} already, which is frozen. Use another name.")


def _names(folder: Path) -> list[str]:
    return sorted(path.name.removesuffix(SUFFIX) for path in folder.glob(f"[!.]*{SUFFIX}") if path.is_file())


def _per_item(per_item: int | None, overlap: float | None, people: int) -> int:
    if not people:
        raise InputError("A campaign needs annotators. Name them, as in ann,bo,cy.")
    if overlap is not None and (not isinstance(overlap, int | float) or not 0 <= overlap <= 1):
        raise InputError(f"overlap is the share of items that everyone grades, from 0 to 1, not {overlap!r}.")
    if per_item is None:
        return people if overlap is None else 1
    if queues.positive(per_item, "per_item") > people:
        raise InputError(f"{per_item} people cannot grade each item, with only {count(people, 'annotator')}.")
    return int(per_item)


def _checks(known: pl.DataFrame | None, size: int, collection: Collection, design: Design) -> pl.DataFrame:
    if known is None:
        raise InputError("Checks are items of known grade. Say whose grades those are, with known= or --known.")
    items, _ = changing.readable(known, collection, design.show)
    if item_key(items) != design.key:
        raise InputError("The known grades are of another kind of item than the campaign's.")
    # Another seed than the sample's, or the checks would be its first items.
    return queues.sampled(items, queues.positive(size, "checks"), design.seed + 1)
