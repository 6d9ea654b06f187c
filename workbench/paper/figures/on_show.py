"""What the widgets draw on screen, as figures."""

from collections.abc import Mapping, Sequence

import plotly.graph_objects as go
import polars as pl

from workbench.paper.figures.layout import finish, new_figure, series
from workbench.paper.figures.marks import Numbers, dots
from workbench.paper.figures.text import hover, with_interval
from workbench.paper.figures.theme import BLUE, MARKERS, ORANGE, PALETTE, ROW_GUIDE


def dot_rows(rows: Sequence[str], values: Mapping[str, Numbers], measure: str) -> go.Figure:
    """A dot on each row for each of `values`, such as two systems' scores on each topic."""
    traces, places, no_interval = [], range(len(rows)), [None] * len(rows)
    for place, (name, own) in enumerate(values.items()):
        tips = [hover(row, f"{name}: {with_interval(value)}") for row, value in zip(rows, own, strict=True)]
        colour, marker = PALETTE[place % len(PALETTE)], MARKERS[place % len(MARKERS)]
        traces.append(dots(own, no_interval, no_interval, places, tips, colour, marker_symbol=marker, **series(name)))
    figure = finish(new_figure(*traces, showlegend=True), x=measure, rows=rows)
    return figure.update_yaxes(showgrid=True, gridcolor=ROW_GUIDE)


def pool_gaps(topics: pl.DataFrame, judge: str, depth: int) -> go.Figure:
    """Each topic's pool, from the columns `query_id, judged, unjudged`."""
    bars = []
    for column, name, colour in (("judged", f"Judged by {judge}", BLUE), ("unjudged", "Unjudged", ORANGE)):
        counts = topics[column].to_list()
        tips = [hover(f"Topic {topic}", f"{name}: {n:,}") for topic, n in zip(topics["query_id"], counts, strict=True)]
        bars.append(go.Bar(y=counts, **series(name), marker_color=colour, hovertext=tips, hoverinfo="text"))
    figure = new_figure(*bars, barmode="stack", bargap=0.15, showlegend=True, legend_traceorder="normal")
    y, columns = f"Documents in the pool to depth {depth}", topics["query_id"].to_list()
    return finish(figure, x="Topic", y=y, columns=columns, crowded="hide", aspect=0.45)
