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

# Pairs by draws: each grade's place on the scale.
Places = NDArray[np.int8]

# The numbers here are round ones, found by trial on TREC DL. The tests hold the fit to rejection sampling.
_SWEEPS, _DAMPING = 7, 0.7
# The sites' means must settle before they can tell of the variances.
_SWEEPS_BEFORE_LEARNING = 2
# Each starting variance counts for as much as so many well-determined parameters.
_PRIOR_WEIGHT = 6
# Blurring the thresholds a little keeps EP stable.
_BLUR = 0.2


class Posterior:
    """`places` has each pair's place on the scale, or -1 for no label.

    The sites are in the order of the pairs, and `topics` has each topic's. A site has a `pair`, a `threshold`, and the
    `side` of that on which the latent value is: 1 for above, and -1 for below. It is `observed` with some `precision`.
    The shared coefficients have a `mean` and a `covariance`.
    """

    def __init__(self, prior: Prior, places: Ints) -> None:
        self.prior = prior
        self.places = places
        around = np.column_stack([places - 1, places])
        self.pair, upper = np.nonzero((around >= 0) & (around < len(prior.thresholds)))
        self.threshold = around[self.pair, upper]
        self.side = 1 - 2 * upper
        ends = np.searchsorted(self.pair, [topic.stop for topic in prior.topics])
        self.topics = [slice(*span) for span in pairwise([0, *ends])]
        self.design = np.column_stack([prior.features[self.pair], -prior.threshold_root[self.threshold]])
        self.shared_variances = np.square(list(SHARED.values()))
        self.own_variances = np.square(list(OWN.values()))
        self.precision, self.observed = np.full(len(self.pair), 0.01), np.zeros(len(self.pair))
        kernels = [self._site_kernels(topic) for topic in range(len(prior.topics))]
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

    def _site_kernels(self, topic: int) -> Floats:
        """Those of `Prior.kernels`, then the thresholds'."""
        own = self.topics[topic]
        pairs = self.pair[own] - self.prior.topics[topic].start
        root = self.prior.threshold_root[self.threshold[own]]
        return np.concatenate([self.prior.kernels(topic, pairs, pairs), [root @ root.T]])

    def _solve(self, kernels: list[Floats]) -> None:
        """The exact posterior, were the sites Gaussian observations."""
        variances = np.append(self.kernel_weights, self.own_variances[-1])
        self.inverses = [
            np.linalg.inv(np.einsum("k,kij->ij", variances, kernel) + np.diag(1 / self.precision[own]))
            for kernel, own in zip(kernels, self.topics, strict=True)
        ]
        self._whitened = np.vstack([inverse @ self.design[own] for inverse, own in self._by_topic()])
        prior_precision = np.diag(1 / self.shared_variances[self.prior.groups])
        self.covariance = np.linalg.inv(prior_precision + self.design.T @ self._whitened)
        self.mean = self.covariance @ (self._whitened.T @ self.observed)

    def _match_moments(self, weights: Floats, explained: Floats) -> None:
        """Update every site at once from its cavity (Rasmussen and Williams, 2006, equations 3.58 and 5.12)."""
        diagonal = np.concatenate([inverse.diagonal() for inverse in self.inverses])
        diagonal -= (explained * self._whitened).sum(axis=1)
        cavity_variance = np.maximum(1 / diagonal - 1 / self.precision, 1e-6)
        cavity_mean = self.observed - weights / diagonal
        spread = np.sqrt(cavity_variance + _BLUR**2)
        z = self.side * (cavity_mean + self.prior.mean[self.pair] - self.prior.thresholds[self.threshold]) / spread
        hazard = np.exp(-(z**2) / 2 - log_ndtr(z)) / np.sqrt(2 * np.pi)
        curvature = hazard * (z + hazard) / spread**2
        precision = np.maximum(curvature / (1 - curvature * cavity_variance), 1e-5)
        natural_mean = precision * cavity_mean + self.side * hazard / spread * (1 + precision * cavity_variance)
        natural_mean = _DAMPING * natural_mean + (1 - _DAMPING) * self.precision * self.observed
        self.precision = _DAMPING * precision + (1 - _DAMPING) * self.precision
        self.observed = natural_mean / self.precision

    def _revise_variances(self, kernels: list[Floats], weights: Floats, explained: Floats) -> None:
        """MacKay's (1992) update: a group's squared effects over the number of them that the data determine."""
        fit, trace = np.zeros((2, len(OWN) + 1))
        for kernel, (inverse, own) in zip(kernels, self._by_topic(), strict=True):
            fit += kernel @ weights[own] @ weights[own]
            trace += np.einsum("kij,ij->k", kernel, inverse - explained[own] @ self._whitened[own].T)
        fit, trace = np.delete([fit, trace], -2, axis=1)  # The noise is not revised.
        self.own_variances = _shrink(fit * self.own_variances**2, trace * self.own_variances, OWN)
        groups = self.prior.groups
        determined = 1 - self.covariance.diagonal() / self.shared_variances[groups]
        members = np.eye(len(SHARED))[groups]
        self.shared_variances = _shrink(self.mean**2 @ members, determined @ members, SHARED)

    def draw(self, rng: np.random.Generator, draws: int, joint: int) -> Iterator[Places]:
        """Whole sets of grades, topic by topic. A labelled pair has its label in all of them.

        A draw from the prior is moved by as much as it misses the observations (Matheron's rule; Wilson et al., 2020).
        A topic's labelled pairs and its `joint` most prominent ones are drawn jointly. Given those, the rest are taken
        to be independent, which leaves each pair's own distribution as it is.
        """

        def normal(rows: int) -> Singles:
            """Standard normal draws in mirrored pairs, which cost half as much and give steadier means."""
            half = rng.standard_normal((rows, draws // 2), np.float32)
            return np.hstack([half, -half])

        prior = self.prior
        root = self.prior.threshold_root
        shared = self.mean[:, None] + np.linalg.cholesky(self.covariance) @ normal(len(self.mean))
        coefficients = shared[: -len(root)].astype(np.float32)
        shared_thresholds = prior.thresholds[:, None] + root @ shared[-len(root) :]
        own_root = root * np.sqrt(self.own_variances[-1])
        for number, (topic, own) in enumerate(zip(prior.topics, self.topics, strict=True)):
            given = self.places[topic]
            at = self.pair[own] - topic.start
            step = self.threshold[own]
            is_joint = given >= 0
            drawn = np.repeat(given[:, None].astype(np.int8), draws, axis=1)
            if not is_joint.all():
                is_joint[np.argsort(-prior.prominence[topic], kind="stable")[:joint]] = True
                latent, covariance = self._draw_from_prior(number, is_joint, normal)
                thresholds = own_root @ normal(len(root))
                noise = normal(len(at)) / np.sqrt(self.precision[own, None])
                at_sites = self.design[own] @ shared + latent[at] - thresholds[step] + noise
                pull = self.inverses[number] @ (self.observed[own, None] - at_sites)
                latent += covariance[:, is_joint.cumsum()[at] - 1] @ pull.astype(np.float32)
                latent += prior.features[topic] @ coefficients + prior.mean[topic, None].astype(np.float32)
                thresholds += shared_thresholds - own_root @ own_root[step].T @ pull
                drawn[given < 0] = (latent[given < 0] > thresholds[:, None].astype(np.float32)).sum(0, np.int8)
            yield drawn

    def _draw_from_prior(
        self, topic: int, is_joint: Bools, normal: Callable[[int], Singles]
    ) -> tuple[Singles, Singles]:
        """Draws of a topic's own process, and the covariance of all its pairs with those that are drawn jointly."""
        joint = np.flatnonzero(is_joint)
        rest = np.flatnonzero(~is_joint)
        weights = self.kernel_weights.astype(np.float32)
        covariance = np.tensordot(weights, self.prior.kernels(topic, np.arange(len(is_joint)), joint), 1)
        factor = cholesky(covariance[joint], lower=True, check_finite=False)
        standard = normal(len(joint))
        loadings = solve_triangular(factor, covariance[rest].T, lower=True, check_finite=False).T
        unexplained = weights @ self.prior.variances(topic, rest) - (loadings**2).sum(axis=1)
        latent = np.empty((len(is_joint), standard.shape[1]), np.float32)
        latent[joint] = factor @ standard
        latent[rest] = loadings @ standard + np.sqrt(unexplained.clip(0))[:, None] * normal(len(rest))
        return latent, covariance


def _shrink(squares: Floats, determined: Floats, start: dict[str, float]) -> Floats:
    return (squares + _PRIOR_WEIGHT * np.square(list(start.values()))) / (determined + _PRIOR_WEIGHT)
