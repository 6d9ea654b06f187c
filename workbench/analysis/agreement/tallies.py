"""The bootstrap of agreement: counts of pairs of grades, in the data and in each resample.

Many rows of a result are counted at once, so every array here holds the items of one row after another.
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
_TABLE = 1 << 20
# The counts that are worked on at once fit the processor's cache.
_COUNTS = 1 << 18


@dataclass(frozen=True)
class Units:
    """What is resampled in each row: topics, since a topic's labels go together, or if they are too few, items."""

    of_item: Ints
    count: Ints
    effective: Ints
    """How many units of equal weight each row's are worth."""
    topics: Ints

    @classmethod
    def of(cls, topic: Ints, weight: Floats, starts: Ints | None = None) -> "Units":
        """Each row begins at one of `starts`, and is sorted by topic. By default there is one row."""
        starts = np.zeros(1, np.intp) if starts is None else starts
        sizes = np.diff(starts, append=len(topic))
        opens = np.diff(topic, prepend=-1) != 0
        opens[starts] = True
        topics = np.add.reduceat(opens, starts)
        opens |= np.repeat(topics < MIN_TOPICS, sizes)
        unit = opens.cumsum() - 1
        count = np.add.reduceat(opens, starts)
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
    """Count two judges' grades under each line of `draws`, which says how often each unit is drawn.

    If each pair of grades has its `row`, the counts of one row follow those of another.
    """
    width = len(matrix.values)
    units = draws.shape[1]
    cells, cell = factorize(codes[0] * width + codes[1])
    rows = 1 if row is None else int(row[-1]) + 1
    slot = cell if row is None else cell * rows + row
    slots = len(cells) * rows
    if units * slots <= 4 * _TABLE:
        table = np.bincount(slot * units + unit, weight, slots * units).reshape(slots, units)
    else:
        from scipy.sparse import csr_array

        table = csr_array((weight, (slot, unit)), (slots, units))
    used, sides = factorize(np.concatenate(np.divmod(cells, width)))
    a, b = judges
    return Tally(
        values=matrix.values[used],
        a=sides[: len(cells)],
        b=sides[len(cells) :],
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
    """For each shared item, the numbers of its two labels in the matrix."""

    @cached_property
    def n(self) -> Ints:
        return np.diff(self.starts, append=len(self.label_a))

    @cached_property
    def codes(self) -> tuple[Ints, Ints]:
        return self.matrix.code[self.label_a], self.matrix.code[self.label_b]

    @cached_property
    def weight(self) -> Floats:
        """An item is shared if the judge who was less likely to get it did."""
        return np.maximum(self.matrix.weight[self.label_a], self.matrix.weight[self.label_b])

    @cached_property
    def units(self) -> Units:
        return Units.of(self.matrix.topic[self.matrix.item[self.label_a]], self.weight, self.starts)

    def parts(self, rows: Ints, resamples: int, statistics: Sequence[Statistic]) -> Iterator[Ints]:
        """The rows, a few at a time. If they are resampled, each part's have equally many units."""
        units = self.units.count[rows] if resamples else np.zeros(len(rows), np.intp)
        for size in np.unique(units):
            alike = rows[units == size]
            room = _COUNTS // (resamples + 1)
            cells = len(self.matrix.values) ** 2
            step = max(1, room // cells, math.isqrt(room // self.n[alike].max()))
            step = min(step, max(1, _TABLE // max(size * cells, 1)))
            if resamples and self._is_quicker_by_item(alike, statistics):
                step = max(1, room // size)
            yield from (alike[start : start + step] for start in range(0, len(alike), step))

    def _is_quicker_by_item(self, rows: Ints, statistics: Sequence[Statistic]) -> bool:
        """Whether only kappas are wanted, of rows that have fewer items than grades, each a unit of equal weight."""
        n = self.n[rows]
        few = (n == self.units.count[rows]) & (n < len(self.matrix.values))
        return bool(few.all() and self._is_unweighted) and all(statistic.distance for statistic in statistics)

    @cached_property
    def _is_unweighted(self) -> bool:
        return bool((self.weight == 1).all())

    def tally(self, rows: Ints, resamples: int, seed: int) -> Tally:
        """The counts of a part's rows, whose judges have the same scales and thresholds."""
        n = self.n[rows]
        row = np.repeat(np.arange(len(rows)), n)
        at = np.arange(len(row)) + (self.starts[rows] - n.cumsum() + n)[row]
        unit = self.units.of_item[at] if resamples else np.zeros_like(at)
        draws = data_and_draws(int(self.units.count[rows[0]]) if resamples else 1, resamples, seed)
        judges = (self.judge_a[rows[0]], self.judge_b[rows[0]])
        a, b = self.codes
        return tally(self.matrix, judges, (a[at], b[at]), self.weight[at], unit, draws, row)

    def compute(self, rows: Ints, statistics: Sequence[Statistic], resamples: int, seed: int) -> list[Floats]:
        """Each statistic, for each row of a part: its value in the data, and then in each resample."""
        if not (resamples and self._is_quicker_by_item(rows, statistics)):
            counted = self.tally(rows, resamples, seed)
            return [statistic.compute(counted).reshape(len(rows), -1) for statistic in statistics]
        counted = self.tally(rows, 0, seed)
        draws = data_and_draws(int(self.n[rows[0]]), resamples, seed)
        at = self.starts[rows, None] + np.arange(draws.shape[1])
        a, b = (np.searchsorted(counted.values, self.matrix.values[side[at]]) for side in self.codes)
        return [kappa_of_items(one.distance(counted), a, b, draws) for one in statistics if one.distance]


def pair_up(matrix: LabelMatrix, against: int | None, group: Ints) -> Iterator[Pairings]:
    """Every pair of judges, or those with `against`, on each group of items that they share. In blocks, in order."""
    groups = int(group.max()) + 1
    found = []
    size = 0
    for judge in range(len(matrix.judges) - 1) if against is None else [against]:
        for part in _shared_items(matrix, judge, judge + 1 if against is None else 0, group, groups):
            found.append(part)
            size += len(part[0])
            if size >= _ITEMS:
                yield _stack_pairings(matrix, found, groups)
                found = []
                size = 0
    if size:
        yield _stack_pairings(matrix, found, groups)


def _shared_items(matrix: LabelMatrix, judge: int, first: int, group: Ints, groups: int) -> Iterator[tuple[Ints, ...]]:
    """The items that a judge shares with the others from `first` on: the key of their row, and their two labels."""
    own = matrix.labels_of(judge)
    while first < len(matrix.judges):
        last = min(int(np.searchsorted(matrix.starts, matrix.starts[first] + _ITEMS)), len(matrix.judges))
        start = matrix.starts[first]
        end = matrix.starts[last]
        theirs = start + np.flatnonzero(own[matrix.item[start:end]] >= 0)
        other = np.searchsorted(matrix.starts, theirs, side="right") - 1
        theirs = theirs[other != judge]
        other = other[other != judge]
        key = (judge * len(matrix.judges) + other) * groups + group[matrix.item[theirs]]
        order = np.argsort(key, kind="stable")
        yield key[order], own[matrix.item[theirs[order]]], theirs[order]
        first = last


def _stack_pairings(matrix: LabelMatrix, found: list[tuple[Ints, ...]], groups: int) -> Pairings:
    key, label_a, label_b = map(np.concatenate, zip(*found, strict=True))
    starts = np.flatnonzero(np.diff(key, prepend=-1))
    pair, group = np.divmod(key[starts], groups)
    judge_a, judge_b = np.divmod(pair, len(matrix.judges))
    return Pairings(matrix, judge_a, judge_b, group, starts, label_a, label_b)


def factorize(numbers: Ints) -> tuple[Ints, Ints]:
    """`np.unique` with its inverse, without sorting where the numbers are small."""
    if numbers.max() > 4 * len(numbers):
        return np.unique(numbers, return_inverse=True)
    occurs = np.bincount(numbers) > 0
    return np.flatnonzero(occurs), (occurs.cumsum() - 1)[numbers]
