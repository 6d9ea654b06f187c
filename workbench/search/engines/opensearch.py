"""OpenSearch and Elasticsearch over HTTP: an existing index, or one made for the run."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from workbench.messages import InputError, note
from workbench.search.engine import Found, Query, SearchError, hit_of, leaves
from workbench.search.engines import templates
from workbench.search.engines.http import SETUP_SECONDS, SearchOptions, Service, batches, connect, remove
from workbench.search.suite import Suite, scratch_name


def request(query: Query, options: SearchOptions) -> dict[str, Any]:
    """The body of a search."""
    if query.template is None:
        return {"query": {"multi_match": {"query": query.text, "lenient": True}}}
    template = templates.parse(query)
    if "q" in template:
        raise InputError(f"{query.source}: a template with q is for --engine solr.")

    def escape(value: str, path: tuple[str, ...], before: str, after: str) -> str:
        if path[-2:] == ("query_string", "query") and not options.query_syntax:
            # Elasticsearch's reference says that these two cannot be escaped, and would start a range.
            return templates.lucene(value, before, remove="<>")
        if path[-1] == "script" or path[-2:] == ("script", "source"):
            return next((templates.quoted(value, mark) for mark in "'\"" if before.count(mark) % 2), value)
        return value

    body = templates.fill(template, query, escape)
    # RRE's examples use `filter`, which was the name of `post_filter` in Elasticsearch 1.
    return {"post_filter" if key == "filter" else key: value for key, value in body.items()}


@dataclass(frozen=True)
class OpenSearch:
    service: Service
    index: str
    id_field: str
    options: SearchOptions

    def search(self, query: Query, depth: int) -> Found:
        body = {"track_total_hits": True} | request(query, self.options) | {"size": depth}
        reply = self.service.json("POST", f"/{quote(self.index, safe=',*')}/_search", json=body)
        if not isinstance(reply, dict) or "hits" not in reply:
            raise SearchError("the reply has no list of hits")
        if reply.get("timed_out") or reply.get("_shards", {}).get("failed"):
            raise SearchError("the results are partial: the search timed out, or a shard failed")
        hits = []
        for hit in reply["hits"]["hits"]:
            source = hit.get("_source", {})
            doc_id = hit["_id"] if self.id_field == "_id" else dict(leaves(source)).get(self.id_field)
            hits.append(hit_of(source, doc_id, self.id_field, hit.get("_score")))
        total = reply["hits"].get("total")
        return Found(hits, total["value"] if isinstance(total, dict) else total)


@contextmanager
def open_version(
    suite: Suite, version: str, options: SearchOptions, prefix: str = "OPENSEARCH"
) -> Iterator[OpenSearch]:
    settings = suite.settings(version, "index-settings.json")
    shape = None if settings is not None else suite.settings(version, "index-shape.json")
    if settings is None and shape is None:
        suite.refuse_other_engines_config(version, "index-shape.json or index-settings.json")
    with connect(prefix, options, (settings or {}).get("hostUrls")) as service, ExitStack() as cleanup:
        index = None if shape is not None else (settings or {}).get("index") or suite.ratings.index
        if not (index and service.has(f"/{quote(str(index), safe=',*')}/_search", size=0, allow_no_indices="false")):
            if settings is not None or (shape is None and not suite.ratings.corpora_file):
                raise SearchError(f"{service.url} has no index {index}")
            if shape is None:
                note(f"The server has no index {index}, so the corpus is indexed with the default mappings.")
            index = _create(service, suite, scratch_name(suite, version), shape or {}, cleanup)
        yield OpenSearch(service, str(index), suite.ratings.id_field, options)


def _create(service: Service, suite: Suite, name: str, shape: dict[str, Any], cleanup: ExitStack) -> str:
    """Index the corpus under a scratch name. The corpus's index names and the shape's aliases may be in use."""
    documents = suite.documents
    setup_options: dict[str, Any] = {"repeatable": False, "timeout": SETUP_SECONDS}
    service.send("PUT", f"/{name}", json=_without_aliases_and_types(shape), **setup_options)
    cleanup.callback(remove, service, name, "DELETE", f"/{name}")
    records = (
        [{"index": {"_id": doc_id}}, {key: value for key, value in document.items() if key != "_id"}]
        if suite.ratings.id_field == "_id"
        else [{"index": {"_id": doc_id}}, {suite.ratings.id_field: doc_id} | document]
        for doc_id, document in documents.items()
    )
    for batch in batches(records):
        lines = {"content": "\n".join(batch) + "\n", "headers": {"Content-Type": "application/x-ndjson"}}
        for item in service.json("POST", f"/{name}/_bulk", **lines, **setup_options)["items"]:
            if error := item["index"].get("error"):
                raise SearchError(f"the document {item['index']['_id']} was refused: {error.get('reason')}")
    service.send("POST", f"/{name}/_refresh", **setup_options)
    return name


def _without_aliases_and_types(shape: dict[str, Any]) -> dict[str, Any]:
    """A shape less its aliases, and less the mapping type that Elasticsearch 6 had."""
    body = {key: value for key, value in shape.items() if key != "aliases"}
    mappings = body.get("mappings")
    if isinstance(mappings, dict) and len(mappings) == 1 and "properties" not in mappings:
        (typed,) = mappings.values()
        if isinstance(typed, dict) and "properties" in typed:
            body["mappings"] = {key: value for key, value in typed.items() if key != "_all"}
    return body
