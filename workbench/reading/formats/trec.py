"""TREC qrels (`topic iteration document grade`) and runs (`topic Q0 document rank score tag`)."""

import re

import polars as pl

from workbench.frames import PAIR, as_labels, item_key, qrels_of, require_order
from workbench.messages import InputError, note
from workbench.ranking import ranked
from workbench.reading.columns import find_header
from workbench.reading.content import Content, first_lines
from workbench.reading.formats.delimited import regular_grid, text_lines
from workbench.reading.table import Table

QRELS, RUN = "TREC qrels", "TREC run"

_NUMBER = r"[-+]?(\d++[.,]?\d*+|\.\d++)(e[-+]?\d++)?"
_SHAPES = {
    RUN: re.compile(rf"\s*\S+\s+(Q?0\s+\S+\s+\S+\s+{_NUMBER}(\s.*)?|\S+\s+\S+\s+\d+\s+{_NUMBER}\s+\S+\s*)", re.I),
    # Some tracks put a round or a subtopic second. A small number in third place is then a rank or a grade, not an id.
    QRELS: re.compile(rf"\s*\S+\s+(Q?0\s+\S+\s+\S+|Q?\d\d?(\.\d+)?\s+(?!\d\d?\s)\S+\s+{_NUMBER})\s*", re.I),
}
FIELDS = {QRELS: "query_id iteration doc_id grade", RUN: "query_id q0 doc_id rank score tag"}


def recognise(content: Content) -> bool:
    return not content.is_json and _detect_format(content) is not None


def _detect_format(content: Content) -> tuple[str, str] | None:
    """Which TREC format a file opens with, and its first line."""
    lines = first_lines(content.opening, 20, "#")
    words = re.split(r"[\s,;]+", "".join(lines[:1]).strip())
    is_header = find_header([words])[1] and not any(re.fullmatch(_NUMBER, word) for word in words[3:5])
    # Fields in quotes are a table's, as R writes it.
    if not lines or is_header or any(re.fullmatch('".*"', word) for word in words):
        return None
    for format, shape in _SHAPES.items():
        # A damaged first line is still reported as a TREC file's, if the others leave no doubt.
        certain_lines = sum(bool(shape.fullmatch(line)) and line.split()[1] in {"0", "Q0"} for line in lines)
        if 2 * certain_lines > len(lines) or shape.fullmatch(lines[0]):
            return format, lines[0]
    return None


def read(content: Content) -> Table:
    format, first = _detect_format(content) or (QRELS, "")
    fields = FIELDS[format].split()
    data = content.data
    # In most files, one space or one tab divides all fields.
    separator, other = "\t " if "\t" in first else " \t"
    is_regular = data.isascii() and other.encode() not in data and not (b"#" in data and re.search(b"(?m)^#", data))
    types = [pl.Float64 if name == "score" else pl.String for name in fields]
    grid = regular_grid(data, separator, types) if is_regular else None
    cells = _split(content, format, first) if grid is None else grid
    lines = cells.drop_in_place("line")
    kind = "labels" if format == QRELS else "runs"
    return Table(content.source, format, fields, cells, lines, plain=grid is not None, kind=kind, fixed=True)


def _split(content: Content, format: str, first: str) -> pl.DataFrame:
    rows = text_lines(content.text).filter(~pl.col("text").str.contains(r"^\s*#"))
    fields = FIELDS[format].split()
    parts = rows["text"].str.extract_all(r"\S+").list
    # trec_eval ignores words after a run's tag. A run without tags is fine if no line has one.
    is_short = parts.len() < min(6, max(5, len(first.split())))
    is_wrong = parts.len() != 4 if format == QRELS else is_short | rows["text"].str.contains(r"\sQ0\s.*\sQ0\s")
    if is_wrong.any():
        line, text = rows.filter(is_wrong).row(0)
        raise InputError(
            f"{content.source}, line {line}: expected the fields of {format} ({FIELDS[format]}), "
            f"but found {len(text.split())}: {text.strip()[:80]!r}."
        )
    return rows.select("line", *(parts.get(i, null_on_oob=True).alias(name) for i, name in enumerate(fields)))


def qrels_text(labels: pl.DataFrame) -> str:
    labels = as_labels(labels)
    labels = labels if item_key(labels) == [*PAIR, "subtopic"] else qrels_of(labels)
    require_order(labels, "A qrels file")
    _refuse_invalid_ids(labels, "qrels")
    if (labels["grade"] % 1 != 0).any():
        note("Fractional grades are written as they are. trec_eval reads only whole ones.")
    grade = pl.col("grade").cast(str).str.strip_suffix(".0")
    second = pl.col("subtopic").fill_null("0") if "subtopic" in labels.columns else pl.lit("0")
    return "".join(labels.select(pl.format("{} {} {} {}\n", "query_id", second, "doc_id", grade)).to_series())


def run_text(runs: pl.DataFrame) -> str:
    rows = ranked(runs)
    _refuse_invalid_ids(rows, "runs")
    tag = pl.col("system").str.replace_all(r"\s+", "_")
    return "".join(rows.select(pl.format("{} Q0 {} {} {} {}\n", *PAIR, "rank", "score", tag)).to_series())


def _refuse_invalid_ids(rows: pl.DataFrame, what: str) -> None:
    for column, pattern in (("query_id", r"\s|^$|^#"), ("doc_id", r"\s|^$")):
        if (invalid := rows[column].filter(rows[column].str.contains(pattern))).len():
            raise InputError(
                f"TREC {what} cannot hold the {column} {invalid[0]!r}: an id must be one word, and # starts a comment. "
                "Write a TSV."
            )
