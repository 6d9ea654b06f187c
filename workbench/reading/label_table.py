"""The labels in one table: a row for each label, or a column for each judge, criterion or item."""

import re
from dataclasses import replace

import polars as pl

from workbench.frames import KEY_COLUMNS, PAIR, Scale, item_key
from workbench.items import PICKING
from workbench.keys import all_distinct
from workbench.messages import InputError, count, note
from workbench.reading.asking import ask
from workbench.reading.columns import KEPT, KNOWN, fold, last_part, spelt_as, usual_names, words_of
from workbench.reading.formats import trec
from workbench.reading.formats.annotation_log import FORMAT as LOG
from workbench.reading.grade_columns import choose_grades, drop_failed, free_columns, item_columns, named_like_grades
from workbench.reading.grades import LARGEST_GRADE, TRUTH, Scales, could_be_grades, grade_cells
from workbench.reading.table import Table

VOTES = Scale.parse("A/B/tie")
_SIDES = (
    r"(model|system|answer|response|doc)?a|(model|system|doc)1|left|first",
    r"(model|system|answer|response|doc)?b|(model|system|doc)2|right|second",
    r"tie.*|equal|same|both.*|neither|draw",
)
_REASON = re.compile(r"(?i)(reasons?|reasoning|rationale|explanation|justification)$")


class PreferencesError(InputError):
    """Preferences were given where grades belong."""


def holds_preferences(table: Table) -> bool:
    paired = (table.has("doc_a") and table.has("doc_b")) or (table.has("winner") and table.has("loser"))
    return paired and not table.has("doc_id", "system_a")


def label_rows(table: Table, scales: Scales) -> pl.DataFrame:
    """A row per label, with its `line` and texts. `judge` and `query_id` are null where the file has none."""
    if table.format == LOG:
        log = table.cells.rename(dict(zip(table.cells.columns, table.header, strict=True)))
        return table.renamed(log.with_columns(line=table.lines, word=pl.lit(None, pl.String)), "judge")
    table = _as_long_table(replace(table, read_as=table.read_as or "labels"), scales)
    role, graded = _named_grades(table, scales)
    likely = graded or named_like_grades(table, free_columns(table))
    table = drop_failed(table, graded, [] if scales.declared and (graded or len(likely) == 1) else likely)
    items = read_key(table)
    key = items.select(
        "^query$" if items["query_id"].count() == 0 else "query_id", *item_key(items)[1:], "^system$", "^criterion$"
    )
    graded = graded or choose_grades(table, free_columns(table), key, scales.names)
    judge = table.find("judge")
    # A query's id alone is the item, unless one judge has several rows for it.
    is_lone = key.width == 1 and "query_id" not in table.columns and not table.has("id")
    if is_lone and not key.with_columns(map(table.text, table.candidates("judge"))).is_unique().all():
        raise table.missing("doc_id")
    if judge is None:
        _note_separating_column(table, key, graded)
    elif "system" in items and judge in table.candidates("system"):
        question = f"{table.source}: did the {table.header[judge]} give the answers, or grade them?"
        raise ask(question, table.choices("system", [judge]) | table.choices("judge", [judge]))
    items = items.with_columns(
        *read_kept(table),
        **{role: table.text(i) for role in ("passage", "note") for i in table.candidates(role)[:1]},
        judge=pl.lit(None, pl.String) if judge is None else table.text(judge),
    )
    parts = []
    for column in graded:
        own = items.with_columns(*_grades(table, column, items, scales), *_reasons(table, column, role, graded))
        name = table.names[column]
        if role == "criteria":
            own = own.with_columns(criterion=pl.lit(spelt_as(name, scales.criteria)))
        elif len(graded) > 1 or (judge is None and not table.given and last_part(name) not in KNOWN | {"relevant"}):
            own = own.with_columns(judge=pl.lit(name))
        parts.append(own)
    rows = pl.concat(parts, how="diagonal")
    is_given = rows["grade"].is_not_null() | rows["word"].is_not_null()
    if not is_given.any():
        raise InputError(f"{table.source}: the file holds no grades.")
    if not is_given.all():
        rows = rows.filter(is_given)
        if len(graded) == 1 and table.kind != "labels":
            table.without(~is_given, "with no grade")
    required = [name for name in key.columns if name in ("query", *PAIR, "system_a", "system_b")]
    for name in required if judge is None else [*required, "judge"]:
        if rows[name].has_nulls():
            raise InputError(f"{table.at(rows.filter(pl.col(name).is_null())['line'][0])}: the {name} is empty.")
    return table.renamed(rows, "judge")


def _as_long_table(table: Table, scales: Scales) -> Table:
    """The table with a header, and with its items in rows."""
    if table.format == trec.RUN:
        raise InputError(f"{table.source}: this is a TREC run, where labels were expected.")
    if table.cells.is_empty():
        raise InputError(f"{table.source}: the file holds no grades.")
    if not any(table.header):
        return _with_header(table)
    if holds_preferences(table):
        raise PreferencesError(
            f"{table.source}: these are preferences between two passages, not grades. `workbench agree` and "
            "`workbench eval -m Compat` take them as they are. In Python, wb.read_preferences reads them."
        )
    header = table.header
    if header.count("score") == 2 and "saved_cost" in header:
        # Quati's script adds its grade as a second `score`, after the retrieval score.
        return replace(
            table, header=[*header[: header.index("score")], "retrieval_score", *header[header.index("score") + 1 :]]
        )
    if not (columns := item_columns(table, scales.names)):
        return _with_judges_apart(table, scales)
    table = drop_failed(table, columns, [])
    raters = table.text(table.require("judge"))
    parts = (pl.select(judge=raters, id=pl.lit(table.names[i]), grade=table.text(i), line=table.lines) for i in columns)
    cells = pl.concat(parts).drop_nulls("grade")
    lines = cells.drop_in_place("line")
    return replace(table, header=cells.columns, cells=cells, lines=lines, columns={}, leave_out={})


def _with_judges_apart(table: Table, scales: Scales) -> Table:
    """Beside `human`, a column `model` or `judge` of small numbers holds that one's grades, and names nobody."""
    for i in [] if table.has("grade") or table.given else table.candidates("judge"):
        if fold(table.header[i]) in ("model", "judge") and could_be_grades(table, i, scales.names):
            others = [j for j in free_columns(table) if could_be_grades(table, j, scales.names)]
            return replace(table, columns={"grade": [table.names[j] for j in sorted([i, *others])]})
    return table


def _with_header(table: Table) -> Table:
    if len(table.header) == 4 and table.text(1).is_in(["0", "Q0"]).all():
        return table.with_header("query_id", "iteration", "doc_id", "grade")
    if len(table.header) != 3:
        raise InputError(
            f"{table.at(table.lines[0])}: {count(len(table.header), 'field')} and no header. Labels are TREC qrels "
            "(topic, iteration, document, grade), or a table with a header such as query_id, doc_id, grade."
        )
    table, grades = table.with_header("query_id", "doc_id", "grade"), table.numbers(2).drop_nulls()
    absurdities = {
        "every document would be 0": table.cells.height > 1 and table.text(1).is_in(["0", "Q0"]).all(),
        "nothing would be relevant": grades.len() and (grades <= 0).all(),
        f"some grades would be past {LARGEST_GRADE}": (grades.abs() > LARGEST_GRADE).any(),
    }
    if why := next(filter(absurdities.get, absurdities), None):
        raise InputError(
            f"{table.source}: there is no header, and read as topic, document and grade, {why}. "
            "Add a first line that names the columns, such as query_id, doc_id, grade."
        )
    return table


def _named_grades(table: Table, scales: Scales) -> tuple[str, list[int]]:
    """`grade` or `criteria`, and the columns that the user, the rubric or a pair's `winner` shows to hold them."""
    for role in ("criteria", "grade"):
        if named := [i for i in table.candidates(role) if i in table.given]:
            return role, named
    declared = [i for name in scales.criteria for i in table.named(name)]
    if declared and not table.has("criterion"):
        return "criteria", declared
    return "grade", [table.require("winner")] if table.has("system_a") and table.has("winner") else []


def _grades(table: Table, column: int, items: pl.DataFrame, scales: Scales) -> pl.DataFrame:
    """The grades in a column. Those of two things side by side name the winner, by its id or by its side."""
    cells = grade_cells(table, column, scales.names)
    is_winner = column in table.candidates("winner")
    if "system_a" not in items or not (is_winner or cells["word"].count()):
        return cells
    given = table.ids(column)
    word = given.str.to_lowercase().str.replace_all(r"[\W_]", "")
    a, b, tie = (word.str.contains(f"^({side})$") for side in _SIDES)
    # A file goes by ids or by sides, and not each row in its own way: a document may well be called `b`.
    by_id, by_side = (
        pl.select(grade=pl.when(first).then(0.0).when(second).then(1.0).when(tie).then(2.0)).to_series()
        for first, second in ((given == items["system_a"], given == items["system_b"]), (a, b))
    )
    votes = max(by_id, by_side, key=pl.Series.count)
    is_unknown = votes.is_null() & given.is_not_null()
    if is_unknown.any() and not is_winner:
        return cells
    table.refuse(is_unknown, column, "the winner {} is neither of the two. Write its id, or a, b or tie.")
    return pl.select(votes, word=pl.lit(None, pl.String), scale=pl.lit(str(VOTES)))


def _reasons(table: Table, column: int, role: str, graded: list[int]) -> list[pl.Series]:
    """The reasons that are named after a column of grades. Those of a whole row go with the grades of one judge."""

    def stem(name: str) -> list[str]:
        return [word for word in words_of(_REASON.sub("", name)) if word not in usual_names("grade")]

    reasons = [i for i, name in enumerate(table.header) if _REASON.search(name) and i not in graded]
    own = [i for i in reasons if stem(table.header[i]) == stem(table.header[column])]
    shared = table.candidates("reasoning")
    if "reasoning" in table.columns or not own:
        own = (
            shared + reasons * (len(graded) == 1)
            if len(graded) == 1 or role == "criteria" or table.given.intersection(shared)
            else []
        )
    return [table.text(i).alias("reasoning") for i in own[:1]]


def _note_separating_column(table: Table, key: pl.DataFrame, graded: list[int]) -> None:
    """Where rows repeat an item, point out a column of unknown name that tells them apart."""
    unknown = [i for i, name in enumerate(table.header) if name and last_part(name) not in KNOWN and i not in graded]
    if not unknown or all_distinct(key, key.columns):
        return
    for i in unknown:
        own = table.text(i)
        if own.n_unique() <= max(2, len(own) / 2) and key.with_columns(other=own).n_unique() > key.n_unique():
            question = f"{table.source}: rows repeat an item, and differ in {table.names[i]}. What is that?"
            note(str(ask(question, table.choices("judge", [i]) | table.choices("criterion", [i]))))
            return


def key_columns(table: Table) -> dict[str, int]:
    """The columns that say which item a row is about. Without a query's id, its text stands for it."""
    found = {role: table.find(role) for role in KEY_COLUMNS}
    query = next(iter(table.candidates("query")), None)
    if None in (found["system_a"], found["system_b"]):
        found["system_a"] = found["system_b"] = None
    if found["doc_id"] is None and found["system_a"] is None:
        is_answer = table.named("system") or "system" in table.columns
        if table.has("passage") and table.has("query_id", "query") and table.read_as == "labels" and not is_answer:
            advice = table.how_to_name("doc_id", "NAME")
            note(f"{table.source}: no document ids, so a passage's text is its id. Or use {advice}")
            found["doc_id"] = table.find("passage")
        else:
            found["system"] = table.find("system") if table.has("system") else next(iter(table.named("version")), None)
    if found["query_id"] is None and found["doc_id"] is None:
        found["query_id"] = table.find("id")
    if found["query_id"] is None and query is None and found["system_a"] is None:
        raise table.missing("query_id")
    return {role: i for role, i in (found | {"query": query}).items() if i is not None}


def read_key(table: Table) -> pl.DataFrame:
    """Each row's item, with its `line`, and with its `criterion` and `query` if the table has them."""
    found = key_columns(table) | ({"criterion": table.require("criterion")} if table.has("criterion") else {})
    items = pl.DataFrame({role: table.ids(i) for role, i in found.items()}).with_columns(line=table.lines)
    queries = [name for name in ("query_id", "query") if name in found]
    if not queries:  # Each battle is on a question of its own.
        items = items.with_columns(query_id=pl.format("{}:{}", pl.lit(table.source), "line"))
    elif table.format == "workbook" and items[queries[0]].has_nulls():
        note(f"{table.source}: where the {queries[0]} is empty, as in merged cells, it is taken from the row above.")
        items = items.with_columns(pl.col(queries).forward_fill())
    if "query_id" not in items:
        items = items.with_columns(query_id=pl.lit(None, pl.String))
    if "turn" in found:
        turns = table.numbers(found["turn"])
        table.refuse(
            items["turn"].is_not_null() & (turns % 1).ne_missing(0), found["turn"], "the turn {} is not a number."
        )
        items = items.with_columns(turn=turns.cast(pl.Int64, strict=False))
    if "system_a" in found:
        table.refuse(items["system_a"] == items["system_b"], found["system_a"], "{} is compared with itself.")
    if "system" in found:
        return items.with_columns(doc_id="system")
    if "doc_id" not in found:
        return items
    # R writes a round number such as 100000 as 1e+05, which matches no id in another tool's run.
    if (short := items["doc_id"].filter(items["doc_id"].str.contains(r"^[1-9](\.[0-9]+)?e\+[0-9]{2}$"))).len():
        note(
            f"{table.source}: the id {short[0]} is kept as it is, and will not match {float(short[0]):.0f}. "
            "If R wrote the file, write it again after options(scipen = 999)."
        )
    for i in table.named("system")[:1]:
        if table.ids(i).eq(items["doc_id"]).all():
            items = items.with_columns(system=table.ids(i))
    return _with_subtopics(items, table)


def _with_subtopics(items: pl.DataFrame, table: Table) -> pl.DataFrame:
    """Diversity qrels have a subtopic where others have an iteration. They grade many documents once for each."""
    for column in [] if "subtopic" in items else table.named("iteration")[:1]:
        second = table.text(column).alias("second")
        if (second != second[0]).any() and second.str.contains(r"^\d+$").all():
            pairs = items.select(*PAIR, *map(table.text, table.candidates("judge")))
            repeats = pairs.with_columns(second).n_unique() - pairs.n_unique()
            agree = pairs.with_columns(map(table.text, table.candidates("grade"))).n_unique() == pairs.n_unique()
            # A few conflicts, or a few rows with another number than the rest, are slips. They go by `duplicates`.
            is_common = repeats > max(1, len(pairs) / 20) and max(second.unique_counts()) < 0.7 * len(pairs)
            if repeats and (agree or is_common):
                return items.with_columns(subtopic=second)
            if not (second == "0").any():
                return items.with_columns(iteration=second)  # Rounds, or subtopics that share no document.
    return items


def read_kept(table: Table) -> list[pl.Series]:
    """The columns of `KEPT`. One with a cell of another type means something else, and is passed over."""
    found = {}
    for name, kind in KEPT.items():
        for i in table.named(name)[:1] if kind is float or name in table.header else []:
            cells = text = table.text(i)
            if kind is bool:
                cells = text.str.to_lowercase().replace_strict(TRUTH | {"1": 1.0, "0": 0.0}, default=None)
            elif kind is not str:
                cells = table.numbers(i)
            if kind is float or cells.count() == text.count():
                found[name] = cells.cast(kind, strict=False).alias(name)
    if table.named("plan_version") and "probability" in found:
        found.setdefault("picked", pl.Series("picked", ["drawn"] * table.cells.height))
    # A probability may as well be the judge's confidence. It is the chance of being sampled only beside `picked`.
    is_picked = "picked" in found and found["picked"].is_in(["drawn", "chosen"]).all()
    return [cells for name, cells in found.items() if is_picked or name not in PICKING]
