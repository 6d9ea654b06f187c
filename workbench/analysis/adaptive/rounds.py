"""A study holds all that human labels do not change. A round is the model fitted to the labels so far."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from workbench.analysis.adaptive.aims import Aim
from workbench.analysis.adaptive.candidates import Candidates, Singles
from workbench.analysis.adaptive.choosing import TopicChoice, choose_pairs, contrasts
from workbench.analysis.adaptive.draws import DRAWS, Levels, draw_levels
from workbench.analysis.adaptive.judges import Judges
from workbench.analysis.adaptive.posterior import Posterior
from workbench.analysis.adaptive.prior import Prior
from workbench.analysis.adaptive.scoring import Scorer, adaptive_measure, counted
from workbench.analysis.adaptive.standings import Standings
from workbench.analysis.adaptive.texts import Texts
from workbench.analysis.correction.pool import gains
from workbench.frames import PAIR, PASSAGES, conform
from workbench.messages import count, note
from workbench.resampling import Bools, Floats, Ints


class Study:
    def __init__(
        self, runs: pl.DataFrame, judges: Judges, measure: str, passages: pl.DataFrame | None, aim: Aim
    ) -> None:
        self.judges, self.measure, self.aim = judges, adaptive_measure(measure), aim
        self.candidates = candidates = Candidates.of(runs, judges.llm, judges.labelled(), self.measure.cutoff)
        aim.check(candidates.systems)
        texts = pl.DataFrame(schema=PASSAGES) if passages is None else conform(passages, PASSAGES, "passages")
        self.texts, counts = Texts.of(candidates, texts), counted(candidates, self.measure)
        self.has_text = candidates.pairs["doc_id"].is_in(texts.drop_nulls("passage")["doc_id"].implode()).to_numpy()
        if texts.height and np.isnan(self.texts.lengths).all():
            note("None of the passages is among the pairs to judge, so no text is used.")
        self.prior = Prior.of(candidates, judges.positions(candidates), self.texts, counts, len(judges.scale))
        self.scorer = Scorer(candidates, self.measure, gains(judges.scale, self.measure, judges.relevant_from))

        llm = candidates.column(judges.llm)
        if bare := int((np.isnan(llm) & np.isnan(candidates.column(judges.human)) & counts.any(axis=1)).sum()):
            note(
                f"Predicting the grades of {count(bare, 'retrieved pair')} that neither the LLM nor a person labelled."
            )
        self.llm_values = self.values(llm, judges.llm_relevant_from)
        # The LLM's word on a system counts as far as it graded the system's top documents.
        weight = counts / candidates.ranks
        graded = ~np.isnan(llm) @ weight / np.maximum(weight.sum(axis=0), 1e-9)
        rounded = self.llm_values.round(12)
        self._llm_lead = np.sign(rounded[:, None] - rounded) * np.outer(graded, graded)

    def values(self, grades: Floats, relevant_from: float) -> Floats:
        """Each system's mean score under these grades of the candidates. NaN is not relevant."""
        scores = []
        for number, topic in enumerate(self.candidates.topics):
            scale, levels = np.unique(np.nan_to_num(grades[topic]), return_inverse=True)
            scorer = Scorer(self.candidates, self.measure, gains(scale, self.measure, relevant_from))
            scores.append(scorer(number, levels[:, None])[:, 0])
        return np.mean(scores, axis=0)

    def fit(self, human: pl.DataFrame, *, seed: int, confidence: float = 0.95) -> "Round":
        """The round after these labels, which must be on the study's scale."""
        grades = self.candidates.column(human)
        labels = np.where(np.isnan(grades), -1, np.searchsorted(self.judges.scale, grades))
        # The matrices are small, so further threads only get in each other's way.
        with threadpool_limits(1, "blas"):
            levels = list(draw_levels(Posterior(self.prior, labels), np.random.default_rng(seed)))
            total, by_topic = np.zeros((len(self.candidates.systems), DRAWS)), []
            for topic, drawn in enumerate(levels):
                scores = self.scorer(topic, drawn)
                total += scores
                by_topic.append((scores - scores.mean(axis=1, keepdims=True)).astype(np.float32))
        scores, per_topic = total / len(levels), (labels >= 0).sum() / len(levels)
        standings = Standings.of(
            self.candidates.systems, str(self.measure), scores, self._llm_lead, per_topic, confidence
        )
        return Round(self, labels, standings, scores, levels, by_topic)


@dataclass(frozen=True)
class Round:
    study: Study
    labels: Ints
    """Each candidate's place on the scale, and -1 for no human label."""
    standings: Standings
    scores: Floats
    """Systems by draws."""
    _levels: Sequence[Levels]
    _by_topic: Sequence[Singles]

    @property
    def comparisons(self) -> Bools:
        return self.study.aim.comparisons(self.standings)

    def tally(self) -> tuple[int, int]:
        """How many of the comparisons are open, and how many there are."""
        return int((self.comparisons & ~self.standings.decided).sum()) // 2, int(self.comparisons.sum()) // 2

    def next_pairs(self, budget: int, among: Bools | None = None) -> pl.DataFrame:
        """Up to `budget` pairs with no human label, the most useful first."""
        study, topics = self.study, self.study.candidates.topics
        available = self.labels < 0 if among is None else among & (self.labels < 0)
        with threadpool_limits(1, "blas"):
            weights = contrasts(self.scores, self.comparisons)
            choices = [
                TopicChoice(levels, study.scorer.gains, weights @ scores, available[topic])
                for levels, scores, topic in zip(self._levels, self._by_topic, topics, strict=True)
            ]
            return study.candidates.pairs[choose_pairs(choices, topics, budget)].select(PAIR)
