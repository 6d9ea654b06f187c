"""One person's grades of a queue: which of them stand, and giving, noting and undoing one."""

from datetime import UTC, datetime

import polars as pl

from workbench.annotation.design import Design
from workbench.annotation.log import AnnotationLog, append
from workbench.annotation.queues import join
from workbench.annotation.rubric import with_criteria
from workbench.collection.criteria import NO_CRITERION
from workbench.frames import Criterion, Rubric
from workbench.items import PICKING, answer_key, hash_texts, is_outdated
from workbench.messages import InputError, printable
from workbench.reading.formats.annotation_log import KEY, Key, Record, current_state, full_key


class Queue:
    """The labels that are to be given, each at its place. Those of one answer or passage follow each other on a card.

    The items stay in their frame. Only those that are asked for become Python objects.
    """

    def __init__(self, items: pl.DataFrame, shown: list[str], rubric: Rubric, *, has_own_texts: bool) -> None:
        self.shown = shown
        self.rubric = rubric
        self._hashed = shown if has_own_texts else []
        self.items = items
        self.ask_for(with_criteria(items, rubric))

    def ask_for(self, labels: pl.DataFrame) -> None:
        """Queue just these labels of the items, in their order."""
        rows = join(full_key(labels), full_key(self.items).drop("criterion").with_row_index("row"))
        card = answer_key(rows)
        self.labels = rows.with_row_index().with_columns(
            start=pl.min("index").over(card), end=pl.max("index").over(card) + 1
        )
        """For each place, the label's key, its item's `row`, and the `start` and `end` of its card."""
        self.keys: list[Key] = rows.drop("row").rows()
        self.places = {key: place for place, key in enumerate(self.keys)}

    def extend(self, items: pl.DataFrame) -> None:
        self.items = pl.concat([self.items, items], how="diagonal")
        self.ask_for(with_criteria(self.items, self.rubric))

    def item(self, place: int) -> Record:
        return self.items.row(self.labels[place, "row"], named=True)

    def card(self, place: int) -> range:
        """The places that are on one card with this one."""
        return range(*self.labels.row(place)[-2:])

    def criterion(self, key: Key) -> Criterion:
        return self.rubric[key[-1] or NO_CRITERION]

    def provenance(self, place: int) -> Record:
        """What a label records of its item: how it was picked, its system, and a hash of the texts that were read."""
        item = self.item(place)
        text_hash = hash_texts(self.items[self.labels[place, "row"]], self._hashed)
        return {name: item.get(name) for name in ("system", *PICKING)} | {"text_hash": text_hash[0]}


class Gradebook:
    """In a campaign, only that campaign's lines count. Outside one, all do."""

    def __init__(self, log: AnnotationLog, queue: Queue, campaign: Design | None = None) -> None:
        self.log = log
        self.queue = queue
        self._campaign = campaign
        self._tag = campaign.name if campaign else None

    def counts(self, line: Record) -> bool:
        return self._campaign is None or self._campaign.owns(line)

    def state(self, key: Key) -> Record:
        """What stands of a label in the queue. It is empty if there is nothing, or if its item's texts have changed."""
        state = current_state(list(filter(self.counts, self.log.histories.get(key, ()))))
        return state if self._is_current(key, state) else {}

    def _is_current(self, key: Key, line: Record) -> bool:
        return not (line.get("text_hash") and is_outdated(line["text_hash"], self.queue.item(self.queue.places[key])))

    def undoable(self, key: Key) -> list[Record]:
        """The grades of a label that can be taken back here, oldest first."""
        grades: list[Record] = []
        for line in self.log.histories.get(key, ()):
            if line.get("campaign") == self._tag and line.get("action") != "note":
                grades = grades[:-1] if line.get("action") == "undo" else [*grades, line]
        return [line for line in grades if self._is_current(key, line)]

    def may_have_seen_others(self, key: Key) -> bool:
        """Outside a campaign, a card shows the other judges' grades once it is graded. Within one, it never does."""
        if campaign := self._campaign:
            outside = (line for line in self.log.histories.get(key, ()) if not line.get("campaign"))
            return any(line["time"] > campaign.created and not campaign.owns(line) for line in outside)
        card = (self.queue.keys[place] for place in self.queue.card(self.queue.places[key]))
        return all(
            any(
                line["grade"] is not None and self._is_current(card_key, line)
                for line in self.log.histories.get(card_key, ())
            )
            for card_key in card
        )

    def grade(self, key: Key, grade: float, **details: object) -> None:
        """`details` are further fields of the line, such as `blind` and `seconds`."""
        self.log.require_scales(self.queue.rubric)
        if grade not in (scale := self.queue.criterion(key).scale).values:
            raise InputError(f"{grade:g} is not on the scale {scale}")
        # Rounding may have left -0.0.
        self._append(key, "grade", self.queue.provenance(self.queue.places[key]) | details | {"grade": grade + 0.0})

    def undo(self, key: Key) -> None:
        """Go back to the grade before, or to none. A note stays."""
        earlier = [{}, *self.undoable(key)[:-1]][-1]
        self._append(key, "undo", earlier | {"note": self.state(key).get("note")})

    def note(self, key: Key, text: str) -> None:
        self._append(key, "note", self.state(key) | {"note": printable(text).strip() or None})

    def _append(self, key: Key, action: str, state: Record) -> None:
        # The latest line wins, so never stamp this one earlier than the lines before it, even if the clock is behind.
        time = max([now(), *(line["time"] for line in self.log.histories.get(key, ()))])
        criterion = self.queue.criterion(key)
        line = {"note": self.state(key).get("note"), **state, **dict(zip(KEY, key, strict=True))}
        line |= {"scale": str(criterion.scale), "relevant_from": criterion.relevant_from, "campaign": self._tag}
        append(self.log.path, line | {"judge": self.log.annotator, "action": action, "time": time})


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")
