"""The pairs whose labels would most reduce the variance of the differences that are still open."""

import numpy as np

from workbench.analysis.correction.pool import Singles
from workbench.analysis.correction.posterior import Places
from workbench.resampling import Bools, Floats, Ints

# The numbers in this module are round ones, chosen among a few alternatives in replays of TREC DL 2019 and 2021.
# A difference's weight is a normal density, of this variance, at its z-score. So a decided difference keeps some
# weight, since later labels may reopen it.
_Z_SCORE_VARIANCE = 2.5
# The weight in the objective of the systems' scores themselves, relative to their differences.
_SCORE_SHARE = 0.1
# Keeps a pair whose grade varies in only a few draws from looking informative by chance. The top gain is 1.
_RIDGE = 0.002


def weigh_contrasts(scores: Floats, wanted: Bools) -> Floats:
    """Rows of weights on the systems, such that the sum of their variances is what labels should reduce."""
    mean = scores.mean(axis=1)
    covariance = np.atleast_2d(np.cov(scores))
    variance = covariance.diagonal()[:, None] + covariance.diagonal() - 2 * covariance
    uncertain = wanted & (variance > 1e-14)
    objective = np.eye(len(mean))
    if uncertain.any():
        squared_z = (mean[:, None] - mean)[uncertain] ** 2 / variance[uncertain]
        # The same reduction matters more for a difference whose variance is small.
        scale = (variance[uncertain] + 0.02 * np.median(variance[uncertain])) ** 0.75
        weight = np.zeros(variance.shape)
        weight[uncertain] = np.exp((squared_z.min() - squared_z) / (2 * _Z_SCORE_VARIANCE)) / scale
        laplacian = np.diag(weight.sum(axis=1)) - weight
        involved = np.diag(wanted.any(axis=1))
        objective = laplacian / np.sum(laplacian * covariance) + _SCORE_SHARE * involved / np.sum(involved * covariance)
    eigenvalues, eigenvectors = np.linalg.eigh(objective / objective.max())
    return (eigenvectors * np.sqrt(eigenvalues.clip(0))).T


class TopicChoice:
    """The variance that each pair's label would remove, by regression over the draws, given the pairs chosen so far."""

    def __init__(self, drawn: Places, gains: Floats, targets: Floats, available: Bools) -> None:
        self._drawn = drawn
        self._available = available
        self._gains = (gains / gains.max() / np.sqrt(drawn.shape[1])).astype(np.float32)
        draws = self._centre_gains()
        self._covariance = draws @ targets.T.astype(np.float32)
        self._variance = np.einsum("ij,ij->i", draws, draws) + _RIDGE
        self._directions = np.empty((0, len(drawn)), np.float32)
        self._update_usefulness()

    def _centre_gains(self) -> Singles:
        draws = self._gains.take(self._drawn)
        return draws - draws.mean(axis=1, keepdims=True)

    def _update_usefulness(self) -> None:
        reduction = np.einsum("ij,ij->i", self._covariance, self._covariance) / self._variance.clip(_RIDGE)
        self.usefulness = np.where(self._available, reduction, -1)

    def take_best(self) -> int:
        """Return the most useful pair, and condition the others on it."""
        pair = int(self.usefulness.argmax())
        draws = self._centre_gains()
        sd = np.sqrt(max(self._variance[pair], _RIDGE))
        direction = (draws @ draws[pair] - self._directions.T @ self._directions[:, pair]) / sd
        self._covariance -= np.outer(direction, self._covariance[pair] / sd)
        self._variance -= direction**2
        self._directions = np.vstack([self._directions, direction])
        self._available[pair] = False
        self._update_usefulness()
        return pair


def choose_pairs(choices: list[TopicChoice], topics: list[slice], budget: int) -> Ints:
    """Up to `budget` pairs, greedily, the most useful first."""
    best = np.array([choice.usefulness.max() for choice in choices])
    chosen = list[int]()
    while len(chosen) < budget and best.max() >= 0:
        topic = best.argmax()
        chosen.append(topics[topic].start + choices[topic].take_best())
        best[topic] = choices[topic].usefulness.max()
    return np.array(chosen, np.intp)
