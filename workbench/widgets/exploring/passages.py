"""Lists of passages or answers, with every judge's grade and reasoning."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl
import polars.selectors as cs

from workbench.collection.loading import Collection, with_texts
from workbench.frames import Scale, item_key, natural_order
from workbench.paper.figures.theme import INK, grade_colours
from workbench.widgets.exploring.view import HTML

_SHADES = grade_colours(7)
PAGE_SIZE = 25


@dataclass(frozen=True)
class Page:
    rows: pl.DataFrame
    number: int
    pages: int
    start: int
    total: int

    @classmethod
    def of(cls, frame: pl.DataFrame, number: int | str) -> "Page":
        pages = max(1, -(-frame.height // PAGE_SIZE))
        page_index = min(max(int(number), 0), pages - 1)
        return cls(
            frame.slice(page_index * PAGE_SIZE, PAGE_SIZE), page_index, pages, page_index * PAGE_SIZE, frame.height
        )


def passage_list(
    collection: Collection, items: pl.DataFrame, leading: Sequence[str], first: str = "query", alone: bool = False
) -> str:
    """The items as HTML.

    Each row has the column `first`, the `leading` judges' grades, and unless `alone` the other judges'.
    """
    key = [name for name in item_key(collection.labels) if name in items]
    labels = collection.labels.join(items, on=key, how="semi", nulls_equal=True)
    judges = list(dict.fromkeys([*leading, *([] if alone else labels["judge"])]))
    label_lookup = {(row["judge"], *(row[name] for name in key)): row for row in labels.to_dicts()}
    top_grades = dict(collection.labels.group_by("judge").agg(pl.max("grade")).rows())
    rows = with_texts(collection, items).with_columns(query=pl.coalesce("query", "query_id")).to_dicts()
    columns = collection.items.drop(*key, "system", "question", strict=False).select(cs.string() | cs.list()).columns
    for row in rows:
        item_labels = {judge: label_lookup.get((judge, *(row[name] for name in key)), {}) for judge in judges}
        row["first"] = row[first]
        row["texts"] = {name: row[name] for name in ["passage", *columns] if row[name] and row[name] != row["query"]}
        row["ids"] = [f"turn {row[name]}" if name == "turn" else row[name] for name in key[1:] if row[name]]
        row["marks"] = [
            grade_mark(item_labels[j].get("grade"), top_grades[j], collection.scales.get(j)) for j in judges
        ]
        row["reasons"] = [
            (j, label[text_column])
            for j, label in item_labels.items()
            for text_column in ("reasoning", "note")
            if label.get(text_column)
        ]
    return HTML.passages(rows, judges, first.replace("_", " ").capitalize(), item_noun(collection).capitalize())


def item_noun(collection: Collection) -> str:
    return "item" if collection.items.height else "passage"


def grade_mark(grade: float | None, top: float, scale: Scale | None = None) -> str:
    """A grade as HTML, darker towards the top of the scale, or towards `top` if there is no scale."""
    if grade is None:
        return HTML.grade_mark(None, "", "")
    top = max(top, *scale.values) if scale else top
    text = scale.name(grade) if scale and not scale.ordered else f"{grade:.3g}"
    return HTML.grade_mark(text, *shade(max(grade, 0) / top if top > 0 else 0))


def shade(share: float) -> tuple[str, str]:
    """A background colour for a share from 0 to 1, and a text colour that is readable on it."""
    step = round(6 * share)
    return _SHADES[step], "white" if step > 3 else INK


def topic_labels(collection: Collection) -> dict[str, str]:
    """Each labelled topic's id with its query, in order."""
    topics = collection.labels.select("query_id").unique().sort(natural_order("query_id"))
    named = topics.join(collection.queries, on="query_id", how="left", maintain_order="left")
    return {topic: f"{topic}: {query}" if query else topic for topic, query in named.select("query_id", "query").rows()}
