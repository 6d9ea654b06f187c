from functools import partial
from typing import Annotated

import typer

import workbench as wb
from workbench.analysis.measures.choosing import as_measures
from workbench.cli.options import (
    ByQuery,
    Column,
    Duplicates,
    Qrels,
    Resamples,
    RunColumn,
    Runs,
    ScaleOption,
    Seed,
    as_declared,
    labels_from,
    named_columns,
)
from workbench.cli.output import Format, print_table
from workbench.ranking import Precision
from workbench.reading.label_table import PreferencesError


def command(
    qrels: Qrels,
    runs: Runs,
    measure: Annotated[
        list[str] | None, typer.Option("--measure", "-m", help="As in nDCG@10 (the default) or AP(rel=2). Repeatable.")
    ] = None,
    by: ByQuery = None,
    judged_only: Annotated[bool, typer.Option("--judged-only", help="Drop unjudged documents from the runs.")] = False,
    precision: Annotated[
        Precision, typer.Option(help="How scores are compared; trec_eval 10 uses float64.")
    ] = "float32",
    scale: ScaleOption = None,
    column: Column = None,
    run_column: RunColumn = None,
    duplicates: Duplicates = "error",
    resamples: Resamples = 1000,
    seed: Seed = 0,
    format: Format = "table",
) -> None:
    """Score runs, with 95% intervals. Labels from several judges add a judge column."""
    measures = as_measures(measure or "nDCG@10")
    columns = named_columns(run_column)
    sources = as_declared(runs)
    # Only labels that lack query ids need all the runs in memory, to find them.
    topics = partial(wb.read_runs, sources, columns=columns, duplicates=duplicates)
    try:
        labels = labels_from([qrels], column, scale, duplicates, topics=topics)
    except PreferencesError:
        if not all(str(one).startswith("Compat") for one in measures):
            raise
        labels = wb.preference_levels(wb.read_preferences(qrels, columns=named_columns(column)))
    scores = wb.evaluate(
        sources, labels, measures, judged_only=judged_only, precision=precision, columns=columns, duplicates=duplicates
    )
    judge = ["judge"] if scores["judge"].n_unique() > 1 else []
    if by:
        print_table(scores.select(*judge, "system", "query_id", "measure", "value"), format)
    else:
        board = wb.leaderboard(scores, resamples=resamples, seed=seed)
        print_table(board.select(*judge, "system", "measure", "value", "low", "high"), format)
