import sys
from pathlib import Path
from typing import Any

import polars as pl
import typer

from workbench import benchmarks
from workbench.annotation.export import FormatName, export_text, with_file_beneath
from workbench.cli.options import READING, REQUIRED, flag, labels_from, with_options
from workbench.cli.output import protect_inputs
from workbench.collection.loading import load
from workbench.frames import judge_names
from workbench.messages import InputError, collect_notes, count, note
from workbench.reading.duplicates import Rule
from workbench.saving import write_text


@with_options(
    sources=flag(list[str], REQUIRED, "LABELS...", "Files or folders of labels, or one collection."),
    judge=flag(list[str], None, "--judge NAME", "Whose labels. Repeatable: with --over, the first named wins."),
    over=flag(str, None, "--over JUDGE", "Lay them over this judge's, or those in this file."),
    output=flag(Path, None, "--output FILE", "By default, stdout."),
    format=flag(FormatName, None, "--format", "By default tsv or csv if FILE ends so, else qrels."),
    **READING,
)
def command(judge: list[str] | None, over: str | None, output: Path | None, format: FormatName, **reading: Any) -> None:
    """Write labels as TREC qrels, TSV or CSV, alone or laid over another judge's with each label's origin kept."""
    labels, inputs = _read(judges=judge or [], **reading)
    if over is not None and over not in judge_names(labels) and Path(over).is_file():
        inputs.append(Path(over))
        labels, over = with_file_beneath(labels, Path(over), reading["scale"], reading["duplicates"])
    if output is not None:
        protect_inputs(output, inputs)
    text, size = export_text(labels, judge or [], over, format, output)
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
            if benchmark_labels := _read_benchmark_labels(sources[0], judges):
                return benchmark_labels
            raise
        lacking = collection.labels.is_empty() or not set(judges) <= set(collection.judges)
        if lacking and (benchmark_labels := _read_benchmark_labels(sources[0], judges)):
            return benchmark_labels
    for text in notes:
        note(text)
    return collection.labels, [collection.path, collection.annotations]


def _read_benchmark_labels(name: str, judges: list[str]) -> tuple[pl.DataFrame, list[Path]] | None:
    """The labels of a benchmark that is no collection, if it has any of these judges, and its folder."""
    for dotted in benchmarks.registered("LABELS").values():
        parts, folders = benchmarks.resolve(dotted)(name)
        if matching := [part for part in parts if part.height and (not judges or part["judge"].is_in(judges).any())]:
            return pl.concat(matching, how="diagonal_relaxed"), folders
    return None
