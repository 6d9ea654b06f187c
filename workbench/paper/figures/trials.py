"""The figure for choosing among prompts and models."""

import plotly.graph_objects as go
import polars as pl

from workbench.llm.prices import dollars
from workbench.messages import InputError, count, note
from workbench.paper.figures.layout import finish, needs, new_figure, series
from workbench.paper.figures.text import hover, with_interval
from workbench.paper.figures.theme import MARKERS, PALETTE


def agreement_cost(trials: pl.DataFrame) -> go.Figure:
    """Each prompt and model's kappa, with its interval, against its cost, from `wb.try_prompts`.

    >>> trials = wb.try_prompts(sample, ["en", "pt"], model="simulated", base_url=wb.simulated_llm(), price=(1, 4))
    >>> figure = wb.plot.agreement_cost(trials)
    """
    needs(trials, "wb.try_prompts", "prompt", "model", "kappa", "kappa_low", "kappa_high", "cost_per_1000")
    known = trials.drop_nulls(["kappa", "cost_per_1000"])
    if not trials["kappa"].count():
        raise InputError("No row has a kappa. The trial's columns note, failures and unasked say why.")
    if known.is_empty():
        raise InputError("No row with a kappa has a cost. A model with no list price needs price=(IN, OUT).")
    if left_out := trials.height - known.height:
        note(f"Left out {count(left_out, 'row')} with no kappa or no cost.")
    traces, varied = [], [one.name for one in trials.select("^(model|criterion)$") if one.n_unique() > 1]
    for number, row in enumerate(known.iter_rows(named=True)):
        name = ", ".join(row[column] for column in ("prompt", *varied))
        kappa, low, high, cost = row["kappa"], row["kappa_low"], row["kappa_high"], row["cost_per_1000"]
        colour = PALETTE[number % len(PALETTE)]
        marker = {"color": colour, "symbol": MARKERS[number % len(MARKERS)], "size": 9}
        tip = hover(name, f"Kappa {with_interval(kappa, low, high)}", f"{dollars(cost)} per 1,000 items")
        dot = go.Scatter(x=[cost], y=[kappa], mode="markers", marker=marker, hovertext=[tip], **series(name))
        if low is not None and high is not None:
            dot.error_y = {"array": [high - kappa], "arrayminus": [kappa - low], "color": colour, "thickness": 1.2}
        traces.append(dot.update(hoverinfo="text", cliponaxis=False, error_y_width=0))
    figure = new_figure(*traces, showlegend=True, xaxis={"rangemode": "tozero"})
    return finish(figure, x="US dollars per 1,000 items", y="Cohen's kappa", aspect=0.5)
