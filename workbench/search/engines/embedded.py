"""tantivy, in memory. Queries are built from analysed words, so no text is ever read as syntax."""
# ruff: noqa: RUF012 (pydantic copies a default)

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic
import tantivy
from tantivy import Filter, Occur, Tokenizer

from workbench.messages import InputError, choose, listing, printable
from workbench.reading.columns import match_spelling
from workbench.reading.documents import read_toml
from workbench.reading.validation import Section, Whole, must_be, validate
from workbench.search.corpus import Document
from workbench.search.engine import Found, Query, hit_of, leaves
from workbench.search.engines.http import SearchOptions
from workbench.search.engines.plain_queries import Plain, plain_query
from workbench.search.rre import as_text
from workbench.search.suite import Suite

FORMAT = 1
TokenizerName = Literal["simple", "whitespace", "raw", "ngram"]
Operator = Annotated[Literal["or", "and"], pydantic.BeforeValidator(lambda name: str(name).lower())]


class Field(Section):
    boost: Annotated[float, pydantic.Field(ge=0, lt=1e30), must_be("a number, 0 or more")] = 1.0
    tokenizer: Annotated[TokenizerName, must_be("one of simple, whitespace, raw, ngram")] = "simple"
    ngram: Annotated[Whole, pydantic.Field(ge=1, le=20), must_be("a whole number from 1 to 20")] = 3
    lowercase: bool = True
    ascii_fold: bool = False
    stopwords: Annotated[str | list[str] | None, must_be("a language or a list")] = None
    stemmer: str | None = None


class _IndexSettings(Section):
    fields: dict[str, Field] = {}
    operator: Annotated[Operator, must_be('"or" or "and"')] = "or"


@dataclass(frozen=True)
class Version:
    """With no `fields`, every text field of the corpus is searched."""

    fields: dict[str, Field] = field(default_factory=dict)
    operator: str = "or"
    source: str = "the default version"


def read_version(path: Path) -> Version:
    table = read_toml(path)
    if (file_format := table.pop("format", FORMAT)) != FORMAT:
        raise InputError(f"{path}: This is format {file_format!r}, and this release reads format {FORMAT}.")
    settings = validate(_IndexSettings, table, str(path))
    return Version(settings.fields, settings.operator, str(path))


def request(query: Query, options: SearchOptions) -> Plain:
    if options.url or options.query_syntax:
        raise InputError("tantivy has no URL and no query syntax. Name --engine solr or --engine opensearch too.")
    return plain_query(query)


@contextmanager
def open_version(suite: Suite, version: str, options: SearchOptions) -> Iterator["Tantivy"]:
    if not (path := suite.file(version, "tantivy.toml")):
        suite.refuse_other_engines_config(version, "tantivy.toml")
    yield Tantivy(suite.documents, read_version(path) if path else Version(), suite.ratings.id_field)


class Tantivy:
    """BM25 over a version's fields. Documents with equal scores keep the corpus's order."""

    def __init__(self, documents: Mapping[str, Document], version: Version, id_field: str = "id") -> None:
        self._documents = list(documents.items())
        self._id_field = id_field
        self._operator = version.operator
        seen = {(name, isinstance(value, str)) for doc in documents.values() for name, value in leaves(doc)}
        self._names = sorted({name for name, _ in seen})
        named = {match_spelling(name, self._names): spec for name, spec in version.fields.items()}
        self._fields = named or {n: Field() for n, is_text in sorted(seen) if is_text and n != id_field}
        if absent := [name for name in self._fields if name not in self._names]:
            raise InputError(f"{version.source}: no document has {absent[0]}. The fields are {listing(self._names)}.")
        if not self._fields:
            raise InputError("The corpus has no text to search.")
        # tantivy restricts the names of fields, so each gets a generated one.
        self._slots = {name: f"field{number}" for number, name in enumerate(self._fields)}
        self._analysers = {name: _analyser(spec, version.source) for name, spec in self._fields.items()}
        builder = tantivy.SchemaBuilder()
        builder.add_unsigned_field("row", stored=True)
        builder.add_text_field("values", tokenizer_name="raw", index_option="basic")
        for slot in self._slots.values():
            builder.add_text_field(slot, tokenizer_name=slot, index_option="freq")
        self._schema = builder.build()
        index = tantivy.Index(self._schema)
        for name, slot in self._slots.items():
            index.register_tokenizer(slot, self._analysers[name])
        writer = index.writer(heap_size=1_000_000_000, num_threads=1)
        for row, document in enumerate(documents.values()):
            entry = tantivy.Document()
            entry.add_unsigned("row", row)
            for name, value in leaves(document):
                entry.add_text("values", _value_term(name, value))
                if name in self._slots:
                    entry.add_text(self._slots[name], as_text(value))
            writer.add_document(entry)
        writer.commit()
        writer.wait_merging_threads()
        index.reload()
        self._searcher = index.searcher()

    def search(self, query: Query, depth: int) -> Found:
        plain = plain_query(query)
        try:
            clauses = [(Occur.Must, self._matching(plain))]
            for name, value in plain.filters:
                field = choose(match_spelling(name, self._names), self._names, "field")
                term = self._term("values", _value_term(field, value), "basic")
                clauses.append((Occur.Must, tantivy.Query.const_score_query(term, 0.0)))
        except InputError as error:
            raise InputError(f"{query.source}: {error}") from None
        result: Any = self._searcher.search(tantivy.Query.boolean_query(clauses), min(depth, len(self._documents)))
        hits = []
        for score, address in result.hits:
            doc_id, document = self._documents[self._searcher.doc(address)["row"][0]]
            hits.append(hit_of(document, doc_id, self._id_field, score))
        return Found(hits, result.count)

    def _matching(self, plain: Plain) -> tantivy.Query:
        boosts = {
            choose(match_spelling(n, self._names), self._fields, "searched field"): b for n, b in plain.boosts.items()
        }
        boosts = boosts or dict.fromkeys(self._fields, 1.0)
        occur = Occur.Must if (plain.operator or self._operator) == "and" else Occur.Should

        def in_fields(text: str) -> list[tantivy.Query]:
            field_queries = []
            for name, boost in boosts.items():
                if terms := [self._term(self._slots[name], word) for word in self._analysers[name].analyze(text)]:
                    matching = tantivy.Query.boolean_query([(occur, term) for term in terms])
                    field_queries.append(tantivy.Query.boost_query(matching, boost * self._fields[name].boost))
            return field_queries

        if plain.best_field:
            return tantivy.Query.disjunction_max_query(in_fields(plain.words))
        # With `and`, each word may be in a field of its own.
        parts = [in_fields(text) for text in (plain.words.split() if occur == Occur.Must else [plain.words])]
        return tantivy.Query.boolean_query(
            [
                (occur, tantivy.Query.boolean_query([(Occur.Should, clause) for clause in part]))
                for part in parts
                if part
            ]
        )

    def _term(self, slot: str, word: str, option: str = "freq") -> tantivy.Query:
        return tantivy.Query.term_query(self._schema, slot, word, index_option=option)


def _value_term(name: str, value: Any) -> str:
    """A field's whole value as one short term, for filters."""
    text = as_text(value).removesuffix(".0") if isinstance(value, float) else as_text(value)
    return hashlib.blake2b(printable(f"{name}\0{text}").encode(), digest_size=12).hexdigest()


def _analyser(spec: Field, source: str) -> tantivy.TextAnalyzer:
    is_ngram = spec.tokenizer == "ngram"
    builder = tantivy.TextAnalyzerBuilder(
        Tokenizer.ngram(spec.ngram, spec.ngram) if is_ngram else getattr(Tokenizer, spec.tokenizer)()
    )
    try:
        if spec.lowercase:
            builder = builder.filter(Filter.lowercase())
        if isinstance(spec.stopwords, str):
            builder = builder.filter(Filter.stopword(spec.stopwords))
        elif spec.stopwords:
            builder = builder.filter(Filter.custom_stopword(spec.stopwords))
        if spec.stemmer:
            builder = builder.filter(Filter.stemmer(spec.stemmer))
        if spec.ascii_fold:
            builder = builder.filter(Filter.ascii_fold())
    except ValueError as error:
        raise InputError(f"{source}: {error}.") from None
    return builder.build()
