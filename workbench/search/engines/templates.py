"""Filling a query template. The JSON is parsed first, so no value can change its shape."""

import json
import re
from collections.abc import Callable
from typing import Any

from workbench.messages import InputError
from workbench.reading.documents import json_values
from workbench.search.engine import Query
from workbench.search.rre import as_text

# An escaping function takes a value, the path of keys to the string that it goes into, and that string's text before
# and after it.
Escape = Callable[[str, tuple[str, ...], str, str], str]

_STRING = r'"(?:[^"\\]|\\.)*"'
_LIKE_A_PLACEHOLDER = r"\$[A-Za-z_]\w*"
_UNQUOTED_MARK = "\0"


def as_it_is(value: str, path: tuple[str, ...], before: str, after: str) -> str:
    return value


def parse(query: Query) -> dict[str, Any]:
    """The template's object, with its placeholders still in it."""

    def quote_placeholder(match: re.Match[str]) -> str:
        return match[0] if match[0].startswith('"') else json.dumps(_UNQUOTED_MARK + match[0])

    marked = re.sub(f"{_STRING}|{pattern(query)}", quote_placeholder, query.template or "")
    values = [value for value, _ in json_values(marked, query.source, typed=True)]
    if len(values) != 1 or not isinstance(values[0], dict):
        raise InputError(f"{query.source}: a template is one JSON object.")
    return values[0]


def pattern(query: Query) -> str:
    """What matches a placeholder: one that has a value, or a word that looks like one."""
    names = sorted(query.placeholders, key=len, reverse=True)
    known = [re.escape(name) + (r"(?!\w)" if name[-1].isalnum() else "") for name in names]
    return "|".join([*known, _LIKE_A_PLACEHOLDER])


def fill(node: Any, query: Query, escape: Escape = as_it_is, path: tuple[str, ...] = ()) -> Any:
    """Put the values in, in one pass: a value that holds a placeholder's name stays as it is."""
    if isinstance(node, dict):
        return {as_text(fill(key, query)): fill(value, query, escape, (*path, key)) for key, value in node.items()}
    if isinstance(node, list):
        return [fill(value, query, escape, path) for value in node]
    if not isinstance(node, str):
        return node
    text = node.removeprefix(_UNQUOTED_MARK)

    def substitute(match: re.Match[str]) -> str:
        before = text[: match.start()]
        after = text[match.end() :]
        if match[0] in query.placeholders:
            return escape(as_text(query.placeholders[match[0]]), path, before, after)
        # Solr has references of its own to other parameters, as in {!dismax v=$words} or mul($weight,2).
        is_reference = re.search(r"\{![^}]*=$", before) or f'"{match[0][1:]}"' in (query.template or "")
        if is_reference and path[:1] != ("query",) and re.search(r"[({]", before):
            return match[0]
        raise InputError(f"{query.source}: the query {query.text!r} gives no value for {match[0]}.")

    if node.startswith(_UNQUOTED_MARK) and text in query.placeholders:
        # Outside quotes, a placeholder stands for a JSON value such as 4 or ["a", "b"].
        try:
            return json.loads(as_text(query.placeholders[text]), parse_constant=str)
        except (ValueError, RecursionError):
            pass
    return re.sub(pattern(query), substitute, text)


def lucene(value: str, before: str, remove: str = "") -> str:
    r"""A value as plain words in Lucene's query syntax, after the text `before`.

    `remove` has the operators that the server lets nobody escape. Outside quotes, a space takes their place.

    >>> print(lucene('AC/DC 12" OR', "name:"), lucene('a "b": c', 'name:"'), lucene("-4", "size:["), sep="\n")
    AC\/DC 12\" \OR
    a \"b\": c
    -4
    """
    before = re.sub(r"\\.", "", before)
    if before.count('"') % 2:
        return quoted(value, '"')
    if re.search(r":\s*[\[{][^\]}]*$", before):
        return f'"{quoted(value, chr(34))}"' if re.search(r'[\s"\\\]}]', value) else value
    value = value.translate(dict.fromkeys(map(ord, remove), " "))
    return re.sub(r'[-+=&|<>!(){}\[\]^"~*?:\\/]|(?<!\S)(?:AND|OR|NOT)(?!\S)', r"\\\g<0>", value)


def quoted(value: str, quote: str) -> str:
    return value.replace("\\", "\\\\").replace(quote, f"\\{quote}")
