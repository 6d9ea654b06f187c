"""Figures of agreement between judges."""

import plotly.graph_objects as go
import polars as pl

from workbench.frames import Scale, distinct_values
from workbench.llm.prices import dollars
from workbench.messages import InputError, choose, count, listing, note
from workbench.paper.figures.layout import (
    has_repeats,
    keep_one,
    label_and_fit,
    legend_entry,
    new_figure,
    require_columns,
)
from workbench.paper.figures.text import hover, with_interval
from workbench.paper.figures.theme import INK, MARKERS, PALETTE, RULE, SEQUENTIAL, judge_colour
from workbench.paper.figures.traces import grade_bars, grade_name, interval_trace, matrix_trace, round_many_grades
from workbench.paper.names import STATISTIC_NAMES

_MAX_SERIES = 5


def confusion(table: pl.DataFrame, *, shares: bool = False, scale: Scale | str | None = None) -> go.Figure:
    """The confusion matrix of `wb.confusion`, in counts or in `shares` of each row. `scale` names the grades.

    >>> figure = wb.plot.confusion(wb.confusion(sample.labels, "author-model", "sim-llm-generous"), shares=True)
    """
    require_columns(table, "wb.confusion", "judge_a", "judge_b", "grade_a", "grade_b", "count")
    keep_one(table, "criterion")
    parsed_scale = None if scale is None else Scale.parse(scale)
    (table, rounded_a), judge_a, judge_b = round_many_grades(table, "grade_a"), table["judge_a"][0], table["judge_b"][0]
    table, rounded_b = round_many_grades(table, "grade_b")
    cell_count = pl.col("count")
    table = table.group_by("grade_a", "grade_b").agg(cell_count.sum()).sort("grade_a", "grade_b")
    table = table.with_columns(
        share=(cell_count / cell_count.sum().over("grade_a")).fill_nan(0), shade=cell_count / cell_count.max()
    )
    rows = distinct_values(table, "grade_a")
    columns = distinct_values(table, "grade_b")
    figure = new_figure(
        matrix_trace(
            [columns.index(grade) for grade in table["grade_b"]],
            [rows.index(grade) for grade in table["grade_a"]],
            table["share"].to_list() if shares else table["shade"].fill_nan(0).sqrt().to_list(),
            [
                hover(f"{count(n, 'item')}, {share:.1%} of the row", f"{judge_a}: {a:g}", f"{judge_b}: {b:g}")
                for a, b, n, share, _ in table.rows()
            ],
            [f"{share:.0%}" if shares else f"{n:,}" for n, share in table.select("count", "share").rows()],
        ).update(customdata=table.select("grade_a", "grade_b").rows())
    )
    return label_and_fit(
        figure,
        x=_mark_rounded(judge_b, rounded_b),
        y=_mark_rounded(judge_a, rounded_a),
        rows=[grade_name(grade, parsed_scale) for grade in rows],
        columns=[grade_name(grade, parsed_scale) for grade in columns],
        aspect=0.5,
        pitch=1.3,
    )


def _mark_rounded(text: str, rounded: bool) -> str:
    return f"{text} (rounded)" if rounded else text


def _check_and_name_statistic(table: pl.DataFrame, statistic: str, by_query: bool = False) -> str:
    name = STATISTIC_NAMES[choose(statistic, STATISTIC_NAMES, "statistic")]
    source = 'wb.agreement(..., by="query")' if by_query else "wb.agreement"
    require_columns(table, source, "judge_a", "judge_b", statistic, *(["query_id"] if by_query else []))
    if not by_query and has_repeats(table, "criterion", "judge_a", "judge_b"):
        raise InputError("This figure takes one row per pair of judges. Call wb.agreement without by=.")
    return f"{name} of the graded items" if "graded items" in table.get_column("population", default=[]) else name


def agreement_matrix(table: pl.DataFrame, *, statistic: str = "kappa") -> go.Figure:
    """Every judge against every other, from `wb.agreement`. The judge that agrees most with the rest is first.

    >>> figure = wb.plot.agreement_matrix(wb.agreement(sample.labels))
    """
    name = _check_and_name_statistic(keep_one(table, "criterion")[0], statistic)
    one_way = table.select(a="judge_a", b="judge_b", value=statistic)
    symmetric = pl.concat([one_way, one_way.select(a="b", b="a", value="value")]).drop_nulls()
    if symmetric.is_empty():
        raise InputError(f"There is nothing to draw: {statistic} is undefined for every pair of judges.")
    means = symmetric.group_by("a", maintain_order=True).agg(pl.mean("value").round(10))
    judges = means.sort("value", descending=True, nulls_last=True, maintain_order=True)["a"].to_list()
    if absent := [judge for judge in dict.fromkeys([*one_way["a"], *one_way["b"]]) if judge not in judges]:
        note(f"The matrix leaves out {listing(absent)}: {name} is undefined with every other judge.")
    cells = symmetric.rows()
    low = min([0.0, *(value for _, _, value in cells)])
    trace = matrix_trace(
        [judges.index(b) for _, b, _ in cells],
        [judges.index(a) for a, _, _ in cells],
        [(value - low) / (1 - low) for _, _, value in cells],
        [hover(f"{name} {value:.4f}", a, b) for a, b, value in cells],
        [f"{value:.2f}" for _, _, value in cells],
    )
    trace.marker.update(color=[value for _, _, value in cells], coloraxis="coloraxis")
    colours = {"colorscale": SEQUENTIAL, "cmin": low, "cmax": 1, "showscale": True, "colorbar": {"outlinewidth": 0}}
    figure = new_figure(trace, coloraxis=colours)
    return label_and_fit(figure, x=name, rows=judges, columns=judges, crowded="number", aspect=min(1, len(judges) / 11))


def _add_row_names(table: pl.DataFrame) -> tuple[pl.DataFrame, str]:
    """Add each row's `name`: the other judge if all rows share `judge_a`, else the pair."""
    if table["judge_a"].n_unique() == 1:
        return table.with_columns(name="judge_b"), f" with {table['judge_a'][0]}"
    return table.with_columns(name=pl.format("{} / {}", "judge_a", "judge_b")), ""


def agreement(table: pl.DataFrame, *, statistic: str = "kappa") -> go.Figure:
    """Each judge's agreement with its interval, best first, from `wb.agreement(..., against=...)`.

    >>> figure = wb.plot.agreement(wb.agreement(sample.labels, against="author-model"))
    """
    name = _check_and_name_statistic(table, statistic)
    table, against = _add_row_names(table.sort(statistic, descending=True, nulls_last=True, maintain_order=True))
    if "criterion" in table:
        table = table.sort("criterion", maintain_order=True)
        table = table.with_columns(name=pl.concat_str("criterion", "name", separator=": ", ignore_nulls=True))
    figure = new_figure()
    for position, row in enumerate(table.iter_rows(named=True)):
        value, low, high = (row.get(statistic + end) for end in ("", "_low", "_high"))
        tip = hover(row["name"], f"{name} {with_interval(value, low, high)}", count(row.get("n", 0), "item"))
        figure.add_trace(
            interval_trace(
                [value],
                [low],
                [high],
                [position],
                [tip],
                judge_colour(row["judge_b"], table["judge_b"]) if against else INK,
            )
        )
        if value is None:
            figure.add_annotation(text="undefined", x=0, xref="paper", xanchor="left", y=position, showarrow=False)
    figure.update_xaxes(rangemode="tozero", zeroline=True, zerolinecolor=RULE)
    return label_and_fit(figure, x=name + against, rows=table["name"].to_list())


def topic_agreement(table: pl.DataFrame, *, statistic: str = "kappa") -> go.Figure:
    """Agreement on each topic, lowest first, from `wb.agreement(..., by="query")`. Over 5 judges show as a cloud.

    >>> figure = wb.plot.topic_agreement(wb.agreement(sample.labels, against="author-model", by="query"))
    """
    name = _check_and_name_statistic(keep_one(table, "criterion")[0], statistic, by_query=True)
    table, against = _add_row_names(table.rename({statistic: "value"}).drop_nulls("value"))
    if table.is_empty():
        raise InputError(f"There is nothing to draw: {statistic} is undefined on every topic.")
    medians = table.group_by("query_id", maintain_order=True).agg(pl.median("value").round(10))
    medians = medians.sort("value", nulls_last=True, maintain_order=True).with_row_index("place")
    table = table.join(medians.drop("value"), on="query_id", maintain_order="left")
    judges = distinct_values(table, "name")

    def make_points(rows: pl.DataFrame, label: str, marker: dict[str, object]) -> go.Scatter:
        records = rows.select("query_id", "name", "value").rows()
        tips = [hover(f"Topic {q}", series, f"{name} {with_interval(v)}") for q, series, v in records]
        x = rows["place"].to_list()
        y = rows["value"].to_list()
        return go.Scatter(
            x=x, y=y, mode="markers", marker=marker, hovertext=tips, hoverinfo="text", **legend_entry(label)
        )

    if len(judges) <= _MAX_SERIES:
        traces = [
            make_points(
                table.filter(name=judge), judge, {"color": judge_colour(judge, judges), "symbol": symbol, "size": 6}
            )
            for judge, symbol in zip(judges, MARKERS, strict=False)
        ]
    else:
        cloud_label = f"Each of {count(len(judges), 'judge' if against else 'pair')}"
        traces = [
            make_points(table, cloud_label, {"color": RULE, "size": 3.5}),
            make_points(medians.with_columns(name=pl.lit("median")), "Median", {"color": INK, "symbol": "diamond"}),
        ]
    figure = new_figure(*traces, showlegend=True, yaxis={"zeroline": True, "zerolinecolor": RULE})
    columns = medians["query_id"].to_list()
    return label_and_fit(figure, x="Topic", y=name + against, columns=columns, crowded="hide", aspect=0.45)


def grade_mix(table: pl.DataFrame, *, scale: Scale | str | None = None) -> go.Figure:
    """Each judge's share of each grade, from `wb.grade_mix`, most generous first. `scale` names the grades.

    >>> figure = wb.plot.grade_mix(wb.grade_mix(sample.labels), scale=sample.scale)
    """
    require_columns(table, "wb.grade_mix", "judge", "grade", "count", "share")
    keep_one(table, "criterion")
    table, rounded = round_many_grades(table, "grade")
    table = table.group_by("judge", "grade", maintain_order=True).agg(pl.col("count", "share").sum())
    means = table.group_by("judge", maintain_order=True).agg(mean=(pl.col("grade") * pl.col("share")).sum().round(10))
    judges = means.sort("mean", descending=True, maintain_order=True)["judge"].to_list()
    stacks = {
        grade: {
            "y": [judges.index(judge) for judge in rows["judge"]],
            "x": rows["share"].to_list(),
            "hovertext": [hover(j, f"Grade {g:g}: {n:,} ({share:.1%})") for j, g, n, share in rows.rows()],
        }
        for (grade,), rows in table.sort("grade").group_by("grade", maintain_order=True)
    }
    bars = grade_bars(stacks, None if scale is None else Scale.parse(scale), orientation="h", width=0.78)
    figure = new_figure(*bars, barmode="stack", showlegend=True, xaxis={"range": [0, 1], "tickformat": ".0%"})
    return label_and_fit(figure, x=_mark_rounded("Share of the judge’s grades", rounded), rows=judges)


def agreement_cost(trials: pl.DataFrame) -> go.Figure:
    """Each prompt and model's kappa, with its interval, against its cost, from `wb.try_prompts`.

    >>> trials = wb.try_prompts(sample, ["en", "pt"], model="simulated", base_url=wb.simulated_llm(), price=(1, 4))
    >>> figure = wb.plot.agreement_cost(trials)
    """
    require_columns(trials, "wb.try_prompts", "prompt", "model", "kappa", "kappa_low", "kappa_high", "cost_per_1000")
    complete = trials.drop_nulls(["kappa", "cost_per_1000"])
    if not trials["kappa"].count():
        raise InputError("No row has a kappa. The trial's columns note, failures and unasked say why.")
    if complete.is_empty():
        raise InputError("No row with a kappa has a cost. A model with no list price needs price=(IN, OUT).")
    if left_out := trials.height - complete.height:
        note(f"Left out {count(left_out, 'row')} with no kappa or no cost.")
    traces = []
    varying_columns = [series.name for series in trials.select("^(model|criterion)$") if series.n_unique() > 1]
    for number, row in enumerate(complete.iter_rows(named=True)):
        name = ", ".join(row[column] for column in ("prompt", *varying_columns))
        kappa, low, high, cost = row["kappa"], row["kappa_low"], row["kappa_high"], row["cost_per_1000"]
        colour = PALETTE[number % len(PALETTE)]
        marker = {"color": colour, "symbol": MARKERS[number % len(MARKERS)], "size": 9}
        tip = hover(name, f"Kappa {with_interval(kappa, low, high)}", f"{dollars(cost)} per 1,000 items")
        dot = go.Scatter(x=[cost], y=[kappa], mode="markers", marker=marker, hovertext=[tip], **legend_entry(name))
        if low is not None and high is not None:
            dot.error_y = {"array": [high - kappa], "arrayminus": [kappa - low], "color": colour, "thickness": 1.2}
        traces.append(dot.update(hoverinfo="text", cliponaxis=False, error_y_width=0))
    figure = new_figure(*traces, showlegend=True, xaxis={"rangemode": "tozero"})
    return label_and_fit(figure, x="US dollars per 1,000 items", y="Cohen's kappa", aspect=0.5)
