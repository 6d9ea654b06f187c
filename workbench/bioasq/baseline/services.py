"""The online services: PubMed through NCBI's E-utilities, concepts from MeSH, and triples from a SPARQL endpoint."""

import json
import os
import re
import time
from xml.etree import ElementTree

from workbench.bioasq.baseline.words import best_matches, keywords, phrases
from workbench.search.engine import Found, Hit, Query, SearchError
from workbench.search.engines import http
from workbench.search.engines.http import Service

EUTILS = "https://eutils.ncbi.nlm.nih.gov/entrez/eutils"
# NCBI allows 3 requests a second, or 10 with a key. The margin allows for requests that bunch up in transit.
_PER_SECOND, _PER_SECOND_WITH_KEY = 2.7, 9.0


class PubMed:
    """A hit's fields are its `title` and `abstract`."""

    def __init__(self, url: str = EUTILS, *, timeout: float = 30.0) -> None:
        key, email = (os.environ.get(name, "").strip() for name in ("NCBI_API_KEY", "NCBI_EMAIL"))
        pace = _PER_SECOND_WITH_KEY if key else _PER_SECOND
        self.service = http.Service(url, timeout=timeout, per_second=pace, secrets=(key,), passing=(500, *http.BUSY))
        common = {"db": "pubmed", "tool": "judgment-workbench", "api_key": key, "email": email}
        self._common = {name: value for name, value in common.items() if value}

    def search(self, query: Query, depth: int) -> Found:
        """Articles with all of the keywords; if those are too few, then articles with any."""
        words = [word.lower() for word in keywords(query.text)]
        ids = self._ids(" AND ".join(words), depth) if words else []
        if len(ids) < depth and len(words) > 1:
            ids = list(dict.fromkeys([*ids, *self._ids(" OR ".join(words), depth)]))[:depth]
        articles = self._articles(ids) if ids else {}
        fields = [articles.get(pmid, {}) for pmid in ids]
        return Found(
            [Hit(pmid, "\n".join(article.values()), None, article) for pmid, article in zip(ids, fields, strict=True)]
        )

    def _ids(self, term: str, depth: int) -> list[str]:
        parameters = {"term": term, "retmax": depth, "sort": "relevance", "retmode": "json"}
        for attempt in range(1, http.TRIES + 1):
            reply = self.service.json("POST", "/esearch.fcgi", data=self._common | parameters)
            result = reply.get("esearchresult", reply) if isinstance(reply, dict) else {}
            # This transient error comes with HTTP 200, and only its message tells it from a bad query.
            if attempt == http.TRIES or "Search Backend failed" not in str(result.get("ERROR")):
                break
            time.sleep(http.FIRST_BACKOFF * 2**attempt)
        if "idlist" not in result or "ERROR" in result:
            why = self.service.clean(str(result.get("ERROR") or result.get("error") or "no list of ids"))
            raise SearchError(f"PubMed's search failed: {why}")
        return [str(pmid) for pmid in result["idlist"]]

    def _articles(self, ids: list[str]) -> dict[str, dict[str, str]]:
        reply = self.service.send("POST", "/efetch.fcgi", data=self._common | {"id": ",".join(ids), "retmode": "xml"})
        try:
            root = ElementTree.fromstring(reply.content)
        except ElementTree.ParseError as error:
            raise SearchError(f"PubMed's articles are not valid XML ({error})") from None
        if root.tag != "PubmedArticleSet":
            raise SearchError(f"PubMed sent no articles: {self.service.clean(_text(root))}")
        articles = {}
        for article in root:
            parts = [(part.get("Label"), _text(part)) for part in article.iterfind(".//Abstract/AbstractText")]
            articles[article.findtext("*/PMID", "")] = {
                "title": _text(article.find(".//ArticleTitle")),
                # BioASQ counts offsets in an abstract that has its labels.
                "abstract": " ".join(f"{label}: {text}" if label else text for label, text in parts),
            }
        return articles


def _text(element: ElementTree.Element | None) -> str:
    return "" if element is None else "".join(element.itertext())


MESH = "https://id.nlm.nih.gov/mesh"
CONCEPT_URL = "http://www.nlm.nih.gov/cgi/mesh/2012/MB_cgi?field=uid&exact=Find+Exact+Term&term={}"
_CANDIDATES = 500


def concepts(mesh: Service, question: str, most: int) -> list[str]:
    """The ids of the descriptors that a phrase of the question names. A part of a phrase that did is passed over."""
    descriptor_ids: list[str] = []
    matched: list[str] = []
    for phrase in dict.fromkeys(phrase.lower() for phrase in phrases(question)):
        if len(descriptor_ids) >= most or any(f" {phrase} " in longer for longer in matched):
            continue
        reply = mesh.json("GET", "/lookup/descriptor", params={"label": phrase, "match": "exact", "limit": most})
        try:
            ids = [descriptor["resource"].rpartition("/")[2] for descriptor in reply]
        except (TypeError, LookupError, AttributeError):
            raise SearchError("MeSH's reply is not a list of descriptors") from None
        descriptor_ids += ids
        matched += [f" {phrase} "] if ids else []
    return list(dict.fromkeys(descriptor_ids))[:most]


def triples(endpoint: Service, question: str, most: int) -> list[dict[str, str]]:
    """Statements about the things that a phrase of the question names, ranked by the words that they share with it.

    Whole labels are asked for, since an endpoint finds those in its index and must scan for anything less.
    """
    spellings = dict.fromkeys(s for p in phrases(question) for s in (p, p.lower(), p.capitalize(), p.title()))
    if not spellings:
        return []
    labels = " ".join(json.dumps(s, ensure_ascii=False) + language for s in spellings for language in ("", "@en"))
    query = (
        f"SELECT DISTINCT ?label ?s ?p ?o WHERE {{ VALUES ?label {{ {labels} }} ?s ?named ?label . ?s ?p ?o . "
        f"FILTER(!isBlank(?s) && !isBlank(?o)) }} LIMIT {_CANDIDATES}"
    )
    reply = endpoint.json("POST", data={"query": query}, headers={"Accept": "application/sparql-results+json"})
    texts: dict[tuple[str, ...], str] = {}
    try:
        for row in reply["results"]["bindings"]:
            triple = tuple(row[name]["value"] for name in "spo")
            words = " ".join(map(_words, triple[1:]))
            texts[triple] = f"{texts.get(triple, words)} {row['label']['value']}"
    except (TypeError, LookupError):
        raise SearchError("the SPARQL endpoint's reply is not a table of results") from None
    candidates = list(texts)
    return [dict(zip("spo", candidates[i], strict=True)) for i in best_matches(list(texts.values()), question, most)]


def _words(term: str) -> str:
    """
    >>> _words("http://example.org/terms#treatedBy")
    'treated By'
    """
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"^https?://.*[/#]", "", term))
