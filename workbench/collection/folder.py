"""Reading all the files of a collection, whatever each turns out to hold."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from workbench.collection.settings import Settings
from workbench.frames import PAIR, PASSAGES, QUERIES, RUNS, item_key
from workbench.messages import InputError, held_notes, listing, note
from workbench.project import ANNOTATIONS
from workbench.reading import streaming
from workbench.reading.asking import in_settings, options
from workbench.reading.detect import open_table
from workbench.reading.grade_columns import free_columns, named_like_grades
from workbench.reading.label_table import holds_preferences, label_rows
from workbench.reading.labels import TableRows, combine, name_judges
from workbench.reading.preferences import combine_preferences, preference_rows
from workbench.reading.runs import LARGE_FILE, combine_runs, ranked_rows, score_columns
from workbench.reading.table import Table
from workbench.reading.texts import has_other_texts, holds_texts, item_rows, named_for, text_rows


@dataclass
class Deferred:
    """A frame that `read` gives: whole, or only the rows with some document ids."""

    read: Callable[[pl.Series | None], pl.DataFrame]
    kept: pl.DataFrame | None = None
    is_whole: bool = False
    _kept_ids: set[str] = field(default_factory=set)

    def whole(self) -> pl.DataFrame:
        if self.kept is None or not self.is_whole:
            self.kept = self.read(None)
            self.is_whole = True
        return self.kept

    def rows_including(self, ids: pl.Series, likely: Iterable[pl.Series]) -> pl.DataFrame:
        """Rows that include `ids`. Reading is slow, so it also keeps those that are `likely` to be asked for."""
        if self.kept is None or not (self.is_whole or self._kept_ids.issuperset(ids)):
            wanted = self._kept_ids.union(ids, *(likely_ids.unique() for likely_ids in likely))
            self.kept = self.read(pl.Series(list(wanted), dtype=pl.String))
            self._kept_ids = wanted
        return self.kept


class DeferredField:
    """A field of a dataclass that gives a frame, and takes a frame or a `Deferred`. That is kept as `_NAME`."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = f"_{name}"

    def __get__(self, instance: Any, owner: Any = None) -> pl.DataFrame:
        # On the class this raises AttributeError, which tells a dataclass that the field has no default.
        return getattr(instance, self._name).whole()

    def __set__(self, instance: Any, given: pl.DataFrame | Deferred) -> None:
        vars(instance)[self._name] = given if isinstance(given, Deferred) else Deferred(lambda _: given, given, True)


NO_ITEMS = pl.DataFrame(schema={"query_id": str})
FILES = {"file": str, "kind": str, "format": str, "rows": int, "detail": str}
PEOPLE_FOLDERS = (ANNOTATIONS, "human")
_BEIR = "query-id corpus-id score"


def _ask_kind(table: Table, question: str, *kinds: str) -> InputError:
    return table.error(question, **{kind: in_settings("files", "kind", kind) for kind in kinds})


def labels_or_runs(table: Table) -> str:
    """What a table of numbers holds. The settings decide, then its folder, then its header; else we ask."""
    folders = Path(table.source).parts[:-1]
    declared_roles = table.columns.keys()
    if declared_roles & {"score", "rank"} or ("runs" in folders and "grade" not in declared_roles):
        return "runs"
    if "grade" in declared_roles or {"llm", *PEOPLE_FOLDERS}.intersection(folders) or " ".join(table.header) == _BEIR:
        return "labels"
    if not table.fixed:
        scores = score_columns(table)
        unclaimed = free_columns(table)
        is_graded = {*named_like_grades(unclaimed)} - {*scores} or table.has("reasoning") or table.named("judge")
        if is_graded or not table.has("doc_id") or ({*unclaimed} - {*scores} and not scores):
            return "labels"
        if table.has("rank") or (table.has("system") and not table.has("judge")):
            return "runs"
    raise _ask_kind(table, "does this hold labels, or a run? In llm/ or runs/, its folder would say.", "labels", "run")


def text_kind(table: Table, pairs: pl.DataFrame) -> str:
    """`queries`, `passages` or `items`. The header tells; else the file's name; else whose ids in `pairs` these are."""
    if table.has("doc_id") and not table.has("query_id", "query"):
        return "passages"
    if table.has("doc_id", "system", "version", "part", "answer", "system_a"):
        return "items"
    if table.has("query_id", "query", "narrative"):
        return "queries" if named_for(table) or not has_other_texts(table) else "items"
    if kind := named_for(table):
        return kind
    queries, docs = (table.ids(table.find("id") or 0).is_in(ids.implode()).sum() for ids in pairs.drop_nulls())
    if queries != docs:
        return "queries" if queries > docs else "passages"
    if not any(table.header):
        raise _ask_kind(
            table, "there is no header. If these are texts with ids, which are they?", "queries", "passages"
        )
    return "items"


class Folder:
    """Reads every file, and keeps track of what became of each."""

    def __init__(self, paths: dict[str, Path], settings: Settings) -> None:
        self._paths = paths
        self._settings = settings
        self._encoding = options.get().encoding
        self._tables: dict[str, list[Table]] = defaultdict(list)
        self._outcomes: dict[str, tuple[Any, ...]] = {}
        """The kind, format, rows and detail of each file."""
        self._deferred: set[str] = set()
        """The files of which only the first rows have been read."""
        pairs = pl.DataFrame(schema=dict.fromkeys(PAIR, str))
        for relative_path in paths:
            with self._reading(relative_path):
                if not self._defer(relative_path, pairs):
                    table = self._open(relative_path)
                    self._keep(table, self._kind(table))
        self.runs, self.passages = Deferred(self._read_runs), Deferred(self._read_passages)
        labels = name_judges(self._read("labels", lambda table: label_rows(table, settings.scales)))
        frames_with_ids = [rows for _, rows in labels] or [self.runs.whole()]
        pairs = pl.concat([pairs, *(rows.select("query_id", "^doc_id$") for rows in frames_with_ids)], how="diagonal")
        for table in self._tables.pop("texts", []):
            with self._reading(table.source):
                self._keep(table, text_kind(table, pairs))
        self.preferences = combine_preferences(self._read("preferences", preference_rows))
        # Answers may also stand beside their grades.
        graded = [t for t, rows in labels if t.has("answer", "passage") and ("system" in rows or "doc_id" not in rows)]
        items = self._read("items", item_rows) or [(table, item_rows(table, only_texts=True)) for table in graded]
        self.items = self._combine(items, _stack_items)
        queries = [rows for _, rows in self._read("queries", lambda table: text_rows(table, "queries"))]
        topics = pl.concat([QUERIES.to_frame(), *queries, *_questions(items)], how="diagonal")

        def find_topics() -> pl.DataFrame | None:
            return None if pairs["query_id"].count() else self.runs.whole()

        with settings.reading(ANNOTATIONS):
            scales = settings.scales
            rule = settings.duplicates
            self.labels = self._combine(
                labels, lambda table_rows: combine(table_rows, scales, rule, find_topics, topics)
            )
        self.queries = self._with_labels_texts(_respell_topics(topics, set(pairs["query_id"].unique().drop_nulls())))
        del self._tables["labels"]
        for kind, deferred in (("runs", self.runs), ("passages", self.passages)):
            if self._deferred.isdisjoint(table.source for table in self._tables[kind]):
                deferred.whole()

    @contextmanager
    def _reading(self, relative_path: str) -> Iterator[None]:
        try:
            with self._settings.reading(relative_path, self._encoding):
                yield
        except InputError as error:
            self._leave_out(relative_path, error)

    def _leave_out(self, relative_path: str, error: InputError) -> None:
        message = str(error).replace(str(self._paths[relative_path]), relative_path)
        note(f"Left out {message}")
        self._outcomes[relative_path] = ("left out", None, None, message.removeprefix(relative_path).lstrip(":, "))

    def _open(self, relative_path: str) -> Table:
        return replace(
            open_table(self._paths[relative_path], self._settings.of_file("columns", relative_path)),
            source=relative_path,
        )

    def _kind(self, table: Table) -> str:
        if kind := self._settings.of_file("files", table.source).get("kind", table.kind):
            return "runs" if kind == "run" else kind
        if holds_preferences(table):
            return "preferences"
        return "texts" if holds_texts(table, self._settings.scales) else labels_or_runs(table)

    def _keep(self, table: Table, kind: str) -> None:
        self._tables[kind].append(table)
        size = (None, "read when first needed") if table.source in self._deferred else (table.cells.height, None)
        self._outcomes[table.source] = (kind, table.format, *size)

    def _defer(self, relative_path: str, no_pairs: pl.DataFrame) -> bool:
        """Postpone reading a large file whose first rows show that it holds runs or passages."""
        with suppress(streaming.StartOver, InputError):
            if streaming.is_larger(self._paths[relative_path], streaming.HEAD_BYTES):
                first = streaming.first_rows(
                    self._paths[relative_path], self._settings.of_file("columns", relative_path)
                )
                first.source = relative_path
                kind = self._kind(first)
                if (kind := text_kind(first, no_pairs) if kind == "texts" else kind) in {"runs", "passages"}:
                    self._deferred.add(relative_path)
                    self._keep(first, kind)
        return relative_path in self._deferred

    def _read(self, kind: str, rows_of: Callable[[Table], pl.DataFrame]) -> TableRows:
        table_rows = []
        for table in self._tables[kind]:
            with self._reading(table.source):
                table_rows.append((table, rows_of(table)))
        return table_rows

    def _whole(self, table: Table) -> Table:
        return self._open(table.source) if table.source in self._deferred else table

    def _combine(self, table_rows: TableRows, stack: Callable[[TableRows], pl.DataFrame]) -> pl.DataFrame:
        """Stack the rows of the files, leaving out any file that raises. A reader's message starts with its file."""
        try:
            with held_notes(InputError):
                return stack(table_rows)
        except InputError as error:
            for table, _ in table_rows:
                if str(error).startswith((f"{table.source}:", f"{table.source},")):
                    self._leave_out(table.source, error)
                    return self._combine([entry for entry in table_rows if entry[0] is not table], stack)
            raise

    def _read_runs(self, _: object) -> pl.DataFrame:
        table_rows = self._read("runs", lambda table: ranked_rows(self._whole(table), self._settings.duplicates))
        return self._combine(
            table_rows,
            lambda usable: combine_runs([(Path(table.source), rows) for table, rows in usable]).select(*RUNS),
        )

    def _read_passages(self, wanted: pl.Series | None) -> pl.DataFrame:
        is_wanted = pl.lit(True) if wanted is None else pl.col("doc_id").is_in(wanted.implode())

        def read(table: Table) -> pl.DataFrame:
            with suppress(streaming.StartOver):
                if table.source in self._deferred and streaming.is_larger(
                    path := self._paths[table.source], LARGE_FILE
                ):
                    batches = streaming.read_batches(path, table, lambda batch: text_rows(batch, "passages"))
                    return pl.concat(rows.filter(is_wanted) for rows in batches)
            return text_rows(self._whole(table), "passages").filter(is_wanted)

        frames = (rows for _, rows in self._read("passages", read))
        return self._with_labels_texts(pl.concat([PASSAGES.to_frame(), *frames]))

    def _with_labels_texts(self, texts: pl.DataFrame) -> pl.DataFrame:
        """Add the queries or passages that only the label files have, and keep each id once."""
        key, name = texts.columns[:2]
        combined = pl.concat([texts, self.labels.select(key, name)], how="diagonal") if name in self.labels else texts
        return combined.drop_nulls([key, name]).unique(key, keep="first", maintain_order=True)

    def files(self) -> pl.DataFrame:
        judges = dict(self.labels.group_by("source").agg(pl.col("judge").unique(maintain_order=True)).rows())
        rows = [
            (
                relative_path,
                *outcome,
                f"judges: {listing(judges[relative_path])}" if relative_path in judges else detail,
            )
            for relative_path, (*outcome, detail) in self._outcomes.items()
        ]
        return pl.DataFrame(rows, FILES, orient="row")


def _stack_items(table_rows: TableRows) -> pl.DataFrame:
    items = NO_ITEMS
    for table, rows in table_rows:
        combined = pl.concat([items, rows], how="diagonal_relaxed")
        items = combined.unique(item_key(combined), keep="first", maintain_order=True)
        if items.height < combined.n_unique():
            raise table.error("another table has other texts under these ids. Add a system column.")
    return items


def _questions(items: TableRows) -> Iterator[pl.DataFrame]:
    """The questions of the items, where an id has just one."""
    for table, rows in items:
        for name in table.candidates("query")[:1]:
            questions = rows.select("query_id", query=name).drop_nulls().unique(maintain_order=True)
            if questions.schema == QUERIES:
                yield questions.filter(pl.col("query_id").is_unique())


def _respell_topics(queries: pl.DataFrame, used: set[str]) -> pl.DataFrame:
    """TREC's early topics are numbered 051 where their qrels say 51. Such a topic goes by the id that is in use."""
    known = set(queries["query_id"])
    without_text = {topic.lstrip("0"): topic for topic in used - known}
    spellings = {topic: without_text.get(topic.lstrip("0"), topic) for topic in known - used}
    return queries.with_columns(pl.col("query_id").replace(spellings))
