import sys
from pathlib import Path
from typing import Annotated

import polars as pl
import typer

from workbench import benchmarks
from workbench.annotation.export import FormatName, exported, with_file_beneath
from workbench.cli.options import Column, Duplicates, ScaleOption, labels_from
from workbench.cli.output import spare
from workbench.collection.loading import load
from workbench.frames import judge_names
from workbench.messages import InputError, collect_notes, count, note
from workbench.reading.duplicates import Rule
from workbench.saving import write_text


def command(
    sources: Annotated[
        list[str], typer.Argument(metavar="LABELS...", help="Files or folders of labels, or one collection.")
    ],
    judge: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Whose labels. Repeatable: with --over, the first named wins."),
    ] = None,
    over: Annotated[
        str | None, typer.Option(metavar="JUDGE", help="Lay them over this judge's, or those in this file.")
    ] = None,
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="By default, stdout.")] = None,
    format: Annotated[
        FormatName | None, typer.Option(help="By default tsv or csv if FILE ends so, else qrels.")
    ] = None,
    scale: ScaleOption = None,
    column: Column = None,
    duplicates: Duplicates = "error",
) -> None:
    """Write labels as TREC qrels, TSV or CSV, alone or laid over another judge's with each label's origin kept."""
    labels, inputs = _read(sources, judge or [], column, scale, duplicates)
    if over is not None and over not in judge_names(labels) and Path(over).is_file():
        inputs.append(Path(over))
        labels, over = with_file_beneath(labels, Path(over), scale, duplicates)
    if output is not None:
        spare(output, inputs)
    text, size = exported(labels, judge or [], over, format, output)
    if output is None:
        sys.stdout.write(text)
    else:
        write_text(output, text)
        typer.echo(f"Wrote {count(size, 'label')} to {output}.", err=True)


def _read(
    sources: list[str], judges: list[str], column: list[str] | None, scale: str | None, duplicates: Rule
) -> tuple[pl.DataFrame, list[Path]]:
    """The labels, and the files that they came from."""
    if column or len(sources) > 1 or Path(sources[0]).is_file():
        paths = list(map(Path, sources))
        return labels_from(paths, column, scale, duplicates), paths
    with collect_notes() as notes:
        try:
            collection = load(sources[0], scale=scale, duplicates=None if duplicates == "error" else duplicates)
        except InputError:
            if found := _of_a_benchmark(sources[0], judges):
                return found
            raise
        lacking = collection.labels.is_empty() or not set(judges) <= set(collection.judges)
        if lacking and (found := _of_a_benchmark(sources[0], judges)):
            return found
    for text in notes:
        note(text)
    return collection.labels, [collection.path, collection.annotations]


def _of_a_benchmark(name: str, judges: list[str]) -> tuple[pl.DataFrame, list[Path]] | None:
    """The labels of a benchmark that is no collection, if it has any of these judges, and its folder."""
    for dotted in benchmarks.registered("LABELS").values():
        parts, folders = benchmarks.resolve(dotted)(name)
        if theirs := [part for part in parts if part.height and (not judges or part["judge"].is_in(judges).any())]:
            return pl.concat(theirs, how="diagonal_relaxed"), folders
    return None
