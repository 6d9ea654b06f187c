"""The leaderboard's panel, and the box that holds it beside the grading card."""

from pathlib import Path
from typing import Any

import anywidget
import ipywidgets
import polars as pl
import traitlets

from workbench.widgets.live.refitting import Refitter
from workbench.widgets.rejudging.widget import RejudgeWidget

_STATIC = Path(__file__).parent / "static"


class Panel(anywidget.AnyWidget):
    """It is sent nothing about any item, so it cannot show which system retrieved one."""

    _esm = (_STATIC / "panel.js").read_text(encoding="utf-8")
    _css = (_STATIC / "panel.css").read_text(encoding="utf-8")
    standings = traitlets.Dict().tag(sync=True)
    shows_systems = traitlets.Bool(True).tag(sync=True)


class LiveWidget(ipywidgets.Box):
    """What `wb.rejudge_live` returns. `path` is the log, and `items` the queue so far."""

    def __init__(self, card: RejudgeWidget, refitter: Refitter, *, leaderboard: bool) -> None:
        self._card, self._refitter, self._panel = card, refitter, Panel(shows_systems=leaderboard)
        self.path = card.path
        super().__init__([card, self._panel], _dom_classes=["wbl-pair"])

    def __repr__(self) -> str:
        return f"Live judging into {'/'.join(self.path.parts[-3:])}. Run the cell to grade."

    @property
    def items(self) -> pl.DataFrame:
        return self._card.items

    def leaderboard(self) -> pl.DataFrame:
        """`system, measure, value, rank, rank_low, rank_high`, from every grade so far."""
        return self._refitter.wait().standings.board()

    def differences(self) -> pl.DataFrame:
        """`system_a, system_b, measure, difference, probability, decided`, for the comparisons that are aimed at."""
        fitted = self._refitter.wait()
        return fitted.standings.differences(fitted.comparisons)

    def close(self) -> None:
        self._refitter.close()
        for child in self.children:
            child.close()
        super().close()

    def fill_page(self, notes: list[str]) -> None:
        self._card.fill_page(notes)
        self.add_class("wbl-alone")

    def show_standings(self) -> None:
        self._panel.standings = _describe(self._refitter)


def _describe(refitter: Refitter) -> dict[str, Any]:
    fitted = refitter.fitted
    standings, (open_, total) = fitted.standings, fitted.tally()
    rivals = dict(zip(standings.systems, (fitted.comparisons & ~standings.decided).sum(axis=1).tolist(), strict=True))
    return {
        "measure": standings.measure,
        "aim": str(fitted.study.aim),
        "rows": [row | {"open": rivals[row["system"]]} for row in standings.board().drop("measure").to_dicts()],
        "open": open_,
        "total": total,
        "labels": refitter.spent,
        "curve": sorted(refitter.curve.items()),
        "busy": refitter.busy,
        "problem": refitter.problem,
    }
