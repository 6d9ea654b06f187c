"""The criteria, scales and guidelines that a person grades on."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from workbench.annotation.log import AnnotationLog
from workbench.collection.criteria import CRITERION, NO_CRITERION, choose_rubric
from workbench.collection.loading import Collection, load, replace_fields
from workbench.frames import Criterion, Rubric, Scale, judge_scales
from workbench.messages import InputError, choose, collect_notes, note, printable
from workbench.saving import StrPath


def load_for(collection: Collection | StrPath, given: Scale | str | None) -> Collection:
    """The collection, with each judge on their own scale. Only grades written as its names are read on `given`."""
    if isinstance(collection, Collection):
        return collection
    scale = None if given is None else Scale.parse(given)
    if scale is None or not scale.names:
        return load(collection)
    with collect_notes() as notes:
        loaded = load(collection)
    names = {name.casefold() for name in scale.names}
    word_judges = [
        judge for judge, judge_scale in loaded.scales.items() if not judge_scale.ordered and judge_scale != scale
    ]
    judges_on_scale = [
        judge for judge in word_judges if {name.casefold() for name in loaded.scales[judge].names} <= names
    ]
    if judges_on_scale or "left out" in loaded.files["kind"]:
        with collect_notes() as notes_on_scale:
            reloaded = load(collection, scale=scale)
        # Some files of words cannot be read at all without their scale.
        judges_on_scale += [judge for judge in reloaded.judges if judge not in loaded.judges]
        if judges_on_scale:
            is_on_scale = pl.col("judge").is_in(judges_on_scale)
            labels = pl.concat(
                [loaded.labels.filter(~is_on_scale), reloaded.labels.filter(is_on_scale)], how="diagonal_relaxed"
            )
            loaded = replace_fields(loaded, labels=labels, scales=loaded.scales | dict.fromkeys(judges_on_scale, scale))
            notes = [text for text in notes if text in notes_on_scale]
    for text in notes:
        note(text)
    return loaded


def offer_rubric(
    collection: Collection,
    criteria: Mapping[str, Any] | None,
    scale: Scale | str | None,
    logs: Sequence[AnnotationLog],
    labels: pl.DataFrame,
) -> Rubric:
    """The criteria that are given or declared, else one grade. If all `labels` have criteria, it is those."""
    rubric = choose_rubric(collection, criteria, scale)
    if NO_CRITERION in rubric:
        by_criterion = (
            {name: criterion_labels for (name,), criterion_labels in labels.group_by(CRITERION, maintain_order=True)}
            if labels.height
            else {}
        )
        if scale or not by_criterion or NO_CRITERION in by_criterion:
            by_criterion = {NO_CRITERION: by_criterion.get(NO_CRITERION, labels.clear())}
        rubric = {}
        for name, criterion_labels in by_criterion.items():
            used = next(filter(None, (log.used_scale(name) for log in logs)), None)
            offered = Scale.parse(scale or used or _default_scale(collection, criterion_labels))
            rubric[name] = Criterion(with_names(offered, collection.scale, *collection.scales.values()))
    for log in logs:
        log.require_scales(rubric)
    return rubric


def _default_scale(collection: Collection, labels: pl.DataFrame) -> Scale | str:
    """The collection's scale, else the reference judge's, else the range of that judge's grades."""
    scales = judge_scales(labels)
    declared = set(map(str, filter(None, scales.values())))
    if collection.scale and (not declared or str(collection.scale) in declared):
        return collection.scale
    judge = collection.reference if collection.reference in scales else next(iter(scales), "")
    if judge_scale := scales.get(judge):
        return judge_scale
    grades = labels.filter(judge=judge)["grade"].unique().sort().to_list()
    if len(grades) > 11 or any(grade % 1 for grade in grades):
        raise InputError(f'{collection.name} declares no scale. Give one, as in scale="0-3" or --scale 0-3.')
    scale = "0-3" if len(grades) < 2 else f"{grades[0]:.0f}-{grades[-1]:.0f}"
    note(f"{collection.name} declares no scale, so {scale} is on offer. Give scale= or --scale for another.")
    return scale


def with_names(scale: Scale, *declared: Scale | None) -> Scale:
    """The scale with names for its grades, if it or an equal one that is `declared` has any."""
    return next(
        (
            candidate
            for candidate in (scale, *declared)
            if candidate and candidate.names and str(candidate) == str(scale)
        ),
        scale,
    )


def offer_guidelines(collection: Collection, rubric: Rubric, given: str | None) -> str:
    """The collection's guidelines speak of the collection's grades, so they go with no other scale."""
    declared = collection.scale
    single_criterion = rubric.get(NO_CRITERION)
    is_same_scale = not (declared and single_criterion) or (
        str(declared) == str(single_criterion.scale) and declared.names in ((), single_criterion.scale.names)
    )
    return printable((collection.guidelines if is_same_scale else "") if given is None else given).strip()


def with_criteria(items: pl.DataFrame, rubric: Rubric) -> pl.DataFrame:
    """A row for each label that these items are to get."""
    if NO_CRITERION in rubric:
        return items
    return items.join(pl.DataFrame({"criterion": list(rubric)}), how="cross", maintain_order="left_right")


def require_scales(labels: pl.DataFrame, rubric: Rubric) -> None:
    """Refuse labels that are not on a campaign's criteria and scales."""
    for (judge, name), judge_labels in labels.group_by("judge", CRITERION):
        scale = rubric[choose(name, rubric, "criterion")].scale
        if (
            str(judge_scales(judge_labels)[judge] or scale) != str(scale)
            or not judge_labels["grade"].is_in(scale.values).all()
        ):
            raise InputError(f"The grades of {judge} are not on the campaign's scale, {scale}.")
