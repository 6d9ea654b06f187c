"""Any mean of LLM grades, or difference between two systems' means, corrected by a sample of a person's grades."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations, starmap
from statistics import NormalDist
from typing import Any

import numpy as np
import polars as pl

from workbench.analysis.correction.inputs import one_judge
from workbench.analysis.correction.regression import resample_means, shares_of_mean
from workbench.analysis.leaderboards.matrix import MOST_MISSING
from workbench.frames import PAIR, as_labels, as_list, common_scales, item_key, judge_scales, require_order
from workbench.items import CHOSEN_ONLY, PICKING, Population, are_of_other_texts, with_item_key, with_weights
from workbench.messages import InputError, choose, count, note, percent
from workbench.reading.exchange import Labels, labels_frame
from workbench.resampling import Floats, check_options, interval

Resample = Callable[..., tuple[list[Floats], int]]

# The significance level of the test that the sample is random.
_RANDOMNESS_ALPHA = 1e-3
_NOT_RANDOM = (
    "the LLM's grades of these items differ far from the rest, so they are no random sample. Grade one that is, "
    'or pass population="graded" for these items alone'
)
# The usual power of a planned study.
_POWER = 0.8


def estimate_mean(
    labels: Labels,
    human: Labels,
    *,
    by: str | Sequence[str] = (),
    judge: str | None = None,
    person: str | None = None,
    differences: bool = False,
    calibrate: bool = True,
    new_topics: bool = False,
    population: Population = "pool",
    confidence: float = 0.95,
) -> pl.DataFrame:
    """The mean grade that the person would give to all the items that the LLM graded, with its interval.

    On a scale of 0 and 1, that is the pass rate. A row, for each criterion and group of `by`, has `value`, `low`,
    `high`, the LLM's own mean as `llm`, the `items`, and how many were `labelled` by the person. The parts of an answer
    are averaged within it. The person's items are weighted by how they were picked. If they do not say, they must be
    a simple random sample within each group. If they are clearly not a random sample, the row is null, and `note` says
    why.

    Args:
        by: as in `"system"`, for a row per system.
        differences: give `system_a, system_b, difference, low, high` instead, paired on the questions that both
            answered, with the better one first. Where the interval holds 0, `more_labels` is about how many more
            would settle it four times in five, if the difference is as it seems.
        calibrate: learn how the LLM's grades map to the person's. Without it, this is plain prediction-powered
            inference (Angelopoulos et al., 2023), which takes them as they are.
        new_topics: widen the intervals to hold for new questions like these.
        population: `graded` gives the means of the person's items alone.

    >>> person = sample.labels.filter(judge="sim-person-1").sample(100, seed=0)
    >>> wb.estimate_mean(sample.labels, person, judge="sim-llm-generous").select("items", "labelled").row(0)
    (339, 100)
    """
    check_options(0, confidence, 0)
    llm_with_failures = with_item_key(labels_frame(labels))
    llm = one_judge(as_labels(llm_with_failures), judge, "LLM labels", "judge")
    llm_with_failures = llm_with_failures.filter(judge=llm["judge"][0])
    human_labels = one_judge(as_labels(with_item_key(labels_frame(human))), person, "human labels", "person")
    if "system" not in llm and "doc_id" in llm and (differences or "system" in by):
        llm = llm.with_columns(system="doc_id")
    groups = [*{"criterion"} & set(llm.columns), *as_list(by), *["system"] * differences]
    groups = [choose(name, llm.columns, "column") for name in dict.fromkeys(groups)]
    if differences and "doc_id" in groups:
        groups.remove("doc_id")
    criteria = llm.partition_by("criterion") if "criterion" in groups else [llm]
    items = pl.concat(
        [_join_human_grades(part, llm_with_failures, human_labels, groups, calibrate, population) for part in criteria],
        how="diagonal_relaxed",
    )
    if unused := human_labels.height - items["human"].count():
        note(f"Ignored {count(unused, 'human label')} of items that the LLM did not grade, or not with the same texts.")
    parts = items.partition_by(groups) if groups else [items]
    # A sample that was picked by one criterion is not random for the other criteria either.
    lopsided = [_graded_answers(part) for part in parts if _is_lopsided(part)]
    parts = [part.with_columns(is_lopsided=_graded_answers(part) in lopsided) for part in parts]
    resample = partial(resample_means, calibrate=calibrate, new_topics=new_topics)
    if differences:
        groups.remove("system")
        key_schema = {name: items.schema[name] for name in groups} | dict.fromkeys(("system_a", "system_b"), str)
        pairs = [(a, b) for a, b in combinations(parts, 2) if all(a[name][0] == b[name][0] for name in groups)]
        if not pairs:
            raise InputError(f"Differences need two systems, and the LLM graded only {items['system'][0]}.")
        rows = [a.row(0, named=True) | _estimate_difference(a, b, resample, new_topics, confidence) for a, b in pairs]
    else:
        key_schema = {name: items.schema[name] for name in groups}
        rows = [
            part.row(0, named=True) | _estimate_contrast([part], resample, new_topics, confidence)[0] for part in parts
        ]
    value_schema = dict.fromkeys(("difference" if differences else "value", "low", "high", "llm"), float)
    count_schema = dict.fromkeys(("items", "labelled", *["more_labels"] * differences), int)
    result = pl.DataFrame(rows, key_schema | value_schema | count_schema | {"note": str}).fill_nan(None)
    return result.with_columns(population=pl.lit("graded items")) if population == "graded" else result


def _join_human_grades(
    llm: pl.DataFrame,
    llm_with_failures: pl.DataFrame,
    human: pl.DataFrame,
    groups: list[str],
    calibrate: bool,
    population: Population,
) -> pl.DataFrame:
    """One criterion's items, with the human grades and the other columns that `regression.py` needs."""
    key = [choose(name, human.columns, "column in the human labels") for name in item_key(llm) if llm[name].count()]
    if "criterion" in llm:
        human = human.filter(
            pl.col(choose("criterion", human.columns, "column in the human labels")) == llm["criterion"][0]
        )
    elif "criterion" in human and human["criterion"].n_unique() > 1:
        raise InputError("The human labels have several criteria, and the LLM's have none. Keep one of them.")
    human = pl.concat([human, pl.DataFrame(schema=PICKING)], how="diagonal_relaxed").with_columns(
        judge=pl.lit("the person")
    )
    both = pl.concat([llm.with_columns(judge=pl.lit("the LLM")), human], how="diagonal_relaxed")
    require_order(both, "A mean")
    on_one_scale = len(set(common_scales(both).values())) == 1
    if not (calibrate or on_one_scale):
        raise InputError("The LLM and the person use different scales, so their grades need calibrate=True.")
    on_human_scale = both if on_one_scale else human
    scale = next(filter(None, judge_scales(on_human_scale).values()), None)
    grades = set(scale.values if scale else on_human_scale["grade"])
    grades |= {0, 1} if len(grades) == 1 else set()
    if "text_hash" in llm and "text_hash" in human:
        human = human.join(llm.select(*key, read="text_hash"), on=key, how="left", nulls_equal=True)
        human = human.remove(
            pl.Series(starmap(are_of_other_texts, human["text_hash", "read"].rows()), dtype=pl.Boolean)
        )
    graded = with_weights(human, population, llm.height).select(*key, *PICKING, "weight", "itself_only", human="grade")
    items = llm.select(*dict.fromkeys([*key, *groups]), "grade").join(graded, on=key, how="left", nulls_equal=True)
    if population == "graded":
        items = items.drop_nulls("human")
    # A question's answers, turns and parts may have been picked together. Passages are picked one by one.
    are_passages = key == PAIR and "system" not in llm and "doc_id" not in groups
    sampling_weight = pl.when(~pl.col("itself_only")).then("weight")
    return items.sort(key).with_columns(
        answer=pl.struct(name for name in key if name != "part").rank("dense"),
        unit=pl.struct(key if are_passages else "query_id").rank("dense"),
        stands_for=(sampling_weight * (pl.len() - pl.sum("itself_only")) / sampling_weight.sum() - 1)
        .clip(1e-9)
        .fill_null(0),
        # A sample that was drawn from a smaller pool than these items may cover only one kind of item.
        is_known_sample=(pl.count("picked") > 0) & (pl.max("pool_size").fill_null(pl.len()) >= pl.len()),
        failed_share=1
        - pl.count("human") / max(human.join(llm_with_failures, on=key, how="semi", nulls_equal=True).height, 1),
        minimum=min(grades),
        maximum=max(grades),
        steps=min(len(grades) - 1, 10),
    )


def _graded_answers(items: pl.DataFrame) -> set[tuple[Any, ...]]:
    return set(items.drop_nulls("human").select(name for name in item_key(items) if name != "part").rows())


def _is_lopsided(items: pl.DataFrame) -> bool:
    """Whether a sample that is not known to be random has far too many, or too few, of some grade of the LLM's."""
    from scipy.special import betainc

    sample = items.drop_nulls("human")
    if sample.is_empty() or sample["is_known_sample"][0]:
        return False
    # Ties stay together in up to five bands of grades. Items that were picked together count as one.
    band = (items["grade"].rank("average") * 5 // (items.height + 1)).rank("dense").to_numpy() - 1
    n_units = sample["unit"].n_unique()
    expected_share = np.bincount(band) / items.height
    observed = np.bincount(band, items["human"].is_not_null()) * n_units / sample.height
    p_upper = betainc(observed, n_units - observed + 1, expected_share)
    p_lower = betainc(n_units - observed, observed + 1, 1 - expected_share)
    return len(expected_share) > 1 and bool(
        np.fmin(p_upper, p_lower).min() < _RANDOMNESS_ALPHA / (2 * len(expected_share))
    )


def _why_not_estimable(items: pl.DataFrame) -> str | None:
    """Why the human sample cannot be generalised to the ungraded items, or None if it can."""
    if not items["human"].has_nulls():
        return None if items.height else "the two systems share no question"
    if items.filter(pl.col("stands_for") > 0)["unit"].n_unique() < 2:
        return CHOSEN_ONLY if items["itself_only"].any() else "the person graded too few of these items"
    if (pool_size := items.select(pl.max("pool_size")).item() or math.inf) < items.height:
        return (
            f"the sample was drawn from only {pool_size:,} of these {items.height:,} items. Pass the LLM's labels of "
            'those: for a plan, labels.join(wb.pool(runs), on=["query_id", "doc_id"], how="semi")'
        )
    if (failed := items["failed_share"][0]) > MOST_MISSING:
        return f"the LLM gave no grade to {percent(failed)} of the person's items, which may be the worst. Judge again"
    return _NOT_RANDOM if items["is_lopsided"][0] else None


def _estimate_contrast(
    groups: list[pl.DataFrame], resample: Resample, new_topics: bool, confidence: float
) -> tuple[dict[str, Any], Floats | None]:
    """The first group's mean, minus the second's if there is one: as a row, and in each resample."""
    items = pl.concat(groups)
    signs = np.array([1, -1][: len(groups)])
    row = {
        "items": items.height,
        "labelled": items["human"].count(),
        "note": next(filter(None, map(_why_not_estimable, groups)), None),
    }
    if items.height:
        row["llm"] = signs @ [shares_of_mean(group) @ group["grade"].to_numpy() for group in groups]
    if row["note"]:
        return row, None
    means, units = resample(groups)
    values = signs @ np.array(means)
    # With every item graded, the mean of these items is known exactly.
    low, high = interval(values[1:], units, confidence) if new_topics or items["human"].has_nulls() else values[:2]
    return row | {"value": values[0], "low": np.minimum(low, values[0]), "high": np.maximum(high, values[0])}, values


def _estimate_difference(
    a: pl.DataFrame, b: pl.DataFrame, resample: Resample, new_topics: bool, confidence: float
) -> dict[str, Any]:
    question = [name for name in ("query_id", "turn") if name in a]
    names = [a["system"][0], b["system"][0]]
    pair = [
        answers.join(other_answers, on=question, how="semi", nulls_equal=True)
        for answers, other_answers in ((a, b), (b, a))
    ]
    row, values = _estimate_contrast(pair, resample, new_topics, confidence)
    if values is not None and values[0] < 0:
        row |= {"value": -row["value"], "low": -row["high"], "high": -row["low"], "llm": -row["llm"]}
        names.reverse()
    row |= {"system_a": names[0], "system_b": names[1], "difference": row.get("value")}
    if values is None or row["low"] > 0:
        return row
    # With n of N items labelled, the part of the variance that labels can remove is proportional to 1/n - 1/N.
    first, second = resample(pair, new_topics=False)[0]
    variance = values[1:].var()
    sampling_variance = (first - second)[1:].var()
    target_variance = (values[0] / (NormalDist().inv_cdf((1 + confidence) / 2) + NormalDist().inv_cdf(_POWER))) ** 2
    if target_variance < 1e-12:
        return row | {"note": "they seem to be level, which no number of labels would settle"}
    if (
        target_sampling_variance := target_variance - max(variance - sampling_variance, 0)
    ) <= 0 or not sampling_variance:
        questions = math.ceil(pair[0]["query_id"].n_unique() * (variance - sampling_variance) / target_variance)
        return row | {"note": f"these questions are too few to settle it: it takes about {questions:,}, all graded"}
    needed = 1 / (
        (1 / row["labelled"] - 1 / row["items"]) * target_sampling_variance / sampling_variance + 1 / row["items"]
    )
    return row | {"more_labels": max(math.ceil(needed) - row["labelled"], 1)}
