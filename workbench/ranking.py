"""The one rule that orders a run: by score, highest first, with ties going to the larger document id."""

from typing import Literal, Self

import numpy as np
import polars as pl

from workbench.frames import RUNS, conform, refuse_nulls
from workbench.keys import RowIndex, all_distinct, group_starts
from workbench.messages import InputError, choose
from workbench.resampling import Bools, Floats, Ints

Precision = Literal["float32", "float64"]

DEEPEST = 999_999_999
RANKING = ["system", "query_id"]


class Rankings:
    """Rows of runs as they came, and the ranking that each is in. Rows with no `system` column are of one system."""

    def __init__(self, rows: pl.DataFrame, starts: Ints | None = None) -> None:
        """`starts` are the rows' `group_starts`, where those are known."""
        self.rows = rows
        key = ranking_key(rows)
        starts = group_starts(rows, key) if starts is None else starts
        self.heads = rows[starts]
        """The first row of each ranking."""
        numbers = np.arange(len(starts), dtype=np.uint32)
        self._scattered = not all_distinct(self.heads, key)
        if self._scattered:
            index = RowIndex(self.heads[key], key)
            self.heads = self.heads[np.sort(index.first)]
            numbers = index.first.argsort().argsort().astype(np.uint32)[index.own]
        lengths = np.diff(starts, append=rows.height)
        self.number = np.repeat(numbers, lengths)
        """For each row, its ranking's index in `heads`."""
        self.sizes = np.bincount(numbers, lengths).astype(np.intp)

    def by_row(self, values: np.ndarray) -> np.ndarray:
        """A value for each ranking, on each of its rows."""
        return values[self.number] if self._scattered else np.repeat(values, self.sizes)

    def repeats(self) -> pl.DataFrame:
        """The rows that list a document again in one ranking."""
        entries = pl.DataFrame({"ranking": self.number, "doc_id": self.rows["doc_id"]})
        if all_distinct(entries, entries.columns):
            return self.rows.clear()
        return self.rows.filter(~entries.to_struct().is_first_distinct())

    def refuse_repeats(self) -> Self:
        if (repeats := self.repeats()).height:
            system, query, doc = repeats.select(*RANKING, "doc_id").row(0)
            raise InputError(
                f"{system} lists {doc} twice in topic {query}. wb.read_runs(frame, duplicates=...) merges them."
            )
        return self

    def order(self, precision: Precision = "float32") -> Ints:
        """The rows, ranking by ranking and best first.

        Scores compare as 32-bit floats, as in pytrec_eval and published TREC results. trec_eval 10 uses 64.
        """
        score = self.rows["score"].to_numpy()
        ranking = self.number
        if choose(precision, ("float32", "float64"), "precision") == "float32":
            with np.errstate(over="ignore"):
                score = score.astype(np.float32)
        same_ranking = ranking[1:] == ranking[:-1]
        if self._scattered or ((score[1:] > score[:-1]) & same_ranking).any():
            order = _argsort_by_score(ranking, score)
            score = score[order]
            ranking = ranking[order]
            same_ranking = ranking[1:] == ranking[:-1]
        else:
            order = np.arange(len(score))
        return self._break_ties_by_id(order, (score[1:] == score[:-1]) & same_ranking)

    def _break_ties_by_id(self, order: Ints, tied: Bools) -> Ints:
        """Only rows that tie with a neighbour are compared as text."""
        ties_with_previous = np.append(False, tied)
        tied_rows = np.flatnonzero(np.append(tied, False) | ties_with_previous)
        if len(tied_rows):
            by_id = self.rows["doc_id"][order[tied_rows]].arg_sort(descending=True).to_numpy()
            tie_group = np.cumsum(~ties_with_previous[tied_rows])
            order[tied_rows] = order[tied_rows[by_id[np.argsort(tie_group[by_id], kind="stable")]]]
        return order

    def ranked(self, precision: Precision = "float32") -> pl.DataFrame:
        """The rows in rank order, with their `rank`."""
        order = self.order(precision)
        positions = np.arange(self.rows.height)
        rows = self.rows if (order == positions).all() else self.rows[order]
        rank = positions + 1 - np.repeat(np.cumsum(self.sizes) - self.sizes, self.sizes)
        return rows.with_columns(rank=pl.Series(rank, dtype=pl.Int32))


def ranking_key(rows: pl.DataFrame) -> list[str]:
    return [name for name in RANKING if name in rows]


def copy_texts(rows: pl.DataFrame) -> pl.DataFrame:
    """Copy the strings of a few rows. Otherwise, rows taken from a large frame keep all its strings in memory."""
    return pl.DataFrame([c + "" if c.dtype == pl.String else c for c in rows])


def _argsort_by_score(ranking: np.ndarray, score: Floats) -> Ints:
    """Sort by ranking and then by falling score. Both go into one integer key, as sorting on two keys is slow."""
    if score.itemsize == 4:
        # A float's bits, read as a whole number, rise with its size. Those of a negative one fall.
        bits = score.view(np.int32)
        score_key = -(bits ^ ((bits >> 31) & 0x7FFFFFFF)).astype(np.int64)
    else:
        score_key = np.empty(len(score), np.int64)
        score_key[np.argsort(-score)] = np.arange(len(score))
    return np.argsort((ranking.astype(np.int64) << 33) + score_key)


def as_runs(runs: pl.DataFrame) -> pl.DataFrame:
    """Runs ready to be ranked: typed, and with every id and score there."""
    runs = conform(runs, RUNS, "runs", optional=["rank"])
    refuse_nulls(runs, [*RANKING, "doc_id"], "runs")
    if not runs["score"].is_not_nan().all(ignore_nulls=False):
        system, query, doc = runs.filter(pl.col("score").fill_nan(None).is_null()).select(*RANKING, "doc_id").row(0)
        raise InputError(f"{system} has no score for {doc} in topic {query}.")
    return runs


def ranked(runs: pl.DataFrame) -> pl.DataFrame:
    """The runs in rank order, with `rank` counted afresh from 1. Any `rank` that they had is ignored."""
    return Rankings(as_runs(runs)).ranked().select(*RUNS, pl.exclude(*RUNS))


def check_depth(depth: int) -> int:
    if not 1 <= depth <= DEEPEST:
        raise InputError(f"A depth must be 1 or more, not {depth}. The limit is {DEEPEST:,}.")
    return depth
