"""What is frozen of a campaign, and its file: `NAME.campaign.toml`, beside the logs."""
# ruff: noqa: RUF012 (pydantic copies a default)

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

import polars as pl
from pydantic import Field

from workbench.annotation.ledger import key_schema
from workbench.annotation.log import plain_name
from workbench.annotation.toml_text import toml_text
from workbench.frames import KEY_COLUMNS, Scale, item_key
from workbench.messages import InputError, listing
from workbench.reading.documents import read_toml
from workbench.reading.files import read_bytes
from workbench.reading.validation import Section, must_be, validate
from workbench.saving import write_text

VERSION = 1
SUFFIX = ".campaign.toml"
ASSIGNMENT: dict[str, Any] = {
    "annotators": pl.List(pl.String),
    "formerly": pl.List(pl.String),
    "everyone": pl.Boolean,
    "known": pl.Float64,
}

_Number = Annotated[float, must_be("a number")]


@dataclass(frozen=True, eq=False)
class Design:
    scale: Scale
    guidelines: str
    annotators: list[str]
    per_item: int
    overlap: float
    seed: int
    show: list[str]
    history: list[str]
    """A sentence on how the items were drawn, and one for each later change."""
    items: pl.DataFrame
    """In grading order: the key, the columns of `ASSIGNMENT`, and those of `show` where the collection lacks a text."""

    @property
    def key(self) -> list[str]:
        return item_key(self.items)


class _Item(Section):
    query_id: str
    doc_id: str | None = None
    turn: Annotated[int, must_be("a whole number")] | None = None
    system_a: str | None = None
    system_b: str | None = None
    subtopic: str | None = None
    part: str | None = None
    annotators: Annotated[list[str], Field(min_length=1), must_be("a list of names")]
    formerly: list[str] = []
    everyone: bool = False
    known: _Number | None = None
    texts: dict[str, str] = {}


class _File(Section):
    workbench_campaign: Annotated[int, must_be("a number")]
    scale: str
    names: list[str] = []
    guidelines: str = ""
    annotators: list[str]
    per_item: Annotated[int, Field(ge=1), must_be("a whole number, 1 or more")]
    overlap: _Number = 0
    seed: Annotated[int, Field(ge=0), must_be("a whole number, 0 or more")]
    show: list[str]
    history: list[str] = []
    items: Annotated[list[_Item], Field(min_length=1)]


def design_path(folder: Path, name: str) -> Path:
    return folder / f"{plain_name(name, 'a campaign')}{SUFFIX}"


def write_design(path: Path, design: Design) -> None:
    write_text(path, design_text(design), own=True)


def design_text(design: Design) -> str:
    items, key = [], design.key
    for item in design.items.iter_rows(named=True):
        texts = {name: item[name] for name in design.show if name not in key and item[name] is not None}
        optional = {"formerly": item["formerly"], "everyone": item["everyone"], "texts": texts}
        always = {name: item[name] for name in (*key, "annotators", "known")}
        items.append(always | {name: value for name, value in optional.items() if value})
    settings = {"workbench_campaign": VERSION, "scale": str(design.scale), "names": design.scale.names or None}
    for name in ("guidelines", "annotators", "per_item", "overlap", "seed", "show", "history"):
        settings[name] = getattr(design, name)
    return toml_text(settings | {"items": items})


def read_design(path: Path) -> Design:
    """The file as it is now, since git or another process may have changed it."""
    return _parsed(path, read_bytes(path))


@lru_cache(maxsize=2)
def _parsed(path: Path, _content: bytes) -> Design:
    stored = read_toml(path)
    if isinstance(version := stored.get("workbench_campaign"), int) and version > VERSION:
        raise InputError(f"{path}: a later release wrote this file. Upgrade to read it.")
    if missing := [name for name, field in _File.model_fields.items() if field.is_required() and name not in stored]:
        raise InputError(f"{path}: a campaign's file has {listing(missing)}, which this one lacks.")
    given = validate(_File, stored, str(path))
    try:
        scale = Scale.parse(given.scale)
        scale = Scale(scale.values, tuple(given.names) or scale.names, scale.ordered)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    key = [name for name in KEY_COLUMNS if any(getattr(item, name) is not None for item in given.items)]
    schema = key_schema(key) | ASSIGNMENT
    items = pl.DataFrame({name: [getattr(item, name) for item in given.items] for name in schema}, schema)
    items = items.with_columns(
        pl.Series(name, [item.texts.get(name) for item in given.items], pl.String)
        for name in given.show
        if name not in key
    )
    _check(items, given.annotators, path)
    plain = given.model_dump(exclude={"workbench_campaign", "scale", "names", "items"})
    return Design(scale=scale, items=items, **plain)


def _check(items: pl.DataFrame, annotators: list[str], path: Path) -> None:
    """What a slip in an editor, or a bad merge, would leave."""
    people = pl.concat_list("annotators", "formerly")
    faults = {
        "it is listed twice": ~pl.struct(item_key(items)).is_first_distinct(),
        "it names someone twice": people.list.n_unique() < people.list.len(),
        f"it names someone other than {listing(annotators, 12)}": people.list.set_difference(annotators).list.len() > 0,
    }
    for fault, found in faults.items():
        for row in items.select(found).to_series().arg_true().head(1):
            raise InputError(f"{path}, item {row + 1}: {fault}.")
