"""Which columns of a table hold grades, and which rows hold none. Where that can be read in two ways, we ask."""

import re
from collections import Counter
from collections.abc import Sequence

import polars as pl

from workbench.messages import InputError, listing, note
from workbench.reading.asking import ask, how_to_set
from workbench.reading.columns import KNOWN, as_list, last_part, usual_names, words_of
from workbench.reading.grades import could_be_grades
from workbench.reading.table import Table

_GRADE_NAMES = usual_names("grade")
_NO_GRADES = KNOWN - usual_names("grade", "answer", "winner")
_GRADE_WORDS = _GRADE_NAMES | {"relevant", "verdict"}
_KNOWN_GRADE_WORDS = {"gold", "human", "expert", "truth"}
# A name that ends in one of these says something about a grade or a row, and is no grade itself.
_ABOUT = re.compile(
    r"count|time|timestamp|date|year|length|len|words|tokens|usage|cost|seconds|ms|duration|latency|distance|dist"
    r"|confidence|prob|probability|threshold|version|source|type|name|status|error|reasons?|reasoning|rationale"
    r"|explanation|justification"
)
_MOST_VALUES = 11

_TRUE, _FALSE = r"true|yes|1(\.0)?", r"false|no|0(\.0)?"
_ERROR = r"(\w+[ _-])?error(ed)?(:.*)?|timed?[ _-]?out|rate[ _-]?limit(ed)?|skip(ped)?|cancell?ed"
_UNUSABLE = r".*pars[aei].*|invalid|ignored?|refus(ed|al)|discarded"
_NO_ERROR = re.compile(rf"{_FALSE}|no[ _-](errors?|failures?)|none|null|nan?|n/a|ok")
# The name of a column, the values that are an unmistakable mark of error there, and those that may be a verdict.
_MARKS = [
    ("result_status", _FALSE, ""),  # UMBRELA
    ("((is|was|parse|api|llm|judge)_)?(error|error_message|exception)", f"{_TRUE}|.*[^\\W\\d].*", ""),
    ("((is|was)_)?(skipped|cancell?ed)", _TRUE, ""),
    ("parsed|parse_ok", _FALSE, ""),
    (".*(status|state|outcome)", _ERROR, f"{_UNUSABLE}|.*(fail|reject|incomplete|draft|spam).*"),
    ("(.*_)?(success|successful|succeeded|ok|valid|finished)", "", _FALSE),
    ("(.*_)?(error|failed|failure|rejected|tainted|invalid)", "", f"{_TRUE}|.*[^\\W\\d].*"),
]


def free_columns(table: Table) -> list[int]:
    """The columns that could hold grades: those that play no other role, are no ids and mark no failure."""
    return [
        i
        for i, name in enumerate(table.header)
        if name and i not in table.given and last_part(name) not in _NO_GRADES and words_of(name)[-1:] != ["id"]
        if last_part(name) in _GRADE_NAMES or (table.text(i).count() and not _marks(name))
    ]


def named_like_grades(table: Table, free: Sequence[int]) -> list[int]:
    return [i for i in free if _GRADE_WORDS.intersection(words_of(table.header[i])) and not _is_about(table.header[i])]


def with_small_numbers(table: Table, free: Sequence[int], names: Sequence[str] = ()) -> list[int]:
    return [i for i in free if not _is_about(table.header[i]) and could_be_grades(table, i, names)]


def _is_about(name: str) -> bool:
    return any(map(_ABOUT.fullmatch, words_of(name)[-1:]))


def _has_few_values(table: Table, column: int) -> bool:
    cells = table.text(column).drop_nulls()
    return 1 < cells.n_unique() <= min(_MOST_VALUES, max(2, 0.75 * len(cells))) and max(map(len, cells.unique())) < 40


def choose_grades(table: Table, free: list[int], key: pl.DataFrame, names: Sequence[str]) -> list[int]:
    """The one column of grades that has no rival, or else one for each judge. `key` has each row's item."""
    named = _drop_echoes(table, named_like_grades(table, free))
    if len(free) == 1 and named:
        return named
    small = with_small_numbers(table, free, names)
    few = [i for i in free if _has_few_values(table, i) and not _is_about(table.header[i])]
    others = [i for i in small if i not in named]
    is_usual = any(last_part(table.header[i]) in _GRADE_NAMES for i in named)
    if len(named) == 1 and (is_usual or not others):
        has_rival = any(_KNOWN_GRADE_WORDS.intersection(words_of(table.header[i])) for i in others)
        if not (has_rival or ({*few, *others} & set(few) - set(named) and _never_varies(table.text(named[0]), key))):
            _note_reading(table, named, [*named, *others])
            return named
    elif small and named in ([], small) and not is_usual and len({table.header[i] for i in small}) == len(small):
        has_more = any(i in few or table.numbers(i).count() > len(key) / 2 for i in free if i not in small)
        if not has_more and (len(small) == 1 or not (table.has("judge") or "system" in key)):
            _note_reading(table, small, small)
            return small
    if found := list(dict.fromkeys([*named, *small, *few])):
        raise table.ambiguous("grade", found, **_other_readings(table, found))
    raise table.missing("grade")


def _drop_echoes(table: Table, named: list[int]) -> list[int]:
    """Two columns are no rivals if they are equal, or if one has a word for each whole number of the other."""
    kept: list[int] = []
    for i in sorted(named, key=lambda i: not table.numbers(i).count()) if len(named) > 1 else named:
        if not any(_echoes(table, i, first) for first in kept):
            kept.append(i)
    return sorted(kept)


def _echoes(table: Table, column: int, first: int) -> bool:
    words, numbers = table.text(column), table.numbers(first)
    if table.numbers(column).count():
        return last_part(table.header[column]) in _GRADE_NAMES and table.numbers(column).equals(numbers)
    is_text = (words.str.len_chars() > 60).any()
    pairs = pl.DataFrame({"word": words, "number": numbers}).n_unique()
    return is_text or (pairs == words.n_unique() and numbers.count() > 0 and (numbers % 1 == 0).all())


def _never_varies(grades: pl.Series, key: pl.DataFrame) -> bool:
    """Whether all rows have the same grade, or all the rows of each item do, as with a known grade beside answers."""
    items = key.n_unique()
    return grades.n_unique() == 1 or key.with_columns(grade=grades).n_unique() == items < len(key)


def _other_readings(table: Table, found: list[int]) -> dict[str, str]:
    if len(found) < 2:
        return {}
    names = [table.names[i] for i in found]
    kinds = {"criteria": "criteria"} if table.has("judge") else {"judges": "grade", "criteria": "criteria"}
    return {f"{listing(names, 12)} are {kind}": table.how_to_name(role, names) for kind, role in kinds.items()}


def _note_reading(table: Table, taken: list[int], found: list[int]) -> None:
    if len(found) > 1 or last_part(table.header[taken[0]]) not in _GRADE_WORDS:
        read = f"{table.source}: read the grades in {listing((table.names[i] for i in taken), 40)}."
        note(str(ask(f"{read} Other readings:" if len(found) > 1 else read, _other_readings(table, found))))


def item_columns(table: Table, names: Sequence[str]) -> list[int]:
    """In a table with a row for each rater, the columns that are an item each. No columns, if it is no such table."""
    if named := table.candidates("items"):
        return named
    if table.has("query_id", "id", "query", "doc_id", "grade", "winner"):
        return []
    free = free_columns(table)
    small = with_small_numbers(table, free, names)
    families = Counter(re.sub(r"\d.*", "*", table.header[i]) for i in small).most_common()
    if len(small) < 2 or not (table.has("judge") or families[0][1] > 1):
        return []
    items = families[0][0] if families[0][1] > 1 else [table.names[i] for i in small]
    is_uniform = families[0][1] in (1, len(small))
    if is_uniform and table.has("judge") and not any(table.numbers(i).count() for i in free if i not in small):
        return small
    raise table.missing(
        "query_id", **{f"each row is a rater, and {items} are the items": table.how_to_name("items", items)}
    )


def _marks(name: str) -> tuple[str, str] | None:
    snake = "_".join(words_of(name.rpartition(".")[2]))
    return next(((sure, unsure) for pattern, sure, unsure in _MARKS if re.fullmatch(pattern, snake)), None)


def drop_failed(table: Table, grades: Sequence[int], worded: Sequence[int]) -> Table:
    """The table less the rows that the user leaves out, and those with an unmistakable mark of error.

    A tool may write a default grade in such rows. `grades` are the columns that are known to hold grades, and so no
    marks. `worded` are those that may hold grades in words, and with them a word for having none.
    """
    answered = {i: as_list(values) for name, values in table.leave_out.items() for i in table.named(name)}
    for i, name in enumerate(table.header):
        marks = ("", f"{_ERROR}|{_UNUSABLE}") if i in worded else i not in {*grades, *table.given} and _marks(name)
        if i in answered:
            table = _drop_rows(table, i, [str(value).strip().lower() for value in answered[i]], "as asked")
        elif marks:
            values = [
                one
                for one in table.text(i).unique(maintain_order=True).drop_nulls()
                if not _NO_ERROR.fullmatch(one.lower()) or _FALSE in marks
            ]
            sure, unsure = ([one for one in values if re.fullmatch(f"(?is){mark}", one)] for mark in marks)
            if unsure := [one for one in unsure if one not in sure]:
                raise _ask_about_mark(table, i, sure, unsure)
            table = _drop_rows(table, i, [one.lower() for one in sure], "marked as failed")
    return table


def _drop_rows(table: Table, column: int, values: list[str], why: str) -> Table:
    return table.without(table.text(column).str.to_lowercase().is_in(values), why)


def _ask_about_mark(table: Table, column: int, sure: list[str], unsure: list[str]) -> InputError:
    name, lines = table.header[column], table.lines.filter(table.text(column).is_in(unsure))
    choices = {"is a verdict, so keep these rows": sure, "marks rows that have no grade": [*sure, *unsure]}
    return ask(
        f"{table.source}: {name} is {listing(unsure, 3)} on {table.unit} {listing(lines, 3)}. What does that mean?",
        {f"it {what}": how_to_set("leave_out", name, own, table.leave_out, "labels") for what, own in choices.items()},
    )
