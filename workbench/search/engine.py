"""What every engine shares: a query in, ranked ids and text out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from workbench.search.rre import as_text


class SearchError(Exception):
    """One search failed. It is reported, and never taken for a search that found nothing."""


@dataclass(frozen=True)
class Query:
    """What is asked of your own engine: any object whose `search(query, depth)` returns a `Found`.

    `template` is the text of the query's template file, if it has one, and `source` names it in messages.
    """

    text: str
    placeholders: Mapping[str, Any] = field(default_factory=dict)
    template: str | None = None
    source: str = "the template"


@dataclass(frozen=True)
class Hit:
    """One document that an engine returned."""

    doc_id: str
    text: str = ""
    score: float | None = None
    fields: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Found:
    """The best hits in the engine's order, and the number of all matches if it is known."""

    hits: Sequence[Hit]
    total: int | None = None


class Engine(Protocol):
    def search(self, query: Query, depth: int) -> Found:
        """The top `depth` hits. It is called from several threads, and raises if it fails."""


def hit_of(document: Mapping[str, Any], doc_id: Any, id_field: str, score: Any) -> Hit:
    """A document as a hit, whose text is its text fields, one a line."""
    doc_id = doc_id[0] if isinstance(doc_id, list) and len(doc_id) == 1 else doc_id
    if not isinstance(doc_id, str | int | float):
        raise SearchError(f"a hit has no {id_field}, which the ratings name as id_field")
    values = [value for name, value in leaves(document) if name != id_field and not name.startswith("_")]
    text = "\n".join(dict.fromkeys(value for value in values if isinstance(value, str)))
    return Hit(
        as_text(doc_id).strip(), as_text(text), float(score) if isinstance(score, int | float) else None, document
    )


def leaves(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Each plain value of a document, under its dotted name."""
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from leaves(inner, f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        for inner in value:
            yield from leaves(inner, name)
    elif value is not None:
        yield name, value
