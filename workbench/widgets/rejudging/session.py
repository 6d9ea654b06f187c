"""From a collection and a few options to a widget. All errors are raised before grading starts."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import ipywidgets
import polars as pl

from workbench.annotation import queues
from workbench.annotation.campaign import Campaign, open_campaign
from workbench.annotation.gradebook import Gradebook, Queue
from workbench.annotation.log import open_log
from workbench.annotation.rubric import load_for, offer_guidelines, offer_rubric
from workbench.benchmarks import resolve
from workbench.collection.loading import Collection
from workbench.frames import Scale, as_labels
from workbench.items import PICKING, drop_outdated, mark_chosen, mix_in_random
from workbench.messages import InputError, collect_notes, listing
from workbench.reading.files import other_encoding
from workbench.saving import StrPath
from workbench.widgets.rejudging.widget import RejudgeWidget


def rejudge(
    collection: Collection | StrPath,
    items: pl.DataFrame | StrPath | None = None,
    *,
    annotator: str,
    cell: Mapping[str, float] | None = None,
    unjudged: int | None = None,
    sample: int | None = None,
    seed: int = 0,
    criteria: Mapping[str, Any] | None = None,
    scale: Scale | str | None = None,
    guidelines: str | None = None,
    show: Sequence[str] | None = None,
    labels: pl.DataFrame | None = None,
    blind: bool = True,
    adjudicate: bool = False,
    kappa: bool = False,
    renew: bool = False,
    campaign: Campaign | str | None = None,
    gap: float | None = None,
) -> RejudgeWidget:
    """A widget for grading items. Each grade is appended to `human_annotations/COLLECTION/ANNOTATOR.jsonl`.

    Opening it again resumes. A queue that is made from the collection's labels stays as it was first opened.

    Args:
        collection: a loaded collection, its name, or its folder.
        items: a frame of items or a plan file, graded in its own order. By default, all that the collection has:
            the most disputed first, with every third drawn at random.
        annotator: the name that the labels go by, as a judge.
        cell: queue one cell of a confusion matrix, as in `{"nist": 0, "gpt-4o": 3}`.
        unjudged: queue the documents that nobody else has judged, down to this rank of the runs.
        sample: grade only this many items of the queue, drawn at random with `seed`.
        criteria: the rubric, as in `{"grounded": {"scale": "0=no,1=yes", "guidelines": "..."}}`. By default, the
            collection's. An item's card has a row for each.
        scale: the grades on offer, where there are no criteria. By default, the collection's.
        guidelines: shown beside each item, as plain text. By default, the collection's.
        show: the columns of `items` to read, in order. By default, those that `wb.judge` reads.
        labels: the other judges' labels. By default, the collection's.
        blind: keep an item's other grades and reasoning hidden until it is graded.
        adjudicate: show all grades first, and record a final one.
        kappa: start with the running kappa against each judge on show.
        renew: make the queue anew from today's labels. Every grade is kept.
        campaign: a campaign or its name, which settles the items, the rubric and the guidelines. With `adjudicate`,
            the items are those on which its annotators differ.
        gap: adjudicate only a campaign's items whose grades are this far apart, or further.

    >>> rejudge("sample", annotator="me", sample=20)
    Rejudging 20 items into human_annotations/sample/me.jsonl. Run the cell to grade them.
    """
    if not isinstance(collection, Collection | str | os.PathLike):
        raise InputError("Name the collection first, then the items: wb.rejudge(collection, items, annotator=...).")
    collection = load_for(collection, scale)
    if gap is not None and not (campaign and adjudicate):
        raise InputError("A gap chooses among a campaign's disputes, so it goes with a campaign and adjudication.")
    if campaign is not None:
        frozen: dict[str, object] = {"the plan": items, "cell": cell, "unjudged": unjudged, "sample": sample}
        frozen |= {
            "criteria": criteria,
            "scale": scale,
            "guidelines": guidelines,
            "show": show,
            "labels": labels,
            "renew": renew or None,
        }
        if conflicting := [name for name, value in frozen.items() if value is not None]:
            raise InputError(f"A campaign's items, rubric and guidelines are frozen. Leave out {listing(conflicting)}.")
        if not (blind or adjudicate):
            raise InputError("A campaign's annotators grade blind. Only its adjudicator sees their grades.")
        campaign = campaign if isinstance(campaign, Campaign) else open_campaign(collection, campaign)
        return _open_campaign_widget(campaign, annotator, adjudicate=adjudicate, gap=gap, kappa=kappa)

    log = open_log(collection, annotator)
    all_labels = as_labels(collection.labels if labels is None else labels)
    other_labels = all_labels.filter(pl.col("judge") != log.annotator)
    rubric = offer_rubric(collection, criteria, scale, [log], all_labels if other_labels.is_empty() else other_labels)
    keys, title = queues.list_items(collection, items, cell, unjudged, all_labels, [log.annotator], seed)
    is_default = title == queues.EVERYTHING
    if items is None and labels is None:
        grades = ", ".join(f"{judge}={grade:g}" for judge, grade in sorted((cell or {}).items()))
        queue_name = "most disputed first" if is_default else f"cell {grades}" if cell else title
        keys = queues.keep_queue(keys, log, f"{queue_name}, to adjudicate" if adjudicate else queue_name, renew=renew)
    queue, shown_columns = queues.read_texts(keys, collection, rubric, show)
    if sample is not None:
        pool = queues.mark_drawn(queue.drop(PICKING, strict=False) if is_default else queue)
        queue = queues.shuffle(pool, seed, sample)
        title = f"random sample of {title}"
    elif is_default and "picked" in queue:
        title = "random order" if "drawn" in queue["picked"] else "most disputed first"
        queue = queue.with_columns(pool_size=pl.lit(queue.height, pl.Int64))
    elif is_default:
        queue = mix_in_random(queue, seed)
        title = "most disputed first, every third at random"
    has_own_texts = bool(collection.items.height or set(shown_columns) & set(keys.columns))
    return RejudgeWidget(
        Gradebook(log, Queue(queue, shown_columns, rubric, has_own_texts=has_own_texts)),
        collection,
        drop_outdated(other_labels, queue),
        blind=blind and not adjudicate,
        adjudicate=adjudicate,
        kappa=kappa,
        title=title,
        guidelines=offer_guidelines(collection, rubric, guidelines),
    )


def _open_campaign_widget(
    campaign: Campaign, annotator: str, *, adjudicate: bool, gap: float | None, kappa: bool
) -> RejudgeWidget:
    """An annotator never sees another's grade, so that their agreement is between independent judgments."""
    design = campaign.design
    log = campaign.open_log(annotator, adjudicate=adjudicate)
    if adjudicate:
        other_labels = campaign.labels()
        disputes = campaign.disputed(gap)
        items = mark_chosen(queues.join(design.items, disputes, "semi"))
        empty_message = f"No item's grades differ{f' by {gap:g} or more' if gap else ''} so far: nothing to adjudicate."
    else:
        other_labels = campaign.collection.labels.clear()
        items = design.items.filter(pl.col("annotators").list.contains(log.annotator))
        empty_message = f"{annotator} has no items in {campaign.name}. Add items, or hand some over."
    if items.is_empty():
        raise InputError(empty_message)
    items, shown_columns = queues.read_texts(
        campaign.with_texts(items), campaign.collection, design.rubric, design.show
    )
    queue = Queue(items, shown_columns, design.rubric, has_own_texts=campaign.has_own_texts)
    if adjudicate:
        queue.ask_for(disputes)
    return RejudgeWidget(
        Gradebook(log, queue, design),
        campaign.collection,
        other_labels,
        blind=not adjudicate,
        adjudicate=adjudicate,
        kappa=kappa and adjudicate,
        independent=not adjudicate,
        title=f"campaign {campaign.name}",
        guidelines=design.guidelines,
    )


def fill_page(folder: str, opener: str, collection: str, options: dict[str, Any], encoding: str | None) -> Any:
    """What the kernel behind the served page runs. `opener` is the dotted name of the function that makes the widget.

    The page shows no warnings or errors, so this returns the widget with its notes inside, or why there is none.
    """
    os.chdir(folder)
    try:
        with other_encoding(encoding):
            with collect_notes():
                loaded = load_for(collection, options.get("scale"))
            with collect_notes() as notes:
                widget = resolve(opener)(loaded, **options)
    except InputError as error:
        return ipywidgets.Label(str(error))
    widget.fill_page(notes)
    return widget
