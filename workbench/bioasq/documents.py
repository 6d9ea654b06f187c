"""The documents of a BioASQ file, as labels or as a run."""

from workbench.messages import InputError
from workbench.reading.content import Content
from workbench.reading.table import Table, rows_table


def recognise(content: Content) -> bool:
    return isinstance(content.document, dict) and isinstance(content.document.get("questions"), list)


def read(content: Content) -> Table:
    """The documents, by PubMed id. Each has grade 1 and its rank, so they read as labels or as a run."""
    from workbench.bioasq.questions import document_id, parse_questions

    rows = [
        (number, question.id, question.body, doc, "1", str(rank))
        for number, question in enumerate(parse_questions(content.document, content.source), 1)
        for rank, doc in enumerate(dict.fromkeys(map(document_id, question.documents)), 1)
    ]
    if not rows:
        raise InputError(f"{content.source}: no question has documents.")
    # A gold file and a submission have the same fields, but only a submission says who sent it.
    kind = "runs" if content.document.keys() & {"system", "username"} else None
    header = ["query_id", "query", "doc_id", "grade", "rank"]
    return rows_table(content.source, "BioASQ", header, rows, "question", kind=kind, fixed=True)
