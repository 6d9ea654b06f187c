"""`wb.judge`: relevance labels from an LLM."""

from dataclasses import replace
from typing import Any

import polars as pl

from workbench.collection.loading import Collection, load
from workbench.frames import Scale
from workbench.judging.grading import Grading
from workbench.judging.pairs import choose_pairs, filled, without_examples
from workbench.judging.prompts import make_prompt
from workbench.judging.saved import judge_file, save_labels, setup_of
from workbench.llm.client import Client
from workbench.messages import count, note
from workbench.saving import StrPath


def judge(
    pairs: pl.DataFrame,
    collection: Collection | StrPath | None = None,
    *,
    model: str,
    name: str | None = None,
    depth: int = 10,
    skip: bool | pl.DataFrame = True,
    save: bool = False,
    prompt: StrPath = "en",
    scale: Scale | str = "0-3",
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
    """Have an LLM grade pairs, and return its labels. A pair with no verdict has a null grade and an `error`.

    Args:
        pairs: runs, which are pooled to `depth`, or any frame with `query_id` and `doc_id`.
        collection: where the texts come from, unless `pairs` has `query` and `passage` columns.
        name: the judge's name. By default, the model's.
        skip: leave out the pairs that the collection has a label for (True), none (False), or these labels'.
        save: add the grades to the collection, as `llm/NAME.jsonl`.
        prompt: `en`, `pt`, a file, or the text itself. `scale` is the scale that it asks for.
        examples: a frame of graded pairs to show first, or a JSON file of `[user, assistant]` messages.
        result_regex: finds the grade in a reply, where it is not in one of the usual forms.
        completions: how many to sample. The grade is their rounded mean; `grades` and `spread` are added.
        logprobs: add each grade's probability, as `p_0`, `p_1` and so on.
        max_tokens: the limit on each reply. It is raised for a model that spends it on thinking.
        reasoning_effort: how long a reasoning model thinks, such as `low`.
        parameters: anything else to send with each request, such as `{"seed": 1}`.
        cache: the SQLite file of replies. By default, the project's own.
        budget: US dollars that this call must not pass.
        price: US dollars per million input and output tokens, in place of the list price.
        batch: use the provider's Batch API. Call again later to collect.
        dry_run: send nothing, and return one row of calls, tokens and cost.

    >>> wb.judge(sample.labels.head(3), sample, model="simulated", base_url=wb.simulated_llm(), skip=False).height
    3
    """
    if collection is not None and not isinstance(collection, Collection):
        collection = load(collection)
    name = name or model
    if isinstance(examples, pl.DataFrame):
        examples = filled(examples, collection, "examples")
    made = make_prompt(prompt, scale=scale, examples=examples, result_regex=result_regex)
    texts = filled(choose_pairs(pairs, collection, depth, skip, made.slots), collection, "pairs")
    if isinstance(examples, pl.DataFrame) and (shown := texts.height - without_examples(texts, examples).height):
        note(f"The examples give away the grade of {count(shown, 'pair')} to judge. Leave those out of any agreement.")
    grading = Grading(texts, made, completions, logprobs, max_tokens)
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
    if dry_run:
        return grading.estimate(client)
    path = judge_file(collection, name, setup_of(grading, client)) if save else None
    if batch and budget is not None and texts.height and skip is not False:
        # The pairs that an earlier call saved are skipped now, but were paid for from the same budget.
        every = filled(choose_pairs(pairs, collection, depth, False, made.slots), collection, "pairs")
        replace(grading, texts=every).cover(client)
    report = grading.run(client)
    labels = grading.labels(report, name)
    if path:
        save_labels(labels, path, name, grading, client)
    report.raise_if_stopped()
    for shortfall in report.shortfalls("pair"):
        note(shortfall)
    return labels
