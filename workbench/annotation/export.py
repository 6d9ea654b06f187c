"""Labels as text to hand on: TREC qrels or a table, with each label's origin where one judge lies over another."""

from pathlib import Path
from typing import Literal

import polars as pl

from workbench.analysis.agreement.consensus import overlay
from workbench.collection.settings import settings_of_file
from workbench.frames import PAIR, judge_names, judge_scales, label_key, only_judges
from workbench.messages import InputError, listing, note
from workbench.reading.duplicates import Rule
from workbench.reading.formats.trec import qrels_text
from workbench.reading.labels import read_labels
from workbench.reading.spreadsheet import sheet_text

FormatName = Literal["qrels", "tsv", "csv"]


def export_text(
    labels: pl.DataFrame, judges: list[str], over: str | None, format: FormatName | None, output: Path | None
) -> tuple[str, int]:
    """The labels of `judges` as text, and their number. The default is all judges, in the format of `output`'s name."""
    chosen = judges or [name for name in judge_names(labels) if name != over]
    if not chosen:
        raise InputError("There are no labels to export.")
    format = format or _format_for(output, only_judges(labels, chosen))
    if over is None:
        if format == "qrels":
            _only(chosen, "Qrels hold one judge's labels. Pick one with --judge")
        labels = only_judges(labels, chosen)
    else:
        upper_judges = judges or [_only(chosen, "Say with --judge whose labels go on top")]
        _require_whole_scale(labels, upper_judges, over)
        labels = overlay(labels, upper_judges, over=over)
    text = _as_qrels(labels, over) if format == "qrels" else as_sheet(labels, "," if format == "csv" else "\t")
    return text, labels.height


def with_file_beneath(
    labels: pl.DataFrame, path: Path, scale: str | None, duplicates: Rule
) -> tuple[pl.DataFrame, str]:
    """The labels with those of a file, and the name of its one judge, who takes the place of any other so called.

    The file's collection may give their scale.
    """
    base_labels = read_labels(path, scale=scale, duplicates=duplicates)
    judge = _only(judge_names(base_labels), f"{path} holds several judges. Give it as LABELS, and name one")
    if "scale" not in base_labels and (location := settings_of_file(path)):
        base_labels = read_labels(path, scale=location[1].scales.scale_of(judge), duplicates=duplicates)
    others = labels.filter(pl.col("judge") != judge)
    if labels.height and others.is_empty():
        raise InputError(f"{path}: its judge and the one to lay over it are both called {judge}. Rename one.")
    return pl.concat([others, base_labels], how="diagonal_relaxed"), judge


def _format_for(output: Path | None, labels: pl.DataFrame) -> FormatName:
    ending = Path(output.name.lower().removesuffix(".gz")).suffix if output else ""
    if ending == ".csv":
        return "csv"
    if ending == ".tsv":
        return "tsv"
    if ending in (".json", ".jsonl", ".parquet", ".xls", ".xlsx"):
        raise InputError(f"{output}: labels are exported as .qrels, .tsv or .csv. End the name so, or give --format.")
    beyond_qrels = [column for column in label_key(labels) if column not in PAIR and labels[column].count()]
    if beyond_qrels and not ending:
        note(f"Qrels have no place for {listing(beyond_qrels)}, so this is a TSV.")
        return "tsv"
    return "qrels"


def _only(judges: list[str], otherwise: str) -> str:
    if len(judges) != 1:
        raise InputError(f"{otherwise}: {listing(judges, 12)}.")
    return judges[0]


def _as_qrels(labels: pl.DataFrame, over: str | None) -> str:
    """Scoring tools ignore the second field, so under `--over` it numbers the origins."""
    text = qrels_text(labels)
    if needs_weights(labels):
        note("Qrels do not say how these items were picked. For agreement or estimates, export a TSV.")
    if over is None:
        return text
    numbers = {name: number for number, name in enumerate(dict.fromkeys([over, *sorted(set(labels["origin"]))]))}
    note(f"The second field is each label's origin: {', '.join(f'{n} is {name}' for name, n in numbers.items())}.")
    lines = zip(text.split("\n")[:-1], labels["origin"], strict=True)
    return "".join(f"{line.replace(' 0 ', f' {numbers[origin]} ', 1)}\n" for line, origin in lines)


def needs_weights(labels: pl.DataFrame) -> bool:
    """Whether some of the items were chosen, or drawn with unequal chances."""
    return "picked" in labels and (
        "chosen" in labels["picked"] or labels.get_column("probability", default=pl.Series()).count() > 0
    )


def as_sheet(labels: pl.DataFrame, separator: str) -> str:
    filled = labels.select(column for column in labels if column.count() or labels.is_empty())
    first = ["judge", *label_key(filled), "grade", *(["origin"] if "origin" in filled else [])]
    grade = pl.col("grade").cast(str).str.strip_suffix(".0")
    return sheet_text(filled.select(*first, pl.exclude(first)).with_columns(grade), separator)


def _require_whole_scale(labels: pl.DataFrame, top: list[str], over: str) -> None:
    """A whole qrels file that never reaches the top grade of the labels above it is likely on a shorter scale."""
    scales = judge_scales(only_judges(labels, [*top, over]))
    highest = max(labels.filter(judge=over)["grade"])
    for judge, scale in scales.items():
        if scale and not scales[over] and highest < scale.values[-1]:
            raise InputError(
                f"Labels on different scales cannot be laid over each other: {judge} is on {scale}, and the grades "
                f"of {over} go up to {highest:g}. If those are on {scale} too, say so with --scale {scale}."
            )
