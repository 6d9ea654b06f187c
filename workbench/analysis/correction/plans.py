"""Choosing the pairs that a person should grade."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from workbench.analysis.correction.options import refuse_adaptive_options
from workbench.analysis.correction.pool import Pool, correctable, gains, ideal_dcg
from workbench.analysis.measures.names import Measure
from workbench.frames import PAIR
from workbench.items import mark_chosen
from workbench.messages import InputError, count, note
from workbench.reading.exchange import Labels, Runs, labels_frame, runs_frame
from workbench.reading.formats.plan import VERSION
from workbench.resampling import Floats, Ints, check_options, ratio

# With fewer human labels than this, simulated intervals cover noticeably less often than they claim.
FEW_LABELS = 100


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
    The rows are shuffled, so stopping early leaves a fair sample. The further columns record what the plan was made
    for; `wb.estimate` needs them.

    With `adaptive=True`, it is instead the `query_id, doc_id` of the pairs to grade next, the most useful first: those
    that would do most to decide the order, given the `human` labels so far. They are marked as chosen.
    That also takes AP and RR.

    Args:
        judge: the LLM, if `labels` has several judges.
        human, person: the human labels so far, and whose, if they are of several people.
        predictors: further LLMs in `labels`, whose grades help to predict the person's.
        passages: `doc_id, passage`. Like passages get like grades, so texts make labels go further. A pair that has
            no text in it is chosen only when no other is left.
        top: decide only which systems are the best so many, and in what order.
        baseline, system: decide only each system, or that one, against this one.

    >>> wb.select(sample.runs, sample.labels, budget=100, judge="sim-llm-generous").height
    100
    >>> wb.select(sample.runs, sample.labels, "nDCG@10", budget=20, judge="sim-llm-generous", adaptive=True).columns
    ['query_id', 'doc_id', 'picked']
    """
    runs, labels = runs_frame(runs), labels_frame(labels)
    check_options(0, 0.95, seed)
    if adaptive:
        from workbench.analysis.adaptive.aims import Aim
        from workbench.analysis.adaptive.answers import next_pairs
        from workbench.analysis.adaptive.judges import Judges

        human = None if human is None else labels_frame(human)
        judges = Judges.of(labels, human, judge=judge, person=person, predictors=predictors)
        return mark_chosen(next_pairs(runs, judges, measure, passages, Aim(top, baseline, system), budget, seed))
    refuse_adaptive_options(human=human, person=person, predictors=predictors or None, passages=passages)
    refuse_adaptive_options(top=top, baseline=baseline, system=system)
    wanted, pool = correctable(measure), Pool.of(runs, labels, judge)
    if not 1 <= budget <= pool.labels.height or budget != int(budget):
        raise InputError(f"The budget must be from 1 to the {pool.labels.height:,} pairs that the LLM labelled.")
    pool.note_unlabelled(wanted.cutoff)
    if budget > (counted := int(pool.counting(wanted).sum())):
        note(
            f"The runs' scores rest on {count(counted, 'pair')}. All are in the plan, and the others are drawn evenly."
        )
    elif budget < min(FEW_LABELS, counted):
        note(f"A budget under {FEW_LABELS} is too small to trust: expect wide intervals that may still miss.")
    inclusion_probability, rng = probabilities(pool, wanted, int(budget)), np.random.default_rng(seed)
    drawn = rng.permutation(_draw(inclusion_probability, pool.topic, rng))
    return pool.labels[drawn].select(
        *PAIR,
        probability=pl.Series(inclusion_probability[drawn]),
        plan_version=pl.lit(VERSION, pl.Int64),
        measure=pl.lit(str(wanted)),
        budget=pl.lit(budget, pl.Int64),
        seed=pl.lit(seed, pl.Int64),
        llm="judge",
        inputs=pl.lit("runs:" + ",".join(sorted(set(pool.fingerprints(wanted.cutoff))))),
        picked=pl.lit("drawn"),
        pool_size=pl.lit(int((inclusion_probability > 0).sum()), pl.Int64),
    )


def probabilities(pool: Pool, measure: Measure, budget: int) -> Floats:
    """Each pair's inclusion probability. They add up to the budget."""
    weights, counts = pool.weights(measure), pool.counting(measure)
    if budget >= counts.sum():
        return np.where(counts, 1.0, (budget - counts.sum()) / max((~counts).sum(), 1))
    inclusion_probability = np.zeros(len(counts))
    if measure.name == "nDCG":
        gain = gains(pool.labels["grade"].to_numpy(), measure, 1)
        # Where the LLM found next to nothing, a person still may.
        ideal = np.maximum(ideal_dcg(pool, gain, measure.cutoff), max(gain.max(), 1))
        inclusion_probability[counts] = _capped(
            _influence((weights / ideal[pool.topic])[:, counts], gain[counts]) ** 2, budget
        )
    else:
        inclusion_probability[counts] = _narrowest(weights[:, counts] ** 2, budget)
    return inclusion_probability


def _narrowest(squares: Floats, budget: int) -> Floats:
    """Minimise the mean over systems of sqrt(V), V = sum(weight² (1 / π - 1)), by its first-order condition."""
    inclusion_probability = _capped(np.sqrt(squares.sum(axis=0)), budget)
    for _ in range(10):
        error = np.sqrt(squares @ (1 / inclusion_probability - 1))
        inclusion_probability = _capped(np.sqrt((1 / np.maximum(error, 1e-3 * error.max())) @ squares), budget)
    return inclusion_probability


def _influence(weights: Floats, gain: Floats) -> Floats:
    """How much a pair's label would lower the expected number of pairs of systems in the wrong order.

    That is its squared weight in each difference, times how likely that difference is to be near zero. The plan
    follows its square: nDCG's estimate rests on a model and not on weighting, so it gains from a concentrated sample.
    """
    gram, scores = weights @ weights.T, weights @ gain
    distance = np.sqrt(np.maximum(gram.diagonal()[:, None] + gram.diagonal() - 2 * gram, 0).round(14))
    standard_error = distance * (gain.std() or 1)
    near = np.nan_to_num(ratio(np.exp(-0.5 * ratio(scores[:, None] - scores, standard_error) ** 2), standard_error))
    if not near.any():
        return np.sqrt((weights**2).sum(axis=0))
    return np.maximum(near.sum(axis=1) @ weights**2 - ((near @ weights) * weights).sum(axis=0), 0)


def _capped(size: Floats, budget: int) -> Floats:
    """Chances in proportion to size, none above 1 and none quite 0."""
    size = np.maximum(size, 1e-9 * (size.max() or 1))
    falling = np.sort(size)[::-1]
    factors = (budget - np.arange(budget)) / np.cumsum(falling[::-1])[::-1][:budget]
    inclusion_probability = size * factors[np.argmax(falling[:budget] * factors <= 1)]
    return np.where(inclusion_probability > 1 - 1e-9, 1.0, inclusion_probability)


def _draw(inclusion_probability: Floats, topic: Ints, rng: np.random.Generator) -> Ints:
    """A systematic sample, topic by topic and shuffled within each, so that every topic gets its share."""
    order = np.lexsort((rng.random(len(inclusion_probability)), topic))
    open_ = order[(inclusion_probability[order] > 0) & (inclusion_probability[order] < 1)]
    ends = np.cumsum(inclusion_probability[open_])
    points = rng.random() + np.arange(round(inclusion_probability[open_].sum()))
    return np.concatenate(
        [np.flatnonzero(inclusion_probability == 1), open_[np.searchsorted(ends, points).clip(max=len(open_) - 1)]]
    )
