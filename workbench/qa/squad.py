"""Questions in SQuAD's JSON as MLQA and XQuAD have them, or a row each as on Hugging Face, and systems' predictions."""

import re
from pathlib import Path
from typing import NamedTuple

import polars as pl
from pydantic import RootModel

from workbench.messages import InputError, count, listing, note
from workbench.reading.content import Content
from workbench.reading.files import data_files, name_files, read_bytes
from workbench.reading.formats import is_binary
from workbench.reading.texts import read_items
from workbench.reading.validation import Record, read_document, validate
from workbench.saving import StrPath

XQUAD_ONLY = ("el", "ro", "ru", "th", "tr")
LANGUAGES = ("en", "es", "de", "ar", "hi", "vi", "zh", *XQUAD_ONLY)
_KNOWN = listing(LANGUAGES, len(LANGUAGES))
ANSWERS = pl.Schema(
    {
        **dict.fromkeys(("system", "split", "context_language", "question_language"), pl.String()),
        **dict.fromkeys(("query_id", "question", "context"), pl.String()),
        "gold": pl.List(pl.String),
        "prediction": pl.String(),
    }
)

_TEXTS = ("question", "context")
_DATA_FILE = re.compile(r"(?i)\.(jsonl?(\.gz)?|parquet)$")
_MLQA_NAME = re.compile(r"(?i)(?:(dev|test)-)?context-([a-z]{2})-question-([a-z]{2})(?![a-z])")
_XQUAD_NAME = re.compile(r"(?i)()\.(([a-z]{2}))$")


class _GoldAnswer(Record):
    text: str


class _Question(Record):
    id: str
    question: str = ""
    answers: list[_GoldAnswer]
    is_impossible: bool = False


class _Paragraph(Record):
    context: str = ""
    qas: list[_Question]


class _Article(Record):
    paragraphs: list[_Paragraph]


class _Dataset(Record):
    data: list[_Article]


class _Entry(Record):
    id: str
    prediction_text: str


def check_language(language: str) -> str:
    if language.lower() not in LANGUAGES:
        raise InputError(f"MLQA and XQuAD have no rules for the language {language!r}, only for {_KNOWN}.")
    return language.lower()


def read_questions(path: StrPath) -> pl.DataFrame:
    """`query_id, question, context, gold`."""
    content = Content(Path(path), read_bytes(path))
    if not is_binary(content) and isinstance(content.document, dict) and "answers" not in content.document:
        rows = _squad_rows(content)
    else:
        rows = read_items(path).rename({"answers.text": "gold"}, strict=False)
        if rows.schema.get("gold") != ANSWERS["gold"]:
            raise InputError(f"{path}: expected SQuAD's JSON, or rows with an id and a list of texts in answers.text.")
    # In SQuAD 2.0, a question may have no answer. Only an empty prediction is right then.
    gold = pl.when(pl.col("gold").list.len() > 0).then("gold").otherwise([""])
    return rows.select("query_id", *(pl.coalesce(f"^{name}$", pl.lit("")).alias(name) for name in _TEXTS), gold)


def _squad_rows(content: Content) -> pl.DataFrame:
    articles = validate(_Dataset, content.document, content.source, "a SQuAD file").data
    rows = {}
    for paragraph in (paragraph for article in articles for paragraph in article.paragraphs):
        for qa in paragraph.qas:
            gold = [""] if qa.is_impossible else [answer.text for answer in qa.answers]
            if not gold or qa.id in rows:
                raise InputError(
                    f"{content.source}, question {qa.id}: {'its id is used twice' if gold else 'answers is empty'}."
                )
            rows[qa.id] = (qa.id, qa.question, paragraph.context, gold)
    if not rows:
        raise InputError(f"{content.source}: data holds no questions.")
    return pl.DataFrame(list(rows.values()), ["query_id", *_TEXTS, "gold"], orient="row")


def read_predictions(path: StrPath) -> pl.DataFrame:
    """`query_id, prediction`, from an object of id to text, or a list of `id` and `prediction_text`."""
    document = read_document(path)
    if not isinstance(document, dict):
        entries = validate(RootModel[list[_Entry]], document, str(path), "a file that is not an object").root
        document = {entry.id: entry.prediction_text for entry in entries}
        if len(document) < len(entries):
            raise InputError(f"{path}: an id has more than one prediction.")
    if isinstance(document.get("data"), list):
        raise InputError(f"{path}: this is a dataset, where predictions were expected.")
    rows = list(validate(RootModel[dict[str, str]], document, str(path)).root.items())
    return pl.DataFrame(rows, {"query_id": pl.String, "prediction": pl.String}, orient="row")


def _holds_predictions(path: Path) -> bool:
    """A dataset's folder may have any number of systems' predictions in it."""
    try:
        read_predictions(path)
    except InputError:
        return False
    return True


class _ParsedName(NamedTuple):
    path: Path
    rest: str
    split: str | None = None
    context: str | None = None
    question: str | None = None


def _parse_name(path: Path, name: str) -> _ParsedName:
    match = _MLQA_NAME.search(name) or _XQUAD_NAME.search(name)
    if match is None:
        return _ParsedName(path, name)
    rest = re.sub(r"(?i)pred(iction)?s?$", "", name.replace(match[0], "")).strip("-_./")
    return _ParsedName(path, rest, *(part.lower() if part else None for part in match.groups()))


def _json_files(source: StrPath) -> list[_ParsedName]:
    root = Path(source).expanduser()
    if not root.is_dir():
        return [_parse_name(path, name) for path, name in name_files(data_files(root)).items()]
    files = (path for path in data_files(root) if _DATA_FILE.search(path.name))
    return [_parse_name(path, _DATA_FILE.sub("", path.relative_to(root).as_posix())) for path in files]


def read_answers(dataset: StrPath, predictions: StrPath, language: str | None = None) -> pl.DataFrame:
    """Each system's prediction beside each question. Files in folders are paired by the languages in their names."""
    prediction_files = _json_files(predictions)
    wanted_language = language and check_language(language)
    is_file = Path(dataset).expanduser().is_file()
    gold_files = [gold for gold in _json_files(dataset) if is_file or not _holds_predictions(gold.path)]
    both_files = is_file and Path(predictions).expanduser().is_file()
    if not gold_files or not prediction_files:
        raise InputError(
            f"{predictions if gold_files else dataset}: found no {'predictions' if gold_files else 'dataset'} in JSON."
        )
    questions: dict[Path, pl.DataFrame] = {}
    parts = [pl.DataFrame(schema=ANSWERS)]
    for file in prediction_files:
        candidates = (
            gold_files
            if both_files
            else [gold for gold in gold_files if _matches_gold(gold, file, wanted_language, len(gold_files))]
        )
        if not candidates:
            if not wanted_language or file.context in (None, wanted_language):
                note(f"Left out {file.path}: no dataset file has the languages in its name.")
            continue
        predicted = read_predictions(file.path)
        questions |= {gold.path: read_questions(gold.path) for gold in candidates if gold.path not in questions}
        # Of a dev and a test file, the one whose questions were answered.
        gold = max(candidates, key=lambda g: predicted.join(questions[g.path], on="query_id", how="semi").height)
        rows = questions[gold.path].join(predicted, on="query_id", how="left", maintain_order="left")
        if not (context := wanted_language or gold.context or file.context):
            raise InputError(f"{gold.path}: its name does not give its language. Name one of {_KNOWN}.")
        if context not in LANGUAGES:
            note(f"Left out {file.path}: there are no rules for {context!r}, only for {_KNOWN}.")
            continue
        if gold.context not in (None, context):
            note(f"{gold.path}: scored by the rules of {context}, though its name says {gold.context}.")
        _note_gaps(file.path, rows, predicted)
        rows = rows.with_columns(
            system=pl.lit(file.rest or file.path.resolve().parent.name),
            split=pl.lit(gold.split, pl.String),
            context_language=pl.lit(context),
            question_language=pl.lit(gold.question or file.question or context),
        )
        parts.append(rows.select(*ANSWERS))
    answers = pl.concat(parts)
    if answers.is_empty():
        raise InputError(
            f"{predictions}: no file could be paired with a dataset. Name them as in test-context-en-question-de.json."
        )
    if (repeated := answers.filter(pl.struct(answers.columns[:5]).is_duplicated())).height:
        system, _, context, question, *_ = repeated.row(0)
        raise InputError(f"{predictions}: {system} has two files for context {context} and question {question}.")
    return answers


def _matches_gold(gold: _ParsedName, file: _ParsedName, language: str | None, gold_count: int) -> bool:
    if gold.context is None or file.context is None:
        return gold_count == 1 or (
            file.context is None and language is not None and gold.context == gold.question == language
        )
    same = (gold.context, gold.question) == (file.context, file.question) and language in (None, gold.context)
    return same and (gold.split is None or file.split in (None, gold.split))


def _note_gaps(path: Path, rows: pl.DataFrame, predicted: pl.DataFrame) -> None:
    missing = rows.filter(pl.col("prediction").is_null())["query_id"]
    unknown = predicted.join(rows, on="query_id", how="anti", maintain_order="left")["query_id"]
    if missing.len():
        note(f"{path}: {count(missing.len(), 'missing id')} of {rows.height:,}, scored 0: {listing(missing, 2)}.")
    if unknown.len():
        note(f"{path}: {count(unknown.len(), 'unknown id')}, ignored: {listing(unknown, 2)}.")
