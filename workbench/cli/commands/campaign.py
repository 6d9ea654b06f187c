import shlex
from pathlib import Path
from typing import Annotated

import typer

import workbench as wb
from workbench.cli.grading_options import Collection, Guidelines, Plan, Sample, Scale, Unjudged, text_of
from workbench.cli.options import Seed
from workbench.cli.output import Format, print_table
from workbench.messages import InputError, count

command = typer.Typer(
    help="Share items among several annotators, follow their work, and release it.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Name = Annotated[str, typer.Argument(metavar="NAME", help="The campaign's name.")]
Stratify = Annotated[
    str | None,
    typer.Option(metavar="topic|JUDGE", help="Give each topic, or each of a judge's grades, an equal share of N."),
]


@command.command()
def create(
    collection: Collection,
    name: Name,
    annotators: Annotated[str, typer.Option(metavar="A,B,C", help="The names that the labels go by.")],
    per_item: Annotated[
        int | None,
        typer.Option(metavar="K", min=1, help="People per item. By default all; with --overlap, 1."),
    ] = None,
    overlap: Annotated[
        float | None, typer.Option(metavar="SHARE", help="The share of items, from 0 to 1, that everyone grades.")
    ] = None,
    plan: Plan = None,
    unjudged: Unjudged = None,
    sample: Sample = None,
    stratify: Stratify = None,
    seed: Seed = 0,
    known: Annotated[
        str | None, typer.Option(metavar="JUDGE|FILE", help="Grades taken as right, for each person's accuracy.")
    ] = None,
    checks: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Mix in N items of known grade, for everyone.")
    ] = None,
    scale: Scale = None,
    guidelines: Guidelines = None,
) -> None:
    """Freeze who grades what, beside the logs. By default the labelled items, or with none, the runs' top 10."""
    campaign = wb.create_campaign(
        collection,
        name,
        plan,
        annotators=annotators,
        per_item=per_item,
        overlap=overlap,
        unjudged=unjudged,
        sample=sample,
        stratify=stratify,
        seed=seed,
        known=known,
        checks=checks,
        scale=scale,
        guidelines=text_of(guidelines),
    )
    grading = shlex.join(["workbench", "rejudge", collection, "--annotator", "WHO", "--campaign", name])
    typer.echo(f"{campaign}\nCommit {campaign.path}. Each annotator then runs: {grading}", err=True)


@command.command()
def items(
    collection: Collection,
    name: Name,
    disputed: Annotated[bool, typer.Option("--disputed", help="List the items whose grades differ.")] = False,
    gap: Annotated[float | None, typer.Option(help="With --disputed: by at least this much.")] = None,
    format: Format = "table",
) -> None:
    """List each annotator's items, in grading order."""
    if gap is not None and not disputed:
        raise InputError("--gap goes with --disputed.")
    campaign = wb.open_campaign(collection, name)
    print_table(campaign.disputed(gap).drop("notes") if disputed else campaign.items(), format)


@command.command()
def status(
    collection: Collection,
    name: Name,
    agreement: Annotated[bool, typer.Option("--agreement", help="Show each pair's agreement instead.")] = False,
    format: Format = "table",
) -> None:
    """Show each annotator's progress, pace, and accuracy on known grades."""
    campaign = wb.open_campaign(collection, name)
    table = campaign.agreement() if agreement else campaign.status()
    unused = [] if agreement or table["known"].sum() else ["known", "accuracy"]
    print_table(table, format, [column for column in table.columns if column not in unused])


@command.command()
def add_items(
    collection: Collection,
    name: Name,
    plan: Plan = None,
    unjudged: Unjudged = None,
    sample: Sample = None,
    stratify: Stratify = None,
) -> None:
    """Add items, after those that are there."""
    campaign = wb.open_campaign(collection, name)
    added = campaign.add_items(plan, unjudged=unjudged, sample=sample, stratify=stratify)
    typer.echo(f"Added {count(added, 'item')}. Commit {campaign.path}.", err=True)


@command.command()
def add_annotators(
    collection: Collection, name: Name, annotators: Annotated[str, typer.Argument(metavar="A,B")]
) -> None:
    """Add people, who get the items that everyone grades."""
    campaign = wb.open_campaign(collection, name)
    typer.echo(f"Each has {count(campaign.add_annotators(annotators), 'item')}. Commit {campaign.path}.", err=True)


@command.command()
def hand_over(
    collection: Collection,
    name: Name,
    giver: Annotated[str, typer.Option("--from", metavar="WHO", help="Whose unfinished items.")],
    to: Annotated[str, typer.Option(metavar="WHO", help="Another annotator, or a new name.")],
) -> None:
    """Give one person's unfinished items to another."""
    campaign = wb.open_campaign(collection, name)
    typer.echo(f"Moved {count(campaign.hand_over(giver, to=to), 'item')} to {to}. Commit {campaign.path}.", err=True)


@command.command()
def release(
    collection: Collection,
    name: Name,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="A new or empty folder.")],
    adjudicator: Annotated[str | None, typer.Option(metavar="WHO", help="Whose grades settle disputes.")] = None,
    labelled_by: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Who the annotators are, for the data card.")
    ] = None,
) -> None:
    """Write the final qrels, each person's labels, what is still open, and a data card."""
    folder = wb.open_campaign(collection, name).release(output, adjudicator=adjudicator, labelled_by=labelled_by)
    typer.echo(f"Wrote {folder}. Its data card is {folder / 'README.md'}.", err=True)
