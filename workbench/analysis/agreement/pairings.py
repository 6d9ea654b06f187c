"""The items that pairs of judges share, cut into the rows of a result, so that many rows are computed at once."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workbench.analysis.agreement.grid import MIN_TOPICS, Grid, totals, worth
from workbench.analysis.agreement.statistics import Statistic, Tally, kappa_of_items
from workbench.resampling import Floats, Ints, data_and_draws, draw_counts

# A block ends with the pair of judges that takes it past this many items.
_ITEMS = 1 << 17
# The most cells in a part's table of units by grades.
_TABLE = 1 << 20
# The counts that are worked on at once fit the processor's cache.
_COUNTS = 1 << 18
# Up to here, rows with equally many items share their resamples. Beyond, drawing each row's counts is less work.
_FEW_ITEMS = 500


@dataclass(frozen=True)
class Pairings:
    grid: Grid
    judge_a: Ints
    judge_b: Ints
    group: Ints
    n: Ints
    """Of each row."""
    topic: Ints
    a: Ints
    b: Ints
    """Of each item, row after row: its topic, and the two judges' codes."""

    @cached_property
    def starts(self) -> Ints:
        return self.n.cumsum() - self.n

    @cached_property
    def _opens_topic(self) -> Ints:
        opens = np.diff(self.topic, prepend=-1) != 0
        opens[self.starts] = True
        return opens.astype(np.intp)

    @cached_property
    def topics(self) -> Ints:
        return np.add.reduceat(self._opens_topic, self.starts)

    @cached_property
    def units(self) -> Ints:
        """What is resampled: a row's topics if there are enough, else its items."""
        return np.where(self.topics >= MIN_TOPICS, self.topics, self.n)

    @cached_property
    def worth(self) -> Ints:
        sizes = np.diff(np.flatnonzero(self._opens_topic), append=len(self.topic))
        squares = np.add.reduceat(sizes**2, self.topics.cumsum() - self.topics)
        return np.where(self.topics >= MIN_TOPICS, worth(self.n, squares), self.n)

    @cached_property
    def used(self) -> tuple[Ints, Ints]:
        """The codes that occur in each row, row after row; and where each row's start and the last one's end."""
        width = len(self.grid.values)
        first = np.repeat(np.arange(len(self.n)) * width, self.n)
        row, code = np.divmod(distinct(np.concatenate([first + self.a, first + self.b]))[0], width)
        return code, np.searchsorted(row, np.arange(len(self.n) + 1))

    def parts(self, rows: Ints, resamples: int, statistics: Sequence[Statistic] = ()) -> Iterator[Ints]:
        """The rows, a few at a time. If they are resampled, each part's have equally many units."""
        units = self.units[rows] if resamples else np.zeros(len(rows), np.intp)
        for size in np.unique(units):
            alike, room = rows[units == size], _COUNTS // (resamples + 1)
            step = max(1, room // len(self.grid.values) ** 2, math.isqrt(room // self.n[alike].max()))
            step = min(step, max(1, _TABLE // max(size * len(self.grid.values) ** 2, 1)))
            if resamples and self._by_item(alike, statistics):
                step = max(1, room // size)
            yield from (alike[start : start + step] for start in range(0, len(alike), step))

    def _by_item(self, rows: Ints, statistics: Sequence[Statistic]) -> bool:
        """Whether only kappas are wanted, of rows that are resampled by item and have fewer items than grades."""
        n = self.n[rows]
        few = (n == self.units[rows]) & (n < min(len(self.grid.values), _FEW_ITEMS))
        return bool(few.all()) and all(statistic.distance for statistic in statistics)

    def resampled(self, rows: Ints, statistics: Sequence[Statistic], resamples: int, seed: int) -> list[Floats]:
        """Each statistic, for each row of a part: its value in the data, and then in each resample."""
        if not self._by_item(rows, statistics):
            counted = self.tally(rows, resamples, seed)
            return [statistic.compute(counted).reshape(len(rows), -1) for statistic in statistics]
        counted, weights = self.tally(rows, 0, seed), data_and_draws(int(self.n[rows[0]]), resamples, seed)
        at = self.starts[rows, None] + np.arange(weights.shape[1])
        a, b = (np.searchsorted(counted.values, self.grid.values[side[at]]) for side in (self.a, self.b))
        return [kappa_of_items(one.distance(counted), a, b, weights) for one in statistics if one.distance]

    def tally(self, rows: Ints, resamples: int, seed: int) -> Tally:
        """For each of these rows, the counts in its data and then in each resample. The rows' scales are alike."""
        grid, n, width = self.grid, self.n[rows], len(self.grid.values)
        row, starts = np.repeat(np.arange(len(rows)), n), n.cumsum() - n
        place = np.arange(len(row)) - starts[row]
        at = self.starts[rows][row] + place
        cells, cell = distinct(self.a[at] * width + self.b[at])
        slot, slots, units = cell * len(rows) + row, len(cells) * len(rows), int(self.units[rows[0]])
        counts: Floats = np.empty((slots, resamples + 1))
        counts[:, 0] = np.bincount(slot, minlength=slots)
        by_topic = self.topics[rows] >= MIN_TOPICS
        if resamples and units > _FEW_ITEMS and not by_topic.any():
            for own in range(len(rows)):
                occurs = own + len(rows) * np.flatnonzero(counts[own :: len(rows), 0])
                counts[own :: len(rows), 1:] = 0
                counts[occurs, 1:] = (
                    np.random.default_rng(seed).multinomial(units, counts[occurs, 0] / units, resamples).T
                )
        elif resamples:
            topic = self._opens_topic[at].cumsum()
            unit = np.where(by_topic[row], topic - topic[starts][row], place)
            counts[:, 1:] = totals(slot, slots, unit, draw_counts(units, resamples, seed))
        used, sides = distinct(np.concatenate(np.divmod(cells, width)))
        a, b = self.judge_a[rows[0]], self.judge_b[rows[0]]
        return Tally(
            grid.values[used],
            sides[: len(cells)],
            sides[len(cells) :],
            counts.reshape(len(cells), -1).T,
            grid.scales[a] or grid.scales[b],
            (grid.thresholds[a], grid.thresholds[b]),
            np.repeat(np.diff(self.used[1])[rows], resamples + 1),
        )


def pairings(grid: Grid, against: int | None, group: Ints) -> Iterator[Pairings]:
    """Every pair of judges, or those with `against`, on each group of items that they share. In blocks, in order."""
    groups, found, size = int(group.max()) + 1, [], 0
    for judge in range(len(grid.judges) - 1) if against is None else [against]:
        for part in _shared(grid, judge, judge + 1 if against is None else 0, group, groups):
            found.append(part)
            size += len(part[0])
            if size >= _ITEMS:
                yield _block(grid, found, groups)
                found, size = [], 0
    if size:
        yield _block(grid, found, groups)


def _shared(grid: Grid, judge: int, first: int, group: Ints, groups: int) -> Iterator[tuple[Ints, ...]]:
    """The items that a judge shares with the others from `first` on: their row's key, topic and two codes."""
    codes = grid.codes(judge)
    while first < len(grid.judges):
        last = min(int(np.searchsorted(grid.starts, grid.starts[first] + _ITEMS)), len(grid.judges))
        start, end = grid.starts[first], grid.starts[last]
        at = start + np.flatnonzero(codes[grid.item[start:end]] >= 0)
        other = np.searchsorted(grid.starts, at, side="right") - 1
        at, other = at[other != judge], other[other != judge]
        key = (judge * len(grid.judges) + other) * groups + group[grid.item[at]]
        order = np.argsort(key, kind="stable")
        item = grid.item[at[order]]
        yield key[order], grid.topic[item], codes[item], grid.code[at[order]]
        first = last


def _block(grid: Grid, found: list[tuple[Ints, ...]], groups: int) -> Pairings:
    key, topic, a, b = map(np.concatenate, zip(*found, strict=True))
    starts = np.flatnonzero(np.diff(key, prepend=-1))
    pair, own = np.divmod(key[starts], groups)
    judge_a, judge_b = np.divmod(pair, len(grid.judges))
    return Pairings(grid, judge_a, judge_b, own, np.diff(starts, append=len(key)), topic, a, b)


def distinct(numbers: Ints) -> tuple[Ints, Ints]:
    """`np.unique` with its inverse, without sorting where the numbers are small."""
    if numbers.max() > 4 * len(numbers):
        return np.unique(numbers, return_inverse=True)
    occurs = np.bincount(numbers) > 0
    return np.flatnonzero(occurs), (occurs.cumsum() - 1)[numbers]
