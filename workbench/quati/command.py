from pathlib import Path
from typing import Annotated, Any

import typer

from workbench.cli import llm_options
from workbench.cli.commands import judge
from workbench.judging.grading import Grading
from workbench.judging.prompts import is_text, make_prompt
from workbench.messages import InputError, note
from workbench.quati import script
from workbench.quati.running import grade_table, open_client
from workbench.saving import check_output


def _option(name: str, metavar: str, text: str, *aliases: str) -> Any:
    """Quati's script writes its flags with underscores. Hyphens work too."""
    spellings = dict.fromkeys([f"--{name}", f"--{name.replace('_', '-')}", *aliases])
    return typer.Option(*spellings, metavar=metavar, help=text)


def _read_config(context: typer.Context, path: Path | None) -> Path | None:
    """The file's settings become the defaults, so that flags beat them."""
    if path is not None:
        context.default_map = script.read_config(path)
    return path


@llm_options.with_client(batch=(llm_options.Batch, False))
def command(
    collection: Annotated[
        str | None, typer.Argument(metavar="[COLLECTION]", help="Judge its pool, and save the labels as a judge.")
    ] = None,
    name: judge.Name = None,
    depth: judge.Depth = 10,
    query_passages: Annotated[
        Path | None, _option("query_passages", "FILE", "In place of a collection, a table of queries and passages.")
    ] = None,
    model: Annotated[str | None, _option("model", "NAME", "The model, or the Azure deployment.")] = None,
    output: Annotated[Path | None, _option("output", "FILE", "The TSV to write. By default, stdout.")] = None,
    initial_prompt: Annotated[
        str | None, _option("initial_prompt", "en|pt|FILE|TEXT", "The prompt. By default, en.", "--prompt")
    ] = None,
    scale: Annotated[str, _option("scale", "SCALE", "The grades that the prompt asks for.")] = "0-3",
    examples: Annotated[Path | None, _option("examples", "FILE", "A JSON list of [user, assistant] pairs.")] = None,
    query_passage_format: Annotated[
        str | None, _option("query_passage_format", "TEXT", "The last message: {} is the passage, then the query.")
    ] = None,
    example_format: Annotated[
        str | None, _option("example_format", "TEXT", "Wraps an example: {} is its number, then its text.")
    ] = None,
    result_regex: Annotated[
        str | None, _option("result_regex", "REGEX", "Its groups are the reasoning and the grade, or the grade.")
    ] = None,
    completions: Annotated[int, _option("completions", "N", "Sample N, and take their rounded mean.")] = 1,
    logprobs: Annotated[bool, typer.Option("--logprobs", help="Add each grade's probability.")] = False,
    max_tokens: llm_options.MaxTokens = 500,
    api_keys: Annotated[Path | None, _option("api_keys", "FILE", "A JSON object of names and keys.")] = None,
    api_key_to_use: Annotated[str | None, _option("api_key_to_use", "NAME", "Which of those keys.")] = None,
    dry_run: llm_options.DryRun = False,
    format: llm_options.PlanFormat = "table",
    verbose: Annotated[str, _option("verbose", "True|False", "Show the progress bar.")] = "True",
    config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Settings in Quati's form.", callback=_read_config, is_eager=True),
    ] = None,
    **options: Any,
) -> None:
    """Have an LLM grade a collection's pool and save it as a judge, or grade a table and write its rows with grades.

    Every reply is cached as it arrives, so the same command goes on from where it stopped.
    Exits 1 if some pairs have no grade, and 3 while batches are waiting.
    """
    if (collection is None) == (query_passages is None):
        raise InputError("Name either a collection, or a table with --query_passages.")
    if model is None:
        raise InputError("Name the model with --model. Quati's script took gpt-4, which is being retired.")
    if api_key_to_use and not api_keys:
        note("There is no --api_keys file to choose from, so the key comes from the environment.")
    options["api_key"] = script.read_key(api_keys, api_key_to_use) if api_keys else None
    options["progress"] = verbose.lower() not in ("false", "0", "no")
    if query_passages is None:
        if output or query_passage_format or example_format:
            raise InputError("--output, --query_passage_format and --example_format go with --query_passages.")
        options |= {
            "prompt": initial_prompt or "en",
            "scale": scale,
            "examples": examples,
            "result_regex": result_regex,
        }
        options |= {"completions": completions, "logprobs": logprobs, "max_tokens": max_tokens, "depth": depth}
        judge.judge_collection(str(collection), model=model, name=name, dry_run=dry_run, format=format, **options)
        return
    if name:
        raise InputError("--name goes with a collection. A table's grades go to --output.")
    if output and not dry_run:
        check_output(output, [api_keys, config, examples, None if is_text(initial_prompt or "") else initial_prompt])
    formats: dict[str, Any] = {"pair_format": query_passage_format, "example_format": example_format}
    prompt = make_prompt(initial_prompt or "en", scale=scale, examples=examples, result_regex=result_regex, **formats)
    table, texts = script.read_pairs(query_passages)
    own = [table.raw(table.header.index(slot)).alias(slot) for slot in prompt.slots if slot in table.header]
    grading = Grading(texts.with_columns(own), prompt, completions, logprobs, max_tokens)
    client = open_client(grading, model, output, **options)
    if dry_run:
        llm_options.print_plan(grading.estimate(client), "pairs", format)
    else:
        llm_options.exit_if_incomplete(grade_table(table, grading, client, output).tally)
