"""The model, fitted to the human labels by expectation propagation (Minka, 2001), in time linear in the topics.

A label says that the pair's latent value is above one threshold and below the next. Each of those facts is a site,
which EP replaces by a Gaussian observation. Given the shared coefficients the topics are independent, so each has a
small matrix of its own, and Woodbury's identity joins them.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, solve_triangular
from scipy.special import log_ndtr

from workbench.analysis.correction.pool import Singles
from workbench.analysis.correction.prior import NOISE, OWN, SHARED, Prior
from workbench.resampling import Bools, Floats, Ints

# Pairs by draws: each grade's index on the scale.
Places = NDArray[np.int8]

# The numbers here are round ones, found by trial on TREC DL. The tests compare the fit with rejection sampling.
_SWEEPS, _DAMPING = 7, 0.7
# The sites' means must settle before the variances are estimated from them.
_SWEEPS_BEFORE_LEARNING = 2
# Each starting variance has the weight of this many well-determined parameters.
_PRIOR_WEIGHT = 6
# The standard deviation of a little noise on the thresholds, which keeps EP stable.
_THRESHOLD_NOISE = 0.2


class Posterior:
    """`places` has the index of each pair's human grade on the scale, or -1 for no label.

    The sites are in the order of the pairs, and `topics` has each topic's. A site has a `pair`, a `threshold`, and the
    `side` of that on which the latent value is: 1 for above, and -1 for below. It is `observed` with some `precision`.
    The shared coefficients have a `mean` and a `covariance`.
    """

    def __init__(self, prior: Prior, places: Ints) -> None:
        self.prior = prior
        self.places = places
        adjacent_thresholds = np.column_stack([places - 1, places])
        self.pair, is_upper = np.nonzero((adjacent_thresholds >= 0) & (adjacent_thresholds < len(prior.thresholds)))
        self.threshold = adjacent_thresholds[self.pair, is_upper]
        self.side = 1 - 2 * is_upper
        ends = np.searchsorted(self.pair, [topic.stop for topic in prior.topics])
        self.topics = [slice(*span) for span in pairwise([0, *ends])]
        self.design = np.column_stack([prior.features[self.pair], -prior.threshold_root[self.threshold]])
        self.shared_variances = np.square(list(SHARED.values()))
        self.own_variances = np.square(list(OWN.values()))
        self.precision, self.observed = np.full(len(self.pair), 0.01), np.zeros(len(self.pair))
        kernels = [self._build_site_kernels(topic) for topic in range(len(prior.topics))]
        for sweep in range(_SWEEPS if len(self.pair) else 0):
            self._solve(kernels)
            weights = np.concatenate([inverse @ self.observed[t] for inverse, t in self._by_topic()])
            weights -= self._whitened @ self.mean
            explained = self._whitened @ self.covariance
            self._match_moments(weights, explained)
            if sweep >= _SWEEPS_BEFORE_LEARNING:
                self._revise_variances(kernels, weights, explained)
        self._solve(kernels)

    @property
    def kernel_weights(self) -> Floats:
        """The variance of each of `Prior.kernels`."""
        return np.append(self.own_variances[:-1], NOISE**2)

    def _by_topic(self) -> "zip[tuple[Floats, slice]]":
        return zip(self.inverses, self.topics, strict=True)

    def _build_site_kernels(self, topic: int) -> Floats:
        """The kernels between a topic's sites: those of `Prior.kernels`, then that of the thresholds."""
        sites = self.topics[topic]
        pairs = self.pair[sites] - self.prior.topics[topic].start
        root = self.prior.threshold_root[self.threshold[sites]]
        return np.concatenate([self.prior.kernels(topic, pairs, pairs), [root @ root.T]])

    def _solve(self, kernels: list[Floats]) -> None:
        """The exact posterior, were the sites Gaussian observations."""
        variances = np.append(self.kernel_weights, self.own_variances[-1])
        self.inverses = [
            np.linalg.inv(np.einsum("k,kij->ij", variances, kernel) + np.diag(1 / self.precision[sites]))
            for kernel, sites in zip(kernels, self.topics, strict=True)
        ]
        self._whitened = np.vstack([inverse @ self.design[sites] for inverse, sites in self._by_topic()])
        prior_precision = np.diag(1 / self.shared_variances[self.prior.groups])
        self.covariance = np.linalg.inv(prior_precision + self.design.T @ self._whitened)
        self.mean = self.covariance @ (self._whitened.T @ self.observed)

    def _match_moments(self, weights: Floats, explained: Floats) -> None:
        """Update every site at once from its cavity (Rasmussen and Williams, 2006, equations 3.58 and 5.12)."""
        diagonal = np.concatenate([inverse.diagonal() for inverse in self.inverses])
        diagonal -= (explained * self._whitened).sum(axis=1)
        cavity_variance = np.maximum(1 / diagonal - 1 / self.precision, 1e-6)
        cavity_mean = self.observed - weights / diagonal
        sd = np.sqrt(cavity_variance + _THRESHOLD_NOISE**2)
        z = self.side * (cavity_mean + self.prior.mean[self.pair] - self.prior.thresholds[self.threshold]) / sd
        hazard = np.exp(-(z**2) / 2 - log_ndtr(z)) / np.sqrt(2 * np.pi)
        curvature = hazard * (z + hazard) / sd**2
        precision = np.maximum(curvature / (1 - curvature * cavity_variance), 1e-5)
        natural_mean = precision * cavity_mean + self.side * hazard / sd * (1 + precision * cavity_variance)
        natural_mean = _DAMPING * natural_mean + (1 - _DAMPING) * self.precision * self.observed
        self.precision = _DAMPING * precision + (1 - _DAMPING) * self.precision
        self.observed = natural_mean / self.precision

    def _revise_variances(self, kernels: list[Floats], weights: Floats, explained: Floats) -> None:
        """MacKay's (1992) update: a group's squared effects over the number of them that the data determine."""
        fit, trace = np.zeros((2, len(OWN) + 1))
        for kernel, (inverse, sites) in zip(kernels, self._by_topic(), strict=True):
            fit += kernel @ weights[sites] @ weights[sites]
            trace += np.einsum("kij,ij->k", kernel, inverse - explained[sites] @ self._whitened[sites].T)
        fit, trace = np.delete([fit, trace], -2, axis=1)  # The noise is not revised.
        self.own_variances = _shrink(fit * self.own_variances**2, trace * self.own_variances, OWN)
        groups = self.prior.groups
        determined = 1 - self.covariance.diagonal() / self.shared_variances[groups]
        members = np.eye(len(SHARED))[groups]
        self.shared_variances = _shrink(self.mean**2 @ members, determined @ members, SHARED)

    def draw(self, rng: np.random.Generator, draws: int, joint: int) -> Iterator[Places]:
        """Posterior samples of every pair's grade, topic by topic. A labelled pair has its label in all of them.

        A draw from the prior is moved by as much as it misses the observations (Matheron's rule; Wilson et al., 2020).
        A topic's labelled pairs and its `joint` most prominent ones are drawn jointly. Given those, the rest are taken
        to be independent, which leaves each pair's own distribution as it is.
        """

        def draw_normal(rows: int) -> Singles:
            """Standard normal draws in antithetic pairs, which cost half as much and give steadier means."""
            half = rng.standard_normal((rows, draws // 2), np.float32)
            return np.hstack([half, -half])

        prior = self.prior
        root = self.prior.threshold_root
        shared = self.mean[:, None] + np.linalg.cholesky(self.covariance) @ draw_normal(len(self.mean))
        coefficients = shared[: -len(root)].astype(np.float32)
        shared_thresholds = prior.thresholds[:, None] + root @ shared[-len(root) :]
        topic_root = root * np.sqrt(self.own_variances[-1])
        for topic_index, (topic, sites) in enumerate(zip(prior.topics, self.topics, strict=True)):
            human_grades = self.places[topic]
            site_pairs = self.pair[sites] - topic.start
            site_thresholds = self.threshold[sites]
            is_joint = human_grades >= 0
            drawn = np.repeat(human_grades[:, None].astype(np.int8), draws, axis=1)
            if not is_joint.all():
                is_joint[np.argsort(-prior.prominence[topic], kind="stable")[:joint]] = True
                latent, covariance = self._draw_from_prior(topic_index, is_joint, draw_normal)
                thresholds = topic_root @ draw_normal(len(root))
                noise = draw_normal(len(site_pairs)) / np.sqrt(self.precision[sites, None])
                at_sites = self.design[sites] @ shared + latent[site_pairs] - thresholds[site_thresholds] + noise
                update = self.inverses[topic_index] @ (self.observed[sites, None] - at_sites)
                latent += covariance[:, is_joint.cumsum()[site_pairs] - 1] @ update.astype(np.float32)
                latent += prior.features[topic] @ coefficients + prior.mean[topic, None].astype(np.float32)
                thresholds += shared_thresholds - topic_root @ topic_root[site_thresholds].T @ update
                drawn[human_grades < 0] = (latent[human_grades < 0] > thresholds[:, None].astype(np.float32)).sum(
                    0, np.int8
                )
            yield drawn

    def _draw_from_prior(
        self, topic: int, is_joint: Bools, draw_normal: Callable[[int], Singles]
    ) -> tuple[Singles, Singles]:
        """Draws of a topic's own process, and the covariance of all its pairs with those that are drawn jointly."""
        joint = np.flatnonzero(is_joint)
        rest = np.flatnonzero(~is_joint)
        weights = self.kernel_weights.astype(np.float32)
        covariance = np.tensordot(weights, self.prior.kernels(topic, np.arange(len(is_joint)), joint), 1)
        factor = cholesky(covariance[joint], lower=True, check_finite=False)
        standard = draw_normal(len(joint))
        loadings = solve_triangular(factor, covariance[rest].T, lower=True, check_finite=False).T
        unexplained = weights @ self.prior.variances(topic, rest) - (loadings**2).sum(axis=1)
        latent = np.empty((len(is_joint), standard.shape[1]), np.float32)
        latent[joint] = factor @ standard
        latent[rest] = loadings @ standard + np.sqrt(unexplained.clip(0))[:, None] * draw_normal(len(rest))
        return latent, covariance


def _shrink(squares: Floats, determined: Floats, initial_sds: dict[str, float]) -> Floats:
    return (squares + _PRIOR_WEIGHT * np.square(list(initial_sds.values()))) / (determined + _PRIOR_WEIGHT)
