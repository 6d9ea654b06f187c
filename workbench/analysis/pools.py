"""Pools: how deep the labels go, what to label next, and whether they serve a new system."""

from collections.abc import Sequence

import polars as pl

from workbench import frames
from workbench.analysis.criteria import by_criterion
from workbench.analysis.leaderboards.board import leaderboard
from workbench.analysis.measures.choosing import Measures, as_measures
from workbench.analysis.measures.engine import score
from workbench.analysis.measures.evaluation import evaluate, labels_for
from workbench.analysis.measures.hits import Hits, Judged
from workbench.frames import PAIR, as_labels, judge_names, natural_order, qrels_of, relevant_from
from workbench.messages import InputError, count, note
from workbench.ranking import RANKING, Rankings, check_depth, ranked
from workbench.reading.exchange import Labels, Runs, runs_frame

# Beyond this share of the runs' top 10 without a label, scores come with a warning.
MANY_UNJUDGED = 0.1
_RANK = pl.col("rank")
_MAX_GRADE_COLUMNS = 12


@by_criterion
def pool_depth(labels: Labels, *, relevant_from: float | None = None) -> pl.DataFrame:
    """Per judge and topic: the documents `judged`, those `relevant`, and a count for each grade (`grade_0`, …).

    `relevant_from` is by default each judge's own threshold, else 1. With over 12 different grades there are no
    grade columns.

    >>> labels = pl.DataFrame({"judge": "j", "query_id": "t1", "doc_id": ["elm", "fir"], "grade": [2, 0]})
    >>> pool_depth(labels).to_dicts()
    [{'judge': 'j', 'query_id': 't1', 'judged': 2, 'relevant': 1, 'grade_0': 1, 'grade_2': 1}]
    """
    labels = as_labels(labels)
    grade = pl.col("grade")
    frames.require_order(labels, "Counting relevant documents")
    grades = labels["grade"].unique().sort()
    grade_counts = (
        {f"grade_{value:g}": (grade == value).sum() for value in grades} if len(grades) <= _MAX_GRADE_COLUMNS else {}
    )
    labels = labels.with_columns(is_relevant=grade >= frames.relevant_from(labels, relevant_from))
    counts = labels.group_by("judge", "query_id").agg(judged=pl.len(), relevant=pl.sum("is_relevant"), **grade_counts)
    order = pl.col("judge").cast(pl.Enum(judge_names(labels)))
    return counts.cast({pl.UInt32: pl.Int64}).sort(order, natural_order("query_id"))


def pool(runs: Runs, *, depth: int = 10) -> pl.DataFrame:
    """The pairs in any run's top `depth`, with the number of `systems` that have each and its `best_rank`.

    Those that weigh most come first: `weight` is the sum over systems of 1 / log2(rank + 1), as in DCG.

    >>> wb.pool(sample.runs, depth=5).select("systems", "best_rank").row(0)
    (6, 1)
    """
    top = ranked(runs_frame(runs)).filter(check_depth(depth) >= _RANK)
    pooled = top.group_by(PAIR).agg(
        systems=pl.len().cast(int),
        best_rank=_RANK.min(),
        weight=(1 / (_RANK + 1).log(2)).sum().round(10),
    )
    return pooled.sort("weight", natural_order("query_id"), "doc_id", descending=[True, False, False])


@by_criterion
def unjudged(runs: Runs, labels: Labels, *, depth: int = 10, new_topics: bool = False) -> pl.DataFrame:
    """The pairs of `pool` that no judge in `labels` has labelled, those that weigh most first.

    A topic with no labels at all counts in no score, so it is left out unless `new_topics` is set, or there are
    no labels yet.

    >>> wb.unjudged(sample.runs, sample.labels).height
    284
    """
    labels = qrels_of(as_labels(labels))
    pooled = pool(runs, depth=depth)
    if labels.height and not new_topics:
        pooled = pooled.join(labels, on="query_id", how="semi", maintain_order="left")
    return pooled.join(labels, on=PAIR, how="anti", maintain_order="left")


def pool_summary(labels: pl.DataFrame, runs: pl.DataFrame | None, depth: int, relevant: float | None) -> pl.DataFrame:
    """`pool_depth`; with runs, also how many pairs of each topic are `pooled`, and `unjudged` by that judge."""
    # Judge by judge, so that one with fractional grades does not cost the others their columns of grades.
    by_judge = labels.partition_by("judge")
    topics = pl.concat(
        [pool_depth(judge_labels, relevant_from=relevant) for judge_labels in by_judge], how="diagonal"
    ).fill_null(0)
    grades = sorted(topics.select("^grade_.*$").columns, key=lambda name: float(name.removeprefix("grade_")))
    topics = topics.select(pl.exclude(grades), *grades)
    means = topics.group_by("judge", maintain_order=True).agg(pl.col("judged", "relevant").mean(), pl.len())
    for judge, n_judged, n_relevant, n_topics in means.rows():
        note(f"{judge}: a mean of {n_judged:.2f} judged and {n_relevant:.2f} relevant in {count(n_topics, 'topic')}.")
    if runs is None:
        return topics
    marked = _mark_judged(pool(runs, depth=depth).with_columns(system=None, rank="best_rank"), labels)
    counts = marked.group_by("judge", "query_id").agg(pooled=pl.len(), unjudged=(~pl.col("judged")).sum())
    return topics.join(counts, on=["judge", "query_id"], how="left", maintain_order="left").fill_null(0)


@by_criterion
def judged_depth(runs: Runs, labels: Labels, *, by_query: bool = False) -> pl.DataFrame:
    """The rank down to which a judge has labelled every document of a run, on the topics that both have.

    `depth` holds on all `topics`; `mean_depth` is the mean of each topic's own. A short ranking that is judged to its
    end does not lower `depth`. With `by_query`, a row per topic has its `depth` and the documents `retrieved`.

    >>> wb.judged_depth(sample.runs, sample.labels).select("judge", "system", "depth").row(0)
    ('author-model', 'bm25', 6)
    """
    runs = runs_frame(runs)
    marked = _mark_judged(ranked(runs), labels)
    retrieved = pl.len().cast(int)
    topics = marked.group_by("judge", *RANKING, maintain_order=True).agg(
        depth=(_RANK.filter(~pl.col("judged")).min() - 1).fill_null(retrieved).cast(int),
        retrieved=retrieved,
    )
    if by_query:
        return topics
    depth = pl.col("depth")
    return topics.group_by("judge", "system", maintain_order=True).agg(
        depth=depth.filter(depth < pl.col("retrieved")).min().fill_null(depth.max()),
        mean_depth=depth.mean(),
        topics=pl.len().cast(int),
    )


@by_criterion
def judged_at(runs: Runs, labels: Labels, depths: int | Sequence[int] = (1, 3, 5, 10, 20, 50, 100)) -> pl.DataFrame:
    """The share of each run's top k that is `judged`, as a mean over the topics that the run and the judge share.

    >>> wb.judged_at(sample.runs, sample.labels, 5).row(0)
    ('author-model', 'bm25', 5, 1.0)
    """
    runs = runs_frame(runs)
    cutoffs = sorted({check_depth(k) for k in ([depths] if isinstance(depths, int) else depths)})
    marked = _mark_judged(ranked(runs).filter(cutoffs[-1] >= _RANK), labels)
    shares = marked.group_by("judge", *RANKING, maintain_order=True).agg(
        pl.col("judged").filter(k >= _RANK).mean().alias(str(k)) for k in cutoffs
    )
    means = shares.drop("query_id").group_by("judge", "system", maintain_order=True).mean()
    long = means.with_row_index().unpivot(index=["index", "judge", "system"], variable_name="k", value_name="judged")
    return long.cast({"k": int}).sort("index", "k").drop("index")


@by_criterion
def coverage(runs: Runs, labels: Labels, *, depth: int = 10) -> pl.DataFrame:
    """How much each judge labelled, so that a gap is not taken for disagreement.

    Beside its `labels` and `topics`, over those topics: `pool_share`, of the pairs that any judge labelled, and
    `run_share`, of the documents in the runs' top `depth`.

    >>> wb.coverage(sample.runs, sample.labels).select("judge", "labels", "pool_share").row(0)
    ('author-model', 339, 1.0)
    """
    runs = runs_frame(runs)
    labels = qrels_of(as_labels(labels))
    topics = (
        labels.with_columns(pool=pl.col("doc_id").n_unique().over("query_id"))
        .group_by("judge", "query_id", maintain_order=True)
        .agg(pl.len(), pl.first("pool"))
    )
    sizes = topics.group_by("judge", maintain_order=True).agg(
        labels=pl.sum("len").cast(int),
        topics=pl.len().cast(int),
        pool_share=pl.sum("len") / pl.sum("pool"),
    )
    marked = _mark_judged(ranked(runs).filter(check_depth(depth) >= _RANK), labels)
    shares = marked.group_by("judge").agg(run_share=pl.mean("judged"))
    return sizes.join(shares, on="judge", how="left", maintain_order="left")


def _mark_judged(runs: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    """For each judge, the runs' rows on its topics, with whether each is `judged`."""
    labels = qrels_of(as_labels(labels)).select("judge", *PAIR, judged=True)
    topics = labels.select("judge", "query_id").unique(maintain_order=True)
    rows = runs.select(*RANKING, "doc_id", "rank").join(topics, on="query_id", maintain_order="left")
    marked = rows.join(labels, on=["judge", *PAIR], how="left", maintain_order="left")
    order = pl.col("judge").cast(pl.Enum(judge_names(labels)))
    return marked.with_columns(pl.col("judged").fill_null(False)).sort(order, maintain_order=True)


@by_criterion
def unique_relevant(runs: Runs, labels: Labels, *, depth: int = 10) -> pl.DataFrame:
    """Relevant documents that only one run has in its top `depth`: `judge, system, query_id, doc_id, rank, grade`.

    >>> wb.unique_relevant(sample.runs, sample.labels, depth=3).row(0)
    ('sim-llm-generous', 'bm25', 'q14', 'p150', 3, 2.0)
    """
    return _keep_relevant(_keep_unique_to_one_run(ranked(runs_frame(runs)), depth), as_labels(labels))


@by_criterion
def leave_one_out(runs: Runs, labels: Labels, measure: Measures = "nDCG@10", *, depth: int = 10) -> pl.DataFrame:
    """Each run's score, and its score without the labels that it alone brought into the depth-`depth` pool.

    A row per judge and system: `unique_relevant`, `value`, `value_without`, and their `change`. A large drop
    means that the labels will undervalue a new system. Topics are combined as on the measure's leaderboard.
    The test is Zobel's (SIGIR 1998).

    >>> round(wb.leave_one_out(sample.runs, sample.labels, "AP", depth=3)["change"].min(), 3)
    -0.078
    """
    runs = ranked(runs_frame(runs))
    labels = as_labels(labels)
    if len(measures := as_measures(measure)) != 1:
        raise InputError("Leaving one out takes one measure.")
    labels = labels_for(measures, labels)
    full_scores = evaluate(runs, labels, measures)
    unique = _keep_unique_to_one_run(runs, depth)
    parts = [full_scores.clear()]
    for (system,), run in runs.partition_by("system", as_dict=True).items():
        reduced_labels = labels.join(unique.filter(system=system), on=PAIR, how="anti", maintain_order="left")
        if reduced_labels.height:
            judged = Judged(reduced_labels)
            parts.append(score(Hits.of(judged.match(Rankings(run)), judged), judged, measures))
    key = ["judge", "system"]
    counts = _keep_relevant(unique, labels).group_by(key).len("unique_relevant")
    reduced_scores = full_scores.drop("value").join(
        pl.concat(parts)[[*key, "query_id", "value"]], on=[*key, "query_id"], how="left"
    )
    before = leaderboard(full_scores, resamples=0)
    after = leaderboard(reduced_scores.with_columns(pl.col("value").fill_null(0)), resamples=0)
    rows = full_scores.select(*key, "measure").unique(maintain_order=True)
    for part in (counts, before.select(*key, "value"), after.select(*key, value_without="value")):
        rows = rows.join(part, on=key, how="left", maintain_order="left")
    change = (pl.col("value_without") - pl.col("value")).round(14)
    rows = rows.with_columns(value_without=pl.when(pl.col("value").is_not_null()).then("value_without"))
    return rows.with_columns(pl.col("unique_relevant").fill_null(0).cast(int), change=change)


def _keep_relevant(rows: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    relevant = labels.filter(pl.col("grade") >= relevant_from(labels)).select("judge", *PAIR, "grade")
    return rows.join(relevant, on=PAIR, maintain_order="left_right").select("judge", "system", *PAIR, "rank", "grade")


def _keep_unique_to_one_run(runs: pl.DataFrame, depth: int) -> pl.DataFrame:
    return runs.filter(pl.col("rank") <= check_depth(depth)).filter(pl.len().over(PAIR) == 1)
