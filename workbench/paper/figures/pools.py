"""Figures of pools."""

import plotly.graph_objects as go
import polars as pl

from workbench.frames import Scale, distinct_values
from workbench.paper.figures.layout import keep_one, label_and_fit, legend_entry, new_figure, require_columns
from workbench.paper.figures.text import hover
from workbench.paper.figures.theme import BLUE, DASHES, INK, MARKERS, ORANGE, PALETTE, RULE, grade_colours
from workbench.paper.figures.traces import grade_bars


def pool_depth(table: pl.DataFrame, *, judge: str | None = None, scale: Scale | str | None = None) -> go.Figure:
    """One judge's labels on each topic, by grade and deepest first, from `wb.pool_depth`.

    >>> figure = wb.plot.pool_depth(wb.pool_depth(sample.labels), judge="author-model")
    """
    require_columns(table, "wb.pool_depth", "query_id", "judged", "relevant")
    table, judge = keep_one(keep_one(table, "criterion")[0], "judge", judge)
    table = table.sort("judged", descending=True, maintain_order=True)

    def stack(counts: pl.Series, what: str) -> dict[str, object]:
        rows = zip(table["query_id"], counts, table["judged"], strict=True)
        tips = [hover(f"Topic {query}", f"{what}: {n:,} of {judged:,}") for query, n, judged in rows]
        return {"x": list(range(table.height)), "y": counts.to_list(), "hovertext": tips}

    grades = {float(c.name.removeprefix("grade_")): c for c in table if c.name.startswith("grade_") and c.sum()}
    if grades:
        stacks = {grade: stack(counts, f"Grade {grade:g}") for grade, counts in sorted(grades.items())}
        bars = grade_bars(stacks, None if scale is None else Scale.parse(scale))
    else:
        parts = {"Not relevant": table["judged"] - table["relevant"], "Relevant": table["relevant"]}
        bars = [
            go.Bar(**stack(counts, name), **legend_entry(name), marker_color=colour, hoverinfo="text")
            for (name, counts), colour in zip(parts.items(), grade_colours(2), strict=True)
        ]
    # The highest grade stands on the axis, where its counts are easiest to compare.
    figure = new_figure(*reversed(bars), barmode="stack", bargap=0.15, showlegend=True, legend_traceorder="reversed")
    y = "Documents judged" + (f" by {judge}" if judge else "")
    return label_and_fit(figure, x="Topic", y=y, columns=table["query_id"].to_list(), crowded="hide", aspect=0.45)


def judged_at(table: pl.DataFrame, *, judge: str | None = None) -> go.Figure:
    """How much of each run is judged down to each rank, from `wb.judged_at`. Over 8 runs show as a bundle.

    >>> figure = wb.plot.judged_at(wb.judged_at(sample.runs, sample.labels), judge="author-model")
    """
    require_columns(table, "wb.judged_at", "system", "k", "judged")
    table, judge = keep_one(keep_one(table, "criterion")[0], "judge", judge)
    systems = distinct_values(table, "system")
    depths = sorted(distinct_values(table, "k"))

    def curve(rows: pl.DataFrame, label: str, **style: object) -> go.Scatter:
        tips = [hover(label, f"Judged@{k}: {share:.1%}") for k, share in rows.select("k", "judged").rows()]
        x = rows["k"].to_list()
        y = rows["judged"].to_list()
        return go.Scatter(x=x, y=y, hovertext=tips, hoverinfo="text", cliponaxis=False).update(**style)

    if len(systems) <= len(MARKERS):
        traces = [
            curve(table.filter(system=system), system, mode="lines+markers", **legend_entry(system)).update(
                line={"color": PALETTE[i], "dash": DASHES[i % len(DASHES)], "width": 1.4}, marker_symbol=MARKERS[i]
            )
            for i, system in enumerate(systems)
        ]
    else:
        shared_legend = legend_entry(f"Each of {len(systems)} runs")
        traces = [
            curve(
                table.filter(system=s),
                s,
                mode="lines",
                line={"color": RULE, "width": 0.7},
                showlegend=not i,
                **shared_legend,
            )
            for i, s in enumerate(systems)
        ]
        median = table.group_by("k").agg(pl.median("judged")).sort("k")
        traces.append(curve(median, "Median", mode="lines+markers", line_color=INK, **legend_entry("Median")))
    figure = new_figure(*traces, showlegend=True)
    figure.update_xaxes(type="log", tickvals=depths if len(depths) <= 10 else None)
    figure.update_yaxes(range=[0, 1.02], tickformat=".0%")
    return label_and_fit(figure, x="Rank cut-off k", y="Judged@k" + (f" by {judge}" if judge else ""), aspect=0.5)


def pool_gaps(topics: pl.DataFrame, judge: str, depth: int) -> go.Figure:
    """Each topic's pool, from the columns `query_id, judged, unjudged`."""
    bars = []
    for column, name, colour in (("judged", f"Judged by {judge}", BLUE), ("unjudged", "Unjudged", ORANGE)):
        counts = topics[column].to_list()
        tips = [hover(f"Topic {topic}", f"{name}: {n:,}") for topic, n in zip(topics["query_id"], counts, strict=True)]
        bars.append(go.Bar(y=counts, **legend_entry(name), marker_color=colour, hovertext=tips, hoverinfo="text"))
    figure = new_figure(*bars, barmode="stack", bargap=0.15, showlegend=True, legend_traceorder="normal")
    y = f"Documents in the pool to depth {depth}"
    columns = topics["query_id"].to_list()
    return label_and_fit(figure, x="Topic", y=y, columns=columns, crowded="hide", aspect=0.45)
