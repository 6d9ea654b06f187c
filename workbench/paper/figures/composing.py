"""An author's own arrangement of figures: other names in one, or several as lettered panels with one legend."""

import math
import re
from collections.abc import Mapping, Sequence
from string import ascii_lowercase
from typing import Any

import plotly.graph_objects as go

from workbench.messages import InputError
from workbench.paper.figures import text
from workbench.paper.figures.layout import SCREEN_FONT, SCREEN_WIDTH, fit, fit_legend, legend_entry, new_figure
from workbench.paper.names import display_names


def relabel(
    figure: go.Figure, names: Mapping[str, str] | None = None, *, x: str | None = None, y: str | None = None
) -> go.Figure:
    """A copy of a figure of `wb.plot`, with display `names` for its systems, judges and measures, and new axis titles.

    >>> figure = wb.plot.relabel(wb.plot.leaderboard(wb.leaderboard(scores)), {"bm25": "BM25"}, x="Mean nDCG@10")
    """
    if not isinstance(figure.layout.meta, dict) or "workbench" not in figure.layout.meta:
        raise InputError("wb.plot.relabel takes one figure of wb.plot. Relabel panels before putting them together.")
    figure = go.Figure(figure)
    names = names or {}
    plan = dict(figure.layout.meta["workbench"])
    for side in ("rows", "right", "columns", "legend"):
        parts = [text.split_rank(label) for label in plan[side]]
        display = display_names(names, (name for _, name, _ in parts))
        plan[side] = [
            before + (display[name] if name in names else _rename_in_title(name, names)) + after
            for before, name, after in parts
        ]
    for trace in figure.data:
        if trace.legendgroup in names:
            trace.update(name=names[trace.legendgroup], legendgroup=names[trace.legendgroup])
    for axis, title in (("x", x), ("y", y)):
        if title is None:
            title = _rename_in_title(plan[axis], names)
        if title != plan[axis]:
            plan[axis], figure.layout[f"{axis}axis"].title.text = title, text.plain(title)
    return fit(figure.update_layout(meta={"workbench": plan}), SCREEN_WIDTH, SCREEN_FONT)


def _rename_in_title(title: str, names: Mapping[str, str]) -> str:
    if not names:
        return title
    alternatives = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(rf"(?<!\S)(?:{alternatives})(?![^\s,])", lambda match: names.get(match[0], match[0]), title)


def panels(figures: Sequence[go.Figure], *, titles: Sequence[str] = (), columns: int = 2) -> go.Figure:
    """Figures of `wb.plot` as panels (a), (b), …, in rows of `columns`, under one legend.

    Change each one before this, since `wb.save` lays the panels out again from the figures as they were given.

    >>> mix, kappa = wb.grade_mix(sample.labels), wb.agreement(sample.labels, against="author-model")
    >>> figure = wb.plot.panels([wb.plot.grade_mix(mix), wb.plot.agreement(kappa)], titles=["Grades", "Agreement"])
    """
    if not 1 <= len(figures) <= 26 or columns < 1 or (titles and len(titles) != len(figures)):
        raise InputError("Panels take 1 to 26 figures in 1 column or more, and a title for each or for none.")
    if not all(isinstance(figure.layout.meta, dict) and "workbench" in figure.layout.meta for figure in figures):
        raise InputError("Each panel must be one figure of wb.plot.")
    parts = [go.Figure(figure).update_layout(template=None).to_plotly_json() for figure in figures]
    plan = {"figures": parts, "titles": list(titles), "columns": columns}
    return _compose(plan, SCREEN_WIDTH, SCREEN_FONT, math.inf).update_layout(meta={"panels": plan})


def fit_any(figure: go.Figure, width: float, font: float, tallest: float) -> go.Figure:
    """A copy of a figure or of panels, laid out as by `fit`."""
    if isinstance(figure.layout.meta, dict) and "panels" in figure.layout.meta:
        return _compose(figure.layout.meta["panels"], width, font, tallest)
    return fit(go.Figure(figure), width, font, tallest)


def _compose(plan: dict[str, Any], width: float, font: float, max_height: float) -> go.Figure:
    parts = [go.Figure(spec) for spec in plan["figures"]]
    n_columns = min(plan["columns"], len(parts))
    panel_width = width / n_columns
    n_rows = math.ceil(len(parts) / n_columns)
    names = _merge_legends(parts)
    # The legend stands over the first panel that it explains.
    legend_row, legend_column = divmod(
        next((i for i, part in enumerate(parts) if part.layout.showlegend), 0), n_columns
    )
    legend_width = (width - legend_column * panel_width) / font
    legend_figure = new_figure(*(go.Scatter(**legend_entry(name)) for name in names), showlegend=True, font_size=font)
    legend_height = fit_legend(legend_figure, names, legend_width) * font
    titles = [f"({a}) {title}" for a, title in zip(ascii_lowercase, plan["titles"] or [""] * len(parts), strict=False)]
    headings = [text.wrap(title.strip(), (panel_width / font - 1) / 1.1) for title in titles]
    heading_height = (1.3 * max(map(len, headings)) + 0.2) * font
    for part in parts:
        fit(
            part.update_layout(showlegend=False, title=None),
            panel_width,
            font,
            (max_height - legend_height) / n_rows - heading_height,
        )
    heights = [
        heading_height + max(p.layout.height for p in parts[r * n_columns : (r + 1) * n_columns]) for r in range(n_rows)
    ]
    height = sum(heights) + legend_height

    figure = new_figure(showlegend=bool(names), font_size=font, width=width, height=round(height))
    stacked = any(part.layout.barmode == "stack" for part in parts)
    figure.update_layout(barmode="stack" if stacked else "overlay", margin={"l": 0, "r": 0, "b": 0, "t": 0})
    legend_position = {"x": legend_column / n_columns, "y": 1 - (sum(heights[:legend_row]) + legend_height) / height}
    figure.update_layout(legend=legend_position | {"font_size": font}, margin_autoexpand=False)
    for number, part in enumerate(parts):
        row, column = divmod(number, n_columns)
        left = column * panel_width
        top = sum(heights[:row]) + legend_height * (row >= legend_row)
        margin = part.layout.margin
        row_panels = parts[row * n_columns : (row + 1) * n_columns]
        bottom = top + heights[row] - max(other.layout.margin.b for other in row_panels)
        x_domain = [(left + margin.l) / width, (left + panel_width - margin.r) / width]
        _place_panel(
            figure, part, number, x_domain, [1 - bottom / height, 1 - (top + heading_height + margin.t) / height]
        )
        corner = {"xref": "paper", "yref": "paper", "xanchor": "left", "yanchor": "top", "align": "left"}
        heading = f"<b>{text.markup(headings[number])}</b>"
        figure.add_annotation(corner, text=heading, x=left / width, y=1 - top / height, showarrow=False)
    fit_legend(figure, names, legend_width)
    return figure


def _merge_legends(parts: list[go.Figure]) -> list[str]:
    """Leave one entry for each series. One that looks different in a later panel gets an entry of its own."""
    styles: dict[str, object] = {}
    for letter, part in zip(ascii_lowercase, parts, strict=False):
        for trace in part.data:
            if not part.layout.showlegend or trace.showlegend is False:
                trace.showlegend = False
                continue
            name = trace.legendgroup or trace.name
            style = (trace.marker.color, getattr(trace.marker, "symbol", None))
            if styles.get(name, style) != style:
                name = f"{name} ({letter})"
            trace.update(legend_entry(name), showlegend=name not in styles)
            styles[name] = style
    return list(styles)


def _place_panel(figure: go.Figure, part: go.Figure, number: int, x_domain: list[float], y_domain: list[float]) -> None:
    """Move a figure's traces, axes and notes into a rectangle of another. Each panel has two numbers for its axes."""
    axis_suffix = str(2 * number + 1) if number else ""
    right_axis_suffix = str(2 * number + 2)
    axes = {"x": f"x{axis_suffix}", "y": f"y{axis_suffix}", "y2": f"y{right_axis_suffix}"}
    layout = part.layout.to_plotly_json()
    fixed = {"automargin": False}
    figure.layout[f"xaxis{axis_suffix}"] = layout.get("xaxis", {}) | fixed | {"domain": x_domain, "anchor": axes["y"]}
    scaled = {"scaleanchor": axes["x"]} if part.layout.yaxis.scaleanchor else {}
    figure.layout[f"yaxis{axis_suffix}"] = (
        layout.get("yaxis", {}) | fixed | scaled | {"domain": y_domain, "anchor": axes["x"]}
    )
    if "yaxis2" in layout:
        figure.layout[f"yaxis{right_axis_suffix}"] = (
            layout["yaxis2"] | fixed | {"overlaying": axes["y"], "anchor": axes["x"]}
        )
    if part.layout.coloraxis.showscale:
        figure.layout[f"coloraxis{axis_suffix}"] = layout["coloraxis"]
        figure.layout[f"coloraxis{axis_suffix}"].colorbar.update(x=x_domain[1], y=y_domain[1])
    for trace in part.data:
        if trace.marker.coloraxis:
            trace.marker.coloraxis = f"coloraxis{axis_suffix}"
        figure.add_trace(trace.update(xaxis=axes["x"], yaxis=axes[trace.yaxis or "y"]))
    for add, marks in ((figure.add_annotation, part.layout.annotations), (figure.add_shape, part.layout.shapes)):
        for mark in marks:
            refs = {f"{side}ref": axes[side] + (" domain" if mark[f"{side}ref"] == "paper" else "") for side in "xy"}
            add(mark.to_plotly_json() | refs)
