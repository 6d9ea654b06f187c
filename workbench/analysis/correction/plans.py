"""Choosing the pairs that a person should grade.

A fixed plan is a priority sample (Duffield, Lund and Thorup, 2007). Each pair has a size measure and a uniform random
number, and the plan takes the pairs for which the number over the size is least. The next pair's ratio is the plan's
threshold, and a pair's inclusion probability is its size times that, or 1. Weighting by those is exactly unbiased.
Neither the sizes nor the numbers depend on the budget, so a plan contains every smaller plan with the same seed.
"""

import hashlib
from collections.abc import Sequence

import numpy as np
import polars as pl

from workbench.analysis.correction.inputs import FEW_LABELS, Comparisons, Judges, gains, refuse_adaptive_options
from workbench.analysis.correction.pool import Pool, parse_measure
from workbench.frames import PAIR
from workbench.items import mark_chosen
from workbench.messages import InputError, count, note
from workbench.reading.exchange import Labels, Runs
from workbench.reading.formats.plan import VERSION
from workbench.resampling import Floats, check_options, ratio


def select(
    runs: Runs,
    labels: Labels,
    measure: str = "DCG@10",
    *,
    budget: int,
    seed: int = 0,
    judge: str | None = None,
    adaptive: bool = False,
    human: Labels | None = None,
    person: str | None = None,
    predictors: Sequence[str] = (),
    passages: pl.DataFrame | None = None,
    top: int | None = None,
    baseline: str | None = None,
    system: str | None = None,
) -> pl.DataFrame:
    """A plan of exactly `budget` of the pairs that an LLM labelled, each with its inclusion `probability`.

    For DCG, P and RBP, the plan makes the intervals narrow. For nDCG, it aims at the order of systems that are close.
    A larger plan of the same seed holds all the pairs of a smaller one, so raising the budget keeps the grades. The
    rows are shuffled, so stopping early leaves a fair sample. `wb.estimate` needs the further columns.

    With `adaptive=True`, it is instead the `query_id, doc_id` of the pairs to grade next, the most useful first: those
    that would do most to decide the order, given the `human` labels so far. They are marked as chosen.
    That also takes AP and RR, and pairs down to rank 100 that the LLM did not label.

    Args:
        judge: the LLM, if `labels` has several judges.
        human, person: the human labels so far, and whose, if they are of several people.
        predictors: further LLMs in `labels`, whose grades help to predict the person's.
        passages: `doc_id, passage`. Similar passages get similar grades, so texts make labels go further. A pair that
            has no text in it is chosen only when no other is left.
        top: decide only which systems are the best `top`, and in what order.
        baseline, system: decide only each system, or that one, against this one.

    >>> wb.select(sample.runs, sample.labels, budget=100, judge="sim-llm-generous").height
    100
    >>> wb.select(sample.runs, sample.labels, "nDCG@10", budget=20, judge="sim-llm-generous", adaptive=True).columns
    ['query_id', 'doc_id', 'picked']
    """
    check_options(0, 0.95, seed)
    if budget < 1 or budget % 1:
        raise InputError(f"The budget must be a whole number, 1 or more, not {budget}.")
    parsed_measure = parse_measure(measure, adaptive=adaptive)
    comparisons = Comparisons(top, baseline, system)
    judges = Judges.of(labels, human, judge, person, predictors)
    if not adaptive:
        refuse_adaptive_options(
            human=human, person=person, predictors=predictors or None, passages=passages, **vars(comparisons)
        )
        return draw_plan(Pool(runs, judges, parsed_measure), judges, int(budget), seed)
    from workbench.analysis.correction.model import Model  # It needs SciPy, which is slow to import.

    fit = Model(runs, judges, parsed_measure, passages, comparisons).fit(judges.human, seed)
    if fit.wanted.any() and not fit.open.any():
        note(f"Every comparison is decided ({comparisons}), so you can stop. More labels only sharpen the values.")
    with_text = fit.next_pairs(int(budget), fit.model.has_text)
    return mark_chosen(pl.concat([with_text, fit.next_pairs(int(budget) - with_text.height, ~fit.model.has_text)]))


def draw_plan(pool: Pool, judges: Judges, budget: int, seed: int) -> pl.DataFrame:
    n_pairs = pool.pairs.height
    n_counted = int(pool.counted.any(axis=1).sum())
    if budget > n_pairs:
        raise InputError(f"The budget must be from 1 to the {n_pairs:,} pairs that the LLM labelled.")
    if budget > n_counted:
        note(f"The runs' scores rest on {count(n_counted, 'pair')}, so a larger budget adds nothing to them.")
    elif budget < min(FEW_LABELS, n_counted):
        note(f"A budget under {FEW_LABELS} is too small to trust: expect wide intervals that may still miss.")
    size = size_measures(pool, judges)
    rng = np.random.default_rng(seed)
    ratios = rng.random(n_pairs) / size
    drawn = np.argsort(ratios)[:budget]
    thresholds = np.append(np.sort(ratios), 2 / size.min())[1 : budget + 1]
    plan = pool.pairs[drawn].with_columns(
        probability=np.minimum(size[drawn] * thresholds[-1], 1),
        plan_version=pl.lit(VERSION, pl.Int64),
        measure=pl.lit(str(pool.measure)),
        budget=pl.lit(budget, pl.Int64),
        seed=pl.lit(seed, pl.Int64),
        llm=pl.lit(judges.llm["judge"][0]),
        inputs=pl.lit("runs:" + ",".join(sorted(set(fingerprints(pool, pool.measure.cutoff))))),
        picked=pl.lit("drawn"),
        pool_size=pl.lit(n_pairs if budget > n_counted else n_counted, pl.Int64),
        size_measure=size[drawn],
        entry_budget=np.arange(1, budget + 1),
        entry_threshold=thresholds,
    )
    return plan[rng.permutation(budget)]


def size_measures(pool: Pool, judges: Judges) -> Floats:
    """Each pair's size measure, at most 1. Its inclusion probability is proportional to this.

    A pair that counts in no score is so small that it comes after all those that do.
    """
    size = _minimise_interval_width(pool.weights**2)
    if pool.measure.name == "nDCG":
        # nDCG's estimate rests on the model and not on weighting. In replays it gained from this concentration.
        influence = _compute_influence(pool, gains(pool.column(judges.llm), pool.measure, judges.llm_threshold)) ** 2
        size = influence if influence.any() else size
    return np.where(pool.counted.any(axis=1), np.maximum(size / (size.max() or 1), 1e-9), 1e-30)


def _minimise_interval_width(squared_weights: Floats) -> Floats:
    """Minimise the mean over systems of sqrt(sum(weight² / size)), by iterating on its first-order condition."""
    size = np.ones(len(squared_weights))
    for _ in range(10):
        width = np.sqrt((1 / size) @ squared_weights)
        size = np.sqrt(squared_weights @ np.nan_to_num(ratio(1, width))).clip(1e-12)
    return size


def _compute_influence(pool: Pool, gain: Floats) -> Floats:
    """How much a pair's label would lower the expected number of pairs of systems in the wrong order by nDCG.

    That is its squared weight in each difference, times how likely that difference is to be near zero.
    """
    weights = pool.weights.copy()
    for topic in pool.topics:
        # Bound the ideal DCG from below: a person may find relevant passages where the LLM found almost none.
        weights[topic] /= max(pool.ideal_dcg(gain[topic]), gain.max(), 1)
    gram = weights.T @ weights
    scores = gain @ weights
    distance = np.sqrt(np.maximum(gram.diagonal()[:, None] + gram.diagonal() - 2 * gram, 0).round(12))
    standard_error = distance * (gain.std() or 1)
    density_at_zero = np.nan_to_num(
        ratio(np.exp(-0.5 * ratio(scores[:, None] - scores, standard_error) ** 2), standard_error)
    )
    return np.maximum(weights**2 @ density_at_zero.sum(axis=1) - ((weights @ density_at_zero) * weights).sum(axis=1), 0)


def fingerprints(pool: Pool, cutoff: int | None) -> list[str]:
    """For each system, a checksum of the LLM's pairs in its top `cutoff`."""
    names = pool.pairs.select(pl.concat_str(PAIR, separator="\t")).to_series()
    tops = (names.filter(ranks < (cutoff or np.inf) + 1) for ranks in pool.ranks.T)
    return [hashlib.sha256("\n".join(top).encode()).hexdigest()[:8] for top in tops]
