"""FastChat's JSON Lines, as MT-bench and pfmt-bench-fin-ja keep them: questions, answers and judge prompts."""

import json
import re
import secrets
import time
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

import polars as pl
from pydantic import Field, model_validator

from workbench.messages import InputError, count, note, printable
from workbench.reading.columns import respell_keys
from workbench.reading.documents import json_values
from workbench.reading.files import read_text
from workbench.reading.validation import Model, Record, Whole, must_be, validate
from workbench.saving import StrPath, write_text

ERROR = "$ERROR$"
"""What FastChat writes in place of a reply that never came."""
ANSWERS = pl.Schema({"system": str, "query_id": str, "turn": int, "answer": str})

_FIELDS = {
    *("question_id", "category", "turns", "answer_lang", "required_temperature", "choices", "tstamp"),
    *("model", "judge", "turn", "score", "judgment", "model_1", "model_2", "g1_winner", "g2_winner", "g1_judgment"),
}

Fields = dict[str, Any]
Texts = Annotated[list[str], Field(min_length=1), must_be("a list of texts")]


@dataclass(frozen=True)
class RecordLine:
    """One object of a file. Its fields keep their JSON types, since the original scripts match ids by type."""

    record: Fields
    place: str

    def read(self, model: type[Model]) -> Model:
        return validate(model, self.record, self.place, refusal=_refusal)


def _refusal(name: str, wanted: str, value: Any) -> str:
    if value is None:
        return f"there is no {name}."
    return f"{name} cannot be {json.dumps(value, ensure_ascii=False)[:60]}. It must be {wanted}."


class OnQuestion(Record):
    question_id: Annotated[Whole | str, must_be("a whole number or text")]

    @property
    def query_id(self) -> str:
        return str(self.question_id)


class ChatQuestion(OnQuestion):
    category: str
    turns: Texts
    answer_lang: Texts | None = None
    required_temperature: Annotated[float, Field(ge=0, lt=1e6), must_be("a number, 0 or more")] | None = None

    @model_validator(mode="after")
    def _a_language_a_turn(self) -> Self:
        if self.answer_lang and len(self.answer_lang) != len(self.turns):
            raise InputError(f"answer_lang needs one language for each of the {count(len(self.turns), 'turn')}.")
        return self


class _Choice(Record):
    turns: Texts


class _Answer(OnQuestion):
    choices: Annotated[list[_Choice], Field(min_length=1), must_be("a list of objects, each with turns")]


def read_lines(path: StrPath) -> list[RecordLine]:
    lines = []
    for value, number in json_values(read_text(path), str(path), typed=True):
        if not isinstance(value, dict):
            raise InputError(f"{path}, line {number}: expected one JSON object a line.")
        lines.append(RecordLine(respell_keys(value, _FIELDS), f"{path}, line {number}"))
    return lines


def write_lines(path: StrPath, records: Iterable[Fields]) -> None:
    write_text(path, printable("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)))


def file_stem(model: str, existing: Container[str] = ()) -> str:
    """What a model is called in file names, and so in judgments: its name, less what Windows refuses.

    The first release replaced only slashes. If that spelling is among the `existing` ones, it stays.

    >>> file_stem("nvidia/nemotron"), file_stem("llama3:8b"), file_stem("llama3:8b", ["llama3:8b"])
    ('nvidia_nemotron', 'llama3_8b', 'llama3:8b')
    """
    stem = re.sub(r"[/\\]", "_", model.strip("/\\")).lstrip(".")
    if stem in existing:
        return stem
    stem = re.sub(r'[<>:"|?*\x00-\x1f]', "_", stem)
    return f"_{stem}" if re.match(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)", stem) else stem


def read_questions(path: StrPath) -> list[ChatQuestion]:
    questions: dict[str, ChatQuestion] = {}
    for line in read_lines(path):
        question = line.read(ChatQuestion)
        if questions.setdefault(question.query_id, question) is not question:
            raise InputError(f"{line.place}: question {question.query_id} is listed a second time.")
    if not questions:
        raise InputError(f"{path}: there are no questions in it.")
    return list(questions.values())


def question_frame(questions: Sequence[ChatQuestion]) -> pl.DataFrame:
    rows = [(q.query_id, q.category, turn, text) for q in questions for turn, text in enumerate(q.turns, 1)]
    schema = {"query_id": str, "category": str, "turn": int, "question": str}
    return pl.DataFrame(rows, schema, orient="row")


def choices(line: RecordLine) -> list[tuple[str, ...]]:
    """The turns of each dialogue in an answer."""
    return [tuple(choice.turns) for choice in line.read(_Answer).choices]


def read_answer_lines(path: StrPath) -> dict[str, RecordLine]:
    """Each question's answer. The original scripts append, and their last line for a question wins."""
    lines = read_lines(path)
    last = {line.read(_Answer).query_id: line for line in lines}
    if repeats := len(lines) - len(last):
        note(f"{path}: a later answer to the same question replaces {count(repeats, 'line')}.")
    return last


def answer_files(folder: Path) -> dict[str, Path]:
    """The systems that have answers in a folder. As in FastChat, each is named after its file."""
    return {path.stem: path for path in sorted(folder.glob("[!.]*.jsonl"))}


def answer_frame(files: Mapping[str, StrPath]) -> pl.DataFrame:
    """Of each question, the first dialogue, which is the one that is judged."""
    rows = [
        (system, query_id, turn, text)
        for system, path in files.items()
        for query_id, line in read_answer_lines(path).items()
        for turn, text in enumerate(choices(line)[0], 1)
    ]
    return pl.DataFrame(rows, ANSWERS, orient="row")


def answer_record(question: ChatQuestion, model: str, dialogues: Sequence[Sequence[str]]) -> Fields:
    return {
        "question_id": question.question_id,
        "answer_id": secrets.token_hex(11),
        "model_id": model,
        "choices": [{"index": index, "turns": list(turns)} for index, turns in enumerate(dialogues)],
        "tstamp": time.time(),
    }
