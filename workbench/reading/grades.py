"""From cells to grades: numbers, names and gaps, checked against the scale of each judge and criterion."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import polars as pl

from workbench.frames import Rubric, Scale
from workbench.messages import InputError, count, listing, note
from workbench.reading.table import Table

LARGEST_GRADE = 100
_GAPS = ["-", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "<na>"]
TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_PASSING = {"pass": 1.0, "fail": 0.0, "passed": 1.0, "failed": 0.0}
_NUMBER_IN_NAME = [
    r"^[^\d\[]*[(\[](-?\d+)[)\]]$",  # "Slightly Relevant (1)", as in doccano.
    r"^(-?\d+)\s*[-:=.(]\s*\pL\D*$",  # "1 - Slightly relevant".
    r"^L(\d)$",  # NTCIR's levels.
    r'^\[?\s*\{\s*"(?:rating|number)"\s*:\s*(-?\d+(?:\.\d+)?)\s*\}\s*\]?$',  # Label Studio's CSV.
]
_NAME_THEM = "Declare a scale that gives each name its number, as in 0=Bad,1=Good."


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
        return list(filter(None, [self.scale, *self.judge_scales.values(), *(c.scale for c in self.criteria.values())]))

    @property
    def names(self) -> list[str]:
        """The names of the grades, on any of the scales."""
        return [name for scale in self.declared for name in scale.names]

    def scale_of(self, judge: str, criterion: str, in_file: str | None) -> Scale | None:
        """The scale that a file gives its labels yields only to the judge's. It has no names, unless it is declared."""
        usual = self.criteria[criterion].scale if criterion in self.criteria else self.scale
        return self.judge_scales.get(judge) or (Scale.parse(in_file) if in_file and in_file != str(usual) else usual)

    def threshold(self, judge: str, criterion: str, in_file: str | None) -> float | None:
        """The lowest relevant grade. That of a criterion or of the collection holds only on the scale beside it."""
        if judge in self.judge_relevant_from:
            return self.judge_relevant_from[judge]
        level, scale = self.criteria.get(criterion, self), self.scale_of(judge, criterion, in_file)
        holds = str(scale) == str(level.scale) or not (level.scale or judge in self.judge_scales)
        return level.relevant_from if holds else None

    def with_thresholds(self, labels: pl.DataFrame) -> pl.DataFrame:
        """The labels with a `relevant_from`, if any is declared for them."""
        key = [name for name in ("judge", "criterion", "scale") if name in labels.columns]
        groups = labels.select(key).unique()
        found = [self.threshold(row["judge"], row.get("criterion", ""), row.get("scale")) for row in groups.to_dicts()]
        groups = groups.with_columns(declared=pl.Series(found, dtype=pl.Float64))
        if not groups["declared"].count():
            return labels
        labels = labels.join(groups, on=key, how="left", nulls_equal=True, maintain_order="left")
        return labels.with_columns(relevant_from=pl.coalesce("declared", "^relevant_from$")).drop("declared")


def grade_cells(table: Table, column: int, names: Collection[str] = ()) -> pl.DataFrame:
    """`grade` where a cell holds a number, `word` where it holds anything else, and neither for a gap.

    One of a scale's `names` is a word, even if it looks like a gap or has a number in it.
    """
    grade = table.numbers(column)
    if not grade.has_nulls():
        return pl.DataFrame({"grade": grade}).with_columns(word=pl.lit(None, pl.String))
    word = table.text(column)
    is_name = _plain(word).is_in(_plain(names).implode())
    for pattern in _NUMBER_IN_NAME:
        grade = grade.fill_null(word.set(is_name, None).str.extract(pattern).cast(pl.Float64, strict=False))
    is_gap = word.str.to_lowercase().is_in([*_GAPS, "none"] if grade.count() else _GAPS) & ~is_name
    return pl.DataFrame({"grade": grade, "word": word.set(grade.is_not_null() | is_gap, None)})


def _plain(words: Collection[str] | pl.Series) -> pl.Series:
    """Names of grades as they are compared: `Highly  relevant` is `HIGHLY_RELEVANT`."""
    return pl.Series(words, dtype=pl.String).str.normalize("NFKC").str.to_lowercase().str.replace_all(r"[\s_]+", " ")


def could_be_grades(table: Table, column: int, names: Collection[str] = ()) -> bool:
    """Mostly small numbers, yes and no, or a scale's names. Mostly, so that one typing slip does not hide a judge."""
    first = replace(table, cells=table.raw(column).drop_nulls().head(1000).to_frame())
    grade, word = grade_cells(first, 0, names)
    fitting = ((grade.abs() <= LARGEST_GRADE) | _plain(word).is_in([*TRUTH, *_PASSING, *_plain(names)])).sum()
    return 0 < grade.count() + word.count() <= 2 * fitting


def apply_scales(rows: pl.DataFrame, table: Table, scales: Scales) -> pl.DataFrame:
    """Turn names into grades, and set aside what is off the scale of its judge and criterion."""
    key = [name for name in ("judge", "criterion", "scale") if name in rows]
    found = []
    for row in rows.lazy().group_by(key, maintain_order=True).agg(pl.first("line")).collect().to_dicts():
        try:
            found.append(scales.scale_of(row["judge"], row.get("criterion", ""), row.get("scale")))
        except InputError as error:
            raise InputError(f"{table.at(row['line'])}: {error}") from None

    def apply(part: pl.DataFrame, scale: Scale | None) -> pl.DataFrame:
        part = _without_scale(part, table) if scale is None else _on_scale(part, table, scale)
        return part.with_columns(scale=pl.lit(scale and str(scale), pl.String))

    # Words are read judge by judge. Numbers on one scale need no copy of the rows.
    if len(set(found)) <= 1 and not rows["word"].count():
        return apply(rows, next(iter(found), None))
    return pl.concat(map(apply, rows.with_row_index("row").partition_by(key), found)).sort("row").drop("row")


def _truth_values(rows: pl.DataFrame) -> dict[str, float]:
    """Among other grades, with no `pass` beside it, `fail` may mean that the judge failed."""
    words = _plain(rows["word"])
    is_verdict = words.is_in(["pass", "passed"]).any() or words.is_in(list(_PASSING)).all(ignore_nulls=False)
    return TRUTH | _PASSING if is_verdict else TRUTH


def _without_scale(rows: pl.DataFrame, table: Table) -> pl.DataFrame:
    words = rows["word"]
    if words.count():
        truth = _plain(words).replace_strict(_truth_values(rows), default=None)
        if truth.count() == words.count():
            return rows.with_columns(grade=pl.coalesce("grade", truth), word=pl.lit(None, pl.String))
    is_json = words.str.contains(r'^\[?\s*\{\s*"|^\[.*,.*\]$')
    is_stray = words.is_not_null() & (words.has_nulls() or table.format == "TREC qrels")
    if (wrong := rows.filter(is_json | is_stray | rows["grade"].is_infinite())).height:
        line, word, grade = wrong.select("line", "word", "grade").row(0)
        raise InputError(
            f"{table.at(line)}: the grade {word[:60] if word else grade!r} is not a number, or not just one. "
            "Correct it, or declare the scale to set such grades aside."
        )
    return rows


def _on_scale(rows: pl.DataFrame, table: Table, scale: Scale) -> pl.DataFrame:
    if rows["word"].count():
        names = dict(zip(_plain(scale.names), scale.values, strict=False))
        if scale.values == (0, 1):
            names = _truth_values(rows) | names
        named = _plain(rows["word"]).replace_strict(names, default=None, return_dtype=pl.Float64)
        rows = rows.with_columns(grade=pl.coalesce("grade", named))
        if not rows["grade"].count():
            words = listing(rows["word"].unique(maintain_order=True))
            problem = f"the grades are words ({words}) that the scale {scale} lacks"
            raise InputError(f"{table.at(rows['line'][0])}: {problem}. {_NAME_THEM}")
    grade = pl.col("grade")
    fits = grade.is_between(scale.values[0], scale.values[-1]) if scale.ordered else grade.is_in(scale.values)
    if (outside := rows.filter(~fits.fill_null(False))).height:
        found = outside.select("line", "word", "grade").iter_rows()
        where = listing((f"{table.unit} {line} ({word or format(value, 'g')})" for line, word, value in found), 10)
        note(f"{table.source}: set aside {count(outside.height, 'grade')} outside the scale {scale}: {where}.")
        rows = rows.filter(fits)
    return rows.with_columns(word=pl.lit(None, pl.String))


def code_words(rows: pl.DataFrame) -> pl.DataFrame:
    """Grades that are words on no declared scale become an unordered scale, shared by all who used words."""
    words = rows["word"].drop_nulls().unique(maintain_order=True)
    if words.is_empty():
        return rows
    spellings = dict(sorted({word.lower(): word for word in words.reverse()}.items()))
    scale = Scale(tuple(range(len(spellings))), tuple(spellings.values()), ordered=False)
    sources = rows.drop_nulls("word")["source"].unique(maintain_order=True)
    codes = listing(f"{code}={name}" for code, name in enumerate(scale.names))
    note(f"{listing(sources)}: the grades are words, read as unordered: {codes}. Do they have an order? {_NAME_THEM}")
    code = pl.col("word").str.to_lowercase().replace_strict(list(spellings), scale.values, default=None)
    return rows.with_columns(
        grade=pl.coalesce("grade", code), scale=pl.when(code.is_null()).then("scale").otherwise(pl.lit(str(scale)))
    )
