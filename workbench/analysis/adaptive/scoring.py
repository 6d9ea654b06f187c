"""Scoring every run on many sets of grades at once. The tests hold this to `wb.evaluate`."""

from dataclasses import dataclass

import numpy as np

from workbench.analysis.adaptive.candidates import Candidates
from workbench.analysis.adaptive.draws import Levels, gains_of
from workbench.analysis.measures.names import Measure
from workbench.messages import InputError
from workbench.resampling import Bools, Floats


def adaptive_measure(name: str | Measure) -> Measure:
    measure = Measure.parse(name)
    if measure.name not in ("nDCG", "DCG", "P", "RBP", "AP", "RR") or dict(measure.options).get("graded"):
        raise InputError(f"{measure} cannot be judged adaptively. nDCG, DCG, P, binary RBP, AP and RR can.")
    return measure


def counted(candidates: Candidates, measure: Measure) -> Bools:
    """Pairs by systems: where a pair counts in a system's score."""
    return np.isfinite(candidates.ranks) if measure.cutoff is None else candidates.ranks <= measure.cutoff


@dataclass(frozen=True)
class Scorer:
    candidates: Candidates
    measure: Measure
    gains: Floats
    """Of each grade on the scale, rising. For a binary measure, 1 if it is relevant."""

    def __call__(self, topic: int, levels: Levels) -> Floats:
        """Systems by draws: the scores on one topic."""
        ranks = self.candidates.ranks[self.candidates.topics[topic]].astype(float)
        ranks[ranks > (self.measure.cutoff or np.inf)] = np.inf
        if self.measure.name in ("AP", "RR"):
            relevant = levels >= np.searchsorted(self.gains, 1)
            scores = np.array([self._walk(own, relevant) for own in ranks.T])
            return scores / np.maximum(relevant.sum(axis=0), 1) if self.measure.name == "AP" else scores
        counts = np.isfinite(ranks).any(axis=1)
        scores = self._weights(topic, ranks[counts]).T @ gains_of(levels[counts], self.gains)
        return scores / np.maximum(self._ideal(levels), 1e-300) if self.measure.name == "nDCG" else scores

    def _weights(self, topic: int, ranks: Floats) -> Floats:
        if self.measure.name == "P":
            return np.isfinite(ranks) / (self.measure.cutoff or np.maximum(self.candidates.retrieved[topic], 1))
        if self.measure.name == "RBP":
            p = dict(self.measure.options).get("p", 0.8)
            return (1 - p) * p ** (ranks - 1)
        return 1 / np.log2(ranks + 1)

    def _ideal(self, levels: Levels) -> Floats:
        """The best ranking gains each step of the scale at as many top ranks as there are pairs that reach it."""
        depth = min(self.measure.cutoff or len(levels), len(levels))
        summed_discounts = np.append(0, np.cumsum(1 / np.log2(np.arange(depth) + 2)))
        ideal = np.zeros(levels.shape[1])
        for level, step in enumerate(np.diff(self.gains, prepend=0)):
            if step:
                ideal += step * summed_discounts[(levels >= level).sum(axis=0, dtype=np.int32).clip(max=depth)]
        return ideal

    def _walk(self, ranks: Floats, relevant: Bools) -> Floats:
        """Down one ranking: the reciprocal rank, or the sum of the precisions at the relevant documents."""
        order = np.flatnonzero(np.isfinite(ranks))
        order = order[np.argsort(ranks[order])]
        hits = relevant[order]
        so_far = np.cumsum(hits, axis=0, dtype=np.int32) * hits
        return (1 / ranks[order]) @ (so_far if self.measure.name == "AP" else so_far == 1)
