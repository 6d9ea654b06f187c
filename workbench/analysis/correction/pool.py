"""The pairs that an LLM labelled, and how much each weighs in each system's score."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from workbench.analysis.measures.names import Measure
from workbench.frames import PAIR, as_labels, judge_names, only_judges, qrels_of, relevant_from, require_order
from workbench.messages import InputError, count, listing, note
from workbench.ranking import Rankings, as_runs
from workbench.resampling import Bools, Floats, Ints


def correctable(name: str | Measure) -> Measure:
    measure = Measure.parse(name)
    if measure.name not in ("DCG", "nDCG", "P", "RBP") or dict(measure.options).get("graded"):
        raise InputError(f"{measure} cannot be corrected. DCG, P and binary RBP can, with intervals; nDCG without.")
    return measure


def one_judge(labels: pl.DataFrame, judge: str | None, what: str, option: str) -> pl.DataFrame:
    if judge is not None:
        labels = only_judges(labels, [judge])
    if len(judges := judge_names(labels)) != 1:
        several = f"have {listing(judges)}. Name one with {option}= or --{option}."
        raise InputError(f"The {what} {several if judges else 'are empty.'}")
    require_order(labels, "Correcting scores")
    return labels


@dataclass(frozen=True)
class Pool:
    labels: pl.DataFrame
    """The LLM's labels, sorted. A pair goes by its row number in them."""
    systems: list[str]
    runs: pl.DataFrame
    """The runs on the LLM's topics: `run`, `rank`, `retrieved`, and `pair`, which is null without a label."""

    @classmethod
    def of(cls, runs: pl.DataFrame, labels: pl.DataFrame, judge: str | None) -> "Pool":
        labels = one_judge(qrels_of(as_labels(labels)), judge, "LLM labels", "judge").sort(PAIR)
        rankings = Rankings(as_runs(runs))
        rankings.refuse_repeats()
        runs = rankings.ranked()
        systems = sorted(runs["system"].unique())
        rows = runs.join(labels, on="query_id", how="semi").join(
            labels.select(PAIR).with_row_index("pair"), on=PAIR, how="left"
        )
        if not rows["pair"].count():
            raise InputError("The LLM labelled none of the pairs that the runs retrieved.")
        run = pl.col("system").cast(pl.Enum(systems)).to_physical()
        rows = rows.select(*PAIR, "pair", "rank", run=run, retrieved=pl.len().over("system", "query_id"))
        return cls(labels, systems, rows)

    @cached_property
    def topic(self) -> Ints:
        return self.labels["query_id"].rle_id().to_numpy().astype(np.intp)

    @property
    def topics(self) -> int:
        return int(self.topic[-1]) + 1

    @cached_property
    def ranks(self) -> Floats:
        """Systems by pairs; infinite where a system did not retrieve a pair."""
        return self._matrix(pl.col("rank"), np.inf)

    def _matrix(self, value: pl.Expr, elsewhere: float) -> Floats:
        rows = self.runs.drop_nulls("pair").select("run", "pair", value=value)
        matrix = np.full((len(self.systems), self.labels.height), elsewhere)
        matrix[rows["run"].to_numpy(), rows["pair"].to_numpy()] = rows["value"].to_numpy()
        return matrix

    def counted(self, cutoff: int | None) -> Bools:
        return np.isfinite(self.ranks) if cutoff is None else self.ranks <= cutoff

    def counting(self, measure: Measure) -> Bools:
        """The pairs that count in some system's score."""
        return self.counted(measure.cutoff).sum(axis=0) > 0

    def weights(self, measure: Measure) -> Floats:
        """Systems by pairs: a system's mean score is this times the gains. For nDCG, it is the mean DCG."""
        if measure.name == "P":
            weights = 1 / (measure.cutoff or self._matrix(pl.col("retrieved"), 1.0))
        elif measure.name == "RBP":
            p = dict(measure.options).get("p", 0.8)
            weights = (1 - p) * p ** (self.ranks - 1)
        else:
            weights = 1 / np.log2(self.ranks + 1)
        return np.where(self.counted(measure.cutoff), weights / self.topics, 0.0)

    def fingerprints(self, cutoff: int | None) -> list[str]:
        """For each system, a checksum of the labelled pairs in its top `cutoff`."""
        names = self.labels.select(pl.concat_str(PAIR, separator="\t")).to_series()
        return [hashlib.sha256("\n".join(names.filter(row)).encode()).hexdigest()[:8] for row in self.counted(cutoff)]

    def note_unlabelled(self, cutoff: int | None) -> None:
        counted = self.runs.filter(pl.col("rank") <= cutoff) if cutoff else self.runs
        if (missing := counted.filter(pl.col("pair").is_null())).height:
            note(
                f"The LLM never labelled {count(missing.n_unique(PAIR), 'retrieved pair')} "
                f"({missing.height / counted.height:.1%} of the runs' {f'top {cutoff}' if cutoff else 'documents'}, in "
                f"{count(missing['run'].n_unique(), 'run')}). They count as not relevant, in the intervals too."
            )


def threshold_of(*judges: pl.DataFrame) -> float:
    """The lowest relevant grade: that of the first of these judges who declares one, else 1."""
    for labels in judges:
        if "relevant_from" in labels.columns and labels["relevant_from"].count():
            return labels.select(relevant_from(labels)).to_series()[0]
    return 1.0


def gains(grades: Floats, measure: Measure, threshold: float) -> Floats:
    options = dict(measure.options)
    if measure.name not in ("DCG", "nDCG"):
        return (grades >= options.get("rel", threshold)).astype(float)
    if table := options.get("gains"):
        grades = np.select([grades == grade for grade, _ in table], [gain for _, gain in table], grades)
    positive = np.maximum(grades, 0)
    return 2**positive - 1 if options.get("dcg") == "exp-log2" else positive


def ideal_dcg(pool: Pool, gain: Floats, cutoff: int | None) -> Floats:
    """Each topic's best possible DCG."""
    order = np.lexsort((-gain, pool.topic))
    rank = np.arange(len(gain)) - np.searchsorted(pool.topic, pool.topic) + 1
    return np.bincount(pool.topic, gain[order] * (rank <= (cutoff or len(gain))) / np.log2(rank + 1)).astype(float)
