"""Any rectangular input as one thing: a header, cells, and the line that each row came from."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any

import polars as pl

from workbench.frames import as_list
from workbench.messages import InputError, count, listing, note, printable
from workbench.reading.asking import LeaveOut, ask, how_to_set
from workbench.reading.columns import TIERS, Columns, find_header, fold, last_part, names_given
from workbench.reading.files import check_columns
from workbench.reading.spreadsheet import GUARDED

NO_TEXT = pl.lit(None, pl.String)
_LIST_OF_ONE = r'^\[(?:"([^"\\]*)"|([-\d.]*))\]$'
_MOST_CHOICES = 12


@dataclass
class Table:
    """The `header` is as written, and all empty if the file had none. A column goes by one of `names`, or its place."""

    source: str
    format: str
    header: list[str]
    cells: pl.DataFrame
    lines: pl.Series
    unit: str = "line"
    plain: bool = False
    """Whether it is known that every cell is one word, which needs no trimming."""
    columns: Columns = field(default_factory=dict)
    """The columns that the user named for their roles."""
    leave_out: LeaveOut = field(default_factory=dict)
    """The rows that the user said to hold no grade."""
    read_as: str = ""
    """`labels`, `runs` or the like, which decides how the user can name the columns."""
    name: str = ""
    """The judge or the system, where the user named one."""
    kind: str = ""
    """`labels`, `runs` or `texts`, where the format says what the table holds."""
    fixed: bool = False
    """Whether names in `columns` that the table lacks are ignored, as where its format says what each column is."""

    def __post_init__(self) -> None:
        occurrences = Counter(self.header)
        self.names = [
            column if column and occurrences[column] == 1 else f"column{i}.{column}"
            for i, column in enumerate(self.header, 1)
        ]
        """The header, with the column's number before each name that is empty or repeated."""
        self.cells = self.cells.rename(dict(zip(self.cells.columns, self.names, strict=True)))
        self.given = {column for name in names_given(self.columns) for column in self.named(name)}
        """The columns that the user named for any role."""

    def at(self, line: int) -> str:
        return f"{self.source}, {self.unit} {line}"

    def error(self, problem: str, **choices: str) -> InputError:
        """What is wrong with the table, or unclear, and any choices that the user has."""
        return ask(f"{self.source}: {problem}", choices)

    def note(self, message: str, **choices: str) -> None:
        note(str(self.error(message, **choices)))

    def raw(self, column: str | int) -> pl.Series:
        """A column as text, exactly as written. A list or an object is JSON."""
        cells = self.cells[:, column]
        if cells.dtype.is_float():
            return cells.fill_nan(None).cast(str).str.strip_suffix(".0")
        return cells.cast(str)

    def text(self, column: str | int) -> pl.Series:
        """A column as trimmed text, null where empty. A list of one, as doccano writes a label, is its element."""
        cells = self.raw(column)
        if self.plain:
            return cells
        wrapping = GUARDED if self.format in {"CSV", "TSV", "workbook"} else _LIST_OF_ONE
        return cells.str.strip_chars().str.replace(wrapping, "$1$2").replace("", None)

    def ids(self, column: str | int) -> pl.Series:
        """A column of ids. pandas writes whole numbers as `7.0` once a column has had a gap, and that is undone."""
        ids = self.text(column)
        is_float = str(ids.first(ignore_nulls=True)).endswith((".0", ",0")) and self.format not in {"frame", "Parquet"}
        if is_float and ids.str.contains(r"^(0|[1-9][0-9]*)[.,]0$").all():
            self.note(f"every {ids.name} ends in .0, so 7.0 is read as 7.")
            return ids.str.head(-2)
        return ids

    def required_ids(self, column: str, role: str) -> pl.Series:
        """A column of ids, of which none may be empty."""
        ids = self.ids(column).alias(role)
        self.refuse(ids.is_null(), column, f"the {role} is empty.")
        return ids

    def numbers(self, column: str | int) -> pl.Series:
        """A column as floats, null where a cell is not a number. A decimal comma is understood."""
        cells = self.cells[:, column]
        numbers = (cells if cells.dtype.is_numeric() else self.raw(column)).cast(float, strict=False)
        if numbers.count() < cells.count():
            text = self.text(column).str.normalize("NFKC").str.replace("−", "-")
            # Beside numbers with points, 1,234 may be a thousand; it is left for the caller to refuse.
            digits = r"\d{1,2}|\d{4,}" if text.str.contains(r"^-?\d*\.\d+$").any() else r"\d+"
            numbers = text.str.replace(rf"^([-+]?\d+),({digits})([eE][-+]?\d+)?$", "$1.$2$3").cast(float, strict=False)
        return numbers.fill_nan(None) if numbers.is_nan().any() else numbers

    def named(self, name: str) -> list[str]:
        """The columns of a name, which may have a `*`. Failing that, case, punctuation and the path may differ."""
        exact = [column for column in self.names if column == name or ("*" in name and fnmatchcase(column, name))]
        return exact or [column for column in self.names if fold(name) in (fold(column), last_part(column))]

    def candidates(self, role: str) -> list[str]:
        """The columns that the user named for a role, else those with the best of its usual names."""
        columns = []
        for name in as_list(self.columns.get(role, [])):
            matches = self.named(name)
            if not (matches or self.fixed):
                raise self.error(f"there is no column {name!r}. {self.describe_columns()}")
            if len(matches) > 1 and "*" not in name:
                raise self.ambiguous(role, matches)
            columns += matches
        for tier in TIERS[role]:
            columns = columns or [
                column for column in self.names if last_part(column) in tier and column not in self.given
            ]
        # In PyTerrier and Terrier, `docid` is only the index's own number.
        return ["docno"] if columns == ["docid"] and "docno" in self.names and role not in self.columns else columns

    def has(self, *roles: str) -> bool:
        """Whether there is a column for any of these roles."""
        return any(map(self.candidates, roles))

    def find(self, role: str) -> str | None:
        """The one column that plays a role, if any does."""
        return self.require(role) if self.has(role) else None

    def require(self, role: str) -> str:
        if not (columns := self.candidates(role)):
            raise self.missing(role)
        if not all(self.text(other).equals(self.text(columns[0])) for other in columns[1:]):
            raise self.ambiguous(role, columns)
        return columns[0]

    def how_to_name(self, role: str, names: str | list[str]) -> str:
        return how_to_set("columns", role, names, self.columns, self.read_as)

    def choices(self, role: str, names: Sequence[str]) -> dict[str, str]:
        """Each of these columns with a few of its values, and how to name it for the role."""
        choices = {}
        for name in names[: _MOST_CHOICES if self.read_as else 0]:
            values = self.text(name).drop_nulls().unique(maintain_order=True).str.extract(r"(.{1,24})")
            choices[f"{name} ({listing(values, 3)}) is the {role}"] = self.how_to_name(role, name)
        return choices

    def ambiguous(self, role: str, names: list[str], **more: str) -> InputError:
        """The question of which column plays a role. `more` are further choices."""
        if role == "grade" and names[1:]:
            more[f"{listing(names, _MOST_CHOICES)} are criteria"] = self.how_to_name("criteria", names)
        return self.error(
            f"{count(len(names), 'column')} could be the {role}: {listing(names, _MOST_CHOICES)}. Which is meant?",
            **self.choices(role, names) | more,
        )

    def missing(self, role: str, **more: str) -> InputError:
        choices = self.choices(role, [name for name in self.names if name not in self.given])
        return self.error(f"found no {role} column. {self.describe_columns()}", **choices, **more)

    def describe_columns(self) -> str:
        return f"The columns are {listing(self.names, 15)}." if any(self.header) else "The file has no header."

    def refuse(self, bad: pl.Series, column: str | int, problem: str) -> None:
        """Raise for the first row where `bad` holds. `{}` in `problem` stands for the cell."""
        if bad.any():
            row = bad.arg_true()[0]
            cell = repr((self.text(column)[row] or "")[:60])
            raise InputError(f"{self.at(self.lines[row])}: {problem.replace('{}', cell)}")

    def without(self, rows: pl.Series, why: str) -> "Table":
        """The table less these rows, with a note."""
        if (lines := self.lines.filter(rows)).len():
            self.note(f"left out {count(lines.len(), 'row')} {why}: {self.unit} {listing(lines)}.")
        kept = rows.ne_missing(True)
        return replace(self, cells=self.cells.filter(kept), lines=self.lines.filter(kept))

    def renamed(self, rows: pl.DataFrame, column: str) -> pl.DataFrame:
        """The rows with the table's `name`, if it has one, as their judge or system. Several keep theirs behind it."""
        if not self.name:
            return rows
        several = column in rows and rows[column].n_unique() > 1
        return rows.with_columns((f"{self.name}/" + pl.col(column) if several else pl.lit(self.name)).alias(column))


def grid_table(
    grid: pl.DataFrame, source: str, format: str, columns: Columns | None, unit: str = "line", plain: bool = False
) -> Table:
    """The table in a grid of texts with a column `line`. Its header may have a title above it, or be absent."""
    grid = grid.fill_null("")
    if not plain:
        grid = grid.filter(pl.any_horizontal(pl.exclude("line").str.contains(r"\S")))
    cells = grid.drop("line")
    if not (head := cells.head(40).rows()):
        raise InputError(f"{source}: the file is empty.")
    row, known = find_header(head, columns)
    header = [""] * cells.width
    # Under a header of unknown names, or under a survey's questions, there is a column of numbers.
    is_number = [[bool(re.fullmatch(r"\s*[-+]?[\d.,]+\s*", cell)) for cell in cells_in_line] for cells_in_line in head]
    numeric_columns = [
        i for i, cells_in_line in enumerate(zip(*is_number[3:] or is_number[-1:], strict=True)) if all(cells_in_line)
    ]
    if known or (cells.width > 2 and numeric_columns and not any(is_number[0])):
        header = [cell.strip() for cell in head[row]]
        if full_rows := sum(above.count("") <= header.count("") for above in head[:row]):
            note(
                f"{source}: passed over {count(full_rows, 'full row')} above the header. If that is data, move it down."
            )
        last_header_row = max(
            (
                i
                for i, later_row in enumerate(head[: row + 3])
                if _continues_header(later_row, head[row], numeric_columns)
            ),
            default=row,
        )
        # Files joined end to end repeat their header.
        is_header = pl.all_horizontal(pl.col(name) == cell for name, cell in zip(cells.columns, head[row], strict=True))
        grid = grid.slice(last_header_row + 1).filter(~is_header)
    used = {
        name: cell
        for name, cell in zip(cells.columns, header, strict=True)
        if cell or plain or grid[name].str.contains(r"\S").any()
    }
    return Table(source, format, list(used.values()), grid[list(used)], grid["line"], unit, plain)


def _continues_header(cells: Sequence[str], header: Sequence[str], numeric: list[int]) -> bool:
    """Survey tools put the questions in a second row, in which some of the names may come again.

    Qualtrics adds a row of import ids, and SurveyMonkey says there what kind of response each column has.
    """
    repeats = sum(fold(cell) == fold(name) != "" for cell, name in zip(cells, header, strict=True))
    has_question = any(re.search(r"\w \w.*\?$|^Response$", cells[i]) for i in numeric)
    return cells != header and (repeats > 1 or has_question or cells[0].startswith('{"ImportId"'))


def record_table(records: Iterable[tuple[int, Any]], source: str, format: str, unit: str) -> Table:
    """A table from records that each come with their line's number. The fields of nested objects get dotted names."""
    flat = []
    for line, record in records:
        if not isinstance(record, Mapping):
            raise InputError(f"{source}, {unit} {line}: expected a JSON object of named fields.")
        flat.append((line, flatten(record)))
    header = list(dict.fromkeys(key for _, record in flat for key in record))
    check_columns(len(header), source)
    return rows_table(source, format, header, [(line, *map(record.get, header)) for line, record in flat], unit)


def flatten(record: Mapping[Any, Any], path: str = "") -> dict[str, Any]:
    """An object whose keys start with digits is keyed by ids or grades, not by names, and stays one value.

    >>> flatten({"meta": {"query": {"id": 7}}, "votes": {"0": 2}})
    {'meta.query.id': 7, 'votes': {'0': 2}}
    """
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict) and not any(str(name)[:1].isdigit() for name in value):
            flat |= flatten(value, f"{path}{key}.")
        else:
            flat[f"{path}{key}"] = value
    return flat


def rows_table(
    source: str, format: str, header: Sequence[str], rows: Sequence[Sequence[Any]], unit: str = "line", **more: Any
) -> Table:
    """A table from rows that each start with their line's number. `more` are further fields of the table."""
    lines, *cells = ([row[i] for row in rows] for i in range(len(header) + 1))
    return Table(source, format, list(header), pl.DataFrame(list(map(as_texts, cells))), pl.Series(lines), unit, **more)


def as_texts(values: Iterable[Any]) -> pl.Series:
    """Any values as a column of texts. What is no text becomes JSON."""
    texts = (value if value is None or isinstance(value, str) else _JSON.encode(value) for value in values)
    return pl.Series([text and printable(text) for text in texts], dtype=pl.String)


_JSON = json.JSONEncoder(ensure_ascii=False, default=lambda one: one.tolist() if hasattr(one, "tolist") else str(one))


def frame_table(frame: Any, source: str = "the frame", format: str = "frame") -> Table:
    """A table from a polars or a pandas frame. polars' own conversion needs pyarrow, which a user may not have."""
    if isinstance(frame, pl.DataFrame):
        needs_json = pl.selectors.nested() | pl.selectors.by_dtype(pl.Object, pl.Binary, pl.Duration)
        cells = frame.with_columns(as_texts(column.to_list()).alias(column.name) for column in frame.select(needs_json))
    else:
        frame = frame.reset_index() if any(frame.index.names) else frame
        cells = pl.DataFrame(
            [
                pl.Series(column.to_numpy())
                if column.to_numpy().dtype.kind in "biuf"
                else as_texts(column.astype(object).where(column.notna(), None))
                for _, column in frame.items()
            ]
        )
    return Table(source, format, list(map(str, frame.columns)), cells, pl.int_range(len(frame), eager=True) + 1, "row")
