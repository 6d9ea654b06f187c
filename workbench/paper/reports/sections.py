"""What a report shows, given what its collection has. Each exhibit's caption is in `captions.txt.j2`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import plotly.graph_objects as go
import polars as pl

from workbench import plot
from workbench.analysis import pools as pooling
from workbench.analysis.agreement.contrasts import human_parity
from workbench.analysis.agreement.grades import confusion, grade_mix, shared_labels
from workbench.analysis.agreement.pairs import agreement
from workbench.analysis.correction.estimation import impute
from workbench.analysis.correction.means import estimate_mean
from workbench.analysis.leaderboards.board import leaderboard
from workbench.analysis.leaderboards.judges import compare_leaderboards, flips
from workbench.analysis.leaderboards.scoring import scores as scores_of
from workbench.analysis.leaderboards.significance import compare_systems
from workbench.analysis.measures.choosing import as_measures
from workbench.analysis.measures.evaluation import evaluate
from workbench.collection.loading import Collection, passages_for
from workbench.frames import only_judges, relevant_from
from workbench.messages import listing, percent
from workbench.paper.names import on_shared_pairs
from workbench.paper.tables.model import PaperTable
from workbench.paper.tables.results import table

_MANY_ROWS = 20


@dataclass(frozen=True)
class Exhibit:
    name: str
    content: go.Figure | PaperTable
    data: pl.DataFrame
    wide: bool = False
    caption: str = ""


@dataclass
class Analysis:
    """The choices behind the report of one criterion, and the results that its verdict and its methods quote."""

    collection: Collection
    reference: str
    measures: list[str]
    resamples: int
    seed: int
    other: str | None = None
    criterion: str = ""
    results: dict[str, pl.DataFrame] = field(default_factory=dict)
    unjudged: float | None = None
    """The share of the runs' top 10 that the reference did not label."""

    @property
    def reference_kind(self) -> str | None:
        """`person`, `LLM`, or None if the collection does not say."""
        if self.reference in self.collection.people:
            return "person"
        return None if self.reference in self.collection.unidentified else "LLM"

    @cached_property
    def own(self) -> pl.DataFrame:
        """The reference's labels."""
        return only_judges(self.collection.labels, [self.reference])

    @property
    def has_answers(self) -> bool:
        return self.collection.runs.is_empty() and "system" in self.collection.labels

    @property
    def has_many_unjudged(self) -> bool:
        return (self.unjudged or 0) > pooling.MANY_UNJUDGED

    @property
    def threshold(self) -> float | None:
        """The lowest relevant grade, if a measure uses it."""
        is_used = any(measure.takes_threshold for measure in as_measures(self.measures))
        return self.own.select(relevant_from(self.own).max()).item() if is_used else None

    def rows(self, result: str) -> list[dict[str, Any]]:
        return self.results[result].to_dicts() if result in self.results else []

    def models(self, result: str, value: str) -> list[dict[str, Any]]:
        """The rows with a value, highest first: of the judges that are not people, if there are such."""
        rows = sorted((row for row in self.rows(result) if row[value] is not None), key=lambda row: -row[value])
        return [row for row in rows if row["judge_b"] not in self.collection.people] or rows


Section = Iterator[Exhibit | str]


def _table_exhibit(name: str, frame: pl.DataFrame, *columns: str | pl.Expr) -> Exhibit:
    return Exhibit(name, table(round_floats(frame.select(columns) if columns else frame)), frame)


def round_floats(frame: pl.DataFrame) -> pl.DataFrame:
    """Round away floating-point noise, so that a second run writes the same files."""
    return frame.with_columns(pl.col(pl.Float64).round(12))


def judges(a: Analysis) -> Section:
    labels = a.collection.labels
    reference = a.reference
    mix = grade_mix(labels)
    one_scale = len({str(scale) for scale in a.collection.scales.values()}) == 1
    yield Exhibit("grade-mix", plot.grade_mix(mix, scale=a.collection.scale if one_scale else None), mix)
    if len(a.collection.judges) < 2:
        yield "Agreement needs two judges, and this collection has one."
        return
    pairs = agreement(labels, against=reference, intervals=["kappa", "offset"], resamples=a.resamples, seed=a.seed)
    pairs = pairs.filter(pl.col("n") > 0)
    if pairs.is_empty():
        yield f"No other judge labelled any of the items of {reference}."
        return
    pairs = pairs.sort("kappa", descending=True, nulls_last=True, maintain_order=True)
    a.results["agreement"] = pairs.with_columns(judge="judge_b")
    a.other = a.other if a.other and a.other in pairs["judge_b"] else _choose_other_judge(pairs, a.collection.people)
    yield Exhibit("kappa", plot.agreement(pairs), pairs)
    columns: tuple[str, ...] = ("n", "kappa", "kappa_low", "kappa_high", "kappa_quadratic", "alpha_ordinal", "spearman")
    columns += ("tpr", "tnr") if a.has_answers else ()
    yield _table_exhibit("agreement", pairs, pl.col("judge_b").alias("judge"), *columns)
    for judge, why in pairs.drop_nulls("note").select("judge_b", "note").rows():
        yield f"{judge}: {why}."
    has_kappa = pairs["kappa"].count() > 0
    if has_kappa and len(a.collection.judges) > 2:
        all_pairs = agreement(labels, resamples=0)
        yield Exhibit(
            "agreement-matrix", plot.agreement_matrix(all_pairs), all_pairs, wide=len(a.collection.judges) > 6
        )
    if (offsets := pairs.drop_nulls("offset").sort("offset", descending=True, maintain_order=True)).height:
        offsets = offsets.select(pl.col("judge_b").alias("judge"), "^offset.*$")
        yield _table_exhibit("leniency", offsets)
    cells = confusion(labels, reference, a.other)
    scale = a.collection.scales.get(reference)
    scale = scale if scale == a.collection.scales.get(a.other) else None
    yield Exhibit("confusion", plot.confusion(cells, scale=scale), cells)
    yield Exhibit("confusion-shares", plot.confusion(cells, shares=True, scale=scale), cells)
    topics = agreement(labels, against=reference, by="query", resamples=0)
    # A judge that never differs is a copy, and would only stretch the axis.
    topics = topics.filter((pl.col("kappa") < 1).any().over("judge_b") | ~(pl.col("kappa") < 1).any())
    if topics["kappa"].count() and not a.has_answers:
        yield Exhibit("topic-agreement", plot.topic_agreement(topics), topics, wide=True)
    if 2 <= len(a.collection.people) < len(a.collection.judges):
        parity = human_parity(labels, a.collection.people, resamples=a.resamples, seed=a.seed).drop_nulls("difference")
        columns = ("judge", "n", "with_people", "among_people", "difference", "difference_low", "difference_high")
        if parity.height:
            a.results["parity"] = parity
            yield _table_exhibit("human-parity", parity, *columns)


def _choose_other_judge(pairs: pl.DataFrame, people: list[str]) -> str:
    """The judge to look at closely: of those with a kappa and many shared items, the model that agrees best."""
    has_few_items = pl.col("n") < 0.9 * pl.max("n")
    order = [pl.col("kappa").is_null(), pl.col("kappa") == 1, has_few_items, pl.col("judge_b").is_in(people)]
    return pairs.sort(order, maintain_order=True)["judge_b"][0]


def pools(a: Analysis) -> Section:
    if a.has_answers:
        return
    reference_labels = a.own
    runs = a.collection.runs
    depth = pooling.pool_depth(reference_labels)
    yield Exhibit("pool-depth", plot.pool_depth(depth, scale=a.collection.scales.get(a.reference)), depth, wide=True)
    if runs.is_empty():
        yield "How deep the labels reach into the rankings needs runs, and this collection has none."
        return
    curves = pooling.judged_at(
        runs, reference_labels, [k for k in (1, 2, 3, 5, 10, 20, 50, 100) if (runs["rank"] >= k).any()]
    )
    yield Exhibit("judged-at", plot.judged_at(curves), curves)
    covered = pooling.coverage(runs, a.collection.labels)
    a.unjudged = covered.filter(judge=a.reference).select(1 - pl.col("run_share")).item()
    yield _table_exhibit("coverage", covered)


def systems(a: Analysis) -> Section:
    runs = a.collection.runs
    labels = a.collection.labels
    if runs.is_empty() and not a.has_answers:
        yield "A leaderboard needs runs, and this collection has none."
        return
    reference_labels = a.own
    other_labels = labels.filter(pl.col("judge").eq_missing(a.other))
    if a.has_answers and other_labels.height > reference_labels.height:
        yield from _report_corrected_means(a)
        return
    # Pairs that were picked, live or by a plan, are too few to score the runs by.
    is_sample = (
        other_labels.height > reference_labels.height
        and reference_labels.get_column("picked", default=pl.Series()).count() > 0
    )
    if is_sample and a.other not in a.collection.people:
        reference_labels = impute(
            runs, other_labels, human=reference_labels, passages=passages_for(a.collection, runs["doc_id"]), seed=a.seed
        )
    scores = scores_of(reference_labels) if a.has_answers else evaluate(runs, reference_labels, a.measures)
    a.results["leaderboard"] = board = leaderboard(scores, test="t", resamples=a.resamples, seed=a.seed)
    main_board = board.filter(measure=(measure := scores["measure"][0]))
    yield Exhibit("leaderboard", plot.leaderboard(main_board), main_board)
    yield _table_exhibit("leaderboard", board)
    if main_board.height < 2:
        return
    tests = compare_systems(scores.filter(measure=measure), resamples=a.resamples, seed=a.seed)
    yield Exhibit("significance", plot.significance(tests), tests, wide=main_board.height > _MANY_ROWS)
    if not (a.has_answers or "draw" in reference_labels):
        yield from _compare_judges(a)


def _report_corrected_means(a: Analysis) -> Section:
    estimate = partial(estimate_mean, a.collection.labels, a.own, judge=a.other, by="system", new_topics=True)
    means = estimate()
    yield Exhibit("means", plot.leaderboard(means), means)
    yield _table_exhibit("means", means)
    if means.height > 1:
        a.results["differences"] = differences = estimate(differences=True)
        yield _table_exhibit("differences", differences)


def _compare_judges(a: Analysis) -> Section:
    """Compare each judge with the reference on the items that both labelled, so that a gap is not disagreement."""
    runs = a.collection.runs
    reference = a.reference
    scales = a.collection.scales
    reference_coverage = 1 - (a.unjudged or 0)
    scores_by_judge = {}
    low_coverage = []
    for judge in a.results["agreement"]["judge_b"] if "agreement" in a.results else []:
        shared = shared_labels(a.collection.labels, [reference, judge])
        retrieved = runs.join(shared, on="query_id", how="semi", maintain_order="left")
        if retrieved.is_empty() or (judge in scales and not scales[judge].ordered):
            continue
        if (share := pooling.coverage(retrieved, shared)["run_share"][0]) < reference_coverage / 2:
            low_coverage.append(f"{judge} ({percent(share)})")
        else:
            scores_by_judge[judge] = evaluate(
                retrieved, shared.sort(pl.col("judge") != reference, maintain_order=True), a.measures[0]
            )
    if low_coverage:
        yield (
            f"No leaderboard is compared for {listing(low_coverage)}: "
            f"too little of the runs’ top 10 has their labels, where {reference} has {percent(reference_coverage)}."
        )
    if not scores_by_judge:
        return
    comparison = pl.concat(
        compare_leaderboards(scores, resamples=a.resamples, seed=a.seed) for scores in scores_by_judge.values()
    )
    a.results["comparison"] = comparison.with_columns(
        judge=pl.Series([on_shared_pairs(*entry) for entry in scores_by_judge.items()])
    )
    columns = ("topics", "shared_pairs", "tau", "tau_low", "tau_high", "tau_ap", "flips", "significant_flips")
    yield _table_exhibit("judges-compared", comparison, pl.col("judge_b").alias("judge"), *columns)
    other = a.other if a.other and a.other in scores_by_judge else next(iter(scores_by_judge))
    board = leaderboard(scores_by_judge[other], resamples=0)
    a.results["first"] = board.filter(rank=1).with_columns(
        pl.col("judge").replace({other: on_shared_pairs(other, board)})
    )
    a.results["flips"] = flips(scores_by_judge[other], reference, other)
    yield Exhibit("judge-scatter", plot.judge_scatter(board, reference, other), board)
    yield Exhibit("rank-shift", plot.rank_shift(board), board, wide=max(map(len, board["system"])) > 18)
