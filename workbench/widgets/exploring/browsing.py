"""Any frame, a page at a time, with pickers."""

from collections.abc import Sequence
from typing import Any

import ipywidgets as widgets
import polars as pl

from workbench.frames import as_list
from workbench.messages import InputError, choose, count
from workbench.paper.tables.results import column_heading, plain_table
from workbench.widgets.exploring.passages import Page
from workbench.widgets.exploring.view import HTML, View

_MAX_OPTION_LENGTH = 90
_MAX_OPTIONS = 300


def browse(frame: pl.DataFrame, pick: str | Sequence[str] = (), *, digits: int = 3) -> widgets.Widget:
    """A widget that pages through a frame, with a picker for each column in `pick`. Its `selection` is the rows picked.

    A column with over 300 different values gets a box to search it with.

    >>> wb.browse(scores, ["judge", "system"]).selection.equals(scores)
    True
    """
    if not isinstance(frame, pl.DataFrame) or not frame.width:
        raise InputError("Give a polars frame with at least one column.")
    columns = [choose(name, frame.columns, "column") for name in as_list(pick)]
    return FrameView(frame, columns, digits)


class FrameView(View):
    def __init__(self, frame: pl.DataFrame, columns: list[str], digits: int) -> None:
        self._frame = frame
        self._digits = digits
        self._pickers = {f"pick {name}": name for name in columns}
        self._searched = {name for name in columns if frame[name].n_unique() > _MAX_OPTIONS}
        super().__init__(page=0, **dict.fromkeys(self._pickers, ""))

    def __repr__(self) -> str:
        return f"Run this cell to page through {count(self._frame.height, 'row')}."

    @property
    def selection(self) -> pl.DataFrame:
        return self._picked()

    def _picked(self, but: str = "") -> pl.DataFrame:
        frame = self._frame
        for picker, name in self._pickers.items():
            text = pl.col(name).cast(str)
            picked_value = self.chosen[picker]
            if not picked_value or picker == but:
                continue
            if name in self._searched:
                frame = frame.filter(text.str.to_lowercase().str.contains(picked_value.lower(), literal=True))
            else:
                frame = frame.filter(text == picked_value)
        return frame

    def _take(self, name: str, value: Any) -> None:
        self.chosen |= {"page": 0, name: value}

    def _draw(self) -> dict[str, str]:
        controls = HTML.sentences([])
        for picker, name in self._pickers.items():
            if name in self._searched:
                controls += HTML.search(column_heading(name), picker, self.chosen[picker])
                continue
            remaining = self._picked(but=picker)[name].cast(str).unique(maintain_order=True)
            # A search can leave no row with the value picked, and the menu must still show it.
            values = dict.fromkeys([*remaining, self.chosen[picker]])
            options = [("", "all"), *((value, value[:_MAX_OPTION_LENGTH]) for value in values if value)]
            controls += HTML.menu(column_heading(name), picker, options, self.chosen[picker])
        page = Page.of(self._picked(), self.chosen["page"])
        page_table = plain_table(page.rows, self._digits)
        table = HTML.table(map(column_heading, page_table.header), page_table.numeric, page_table.rows)
        return {"controls": controls, "rows": HTML.heading(count(page.total, "row"), page) + table}
