"""Which items a campaign has, in what order, and who grades each."""

from collections import Counter
from itertools import permutations

import numpy as np
import polars as pl

from workbench.annotation import queues
from workbench.annotation.campaigns.design import ASSIGNMENT, Design
from workbench.frames import item_key, judge_names
from workbench.messages import InputError, choose, count, listing, note

BY_TOPIC = "topic"


def drawn(
    items: pl.DataFrame, labels: pl.DataFrame, size: int | None, stratify: str | None, seed: int
) -> tuple[pl.DataFrame, str]:
    """A sample of the items, and how it was drawn. Strata get equal shares, as far as their items go."""
    if size is None:
        if stratify is not None:
            raise InputError("Stratifying is a way to sample. Say how many items, with sample= or --sample.")
        return items, f"all {count(items.height, 'item')}"
    if stratify is None:
        chosen = queues.sampled(items, size, seed)
        return chosen, f"a simple random sample of {chosen.height:,} of {count(items.height, 'item')}"
    if choose(stratify, [BY_TOPIC, *judge_names(labels)], "way to stratify") == BY_TOPIC:
        items, strata = items.with_columns(_stratum="query_id"), "each topic"
    else:
        items, strata = _with_grades_of(stratify, items, labels), f"each grade of {stratify}"
    wanted = queues.sampled(items, size, seed).height
    shuffled = queues.sampled(items, items.height, seed)
    chosen = shuffled.sort(pl.int_range(pl.len()).over("_stratum"), maintain_order=True).head(wanted)
    how = f"a stratified sample of {wanted:,} of {count(items.height, 'item')}, with an equal share for {strata}"
    return chosen.drop("_stratum"), f"{how} as far as its items go"


def _with_grades_of(judge: str, items: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    graded = with_grades(items, labels.filter(judge=judge), "_stratum").drop_nulls("_stratum")
    if graded.is_empty():
        raise InputError(f"{judge} has graded none of these items, so they cannot be stratified by that grade.")
    if missing := items.height - graded.height:
        note(f"Left out of the sample, for want of a grade from {judge}: {count(missing, 'item')}.")
    return graded


def with_grades(items: pl.DataFrame, labels: pl.DataFrame, name: str) -> pl.DataFrame:
    """The items with one judge's grade, or null, as the column `name`."""
    key = item_key(items)
    if missing := [column for column in key if column not in labels.columns]:
        raise InputError(f"The items go by {listing(key)}, and those labels have no {listing(missing)}.")
    grades = labels.select(*key, pl.col("grade").alias(name)).cast({column: items.schema[column] for column in key})
    if grades.select(key).is_duplicated().any():
        raise InputError(f"Those labels give an item several grades, where the items go by {listing(key)}.")
    return items.join(grades, on=key, how="left", nulls_equal=True, maintain_order="left")


def dealt(items: pl.DataFrame, design: Design) -> pl.DataFrame:
    """New items in grading order, with their annotators. Those with `everyone` set go to all."""
    rng = np.random.default_rng([design.seed, len(design.history)])
    items = items.sort(item_key(items))[rng.permutation(items.height)]
    usual = ~pl.col("everyone")
    common = usual.cum_sum() <= (usual.sum() * design.overlap).round()
    items = items.with_columns(everyone=~usual | common | (design.per_item >= len(design.annotators)))
    items = _by_topic(items[rng.permutation(items.height)])

    # Whoever has least goes first, and among equals whoever has shared least with those chosen.
    loads = Counter(design.items["annotators"].explode().drop_nulls())
    shared: Counter[tuple[str, str]] = Counter()
    teams = []
    for everyone in items["everyone"]:
        team: list[str] = []
        free = [design.annotators[i] for i in rng.permutation(len(design.annotators))]
        while free and (everyone or len(team) < design.per_item):
            team.append(min(free, key=lambda name: (loads[name], sum(shared[name, other] for other in team))))
            free.remove(team[-1])
        loads.update(team)
        shared.update(permutations(team, 2))
        teams.append(sorted(team, key=design.annotators.index))
    names = ASSIGNMENT["annotators"]
    return items.with_columns(annotators=pl.Series(teams, dtype=names), formerly=pl.lit([], names))


def _by_topic(shuffled: pl.DataFrame) -> pl.DataFrame:
    """Each topic's items together, and a dialogue's turns in their order."""
    order = [pl.col("_place").min().over("query_id"), *(["turn"] if "turn" in shuffled.columns else [])]
    return shuffled.with_row_index("_place").sort(order, maintain_order=True).drop("_place")
