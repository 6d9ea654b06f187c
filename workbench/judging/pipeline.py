"""`wb.judge`: from items to an LLM's labels."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from workbench.analysis.pools import pool
from workbench.collection.criteria import CRITERION, choose_rubric
from workbench.collection.loading import Collection, load
from workbench.collection.texts import PASSAGE, add_texts, drop_repeats, text_columns
from workbench.frames import LABELS, PAIR, Rubric, Scale, conform, item_key, refuse_imputed, refuse_nulls
from workbench.items import drop_outdated, hash_texts, with_item_key
from workbench.judging.grading import Grading
from workbench.judging.prompts import built_in_name, make_prompt
from workbench.judging.saved import check_judge, save_labels
from workbench.llm.client import Client
from workbench.messages import InputError, count, note
from workbench.reading.texts import read_items
from workbench.saving import StrPath


def judge(
    pairs: pl.DataFrame | Collection | StrPath,
    collection: Collection | StrPath | None = None,
    *,
    model: str,
    criteria: Mapping[str, Any] | None = None,
    show: Sequence[str] | None = None,
    name: str | None = None,
    depth: int = 10,
    skip: bool | pl.DataFrame | None = None,
    save: bool = False,
    prompt: StrPath = "en",
    scale: Scale | str | None = None,
    examples: pl.DataFrame | StrPath | None = None,
    result_regex: str | None = None,
    completions: int = 1,
    logprobs: bool = False,
    max_tokens: int = 500,
    reasoning_effort: str | None = None,
    parameters: dict[str, Any] | None = None,
    base_url: str | None = None,
    api_key: str | None = None,
    cache: StrPath | None = None,
    parallel: int = 8,
    budget: float | None = None,
    price: tuple[float, float] | None = None,
    batch: bool = False,
    timeout: float = 120.0,
    dry_run: bool = False,
    progress: bool = True,
) -> pl.DataFrame:
    """Have an LLM grade items, and return its labels. A label with no verdict has a null grade and an `error`.

    Its `status` is `answered`, `cached`, `failed`, `pending` or `unasked`. `cost` is what this call paid, in US
    dollars, and `saved_cost` what a reused reply first cost. If the server ends the run, this saves and then raises.

    Args:
        pairs: the items: a frame or a file of passages, answers or any other texts, or runs, which are pooled to
            `depth`. A collection or its name stands for all its items, or else its runs, or else its labelled pairs.
        collection: where the texts come from, if the items lack them.
        criteria: the rubric, as in `{"grounded": {"scale": "0=no,1=yes", "guidelines": "..."}}`. By default, the
            collection's. An item takes one request, and gets a label for each criterion.
        show: the columns that the judge reads. By default all texts, and no ids, systems' names or grades.
        name: the judge's name. By default, the model's.
        skip: leave out the items that the collection has labels for (True), none (False), or these labels'. By default
            it is True for a frame of passages with no criteria, and else False.
        save: add the grades to the collection, as `llm/NAME.jsonl`.
        prompt: `en`, `pt`, a file, or the text itself. Any column fills a `{slot}` in it.
        scale: the grades that a prompt with no criteria asks for. By default the collection's, or else 0-3.
        examples: a frame of graded items to show first, or a JSON file of `[user, assistant]` messages.
        result_regex: finds the grade in a reply, where it is not in one of the usual forms.
        completions: how many to sample. The grade is their rounded mean; `grades` and `spread` are added.
        logprobs: add each grade's probability, as `p_0`, `p_1` and so on.
        max_tokens: the limit on each reply, for each criterion. It is raised for a model that spends it on thinking.
        reasoning_effort: how long a reasoning model thinks, such as `low`.
        parameters: anything else to send with each request, such as `{"seed": 1}`.
        cache: the SQLite file of replies. By default, the project's own.
        budget: US dollars that this call must not pass.
        price: US dollars per million input and output tokens, in place of the list price.
        batch: use the provider's Batch API. Call again later to collect.
        dry_run: send nothing, and return one row of calls, tokens and cost.

    >>> wb.judge(sample.labels.head(3), sample, model="simulated", base_url=wb.simulated_llm(), skip=False).height
    3
    >>> answers = pl.DataFrame({"id": [1], "input": "Which tree?", "output": "This tree is an elm."})
    >>> rubric = {"on_topic": {"scale": "0=no,1=yes", "guidelines": "Does it answer the question?"}}
    >>> wb.judge(answers, criteria=rubric, model="simulated", base_url=wb.simulated_llm())["criterion"].to_list()
    ['on_topic']
    """
    if isinstance(pairs, Collection) or (
        isinstance(pairs, str | os.PathLike) and not Path(pairs).expanduser().is_file()
    ):
        collection = pairs
        skip = False if skip is None else skip
    elif not (isinstance(pairs, pl.DataFrame) and "query_id" in pairs):
        pairs = read_items(pairs)
    if not isinstance(collection, Collection | None):
        collection = load(collection)
    name = name or model
    rubric = choose_rubric(collection, criteria, scale, built_in_name(prompt) and "0-3")
    pairs = _pool(pairs if isinstance(pairs, pl.DataFrame) else _all_items(collection), depth)
    items, text_names = add_texts(pairs, collection, rubric, show)
    if isinstance(examples, pl.DataFrame):
        refuse_imputed(examples)
        examples = add_texts(examples, collection, rubric)[0]
    judge_prompt = make_prompt(prompt, rubric, items.columns, text_names, examples, result_regex)
    items = drop_repeats(items.drop("text_hash", strict=False), judge_prompt.slots)
    if (
        isinstance(examples, pl.DataFrame)
        and without_examples(items, examples, judge_prompt.shown).height < items.height
    ):
        note(
            "Some of the items are among the examples, which give their grades away. Leave those out of any agreement."
        )
    grading = Grading(items, judge_prompt, completions, logprobs, max_tokens)
    client = Client(
        model,
        base_url=base_url,
        api_key=api_key,
        cache=cache,
        parallel=parallel,
        budget=budget,
        price=price,
        batch=batch,
        timeout=timeout,
        progress=progress,
        reasoning_effort=reasoning_effort,
        parameters=parameters,
    )
    if isinstance(skip, pl.DataFrame) or (collection and (judge_prompt.shown == PASSAGE if skip is None else skip)):
        # The items that an earlier call saved are skipped now, but were paid for from the same budget.
        grading.count_earlier_spend(client)
        labelled = skip if isinstance(skip, pl.DataFrame) or not collection else collection.labels
        grading = replace(grading, items=_unlabelled(items, labelled, rubric))
    if dry_run:
        return grading.estimate(client)
    item_columns = {*pairs.columns, *(collection.items.columns if collection else ())} - {*item_key(items), "system"}
    hashed_columns = [slot for slot in judge_prompt.slots if slot in item_columns]
    grading.items = grading.items.with_columns(hash_texts(grading.items, hashed_columns) if hashed_columns else [])
    path = check_judge(collection, name, grading, client) if save else None
    report = grading.run(client)
    labels = grading.labels(report, name)
    if path:
        save_labels(labels, report, path, name, grading, client)
    report.raise_if_stopped()
    for shortfall in report.shortfalls("pair" if judge_prompt.shown == PASSAGE else "item"):
        note(shortfall)
    if partial := labels.filter(status="failed").height - report.tally["failed"] * len(rubric):
        note(f"Replies that grade other criteria lack {count(partial, 'grade')}. The column error says why.")
    return labels


def without_examples(items: pl.DataFrame, examples: pl.DataFrame, shown: Sequence[str]) -> pl.DataFrame:
    """The items that are not among the examples, by their ids or by their texts."""
    for key in (item_key(items), shown):
        if set(key) <= set(examples.columns):
            items = items.join(examples, on=key, how="anti", nulls_equal=True, maintain_order="left")
    return items


def _all_items(collection: Any) -> pl.DataFrame:
    for frame in (collection.items, collection.runs, collection.labels):
        if frame.height:
            return frame
    raise InputError(f"{collection.name} has no items, no runs to pool, and no labelled pairs.")


def _pool(frame: pl.DataFrame, depth: int) -> pl.DataFrame:
    """Runs are cut at `depth`. A frame that brings texts and has no ranks is a list of items, whatever else it has."""
    items = with_item_key(frame)
    is_ranked = {"system", "score", *PAIR} <= set(items.columns) and not items["system"].equals(items["doc_id"])
    if is_ranked and ("rank" in items or not text_columns(items)):
        items = items.join(pool(items, depth=depth), on=PAIR, how="semi", maintain_order="left").drop("system")
    if "system" in items and items["system"].count():
        # A collection's items may have a row for each question, beside those for the answers to it.
        items = items.filter(pl.any_horizontal(pl.col("^(doc_id|system_a)$").is_not_null()))
    refuse_nulls(items, ["query_id"], "items")
    return items


def _unlabelled(items: pl.DataFrame, labels: Any, rubric: Rubric) -> pl.DataFrame:
    """The items that lack a label, for the texts that they now have, on any criterion."""
    key = item_key(items)
    labels = pl.concat(
        [items.select(key).clear(), conform(with_item_key(labels), LABELS, "labels to skip", ["judge", "doc_id"])],
        how="diagonal_relaxed",
    )
    labels = drop_outdated(labels.filter(pl.col("grade").is_not_nan()), items)
    done = labels.filter(CRITERION.is_in(list(rubric))).group_by(key).agg(CRITERION.n_unique().alias("#"))
    unlabelled = items.join(
        done.filter(pl.col("#") == len(rubric)), on=key, how="anti", nulls_equal=True, maintain_order="left"
    )
    if skipped := items.height - unlabelled.height:
        noun = "pair" if "passage" in items else "item"
        note(f"Skipped {count(skipped, noun)} already labelled, leaving {unlabelled.height:,}. skip=False judges all.")
    return unlabelled
