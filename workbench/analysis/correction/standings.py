"""From the systems' scores in each draw to a leaderboard that says how sure it is."""

import numpy as np
import polars as pl
from scipy.optimize import isotonic_regression
from scipy.special import erf, ndtr, ndtri

from workbench.resampling import Bools, Floats, Ints

# A topic has about five parameters of its own: three thresholds, a shift and a slope.
_LABELS_TO_LEARN_A_TOPIC = 5
# The other numbers are round ones, chosen among a few alternatives in replays of TREC DL 2019 and 2021.
# The LLM's order is dropped once the model's order is expected to have a Kendall's tau that is this much higher.
_TAU_GAIN_TO_OVERRULE_LLM = 0.1
# The draws are spread about their mean by this factor, to allow for a misspecified model.
_WIDENING = 1.1
# Neighbours' values stay apart by this share of the standard deviation of their difference.
_MIN_GAP = 0.05


class Standings:
    """Each system's `value` and `rank`. Systems by systems, whether a pair is `decided`, and the `probability` that
    the first scores higher than the second, in which a tie counts half.
    """

    def __init__(
        self, systems: list[str], measure: str, scores: Floats, llm_lead: Floats, per_topic: float, confidence: float
    ) -> None:
        """`scores` is systems by draws, and `per_topic` the mean number of human labels in a topic.

        `llm_lead` is systems by systems: positive where the LLM alone puts the first higher, and at most 1.
        """
        mean = scores.mean(axis=1)
        tail = (1 - confidence) / 2
        widened = (scores + (_WIDENING - 1) * (scores - mean[:, None])).round(12)
        wins = np.zeros((len(scores), len(scores)))
        ranks = np.zeros(scores.shape, int)
        for system, system_scores in enumerate(widened):
            wins[system] = (system_scores > widened).mean(axis=1)
            ranks[system] = 1 + (system_scores < widened).sum(axis=0)
        # With few labels, it takes more evidence to decide against the LLM, and the LLM orders the pairs that are open.
        caution = (_LABELS_TO_LEARN_A_TOPIC / max(per_topic, _LABELS_TO_LEARN_A_TOPIC)) ** 2
        z_against = ndtri(1 - tail) * (1 + caution / 2)
        is_surely_ahead = wins >= np.where(llm_lead < 0, ndtr(z_against), 1 - tail)
        always_tied = wins + wins.T == 0
        llm_bonus = erf(z_against * caution / np.sqrt(2)) * llm_lead
        self.value = _fit_values_to_order(scores, _order_systems(mean, wins - wins.T, is_surely_ahead, llm_bonus))
        self.rank = rank = 1 + (self.value.round(12)[:, None] < self.value.round(12)).sum(axis=1)
        # An interval also holds every rank that the open pairs leave possible.
        n_no_better = is_surely_ahead.sum(axis=1) + always_tied.sum(axis=1) - 1
        self.rank_low = np.min(
            [np.quantile(ranks, tail, axis=1, method="lower"), 1 + is_surely_ahead.sum(axis=0), rank], axis=0
        )
        self.rank_high = np.max(
            [np.quantile(ranks, 1 - tail, axis=1, method="higher"), len(rank) - n_no_better, rank], axis=0
        )
        self.systems = systems
        self.measure = measure
        self.probability = (1 + wins - wins.T) / 2
        self.decided = is_surely_ahead | is_surely_ahead.T | always_tied

    def board(self) -> pl.DataFrame:
        """`system, measure, value, rank, rank_low, rank_high`, best first."""
        columns = {"value": self.value, "rank": self.rank, "rank_low": self.rank_low, "rank_high": self.rank_high}
        return pl.DataFrame({"system": self.systems, "measure": self.measure} | columns).sort("rank", "system")

    def differences(self, wanted: Bools) -> pl.DataFrame:
        """`system_a, system_b, measure, difference, probability, decided`, with the higher system as `system_a`."""
        order = np.argsort(self.rank, kind="stable")
        names = pl.Series(self.systems)
        a, b = order[np.array(np.nonzero(np.triu(wanted[np.ix_(order, order)], 1)))]
        return pl.DataFrame(
            {
                "system_a": names[a],
                "system_b": names[b],
                "measure": pl.Series([self.measure] * len(a), dtype=pl.String),
                "difference": (self.value[a] - self.value[b]).clip(0),
                "probability": self.probability[a, b],
                "decided": self.decided[a, b],
            }
        )


def _order_systems(mean: Floats, lead: Floats, is_surely_ahead: Bools, llm_bonus: Floats) -> Ints:
    """The systems, best first: every decided pair in its order, and the others as the evidence and the LLM suggest.

    `lead` is the probability of one order minus that of the other. `llm_bonus` is added in favour of the LLM's order.
    This is Kemeny's rule, by local search: one system at a time moves to where it has the most support.
    """
    expected_gain = (np.abs(lead) - lead * np.sign(llm_bonus)).sum() / max(lead.size - len(lead), 1)
    order = np.argsort(-mean.round(12), kind="stable")
    if expected_gain > _TAU_GAIN_TO_OVERRULE_LLM:
        return order
    support = lead + llm_bonus + lead.size * (is_surely_ahead.astype(float) - is_surely_ahead.T)
    moved = True
    while moved:
        moved = False
        for system in order.copy():
            position = np.flatnonzero(order == system)[0]
            others = np.delete(order, position)
            loss = np.append(0, np.cumsum(support[system, others]))
            if loss.min() < loss[position] - 1e-6:
                order = np.insert(others, loss.argmin(), system)
                moved = True
    return order


def _fit_values_to_order(scores: Floats, order: Ints) -> Floats:
    """Isotonic regression of the mean scores along `order`. A score that is known exactly does not move."""
    ordered = scores[order]
    gaps = np.append(0, np.cumsum(_MIN_GAP * np.diff(ordered, axis=0).std(axis=1)))
    precision = 1 / (ordered.var(axis=1) + 1e-20)
    value = np.empty(len(order))
    value[order] = isotonic_regression(ordered.mean(axis=1) + gaps, weights=precision, increasing=False).x - gaps
    return value.clip(scores.min(), scores.max())
