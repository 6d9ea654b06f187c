"""The kernel's half of the widget: it answers the browser's messages, and writes before it answers.

The browser moves on at once, from cards fetched ahead, and names the item in each message. So a grade lands
on the item that was on screen however slow the kernel is. Writes are numbered within a stream. They are taken
in order and only once, and the first that fails ends its stream, so that none behind it is taken.

A place in the queue is one label to give. With criteria or parts, a card has several.
"""

import os
import shutil
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import anywidget
import polars as pl
import traitlets

from workbench.analysis.agreement.pairs import agreement
from workbench.annotation.gradebook import Gradebook
from workbench.annotation.queues import drop_empty, join
from workbench.annotation.rubric import with_names
from workbench.collection.criteria import CRITERION
from workbench.collection.loading import Collection
from workbench.collection.texts import PASSAGE, as_plain
from workbench.frames import Scale, distinct_values
from workbench.items import drop_outdated
from workbench.messages import InputError, collect_notes, count, note
from workbench.reading.formats.annotation_log import KEY, Key, Record, by_time, full_key
from workbench.widgets.rejudging.keys import describe_grade, grade_keys

Message = dict[str, Any]

_TOPIC_FIELDS = ("description", "narrative")


def read_static(*names: str | Path) -> str:
    """anywidget loads one module, so scripts are joined, each after those that it uses."""
    return "\n".join((Path(__file__).parent / "static" / name).read_text(encoding="utf-8") for name in names)


class RejudgeWidget(anywidget.AnyWidget):
    """What `wb.rejudge` returns. `path` is the log, and `items` the queue, in order."""

    _esm = read_static("marks.js", "link.js", "session.js", "view.js", "keyboard.js", "main.js")
    _css = read_static("widget.css")
    _setup = traitlets.Dict().tag(sync=True)

    def __init__(self, book: Gradebook, collection: Collection, others: pl.DataFrame, title: str, **setup: Any) -> None:
        """`setup` has `blind`, `adjudicate`, and whatever else the browser is to know."""
        self.path = book.log.path
        self._ledger = book
        self._deck = book.queue
        self._collection = collection
        self._others = others
        self._blind = setup["blind"]
        self._adjudicate = setup["adjudicate"]
        self._streams: dict[str, int] = {}
        self._failures: dict[str, str] = {}
        self._unsent: dict[str, set[Key]] = {}
        self._more: Callable[[], pl.DataFrame] | None = None
        self._changed: Callable[[], None] | None = None
        # A kernel may take widget messages on more than one thread.
        self._turn = threading.RLock()
        self._find_verdicts()
        starts = distinct_values(self._deck.labels, "start")
        setup |= {
            "title": f"{collection.name} · {title}",
            "annotator": book.log.annotator,
            "file": "/".join(self.path.parts[-3:]),
            "total": len(self._deck.keys),
            "starts": starts if len(starts) < len(self._deck.keys) else None,
            "fields": self._deck.shown,
            "criteria": {
                name: {
                    "scale": str(criterion.scale),
                    "guidelines": criterion.guidelines,
                    "grades": grade_keys(criterion.scale),
                }
                for name, criterion in self._deck.rubric.items()
            },
            "notes": list(map(self._shorten, book.log.notes)),
        }
        super().__init__(_setup=setup)
        self.on_msg(self._receive)
        earlier = (book.state(self._deck.keys[place]) for place in self._places(book.log.histories) if self._adjudicate)
        if replaced := sum(state.get("grade") is not None and not self._is_done(state) for state in earlier):
            note(
                f"{book.log.annotator} has already given {count(replaced, 'grade')} of these, and final grades will "
                "take their place. To keep both, adjudicate under another name."
            )

    @property
    def items(self) -> pl.DataFrame:
        return self._deck.items

    def __repr__(self) -> str:
        return f"Rejudging {self.items.height:,} items into {self._setup['file']}. Run the cell to grade them."

    def follow(self, more: Callable[[], pl.DataFrame], changed: Callable[[], None], title: str) -> None:
        """Let the queue grow. `more` gives new items, with their texts and picking, when the browser nears the end.

        `changed` is told when the log changes. Both run while the browser waits, so they must return at once.
        """
        self._more = more
        self._changed = changed
        self._setup = self._setup | {"grows": True, "title": title}

    def labels(self) -> pl.DataFrame:
        """The annotator's current grades on the queue's criteria, in the order of the log. Any thread may ask."""
        with self._turn:
            labels = self._ledger.log.labels(self._ledger.counts).filter(CRITERION.is_in(list(self._deck.rubric)))
        return drop_outdated(drop_outdated(labels, self._collection.items), self.items)

    def fill_page(self, notes: list[str]) -> None:
        """Be the whole page: take every key, and show the notes that a notebook would have printed."""
        self._setup = self._setup | {"alone": True, "notes": [self._shorten(text) for text in notes]}

    def _shorten(self, text: str) -> str:
        return text.replace(str(self.path), self.path.name)

    def _find_verdicts(self) -> None:
        """For each place, a list of the other judges' labels."""
        verdicts = self._others.select(verdict=pl.struct("^(judge|grade|scale|reasoning|note)$"))
        lists = full_key(self._others).hstack(verdicts).group_by(*KEY).agg("verdict")
        self._verdicts = join(self._deck.labels, lists, "left").select("verdict")

    def _receive(self, _: object, message: Message, __: object) -> None:
        if isinstance(message, dict) and "view" in message:
            with self._turn, collect_notes() as notes:
                reply = self._answer(message)
            about_log = [self._shorten(text) for text in notes if str(self.path) in text]
            self.send(reply | {"view": message["view"], "notes": about_log})

    def _answer(self, message: Message) -> Message:
        if message["type"] == "write":
            reply = self._write(message)
        elif message["type"] == "fetch":
            reply = {"type": "cards", "cards": [self._card(place) for place in message["places"]]}
        elif message["type"] == "more":
            reply = self._grow(message["total"])
        elif message["type"] == "kappa":
            reply = {"type": "kappa", "rows": self._kappa()}
        else:
            reply = self._open(message["view"])
        changed_keys = self._unsent.get(message["view"], set())
        self._unsent[message["view"]] = set()
        # One grade may finish a card, and so bring out the other judges' grades on all its rows.
        places = {row for place in self._places(changed_keys) for row in self._deck.card(place)}
        return reply | {"states": list(map(self._state, places)), "total": len(self._deck.keys)}

    def _grow(self, known_total: int) -> Message:
        """Add items, unless the queue has grown since the browser last heard of it."""
        if self._more and known_total == len(self._deck.keys):
            self._deck.extend(self._more())
            self._find_verdicts()
        return {"type": "grown"}

    def _open(self, view: str) -> Message:
        self._unsent.setdefault(view, set())
        try:
            self._refresh()
            problem = _foresee_problem(self.path)
        except (OSError, InputError) as error:
            problem = _describe_error(error)
        done = [place for place in self._places(self._ledger.log.histories) if self._is_done(self._standing(place))]
        return {"type": "opened", "problem": problem, "done": done, "undoable": self._undoable()}

    def _write(self, message: Message) -> Message:
        stream = message["stream"]
        number = message["number"]
        clash = None
        if stream not in self._failures and number == self._streams.get(stream, 0) + 1:
            try:
                self._refresh()
                unseen = self._unseen_grade(message)
                self._apply(message)
                self._streams[stream] = number
                clash = unseen
                self._refresh()
            except (OSError, InputError) as error:
                self._failures[stream] = _describe_error(error)
        reply = {"type": "written", "stream": stream, "upto": self._streams.get(stream, 0), "clash": clash}
        if stream in self._failures:
            reply |= {"problem": self._failures[stream], "undoable": self._undoable()}
        self._unsent.setdefault(message["view"], set()).add(self._deck.keys[message["place"]])
        return reply

    def _unseen_grade(self, message: Message) -> Message | None:
        """The grade that this one replaces, if another tab gave it after this one had turned to the item."""
        state = self._standing(message["place"])
        if "seen" not in message or not self._is_done(state) or state["grade"] == message["seen"]:
            return None
        return {"place": message["place"], "earlier": state["grade"], "grade": message["grade"]}

    def _apply(self, message: Message) -> None:
        key = self._deck.keys[message["place"]]
        if message["action"] == "undo":
            self._ledger.undo(key)
        elif message["action"] == "note":
            self._ledger.note(key, message["note"])
        else:
            self._ledger.grade(
                key,
                message["grade"],
                blind=self._blind and not self._ledger.may_have_seen_others(key),
                adjudicated=self._adjudicate,
                seconds=round(message["seconds"], 3),
            )

    def _refresh(self) -> None:
        changed = self._ledger.log.refresh()
        for unsent_keys in self._unsent.values():
            unsent_keys |= changed
        if changed and self._changed:
            self._changed()

    def _places(self, keys: Iterable[Key]) -> list[int]:
        return [self._deck.places[key] for key in keys if key in self._deck.places]

    def _standing(self, place: int) -> Record:
        return self._ledger.state(self._deck.keys[place])

    def _is_done(self, state: Record) -> bool:
        """In adjudication, only a final grade finishes a label."""
        return state.get("grade") is not None and (not self._adjudicate or bool(state.get("adjudicated")))

    def _undoable(self) -> list[int]:
        places = self._places(self._ledger.log.histories)
        lines = [(line, place) for place in places for line in self._ledger.undoable(self._deck.keys[place])]
        return [place for line, place in sorted(lines, key=lambda pair: by_time(pair[0])) if self._is_done(line)]

    def _card(self, place: int) -> Message:
        """A row of a card. A text that is the same as in the first row is not sent again, and True is sent instead."""
        start = self._deck.card(place)[0]
        item = self._deck.item(place)
        sent = self._deck.item(start).items() if start < place else ()
        return self._state(place) | {
            "texts": [(name, item[name]) in sent or as_plain(item[name]) for name in self._deck.shown],
            "topic": [(name.capitalize(), item[name]) for name in _TOPIC_FIELDS if item.get(name)],
            "part": item.get("part"),
            "criterion": self._deck.keys[place][-1] or "",
        }

    def _state(self, place: int) -> Message:
        """What may change about a label. While its card is blind, the browser is not even sent the other grades."""
        key = self._deck.keys[place]
        state = self._standing(place)
        is_done = self._is_done(state)
        others = None
        if not self._blind or all(self._is_done(self._standing(row)) for row in self._deck.card(place)):
            earlier_grade = [state] if state.get("grade") is not None and not is_done else []
            others = [self._describe(key, label) for label in (self._verdicts.row(place)[0] or []) + earlier_grade]
        query_id, doc_id, turn, *systems = key[:5]
        # An answer's id names the system that wrote it.
        if others is None:
            is_passage = {*self._deck.shown} == {*PASSAGE} and "system" not in self.items and not any(systems)
            doc_id = doc_id if is_passage else None
            systems = []
        return {
            "place": place,
            "ids": [part for part in (query_id, doc_id, turn and f"turn {turn}", *systems) if part],
            "grade": state["grade"] if is_done else None,
            "note": state.get("note"),
            "others": others,
        }

    def _describe(self, key: Key, label: Record) -> Message:
        """A judge's grade, with its name on that judge's scale and any reasoning."""
        judge = label["judge"]
        scale = label.get("scale")
        declared = self._collection.scales.get(judge), self._deck.criterion(key).scale
        description = describe_grade(label["grade"], scale and with_names(Scale.parse(scale), *declared))
        return description | {"judge": judge, "scale": scale, "said": label.get("reasoning") or label.get("note")}

    def _kappa(self) -> list[Message]:
        """The annotator's agreement with each other judge, for the pool, or the reason why there is no such figure."""
        labels = pl.concat([self.labels(), self._others], how="diagonal_relaxed")
        try:
            table = agreement(labels, against=self._ledger.log.annotator, resamples=0)
        except InputError:
            return []
        reason = pl.when(pl.col("kappa").is_null()).then("note")
        rows = table.filter(pl.col("n") > 0).select("n", "kappa", "^criterion$", reason, judge="judge_b")
        return drop_empty(rows, ["note"]).to_dicts()


def _describe_error(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)


def _foresee_problem(path: Path) -> str | None:
    """Why a write is likely to fail, so that it is said before the first grade."""
    nearest = next(entry for entry in (path, *path.parents) if entry.exists())
    if nearest != path and not nearest.is_dir():
        return f"{nearest.name} is a file, not a folder"
    if not os.access(nearest, os.W_OK):
        return f"{nearest.name} is read-only"
    usage = shutil.disk_usage(nearest)
    return "the disk is full" if usage.total and not usage.free else None
