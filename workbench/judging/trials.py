"""`wb.try_prompts`: several prompts and models against a reference judge, under one budget."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from workbench.analysis.measures.evaluation import evaluate
from workbench.collection.loading import Collection, load
from workbench.frames import PAIR, Scale, qrels_of
from workbench.judging.grading import Grading
from workbench.judging.pairs import filled, without_examples
from workbench.judging.prompts import Prompt, is_text, make_prompt
from workbench.judging.saved import setup_of
from workbench.judging.splits import PARTS, record_tried, split_topics
from workbench.judging.trial_scores import score_trials
from workbench.llm.cache import cache_path
from workbench.llm.client import Client
from workbench.messages import InputError, choose, collect_notes, count, held_notes, note
from workbench.reading.exchange import labels_frame
from workbench.saving import StrPath, check_output

_OF_PROMPT = ("prompt", "examples", "result_regex")
_OF_GRADING = ("completions", "max_tokens")
_KEPT = (*PAIR, "query", "passage", "reference", "grade", "reasoning", "error", "status")


def try_prompts(
    collection: Collection | StrPath,
    prompts: StrPath | Sequence[StrPath] | Mapping[str, Any],
    *,
    model: str | Sequence[str] | Mapping[str, Mapping[str, Any]],
    against: str | None = None,
    part: str = "tune",
    held_out: float = 0.5,
    sample: int | None = None,
    scale: Scale | str | None = None,
    measure: str = "nDCG@10",
    budget: float | None = None,
    cache: StrPath | None = None,
    seed: int = 0,
    dry_run: bool = False,
    **options: Any,
) -> pl.DataFrame:
    """Have each model grade the same labelled pairs under each prompt, and return a row for each, to compare them.

    A row has Cohen's `kappa` with the reference on the `n` pairs graded, and its `difference` from the best row's, each
    with an interval from a bootstrap over topics; `leniency`, the mean grade less the reference's; Kendall's `tau`
    between the two leaderboards on those pairs; `failures`; `unasked`, the pairs that the budget did not cover;
    `cost_per_1000` pairs in US dollars; `prompts_tried` so far, in any call; and its `labels`.

    Args:
        prompts: texts, files or built-in names, in a list or by name. In place of one, a dict may give `prompt`,
            `examples`, `result_regex`, `completions` and `max_tokens`, as `wb.judge` takes them. No example is scored.
        model: one, a list, or a dict that gives each its own options, such as `base_url` or `reasoning_effort`.
        against: the judge to agree with. By default, the collection's reference.
        part: `tune`, or `held_out` for the prompt that has been chosen. The split is that of `wb.split_topics`.
        sample: score only this many pairs, the same ones each time.
        budget: US dollars that all prompts and models together must not pass.
        options: the client's, as in `wb.judge`.

    >>> prompts = {"built-in": "en", "strict": "Be strict. Grade from 0 to 3, in JSON."}
    >>> wb.try_prompts(sample, prompts, model="simulated", base_url=wb.simulated_llm(), sample=20)["n"].to_list()
    [20, 20]
    """
    if not isinstance(collection, Collection):
        collection = load(collection)
    if options.get("batch"):
        raise InputError("A trial needs its replies now, so it takes no batch.")
    against = collection.choose_reference(against)
    scale = Scale.parse(scale or collection.scales.get(against) or "0-3")
    split = split_topics(qrels_of(collection.labels.filter(judge=against)), held_out=held_out, seed=seed)
    if not split["grade"].is_in(list(scale.values)).all():
        raise InputError(f"{against} has grades that are not on the scale {scale}. Give the scale that it uses.")
    if collection.runs.height and scale.ordered:
        with collect_notes():  # A wrong measure is found out before anything is paid.
            evaluate(collection.runs.head(1), split, measure)

    shared = {name: options.pop(name) for name in (*_OF_PROMPT, *_OF_GRADING) if name in options}
    variants = {name: shared | own for name, own in _named(prompts).items()}
    texts = _pairs(split.filter(part=choose(part, PARTS, "part")), collection)
    made: dict[str, Prompt] = {}
    for name, variant in variants.items():
        examples = variant.get("examples")
        if not (examples is None or isinstance(examples, str | os.PathLike)):
            examples = filled(labels_frame(examples), collection, "examples")
            _refuse_held_out(examples, split)
            texts = without_examples(texts, examples)
        regex = variant.get("result_regex")
        made[name] = make_prompt(variant.get("prompt", "en"), scale=scale, examples=examples, result_regex=regex)
    if sample is not None:
        if not (isinstance(sample, int) and sample > 0):
            raise InputError(f"sample is a number of pairs, 1 or more, not {sample!r}.")
        texts = texts.sample(min(sample, texts.height), seed=seed)
    if texts.is_empty():
        raise InputError(f"No pair of the part {part} is left to score: each lacks a text, or is an example.")

    gradings = {
        name: Grading(texts, made[name], **{key: variant[key] for key in _OF_GRADING if key in variant})
        for name, variant in variants.items()
    }
    if not isinstance(model, Mapping):
        model = {name: {} for name in ([model] if isinstance(model, str) else model)}
    clients = {
        name: Client(**{"model": name, **options, **own, "budget": budget, "cache": cache})
        for name, own in model.items()
    }
    if not (gradings and clients):
        raise InputError("A trial needs at least one prompt and one model.")
    tried = [(grading, client) for client in clients.values() for grading in gradings.values()]
    names = pl.DataFrame([(prompt, one) for one in clients for prompt in gradings], ["prompt", "model"], orient="row")
    if dry_run:
        return names.hstack(pl.concat(grading.estimate(client) for grading, client in tried).drop("model"))

    record = Path(f"{cache_path(cache)}-trials.json")
    check_output(record)
    labels = _run(tried, list(clients.values()), budget)
    setups = [setup_of(*one) for one, own in zip(tried, labels, strict=True) if (own["status"] != "unasked").any()]
    so_far = record_tried(record, collection.name, part, setups)
    if part == "held_out" and len(so_far[part]) > 1:
        note(
            f"{count(len(so_far[part]), 'prompt')} have now been scored on the held-out topics. "
            "Choosing among them by these figures makes the figures too high."
        )
    return names.hstack(score_trials(labels, collection.runs, scale, measure, seed)).with_columns(
        part=pl.lit(part),
        prompts_tried=pl.lit(len(so_far["tune"] | so_far["held_out"]), pl.Int64),
        labels=pl.concat(own.select(pl.struct(_KEPT).implode()) for own in labels).to_series(),
    )


def _named(prompts: StrPath | Sequence[StrPath] | Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Each prompt's options, by its name. A text that was given no name goes by its place."""
    if not isinstance(prompts, Mapping):
        listed = [prompts] if isinstance(prompts, str | os.PathLike) else prompts
        prompts = {
            str(one) if isinstance(one, str | os.PathLike) and not is_text(one) else f"prompt {number}": one
            for number, one in enumerate(listed, 1)
        }
    named = {str(name): dict(one) if isinstance(one, Mapping) else {"prompt": one} for name, one in prompts.items()}
    for own in named.values():
        for option in own:
            choose(option, (*_OF_PROMPT, *_OF_GRADING), "option of a prompt")
    return named


def _pairs(labels: pl.DataFrame, collection: Collection) -> pl.DataFrame:
    """The labelled pairs that have both texts, with the grade as `reference`."""
    texts = filled(labels.select(*PAIR, reference="grade").sort(PAIR), collection, "labels")
    whole = texts.filter(pl.all_horizontal(pl.col("query", "passage").str.contains(r"\S")))
    if lacking := texts.height - whole.height:
        note(f"Left out {count(lacking, 'labelled pair')} with no query or passage text.")
    return whole


def _refuse_held_out(examples: pl.DataFrame, split: pl.DataFrame) -> None:
    if "query_id" in examples.columns:
        seen = examples.join(split.filter(part="held_out"), on="query_id", how="semi")
        if seen.height:
            raise InputError(
                f"An example is from topic {seen['query_id'][0]}, which is held out. "
                "Draw the examples from the rows of wb.split_topics whose part is tune."
            )


def _run(tried: list[tuple[Grading, Client]], clients: list[Client], budget: float | None) -> list[pl.DataFrame]:
    """Each judge's labels. A client may spend what the others have left."""
    labels = []
    with held_notes():
        for grading, client in tried:
            if budget is not None:
                others = sum(one.account.spent + one.account.doubtful for one in clients if one is not client)
                client.account.budget = budget - others
            report = replace(grading.run(client), budget=budget)
            # A prompt that gets no verdicts is a result of the trial, and no reason to end it.
            if not report.gave_up:
                report.raise_if_stopped()
            for shortfall in report.shortfalls("pair"):
                note(f"{client.model}: {shortfall}")
            own = grading.labels(report, client.model)
            labels.append(own.hstack(grading.texts.select("query", "passage", "reference")))
    return labels
