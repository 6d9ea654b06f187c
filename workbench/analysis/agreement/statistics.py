"""Agreement statistics from counts of grade pairs. Each takes many resamples at once, one per row.

Only the pairs of grades that occur are stored, so a judge with thousands of fractional grades costs no more
than its items.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workbench.frames import WORDS_AND_NUMBERS, Scale, words_and_numbers
from workbench.resampling import Floats, Ints, ratio


@dataclass(frozen=True)
class Tally:
    """`counts[r, c]` items got `values[a[c]]` from one judge and `values[b[c]]` from the other."""

    values: Floats
    a: Ints
    b: Ints
    counts: Floats
    scale: Scale | None = None
    thresholds: tuple[float, float] = (1, 1)
    used: Ints | None = None
    """How many of the `values` occur in each row's data, if not all."""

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
        rows, width = len(self.counts), len(self.values)
        if width <= 128:
            return (np.eye(width)[:, grade] @ self.counts.T).T
        cell = grade + width * np.arange(rows)[:, None]
        return np.bincount(cell.ravel(), self.counts.ravel(), rows * width).reshape(rows, width).astype(float)

    def steps(self) -> Floats:
        """The distance between grades: steps on the declared scale, else their difference."""
        place = self.values if self.scale is None else np.searchsorted(self.scale.values, self.values)
        return np.abs(place[:, None] - place).astype(float)


def raw_agreement(t: Tally) -> Floats:
    return ratio(t.counts @ (t.a == t.b), t.n)


def _kappa(t: Tally, distance: Floats) -> Floats:
    """Cohen's kappa: 1 - observed disagreement / that expected from each judge's own grade shares."""
    return 1 - ratio(t.n * (t.counts @ distance[t.a, t.b]), ((distance @ t.of_a.T) * t.of_b.T).sum(axis=0))


def kappa_of_items(distance: Floats, a: Ints, b: Ints, weights: Floats) -> Floats:
    """`_kappa` for each row of `a` and `b`, under each row of weights for its items.

    Chance pairs every item with every other. With fewer items than grades, that is less work than the grade shares.
    """
    apart, times = distance[a[:, :, None], b[:, None, :]], np.ascontiguousarray(weights.T)
    expected = np.einsum("riw,iw->rw", apart @ times, times)
    return 1 - ratio(a.shape[1] * (distance[a, b] @ times), expected)


def _kappa_binary(t: Tally) -> Floats:
    a, b = ((t.values[side] >= at).astype(np.intp) for side, at in zip((t.a, t.b), t.thresholds, strict=True))
    return _kappa(Tally(np.array([0.0, 1.0]), a, b, t.counts), 1 - np.eye(2))


def _midranks(margin: Floats) -> Floats:
    return margin.cumsum(axis=1) - margin / 2


def _spread(margin: Floats, place: Floats) -> tuple[Floats, Floats]:
    """Places less their mean, and their sum of squares: exactly 0 where only one grade occurs."""
    centred = place - ratio((margin * place).sum(axis=1), margin.sum(axis=1))[:, None]
    return centred, np.where((margin > 0).sum(axis=1) > 1, (margin * centred**2).sum(axis=1), 0)


def _correlation(t: Tally, place_a: Floats, place_b: Floats) -> Floats:
    (a, squares_a), (b, squares_b) = _spread(t.of_a, place_a), _spread(t.of_b, place_b)
    return np.clip(ratio((t.counts * a[:, t.a] * b[:, t.b]).sum(axis=1), np.sqrt(squares_a * squares_b)), -1, 1)


def _alpha_nominal(t: Tally) -> Floats:
    """Krippendorff's alpha: as kappa, but with chance taken from all the pairable grades, pooled."""
    pooled, total = t.of_a + t.of_b, 2 * t.n
    expected = (pooled * (pooled.sum(axis=1, keepdims=True) - pooled)).sum(axis=1)
    return 1 - ratio((total - 1) * 2 * (t.counts @ (t.a != t.b)), expected)


def _alpha_squared(t: Tally, place: Floats) -> Floats:
    """Interval alpha. Ordinal alpha is the same on the pooled midranks."""
    centred, squares = _spread(t.of_a + t.of_b, place)
    observed = (t.counts * (centred[:, t.a] - centred[:, t.b]) ** 2).sum(axis=1)
    return 1 - ratio((2 * t.n - 1) * observed, 2 * t.n * squares)


def fleiss(agreement: Floats, shares: Floats) -> Floats:
    """Fleiss' kappa: chance agreement is the sum of the squared grade shares."""
    return 1 - ratio(1 - agreement, (shares * (shares.sum(axis=1, keepdims=True) - shares)).sum(axis=1))


def gwet(agreement: Floats, shares: Floats, scale: Scale | None, used: Ints | None = None) -> Floats:
    """Gwet's AC1: chance agreement is sum(share * (1 - share)) / (grades - 1)."""
    grades: Ints | int = shares.shape[1] if used is None else used
    if scale is not None:
        grades = len(scale.values)
    chance = ratio((shares * (1 - shares)).sum(axis=1), grades - 1)
    return ratio(agreement - chance, 1 - chance)


def _shares(t: Tally) -> Floats:
    return ratio(t.of_a + t.of_b, 2 * t.n[:, None])


@dataclass(frozen=True)
class Statistic:
    compute: Callable[[Tally], Floats]
    needs: frozenset[str]
    """Of `scale` (both judges use the same), `whole` (no fractional grades) and `order`."""
    least: float = -1
    distance: Callable[[Tally], Floats] | None = None
    """Between the grades, if this is a kappa."""


def _statistic(compute: Callable[[Tally], Floats], needs: str, least: float = -1) -> Statistic:
    return Statistic(compute, frozenset(needs.split()), least)


def _kappa_by(distance: Callable[[Tally], Floats], needs: str) -> Statistic:
    return Statistic(lambda t: _kappa(t, distance(t)), frozenset(needs.split()), distance=distance)


STATISTICS = {
    "kappa": _kappa_by(lambda t: 1 - np.eye(len(t.values)), "scale whole"),
    "kappa_linear": _kappa_by(Tally.steps, "scale whole order"),
    "kappa_quadratic": _kappa_by(lambda t: t.steps() ** 2, "scale whole order"),
    "alpha_ordinal": _statistic(lambda t: _alpha_squared(t, _midranks(t.of_a + t.of_b)), "scale order"),
    "spearman": _statistic(lambda t: _correlation(t, _midranks(t.of_a), _midranks(t.of_b)), "order"),
    "pearson": _statistic(lambda t: _correlation(t, t.values, t.values), "order"),
    "agreement": _statistic(raw_agreement, "scale whole", least=0),
    "kappa_binary": _statistic(_kappa_binary, "order"),
    "alpha_nominal": _statistic(_alpha_nominal, "scale whole"),
    "alpha_interval": _statistic(lambda t: _alpha_squared(t, t.values), "scale order"),
    "fleiss": _statistic(lambda t: fleiss(raw_agreement(t), _shares(t)), "scale whole"),
    "ac1": _statistic(lambda t: gwet(raw_agreement(t), _shares(t), t.scale, t.used), "scale whole"),
}


def obstacles(values: Floats, scale_a: Scale | None, scale_b: Scale | None) -> dict[str, str]:
    """Which needs of the statistics these grades fail, each with the reason to give."""
    found, scale = {}, scale_a or scale_b
    if scale_a and scale_b and str(scale_a) != str(scale_b):
        found["scale"] = f"the scales differ ({scale_a} and {scale_b}), so kappa needs binarised grades"
    elif words_and_numbers([scale_a, scale_b]):
        found["scale"] = WORDS_AND_NUMBERS
    elif scale and (values[0] < scale.values[0] or values[-1] > scale.values[-1]):
        found["scale"] = f"one judge has grades outside the other's scale {scale}, so kappa needs binarised grades"
    elif not (np.isin(values, scale.values) if scale else values % 1 == 0).all():
        found["whole"] = "some grades are fractional, so kappa needs them rounded or binarised"
    if any(own and not own.ordered for own in (scale_a, scale_b)):
        found["order"] = "the scale has no order"
    return found
