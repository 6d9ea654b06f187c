from pathlib import Path
from typing import Annotated

import typer

import workbench as wb
from workbench.cli import adaptive_options, options
from workbench.cli.output import spare
from workbench.messages import InputError, count
from workbench.reading.texts import read_passages


def command(
    qrels: options.Qrels,
    runs: options.Runs,
    budget: Annotated[int, typer.Option(help="How many pairs a person will grade.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="PLAN", help="The TSV to write.")],
    measure: Annotated[
        list[str] | None,
        typer.Option("--measure", "-m", help="DCG@10 (the default), P, RBP or nDCG; if adaptive, AP or RR too."),
    ] = None,
    seed: options.Seed = 0,
    judge: options.Llm = None,
    scale: options.ScaleOption = None,
    column: options.Column = None,
    run_column: options.RunColumn = None,
    duplicates: options.Duplicates = "error",
    adaptive: adaptive_options.Adaptive = False,
    human: Annotated[
        Path | None,
        typer.Option(metavar="LABELS", help="The human labels so far.", rich_help_panel=adaptive_options.PANEL),
    ] = None,
    passages: adaptive_options.Passages = None,
    top: adaptive_options.Top = None,
    baseline: adaptive_options.Baseline = None,
    system: adaptive_options.System = None,
    person: adaptive_options.Person = None,
    predictor: adaptive_options.Predictor = None,
    human_column: adaptive_options.HumanColumn = None,
) -> None:
    """Plan which of an LLM's pairs a person should grade, to correct its scores."""
    if measure and len(measure) > 1:
        raise InputError("A plan is made for one measure. A plan for DCG@k also serves P and RBP down to k.")
    spare(output, [qrels, *runs, *filter(None, [human, passages])])
    ranked, labels = options.runs_and_labels(qrels, runs, column, run_column, scale, duplicates)
    graded = adaptive_options.human_labels(human, human_column, scale, duplicates, labels, adaptive)
    plan = wb.select(
        ranked,
        labels,
        *(measure or []),
        budget=budget,
        seed=seed,
        judge=judge,
        adaptive=adaptive,
        human=graded,
        person=person,
        predictors=predictor or (),
        passages=read_passages(passages) if passages else None,
        top=top,
        baseline=baseline,
        system=system,
    )
    wb.write_plan(plan, output)
    next_step = f"workbench rejudge COLLECTION --annotator NAME --plan {output}"
    advice = f" To grade them: {next_step}" if plan.height else ""
    typer.echo(f"Wrote {count(plan.height, 'pair')}.{advice}", err=True)
