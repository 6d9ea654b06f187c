"""Any rectangular input as one thing: a header, cells, and the line that each row came from."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any, Literal

import polars as pl

from workbench.messages import InputError, count, listing, note, printable
from workbench.reading.asking import LeaveOut, ask, how_to_set
from workbench.reading.columns import TIERS, Columns, as_list, find_header, fold, last_part, names_given
from workbench.reading.files import check_columns
from workbench.reading.spreadsheet import GUARDED

Kind = Literal["labels", "runs", "texts", "preferences"]

_MOST_CHOICES = 12


@dataclass(frozen=True)
class Table:
    """Columns go by position, since a header may repeat a name. It is all empty if the file had none."""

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
    read_as: str | None = None
    """`labels`, `runs` or the like, which decides how the user can name the columns."""
    name: str | None = None
    """The judge or the system, where the user named one."""
    kind: Kind | None = None
    """What the table holds, where its format says so."""
    fixed: bool = False
    """Whether names in `columns` that the table lacks are ignored, as where its format says what each column is."""
    by_line: bool = False
    """Whether each row stands alone, so that the file can be read a block at a time."""

    def at(self, line: int) -> str:
        return f"{self.source}, {self.unit} {line}"

    @cached_property
    def names(self) -> list[str]:
        """A name for each column that picks it alone. One that is empty or repeated gets the column's number."""
        times = Counter(self.header)
        return [name if name and times[name] == 1 else f"{name}#{i}" for i, name in enumerate(self.header, 1)]

    def raw(self, column: int) -> pl.Series:
        """A column as text, exactly as written."""
        cells = self.cells.to_series(column)
        if cells.dtype == pl.List:
            return pl.Series(map(cell_text, cells.to_list()), dtype=pl.String)
        if cells.dtype.is_float():
            return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        return cells.cast(pl.String)

    def text(self, column: int) -> pl.Series:
        """A column as trimmed text, null where empty."""
        cells = self.raw(column)
        if self.plain:
            return cells
        cells = cells.str.strip_chars().replace("", None)
        return cells.str.replace(GUARDED, "$1") if self.format in ("CSV", "TSV", "workbook") else cells

    def ids(self, column: int) -> pl.Series:
        """A column of ids. pandas writes whole numbers as `7.0` once a column has had a gap, and that is undone."""
        ids = self.text(column)
        if self.format in ("frame", "Parquet") or not str(ids.first(ignore_nulls=True)).endswith((".0", ",0")):
            return ids
        if not ids.str.contains(r"^(0|[1-9][0-9]*)[.,]0$").all():
            return ids
        note(f"{self.source}: every {self.header[column] or 'id'} ends in .0, so 7.0 is read as 7.")
        return ids.str.head(-2)

    def numbers(self, column: int) -> pl.Series:
        """A column as floats, null where a cell is not a number. A decimal comma is understood."""
        cells = self.cells.to_series(column)
        if not (cells.dtype.is_numeric() or cells.dtype == pl.Boolean):
            cells = self.raw(column)
        numbers = cells.cast(pl.Float64, strict=False)
        if numbers.null_count() > cells.null_count():
            text = self.text(column).str.normalize("NFKC").str.replace("−", "-")
            # Beside numbers with points, 1,234 may be a thousand; it is left for the caller to refuse.
            digits = r"\d{1,2}|\d{4,}" if text.str.contains(r"^-?\d*\.\d+$").any() else r"\d+"
            text = text.str.replace(rf"^([-+]?\d+),({digits})([eE][-+]?\d+)?$", "$1.$2$3")
            numbers = text.cast(pl.Float64, strict=False)
        return numbers.fill_nan(None)

    def named(self, name: str) -> list[int]:
        """The columns of a name, which may have a `*`. Failing that, case, punctuation and the path may differ."""
        exact = [i for i, own in enumerate(self.names) if own == name or ("*" in name and fnmatchcase(own, name))]
        return exact or [i for i, own in enumerate(self.header) if own and fold(name) in (fold(own), last_part(own))]

    def candidates(self, role: str) -> list[int]:
        """The columns that the user named for a role, else those with the best of its usual names."""
        found = []
        for name in as_list(self.columns.get(role, [])):
            same = self.named(name)
            if not (same or self.fixed):
                raise InputError(f"{self.source}: there is no column {name!r}. {self.describe_columns()}")
            if len(same) > 1 and "*" not in name:
                raise self.ambiguous(role, same)
            found += same
        for tier in TIERS[role]:
            found = found or [
                i for i, name in enumerate(self.header) if last_part(name) in tier and i not in self.given
            ]
        if role == "doc_id" and role not in self.columns and {"docid", "docno"} <= set(self.header):
            return self.named("docno")  # In PyTerrier and Terrier, `docid` is only the index's own number.
        return found

    @cached_property
    def given(self) -> set[int]:
        """The columns that the user named for any role."""
        return {i for name in names_given(self.columns) for i in self.named(name)}

    def has(self, *roles: str) -> bool:
        """Whether there is a column for any of these roles."""
        return any(map(self.candidates, roles))

    def find(self, role: str) -> int | None:
        """The one column that plays a role, if any does."""
        found = self.candidates(role)
        if any(not self.text(other).equals(self.text(found[0])) for other in found[1:]):
            raise self.ambiguous(role, found)
        return found[0] if found else None

    def require(self, role: str) -> int:
        found = self.find(role)
        if found is None:
            raise self.missing(role)
        return found

    def how_to_name(self, role: str, names: str | list[str]) -> str:
        return how_to_set("columns", role, names, self.columns, self.read_as or "labels")

    def choices(self, role: str, found: Iterable[int]) -> dict[str, str]:
        """Each of these columns with a few of its values, and how to name it for the role."""
        choices = {}
        for i in list(found)[: _MOST_CHOICES if self.read_as else 0]:
            values = self.text(i).drop_nulls().unique(maintain_order=True).str.replace_all(r"\s+", " ").str.head(24)
            choices[f"{self.names[i]} ({listing(values, 3) or 'empty'}) is the {role}"] = self.how_to_name(
                role, self.names[i]
            )
        return choices

    def ambiguous(self, role: str, found: Sequence[int], **more: str) -> InputError:
        """The question of which column plays a role. `more` are further choices."""
        names = [self.header[i] for i in found]
        problem = f"{listing(names, _MOST_CHOICES)} could {'each ' * (len(names) > 1)}be the {role}"
        if repeated := next((name for name in names if names.count(name) > 1), None):
            problem = f"{names.count(repeated)} columns are named {repeated}"
        return ask(f"{self.source}: {problem}. Which is meant?", self.choices(role, found) | more)

    def missing(self, role: str, **more: str) -> InputError:
        unused = (i for i in range(len(self.header)) if i not in self.given)
        return ask(
            f"{self.source}: found no {role} column. {self.describe_columns()}", self.choices(role, unused) | more
        )

    def describe_columns(self) -> str:
        names = [name for name in self.header if name]
        return f"The columns are {listing(names, 15)}." if names else "The file has no header."

    def refuse(self, bad: pl.Series, column: int, problem: str) -> None:
        """Raise for the first row where `bad` holds. `{}` in `problem` stands for the cell."""
        if bad.any():
            row = bad.arg_true()[0]
            cell = repr((self.text(column)[row] or "")[:60])
            raise InputError(f"{self.at(self.lines[row])}: {problem.replace('{}', cell)}")

    def with_header(self, *header: str) -> "Table":
        """Only the number of fields says what a table with no header is. Ids with spaces show that this misled."""
        for column in () if self.plain else (0, header.index("doc_id")):
            advice = "If it is one, add a first line that names the columns, such as query_id, doc_id and the like."
            spaced = self.text(column).str.contains(r"\s").fill_null(False)
            self.refuse(spaced, column, f"the file has no header, and {{}} does not look like an id. {advice}")
        return replace(self, header=list(header), fixed=True)

    def without(self, rows: pl.Series, why: str) -> "Table":
        """The table less these rows, with a note."""
        if not rows.any():
            return self
        lines = self.lines.filter(rows)
        note(f"{self.source}: left out {count(lines.len(), 'row')} {why}: {self.unit} {listing(lines)}.")
        kept = ~rows.fill_null(False)
        return replace(self, cells=self.cells.filter(kept), lines=self.lines.filter(kept))

    def renamed(self, rows: pl.DataFrame, column: str) -> pl.DataFrame:
        """The rows with the table's `name`, if it has one, as their judge or system. Several keep theirs behind it."""
        if self.name is None:
            return rows
        several = column in rows.columns and rows[column].n_unique() > 1
        name = pl.format("{}/{}", pl.lit(self.name), column) if several else pl.lit(self.name, pl.String)
        return rows.with_columns(name.alias(column))


def grid_table(
    grid: pl.DataFrame, source: str, name: str, columns: Columns | None, unit: str, plain: bool = False
) -> Table:
    """The table in a grid of cells, whose header may have a title above it, or be absent."""
    if not plain:
        grid = grid.filter(pl.any_horizontal(pl.exclude("line").str.contains(r"\S")))
    if grid.is_empty():
        raise InputError(f"{source}: the file is empty.")
    head = grid.drop("line").head(40).fill_null("").rows()
    row, known = find_header(head, columns)
    header = [""] * (grid.width - 1)
    if known or _names_above_numbers(head):
        note_rows_above(head[: row + 1], source)
        header = [cell.strip() for cell in head[row]]
        # Survey tools put the questions, the options or their own ids in one or two more rows.
        below = enumerate(head[row + 1 : row + 3], row + 1)
        last = max((i for i, cells in below if _continues_header(cells, header)), default=row)
        # Files joined end to end repeat their header.
        again = pl.all_horizontal(pl.col(str(i)).fill_null("") == cell for i, cell in enumerate(head[row]))
        grid = grid.slice(last + 1).filter(~again)
    used = [i for i, cell in enumerate(header) if cell or plain or grid[str(i)].str.contains(r"\S").any()]
    return Table(source, name, [header[i] for i in used], grid.select(map(str, used)), grid["line"], unit, plain)


def _continues_header(cells: Sequence[str], header: Sequence[str]) -> bool:
    """Qualtrics has a row of import ids, and SurveyMonkey one of kinds of response. Others repeat some names."""
    if any(cell.startswith('{"ImportId"') for cell in cells) or (not cells[0] and "Response" in cells):
        return True
    return list(cells) != header and fold(cells[0][:80]) == fold(header[0]) != ""


def note_rows_above(rows: Sequence[Sequence[str]], source: str) -> None:
    """The last of `rows` is the header. A title above it is passed over in silence, but not what may be data."""
    *above, header = (sum(bool(cell.strip()) for cell in row) for row in rows)
    if full := sum(cells >= header for cells in above):
        note(f"{source}: passed over {count(full, 'full row')} above the header. If that is data, move the header up.")


def _names_above_numbers(head: Sequence[Sequence[str]]) -> bool:
    """A header of unknown names shows itself by having words only, over a column of numbers."""
    numeric = [[bool(re.fullmatch(r"\s*[-+]?[\d.,]+\s*", cell)) for cell in row] for row in head]
    return len(head[0]) > 2 and not any(numeric[0]) and any(map(all, zip(*numeric[1:], strict=True)))


def record_table(records: Sequence[Any], lines: Iterable[int], source: str, name: str, unit: str) -> Table:
    """A table with a row for each record. The fields of nested objects get dotted names."""
    numbers = pl.Series("line", list(lines), pl.UInt32)
    for record, line in zip(records, numbers, strict=True):
        if not isinstance(record, Mapping):
            raise InputError(f"{source}, {unit} {line}: expected a JSON object of named fields.")
    records = list(map(flatten, records))
    header = list(dict.fromkeys(key for record in records for key in record))
    check_columns(len(header), source)
    cells = [_column(i, [record.get(key) for record in records]) for i, key in enumerate(header)]
    return Table(source, name, header, pl.DataFrame(cells), numbers, unit)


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
    source: str, name: str, header: Sequence[str], rows: Sequence[Sequence[Any]], unit: str = "line", **more: Any
) -> Table:
    """A table from rows that each start with their line's number. `more` are further fields of the table."""
    lines = pl.Series("line", [row[0] for row in rows], pl.UInt32)
    cells = [_column(i, [row[i + 1] for row in rows]) for i in range(len(header))]
    return Table(source, name, list(header), pl.DataFrame(cells), lines, unit, **more)


def _column(number: int, values: list[Any]) -> pl.Series:
    """A column of texts, or of lists of texts if any value is a list."""
    if list not in map(type, values):
        return pl.Series(str(number), list(map(cell_text, values)), pl.String)
    lists = [value if value is None or isinstance(value, list) else [value] for value in values]
    return pl.Series(str(number), [own and list(map(cell_text, own)) for own in lists], pl.List(pl.String))


def cell_text(value: Any) -> str | None:
    """A list of one, as doccano writes a label, stands for its element."""
    if isinstance(value, list) and len(value) <= 1:
        return cell_text(value[0]) if value else None
    if value is None:
        return None
    return printable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=_from_numpy))


def _from_numpy(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def frame_table(frame: Any, source: str = "the frame", name: str = "frame") -> Table:
    """A table from a polars or a pandas frame."""
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, pl.DataFrame):
        header, series = frame.columns, frame.get_columns()
    else:
        frame = frame.reset_index() if any(frame.index.names) else frame
        header, series = list(map(str, frame.columns)), [_from_pandas(cells) for _, cells in frame.items()]
    for i, cells in enumerate(series):
        is_odd = cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary, pl.Duration)
        series[i] = _column(i, cells.to_list()) if is_odd else cells.alias(str(i))
    lines = pl.int_range(1, len(frame) + 1, dtype=pl.UInt32, eager=True)
    return Table(source, name, header, pl.DataFrame(series), lines, "row")


def _from_pandas(column: Any) -> pl.Series:
    """polars' own conversion needs pyarrow for text, which a pandas user may not have."""
    values = column.to_numpy()
    if values.dtype.kind in "biuf":
        return pl.Series(values)
    present = zip(column.tolist(), column.notna(), strict=True)
    return _column(
        0, [(value.tolist() if hasattr(value, "ndim") else value) if there else None for value, there in present]
    )
