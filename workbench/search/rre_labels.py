"""The rated documents of an RRE ratings file, as labels."""

from dataclasses import replace

from workbench.messages import InputError
from workbench.reading.content import Content
from workbench.reading.table import Table, record_table


def recognise(content: Content) -> bool:
    """Every JSON file is asked, so this does without `rre`, which imports pydantic."""
    document = content.document if isinstance(content.document, dict) else {}
    has_tree = any(isinstance(document.get(level), list) for level in ("topics", "query_groups", "queries"))
    return has_tree and "relevant_documents" in content.text


def read(content: Content) -> Table:
    """A row per rated document. In a flat file whose queries go by their text, that text may find a topic's id."""
    from workbench.search.rre import normalise_id, rated_queries

    queries = rated_queries(content.document, content.source)
    by_text = all(query.query_id == normalise_id(query.text) for query in queries)
    rows = [
        (number, {"query": q.text, "doc_id": doc, "grade": grade} | ({} if by_text else {"query_id": q.query_id}))
        for number, q in enumerate(queries, 1)
        for doc, grade in q.rated
    ]
    if not rows:
        raise InputError(f"{content.source}: no query has relevant_documents.")
    table = record_table(rows, content.source, "RRE ratings", "query")
    return replace(table, kind="labels", fixed=True)
