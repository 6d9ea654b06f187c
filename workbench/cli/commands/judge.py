import sys
from pathlib import Path
from typing import Any

import polars as pl

import workbench as wb
from workbench import benchmarks
from workbench.cli.llm_options import PLANNING, is_worth_writing, with_flags
from workbench.cli.options import CRITERIA, flag, read_criteria
from workbench.judging.prompts import is_text
from workbench.llm.client import say
from workbench.llm.prices import dollars
from workbench.messages import InputError, count
from workbench.reading.spreadsheet import sheet_text
from workbench.saving import check_output, write_text

# All but `output` and `format` are arguments of `wb.judge`.
FLAGS = {
    "pairs": flag(str, None, "COLLECTION|TABLE", "A name under data/, a folder, or a file of items."),
    "model": flag(str, None, "--model NAME", "The model, or the Azure deployment."),
    "name": flag(str, None, "--name NAME", "The judge's name. By default, the model's."),
    "criteria": CRITERIA,
    "show": flag(list[str], None, "--show COLUMN", "A column that the judge reads. Repeatable. By default, all texts."),
    "output": flag(Path, None, "--output FILE", "The TSV or CSV to write. For a table, by default stdout."),
    "depth": flag(int, 10, "--depth N", "The depth to pool the collection's runs to.", min=1),
    "prompt": flag(str, None, "--prompt en|pt|FILE|TEXT", "The prompt. By default, en."),
    "scale": flag(
        str, None, "--scale SCALE", "The grades that the prompt asks for. By default the collection's, or 0-3."
    ),
    "examples": flag(Path, None, "--examples FILE", "A JSON list of [user, assistant] pairs."),
    "result_regex": flag(
        str, None, "--result_regex --result-regex REGEX", "Its groups: any reasoning, then the grade."
    ),
    "completions": flag(int, 1, "--completions N", "Sample N, and take their rounded mean."),
    "logprobs": flag(bool, False, "--logprobs", "Add each grade's probability."),
    "max_tokens": flag(int, 500, "--max-tokens --max_tokens N", "The limit on each reply, for each criterion."),
} | PLANNING


def judge(pairs: str | None, output: Path | None, criteria: Path | None, **options: Any) -> pl.DataFrame:
    """Have an LLM grade a collection and save it as a judge, or grade a table and write its labels.

    Every reply is cached as it arrives, so the same command goes on from where it stopped.
    Exits 1 if some items have no grade, and 3 while batches are waiting.
    """
    if pairs is None:
        raise InputError("Name a collection, or a table of items.")
    prompt = options.pop("prompt") or "en"
    is_table = Path(pairs).expanduser().is_file()
    if output:
        check_output(output, [pairs, criteria, options["examples"], None if is_text(prompt) else prompt])
    labels = wb.judge(pairs, prompt=prompt, criteria=read_criteria(criteria), save=not is_table, **options)
    if options["dry_run"]:
        return labels
    if (output or is_table) and is_worth_writing(labels, output):
        text = sheet_text(labels, "," if output and ".csv" in output.suffixes else "\t")
        write_text(output, text) if output else sys.stdout.write(text)
    cost = "cost unknown" if labels["cost"].has_nulls() else f"{dollars(float(labels['cost'].sum()))} spent"
    graded = labels["grade"].count()
    noun = "pair" if labels.columns[2:4] == ["doc_id", "grade"] else "label"
    saved = f" Saved as the judge {labels['judge'][0]}, in the folder llm." if graded and not is_table else ""
    say(f"Graded {graded:,} of {count(labels.height, noun)}; {cost}.{saved}")
    return labels


for module in map(benchmarks.resolve, benchmarks.registered("JUDGE_FLAGS").values()):
    FLAGS = FLAGS | module.FLAGS
    judge = module.extend(judge)
command = with_flags(**FLAGS)(judge)
