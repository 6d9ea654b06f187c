"""The sentences that open a report. Each says no more than its interval allows."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from workbench.analysis.pools.depth import MANY_UNJUDGED
from workbench.messages import count, listing, percent
from workbench.paper.names import on_shared_pairs
from workbench.paper.reports.sections import Analysis

_FEW_JUDGES = 4
# Voorhees (2000) found about this tau between different people's judgments.
_SAME_ORDER = 0.9


def verdict(a: Analysis) -> dict[str, str]:
    """Each question that the collection bears on, with its answer."""
    answers = {
        "What are the judges held against?": _reference(a),
        "Do the judges agree with it?": _agreement(a),
        "As well as people agree?": _parity(a),
        "Are they lenient?": _leniency(a),
        "Do they change the order of the systems?": _order(a),
        "How much is unjudged?": _unjudged(a),
        "What next?": _next(a),
    }
    joined = {question: " ".join(sentences) for question, sentences in answers.items()}
    return {question: answer for question, answer in joined.items() if answer}


def reference_sentence(a: Analysis) -> str:
    if a.reference_kind == "person":
        return f"The labels of {a.reference}, which the collection lists as human, are the reference."
    if a.reference_kind == "LLM":
        return (
            f"The reference, {a.reference}, is itself an LLM, so agreement with it does not show that a label is right."
        )
    return (
        f"The reference is {a.reference}. The collection lists it neither as a person nor as an LLM, "
        "so its labels are not taken as ground truth."
    )


def spanned(row: dict[str, Any], name: str, form: str = ".2f") -> str:
    low, high = row[f"{name}_low"], row[f"{name}_high"]
    return format(row[name], form) + ("" if low is None else f" ({low:{form}} to {high:{form}})")


def _reference(a: Analysis) -> Iterator[str]:
    yield reference_sentence(a)
    if a.reference_kind is None:
        yield "List it under people or under llms in collection.toml."
    if a.resamples:
        yield "In brackets are 95% intervals."


def _models(a: Analysis, result: str, judge: str, value: str) -> pl.DataFrame:
    """The rows with a value: of the judges that are not people, if there are such."""
    if result not in a.results:
        return pl.DataFrame()
    rows = a.results[result].drop_nulls(value)
    models = rows.filter(~pl.col(judge).is_in(a.collection.people))
    return models if models.height else rows


def _each(rows: pl.DataFrame, judge: str, value: str, form: str = ".2f") -> str:
    said = [f"{spanned(row, value, form)} for {row[judge]}" for row in rows.sort(value, descending=True).to_dicts()]
    return f"is {listing(said)}" if len(said) <= _FEW_JUDGES else f"runs from {said[0]} down to {said[-1]}"


def _agreement(a: Analysis) -> Iterator[str]:
    rows = _models(a, "agreement", "judge_b", "kappa")
    if rows.is_empty():
        yield f"We cannot tell: no other judge labelled the items of {a.reference} on the same scale."
        return
    yield f"Cohen’s κ, which is 0 by chance and 1 at best, {_each(rows, 'judge_b', 'kappa')}."
    if unsure := rows.filter(pl.col("kappa_low") <= 0)["judge_b"].to_list():
        yield f"We cannot tell {listing(unsure)} from chance."
    if undefined := a.results["agreement"].filter(pl.col("kappa").is_null())["judge_b"].to_list():
        yield f"It is undefined for {listing(undefined)}; the section on agreement says why."


def _parity(a: Analysis) -> Iterator[str]:
    if "parity" not in a.results:
        if "agreement" in a.results and len(a.collection.people) < len(a.collection.judges):
            yield "We cannot tell: that needs items which two people and the judge have all labelled."
        return
    rows = a.results["parity"]
    among = " to ".join(sorted({f"{value:.2f}" for value in rows["among_people"].sort()[[0, -1]]}))
    yield f"People agree with each other at κ = {among}."
    said = {
        "lower": "For {}, agreement with people is lower than that.",
        "higher": "For {}, agreement with people is higher than that.",
        None: "We cannot tell whether it is lower or higher for {}.",
    }
    found = pl.when(pl.col("verdict").is_in(["lower", "higher"])).then("verdict")
    for kind, sentence in said.items():
        own = rows.filter(found.eq_missing(pl.lit(kind, pl.String))).select("judge", "with_people").rows()
        if own:
            yield sentence.format(listing(f"{judge} ({value:.2f})" for judge, value in own))


def _leniency(a: Analysis) -> Iterator[str]:
    rows = _models(a, "leniency", "judge", "offset")
    if rows.is_empty():
        return
    lenient, strict = (pl.col("offset_low") > 0).fill_null(False), (pl.col("offset_high") < 0).fill_null(False)
    for kind, which in (("more lenient", lenient), ("stricter", strict)):
        if (own := rows.filter(which)).height:
            who = f"{listing(own['judge'])} {'is' if own.height == 1 else 'are'}"
            if own.height > _FEW_JUDGES:
                who = f"{own.height} of {rows.height} judges are"
            yield f"{who} {kind} than the reference: the mean gap in grades {_each(own, 'judge', 'offset', '+.2f')}."
    if unsure := rows.filter(~lenient, ~strict)["judge"].to_list():
        yield f"For {listing(unsure)} we cannot tell."


def _order(a: Analysis) -> Iterator[str]:
    rows = _models(a, "comparison", "judge_b", "tau")
    if rows.is_empty():
        if a.collection.runs.is_empty():
            yield "We cannot tell: the collection has no runs."
        else:
            yield "We cannot tell: that needs two runs, and a second judge who labelled much of what they retrieved."
        return
    named = [on_shared_pairs(row["judge_b"][0], row) for row in rows.iter_slices(1)]
    rows = rows.with_columns(judge_b=pl.Series(named))
    yield f"By {a.measures[0]}, Kendall’s τ with the reference’s order {_each(rows, 'judge_b', 'tau')}."
    same, other = (
        (pl.col("tau_low") >= _SAME_ORDER).fill_null(False),
        (pl.col("tau_high") < _SAME_ORDER).fill_null(False),
    )
    for sentence, which in (
        ("The order is much the same (τ is at least {1}) under {0}.", same),
        ("The order changes (τ is below {1}) under {0}.", other),
        ("For {0} we cannot tell whether τ reaches {1}, the usual mark of the same order.", ~same & ~other),
    ):
        if judges := rows.filter(which)["judge_b"].to_list():
            yield sentence.format(listing(judges, 3), _SAME_ORDER)
    board, flipped = a.results["both"], a.results["flips"]
    judge = board.filter(pl.col("judge") != a.reference)["judge"][0]
    before, after = (board.filter(judge=own, rank=1)["system"].to_list() for own in (a.reference, judge))
    judge = on_shared_pairs(judge, board)
    if set(before) == set(after):
        yield f"Under {judge}, {listing(after, 3)} {'stays' if len(after) == 1 else 'stay'} first."
    else:
        verb = "is" if len(after) == 1 else "are"
        yield f"Under {judge}, {listing(after, 3)} {verb} first, not {listing(before, 3)}."
    sure = flipped.filter(pl.col("significant_a") | pl.col("significant_b"))
    if flipped.height:
        shown = (sure if sure.height else flipped).select("system_a", "system_b").rows()
        tested = f"{sure.height:,} significant under one judge or both" if sure.height else "none of them significant"
        pairs = listing((f"{a} with {b}" for a, b in shown), 3)
        yield f"It swaps {count(flipped.height, 'pair')} of systems, {tested}: {pairs}."


def _unjudged_share(a: Analysis) -> float | None:
    share = a.results["coverage"].filter(judge=a.reference)["run_share"][0] if "coverage" in a.results else None
    return None if share is None else 1 - share


def _unjudged(a: Analysis) -> Iterator[str]:
    if (share := _unjudged_share(a)) == 0:
        yield f"{a.reference} labelled all of the runs’ top 10 on its topics."
    elif share:
        yield f"On its topics, {a.reference} has no label for {percent(share)} of the runs’ top 10."
        yield "Those documents count as not relevant."


def _next(a: Analysis) -> Iterator[str]:
    steps = []
    if a.reference_kind == "LLM":
        people = a.collection.people
        steps.append(f"Make a person the reference, such as {people[0]}." if people else "Have people grade a sample.")
    if (_unjudged_share(a) or 0) > MANY_UNJUDGED:
        steps.append("Label the unjudged documents that weigh most (wb.unjudged), or the scores may mislead.")
    if "parity" not in a.results and a.reference_kind != "LLM":
        steps.append("Have two people grade the same sample (wb.create_campaign), to learn what agreement to expect.")
    compared = _models(a, "comparison", "judge_b", "tau")
    if compared.height and not (compared["tau_low"].fill_null(-1) >= _SAME_ORDER).all():
        steps.append("Before ranking by such a judge alone, correct it with a few human labels (wb.select).")
    if a.other:
        steps.append(f"Read the items on which {a.other} and the reference differ most (wb.explore_confusion).")
    yield from steps[:3]
