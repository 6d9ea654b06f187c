"""Is one agreement higher than another? Both are computed on the same items and the same resamples."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from workbench.analysis.agreement.matrix import LabelMatrix, own_grades
from workbench.analysis.agreement.statistics import STATISTICS
from workbench.analysis.agreement.tallies import Units, tally
from workbench.analysis.criteria import by_criterion
from workbench.frames import MissingJudge, as_list, find_copies, only_judges
from workbench.items import CHOSEN_ONLY, Population
from workbench.messages import InputError, choose, listing
from workbench.reading.exchange import Labels
from workbench.resampling import Floats, Ints, check_options, data_and_draws, ratio, stretched_interval

_VERDICT = (
    pl.when(pl.col("difference_high") < 0)
    .then(pl.lit("lower"))
    .when(pl.col("difference_low") > 0)
    .then(pl.lit("higher"))
    .when(pl.col("difference_low").is_not_null() | (pl.col("difference") == 0))
    .then(pl.lit("no clear difference"))
)
_DIFFERENCE_SCHEMA = {
    **dict.fromkeys(("difference", "difference_low", "difference_high"), float),
    "verdict": str,
    "topics": int,
    **dict.fromkeys(("resampled", "note"), str),
}


@by_criterion
def agreement_difference(
    labels: Labels,
    judge_a: str,
    judge_b: str,
    *,
    against: str,
    statistic: str = "kappa",
    population: Population = "pool",
    resamples: int = 1000,
    confidence: float = 0.95,
    seed: int = 0,
) -> pl.DataFrame:
    """Does `judge_a` agree with `against` more than `judge_b` does, on the items that all three labelled?

    One row: `value_a`, `value_b`, their `difference` with its interval, and a `verdict` on `judge_a`.
    The statistics and `population` are `wb.agreement`'s, and the interval is from a paired bootstrap (Efron, 1979).

    >>> llms = "sim-llm-generous", "sim-llm-keywords"
    >>> wb.agreement_difference(sample.labels, *llms, against="author-model")["verdict"][0]
    'higher'
    """
    check_options(resamples, confidence, seed)
    choose(statistic, STATISTICS, "statistic")
    matrix = LabelMatrix.of(own_grades(only_judges(labels, [judge_a, judge_b, against])), population=population)
    label_indices = np.array([matrix.labels_of(matrix.index(judge)) for judge in (judge_a, judge_b, against)])
    a, b, reference = label_indices = label_indices[:, (label_indices >= 0).all(axis=0)]
    if not len(reference):
        raise MissingJudge(f"No item has labels from all of {listing([judge_a, judge_b, against])}.")
    row = {"judge_a": judge_a, "judge_b": judge_b, "against": against, "statistic": statistic, "n": len(reference)}
    if matrix.itself_only[label_indices].any(axis=0).all():
        row["note"] = CHOSEN_ONLY
    else:
        weight = matrix.weight[label_indices].max(axis=0)
        sample = _Sample.of(matrix, statistic, reference, weight, resamples, seed)
        first, second = (sample.compute(reference, other, weight, sample.units.of_item) for other in (a, b))
        row |= {"value_a": first[0], "value_b": second[0]} | sample.summarise(first - second, confidence)
    names = dict.fromkeys(("judge_a", "judge_b", "against", "statistic"), str)
    return _result_frame([row], names | {"n": int, "value_a": float, "value_b": float}, matrix)


@by_criterion
def human_parity(
    labels: Labels,
    people: Sequence[str],
    *,
    statistic: str = "kappa",
    population: Population = "pool",
    resamples: int = 1000,
    confidence: float = 0.95,
    seed: int = 0,
) -> pl.DataFrame:
    """Does each other judge agree with the people as well as they agree with each other?

    For each pair of people, take the items that both and the judge labelled. `among_people` is their
    agreement there, and `with_people` is the judge's with each of them. Both are averaged over the pairs,
    weighted by items. The `verdict` on their `difference` is `lower`, `higher` or `no clear difference`. The last
    does not show that they are equal: see how wide the interval is, which is from a paired bootstrap (Efron, 1979).
    A person who only repeats another counts once, and `population` is as in `wb.agreement`.

    >>> wb.human_parity(sample.labels, sample.people).select("judge", "verdict").row(-1)
    ('sim-llm-keywords', 'lower')
    """
    check_options(resamples, confidence, seed)
    choose(statistic, STATISTICS, "statistic")
    labels = own_grades(labels)
    humans = set(as_list(people))
    if "criterion" in labels:  # A person need not have graded every criterion.
        humans &= set(labels["judge"].unique())
    independent = humans - find_copies(only_judges(labels, sorted(humans))).keys()
    if len(independent) < 2:
        raise MissingJudge(f"This needs labels from at least two people, and has {len(independent)}.")
    matrix = LabelMatrix.of(labels, population=population)
    copies = find_copies(labels)
    rows = []
    people_labels = np.array([matrix.labels_of(matrix.index(person)) for person in sorted(independent)])
    for judge, name in enumerate(matrix.judges):
        if name not in humans:
            judge_labels = matrix.labels_of(judge)
            is_shared = (judge_labels >= 0) & ((people_labels >= 0).sum(axis=0) >= 2)
            row: dict[str, Any] = {"judge": name, "statistic": statistic, "n": is_shared.sum()}
            try:
                if copies.get(name) in humans:
                    raise InputError(f"it only repeats {copies[name]}")
                row |= _compare_with_people(
                    matrix, judge_labels[is_shared], people_labels[:, is_shared], statistic, resamples, confidence, seed
                )
            except InputError as error:
                row["note"] = str(error)
            rows.append(row)
    numbers = dict.fromkeys(("with_people", "among_people"), float)
    return _result_frame(rows, {"judge": str, "statistic": str, "n": int} | numbers, matrix)


def _compare_with_people(
    matrix: LabelMatrix,
    judge_labels: Ints,
    people_labels: Ints,
    statistic: str,
    resamples: int,
    confidence: float,
    seed: int,
) -> dict[str, Any]:
    """Labels are indices into the matrix, one per item. `people_labels` has a row per person, with -1 for none."""
    if not len(judge_labels):
        raise InputError("no item has a label from it and from two people")
    sorted_weights = np.sort(np.where(people_labels >= 0, matrix.weight[people_labels], np.inf), axis=0)
    sample = _Sample.of(
        matrix, statistic, judge_labels, np.maximum(sorted_weights[1], matrix.weight[judge_labels]), resamples, seed
    )
    all_labels = np.vstack([people_labels, judge_labels])
    has_label = people_labels >= 0

    @cache  # As a rule, many pairs of people share the same items.
    def compute(first: int, second: int, items: bytes, weights: bytes) -> Floats:
        shared = np.frombuffer(items, np.intp)
        return sample.compute(
            all_labels[first, shared], all_labels[second, shared], np.frombuffer(weights), sample.units.of_item[shared]
        )

    totals = np.zeros((3, resamples + 1))
    for p, q in np.argwhere(np.triu(has_label.astype(np.float32) @ has_label.T, 1)).tolist():
        shared = np.flatnonzero(has_label[p] & has_label[q])
        triple = all_labels[[p, q, -1]][:, shared]
        if not matrix.itself_only[triple].any(axis=0).all():
            weight = matrix.weight[triple].max(axis=0)
            with_p, with_q, between = (
                compute(*pair, shared.tobytes(), weight.tobytes()) for pair in ((p, -1), (q, -1), (p, q))
            )
            total_weight = sample.draws @ np.bincount(sample.units.of_item[shared], weight, sample.draws.shape[1])
            is_defined = ~np.isnan(with_p + with_q + between)
            totals += np.where(
                is_defined, [total_weight * (with_p + with_q) / 2, total_weight * between, total_weight], 0
            )
    if not compute.cache_info().currsize:
        raise InputError(CHOSEN_ONLY)
    with_people, among = ratio(totals[:2], totals[2])
    return {"with_people": with_people[0], "among_people": among[0]} | sample.summarise(with_people - among, confidence)


@dataclass(frozen=True)
class _Sample:
    """Some items and their resamples, on which one statistic is computed for several pairs of judges."""

    matrix: LabelMatrix
    statistic: str
    units: Units
    draws: Floats

    @classmethod
    def of(
        cls, matrix: LabelMatrix, statistic: str, labels: Ints, weight: Floats, resamples: int, seed: int
    ) -> "_Sample":
        units = Units.of(matrix.topic[matrix.item[labels]], weight)
        return cls(matrix, statistic, units, data_and_draws(int(units.count[0]), resamples, seed))

    def compute(self, first: Ints, second: Ints, weight: Floats, unit: Ints) -> Floats:
        """The statistic of two judges' labels of the same items, in the data and then in each resample."""
        matrix = self.matrix
        statistic = STATISTICS[self.statistic]
        a = matrix.judge[first[0]]
        b = matrix.judge[second[0]]
        codes = (matrix.code[first], matrix.code[second])
        for need, reason in matrix.obstacles(a, b, np.concatenate(codes)).items():
            if need in statistic.needs:
                raise InputError(f"No {self.statistic} for {matrix.judges[a]} and {matrix.judges[b]}: {reason}.")
        return statistic.compute(tally(matrix, (a, b), codes, weight, unit, self.draws))

    def summarise(self, differences: Floats, confidence: float) -> dict[str, Any]:
        (low,), (high,) = np.clip(stretched_interval(differences[:, None], self.units.effective, confidence), -2, 2)
        row = {"difference": differences[0], "difference_low": low, "difference_high": high}
        return row | {"topics": self.units.topics[0], "resampled": self.units.names[0] if len(self.draws) > 1 else None}


def _result_frame(rows: list[dict[str, Any]], schema: dict[str, Any], matrix: LabelMatrix) -> pl.DataFrame:
    result = pl.DataFrame(rows, schema | _DIFFERENCE_SCHEMA).fill_nan(None)
    return result.with_columns(verdict=_VERDICT, population=pl.lit(matrix.population))
