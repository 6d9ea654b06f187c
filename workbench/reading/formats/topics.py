"""TREC's topics: the classic `<top>` with tags that are never closed, the XML of later tracks, and `ID:TEXT` lines."""

import html
import re
from typing import Any

from workbench.messages import InputError
from workbench.reading.content import Content
from workbench.reading.table import Table, rows_table

_TOPIC = re.compile(r"(?i)<(?:top|topic)(?=[\s>])([^<>]*+)>")
_NUMBER = re.compile(r"""(?i)\b(?:number|num|id)\s*+=\s*+["']([^"']*+)""")
_TAG = re.compile(r"<(/?[A-Za-z][\w-]*+)[^<>]*+>")
_LEAD = re.compile(r"(?i)(?:number|topic|description|narrative):\s*+")
_LINE = re.compile(r"\s*+([A-Za-z]*+[\d_.-]*\d):([^\t]++)\s*+")
_TAGS = {
    "query_id": ("num", "number", "id", "qid", "identifier"),
    "query": ("title", "query"),
    "description": ("desc", "description", "question"),
    "narrative": ("narr", "narrative"),
}


def recognise(content: Content) -> bool:
    found = list(filter(None, map(_LINE.fullmatch, content.first_lines)))
    # In a table whose ids hold a colon, the rows end in a number.
    texts = [match for match in found if not re.search(r"[,;|]\s*+[-\d.]++$", match[2])]
    is_listed = 2 * len(texts) > len(content.first_lines) and len({match[1] for match in found}) == len(found)
    return is_listed or _is_tagged(content)


def _is_tagged(content: Content) -> bool:
    return content.opening.lstrip().startswith("<") and _TOPIC.search(content.opening) is not None


def read(content: Content) -> Table:
    rows = _tagged_rows(content) if _is_tagged(content) else content.match_lines(_LINE, "a topic as ID:TEXT")
    # The Million Query track of 2009 has ID:PRIORITY:TEXT.
    if len(rows) > 1 and all(re.match(r"[1-4]:\D", row[2]) for row in rows):
        rows = [(number, topic, text[2:]) for number, topic, text, *_ in rows]
    return rows_table(content.source, "TREC topics", list(_TAGS)[: len(rows[0]) - 1], rows, kind="texts", fixed=True)


def _tagged_rows(content: Content) -> list[tuple[Any, ...]]:
    before, *parts = _TOPIC.split(content.text.replace("<![CDATA[", "").replace("]]>", ""))
    rows, line = [], before.count("\n") + 1
    for attributes, body in zip(parts[::2], parts[1::2], strict=True):
        _, *tagged = _TAG.split(body)
        texts = {tag.lower(): _text(text) for tag, text in zip(tagged[::2], tagged[1::2], strict=True)}
        if number := _NUMBER.search(attributes):
            texts["num"] = number[1]
        topic, query, description, narrative = (
            next(filter(None, map(texts.get, tags)), None) for tags in _TAGS.values()
        )
        if not (topic and (query or description)):
            raise InputError(f"{content.source}, line {line}: a topic needs a number, and a title or a query.")
        rows.append((line, topic, query or description, description, narrative))
        line += attributes.count("\n") + body.count("\n")
    return rows


def _text(given: str) -> str:
    text = " ".join(html.unescape(given).split())
    return text[lead.end() :] if (lead := _LEAD.match(text)) else text
