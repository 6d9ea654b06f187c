"""Adaptive judging played back against human labels that are already known."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from workbench.analysis.adaptive.aims import Aim
from workbench.analysis.adaptive.judges import Judges
from workbench.analysis.adaptive.rounds import Round, Study
from workbench.analysis.correction.estimation import estimate
from workbench.analysis.correction.plans import select
from workbench.frames import PAIR
from workbench.messages import InputError, collect_notes, count, note
from workbench.reading.exchange import Labels, Runs, labels_frame, runs_frame
from workbench.resampling import Bools, Floats, check_options

_PERCENTS = (1, 2, 3, 5, 7, 10, 15, 20)
_SCHEMA = {"method": pl.String, "labels": pl.Int64} | dict.fromkeys(["tau", "error", "decided", "wrong"], pl.Float64)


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

    The methods are the LLM alone, a fixed plan (not for AP and RR) and adaptive judging. `human` answers for the
    person, and a pair that it lacks is not relevant, for the LLM too. `tau` is Kendall's tau-b (1945), and `error` the
    mean absolute error of the values. `decided` is the share of the pairs of systems that are, and `wrong` the share
    of those that are in the wrong order. The other arguments are those of `wb.select`.

    Args:
        budgets: the numbers of labels after each round. By default, from 1% to 20% of the person's.

    >>> llm, person = (sample.labels.filter(judge=name) for name in ("sim-llm-generous", "sim-person-1"))
    >>> wb.replay(sample.runs, llm, human=person, budgets=[100])["method"].to_list()
    ['LLM alone', 'fixed plan', 'adaptive']
    """
    runs, labels, human = runs_frame(runs), labels_frame(labels), labels_frame(human)
    check_options(0, 0.95, seed)
    judges = Judges.of(labels, human, judge=judge, person=person, predictors=predictors)
    known = Replay(runs, judges, measure, passages, Aim())
    study, answers = known.study, judges.human
    if len(study.candidates.systems) < 2:
        raise InputError("A replay compares orders of systems, so it needs at least two runs.")
    if budgets is None:
        budgets = [max(round(answers.height * percent / 100), 1) for percent in _PERCENTS]
    if not len(budgets) or not all(1 <= budget <= answers.height and budget == int(budget) for budget in budgets):
        raise InputError(f"Each budget must be a whole number from 1 to the person's {answers.height:,} labels.")
    budgets = sorted({int(budget) for budget in budgets})
    rows = [{"method": "LLM alone", "labels": budget} | known.accuracy(study.llm_values) for budget in budgets]
    if study.measure.name not in ("AP", "RR"):
        for budget in budgets:
            rows.append({"method": "fixed plan", "labels": budget} | known.accuracy(known.planned(runs, budget, seed)))
    for budget, fitted in zip(budgets, known.rounds(budgets, seed), strict=True):
        decided, wrong = known.decisions(fitted)
        shares = {"decided": decided.sum() / fitted.comparisons.sum(), "wrong": wrong.sum() / max(decided.sum(), 1)}
        rows.append({"method": "adaptive", "labels": budget} | known.accuracy(fitted.standings.value) | shares)
    return pl.DataFrame(rows, _SCHEMA).fill_nan(None)


class Replay:
    """A study that is shown none of the human labels until it asks for them, and the `truth` that all of them give."""

    def __init__(
        self, runs: pl.DataFrame, judges: Judges, measure: str, passages: pl.DataFrame | None, aim: Aim
    ) -> None:
        self._human = human = judges.human
        llm, *others = (labels.join(human, on=PAIR, how="semi") for labels in (judges.llm, *judges.others))
        if llm.is_empty():
            raise InputError("A replay needs human labels of the pairs that the LLM labelled, and there are none.")
        if llm.height < judges.llm.height:
            note(f"The replay leaves out {count(judges.llm.height - llm.height, 'LLM label')} with no human label.")
        blind = replace(judges, llm=llm, others=[other for other in others if other.height], human=human.clear())
        with collect_notes():
            self.study = Study(runs, blind, measure, passages, aim)
        grades = np.nan_to_num(self.study.candidates.column(human), nan=judges.scale[0])
        self._answers = self.study.candidates.pairs.with_columns(grade=grades)
        self.truth = self.study.values(grades, judges.relevant_from).round(12)

    def rounds(self, budgets: Sequence[int], seed: int) -> Iterator[Round]:
        """The model at each of these rising numbers of labels, each batch chosen by the round before."""
        given = self._answers.clear()
        fitted = self.study.fit(given, seed=seed)
        for budget in budgets:
            if budget > given.height:
                given = pl.concat([given, self._answers.join(fitted.next_pairs(budget - given.height), on=PAIR)])
                fitted = self.study.fit(given, seed=seed)
            yield fitted

    def planned(self, runs: pl.DataFrame, budget: int, seed: int) -> Floats:
        """The values that a fixed plan of this size gives."""
        llm, measure = self.study.judges.llm, str(self.study.measure)
        with collect_notes():
            plan = select(runs, llm, measure, budget=min(budget, llm.height), seed=seed)
            return estimate(runs, llm, measure, plan=plan, human=self._human).sort("system")["value"].to_numpy()

    def accuracy(self, values: Floats) -> dict[str, float]:
        from scipy.stats import kendalltau

        return {"tau": kendalltau(values.round(12), self.truth).statistic, "error": np.abs(values - self.truth).mean()}

    def decisions(self, fitted: Round) -> tuple[Bools, Bools]:
        """Systems by systems: the comparisons that are decided, and those of them that are wrong."""
        decided = fitted.standings.decided & fitted.comparisons
        true_order = np.sign(self.truth[:, None] - self.truth)
        return decided, decided & (np.sign(fitted.standings.probability - 0.5) != true_order)
