"""Runs cut down to what scoring needs: the documents that have a label, and the length of each ranking."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from workbench.frames import natural_order
from workbench.keys import RowIndex
from workbench.ranking import Precision, Rankings, copy_texts
from workbench.resampling import Bools, Ints


@dataclass(frozen=True)
class Matches:
    """The labelled documents of some rankings, and each ranking's length."""

    heads: pl.DataFrame
    """Each ranking's first row, with the number of documents `retrieved`, and of those `labelled`."""
    rows: pl.DataFrame
    """`pair, rank` for each labelled document, ranking by ranking and in rank order."""

    @classmethod
    def joined(cls, parts: Sequence["Matches"]) -> "Matches":
        """The parts of one source. If their rows have a `line`, the rankings are put back in the order of the file."""
        if len(parts) == 1:
            return parts[0]
        heads = pl.concat(part.heads for part in parts)
        rows = pl.concat(part.rows for part in parts)
        if "line" in heads and not heads["line"].is_sorted():
            lines = np.repeat(heads["line"].to_numpy(), heads["labelled"].to_numpy())
            heads = heads.sort("line")
            rows = rows[np.argsort(lines, kind="stable")]
        return cls(heads, rows)


class Judged:
    """The labels, with their pairs and their topics numbered."""

    def __init__(self, labels: pl.DataFrame) -> None:
        self.labels = labels
        self.topics = labels["query_id"].unique().to_frame().sort(natural_order("query_id")).to_series()
        self._known_topics = pl.Enum(self.topics)
        pairs = pl.DataFrame({"topic": self.topic_numbers(labels["query_id"]), "doc_id": labels["doc_id"]})
        self.pairs = RowIndex(pairs, pairs.columns)
        self.topic_of_pair = self.pairs.rows["topic"].to_numpy()
        self.pair_of_label = self.pairs.own

    def topic_numbers(self, query_ids: pl.Series) -> pl.Series:
        return number_names(query_ids, self._known_topics)

    def only(self, judge: str) -> "Judged":
        """One judge's labels under the same numbers, so that the runs need not be matched again."""
        subset = copy(self)
        is_judge = self.labels["judge"] == judge
        subset.labels = self.labels.filter(is_judge)
        subset.pair_of_label = self.pair_of_label[is_judge.to_numpy()]
        return subset

    def has_topic(self) -> Bools:
        return np.bincount(self.topic_of_pair[self.pair_of_label], minlength=len(self.topics)) > 0

    def match(self, rankings: Rankings, precision: Precision = "float32") -> Matches:
        topic = self.topic_numbers(rankings.heads["query_id"]).fill_null(len(self.topics)).to_numpy()
        rows, pairs = self.pairs.find(
            pl.DataFrame({"topic": rankings.by_row(topic), "doc_id": rankings.rows["doc_id"]})
        )
        pair = np.full(rankings.rows.height, -1, np.int32)
        pair[rows] = pairs
        pair = pair.take(rankings.order(precision))
        positions = np.flatnonzero(pair >= 0)
        sizes = rankings.sizes
        starts = np.cumsum(sizes) - sizes
        labelled = np.diff(np.searchsorted(positions, starts), append=len(positions))
        counts = [pl.Series("retrieved", sizes.astype(np.int32)), pl.Series("labelled", labelled.astype(np.int32))]
        rank = (positions + 1 - np.repeat(starts, labelled)).astype(np.int32)
        return Matches(copy_texts(rankings.heads).hstack(counts), pl.DataFrame({"pair": pair[positions], "rank": rank}))


def number_names(names: pl.Series, known: pl.Enum) -> pl.Series:
    """Each name's index in `known`; null if it is not there."""
    return names.cast(known, strict=False).to_physical().cast(pl.UInt32)


@dataclass(frozen=True)
class Hits:
    """The labelled documents of all rankings. A ranking's number is system * (the number of topics) + topic."""

    systems: pl.Series
    retrieved: NDArray[np.int32]
    """For each ranking, how many documents it has."""
    numbers: NDArray[np.uint32]
    sizes: Ints
    """For each ranking that a run has, its number, and how many entries of `pair` and `rank` belong to it."""
    pair: Ints
    rank: NDArray[np.int32]
    """For each labelled document, ranking by ranking and in rank order."""
    _tops: dict[int, "Hits"] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, matches: Matches, judged: Judged) -> "Hits":
        heads = matches.heads
        n_topics = len(judged.topics)
        systems = heads["system"].unique(maintain_order=True)
        numbers = number_names(heads["system"], pl.Enum(systems)) * n_topics + judged.topic_numbers(heads["query_id"])
        on_judged_topics = heads.filter(numbers.is_not_null())
        ranking_numbers = numbers.drop_nulls().to_numpy()
        retrieved = np.zeros(len(systems) * n_topics, np.int32)
        retrieved[ranking_numbers] = on_judged_topics["retrieved"].to_numpy()
        pair = matches.rows["pair"].to_numpy().astype(np.intp)
        rank = matches.rows["rank"].to_numpy()
        return cls(
            systems, retrieved, ranking_numbers, on_judged_topics["labelled"].to_numpy().astype(np.intp), pair, rank
        )

    @cached_property
    def starts(self) -> Ints:
        """Where the documents of each of `numbers` begin."""
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def ranking(self) -> NDArray[np.uint32]:
        """For each document, its ranking's number."""
        return np.repeat(self.numbers, self.sizes)

    def places(self) -> NDArray[np.int32]:
        """For each document, its position from 1 among the hits of its ranking."""
        return np.arange(1, len(self.rank) + 1, dtype=np.int32) - np.repeat(self.starts.astype(np.int32), self.sizes)

    def so_far(self, met: Bools) -> NDArray[np.int32]:
        """A running count that begins afresh in each ranking. polars' own takes twenty times as long."""
        running = np.cumsum(np.append(False, met), dtype=np.int32)
        return running[1:] - np.repeat(running[self.starts], self.sizes)

    def down_to(self, rank: int | None) -> "Hits":
        if rank is None:
            return self
        if rank not in self._tops:
            self._tops[rank] = self._filter(self.rank <= rank)
        return self._tops[rank]

    def among(self, pairs: Bools) -> "Hits":
        return self._filter(pairs.take(self.pair))

    def closed_up(self) -> "Hits":
        """The condensed lists: ranks as if the runs had retrieved no other documents."""
        retrieved = np.zeros_like(self.retrieved)
        retrieved[self.numbers] = self.sizes
        return replace(self, retrieved=retrieved, rank=self.places())

    def _filter(self, kept: Bools) -> "Hits":
        indices = np.flatnonzero(kept)
        sizes = np.diff(np.searchsorted(indices, self.starts), append=len(indices))
        # Nothing is out of bounds, and clipping is quicker than checking.
        return replace(
            self, sizes=sizes, pair=self.pair.take(indices, mode="clip"), rank=self.rank.take(indices, mode="clip")
        )
