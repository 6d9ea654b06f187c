from typing import Annotated, Any

import typer

import workbench as wb
from workbench.analysis.correction.options import refuse_adaptive_options
from workbench.cli import grading_options as grading
from workbench.cli.adaptive_options import PANEL, Adaptive, Baseline, Predictor, System, Top
from workbench.messages import InputError, listing


def command(
    collection: grading.Collection,
    annotator: grading.Annotator,
    plan: grading.Plan = None,
    unjudged: grading.Unjudged = None,
    sample: grading.Sample = None,
    seed: Annotated[int, typer.Option(min=0, help="The seed of the sample, or of adaptive judging.")] = 0,
    scale: grading.Scale = None,
    blind: Annotated[bool, typer.Option(help="Hide an item's other grades until it is graded.")] = True,
    adjudicate: Annotated[
        bool, typer.Option("--adjudicate", help="Show all grades first, and record a final one.")
    ] = False,
    campaign: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Grade your items of a campaign, or with --adjudicate its disputes."),
    ] = None,
    gap: Annotated[
        float | None, typer.Option(help="Adjudicate only a campaign's items whose grades are at least this far apart.")
    ] = None,
    guidelines: grading.Guidelines = None,
    renew: grading.Renew = False,
    browser: grading.Browser = True,
    port: grading.Port = 8866,
    adaptive: Adaptive = False,
    measure: Annotated[
        str | None, typer.Option("--measure", "-m", help="By default, nDCG@10.", rich_help_panel=PANEL)
    ] = None,
    judge: Annotated[str | None, typer.Option(help="The LLM to start from.", rich_help_panel=PANEL)] = None,
    predictor: Predictor = None,
    human: Annotated[
        str | None, typer.Option(metavar="NAME", help="A person whose labels count too.", rich_help_panel=PANEL)
    ] = None,
    top: Top = None,
    baseline: Baseline = None,
    system: System = None,
    leaderboard: Annotated[bool, typer.Option(help="Start with the systems on show.", rich_help_panel=PANEL)] = True,
) -> None:
    """Serve the rejudge widget alone, and print its URL. A plan's order is kept; else the most disputed lead."""
    options: dict[str, Any] = {"annotator": annotator, "seed": seed, "scale": scale, "blind": blind}
    options["guidelines"] = grading.text_of(guidelines)
    queue = {"unjudged": unjudged, "sample": sample, "adjudicate": adjudicate, "campaign": campaign, "gap": gap}
    live = {"measure": measure, "judge": judge, "predictors": predictor or None, "human": human}
    aim = {"top": top, "baseline": baseline, "system": system}
    if adaptive:
        if given := [f"--{name}" for name, value in {"plan": plan, **queue, "renew": renew}.items() if value]:
            raise InputError(f"--adaptive chooses the items. Leave out {listing(given)}.")
        options |= live | aim | {"measure": measure or "nDCG@10", "leaderboard": leaderboard}
        widget, opener = wb.rejudge_live(collection, **options), "workbench:rejudge_live"
        grading.serve_like(widget, collection, options, "Judging live", port=port, browser=browser, rejudge=opener)
    else:
        refuse_adaptive_options(**live, **aim)
        options |= queue | {"items": None if plan is None else str(plan)}
        grading.serve_like(
            wb.rejudge(collection, **options, renew=renew), collection, options, port=port, browser=browser
        )
