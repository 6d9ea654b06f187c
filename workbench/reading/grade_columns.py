"""Which columns of a table hold grades, and which rows hold none. Where that can be read in two ways, we ask."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from workbench.frames import as_list
from workbench.messages import listing
from workbench.reading.asking import how_to_set
from workbench.reading.columns import KNOWN, last_part, usual_names, words_of
from workbench.reading.grades import Scales, could_be_grades
from workbench.reading.table import Table

_GRADE_NAMES = usual_names("grade")
_NO_GRADES = KNOWN - usual_names("grade", "answer", "winner") - {"modela", "modelb"}
GRADE_WORDS = _GRADE_NAMES | {"relevant", "verdict"}
# A column with one of these words may hold gold labels beside a judge's grades, or a judge's beside gold ones.
_RIVAL_GRADE_WORDS = re.compile(r"\b(gold|golden|human|expert|truth|answer|response|choice|vote)\b")
# A name that ends in one of these is metadata about a grade or a row, and not a grade.
_METADATA_SUFFIX = re.compile(
    r"\b(count|time|timestamp|date|year|length|len|words|tokens|usage|cost|seconds|ms|duration|latency|distance|dist"
    r"|confidence|prob|probability|threshold|version|source|type|name|reasons?|reasoning|rationale|explanation"
    r"|justification|age|group)$"
)
REASON = "reason|rationale|explanation|justification"
_MAX_DISTINCT_GRADES, _MAX_GRADE_LENGTH = 11, 60

_TRUE, _FALSE = r"true|yes|1(\.0)?", r"false|no|0(\.0)?"
_ERROR_MESSAGE = rf"{_TRUE}|(?!(false|no|no.errors?|no.failures?|none|null|nan?|n/a|ok)$).*[^\W\d].*"
_ERROR = (
    r"((api|http|server|provider|request|connection|network|internal|runtime|pars\w+|json|llm|judge)[ _-]?)?"
    r"error(ed)?(:.*)?|timed?[ _-]?out|rate[ _-]?limit(ed)?|skip(ped)?|cancell?ed"
)
_UNUSABLE = r"(?!no.).*error|.*pars[ai]ble|unparsed|invalid|ignored?|refus(ed|al)|discarded"
# For each pattern of a column's name: the values that certainly mark a failure, and those that may be a verdict
# instead.
_FAILURE_MARKS = {
    "result status": (_FALSE, ""),  # UMBRELA
    "((is|was|parse|api|llm|judge) )?(error|error message|exception)": (_ERROR_MESSAGE, ""),
    "((is|was) )?(skipped|cancell?ed)": (_TRUE, ""),
    "parsed|parse ok": (_FALSE, ""),
    ".*(status|state|outcome)": (_ERROR, f"{_UNUSABLE}|(?!no.).*(fail|reject|incomplete|draft|spam).*"),
    "(.* )?(success|successful|succeeded|ok|valid|finished)": ("", _FALSE),
    "(.* )?(error|failed|failure|rejected|tainted|invalid)": ("", _ERROR_MESSAGE),
}


def _phrase(name: str) -> str:
    return " ".join(words_of(name))


def stem(name: str) -> set[str]:
    """The words of a name that say whose column it is, as `llm` does in `llm_label`, `llm_reason` and `llm_error`."""
    return {word for word in words_of(name) if word not in GRADE_WORDS and not re.match(f"error|{REASON}", word)}


def _failure_marks(name: str) -> tuple[str, str] | None:
    phrase = _phrase(re.sub(r".*[.:](?!message)", "", name))
    return next((marks for pattern, marks in _FAILURE_MARKS.items() if re.fullmatch(pattern, phrase)), None)


def free_columns(table: Table) -> list[str]:
    """The columns that could hold grades: those that play no other role, are no ids or texts and mark no failure."""
    return [
        name
        for name in table.names
        if name not in table.given and last_part(name) not in {"", *_NO_GRADES} and not _phrase(name).endswith(" id")
        if last_part(name) in _GRADE_NAMES or (table.text(name).count() and not _failure_marks(name))
    ]


def named_like_grades(names: Sequence[str]) -> list[str]:
    return [
        name
        for name in names
        if GRADE_WORDS.intersection(words_of(name)) and not _METADATA_SUFFIX.search(_phrase(name))
    ]


def with_small_numbers(table: Table, names: Sequence[str], scales: Scales) -> list[str]:
    return [
        name for name in names if not _METADATA_SUFFIX.search(_phrase(name)) and could_be_grades(table, name, scales)
    ]


def _has_few_values(table: Table, name: str) -> bool:
    cells = table.text(name).drop_nulls()
    return 1 < cells.n_unique() <= min(_MAX_DISTINCT_GRADES, max(2, 0.75 * len(cells))) and not _is_prose(table, name)


def _is_numeric(table: Table, name: str) -> bool:
    return 2 * table.numbers(name).count() > table.text(name).count()


def _is_prose(table: Table, name: str) -> bool:
    return (table.text(name).str.len_chars() > _MAX_GRADE_LENGTH).any()


def choose_grades(table: Table, key: pl.DataFrame, scales: Scales) -> list[str]:
    """The one column of grades that has no rival, or else one for each judge. `key` has each row's item."""
    unclaimed = free_columns(table)
    named = named_like_grades(unclaimed)
    if len(unclaimed) == len(named) == 1:
        return named
    named = _drop_redundant(table, named)
    small_numbers = with_small_numbers(table, unclaimed, scales)
    categorical = [
        name
        for name in unclaimed
        if name not in named and _has_few_values(table, name) and not _METADATA_SUFFIX.search(_phrase(name))
    ]
    has_usual_name = _GRADE_NAMES.intersection(map(last_part, named))
    if len(named) == 1 and (has_usual_name or {*small_numbers} <= {*named}):
        # A gold label beside annotators' answers is the same in all the rows of an item.
        with_grades = key.with_columns(grade=table.text(named[0])).drop_nulls("grade")
        never_varies = with_grades["grade"].n_unique() == 1 or with_grades.n_unique() == with_grades.n_unique(
            key.columns
        ) < len(with_grades)
        others = [name for name in categorical if name in small_numbers]
        if not ((categorical and never_varies) or _RIVAL_GRADE_WORDS.search(_phrase(" ".join(others)))):
            if others:
                table.note(
                    f"read {named[0]} as the grade, and not {listing(others)}. "
                    f"For a judge from each, use {table.how_to_name('grade', named + others)}"
                )
            return named
    elif small_numbers and named in ([], small_numbers) and not has_usual_name and {*small_numbers} <= {*table.header}:
        has_more = any(
            name in categorical or _is_numeric(table, name) for name in unclaimed if name not in small_numbers
        )
        if not has_more and (len(small_numbers) == 1 or not (table.has("judge") or "system" in key)):
            table.note(
                f"read the grades in {listing(small_numbers, 40)}. "
                f"For a criterion from each, use {table.how_to_name('criteria', small_numbers)}"
            )
            return small_numbers
    if not (
        candidates := named
        if len(named) > 1 and {*small_numbers} <= {*named}
        else list(dict.fromkeys(named + small_numbers + categorical))
    ):
        raise table.missing("grade")
    judges = {f"{listing(small_numbers, 12)} are judges": table.how_to_name("grade", small_numbers)}
    raise table.ambiguous("grade", candidates, **judges if small_numbers[1:] and not table.has("judge") else {})


def _drop_redundant(table: Table, named: list[str]) -> list[str]:
    """Beside one numeric column, drop the columns of prose, and those that only name its whole grades in words."""
    numeric = [name for name in named if _is_numeric(table, name)]
    if len(numeric) != 1:
        return named
    numbers = table.numbers(numeric[0])

    def names_the_numbers(name: str) -> bool:
        words = table.text(name)
        return (numbers % 1 == 0).all() and pl.select(words, number=numbers).n_unique() == words.n_unique()

    return [name for name in named if name in numeric or not (_is_prose(table, name) or names_the_numbers(name))]


def item_columns(table: Table, scales: Scales) -> list[str]:
    """In a table with a row for each rater, the columns that are an item each. None, if it is no such table."""
    if table.has("items", "query_id", "id", "query", "doc_id", "grade", "winner"):
        return table.candidates("items")
    unclaimed = free_columns(table)
    if len(small_numbers := with_small_numbers(table, unclaimed, scales)) < 2:
        return []
    # Item columns usually share a pattern, as Q1 and Q2 do. Any other number may be the rater's age or progress.
    ((pattern, matches),) = Counter(re.sub(r"\d.*", "*", name) for name in small_numbers).most_common(1)
    if (
        matches in (1, len(small_numbers))
        and table.has("judge")
        and not any(_is_numeric(table, name) for name in {*unclaimed} - {*small_numbers})
    ):
        return small_numbers
    how = table.how_to_name("items", pattern if matches > 1 else small_numbers)
    raise table.missing("query_id", **{"each row is a rater, with a column for each item": how})


def drop_failed(table: Table, grades: list[str], scales: Scales) -> Table:
    """The table less the rows that the user leaves out, and those with an unmistakable mark of error.

    A tool may write a default grade in such rows. `grades` are the columns that are known to hold grades.
    """
    marks = {name: _failure_marks(name) for name in table.names if name not in {*grades, *table.given}}
    grade_columns = grades or named_like_grades(free_columns(table))
    if not (scales.declared and (grades or len(grade_columns) == 1)):  # A declared scale sets other words aside.
        marks |= dict.fromkeys(grade_columns, ("", f"{_ERROR}|{_UNUSABLE}"))
    user_rules = {column: as_list(values) for name, values in table.leave_out.items() for column in table.named(name)}
    for name, patterns in (marks | dict.fromkeys(user_rules)).items():
        failed = user_rules.get(name, [])
        if patterns:
            values = table.text(name).drop_nulls().unique(maintain_order=True)
            failed, ambiguous = (
                [value for value in values if re.fullmatch(f"(?is){mark}", value)] for mark in patterns
            )
            if patterns[0] == _ERROR_MESSAGE and len(grade_columns) == 1:
                # The message may be about the item, not the judge. Ask if its rows' grades vary, or if the user keeps
                # failures elsewhere.
                failed_grades = table.text(grade_columns[0]).filter(table.text(name).is_in(failed)).drop_nulls()
                if failed_grades.n_unique() > 1 or (failed_grades.len() and [] in user_rules.values()):
                    failed, ambiguous = [], failed
            if ambiguous := [value for value in ambiguous if value not in failed]:
                lines = listing(table.lines.filter(table.text(name).is_in(ambiguous)).unique(maintain_order=True), 3)
                how_to_leave_out = partial(how_to_set, "leave_out", name, given=table.leave_out, reader="labels")
                choices = {
                    "a verdict, so keep these rows": how_to_leave_out(failed),
                    "no grade, so leave them out": how_to_leave_out(failed + ambiguous),
                }
                raise table.error(
                    f"{name} is {listing(ambiguous, 3)} on {table.unit} {lines}. What is that?", **choices
                )
        if failed:
            is_failed = table.text(name).str.to_lowercase().is_in([str(value).lower() for value in failed])
            kept = table.without(is_failed, "marked as failed")
            # Beside other judges, `llm_error` is only about `llm_label`.
            owners = [column for column in grade_columns if column != name and stem(column) == stem(name) != set()]
            blank = [table.raw(column).set(is_failed, None) for column in owners]
            table = replace(table, cells=table.cells.with_columns(blank)) if owners and grade_columns[1:] else kept
    return table
