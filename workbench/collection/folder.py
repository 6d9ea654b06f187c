"""Reading all the files of a collection, whatever each turns out to hold."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import polars as pl

from workbench.collection.deferred import Deferred
from workbench.collection.settings import Settings
from workbench.frames import PAIR, PASSAGES, QUERIES, RUNS, item_key
from workbench.messages import InputError, listing, note
from workbench.project import ANNOTATIONS
from workbench.reading import streaming
from workbench.reading.asking import ask, in_settings, options
from workbench.reading.detect import open_table
from workbench.reading.formats.annotation_log import FORMAT as LOG
from workbench.reading.grade_columns import free_columns, named_like_grades
from workbench.reading.label_table import holds_preferences, label_rows
from workbench.reading.labels import Found, combine, name_judges
from workbench.reading.preferences import combine_preferences, preference_rows
from workbench.reading.run_table import score_columns
from workbench.reading.runs import LARGE_FILE, combine_runs, ranked_rows
from workbench.reading.table import Table
from workbench.reading.texts import holds_texts, item_rows, text_kind, text_rows

NO_ITEMS = pl.DataFrame(schema={"query_id": pl.String})
_NO_PAIRS = pl.DataFrame(schema=dict.fromkeys(PAIR, pl.String))


def kind_of(table: Table, criteria: list[str]) -> str:
    """`labels`, `runs`, `texts` or `preferences`. Where the structure leaves it open, the folder tells, or we ask."""
    if table.kind or holds_preferences(table):
        return table.kind or "preferences"
    if holds_texts(table, criteria):
        return "texts"
    folders, width = Path(table.source).parts[:-1], len(table.header)
    if table.columns.keys() & {"grade", "criteria"} or (
        any(table.header) and not table.has("doc_id") and "runs" not in folders
    ):
        return "labels"
    if "runs" in folders or table.columns.keys() & {"score", "rank"}:
        return "runs"
    if {"llm", "human", ANNOTATIONS}.intersection(folders) or table.header == [
        "query-id",
        "corpus-id",
        "score",
    ]:  # BEIR
        return "labels"
    if not any(table.header):
        if width > 3 or not table.numbers(2).count():
            return "labels" if width == 3 or (width == 4 and table.text(1).is_in(["0", "Q0"]).all()) else "runs"
    elif not table.fixed:
        scores, free = score_columns(table), free_columns(table)
        if {*named_like_grades(table, free)} - {*scores} or table.has("reasoning") or table.named("judge"):
            return "labels"
        if table.has("rank") and len(free) <= len(scores):
            return "runs"
        if not scores and free:
            return "labels"
        if table.has("system") and not table.has("judge"):
            return "runs"
    choices = {"labels": in_settings("files", "kind", "labels"), "a run": in_settings("files", "kind", "run")}
    raise ask(f"{table.source}: does this hold labels, or a run? In llm/ or runs/, its folder would say.", choices)


class Folder:
    """Reads every file, and keeps track of what became of each."""

    def __init__(self, paths: dict[str, Path], settings: Settings) -> None:
        self._paths, self._settings, self._encoding = paths, settings, options.get().encoding
        self._outcomes: dict[str, tuple[str, str | None, int | None, str | None]] = {}
        self._later: dict[str, list[Table]] = {"runs": [], "passages": []}
        self._found: dict[str, Found] = {
            kind: [] for kind in ("labels", "runs", "preferences", "items", "queries", "passages")
        }
        texts = []
        for shown in paths:
            with self._reading(shown):
                if not self._defer(shown):
                    table = self._open(shown)
                    if (kind := self._kind(table)) == "texts":
                        texts.append(table)
                    else:
                        self._add(table, kind)
        pairs = pl.concat(
            [
                _NO_PAIRS,
                *(rows.select(PAIR) for _, rows in self._found["labels"] + self._found["runs"] if "doc_id" in rows),
            ]
        )
        for table in texts:
            with self._reading(table.source):
                self._add(table, text_kind(table, pairs))
        self.runs, self.passages = Deferred(self._read_runs), Deferred(self._read_passages)
        self.preferences = combine_preferences(self._found["preferences"])
        self.items = self._stack_items()
        queries = pl.concat([pl.DataFrame(schema=QUERIES), *self._rows("queries"), *self._questions()], how="diagonal")
        with settings.reading(ANNOTATIONS):
            self.labels = combine(
                name_judges(self._found["labels"]),
                settings.scales,
                settings.duplicates,
                lambda: None if pairs["query_id"].count() else self.runs.whole(),
                queries,
                self._leave_out,
            )
        self.queries = self._with_labels_texts(_respell_topics(queries, pairs["query_id"]))
        for kind, deferred in (("runs", self.runs), ("passages", self.passages)):
            if not self._later[kind]:
                deferred.whole()

    @contextmanager
    def _reading(self, shown: str) -> Iterator[None]:
        try:
            with self._settings.reading(shown, self._encoding):
                yield
        except InputError as error:
            self._leave_out(shown, error)

    def _leave_out(self, shown: str, error: InputError) -> None:
        message = str(error).replace(str(self._paths[shown]), shown)  # Every reader's message opens with its file.
        note(f"Left out {message}")
        self._outcomes[shown] = ("left out", None, None, message.removeprefix(shown).lstrip(":, "))

    def _open(self, shown: str) -> Table:
        return replace(open_table(self._paths[shown], self._settings.of_file("columns", shown)), source=shown)

    def _kind(self, table: Table) -> str:
        declared = self._settings.of_file("files", table.source).get("kind")
        return "runs" if declared == "run" else declared or kind_of(table, list(self._settings.criteria))

    def _defer(self, shown: str) -> bool:
        """Put off a file whose first rows show it to hold runs or passages."""
        with suppress(streaming.StartOver, InputError):
            if streaming.is_larger(self._paths[shown], streaming.HEAD_BYTES):
                first = streaming.first_rows(self._paths[shown], self._settings.of_file("columns", shown))
                kind = self._kind(first := replace(first, source=shown))
                kind = text_kind(first, _NO_PAIRS) if kind == "texts" else kind
                if kind in self._later:
                    self._later[kind].append(first)
                    self._outcomes[shown] = (kind, first.format, None, "read when first needed")
        return shown in self._outcomes

    def _add(self, table: Table, kind: str) -> None:
        readers = {
            "labels": lambda: label_rows(table, self._settings.scales),
            "runs": lambda: ranked_rows(table, self._settings.duplicates),
            "preferences": lambda: preference_rows(table),
            "items": lambda: item_rows(table),
        }
        self._found[kind].append((table, readers[kind]() if kind in readers else text_rows(table, kind)))
        self._outcomes[table.source] = (kind, table.format, table.cells.height, None)

    def _rows(self, kind: str) -> list[pl.DataFrame]:
        return [rows for _, rows in self._found[kind]]

    def _stack_items(self) -> pl.DataFrame:
        """The tables of items; failing those, the texts that stand beside the grades of answers."""
        items = NO_ITEMS
        for table, rows in self._found["items"]:
            with self._reading(table.source):
                both = pl.concat([items, rows], how="diagonal_relaxed")
                if both.n_unique(item_key(both)) < both.height:
                    raise InputError(
                        f"{table.source}: another table has items with these ids. Give each a system column."
                    )
                items = both
        for table, rows in self._found["labels"] if items.is_empty() else []:
            if table.has("answer", "passage") and ("doc_id" not in rows or "system" in rows):
                with self._reading(table.source):
                    items = pl.concat([items, item_rows(table, only_texts=True)], how="diagonal_relaxed")
        return items.unique(item_key(items), keep="first", maintain_order=True)

    def _questions(self) -> Iterator[pl.DataFrame]:
        """The questions of the items, where an id has just one."""
        for table, rows in self._found["items"]:
            for i in table.candidates("query")[:1]:
                asked = rows.select("query_id", query=table.names[i]).drop_nulls().unique(maintain_order=True)
                if asked.schema == QUERIES:
                    yield asked.filter(pl.col("query_id").is_unique())

    def _with_labels_texts(self, texts: pl.DataFrame) -> pl.DataFrame:
        """Queries or passages, each once, with those that only the labels have."""
        key, name = texts.columns[:2]
        both = pl.concat([texts, self.labels.select(key, name)] if name in self.labels else [texts], how="diagonal")
        return both.drop_nulls([key, name]).unique(key, keep="first", maintain_order=True)

    def _read_runs(self, _: object) -> pl.DataFrame:
        for first in self._later["runs"]:
            with self._reading(first.source):
                self._add(self._open(first.source), "runs")
                self._found["runs"][-1] = (first, self._found["runs"][-1][1])
        found = dict(
            sorted(((Path(table.source), rows) for table, rows in self._found.pop("runs")), key=lambda pair: pair[0])
        )
        while found:
            try:
                return combine_runs(list(found), list(found.values())).select(*RUNS)
            except InputError as error:
                path = next(path for path in found if str(error).startswith(f"{path}: "))
                self._leave_out(path.as_posix(), error)
                del found[path]
        return pl.DataFrame(schema=RUNS)

    def _read_passages(self, wanted: pl.Series | None) -> pl.DataFrame:
        parts = [pl.DataFrame(schema=PASSAGES), *self._rows("passages")]
        is_wanted = pl.lit(True) if wanted is None else pl.col("doc_id").is_in(wanted.implode())
        for first in self._later["passages"]:
            with self._reading(first.source):
                with suppress(streaming.StartOver):
                    if streaming.is_larger(path := self._paths[first.source], LARGE_FILE):
                        batches = streaming.read_batches(path, first, lambda table: text_rows(table, "passages"))
                        parts += [rows.filter(is_wanted) for rows in batches]
                        continue
                parts.append(text_rows(self._open(first.source), "passages").filter(is_wanted))
        return self._with_labels_texts(pl.concat(parts))

    def logs(self) -> list[str]:
        return [shown for shown, (_, name, _, _) in self._outcomes.items() if name == LOG]

    def files(self) -> pl.DataFrame:
        judges = dict(self.labels.group_by("source").agg(pl.col("judge").unique(maintain_order=True)).rows())
        rows = [
            (shown, kind, name, height, f"judges: {listing(judges[shown])}" if shown in judges else why)
            for shown, (kind, name, height, why) in sorted(
                self._outcomes.items(), key=lambda pair: list(self._paths).index(pair[0])
            )
        ]
        schema = {"file": pl.String, "kind": pl.String, "format": pl.String, "rows": pl.Int64, "detail": pl.String}
        return pl.DataFrame(rows, schema, orient="row")


def _respell_topics(queries: pl.DataFrame, used: pl.Series) -> pl.DataFrame:
    """TREC's early topics are numbered 051 where their qrels say 51. Such a topic goes by the id that is in use."""
    known = set(queries["query_id"])
    unknown = {topic.lstrip("0"): topic for topic in used.drop_nulls().unique() if topic not in known}
    unused = {topic: unknown[topic.lstrip("0")] for topic in known - set(used.unique()) if topic.lstrip("0") in unknown}
    return queries.with_columns(pl.col("query_id").replace(unused))
