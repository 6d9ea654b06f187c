"""Which of a collection's judges are people, and which is the reference where none is declared."""

import polars as pl

from workbench.collection.settings import Settings
from workbench.frames import judge_names
from workbench.project import ANNOTATIONS
from workbench.reading.columns import words_of
from workbench.reading.judge_columns import names_a_person


def people_among(rows: pl.DataFrame, logs: list[str], settings: Settings) -> list[str]:
    """Whoever keeps an annotation log or is filed under human_annotations/, and whoever is declared.

    With no declaration, any folder whose name starts with `human` holds people, and so does a judge called `human`,
    `gold`, `annotator_1` or the like.
    """
    folder = rf"^{ANNOTATIONS}/" if settings.people is not None else r"(?i)(^|/)human[^/]*/"
    source = pl.col("source").cast(pl.String)
    is_person = source.str.contains(folder) | source.is_in(logs) | pl.col("judge").is_in(settings.people or [])
    if settings.people is None:
        is_person |= pl.col("judge").is_in([judge for judge in judge_names(rows) if names_a_person(judge)])
    return judge_names(rows.filter(is_person))


def usual_reference(labels: pl.DataFrame, people: list[str]) -> str | None:
    """The judge with most labels, or a person with half as many."""
    sizes = labels.group_by("judge", maintain_order=True).len()
    favoured = pl.col("judge").is_in(people) & (2 * pl.col("len") >= pl.col("len").max())
    # A judge called human or gold is meant as the reference, however few items it covers.
    called = pl.col("judge").is_in(
        [judge for judge in people if {"human", "gold", "expert", "nist"} & set(words_of(judge))]
    )
    return next(iter(sizes.sort(favoured, called, "len", descending=True, maintain_order=True)["judge"]), None)
