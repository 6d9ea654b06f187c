"""Pool depth to click through: from topics to their unjudged documents."""

from functools import lru_cache, partial
from typing import ClassVar

import ipywidgets as widgets
import plotly.graph_objects as go
import polars as pl

from workbench.analysis.pools import pool
from workbench.collection.loading import Collection, with_texts
from workbench.frames import PAIR, natural_order
from workbench.messages import count
from workbench.paper.figures.pools import pool_gaps
from workbench.ranking import check_depth
from workbench.widgets.exploring.passages import Page, passage_list, topic_labels
from workbench.widgets.exploring.view import HTML, CollectionView, sentence

_DEPTHS = (1, 3, 5, 10, 20, 50, 100)


def explore_pools(collection: Collection, *, judge: str | None = None, depth: int = 10) -> widgets.Widget:
    """A widget with how much of each topic's pool a judge labelled. Click a topic for its unjudged documents.

    Its `selection` is those documents, of the open topic or else of all, and its `figure` is the bars.

    >>> wb.explore_pools(sample, depth=5).selection.height
    0
    """
    for part, frame in (("runs", collection.runs), ("labels", collection.labels)):
        if frame.is_empty():
            return sentence(f"A pool needs {part}, and {collection.name} has none.")
    check_depth(depth)
    return PoolView(collection, collection.choose_reference(judge), depth)


class PoolView(CollectionView):
    clears: ClassVar = dict.fromkeys(("criterion", "judge", "depth", "topic"), ("page",))

    def __init__(self, collection: Collection, judge: str, depth: int) -> None:
        self._topics = topic_labels(collection)
        self._depths = [str(k) for k in sorted({*_DEPTHS, depth})]
        self._pool = lru_cache(1)(partial(pool, collection.runs))
        super().__init__(collection, judge=judge, depth=str(depth), topic="", page=0)

    def __repr__(self) -> str:
        return f"Run this cell to explore the pools of {self._collection.name}."

    @property
    def selection(self) -> pl.DataFrame:
        pooled = self._marked_pool()
        missing = pooled.filter(judged=False).drop("judged")
        if self.chosen["topic"] in pooled["query_id"]:
            missing = missing.filter(query_id=self.chosen["topic"])
        return with_texts(self._collection, missing)

    @property
    def figure(self) -> go.Figure:
        return pool_gaps(_count_by_topic(self._marked_pool()), self.chosen["judge"], int(self.chosen["depth"]))

    def _marked_pool(self) -> pl.DataFrame:
        """The pool on the judge's topics, with whether each pair is `judged`."""
        labels = self._collection.labels.filter(judge=self.chosen["judge"]).select(*PAIR, judged=True).unique()
        pooled = self._pool(depth=int(self.chosen["depth"]))
        pooled = pooled.join(labels, on="query_id", how="semi", maintain_order="left")
        return pooled.join(labels, on=PAIR, how="left", maintain_order="left").fill_null(False)

    def _draw(self) -> dict[str, str]:
        judge = self.chosen["judge"]
        depth = self.chosen["depth"]
        topic = self.chosen["topic"]
        pooled = self._marked_pool()
        topics = _count_by_topic(pooled)
        missing = pooled.filter(judged=False)
        max_pool_size = max(topics["judged"] + topics["unjudged"], default=1)
        rows = []
        for query_id, judged, unjudged in topics.rows():
            marks = [
                ("wb-fill", 0, 100 * judged / max_pool_size),
                ("wb-fill wb-other", 100 * judged / max_pool_size, 100 * unjudged / max_pool_size),
            ]
            rows.append(
                {"value": query_id, "label": self._topics[query_id], "marks": marks, "numbers": [judged, unjudged]}
            )
        size = f"{count(pooled.height, 'pair')} on {count(len(rows), 'topic')}"
        summary = f"{missing.height:,} of the pool’s {size} have no label from {judge}."
        parts = {
            "controls": self._criterion_menu()
            + HTML.menu("Judge", "judge", self._whole.judges, judge)
            + HTML.menu("Depth", "depth", self._depths, depth),
            "notes": HTML.sentences([f"{summary} They are orange. Click a topic for them."]),
            "topics": HTML.chart("topic", "Topic", ["Judged", "Unjudged"], rows, topic, "passages"),
            "passages": "",
        }
        if topic in topics["query_id"]:
            page = Page.of(missing.filter(query_id=topic), self.chosen["page"])
            parts["passages"] = HTML.heading(
                f"{count(page.total, 'unjudged document')} for {self._topics[topic]}", page
            )
            if page.total:
                parts["passages"] += HTML.sentences(["Those that many systems rank high come first."])
                parts["passages"] += passage_list(self._collection, page.rows, [], "best_rank")
        return parts


def _count_by_topic(pooled: pl.DataFrame) -> pl.DataFrame:
    """`query_id, judged, unjudged`, with the most unjudged first."""
    topics = pooled.group_by("query_id").agg(pl.sum("judged"), unjudged=(~pl.col("judged")).sum())
    return topics.sort("unjudged", natural_order("query_id"), descending=[True, False])
