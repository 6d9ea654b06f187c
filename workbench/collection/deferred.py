"""The runs and passages of a collection. Their larger files are read when they are first needed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import polars as pl


@dataclass
class Deferred:
    """A frame that `read` gives: whole, or only the rows with some document ids."""

    read: Callable[[pl.Series | None], pl.DataFrame]
    kept: pl.DataFrame | None = None
    is_whole: bool = False
    _kept_ids: set[str] = field(default_factory=set)

    def whole(self) -> pl.DataFrame:
        if self.kept is None or not self.is_whole:
            self.kept, self.is_whole = self.read(None), True
        return self.kept

    def covering(self, ids: pl.Series, likely: Iterable[pl.Series]) -> pl.DataFrame:
        """Rows that take in `ids`. Reading is slow, so it also keeps those that are `likely` to be asked for."""
        if self.kept is None or not (self.is_whole or self._kept_ids.issuperset(ids)):
            wanted = self._kept_ids.union(ids, *(own.unique() for own in likely))
            self.kept, self._kept_ids = self.read(pl.Series(list(wanted), dtype=pl.String)), wanted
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
