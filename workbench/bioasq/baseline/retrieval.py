"""One question's entry in a submission."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from typing import Any

from workbench.bioasq.baseline import documents, services
from workbench.bioasq.baseline.words import frequent_terms
from workbench.saving import StrPath
from workbench.search.engine import Engine, Query, SearchError
from workbench.search.engines.http import Service

# BioASQ takes at most 10 of each ranked kind, and 5 answers to a factoid question.
MOST, MOST_FACTOIDS = 10, 5


@dataclass(frozen=True)
class Sources:
    engine: Engine | None
    mesh: Service | None
    sparql: Service | None
    concept_url: str


@contextmanager
def open_sources(
    corpus: StrPath | None,
    given_snippets: bool,
    mesh: bool,
    timeout: float,
    *,
    eutils_url: str | None,
    mesh_url: str | None,
    sparql: str | None,
    concept_url: str | None,
) -> Iterator[Sources]:
    """The sources that these arguments of `wb.bioasq.run` ask for."""
    with ExitStack() as stack:

        def service(url: str | None) -> Service | None:
            return stack.enter_context(closing(Service(url, timeout=timeout, per_second=10))) if url else None

        engine: Any = documents.local_engine(corpus) if corpus else None
        if not (corpus or given_snippets):
            engine = services.PubMed(eutils_url or services.EUTILS, timeout=timeout)
            stack.callback(engine.service.close)
        lookup = service(mesh_url or (services.MESH if mesh else None))
        yield Sources(engine, lookup, service(sparql), concept_url or services.CONCEPT_URL)


def retrieve(sources: Sources, question: str) -> tuple[dict[str, Any], dict[str, str]]:
    """The ranked lists, and why any that was wanted is absent. One that failed is never an empty list."""
    ranked_lists: dict[str, Any] = {}
    failed: dict[str, str] = {}
    for kind in ("documents", "concepts", "triples"):
        try:
            if kind == "documents" and sources.engine:
                hits = sources.engine.search(Query(question), MOST).hits
                ranked_lists["documents"] = [documents.document_url(hit) for hit in hits]
                ranked_lists["snippets"] = documents.snippets(hits, question, MOST)
            elif kind == "concepts" and sources.mesh:
                ids = services.concepts(sources.mesh, question, MOST)
                ranked_lists["concepts"] = [sources.concept_url.replace("{}", concept_id) for concept_id in ids]
            elif kind == "triples" and sources.sparql:
                ranked_lists["triples"] = services.triples(sources.sparql, question, MOST)
        except SearchError as error:
            failed[kind] = str(error)
    return ranked_lists, failed


def extract_answers(kind: str, question: str, snippets: list[str]) -> dict[str, Any]:
    """Answers without a model. A yes/no question gets a fixed yes, and the ideal answer is the best snippet."""
    answer: dict[str, Any] = {"ideal_answer": " ".join(snippets[0].split()[:200]) if snippets else ""}
    if kind == "yesno":
        answer["exact_answer"] = "yes"
    elif kind in ("factoid", "list"):
        terms = frequent_terms(question, snippets, MOST_FACTOIDS if kind == "factoid" else MOST)
        answer["exact_answer"] = [[term] for term in terms]
    return answer
