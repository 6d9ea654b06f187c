"""Large files of passages, which are read when their texts are first needed."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from workbench.frames import PASSAGES
from workbench.messages import InputError, collect_notes
from workbench.reading import formats
from workbench.reading.blocks import NeedsWhole, table_blocks
from workbench.reading.columns import Columns
from workbench.reading.content import Content
from workbench.reading.detect import open_table
from workbench.reading.files import other_encoding
from workbench.reading.kinds import holds_texts
from workbench.reading.table import Table
from workbench.reading.texts import text_rows

LARGE = 20_000_000
_NO_IDS = pl.DataFrame(schema={"query_id": pl.String, "doc_id": pl.String})


@dataclass(frozen=True)
class Corpus:
    path: Path
    shown: str
    columns: Columns | None
    encoding: str | None

    def format(self, kind: str | None) -> str | None:
        """That of its first rows, if the file is large and they are plainly passages, or are declared to be."""
        try:
            if self.path.stat().st_size < LARGE or kind not in (None, "passages"):
                return None
            with collect_notes(), other_encoding(self.encoding), closing(self._blocks()) as blocks:
                first = next(blocks, None)
            if first is None or not (kind or holds_texts(first, self.columns)):
                return None
            return first.format if text_rows(first, self.columns, _NO_IDS, kind)[0] == "passages" else None
        except (NeedsWhole, InputError, OSError):
            return None

    def read(self, wanted: pl.Series | None) -> pl.DataFrame:
        """The passages with these ids, or all."""

        def rows(table: Table) -> pl.DataFrame:
            found = text_rows(replace(table, source=self.shown), self.columns, _NO_IDS, "passages")[1]
            return found if wanted is None else found.filter(pl.col("doc_id").is_in(wanted.implode()))

        with other_encoding(self.encoding):
            try:
                return pl.concat([pl.DataFrame(schema=PASSAGES), *map(rows, self._blocks())])
            except NeedsWhole:
                return rows(open_table(self.path, self.columns))

    def _blocks(self) -> Generator[Table]:
        return table_blocks(self.path, lambda data: formats.parse(Content(self.path, data, self.columns)))


class Passages:
    """A collection's passages: those that were read with it, and those of its large files."""

    def __init__(self, small: pl.DataFrame, corpora: Sequence[Corpus] = ()) -> None:
        self.corpora, self._small = corpora, small
        self.kept = None if corpora else small
        self._kept_ids: pl.Series | None = None
        """The ids that `kept` was read for. None if it has all."""

    def every(self) -> pl.DataFrame:
        if self.kept is None or self._kept_ids is not None:
            self.kept, self._kept_ids = self._read(None), None
        return self.kept

    def covering(self, ids: pl.Series, likely: Sequence[pl.Series]) -> pl.DataFrame:
        """Passages that take in `ids`. Reading is slow, so it also keeps those that are `likely` to be asked for."""
        if self.kept is None or not (self._kept_ids is None or ids.is_in(self._kept_ids.implode()).all()):
            wanted = pl.concat([ids, *(likely if self._kept_ids is None else [self._kept_ids])]).unique()
            self.kept, self._kept_ids = self._read(wanted), wanted
        return self.kept

    def _read(self, wanted: pl.Series | None) -> pl.DataFrame:
        rows = pl.concat([*(corpus.read(wanted) for corpus in self.corpora), self._small], how="diagonal")
        return rows.drop_nulls("passage").unique("doc_id", keep="first", maintain_order=True)


class PassagesField:
    """Lets `Collection.passages` be given a frame, as by `dataclasses.replace`, and yet be read late."""

    def __get__(self, collection: Any, owner: Any = None) -> pl.DataFrame:
        if collection is None:
            raise AttributeError("passages")  # So a dataclass learns that the field has no default.
        return collection._passages.every()

    def __set__(self, collection: Any, given: pl.DataFrame | Passages) -> None:
        object.__setattr__(collection, "_passages", given if isinstance(given, Passages) else Passages(given))
