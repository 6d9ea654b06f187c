"""Who grades which items on what rubric, and the file that freezes it: `NAME.campaign.toml`, beside the logs.

    workbench_campaign                            the format's version, 2
    scale, names, criteria, guidelines, show      the rubric, as in `collection.toml`, and the texts to read
    annotators, retired, per_item, overlap, seed  how items are shared out
    created, reuse, history                       when and how it was made, and each change
    items                                         a line each: its key, picking and `annotators`, who `formerly` had it,
                                                  and `texts` that the collection lacks

A campaign of version 1 also counts every line of version 1 in its annotators' logs, and keeps its `known` grades among
its items.

A person's kept queue, in `queues/`, is such a file too. Its items are keys alone and may be a great many, so they stand
as JSON Lines in one string, which is read several times as fast.
"""
# ruff: noqa: RUF012 (pydantic copies a default)

import json
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

import polars as pl
from pydantic import Field, InstanceOf

from workbench.collection.criteria import NO_CRITERION
from workbench.collection.settings import Settings, Texts
from workbench.collection.texts import as_plain
from workbench.frames import Criterion, Rubric, item_key
from workbench.items import PICKING
from workbench.messages import InputError, listing
from workbench.reading.documents import read_toml
from workbench.reading.files import read_bytes
from workbench.reading.formats.annotation_log import KEY, Record
from workbench.reading.validation import Number, Section, Whole, must_be, validate
from workbench.saving import write_text

VERSION = 2
SUFFIX = ".campaign.toml"
NAMES: Any = pl.List(pl.String)
# `formerly` are those who handed an item on. Only files of version 1 have `known` grades.
ASSIGNMENT = pl.Schema({"annotators": NAMES, "formerly": NAMES, "everyone": pl.Boolean, "known": pl.Float64})
_ITEM = {**KEY, "system": pl.String(), **ASSIGNMENT, **PICKING}
_SAVED_SETTINGS = {
    "guidelines",
    "created",
    "reuse",
    "annotators",
    "retired",
    "per_item",
    "overlap",
    "seed",
    "show",
    "history",
}

_Count = Annotated[Whole, Field(ge=0), must_be("a whole number, 0 or more")]
_Share = Annotated[float, Field(ge=0, le=1), must_be("a share from 0 to 1")]


class Design(Settings):
    """Its scale, criteria and guidelines are written as in `collection.toml`."""

    name: str = ""
    created: str = ""
    """When, in UTC. Empty for a campaign that was made as version 1."""
    reuse: bool = False
    """Whether the grades count that the annotators had given by then."""
    annotators: Texts
    retired: Texts = []
    """Those who have handed their work over, and get no new items."""
    per_item: Annotated[Whole, Field(ge=1), must_be("a whole number, 1 or more")] = 1
    overlap: _Share = 0
    seed: _Count = 0
    show: Texts = []
    history: Texts = []
    """A sentence on how the items were drawn, and one for each later change."""
    items: InstanceOf[pl.DataFrame]
    """In grading order: the key, `ASSIGNMENT`, `PICKING`, and those of `show` where the collection lacks a text."""

    @property
    def key(self) -> list[str]:
        return item_key(self.items)

    @property
    def rubric(self) -> Rubric:
        return {NO_CRITERION: Criterion(self.scale)} if self.scale else self.scales.criteria

    def owns(self, line: Record) -> bool:
        """Whether a line of a log counts in this campaign. One of version 1 counts in every campaign of its time."""
        if line.get("campaign") == self.name or (line["workbench_log"] == 1 and not self.created):
            return True
        return self.reuse and line["time"] < self.created and line["judge"] in self.annotators


class _Item(Section):
    query_id: str
    doc_id: str | None = None
    turn: _Count | None = None
    system_a: str | None = None
    system_b: str | None = None
    subtopic: str | None = None
    part: str | None = None
    system: str | None = None
    annotators: Annotated[list[str], Field(min_length=1), must_be("a list of names")]
    formerly: Texts = []
    everyone: bool = False
    known: Number | None = None
    picked: Annotated[Literal["drawn", "chosen"], must_be("drawn or chosen")] | None = None
    probability: _Share | None = None
    pool_size: _Count | None = None
    priority: _Count | None = None
    texts: dict[str, str | list[str]] = {}


class _Items(Section):
    items: list[_Item]


def describe_rubric(rubric: Rubric) -> dict[str, Any]:
    """A rubric as the settings of `collection.toml`."""
    tables = {
        name: vars(criterion) | {"scale": str(criterion.scale), "names": list(criterion.scale.names)}
        for name, criterion in rubric.items()
    }
    return tables.get(NO_CRITERION) or {"criteria": tables}


def write_design(path: Path, design: Design) -> None:
    settings = design.model_dump(include=_SAVED_SETTINGS)
    text = toml_text({"workbench_campaign": VERSION} | describe_rubric(design.rubric) | settings)
    if "annotators" in design.items.columns:
        items = []
        for item in design.items.iter_rows(named=True):
            texts = {name: as_plain(item.get(name)) for name in design.show if name not in design.key}
            items.append(f"  {_toml_value({name: item.get(name) for name in _ITEM} | {'texts': texts})},\n")
        text += f"items = [\n{''.join(items)}]\n"
    else:
        lines = design.items.write_ndjson().replace("'", "\\u0027").replace("\x7f", "\\u007f")
        text += f"items = '''\n{lines}'''\n"
    write_text(path, text, own=True)


def read_design(path: Path) -> Design:
    """The file as it is now, since git or another process may have changed it."""
    return _parse(path, read_bytes(path))


@lru_cache(maxsize=2)
def _parse(path: Path, content: bytes) -> Design:
    if b"\n=======" in content and b"\n>>>>>>> " in content:
        raise InputError(f"{path} has git's conflict markers. Keep one side, and make the other's change again.")
    stored = read_toml(path)
    if (version := stored.pop("workbench_campaign", None)) not in (1, 2):
        raise InputError(f"{path}: this is no campaign, or a later release wrote it. Upgrade to read it.")
    items = _read_items(stored.get("items"), path)
    design = validate(
        Design,
        dict.fromkeys(("annotators", "per_item", "seed"))
        | stored
        | {"name": path.name.removesuffix(SUFFIX), "items": items},
        str(path),
    )
    if repeated := {name for name in design.annotators if design.annotators.count(name) > 1}:
        raise InputError(f"{path}: {listing(repeated)} is listed twice among the annotators.")
    if "annotators" not in items.columns:
        return design
    people = pl.concat_list("annotators", "formerly")
    faults = {
        "it is listed twice": ~pl.struct(design.key).is_first_distinct(),
        "it names someone twice": people.list.n_unique() < people.list.len(),
        f"it names someone other than {listing(design.annotators, 12)}": (
            people.list.set_difference(design.annotators).list.len() > 0
        ),
    }
    for fault, is_faulty in faults.items():
        if (rows := items.select(is_faulty).to_series().arg_true()).len():
            raise InputError(f"{path}, item {rows[0] + 1}: {fault}.")
    if version == 1:
        return design.model_copy(update={"retired": sorted(set(items["formerly"].explode().drop_nulls()))})
    return design


def _read_items(stored: Any, path: Path) -> pl.DataFrame:
    if isinstance(stored, str):
        try:
            items = pl.read_ndjson(stored.encode(), schema=KEY | {"picked": pl.String})
        except pl.exceptions.PolarsError:
            raise InputError(f"{path}: this queue is damaged. Make it anew with renew=True or --renew.") from None
    else:
        rows = validate(_Items, {"items": stored or None}, str(path)).items
        names = dict.fromkeys(name for row in rows for name in row.texts)
        texts = (pl.Series(name, [row.texts.get(name) for row in rows], strict=False) for name in names)
        items = pl.DataFrame(map(vars, rows), _ITEM).with_columns(texts)
    return items.select(column for column in items if column.count())


def toml_text(settings: Mapping[str, Any]) -> str:
    """TOML with a line for each setting and each criterion, less those that are empty.

    TOML libraries give each field a line. One line for an item is what git shows and merges well.

    >>> print(toml_text({"seed": 0, "gap": None, "criteria": {"clear": {"scale": "1-5", "names": []}}}), end="")
    seed = 0
    criteria.clear = {scale = "1-5"}
    """
    lines = _toml_fields({**settings, "criteria": None})
    return "".join(
        f"{line}\n"
        for line in lines + [f"criteria.{criterion}" for criterion in _toml_fields(settings.get("criteria", {}))]
    )


def _toml_fields(table: Mapping[str, Any]) -> list[str]:
    values = {
        key if key.isascii() and key.isidentifier() else _toml_value(key): _toml_value(table[key]) for key in table
    }
    return [f"{key} = {value}" for key, value in values.items() if value not in ("null", "false", "[]", "{}")]


def _toml_value(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(_toml_fields(value)) + "}"
    # JSON's texts, numbers and lists are also TOML's, except that TOML wants DEL escaped.
    return json.dumps(value, ensure_ascii=False, allow_nan=False).replace("\x7f", "\\u007f")
