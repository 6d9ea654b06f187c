"""The bootstrap behind every interval."""

import math
from functools import lru_cache
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike, NDArray

from workbench.messages import InputError

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]

# With fewer topics than this, resampling them says too little, and items are resampled instead.
MIN_TOPICS = 5
MOST_RESAMPLES = 1_000_000
MOST_DRAWS = 500_000_000
# With this many units or more, drawing each unit and counting is several times as fast as drawing the counts.
_MANY_UNITS = 1000
_gauss_legendre = lru_cache(lambda points: np.polynomial.legendre.leggauss(points))


def check_options(resamples: int, confidence: float, seed: int) -> None:
    if resamples < 0 or seed < 0:
        raise InputError(f"resamples and seed must be 0 or more, not {min(resamples, seed)}.")
    if resamples > MOST_RESAMPLES:
        raise InputError(f"The limit is {MOST_RESAMPLES:,} resamples, and {resamples:,} were asked for.")
    if not 0 < confidence < 1:
        raise InputError(f"confidence must lie between 0 and 1, as in 0.95, not {confidence}.")


@lru_cache(maxsize=4)
def draw_counts(units: int, resamples: int, seed: int) -> Floats:
    """How often each unit is drawn in each resample: one row per resample."""
    if units * resamples > MOST_DRAWS:
        raise InputError(f"For {units:,} topics, the limit is {MOST_DRAWS // units:,} resamples. Ask for fewer.")
    rng = np.random.default_rng(seed)
    counts = np.empty((resamples, units))
    if units < _MANY_UNITS:
        counts[:] = rng.multinomial(units, np.full(units, 1 / units), resamples)
    else:
        for row in counts:
            row[:] = np.bincount(rng.integers(units, size=units), minlength=units)
    counts.flags.writeable = False
    return counts


def data_and_draws(units: int, resamples: int, seed: int) -> Floats:
    """`draw_counts`, under a first row that counts each unit once, as the data does."""
    return np.vstack([np.ones(units), draw_counts(units, resamples, seed)])


def merge_units(unit: Ints, count: Ints) -> tuple[Ints, Ints]:
    """Put units into random groups where there are very many.

    Resampling groups gives the same variance for far less.
    """
    if count.max() > _MANY_UNITS:
        group = np.random.default_rng(0).integers(_MANY_UNITS, size=count.max())
        unit = np.where(unit < _MANY_UNITS, unit, group[unit])
    return unit, np.minimum(count, _MANY_UNITS)


def effective_sample_size(weights: Floats, starts: ArrayLike = (0,)) -> Ints:
    """Kish's effective sample size, at least 2, of each group of weights. The groups begin at `starts`."""
    total, squares = (np.add.reduceat(amount, np.asarray(starts)) for amount in (weights, weights**2))
    return np.maximum(np.rint(total**2 / squares), 2).astype(np.intp)


def interval(draws: Floats, units: int, confidence: float) -> tuple[Floats, Floats]:
    """The expanded percentile interval of each column of `draws` (Hesterberg, 2015).

    Plain percentiles act like z with the variance divided by n, and so are too narrow for few units. Taking
    them further out, to where Student's t with n - 1 would put them, corrects both.
    """
    return _drop_zero_width(*_percentiles(draws, NormalDist().cdf(-_critical_value(units, confidence))))


def stretched_interval(values: Floats, units: Ints, confidence: float) -> tuple[Floats, Floats]:
    """Each column's confidence interval. Row 0 is the observed value, the rest are resamples, and `units` is n.

    The correction is that of `interval`, made by stretching the plain percentiles away from the data's value. Resamples
    of five units or so have short tails, so each side is at least as long as that of Student's interval.
    """
    tail = (1 - confidence) / 2
    critical = np.array([_critical_value(int(n_units), confidence) for n_units in units])
    low, high = _percentiles(values[1:], tail)
    z = -NormalDist().inv_cdf(tail)
    sd = np.sqrt(_variance(values[1:]))
    below, above = (critical * np.maximum(side / z, sd) for side in (values[0] - low, high - values[0]))
    return _drop_zero_width(values[0] - below, values[0] + above)


def _drop_zero_width(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Replace intervals of zero width by NaN: resamples that all equal the data say nothing of its error."""
    is_point = high - low < 1e-10
    return np.where(is_point, np.nan, low), np.where(is_point, np.nan, high)


def share_interval(values: Floats, units: Ints, confidence: float) -> tuple[Floats, Floats]:
    """Wilson's interval (1927) for a mean of numbers between 0 and 1. The arguments are `stretched_interval`'s.

    It holds each mean m that lies within t standard errors of the data's, where the variance is c m (1 - m). The
    resamples give c. Where they are all alike they cannot, and c is that of a proportion, the largest there can be.
    """
    mean = np.clip(values[0], 0, 1)
    bernoulli_variance = mean * (1 - mean)
    variance = _variance(values[1:])
    c = np.where(
        np.minimum(bernoulli_variance, variance * 1e8) > 1e-12,
        ratio(variance, bernoulli_variance),
        ratio(np.maximum(units - 1, 0), units**2),
    )
    k = np.where(np.isnan(variance), np.nan, c) * [_critical_value(int(n_units), confidence) ** 2 for n_units in units]
    centre = (mean + k / 2) / (1 + k)
    half_width = np.sqrt(k * bernoulli_variance + k**2 / 4) / (1 + k)
    return np.clip(centre - half_width, 0, mean), np.clip(centre + half_width, mean, 1)


def _variance(draws: Floats) -> Floats:
    """The variance of each column; NaN where most draws are undefined."""
    if len(draws) and not np.isnan(variance := draws.var(axis=0)).any():
        return variance
    n_defined = (~np.isnan(draws)).sum(axis=0)
    squares = np.nansum((draws - ratio(np.nansum(draws, axis=0), n_defined)) ** 2, axis=0)
    return ratio(squares, np.where(2 * n_defined > len(draws), n_defined, 0))


def _percentiles(draws: Floats, tail: float) -> tuple[Floats, Floats]:
    """The lower and upper `tail` quantiles of each column; NaN where most draws are undefined."""
    if not len(draws) or math.isnan(tail):
        return np.full(draws.shape[1:], np.nan), np.full(draws.shape[1:], np.nan)
    ordered = np.sort(draws, axis=0)
    n_defined = (~np.isnan(draws)).sum(axis=0)

    def quantile(share: float) -> Floats:
        position = share * np.maximum(n_defined - 1, 0)
        below, above = np.take_along_axis(ordered, np.array([np.floor(position), np.ceil(position)], int), 0)
        return np.where(2 * n_defined > len(draws), below + (above - below) * (position % 1), np.nan)

    return quantile(tail), quantile(1 - tail)


@lru_cache(maxsize=1024)
def _critical_value(units: int, confidence: float) -> float:
    """How many of the resamples' standard deviations an interval reaches to each side."""
    if units < 2:
        return math.nan
    return math.sqrt(units / (units - 1)) * student_quantile(units - 1, confidence)


def student_quantile(df: int, confidence: float) -> float:
    """The t within which a share `confidence` of Student's distribution lies, for `df` degrees of freedom.

    This is our own because importing SciPy's takes as long as importing polars (`benchmarks/plumbing.py`).

    With t = sqrt(df) tan(angle), the angle's density is in proportion to cos(angle) ^ (df - 1). That is
    smooth, so Gauss-Legendre quadrature integrates it exactly enough, and Newton's method finds the root from 0.
    """
    nodes, weights = _gauss_legendre(64)
    scale = 2 * math.exp(math.lgamma((df + 1) / 2) - math.lgamma(df / 2)) / math.sqrt(math.pi)
    angle = 0.0
    for _ in range(100):
        central_probability = scale * angle / 2 * (weights @ np.cos(angle * (nodes + 1) / 2) ** (df - 1))
        angle += (step := (confidence - central_probability) / (scale * math.cos(angle) ** (df - 1)))
        if step < 1e-13:
            break
    return math.sqrt(df) * math.tan(angle)


def ratio(top: ArrayLike, bottom: ArrayLike) -> Floats:
    """`top / bottom`, and NaN where `bottom` is 0."""
    return np.divide(top, np.where(np.equal(bottom, 0), np.nan, bottom))
