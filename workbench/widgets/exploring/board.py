"""A leaderboard to click through: from systems, to one system's topics, to one topic's ranking or answer."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any, ClassVar

import ipywidgets as widgets
import numpy as np
import plotly.graph_objects as go
import polars as pl

from workbench import plot
from workbench.analysis.leaderboards.board import leaderboard
from workbench.analysis.leaderboards.judges import pool_gap
from workbench.analysis.leaderboards.scoring import scores as scores_of
from workbench.analysis.leaderboards.significance import compare_systems
from workbench.analysis.measures.choosing import AnyMeasure, Measures, as_measures
from workbench.analysis.measures.evaluation import labels_for, match_runs, score_matches
from workbench.analysis.measures.hits import Judged, Matches
from workbench.analysis.pools import MANY_UNJUDGED
from workbench.collection.loading import Collection, with_texts
from workbench.frames import PAIR, item_key, only_judges
from workbench.messages import InputError, collect_notes, count, listing, percent
from workbench.paper.figures.systems import dot_rows
from workbench.paper.tables.results import cell_text
from workbench.widgets.exploring.passages import passage_list, topic_labels
from workbench.widgets.exploring.view import HTML, CollectionView, sentence

_MEASURES = ("nDCG@10", "AP", "P@10", "RR", "R@100", "Bpref", "RBP", "ERR@20", "Judged@10")
_DEPTH = 20


def explore_leaderboard(
    collection: Collection, measures: Measures = _MEASURES, *, judge: str | None = None
) -> widgets.Widget:
    """A widget with the leaderboard under a measure, a judge and topics of your choice.

    Click a system for its score on each topic, and a topic for its ranking, or its answer, with every judge's grades.
    A second system can be set beside it. The widget's `selection` is the last of these that is open. Its `figure` is
    the open systems' topics, or else the board.

    >>> wb.explore_leaderboard(sample, ["nDCG@10", "AP"])
    Run this cell to explore the leaderboard of sample.
    """
    if collection.labels.is_empty() or (collection.runs.is_empty() and "system" not in collection.labels):
        return sentence(
            f"A leaderboard needs {'runs' if collection.judges else 'labels'}, and {collection.name} has none."
        )
    if collection.runs.is_empty():  # The answers are ranked by whoever graded most of them.
        return BoardView(
            collection, {}, collection.choose_reference(judge or collection.labels["judge"].mode().sort()[0])
        )
    by_name = {str(measure): measure for measure in as_measures(measures)}
    return BoardView(collection, by_name, collection.choose_reference(judge))


class BoardView(CollectionView):
    clears: ClassVar = {"all": ("topics",)}

    def __init__(self, collection: Collection, measures: dict[str, AnyMeasure], judge: str) -> None:
        """With no measures, the labels are of answers, and the score is the grade."""
        self._measures, self._scored, self._matched = measures, cache(self._score), cache(self._match)
        self._topics = topic_labels(collection)
        self._judges = collection.judges
        first = next(iter(measures), "Mean")
        super().__init__(
            collection, measure=first, judge=judge, judged_only=False, topics=[], system="", other="", topic=""
        )

    def __repr__(self) -> str:
        return f"Run this cell to explore the leaderboard of {self._collection.name}."

    def _match(self, criterion: str) -> tuple[Judged, Matches]:
        """Join the runs to all the judges' labels, once. That is most of the work."""
        judged = Judged(labels_for(list(self._measures.values()), self._by_criterion[criterion].labels))
        return judged, match_runs(self._collection.runs, judged)

    def _coverage_note(self, scores: pl.DataFrame) -> list[str]:
        """Warn if the judge labelled so little of the runs that coverage, and not relevance, may decide the order."""
        judge = self.chosen["judge"]
        reference = self._collection.reference or self.chosen["judge"]
        if not self._measures:
            return []
        share = scores.select(pl.mean("judged_share")).item()
        sentences = [f"{judge} labelled {percent(share)} of the rankings, and the gaps move the scores."]
        with suppress(InputError):
            paired = scores.join(
                self._scored(self.chosen["criterion"], self.chosen["measure"], reference, False)[0],
                on=["system", "query_id"],
            )
            paired = paired.group_by("system").agg("judged_share", "judged_share_right")
            if share < 1 and pool_gap(judge, reference, *(np.array(paired[i].to_list()) for i in paired.columns[1:])):
                return [*sentences, f"So a difference from the order under {reference} says nothing about this judge."]
        return sentences if share < 1 - MANY_UNJUDGED else []

    def _score(self, criterion: str, measure: str, judge: str, judged_only: bool) -> tuple[pl.DataFrame, list[str]]:
        labels = only_judges(self._by_criterion[criterion].labels, [judge])
        with collect_notes() as notes:
            if not self._measures:
                return scores_of(labels).with_columns(measure=pl.lit(criterion or measure)), notes
            judged, matches = self._matched(criterion)
            return score_matches(matches, judged.only(judge), [self._measures[measure]], judged_only), notes

    @property
    def selection(self) -> pl.DataFrame:
        """The open topic's rankings or answers; else the open systems' scores on each topic; else the leaderboard."""
        scores = self._scores()[0]
        systems = self._systems()
        if not systems:
            return leaderboard(scores)
        if self.chosen["topic"] not in scores["query_id"]:
            return scores.filter(pl.col("system").is_in(systems))
        is_open = pl.col("system").is_in(systems) & (pl.col("query_id") == self.chosen["topic"])
        if not self._measures:
            return with_texts(self._whole, self._whole.labels.filter(is_open))
        runs = self._collection.runs.filter(is_open)
        grades = self._collection.labels.filter(judge=self.chosen["judge"]).select(*PAIR, "grade")
        return with_texts(self._collection, runs.join(grades, on=PAIR, how="left", maintain_order="left"))

    @property
    def figure(self) -> go.Figure:
        scores = self._scores()[0]
        systems = self._systems()
        if not systems:
            return plot.leaderboard(leaderboard(scores))
        topics = _gaps_by_topic(scores, *systems)
        comparison_name = systems[1] if len(systems) > 1 else "Median of all systems"
        values = {systems[0]: topics["own"].to_list(), comparison_name: topics["beside"].to_list()}
        title = f"{self.chosen['measure']} under {self.chosen['judge']}"
        return dot_rows([self._topics[topic] for topic in topics["query_id"]], values, title)

    def _systems(self) -> list[str]:
        system = self.chosen["system"]
        other = self.chosen["other"]
        return list(dict.fromkeys(filter(None, [system, other]))) if system else []

    def _scores(self) -> tuple[pl.DataFrame, list[str]]:
        scores, notes = self._scored(*(self.chosen[name] for name in ("criterion", "measure", "judge", "judged_only")))
        if self.chosen["topics"]:
            scores = scores.filter(pl.col("query_id").is_in(self.chosen["topics"]))
        if scores.is_empty():
            raise InputError(f"{self.chosen['judge']} has no labels for these topics.")
        return scores, notes

    def _draw(self) -> dict[str, str]:
        chosen = self.chosen
        controls = self._criterion_menu() + HTML.menu("Judge", "judge", self._judges, chosen["judge"])
        if self._measures:
            controls = HTML.menu("Measure", "measure", list(self._measures), chosen["measure"]) + controls
            controls += HTML.check("Score judged documents only", "judged_only", chosen["judged_only"])
        topics = HTML.menu("Topics", "topics", self._topics.items(), chosen["topics"], multiple=True)
        parts = {"controls": controls, "bar": topics + HTML.button("All topics", "all", "", bool(chosen["topics"]))}
        parts |= dict.fromkeys(("notes", "systems", "topics", "passages"), "")
        try:
            scores, notes = self._scores()
        except InputError as error:
            return parts | {"notes": HTML.sentences([str(error)])}
        with collect_notes() as board_notes:
            board = leaderboard(scores)
            if self.chosen["system"] in board["system"]:
                parts |= {"topics": self._by_topic(scores, board), "passages": self._rankings(scores)}
        systems = count(board.height, "system")
        topic_count = count(scores["query_id"].n_unique(), "topic")
        summary = f"{systems} by {chosen['measure']} under {chosen['judge']}, over {topic_count}. Click a system."
        return parts | {
            "notes": HTML.sentences([summary, *self._coverage_note(scores), *notes, *board_notes]),
            "systems": self._board(board),
        }

    def _board(self, board: pl.DataFrame) -> str:
        to_percent = _make_percent_scale(pl.concat([board["value"], board["low"], board["high"]]))
        rows = []
        for rank, system, value, low, high in board.select("rank", "system", "value", "low", "high").rows():
            marks: list[tuple[str, float, float | None]] = (
                [] if value is None else [("wb-dot", to_percent(value), None)]
            )
            interval_text = "" if low is None else f"{low:.3f} to {high:.3f}"
            marks += [("wb-span", to_percent(low), to_percent(high) - to_percent(low))] if interval_text else []
            numbers = [cell_text(value, 3), interval_text, cell_text(rank, 0)]
            rows.append({"value": system, "label": system, "marks": marks, "numbers": numbers})
        headings = [self.chosen["measure"], "95% interval", "Rank"]
        return HTML.chart("system", "System", headings, rows, self.chosen["system"], "topics")

    def _by_topic(self, scores: pl.DataFrame, board: pl.DataFrame) -> str:
        system, *others = self._systems()
        topics = _gaps_by_topic(scores, system, *others)
        to_percent = _make_percent_scale(scores["value"])
        rows = []
        for topic, score, other, gap in topics.rows():
            marks = [
                (kind, to_percent(v), None)
                for kind, v in (("wb-dot wb-other", other), ("wb-dot", score))
                if v is not None
            ]
            numbers = [cell_text(number, 3) for number in (score, other, gap)]
            rows.append({"value": topic, "label": self._topics[topic], "marks": marks, "numbers": numbers})
        options = [("", "the median system"), *(name for name in board["system"].sort() if name != system)]
        headings = [f"● {system}", f"■ {others[0] if others else 'Median'}", "Gap"]
        standing = (
            _compare_two_systems(scores, system, others[0], topics["gap"]) if others else _describe_ties(scores, system)
        )
        rank, n_topics = board.filter(system=system).select("rank", "topics").row(0)
        place = f"has rank {rank}" if rank else f"has no rank, as it has only {count(n_topics, 'topic')}"
        return (
            HTML.sentences([f"{system} {place}. {standing} Click a topic; its weakest are first."])
            + HTML.menu("Beside", "other", options, others[0] if others else "")
            + HTML.chart("topic", "Topic", headings, rows, self.chosen["topic"], "passages", " ".join(self._systems()))
        )

    def _rankings(self, scores: pl.DataFrame) -> str:
        topic = self.chosen["topic"]
        systems = self._systems()
        parts = []
        if topic not in scores["query_id"]:
            return ""
        for system in systems:
            if self._measures:
                ranking = self._collection.runs.filter(system=system, query_id=topic)
                title = (
                    f"The top {min(ranking.height, _DEPTH)} of {ranking.height:,} by {system} for {self._topics[topic]}"
                )
                top = ranking.head(_DEPTH).select(*PAIR, "rank")
                listed = passage_list(self._collection, top, [self.chosen["judge"]], "rank", alone=len(systems) > 1)
            else:
                labels = self._collection.labels.filter(system=system, query_id=topic)
                title = f"The answer of {system}"
                answers = labels.select(item_key(labels)).unique(maintain_order=True)
                listed = passage_list(self._collection, answers, [self.chosen["judge"]])
            parts.append(HTML.heading(title) + listed)
        return HTML.sides(parts)


def _gaps_by_topic(scores: pl.DataFrame, system: str, other: str | None = None) -> pl.DataFrame:
    """`query_id, own, beside, gap`, with the system's weakest first. `beside` is `other`'s score, or the median."""
    value = pl.col("value")
    beside = value.filter(system=other).mean() if other else value.median()
    topics = scores.group_by("query_id", maintain_order=True).agg(own=value.filter(system=system).mean(), beside=beside)
    return topics.with_columns(gap=pl.col("own") - pl.col("beside")).sort("gap", nulls_last=True, maintain_order=True)


def _describe_ties(scores: pl.DataFrame, system: str) -> str:
    if scores["system"].n_unique() < 2:
        return "It is the only system."
    tied = leaderboard(scores, test="t", resamples=0).filter(system=system).row(0, named=True)["tied_with"]
    if tied is None:
        return ""
    ties = f"cannot be told from {listing(tied, 3)}" if tied else "differs from every other system"
    return f"It {ties} (paired t-tests with Holm’s correction)."


def _compare_two_systems(scores: pl.DataFrame, system: str, other: str, gaps: pl.Series) -> str:
    """Which of two systems is ahead, on how many topics, and how surely."""
    pairs = compare_systems(scores, resamples=0)
    two_systems = [system, other]
    pair = pairs.filter(
        pl.col("system_a").is_in(two_systems), pl.col("system_b").is_in(two_systems), pl.col("topics") > 0
    )
    if pair.is_empty():
        return f"No topic has a score for both it and {other}."
    ahead, difference, p, p_holm = pair.select("system_a", "difference", "p", "p_holm").row(0)
    lead = f"{difference:.3f} {'above' if ahead == system else 'below'}" if round(difference, 3) else "level with"
    higher = int((gaps > 1e-9).sum())
    lower = int((gaps < -1e-9).sum())
    summary = f"It is {lead} {other}: higher on {count(higher, 'topic')} and lower on {lower:,}."
    if p is None:
        return summary
    corrected = f" Holm’s correction for all {pairs.height:,} pairs makes that {_format_p(p_holm)}."
    return f"{summary} A paired t-test gives {_format_p(p)}." + (corrected if pairs.height > 1 else "")


def _format_p(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def _make_percent_scale(values: pl.Series) -> Callable[..., Any]:
    """A function from a value to its position on a bar, with 0 and 100 at the minimum and maximum of `values`."""
    return partial(np.interp, xp=np.array([values.min(), values.max()]), fp=[0, 100])
