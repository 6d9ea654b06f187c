"""Two-sided p-values for the pairs of rows `a` and `b` of a matrix of systems by topics.

There are far more pairs than systems, so no matrix of all pairs by all topics is ever made.
"""

from collections.abc import Iterator

import numpy as np

from workbench.analysis.leaderboards.matrix import TIE_DIGITS, ScoreMatrix
from workbench.analysis.rubins_rules import pool_draws
from workbench.resampling import Floats, Ints, ratio

_MAX_CHUNK_CELLS = 1 << 21
# With fewer flips as extreme as the data, their count says little about how small p is.
_FEW_FLIPS = 5
# With this many, p has a relative error of a tenth, and drawing stops (Besag and Clifford, 1991).
_ENOUGH_FLIPS = 100
_MIN_TRIALS, _MAX_TRIALS = 20_000, 1_000_000


def chunks(rows: Ints, width: int) -> Iterator[Ints]:
    """Split the rows into chunks of bounded memory, given that each row needs `width` numbers."""
    step = max(1, _MAX_CHUNK_CELLS // max(width, 1))
    for start in range(0, len(rows), step):
        yield rows[start : start + step]


def student(matrix: ScoreMatrix, a: Ints, b: Ints) -> Floats:
    """The paired t-test."""
    from scipy.special import stdtr

    mean, error, df = mean_differences(matrix, a, b)
    # Differences that are all the same have no t. The chance that all have one sign stands in for its p.
    return np.where(error == 0, np.where(mean == 0, 1, 2.0**-df), 2 * stdtr(df, -np.abs(ratio(mean, error))))


def mean_differences(matrix: ScoreMatrix, a: Ints, b: Ints) -> tuple[Floats, Floats, Floats]:
    """Each pair's mean difference, its standard error and its degrees of freedom, pooled over any draws."""
    means, errors = np.stack([_mean_and_error(draw.per_topic(), a, b) for draw in matrix.each_draw()], axis=1)
    return pool_draws(means, errors, len(matrix.topics) - 1)


def _mean_and_error(values: Floats, a: Ints, b: Ints) -> tuple[Floats, Floats]:
    """Each pair's mean difference and its standard error, computed from the systems' Gram matrix."""
    n = values.shape[1]
    centred = values - values.mean(axis=0)
    sums = centred.sum(axis=1)
    products = centred @ centred.T
    mean = (sums[a] - sums[b]) / n
    total_squares = products[a, a] + products[b, b]
    squared_deviations = total_squares - 2 * products[a, b] - n * mean**2
    # Where the subtraction has cancelled most digits, as for a run and its near copy, use the differences directly.
    for part in chunks(np.flatnonzero(squared_deviations <= 1e-3 * total_squares + 1e-20), n):
        differences = _differences(values, a[part], b[part])
        mean[part], squared_deviations[part] = (
            differences.mean(axis=1),
            n * differences.var(axis=1) * (np.ptp(differences, 1) > 0),
        )
    return mean, np.sqrt(ratio(squared_deviations, n * (n - 1)))


def sign_flips(values: Floats, a: Ints, b: Ints, threshold: float, seed: int) -> Floats:
    """Fisher's randomisation test: the share of flips of the differences' signs whose sum is as far from 0.

    `threshold` is the smallest p that a correction may ask for. A pair gets no more flips once its p is known well
    enough, or is sure to be under that.
    """
    n_topics = values.shape[1]
    max_trials = int(np.clip(5 / threshold, _MIN_TRIALS, _MAX_TRIALS))
    totals = values.sum(axis=1, keepdims=True)
    rng = np.random.default_rng(seed)
    observed = np.abs(totals[a] - totals[b]) - 1e-10 - 1e-13 * np.abs(values).sum(axis=1).max()

    def count_extreme(pairs: Ints, keeps_sign: np.ndarray) -> Ints:
        # A flipped sum of differences is the difference of two systems' flipped sums.
        systems, sides = np.unique([a[pairs], b[pairs]], return_inverse=True)
        first, second = (2 * (values[systems] @ keeps_sign.T.astype(float)) - totals[systems])[sides.reshape(2, -1)]
        return np.count_nonzero(np.abs(first - second) >= observed[pairs], axis=1)

    pairs = np.arange(len(a))
    if n_topics <= np.log2(max_trials):
        every_flip = chunks(np.arange(2**n_topics), max(len(a), n_topics))
        return (
            sum(count_extreme(pairs, (flips[:, None] >> np.arange(n_topics)) & 1) for flips in every_flip) / 2**n_topics
        )
    extreme, trials = np.zeros((2, len(a)))
    bound = np.full(len(a), np.inf)
    while len(pairs):
        batch_size = min(max(_MAX_CHUNK_CELLS // max(len(pairs), n_topics), 1), _MIN_TRIALS)
        keeps_sign = np.unpackbits(rng.integers(256, size=(batch_size, n_topics // 8 + 1), dtype=np.uint8), 1, n_topics)
        extreme[pairs] += count_extreme(pairs, keeps_sign)
        trials[pairs] += batch_size
        if trials[pairs[0]] >= _MIN_TRIALS:
            for part in chunks(np.flatnonzero((extreme < _FEW_FLIPS) & np.isinf(bound)), n_topics):
                bound[part] = _chernoff(values[a[part]] - values[b[part]])
            pairs = pairs[(extreme[pairs] < _ENOUGH_FLIPS) & (bound[pairs] > threshold) & (trials[pairs] < max_trials)]
    p = (extreme + 1) / (trials + 1)
    return np.where(extreme < _FEW_FLIPS, np.minimum(p, bound), p)


def _chernoff(differences: Floats) -> Floats:
    """An upper bound on the exact p (Chernoff, 1952): 2 exp(-t |sum|) prod cosh(t d), which holds for any t > 0.

    Newton's method finds the best t from below. If all differences have one sign, the bound tends to the exact p.
    """
    magnitudes = np.abs(differences)
    observed = np.abs(differences.sum(axis=1))
    t = np.zeros(len(magnitudes))
    for _ in range(25):
        slopes = np.tanh(t[:, None] * magnitudes)
        gradient = observed - (magnitudes * slopes).sum(axis=1)
        step = gradient / np.maximum((magnitudes**2 * (1 - slopes**2)).sum(axis=1), 1e-300)
        moving = (gradient * step > 1e-6) & (gradient > 1e-9 * observed)
        if not moving.any():
            break
        t += np.where(moving, step, 0)
    scaled = t[:, None] * magnitudes
    log_cosh = scaled + np.log1p(np.exp(-2 * scaled)) - np.log(2)
    return 2 * np.exp(log_cosh.sum(axis=1) - t * observed)


def _differences(values: Floats, a: Ints, b: Ints) -> Floats:
    return (values[a] - values[b]).round(TIE_DIGITS + 2)


def wilcoxon(values: Floats, a: Ints, b: Ints) -> Floats:
    """SciPy's signed-rank test (Wilcoxon, 1945), without the topics on which the two are equal."""
    from scipy import stats

    p = np.ones(len(a))
    for pair in range(len(a)):
        differences = _differences(values, a[pair], b[pair])
        differences = differences[np.abs(differences) > 0]
        if len(differences):
            p[pair] = stats.wilcoxon(differences).pvalue
    return p


def tukey(values: Floats, a: Ints, b: Ints, alpha: float, seed: int) -> Floats:
    """The randomised Tukey HSD test (Carterette, 2012).

    Each topic's scores are shuffled among all the systems. A pair's p is the share of shuffles in which the best
    and the worst are as far apart as that pair is, so it needs no further correction.
    """
    rng = np.random.default_rng(seed)
    trials = int(np.clip(50 / alpha, 10_000, 1_000_000))
    ranges = []
    for part in chunks(np.arange(trials), values.size):
        sums = rng.permuted(np.broadcast_to(values.T, (len(part), *values.T.shape)), axis=2).sum(axis=1)
        ranges.append(np.ptp(sums, axis=1))
    totals = values.sum(axis=1)
    below = np.searchsorted(np.sort(np.concatenate(ranges)), np.abs(totals[a] - totals[b]) - 1e-9)
    return (trials - below + 1) / (trials + 1)
