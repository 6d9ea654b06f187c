"""Scoring all runs under all judges at once."""

from collections.abc import Sequence
from contextlib import closing, suppress

import numpy as np
import polars as pl

from workbench.analysis.criteria import by_criterion
from workbench.analysis.measures.choosing import AnyMeasure, Measures, as_measures
from workbench.analysis.measures.engine import by_subtopic, score
from workbench.analysis.measures.hits import Hits, Judged, Matches
from workbench.analysis.measures.names import Measure
from workbench.frames import (
    PAIR,
    as_labels,
    distinct_values,
    item_key,
    judge_names,
    natural_order,
    qrels_of,
    relevant_from,
    require_order,
)
from workbench.messages import InputError, count, held_notes, listing, note, percent
from workbench.ranking import Precision
from workbench.reading.columns import Columns
from workbench.reading.duplicates import Rule
from workbench.reading.exchange import Labels, Runs, labels_frame
from workbench.reading.files import other_encoding
from workbench.reading.runs import combine_runs, map_sources, ways_to_read
from workbench.reading.streaming import StartOver


@by_criterion
def evaluate(
    runs: Runs,
    labels: Labels,
    measures: Measures = "nDCG@10",
    *,
    judged_only: bool = False,
    precision: Precision = "float32",
    columns: Columns | None = None,
    duplicates: Rule = "error",
    encoding: str | None = None,
) -> pl.DataFrame:
    """Score every run under every judge: `judge, system, query_id, measure, value, judged_share`.

    `judged_share` is how much of the ranking, down to the measure's cut-off, has the judge's label. The rest counts
    as not relevant, so judges whose shares differ much are not compared.

    As with `trec_eval -c`, each judge's own topics count: one that a run lacks scores 0, and one that the judge
    lacks is ignored. Both are reported. A measure without `rel=` takes the judge's declared threshold, else 1.

    Args:
        runs: a frame, or whatever `wb.read_runs` takes, with its `columns`, `duplicates` and `encoding`. Files and lazy
            frames are read in batches, and only their labelled documents stay in memory.
        labels: a frame, or whatever `wb.read_labels` takes.
        measures: names, ir_measures' objects, or functions of a topic's ranked grades; one, or a list.
        judged_only: drop unjudged documents from the rankings first, instead of counting them as not relevant.
        precision: how scores are compared; `float64` is the rule of trec_eval 10.

    >>> runs = pl.DataFrame({"system": "s", "query_id": "t1", "doc_id": ["oak", "elm"], "score": [2.0, 1.0]})
    >>> labels = pl.DataFrame({"judge": ["j"], "query_id": "t1", "doc_id": "elm", "grade": 1})
    >>> evaluate(runs, labels, ["RR"]).row(0)
    ('j', 's', 't1', 'RR', 0.5, 0.5)
    """
    parsed_measures = as_measures(measures)
    with other_encoding(encoding):
        labels = labels_for(parsed_measures, labels_frame(labels))
        for given, what in ((parsed_measures, "measures"), (labels, "labels"), (runs, "runs")):
            if isinstance(given, list | pl.DataFrame) and not len(given):
                raise InputError(f"Nothing to score: there are no {what}.")
        judged = Judged(labels)
        matches = match_runs(runs, judged, precision, columns, duplicates)
    return score_matches(matches, judged, parsed_measures, judged_only)


def labels_for(measures: Sequence[AnyMeasure], labels: pl.DataFrame) -> pl.DataFrame:
    """The labels, with their subtopics if a measure is about those. The others need one grade for each document."""
    labels = as_labels(labels)
    if not (any(map(by_subtopic, measures)) and item_key(labels) == [*PAIR, "subtopic"]):
        return qrels_of(labels)
    if not all(map(by_subtopic, measures)):
        qrels_of(labels)
    return labels


def match_runs(
    runs: Runs, judged: Judged, precision: Precision = "float32", columns: Columns | None = None, rule: Rule = "error"
) -> Matches:
    """Read the runs, rank each topic's documents, and keep the ranks of those that have a label."""

    def match(source: object) -> Matches:
        for rankings in ways_to_read(source, columns, rule):
            with suppress(StartOver), held_notes(StartOver), closing(rankings):
                parts = [judged.match(part, precision) for part in rankings]
                break
        return Matches.joined(parts)

    by_source = map_sources([runs], match)
    return Matches(
        combine_runs([(path, matches.heads) for path, matches in by_source]),
        pl.concat(matches.rows for _, matches in by_source),
    )


def score_matches(matches: Matches, judged: Judged, measures: Sequence[AnyMeasure], judged_only: bool) -> pl.DataFrame:
    """Join the grades to the ranked documents and score them, with a note on whatever makes the scores doubtful."""
    require_order(judged.labels, "Scoring")
    hits = Hits.of(matches, judged)
    topics = judged.topics.filter(judged.has_topic())
    _note_topics(matches.heads, topics)
    _note_documents(matches.heads.filter(pl.col("query_id").is_in(topics.implode())), hits, judged)
    _note_thresholds(judged.labels, measures)
    note_capped_grades(judged.labels, measures)
    scores = score(hits, judged, measures, judged_only)
    _note_partial_judges(scores)
    if scores["value"].has_nulls():
        _report_undefined(scores)
    return scores


def _report_undefined(scores: pl.DataFrame) -> None:
    columns = scores.group_by("judge", "measure", maintain_order=True).agg(pl.count("value"))
    if (empty := columns.filter(value=0)).height:
        measures, judges = (listing(distinct_values(empty, name), 3) for name in ("measure", "judge"))
        reason = f"There is no {measures} under {judges}: no grade is high enough to be relevant. Write a lower rel=."
        if empty.height == columns.height:
            raise InputError(reason)
        note(reason)


def _note_topics(rankings: pl.DataFrame, judged_topics: pl.Series) -> None:
    """Say which topics of the runs have no labels, and which judged topics a run lacks."""
    is_judged = rankings["query_id"].is_in(judged_topics.implode())
    unjudged = rankings.filter(~is_judged).sort(natural_order("query_id"))["query_id"].unique(maintain_order=True)
    if not is_judged.any():
        raise InputError(
            f"The runs and the labels share no topic. The runs have {listing(unjudged, 3)}; "
            f"the labels have {listing(judged_topics, 3)}."
        )
    if len(unjudged):
        note(f"Ignored {count(len(unjudged), 'topic')} of the runs with no labels: {listing(unjudged)}.")
    if is_judged.sum() < rankings["system"].n_unique() * len(judged_topics):
        by_system = rankings.group_by("system").agg("query_id").sort("system")
        missing_topics = pl.lit(judged_topics.to_list()).list.set_difference("query_id")
        gaps = [
            f"{listing(systems, 3)}: {'topics' if topics[1:] else 'topic'} {listing(topics)}"
            for topics, systems in by_system.group_by(missing_topics, maintain_order=True).agg("system").rows()
            if topics
        ]
        more = f"; and more in {count(len(gaps) - 4, 'other case')}" if gaps[4:] else ""
        note(f"A judged topic that a run lacks scores 0. Missing from {'; '.join(gaps[:4])}{more}.")


def _note_documents(heads: pl.DataFrame, hits: Hits, judged: Judged) -> None:
    """A run with no labelled document at all most likely spells its ids another way."""
    is_labelled = np.bincount(judged.pair_of_label, minlength=len(judged.topic_of_pair)).astype(bool)
    sizes = hits.sizes if is_labelled.all() else hits.among(is_labelled).sizes
    labelled_per_system = np.bincount(hits.numbers // len(judged.topics), sizes, len(hits.systems))
    if (
        unmatched := heads.filter(pl.col("system").is_in(hits.systems.filter(labelled_per_system == 0).implode()))
    ).height:
        label_doc_id = judged.labels.filter(query_id=unmatched["query_id"][0])["doc_id"][0]
        note(
            f"No document of {listing(distinct_values(unmatched, 'system'), 3)} has a label. "
            f"Are the ids alike? A run has {unmatched['doc_id'][0]!r}, and the labels {label_doc_id!r}."
        )


def _note_thresholds(labels: pl.DataFrame, measures: Sequence[AnyMeasure]) -> None:
    """Say from which grade a document is relevant, where that is not 1, or where grades such as 0.8 fall below it."""
    if not (affected := listing(measure for measure in measures if measure.takes_threshold)):
        return
    thresholds = labels.select(relevant_from(labels)).to_series().unique().sort()
    if (thresholds != 1).any():
        grades = " or ".join(f"{grade:g}" for grade in thresholds)
        note(f"{affected}: relevant from grade {grades}, as declared. Write rel= in the measure to choose.")
    if (below := labels.filter(pl.col("grade").is_between(0, 1, closed="none"), relevant_from(labels) == 1)).height:
        note(
            f"{affected}: the threshold is grade 1, so the grades of {listing(judge_names(below), 3)} between 0 and 1 "
            "count as not relevant. Write rel= in the measure to choose, as in AP(rel=0.5)."
        )


def note_capped_grades(labels: pl.DataFrame, measures: Sequence[AnyMeasure]) -> None:
    for measure in measures:
        if isinstance(measure, Measure) and measure.name == "ERR":
            max_grade = dict(measure.options).get("max", 4)
            if (labels["grade"] > max_grade).any():
                note(f"{measure}: grades above {max_grade:g} count as {max_grade:g}. Set the top grade with max=.")


def _note_partial_judges(scores: pl.DataFrame) -> None:
    shares = scores.group_by("judge", maintain_order=True).agg(share=pl.mean("judged_share"))
    if partial := shares.filter(pl.col("share") < 0.9 * pl.max("share")).rows():
        note(
            f"Less of the rankings has labels from {listing((f'{j} ({percent(share)})' for j, share in partial), 4)}, "
            "and the gaps move the scores. To compare judges, score wb.shared_labels(...)."
        )
