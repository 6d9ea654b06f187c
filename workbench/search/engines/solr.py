"""Solr over HTTP: an existing core or collection, or a collection made for the run."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from workbench.messages import InputError, note
from workbench.search.engine import Found, Query, SearchError, hit_of
from workbench.search.engines import templates
from workbench.search.engines.http import SETUP_SECONDS, RefusedError, SearchOptions, Service, batches, connect, remove
from workbench.search.rre import as_text
from workbench.search.suite import Suite, scratch_name

_QUERY_PARAMETERS = ("q", "fq", "bq", "q.alt")
_LOCAL_PARAMETERS = r"""\{!\s*(?:(\w+)(?=[\s}]))?((?:[^}'"]|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")*)"""


def request(query: Query, options: SearchOptions) -> dict[str, Any]:
    """The parameters of a search."""
    if query.template is None:
        query = Query(query.text, {"$query": query.text}, '{"q": "$query"}')
    template = templates.parse(query)
    if any(isinstance(value, dict) for key, value in template.items() if not key.startswith("json")):
        raise InputError(f"{query.source}: Solr takes flat parameters. A nested template is for --engine opensearch.")

    def escape(value: str, path: tuple[str, ...], before: str, after: str) -> str:
        if options.query_syntax or path[0] not in _QUERY_PARAMETERS:
            return value
        parser = template.get("defType", "lucene") if path[0] == "q" else "lucene"
        if local := re.match(_LOCAL_PARAMETERS, before):
            parser = local[1] or next(iter(re.findall(r"\btype=(\w+)", local[2])), "lucene")
            rest = before[local.end() :]
            if not rest.startswith("}"):
                if parser == "lucene" and re.search(r"\bv=$", local[2]):
                    value = templates.lucene(value, rest[1:])
                return templates.quoted(value, rest[0]) if rest else f"'{templates.quoted(value, chr(39))}'"
            before = rest[1:]
        elif path[0] != "q" and not before and not after:
            return value
        # The other parsers are meant for end users' queries, and take them as typed.
        if parser != "lucene" and not (parser == "edismax" and (before or after)):
            return value
        return templates.lucene(value, before)

    filled = templates.fill(template, query, escape)
    parameters = {k: list(map(as_text, v)) if isinstance(v, list) else as_text(v) for k, v in filled.items()}
    if any("${" in as_text(value) for value in query.placeholders.values()):
        parameters["expandMacros"] = "false"
    return parameters


@dataclass(frozen=True)
class Solr:
    service: Service
    index: str
    id_field: str
    options: SearchOptions

    def search(self, query: Query, depth: int) -> Found:
        parameters = request(query, self.options)
        handler = as_text(parameters.pop("qt", "/select"))
        if not re.fullmatch(r"/?[\w-]+", handler) or handler.strip("/") in ("update", "config", "schema", "stream"):
            raise SearchError(f"qt={handler} is not a search handler")
        field_list = parameters.get("fl", "*")
        fields = ",".join([*(field_list if isinstance(field_list, list) else [field_list]), self.id_field, "score"])
        parameters |= {"rows": depth, "fl": fields, "wt": "json", "omitHeader": "false"}
        reply = self.service.json("POST", f"/{quote(self.index, safe='')}/{handler.strip('/')}", data=parameters)
        if not isinstance(reply, dict) or "response" not in reply:
            raise SearchError("Solr's reply has no list of documents. With grouping, set group.main")
        if reply.get("responseHeader", {}).get("partialResults"):
            raise SearchError("Solr gave only partial results")
        hits = [hit_of(d, d.get(self.id_field), self.id_field, d.get("score")) for d in reply["response"]["docs"]]
        return Found(hits, reply["response"].get("numFound"))


@contextmanager
def open_version(suite: Suite, version: str, options: SearchOptions) -> Iterator[Solr]:
    settings = suite.settings(version, "solr-settings.json")
    config = None if settings is not None else suite.file(version, "solrconfig.xml")
    if settings is None and config is None:
        suite.refuse_other_engines_config(version, "solrconfig.xml or solr-settings.json")
    with connect("SOLR", options, (settings or {}).get("baseUrls"), "/solr") as service, ExitStack() as cleanup:
        index = None if config else (settings or {}).get("collectionName") or suite.ratings.index
        if not (index and service.has(f"/{quote(str(index), safe='')}/select", q="*:*", rows=0)):
            if settings is not None or not (config or suite.ratings.corpora_file):
                raise SearchError(f"{service.url} has no core or collection {index}")
            if not config:
                note(f"Solr has no collection {index}, so the corpus is indexed with the default configuration.")
            index = _create(service, suite, scratch_name(suite, version), config, cleanup)
        yield Solr(service, str(index), suite.ratings.id_field, options)


def _create(service: Service, suite: Suite, name: str, config: Path | None, cleanup: ExitStack) -> str:
    """Make and fill a collection. Each part is registered for cleanup only once the server confirms creating it."""
    documents = suite.documents
    id_field = suite.ratings.id_field

    def post(path: str, parameters: dict[str, Any], **options: Any) -> None:
        service.send("POST", path, params=parameters, repeatable=False, timeout=SETUP_SECONDS, **options)

    def create(path: str, parameters: dict[str, Any], **options: Any) -> None:
        post(path, {"action": "CREATE", "name": name} | parameters, **options)
        what = f"the {'configset' if path.endswith('configs') else 'collection'} {name}"
        cleanup.callback(remove, service, what, "POST", path, params={"action": "DELETE", "name": name})

    def create_configset() -> dict[str, str]:
        if config:
            binary = {"Content-Type": "application/octet-stream"}
            create("/admin/configs", {"action": "UPLOAD"}, content=_zip_folder(config.parent), headers=binary)
        else:
            try:
                create("/admin/configs", {"baseConfigSet": "_default"})
            except RefusedError as error:
                if error.status != 401:
                    raise
                # Solr 9 lets only a known user copy `_default`. For a collection that names no configset it makes
                # that copy itself, and deletes it with the collection.
                return {}
        return {"collection.configName": name}

    try:
        create("/admin/collections", {"numShards": 1} | create_configset())
    except RefusedError as error:
        if error.status == 401:
            raise SearchError(f"{error}. Set SOLR_USER and SOLR_PASSWORD") from None
        if error.status != 400:
            raise
        advice = "If Solr is not in SolrCloud mode, start it so, or name an existing core in solr-settings.json"
        raise SearchError(f"{error}. {advice}") from None
    if not config:
        post(f"/{name}/schema", {}, json={"add-copy-field": {"source": "*", "dest": "_text_"}})
    for batch in batches([document | {id_field: doc_id}] for doc_id, document in documents.items()):
        post(f"/{name}/update", {}, content=f"[{','.join(batch)}]", headers={"Content-Type": "application/json"})
    post(f"/{name}/update", {"commit": "true"}, json=[])
    return name


def _zip_folder(folder: Path) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in sorted(folder.rglob("*")):
            if path.is_file() and not any(part.startswith(".") for part in path.relative_to(folder).parts):
                archive.write(path, path.relative_to(folder))
    return packed.getvalue()
