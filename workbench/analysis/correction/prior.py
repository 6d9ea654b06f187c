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
_SCALE_WIDTH, _LLM_WIDTH, _POPULAR, _CENTRAL = 3.3, 3.0, 0.4, 0.2
# The share of the way that further LLMs, together, move the first one's grade.
_SECOND_OPINION = 1 / 3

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
# What nothing explains. It is not revised, since it sets the unit of the latent scale.
NOISE = 0.4

# Chinese and Japanese have no spaces, so each of their ideographs is a word.
_WORD = r"\p{Han}|[\w&&\P{Han}]+"
# Only so many characters of a text are read, which bounds the cost of long documents.
_LONGEST = 2000


class Texts:
    """How alike the passages of a topic are: the cosines of their TF-IDF vectors, by the topic's own frequencies.

    `lengths` has each pair's number of words, or NaN if it has no text.
    """

    def __init__(self, pool: Pool, passages: pl.DataFrame) -> None:
        words = (
            pool.pairs.with_columns(pair=pl.row_index(), topic=pl.col("query_id").rle_id())
            .join(passages.unique("doc_id", keep="first"), on="doc_id")
            .select(
                "pair", "topic", word=pl.col("passage").str.head(_LONGEST).str.to_lowercase().str.extract_all(_WORD)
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
        counts = counted.sum(axis=1) > 0
        discount = 1 / np.log2(pool.ranks + 1)
        prominence = discount.mean(axis=1, dtype=float)
        # High where the runs that the LLM likes rank the pair above those that it does not.
        endorsed = discount @ _standardise(np.nan_to_num(llms[0]) @ (discount * counted)).astype(np.float32)
        ranks = _standardise(np.column_stack([np.sqrt(prominence), endorsed, prominence, discount.max(axis=1)]), counts)
        position, ungraded = _fill_gaps(llms, ranks)
        others = [np.nan_to_num(other - position) for other in llms[1:]]
        from_texts = _standardise(_text_features(texts, topics, position), counts)
        profile = discount / np.maximum(np.linalg.norm(discount, axis=1, keepdims=True), 1e-9)
        by_run = discount - discount[counts].mean(axis=0)
        topic_mean = np.concatenate([np.full(t.stop - t.start, _mean(position[t], counts[t])) for t in topics])
        blocks = {
            # A pair that counts in no score came into the pool in another way, so the others say little of its level.
            "shift": np.column_stack([np.ones(len(position)), ~counts]),
            "llm_slope": 3 * (position - 0.5),
            "llm_grade": np.eye(4)[np.round(3 * position).astype(int)],
            "no_llm_grade": ungraded,
            # What a run finds outside the LLM's pool may be far better or worse than what other runs find there.
            "no_llm_grade_by_run": (profile * ungraded[:, None])[:, profile[ungraded].any(axis=0)],
            "other_llms": 3 * np.reshape(others, (len(others), len(position))).T,
            "ranks": ranks,
            # One coefficient per run catches an LLM that flatters some. Together they weigh as one feature does.
            "runs": by_run / (np.sqrt(by_run[counts].var(axis=0).sum()) or 1),
            "topic_mean": _standardise(topic_mean, counts),
            "texts": from_texts,
        }
        widths = [block.size // len(position) for block in blocks.values()]
        opinion = position + _SECOND_OPINION * sum(others) / max(len(others), 1)
        steps = (np.arange(len(judges.scale) - 1) + 0.5) / (len(judges.scale) - 1)
        self.topics, self.prominence, self._profile, self._texts = topics, prominence, profile, texts
        self.mean = _LLM_WIDTH * (opinion - 0.5) + _POPULAR * ranks[:, 0] + _CENTRAL * from_texts[:, 0]
        self.features = np.column_stack([block.astype(np.float32) for block in blocks.values()])
        self.groups = np.repeat(np.arange(len(SHARED)), [*widths, len(steps)])
        self.thresholds = _SCALE_WIDTH * (steps - 0.5)
        self.threshold_root = np.linalg.cholesky(np.exp(-3 * np.abs(steps[:, None] - steps)))
        self._position = np.column_stack([3 * (position - topic_mean), np.round(3 * position)])
        self._ranks = ranks[:, :2] / np.sqrt(2)

    def kernels(self, topic: int, rows: Ints, columns: Ints) -> Singles:
        """The kernels of `OWN` but the last, and then the noise's, between pairs numbered within their topic."""
        a = rows + self.topics[topic].start
        b = columns + self.topics[topic].start
        slope_a, grade_a = self._position[a].T
        slope_b, grade_b = self._position[b].T
        same = rows[:, None] == columns
        runs = np.maximum(self._profile[a] @ self._profile[b].T, same)
        text = np.maximum(self._texts.cosines(topic, rows, columns), same)
        kernels = [
            np.ones_like(runs),
            np.outer(slope_a, slope_b),
            grade_a[:, None] == grade_b,
            self._ranks[a] @ self._ranks[b].T,
            runs,
            np.exp(4 * (runs - 1)),
            text,
            text * text * text,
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
    if probabilities := [one.name for one in judges.llm.select(pl.col(r"^p_\d+$")) if one.count()]:
        expected = pl.sum_horizontal(pl.col(p) * int(p[2:]) for p in probabilities) / pl.sum_horizontal(probabilities)
        llms.append(judges.llm.with_columns(grade=expected))
    return [pool.column(on_unit_scale(labels)) for labels in llms]


def _fill_gaps(llms: list[Floats], ranks: Floats) -> tuple[Floats, Bools]:
    """The main LLM's grade, else another's, else one predicted from the ranks; and where no LLM gave one."""
    position = llms[0]
    for other in llms[1:]:
        position = np.where(np.isnan(position), other, position)
    ungraded = np.isnan(position)
    design = np.column_stack([np.ones(len(ranks)), ranks])
    predicted = design @ np.linalg.lstsq(design[~ungraded], position[~ungraded])[0]
    return np.where(ungraded, predicted.clip(0, 1), position), ungraded


def _text_features(texts: Texts, topics: list[slice], position: Floats) -> Floats:
    """How like the topic's other passages each is, how much higher the LLM grades those like it, and its length."""
    central, neighbours = np.zeros((2, len(position)))
    has_text = ~np.isnan(texts.lengths)
    for number, topic in enumerate(topics):
        own = position[topic]
        total, graded = texts.sum_by_likeness(number, np.column_stack([np.ones(len(own)), own])).T
        central[topic] = total / max(_mean(total, has_text[topic]), 1e-3)
        neighbours[topic] = (graded - total * own) / (total + 0.1)
    features = np.column_stack([central, neighbours, np.log(texts.lengths + 5)])
    features[~has_text] = features[has_text].mean(axis=0) if has_text.any() else 0
    return features


def _mean(values: Floats, among: Bools) -> float:
    return float(values[among].mean() if among.any() else values.mean())


def _standardise(values: Floats, among: Bools | slice = slice(None)) -> Floats:
    """Columns with mean 0 and standard deviation 1 `among` some rows. A column that is constant there becomes 0."""
    spread = values[among].std(axis=0)
    return (values - values[among].mean(axis=0)) / np.where(spread > 1e-5, spread, np.inf)
