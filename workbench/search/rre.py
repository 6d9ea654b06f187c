"""Ratings files of the Rated Ranking Evaluator, which Quepid exports too."""

import json
import math
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import polars as pl
from pydantic import BeforeValidator, Field

from workbench.frames import PAIR, as_labels, distinct_values, judge_names, only_judges, qrels_of, require_order
from workbench.messages import InputError, count, listing, note, printable
from workbench.reading.files import other_encoding, read_text
from workbench.reading.validation import Record, must_be, read_document, validate
from workbench.saving import StrPath, write_text

UNNAMED = "Unnamed"
LEVELS = ("topics", "query_groups", "queries")
_INHERITED = ("relevant_documents", "template", "query_placeholder")
_DEFAULT_GRADE = "2"
Place = tuple[tuple[str, int], ...]
_Object = BeforeValidator(lambda given: given or {})  # Accept an empty list in place of an empty object.
_PLACEHOLDERS = must_be('an object, as in {"$query": "oak"}')
_RATED = must_be('as RRE writes them, {"d1": {"gain": 3}} or {"3": ["d1"]}')


class _Node(Record):
    """The file, a topic, a group of queries or a query."""

    name: Any = None
    description: Any = None
    template: str | None = None
    query_placeholder: str | None = None
    placeholders: Annotated[dict[Annotated[str, Field(min_length=1)], Any], _Object, _PLACEHOLDERS] | None = None
    relevant_documents: Annotated[dict[str, list[str] | dict[str, Any]], _Object, _RATED] | None = None
    topics: list["_Node"] | None = None
    query_groups: list["_Node"] | None = None
    queries: list["_Node"] | None = None


class _Corpus(Record):
    index: str | None = None
    corpora_file: str | None = None
    id_field: str | None = None


@dataclass(frozen=True)
class RatedQuery:
    """A leaf of the tree, with what it inherits. `place` is the keys and positions that lead to it in the file."""

    query_id: str
    topic: str
    query_group: str
    text: str
    template: str | None
    placeholders: dict[str, Any]
    rated: list[tuple[str, Any]]
    place: Place


@dataclass(frozen=True)
class Ratings:
    path: Path
    index: str | None
    corpora_file: str | None
    id_field: str
    queries: list[RatedQuery]


def read_ratings(path: StrPath) -> Ratings:
    document = read_document(path)
    if not (isinstance(document, dict) and any(isinstance(document.get(level), list) for level in LEVELS)):
        raise InputError(f"{path}: not a ratings file, which is one JSON object with topics, query_groups or queries.")
    corpus = validate(_Corpus, document, str(path))
    if not (queries := rated_queries(document, str(path))):
        raise InputError(f"{path}: there are no queries.")
    return Ratings(Path(path), corpus.index, corpus.corpora_file, corpus.id_field or "id", queries)


def rated_queries(ratings: dict[str, Any], source: str) -> list[RatedQuery]:
    """The queries in the file's order.

    An id is the names above a query and its text, joined by `/`, then its other placeholders. So it stays the same
    when queries are added or moved about. Only a query that repeats all of that needs a number, as in `#2`.
    In a flat file, the id is the text alone.
    """
    queries: list[RatedQuery] = []
    taken: set[str] = set()
    for node, names, place in _leaves(validate(_Node, ratings, source), {}, ()):
        values = node.placeholders or {}
        main_placeholder = node.query_placeholder or "$query"
        named = [main_placeholder] if main_placeholder in values else list(values)
        text = " ".join(as_text(values[key]) for key in named)
        others = ", ".join(f"{key.lstrip('$')}={as_text(values[key])}" for key in sorted(values) if key not in named)
        path = "/".join([*names.values(), text.strip() or UNNAMED])
        query_id = base_id = normalise_id(f"{path} [{others}]" if others else path)
        repeat = 1
        while query_id in taken:
            query_id = f"{base_id} #{(repeat := repeat + 1)}"
        taken.add(query_id)
        levels = (names.get("topics", UNNAMED), names.get("query_groups", UNNAMED))
        queries.append(
            RatedQuery(query_id, *levels, text, node.template or None, values, list(_rated_documents(node)), place)
        )
    return queries


def as_text(value: Any) -> str:
    """A JSON value as it reads inside a text."""
    return printable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def grades_of(query: RatedQuery, source: object) -> dict[str, float]:
    grades: dict[str, float] = {}
    for doc, written in query.rated:
        grade = _number(written)
        if not abs(grade) <= 100:
            raise InputError(f"{source}, query {query.query_id!r}: the grade {written!r} of {doc} is not a grade.")
        if grades.setdefault(doc.strip(), grade) != grade:
            raise InputError(f"{source}, query {query.query_id!r}: {doc} is listed under two grades.")
    return grades


def _number(written: Any) -> float:
    try:
        return float(written.replace(",", ".") if isinstance(written, str) else written)
    except (TypeError, ValueError):
        return math.nan


def as_ratings(labels: pl.DataFrame) -> pl.DataFrame:
    labels = qrels_of(as_labels(labels))
    require_order(labels, "A ratings file")
    if len(judges := judge_names(labels)) > 1:
        raise InputError(
            f"A ratings file holds one grade per document. Pick one judge of {listing(judges)} with judge= or --judge."
        )
    return labels


def write_ratings(
    ratings: StrPath, labels: pl.DataFrame, output: StrPath, *, judge: str | None = None, encoding: str | None = None
) -> Path:
    """Write a copy of a ratings file, with one judge's labels added for the documents that it does not rate.

    Its own ratings and everything else in it stay. A query that gains a label gets its own `relevant_documents`,
    with its group's copied in, since a label holds for that query alone.
    Returns the copy's path.

    >>> labels = wb.search.run("data/sample/search").unrated.with_columns(judge=pl.lit("me"), grade=0)
    >>> wb.search.write_ratings("data/sample/search/ratings.json", labels, "fuller.json").name
    'fuller.json'
    """
    labels = as_ratings(labels if judge is None else only_judges(labels, [judge]))
    with other_encoding(encoding):
        queries = {query.query_id: query for query in read_ratings(ratings).queries}
        original = read_text(ratings)
    if unknown := [name for name in distinct_values(labels, "query_id") if name not in queries]:
        if len(unknown) == labels["query_id"].n_unique():
            raise InputError(f"{ratings} has none of the labels' queries, such as {unknown[0]!r}.")
        note(f"{ratings} lacks {count(len(unknown), 'query')} of the labels: {listing(unknown, 3)}.")
    try:
        document = json.loads(original)
        differing = 0
    except ValueError as error:
        raise InputError(f"{ratings}: cannot be copied ({error}).") from None
    for (query_id,), part in labels.group_by("query_id", maintain_order=True):
        if query_id in unknown:
            continue
        grades = grades_of(queries[query_id], ratings)
        label_grades = {doc: grade for _, doc, grade in part.select(*PAIR, "grade").rows()}
        differing += sum(grades.get(doc, grade) != grade for doc, grade in label_grades.items())
        if new := {
            doc: int(grade) if grade % 1 == 0 else grade for doc, grade in label_grades.items() if doc not in grades
        }:
            _add_grades(document, queries[query_id].place, new)
    if differing:
        note(f"Kept {count(differing, 'rating')} of {ratings} where the labels have another grade.")
    text = json.dumps(document, ensure_ascii=False, indent=2).encode(errors="backslashreplace").decode()
    return write_text(output, text + "\n")


def _add_grades(node: dict[str, Any], place: Place, new: dict[str, float]) -> None:
    """Add grades to a query, in the shape that its documents already have."""
    rated = node.get("relevant_documents")
    for level, position in place:
        node = node[level][position]
        rated = rated if node.get("relevant_documents") is None else node["relevant_documents"]
    rated = dict(rated or {})
    by_grade = any(isinstance(value, list) for value in rated.values())
    for doc, grade in new.items():
        if by_grade:
            key = next(
                (k for k, docs in rated.items() if docs and isinstance(docs, list) and _number(k) == grade), None
            )
            rated[key or str(grade)] = [*(rated[key] if key else []), doc]
        else:
            rated[doc] = {"gain": grade}
    node["relevant_documents"] = rated


def _rated_documents(query: _Node) -> Iterator[tuple[str, Any]]:
    """Document and grade, from `{grade: [documents]}` or from `{document: {"gain": grade}}`."""
    for key, value in (query.relevant_documents or {}).items():
        if isinstance(value, list):
            yield from ((doc, key) for doc in value)
        else:
            yield key, value.get("gain", value.get("rating", _DEFAULT_GRADE))


def _leaves(node: _Node, names: dict[str, str], place: Place) -> Iterator[tuple[_Node, dict[str, str], Place]]:
    """Each query with what it inherits, the names of its topic and group, and its place."""
    levels = [level for level in LEVELS if getattr(node, level) is not None]
    if not levels and (place[-1][0] == "queries" or node.placeholders is not None):
        yield node, names, place
    for level in levels:
        for position, child in enumerate(getattr(node, level)):
            inherited = {key: getattr(node, key) for key in _INHERITED if getattr(child, key) is None}
            name = {} if level == "queries" else {level: as_text(child.description or child.name or UNNAMED)}
            yield from _leaves(child.model_copy(update=inherited), names | name, (*place, (level, position)))


def normalise_id(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())
