from pathlib import Path
from typing import Annotated, Any

import typer

import workbench as wb
from workbench.cli import llm_options
from workbench.cli.llm_options import option
from workbench.cli.output import FormatName
from workbench.judging.pairs import whole_pool
from workbench.llm.client import say
from workbench.llm.prices import dollars
from workbench.messages import count

Name = Annotated[str | None, option("name", "NAME", "The saved judge's name. By default, the model's.")]
Depth = Annotated[int, option("depth", "N", "The depth to pool the collection's runs to.", min=1)]


@llm_options.with_client(batch=(llm_options.Batch, False), max_tokens=(llm_options.MaxTokens, 500))
def command(
    collection: Annotated[str, typer.Argument(metavar="COLLECTION", help="A name under data/, or a folder.")],
    model: Annotated[str, option("model", "NAME", "The model, or the Azure deployment.")],
    name: Name = None,
    depth: Depth = 10,
    prompt: Annotated[str, option("prompt", "en|pt|FILE|TEXT", "The prompt.")] = "en",
    scale: Annotated[str, option("scale", "SCALE", "The grades that the prompt asks for.")] = "0-3",
    examples: Annotated[Path | None, option("examples", "FILE", "A JSON list of [user, assistant] pairs.")] = None,
    dry_run: llm_options.DryRun = False,
    format: llm_options.PlanFormat = "table",
    **options: Any,
) -> None:
    """Have an LLM grade the pool of a collection's runs, and save its labels as a judge of the collection."""
    options |= {"name": name, "depth": depth, "prompt": prompt, "scale": scale, "examples": examples}
    judge_collection(collection, model=model, dry_run=dry_run, format=format, **options)


def judge_collection(source: str, *, dry_run: bool, format: FormatName, **options: Any) -> None:
    """`options` are those of `wb.judge`."""
    collection = wb.load(source)
    labels = wb.judge(whole_pool(collection), collection, skip=False, save=True, dry_run=dry_run, **options)
    if dry_run:
        llm_options.print_plan(labels, "pairs", format)
        return
    cost = "cost unknown" if labels["cost"].has_nulls() else f"{dollars(float(labels['cost'].sum()))} spent"
    graded = labels["grade"].count()
    saved = f" Saved as the judge {labels['judge'][0]}, in {collection.path / 'llm'}." if graded else ""
    say(f"Graded {graded:,} of {count(labels.height, 'pair')}; {cost}.{saved}")
    llm_options.exit_if_incomplete(labels["status"])
