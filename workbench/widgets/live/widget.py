"""The leaderboard's panel, and the box that holds it beside the grading card."""

import gzip
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets
import polars as pl
import traitlets

import workbench as wb
from workbench.analysis.correction.estimation import labels_needed
from workbench.annotation.export import as_sheet
from workbench.messages import InputError, collect_notes
from workbench.paper.export import figure_files
from workbench.widgets.live.refitting import Refitter
from workbench.widgets.rejudging.widget import RejudgeWidget

_STATIC = Path(__file__).parent / "static"


class Panel(anywidget.AnyWidget):
    """The live leaderboard. It gets no data on items, so it cannot reveal which system retrieved a passage."""

    _esm = (_STATIC / "panel.js").read_text(encoding="utf-8")
    _css = (_STATIC / "panel.css").read_text(encoding="utf-8")
    standings = traitlets.Dict().tag(sync=True)
    commands: Any = traitlets.List().tag(sync=True)
    shows_systems = traitlets.Bool(True).tag(sync=True)


class LiveWidget(ipywidgets.Box):
    """What `wb.rejudge_live` returns. `path` is the log, and `items` the queue so far."""

    def __init__(
        self,
        card: RejudgeWidget,
        refitter: Refitter,
        arguments: Callable[[], dict[str, Any]],
        commands: list[str],
        *,
        leaderboard: bool,
    ) -> None:
        """`arguments` gives those of `wb.impute`. `commands` give the live leaderboard and the imputed one."""
        self._card, self._refitter, self._arguments, self.path = card, refitter, arguments, card.path
        self._panel = Panel(shows_systems=leaderboard, commands=commands)
        self._panel.on_msg(self._send_file)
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
        return fitted.standings.differences(fitted.wanted)

    def imputed(self) -> pl.DataFrame:
        """`wb.impute` of every grade so far, for the same pairs as the leaderboard."""
        return wb.impute(**self._arguments(), depth=self._refitter.fitted.model.depth)

    def _send_file(self, _: object, request: dict[str, str], __: object) -> None:
        try:
            with collect_notes():
                name, content = self._make_file(request["file"])
            self._panel.send(request | {"name": f"{self.path.parent.name}-{name}"}, [content])
        except (InputError, RuntimeError) as error:
            self._panel.send(request | {"problem": str(error)})

    def _make_file(self, kind: str) -> tuple[str, bytes]:
        """A file to download, with its name. The kinds that begin with `imputed` are for a paper."""
        if kind == "labels":
            return f"{self.path.stem}.tsv", as_sheet(self._card.labels(), "\t").encode()
        if kind == "imputed-labels":
            return "imputed.tsv.gz", gzip.compress(as_sheet(self.imputed(), "\t").encode(), 6)
        board = self.leaderboard()
        model = self._refitter.fitted.model
        if kind == "table":
            return "leaderboard.csv", wb.table(board).csv().encode()
        if kind != "figure":
            scores = wb.evaluate(self._arguments()["runs"], self.imputed(), model.pool.measure)
            board = wb.leaderboard(scores, test="t")
        if kind == "imputed-table":
            return "results.tex", wb.table(board, baseline=model.comparisons.baseline).latex().encode()
        # Without Chrome there is no PDF, and the figure is a web page.
        suffix, content = next(iter(figure_files(wb.plot.leaderboard(board), "column", kind).items()))
        return f"{'ranks' if kind == 'figure' else 'results'}.{suffix}", content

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
    comparisons = refitter.fitted.model.comparisons
    counts = {"system": fitted.standings.systems, "wanted": fitted.wanted.sum(axis=1), "open": fitted.open.sum(axis=1)}
    return {
        "measure": fitted.standings.measure,
        "aim": str(comparisons),
        "top": comparisons.top and int(comparisons.top),
        "baseline": comparisons.baseline,
        "rows": fitted.standings.board().join(pl.DataFrame(counts), on="system", maintain_order="left").to_dicts(),
        "open": fitted.count_open(),
        "total": int(fitted.wanted.sum()) // 2,
        "needed": labels_needed(fitted.model.judges.llm),
        "labels": refitter.spent,
        "curve": sorted(refitter.curve.items()),
        "busy": refitter.busy,
        "problem": refitter.problem,
    }
