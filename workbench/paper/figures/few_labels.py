"""Figures of what a number of human labels buys."""

import plotly.graph_objects as go
import polars as pl

from workbench.frames import distinct_values
from workbench.paper.figures.layout import keep_one, label_and_fit, legend_entry, new_figure, require_columns
from workbench.paper.figures.text import hover
from workbench.paper.figures.theme import BLUE, MUTED, ORANGE


def label_budget(table: pl.DataFrame) -> go.Figure:
    """The expected width of the intervals against the number of human labels, from `wb.label_budget`.

    >>> figure = wb.plot.label_budget(wb.label_budget(sample.runs, sample.labels, judge="author-model"))
    """
    require_columns(table, "wb.label_budget", "budget", "width")
    table, measure = keep_one(table, "measure")
    budgets = table["budget"].to_list()
    widths = table["width"].to_list()
    tips = [hover(f"{budget:,} labels", f"Width {width:.3f}") for budget, width in zip(budgets, widths, strict=True)]
    curve = go.Scatter(x=budgets, y=widths, mode="lines+markers", line_color=BLUE, hovertext=tips, hoverinfo="text")
    curve.update(cliponaxis=False)
    ticks = [step * 10**power for power in range(8) for step in (1, 2, 5)]
    figure = new_figure(curve, xaxis={"type": "log", "tickvals": ticks}, yaxis={"rangemode": "tozero"})
    return label_and_fit(figure, x="Human labels", y=f"Expected width of {measure or 'the'} intervals", aspect=0.5)


_STYLES = {
    "LLM alone": {"line": {"color": MUTED, "dash": "dot"}, "marker_symbol": "line-ew"},
    "fixed plan": {"line": {"color": ORANGE, "dash": "dash"}, "marker_symbol": "square-open"},
    "adaptive": {"line": {"color": BLUE}, "marker_symbol": "circle"},
}


def replay(table: pl.DataFrame) -> go.Figure:
    """Kendall's tau with the person's order against the number of human labels, for each method of `wb.replay`.

    Several replays in one frame, such as those of several seeds, are averaged.

    >>> table = wb.replay(sample.runs, sample.labels, human=sample.labels, judge="author-model", person="sim-person-1")
    >>> figure = wb.plot.replay(table)
    """
    require_columns(table, "wb.replay", "method", "labels", "tau")
    curves = []
    for method in distinct_values(table, "method"):
        means = table.filter(method=method).group_by("labels").agg(pl.mean("tau")).drop_nulls().sort("labels")
        tips = [hover(method, f"{labels:,} labels: tau {tau:.3f}") for labels, tau in means.rows()]
        curve = go.Scatter(x=means["labels"].to_list(), y=means["tau"].to_list(), hovertext=tips, hoverinfo="text")
        curves.append(
            curve.update(mode="lines+markers", cliponaxis=False, **legend_entry(method), **_STYLES.get(method, {}))
        )
    figure = new_figure(*curves, showlegend=True, xaxis={"rangemode": "tozero"})
    return label_and_fit(figure, x="Human labels", y="τ with the person's order", aspect=0.5)
