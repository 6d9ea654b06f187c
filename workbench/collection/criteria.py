"""The rubric to grade a collection on, and a collection one criterion at a time."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from workbench.collection.loading import Collection, replace_fields
from workbench.frames import Criterion, Rubric, Scale, as_rubric, judge_names, judge_scales
from workbench.messages import InputError

# A rubric has a lone grade, with no criterion, under this name.
NO_CRITERION = ""
CRITERION = pl.coalesce("^criterion$", pl.lit(NO_CRITERION))


def choose_rubric(
    collection: Collection | None, criteria: Mapping[str, Any] | None, scale: Any, usual: Any = None
) -> Rubric:
    """The criteria or the one scale that is given; else the collection's criteria; else the `usual` scale, or its own.

    On the collection's scale, the grades have its threshold.
    """
    if criteria and scale:
        raise InputError("Each criterion has a scale of its own, so give either criteria or a scale.")
    if rubric := as_rubric(collection.criteria if collection and criteria is None and not scale else criteria or {}):
        return rubric
    declared = collection and collection.scale
    chosen = Scale.parse(scale or usual or declared or "0-3")
    if collection and str(chosen) == str(declared or chosen):
        return {NO_CRITERION: Criterion(declared or chosen, relevant_from=collection.relevant_from)}
    return {NO_CRITERION: Criterion(chosen)}


def split_by_criterion(collection: Collection) -> dict[str, Collection]:
    """The collection as it would be with the labels of each criterion alone. Those with none go by an empty name."""
    if "criterion" not in collection.labels:
        return {"": collection}
    parts = {}
    for (name,), labels in collection.labels.group_by(pl.col("criterion").fill_null(""), maintain_order=True):
        labels = labels.drop("criterion")
        rubric = {name: collection.criteria[name]} if name in collection.criteria else {}
        # The rubric's scale has names, which the frame's short form lacks.
        named_scale = rubric[name].scale if rubric else collection.scale
        scales = {
            judge: named_scale if str(scale) == str(named_scale) else scale
            for judge, scale in judge_scales(labels).items()
            if scale
        }
        people = [judge for judge in judge_names(labels) if judge in collection.people]
        parts[name] = replace_fields(
            collection, labels=labels, scale=named_scale, scales=scales, people=people, criteria=rubric
        )
    return parts
