"""A confusion matrix whose cells list their items."""

from typing import Any, ClassVar

import ipywidgets as widgets
import plotly.graph_objects as go
import polars as pl

from workbench import plot
from workbench.analysis.agreement.grades import confusion, paired_grades
from workbench.collection.criteria import CRITERION
from workbench.collection.loading import Collection, with_texts
from workbench.frames import distinct_values, item_key, judge_names
from workbench.items import mark_chosen
from workbench.messages import InputError, choose, count, listing
from workbench.paper.figures.traces import grade_name, round_many_grades
from workbench.widgets.exploring.passages import Page, item_noun, passage_list, shade
from workbench.widgets.exploring.view import HTML, CollectionView, sentence


def explore_confusion(
    collection: Collection, judge_a: str | None = None, judge_b: str | None = None, *, annotator: str = ""
) -> widgets.Widget:
    """A widget with two judges' confusion matrix. Click a cell to read its items, or to rejudge them.

    By default, they are the reference, or else the first judge, and the one that `collection.choose_judge()` sets
    beside it. Its `selection` is the open cell's items, and its `figure` the matrix. `annotator` is the name that new
    grades go by.

    >>> wb.explore_confusion(sample)
    Run this cell to explore the confusion matrices of sample.
    """
    if len(collection.judges) < 2:
        return sentence(f"A confusion matrix needs two judges, and {collection.name} has fewer.")
    judge_a = choose(judge_a or collection.reference or collection.judges[0], collection.judges, "judge")
    judge_b = judge_b and choose(judge_b, collection.judges, "judge")
    try:
        judge_b = judge_b or collection.choose_judge(against=judge_a)
    except InputError as reason:
        return sentence(str(reason))
    return ConfusionView(collection, judge_a, judge_b, annotator)


class ConfusionView(CollectionView):
    clears: ClassVar = dict.fromkeys(("criterion", "rows", "columns"), ("cell", "page")) | {"cell": ("page",)}

    def __init__(self, collection: Collection, judge_a: str, judge_b: str, annotator: str) -> None:
        super().__init__(collection, rows=judge_a, columns=judge_b, shares=False, cell="", page=0, annotator=annotator)

    def __repr__(self) -> str:
        return f"Run this cell to explore the confusion matrices of {self._collection.name}."

    @property
    def selection(self) -> pl.DataFrame:
        """The items of the open cell, or else of all cells, with `grade_a`, `grade_b` and their texts.

        A judge who gave reasons adds `reasoning_a` or `reasoning_b`.
        """
        items = with_texts(self._collection, self._items())
        labels = self._collection.labels
        items = mark_chosen(items) if self.chosen["cell"] else items
        key = item_key(labels)
        for side, judge in (("a", self.chosen["rows"]), ("b", self.chosen["columns"])):
            if judge in self._reasoners:
                reasons = labels.filter(judge=judge).select(*key, pl.col("reasoning").alias(f"reasoning_{side}"))
                items = items.join(reasons, on=key, how="left", nulls_equal=True, maintain_order="left")
        return items

    @property
    def _reasoners(self) -> list[str]:
        labels = self._collection.labels
        return judge_names(labels.filter(pl.col("reasoning") != "")) if "reasoning" in labels else []

    @property
    def figure(self) -> go.Figure:
        a = self.chosen["rows"]
        b = self.chosen["columns"]
        scales = self._collection.scales
        scale = scales.get(a) if scales.get(a) == scales.get(b) else None
        return plot.confusion(confusion(self._collection.labels, a, b), shares=self.chosen["shares"], scale=scale)

    def _in_cells(self, judge: str) -> tuple[pl.DataFrame, bool]:
        """A judge's labels with the grades as the matrix shows them, and whether those were rounded."""
        return round_many_grades(self._collection.labels.filter(judge=judge), "grade")

    def _items(self) -> pl.DataFrame:
        labels = self._collection.labels
        judges = (self.chosen["rows"], self.chosen["columns"])
        items = paired_grades(labels, *judges)
        for judge, grade in zip(judges, self.chosen["cell"].split(), strict=False):
            cell_labels = self._in_cells(judge)[0].filter(grade=float(grade))
            items = items.join(cell_labels, on=item_key(labels), how="semi", nulls_equal=True, maintain_order="left")
        return items

    def _take(self, name: str, value: Any) -> None:
        if name == "rejudge":
            self._rejudge(value.strip())
            return
        super()._take(name, value)
        if name != "shares":
            self.children = [self._screen]

    def _rejudge(self, annotator: str) -> None:
        """Put the grading widget in place of the passages, whose list shows every grade."""
        from workbench.widgets.rejudging.session import rejudge

        if not annotator:
            raise InputError("Type your name first. Your grades go by it.")
        if len(self.children) == 1:  # A double click asks twice.
            items = mark_chosen(self._items().drop("grade_a", "grade_b"))
            collection = self._collection
            labels = self._whole.labels.filter(self.chosen["criterion"] == CRITERION)
            card = rejudge(self._whole, items, annotator=annotator, criteria=collection.criteria, labels=labels)
            self.children = [self._screen, card]
            self.chosen["annotator"] = annotator

    def _draw(self) -> dict[str, str]:
        a = self.chosen["rows"]
        b = self.chosen["columns"]
        judges = self._whole.judges
        controls = (
            self._criterion_menu() + HTML.menu("Rows", "rows", judges, a) + HTML.menu("Columns", "columns", judges, b)
        )
        parts = {"controls": controls + HTML.check("Row shares", "shares", self.chosen["shares"]), "matrix": ""}
        counts, titles = self._count(a, b) if {a, b} <= set(self._collection.judges) else (pl.DataFrame(), [])
        if counts.is_empty():
            return parts | {"passages": HTML.sentences([f"No item has labels from both {a} and {b}."])}
        return parts | {"matrix": self._matrix(counts, titles, a, b), "passages": self._passages(a, b)}

    def _count(self, a: str, b: str) -> tuple[pl.DataFrame, list[str]]:
        """The confusion matrix, and the titles of its rows and its columns."""
        by_judge = {judge: self._in_cells(judge) for judge in (a, b)}
        counts = confusion(pl.concat(labels for labels, _ in by_judge.values()), a, b)
        # A grade that neither gave is left out: a scale such as 0-100 would not fit.
        nonempty = counts.filter(pl.col("count") > 0)
        used_grades = list({*nonempty["grade_a"], *nonempty["grade_b"]})
        titles = [f"{judge} (rounded)" if by_judge[judge][1] else judge for judge in (a, b)]
        return counts.filter(pl.col("grade_a").is_in(used_grades), pl.col("grade_b").is_in(used_grades)), titles

    def _matrix(self, counts: pl.DataFrame, titles: list[str], a: str, b: str) -> str:
        scales = self._collection.scales
        rows = []
        max_count = max(counts["count"])
        for (x,), row in counts.group_by("grade_a", maintain_order=True):
            cells = []
            for y, n, share in row.select("grade_b", "count", pl.col("share").fill_null(0)).rows():
                text, darkness = (
                    (f"{share:.0%}", share) if self.chosen["shares"] else (f"{n:,}", (n / max_count) ** 0.5)
                )
                colour, ink = shade(darkness)
                value = f"{x} {y}"
                cells.append(
                    {"value": value, "text": text, "shade": colour, "ink": ink, "chosen": value == self.chosen["cell"]}
                )
            rows.append((grade_name(x, scales.get(a)), cells))
        columns = [grade_name(y, scales.get(b)) for y in distinct_values(counts, "grade_b")]
        return HTML.matrix(*titles, columns, rows)

    def _passages(self, a: str, b: str) -> str:
        if not self.chosen["cell"]:
            reasons = f" There is reasoning from {listing(self._reasoners, 3)}." if self._reasoners else ""
            return HTML.sentences([f"Click a cell to read its {item_noun(self._collection)}s.{reasons}"])
        items = self._items()
        scales = self._collection.scales
        x, y = (grade_name(float(g), scales.get(j)) for g, j in zip(self.chosen["cell"].split(), (a, b), strict=True))
        title = f"{count(items.height, item_noun(self._collection))} graded {x} by {a} and {y} by {b}"
        if items.is_empty():
            return HTML.heading(title)
        if len(self.children) > 1:  # The grading widget is open.
            return HTML.heading(title) + HTML.button("Back to the list", "page", self.chosen["page"])
        page = Page.of(items, self.chosen["page"])
        return HTML.heading(title, page, self.chosen["annotator"]) + passage_list(self._collection, page.rows, [a, b])
