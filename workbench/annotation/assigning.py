"""Which items a campaign has, in what order, and who grades each."""

from collections import Counter
from itertools import permutations

import numpy as np
import polars as pl

from workbench.annotation.design import NAMES, Design
from workbench.annotation.queues import EVERYTHING, in_order_of, join, list_answers, mark_drawn, shuffle
from workbench.frames import item_key, judge_names, label_key
from workbench.items import PICKING, mark_chosen
from workbench.messages import InputError, choose, count, listing, note

BY_TOPIC = "topic"


def add_items(
    design: Design,
    pool: pl.DataFrame,
    source: str,
    labels: pl.DataFrame,
    sample: int | None,
    stratify: str | None,
    checks: pl.DataFrame | None = None,
) -> Design:
    """The design with a draw from the `pool`, and all the `checks`, after the items that it has."""
    if item_key(pool) != design.key:
        raise InputError(f"The campaign's items go by {listing(design.key)}, and these by {listing(item_key(pool))}.")
    if stratify is not None and sample is None:
        raise InputError("Stratifying is a way to sample. Say how many items, with sample= or --sample.")
    strata = _stratify(list_answers(pool), labels, stratify)
    pool = in_order_of(strata, pool.drop(PICKING, strict=False) if source == EVERYTHING else pool)
    pool = mark_drawn(pool) if sample or source == EVERYTHING else pool
    if (candidates := join(strata, design.items, "anti")).is_empty():
        raise InputError("All these items are in the campaign already.")
    drawn = shuffle(candidates, design.seed, sample)
    how = f"a simple random sample of {drawn.height:,} of {count(candidates.height, 'item')}"
    if stratify is not None:
        # Where the sample does not divide evenly, every stratum has the same chance of one more.
        stratum_order = pl.Series(np.random.default_rng(design.seed).permutation(strata.height))
        order = [
            pl.int_range(pl.len()).over("stratum"),
            pl.lit(stratum_order).gather(pl.col("stratum").rank("dense") - 1),
        ]
        drawn = shuffle(candidates, design.seed).sort(order).head(drawn.height)
        # An item's chance is that of being in the pool, which may be a plan, times that of being drawn from it.
        inclusion_probability = pl.coalesce("^probability$", 1) * pl.col("chance")
        pool = join(pool, drawn.select(*item_key(drawn), chance=pl.len().over("stratum") / pl.col("size")))
        pool = pool.with_columns(probability=pl.when(pl.col("picked") != "chosen").then(inclusion_probability)).drop(
            "chance"
        )
        group = "each topic" if stratify == BY_TOPIC else f"each grade of {stratify}"
        how = f"{how.replace('simple random', 'stratified')}, with an equal share for {group} as far as its items go"
    history_entry = f"Took {how if sample else 'all ' + count(drawn.height, 'item')}. Source: {source}."
    answers = list_answers(drawn).with_columns(everyone=False)
    if checks is not None:
        pool = pl.concat(
            [join(pool, answers, "semi"), join(mark_chosen(checks), answers, "anti")], how="diagonal_relaxed"
        )
        answers = pl.concat(
            [list_answers(checks).with_columns(everyone=True), join(answers, checks, "anti")], how="diagonal"
        )
        history_entry += f" Mixed in {count(checks.height, 'item')} of known grade, for everyone."
    items = pl.concat([design.items, join(_assign_annotators(answers, design), pool)], how="diagonal_relaxed")
    return design.model_copy(update={"items": items, "history": [*design.history, history_entry]})


def _stratify(answers: pl.DataFrame, labels: pl.DataFrame, stratify: str | None) -> pl.DataFrame:
    """Each answer or passage with its `stratum` and the stratum's `size`. An answer's grades together define it."""
    if choose(stratify or BY_TOPIC, [BY_TOPIC, *judge_names(labels)], "way to stratify") == BY_TOPIC:
        strata = answers.with_columns(stratum="query_id")
    else:
        grades = join(answers, labels.filter(judge=stratify)).sort(label_key(labels))
        strata = grades.group_by(answers.columns).agg(stratum=pl.col("grade").cast(str).str.join(" "))
        if strata.is_empty():
            raise InputError(f"{stratify} has graded none of these items, so they cannot be stratified by that grade.")
        if missing := answers.height - strata.height:
            note(f"Left out of the sample, for want of a grade from {stratify}: {count(missing, 'item')}.")
    return strata.with_columns(size=pl.len().over("stratum"))


def _assign_annotators(answers: pl.DataFrame, design: Design) -> pl.DataFrame:
    """New answers or passages in grading order, with their annotators. Those with `everyone` set go to all."""
    people = [name for name in design.annotators if name not in design.retired]
    rng = np.random.default_rng([design.seed, len(design.history)])
    answers = answers.sort(item_key(answers))[rng.permutation(answers.height)]
    is_regular = ~pl.col("everyone")
    in_overlap = is_regular.cum_sum() <= (is_regular.sum() * design.overlap).round()
    answers = answers.with_columns(everyone=~is_regular | in_overlap | (design.per_item >= len(people)))
    # Each topic's items come together, and a dialogue's turns in their order.
    order = [pl.min("index").over("query_id"), *(["turn"] if "turn" in answers else [])]
    answers = answers[rng.permutation(answers.height)].with_row_index().sort(order, maintain_order=True).drop("index")
    # Pick the annotator with the fewest items, and break ties by the fewest items shared with the team so far.
    loads = Counter(design.items["annotators"].explode())
    pair_counts: Counter[tuple[str, str]] = Counter()
    teams = []
    for everyone in answers["everyone"]:
        team: list[str] = []
        available = [people[i] for i in rng.permutation(len(people))]
        while available and (everyone or len(team) < design.per_item):
            team.append(min(available, key=lambda name: (loads[name], sum(pair_counts[name, other] for other in team))))
            available.remove(team[-1])
        loads.update(team)
        pair_counts.update(permutations(team, 2))
        teams.append(sorted(team, key=people.index))
    return answers.with_columns(annotators=pl.Series(teams, dtype=NAMES), formerly=pl.lit([], NAMES))


def add_annotators(design: Design, names: list[str]) -> Design:
    """The newcomers get the items that everyone grades. Nobody else's queue changes."""
    joined = pl.concat_list("annotators", pl.lit(names, NAMES))
    items = design.items.with_columns(annotators=pl.when("everyone").then(joined).otherwise("annotators"))
    history_entry = (
        f"Added {listing(names, 50)}, with the {count(int(items['everyone'].sum()), 'item')} that everyone grades."
    )
    changes = {"annotators": [*design.annotators, *names], "items": items, "history": [*design.history, history_entry]}
    return design.model_copy(update=changes)


def hand_over(design: Design, unfinished: pl.DataFrame, giver: str, taker: str) -> tuple[Design, int]:
    """The giver's `unfinished` answers or passages go to the taker. Returns the design, and how many items moved."""
    people = pl.col("annotators")
    former = pl.col("formerly")
    items = join(design.items, list_answers(unfinished).with_columns(unfinished=True), "left")
    moves = pl.col("unfinished") & ~people.list.contains(taker)
    moved, remaining = items.select(moved=moves.sum(), left=pl.sum("unfinished") - moves.sum()).row(0)
    if not moved:
        why = f"{taker} has them all already. Choose someone else, or a new name" if remaining else "there are none"
        raise InputError(f"{giver}'s unfinished items cannot go to {taker}: {why}.")
    if remaining:
        note(f"{giver} keeps {count(remaining, 'unfinished item')} that {taker} has too. Hand those to someone else.")
    items = items.with_columns(
        annotators=pl.when(moves).then(people.list.eval(pl.element().replace(giver, taker))).otherwise(people),
        formerly=pl.when(moves)
        .then(pl.concat_list(former.list.filter(pl.element() != taker), pl.lit(giver)))
        .otherwise(former),
    )
    changes = {
        "annotators": list(dict.fromkeys([*design.annotators, taker])),
        "retired": sorted({*design.retired, giver} - {taker}),
        "items": items.drop("unfinished"),
        "history": [*design.history, f"Handed {count(moved, 'unfinished item')} from {giver} to {taker}."],
    }
    return design.model_copy(update=changes), moved
