"""The plotly traces that several figures share."""

from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go
import polars as pl

from workbench.frames import Scale
from workbench.paper.figures.layout import legend_entry
from workbench.paper.figures.theme import INK, RULE, SEQUENTIAL, grade_colours

Numbers = Sequence[float | None]

_MAX_GRADES = 12


def matrix_trace(
    column: Sequence[int], row: Sequence[int], shade: Sequence[float], hovers: Sequence[str], texts: Sequence[str]
) -> go.Bar:
    """A matrix whose `shade` runs from 0 to 1. Its cells are bars, because a heatmap would print as a bitmap."""
    return go.Bar(
        base=[x - 0.5 for x in column],
        x=[1] * len(row),
        y=list(row),
        width=1,
        orientation="h",
        marker={"color": list(shade), "colorscale": SEQUENTIAL, "cmin": 0, "cmax": 1, "line": {"color": "white"}},
        marker_line_width=1 if len(row) < 400 else 0.3,
        text=list(texts),
        textfont_color=["white" if value > 0.62 else INK for value in shade],
        insidetextanchor="middle",
        constraintext="none",
        textangle=0,
        hovertext=list(hovers),
        hoverinfo="text",
        showlegend=False,
        meta="cells",
    )


def interval_trace(
    value: Numbers, low: Numbers, high: Numbers, row: Sequence[float], hovers: Sequence[str], colour: str, **more: Any
) -> go.Scatter:
    """Values with their intervals, each on a row."""

    def error_lengths(ends: Numbers) -> list[float | None]:
        return [None if v is None or end is None else abs(end - v) for v, end in zip(value, ends, strict=True)]

    return go.Scatter(
        {
            "x": list(value),
            "y": list(row),
            "mode": "markers",
            "marker": {"color": colour, "size": 6.5},
            "error_x": {
                "array": error_lengths(high),
                "arrayminus": error_lengths(low),
                "color": colour,
                "thickness": 1.2,
                "width": 0,
            },
            "hovertext": list(hovers),
            "hoverinfo": "text",
            "cliponaxis": False,
        }
    ).update(**more)


def grade_name(grade: float, scale: Scale | None) -> str:
    """A grade's number and name, as in `2 Relevant`, or only one of them if the other is missing."""
    name = scale.name(grade) if scale else f"{grade:g}"
    return f"{grade:g} {name}" if scale and scale.ordered and name != f"{grade:g}" else name


def round_many_grades(frame: pl.DataFrame, column: str) -> tuple[pl.DataFrame, bool]:
    """Round fractional grades if there are too many to tell apart. Says whether it did."""
    needs_rounding = frame[column].n_unique() > _MAX_GRADES and bool((frame[column] % 1 != 0).any())
    return frame.with_columns((pl.col(column) + 0.5).floor()) if needs_rounding else frame, needs_rounding


def grade_bars(stacks: dict[float, dict[str, Any]], scale: Scale | None, **shared: Any) -> list[go.Bar]:
    """One stacked series per grade, darker for higher ones. `stacks` has each one's data."""
    return [
        go.Bar(
            **data,
            **legend_entry(grade_name(grade, scale) if scale and scale.names else f"Grade {grade:g}"),
            **shared,
            marker={"color": colour, "line": {"color": RULE, "width": 0}},
            hoverinfo="text",
        )
        for (grade, data), colour in zip(stacks.items(), grade_colours(len(stacks)), strict=True)
    ]
