"""`select`, `estimate` and `impute`, which read an LLM's labels, the runs and a few of a person's labels."""

from pathlib import Path
from typing import Any

import polars as pl
import typer

import workbench as wb
from workbench.cli import options
from workbench.cli.options import ADAPTIVE, AIM, PREDICTORS, READING, REQUIRED, RUN_COLUMN, SEED, flag, with_options
from workbench.cli.output import FORMAT, FormatName, print_table, protect_inputs
from workbench.messages import InputError, count, note
from workbench.reading.asking import reading_with
from workbench.reading.detect import read_table
from workbench.reading.files import read_bytes
from workbench.reading.spreadsheet import sheet_text
from workbench.reading.texts import read_passages
from workbench.saving import write_text

_INPUTS = {
    "qrels": flag(Path, REQUIRED, "QRELS", "The LLM's labels. With no RUN, a collection, read as the live page does."),
    "runs": flag(list[Path], None, "[RUN...]", "Files or folders of runs."),
    "human": flag(Path, None, "--human LABELS", "The person's labels. With a collection, a further person's name."),
    "judge": flag(str, None, "--judge NAME", "The LLM, if QRELS has several judges."),
    "person": flag(str, None, "--person NAME", "The person, in a collection or if LABELS has several."),
    "predictors": PREDICTORS,
    "passages": flag(Path, None, "--passages FILE", "The passages' texts, which make labels go further."),
    "seed": SEED,
    "run_column": RUN_COLUMN,
    "human_column": flag(list[str], None, "--human-column ROLE=NAME", "Name a column of LABELS. Repeatable."),
} | READING
_ADAPTIVE = {"adaptive": ADAPTIVE} | AIM
_TABLE = {
    "measures": flag(list[str], None, "--measure -m NAME", "As in DCG@10 or P(rel=2)@10. Repeatable."),
    "differences": flag(bool, False, "--differences", "Give a row per pair of systems."),
    "format": FORMAT,
}


@with_options(
    budget=flag(int, REQUIRED, "--budget N", "How many pairs a person will grade."),
    output=flag(Path, REQUIRED, "--output -o PLAN", "The TSV to write."),
    measure=flag(list[str], None, "--measure -m NAME", "DCG@10 (the default), P, RBP or nDCG; if adaptive, AP or RR."),
    **_INPUTS | _ADAPTIVE,
)
def select(output: Path, measure: list[str] | None, **flags: Any) -> None:
    """Plan which of an LLM's pairs a person should grade, to correct its scores."""
    if measure and len(measure) > 1:
        raise InputError("A plan is made for one measure. A plan for DCG@k also serves P and RBP down to k.")
    arguments = _read(output, uses_model=flags["adaptive"], **flags)
    plan = wb.select(measure=measure[0] if measure else "DCG@10", **arguments)
    wb.write_plan(plan, output)
    advice = f"To grade them: workbench rejudge COLLECTION --annotator NAME --plan {output}"
    typer.echo(f"Wrote {count(plan.height, 'pair')}. {advice if plan.height else 'None is left to grade.'}", err=True)


@with_options(
    plan=flag(Path, None, "--plan PLAN", "From select. Only its pairs are used. Without it, no intervals."),
    new_topics=flag(bool, False, "--new-topics", "Widen the intervals to hold for new topics."),
    **_INPUTS | _TABLE | _ADAPTIVE,
)
def estimate(format: FormatName, **flags: Any) -> None:
    """Correct an LLM's scores with a person's labels. The measure is by default the plan's, or else DCG@10."""
    print_table(wb.estimate(**_read(None, **flags)), format)


@with_options(
    output=flag(Path, None, "--output -o FILE", "Also write the imputed labels, as .tsv or .tsv.gz."),
    depth=flag(int, None, "--depth N", "Also impute the pairs that nobody labelled, down to this rank.", min=0),
    baseline=flag(str, None, "--baseline SYSTEM", "Give a row for each system against this one."),
    **_INPUTS | _TABLE,
)
def impute(
    output: Path | None,
    measures: list[str] | None,
    differences: bool,
    baseline: str | None,
    format: FormatName,
    **flags: Any,
) -> None:
    """Impute a person's other labels, and print the leaderboard with intervals and t-tests. By default, of nDCG@10."""
    if output and ".tsv" not in output.suffixes:
        raise InputError(f"{output}: imputed labels need their column `draw`, so end the name in .tsv or .tsv.gz.")
    arguments = _read(output, **flags)
    imputed = wb.impute(**arguments)
    scores = wb.evaluate(arguments["runs"], imputed, measures or "nDCG@10")
    if differences or baseline:
        print_table(wb.compare_systems(scores, baseline=baseline), format)
    else:
        brief = "measure rank system value low high best_rank worst_rank"
        print_table(wb.leaderboard(scores, test="t"), format, brief.split())
    if output:
        write_text(output, sheet_text(imputed, "\t"))


def _read(
    output: Path | None,
    qrels: Path,
    runs: list[Path] | None,
    human: Path | None,
    passages: Path | None,
    column: list[str] | None,
    run_column: list[str] | None,
    human_column: list[str] | None,
    scale: str | None,
    duplicates: Any,
    uses_model: bool = True,
    **flags: Any,
) -> dict[str, Any]:
    """The flags as a function's arguments, with frames in place of files. `output` must not be an input."""
    if output:
        protect_inputs(output, filter(None, [qrels, *(runs or []), human, passages]))
    if runs:
        run_frame, labels = options.runs_and_labels(qrels, runs, column, run_column, scale, duplicates)
        frames = {"runs": run_frame, "labels": labels, "human": None, "predictors": flags["predictors"] or ()}
        # Before the first round, the person's file may have at most a header.
        if human and not (human.is_file() and (not read_bytes(human).strip() or read_table(human).cells.is_empty())):
            with reading_with(labels_flag="--human-column"):
                frames["human"] = options.labels_from([human], human_column, scale, duplicates, lambda: labels)
    elif qrels.is_file() or column or run_column or human_column or scale or duplicates != "error":
        raise InputError("Name the runs too. Or name a collection alone, whose collection.toml says how to read it.")
    else:
        frames = _read_collection(wb.load(str(qrels)), human and str(human), uses_model, **flags)
    return flags | frames | ({"passages": read_passages(passages)} if passages else {})


def _read_collection(collection: "wb.Collection", human: Any, uses_model: bool, **flags: Any) -> dict[str, Any]:
    from workbench.widgets.live.session import Inputs

    person = flags["person"]
    if person and person not in collection.judges:
        note(f"{person} has no labels in {collection.name} yet.")
    inputs = Inputs(collection, person, flags["judge"], flags["predictors"], human)
    arguments = inputs.arguments(collection.labels.filter(pl.col("judge").eq_missing(person)))
    return arguments | ({"person": None} if uses_model else {"human": human, "passages": None, "predictors": ()})
