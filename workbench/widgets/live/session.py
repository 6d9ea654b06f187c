"""From a collection and a few options to the live widget."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from workbench.analysis.correction.inputs import Comparisons, Judges
from workbench.analysis.correction.model import Model
from workbench.analysis.correction.pool import parse_measure
from workbench.annotation.log import open_log
from workbench.annotation.rubric import load_for, offer_rubric
from workbench.collection.criteria import CRITERION, NO_CRITERION
from workbench.collection.loading import Collection, passages_for
from workbench.frames import PAIR, Scale, as_list, only_judges
from workbench.items import mark_chosen
from workbench.messages import InputError, count, listing, note
from workbench.project import DATA, project_root
from workbench.resampling import check_options
from workbench.saving import StrPath
from workbench.widgets.live.refitting import Refitter
from workbench.widgets.live.widget import LiveWidget
from workbench.widgets.rejudging.session import rejudge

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
    Its Save button offers the table, the figure and the labels, and shows the commands that give the same figures.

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
    log = open_log(collection, annotator)
    parsed_measure = parse_measure(measure, adaptive=True)
    inputs = Inputs(collection, log.annotator, judge, predictors, human)
    has_no_criterion = CRITERION == NO_CRITERION
    other_labels = collection.labels.filter(has_no_criterion, pl.col("judge") != log.annotator)
    grade_scale = offer_rubric(collection, {}, scale, [log], other_labels)[NO_CRITERION].scale
    if off_scale := sorted(set(inputs.earlier["grade"]) - set(grade_scale.values)):
        raise InputError(
            f"{human} gave grades that the scale {grade_scale} lacks: {listing(f'{g:g}' for g in off_scale)}."
        )

    annotator_labels = pl.concat(
        [other_labels.select(PAIR).clear(), log.labels().filter(has_no_criterion)], how="diagonal"
    )
    judges = Judges.of(
        collection.labels, inputs.human(annotator_labels), inputs.judge, None, inputs.predictors, grade_scale
    )
    judges = replace(judges, threshold=_find_threshold(collection, str(grade_scale)) or judges.threshold)
    model = Model(collection.runs, judges, parsed_measure, inputs.passages, Comparisons(top, baseline, system))
    has_text = model.pool.column(_with_texts(model.pool.pairs, collection).with_columns(grade=1)) == 1
    if not has_text.any():
        raise InputError(f"{collection.name} lacks the texts of its queries or passages, so there is nothing to read.")
    if not has_text.all():
        note(f"Not on offer, for want of text: {count(int((~has_text).sum()), 'pair')}. Their grades stay predicted.")
    refitter = Refitter(model, has_text, seed)

    # Graded items go first in the queue, so that Back and Undo reach them.
    graded = _with_texts(annotator_labels.select(PAIR), collection)
    refitter.mark_queued(graded)
    queue = pl.concat([graded, _with_texts(refitter.take_pairs(_FIRST_ITEMS), collection)])
    if queue.is_empty():
        raise InputError(f"{human} has graded every pair, so there is nothing left to grade.")
    card = rejudge(
        collection, mark_chosen(queue), annotator=annotator, scale=grade_scale, guidelines=guidelines, blind=blind
    )
    title = f"{collection.name} · live, from {inputs.judge}"
    card.follow(lambda: mark_chosen(_with_texts(refitter.take_pairs(), collection)), refitter.changed, title)
    shared_flags = inputs.flags | {"measure": [parsed_measure], "seed": [seed or None]}
    commands = [
        _format_command(
            "estimate", collection, shared_flags | {"top": [top], "baseline": [baseline], "system": [system]}
        )
        + " --adaptive",
        _format_command("impute", collection, shared_flags | {"depth": [model.depth]}),
    ]
    widget = LiveWidget(
        card, refitter, lambda: inputs.arguments(card.labels()) | {"seed": seed}, commands, leaderboard=leaderboard
    )
    refitter.start(lambda: inputs.human(card.labels()), widget.show_standings)
    return widget


class Inputs:
    """What live judging takes from a collection. The commands take the same, so that they give the same figures."""

    def __init__(
        self,
        collection: Collection,
        person: str | None,
        judge: str | None,
        predictors: Sequence[str] | None,
        human: str | None,
    ) -> None:
        collection.require(runs=2)
        people = [name for name in (person, human) if name]
        llms = [name for name in collection.llms if name not in people]
        if not (judge or llms):
            raise InputError(
                f"This starts from an LLM's labels, and {collection.name} has only people's. "
                "wb.judge makes some. To start from a person's, name them with judge= or --judge."
            )
        if not judge and len(llms) > 1:
            note(f"Starting from {llms[0]}, one of {len(llms)} LLMs. Name another with judge= or --judge.")
        if judge in people:
            raise InputError(f"{judge} cannot be both the LLM and the person.")
        self._collection = collection
        self._name = " and ".join(people)
        self.judge = judge or llms[0]
        ordered = [name for name in llms if name not in collection.scales or collection.scales[name].ordered]
        self.predictors = ordered if predictors is None else as_list(predictors)
        self.earlier = only_judges(collection.labels, [human] if human else []).select(*PAIR, "grade")
        self.passages = passages_for(collection, collection.runs["doc_id"])
        # On the command line, the LLM itself as the only predictor stands for no further ones.
        predictor_flags = [] if predictors is None else self.predictors or [self.judge]
        self.flags: dict[str, Any] = {
            "person": [person],
            "human": [human],
            "judge": [self.judge],
            "predictor": predictor_flags,
        }

    def human(self, own: pl.DataFrame) -> pl.DataFrame:
        """The annotator's labels, together with the other person's labels of the remaining pairs."""
        both = pl.concat([self.earlier, own], how="diagonal").unique(PAIR, keep="last", maintain_order=True)
        threshold = _find_threshold(self._collection, both["scale"].max() if "scale" in both else None)
        return both.with_columns(judge=pl.lit(self._name), relevant_from=pl.lit(threshold, pl.Float64))

    def arguments(self, own: pl.DataFrame) -> dict[str, Any]:
        """The keyword arguments for `wb.select`, `wb.estimate` and `wb.impute`."""
        frames = {"runs": self._collection.runs, "labels": self._collection.labels, "passages": self.passages}
        return frames | {"human": self.human(own), "judge": self.judge, "predictors": self.predictors}


def _format_command(name: str, collection: Collection, flags: dict[str, Any]) -> str:
    name_or_path = (
        collection.name if collection.path == project_root() / DATA / collection.name else str(collection.path)
    )
    arguments = (
        f"--{flag}={shlex.quote(str(value))}" for flag, values in flags.items() for value in values if value is not None
    )
    return " ".join(["workbench", name, shlex.quote(name_or_path), *arguments])


def _find_threshold(collection: Collection, scale: object) -> float | None:
    """The threshold of the collection's judges on this scale. The LLM may be on another."""
    if not (scale and {"scale", "relevant_from"} <= set(collection.labels.columns)):
        return None
    return collection.labels.filter(scale=scale).select(pl.max("relevant_from")).item()


def _with_texts(pairs: pl.DataFrame, collection: Collection) -> pl.DataFrame:
    """The pairs that have a query and a passage to read, with those texts added."""
    for texts in (collection.queries, passages_for(collection, collection.runs["doc_id"])):
        key, text = texts.columns[:2]
        pairs = pairs.join(texts.select(key, text).drop_nulls(), on=key, maintain_order="left")
    return pairs
