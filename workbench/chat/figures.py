"""Figures of chat benchmarks."""

import math

import plotly.graph_objects as go
import polars as pl

from workbench.chat.bias import judged_lengths
from workbench.frames import distinct_values
from workbench.messages import InputError
from workbench.paper.figures.layout import (
    has_repeats,
    keep_one,
    label_and_fit,
    legend_entry,
    new_figure,
    require_columns,
)
from workbench.paper.figures.text import hover, plain, shorten, with_interval
from workbench.paper.figures.theme import DASHES, FAINT, MARKERS, MUTED, PALETTE, RULE, judge_colour

_LENGTH_GROUPS = 8


def radar(board: pl.DataFrame, *, judge: str | None = None) -> go.Figure:
    """A figure of each system's value in each category, from a leaderboard made with `by="category"`.

    >>> board = wb.chat.leaderboard(wb.chat.scores(wb.chat.load("sample").ratings), by="category")
    >>> figure = wb.plot.radar(board, judge="author-model")
    """
    require_columns(board, 'a leaderboard with by="category"', "system", "category", "value")
    board, judge = keep_one(board, "judge", judge)
    board, measure = keep_one(board, "measure")
    categories = distinct_values(board, "category")
    if len(categories) < 3 or has_repeats(board, "system", "category"):
        raise InputError("A radar needs three categories or more, and one row per system and category.")
    board = board.with_columns(pl.lit(None).alias(name) for name in ("low", "high") if name not in board)
    means = board.group_by("system", maintain_order=True).agg(pl.mean("value").round(12))
    systems = means.sort("value", descending=True, nulls_last=True, maintain_order=True)["system"].to_list()
    cells = {(s, c): numbers for s, c, *numbers in board.select("system", "category", "value", "low", "high").rows()}
    angles = [360 * i / len(categories) for i in range(len(categories))]
    figure = new_figure(showlegend=True)
    for i, (system, name) in enumerate(zip(systems, shorten(systems, 20), strict=True)):
        ring = [(c, cells.get((system, c), [None] * 3)) for c in [*categories, categories[0]]]
        figure.add_scatterpolar(
            r=[numbers[0] for _, numbers in ring],
            theta=[*angles, 0],
            name=plain(name),
            mode="lines+markers",
            line={"color": PALETTE[i % len(PALETTE)], "dash": DASHES[i % len(DASHES)], "width": 1.5},
            marker={"symbol": MARKERS[i % len(MARKERS)], "size": 5},
            hovertext=[hover(system, category, with_interval(*numbers), judge) for category, numbers in ring],
            hoverinfo="text",
            cliponaxis=False,
        )
    values = board["value"].drop_nulls().to_list()
    top = max([10 if measure == "score" else 1, *map(math.ceil, values)])
    names = [plain(name) for name in shorten([str(category) for category in categories], 9)]
    lines = {"gridcolor": FAINT, "linecolor": RULE}
    radial = {"range": [0, top], "tickvals": [top * i / 5 for i in range(1, 6)], "tickfont_color": MUTED}
    axis_angle = 90 - 180 / len(categories)
    return figure.update_layout(
        polar={
            "bgcolor": "white",
            "angularaxis": lines | {"tickvals": angles, "ticktext": names, "rotation": 90, "direction": "clockwise"},
            "radialaxis": lines
            | radial
            | {"angle": axis_angle, "tickangle": axis_angle, "showline": False, "ticks": ""},
        },
        legend={"y": -0.1, "yanchor": "top", "x": 0.5, "xanchor": "center"},
        margin={"l": 70, "r": 70, "t": 30, "b": 30},
        width=560,
        height=560 + 20 * len(systems),
    )


def score_by_length(ratings: pl.DataFrame) -> go.Figure:
    """A figure of each judge's mean grade in eight equal groups of answers, from short to long.

    >>> figure = wb.plot.score_by_length(wb.chat.load("sample").ratings)
    """
    require_columns(ratings, "wb.chat.load(...).ratings", "judge", "grade", "length")
    ratings = judged_lengths(ratings)
    figure = new_figure(showlegend=True)
    for i, judge in enumerate(distinct_values(ratings, "judge")):
        groups = (
            ratings.filter(judge=judge)
            .group_by(group=(pl.col("length").rank("min").cast(int) - 1) * _LENGTH_GROUPS // pl.len())
            .agg(pl.median("length"), pl.mean("grade"), pl.len())
            .sort("group")
        )
        figure.add_scatter(
            x=groups["length"].to_list(),
            y=groups["grade"].to_list(),
            mode="lines+markers",
            line={"color": judge_colour(judge), "dash": DASHES[i % len(DASHES)], "width": 1.5},
            marker_symbol=MARKERS[i % len(MARKERS)],
            hovertext=[hover(judge, f"Mean {mean:.2f} of {n:,} answers") for _, _, mean, n in groups.rows()],
            hoverinfo="text",
            **legend_entry(judge),
        )
    return label_and_fit(figure, x="Answer length in characters (group median)", y="Mean grade", aspect=0.45)
