"""What a person's labels of everything would give, from an LLM's labels and a few of the person's."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from workbench.analysis.correction.difference import correct_scores, weigh_sample
from workbench.analysis.correction.inputs import Comparisons, Judges, person_labels, refuse_adaptive_options
from workbench.analysis.correction.model import Model
from workbench.analysis.correction.pool import LINEAR, parse_measure
from workbench.analysis.leaderboards.matrix import MOST_MISSING
from workbench.analysis.measures.choosing import as_measures
from workbench.frames import PAIR
from workbench.messages import InputError, count, held_notes, note
from workbench.reading.exchange import Labels, Runs, runs_frame
from workbench.reading.formats.plan import as_plan
from workbench.resampling import check_options
from workbench.saving import StrPath

# Graham, Olchowski and Gilreath (2007) advise 40 draws where half of the information is missing.
_IMPUTATIONS = 40
# In `benchmarks/adaptive_imputation.py`, up to 4% of the significant pairs were unconfirmed with 6 human labels a
# topic, and about 2% at most with 8. The minimum total is a precaution for collections with few topics.
_LEAST_LABELS, _LEAST_PER_TOPIC = 100, 8


@held_notes()
def estimate(
    runs: Runs,
    labels: Labels,
    measures: str | Sequence[str] | None = None,
    *,
    plan: pl.DataFrame | StrPath | None = None,
    human: Labels,
    judge: str | None = None,
    person: str | None = None,
    predictors: Sequence[str] = (),
    differences: bool = False,
    new_topics: bool = False,
    confidence: float = 0.95,
    adaptive: bool = False,
    passages: pl.DataFrame | None = None,
    top: int | None = None,
    baseline: str | None = None,
    system: str | None = None,
    seed: int = 0,
) -> pl.DataFrame:
    """What each system would score had the person graded all that the LLM did: `system, measure, value, low, high`.

    Only the plan's pairs are taken from `human`. DCG, P and RBP are unbiased and get intervals, from the survey
    difference estimator (Särndal, Swensson and Wretman, 1992). nDCG is the model's prediction, and gets none. Where an
    interval would not hold it is null, and a note says why.

    With `adaptive=True` it needs no plan, uses all of `human`, and also takes AP and RR. It gives `system, measure,
    value, rank, rank_low, rank_high`, or with `differences`, `system_a, system_b, measure, difference, probability,
    decided`. These rest on the model, an ordinal Gaussian process (Chu and Ghahramani, 2005), and hold only for these
    topics. A rank's interval holds every rank that the open pairs leave possible. `probability` is that `system_a`
    would score higher, and a tie counts half. With few labels, the LLM's order stands until there is good evidence
    against it, so an open pair may have a probability under one half.

    Args:
        measures: by default, the one that the plan was made for.
        plan: from `wb.select`, or its file; None for labels that were picked in another way.
        judge, person: the LLM and the person, where `labels` or `human` has several judges.
        predictors, passages: further judges in `labels`, and the passages' texts. They help to predict the person.
        differences: give `system_a, system_b, measure, difference, low, high` for each pair of systems instead.
        new_topics: widen the intervals to hold for new topics like these, not only for these.
        top, baseline, system: for `adaptive=True`, as in `wb.select`.

    >>> llm, person = (sample.labels.filter(judge=name) for name in ("sim-llm-generous", "sim-person-1"))
    >>> wb.estimate(sample.runs, llm, plan=wb.select(sample.runs, llm, budget=150), human=person)["system"][0]
    'sim-reranker'
    >>> wb.estimate(sample.runs, llm, "nDCG@5", human=person, adaptive=True).select("system", "rank").row(0)
    ('sim-reranker', 1)
    """
    check_options(0, confidence, seed)
    if adaptive and (plan is not None or new_topics):
        raise InputError(
            "Adaptive judging takes no plan, and speaks only of these topics. For new ones, use wb.impute."
        )
    runs = runs_frame(runs)
    human = person_labels(human, person)
    comparisons = Comparisons(top, baseline, system)
    if plan is not None:
        plan = as_plan(plan)
        human = _keep_planned(human, plan)
    judges = Judges.of(labels, human, judge, None, predictors)
    sample = None
    if not adaptive:
        refuse_adaptive_options(**vars(comparisons))
        judges = judges.within_llm()
        sample = _check_and_weigh_sample(judges, plan)
    elif human.is_empty():
        note("There are no human labels yet, so this rests on the LLM and on the model's assumptions alone.")
    if measures is None:
        measures = "DCG@10" if plan is None else plan["measure"][0]
    parts = []
    for name in as_measures(measures):
        measure = parse_measure(str(name), adaptive=adaptive)
        model = Model(runs, judges, measure, passages, comparisons, None if adaptive else 0)
        if plan is not None and sample is not None and measure.name in LINEAR:
            parts.append(correct_scores(model, plan, sample, differences, new_topics, confidence, seed))
            continue
        if sample is not None:
            note(f"No interval for {measure}: a plan gives one for DCG, P and RBP, and wb.impute for any measure.")
        fit = model.fit(judges.human, seed, confidence)
        part = fit.standings.differences(fit.wanted) if differences else fit.standings.board()
        parts.append(
            part if adaptive else part.drop("^(rank.*|probability|decided)$").with_columns(low=np.nan, high=np.nan)
        )
    if not parts:
        raise InputError("Name a measure to estimate.")
    return pl.concat(parts).fill_nan(None)


def _keep_planned(human: pl.DataFrame, plan: pl.DataFrame) -> pl.DataFrame:
    planned = human.join(plan, on=PAIR, how="semi")
    if outside := human.height - planned.height:
        note(f"Ignored {count(outside, 'human label')} outside the plan. wb.impute uses them all.")
    return planned


def _check_and_weigh_sample(judges: Judges, plan: pl.DataFrame | None) -> pl.DataFrame | None:
    if plan is not None and (missing := plan.join(judges.llm, on=PAIR, how="anti")).height:
        raise InputError(
            f"The LLM has no label for {missing.height:,} of the plan's pairs, such as {missing['doc_id'][0]} in topic "
            f"{missing['query_id'][0]}. Use the labels that the plan was made from."
        )
    if judges.human.is_empty():
        raise InputError(f"The person labelled none of the {'LLM' if plan is None else 'plan'}'s pairs.")
    if plan is None:
        note("No intervals: these labels were picked without a plan. wb.impute gives intervals from any labels.")
        return None
    return weigh_sample(plan, judges.human)


def impute(
    runs: Runs,
    labels: Labels,
    *,
    human: Labels,
    judge: str | None = None,
    person: str | None = None,
    predictors: Sequence[str] = (),
    passages: pl.DataFrame | None = None,
    depth: int | None = None,
    seed: int = 0,
) -> pl.DataFrame:
    """The person's labels, completed 40 times over by a model: `judge, query_id, doc_id, grade, draw, imputed_from`.

    Each `draw` has a grade for every pair that the LLM or the person labelled. Those that the person gave are the same
    in all, however they were picked. The judge is `PERSON (imputed)`. `wb.evaluate` keeps the draws apart.
    Leaderboards, t-tests, their tables and figures, and `wb.agreement` pool them by Rubin's rules (1987), so that their
    intervals hold for the person's grades on new topics. Whatever cannot pool them refuses them.

    The model is an ordinal Gaussian process (Chu and Ghahramani, 2005). It needs 8 human labels a topic on average,
    100 in all, and some on half of the topics. The other arguments are those of `wb.select`.

    Args:
        depth: also impute the pairs that nobody labelled, down to this rank of the runs. The others count as not
            relevant, as in `wb.evaluate`. By default it is 0, or 10 if the person's labels show that the LLM lacks a
            part of the pool.

    >>> llm, person = (sample.labels.filter(judge=name) for name in ("sim-llm-generous", "sim-person-1"))
    >>> filled = wb.impute(sample.runs, llm, human=person.sample(160, seed=0))
    >>> wb.leaderboard(wb.evaluate(sample.runs, filled)).select("judge", "system").row(0)
    ('sim-person-1 (imputed)', 'sim-reranker')
    """
    check_options(0, 0.95, seed)
    judges = Judges.of(labels, human, judge, person, predictors)
    human_labels = judges.human
    needed = labels_needed(judges.llm)
    if human_labels.height < needed:
        raise InputError(
            f"Imputing needs {needed:,} human labels here, and there are {human_labels.height:,}. With fewer, the "
            f"intervals and tests do not hold. Grade {needed - human_labels.height:,} more: wb.rejudge_live offers the "
            "most useful."
        )
    if 2 * (n_topics := human_labels["query_id"].n_unique()) < judges.llm["query_id"].n_unique():
        raise InputError(f"Imputing needs human labels on half of the topics, and they are on {n_topics:,}.")
    if human_labels["grade"].n_unique() < 2 or (human_labels["grade"].min() == 1 and 0 in judges.scale):
        raise InputError("The human labels have one grade, or no 0, so nothing shows where the person draws the line.")
    if depth is None:
        n_shared = judges.within_llm().human.height
        depth = 10 if n_shared < min((1 - MOST_MISSING) * human_labels.height, judges.llm.height) else 0
    if judges.threshold != 1:  # The threshold may come from the LLM's labels, if they share the scale.
        human_labels = human_labels.with_columns(relevant_from=judges.threshold)
    # The measure only tells the model which pairs matter most.
    model = Model(runs, judges, parse_measure("nDCG@10", adaptive=False), passages, depth=depth)
    grade_indices = model.places(human_labels)
    # Clip to the range of the person's grades, so that no draw meets a `rel=` threshold that their labels never reach.
    drawn = np.vstack(model.draw(grade_indices, seed, _IMPUTATIONS)).clip(
        grade_indices[grade_indices >= 0].min(), grade_indices.max()
    )
    name = human_labels["judge"][0]
    llms = [llm["judge"][0] for llm in (judges.llm, *judges.predictors)]
    imputed_from = f"{count(human_labels.height, 'label')} of {name} and the labels of {', '.join(llms)}"
    return (
        pl.DataFrame({"draw": range(_IMPUTATIONS)})
        .join(model.pool.pairs, how="cross", maintain_order="left_right")
        .select(pl.lit(f"{name} (imputed)").alias("judge"), *PAIR, grade=judges.scale[drawn.T.ravel()], draw="draw")
        .join(
            human_labels.select(pl.col("^(scale|relevant_from|criterion)$").max(), imputed_from=pl.lit(imputed_from)),
            how="cross",
        )
    )


def labels_needed(llm: pl.DataFrame) -> int:
    """The fewest human labels from which the rest of this LLM's pairs may be imputed."""
    return min(max(_LEAST_LABELS, _LEAST_PER_TOPIC * llm["query_id"].n_unique()), llm.height)
