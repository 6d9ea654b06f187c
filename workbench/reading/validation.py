"""Checking JSON and TOML with pydantic. It takes 0.15 s to import, so the core imports this module late."""

import re
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import pydantic
from pydantic_core import core_schema

from workbench.messages import InputError, choose
from workbench.reading.documents import int_if_whole, json_values
from workbench.reading.files import read_text
from workbench.saving import StrPath

_KINDS: dict[type, str] = {type(None): "missing", str: "text", list: "a list", dict: "an object"}
_WANTED = {
    "string_type": "text",
    "list_type": "a list",
    "bool_type": "true or false",
    "dict_type": "an object",
    "model_type": "an object",
}
Model = TypeVar("Model", bound=pydantic.BaseModel)
# A format's own sentence, from a field's name, what it takes, and the value that it has.
Refusal = Callable[[str, str, Any], str]


class Record(pydantic.BaseModel):
    """A JSON object, in which a null field and an absent one are the same."""

    model_config = pydantic.ConfigDict(strict=True, frozen=True)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _absent_as_null(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        required = {field.alias or name: None for name, field in cls.model_fields.items() if field.is_required()}
        return required | {name: value for name, value in given.items() if value is not None}


class Section(pydantic.BaseModel):
    """A table of settings in TOML, in which an unknown key is a slip."""

    model_config = pydantic.ConfigDict(strict=True, frozen=True)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _known_keys(cls, value: Any) -> Any:
        for key in value if isinstance(value, dict) else ():
            choose(key, cls.model_fields, "setting")
        return value


def must_be(wanted: str) -> Any:
    """An annotation that says what a field takes, where its type alone does not."""
    return pydantic.GetPydanticSchema(
        lambda kind, schema_of: core_schema.custom_error_schema(schema_of(kind), "wanted", custom_error_message=wanted)
    )


Number = Annotated[int | float, must_be("a number")]
Whole = Annotated[int, pydantic.BeforeValidator(int_if_whole)]


def validate(
    model: type[Model], value: Any, where: str, what: str = "the file", refusal: Refusal | None = None
) -> Model:
    """`value` as a `model`. The first thing wrong with it is raised as one sentence, which says where it is."""
    try:
        return model.model_validate(value)
    except pydantic.ValidationError as errors:
        error = errors.errors()[0]
    keys: list[str] = []
    for step in error["loc"]:
        if isinstance(step, int):
            singular = re.sub("ies$", "y", ".".join(keys)).removesuffix("s")
            where = f"{where}, {singular} {step + 1}"
            keys = []
        else:
            keys.append(step)
    if error["type"] == "value_error":
        table = f"in {'.'.join(keys)}: " if keys else ""
        raise InputError(f"{where}: {table}{error['ctx']['error']}")
    subject = ".".join(keys) or ("it" if error["loc"] else what)
    wanted = _WANTED.get(error["type"], error["msg"])
    if refusal:
        raise InputError(f"{where}: {refusal(subject, wanted, error['input'])}")
    actual = _KINDS.get(type(error["input"]), str(error["input"]).lower())
    if actual == "text" and error["type"] == "wanted":
        actual = repr(error["input"][:60])
    raise InputError(f"{where}: {subject} must be {wanted}, but is {actual}.")


def read_document(path: StrPath) -> Any:
    """A file's JSON, with numbers as text. JSON Lines become a list."""
    values = [value for value, _ in json_values(read_text(path), str(path))]
    if not values:
        raise InputError(f"{path}: the file is empty.")
    return values[0] if len(values) == 1 else values
