"""The labels in one table: a row for each label, or a column for each judge, criterion or item."""

import re
from dataclasses import replace

import polars as pl

from workbench.frames import KEY_COLUMNS, PAIR, Scale
from workbench.items import PICKING
from workbench.keys import all_distinct
from workbench.messages import InputError
from workbench.reading.columns import KEPT, KNOWN, last_part, match_spelling
from workbench.reading.detect import ADD_HEADER, THREE_FIELDS
from workbench.reading.formats.annotation_log import FORMAT as LOG
from workbench.reading.grade_columns import (
    GRADE_WORDS,
    REASON,
    choose_grades,
    drop_failed,
    free_columns,
    item_columns,
    stem,
    with_small_numbers,
)
from workbench.reading.grades import LARGEST_GRADE, Scales, could_be_grades, grade_cells
from workbench.reading.table import NO_TEXT, Table, rows_table

VOTES = Scale.parse("A/B/tie")
_SIDES = (
    r"(model|system|answer|response|doc)?a|(model|system|doc)1|left|first",
    r"(model|system|answer|response|doc)?b|(model|system|doc)2|right|second",
    r"tie.*|equal|same|both.*|neither|draw",
)


class PreferencesError(InputError):
    """Preferences were given where grades belong."""


def holds_preferences(table: Table) -> bool:
    return table.has("doc_a", "loser") and table.has("doc_b", "winner") and not table.has("doc_id", "system_a")


def label_rows(table: Table, scales: Scales) -> pl.DataFrame:
    """A row per label, with its `line` and texts. `judge` and `query_id` are null where the file has none."""
    if table.format == LOG:
        return table.renamed(table.cells.with_columns(line=table.lines, word=NO_TEXT), "judge")
    table = _as_long_table(replace(table, read_as=table.read_as or "labels"), scales)
    criteria = table.candidates("criteria")
    if not (criteria or "grade" in table.columns or table.has("criterion")):
        criteria = [own for name in scales.criteria for own in table.named(name)]
    graded = criteria or _known_grades(table, scales)
    table = drop_failed(table, graded, scales)
    key = read_key(table)
    graded = graded or choose_grades(table, key, scales)
    judge = None if {"judge", "model"}.intersection(graded) else table.find("judge")
    _check_key(table, key, judge, graded)
    texts = [table.text(name).alias(role) for role in ("passage", "note") for name in table.candidates(role)[:1]]
    items = key.with_columns(*read_kept(table), *texts, judge=table.text(judge) if judge else NO_TEXT, line=table.lines)
    parts = []
    for name in graded:
        own = items.with_columns(*_grades(table, name, key, scales), *_reasons(table, name, graded, criteria))
        if criteria:
            own = own.with_columns(criterion=pl.lit(match_spelling(name, scales.criteria)))
        elif len(graded) > 1 or not (judge or table.given or last_part(name) in KNOWN | GRADE_WORDS):
            own = own.with_columns(judge=pl.lit(name))
        parts.append(own)
    rows = pl.concat(parts, how="diagonal")
    is_gap = rows["grade"].is_null() & rows["word"].is_null()
    if is_gap.all():
        raise table.error("the file holds no grades.")
    if len(graded) == 1:
        table.without(is_gap, "with no grade")
    rows = rows.filter(~is_gap).rechunk()  # Else each later step that adds a column would copy the ids.
    for name in (
        "query_id" if "query_id" in key else "query",
        "doc_id",
        "system_a",
        "system_b",
        "judge" if judge else "",
    ):
        if name in rows and rows[name].has_nulls():
            raise InputError(f"{table.at(rows['line'].filter(rows[name].is_null())[0])}: the {name} is empty.")
    return table.renamed(rows if "query_id" in key else rows.with_columns(query_id=NO_TEXT), "judge")


def _as_long_table(table: Table, scales: Scales) -> Table:
    """The table with a header, and with its items in rows."""
    if table.kind == "runs" and "grade" not in table.names:
        raise table.error("this is a run, where labels were expected.")
    if table.cells.is_empty():
        raise table.error("the file holds no grades.")
    if table.header == THREE_FIELDS:
        _refuse_absurd(table)
    if holds_preferences(table):
        raise PreferencesError(
            f"{table.source}: these are preferences between two passages, not grades. `workbench agree` and "
            "`workbench eval -m Compat` take them as they are. In Python, wb.read_preferences reads them."
        )
    if not (items := item_columns(table, scales)):
        return table
    table = drop_failed(table, items, scales)
    raters = table.text(table.require("judge"))
    rows = [(*row, item) for item in items for row in zip(table.lines, raters, table.text(item), strict=True) if row[2]]
    return rows_table(table.source, table.format, ["judge", "grade", "id"], rows, table.unit, name=table.name)


def _refuse_absurd(table: Table) -> None:
    """Three fields with no header may be anything. Refuse those that are no topic, document and grade."""
    grades = table.numbers(2)
    if table.cells.height > 1 and table.text(1).is_in(["0", "Q0"]).all():
        why = "every document would be 0"
    elif grades.count() and (grades <= 0).all():
        why = "nothing would be relevant"
    elif (grades.abs() > LARGEST_GRADE).any():
        why = f"some grades would be past {LARGEST_GRADE}"
    else:
        return
    raise table.error(f"there is no header, and read as topic, document and grade, {why}. {ADD_HEADER}")


def _known_grades(table: Table, scales: Scales) -> list[str]:
    """The columns that the user or a format shows to hold the grades."""
    if table.given.intersection(named := table.candidates("grade")):
        return named
    if "saved_cost" in table.names:  # Quati's script adds its grade as the last `score`.
        return table.named("score")[-1:]
    if table.has("system_a") and table.has("winner"):
        return [table.require("winner")]
    # Beside `human`, a column `model` or `judge` of small numbers holds that one's grades, and names nobody.
    numeric: list[str] = [
        name
        for name in ("model", "judge")
        if name in table.names and not named and could_be_grades(table, name, scales)
    ]
    return numeric and with_small_numbers(table, free_columns(table), scales) + numeric


def _check_key(table: Table, key: pl.DataFrame, judge: str | None, graded: list[str]) -> None:
    """Ask about a column that may tell items or judges apart, and has not been taken for that."""
    if "system" in key and judge in table.candidates("system"):
        choices = table.choices("system", [judge]) | table.choices("judge", [judge])
        raise table.error(f"did the {judge} give the answers, or grade them?", **choices)
    unknown = [name for name in table.names if last_part(name) not in {"", *KNOWN} and name not in graded]
    key = key.with_columns(judge=table.text(judge)) if judge and unknown else key
    if not unknown or all_distinct(key, key.columns):
        return
    if not {"doc_id", "system_a"}.intersection(key.columns) and not table.has("id") and "query_id" not in table.columns:
        raise table.missing("doc_id")
    for name in unknown:
        cells = table.text(name)
        if cells.n_unique() <= max(2, len(cells) / 2) and key.with_columns(other=cells).n_unique() > key.n_unique():
            choices = table.choices("judge", [name]) | table.choices("criterion", [name])
            table.note(f"rows repeat an item, and differ in {name}. What is that?", **choices)


def _grades(table: Table, name: str, key: pl.DataFrame, scales: Scales) -> pl.DataFrame:
    """The grades in a column. Those of two things side by side name the winner, by its id or by its side."""
    cells = grade_cells(table, name, scales)
    is_winner = name in table.candidates("winner")
    if "system_a" not in key or not (is_winner or cells["word"].count()):
        return cells
    given = table.ids(name)
    a, b, tie = (given.str.replace_all(r"[\W_]", "").str.contains(f"(?i)^({side})$") for side in _SIDES)
    # A file goes by ids or by sides, and not each row in its own way: a document may well be called `b`.
    readings = (given == key["system_a"], given == key["system_b"]), (a, b)
    votes = max(
        (pl.select(pl.when(a).then(0.0).when(b).then(1).when(tie).then(2)).to_series() for a, b in readings),
        key=pl.Series.count,
    )
    if is_winner:
        table.refuse(
            votes.is_null() & given.is_not_null(),
            name,
            "the winner {} is neither of the two. Write its id, or a, b or tie.",
        )
    return pl.select(grade=votes, word=NO_TEXT, scale=pl.lit(str(VOTES))) if votes.count() == given.count() else cells


def _reasons(table: Table, name: str, graded: list[str], criteria: list[str]) -> list[pl.Series]:
    """The reasons that are named after a column of grades. Those of a whole row go with the grades of one judge."""
    reasons = [own for own in table.names if re.search(f"(?i){REASON}", own)]
    found = [own for own in reasons if stem(own) == stem(name) and "reasoning" not in table.columns]
    if len(graded) == 1 or criteria or "reasoning" in table.columns:
        found += table.candidates("reasoning") + ([] if criteria else reasons)
    return [table.text(own).alias("reasoning") for own in found[:1]]


def key_columns(table: Table) -> dict[str, str]:
    """The columns that say which item a row is about, by their roles. Without a query's id, its text stands for it."""
    roles = (*KEY_COLUMNS, "criterion")
    found = {role: name for role in roles if (name := table.find(role)) and (table.raw(name) != "").any()}
    if "doc_id" in found and "system_a" not in table.names:  # There, `model_a` and `model_b` are two judges.
        found = {role: name for role, name in found.items() if not role.startswith("system")}
    elif "system_a" in found:
        found["system_b"] = table.require("system_b")
    elif (
        table.read_as == "labels"
        and table.has("passage")
        and table.has("query_id", "query")
        and not table.named("system")
    ):
        table.note(f"no document ids, so a passage's text is its id. Or use {table.how_to_name('doc_id', 'NAME')}")
        found["doc_id"] = table.require("passage")
    elif system := table.find("system") or table.find("version"):
        found["system"] = system
    if not {*PAIR}.intersection(found) and table.has("id"):
        found["query_id"] = table.require("id")
    if table.has("query"):
        found["query"] = table.candidates("query")[0]
    if not {"query_id", "query", "system_a"}.intersection(found):
        raise table.missing("query_id")
    return found


def read_key(table: Table) -> pl.DataFrame:
    """Each row's item, with its `criterion` and `query` if the table has them."""
    found = key_columns(table)
    key = pl.DataFrame({role: table.ids(name) for role, name in found.items()})
    queries = [role for role in ("query_id", "query") if role in found]
    if not queries:  # Each battle is on a question of its own.
        key = key.with_columns(query_id=f"{table.source}:" + table.lines.cast(str))
    elif table.format == "workbook":  # Of merged cells, only the first has the value.
        key = key.with_columns(pl.col(queries).forward_fill())
    if "turn" in found:
        turns = table.numbers(found["turn"]).cast(int, strict=False)
        table.refuse(key["turn"].is_not_null() & turns.is_null(), found["turn"], "the turn {} is not a number.")
        key = key.with_columns(turn=turns)
    if "system_a" in found:
        table.refuse(key["system_a"] == key["system_b"], found["system_a"], "{} is compared with itself.")
    if "doc_id" not in found:
        return key.with_columns(doc_id="system") if "system" in found else key
    # R writes a round number such as 100000 as 1e+05, which matches no id in another tool's run.
    if (short := key["doc_id"].filter(key["doc_id"].str.contains(r"^[1-9](\.[0-9]+)?e\+[0-9]{2}$"))).len():
        table.note(
            f"the id {short[0]} will not match the same number written in full. "
            "If R wrote the file, write it again after options(scipen = 999)."
        )
    if "system" in table.names and table.ids("system").equals(key["doc_id"]):
        return key.with_columns(system="doc_id")
    return _with_subtopics(key, table) if "iteration" in table.names and "subtopic" not in key else key


def _with_subtopics(key: pl.DataFrame, table: Table) -> pl.DataFrame:
    """Diversity qrels have a subtopic where others have an iteration. They grade many documents once for each."""
    second = table.text("iteration")
    if (second == second[0]).all() or not second.str.contains(r"^\d+$").all():
        return key
    pairs = key.with_columns(map(table.text, table.candidates("judge")))
    repeats = pairs.with_columns(second).n_unique() - pairs.n_unique()
    conflicts = pairs.with_columns(map(table.text, table.candidates("grade"))).n_unique() - pairs.n_unique()
    # A few conflicts, or a few rows with another number than the rest, are slips. They go by `duplicates`.
    is_slip = conflicts and (repeats <= max(1, len(key) / 20) or max(second.unique_counts()) > 0.7 * len(key))
    if repeats and not is_slip:
        return key.with_columns(subtopic=second)
    return key if "0" in second else key.with_columns(second)  # Rounds, or subtopics that share no document.


def read_kept(table: Table) -> list[pl.Series]:
    """The columns of `KEPT`. One with a cell of another type means something else, and is passed over."""
    names = {match_spelling(own, KEPT): own for own in table.names}
    found = {"picked": pl.Series("picked", ["drawn"] * len(table.lines))} if "plan_version" in names else {}
    for name in filter(names.get, KEPT):
        cells = text = table.text(own := names[name])
        if KEPT[name] is bool:
            cells = text.str.to_lowercase().replace_strict({"true": 1, "false": 0, "1": 1, "0": 0}, default=None)
        elif KEPT[name] is not str:
            cells = table.numbers(own)
        if name == "probability" and "drawn" in found.get("picked", ()):
            table.refuse(cells.is_null() & text.is_not_null(), own, "the probability {} is not a number.")
        if cells.count() == text.count():
            found[name] = cells.cast(KEPT[name], strict=False).alias(name)
    # A probability may as well be the judge's confidence. It is the chance of being sampled only beside `picked`.
    is_picked = "picked" in found and found["picked"].is_in(["drawn", "chosen"]).all()
    return [cells for cells in found.values() if is_picked or cells.name not in PICKING]
