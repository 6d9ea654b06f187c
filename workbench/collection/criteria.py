"""A collection, one criterion at a time."""

import polars as pl

from workbench.collection.loading import Collection, changed
from workbench.frames import judge_names, judge_scales


def split_by_criterion(collection: Collection) -> dict[str, Collection]:
    """The collection as it would be with the labels of each criterion alone. Those with none go by an empty name."""
    if "criterion" not in collection.labels.columns:
        return {"": collection}
    parts = {}
    for (name,), labels in collection.labels.group_by(pl.col("criterion").fill_null(""), maintain_order=True):
        labels = labels.drop("criterion")
        rubric = {name: collection.criteria[name]} if name in collection.criteria else {}
        # The rubric's scale has names, which the frame's short form lacks.
        named = rubric[name].scale if rubric else collection.scale
        scales = {judge: named if str(own) == str(named) else own for judge, own in judge_scales(labels).items() if own}
        people = [judge for judge in judge_names(labels) if judge in collection.people]
        parts[name] = changed(collection, labels=labels, scale=named, scales=scales, people=people, criteria=rubric)
    return parts
