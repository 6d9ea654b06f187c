"""The bootstrap of agreement: counts of pairs of grades, in the data and in each resample.

A "row" is a row of the result: one pair of judges on one group of items. Many rows are counted at once, so each array
holds the items of one row after another. A "block" (`Pairings`) is the rows that are in memory together, and a "part"
is the rows of a block that one thread counts in one call. A "unit" is what the bootstrap draws: a topic or an item.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workbench.analysis.agreement.matrix import LabelMatrix
from workbench.analysis.agreement.statistics import Statistic, Tally, kappa_of_items
from workbench.resampling import MIN_TOPICS, Floats, Ints, data_and_draws, effective_sample_size, merge_units

# A block ends with the pair of judges that takes it past this many items.
_ITEMS = 1 << 17
# The most cells in a part's table of units by grades.
_MAX_TABLE_CELLS = 1 << 20
# The most counts to work on at once, so that they fit the processor's cache.
_MAX_COUNTS = 1 << 18


@dataclass(frozen=True)
class Units:
    """Each row's bootstrap units: topics, as a topic's labels are correlated, or items if there are too few topics."""

    of_item: Ints
    count: Ints
    effective: Ints
    """Each row's effective sample size, in units."""
    topics: Ints

    @classmethod
    def of(cls, topic: Ints, weight: Floats, starts: Ints | None = None) -> "Units":
        """Each row begins at one of `starts`, and is sorted by topic. By default there is one row."""
        starts = np.zeros(1, np.intp) if starts is None else starts
        sizes = np.diff(starts, append=len(topic))
        is_first_of_unit = np.diff(topic, prepend=-1) != 0
        is_first_of_unit[starts] = True
        topics = np.add.reduceat(is_first_of_unit, starts)
        is_first_of_unit |= np.repeat(topics < MIN_TOPICS, sizes)
        unit = is_first_of_unit.cumsum() - 1
        count = np.add.reduceat(is_first_of_unit, starts)
        effective = effective_sample_size(np.bincount(unit, weight).astype(float), unit[starts])
        unit, count = merge_units(unit - np.repeat(unit[starts], sizes), count)
        return cls(unit, count, effective, topics)

    @property
    def names(self) -> list[str]:
        return np.where(self.topics >= MIN_TOPICS, "topics", "items").tolist()


def tally(
    matrix: LabelMatrix,
    judges: tuple[int, int],
    codes: tuple[Ints, Ints],
    weight: Floats,
    unit: Ints,
    draws: Floats,
    row: Ints | None = None,
) -> Tally:
    """Count two judges' grades in each resample. `draws` is resamples by units: how often each unit is drawn.

    If `row` gives each item's result row, the counts are stacked: all resamples of one row, then those of the next.
    """
    n_grades = len(matrix.values)
    n_units = draws.shape[1]
    cells, cell = factorize(codes[0] * n_grades + codes[1])
    n_rows = 1 if row is None else int(row[-1]) + 1
    slot = cell if row is None else cell * n_rows + row
    n_slots = len(cells) * n_rows
    if n_units * n_slots <= 4 * _MAX_TABLE_CELLS:
        table = np.bincount(slot * n_units + unit, weight, n_slots * n_units).reshape(n_slots, n_units)
    else:
        from scipy.sparse import csr_array

        table = csr_array((weight, (slot, unit)), (n_slots, n_units))
    used_codes, grade_indices = factorize(np.concatenate(np.divmod(cells, n_grades)))
    a, b = judges
    return Tally(
        values=matrix.values[used_codes],
        a=grade_indices[: len(cells)],
        b=grade_indices[len(cells) :],
        counts=(table @ draws.T).reshape(len(cells), -1).T,
        scale=matrix.scales[a] or matrix.scales[b],
        thresholds=(matrix.thresholds[a], matrix.thresholds[b]),
        resamples=len(draws) - 1,
    )


@dataclass(frozen=True)
class Pairings:
    """The items that pairs of judges share, with a row for each pair and group of items."""

    matrix: LabelMatrix
    judge_a: Ints
    judge_b: Ints
    group: Ints
    starts: Ints
    label_a: Ints
    label_b: Ints
    """For each shared item, the indices of its two labels in the matrix."""

    @cached_property
    def n(self) -> Ints:
        return np.diff(self.starts, append=len(self.label_a))

    @cached_property
    def codes(self) -> tuple[Ints, Ints]:
        return self.matrix.code[self.label_a], self.matrix.code[self.label_b]

    @cached_property
    def weight(self) -> Floats:
        """The inverse inclusion probability of each shared item: the larger of the two judges' weights."""
        return np.maximum(self.matrix.weight[self.label_a], self.matrix.weight[self.label_b])

    @cached_property
    def units(self) -> Units:
        return Units.of(self.matrix.topic[self.matrix.item[self.label_a]], self.weight, self.starts)

    def parts(self, rows: Ints, resamples: int, statistics: Sequence[Statistic]) -> Iterator[Ints]:
        """Split the rows into parts. With resampling, all rows of a part have the same number of units."""
        units = self.units.count[rows] if resamples else np.zeros(len(rows), np.intp)
        for n_units in np.unique(units):
            same_size_rows = rows[units == n_units]
            counts_per_resample = _MAX_COUNTS // (resamples + 1)
            cells = len(self.matrix.values) ** 2
            rows_per_part = max(
                1, counts_per_resample // cells, math.isqrt(counts_per_resample // self.n[same_size_rows].max())
            )
            rows_per_part = min(rows_per_part, max(1, _MAX_TABLE_CELLS // max(n_units * cells, 1)))
            if resamples and self._is_quicker_by_item(same_size_rows, statistics):
                rows_per_part = max(1, counts_per_resample // n_units)
            yield from (
                same_size_rows[start : start + rows_per_part] for start in range(0, len(same_size_rows), rows_per_part)
            )

    def _is_quicker_by_item(self, rows: Ints, statistics: Sequence[Statistic]) -> bool:
        """Whether only kappas are wanted, of rows that have fewer items than grades, each a unit of equal weight."""
        n = self.n[rows]
        has_few_items = (n == self.units.count[rows]) & (n < len(self.matrix.values))
        return bool(has_few_items.all() and self._is_unweighted) and all(statistic.distance for statistic in statistics)

    @cached_property
    def _is_unweighted(self) -> bool:
        return bool((self.weight == 1).all())

    def tally(self, rows: Ints, resamples: int, seed: int) -> Tally:
        """The counts of a part's rows, whose judges have the same scales and thresholds."""
        n = self.n[rows]
        row = np.repeat(np.arange(len(rows)), n)
        item_index = np.arange(len(row)) + (self.starts[rows] - n.cumsum() + n)[row]
        unit = self.units.of_item[item_index] if resamples else np.zeros_like(item_index)
        draws = data_and_draws(int(self.units.count[rows[0]]) if resamples else 1, resamples, seed)
        judges = (self.judge_a[rows[0]], self.judge_b[rows[0]])
        a, b = self.codes
        return tally(self.matrix, judges, (a[item_index], b[item_index]), self.weight[item_index], unit, draws, row)

    def compute(self, rows: Ints, statistics: Sequence[Statistic], resamples: int, seed: int) -> list[Floats]:
        """Each statistic, for each row of a part: its value in the data, and then in each resample."""
        if not (resamples and self._is_quicker_by_item(rows, statistics)):
            counts = self.tally(rows, resamples, seed)
            return [statistic.compute(counts).reshape(len(rows), -1) for statistic in statistics]
        counts = self.tally(rows, 0, seed)
        draws = data_and_draws(int(self.n[rows[0]]), resamples, seed)
        item_index = self.starts[rows, None] + np.arange(draws.shape[1])
        a, b = (np.searchsorted(counts.values, self.matrix.values[side[item_index]]) for side in self.codes)
        return [kappa_of_items(kappa.distance(counts), a, b, draws) for kappa in statistics if kappa.distance]


def pair_up(matrix: LabelMatrix, against: int | None, group: Ints) -> Iterator[Pairings]:
    """Every pair of judges, or those with `against`, on each group of items that they share. In blocks, in order."""
    n_groups = int(group.max()) + 1
    pending = []
    n_items = 0
    for judge in range(len(matrix.judges) - 1) if against is None else [against]:
        for shared in _find_shared_items(matrix, judge, judge + 1 if against is None else 0, group, n_groups):
            pending.append(shared)
            n_items += len(shared[0])
            if n_items >= _ITEMS:
                yield _stack_pairings(matrix, pending, n_groups)
                pending = []
                n_items = 0
    if n_items:
        yield _stack_pairings(matrix, pending, n_groups)


def _find_shared_items(
    matrix: LabelMatrix, judge: int, first: int, group: Ints, n_groups: int
) -> Iterator[tuple[Ints, ...]]:
    """The items that a judge shares with the others from `first` on: the key of their row, and their two labels."""
    judge_labels = matrix.labels_of(judge)
    while first < len(matrix.judges):
        last = min(int(np.searchsorted(matrix.starts, matrix.starts[first] + _ITEMS)), len(matrix.judges))
        start = matrix.starts[first]
        end = matrix.starts[last]
        other_labels = start + np.flatnonzero(judge_labels[matrix.item[start:end]] >= 0)
        other_judge = np.searchsorted(matrix.starts, other_labels, side="right") - 1
        other_labels = other_labels[other_judge != judge]
        other_judge = other_judge[other_judge != judge]
        key = (judge * len(matrix.judges) + other_judge) * n_groups + group[matrix.item[other_labels]]
        order = np.argsort(key, kind="stable")
        yield key[order], judge_labels[matrix.item[other_labels[order]]], other_labels[order]
        first = last


def _stack_pairings(matrix: LabelMatrix, shared_items: list[tuple[Ints, ...]], n_groups: int) -> Pairings:
    key, label_a, label_b = map(np.concatenate, zip(*shared_items, strict=True))
    starts = np.flatnonzero(np.diff(key, prepend=-1))
    pair, group = np.divmod(key[starts], n_groups)
    judge_a, judge_b = np.divmod(pair, len(matrix.judges))
    return Pairings(matrix, judge_a, judge_b, group, starts, label_a, label_b)


def factorize(numbers: Ints) -> tuple[Ints, Ints]:
    """`np.unique` with its inverse, without sorting where the numbers are small."""
    if numbers.max() > 4 * len(numbers):
        return np.unique(numbers, return_inverse=True)
    occurs = np.bincount(numbers) > 0
    return np.flatnonzero(occurs), (occurs.cumsum() - 1)[numbers]
