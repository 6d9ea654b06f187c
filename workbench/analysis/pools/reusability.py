"""Would a run have scored as well if it had not helped to build the pool?"""

import polars as pl

from workbench.analysis.criteria import by_criterion
from workbench.analysis.leaderboards.board import leaderboard
from workbench.analysis.measures.choosing import Measures, as_measures
from workbench.analysis.measures.engine import score
from workbench.analysis.measures.evaluation import evaluate, labels_for
from workbench.analysis.measures.hits import Hits, Judged
from workbench.frames import PAIR, as_labels, relevant_from
from workbench.messages import InputError
from workbench.ranking import Rankings, check_depth, ranked
from workbench.reading.exchange import Labels, Runs, runs_frame


@by_criterion
def unique_relevant(runs: Runs, labels: Labels, *, depth: int = 10) -> pl.DataFrame:
    """Relevant documents that only one run has in its top `depth`: `judge, system, query_id, doc_id, rank, grade`.

    >>> wb.unique_relevant(sample.runs, sample.labels, depth=3).row(0)
    ('sim-llm-generous', 'bm25', 'q14', 'p150', 3, 2.0)
    """
    return _relevant(_unique(ranked(runs_frame(runs)), depth), as_labels(labels))


@by_criterion
def leave_one_out(runs: Runs, labels: Labels, measure: Measures = "nDCG@10", *, depth: int = 10) -> pl.DataFrame:
    """Each run's score, and its score without the labels that it alone brought into the depth-`depth` pool.

    A row per judge and system: `unique_relevant`, `value`, `value_without`, and their `change`. A large drop
    means that the labels will undervalue a new system. Topics are combined as on the measure's leaderboard.
    The test is Zobel's (SIGIR 1998).

    >>> round(wb.leave_one_out(sample.runs, sample.labels, "AP", depth=3)["change"].min(), 3)
    -0.078
    """
    runs, labels = ranked(runs_frame(runs)), as_labels(labels)
    if len(wanted := as_measures(measure)) != 1:
        raise InputError("Leaving one out takes one measure.")
    labels = labels_for(wanted, labels)
    full = evaluate(runs, labels, wanted)
    unique, parts = _unique(runs, depth), [full.clear()]
    for (system,), run in runs.partition_by("system", as_dict=True).items():
        kept = labels.join(unique.filter(pl.col("system") == system), on=PAIR, how="anti", maintain_order="left")
        if kept.height:
            judged = Judged(kept)
            parts.append(score(Hits.of(judged.match(Rankings(run)), judged), judged, wanted))
    key = ["judge", "system"]
    counts = _relevant(unique, labels).group_by(key).len("unique_relevant")
    without = full.drop("value").join(pl.concat(parts)[[*key, "query_id", "value"]], on=[*key, "query_id"], how="left")
    before = leaderboard(full, resamples=0)
    after = leaderboard(without.with_columns(pl.col("value").fill_null(0)), resamples=0)
    rows = full.select(*key, "measure").unique(maintain_order=True)
    for part in (counts, before.select(*key, "value"), after.select(*key, value_without="value")):
        rows = rows.join(part, on=key, how="left", maintain_order="left")
    change = (pl.col("value_without") - pl.col("value")).round(14)
    rows = rows.with_columns(value_without=pl.when(pl.col("value").is_not_null()).then("value_without"))
    return rows.with_columns(pl.col("unique_relevant").fill_null(0).cast(pl.Int64), change=change)


def _relevant(rows: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    relevant = labels.filter(pl.col("grade") >= relevant_from(labels)).select("judge", *PAIR, "grade")
    return rows.join(relevant, on=PAIR, maintain_order="left_right").select("judge", "system", *PAIR, "rank", "grade")


def _unique(runs: pl.DataFrame, depth: int) -> pl.DataFrame:
    return runs.filter(pl.col("rank") <= check_depth(depth)).filter(pl.len().over(PAIR) == 1)
