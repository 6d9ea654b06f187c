"""The model of a person's grades, and its fit to the labels so far."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from workbench.analysis.correction.choosing import TopicChoice, choose_pairs, weigh_contrasts
from workbench.analysis.correction.inputs import Comparisons, Judges, gains
from workbench.analysis.correction.pool import Pool
from workbench.analysis.correction.posterior import Places, Posterior
from workbench.analysis.correction.prior import Prior, Texts
from workbench.analysis.correction.standings import Standings
from workbench.analysis.measures.names import Measure
from workbench.frames import PASSAGES, conform
from workbench.messages import note
from workbench.reading.exchange import Runs
from workbench.resampling import Bools, Floats, Ints

# With this many draws, a probability near 0.975 has a standard error under 0.01.
_DRAWS = 500
# Below this rank, a pair with no label at all counts as not relevant. Modelling each would take minutes a round.
_MAX_UNLABELLED_RANK = 100
# Drawing pairs jointly takes cubic time. This is more than the depth-10 pool of any topic of TREC DL.
_MAX_JOINT_PAIRS = 300
# The usual number of folds. The mean of this many draws adds at most 1% to the variance of a prediction's error.
_FOLDS, _DRAWS_FOR_A_MEAN = 5, 100


class Model:
    """The parts of the model that human labels do not change.

    By default, the pool's `depth` is the measure's cut-off.
    """

    def __init__(
        self,
        runs: Runs,
        judges: Judges,
        measure: Measure,
        passages: pl.DataFrame | None = None,
        comparisons: Comparisons = Comparisons(),  # noqa: B008
        depth: int | None = None,
    ) -> None:
        self.judges = judges
        self.comparisons = comparisons
        self.gains = judges.gains(measure)
        self.depth = min(measure.cutoff or _MAX_UNLABELLED_RANK, _MAX_UNLABELLED_RANK) if depth is None else depth
        self.pool = pool = Pool(runs, judges, measure, self.depth)
        passage_texts = PASSAGES.to_frame() if passages is None else conform(passages, PASSAGES, "passages")
        self.texts = Texts(pool, passage_texts)
        self.has_text = ~np.isnan(self.texts.lengths)
        if passage_texts.height and not self.has_text.any():
            note("None of the passages is among the pairs to judge, so no text is used. Are the ids alike?")
        self.prior = Prior(pool, judges, self.texts)

        llm = pool.column(judges.llm)
        self.llm_values = pool.score_topics(gains(llm, measure, judges.llm_threshold)).mean(axis=1).round(12)
        # Trust the LLM's score of a system in proportion to the share of its top documents that the LLM graded.
        weight = pool.counted / pool.ranks
        graded_share = ~np.isnan(llm) @ weight / np.maximum(weight.sum(axis=0), 1e-9)
        self.llm_lead = np.sign(self.llm_values[:, None] - self.llm_values) * np.outer(graded_share, graded_share)

    def places(self, human: pl.DataFrame) -> Ints:
        """For each pair, its human grade's index on the scale, or -1 if it has none."""
        grades = self.pool.column(human)
        return np.where(np.isnan(grades), -1, np.searchsorted(self.judges.scale, grades))

    def draw(self, places: Ints, seed: int, draws: int, joint: int = _MAX_JOINT_PAIRS) -> list[Places]:
        """Posterior samples of every pair's grade, topic by topic, given the human labels."""
        # The matrices are small, so further threads only get in each other's way.
        with threadpool_limits(1, "blas"):
            return list(Posterior(self.prior, places).draw(np.random.default_rng(seed), draws, joint))

    def cross_validate(self, seed: int) -> tuple[Floats, Floats]:
        """Each pair's expected gain, predicted without its own label; and the error of that, or NaN if it has none."""
        places = self.places(self.judges.human)
        fold = np.arange(len(places)) % _FOLDS
        predicted = np.empty(len(places))
        for held_out in fold == np.arange(_FOLDS)[:, None]:
            drawn = np.vstack(self.draw(np.where(held_out, -1, places), seed, _DRAWS_FOR_A_MEAN, joint=1))
            predicted[held_out] = self.gains[drawn[held_out]].mean(axis=1)
        return predicted, np.where(places < 0, np.nan, self.gains[places] - predicted)

    def fit(self, human: pl.DataFrame, seed: int, confidence: float = 0.95) -> "Fit":
        return Fit(self, self.places(human), seed, confidence)


class Fit:
    """The leaderboard after some human labels. `wanted` and `open` are comparisons, as systems by systems."""

    def __init__(self, model: Model, places: Ints, seed: int, confidence: float) -> None:
        self.model = model
        self.is_labelled = places >= 0
        pool = model.pool
        self._drawn = model.draw(places, seed, _DRAWS)
        self._by_topic = np.array([pool.score(topic, model.gains[drawn]) for topic, drawn in self._topics()])
        self.scores = self._by_topic.mean(axis=0)
        per_topic = self.is_labelled.sum() / len(pool.topics)
        self.standings = Standings(pool.systems, str(pool.measure), self.scores, model.llm_lead, per_topic, confidence)
        self.wanted = model.comparisons.among(pool.systems, self.standings.rank)
        self.open = self.wanted & ~self.standings.decided

    def count_open(self) -> int:
        return int(self.open.sum()) // 2

    def _topics(self) -> Iterator[tuple[slice, Places]]:
        return zip(self.model.pool.topics, self._drawn, strict=True)

    def next_pairs(self, budget: int, among: Bools | bool = True) -> pl.DataFrame:
        """Up to `budget` pairs with no human label, the most useful first."""
        pool = self.model.pool
        available = among & ~self.is_labelled
        if not (budget and available.any()):
            return pool.pairs.clear()
        with threadpool_limits(1, "blas"):
            weights = weigh_contrasts(self.scores, self.wanted)
            choices = [
                TopicChoice(drawn, self.model.gains, weights @ scores, available[topic])
                for (topic, drawn), scores in zip(self._topics(), self._by_topic, strict=True)
            ]
            return pool.pairs[choose_pairs(choices, pool.topics, budget)]
