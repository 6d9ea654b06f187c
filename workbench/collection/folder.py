"""Reading all the files of a collection, whatever each turns out to hold."""

from dataclasses import replace
from pathlib import Path

import polars as pl
import polars.selectors as cs

from workbench.collection.corpus import Corpus
from workbench.collection.settings import Settings, matches
from workbench.frames import PAIR, PASSAGES, QUERIES, RUNS
from workbench.messages import InputError, listing, note
from workbench.reading.advice import advising, in_settings
from workbench.reading.columns import Columns
from workbench.reading.detect import open_table
from workbench.reading.files import named_encoding, other_encoding
from workbench.reading.formats.annotation_log import FORMAT as LOG
from workbench.reading.kinds import kind_of
from workbench.reading.label_table import label_rows
from workbench.reading.labels import combine
from workbench.reading.preferences import combine_preferences, preference_rows
from workbench.reading.runs import combine_runs, ranked_rows
from workbench.reading.table import Table
from workbench.reading.texts import text_rows


class Reading:
    """Reads every file, and keeps track of what became of each."""

    def __init__(self, paths: dict[str, Path], settings: Settings) -> None:
        self._paths, self._settings = paths, settings
        self._outcomes: dict[str, tuple[str, str | None, int | None, str | None]] = {}
        self._guesses: dict[tuple[str, str], list[str]] = {}
        self.corpora: list[Corpus] = []
        with advising({str(path): shown for shown, path in paths.items()}):
            self._read_all()
            self._note_guesses()
        self._note_stray_logs()

    def _read_all(self) -> None:
        settings = self._settings
        labels, runs, texts, preferences = [], [], [], []
        for shown in self._paths:
            if self._put_off(shown):
                continue
            try:
                table, kind = self._open(shown)
                self._outcomes[shown] = (kind, table.format, table.cells.height, None)
                if kind == "labels":
                    scales = [settings.scale, *settings.judge_scales.values()]
                    labels.append((table, label_rows(table, self._columns(shown), scales)))
                elif kind == "runs":
                    runs.append((Path(shown), ranked_rows(table, self._columns(shown), settings.duplicates)))
                elif kind == "preferences":
                    preferences.append((table, preference_rows(table, self._columns(shown))))
                else:
                    texts.append(table)
            except InputError as error:
                self._leave_out(shown, error)
        self.preferences = combine_preferences(preferences)
        self.runs = combine_runs(runs, on_error=self._leave_out).select(*RUNS)
        pairs = [rows.select(PAIR) for _, rows in labels if "doc_id" in rows.columns]
        found = self._texts(texts, pl.concat([self.runs.select(PAIR), *pairs]))
        self.labels = combine(
            labels,
            scales=settings.judge_scales,
            scale=settings.scale,
            duplicates=settings.duplicates,
            pairs=None if any(rows["query_id"].count() for rows in pairs) else self.runs,
            queries=found["queries"],
            on_error=self._leave_out,
        )
        self.queries, self.passages = (
            pl.concat([frame, self.labels.select(cs.by_name(frame.columns, require_all=False))], how="diagonal")
            .drop_nulls(frame.columns[:2])
            .unique(frame.columns[0], keep="first", maintain_order=True)
            for frame in found.values()
        )

    def _put_off(self, shown: str) -> bool:
        own = self._of_file(shown)
        corpus = Corpus(
            self._paths[shown].absolute(), shown, self._columns(shown), own.get("encoding") or named_encoding()
        )
        if name := corpus.format(own.get("kind")):
            self.corpora.append(corpus)
            self._outcomes[shown] = ("passages", name, None, "read when first needed")
        return name is not None

    def _open(self, shown: str) -> tuple[Table, str]:
        own = self._of_file(shown)
        with other_encoding(own.get("encoding")):
            table = replace(open_table(self._paths[shown], self._columns(shown)), source=shown)
        if "kind" in own:
            return table, "runs" if own["kind"] == "run" else own["kind"]
        kind, why = kind_of(table, self._columns(shown))
        if why:
            self._guesses.setdefault((kind, why), []).append(shown)
        return table, kind

    def _note_guesses(self) -> None:
        for (kind, why), files in self._guesses.items():
            if read := [shown for shown in files if self._outcomes[shown][0] == kind]:
                taken, other = ("labels", "run") if kind == "labels" else ("a run", "labels")
                advice = in_settings("files", read[0], "kind", other)
                note(f"{listing(read, 3)}: taken for {taken}, because {why}. If that is wrong, put {advice}")

    def _note_stray_logs(self) -> None:
        """Logs go by the folder's name, which another folder may have too."""
        logged = pl.col("source").cast(pl.String).is_in(self.logs())
        for (source,), log in self.labels.filter(logged).group_by("source", maintain_order=True):
            known = pl.concat(frame["doc_id"] for frame in (self.labels.filter(~logged), self.runs, self.passages))
            if known.len() and not self.corpora and not log["doc_id"].is_in(known.implode()).any():
                note(
                    f"{source}: none of its documents is in this collection. Was it made for another of the same name?"
                )

    def _columns(self, shown: str) -> Columns | None:
        return next((own for pattern, own in self._settings.columns.items() if matches(shown, pattern)), None)

    def _of_file(self, shown: str) -> dict[str, str]:
        found = [own for pattern, own in self._settings.files.items() if matches(shown, pattern)]
        return {key: value for own in reversed(found) for key, value in own.items() if value}

    def _texts(self, tables: list[Table], known: pl.DataFrame) -> dict[str, pl.DataFrame]:
        found = {"queries": pl.DataFrame(schema=QUERIES), "passages": pl.DataFrame(schema=PASSAGES)}
        for table in tables:
            try:
                kind, rows = text_rows(table, self._columns(table.source), known, self._outcomes[table.source][0])
            except InputError as error:
                self._leave_out(table.source, error)
            else:
                found[kind] = pl.concat([found[kind], rows], how="diagonal")
                self._outcomes[table.source] = (kind, table.format, rows.height, None)
        return found

    def _leave_out(self, source: str, error: InputError) -> None:
        shown = Path(source).as_posix()
        message = str(error).replace(str(self._paths[shown]), shown)  # Every reader's message opens with its file.
        note(f"Left out {message}")
        self._outcomes[shown] = ("left out", None, None, message.removeprefix(shown).lstrip(":, "))

    def logs(self) -> list[str]:
        return [shown for shown, (_, name, _, _) in self._outcomes.items() if name == LOG]

    def files(self) -> pl.DataFrame:
        judges = dict(self.labels.group_by("source").agg(pl.col("judge").unique(maintain_order=True)).rows())
        rows = [
            (shown, kind, name, height, f"judges: {listing(judges[shown])}" if shown in judges else why)
            for shown, (kind, name, height, why) in self._outcomes.items()
        ]
        schema = {"file": pl.String, "kind": pl.String, "format": pl.String, "rows": pl.Int64, "detail": pl.String}
        return pl.DataFrame(rows, schema, orient="row")
