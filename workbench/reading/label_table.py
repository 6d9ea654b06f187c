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
        criteria = [column for name in scales.criteria for column in table.named(name)]
    grade_columns = criteria or _known_grades(table, scales)
    table = drop_failed(table, grade_columns, scales)
    key = read_key(table)
    grade_columns = grade_columns or choose_grades(table, key, scales)
    judge = None if {"judge", "model"}.intersection(grade_columns) else table.find("judge")
    _check_key(table, key, judge, grade_columns)
    texts = [table.text(name).alias(role) for role in ("passage", "note") for name in table.candidates(role)[:1]]
    items = key.with_columns(*read_kept(table), *texts, judge=table.text(judge) if judge else NO_TEXT, line=table.lines)
    parts = []
    for name in grade_columns:
        column_labels = items.with_columns(
            *_grades(table, name, key, scales), *_read_reasons(table, name, grade_columns, criteria)
        )
        if criteria:
            column_labels = column_labels.with_columns(criterion=pl.lit(match_spelling(name, scales.criteria)))
        elif len(grade_columns) > 1 or not (judge or table.given or last_part(name) in KNOWN | GRADE_WORDS):
            column_labels = column_labels.with_columns(judge=pl.lit(name))
        parts.append(column_labels)
    rows = pl.concat(parts, how="diagonal")
    is_gap = rows["grade"].is_null() & rows["word"].is_null()
    if is_gap.all():
        raise table.error("the file holds no grades.")
    if len(grade_columns) == 1:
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
        _refuse_implausible(table)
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


def _refuse_implausible(table: Table) -> None:
    """Refuse a headerless table of three fields that cannot plausibly be topic, document and grade."""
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
    """The columns that hold the grades according to the user or the format."""
    if table.given.intersection(named := table.candidates("grade")):
        return named
    if "saved_cost" in table.names:  # Quati's script adds its grade as the last `score`.
        return table.named("score")[-1:]
    if table.has("system_a") and table.has("winner"):
        return [table.require("winner")]
    # Beside `human`, a column `model` or `judge` of small numbers holds grades, not judges' names.
    numeric: list[str] = [
        name
        for name in ("model", "judge")
        if name in table.names and not named and could_be_grades(table, name, scales)
    ]
    return numeric and with_small_numbers(table, free_columns(table), scales) + numeric


def _check_key(table: Table, key: pl.DataFrame, judge: str | None, grade_columns: list[str]) -> None:
    """Ask about an unused column that may tell items or judges apart."""
    if "system" in key and judge in table.candidates("system"):
        choices = table.choices("system", [judge]) | table.choices("judge", [judge])
        raise table.error(f"did the {judge} give the answers, or grade them?", **choices)
    unknown = [name for name in table.names if last_part(name) not in {"", *KNOWN} and name not in grade_columns]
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
    """Read a column of grades. In a pairwise comparison, a grade names the winner by its id or by its side."""
    cells = grade_cells(table, name, scales)
    is_winner = name in table.candidates("winner")
    if "system_a" not in key or not (is_winner or cells["word"].count()):
        return cells
    cell_ids = table.ids(name)
    a, b, tie = (cell_ids.str.replace_all(r"[\W_]", "").str.contains(f"(?i)^({side})$") for side in _SIDES)
    # Use ids or sides for the whole file, whichever explains more rows: a document may well be called `b`.
    interpretations = (cell_ids == key["system_a"], cell_ids == key["system_b"]), (a, b)
    votes = max(
        (pl.select(pl.when(a).then(0.0).when(b).then(1).when(tie).then(2)).to_series() for a, b in interpretations),
        key=pl.Series.count,
    )
    if is_winner:
        table.refuse(
            votes.is_null() & cell_ids.is_not_null(),
            name,
            "the winner {} is neither of the two. Write its id, or a, b or tie.",
        )
    return (
        pl.select(grade=votes, word=NO_TEXT, scale=pl.lit(str(VOTES))) if votes.count() == cell_ids.count() else cells
    )


def _read_reasons(table: Table, name: str, grade_columns: list[str], criteria: list[str]) -> list[pl.Series]:
    """The reasoning column named after this grade column. A general one counts only if the row has one judge."""
    reasons = [column for column in table.names if re.search(f"(?i){REASON}", column)]
    matching = [column for column in reasons if stem(column) == stem(name) and "reasoning" not in table.columns]
    if len(grade_columns) == 1 or criteria or "reasoning" in table.columns:
        matching += table.candidates("reasoning") + ([] if criteria else reasons)
    return [table.text(column).alias("reasoning") for column in matching[:1]]


def key_columns(table: Table) -> dict[str, str]:
    """The columns that say which item a row is about, by their roles. Without a query's id, its text stands for it."""
    roles = (*KEY_COLUMNS, "criterion")
    columns = {role: name for role in roles if (name := table.find(role)) and (table.raw(name) != "").any()}
    if "doc_id" in columns and "system_a" not in table.names:  # There, `model_a` and `model_b` are two judges.
        columns = {role: name for role, name in columns.items() if not role.startswith("system")}
    elif "system_a" in columns:
        columns["system_b"] = table.require("system_b")
    elif (
        table.read_as == "labels"
        and table.has("passage")
        and table.has("query_id", "query")
        and not table.named("system")
    ):
        table.note(f"no document ids, so a passage's text is its id. Or use {table.how_to_name('doc_id', 'NAME')}")
        columns["doc_id"] = table.require("passage")
    elif system := table.find("system") or table.find("version"):
        columns["system"] = system
    if not {*PAIR}.intersection(columns) and table.has("id"):
        columns["query_id"] = table.require("id")
    if table.has("query"):
        columns["query"] = table.candidates("query")[0]
    if not {"query_id", "query", "system_a"}.intersection(columns):
        raise table.missing("query_id")
    return columns


def read_key(table: Table) -> pl.DataFrame:
    """Each row's item, with its `criterion` and `query` if the table has them."""
    columns = key_columns(table)
    key = pl.DataFrame({role: table.ids(name) for role, name in columns.items()})
    queries = [role for role in ("query_id", "query") if role in columns]
    if not queries:  # Each battle is on a question of its own.
        key = key.with_columns(query_id=f"{table.source}:" + table.lines.cast(str))
    elif table.format == "workbook":  # Of merged cells, only the first has the value.
        key = key.with_columns(pl.col(queries).forward_fill())
    if "turn" in columns:
        turns = table.numbers(columns["turn"]).cast(int, strict=False)
        table.refuse(key["turn"].is_not_null() & turns.is_null(), columns["turn"], "the turn {} is not a number.")
        key = key.with_columns(turn=turns)
    if "system_a" in columns:
        table.refuse(key["system_a"] == key["system_b"], columns["system_a"], "{} is compared with itself.")
    if "doc_id" not in columns:
        return key.with_columns(doc_id="system") if "system" in columns else key
    # R writes a round number such as 100000 as 1e+05, which matches no id in another tool's run.
    if (scientific := key["doc_id"].filter(key["doc_id"].str.contains(r"^[1-9](\.[0-9]+)?e\+[0-9]{2}$"))).len():
        table.note(
            f"the id {scientific[0]} will not match the same number written in full. "
            "If R wrote the file, write it again after options(scipen = 999)."
        )
    if "system" in table.names and table.ids("system").equals(key["doc_id"]):
        return key.with_columns(system="doc_id")
    return _with_subtopics(key, table) if "iteration" in table.names and "subtopic" not in key else key


def _with_subtopics(key: pl.DataFrame, table: Table) -> pl.DataFrame:
    """Diversity qrels have a subtopic where others have an iteration. They grade many documents once for each."""
    iteration = table.text("iteration")
    if (iteration == iteration[0]).all() or not iteration.str.contains(r"^\d+$").all():
        return key
    pairs = key.with_columns(map(table.text, table.candidates("judge")))
    repeats = pairs.with_columns(iteration).n_unique() - pairs.n_unique()
    conflicts = pairs.with_columns(map(table.text, table.candidates("grade"))).n_unique() - pairs.n_unique()
    # A few conflicts, or a few rows with another number than the rest, are mistakes. The `duplicates` rule handles
    # them.
    is_mistake = conflicts and (repeats <= max(1, len(key) / 20) or max(iteration.unique_counts()) > 0.7 * len(key))
    if repeats and not is_mistake:
        return key.with_columns(subtopic=iteration)
    return key if "0" in iteration else key.with_columns(iteration)  # Rounds, or subtopics that share no document.


def read_kept(table: Table) -> list[pl.Series]:
    """The columns of `KEPT`. One with a cell of another type means something else, and is passed over."""
    names = {match_spelling(column, KEPT): column for column in table.names}
    kept = {"picked": pl.Series("picked", ["drawn"] * len(table.lines))} if "plan_version" in names else {}
    for name in filter(names.get, KEPT):
        cells = text = table.text(column := names[name])
        if KEPT[name] is bool:
            cells = text.str.to_lowercase().replace_strict({"true": 1, "false": 0, "1": 1, "0": 0}, default=None)
        elif KEPT[name] is not str:
            cells = table.numbers(column)
        if name == "probability" and "drawn" in kept.get("picked", ()):
            table.refuse(cells.is_null() & text.is_not_null(), column, "the probability {} is not a number.")
        if cells.count() == text.count():
            kept[name] = cells.cast(KEPT[name], strict=False).alias(name)
    # `probability` could be the judge's confidence. It is an inclusion probability only beside `picked`.
    is_picked = "picked" in kept and kept["picked"].is_in(["drawn", "chosen"]).all()
    return [cells for cells in kept.values() if is_picked or cells.name not in PICKING]
