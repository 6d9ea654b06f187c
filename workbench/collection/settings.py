"""`collection.toml`: what the files of a collection cannot say about themselves."""
# ruff: noqa: RUF012 (pydantic copies a default)

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, InstanceOf, field_validator

from workbench.frames import Criterion, Scale
from workbench.messages import InputError
from workbench.project import SETTINGS, find_settings
from workbench.reading.asking import reading_with
from workbench.reading.documents import read_toml
from workbench.reading.duplicates import RULES, Rule
from workbench.reading.files import other_encoding
from workbench.reading.grades import Scales
from workbench.reading.validation import Section, Whole, must_be, validate

_Scale = Annotated[InstanceOf[Scale], must_be("text")]
Texts = Annotated[list[str], must_be("a list of texts")]
Names = Annotated[str | list[str], must_be("a name in quotes, or a list of them")]
Kind = Annotated[
    Literal["labels", "run", "runs", "queries", "passages", "items", "preferences"],
    must_be("one of labels, run, queries, passages, items, preferences"),
]


class _Grades(Section):
    names: Texts = []
    scale: _Scale | None = Field(None, validate_default=True)
    relevant_from: Annotated[float, Field(allow_inf_nan=False), must_be("a number")] | None = None

    @field_validator("scale", mode="before")
    @classmethod
    def _parse_scale(cls, spec: Any, fields: Any) -> Any:
        """The scale, with the `names` that stand beside it."""
        if isinstance(spec, str):
            return replace(scale := Scale.parse(spec), names=fields.data.get("names") or scale.names)
        if fields.data.get("names"):
            raise InputError("names needs a scale beside it.")
        return spec


class _Criterion(_Grades):
    scale: _Scale
    guidelines: str = ""


class _FileSettings(Section):
    kind: Kind | None = None
    encoding: str | None = None


class Settings(_Grades):
    version: Annotated[Whole, must_be("a number")] = 1
    description: str = ""
    guidelines: str = ""
    reference: str | None = None
    people: Texts = []
    llms: Texts = []
    duplicates: Annotated[Rule, must_be(f"one of {', '.join(RULES)}")] = "error"
    ignore: Texts = []
    encoding: str | None = None
    judges: dict[str, _Grades] = {}
    criteria: dict[str, _Criterion] = {}
    # These three have a section for each file, or pattern of files.
    columns: dict[str, dict[str, Names]] = {}
    leave_out: dict[str, dict[str, Names]] = {}
    files: dict[str, _FileSettings] = {}

    @property
    def scales(self) -> Scales:
        return Scales(
            self.scale,
            self.relevant_from,
            {name: section.scale for name, section in self.judges.items() if section.scale},
            {name: section.relevant_from for name, section in self.judges.items() if section.relevant_from is not None},
            {
                name: Criterion(section.scale, section.guidelines, section.relevant_from)
                for name, section in self.criteria.items()
            },
        )

    def ignores(self, file: str) -> bool:
        return any(fnmatch(file, pattern) for pattern in self.ignore)

    def of_file(self, table: str, file: str) -> dict[str, Any]:
        """What a table's sections say of a file, which they name by its path or its bare name. The first one wins."""
        sections = reversed(getattr(self, table).items())
        matching = [dict(section) for key, section in sections if key in (file, Path(file).name) or fnmatch(file, key)]
        return {name: value for section in matching for name, value in section.items() if value is not None}

    @contextmanager
    def reading(self, file: str, encoding: str | None = None) -> Iterator[None]:
        """Within this block a file is read as declared, and a question about it is answered in `collection.toml`."""
        encoding = self.of_file("files", file).get("encoding") or encoding or self.encoding
        sections = [table for table in ("columns", "leave_out", "files") if file in getattr(self, table)]
        with (
            other_encoding(encoding),
            reading_with(file=file, sections=sections, leave_out=self.of_file("leave_out", file)),
        ):
            yield


def read_settings(folder: Path) -> Settings:
    """The folder's settings, or the defaults if it has none."""
    path = folder / SETTINGS
    settings = validate(Settings, read_toml(path) if path.is_file() else {}, str(path))
    if settings.version != 1:
        raise InputError(f"{path}: a later release wrote this file. Upgrade to read it.")
    return settings


def settings_of_file(file: Path) -> tuple[str, Settings] | None:
    """A file's name in the collection that it belongs to, and that collection's settings, if it has any."""
    if (location := find_settings(file)) and not (settings := read_settings(location[1])).ignores(location[0]):
        return location[0], settings
    return None
