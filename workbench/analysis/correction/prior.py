"""What is believed of the person's grades before any is seen.

A pair has a latent relevance, and its grade is the number of thresholds that this exceeds: an ordinal probit model with
a Gaussian process prior (Chu and Ghahramani, 2005). The latent value is a mean, plus a linear model that all topics
share, plus a process of the topic's own. Each topic has its own thresholds too. On the latent scale, a grade of 0-3 is
about 1 wide.

The model's form and every number in this module are the same for all collections. The numbers are round ones, chosen
among a few alternatives in replays of TREC DL 2019 and 2021 (`benchmarks/adaptive_replay.py`), and were not fitted.
"""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from workbench.analysis.correction.inputs import Judges, on_unit_scale
from workbench.analysis.correction.pool import Pool, Singles
from workbench.resampling import Bools, Floats, Ints

# The mean follows the LLM's grade, a little short of the whole scale. It is higher for a pair that many runs rank high,
# and for a passage that is like the topic's others (the cluster hypothesis).
_SCALE_WIDTH, _LLM_WIDTH, _PROMINENCE_EFFECT, _CENTRALITY_EFFECT = 3.3, 3.0, 0.4, 0.2
# The weight of the further LLMs' mean grade, where it is blended with the main LLM's.
_OTHER_LLMS_WEIGHT = 1 / 3

# Standard deviations to start from. The human labels revise them.
SHARED = {
    "shift": 0.7,
    "llm_slope": 0.2,
    "llm_grade": 0.25,
    "no_llm_grade": 1.5,
    "no_llm_grade_by_run": 1.5,
    "other_llms": 0.25,
    "ranks": 0.25,
    "runs": 0.2,
    "topic_mean": 0.2,
    "texts": 0.1,
    "thresholds": 0.3,
}
OWN = {
    "shift": 0.5,
    "llm_slope": 0.3,
    "llm_grade": 0.2,
    "ranks": 0.15,
    "similar_runs": 0.4,
    "same_runs": 0.4,
    "similar_text": 0.7,
    "same_text": 0.4,
    "thresholds": 0.7,
}
# The standard deviation of the residual noise. It is not revised, since it sets the unit of the latent scale.
NOISE = 0.4

# Chinese and Japanese have no spaces, so each of their ideographs is a word.
_WORD = r"\p{Han}|[\w&&\P{Han}]+"
# Only this many characters of a text are read, which bounds the cost of long documents.
_MAX_CHARACTERS = 2000


class Texts:
    """How alike the passages of a topic are: the cosines of their TF-IDF vectors, by the topic's own frequencies.

    `lengths` has each pair's number of words, or NaN if it has no text.
    """

    def __init__(self, pool: Pool, passages: pl.DataFrame) -> None:
        words = (
            pool.pairs.with_columns(pair=pl.row_index(), topic=pl.col("query_id").rle_id())
            .join(passages.unique("doc_id", keep="first"), on="doc_id")
            .select(
                "pair",
                "topic",
                word=pl.col("passage").str.head(_MAX_CHARACTERS).str.to_lowercase().str.extract_all(_WORD),
            )
            .explode("word")
            .drop_nulls()
        )
        rows = words["pair"].to_numpy()
        size = pool.pairs.height
        # Within a topic, a word's number must be its column. Numbering (topic, word) keeps each topic's together.
        keys = (words["topic"].to_numpy().astype(np.uint64) << 40) | (words["word"].hash().to_numpy() >> 24)
        columns = pl.Series(keys).rank("dense").to_numpy()
        counts = csr_array((np.ones(len(rows), np.float32), (rows, columns)), (size, columns.max(initial=0) + 1))
        lengths = np.bincount(rows, minlength=size)
        self.lengths = np.where(lengths, lengths, np.nan)
        self._vectors = [_tf_idf(counts[topic]) for topic in pool.topics]

    def cosines(self, topic: int, rows: Ints, columns: Ints) -> Singles | int:
        vectors = self._vectors[topic]
        return vectors.nnz and vectors[rows] @ vectors[columns].toarray(order="F").T

    def sum_by_likeness(self, topic: int, values: Floats) -> Floats:
        """For each pair of a topic, the sum over the others of each column of `values` times their cosine with it."""
        vectors = self._vectors[topic]
        return vectors @ (vectors.T @ values) - values * vectors.power(2).sum(axis=1)[:, None]


def _tf_idf(counts: csr_array) -> csr_array:
    """Unit vectors. A word that only one passage has adds to no cosine between two, and is left out."""
    size = counts.shape[0]
    columns = counts.indices - (counts.indices.min() if counts.nnz else 0)
    frequency = np.bincount(columns, minlength=1)
    weights = (1 + np.log(counts.data)) * np.log((1 + size) / frequency[columns])
    rows = np.repeat(np.arange(size), np.diff(counts.indptr))
    weights /= np.sqrt(np.bincount(rows, weights**2, size))[rows]
    vectors = csr_array((weights.astype(np.float32), columns, counts.indptr), (size, len(frequency)))
    return vectors[:, np.flatnonzero(frequency > 1)]


class Prior:
    """The parts of the prior that `Posterior` reads.

    mean            each pair's latent value, before any label
    features        pairs by the shared model's features
    groups          for each feature, and then each threshold, its group's place in `SHARED`
    thresholds      where one grade ends and the next begins
    threshold_root  the Cholesky factor of the thresholds' correlation, under which near ones move together
    prominence      how highly the runs rank each pair
    """

    def __init__(self, pool: Pool, judges: Judges, texts: Texts) -> None:
        counted = pool.counted
        topics = pool.topics
        llms = _llm_grades(pool, judges)
        is_counted = counted.sum(axis=1) > 0
        discount = 1 / np.log2(pool.ranks + 1)
        prominence = discount.mean(axis=1, dtype=float)
        # High if the runs that score well under the LLM's labels rank the pair higher than the other runs do.
        endorsement = discount @ _standardise(np.nan_to_num(llms[0]) @ (discount * counted)).astype(np.float32)
        rank_features = _standardise(
            np.column_stack([np.sqrt(prominence), endorsement, prominence, discount.max(axis=1)]), is_counted
        )
        llm_grade, ungraded = _fill_gaps(llms, rank_features)
        other_llm_offsets = [np.nan_to_num(other - llm_grade) for other in llms[1:]]
        text_features = _standardise(_text_features(texts, topics, llm_grade), is_counted)
        run_profile = discount / np.maximum(np.linalg.norm(discount, axis=1, keepdims=True), 1e-9)
        by_run = discount - discount[is_counted].mean(axis=0)
        topic_mean = np.concatenate([np.full(t.stop - t.start, _mean(llm_grade[t], is_counted[t])) for t in topics])
        blocks = {
            # A pair that counts in no score came into the pool in another way, so the others say little of its level.
            "shift": np.column_stack([np.ones(len(llm_grade)), ~is_counted]),
            "llm_slope": 3 * (llm_grade - 0.5),
            "llm_grade": np.eye(4)[np.round(3 * llm_grade).astype(int)],
            "no_llm_grade": ungraded,
            # What a run finds outside the LLM's pool may be far better or worse than what other runs find there.
            "no_llm_grade_by_run": (run_profile * ungraded[:, None])[:, run_profile[ungraded].any(axis=0)],
            "other_llms": 3 * np.reshape(other_llm_offsets, (len(other_llm_offsets), len(llm_grade))).T,
            "ranks": rank_features,
            # One coefficient per run catches an LLM that favours some runs. Together they weigh as one feature does.
            "runs": by_run / (np.sqrt(by_run[is_counted].var(axis=0).sum()) or 1),
            "topic_mean": _standardise(topic_mean, is_counted),
            "texts": text_features,
        }
        widths = [block.size // len(llm_grade) for block in blocks.values()]
        blended_grade = llm_grade + _OTHER_LLMS_WEIGHT * sum(other_llm_offsets) / max(len(other_llm_offsets), 1)
        unit_thresholds = (np.arange(len(judges.scale) - 1) + 0.5) / (len(judges.scale) - 1)
        self.topics, self.prominence, self._profile, self._texts = topics, prominence, run_profile, texts
        self.mean = (
            _LLM_WIDTH * (blended_grade - 0.5)
            + _PROMINENCE_EFFECT * rank_features[:, 0]
            + _CENTRALITY_EFFECT * text_features[:, 0]
        )
        self.features = np.column_stack([block.astype(np.float32) for block in blocks.values()])
        self.groups = np.repeat(np.arange(len(SHARED)), [*widths, len(unit_thresholds)])
        self.thresholds = _SCALE_WIDTH * (unit_thresholds - 0.5)
        self.threshold_root = np.linalg.cholesky(np.exp(-3 * np.abs(unit_thresholds[:, None] - unit_thresholds)))
        self._position = np.column_stack([3 * (llm_grade - topic_mean), np.round(3 * llm_grade)])
        self._ranks = rank_features[:, :2] / np.sqrt(2)

    def kernels(self, topic: int, rows: Ints, columns: Ints) -> Singles:
        """The kernels of `OWN` but the last, and then the noise's, between pairs numbered within their topic."""
        a = rows + self.topics[topic].start
        b = columns + self.topics[topic].start
        slope_a, grade_a = self._position[a].T
        slope_b, grade_b = self._position[b].T
        same = rows[:, None] == columns
        run_similarity = np.maximum(self._profile[a] @ self._profile[b].T, same)
        text_similarity = np.maximum(self._texts.cosines(topic, rows, columns), same)
        kernels = [
            np.ones_like(run_similarity),
            np.outer(slope_a, slope_b),
            grade_a[:, None] == grade_b,
            self._ranks[a] @ self._ranks[b].T,
            run_similarity,
            np.exp(4 * (run_similarity - 1)),
            text_similarity,
            text_similarity * text_similarity * text_similarity,
            same,
        ]
        return np.array(kernels, np.float32)

    def variances(self, topic: int, rows: Ints) -> Floats:
        """The diagonals of `kernels`."""
        pairs = rows + self.topics[topic].start
        diagonals = np.ones((len(OWN), len(rows)))
        diagonals[1], diagonals[3] = self._position[pairs, 0] ** 2, (self._ranks[pairs] ** 2).sum(axis=1)
        return diagonals


def _llm_grades(pool: Pool, judges: Judges) -> list[Floats]:
    """Each LLM's grades from 0 to 1, the main one's first. Its expected grade, if it has one, is a further LLM."""
    llms = [judges.llm, *judges.predictors]
    if probabilities := [column.name for column in judges.llm.select(pl.col(r"^p_\d+$")) if column.count()]:
        expected = pl.sum_horizontal(pl.col(p) * int(p[2:]) for p in probabilities) / pl.sum_horizontal(probabilities)
        llms.append(judges.llm.with_columns(grade=expected))
    return [pool.column(on_unit_scale(labels)) for labels in llms]


def _fill_gaps(llms: list[Floats], rank_features: Floats) -> tuple[Floats, Bools]:
    """The main LLM's grade, else another's, else one predicted from the ranks; and where no LLM gave one."""
    llm_grade = llms[0]
    for other in llms[1:]:
        llm_grade = np.where(np.isnan(llm_grade), other, llm_grade)
    ungraded = np.isnan(llm_grade)
    design = np.column_stack([np.ones(len(rank_features)), rank_features])
    predicted = design @ np.linalg.lstsq(design[~ungraded], llm_grade[~ungraded])[0]
    return np.where(ungraded, predicted.clip(0, 1), llm_grade), ungraded


def _text_features(texts: Texts, topics: list[slice], llm_grade: Floats) -> Floats:
    """Each passage's similarity to the topic's others, how much higher the LLM grades similar ones, and its length."""
    centrality, neighbours = np.zeros((2, len(llm_grade)))
    has_text = ~np.isnan(texts.lengths)
    for topic_index, topic in enumerate(topics):
        grades = llm_grade[topic]
        similarity_sum, weighted_grade_sum = texts.sum_by_likeness(
            topic_index, np.column_stack([np.ones(len(grades)), grades])
        ).T
        centrality[topic] = similarity_sum / max(_mean(similarity_sum, has_text[topic]), 1e-3)
        neighbours[topic] = (weighted_grade_sum - similarity_sum * grades) / (similarity_sum + 0.1)
    features = np.column_stack([centrality, neighbours, np.log(texts.lengths + 5)])
    features[~has_text] = features[has_text].mean(axis=0) if has_text.any() else 0
    return features


def _mean(values: Floats, among: Bools) -> float:
    return float(values[among].mean() if among.any() else values.mean())


def _standardise(values: Floats, among: Bools | slice = slice(None)) -> Floats:
    """Columns with mean 0 and standard deviation 1 `among` some rows. A column that is constant there becomes 0."""
    sd = values[among].std(axis=0)
    return (values - values[among].mean(axis=0)) / np.where(sd > 1e-5, sd, np.inf)
