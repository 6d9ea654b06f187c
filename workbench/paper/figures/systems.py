"""Figures of systems' scores."""

from collections.abc import Mapping, Sequence
from typing import Any

import plotly.graph_objects as go
import polars as pl

from workbench.analysis.leaderboards.judges import pool_gap
from workbench.analysis.leaderboards.matrix import MOST_MISSING
from workbench.frames import distinct_values
from workbench.messages import InputError, choose, count, listing, note, percent
from workbench.paper.figures.layout import (
    has_repeats,
    keep_one,
    label_and_fit,
    legend_entry,
    new_figure,
    require_columns,
)
from workbench.paper.figures.text import hover, with_interval
from workbench.paper.figures.theme import (
    BLUE,
    INK,
    MARKERS,
    MUTED,
    ORANGE,
    PALETTE,
    ROW_GUIDE,
    RULE,
    SEQUENTIAL,
    judge_colour,
)
from workbench.paper.figures.traces import Numbers, interval_trace, matrix_trace
from workbench.paper.names import on_shared_pairs


def _prepare_board(board: pl.DataFrame, measure: str | None, *columns: str) -> tuple[pl.DataFrame, str]:
    require_columns(board, "wb.leaderboard", "system", "value", *columns)
    board, measure = keep_one(board, "measure", measure)
    if has_repeats(board, "judge", "system"):
        raise InputError("This figure takes one row per judge and system. Filter the leaderboard to one group.")
    is_ranked = pl.col("rank" if "rank" in board else "value").is_not_null()
    return board.with_columns(is_ranked=is_ranked), on_shared_pairs(measure or "Score", board)


def _why_not_comparable(board: pl.DataFrame, judge_a: str, judge_b: str) -> str | None:
    """Why two judges' leaderboards are not comparable (different topics or coverage), or None if they are."""
    both = board.filter(judge=judge_a).join(board.filter(judge=judge_b), on="system")
    if "topics" in board:
        fewer, more = sorted(both["topics", "topics_right"].sum().row(0))
        if fewer < (1 - MOST_MISSING) * more:
            return f"{judge_a} and {judge_b} have different topics. Make the leaderboard with shared_topics=True"
    if "judged_share" not in board:
        return None
    return pool_gap(judge_a, judge_b, *(both[[name]].to_numpy() for name in ("judged_share", "judged_share_right")))


def leaderboard(board: pl.DataFrame, *, measure: str | None = None) -> go.Figure:
    """Systems with their intervals, from `wb.leaderboard`. Several judges share each row, in the first's order.

    It also draws `wb.estimate_mean`'s means or differences, with a row for each criterion if there are several. Of
    a live leaderboard, whose values have no interval, it draws the ranks with theirs.

    >>> figure = wb.plot.leaderboard(wb.leaderboard(scores))
    """
    if are_differences := {"system_a", "system_b", "difference"} <= set(board.columns):
        board = board.with_columns(system=pl.format("{} − {}", "system_a", "system_b"), value="difference")
    if "labelled" in board:
        board = _estimates_as_board(board, "Corrected difference" if are_differences else "Corrected mean")
    board, measure = _prepare_board(board, measure)
    board = board.with_columns(pl.lit(None).alias(name) for name in ("judge", "low", "high") if name not in board)
    judges = distinct_values(board, "judge")
    order = [pl.col("judge").cast(str).replace_strict(judges, range(len(judges))), ~pl.col("is_ranked")]
    system_rows = board.sort(*order, -pl.col("value").round(12), nulls_last=True, maintain_order=True)
    system_rows = system_rows.unique("system", keep="first", maintain_order=True)
    systems = system_rows["system"].to_list()
    traces = []
    if "rank_low" in board:
        board = board.with_columns(value="rank", low="rank_low", high="rank_high")
        measure = f"Rank by {measure}"
    for judge in judges:
        rows = board.filter(pl.col("judge").eq_missing(judge))
        traces.append(_make_judge_trace(rows, measure, systems, judges))
        if "judged_share" in board and any(_why_not_comparable(board, judge, other) for other in judges):
            coverage = f"{count(max(rows['topics']), 'topic')}, {percent(rows.select(pl.mean('judged_share')).item())}"
            traces[-1].update(**legend_entry(f"{judge} ({coverage} judged)"))
    figure = new_figure(*traces, showlegend=len(judges) > 1)
    figure.update_xaxes(zeroline=are_differences, zerolinecolor=MUTED, rangemode="tozero" if are_differences else None)
    labels = [
        row["system"]
        if row["is_ranked"] or "topics" not in row
        else f"{row['system']} ({count(row['topics'], 'topic')})"
        for row in system_rows.iter_rows(named=True)
    ]
    title = measure + (f" under {judges[0]}" if len(judges) == 1 and judges[0] else "")
    label_and_fit(figure, x=title, rows=labels, pitch=max(1, 0.6 * len(judges)))
    return figure.update_yaxes(showgrid=True, gridcolor=ROW_GUIDE)


def _estimates_as_board(estimates: pl.DataFrame, title: str) -> pl.DataFrame:
    """Reshape `wb.estimate_mean`'s result as a leaderboard.

    With several criteria, each is a row, and each system is a series.
    """
    names: list[Any] = [name for name in ("criterion", "system", "doc_id") if name in estimates]
    if len(names) > 1 and names[0] == "criterion" and estimates["criterion"].n_unique() == 1:
        title = f"{title} of {estimates[names.pop(0)][0]}"
    roles = dict(zip(("system", "judge"), names or [pl.lit("all")], strict=False))
    return estimates.select("value", "low", "high", **roles, measure=pl.lit(title))


def _make_judge_trace(rows: pl.DataFrame, measure: str, systems: list[str], judges: list[str]) -> go.Scatter:
    judge_index = judges.index(judge := rows["judge"][0])
    offset = ((judge_index + 0.5) / len(judges) - 0.5) * 0.7
    records = rows.select("system", "value", "low", "high").rows()
    return interval_trace(
        rows["value"].to_list(),
        rows["low"].to_list(),
        rows["high"].to_list(),
        [systems.index(system) + offset for system in rows["system"]],
        [hover(system, f"{measure} {with_interval(*numbers)}", judge) for system, *numbers in records],
        judge_colour(judge, judges) if judge else BLUE,
        marker_symbol=MARKERS[judge_index % len(MARKERS)],
        marker_size=6.5 if len(judges) == 1 else 4.5,
        customdata=rows["system"].to_list(),
        **legend_entry(judge or measure),
    )


def judge_scatter(
    board: pl.DataFrame, judge_a: str, judge_b: str, *, measure: str | None = None, unequal_pools: bool = False
) -> go.Figure:
    """Each system's score under one judge against its score under another, from `wb.leaderboard`.

    Judges who labelled different topics or parts of the rankings are refused, unless `unequal_pools` is set.

    >>> figure = wb.plot.judge_scatter(wb.leaderboard(scores), "author-model", "sim-llm-keywords")
    """
    board, measure = _prepare_board(board, measure, "judge")
    a, b = (keep_one(board, "judge", judge)[0].select("system", "value").drop_nulls() for judge in (judge_a, judge_b))
    if not unequal_pools and (reason := _why_not_comparable(board, judge_a, judge_b)):
        raise InputError(f"{reason}.")
    both = a.join(b, on="system", maintain_order="left")
    require_columns(both, "wb.leaderboard")
    x = both["value"].to_list()
    y = both["value_right"].to_list()
    margin = 0.05 * (max(x + y) - min(x + y)) or 0.05
    limits = [min(x + y) - margin, max(x + y) + margin]
    figure = new_figure(
        go.Scatter(
            x=limits, y=limits, mode="lines", line={"color": RULE, "width": 1, "dash": "dash"}, hoverinfo="skip"
        ),
        go.Scatter(
            x=x,
            y=y,
            mode="markers",
            marker={"color": judge_colour(judge_b), "size": 6.5, "line": {"color": "white", "width": 0.5}},
            hovertext=[hover(s, f"{judge_a}: {p:.4f}", f"{judge_b}: {q:.4f}") for s, p, q in both.rows()],
            hoverinfo="text",
        ),
    )
    axis = {"range": limits, "showline": True, "mirror": True, "constrain": "domain"}
    figure.update_layout(xaxis=axis, yaxis=axis | {"scaleanchor": "x"})
    return label_and_fit(figure, x=f"{measure} under {judge_a}", y=f"{measure} under {judge_b}", aspect=1)


def rank_shift(board: pl.DataFrame, *, measure: str | None = None, unequal_pools: bool = False) -> go.Figure:
    """How each system's rank moves from judge to judge, from `wb.leaderboard`. Large moves stand out.

    A judge who labelled other topics or parts of the rankings than most is left out, unless `unequal_pools` is set.

    >>> figure = wb.plot.rank_shift(wb.leaderboard(scores))
    """
    board, measure = _prepare_board(board, measure, "judge")
    judges = distinct_values(board := board.filter("is_ranked"), "judge")
    if judges and not unequal_pools:
        reasons = [
            {other: why for other in judges if (why := _why_not_comparable(board, judge, other))} for judge in judges
        ]
        if not_comparable := min(reasons, key=len):
            judges = [judge for judge in judges if judge not in not_comparable]
            if len(judges) < 2:
                raise InputError(f"{next(iter(not_comparable.values()))}.")
            note(f"The figure leaves out {listing(not_comparable, 3)}. {next(iter(not_comparable.values()))}.")
    board = board.filter(pl.col("judge").is_in(judges)).filter(pl.len().over("system") == len(judges))
    if len(judges) < 2 or board.is_empty():
        raise InputError("Rank shifts need systems that were scored under each of two judges or more.")
    value = pl.col("value").round(12)
    board = board.sort(pl.col("judge").cast(pl.Enum(judges)), value, "system", descending=[False, True, False])
    board = board.with_columns(
        rank=value.rank("min", descending=True).over("judge"), place=pl.int_range(pl.len()).over("judge")
    )
    min_large_shift = max(1, round(board["system"].n_unique() / 20))
    shift_suffix = f" {min_large_shift}+" if min_large_shift > 1 else ""
    line_styles = {
        "Up" + shift_suffix: {"color": BLUE, "width": 1.5},
        "Down" + shift_suffix: {"color": ORANGE, "width": 1.5, "dash": "4px,2px"},
        ("Other" if shift_suffix else "Same"): {"color": RULE, "width": 0.8},
    }
    paths: dict[str, list[pl.DataFrame]] = {kind: [] for kind in line_styles}
    for _, rows in board.group_by("system", maintain_order=True):
        rise = rows["rank"][0] - rows["rank"][-1]
        paths[list(line_styles)[0 if rise >= min_large_shift else 1 if rise <= -min_large_shift else 2]].append(rows)
    figure = new_figure(showlegend=True, legend_traceorder="reversed")
    for kind in (kind for kind in reversed(line_styles) if paths[kind]):
        points = [point for rows in paths[kind] for point in [*rows.iter_rows(named=True), None]]
        figure.add_scatter(
            x=[p and judges.index(p["judge"]) for p in points],
            y=[p and p["place"] for p in points],
            hovertext=[
                p and hover(p["system"], f"Rank {p['rank']} under {p['judge']}", f"{measure} {p['value']:.4f}")
                for p in points
            ],
            hoverinfo="text",
            mode="lines+markers",
            line=line_styles[kind],
            marker_size=4,
            **legend_entry(kind),
        )
    # plotly draws an axis only if a trace uses it.
    figure.add_scatter(x=[0], y=[0], yaxis="y2", mode="markers", opacity=0, showlegend=False, hoverinfo="skip")
    figure.update_layout(yaxis2={"overlaying": "y", "side": "right"}, xaxis_range=[-0.04, len(judges) - 0.96])
    first, last = (board.filter(judge=judge).select("rank", "system").rows() for judge in (judges[0], judges[-1]))
    left = [f"{system}  {rank}" for rank, system in first]
    right = [f"{rank}  {system}" for rank, system in last]
    return label_and_fit(figure, x=f"Rank by {measure}", rows=left, right=right, columns=judges)


def significance(pairs: pl.DataFrame, *, measure: str | None = None, judge: str | None = None) -> go.Figure:
    """Which systems differ significantly, best first, from `wb.compare_systems`.

    >>> figure = wb.plot.significance(wb.compare_systems(scores), judge="author-model")
    """
    require_columns(pairs, "wb.compare_systems", "system_a", "system_b", "difference", "p_holm", "significant")
    pairs, measure = keep_one(pairs, "measure", measure)
    pairs, judge = keep_one(pairs, "judge", judge)
    keep_one(pairs, "criterion")
    names = pl.concat([pairs["system_a"], pairs["system_b"]]).unique(maintain_order=True).to_list()
    wins = dict(pairs.group_by("system_a").len().rows())
    systems = sorted(names, key=lambda system: -wins.get(system, 0))
    figure = new_figure(showlegend=True, barmode="overlay")
    for name, significant, colour in (("Row beats column", True, SEQUENTIAL[3]), ("Not significant", False, "#dde2e8")):
        rows = pairs.filter(significant=significant).select("system_a", "system_b", "difference", "p_holm").rows()
        if rows:
            tips = [
                hover(f"{a} over {b}", f"by {with_interval(gap)}", f"Holm’s p {with_interval(p)}")
                for a, b, gap, p in rows
            ]
            trace = matrix_trace([systems.index(r[1]) for r in rows], [systems.index(r[0]) for r in rows], [], tips, [])
            figure.add_trace(trace.update(marker_color=colour, showlegend=True, meta=None, **legend_entry(name)))
    title = f"{on_shared_pairs(measure or 'Score', pairs)}{f' under {judge}' if judge else ''}, with Holm’s correction"
    return label_and_fit(
        figure, x=title, rows=systems, columns=systems, crowded="number", aspect=min(1, len(systems) / 14)
    )


def topic_scores(
    scores: pl.DataFrame, system: str, *, measure: str | None = None, judge: str | None = None
) -> go.Figure:
    """One system's score on each topic, best first, beside the median of all systems; from `wb.evaluate`.

    >>> figure = wb.plot.topic_scores(scores, "bm25", judge="author-model")
    """
    require_columns(scores, "wb.evaluate", "system", "query_id", "value")
    scores, measure = keep_one(scores, "measure", measure)
    scores, judge = keep_one(scores, "judge", judge)
    keep_one(scores, "criterion")
    choose(system, distinct_values(scores, "system"), "system")
    value = pl.col("value")
    measure = measure or "Score"
    if "draw" in scores and scores["draw"].count():
        scores = scores.with_columns(value.mean().over("system", "query_id"))
        measure = f"{measure}, imputed"
    topics = scores.group_by("query_id", maintain_order=True).agg(
        own=value.filter(system=system).mean(), median=value.median()
    )
    topics = topics.sort("own", descending=True, nulls_last=True, maintain_order=True)
    trace_options = {
        "x": list(range(topics.height)),
        "customdata": topics["query_id"].to_list(),
        "hovertext": [
            hover(f"Topic {q}", f"{system}: {with_interval(score)}", f"Median: {with_interval(median)}")
            for q, score, median in topics.rows()
        ],
    }
    median_marker = {"symbol": "diamond", "size": 6, "color": "white", "line": {"color": INK, "width": 1}}
    figure = new_figure(
        go.Bar(
            **trace_options,
            **legend_entry(system),
            y=topics["own"].to_list(),
            marker_color=judge_colour(judge) if judge else MUTED,
            hoverinfo="text",
        ),
        go.Scatter(
            **trace_options,
            **legend_entry("Median of all systems"),
            y=topics["median"].to_list(),
            mode="markers",
            marker=median_marker,
            hoverinfo="skip",
        ),
        showlegend=True,
        hovermode="x",
    )
    return label_and_fit(
        figure,
        x="Topic",
        y=on_shared_pairs(measure, scores),
        columns=topics["query_id"].to_list(),
        crowded="hide",
        aspect=0.3,
    )


def dot_rows(rows: Sequence[str], values: Mapping[str, Numbers], measure: str) -> go.Figure:
    """A dot on each row for each of `values`, such as two systems' scores on each topic."""
    traces = []
    positions = range(len(rows))
    no_interval = [None] * len(rows)
    for index, (name, series) in enumerate(values.items()):
        tips = [hover(row, f"{name}: {with_interval(value)}") for row, value in zip(rows, series, strict=True)]
        colour = PALETTE[index % len(PALETTE)]
        marker = MARKERS[index % len(MARKERS)]
        traces.append(
            interval_trace(
                series, no_interval, no_interval, positions, tips, colour, marker_symbol=marker, **legend_entry(name)
            )
        )
    figure = label_and_fit(new_figure(*traces, showlegend=True), x=measure, rows=rows)
    return figure.update_yaxes(showgrid=True, gridcolor=ROW_GUIDE)
