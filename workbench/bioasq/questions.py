"""BioASQ task b: gold files and submissions, which share one shape."""
# ruff: noqa: RUF012 (pydantic copies a default)

import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from workbench.messages import InputError, listing, note
from workbench.reading.columns import respell_keys
from workbench.reading.validation import Record, must_be, read_document, validate
from workbench.saving import StrPath

TYPES = ("yesno", "factoid", "list", "summary")


def _offset(given: Any) -> int | None:
    match = re.fullmatch(r"(-?\d{1,9})(\.0*)?", str(given).strip())
    return int(match[1]) if match else None


Offset = Annotated[int, BeforeValidator(_offset), must_be("a whole number")]
# The first year's `sections.0` is section 0.
SectionName = Annotated[str, AfterValidator(lambda name: name.split(".", 1)[-1].strip().lower())]
Distinct = Annotated[list[str], AfterValidator(lambda items: list(dict.fromkeys(items)))]


class Snippet(Record):
    begin: Offset = Field(alias="offsetInBeginSection")
    end: Offset = Field(alias="offsetInEndSection")
    begin_section: SectionName = Field(alias="beginSection")
    end_section: SectionName = Field(alias="endSection")
    document: str
    text: str = ""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.begin_section == self.end_section and self.end < self.begin - 1:
            raise InputError("offsetInEndSection is before offsetInBeginSection.")
        return self


class Triple(Record):
    s: str = ""
    p: str = ""
    o: str = ""

    @model_validator(mode="before")
    @classmethod
    def _has_a_part(cls, given: Any) -> Any:
        if isinstance(given, dict) and not given.keys() & set("spo"):
            raise InputError("it has none of the fields s, p and o.")
        return given


class BioasqQuestion(Record):
    """`exact_answer` has entries, each with its synonyms. A string is one entry, and so is each of a flat list."""

    id: str
    type: str = ""
    body: str = ""
    documents: Distinct = []
    snippets: list[Snippet] = []
    concepts: Distinct = []
    triples: list[Triple] = []
    exact_answer: list[list[str]] = []

    @model_validator(mode="before")
    @classmethod
    def _nested(cls, given: dict[str, Any]) -> dict[str, Any]:
        answer = given.get("exact_answer")
        entries = [] if answer in (None, "") else [_listed(entry) for entry in _listed(answer)]
        if not all(isinstance(part, str) for entry in entries for part in entry):
            raise InputError("each part of exact_answer must be text.")
        kind = given.get("type") or ""
        if isinstance(kind, str) and (kind := kind.strip().lower().replace("/", "")) not in ("", *TYPES):
            raise InputError(f"type must be one of {listing(TYPES)}, but is {given['type']!r}.")
        return given | {"exact_answer": entries, "type": kind}


class _QuestionFile(Record):
    questions: list[dict[str, Any]]


def read_questions(path: StrPath) -> list[BioasqQuestion]:
    return parse_questions(read_document(path), str(path))


def parse_questions(document: Any, source: str) -> list[BioasqQuestion]:
    questions: dict[str, BioasqQuestion] = {}
    for number, record in enumerate(validate(_QuestionFile, document, source, "a BioASQ file").questions, 1):
        record = respell_keys(record, BioasqQuestion.model_fields)
        name = record["id"] if isinstance(record.get("id"), str) else f"{number} of the file"
        question = validate(BioasqQuestion, record, f"{source}, question {name}")
        if questions.setdefault(name, question) != question:
            note(f"{source}, question {name}: it is there twice, and as in the official evaluator the first counts.")
    if not questions:
        raise InputError(f"{source}: questions is empty.")
    return list(questions.values())


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def document_id(url: str) -> str:
    """
    >>> document_id("http://www.ncbi.nlm.nih.gov/pubmed/12345")
    '12345'
    """
    return url.rstrip("/").rpartition("/")[2]
