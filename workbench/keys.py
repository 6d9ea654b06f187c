"""Finding equal rows by their hashes, which is many times faster and smaller than comparing texts.

`benchmarks/plumbing.py` shows that this pays against polars' own joins and `is_duplicated`. Equal hashes only give
candidates. The texts are then compared, so a collision cannot change a result.
"""

from collections.abc import Sequence
from itertools import count, pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

_CHUNK_ROWS = 1 << 20


def _hashes(frame: pl.DataFrame, columns: Sequence[str], seed: int = 0) -> NDArray[np.uint64]:
    mixed = frame[columns[0]].hash(seed).to_numpy(writable=True)
    for name in columns[1:]:
        mixed *= np.uint64(0x9E3779B97F4A7C15)
        mixed ^= frame[name].hash(seed).to_numpy()
    return mixed


def all_distinct(frame: pl.DataFrame, columns: Sequence[str]) -> bool:
    hashes = _hashes(frame, columns)
    hashes.sort()
    if not (is_repeat := hashes[1:] == hashes[:-1]).any():
        return True
    same_hash = frame[list(columns)].filter(_hashes(frame, columns) == hashes[is_repeat.argmax()])
    return same_hash.n_unique() == same_hash.height and frame.n_unique(columns) == frame.height


def group_starts(frame: pl.DataFrame, columns: Sequence[str]) -> NDArray[np.intp]:
    """The rows that differ from the one before in any of these columns."""
    changes = np.zeros(frame.height, bool)
    changes[:1] = True
    for name in columns:
        changes[1:] |= frame[name][1:].ne_missing(frame[name][:-1]).to_numpy()
    return np.flatnonzero(changes)


def split_groups(frame: pl.DataFrame, columns: Sequence[str]) -> dict[tuple[Any, ...], pl.DataFrame]:
    """`partition_by`, without its copy where each group's rows are together already."""
    starts = group_starts(frame, columns)
    if not all_distinct(heads := frame[list(columns)][starts], columns):
        return frame.partition_by(columns, as_dict=True)
    bounds = pairwise([*starts.tolist(), frame.height])
    return {key: frame[start:end] for key, (start, end) in zip(heads.rows(), bounds, strict=True)}


class RowIndex:
    """The distinct values of some columns, in `rows`, with a quick way to look others up among them."""

    def __init__(self, frame: pl.DataFrame, columns: Sequence[str]) -> None:
        self._columns = list(columns)
        for self._seed in count():
            hashes = _hashes(frame, columns, self._seed)
            self._index(np.sort(hashes))
            self.own = np.empty(frame.height, np.uint32)
            """For each row of `frame`, its index in `rows`."""
            for start in range(0, frame.height, _CHUNK_ROWS):
                self.own[start : start + _CHUNK_ROWS] = self._places(hashes[start : start + _CHUNK_ROWS])
            self.first = np.empty(len(self._hashes) - 1, np.uint32)
            """For each of `rows`, where it first comes in `frame`."""
            self.first[self.own[::-1]] = np.arange(frame.height, dtype=np.uint32)[::-1]
            self.rows = frame[self.first]
            if self._same(frame, self.own).all():
                break

    def _index(self, sorted_hashes: NDArray[np.uint64]) -> None:
        """A hash's leading bits are its slot. Slots outnumber hashes, so a lookup seldom needs a second probe."""
        distinct = np.append(sorted_hashes[:1], sorted_hashes[1:][sorted_hashes[1:] != sorted_hashes[:-1]])
        self._hashes = np.append(distinct, np.uint64(2**64 - 1))
        bits = min(len(distinct).bit_length() + 3, max(len(distinct).bit_length(), 22))
        self._shift = np.uint64(64 - bits)
        slots = self._slots(distinct)
        self._used = np.zeros(1 << bits, bool)
        self._starts = np.zeros(1 << bits, np.uint32)
        self._used[slots] = True
        self._starts[slots[::-1]] = np.arange(len(slots), dtype=np.uint32)[::-1]

    def _slots(self, hashes: NDArray[np.uint64]) -> NDArray[np.int64]:
        return (hashes >> self._shift).view(np.int64)

    def _places(self, hashes: NDArray[np.uint64]) -> NDArray[np.uint32]:
        """Where each hash is, or would be. Their slots must be in use."""
        indices = self._starts.take(self._slots(hashes))
        unresolved = np.flatnonzero(self._hashes.take(indices) < hashes)
        while len(unresolved):
            indices[unresolved] += 1
            unresolved = unresolved[self._hashes.take(indices[unresolved]) < hashes[unresolved]]
        return np.minimum(indices, max(len(self._hashes) - 2, 0))

    def _same(self, frame: pl.DataFrame, indices: NDArray[np.uint32]) -> NDArray[np.bool_]:
        same = np.ones(frame.height, bool)
        for start in range(0, frame.height, _CHUNK_ROWS):
            chunk = frame.slice(start, _CHUNK_ROWS)
            candidates = self.rows[self._columns][indices[start : start + _CHUNK_ROWS]]
            for name in self._columns:
                same[start : start + _CHUNK_ROWS] &= chunk[name].eq_missing(candidates[name]).to_numpy()
        return same

    def find(self, frame: pl.DataFrame) -> tuple[NDArray[np.intp], NDArray[np.uint32]]:
        """The rows of `frame` that are in the index, and their positions in `rows`."""
        hashes = _hashes(frame, self._columns, self._seed)
        rows = np.flatnonzero(self._used.take(self._slots(hashes)))
        indices = self._places(hashes := hashes[rows])
        hash_matches = np.flatnonzero(self._hashes.take(indices) == hashes)
        rows = rows[hash_matches]
        indices = indices[hash_matches]
        same = self._same(frame[self._columns][rows], indices)
        return rows[same], indices[same]
