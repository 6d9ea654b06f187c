"""The flags of Quati's annotation script on `workbench judge`, and grading a table as that script does."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any

import polars as pl
import typer

from workbench.cli.llm_options import is_worth_writing
from workbench.cli.options import flag
from workbench.collection.criteria import choose_rubric
from workbench.collection.texts import PASSAGE
from workbench.judging.grading import Grading
from workbench.judging.prompts import is_text, make_prompt, number_examples, read_examples
from workbench.llm.client import Client, say
from workbench.messages import InputError, note
from workbench.quati import script
from workbench.quati.history import reuse_history
from workbench.saving import check_output


def _read_config(context: typer.Context, path: Path | None) -> Path | None:
    """The file's settings become the defaults, so that flags beat them."""
    config = script.read_config(path) if path else {}
    context.default_map = config | {"prompt": config.get("initial_prompt"), "cache": config.get("history")}
    return path


FLAGS = {
    "prompt": flag(
        str, None, "--initial_prompt --initial-prompt --prompt en|pt|FILE|TEXT", "The prompt. By default, en."
    ),
    "query_passages": flag(Path, None, "--query_passages --query-passages FILE", "A table, to get Quati's columns."),
    "query_passage_format": flag(
        str, None, "--query_passage_format --query-passage-format TEXT", "{} is the passage, then the query."
    ),
    "example_format": flag(str, None, "--example_format --example-format TEXT", "{} is its number, then its text."),
    "api_keys": flag(Path, None, "--api_keys --api-keys FILE", "A JSON object of names and keys."),
    "api_key_to_use": flag(str, None, "--api_key_to_use --api-key-to-use NAME", "Which of those keys."),
    "verbose": flag(str, "True", "--verbose True|False", "Show the progress bar."),
    "config": flag(Path, None, "--config FILE", "Settings in Quati's form.", callback=_read_config, is_eager=True),
}


def extend(judge: Callable[..., pl.DataFrame]) -> Any:
    """The core's command, taking `FLAGS` too."""

    @wraps(judge)
    def extended(
        api_keys: Path | None, api_key_to_use: str | None, verbose: str, config: Path | None, **options: Any
    ) -> pl.DataFrame:
        if options["output"]:
            check_output(options["output"], [api_keys, config, options["cache"]])
        options["api_key"] = api_keys and script.read_key(api_keys, api_key_to_use)
        options["progress"] = verbose.lower() not in ("false", "0", "no")
        path, *formats = map(options.pop, ("query_passages", "query_passage_format", "example_format"))
        if not (path or any(formats)):
            return judge(**options)
        if not path or any([*map(options.pop, ("pairs", "name", "criteria", "show"))]):
            raise InputError("Quati's formats go with --query_passages, which takes no collection, name or criteria.")
        return _grade_table(path, *formats, **options)

    return extended


def _grade_table(
    path: Path,
    pair_format: str | None,
    example_format: str | None,
    *,
    prompt: str | None,
    examples: Path | None,
    output: Path | None,
    **options: Any,
) -> pl.DataFrame:
    """Write the table's rows with their grades, to `output` or else to stdout."""
    _, dry_run, scale, regex = map(options.pop, ("depth", "dry_run", "scale", "result_regex"))
    if output:
        check_output(output, [examples, None if is_text(prompt or "") else prompt])
    table, items = script.read_pairs(path)
    judge_prompt = make_prompt(prompt or "en", choose_rubric(None, None, scale), items.columns, PASSAGE, None, regex)
    if pair_format:
        judge_prompt = replace(judge_prompt, last=_check_format(pair_format, "passage", "query"))
    if examples:
        form = _check_format(example_format or "{1}", 1, "text")
        judge_prompt = replace(judge_prompt, examples=number_examples(read_examples(examples), form))
    grading = Grading(items, judge_prompt, *map(options.pop, ("completions", "logprobs", "max_tokens")))
    client = Client(**options)
    if client.cache and reuse_history(grading, Path(client.cache).expanduser(), client.model):
        client.cache = f"{client.cache}.sqlite"
        note(f"The history is left as it is. New replies go to {client.cache}.")
    if dry_run:
        return grading.estimate(client)
    report = grading.run(client)
    labels = grading.labels(report, client.model)
    if is_worth_writing(labels, output):
        script.write_output(output, table, labels, list(grading.extras))
    for line, error in labels.with_columns(line=table.lines).filter(status="failed").select("line", "error")[:5].rows():
        say(f"{table.at(line)}: {error}.")
    report.conclude("pair")
    return labels


def _check_format(form: str, first: str | int, second: str) -> str:
    """Refuse a format that leaves out a text, since the judge would not see it. An example's number is optional."""
    try:
        filled = form.format(first if first == 1 else "\1", "\0")
    except (AttributeError, LookupError, TypeError, ValueError):
        filled = ""
    if "\0" not in filled or (first != 1 and "\1" not in filled):
        raise InputError(
            f"The format {form!r} needs two {{}}: the {'number' if first == 1 else first}, then the {second}."
        )
    return form
