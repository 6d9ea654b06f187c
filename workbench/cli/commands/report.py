from pathlib import Path
from typing import Annotated, Literal

import typer

from workbench.cli.options import Resamples, Seed


def command(
    collection: Annotated[str, typer.Argument(metavar="COLLECTION", help="A name under data/, or a folder.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write to.")],
    measure: Annotated[
        list[str] | None,
        typer.Option("--measure", "-m", help="nDCG@10 by default. Repeatable; figures show the first."),
    ] = None,
    against: Annotated[str | None, typer.Option(metavar="JUDGE", help="The reference judge.")] = None,
    judge: Annotated[
        str | None, typer.Option("--judge", metavar="JUDGE", help="The judge to set beside the reference.")
    ] = None,
    venue: Annotated[
        Literal["acm", "acl", "ieee", "lncs"], typer.Option(help="Whose column and page widths to use.")
    ] = "acm",
    resamples: Resamples = 1000,
    seed: Seed = 0,
) -> None:
    """Write an offline report: a verdict, each figure and table ready for a paper, and a methods paragraph."""
    from workbench.paper.reports.writing import report

    index = report(
        collection,
        output,
        measures=measure or ["nDCG@10"],
        against=against,
        judge=judge,
        venue=venue,
        resamples=resamples,
        seed=seed,
    )
    typer.echo(index)
