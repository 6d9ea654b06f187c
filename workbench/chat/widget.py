"""The rejudge widget on a chat benchmark: a dialogue to rate, or two side by side to choose between."""

import hashlib

import polars as pl

from workbench.analysis.agreement.grades import disputed
from workbench.annotation import queues
from workbench.annotation.kept_queues import kept
from workbench.annotation.ledger import open_ledger
from workbench.chat.benchmark import Benchmark, annotations, load, with_dialogues
from workbench.chat.formats.judgments import RATING_SCALE, VOTE_SCALE, swapped
from workbench.collection.loading import bare_collection
from workbench.frames import as_labels, item_key, judge_names
from workbench.messages import InputError, count, note
from workbench.saving import StrPath
from workbench.widgets.rejudging import opening
from workbench.widgets.rejudging.widget import RejudgeWidget

_GUIDELINES = {
    False: "Rate the last answer, from 1 (useless) to 10 (flawless). Any earlier turn is context.\n"
    "0 is for an answer that is empty or in the wrong language.",
    True: "Which of the last two answers is better? Any earlier turn is context.\n"
    "The sides are shuffled from one dialogue to the next.",
}


def rejudge(
    benchmark: Benchmark | StrPath,
    items: pl.DataFrame | None = None,
    *,
    annotator: str,
    pairs: bool = False,
    sample: int | None = None,
    seed: int = 0,
    blind: bool = True,
    renew: bool = False,
) -> RejudgeWidget:
    """The widget of `wb.rejudge`, for dialogues. The next `wb.chat.load` has the annotator as one more judge.

    Args:
        items: rows of the benchmark's `ratings` or `votes`, graded in their order. By default every answer,
            the most disputed first.
        pairs: vote on the judged pairs, or on all pairs if none is judged. Items that are pairs imply it.
        sample: grade only so many of the queue, drawn at random with `seed`.
        blind: hide the systems' names and the other judges until an item is graded.
        renew: make the default queue anew. Otherwise it stays as this annotator first opened it.

    >>> wb.chat.rejudge("sample", annotator="me", sample=5).items.height
    5
    """
    bench = benchmark if isinstance(benchmark, Benchmark) else load(benchmark)
    if items is not None:
        items = queues.as_items(items)
        if "turn" not in items.columns or (pairs and "system_a" not in items.columns):
            raise InputError("The items must be rows of the benchmark's ratings, or for pairs, of its votes.")
        pairs = "system_a" in items.columns
    labels = as_labels(bench.votes if pairs else bench.ratings)
    if pairs:
        labels = _shuffled(labels)
    scale, folder = VOTE_SCALE if pairs else RATING_SCALE, annotations(bench.name, pairs=pairs)
    collection = bare_collection(bench.name, bench.path, labels, scale, _GUIDELINES[pairs], folder)
    queue = _queue(bench, labels.filter(pl.col("judge") != annotator), pairs) if items is None else items
    queue = (_shuffled(queue) if pairs else queue).select(item_key(labels)).unique(maintain_order=True)
    if items is None:
        queue = kept(queue, open_ledger(collection, annotator), "most disputed first", renew=renew)
    dialogues = with_dialogues(queue, bench.questions, bench.answers, bench.references)
    if dialogues.is_empty():
        raise InputError(f"{bench.name} has no answers for these items in model_answer/, so there is nothing to read.")
    if missing := queue.height - dialogues.height:
        note(f"Left out of the queue, for want of an answer to read: {count(missing, 'item')}.")
    queue, fields = dialogues, dialogues.columns[queue.width :]
    widget = opening.rejudge(collection, queue, annotator=annotator, sample=sample, seed=seed, show=fields, blind=blind)
    which = "random sample" if sample else "chosen items" if items is not None else "most disputed first"
    widget._setup = widget._setup | {"title": f"{bench.name} · {which}", "dialogue": True}
    return widget


def _queue(bench: Benchmark, others: pl.DataFrame, pairs: bool) -> pl.DataFrame:
    key = item_key(others)
    answered = bench.answers.select("query_id", "turn", "system").sort("query_id", "turn", maintain_order=True)
    if not pairs:
        rest = answered.rename({"system": "doc_id"})
    elif others.height:
        rest = others
    else:
        rest = answered.rename({"system": "system_a"}).join(
            answered.rename({"system": "system_b"}), on=["query_id", "turn"], maintain_order="left_right"
        )
        rest = rest.filter(pl.col("system_a") < pl.col("system_b"))
    first = [disputed(others).select(key)] if len(judge_names(others)) > 1 else []
    return pl.concat([*first, rest.select(key)])


def _shuffled(votes: pl.DataFrame) -> pl.DataFrame:
    """Sides by a coin that depends on the question and the pair alone, so they are the same at each opening."""
    turned = [
        min(a, b, key=lambda system: hashlib.sha256(repr((query_id, *sorted((a, b)), system)).encode()).digest()) != a
        for query_id, a, b in votes.select("query_id", "system_a", "system_b").iter_rows()
    ]
    return swapped(votes, pl.lit(pl.Series(turned, dtype=pl.Boolean)))
