"""The difference estimator (Särndal, Swensson and Wretman, 1992), and the width of its intervals.

It predicts the person's gain for every pair, and adds each sampled error over its inclusion probability. Any weighted
sum of those is unbiased, however poor the predictions: a poor model only widens the interval.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from workbench.analysis.correction.inputs import FEW_LABELS, Judges, gains
from workbench.analysis.correction.model import Model
from workbench.analysis.correction.plans import fingerprints, size_measures
from workbench.analysis.correction.pool import LINEAR, Pool, parse_measure, persistence
from workbench.analysis.measures.names import Measure
from workbench.analysis.rubins_rules import t_quantile
from workbench.frames import PAIR
from workbench.messages import InputError, count, listing, note
from workbench.reading.exchange import Labels, Runs
from workbench.resampling import Bools, Floats, check_options, ratio

# A plan for RBP gives next to no chance to a pair that weighs less than this share of the first rank.
_MIN_RBP_WEIGHT = 0.01


def weigh_sample(plan: pl.DataFrame, human: pl.DataFrame) -> pl.DataFrame | None:
    """The plan's graded pairs, each with its `probability` of being planned and reached. None if that is unknown."""
    graded = plan.join(human, on=PAIR, how="semi")
    budget = max(int(plan["budget"][0]), plan.height)
    is_chosen = human.get_column("picked", default=pl.Series([""])) == "chosen"
    if is_chosen.any() and (graded.height < budget or is_chosen.all(ignore_nulls=False)):
        note(
            f"No intervals: {count(int(is_chosen.sum()), 'label')} of the plan's pairs were chosen, and not drawn by "
            "the plan. Grade the whole plan, or grade it under another name."
        )
        return None
    if plan["measure"][0].startswith("nDCG") and (plan["probability"] < 1).any():
        note("No intervals: a plan for nDCG gives many pairs next to no chance. wb.impute gives them all the same.")
        return None
    if graded.height < budget:
        note(
            f"Only {graded.height:,} of the plan's {budget:,} pairs have a label. They are taken for a random part, "
            "which assumes that stopping, or skipping, had nothing to do with their grades."
        )
    # A smaller plan may have been graded whole before the budget was raised. Then only the added pairs are a random
    # subsample.
    earlier_plan = graded.sort("entry_budget").filter(pl.col("entry_budget") == pl.row_index() + 1)
    earlier_probability = (pl.col("size_measure") * earlier_plan["entry_threshold"].to_numpy().max(initial=0)).clip(
        upper_bound=1
    )
    graded_share = (graded.height - earlier_plan.height) / max(budget - earlier_plan.height, 1)
    graded = graded.with_columns(
        probability=earlier_probability + graded_share * (pl.col("probability") - earlier_probability)
    )
    if graded.height < FEW_LABELS and (graded["probability"] < 1).any():
        note(
            f"With {count(graded.height, 'human label')}, under {FEW_LABELS}, the correction is too uncertain to trust."
        )
    return graded


def correct_scores(
    model: Model,
    plan: pl.DataFrame,
    sample: pl.DataFrame,
    differences: bool,
    new_topics: bool,
    confidence: float,
    seed: int,
) -> pl.DataFrame:
    """A row for each system, best first, or for each pair of systems. `sample` is from `weigh_sample`."""
    pool = model.pool
    n_topics = len(model.pool.topics)
    probability = pool.column(sample, "probability")
    sampled = ~np.isnan(probability)
    predicted, errors = model.cross_validate(seed)
    by_topic = pool.score_topics(predicted + np.nan_to_num(errors / probability))
    # An unbiased estimate can fall outside the measure's range.
    max_score = np.inf if pool.measure.name == "DCG" else 1
    value = by_topic.mean(axis=1).clip(0, max_score)
    systems = np.array(pool.systems)
    order = np.argsort(-value.round(12), kind="stable")
    # Each row of the table is a contrast: one system, or one minus another.
    contrast = np.eye(len(systems))[order]
    names = {"system": systems[order]}
    if differences:
        a, b = np.triu_indices(len(order), 1)
        contrast = contrast[a] - contrast[b]
        names = {"system_a": systems[order[a]], "system_b": systems[order[b]]}

    weights = contrast @ pool.weights[sampled].T / n_topics
    variance, df = _sampling_variance(weights, errors[sampled], probability[sampled], model.gains.max())
    # A variance of 0 is right only where no unlabelled pair counts.
    unsampled_weights = pool.weights[~sampled]
    is_exact = np.einsum("ij,ij->i", contrast @ (unsampled_weights.T @ unsampled_weights), contrast) < 1e-12
    variance[(variance == 0) & ~is_exact] = np.nan
    if new_topics:
        if n_topics < 2:
            raise InputError("Widening for new topics needs at least two.")
        corrected_variance, predicted_variance = (contrast @ [by_topic, pool.score_topics(predicted)]).var(
            axis=2, ddof=1
        ) / n_topics
        variance = np.maximum(corrected_variance, variance + predicted_variance)
        df = np.fmin(df, n_topics - 1)
        variance[variance < 1e-20] = np.nan
    if np.isnan(variance).any():
        note(f"Some rows have no {pool.measure} interval, as too few labels count in them. Raise the budget.")
    variance[np.abs(contrast) @ _find_systems_outside_frame(pool, plan, sampled) > 0] = np.nan
    point = contrast @ value
    margin = _half_width(variance, df, confidence)
    low, high = np.clip([point - margin, point + margin], -max_score if differences else 0, max_score)
    measure_column = {"measure": pl.repeat(str(pool.measure), len(point), eager=True)}
    return pl.DataFrame(
        names | measure_column | {"difference" if differences else "value": point, "low": low, "high": high}
    )


def _find_systems_outside_frame(pool: Pool, plan: pl.DataFrame, sampled: Bools) -> Bools:
    """The systems whose scores rest on a pair that is not known to have had a chance in the plan."""
    plan_measure = Measure.parse(plan["measure"][0])
    recognised = np.isin(fingerprints(pool, plan_measure.cutoff), plan["inputs"][0].removeprefix("runs:").split(","))
    best_rank = pool.ranks[:, recognised].min(axis=1, initial=np.inf)
    in_frame = best_rank < (plan_measure.cutoff or np.inf) + 1
    if plan_measure.name == "RBP" and (
        pool.measure.name != "RBP" or persistence(pool.measure) > persistence(plan_measure)
    ):
        in_frame &= persistence(plan_measure) ** (best_rank - 1) >= _MIN_RBP_WEIGHT
    if (outside := pool.counted[~(in_frame | sampled)].any(axis=0)).any():
        note(
            f"No {pool.measure} interval for {listing(np.compress(outside, pool.systems))}: some pairs that count are "
            "not known to have had a chance in the plan. That happens with a new run, a deeper measure, new LLM "
            "labels, or a plan that lost its further columns. Make a new plan."
        )
    return outside


def _sampling_variance(weights: Floats, errors: Floats, probability: Floats, max_gain: float) -> tuple[Floats, Floats]:
    """Each estimate's variance and degrees of freedom. `weights` has a column for each sampled pair.

    The variance is sum((1 - π) (weight * error / π)²), π being the inclusion probability. It is itself uncertain where
    a few heavy labels carry it, or where errors are rare and large, as a good LLM's are. Satterthwaite's degrees of
    freedom, scaled by the errors' kurtosis, say how much, and the fewer they are, the more the variance is shrunk
    towards the sample's mean squared error. A sample may miss rare errors altogether, so the kurtosis and that mean
    include one extra error of the size `max_gain`.
    """
    leverage = weights**2 * (1 - probability) / probability**2
    total = leverage.sum(axis=1)
    squares = np.append(errors, max_gain) ** 2
    kurtosis = max(np.mean(squares**2) / squares.mean() ** 2, 3)
    df = ratio(total**2, (leverage**2).sum(axis=1)) * 2 / (kurtosis - 1)
    return np.nan_to_num((df * (leverage @ errors**2) + total * squares.mean()) / (df + 1)), df + 1


def _half_width(variance: Floats, df: Floats, confidence: float) -> Floats:
    return t_quantile(np.fmax(df, 1), confidence) * np.sqrt(variance)


def label_budget(
    runs: Runs,
    labels: Labels,
    measure: str = "DCG@10",
    *,
    budgets: Sequence[int] | None = None,
    human: Labels | None = None,
    judge: str | None = None,
    person: str | None = None,
    confidence: float = 0.95,
) -> pl.DataFrame:
    """The expected full `width` of `wb.estimate`'s intervals at each `budget`, as a mean over systems.

    The width grows with the error of predicting the person. Give some `human` labels to measure that. Without any, it
    is taken to be as large as the spread of the LLM's own gains, which is usually too cautious. The variance is
    the difference estimator's (Särndal, Swensson and Wretman, 1992).

    >>> round(wb.label_budget(sample.runs, sample.labels, budgets=[200], judge="sim-llm-generous")["width"][0], 1)
    0.7
    """
    check_options(0, confidence, 0)
    if (parsed_measure := parse_measure(measure, adaptive=False)).name not in LINEAR:
        raise InputError(f"{parsed_measure} gets no interval from a plan, and so has no width. Ask for DCG, P or RBP.")
    judges = Judges.of(labels, human, judge, person).within_llm()
    model = Model(runs, judges, parsed_measure, depth=0)
    pool = model.pool
    is_counted = model.pool.counted.any(axis=1)
    if human is None:
        note("With no human labels yet, the LLM is assumed to tell nothing, so the real widths are likely smaller.")
        errors = gains(pool.column(judges.llm), parsed_measure, judges.threshold)
    else:
        errors = model.cross_validate(0)[1]
    errors = errors[is_counted & ~np.isnan(errors)]
    if len(errors) < 10:
        raise InputError(f"Measuring the error needs 10 labels of pairs that count, and there are {len(errors)}.")
    n_counted = is_counted.sum()
    size = size_measures(pool, judges)[is_counted]
    sizes = np.unique(
        np.geomspace(max(n_counted / 50, min(n_counted, 20)), n_counted, 14).round() if budgets is None else budgets
    )
    if not sizes.size or sizes[0] < 1:
        raise InputError("A budget must be 1 or more.")
    # As in `_sampling_variance`, one more error stands for those that the sample may have missed.
    variance = np.append(errors - errors.mean(), model.gains.max()).var()
    widths = []
    thresholds = np.geomspace(1 / size.sum(), 1 / size.min(), 200)
    for threshold in np.interp(sizes, [np.minimum(size * candidate, 1).sum() for candidate in thresholds], thresholds):
        probability = np.minimum(size * threshold, 1).round(12)
        leverage = pool.weights[is_counted].T ** 2 * (1 - probability) / (probability * len(pool.topics)) ** 2
        total = leverage @ probability
        widths.append(2 * _half_width(variance * total, ratio(total**2, leverage**2 @ probability), confidence).mean())
    return pl.DataFrame({"measure": str(parsed_measure), "budget": sizes.astype(int), "width": widths})
