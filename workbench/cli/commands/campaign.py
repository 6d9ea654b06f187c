import shlex
from pathlib import Path
from typing import Any

import typer

import workbench as wb
from workbench.cli import grading_options as grading
from workbench.cli.options import REQUIRED, SEED, flag, with_options
from workbench.cli.output import FORMAT, FormatName, print_table
from workbench.items import Population
from workbench.messages import InputError, count

command = typer.Typer(
    help="Share items among several annotators, follow their work, and release it.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

_CAMPAIGN = {"collection": grading.COLLECTION, "name": flag(str, REQUIRED, "NAME", "The campaign's name.")}
_TABLE = _CAMPAIGN | {"format": FORMAT}
_DRAW = {
    **_CAMPAIGN,
    **grading.QUEUE,
    "stratify": flag(
        str, None, "--stratify topic|JUDGE", "Give each topic, or each of a judge's grades, an equal share."
    ),
}


@command.command()
@with_options(
    annotators=flag(str, REQUIRED, "--annotators A,B,C", "The names that the labels go by."),
    per_item=flag(int, None, "--per-item K", "People per item. By default all; with --overlap, 1.", min=1),
    overlap=flag(float, None, "--overlap SHARE", "The share of items, from 0 to 1, that everyone grades."),
    **_DRAW,
    seed=SEED,
    known=flag(str, None, "--known JUDGE|FILE", "Grades taken as right, for each person's accuracy."),
    checks=flag(int, None, "--checks N", "Mix in N items of known grade, for everyone.", min=1),
    **grading.RUBRIC,
    reuse=flag(bool, False, "--reuse", "Also count the grades that the annotators have given so far."),
)
def create(collection: str, name: str, **flags: Any) -> None:
    """Freeze who grades what, beside the logs. By default all items, or with none, the runs' top 10."""
    campaign = wb.create_campaign(collection, name, **grading.as_arguments(flags))
    next_step = shlex.join(["workbench", "rejudge", collection, "--annotator", "WHO", "--campaign", name])
    typer.echo(f"{campaign}\nCommit {campaign.path}. Each annotator then runs: {next_step}", err=True)


@command.command()
@with_options(
    **_TABLE,
    disputed=flag(bool, False, "--disputed", "List the items whose grades differ."),
    gap=flag(float, None, "--gap N", "With --disputed: by at least this much."),
)
def items(collection: str, name: str, disputed: bool, gap: float | None, format: FormatName) -> None:
    """List each annotator's items, in grading order."""
    if gap is not None and not disputed:
        raise InputError("--gap goes with --disputed.")
    campaign = wb.open_campaign(collection, name)
    print_table(campaign.disputed(gap).drop("notes") if disputed else campaign.items(), format)


@command.command()
@with_options(
    **_TABLE,
    agreement=flag(bool, False, "--agreement", "Show each pair's agreement instead."),
    population=flag(Population, "pool", "--population", "Whether that is for the pool, or for the graded items alone."),
)
def status(collection: str, name: str, agreement: bool, population: Population, format: FormatName) -> None:
    """Show each annotator's progress, pace, and accuracy on known grades."""
    campaign = wb.open_campaign(collection, name)
    table = campaign.agreement(population) if agreement else campaign.status()
    unused = [] if agreement or table["known"].sum() else ["known", "accuracy"]
    print_table(table, format, table.drop(unused).columns)


@command.command()
@with_options(**_DRAW)
def add_items(collection: str, name: str, **flags: Any) -> None:
    """Add items, after those that are there."""
    campaign = wb.open_campaign(collection, name)
    typer.echo(f"Added {count(campaign.add_items(**flags), 'item')}. Commit {campaign.path}.", err=True)


@command.command()
@with_options(**_CAMPAIGN, annotators=flag(str, REQUIRED, "A,B", "The names that their labels go by."))
def add_annotators(collection: str, name: str, annotators: str) -> None:
    """Add people, who get the items that everyone grades."""
    campaign = wb.open_campaign(collection, name)
    typer.echo(f"Each has {count(campaign.add_annotators(annotators), 'item')}. Commit {campaign.path}.", err=True)


@command.command()
@with_options(
    **_CAMPAIGN,
    giver=flag(str, REQUIRED, "--from WHO", "Whose unfinished items."),
    to=flag(str, REQUIRED, "--to WHO", "Another annotator, or a new name."),
)
def hand_over(collection: str, name: str, giver: str, to: str) -> None:
    """Give one person's unfinished items to another."""
    campaign = wb.open_campaign(collection, name)
    typer.echo(f"Moved {count(campaign.hand_over(giver, to=to), 'item')} to {to}. Commit {campaign.path}.", err=True)


@command.command()
@with_options(
    **_CAMPAIGN,
    output=flag(Path, REQUIRED, "--output -o DIR", "A new or empty folder, or an earlier release of this campaign."),
    adjudicator=flag(str, None, "--adjudicator WHO", "Whose grades settle disputes."),
    labelled_by=flag(str, None, "--labelled-by TEXT", "Who the annotators are, for the data card."),
)
def release(collection: str, name: str, **flags: Any) -> None:
    """Write the final qrels, each person's labels, what is still open, and a data card."""
    folder = wb.open_campaign(collection, name).release(**flags)
    typer.echo(f"Wrote {folder}. Its data card is {folder / 'README.md'}.", err=True)
