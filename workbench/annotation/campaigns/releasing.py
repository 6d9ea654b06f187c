"""A campaign's final grades, and the folder that hands them on."""

import hashlib
import json
from pathlib import Path

import polars as pl

from workbench.annotation.campaigns import progress
from workbench.annotation.campaigns.card import data_card
from workbench.annotation.campaigns.design import Design
from workbench.annotation.export import as_sheet
from workbench.annotation.log import log_path
from workbench.annotation.toml_text import toml_text
from workbench.collection.loading import Collection
from workbench.collection.settings import FILE_NAME, read_settings
from workbench.frames import PAIR, judge_names
from workbench.messages import InputError, count, listing, note
from workbench.reading.files import read_text
from workbench.reading.formats import annotation_log
from workbench.reading.formats.trec import qrels_text
from workbench.reading.spreadsheet import sheet_text
from workbench.saving import together, write_bytes

FINAL, OPEN, CHECKSUMS = "qrels", "open.tsv", "checksums.sha256"


def check_adjudicator(design: Design, name: str) -> None:
    if name in design.annotators:
        raise InputError(
            f"{name} is one of the annotators, and final grades would take the place of their own. "
            f"Adjudicate under another name, such as {name}-final."
        )


def release(
    collection: Collection, name: str, design: Design, output: Path, adjudicator: str | None, labelled_by: str | None
) -> Path:
    heading = f"# A release of the campaign {name}.\n"
    earlier = _earlier_files(output.expanduser(), heading, collection)
    labels = progress.grades(design, collection.annotations)
    rulings = _rulings(design, collection.annotations, adjudicator, labels.clear())
    if labels.is_empty() and rulings.is_empty():
        raise InputError(f"Nobody has graded an item of {name} yet, so there is nothing to release.")
    items = settled(design, labels, rulings)
    final = items.drop_nulls("grade").select(*design.key, "grade", judge=pl.lit(FINAL), scale=pl.lit(str(design.scale)))
    still_open = items.filter(pl.col("grade").is_null()).select(*design.key, "state", "annotators", "grades", "waiting")

    files = dict([_qrels_file(final, design)])
    ignored = [OPEN, CHECKSUMS, *(files if final.is_empty() else [])]
    everyones = pl.concat([labels, rulings])
    for (judge,), own in everyones.group_by("judge", maintain_order=True):
        files |= [_labels_file(f"labels/{judge}", own)]
    files[OPEN] = sheet_text(still_open, "\t")
    settings = {
        "version": 1,
        "description": f"The campaign {name} of {collection.name}. README.md is its data card.",
        "scale": str(design.scale),
        "names": design.scale.names or None,
        "relevant_from": _threshold(collection, design),
        "guidelines": design.guidelines,
        "reference": FINAL if final.height else None,
        "people": [*judge_names(final), *judge_names(everyones)],
        "ignore": ignored,
    }
    files[FILE_NAME] = heading + toml_text(settings)
    sums = {file: hashlib.sha256(text.encode()).hexdigest() for file, text in files.items()}
    files[CHECKSUMS] = "".join(f"{digest}  {file}\n" for file, digest in sums.items())
    files["README.md"] = data_card(f"{collection.name}: {name}", design, items, labels, rulings, labelled_by, sums)

    with together(last=output / "README.md"):
        for file, text in files.items():
            write_bytes(output / file, text.encode(), own=output.expanduser() / file in earlier)
    for old in earlier:
        if old.relative_to(output.expanduser()).as_posix() not in files:
            old.unlink(missing_ok=True)
    if still_open.height:
        states = listing(f"{n:,} {state}" for state, n in still_open.group_by("state").len().sort("state").rows())
        note(f"Not in the qrels, and listed in {OPEN}: {count(still_open.height, 'item')} ({states}).")
    if adjudicator is None and "disputed" in still_open["state"]:
        note("No final grade was used. If someone has adjudicated, name them with adjudicator= or --adjudicator.")
    return output


def settled(design: Design, labels: pl.DataFrame, rulings: pl.DataFrame) -> pl.DataFrame:
    """Every item with its `state`, and its final `grade` if it has one."""
    ruled = rulings.select(*design.key, ruling="grade")
    items = progress.by_item(design, labels)
    items = items.join(ruled, on=design.key, how="left", nulls_equal=True, maintain_order="left")
    state = (
        pl.when(pl.col("ruling").is_not_null())
        .then(pl.lit("adjudicated"))
        .when(pl.col("gap") > 0)
        .then(pl.lit("disputed"))
        .when(pl.col("waiting").is_not_null())
        .then(pl.lit("unfinished"))
        .when(pl.col("grades").list.len() == 1)
        .then(pl.lit("single"))
        .otherwise(pl.lit("agreed"))
    )
    agreed = pl.when(state.is_in(["agreed", "single"])).then(pl.col("grades").list.first())
    return items.with_columns(state=state, grade=pl.coalesce("ruling", agreed))


def _rulings(design: Design, folder: Path, adjudicator: str | None, none: pl.DataFrame) -> pl.DataFrame:
    """The adjudicator's grades. If some were given in adjudication, then only those."""
    if adjudicator is None:
        return none
    check_adjudicator(design, log_path(folder, adjudicator).stem)
    grades = progress.logged(design, folder, adjudicator)
    final = grades.filter("adjudicated")
    if grades.is_empty():
        logs = listing(sorted({path.stem for path in folder.glob("*.jsonl")} - {*design.annotators}), 12) or "nobody"
        note(f"{adjudicator} has graded none of these items. Beside the annotators, there are logs of {logs}.")
    elif final.is_empty():
        note(f"{adjudicator} gave no grade in adjudication, so their {count(grades.height, 'other grade')} decide.")
        final = grades
    elif earlier := grades.height - final.height:
        note(f"Left out {count(earlier, 'grade')} that {adjudicator} gave outside adjudication.")
    return final.drop("adjudicated")


def _qrels_file(final: pl.DataFrame, design: Design) -> tuple[str, str]:
    if design.key == PAIR:
        try:
            return f"{FINAL}.txt", qrels_text(final)
        except InputError:
            pass
    file, text = _labels_file(FINAL, final)
    note(f"TREC qrels cannot hold these ids or this scale, so the final grades are in {file}.")
    return file, text


def _labels_file(stem: str, labels: pl.DataFrame) -> tuple[str, str]:
    """A table of labels needs a doc_id, so votes on pairs are written as a log is."""
    if "doc_id" in labels.columns:
        return f"{stem}.tsv", as_sheet(labels.drop("seconds", "source", strict=False), "\t")
    lines = ({"workbench_log": annotation_log.VERSION, **label} for label in labels.iter_rows(named=True))
    return f"{stem}.jsonl", "".join(f"{json.dumps(line)}\n" for line in lines)


def _threshold(collection: Collection, design: Design) -> float | None:
    return read_settings(collection.path).relevant_from if collection.scale == design.scale else None


def _earlier_files(output: Path, heading: str, collection: Collection) -> list[Path]:
    """The files of this campaign's last release in `output`. Nothing else is ever written over."""
    for source in (collection.path, collection.annotations):
        if output.resolve().is_relative_to(source.resolve()):
            raise InputError(
                f"{output} is inside {source}, where it would be read as more labels. Name another folder."
            )
    if output.is_file():
        raise InputError(f"{output} is a file. Name a folder for the release.")
    if not any(output.glob("[!.]*")):
        return []
    if not (output / FILE_NAME).is_file() or not read_text(output / FILE_NAME).startswith(heading):
        raise InputError(f"{output} holds other files than a release of this campaign. Name a new or empty folder.")
    lines = read_text(output / CHECKSUMS).splitlines() if (output / CHECKSUMS).is_file() else []
    listed = {line.partition("  ")[2] for line in lines}
    return [file for file in output.rglob("*") if file.relative_to(output).as_posix() in listed]
