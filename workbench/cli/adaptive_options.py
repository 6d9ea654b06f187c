"""The options of adaptive judging, which `select`, `estimate` and `rejudge` share."""

from pathlib import Path
from typing import Annotated

import polars as pl
import typer

from workbench.cli.options import labels_from
from workbench.reading.asking import reading_with
from workbench.reading.detect import read_table
from workbench.reading.duplicates import Rule
from workbench.reading.files import read_bytes

PANEL = "Adaptive judging"

Adaptive = Annotated[
    bool, typer.Option("--adaptive", help="Work round by round, from the human labels so far.", rich_help_panel=PANEL)
]
Passages = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The passages' texts, which make labels go further.", rich_help_panel=PANEL),
]
Top = Annotated[
    int | None, typer.Option(metavar="K", min=1, help="Decide only the top K systems.", rich_help_panel=PANEL)
]
Baseline = Annotated[
    str | None, typer.Option(metavar="SYSTEM", help="Decide only each system against this.", rich_help_panel=PANEL)
]
System = Annotated[
    str | None,
    typer.Option("--system", metavar="SYSTEM", help="Decide only this against the baseline.", rich_help_panel=PANEL),
]
Person = Annotated[str | None, typer.Option(help="The person, if LABELS has several.")]
Predictor = Annotated[list[str] | None, typer.Option(help="A further LLM to predict from. Repeatable.")]
HumanColumn = Annotated[
    list[str] | None, typer.Option(metavar="ROLE=NAME", help="Name a column of the person's labels. Repeatable.")
]


def _is_blank(labels: Path) -> bool:
    """Whether a file has at most a header, as the person's may have before the first round."""
    return labels.is_file() and (not read_bytes(labels).strip() or read_table(labels).cells.is_empty())


def human_labels(
    path: Path | None, column: list[str] | None, scale: str | None, duplicates: Rule, llm: pl.DataFrame, adaptive: bool
) -> pl.DataFrame | None:
    """What `--human` names. None if there are no labels yet: no file, or a blank one when judging adaptively."""
    if path is None or (adaptive and _is_blank(path)):
        return None
    with reading_with(labels_flag="--human-column"):
        return labels_from([path], column, scale, duplicates, topics=lambda: llm)
