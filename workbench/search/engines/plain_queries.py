"""The part of Solr's and Elasticsearch's templates that the embedded engine honours. The rest is refused.

Of Solr's, that is `q` of plain words, `df`, `q.op`, and `fq` as `field:value`, which compares the whole value. Of
Elasticsearch's, it is `match` and `multi_match`, with `operator` and boosted `fields`.
"""

import re
from dataclasses import dataclass, field
from typing import Any, NoReturn

from workbench.messages import InputError
from workbench.search.engine import Query
from workbench.search.engines import templates
from workbench.search.rre import as_text

# These parameters shape the reply and do not change the ranking.
_HARMLESS = {"rows", "fl", "wt", "size", "_source", "track_total_hits"}


@dataclass(frozen=True)
class Plain:
    """Words to look for in some fields, among the documents whose fields have some values."""

    words: str
    boosts: dict[str, float] = field(default_factory=dict)
    operator: str | None = None
    filters: list[tuple[str, str]] = field(default_factory=list)
    best_field: bool = False


def plain_query(query: Query) -> Plain:
    if query.template is None:
        return Plain(query.text)
    template = {key: value for key, value in templates.parse(query).items() if key not in _HARMLESS}
    is_nested = any(isinstance(value, dict) for value in template.values())
    return _elasticsearch(template, query) if is_nested else _solr(template, query)


def _refuse(query: Query, what: str, engine: str) -> NoReturn:
    raise InputError(f"{query.source}: tantivy cannot honour {what}. Run this template with --engine {engine}.")


def _solr(template: dict[str, Any], query: Query) -> Plain:
    def mask_placeholders(text: str) -> str:
        return re.sub(templates.pattern(query), "x", text.lstrip("\0"))

    for key in [key for key in template if key not in ("q", "fq", "df", "q.op")]:
        _refuse(query, f"the parameter {key}", "solr")
    words = template.get("q")
    if not isinstance(words, str) or templates.lucene(mask_placeholders(words), "") != mask_placeholders(words):
        _refuse(query, f"q={as_text(words)}", "solr")
    filters = []
    filter_queries = template.get("fq", [])
    for text in filter_queries if isinstance(filter_queries, list) else [filter_queries]:
        name, _, value = str(text).partition(":")
        if not re.fullmatch(r'[\w.]+:(\w[\w.-]*|"[^"\\]*")', mask_placeholders(str(text))):
            _refuse(query, f"fq={text}", "solr")
        filters.append((templates.fill(name, query), templates.fill(value.strip('"'), query)))
    filled = templates.fill(template, query)
    boosts = {as_text(filled["df"]): 1.0} if "df" in filled else {}
    return Plain(as_text(filled["q"]), boosts, _operator(filled.get("q.op"), query, "solr"), filters)


def _elasticsearch(template: dict[str, Any], query: Query) -> Plain:
    def require_keys(node: Any, *known: str) -> dict[str, Any]:
        if not isinstance(node, dict) or not node:
            _refuse(query, as_text(node), "opensearch")
        for key in [key for key in node if key not in known]:
            _refuse(query, key, "opensearch")
        return node

    clause = require_keys(require_keys(templates.fill(template, query), "query")["query"], "match", "multi_match")
    if len(clause) == 1 and isinstance(clause.get("match"), dict) and len(clause["match"]) == 1:
        ((name, match),) = clause["match"].items()
        match = require_keys(match if isinstance(match, dict) else {"query": match}, "query", "operator")
        boosts = {name: 1.0}
    else:
        match = require_keys(require_keys(clause, "multi_match")["multi_match"], "query", "fields", "operator")
        boosts = {}
        for name in match["fields"] if isinstance(match.get("fields"), list) else [match.get("fields")]:
            if not (isinstance(name, str) and (parts := re.fullmatch(r"([^*^]+)(?:\^(\d+\.?\d*))?", name))):
                _refuse(query, f"the fields {as_text(name)}", "opensearch")
            boosts[parts[1]] = float(parts[2] or 1)
    if "query" not in match:
        _refuse(query, "a match without a query", "opensearch")
    return Plain(as_text(match["query"]), boosts, _operator(match.get("operator"), query, "opensearch"), [], True)


def _operator(name: Any, query: Query, engine: str) -> str | None:
    if name is not None and str(name).lower() not in ("and", "or"):
        _refuse(query, f"the operator {name}", engine)
    return None if name is None else str(name).lower()
