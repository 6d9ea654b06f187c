"""What the commands that call an LLM share: the client's flags, and how a run ends."""

import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl
import typer

from workbench.cli.options import flag, with_options
from workbench.cli.output import FormatName, print_table
from workbench.llm.prices import dollars
from workbench.messages import InputError, collect_notes, count, note
from workbench.reading.detect import read_table

INCOMPLETE, WAITING = 1, 3

_CLIENT = {
    "base_url": flag(str, None, "--base_url --base-url URL", "Any OpenAI-compatible server. By default, from .env."),
    "cache": flag(Path, None, "--history FILE", "The cache. By default, the project's own."),
    "parallel": flag(int, 8, "--parallel N", "Requests at once."),
    "budget": flag(float, None, "--budget USD", "Never spend more than this."),
    "price": flag(str, None, "--price IN,OUT", "US dollars per million tokens, in place of the list price."),
    "timeout": flag(float, 120.0, "--timeout SECONDS", "The longest wait for one reply."),
    "reasoning_effort": flag(str, None, "--reasoning-effort --reasoning_effort LEVEL", "How long to think, as in low."),
    "parameters": flag(list[str], None, "--parameter NAME=VALUE", "Anything else to send, as in seed=1. Repeatable."),
}
PLANNING = {
    "batch": flag(bool, False, "--batch", "Use the provider's Batch API. Run again to collect."),
    "dry_run": flag(bool, False, "--dry-run --dry_run", "Send nothing; print calls, tokens and cost."),
    "format": flag(FormatName, "table", "--format", "How a dry run is printed."),
}


def with_flags(**flags: tuple[Any, Any]) -> Callable[[Callable[..., pl.DataFrame]], Callable[..., None]]:
    """Make a command of a function, which gets these flags and the client's under the names that they have here.

    It returns rows with a `status`, or the plan of a dry run. The command exits 3 while batches wait, and 1 if some
    answers are lacking.
    """

    def decorate(function: Callable[..., pl.DataFrame]) -> Callable[..., None]:
        @functools.wraps(function)
        def command(price: str | None, parameters: list[str] | None, format: Any = None, **options: Any) -> None:
            rows = function(price=price and price.split(","), parameters=parse_parameters(parameters), **options)
            if options.get("dry_run"):
                _print_plan(rows, format)
            elif unfinished := set(rows["status"]) - {"answered", "cached"}:
                raise typer.Exit(WAITING if "pending" in unfinished else INCOMPLETE)

        return with_options(**flags | _CLIENT | flags)(command)

    return decorate


def parse_parameters(given: list[str] | None) -> dict[str, Any]:
    """A value is JSON if it reads as JSON, and else text.

    >>> parse_parameters(["seed=1", "verbosity=low"])
    {'seed': 1, 'verbosity': 'low'}
    """
    parameters = {}
    for text in given or []:
        name, _, value = text.partition("=")
        if not (name and value):
            raise InputError(f"--parameter takes a name and a value, as in seed=1, not {text!r}.")
        try:
            parameters[name] = json.loads(value)
        except ValueError:
            parameters[name] = value
    return parameters


def is_worth_writing(labels: pl.DataFrame, output: Path | None) -> bool:
    """False if nothing has been graded or has failed yet, or if these are fewer grades than `output` has."""
    graded = labels["grade"].count()
    if output and graded < labels.height and graded < (earlier := _count_grades(output)):
        note(
            f"{output} is kept, as it has {count(earlier, 'grade')} and this run only {graded:,}. Run again to finish."
        )
        return False
    return labels.is_empty() or not set(labels["status"]) <= {"pending", "unasked"}


def _count_grades(path: Path) -> int:
    """How many grades an earlier output holds. Any other file holds none."""
    try:
        with collect_notes():
            table = read_table(path)
    except InputError:
        return 0
    # In each kind of output, the grade stands before the reasoning.
    return (
        table.numbers(table.names.index(table.named("reasoning")[-1]) - 1).count() if table.named("saved_cost") else 0
    )


def _print_plan(plan: pl.DataFrame, format: FormatName) -> None:
    if format != "table":
        print_table(plan, format)
        return
    row = plan.row(0, named=True)
    cost = f"about {dollars(row['cost'])}, at most {dollars(row['max_cost'])}"
    typer.echo(
        "model          {model}\n"
        "items          {items:,} ({reused:,} cached or repeated)\n"
        "calls          {calls:,}\n"
        "input tokens   about {input_tokens:,}\n"
        "output tokens  about {output_tokens:,}, at most {max_output_tokens:,}\n".format_map(row)
        + f"cost           {'unknown: give --price' if row['cost'] is None else cost}"
    )
