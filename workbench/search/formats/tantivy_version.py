"""`tantivy.toml`: the fields, analysers and boosts of one version of the embedded engine."""
# ruff: noqa: RUF012 (pydantic copies a default)

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

import pydantic

from workbench.messages import InputError
from workbench.reading.documents import read_toml
from workbench.reading.validation import Section, Whole, must_be, validate

FORMAT = 1
Tokenizer = Literal["simple", "whitespace", "raw", "ngram"]
Operator = Annotated[Literal["or", "and"], pydantic.BeforeValidator(lambda name: str(name).lower())]


class Field(Section):
    boost: Annotated[float, pydantic.Field(ge=0, lt=1e30), must_be("a number, 0 or more")] = 1.0
    tokenizer: Annotated[Tokenizer, must_be("one of simple, whitespace, raw, ngram")] = "simple"
    ngram: Annotated[Whole, pydantic.Field(ge=1, le=20), must_be("a whole number from 1 to 20")] = 3
    lowercase: bool = True
    ascii_fold: bool = False
    stopwords: Annotated[str | list[str] | None, must_be("a language or a list")] = None
    stemmer: str | None = None


class _File(Section):
    fields: dict[str, Field] = {}
    operator: Annotated[Operator, must_be('"or" or "and"')] = "or"


@dataclass(frozen=True)
class Version:
    """With no `fields`, every text field of the corpus is searched."""

    fields: dict[str, Field] = field(default_factory=dict)
    operator: str = "or"
    source: str = "the default version"


def read_version(path: Path) -> Version:
    table = read_toml(path)
    if (given := table.pop("format", FORMAT)) != FORMAT:
        raise InputError(f"{path}: This is format {given!r}, and this release reads format {FORMAT}.")
    settings = validate(_File, table, str(path))
    return Version(settings.fields, settings.operator, str(path))
