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
        shown = display_names(names, (name for _, name, _ in parts))
        plan[side] = [
            before + (shown[name] if name in names else _in_title(name, names)) + after for before, name, after in parts
        ]
    for trace in figure.data:
        if trace.legendgroup in names:
            trace.update(name=names[trace.legendgroup], legendgroup=names[trace.legendgroup])
    for axis, title in (("x", x), ("y", y)):
        if title is None:
            title = _in_title(plan[axis], names)
        if title != plan[axis]:
            plan[axis], figure.layout[f"{axis}axis"].title.text = title, text.plain(title)
    return fit(figure.update_layout(meta={"workbench": plan}), SCREEN_WIDTH, SCREEN_FONT)


def _in_title(title: str, names: Mapping[str, str]) -> str:
    if not names:
        return title
    whole = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(rf"(?<!\S)(?:{whole})(?![^\s,])", lambda found: names.get(found[0], found[0]), title)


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


def _compose(plan: dict[str, Any], width: float, font: float, tallest: float) -> go.Figure:
    parts = [go.Figure(one) for one in plan["figures"]]
    columns = min(plan["columns"], len(parts))
    each = width / columns
    rows = math.ceil(len(parts) / columns)
    names = _one_legend(parts)
    # The legend stands over the first panel that it explains.
    key_row, key_column = divmod(next((i for i, part in enumerate(parts) if part.layout.showlegend), 0), columns)
    key_room = (width - key_column * each) / font
    key = new_figure(*(go.Scatter(**legend_entry(name)) for name in names), showlegend=True, font_size=font)
    legend = fit_legend(key, names, key_room) * font
    titles = [f"({a}) {title}" for a, title in zip(ascii_lowercase, plan["titles"] or [""] * len(parts), strict=False)]
    headings = [text.wrap(title.strip(), (each / font - 1) / 1.1) for title in titles]
    head = (1.3 * max(map(len, headings)) + 0.2) * font
    for part in parts:
        fit(part.update_layout(showlegend=False, title=None), each, font, (tallest - legend) / rows - head)
    heights = [head + max(p.layout.height for p in parts[r * columns : (r + 1) * columns]) for r in range(rows)]
    height = sum(heights) + legend

    figure = new_figure(showlegend=bool(names), font_size=font, width=width, height=round(height))
    stacked = any(part.layout.barmode == "stack" for part in parts)
    figure.update_layout(barmode="stack" if stacked else "overlay", margin={"l": 0, "r": 0, "b": 0, "t": 0})
    key_place = {"x": key_column / columns, "y": 1 - (sum(heights[:key_row]) + legend) / height}
    figure.update_layout(legend=key_place | {"font_size": font}, margin_autoexpand=False)
    for number, part in enumerate(parts):
        row, column = divmod(number, columns)
        left = column * each
        top = sum(heights[:row]) + legend * (row >= key_row)
        margin = part.layout.margin
        beside = parts[row * columns : (row + 1) * columns]
        bottom = top + heights[row] - max(other.layout.margin.b for other in beside)
        across = [(left + margin.l) / width, (left + each - margin.r) / width]
        _place(figure, part, number, across, [1 - bottom / height, 1 - (top + head + margin.t) / height])
        corner = {"xref": "paper", "yref": "paper", "xanchor": "left", "yanchor": "top", "align": "left"}
        heading = f"<b>{text.markup(headings[number])}</b>"
        figure.add_annotation(corner, text=heading, x=left / width, y=1 - top / height, showarrow=False)
    fit_legend(figure, names, key_room)
    return figure


def _one_legend(parts: list[go.Figure]) -> list[str]:
    """Leave one entry for each series. One that looks different in a later panel gets an entry of its own."""
    looks: dict[str, object] = {}
    for letter, part in zip(ascii_lowercase, parts, strict=False):
        for trace in part.data:
            if not part.layout.showlegend or trace.showlegend is False:
                trace.showlegend = False
                continue
            name = trace.legendgroup or trace.name
            look = (trace.marker.color, getattr(trace.marker, "symbol", None))
            if looks.get(name, look) != look:
                name = f"{name} ({letter})"
            trace.update(legend_entry(name), showlegend=name not in looks)
            looks[name] = look
    return list(looks)


def _place(figure: go.Figure, part: go.Figure, number: int, across: list[float], up: list[float]) -> None:
    """Move a figure's traces, axes and notes into a rectangle of another. Each panel has two numbers for its axes."""
    own = str(2 * number + 1) if number else ""
    second = str(2 * number + 2)
    axes = {"x": f"x{own}", "y": f"y{own}", "y2": f"y{second}"}
    layout = part.layout.to_plotly_json()
    fixed = {"automargin": False}
    figure.layout[f"xaxis{own}"] = layout.get("xaxis", {}) | fixed | {"domain": across, "anchor": axes["y"]}
    scaled = {"scaleanchor": axes["x"]} if part.layout.yaxis.scaleanchor else {}
    figure.layout[f"yaxis{own}"] = layout.get("yaxis", {}) | fixed | scaled | {"domain": up, "anchor": axes["x"]}
    if "yaxis2" in layout:
        figure.layout[f"yaxis{second}"] = layout["yaxis2"] | fixed | {"overlaying": axes["y"], "anchor": axes["x"]}
    if part.layout.coloraxis.showscale:
        figure.layout[f"coloraxis{own}"] = layout["coloraxis"]
        figure.layout[f"coloraxis{own}"].colorbar.update(x=across[1], y=up[1])
    for trace in part.data:
        if trace.marker.coloraxis:
            trace.marker.coloraxis = f"coloraxis{own}"
        figure.add_trace(trace.update(xaxis=axes["x"], yaxis=axes[trace.yaxis or "y"]))
    for add, marks in ((figure.add_annotation, part.layout.annotations), (figure.add_shape, part.layout.shapes)):
        for mark in marks:
            refs = {f"{side}ref": axes[side] + (" domain" if mark[f"{side}ref"] == "paper" else "") for side in "xy"}
            add(mark.to_plotly_json() | refs)
