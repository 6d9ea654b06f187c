"""A campaign's final grades, and the folder that hands them on."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from workbench.analysis.agreement.panel import reliability
from workbench.annotation.design import describe_rubric, toml_text
from workbench.annotation.export import as_sheet, needs_weights
from workbench.annotation.queues import join
from workbench.collection.criteria import CRITERION
from workbench.collection.loading import load
from workbench.frames import PAIR, judge_names, label_key
from workbench.items import mark_chosen
from workbench.markup import macros
from workbench.messages import InputError, collect_notes, count, listing, note
from workbench.project import SETTINGS
from workbench.reading.files import read_text
from workbench.reading.formats.annotation_log import full_key, log_line
from workbench.reading.formats.trec import qrels_text
from workbench.reading.spreadsheet import sheet_text
from workbench.resampling import MIN_TOPICS
from workbench.saving import save_together, write_text

if TYPE_CHECKING:
    from workbench.annotation.campaign import Campaign

FINAL, QRELS, OPEN, CHECKSUMS, CARD = "qrels", "qrels.txt", "open.tsv", "checksums.sha256", "README.md"
_CARD_END = "<!-- What you add below this line is kept when the campaign is released again. {} -->\n"


def release(campaign: "Campaign", output: Path, adjudicator: str | None, labelled_by: str | None) -> None:
    design = campaign.design
    collection = campaign.collection
    labels = campaign.labels()
    rulings = labels.clear() if adjudicator is None else campaign.rulings(adjudicator)
    if (all_labels := pl.concat([labels, rulings], how="diagonal")).is_empty():
        raise InputError(f"Nobody has graded an item of {campaign.name} yet, so there is nothing to release.")
    key = label_key(labels)
    items = _decide_final_grades(join(campaign.progress(), rulings.select(*key, ruling="grade"), "left"))
    final = join(items.drop_nulls("grade").select(*key, "grade"), all_labels.unique(key, keep="last").drop("grade"))
    final = final.drop("note", "blind").with_columns(judge=pl.lit(FINAL))
    still_open = items.filter(pl.col("grade").is_null()).select(*key, "state", "annotators", "grades", "waiting")

    files = {}
    if key == PAIR:
        with suppress(InputError):
            files[QRELS] = qrels_text(final)
    # Qrels hold only a passage's grade. If the labels need more, a table is written, and the qrels are for other tools.
    if not files or needs_weights(final):
        files |= [_labels_file(FINAL, final)]
    # `wb.load` must read only the last of the final files, or none if there are no final grades.
    ignored = [OPEN, CHECKSUMS, *list(files)[: -1 if final.height else None]]
    for (judge,), judge_labels in all_labels.group_by("judge", maintain_order=True):
        files |= [
            _labels_file(f"labels/{judge}", judge_labels if judge in design.annotators else mark_chosen(judge_labels))
        ]
    files[OPEN] = sheet_text(still_open, "\t")
    description = f"The campaign {campaign.name} of {collection.name}. README.md is its data card."
    settings = {
        "version": 1,
        "description": description,
        **describe_rubric(design.rubric),
        "relevant_from": collection.relevant_from if collection.scale == design.scale else None,
        "guidelines": design.guidelines,
        "reference": FINAL if final.height else None,
        "people": [*judge_names(final), *judge_names(all_labels)],
        "ignore": ignored,
    }
    files[SETTINGS] = toml_text(settings)
    checksums = {file: _checksum(text) for file, text in files.items()}
    files[CHECKSUMS] = "".join(f"{digest}  {file}\n" for file, digest in checksums.items())
    card = _data_card(campaign, items, all_labels, labelled_by, checksums)
    for source in (collection.path, collection.annotations):
        if output.resolve().is_relative_to(source.resolve()):
            raise InputError(
                f"{output} is inside {source}, where it would be read as more labels. Name another folder."
            )
    user_additions = (
        _check_earlier_release(output, description, files, final)
        if output.is_file() or any(output.glob("[!.]*"))
        else ""
    )
    files[CARD] = card + _CARD_END.format(_checksum(card)) + user_additions
    with save_together(last=output / CARD):
        for file, text in files.items():
            write_text(output / file, text, own=True)
    if still_open.height:
        states = listing(f"{n:,} {state}" for state, n in still_open.group_by("state").len().sort("state").rows())
        advice = "" if adjudicator else " If someone has adjudicated, name them with adjudicator= or --adjudicator."
        note(f"Not in the qrels, and listed in {OPEN}: {count(still_open.height, 'item')} ({states}).{advice}")


def _decide_final_grades(items: pl.DataFrame) -> pl.DataFrame:
    """Every item with its `state`, and its final `grade` if it has one."""
    states = {
        "adjudicated": pl.col("ruling").is_not_null(),
        "disputed": pl.col("gap") > 0,
        "unfinished": pl.col("waiting").is_not_null(),
        "single": pl.col("grades").list.len() == 1,
    }
    state = pl.coalesce(*(pl.when(holds).then(pl.lit(name)) for name, holds in states.items()), pl.lit("agreed"))
    agreed = pl.when(state.is_in(["agreed", "single"])).then(pl.col("grades").list.first())
    return items.with_columns(state=state, grade=pl.coalesce("ruling", agreed))


def _labels_file(stem: str, labels: pl.DataFrame) -> tuple[str, str]:
    """A table of labels needs a doc_id, so votes on pairs are written as a log is."""
    labels = labels.drop("seconds", "source", "adjudicated", "campaign")
    if "doc_id" in labels:
        return f"{stem}.tsv", as_sheet(labels, "\t")
    return f"{stem}.jsonl", "".join(map(log_line, labels.iter_rows(named=True)))


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _check_earlier_release(output: Path, description: str, files: dict[str, str], final: pl.DataFrame) -> str:
    """Refuse a folder in which this release would drop anyone's work. Returns what was added to the card."""
    old = {name: read_text(output / name) for name in (SETTINGS, CHECKSUMS, CARD) if (output / name).is_file()}
    if description not in old.get(SETTINGS, "") or CHECKSUMS not in old:
        raise InputError(f"{output} holds something else than a release of this campaign. Name a new or empty folder.")
    released = {
        name: digest for digest, name in re.findall(r"(\w+)  (.+)", old[CHECKSUMS]) if (output / name).is_file()
    }
    for name, digest in released.items():
        if _checksum((output / name).read_bytes().decode(errors="replace")) != digest:
            raise InputError(f"{output / name} was edited since it was released. Name a new folder.")
    if (
        released.keys() - files
        or join(full_key(load(output).labels.filter(judge=FINAL)), full_key(final), "anti").height
    ):
        raise InputError(
            f"{output} has grades that this release would drop. Name the same adjudicator, or a new folder."
        )
    card, digest, added = [*re.split(_CARD_END.format(r"(\w+)"), old.get(CARD, ""), maxsplit=1), "", ""][:3]
    if card and _checksum(card) != digest:
        raise InputError(
            f"{output / CARD} may have edits of yours. Move them below its closing comment, or delete it, "
            "or name a new folder."
        )
    return added


def _data_card(
    campaign: "Campaign", items: pl.DataFrame, labels: pl.DataFrame, labelled_by: str | None, sums: dict[str, str]
) -> str:
    """`items` has each item's `state` and final `grade`, and `labels` are the annotators' and the adjudicator's."""
    with collect_notes() as notes:
        pairs = campaign.agreement(campaign.population).filter(pl.col("n") > 0)
        panel = reliability(campaign.independent_labels(), population=campaign.population) if pairs.height else pairs
    return macros("annotation/data_card.md.j2").card(
        campaign=campaign,
        items=items.with_columns(CRITERION.alias("criterion")).to_dicts(),
        labels=labels.to_dicts(),
        people=campaign.status().to_dicts(),
        pairs=pairs.to_dicts(),
        panel=panel.to_dicts(),
        notes=notes,
        labelled_by=labelled_by,
        sums=sums,
        min_topics=MIN_TOPICS,
        plain=_escape,
    )


def _escape(text: str) -> str:
    """Users' text as one line of Markdown that stays text. An underscore inside a word is no emphasis."""
    return re.sub(r"[\\`*\[\]<>|&$~#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
