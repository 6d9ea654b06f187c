"""Agreement statistics from counts of grade pairs. Each takes many resamples at once, one per row.

Only the pairs of grades that occur are stored, so a judge with thousands of fractional grades costs no more
than its items.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workbench.frames import Scale
from workbench.resampling import Floats, Ints, ratio, share_interval, stretched_interval


@dataclass(frozen=True)
class Tally:
    """`counts[r, c]` items got `values[a[c]]` from one judge and `values[b[c]]` from the other."""

    values: Floats
    a: Ints
    b: Ints
    counts: Floats
    scale: Scale | None = None
    thresholds: tuple[float, float] = (1, 1)
    resamples: int = 0
    """How many rows of resamples follow each row of data."""

    @cached_property
    def n(self) -> Floats:
        return self.counts.sum(axis=1)

    @cached_property
    def of_a(self) -> Floats:
        return self._margin(self.a)

    @cached_property
    def of_b(self) -> Floats:
        return self._margin(self.b)

    def _margin(self, grade: Ints) -> Floats:
        n_rows = len(self.counts)
        n_grades = len(self.values)
        if n_grades <= 128:
            return (np.eye(n_grades)[:, grade] @ self.counts.T).T
        cell = grade + n_grades * np.arange(n_rows)[:, None]
        return np.bincount(cell.ravel(), self.counts.ravel(), n_rows * n_grades).reshape(n_rows, n_grades).astype(float)

    def relevant(self) -> tuple[Ints, Ints]:
        """For each pair of grades, 1 where the first judge's is relevant, and 1 where the second's is."""
        threshold_a, threshold_b = self.thresholds
        return (self.values[self.a] >= threshold_a).astype(np.intp), (self.values[self.b] >= threshold_b).astype(
            np.intp
        )

    def steps(self) -> Floats:
        """The distance between grades: steps on the declared scale, else their difference."""
        position = self.values if self.scale is None else np.searchsorted(self.scale.values, self.values)
        return np.abs(position[:, None] - position).astype(float)


def raw_agreement(t: Tally) -> Floats:
    return ratio(t.counts @ (t.a == t.b), t.n)


def _kappa(t: Tally, distance: Floats) -> Floats:
    """Cohen's kappa: 1 - observed disagreement / that expected from each judge's own grade shares."""
    return 1 - ratio(t.n * (t.counts @ distance[t.a, t.b]), ((distance @ t.of_a.T) * t.of_b.T).sum(axis=0))


def kappa_of_items(distance: Floats, a: Ints, b: Ints, weights: Floats) -> Floats:
    """`_kappa` for each row of `a` and `b`, under each row of weights for its items.

    Expected disagreement is summed over all pairs of items, which is quicker when there are fewer items than grades.
    """
    item_distances = distance[a[:, :, None], b[:, None, :]]
    item_weights = np.ascontiguousarray(weights.T)
    expected = np.einsum("riw,iw->rw", item_distances @ item_weights, item_weights)
    return 1 - ratio(a.shape[1] * (distance[a, b] @ item_weights), expected)


def _kappa_binary(t: Tally) -> Floats:
    return _kappa(Tally(np.array([0.0, 1.0]), *t.relevant(), t.counts), 1 - np.eye(2))


def _midranks(margin: Floats) -> Floats:
    return margin.cumsum(axis=1) - margin / 2


def _centre(margin: Floats, scores: Floats) -> tuple[Floats, Floats]:
    """The grades' scores minus their mean, and the sum of squares, which is exactly 0 where only one grade occurs."""
    centred = scores - ratio((margin * scores).sum(axis=1), margin.sum(axis=1))[:, None]
    return centred, np.where((margin > 0).sum(axis=1) > 1, (margin * centred**2).sum(axis=1), 0)


def _correlation(t: Tally, scores_a: Floats, scores_b: Floats) -> Floats:
    a, squares_a = _centre(t.of_a, scores_a)
    b, squares_b = _centre(t.of_b, scores_b)
    return np.clip(ratio((t.counts * a[:, t.a] * b[:, t.b]).sum(axis=1), np.sqrt(squares_a * squares_b)), -1, 1)


def _alpha_nominal(t: Tally) -> Floats:
    """Krippendorff's alpha: as kappa, but with chance taken from all the pairable grades, pooled."""
    pooled = t.of_a + t.of_b
    total = 2 * t.n
    expected = (pooled * (pooled.sum(axis=1, keepdims=True) - pooled)).sum(axis=1)
    return 1 - ratio((total - 1) * 2 * (t.counts @ (t.a != t.b)), expected)


def _alpha_squared(t: Tally, scores: Floats) -> Floats:
    """Interval alpha. Ordinal alpha is the same on the pooled midranks."""
    centred, squares = _centre(t.of_a + t.of_b, scores)
    observed = (t.counts * (centred[:, t.a] - centred[:, t.b]) ** 2).sum(axis=1)
    return 1 - ratio((2 * t.n - 1) * observed, 2 * t.n * squares)


def _pooled_shares(t: Tally) -> Floats:
    return ratio(t.of_a + t.of_b, 2 * t.n[:, None])


def _fleiss(t: Tally) -> Floats:
    """Fleiss' kappa: chance agreement is the sum of the squared grade shares."""
    shares = _pooled_shares(t)
    return 1 - ratio(1 - raw_agreement(t), (shares * (shares.sum(axis=1, keepdims=True) - shares)).sum(axis=1))


def gwet(t: Tally, everyone: Tally | None = None) -> Floats:
    """Gwet's AC1: chance agreement is sum(share * (1 - share)) / (grades - 1), with the shares of `everyone`."""
    shares = _pooled_shares(everyone or t)
    stride = t.resamples + 1
    n_grades = len(t.scale.values) if t.scale else np.repeat((shares[::stride] > 0).sum(axis=1), stride)
    chance = ratio((shares * (1 - shares)).sum(axis=1), n_grades - 1)
    return ratio(raw_agreement(t) - chance, 1 - chance)


@dataclass(frozen=True)
class Statistic:
    compute: Callable[[Tally], Floats]
    needs: set[str]
    """Any of `scale` (one for both judges), `whole` (grades), `order`, and `threshold` (some grade is below it)."""
    bounds: tuple[float, float] = (-1, 1)
    distance: Callable[[Tally], Floats] | None = None
    """The distance between grades, if this is a kappa."""
    base: Callable[[Tally], Floats] | None = None
    """The denominator, if the statistic is a proportion."""

    def interval(self, values: Floats, units: Ints, confidence: float) -> tuple[Floats, Floats]:
        """The confidence interval of each column. Row 0 is the observed value, and the rest are resamples."""
        if self.base:
            return share_interval(values, units, confidence)
        low, high = np.clip(stretched_interval(values, units, confidence), *self.bounds)
        return np.minimum(low, values[0]), high


def _make_kappa(distance: Callable[[Tally], Floats], *needs: str) -> Statistic:
    return Statistic(lambda t: _kappa(t, distance(t)), {"scale", "whole", *needs}, distance=distance)


def _make_rate(side: int, relevant: int) -> Statistic:
    """Of the items that one judge calls relevant, or not relevant, the share on which the other says the same."""

    def base(t: Tally) -> Floats:
        return t.counts @ (t.relevant()[side] == relevant)

    def compute(t: Tally) -> Floats:
        a, b = t.relevant()
        return ratio(t.counts @ ((a == relevant) & (b == relevant)), base(t))

    return Statistic(compute, {"order", "threshold"}, base=base)


STATISTICS = {
    "kappa": _make_kappa(lambda t: 1 - np.eye(len(t.values))),
    "kappa_linear": _make_kappa(Tally.steps, "order"),
    "kappa_quadratic": _make_kappa(lambda t: t.steps() ** 2, "order"),
    "alpha_ordinal": Statistic(lambda t: _alpha_squared(t, _midranks(t.of_a + t.of_b)), {"scale", "order"}),
    "spearman": Statistic(lambda t: _correlation(t, _midranks(t.of_a), _midranks(t.of_b)), {"order"}),
    "pearson": Statistic(lambda t: _correlation(t, t.values, t.values), {"order"}),
    "agreement": Statistic(raw_agreement, {"scale", "whole"}, base=lambda t: t.n),
    "kappa_binary": Statistic(_kappa_binary, {"order", "threshold"}),
    "alpha_nominal": Statistic(_alpha_nominal, {"scale", "whole"}),
    "alpha_interval": Statistic(lambda t: _alpha_squared(t, t.values), {"scale", "order"}),
    "fleiss": Statistic(_fleiss, {"scale", "whole"}),
    "ac1": Statistic(gwet, {"scale", "whole"}),
}
# These treat the first judge as the ground truth.
AGAINST_A_REFERENCE = {
    "tpr": _make_rate(side=0, relevant=1),
    "tnr": _make_rate(side=0, relevant=0),
    "precision": _make_rate(side=1, relevant=1),
    "offset": Statistic(
        lambda t: ratio(t.counts @ (t.values[t.b] - t.values[t.a]), t.n), {"scale", "order"}, (-np.inf, np.inf)
    ),
}
