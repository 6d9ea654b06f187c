"""`workbench chat` and its subcommands."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from workbench import chat
from workbench.chat.benchmark import find_folder
from workbench.chat.board import leaderboard_of_files
from workbench.cli import grading_options as grading
from workbench.cli import llm_options, options
from workbench.cli.llm_options import option
from workbench.cli.output import Format, print_table
from workbench.messages import InputError

Bench = Annotated[
    str | None, option("bench-name", "NAME", "A name under data/, or a folder. By default, the only one.")
]
Questions = Annotated[
    Path | None, option("questions", "FILE", "The questions. Their folder is the benchmark's.", "--question-file")
]
Begin = Annotated[int | None, option("question-begin", "N", "Skip the first N questions.", min=0)]
End = Annotated[int | None, option("question-end", "N", "Stop after the file's Nth question.", min=0)]
FirstN = Annotated[int | None, option("first-n", "N", "Only the first N questions of those.", min=1)]
BaseUrl = Annotated[
    str | None, option("base-url", "URL", "Any OpenAI-compatible server.", "--base_url", "--openai-api-base")
]
MaxTokens = Annotated[int, option("max-tokens", "N", "The limit on each reply.", "--max-new-token", min=1)]

command = typer.Typer(help="Chat benchmarks, from answers to a leaderboard.", no_args_is_help=True)
_shared_options = llm_options.with_client(
    base_url=(BaseUrl, None),
    batch=(llm_options.Batch, False),
    timeout=(llm_options.Timeout, 300.0),
    questions=(Questions, None),
    question_begin=(Begin, None),
    question_end=(End, None),
    first_n=(FirstN, None),
)


@command.command()
@_shared_options
def answer(
    model: Annotated[str | None, option("model", "NAME", "An API model, or an Azure deployment.")] = None,
    model_path: Annotated[str | None, option("model-path", "PATH", "A Hugging Face model's name or folder.")] = None,
    model_id: Annotated[str | None, option("model-id", "NAME", "The name that the answers go by.")] = None,
    bench_name: Bench = None,
    output: Annotated[
        Path | None, option("output", "FILE", "By default, model_answer/MODEL.jsonl.", "--answer-file")
    ] = None,
    num_choices: Annotated[int, option("num-choices", "N", "Dialogues for each question.", min=1)] = 1,
    max_tokens: MaxTokens = 1024,
    system_prompt: Annotated[str | None, option("system-prompt", "TEXT", "By default, none is sent.")] = None,
    lenient: Annotated[
        bool,
        typer.Option("--disable-strict-injection-check", help="Cut an answer that runs on, instead of blanking it."),
    ] = False,
    batch_size: Annotated[int, option("batch-size", "N", "Dialogues at once, with --model-path.", min=1)] = 8,
    revision: Annotated[str | None, option("revision", "REV", "The branch or commit of --model-path.")] = None,
    seed: Annotated[int, option("seed", "N", "The seed of sampling, with --model-path.", min=0, max=2**32 - 1)] = 0,
    dry_run: llm_options.DryRun = False,
    format: llm_options.PlanFormat = "table",
    **shared: Any,
) -> None:
    """Have a model answer every turn of every question.

    Questions that have an answer are skipped, so the same command goes on from where it stopped.
    Exits 1 if some have none, and 3 while batches are waiting.
    """
    shared |= {"output": output, "num_choices": num_choices, "max_tokens": max_tokens, "system_prompt": system_prompt}
    shared |= {"model_path": model_path, "batch_size": batch_size, "revision": revision, "seed": seed}
    rows = chat.answer(bench_name, model=model, name=model_id, strict=not lenient, dry_run=dry_run, **shared)
    if dry_run:
        llm_options.print_plan(rows, "requests", format)
    else:
        llm_options.exit_if_incomplete(rows["status"])


@command.command()
@_shared_options
def judge(
    judge_model: Annotated[str, option("judge-model", "NAME", "The judge, or its Azure deployment.")],
    more_models: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="MODEL")] = None,
    mode: Annotated[Literal["single", "pairwise-all", "pairwise-baseline"], typer.Option()] = "single",
    model_list: Annotated[
        list[str] | None, option("model-list", "MODEL...", "By default, every model that has answers.")
    ] = None,
    baseline_model: Annotated[str | None, option("baseline-model", "MODEL", "For pairwise-baseline.")] = None,
    bench_name: Bench = None,
    answer_dir: Annotated[Path | None, option("answer-dir", "DIR", "By default, model_answer/.")] = None,
    judge_file: Annotated[
        str | None, option("judge-file", "FILE|en|ja", "The prompts. By default judge_prompts.jsonl, else ours.")
    ] = None,
    reference_file: Annotated[Path | None, option("reference-file", "FILE", "The reference answers.")] = None,
    reference_category: Annotated[
        list[str] | None, option("reference-category", "NAME", "A category judged against them. Repeatable.")
    ] = None,
    language_check: Annotated[bool, typer.Option(help="Score 0 for an answer in the wrong language.")] = True,
    output: Annotated[Path | None, option("output", "FILE", "By default, in model_judgment/.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the judgments that are there.")] = False,
    max_tokens: MaxTokens = 2048,
    dry_run: llm_options.DryRun = False,
    format: llm_options.PlanFormat = "table",
    **shared: Any,
) -> None:
    """Have an LLM rate each answer, or choose between pairs of answers in both orders.

    A rerun asks only for what is missing, failed or changed. Exits 1 if some judgments are missing or failed,
    and 3 while batches are waiting.
    """
    if more_models and not model_list:
        raise InputError(f"{more_models[0]!r} follows no option. Models to judge go after --model-list.")
    systems = [name for names in [*(model_list or []), *(more_models or [])] for name in names.split(",") if name]
    shared |= {"systems": systems, "baseline": baseline_model, "answers": answer_dir, "prompts": judge_file}
    shared |= {"references": reference_file, "reference_categories": reference_category or [], "output": output}
    shared |= {"language_check": language_check, "overwrite": overwrite, "max_tokens": max_tokens}
    rows = chat.judge(bench_name, model=judge_model, mode=mode, dry_run=dry_run, **shared)
    if dry_run:
        llm_options.print_plan(rows, "requests", format)
    else:
        llm_options.exit_if_incomplete(rows["status"])


@command.command()
def leaderboard(
    judgments: Annotated[
        list[Path], typer.Argument(metavar="JUDGMENTS...", help="Judgments, or a benchmark's name or folder.")
    ],
    questions: Annotated[
        Path | None, option("questions", "FILE", "By default, the question.jsonl above them.", "--question-file")
    ] = None,
    by: Annotated[list[str] | None, option("by", "category|turn", "A leaderboard for each. Repeatable.")] = None,
    mode: Annotated[
        Literal["single", "pairwise-all", "pairwise-baseline"] | None,
        typer.Option(help="Which judgments to use, where there are both kinds."),
    ] = None,
    baseline_model: Annotated[str | None, option("baseline-model", "MODEL", "Only the games against it.")] = None,
    aggregation: Annotated[
        Literal["macro", "mean"] | None,
        typer.Option(help="The mean of category means, as ratings are by default, or the plain mean."),
    ] = None,
    resamples: options.Resamples = 1000,
    seed: options.Seed = 0,
    format: Format = "table",
) -> None:
    """Rank the systems under each judge, with intervals that resample whole dialogues."""
    board, columns = leaderboard_of_files(
        judgments, questions, by or [], mode, baseline_model, aggregation, resamples=resamples, seed=seed
    )
    print_table(board, format, columns)


@command.command()
def rejudge(
    annotator: grading.Annotator,
    bench_name: Bench = None,
    pairs: Annotated[bool, typer.Option("--pairs", help="Choose between two answers, instead of rating one.")] = False,
    sample: grading.Sample = None,
    seed: options.Seed = 0,
    renew: grading.Renew = False,
    browser: grading.Browser = True,
    port: grading.Port = 8866,
) -> None:
    """Serve the rejudge widget on a benchmark's dialogues, and print its URL."""
    folder = str(find_folder(bench_name))
    chosen: dict[str, Any] = {"annotator": annotator, "pairs": pairs, "sample": sample, "seed": seed}
    widget = chat.rejudge(folder, **chosen, renew=renew)
    openers = {"load": "workbench.chat:load", "rejudge": "workbench.chat:rejudge"}
    grading.serve_like(widget, folder, chosen, port=port, browser=browser, **openers)
