"""Laying a figure out for a width and a font size, so that no label overlaps or is clipped.

A figure function draws the data, and names its rows, columns and axes through `label_and_fit`. Those names stay in
`layout.meta`, so that `fit` can lay the same figure out again for a column of a paper.
"""

import math
from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go
import polars as pl

from workbench.frames import distinct_values
from workbench.messages import InputError, choose, listing, note
from workbench.paper.figures import text
from workbench.paper.figures.theme import template

SCREEN_WIDTH, SCREEN_FONT = 820, 13.0
CUT_SHORT = "rows are shown."

_LINE = 1.3  # plotly's line spacing, in ems
_FEW_ROWS = 16
_COLOUR_BAR = 4.2


def new_figure(*traces: Any, **layout: Any) -> go.Figure:
    return go.Figure(traces, {"template": template(), "showlegend": False, **layout})


def label_and_fit(
    figure: go.Figure,
    *,
    x: str = "",
    y: str = "",
    rows: Sequence[str] = (),
    right: Sequence[str] = (),
    columns: Sequence[str] = (),
    crowded: str = "turn",
    pitch: float = 1.0,
    aspect: float | None = None,
) -> go.Figure:
    """Name a figure's parts, and lay it out for the screen.

    Args:
        x, y: the axis titles.
        rows, right: the names at y = 0, 1, … from the top, on each side.
        columns: the names at x = 0, 1, ….
        crowded: what to do with column names that do not fit side by side: `turn` them, `hide` them, or `number`
            them after the rows, which then have the same names.
        pitch: the least height of a row, in lines.
        aspect: the plot's height over its width. By default the rows set the height.
    """
    legend = [trace.name for trace in figure.data if figure.layout.showlegend and trace.showlegend is not False]
    plan = {"x": x, "y": y, "crowded": crowded, "pitch": pitch, "aspect": aspect, "legend": legend}
    plan |= {"rows": list(rows), "right": list(right), "columns": list(columns)}
    figure.update_layout(meta={"workbench": plan}, xaxis_title_text=text.plain(x), yaxis_title_text=text.plain(y))
    for axis, names, order in (("yaxis", rows, -1), ("yaxis2", right, -1), ("xaxis", columns, 1)):
        if len(names):
            limits = figure.layout[axis].range or [-0.5, len(names) - 0.5][::order]
            figure.layout[axis].update(range=limits, showgrid=False, fixedrange=True, ticklabelstandoff=3)
            # `fit` makes room for the names. plotly's own check measures all of them again after placing each one.
            figure.layout[axis].ticklabeloverflow = "allow"
    return fit(figure, SCREEN_WIDTH, SCREEN_FONT)


def fit(figure: go.Figure, width: float, font: float, tallest: float = math.inf) -> go.Figure:
    """Set the size, the margins and the labels, in place. Rows that would make it over `tallest` are left off.

    The arguments are in pixels, and all lengths in here are in ems.
    """
    layout = figure.layout
    full = width / font
    plan = layout.meta.get("workbench") if isinstance(layout.meta, dict) else None
    sized = {"font": {"size": font}}
    layout.update(sized, legend=sized | {"title": sized}, title={"font": {"size": font * 1.1}})
    figure.update_xaxes(tickfont_size=font, title_font_size=font).update_yaxes(tickfont_size=font, title_font_size=font)
    if plan is None:
        return figure.update_layout(width=width, height=width * (layout.height or 450) / (layout.width or 700))

    room = min(full * (0.37 if plan["right"] else 0.46), 26)
    plan, rows, right, outer = _row_labels(plan, full, room, _COLOUR_BAR if layout.coloraxis.showscale else 1.6)
    left = text.widest(rows) + 1.0 if rows else 3.2
    row = _row_height([*rows, *right], len(rows), plan["pitch"], font)
    height = max(len(rows) * row, min((full - left - outer) * (plan["aspect"] or 0), 34), 4 if rows else 12)
    left += _title(layout.yaxis, plan["y"], height + 0.5)
    inner = full - left - outer
    under, ticks = _columns(plan, inner, room)
    bottom = under + _title(layout.xaxis, plan["x"], inner + 2 * min(left, outer) - 1)
    top = 0.8 + fit_legend(figure, plan["legend"], full) + (2.0 if layout.title.text else 0)

    if len(rows) > 1 and (height + top + bottom) * font > tallest:
        shown = max(1, min(len(rows) - 1, int((tallest / font - top - bottom - _LINE - 0.5) / row)))
        return _fit_first(figure, shown, width, font)

    layout.xaxis.update(ticks)
    for axis, labels in (("yaxis", rows), ("yaxis2", right)):
        if labels:
            layout[axis].update(tickvals=list(range(len(labels))), ticktext=[text.markup(one) for one in labels])
    if not plan["columns"]:
        layout.xaxis.update(nticks=max(4, min(10, int(inner / 3))), tickangle=0)
    if layout.coloraxis.showscale:
        bar = {"thickness": 0.8 * font, "len": min(height, 14) * font, "tickfont": {"size": font}, "title": sized}
        layout.coloraxis.colorbar.update(bar, lenmode="pixels", x=1, xpad=0.6 * font, y=1, yanchor="top", ypad=0)
    _cell_texts(figure, inner / max(len(plan["columns"]), 1), font)
    margin = {side: round(size * font) for side, size in {"l": left, "r": outer, "t": top, "b": bottom}.items()}
    layout.legend.update(x=max(-2, -(left - 0.1) / inner), y=1 + 0.4 / height)
    return figure.update_layout(width=width, height=round((height + top + bottom) * font), margin=margin)


def _row_labels(
    plan: dict[str, Any], full: float, room: float, margin: float
) -> tuple[dict[str, Any], list[list[str]], list[list[str]], float]:
    """The plan, with numbers for columns whose names do not fit; each side's names in lines; and the right margin."""
    lines = 3 if len(plan["rows"]) <= _FEW_ROWS and not plan["right"] else 1
    rows, right = (text.fit_names(plan[side], room, lines) for side in ("rows", "right"))
    outer = text.widest(right) + 0.9 if right else margin
    if plan["crowded"] == "number" and not _level_labels(
        plan["rows"], (full - text.widest(rows) - 1 - outer) / len(rows)
    ):
        numbers = [str(number) for number in range(1, len(rows) + 1)]
        names = text.fit_names(plan["rows"], room - 2, lines)
        rows = [[*name[:-1], f"{name[-1]}  {number}"] for name, number in zip(names, numbers, strict=True)]
        plan = plan | {"columns": numbers, "crowded": "thin"}
    return plan, rows, right, outer


def _row_height(labels: list[list[str]], rows: int, pitch: float, font: float) -> float:
    lines = max(map(len, labels), default=1)
    loose = 1.6 if rows <= _FEW_ROWS * (1 if font < SCREEN_FONT else 3) else 1.25
    return max(pitch * loose, 1.18 if lines == 1 else lines * _LINE + 0.3)


def _fit_first(figure: go.Figure, shown: int, width: float, font: float) -> go.Figure:
    plan = dict(figure.layout.meta["workbench"])
    said = f"The first {shown} of {len(plan['rows'])} {CUT_SHORT}"
    note(f"This figure is too tall for a page. {said} Filter its frame, or give height= to keep them all.")
    for side, axis in (("rows", "yaxis"), ("right", "yaxis2")):
        if plan[side]:
            plan[side] = plan[side][:shown]
            figure.layout[axis].range = [shown - 0.5, -0.5]
    if plan["crowded"] == "number":
        plan["columns"] = plan["columns"][:shown]
        figure.layout.xaxis.range = [-0.5, shown - 0.5]
    figure.update_traces(cliponaxis=True, selector={"type": "scatter"}).update_layout(meta={"workbench": plan})
    layout = fit(figure, width, font).layout
    line = round((_LINE + 0.2) * font)
    layout.update(height=layout.height + line, margin_b=layout.margin.b + line)
    place = {"xref": "paper", "yref": "paper", "x": 1, "y": 0, "xanchor": "right", "yanchor": "bottom"}
    return figure.add_annotation(place, text=said, yshift=-layout.margin.b, showarrow=False, font_size=font)


def _title(axis: Any, title: str, room: float) -> float:
    """Wrap an axis title, unless the user has replaced it. Returns the space that it takes."""
    if (axis.title.text or "").replace("<br>", "") == text.plain(title):
        axis.title.text = text.markup(text.wrap(title, room)) or None
    return (axis.title.text.count("<br>") + 1) * _LINE + 0.6 if axis.title.text else 0.0


def _level_labels(names: Sequence[str], each: float) -> list[list[str]]:
    """The names as lines, if they can stand level and side by side in `each` ems; else nothing."""
    labels = [text.wrap(name, each - 0.4) for name in names]
    return labels if max(map(len, labels)) <= (3 if each > 4.5 else 1) and text.widest(labels) < each else []


def _columns(plan: dict[str, Any], inner: float, room: float) -> tuple[float, dict[str, Any]]:
    """The space that the labels under the plot take, and their settings."""
    names = plan["columns"]
    if not names:
        return 1.9, {}
    # Between two sides of names, the outer columns stand at the plot's edges.
    each = 0.85 * inner / max(len(names) - 1, 1) if plan["right"] else inner / len(names)
    places = list(range(len(names)))
    angle = 0
    if labels := _level_labels(names, each):
        under = max(len(lines) for lines in labels) * _LINE
    elif plan["crowded"] == "hide" and each < 1.2:
        places = []
        labels = []
        under = 0.0
    elif plan["crowded"] == "thin":
        step = next(s for s in (2, 5, 10, 20, 50, len(names) + 1) if s * each > 1.8 or s > len(names))
        places = places[step - 1 :: step]
        labels = [[names[place]] for place in places]
        under = _LINE
    else:
        places = places[:: math.ceil(1.2 / each)]
        labels = text.fit_names([names[place] for place in places], min(room, 14), 2 if each > 3 else 1)
        angle = -90
        under = text.widest(labels)
    return under + 0.7, {"tickvals": places, "ticktext": [text.markup(one) for one in labels], "tickangle": angle}


def fit_legend(figure: go.Figure, names: list[str], full: float) -> float:
    """Fit the legend's names. Returns the space that it takes."""
    if not names or not figure.layout.showlegend:
        return 0.0
    key = 45 / figure.layout.font.size
    shown = text.shorten(names, full - key - 0.5)
    for trace in figure.data:
        for name, short in zip(names, shown, strict=True):
            if trace.legendgroup == name and trace.name in (name, text.plain(name), trace.meta):
                trace.update(name=text.plain(short), meta=text.plain(short))
    widths = [text.ems(name) + key for name in shown]
    across = len(names) if sum(widths) < full else max(1, int(full / max(widths)))
    return math.ceil(len(names) / across) * 19 / figure.layout.font.size + 0.8


def _cell_texts(figure: go.Figure, each: float, font: float) -> None:
    """Numbers in a matrix's cells are shown only if all of them fit: they are never shrunk."""
    for trace in figure.select_traces({"type": "bar", "meta": "cells"}):
        fits = trace.text and max(map(text.ems, trace.text)) + 0.5 < each
        trace.update(textposition="inside" if fits else "none", textfont_size=font)


def legend_entry(name: str) -> dict[str, str]:
    """The settings of a trace that has an entry in the legend."""
    return {"name": name, "legendgroup": name}


def keep_one(frame: pl.DataFrame, column: str, value: str | None = None) -> tuple[pl.DataFrame, str | None]:
    """The rows with one value of a column: the one chosen, or the only one there."""
    if frame.is_empty():
        raise InputError("There is nothing to draw: the frame is empty.")
    if column not in frame:
        return frame, None
    known = distinct_values(frame, column)
    if value is None and len(known) > 1:
        raise InputError(f"This figure shows one {column}, and the frame has {listing(known)}. Filter it to one.")
    chosen = known[0] if value is None else choose(value, known, column)
    return frame.filter(pl.col(column).eq_missing(chosen)), chosen


def require_columns(frame: pl.DataFrame, source: str, *columns: str) -> None:
    """Refuse a frame other than the result that a figure is made from."""
    if missing := [column for column in columns if column not in frame]:
        raise InputError(f"This figure takes the result of {source}, and the frame lacks {listing(missing)}.")
    if frame.is_empty():
        raise InputError("There is nothing to draw: the frame is empty.")


def has_repeats(frame: pl.DataFrame, *columns: str) -> bool:
    """Whether two rows are alike in those of these columns that the frame has."""
    return frame.select(name for name in columns if name in frame).is_duplicated().any()
