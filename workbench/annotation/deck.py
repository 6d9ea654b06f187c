"""The queue as cards: each item's texts, and what the other judges said of it."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from workbench.annotation.ledger import key_schema
from workbench.collection import loading
from workbench.collection.loading import Collection
from workbench.frames import KEY_COLUMNS, PAIR, Scale, item_key
from workbench.messages import InputError, choose, count, listing, note
from workbench.reading.formats.annotation_log import Key

# Only columns with these names are shown unasked: any other might give a judge's grade away.
_TEXT = re.compile(r"(query|question|context|passage|answer|reference)(_[ab])?(_\d+)?")
_ASKING = re.compile(r"(query|question)(_\d+)?")


def with_texts(
    items: pl.DataFrame, collection: Collection, show: Sequence[str] | None
) -> tuple[pl.DataFrame, list[str]]:
    """The items that have something to read, and the columns to show. Their own texts come first."""
    fields = _usual_fields(items) if show is None else list(show)
    wanted = [text for key, text in zip(PAIR, ("query", "passage"), strict=True) if text in fields and key in items]
    items = loading.with_texts(collection, items, wanted)
    if not fields or (show is None and not set(fields) <= set(items.columns)):
        raise InputError(f"Name the columns to read with show=[...]. The items have {listing(items.columns, 12)}.")
    for name in fields:
        if items.schema[choose(name, items.columns, "column")].is_nested():
            raise InputError(f"The column {name} holds lists or structs. Give each text a column of its own.")
    for text in wanted:
        if (missing := items[text].null_count()) == items.height:
            raise InputError(
                f"{collection.name} has no {text} text for these {count(missing, 'item')}, so there is "
                f"nothing to read. Add a file of texts to the collection, or a `{text}` column to the items."
            )
        if missing:
            note(f"Left out of the queue, for want of {text} text: {count(missing, 'item')}.")
            items = items.drop_nulls(text)
    return items, fields


def _usual_fields(items: pl.DataFrame) -> list[str]:
    """A question, then the other texts in the frame's order. The query and the passage fill any gap."""
    own = [name for name in items.columns if _TEXT.fullmatch(name)]
    question = next(filter(_ASKING.fullmatch, own), "query")
    rest = [name for name in own if name != question]
    return [question, *rest, *(["passage"] if all(map(_ASKING.fullmatch, rest)) else [])]


def describe_field(name: str) -> dict[str, Any]:
    """How a column is shown: as the question or as text to judge, alone or beside its rival."""
    return {
        "title": re.sub(r"\b[ab]\b", lambda side: side[0].upper(), name.replace("_", " ").capitalize()),
        "asks": bool(_ASKING.fullmatch(name)),
        "half": bool(re.search(r"_[ab](_\d+)?$", name)),
    }


class Deck:
    """The items stay in their frames. Only those that the browser asks for become Python objects."""

    def __init__(
        self,
        items: pl.DataFrame,
        fields: list[str],
        others: pl.DataFrame,
        scales: Mapping[str, Scale],
        queries: pl.DataFrame | None = None,
    ) -> None:
        self._topics = {} if queries is None else _statements(queries)
        self.fields, self.key, self._scales = fields, item_key(items), scales
        words = [pl.col(name) if name in others.columns else None for name in ("reasoning", "note")]
        said = others.select("judge", "grade", said=pl.coalesce(*words, pl.lit(None)).cast(pl.String))
        self._verdicts = _full_key(others).hstack(said)
        self._texts, self._others = pl.DataFrame(), pl.DataFrame()
        self.keys: list[Key] = []
        self.places: dict[Key, int] = {}
        self.extend(items)

    def extend(self, items: pl.DataFrame) -> None:
        """Add new items, with their texts, at the end."""
        keys, start = _full_key(items), len(self.keys)
        texts = items.select(pl.col(name).cast(pl.String).alias(str(i)) for i, name in enumerate(self.fields))
        others = (
            keys.with_row_index("place", start)
            .join(self._verdicts, on=KEY_COLUMNS, nulls_equal=True, maintain_order="left_right")
            .select("place", "judge", "grade", "said")
        )
        self._texts, self._others = self._texts.vstack(texts), self._others.vstack(others).rechunk()
        self.keys += keys.rows()
        self.places |= {key: place for place, key in enumerate(self.keys[start:], start)}

    def texts(self, place: int) -> tuple[str | None, ...]:
        return self._texts.row(place)

    def topic(self, place: int) -> list[tuple[str, str]]:
        """The description and the narrative of the item's topic, where it has them, each with its title."""
        return self._topics.get(self.keys[place][0], [])

    def ids(self, place: int, *, blind: bool) -> list[str]:
        """The item's key in words. An answer's id names the system that wrote it, so that waits too."""
        query_id, doc_id, turn, *systems = self.keys[place]
        if blind:
            answers = any(systems) or any(name.startswith("answer") for name in self.fields)
            doc_id, systems = doc_id if "passage" in self.fields and not answers else None, []
        return [part for part in (query_id, doc_id, f"turn {turn}" if turn else None, *systems) if part]

    def others(self, place: int) -> list[dict[str, Any]]:
        """Each other judge's grade of the item, with its name on that judge's scale and any reasoning."""
        places = self._others["place"]
        start, end = places.search_sorted(place, "left"), places.search_sorted(place, "right")
        return [
            self.verdict(judge, grade) | {"said": said}
            for _, judge, grade, said in self._others.slice(start, end - start).iter_rows()
        ]

    def verdict(self, judge: str, grade: float) -> dict[str, Any]:
        scale = self._scales.get(judge)
        name = scale.name(grade) if scale and scale.names and grade in scale.values else ""
        number = f"{grade:g}" if scale is None or scale.ordered or not name else ""
        return {"judge": judge, "grade": grade, "number": number, "name": name, "scale": scale and str(scale)}


def _statements(queries: pl.DataFrame) -> dict[str, list[tuple[str, str]]]:
    found: dict[str, list[tuple[str, str]]] = {}
    for name in ("description", "narrative"):
        if name in queries.columns:
            for query_id, text in queries.select("query_id", name).drop_nulls().iter_rows():
                found.setdefault(query_id, []).append((name.capitalize(), text))
    return found


def _full_key(frame: pl.DataFrame) -> pl.DataFrame:
    lacking = [pl.lit(None).alias(column) for column in KEY_COLUMNS if column not in frame.columns]
    return frame.with_columns(lacking).select(KEY_COLUMNS).cast(pl.Schema(key_schema(list(KEY_COLUMNS))))
