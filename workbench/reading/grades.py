"""From cells to grades: numbers, names and gaps, checked against the scale of each judge and criterion."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import polars as pl

from workbench.frames import Rubric, Scale
from workbench.messages import InputError, count, listing, note
from workbench.reading.table import NO_TEXT, Table

LARGEST_GRADE = 100
_GAP = r"[-–—?.]|na|#?n/a|nan|null|<na>"
_TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_PASSING = {"pass": 1.0, "fail": 0.0, "passed": 1.0, "failed": 0.0}
_NUMBER_IN_NAME = [
    r"^[^\d\[]*[(\[](-?\d+)[)\]]$",  # "Slightly Relevant (1)", as in doccano.
    r"^(-?\d+)\s*[-:=.(]\s*\pL\D*$",  # "1 - Slightly relevant".
    r"^L(\d)$",  # NTCIR's levels.
    r'^\[?\s*\{\s*"(?:rating|number)"\s*:\s*(-?\d+(?:\.\d+)?)\s*\}\s*\]?$',  # Label Studio's CSV.
]


@dataclass(frozen=True)
class Scales:
    """The scales and thresholds that the user declared. A judge's own come first, then a criterion's, then the rest."""

    scale: Scale | None = None
    relevant_from: float | None = None
    judge_scales: dict[str, Scale] = field(default_factory=dict)
    judge_relevant_from: dict[str, float] = field(default_factory=dict)
    criteria: Rubric = field(default_factory=dict)

    @property
    def declared(self) -> list[Scale]:
        return [
            *filter(None, [self.scale]),
            *self.judge_scales.values(),
            *(criterion.scale for criterion in self.criteria.values()),
        ]

    def scale_of(self, judge: str, criterion: str = "", in_file: str | None = None) -> Scale | None:
        """The scale that a file gives its labels yields only to the judge's. It has no names, unless it is declared."""
        default = self.criteria.get(criterion, self).scale
        return self.judge_scales.get(judge) or (
            Scale.parse(in_file) if in_file and in_file != str(default) else default
        )

    def threshold(self, judge: str, criterion: str, scale: Scale | None) -> float | None:
        """The lowest relevant grade. That of a criterion or of the collection holds only on the scale beside it."""
        level = self.criteria.get(criterion, self)
        applies = str(scale) == str(level.scale) or not (level.scale or judge in self.judge_scales)
        return self.judge_relevant_from.get(judge, level.relevant_from if applies else None)


def grade_cells(table: Table, column: str, scales: Scales) -> pl.DataFrame:
    """`grade` where a cell holds a number, `word` where it holds anything else, and neither for a gap.

    A name on one of the scales is a word, even if it looks like a gap or has a number in it.
    """
    grade = table.numbers(column)
    if not grade.has_nulls():
        return pl.select(grade=grade, word=NO_TEXT)
    word = table.text(column)
    unnamed = word.set(_is_name(word, scales), None)
    for pattern in _NUMBER_IN_NAME:
        grade = grade.fill_null(unnamed.str.extract(pattern).cast(float, strict=False))
    is_gap = unnamed.str.contains(f"(?i)^({_GAP}|none)$" if grade.count() else f"(?i)^({_GAP})$")
    return pl.select(grade=grade, word=word.set(grade.is_not_null() | is_gap, None))


def _is_name(words: pl.Series, scales: Scales) -> pl.Series:
    return _normalise_names(words).is_in(
        list(_normalise_names([name for scale in scales.declared for name in scale.names]))
    )


def _normalise_names(words: Collection[str] | pl.Series) -> pl.Series:
    """Names of grades as they are compared: `Highly  relevant` is `HIGHLY_RELEVANT`."""
    return pl.Series(words, dtype=pl.String).str.normalize("NFKC").str.to_lowercase().str.replace_all(r"[\s_]+", " ")


def could_be_grades(table: Table, column: str, scales: Scales) -> bool:
    """Mostly small numbers, yes and no, or a scale's names. Mostly, so that one typing slip does not hide a judge."""
    grade, word = grade_cells(replace(table, cells=table.cells.head(10_000)), column, scales)
    fits = (grade.abs() <= LARGEST_GRADE) | _normalise_names(word).is_in([*_TRUTH, *_PASSING]) | _is_name(word, scales)
    return 0 < grade.count() + word.count() <= 2 * fits.sum()


def apply_scales(rows: pl.DataFrame, table: Table, scales: Scales) -> pl.DataFrame:
    """Turn names into grades, set aside what is off the scale of its judge and criterion, and add the thresholds."""
    key = [name for name in ("judge", "criterion", "scale") if name in rows]
    scales_and_thresholds = []
    for row in rows.lazy().group_by(key, maintain_order=True).agg(pl.first("line")).collect().to_dicts():
        judge = row["judge"]
        criterion = row.get("criterion", "")
        try:
            scale = scales.scale_of(judge, criterion, row.get("scale"))
        except InputError as error:
            raise InputError(f"{table.at(row['line'])}: {error}") from None
        scales_and_thresholds.append((scale, scales.threshold(judge, criterion, scale)))
    # Words are read judge by judge. Numbers on one scale need no copy of the rows.
    if len(set(scales_and_thresholds)) <= 1 and not rows["word"].count():
        return _apply_scale(rows, table, *scales_and_thresholds[0]) if scales_and_thresholds else rows
    parts = zip(rows.with_row_index("row").partition_by(key), scales_and_thresholds, strict=True)
    return pl.concat(_apply_scale(part, table, *settings) for part, settings in parts).sort("row").drop("row")


def _apply_scale(rows: pl.DataFrame, table: Table, scale: Scale | None, threshold: float | None) -> pl.DataFrame:
    """The rows of one judge and criterion. Their `word` stays only if no scale is declared and all are words."""
    grade = rows["grade"]
    word = rows["word"]
    if word.count():
        named_grades = _normalise_names(word).replace_strict(
            _grades_by_name(word, scale), default=None, return_dtype=pl.Float64
        )
        if scale or named_grades.count() == word.count():
            grade = grade.fill_null(named_grades)
            word = word.set(named_grades.is_not_null(), None)
    if scale and grade.count():
        fits = grade.is_between(scale.values[0], scale.values[-1]) if scale.ordered else grade.is_in(scale.values)
        is_outside = fits.ne_missing(True)
    else:
        is_stray = word.is_not_null() & bool(scale or word.has_nulls() or table.format == "TREC qrels")
        is_outside = is_stray | grade.is_infinite() | word.str.contains(r'^\[?\s*\{\s*"|^\[.*,.*\]$')
    rows = rows.with_columns(
        grade=grade,
        word=word,
        scale=pl.lit(scale and str(scale), pl.String),
        relevant_from=pl.coalesce(pl.lit(threshold, pl.Float64), "^relevant_from$"),
    )
    outside = rows.filter(is_outside).select(
        "line", pl.coalesce("word", pl.col("grade").cast(str).str.strip_suffix(".0"))
    )
    if outside.is_empty():
        return rows
    if not (scale and grade.count()):
        line, cell = outside.row(0)
        raise InputError(
            f"{table.at(line)}: the grade {cell[:60]!r} is not a number, or not just one. Correct it, or declare a "
            "scale that names it, as in 0=Bad,1=Good. Grades that are off a declared scale are set aside."
        )
    where = listing((f"{table.unit} {line} ({cell})" for line, cell in outside.iter_rows()), 10)
    table.note(f"set aside {count(outside.height, 'grade')} outside the scale {scale}: {where}.")
    return rows.filter(~is_outside)


def _grades_by_name(words: pl.Series, scale: Scale | None) -> dict[str, float]:
    # Among other grades, with no `pass` beside it, `fail` may mean that the judge failed.
    is_verdict = words.str.contains("(?i)^pass").any() or words.str.contains("(?i)^fail").all(ignore_nulls=False)
    truth = _TRUTH | _PASSING if is_verdict else _TRUTH
    names = dict(zip(_normalise_names(scale.names), scale.values, strict=False)) if scale else {}
    return truth | names if not scale or scale.values == (0, 1) else names


def code_words(rows: pl.DataFrame) -> pl.DataFrame:
    """Grades that are words on no declared scale become an unordered scale, shared by all who used words."""
    worded = rows.drop_nulls("word").unique(["source", "word"], maintain_order=True)
    if worded.is_empty():
        return rows
    spellings = dict(sorted({word.lower(): word for word in worded["word"].reverse()}.items()))
    scale = Scale(tuple(range(len(spellings))), tuple(spellings.values()), ordered=False)
    note(
        f"{listing(dict.fromkeys(worded['source']))}: the grades are words, read as unordered: {scale}. "
        "To order them, declare a scale with their names, as in 0=Bad,1=Good."
    )
    code = pl.col("word").str.to_lowercase().replace_strict(list(spellings), scale.values, default=None)
    return rows.with_columns(
        grade=pl.coalesce("grade", code), scale=pl.coalesce(pl.when(code >= 0).then(pl.lit(str(scale))), "^scale$")
    )
