"""The runs and passages of a collection. Their larger files are read when they are first needed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl


@dataclass
class Deferred:
    """A frame that `read` gives: whole, or only the rows with some document ids."""

    read: Callable[[pl.Series | None], pl.DataFrame]
    kept: pl.DataFrame | None = None
    kept_ids: pl.Series | None = None
    """The ids that `kept` was read for. None if it is whole."""

    def whole(self) -> pl.DataFrame:
        if self.kept is None or self.kept_ids is not None:
            self.kept, self.kept_ids = self.read(None), None
        return self.kept

    def covering(self, ids: pl.Series, likely: Callable[[], pl.Series]) -> pl.DataFrame:
        """Rows that take in `ids`. Reading is slow, so it also keeps those that are `likely` to be asked for."""
        if self.kept is None or not (self.kept_ids is None or ids.is_in(self.kept_ids.implode()).all()):
            wanted = pl.concat([ids, likely() if self.kept_ids is None else self.kept_ids]).unique()
            self.kept, self.kept_ids = self.read(wanted), wanted
        return self.kept


class DeferredField:
    """A field of a dataclass that gives a frame, and takes a frame or a `Deferred`. That is kept as `_NAME`."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = f"_{name}"

    def __get__(self, instance: Any, owner: Any = None) -> pl.DataFrame:
        # On the class this raises AttributeError, which tells a dataclass that the field has no default.
        return getattr(instance, self._name).whole()

    def __set__(self, instance: Any, given: pl.DataFrame | Deferred) -> None:
        vars(instance)[self._name] = given if isinstance(given, Deferred) else Deferred(lambda _: given, given)
