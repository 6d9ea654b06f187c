"""What `collection.toml` may hold."""
# ruff: noqa: RUF012 (pydantic copies a default)

from typing import Annotated, Literal

from pydantic import Field

from workbench.frames import Scale
from workbench.messages import InputError
from workbench.reading.duplicates import RULES, Rule
from workbench.reading.validation import Section, Whole, must_be

Texts = Annotated[list[str], must_be("a list of texts")]
Names = Annotated[str | list[str], must_be("a name in quotes, or a list of them")]
_KINDS = "one of labels, run, queries, passages, preferences"


class Grades(Section):
    scale: str | None = None
    names: Texts = []
    relevant_from: Annotated[float, Field(gt=-(2**53), lt=2**53), must_be("a number")] | None = None

    def parsed_scale(self) -> Scale | None:
        if self.scale is None:
            if self.names:
                raise InputError("names needs a scale beside it.")
            return None
        scale = Scale.parse(self.scale)
        return Scale(scale.values, tuple(self.names), scale.ordered) if self.names else scale


class CriterionSection(Grades):
    scale: str
    guidelines: str = ""


class File(Section):
    kind: Annotated[Literal["labels", "run", "runs", "queries", "passages", "preferences"], must_be(_KINDS)] | None = (
        None
    )
    encoding: str | None = None


class SettingsFile(Grades):
    version: Annotated[Whole, must_be("a number")] = 1
    description: str = ""
    guidelines: str = ""
    reference: str | None = None
    people: Texts | None = None
    llms: Texts = []
    duplicates: Annotated[Rule, must_be(f"one of {', '.join(RULES)}")] = "error"
    ignore: Texts = []
    judges: dict[str, Grades] = {}
    criteria: dict[str, CriterionSection] = {}
    columns: dict[str, dict[str, Names]] = {}
    files: dict[str, File] = {}
    encoding: str | None = None
