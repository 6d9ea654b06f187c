"""The commands that analyse labels and runs: `agree`, `pool`, `eval` and `report`."""

from functools import partial
from pathlib import Path
from typing import Any

import typer

import workbench as wb
from workbench.analysis.measures.choosing import as_measures
from workbench.cli import options
from workbench.cli.options import (
    BOOTSTRAP,
    BY_QUERY,
    QRELS,
    READING,
    REQUIRED,
    RUN_COLUMN,
    as_declared,
    flag,
    labels_from,
    named_columns,
    with_options,
)
from workbench.cli.output import FORMAT, FormatName, print_table
from workbench.messages import InputError, listing, note
from workbench.paper.sizes import Venue
from workbench.ranking import Precision
from workbench.reading.label_table import PreferencesError

_BRIEF = (
    "criterion judge_a judge_b query_id n kappa kappa_low kappa_high kappa_linear kappa_quadratic alpha_ordinal "
    "spearman pearson"
)


@with_options(
    paths=flag(list[Path], REQUIRED, "LABELS...", "Files or folders of labels."),
    against=flag(str, None, "--against JUDGE", "Only the pairs with this judge."),
    by=BY_QUERY,
    binarize=flag(float, None, "--binarize GRADE", "Make grades 1 from this one up, else 0."),
    **READING,
    **BOOTSTRAP,
    format=FORMAT,
)
def agree(by: str | None, binarize: float | None, format: FormatName, **flags: Any) -> None:
    """How far each pair of judges agrees, with 95% intervals for kappa."""
    labels, preferences = options.labels_and_preferences(**{name: flags.pop(name) for name in ("paths", *READING)})
    if binarize is not None and labels is not None:
        labels = wb.binarize(labels, binarize)
    if preferences is not None:
        if by:
            raise InputError("Agreement on preferences is over all topics. Leave out --by.")
        note("There are preferences, so the judges are compared on the order of each pair of passages.")
        print_table(wb.preference_agreement(preferences, labels, **flags), format)
        return
    result = wb.agreement(labels, by=by, **flags)
    for (reason,), rows in result.drop_nulls("note").group_by("note", maintain_order=True):
        pairs = dict.fromkeys(f"{a} with {b}" for a, b in rows.select("judge_a", "judge_b").rows())
        note(f"{listing(pairs, 3)}{' on some topics' if by else ''}: {reason}.")
    print_table(result, format, _BRIEF.split())


@with_options(
    qrels=QRELS,
    runs=flag(list[Path], None, "[RUN...]", "Files or folders of runs."),
    depth=flag(int, 10, "--depth N", "The depth to pool the runs to.", min=1),
    relevant_from=flag(float, None, "--relevant-from GRADE", "The lowest relevant grade; else 1."),
    run_column=RUN_COLUMN,
    **READING,
    format=FORMAT,
)
def pool(depth: int, relevant_from: float | None, format: FormatName, **reading: Any) -> None:
    """How many documents each topic has judged and relevant; with runs, how many are pooled and unjudged."""
    from workbench.analysis.pools import pool_summary

    runs, labels = options.runs_and_labels(**reading)
    result = pool_summary(labels, runs, depth, relevant_from)
    print_table(result if result["judge"].n_unique() > 1 else result.drop("judge"), format)


@with_options(
    qrels=QRELS,
    runs=flag(list[Path], REQUIRED, "RUN...", "Files or folders of runs."),
    measure=flag(list[str], None, "--measure -m NAME", "As in nDCG@10 (the default) or AP(rel=2). Repeatable."),
    by=BY_QUERY,
    judged_only=flag(bool, False, "--judged-only", "Drop unjudged documents from the runs."),
    precision=flag(Precision, "float32", "--precision", "How scores are compared; trec_eval 10 uses float64."),
    run_column=RUN_COLUMN,
    **READING,
    **BOOTSTRAP,
    format=FORMAT,
)
def eval(
    qrels: Path,
    runs: list[Path],
    measure: list[str] | None,
    by: str | None,
    judged_only: bool,
    precision: Precision,
    run_column: list[str] | None,
    resamples: int,
    seed: int,
    format: FormatName,
    **reading: Any,
) -> None:
    """Score runs, with 95% intervals. Labels from several judges add a judge column."""
    measures = as_measures(measure or "nDCG@10")
    sources = as_declared(runs)
    run_options = {"columns": named_columns(run_column), "duplicates": reading["duplicates"]}
    try:
        # Only labels that lack query ids need all the runs in memory, to find them.
        labels = labels_from([qrels], **reading, topics=partial(wb.read_runs, sources, **run_options))
    except PreferencesError:
        if not all(str(parsed).startswith("Compat") for parsed in measures):
            raise
        labels = wb.preference_levels(wb.read_preferences(qrels, columns=named_columns(reading["column"])))
    scores = wb.evaluate(sources, labels, measures, judged_only=judged_only, precision=precision, **run_options)
    key = ["^criterion$", "judge", "system"] if scores["judge"].n_unique() > 1 else ["^criterion$", "system"]
    if by:
        print_table(scores.select(*key, "query_id", "measure", "value", "^(draw|imputed_from)$"), format)
    else:
        board = wb.leaderboard(scores, resamples=resamples, seed=seed)
        print_table(board.select(*key, "measure", "value", "low", "high", "^imputed_from$"), format)


@with_options(
    collection=flag(str, REQUIRED, "COLLECTION", "A name under data/, or a folder."),
    output=flag(Path, REQUIRED, "--output -o DIR", "The folder to write to."),
    measure=flag(list[str], None, "--measure -m NAME", "nDCG@10 by default. Repeatable; figures show the first."),
    against=flag(str, None, "--against JUDGE", "The reference judge."),
    judge=flag(str, None, "--judge JUDGE", "The judge to set beside the reference."),
    venue=flag(Venue, "acm", "--venue", "Whose column and page widths to use."),
    **BOOTSTRAP,
)
def report(measure: list[str] | None, **flags: Any) -> None:
    """Write an offline report: a verdict, each figure and table ready for a paper, and a methods paragraph."""
    typer.echo(wb.report(measures=measure or "nDCG@10", **flags))
