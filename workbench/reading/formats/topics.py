"""TREC's topics: the classic `<top>` with tags that are never closed, the XML of later tracks, and `ID:TEXT` lines."""

import html
import re

from workbench.messages import InputError
from workbench.reading.content import Content
from workbench.reading.table import Table, rows_table

_TOPIC = re.compile(r"(?i)<(?:top|topic)(?=[\s>])")
# A tag and the text after it. A topic's number may be an attribute instead.
_FIELD = re.compile(
    r"""<([A-Za-z][\w-]*+)[^<>]*+>((?:[^<]|<(?![/A-Za-z]))*+)|^[^<>]*?\b(?:number|num|id)\s*+=\s*+["']([^"']*+)"""
)
_FIELD_PREFIX = re.compile(r"(?i)^(?:number|topic|description|narrative):\s*+")
_LINE = re.compile(r"\s*+([A-Za-z]*+[\d_.-]*\d):([^\t]++)\s*+")
_TAGS = {
    "query_id": "num number id qid identifier",
    "query": "title query desc description question",
    "description": "desc description question",
    "narrative": "narr narrative",
}


def recognise(content: Content) -> bool:
    matches = filter(None, map(_LINE.fullmatch, content.first_lines))
    # In a table whose ids hold a colon, the rows end in a number.
    topics = {match[1] for match in matches if not re.search(r"[,;|]\s*+[-\d.]++$", match[2])}
    return 2 * len(topics) > len(content.first_lines) or _is_tagged(content)


def _is_tagged(content: Content) -> bool:
    return content.opening.lstrip().startswith("<") and _TOPIC.search(content.opening) is not None


def read(content: Content) -> Table:
    if not _is_tagged(content):
        rows = content.match_lines(_LINE, "a topic as ID:TEXT")
        # The Million Query track of 2009 has ID:PRIORITY:TEXT.
        if len(rows) > 1 and all(re.match(r"[1-4]:\D", text) for _, _, text in rows):
            rows = [(line, topic, text[2:]) for line, topic, text in rows]
        return rows_table(content.source, "topics", ["query_id", "query"], rows, kind="texts", fixed=True)
    rows = []
    for number, body in enumerate(_TOPIC.split(re.sub(r"<!\[CDATA\[|]]>", "", content.text))[1:], 1):
        texts = {
            tag.lower() or "num": _FIELD_PREFIX.sub("", " ".join(html.unescape(text or attribute).split()))
            for tag, text, attribute in _FIELD.findall(body)
        }
        rows.append((number, *(next(filter(None, map(texts.get, tags.split())), None) for tags in _TAGS.values())))
        if not all(rows[-1][:3]):
            raise InputError(f"{content.source}, topic {number}: a topic needs a number, and a title or a query.")
    return rows_table(content.source, "TREC topics", list(_TAGS), rows, "topic", kind="texts", fixed=True)
