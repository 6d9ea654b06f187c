from pathlib import Path
from typing import Annotated

import typer

import workbench as wb
from workbench.cli import adaptive_options, options
from workbench.cli.output import Format, print_table
from workbench.reading.texts import read_passages


def command(
    qrels: options.Qrels,
    runs: options.Runs,
    human: Annotated[
        Path, typer.Option(metavar="LABELS", help="The person's labels. With a plan, only its pairs are used.")
    ],
    plan: Annotated[
        Path | None, typer.Option("--plan", metavar="PLAN", help="From select. Without it, no intervals.")
    ] = None,
    measure: Annotated[
        list[str] | None, typer.Option("--measure", "-m", help="By default, the plan's. Repeatable.")
    ] = None,
    differences: Annotated[bool, typer.Option("--differences", help="Give a row per pair of systems.")] = False,
    new_topics: Annotated[
        bool, typer.Option("--new-topics", help="Widen the intervals to hold for new topics.")
    ] = False,
    judge: options.Llm = None,
    person: adaptive_options.Person = None,
    predictor: adaptive_options.Predictor = None,
    scale: options.ScaleOption = None,
    column: options.Column = None,
    run_column: options.RunColumn = None,
    human_column: adaptive_options.HumanColumn = None,
    duplicates: options.Duplicates = "error",
    format: Format = "table",
    adaptive: adaptive_options.Adaptive = False,
    passages: adaptive_options.Passages = None,
    top: adaptive_options.Top = None,
    baseline: adaptive_options.Baseline = None,
    system: adaptive_options.System = None,
    seed: options.Seed = 0,
) -> None:
    """Correct an LLM's scores with a person's labels, with 95% intervals for what full human labelling would give."""
    ranked, labels = options.runs_and_labels(qrels, runs, column, run_column, scale, duplicates)
    graded = adaptive_options.human_labels(human, human_column, scale, duplicates, labels, adaptive)
    result = wb.estimate(
        ranked,
        labels,
        measure or None,
        plan=plan,
        human=labels.clear() if graded is None else graded,
        judge=judge,
        person=person,
        predictors=predictor or (),
        differences=differences,
        new_topics=new_topics,
        adaptive=adaptive,
        passages=read_passages(passages) if passages else None,
        top=top,
        baseline=baseline,
        system=system,
        seed=seed,
    )
    print_table(result, format)
