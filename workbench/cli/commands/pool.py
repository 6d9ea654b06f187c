from pathlib import Path
from typing import Annotated

import typer

import workbench as wb
from workbench.analysis.pools.depth import pool_summary
from workbench.cli.options import (
    Column,
    Duplicates,
    Qrels,
    RunColumn,
    ScaleOption,
    as_declared,
    labels_from,
    named_columns,
)
from workbench.cli.output import Format, print_table


def command(
    qrels: Qrels,
    runs: Annotated[list[Path] | None, typer.Argument(metavar="[RUN...]", help="Files or folders of runs.")] = None,
    depth: Annotated[int, typer.Option(min=1, help="The depth to pool the runs to.")] = 10,
    relevant_from: Annotated[
        float | None, typer.Option(metavar="GRADE", help="The lowest relevant grade; else 1.")
    ] = None,
    scale: ScaleOption = None,
    column: Column = None,
    run_column: RunColumn = None,
    duplicates: Duplicates = "error",
    format: Format = "table",
) -> None:
    """How many documents each topic has judged and relevant; with runs, how many are pooled and unjudged."""
    ranked = wb.read_runs(as_declared(runs), columns=named_columns(run_column), duplicates=duplicates) if runs else None
    labels = labels_from([qrels], column, scale, duplicates, topics=lambda: ranked)
    result = pool_summary(labels, ranked, depth, relevant_from)
    print_table(result if result["judge"].n_unique() > 1 else result.drop("judge"), format)
