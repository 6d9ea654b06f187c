"""`wb.try_prompts`: several prompts and models against a reference judge, under one budget."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import polars as pl
import polars.selectors as cs

from workbench.analysis.agreement.contrasts import agreement_difference
from workbench.analysis.agreement.pairs import agreement
from workbench.analysis.leaderboards.judges import compare_leaderboards
from workbench.analysis.leaderboards.scoring import scores
from workbench.analysis.measures.choosing import as_measures
from workbench.analysis.measures.evaluation import evaluate
from workbench.collection.criteria import NO_CRITERION, choose_rubric
from workbench.collection.loading import Collection, load
from workbench.collection.texts import add_texts, lacks_text
from workbench.frames import (
    RUNS,
    SPLITS,
    Rubric,
    Scale,
    as_labels,
    as_list,
    conform,
    item_key,
    judge_names,
    judge_scales,
    label_key,
    qrels_of,
)
from workbench.items import PICKING, with_item_key
from workbench.judging.grading import Grading
from workbench.judging.pipeline import without_examples
from workbench.judging.prompts import is_text, make_prompt
from workbench.judging.saved import identify
from workbench.judging.splits import add_to_record, assign_topics, keep_split
from workbench.llm.cache import cache_path
from workbench.llm.client import Client
from workbench.llm.request import Json, add
from workbench.messages import InputError, choose, collect_notes, count, held_notes, listing, note
from workbench.reading.exchange import labels_frame
from workbench.saving import StrPath, check_output

# The options that each prompt may have for itself, with their defaults.
_PROMPT_DEFAULTS: Json = {"prompt": "en", "examples": None, "result_regex": None, "completions": 1, "max_tokens": 500}
_STATISTICS = [f"{name}{end}" for name in ("kappa", "difference") for end in ("", "_low", "_high")] + [
    "leniency",
    "tau",
]


def try_prompts(
    collection: Collection | StrPath | pl.DataFrame,
    prompts: StrPath | Sequence[StrPath] | Mapping[str, Any],
    *,
    model: str | Sequence[str] | Mapping[str, Mapping[str, Any]],
    items: pl.DataFrame | None = None,
    criteria: Mapping[str, Any] | None = None,
    against: str | None = None,
    population: str = "pool",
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
    """Have each model grade the same labelled items under each prompt, and return a row for each, to compare them.

    A row has Cohen's `kappa` with the reference, and its `difference` from the best row's, each with an interval from a
    bootstrap over topics; `leniency`, the mean grade less the reference's; and Kendall's `tau` between the two
    leaderboards by `measure`. These are on the `n` items that all such rows graded. A row that graded too few has none
    of them, and a `note`. It also has `failures`; `unasked`, the items that were never sent; `cost_per_1000` items in
    US dollars, cached or not; `prompts_tried` so far, in any call; and its `labels`, which `.struct.unnest()` opens.
    With criteria, there is a row for each.

    Args:
        collection: a collection or its name. Or a frame of labels, whose `items` have the texts.
        prompts: texts, files or built-in names, in a list or by name. In place of one, a dict may give `prompt`,
            `examples`, `result_regex`, `completions` and `max_tokens`, as `wb.judge` takes them. No example is scored.
        model: one, a list, or a dict that gives each its own options, such as `base_url` or `reasoning_effort`.
        criteria: the rubric, as in `wb.judge`. By default, the collection's.
        against: the judge to agree with. By default, the collection's reference.
        population: as in `wb.agreement`, where the reference's items were not picked at random.
        part: `tune`, or `held_out` for the prompt that has been chosen. The split is that of `wb.split_topics`
            at the first trial. It is kept beside the cache, so a topic never changes sides.
        sample: score only this many items, the same ones each time.
        budget: US dollars that all prompts and models together must not pass.
        options: `show` and the client's, as in `wb.judge`.

    >>> prompts = {"built-in": "en", "strict": "Be strict. Grade from 0 to 3, in JSON."}
    >>> wb.try_prompts(sample, prompts, model="simulated", base_url=wb.simulated_llm(), sample=20)["n"].to_list()
    [20, 20]
    """
    if options.get("batch"):
        raise InputError("A trial needs its replies now, so it takes no batch.")
    if isinstance(collection, pl.DataFrame):
        if items is None:
            raise InputError("With a frame of labels, give the items that they grade, as items=.")
        data = None
        labels = as_labels(with_item_key(collection))
        runs = pl.DataFrame(schema=RUNS)
        against = choose(against or listing(judge_names(labels)), judge_names(labels), "judge")
        name = f"the labels of {against}"
    else:
        data = collection if isinstance(collection, Collection) else load(collection)
        name, labels, runs, against = data.name, data.labels, data.runs, data.choose_reference(against)
    labels = labels.filter(judge=against)
    rubric = choose_rubric(data, criteria, scale, judge_scales(labels)[against])
    if choose(population, ("pool", "graded"), "population") == "graded":
        labels = labels.drop(PICKING, strict=False)
    reference = _choose_reference(labels, rubric)
    as_measures(measure)  # Reject a wrong measure before anything is paid.
    record = Path(f"{cache_path(cache)}-trials.json")
    topics = keep_split(record, name, assign_topics(reference, held_out, seed))
    is_in_part = pl.col("query_id").replace_strict(topics) == choose(part, SPLITS, "part")
    texts = (
        reference.filter(is_in_part)
        .drop("criterion", "reference")
        .unique(item_key(reference))
        .sort(item_key(reference))
    )
    if items is not None:
        key = (items := with_item_key(items)).select(item_key(items)).schema
        texts = conform(texts, key, "labels").join(items, on=list(key), nulls_equal=True, maintain_order="left")
    texts, text_names = add_texts(texts, data, rubric, options.pop("show", None))
    variants = _name_prompts(
        prompts, {option: options.pop(option, default) for option, default in _PROMPT_DEFAULTS.items()}
    )
    built_prompts = {}
    for prompt, prompt_options in variants.items():
        examples = prompt_options["examples"]
        if not isinstance(examples, str | os.PathLike | None):
            examples = add_texts(labels_frame(examples), data, rubric)[0]
            _refuse_held_out(examples, topics)
            texts = without_examples(texts, examples, text_names)
        built_prompts[prompt] = make_prompt(
            prompt_options["prompt"], rubric, texts.columns, text_names, examples, prompt_options["result_regex"]
        )
    texts = _draw_items(texts, text_names, sample, seed)

    trials = {}
    if not isinstance(model, Mapping):
        model = {model_name: {} for model_name in as_list(model)}
    for model_name, settings in model.items():
        client = Client(**{"model": model_name, **options, **settings, "budget": budget, "cache": cache})
        for prompt, prompt_options in variants.items():
            trials[prompt, model_name] = (
                Grading(
                    texts, built_prompts[prompt], prompt_options["completions"], max_tokens=prompt_options["max_tokens"]
                ),
                client,
            )
    if not trials:
        raise InputError("A trial needs at least one prompt and one model.")
    names = pl.DataFrame(list(trials), ["prompt", "model"], orient="row")
    if dry_run:
        return names.hstack(pl.concat(grading.estimate(client) for grading, client in trials.values()).drop("model"))

    check_output(record)
    graded, judges = _run(trials, budget)
    prompts_tried = add_to_record(record, name, topics, part, judges)
    texts = texts.select(*item_key(texts), *text_names).rename({"reference": "reference_text"}, strict=False)
    graded = graded.join(
        reference.select(*label_key(reference), "reference"),
        on=label_key(reference),
        nulls_equal=True,
        maintain_order="left",
    )
    graded = graded.join(texts, on=item_key(texts), nulls_equal=True, maintain_order="left")
    label_fields = pl.struct(*texts.columns, "reference", "grade", "reasoning", "error", "status")
    boards = [
        names.hstack(_compare(labels_on_criterion, label_fields, runs, measure, seed))
        for labels_on_criterion in graded.partition_by("criterion")
    ]
    return pl.concat(boards).select(
        pl.exclude("labels", *["criterion"] * (NO_CRITERION in rubric)),
        against=pl.lit(against),
        part=pl.lit(part),
        prompts_tried=pl.lit(prompts_tried, pl.Int64),
        labels="labels",
    )


def _choose_reference(labels: pl.DataFrame, rubric: Rubric) -> pl.DataFrame:
    """A judge's own grades on the rubric, as `reference`. Those with no criterion count for a rubric of one."""
    judge = labels["judge"][0]
    only_criterion = next(iter(rubric)) if len(rubric) == 1 else None
    labels = (qrels_of(labels) if "subtopic" in labels else labels).filter(~pl.coalesce("^automatic$", False))
    criterion = pl.coalesce("^criterion$", pl.lit(only_criterion, pl.String))
    labels = labels.select(
        *item_key(labels), cs.by_name(*PICKING, require_all=False), criterion=criterion, reference="grade"
    )
    for name, spec in rubric.items():
        grades = set(labels.filter(criterion=name)["reference"])
        if not (grades and grades.issubset(spec.scale.values)):
            raise InputError(
                f"{judge} has no grades{name and f' for {name}'}, or some that are not on the scale {spec.scale}. "
                "Give the scale or the criteria that it uses."
            )
    return labels.filter(pl.col("criterion").is_in(list(rubric)))


def _name_prompts(prompts: Any, defaults: Json) -> dict[str, Json]:
    """Each prompt's options, by its name. An unnamed text is named after its position."""
    if not isinstance(prompts, Mapping):
        listed = enumerate([prompts] if isinstance(prompts, str | os.PathLike) else prompts, 1)
        prompts = {
            f"prompt {number}" if isinstance(prompt, Mapping) or is_text(prompt) else prompt: prompt
            for number, prompt in listed
        }
    named = {}
    for name, prompt in prompts.items():
        options = prompt if isinstance(prompt, Mapping) else {"prompt": prompt}
        named[str(name)] = defaults | {
            choose(option, defaults, "option of a prompt"): options[option] for option in options
        }
    return named


def _refuse_held_out(examples: pl.DataFrame, topics: dict[str, str]) -> None:
    for topic in examples.get_column("query_id", default=()):
        if topics.get(topic) == "held_out":
            raise InputError(
                f"An example is from topic {topic}, which is held out. "
                "Draw the examples from the rows of wb.split_topics whose part is tune."
            )


def _draw_items(items: pl.DataFrame, shown: list[str], sample: int | None, seed: int) -> pl.DataFrame:
    """The items to ask about, with each topic's spread evenly, so that a run cut short is a sample across topics."""
    with_text = items.filter(~lacks_text(shown, items))
    if without_text := items.height - with_text.height:
        note(f"Left out {count(without_text, 'labelled item')} with no text.")
    if sample is not None and not (isinstance(sample, int) and sample > 0):
        raise InputError(f"sample is a number of items, 1 or more, not {sample!r}.")
    if with_text.is_empty():
        raise InputError("No item of this part is left to score: each lacks a text, or is an example.")
    drawn = with_text.sample(min(sample or with_text.height, with_text.height), seed=seed).sample(
        fraction=1, shuffle=True, seed=seed
    )
    return drawn.sort(((pl.int_range(pl.len()) + 0.5) / pl.len()).over("query_id"), maintain_order=True)


def _run(trials: dict[Any, tuple[Grading, Client]], budget: float | None) -> tuple[pl.DataFrame, list[tuple[str, str]]]:
    """The labels, each trial's under its name, and the judges that were asked. They share the budget."""
    labels = []
    judges = []
    accounts = {client.account for _, client in trials.values()}
    with held_notes():
        for names, (grading, client) in trials.items():
            if budget is not None:
                client.account.budget = budget - sum(
                    account.spent + account.doubtful for account in accounts - {client.account}
                )
            report = replace(grading.run(client, title := ", ".join(names)), budget=budget)
            # A prompt that gets no verdicts is a result of the trial, and no reason to end it.
            if not report.gave_up:
                report.raise_if_stopped()
            for shortfall in report.shortfalls("item"):
                note(f"{title}: {shortfall}")
            costs = [add(result.cost, result.saved_cost) for result in report.results if result.status != "unasked"]
            judges += [identify(grading, client)] if costs else []
            cost = 1000 * fmean(costs) if costs and None not in costs else None
            labels.append(grading.labels(report, title).with_columns(cost_per_1000=pl.lit(cost, pl.Float64)))
    return pl.concat(labels).with_columns(criterion=pl.coalesce("^criterion$", pl.lit(NO_CRITERION))), judges


def _compare(graded: pl.DataFrame, label_fields: pl.Expr, runs: pl.DataFrame, measure: str, seed: int) -> pl.DataFrame:
    """A row for each judge on one criterion."""
    n = pl.col("n")
    status = pl.col("status")
    rows = graded.group_by("judge", "criterion", maintain_order=True).agg(
        n=pl.count("grade"),
        failures=(status == "failed").sum(),
        unasked=(status == "unasked").sum(),
        cost_per_1000=pl.first("cost_per_1000"),
        labels=label_fields,
    )
    # A judge may have graded only the easy items, so it is compared only if it has nearly as many as any other. Items
    # left unasked when the budget ran out count against it, unless it is the only judge: its items are then still a
    # sample.
    ungraded = pl.col("failures") + pl.col("unasked") * (rows.height > 1)
    rows = rows.with_columns(note=pl.when((n < 0.9 * n.max()) | (n <= ungraded)).then(pl.lit("too few verdicts")))
    shared = graded.join(rows.filter(pl.col("note").is_null()), on="judge", how="semi", maintain_order="left")
    shared = shared.filter(pl.col("grade").is_not_null().all().over(item_key(graded))).drop("criterion")
    rows = rows.cast({pl.UInt32: pl.Int64}).with_columns(**dict.fromkeys(_STATISTICS, pl.lit(None, pl.Float64)))
    if shared.height:
        # The notes would be about the topics and items that a trial leaves out on purpose.
        with collect_notes():
            for statistics in _score(shared, runs, measure, seed):
                rows = rows.update(statistics, left_on="judge", right_on="judge_b")
    return rows.select("criterion", "n", *_STATISTICS, "failures", "unasked", "cost_per_1000", "note", "labels")


def _score(graded: pl.DataFrame, runs: pl.DataFrame, measure: str, seed: int) -> Iterator[pl.DataFrame]:
    """Frames with figures for each `judge_b`. All the judges have graded the same items."""
    reference = graded.filter(judge=graded["judge"][0]).with_columns(judge=pl.lit("reference"), grade="reference")
    labels = pl.concat([reference, graded])
    agreements = agreement(labels, against="reference", seed=seed)
    yield agreements.select(
        "judge_b", "n", "^kappa.*$", note=pl.when(pl.col("kappa").is_null()).then("note"), leniency="offset"
    )
    ranked = agreements.drop_nulls("kappa").sort("kappa", descending=True, maintain_order=True)
    yield ranked.head(1).select("judge_b", difference=0.0)
    for judge in ranked["judge_b"][1:]:
        difference = agreement_difference(labels, judge, ranked["judge_b"][0], against="reference", seed=seed)
        yield difference.select("^difference.*$", judge_b="judge_a")
    # There may be no leaderboard: too few systems, or grades with no order.
    with suppress(InputError):
        values = (
            scores(labels)
            if "system" in labels
            else evaluate(runs.join(labels, on="query_id", how="semi"), labels, measure)
        )
        yield compare_leaderboards(values, against="reference").select("judge_b", "tau")
