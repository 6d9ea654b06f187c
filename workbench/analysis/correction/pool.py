"""The pairs that a person could grade, and the runs' scores on any grades of them. Tests compare with `evaluate`."""

from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from workbench.analysis.correction.inputs import Judges
from workbench.analysis.measures.names import Measure
from workbench.frames import PAIR
from workbench.messages import InputError, count, note, percent
from workbench.ranking import Rankings, as_runs
from workbench.reading.exchange import Runs, runs_frame
from workbench.resampling import Bools, Floats

Singles = NDArray[np.float32]

# The measures that are sums of gains, so that a plan gives them intervals.
LINEAR = ("DCG", "P", "RBP")


def parse_measure(name: str | Measure, *, adaptive: bool) -> Measure:
    measure = Measure.parse(name)
    if measure.name not in (*LINEAR, "nDCG", *("AP", "RR") * adaptive) or dict(measure.options).get("graded"):
        raise InputError(
            f"{measure} cannot be {'judged adaptively' if adaptive else 'corrected'}. DCG, nDCG, P and binary RBP can, "
            "and adaptively AP and RR too. The labels of wb.impute take any measure."
        )
    return measure


class Pool:
    """On the LLM's topics: the pairs that it or the person labelled, and any others that a run ranks within `depth`.

    pairs     `query_id, doc_id`, sorted. A pair is identified by its row number.
    topics    each topic's rows
    ranks     pairs by systems; infinite where a system did not retrieve a pair
    counted   pairs by systems: whether a pair is within the measure's cut-off
    weights   pairs by systems: a topic's score under a linear measure is the sum of these times the gains
    """

    def __init__(self, runs: Runs, judges: Judges, measure: Measure, depth: int = 0) -> None:
        rankings = Rankings(as_runs(runs_frame(runs)))
        cutoff = measure.cutoff or np.inf
        rankings.refuse_repeats()
        self.measure = measure
        self.systems = sorted(rankings.heads["system"].unique())
        rows = rankings.ranked().join(judges.llm, on="query_id", how="semi")
        if rows.join(judges.llm, on=PAIR, how="semi").is_empty():
            raise InputError("The LLM labelled none of the pairs that the runs retrieved.")
        frames = judges.llm, judges.human, rows.filter(pl.col("rank") <= depth)
        self.pairs = pl.concat(frame.select(PAIR) for frame in frames).unique().sort(PAIR)
        ends = self.pairs["query_id"].rle().struct.field("len").cum_sum()
        self.topics = [slice(*span) for span in pairwise([0, *ends])]
        rows = rows.with_columns(run=pl.col("system").cast(pl.Enum(self.systems)).to_physical())
        rows = rows.with_columns(retrieved=pl.len().over("run", "query_id"))
        rows = rows.join(self.pairs.with_row_index("pair"), on=PAIR, how="left")
        _note_unlabelled(rows.filter(pl.col("rank") <= cutoff), measure)

        in_pool = rows.drop_nulls("pair")
        cells = in_pool["pair"].to_numpy(), in_pool["run"].to_numpy()
        self.ranks: Singles = np.full((self.pairs.height, len(self.systems)), np.inf, np.float32)
        self.weights = np.zeros(self.ranks.shape)
        self.ranks[cells] = rank = in_pool["rank"].to_numpy()
        self.counted = np.isfinite(self.ranks) & (self.ranks <= cutoff)
        if measure.name == "P":
            self.weights[cells] = 1 / (measure.cutoff or in_pool["retrieved"].to_numpy())
        elif measure.name == "RBP":
            self.weights[cells] = (1 - persistence(measure)) * persistence(measure) ** (rank - 1)
        else:
            self.weights[cells] = 1 / np.log2(rank + 1)
        self.weights *= self.counted

    def column(self, frame: pl.DataFrame, name: str = "grade") -> Floats:
        """A column of `frame` for each pair, and NaN for those that it lacks."""
        return self.pairs.join(frame, on=PAIR, how="left", maintain_order="left")[name].to_numpy()

    def score(self, topic: slice, gains: Floats) -> Floats:
        """Systems by draws: the scores on one topic. `gains` is its pairs by draws."""
        if self.measure.name in ("AP", "RR"):
            rankings = np.where(self.counted[topic], self.ranks[topic], 0).T
            relevant = gains > 0
            scores = np.array([self._score_ranking(ranks, relevant) for ranks in rankings])
            return scores / np.maximum(gains.sum(axis=0), 1) if self.measure.name == "AP" else scores
        scores = self.weights[topic].T @ gains
        return scores / np.maximum(self.ideal_dcg(gains), 1e-300) if self.measure.name == "nDCG" else scores

    def ideal_dcg(self, gains: Floats) -> Any:
        """The ideal DCG of one topic's gains, or of each column of them."""
        ideal_gains = np.sort(gains, axis=0)[::-1][: self.measure.cutoff]
        return 1 / np.log2(np.arange(len(ideal_gains)) + 2) @ ideal_gains

    def score_topics(self, gains: Floats) -> Floats:
        """Systems by topics: the scores under one gain for each pair."""
        return np.hstack([self.score(topic, gains[topic, None]) for topic in self.topics])

    def _score_ranking(self, ranks: Singles, relevant: Bools) -> Floats:
        """For one ranking: the reciprocal rank, or the sum of the precisions at the relevant documents."""
        order = np.argsort(ranks)[np.sort(ranks) > 0]
        hits = relevant[order]
        hits_so_far = np.cumsum(hits, axis=0, dtype=np.int32) * hits
        return (1 / ranks[order].astype(float)) @ (hits_so_far if self.measure.name == "AP" else hits_so_far == 1)


def persistence(measure: Measure) -> float:
    """RBP's `p`."""
    return dict(measure.options).get("p", 0.8)


def _note_unlabelled(counted: pl.DataFrame, measure: Measure) -> None:
    if (missing := counted.filter(pl.col("pair").is_null())).height:
        note(
            f"The LLM never labelled {count(missing.n_unique(PAIR), 'retrieved pair')} "
            f"({percent(missing.height / counted.height)} of what {measure} reads). They count as not relevant, in "
            "any interval too. wb.unjudged lists them, for the LLM to grade."
        )
