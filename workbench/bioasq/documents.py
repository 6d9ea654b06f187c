"""The documents of a BioASQ file, as labels or as a run."""

import re
from dataclasses import replace
from pathlib import Path

from workbench.messages import InputError
from workbench.reading.content import Content
from workbench.reading.table import Kind, Table, rows_table

_GOLD = "(gold|golden|qrels|training)"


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
    table = rows_table(content.source, "BioASQ", ["query_id", "query", "doc_id", "grade", "rank"], rows, "question")
    if content.document.keys() & {"system", "username"}:
        return replace(table, kind="runs", fixed=True)  # Only a submission says who sent it.
    return replace(table, guess=_guess(content.path), fixed=True)


def _guess(path: Path) -> tuple[Kind | None, str]:
    """A gold file and a submission have the same fields."""
    folder, name = path.parent.name.lower(), path.name.lower().partition(".")[0]
    if re.fullmatch("runs?|submissions?", folder):
        return "runs", f"it lies in {folder}/"
    if re.fullmatch(rf"(.*[\W_])?{_GOLD}(_?\d+b?)?", name) and not re.search("run|submi|system|pred|baseline", name):
        return "labels", "its name is that of a gold file"
    if re.fullmatch(_GOLD, folder) or re.search(_GOLD, name):
        return None, "A BioASQ gold file and a submission have the same fields."
    return "runs", "its name is not that of a gold file"
