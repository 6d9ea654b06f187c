import json
from pathlib import Path
from typing import Any

import polars as pl
import typer

from workbench.analysis.leaderboards.board import leaderboard
from workbench.cli.options import BOOTSTRAP, BY_QUERY, REQUIRED, flag, with_options
from workbench.cli.output import FormatName, print_table
from workbench.qa.scoring import SETTING, scores
from workbench.qa.squad import LANGUAGES, read_answers


@with_options(
    dataset=flag(Path, REQUIRED, "DATASET", "A file in SQuAD's format, or a folder of them."),
    predictions=flag(Path, REQUIRED, "PREDICTIONS", "A JSON of id to answer, or a folder."),
    language=flag(str, None, "[LANG]", f"The answers' language: {', '.join(LANGUAGES)}."),
    by=BY_QUERY,
    figures=flag(Path, None, "--figures DIR", "Draw F1 by language, and the gap from English."),
    **BOOTSTRAP,
    format=flag(FormatName, None, "--format", "Print a table with intervals."),
)
def command(
    dataset: Path, predictions: Path, language: str, by: str, figures: Path, format: FormatName, **bootstrap: Any
) -> None:
    """Exact match and F1 by MLQA's rules. Two files give the official script's JSON; folders give a table."""
    values = scores(read_answers(dataset, predictions, language))
    if figures:
        from workbench.qa.figures import save_figures

        save_figures(values.filter(measure="f1"), figures, **bootstrap)
    setting = SETTING
    if not values["split"].count():  # Only MLQA's files name a split.
        values = values.drop("split")
        setting = SETTING[1:]
    if by:
        print_table(values, format or "table")
    elif dataset.is_file() and predictions.is_file() and not format:
        typer.echo(json.dumps(dict(values.group_by("measure", maintain_order=True).agg(pl.mean("value")).rows())))
    else:
        board = leaderboard(values, by=setting, **bootstrap)
        print_table(board.select("system", *setting, "measure", "value", "low", "high"), format or "table")
