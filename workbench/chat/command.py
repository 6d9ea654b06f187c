"""`workbench chat` and its subcommands."""

import re
from pathlib import Path
from typing import Any, Literal

import polars as pl
import typer

from workbench import chat
from workbench.chat.benchmark import find_folder
from workbench.chat.board import leaderboard_of_files
from workbench.cli import grading_options as grading
from workbench.cli import options
from workbench.cli.llm_options import PLANNING, with_flags
from workbench.cli.options import REQUIRED, flag, with_options
from workbench.cli.output import FORMAT, FormatName, print_table
from workbench.messages import InputError

_BENCH = "A name under data/, or a folder. By default, the only one."
_SHARED = {
    "benchmark": flag(str, None, "--bench-name NAME", _BENCH),
    "base_url": flag(str, None, "--base-url --base_url --openai-api-base URL", "Any OpenAI-compatible server."),
    "timeout": flag(float, 300.0, "--timeout SECONDS", "The longest wait for one reply."),
    "questions": flag(
        Path, None, "--questions --question-file FILE", "The questions. Their folder is the benchmark's."
    ),
    "question_begin": flag(int, None, "--question-begin N", "Skip the first N questions.", min=0),
    "question_end": flag(int, None, "--question-end N", "Stop after the file's Nth question.", min=0),
    "first_n": flag(int, None, "--first-n N", "Only the first N questions of those.", min=1),
} | PLANNING
Mode = Literal["single", "pairwise-all", "pairwise-baseline"]

command = typer.Typer(help="Chat benchmarks, from answers to a leaderboard.", no_args_is_help=True)


@command.command()
@with_flags(
    model=flag(str, None, "--model NAME", "An API model, or an Azure deployment."),
    model_path=flag(str, None, "--model-path PATH", "A Hugging Face model's name or folder."),
    name=flag(str, None, "--model-id NAME", "The name that the answers go by."),
    output=flag(Path, None, "--output --answer-file FILE", "By default, model_answer/MODEL.jsonl."),
    num_choices=flag(int, 1, "--num-choices N", "Dialogues for each question."),
    max_tokens=flag(int, 1024, "--max-tokens --max-new-token N", "The limit on each reply."),
    system_prompt=flag(str, None, "--system-prompt TEXT", "By default, none is sent."),
    lenient=flag(
        bool, False, "--disable-strict-injection-check", "Cut an answer that runs on. By default it is blanked."
    ),
    batch_size=flag(int, 8, "--batch-size N", "Dialogues at once, with --model-path."),
    revision=flag(str, None, "--revision REV", "The branch or commit of --model-path."),
    seed=flag(int, 0, "--seed N", "The seed of sampling, with --model-path.", min=0, max=2**32 - 1),
    **_SHARED,
)
def answer(lenient: bool, **options: Any) -> pl.DataFrame:
    """Have a model answer every turn of every question.

    Questions that have an answer are skipped, so the same command goes on from where it stopped.
    Exits 1 if some have none, and 3 while batches are waiting.
    """
    return chat.answer(strict=not lenient, **options)


@command.command()
@with_flags(
    model=flag(str, REQUIRED, "--judge-model NAME", "The judge, or its Azure deployment."),
    more=flag(list[str], None, "MODEL", "More of --model-list.", hidden=True),
    mode=flag(Mode, "single", "--mode", "Rate each answer, or choose between pairs."),
    systems=flag(list[str], None, "--model-list MODEL...", "By default, every model that has answers."),
    baseline=flag(str, None, "--baseline-model MODEL", "For pairwise-baseline."),
    answers=flag(Path, None, "--answer-dir DIR", "By default, model_answer/."),
    prompts=flag(str, None, "--judge-file FILE|en|ja", "The prompts. By default judge_prompts.jsonl, else ours."),
    references=flag(Path, None, "--reference-file FILE", "The reference answers."),
    reference_categories=flag(list[str], None, "--reference-category NAME", "One judged against them. Repeatable."),
    language_check=flag(bool, True, "--language-check/--no-language-check", "Score 0 for the wrong language."),
    output=flag(Path, None, "--output FILE", "By default, in model_judgment/."),
    overwrite=flag(bool, False, "--overwrite", "Replace the judgments that are there."),
    max_tokens=flag(int, 2048, "--max-tokens --max-new-token N", "The limit on each reply."),
    **_SHARED,
)
def judge(systems: list[str] | None, more: list[str] | None, **options: Any) -> pl.DataFrame:
    """Have an LLM rate each answer, or choose between pairs of answers in both orders.

    A rerun asks only for what is missing, failed or changed. Exits 1 if some judgments are missing or failed,
    and 3 while batches are waiting.
    """
    if more and not systems:
        raise InputError(f"{more[0]!r} follows no option. Models to judge go after --model-list.")
    return chat.judge(systems=re.findall("[^,]+", ",".join((systems or []) + (more or []))), **options)


@command.command()
@with_options(
    judgments=flag(list[Path], REQUIRED, "JUDGMENTS...", "Judgments, or a benchmark's name or folder."),
    questions=flag(Path, None, "--questions --question-file FILE", "By default, the question.jsonl above them."),
    by=flag(list[str], None, "--by category|turn", "A leaderboard for each. Repeatable."),
    mode=flag(Mode, None, "--mode", "Which judgments to use, where there are both kinds."),
    baseline=flag(str, None, "--baseline-model MODEL", "Only the games against it."),
    aggregation=flag(
        Literal["macro", "mean"],
        None,
        "--aggregation",
        "The mean of category means, as ratings are by default, or the plain mean.",
    ),
    **options.BOOTSTRAP,
    format=FORMAT,
)
def leaderboard(format: FormatName, **flags: Any) -> None:
    """Rank the systems under each judge, with intervals that resample whole dialogues."""
    board, columns = leaderboard_of_files(**flags)
    print_table(board, format, columns)


@command.command()
@with_options(
    benchmark=_SHARED["benchmark"],
    pairs=flag(bool, False, "--pairs", "Choose between two answers, instead of rating one."),
    **grading.SERVING,
)
def rejudge(benchmark: str | None, pairs: bool, **flags: Any) -> None:
    """Serve the rejudge widget on a benchmark's dialogues, and print its URL."""
    grading.serve_widget(f"{'chat-pairs' if pairs else 'chat'}:{find_folder(benchmark)}", **flags)
