"""Adaptive judging played back against human labels that are already known."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from workbench.analysis.correction.estimation import estimate
from workbench.analysis.correction.inputs import Judges, gains
from workbench.analysis.correction.model import Fit, Model
from workbench.analysis.correction.plans import select
from workbench.analysis.correction.pool import parse_measure
from workbench.frames import PAIR
from workbench.messages import InputError, collect_notes, count, note
from workbench.reading.exchange import Labels, Runs, runs_frame
from workbench.resampling import Floats, check_options

_PERCENTS = (1, 2, 3, 5, 7, 10, 15, 20)
_SCHEMA = {"method": str, "labels": int} | dict.fromkeys(["tau", "error", "decided", "wrong"], float)


def replay(
    runs: Runs,
    labels: Labels,
    measure: str = "nDCG@10",
    *,
    human: Labels,
    budgets: Sequence[int] | None = None,
    judge: str | None = None,
    person: str | None = None,
    predictors: Sequence[str] = (),
    passages: pl.DataFrame | None = None,
    seed: int = 0,
) -> pl.DataFrame:
    """How near each method comes to a person's own leaderboard: `method, labels, tau, error, decided, wrong`.

    The methods are the LLM alone, a fixed plan (not for AP and RR) and adaptive judging. `human` simulates the person,
    and a pair that it lacks is not relevant, for the LLM too. `tau` is Kendall's tau-b (1945), and `error` the mean
    absolute error of the values. `decided` is the share of the pairs of systems that are decided, and `wrong` the share
    of those that are in the wrong order. The other arguments are those of `wb.select`.

    Args:
        budgets: the numbers of labels after each round. By default, from 1% to 20% of the person's.

    >>> llm, person = (sample.labels.filter(judge=name) for name in ("sim-llm-generous", "sim-person-1"))
    >>> wb.replay(sample.runs, llm, human=person, budgets=[100])["method"].to_list()
    ['LLM alone', 'fixed plan', 'adaptive']
    """
    from scipy.stats import kendalltau

    check_options(0, 0.95, seed)
    runs = runs_frame(runs)
    parsed_measure = parse_measure(measure, adaptive=True)
    judges = Judges.of(labels, human, judge, person, predictors)
    human = judges.human
    llm = judges.llm.join(judges.human, on=PAIR, how="semi")
    if llm.is_empty() or runs["system"].n_unique() < 2:
        raise InputError("A replay needs two runs or more, and human labels of the pairs that the LLM labelled.")
    if llm.height < judges.llm.height:
        note(f"The replay leaves out {count(judges.llm.height - llm.height, 'LLM label')} with no human label.")
    if budgets is None:
        budgets = [max(round(human.height * percent / 100), 1) for percent in _PERCENTS]
    if not len(budgets) or not all(budget in range(1, human.height + 1) for budget in budgets):
        raise InputError(f"Each budget must be a whole number from 1 to the person's {human.height:,} labels.")
    budgets = sorted(set(map(int, budgets)))
    with collect_notes():
        model = Model(runs, replace(judges, llm=llm), parsed_measure, passages)
        truth = (
            model.pool.score_topics(gains(model.pool.column(human), parsed_measure, judges.threshold))
            .mean(axis=1)
            .round(12)
        )

        def compare(method: str, budget: int, values: Floats, *shares: float) -> dict[str, object]:
            tau = kendalltau(values.round(12), truth).statistic
            error = np.abs(values - truth).mean()
            return dict(zip(_SCHEMA, (method, budget, tau, error, *shares), strict=False))

        # An LLM whose grades never reach the threshold has no scores.
        rows = [compare("LLM alone", budget, model.llm_values) for budget in budgets if model.llm_values.any()]
        for budget in budgets if parsed_measure.name not in ("AP", "RR") else []:
            plan = select(runs, llm, measure, budget=min(budget, llm.height), seed=seed)
            plan_estimates = estimate(runs, llm, measure, plan=plan, human=human, passages=passages, seed=seed)
            rows.append(compare("fixed plan", budget, plan_estimates.sort("system")["value"].to_numpy()))
    for budget, (_, fit) in zip(budgets, play_rounds(model, budgets, seed), strict=True):
        decided = fit.wanted & ~fit.open
        wrong = decided & (np.sign(fit.standings.probability - 0.5) != np.sign(truth[:, None] - truth))
        shares = decided.sum() / fit.wanted.sum(), wrong.sum() / max(decided.sum(), 1)
        rows.append(compare("adaptive", budget, fit.standings.value, *shares))
    return pl.DataFrame(rows, _SCHEMA).fill_nan(None)


def play_rounds(model: Model, budgets: Sequence[int], seed: int) -> Iterator[tuple[pl.DataFrame, Fit]]:
    """The labels and the fit at each of these rising budgets. Each fit sees only the labels that were asked for."""
    true_grades = model.pool.pairs.with_columns(grade=model.judges.scale[model.places(model.judges.human).clip(0)])
    fit = model.fit(revealed := true_grades.clear(), seed)
    for budget in budgets:
        revealed = pl.concat([revealed, fit.next_pairs(budget - revealed.height).join(true_grades, on=PAIR)])
        yield revealed, (fit := model.fit(revealed, seed))
