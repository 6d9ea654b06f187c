"""A command's output: printing its table, and choosing a safe place for its file."""

import json
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

import polars as pl

from workbench.cli.options import flag
from workbench.messages import InputError
from workbench.paper.tables.results import plain_table
from workbench.reading.files import data_files
from workbench.reading.spreadsheet import sheet_text
from workbench.saving import check_output

FormatName = Literal["table", "tsv", "json", "latex"]
FORMAT = flag(FormatName, "table", "--format", "tsv and json have every column, at full precision.")


def print_table(frame: pl.DataFrame, format: FormatName, brief: Sequence[str] | None = None) -> None:
    """Write a frame to stdout. The formats meant for reading show only the `brief` columns."""
    if format == "json":
        text = json.dumps(frame.fill_nan(None).to_dicts(), ensure_ascii=False, indent=1, default=str) + "\n"
    elif format == "tsv":
        text = sheet_text(frame, "\t")
    else:
        table = plain_table(
            frame.select(name for name in [*brief, "imputed_from"] if name in frame) if brief else frame
        )
        text = table.latex() if format == "latex" else f"{table}\n"
    sys.stdout.write(text)


def protect_inputs(output: Path, inputs: Iterable[Path]) -> None:
    """An output never takes the place of a file in `inputs`. Nor of an annotation log, which holds for all saving."""
    if (target := output.expanduser()).is_file():
        files = (file for path in inputs if path.expanduser().exists() for file in data_files(path))
        if any(map(target.samefile, files)):
            raise InputError(f"{target} is an input or an annotation log. Write to another file.")
    check_output(output)
