"""From a collection and a few options to the live widget."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from workbench.analysis.adaptive.aims import Aim
from workbench.analysis.adaptive.judges import Judges
from workbench.analysis.adaptive.rounds import Study
from workbench.annotation.log import open_log
from workbench.annotation.rubric import load_for, offer_rubric
from workbench.collection.criteria import CRITERION, NO_CRITERION
from workbench.collection.loading import Collection, passages_for
from workbench.frames import PAIR, Scale, only_judges
from workbench.items import mark_chosen
from workbench.messages import InputError, count, listing, note
from workbench.resampling import check_options
from workbench.saving import StrPath
from workbench.widgets.live.refitting import Refitter
from workbench.widgets.live.widget import LiveWidget
from workbench.widgets.rejudging.opening import rejudge

_FIRST_ITEMS = 8


def rejudge_live(
    collection: Collection | StrPath,
    measure: str = "nDCG@10",
    *,
    annotator: str,
    judge: str | None = None,
    predictors: Sequence[str] | None = None,
    human: str | None = None,
    top: int | None = None,
    baseline: str | None = None,
    system: str | None = None,
    seed: int = 0,
    scale: Scale | str | None = None,
    guidelines: str | None = None,
    blind: bool = True,
    leaderboard: bool = True,
) -> LiveWidget:
    """A widget that offers the pairs most worth grading, beside a leaderboard that says how much is decided.

    Grades go to the same log as those of `wb.rejudge`, and all that are in it count. Opening it again resumes.

    Args:
        judge: the LLM to start from. By default, the first of the collection's `llms`.
        predictors: further LLMs to learn from. By default, all the others.
        human: a person in the collection whose labels count too, on the pairs that the annotator has not graded.
        top, baseline, system: the comparisons to decide, as in `wb.select`.
        scale, guidelines, blind: as in `wb.rejudge`.
        leaderboard: start with the systems on show.

    >>> wb.rejudge_live("sample", annotator="me", judge="sim-llm-generous", top=3)
    Live judging into human_annotations/sample/me.jsonl. Run the cell to grade.
    """
    check_options(0, 0.95, seed)
    collection = load_for(collection, scale)
    collection.require(runs=2)
    judge, predictors = _llms(collection, judge, predictors, [annotator, human])

    log, is_plain = open_log(collection, annotator), CRITERION == NO_CRITERION
    others = collection.labels.filter(is_plain, pl.col("judge") != log.annotator)
    grades = offer_rubric(collection, {}, scale, [log], others)[NO_CRITERION].scale
    own = pl.concat([others.select(PAIR).clear(), log.labels().filter(is_plain)], how="diagonal")
    earlier = _earlier_labels(collection, human, grades)

    def with_earlier(labels: pl.DataFrame) -> pl.DataFrame:
        both = pl.concat([earlier, labels], how="diagonal").unique(PAIR, keep="last", maintain_order=True)
        return both.select(earlier.columns).with_columns(judge=pl.lit(annotator))

    judges = Judges.of(
        collection.labels, with_earlier(own), judge=judge, person=None, predictors=predictors, scale=grades
    )
    judges = replace(judges, relevant_from=_relevant_from(collection, grades) or judges.relevant_from)
    study = Study(
        collection.runs,
        judges,
        measure,
        passages_for(collection, collection.runs["doc_id"]),
        Aim(top, baseline, system),
    )
    readable = study.candidates.pairs["pair"].is_in(_with_texts(study.candidates.pairs, collection)["pair"].implode())
    if not readable.any():
        raise InputError(f"{collection.name} lacks the texts of its queries or passages, so there is nothing to read.")
    if not readable.all():
        note(f"Not on offer, for want of text: {count(int((~readable).sum()), 'pair')}. Their grades stay predicted.")
    refitter = Refitter(study, readable.to_numpy(), seed)

    # What is graded already leads the queue, so that Back and Undo reach it.
    done = _with_texts(own.select(PAIR), collection)
    refitter.already_queued(done)
    queue = pl.concat([done, _with_texts(refitter.more(_FIRST_ITEMS), collection)])
    if queue.is_empty():
        raise InputError(f"{human} has graded every pair, so there is nothing left to grade.")
    card = rejudge(
        collection, mark_chosen(queue), annotator=annotator, scale=grades, guidelines=guidelines, blind=blind
    )
    title = f"{collection.name} · live, from {judge}"
    card.follow(lambda: mark_chosen(_with_texts(refitter.more(), collection)), refitter.changed, title)
    widget = LiveWidget(card, refitter, leaderboard=leaderboard)
    refitter.start(lambda: with_earlier(card.labels()), widget.show_standings)
    return widget


def _llms(
    collection: Collection, judge: str | None, predictors: Sequence[str] | None, people: list[str | None]
) -> tuple[str, Sequence[str]]:
    llms = [name for name in collection.llms if name not in people]
    if judge is None:
        if not llms:
            raise InputError(
                f"Live judging starts from an LLM's labels, and {collection.name} has only people's. "
                "wb.judge makes some. To start from a person's, name them with judge= or --judge."
            )
        judge = llms[0]
        if len(llms) > 1:
            note(f"Starting from {judge}, one of {len(llms)} LLMs. Name another with judge= or --judge.")
    only_judges(collection.labels, [judge])
    if judge in people:
        raise InputError(f"{judge} cannot be both the LLM and the person.")
    ordered = [name for name in llms if name not in collection.scales or collection.scales[name].ordered]
    return judge, ordered if predictors is None else predictors


def _earlier_labels(collection: Collection, human: str | None, scale: Scale) -> pl.DataFrame:
    labels = only_judges(collection.labels, [human] if human else []).select(*PAIR, "grade")
    if strange := sorted(set(labels["grade"]) - set(scale.values)):
        raise InputError(f"{human} gave grades that the scale {scale} lacks: {listing(f'{g:g}' for g in strange)}.")
    return labels


def _relevant_from(collection: Collection, scale: Scale) -> float | None:
    """The threshold of the collection's judges on this scale. The LLM may be on another."""
    if not {"scale", "relevant_from"} <= set(collection.labels.columns):
        return None
    return collection.labels.filter(scale=str(scale)).select(pl.col("relevant_from").max()).item()


def _with_texts(pairs: pl.DataFrame, collection: Collection) -> pl.DataFrame:
    """The pairs that have a query and a passage to read, with those."""
    for texts in (collection.queries, passages_for(collection, collection.runs["doc_id"])):
        key, text = texts.columns[:2]
        pairs = pairs.join(texts.select(key, text).drop_nulls(), on=key, maintain_order="left")
    return pairs
