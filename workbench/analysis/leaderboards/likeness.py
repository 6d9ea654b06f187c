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
        signs_x, signs_y = ((left > right).view(np.int8) - (left < right).view(np.int8) for left, right in sides)
        sums += [
            (p * q).sum(axis=0, dtype=np.int32) for p, q in ((signs_x, signs_y), (signs_x, signs_x), (signs_y, signs_y))
        ]
    return ratio(sums[0], np.sqrt(sums[1] * sums[2]))


def spearman(x: Floats, y: Floats) -> float:
    """Spearman's rho, as the cosine of the centred ranks. Those are the sums of the signs of the differences."""
    ranks_x, ranks_y = (np.sign(values[:, None] - values).sum(axis=1) for values in (x, y))
    return float(ratio(ranks_x @ ranks_y, np.sqrt((ranks_x @ ranks_x) * (ranks_y @ ranks_y))))


def tau_ap(truth: Floats, other: Floats) -> float:
    """AP correlation (Yilmaz, Aslam and Robertson, 2008), in which a swap near the top costs more.

    Ties follow Urbano and Marrero (2017). If only `other` has any, this is their tau_AP,a: the mean over all ways to
    break them. If `truth` has some too, it is their tau_AP,b, which takes each side for the truth in turn.
    """
    if len(np.unique(truth)) < len(truth):
        return (_tau_ap_with_ties(truth, other) + _tau_ap_with_ties(other, truth)) / 2
    above = other > other[:, None]
    n_above = above.sum(axis=1)
    n_tied = (other == other[:, None]).sum(axis=1)
    # harmonic[k] is the sum, over the first k ranks, of 1 / (the number of systems above).
    harmonic = np.append([0, 0], np.cumsum(1 / np.arange(1, len(other))))
    agreeing = (above * np.sign(truth - truth[:, None])).sum(axis=1)
    return float(agreeing @ ((harmonic[n_above + n_tied] - harmonic[n_above]) / n_tied) / (len(other) - 1))


def _tau_ap_with_ties(truth: Floats, other: Floats) -> float:
    above = other > other[:, None]
    return 2 * float(np.nanmean(ratio((above & (truth > truth[:, None])).sum(axis=1), above.sum(axis=1)))) - 1


def overlaps(x: Floats, y: Floats) -> Floats:
    """For each k from 1, the share of one top k that is in the other.

    Systems that tie across the cut are each partly in, as in Corsi and Urbano's (2024) variant b.
    """
    depths = np.arange(1, len(x) + 1)[:, None]
    in_top_x, in_top_y = (((depths - (v > v[:, None]).sum(1)) / (v == v[:, None]).sum(1)).clip(0, 1) for v in (x, y))
    return (in_top_x * in_top_y).sum(axis=1) / np.sqrt((in_top_x**2).sum(axis=1) * (in_top_y**2).sum(axis=1))


def rbo(x: Floats, y: Floats, persistence: float) -> float:
    """Extrapolated rank-biased overlap (Webber, Moffat and Zobel, 2010, equation 23)."""
    weights = (1 - persistence) * persistence ** np.arange(len(x))
    return float(weights @ overlaps(x, y) + persistence ** len(x))
