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

_LINE_HEIGHT = 1.3  # plotly's line spacing, in ems
_FEW_ROWS = 16
_COLOUR_BAR_WIDTH = 4.2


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
    total_width = width / font
    plan = layout.meta.get("workbench") if isinstance(layout.meta, dict) else None
    font_setting = {"font": {"size": font}}
    layout.update(font_setting, legend=font_setting | {"title": font_setting}, title={"font": {"size": font * 1.1}})
    figure.update_xaxes(tickfont_size=font, title_font_size=font).update_yaxes(tickfont_size=font, title_font_size=font)
    if plan is None:
        return figure.update_layout(width=width, height=width * (layout.height or 450) / (layout.width or 700))

    max_label_width = min(total_width * (0.37 if plan["right"] else 0.46), 26)
    plan, rows, right, right_margin = _fit_row_labels(
        plan, total_width, max_label_width, _COLOUR_BAR_WIDTH if layout.coloraxis.showscale else 1.6
    )
    left_margin = text.widest(rows) + 1.0 if rows else 3.2
    row_height = _row_height([*rows, *right], len(rows), plan["pitch"], font)
    height = max(
        len(rows) * row_height,
        min((total_width - left_margin - right_margin) * (plan["aspect"] or 0), 34),
        4 if rows else 12,
    )
    left_margin += _wrap_axis_title(layout.yaxis, plan["y"], height + 0.5)
    plot_width = total_width - left_margin - right_margin
    tick_label_height, ticks = _fit_column_labels(plan, plot_width, max_label_width)
    bottom = tick_label_height + _wrap_axis_title(
        layout.xaxis, plan["x"], plot_width + 2 * min(left_margin, right_margin) - 1
    )
    top = 0.8 + fit_legend(figure, plan["legend"], total_width) + (2.0 if layout.title.text else 0)

    if len(rows) > 1 and (height + top + bottom) * font > tallest:
        n_shown = max(1, min(len(rows) - 1, int((tallest / font - top - bottom - _LINE_HEIGHT - 0.5) / row_height)))
        return _fit_first_rows(figure, n_shown, width, font)

    layout.xaxis.update(ticks)
    for axis, labels in (("yaxis", rows), ("yaxis2", right)):
        if labels:
            layout[axis].update(tickvals=list(range(len(labels))), ticktext=[text.markup(lines) for lines in labels])
    if not plan["columns"]:
        layout.xaxis.update(nticks=max(4, min(10, int(plot_width / 3))), tickangle=0)
    if layout.coloraxis.showscale:
        bar = {
            "thickness": 0.8 * font,
            "len": min(height, 14) * font,
            "tickfont": {"size": font},
            "title": font_setting,
        }
        layout.coloraxis.colorbar.update(bar, lenmode="pixels", x=1, xpad=0.6 * font, y=1, yanchor="top", ypad=0)
    _show_cell_texts(figure, plot_width / max(len(plan["columns"]), 1), font)
    margin = {
        side: round(size * font) for side, size in {"l": left_margin, "r": right_margin, "t": top, "b": bottom}.items()
    }
    layout.legend.update(x=max(-2, -(left_margin - 0.1) / plot_width), y=1 + 0.4 / height)
    return figure.update_layout(width=width, height=round((height + top + bottom) * font), margin=margin)


def _fit_row_labels(
    plan: dict[str, Any], total_width: float, max_label_width: float, margin: float
) -> tuple[dict[str, Any], list[list[str]], list[list[str]], float]:
    """The plan, with numbers for columns whose names do not fit; each side's names in lines; and the right margin."""
    max_lines = 3 if len(plan["rows"]) <= _FEW_ROWS and not plan["right"] else 1
    rows, right = (text.fit_names(plan[side], max_label_width, max_lines) for side in ("rows", "right"))
    right_margin = text.widest(right) + 0.9 if right else margin
    if plan["crowded"] == "number" and not _fit_horizontal_labels(
        plan["rows"], (total_width - text.widest(rows) - 1 - right_margin) / len(rows)
    ):
        numbers = [str(number) for number in range(1, len(rows) + 1)]
        names = text.fit_names(plan["rows"], max_label_width - 2, max_lines)
        rows = [[*name[:-1], f"{name[-1]}  {number}"] for name, number in zip(names, numbers, strict=True)]
        plan = plan | {"columns": numbers, "crowded": "thin"}
    return plan, rows, right, right_margin


def _row_height(labels: list[list[str]], n_rows: int, pitch: float, font: float) -> float:
    lines = max(map(len, labels), default=1)
    spacing = 1.6 if n_rows <= _FEW_ROWS * (1 if font < SCREEN_FONT else 3) else 1.25
    return max(pitch * spacing, 1.18 if lines == 1 else lines * _LINE_HEIGHT + 0.3)


def _fit_first_rows(figure: go.Figure, n_shown: int, width: float, font: float) -> go.Figure:
    plan = dict(figure.layout.meta["workbench"])
    notice = f"The first {n_shown} of {len(plan['rows'])} {CUT_SHORT}"
    note(f"This figure is too tall for a page. {notice} Filter its frame, or give height= to keep them all.")
    for side, axis in (("rows", "yaxis"), ("right", "yaxis2")):
        if plan[side]:
            plan[side] = plan[side][:n_shown]
            figure.layout[axis].range = [n_shown - 0.5, -0.5]
    if plan["crowded"] == "number":
        plan["columns"] = plan["columns"][:n_shown]
        figure.layout.xaxis.range = [-0.5, n_shown - 0.5]
    figure.update_traces(cliponaxis=True, selector={"type": "scatter"}).update_layout(meta={"workbench": plan})
    layout = fit(figure, width, font).layout
    line = round((_LINE_HEIGHT + 0.2) * font)
    layout.update(height=layout.height + line, margin_b=layout.margin.b + line)
    position = {"xref": "paper", "yref": "paper", "x": 1, "y": 0, "xanchor": "right", "yanchor": "bottom"}
    return figure.add_annotation(position, text=notice, yshift=-layout.margin.b, showarrow=False, font_size=font)


def _wrap_axis_title(axis: Any, title: str, max_width: float) -> float:
    """Wrap an axis title, unless the user has replaced it. Returns the space that it takes."""
    if (axis.title.text or "").replace("<br>", "") == text.plain(title):
        axis.title.text = text.markup(text.wrap(title, max_width)) or None
    return (axis.title.text.count("<br>") + 1) * _LINE_HEIGHT + 0.6 if axis.title.text else 0.0


def _fit_horizontal_labels(names: Sequence[str], column_width: float) -> list[list[str]]:
    """The names as lines, if they fit horizontally, each in `column_width` ems; else an empty list."""
    labels = [text.wrap(name, column_width - 0.4) for name in names]
    return (
        labels
        if max(map(len, labels)) <= (3 if column_width > 4.5 else 1) and text.widest(labels) < column_width
        else []
    )


def _fit_column_labels(plan: dict[str, Any], plot_width: float, max_label_width: float) -> tuple[float, dict[str, Any]]:
    """The space that the labels under the plot take, and their settings."""
    names = plan["columns"]
    if not names:
        return 1.9, {}
    # With row names on both sides, the first and last columns are at the plot's edges.
    column_width = 0.85 * plot_width / max(len(names) - 1, 1) if plan["right"] else plot_width / len(names)
    positions = list(range(len(names)))
    angle = 0
    if labels := _fit_horizontal_labels(names, column_width):
        label_height = max(len(lines) for lines in labels) * _LINE_HEIGHT
    elif plan["crowded"] == "hide" and column_width < 1.2:
        positions = []
        labels = []
        label_height = 0.0
    elif plan["crowded"] == "thin":
        step = next(s for s in (2, 5, 10, 20, 50, len(names) + 1) if s * column_width > 1.8 or s > len(names))
        positions = positions[step - 1 :: step]
        labels = [[names[position]] for position in positions]
        label_height = _LINE_HEIGHT
    else:
        positions = positions[:: math.ceil(1.2 / column_width)]
        labels = text.fit_names(
            [names[position] for position in positions], min(max_label_width, 14), 2 if column_width > 3 else 1
        )
        angle = -90
        label_height = text.widest(labels)
    return label_height + 0.7, {
        "tickvals": positions,
        "ticktext": [text.markup(one) for one in labels],
        "tickangle": angle,
    }


def fit_legend(figure: go.Figure, names: list[str], full: float) -> float:
    """Fit the legend's names. Returns the space that it takes."""
    if not names or not figure.layout.showlegend:
        return 0.0
    symbol_width = 45 / figure.layout.font.size
    short_names = text.shorten(names, full - symbol_width - 0.5)
    for trace in figure.data:
        for name, short in zip(names, short_names, strict=True):
            if trace.legendgroup == name and trace.name in (name, text.plain(name), trace.meta):
                trace.update(name=text.plain(short), meta=text.plain(short))
    widths = [text.ems(name) + symbol_width for name in short_names]
    per_row = len(names) if sum(widths) < full else max(1, int(full / max(widths)))
    return math.ceil(len(names) / per_row) * 19 / figure.layout.font.size + 0.8


def _show_cell_texts(figure: go.Figure, cell_width: float, font: float) -> None:
    """Numbers in a matrix's cells are shown only if all of them fit: they are never shrunk."""
    for trace in figure.select_traces({"type": "bar", "meta": "cells"}):
        fits = trace.text and max(map(text.ems, trace.text)) + 0.5 < cell_width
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
