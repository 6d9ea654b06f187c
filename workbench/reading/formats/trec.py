"""TREC qrels (`topic iteration document grade`) and runs (`topic Q0 document rank score tag`)."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from workbench.frames import PAIR, as_labels, item_key, judge_names, only_judges, qrels_of, require_order
from workbench.messages import InputError, listing, note
from workbench.ranking import ranked
from workbench.reading.asking import how_to_set
from workbench.reading.columns import find_header
from workbench.reading.content import Content, first_lines
from workbench.reading.formats.delimited import text_lines
from workbench.reading.table import Table

QRELS, RUN = "TREC qrels", "TREC run"

_BLOCK = 250_000
_NUMBER = r"[-+]?(\d++[.,]?\d*+|\.\d++)(e[-+]?\d++)?"
_SHAPES = {
    RUN: re.compile(rf"\s*\S+\s+(Q?0\s+\S+\s+\S+\s+{_NUMBER}(\s.*)?|\S+\s+\S+\s+\d+\s+{_NUMBER}\s+\S+\s*)", re.I),
    # Some tracks put a round or a subtopic second. A small number in third place is then a rank or a grade, not an id.
    QRELS: re.compile(rf"\s*\S+\s+(Q?0\s+\S+\s+\S+|Q?\d\d?(\.\d+)?\s+(?!\d\d?\s)\S+\s+{_NUMBER})\s*", re.I),
}
_FIELDS = {
    QRELS: {"query_id": 0, "iteration": 1, "doc_id": 2, "grade": 3},
    RUN: {"query_id": 0, "doc_id": 2, "score": 4},
}
_LAYOUTS = {QRELS: "topic, iteration, document, grade", RUN: "topic, Q0, document, rank, score, tag"}


def recognise(content: Content) -> bool:
    found = None if content.is_json else _shape(content.opening)
    # Fields in quotes are a table's, as R writes it.
    return found is not None and not any(len(word) > 1 and word[0] == word[-1] == '"' for word in found[1].split())


def read(content: Content) -> Table:
    name, first = _shape(content.opening) or (QRELS, "")
    if name == RUN:
        if "rank" in (content.columns or {}):
            return replace(_parse(content.text, content.source, name, first, by_rank=True), kind="runs", fixed=True)
        fields = [[*line.split(), *[""] * 5] for line in first_lines(content.opening, 200)]
        ranks, scores = (pl.Series([own[i] for own in fields]).cast(pl.Float64, strict=False) for i in (3, 4))
        note_distances(content.source, "rank", ranks, scores)
    table = _regular_table(content.data, content.source, name, first)
    if table is None and (clean := content.text.encode()) != content.data:
        table = _regular_table(clean, content.source, name, first)
    table = table or _parse(content.text, content.source, name, first)
    return replace(table, kind="labels" if name == QRELS else "runs", fixed=True, by_line=True)


def note_distances(source: str, column: str, ranks: pl.Series, scores: pl.Series) -> None:
    """Point out scores that rise from each rank to the next, and never fall."""
    steps = scores.diff().filter(ranks.diff() == 1)
    if (steps > 0).any() and not (steps < 0).any():
        note(
            f"{source}: scores rise with the rank, and the highest goes first, as in trec_eval. If they are distances, "
            f"order by the rank with {how_to_set('columns', 'rank', column, {}, 'runs')}"
        )


def _shape(text: str) -> tuple[str, str] | None:
    """Which TREC format a text opens with, and its first line."""
    lines = first_lines(text, 20)
    if any(line.lstrip().startswith("#") for line in lines):
        lines = [line for line in first_lines(text, 200) if not line.lstrip().startswith("#")][:20]
    if not lines:
        return None
    words = re.split(r"[\s,;]+", lines[0].strip())
    if not any(re.fullmatch(_NUMBER, word) for word in words[3:5]) and find_header([words])[1]:
        return None
    for name, shape in _SHAPES.items():
        # A damaged first line is still reported as a TREC file's, if the others leave no doubt.
        sure = sum(bool(shape.fullmatch(line)) and line.split()[1] in ("0", "Q0") for line in lines)
        if sure > len(lines) / 2 or shape.fullmatch(lines[0]):
            return name, lines[0]
    return None


def _parse(text: str, source: str, name: str, first: str, by_rank: bool = False) -> Table:
    fields = {"query_id": 0, "doc_id": 2, "rank": 3} if by_rank else _FIELDS[name]
    rows = text_lines(text).filter(~pl.col("text").str.contains(r"^\s*#"))
    parts = rows["text"].str.extract_all(r"\S+").list
    # trec_eval ignores words after a run's tag. A run without tags is fine if no line has one.
    wrong = parts.len() != 4 if name == QRELS else parts.len() < min(6, max(5, len(first.split())))
    if name == RUN:
        wrong |= rows["text"].str.count_matches(r"\sQ0\s") > 1
    if wrong.any():
        line, found = rows.filter(wrong).row(0)
        raise InputError(
            f"{source}, line {line}: expected the fields of {name} ({_LAYOUTS[name]}), "
            f"but found {len(found.split())}: {found.strip()[:80]!r}."
        )
    cells = pl.DataFrame({role: parts.get(position) for role, position in fields.items()})
    return Table(source, name, list(fields), cells, rows["line"])


def _regular_table(data: bytes, source: str, name: str, first: str) -> Table | None:
    """The fast path, for a TREC file in ASCII in which one space or tab divides all fields. None for any other."""
    fields, width = _FIELDS[name], 4 if name == QRELS else 6
    separator = "\t" if "\t" in first else " "
    if (b"#" in data and re.search(b"(?m)^#", data)) or (lines := _regular_lines(data, separator, width)) is None:
        return None
    schema = {f"column_{i}": pl.Float64 if i == fields.get("score") else pl.String for i in range(width)}
    used = sorted({*fields.values(), width - 1})
    try:
        cells = pl.read_csv(data, has_header=False, separator=separator, quote_char=None, schema=schema, columns=used)
    except (pl.exceptions.PolarsError, OSError):  # polars takes a text that opens with x^ for zlib.
        return None
    # Each line has its last field, and there are no separators to spare, so each has just the right number.
    if cells.height != lines or any(column.has_nulls() for column in cells):
        return None
    cells = pl.DataFrame([cells.to_series(i).rechunk().alias(role) for i, role in enumerate(fields)])
    if name == RUN and np.isnan(cells["score"].to_numpy()).any():
        return None
    numbers = pl.Series(np.arange(1, lines + 1, dtype=np.uint32))
    return Table(source, name, list(fields), cells, numbers, plain=b"'" not in data)


def _regular_lines(data: bytes, separator: str, width: int) -> int | None:
    """The number of lines that there must be, if each has `width` fields and no gap is beside another or of a third
    kind. It looks at a small block at a time, which stays in the processor's cache.
    """
    characters = np.frombuffer(data, np.int8)
    gaps = separators = 0
    for start in range(0, len(characters), _BLOCK):
        block = characters[start : start + _BLOCK + 1]
        is_gap = block <= ord(" ")  # As signed bytes, all that is not ASCII is below 0.
        overlong = len(block) > _BLOCK and data.find(b"\n", start, start + _BLOCK) < 0
        if overlong or np.count_nonzero(is_gap[1:] & is_gap[:-1]):
            return None
        gaps += int(np.count_nonzero(is_gap[:_BLOCK]))
        separators += int(np.count_nonzero(block[:_BLOCK] == ord(separator)))
    lines = gaps - separators + (not data.endswith(b"\n"))
    return lines if separators == (width - 1) * lines else None


def qrels_text(labels: pl.DataFrame, judge: str | None = None) -> str:
    labels = as_labels(labels if judge is None else only_judges(labels, [judge]))
    labels = labels if item_key(labels) == [*PAIR, "subtopic"] else qrels_of(labels)
    require_order(labels, "A qrels file")
    if len(judges := judge_names(labels)) > 1:
        raise InputError(f"Qrels hold one judge's labels. Pick one of {listing(judges)} with judge=.")
    _refuse_unfit_ids(labels, "qrels")
    if (labels["grade"] % 1 != 0).any():
        note("Fractional grades are written as they are. trec_eval reads only whole ones.")
    grade = pl.col("grade").cast(pl.String).str.strip_suffix(".0")
    second = pl.col("subtopic").fill_null("0") if "subtopic" in labels.columns else pl.lit("0")
    return "".join(labels.select(pl.format("{} {} {} {}\n", "query_id", second, "doc_id", grade)).to_series())


def run_text(runs: pl.DataFrame) -> str:
    rows = ranked(runs)
    _refuse_unfit_ids(rows, "runs")
    tag = pl.col("system").str.replace_all(r"\s+", "_")
    return "".join(rows.select(pl.format("{} Q0 {} {} {} {}\n", *PAIR, "rank", "score", tag)).to_series())


def _refuse_unfit_ids(rows: pl.DataFrame, what: str) -> None:
    for column in PAIR:
        if (unfit := rows[column].filter(rows[column].str.contains(r"\s|^$"))).len():
            raise InputError(f"TREC {what} cannot hold the {column} {unfit[0]!r}: an id must be one word. Write a TSV.")
    if (hashed := rows["query_id"].filter(rows["query_id"].str.starts_with("#"))).len():
        raise InputError(f"TREC {what} would take the query_id {hashed[0]!r} for a comment. Write a TSV.")
