"""Two more formats with a judgment a line.

RankLib and LETOR have `GRADE qid:ID FEATURE:VALUE... # DOCUMENT QUERY`, below `# qid:ID: QUERY`. TREC's prels have
the topic, the document, the grade, the sampling method, and the document's chance of being sampled.
"""

import re

from workbench.reading.content import Content, first_lines
from workbench.reading.table import Table, rows_table

_QUERY = r"#\s*+qid:\s*+([^\s:]++):(.*?)(?:\*\d++)?"
_RANKLIB = re.compile(rf"(-?[\d.]++)\s++qid:([^\s#]++)[^#]*+#\s*+(docid\s*+=\s*+)?(\S++)(.*)|{_QUERY}|#.*")
_PROBABILITY = r"(1(?:\.0*+)?|0?\.\d++|\d(?:\.\d++)?[eE]-\d++)"
# Some years have the last two fields the other way round.
_PRELS = re.compile(rf"\s*+(\S++)\s++(\S++)\s++(-?\d)\s++(?:\d\s++{_PROBABILITY}|{_PROBABILITY}\s++\d)\s*+")


def recognise(content: Content) -> bool:
    lines = first_lines(content.opening, 20, "#")
    return _is_prels(content) or any(re.match(r"\s*+-?[\d.]++\s++qid:\S", line) for line in lines)


def _is_prels(content: Content) -> bool:
    return 2 * sum(map(bool, map(_PRELS.fullmatch, content.first_lines))) > len(content.first_lines)


def read(content: Content) -> Table:
    if _is_prels(content):
        matches = content.match_lines(_PRELS, "the fields of TREC prels (topic, document, grade, method, probability)")
        name = "TREC prels"
        extra_columns = ["picked", "probability"]
        rows = [(*row[:4], "drawn", row[4] or row[5]) for row in matches]
    else:
        matches = content.match_lines(_RANKLIB, "a row such as '2 qid:1 # DOCUMENT'")
        name = "RankLib judgments"
        extra_columns = ["query"]
        queries = dict(row[-2:] for row in matches)
        rows = [
            (line, topic, doc, grade, queries.get(topic) or (None if is_letor else rest))
            for line, grade, topic, is_letor, doc, rest, *_ in matches
            if grade
        ]
    return rows_table(
        content.source, name, ["query_id", "doc_id", "grade", *extra_columns], rows, kind="labels", fixed=True
    )
