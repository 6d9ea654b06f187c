import json
from pathlib import Path
from typing import Annotated

import polars as pl
import typer

from workbench.analysis.leaderboards.board import leaderboard
from workbench.cli.options import ByQuery, Resamples, Seed
from workbench.cli.output import FormatName, print_table
from workbench.qa.scoring import SETTING, scores
from workbench.qa.squad import LANGUAGES, read_answers


def command(
    dataset: Annotated[Path, typer.Argument(metavar="DATASET", help="A file in SQuAD's format, or a folder of them.")],
    predictions: Annotated[Path, typer.Argument(metavar="PREDICTIONS", help="A JSON of id to answer, or a folder.")],
    language: Annotated[
        str | None, typer.Argument(metavar="[LANG]", help=f"The answers' language: {', '.join(LANGUAGES)}.")
    ] = None,
    by: ByQuery = None,
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Draw F1 by language, and the gap from English.")
    ] = None,
    resamples: Resamples = 1000,
    seed: Seed = 0,
    format: Annotated[FormatName | None, typer.Option("--format", help="Print a table with intervals.")] = None,
) -> None:
    """Exact match and F1 by MLQA's rules. Two files give the official script's JSON; folders give a table."""
    values = scores(read_answers(dataset, predictions, language))
    if figures:
        from workbench.qa.figures import save_figures

        save_figures(values.filter(measure="f1"), figures, resamples, seed)
    setting = SETTING
    if not values["split"].count():  # Only MLQA's files name a split.
        values, setting = values.drop("split"), SETTING[1:]
    if by:
        print_table(values, format or "table")
    elif dataset.is_file() and predictions.is_file() and not format:
        typer.echo(json.dumps(dict(values.group_by("measure", maintain_order=True).agg(pl.mean("value")).rows())))
    else:
        board = leaderboard(values, by=setting, resamples=resamples, seed=seed)
        print_table(board.select("system", *setting, "measure", "value", "low", "high"), format or "table")
