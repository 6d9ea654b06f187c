"""A local corpus as an engine, and the snippets of any engine's hits."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from workbench.bioasq.baseline.words import ENGLISH, best_matches
from workbench.bioasq.documents import recognise
from workbench.bioasq.questions import read_questions
from workbench.messages import InputError
from workbench.reading.content import Content
from workbench.reading.files import read_bytes
from workbench.reading.formats import is_binary
from workbench.saving import StrPath
from workbench.search.corpus import Document, read_corpus
from workbench.search.engine import Hit
from workbench.search.engines.embedded import Tantivy, Version

_PUBMED = "http://www.ncbi.nlm.nih.gov/pubmed/"
_ID_FIELDS = ("pmid", "id", "_id", "doc_id", "document")
_SECTIONS = {"title": "title", "abstract": "abstract", "abstractText": "abstract", "text": "abstract"}
_SPAN = ("beginSection", "endSection", "offsetInBeginSection", "offsetInEndSection", "text")
_SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s+[A-Z0-9(])|(?<=\S)(?=\s*+\Z))", re.S)


def local_engine(path: StrPath) -> Tantivy:
    """An index of articles, or of the snippets in a BioASQ file, joined by document."""
    content = Content(Path(path), read_bytes(path))
    if not is_binary(content) and recognise(content):
        documents = _snippet_documents(path)
        fields = ["snippets.text"]
    else:
        documents = read_corpus(path, *_ID_FIELDS, fields=list(_SECTIONS))
        fields = [name for name in _SECTIONS if any(document.get(name) for document in documents.values())]
    if not (documents and fields):
        raise InputError(f"{path}: has no titles, abstracts or snippets to search.")
    return Tantivy(documents, Version(dict.fromkeys(fields, ENGLISH), source=str(path)))


def _snippet_documents(path: StrPath) -> dict[str, Document]:
    """Which question a snippet was given for is not kept."""
    documents: dict[str, Document] = {}
    for excerpt in dict.fromkeys(snippet for question in read_questions(path) for snippet in question.snippets):
        sections = (
            f"sections.{name}" if name.isdecimal() else name for name in (excerpt.begin_section, excerpt.end_section)
        )
        span = dict(zip(_SPAN, (*sections, excerpt.begin, excerpt.end, excerpt.text), strict=True))
        documents.setdefault(excerpt.document, {"snippets": []})["snippets"].append(span)
    return dict(sorted(documents.items()))


def document_url(hit: Hit) -> str:
    return hit.doc_id if "://" in hit.doc_id else _PUBMED + hit.doc_id


def snippets(hits: Sequence[Hit], question: str, most: int) -> list[dict[str, Any]]:
    """The sentences of the hits that match the question best."""
    spans = [{"document": document_url(hit)} | span for hit in hits for span in _spans(hit)]
    return [spans[i] for i in best_matches([span["text"] for span in spans], question, most)]


def _spans(hit: Hit) -> Iterator[dict[str, Any]]:
    yield from hit.fields.get("snippets", [])
    done = set()
    for field, section in _SECTIONS.items():
        if isinstance(text := hit.fields.get(field), str) and text and section not in done:
            done.add(section)
            for sentence in _SENTENCE.finditer(text):
                yield dict(zip(_SPAN, (section, section, sentence.start(), sentence.end(), sentence[0]), strict=True))
