"""The labels in one table, whether it is long (a row per label) or wide (a column per judge)."""

from collections.abc import Collection

import polars as pl

from workbench.frames import PAIR, Scale, item_key
from workbench.keys import all_distinct
from workbench.messages import InputError, count, listing, note
from workbench.reading.columns import KNOWN, Columns, fold
from workbench.reading.detect import has_fixed_columns
from workbench.reading.formats import trec
from workbench.reading.formats.annotation_log import FORMAT as LOG
from workbench.reading.grades import LARGEST_GRADE, could_be_grades, grade_cells
from workbench.reading.judge_columns import failed_rows, grade_columns, reasons_of
from workbench.reading.kinds import PreferencesError, holds_preferences
from workbench.reading.table import Table

_KEPT_TEXT = ("system_a", "system_b", "origin")
_KEPT_NUMBERS = {"turn": pl.Int64, "cost": pl.Float64, "duration": pl.Float64, "relevant_from": pl.Float64}


def label_rows(table: Table, columns: Columns | None, scales: Collection[Scale | None]) -> pl.DataFrame:
    """A row per label, with its `line` and texts. `judge` and `query_id` are null where the file has none."""
    if table.format == trec.RUN:
        raise InputError(f"{table.source}: this is a TREC run, where labels were expected.")
    if table.cells.is_empty() and table.format != LOG:
        raise InputError(f"{table.source}: the file holds no grades.")
    if table.format == LOG:
        log = table.cells.rename(dict(zip(table.cells.columns, table.header, strict=True)))
        return table.renamed(log.with_columns(line=table.lines, word=pl.lit(None, pl.String)), "judge")
    if has_fixed_columns(table):
        table, columns = _with_header(table), None
    if holds_preferences(table, columns):
        raise PreferencesError(table.source)
    table.note_rivals(("query_id", "doc_id", "judge"), columns)
    items = _items(table, columns)
    judge, query = table.find("judge", columns), "query_id" if table.candidates("query_id", columns) else "query"
    repeats = items[[query, *item_key(items.drop("query_id"))]]
    names = [name for scale in scales if scale for name in scale.names]
    # Beside `human`, a column `model` of small numbers, one per item, is that model's grades.
    as_grades = [
        i
        for i in [judge]
        if i is not None
        and fold(table.header[i]) in ("model", "judge")
        and not columns
        and could_be_grades(table, i, names)
        and all_distinct(repeats, repeats.columns)
    ]
    graded = grade_columns(table, columns, as_grades, names)
    if as_grades:
        judge = None
    elif judge is None:
        _note_separating_column(table, repeats)
    if len(graded) == 1 and (fold(table.header[graded[0]]) in KNOWN or judge is not None or columns):
        judges = [pl.lit(None, pl.String) if judge is None else table.text(judge)]
    else:
        judges, judge = [pl.lit(table.header[column]) for column in graded], None
    if len(graded) == 1:
        table.note_rivals(["grade"] if table.candidates("grade", columns) == graded else [], columns)
    parts = []
    for column, name in zip(graded, judges, strict=True):
        own = items.hstack(grade_cells(table, column, names)).with_columns(judge=name)
        if (reasons := reasons_of(table, graded, column, columns)) is not None:
            own = own.with_columns(reasoning=reasons)
        if (failed := failed_rows(table, graded, column)) is not None and failed.any():
            lines = own["line"].filter(failed)
            note(
                f"{table.source}: left out {count(lines.len(), 'row')} marked as failed: {table.unit} {listing(lines)}."
            )
            own = own.filter(~failed)
        parts.append(own)
    rows = pl.concat(parts, how="diagonal")
    given = rows["grade"].is_not_null() | rows["word"].is_not_null()
    if not given.any():
        raise InputError(f"{table.source}: the file holds no grades.")
    if len(graded) == 1 and (gaps := rows["line"].filter(~given)).len():
        note(f"{table.source}: left out {count(gaps.len(), 'row')} with no grade: {table.unit} {listing(gaps)}.")
    rows = rows if given.all() else rows.filter(given)
    for role in (query, "doc_id", *(["judge"] if judge is not None else [])):
        if rows[role].has_nulls():
            raise InputError(f"{table.at(rows.filter(pl.col(role).is_null())['line'][0])}: the {role} is empty.")
    return table.renamed(rows, "judge")


def _note_separating_column(table: Table, items: pl.DataFrame) -> None:
    """Where rows repeat an item, point out a column of unknown name that tells them apart."""
    unknown = [i for i, name in enumerate(table.header) if name and fold(name) not in KNOWN]
    if not unknown or all_distinct(items, items.columns):
        return
    distinct = items.n_unique()
    for own, name in ((table.text(i).alias("_"), table.header[i]) for i in unknown):
        if own.n_unique() <= max(2, len(own) / 2) and items.with_columns(own).n_unique() > distinct:
            advice = table.how_to_name("judge", name)
            note(f"{table.source}: rows repeat, and differ in {name}. Is that the judge? Use {advice}")
            return


def _with_header(table: Table) -> Table:
    if any(table.header):
        return table
    if len(table.header) == 3:
        table.refuse_sentences(0, 1)
        _refuse_absurd(table)
        return table.with_header("query_id", "doc_id", "grade")
    if len(table.header) == 4 and table.text(1).is_in(["0", "Q0"]).all():
        table.refuse_sentences(0, 2)
        return table.with_header("query_id", "iteration", "doc_id", "grade")
    raise InputError(
        f"{table.at(table.lines[0])}: {count(len(table.header), 'field')} and no header. Labels are TREC qrels "
        "(topic, iteration, document, grade), or a table with a header such as query_id, doc_id, grade."
    )


def _refuse_absurd(table: Table) -> None:
    """Three fields may be anything. Refuse those that make no sense as a topic, a document and a grade."""
    grades = table.numbers(2).drop_nulls()
    if table.cells.height > 1 and table.text(1).is_in(["0", "Q0"]).all():
        why = "every document would be 0"
    elif grades.len() and (grades <= 0).all():
        why = "nothing would be relevant"
    elif (grades.abs() > LARGEST_GRADE).any():
        why = f"some grades would be past {LARGEST_GRADE}"
    else:
        return
    raise InputError(
        f"{table.source}: there is no header, and read as topic, document and grade, {why}. "
        "Add a first line that names the columns, such as query_id, doc_id, grade."
    )


def _with_subtopics(items: pl.DataFrame, table: Table, columns: Columns | None) -> pl.DataFrame:
    """Diversity qrels have a subtopic where others have an iteration. They grade a document once for each."""
    if (named := table.find("subtopic", columns)) is not None:
        return items.with_columns(subtopic=table.ids(named))
    for column in table.named("iteration")[:1]:
        second = table.text(column)
        if (second != second[0]).any() and second.str.contains(r"^\d+$").all():
            pairs = items.select(*PAIR, second.alias("second"), *map(table.text, table.candidates("judge", columns)))
            if pairs.n_unique() > pairs.drop("second").n_unique():
                return items.with_columns(subtopic=second)
            if not (second == "0").any():
                return items.with_columns(iteration=second)  # Rounds, or subtopics that share no document.
    return items


def _note_exponents(table: Table, ids: pl.Series) -> None:
    """R writes a round number such as 100000 as `1e+05`, which matches no id in another tool's run."""
    if (short := ids.filter(ids.str.contains(r"^[1-9](\.[0-9]+)?e\+[0-9]{2}$"))).len():
        note(
            f"{table.source}: the id {short[0]} is kept as it is, and will not match {float(short[0]):.0f}. "
            "If R wrote the file, write it again after options(scipen = 999)."
        )


def _items(table: Table, columns: Columns | None) -> pl.DataFrame:
    texts = ("query", "passage", "note")
    found = {role: next(iter(table.candidates(role, columns)), None) for role in texts}
    found["query_id"] = table.find("query_id", columns)
    if found["query_id"] is None and table.find("query", columns) is None:
        raise table.missing("query_id")
    found["doc_id"] = table.find("doc_id", columns)
    if found["doc_id"] is None:
        if found["passage"] is None:
            raise table.missing("doc_id")
        note(f"{table.source}: no document ids, so a passage's text is its id. Or use {table.how_to_name('doc_id')}")
        found["doc_id"] = found["passage"]
    found |= {name: table.named(name)[0] for name in _KEPT_TEXT if table.named(name)}
    items = pl.DataFrame(
        {name: table.ids(i) if name in PAIR else table.text(i) for name, i in found.items() if i is not None}
    )
    _note_exponents(table, items["doc_id"])
    queries = [name for name in ("query_id", "query") if name in items.columns]
    if table.format == "workbook" and items[queries[0]].has_nulls():
        note(f"{table.source}: where the {queries[0]} is empty, as in merged cells, it is taken from the row above.")
        items = items.with_columns(pl.col(queries).forward_fill())
    for name, dtype in _KEPT_NUMBERS.items():
        for column in table.named(name)[:1]:
            numbers = table.numbers(column)
            if name == "turn":
                table.refuse(
                    numbers.is_null() & table.text(column).is_not_null(), column, "the turn {} is not a number."
                )
            items = items.with_columns(numbers.cast(dtype, strict=False).alias(name))
    if "scale" in table.header:
        items = items.with_columns(scale=table.text(table.header.index("scale")))
    if found["query_id"] is None:
        items = items.with_columns(query_id=pl.lit(None, pl.String))
    return _with_subtopics(items, table, columns).with_columns(line=table.lines)
