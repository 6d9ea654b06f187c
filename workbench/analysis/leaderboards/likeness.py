"""How alike two orders of the same systems are. Each takes the systems' values under one judge and under another."""

import numpy as np

from workbench.analysis.leaderboards.p_values import chunks
from workbench.resampling import Floats, ratio


def tau(x: Floats, y: Floats) -> Floats:
    """Kendall's tau-b (1945) of each column, such as a resample. It is the cosine of the signs of all differences."""
    a, b = np.triu_indices(len(x), 1)
    sums = np.zeros((3, x.shape[1]))
    for part in chunks(np.arange(len(a)), 16 * x.shape[1]):
        sides = ((values[a[part]], values[b[part]]) for values in (x, y))
        first, second = ((one > other).view(np.int8) - (one < other).view(np.int8) for one, other in sides)
        sums += [(p * q).sum(axis=0, dtype=np.int32) for p, q in ((first, second), (first, first), (second, second))]
    return ratio(sums[0], np.sqrt(sums[1] * sums[2]))


def spearman(x: Floats, y: Floats) -> float:
    """The cosine of each system's sum of the signs of its differences, which is its centred rank."""
    first, second = (np.sign(values[:, None] - values).sum(axis=1) for values in (x, y))
    return float(ratio(first @ second, np.sqrt((first @ first) * (second @ second))))


def tau_ap(truth: Floats, other: Floats) -> float:
    """AP correlation (Yilmaz, Aslam and Robertson, 2008), in which a swap near the top costs more.

    Ties follow Urbano and Marrero (2017). If only `other` has any, this is their tau_AP,a: the mean over all ways to
    break them. If `truth` has some too, it is their tau_AP,b, which takes each side for the truth in turn.
    """
    if len(np.unique(truth)) < len(truth):
        return (_tau_ap_with_ties(truth, other) + _tau_ap_with_ties(other, truth)) / 2
    above = other > other[:, None]
    ahead = above.sum(axis=1)
    tied = (other == other[:, None]).sum(axis=1)
    # The sums of 1 / (the number of systems above) over the first so many places.
    harmonic = np.append([0, 0], np.cumsum(1 / np.arange(1, len(other))))
    agreeing = (above * np.sign(truth - truth[:, None])).sum(axis=1)
    return float(agreeing @ ((harmonic[ahead + tied] - harmonic[ahead]) / tied) / (len(other) - 1))


def _tau_ap_with_ties(truth: Floats, other: Floats) -> float:
    above = other > other[:, None]
    return 2 * float(np.nanmean(ratio((above & (truth > truth[:, None])).sum(axis=1), above.sum(axis=1)))) - 1


def overlaps(x: Floats, y: Floats) -> Floats:
    """For each k from 1, the share of one top k that is in the other.

    Systems that tie across the cut are each partly in, as in Corsi and Urbano's (2024) variant b.
    """
    depths = np.arange(1, len(x) + 1)[:, None]
    first, second = (((depths - (v > v[:, None]).sum(1)) / (v == v[:, None]).sum(1)).clip(0, 1) for v in (x, y))
    return (first * second).sum(axis=1) / np.sqrt((first**2).sum(axis=1) * (second**2).sum(axis=1))


def rbo(x: Floats, y: Floats, persistence: float) -> float:
    """Extrapolated rank-biased overlap (Webber, Moffat and Zobel, 2010, equation 23)."""
    weights = (1 - persistence) * persistence ** np.arange(len(x))
    return float(weights @ overlaps(x, y) + persistence ** len(x))
