"""The long frames that every feature works on, and the scales and criteria of their grades."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from workbench.keys import all_distinct, split_groups
from workbench.messages import InputError, choose, listing

# Labels may also have a `criterion`, a `scale` (as `str(Scale)` writes it) and `relevant_from` (the lowest relevant
# grade). The last two hold one value per judge and criterion. They are columns so that they survive filtering and
# concatenation. `automatic` marks a grade that a rule gave in the judge's name. `items.py` has the other columns.
LABELS = pl.Schema({"judge": str, "query_id": str, "doc_id": str, "grade": float})
RUNS = pl.Schema({"system": str, "query_id": str, "doc_id": str, "rank": pl.Int32, "score": float})
SCORES = pl.Schema({"system": str, "query_id": str, "measure": str, "value": float})
QUERIES = pl.Schema({"query_id": str, "query": str})
PASSAGES = pl.Schema({"doc_id": str, "passage": str})

PAIR = ["query_id", "doc_id"]
KEY_COLUMNS = ("query_id", "doc_id", "turn", "system_a", "system_b", "subtopic", "part")
# What `wb.split_topics` writes into a column `part`. These are parts of the topics, and not of an answer.
SPLITS = ("tune", "held_out")

_NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]\d+)?"
_MAX_GRADES = 1001
# A judge who never gives a kind of grade, where this many are expected, does so by chance under 1% of the time.
_MIN_EXPECTED_COUNT = 5
# A judge counts as a copy of another if they never differ, and share this many labels outside the commonest grade.
_MIN_LABELS_FOR_COPY = 20


class MissingJudge(InputError):
    """The labels lack a judge that is needed. Where that holds for one criterion only, the others can go on."""


@dataclass(frozen=True)
class Scale:
    """The grades that a judge may give, with their names and whether they have an order.

    >>> Scale.parse("0-3").values
    (0.0, 1.0, 2.0, 3.0)
    >>> Scale.parse("0=Off topic, 1=On topic").name(1)
    'On topic'
    >>> Scale.parse("A/B/tie")
    Scale(values=(0.0, 1.0, 2.0), names=('A', 'B', 'tie'), ordered=False)
    """

    values: tuple[float, ...]
    names: tuple[str, ...] = ()
    ordered: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", tuple(float(value) for value in self.values))
        object.__setattr__(self, "names", tuple(self.names))
        if not self.values or list(self.values) != sorted(set(self.values)):
            raise InputError(f"A scale's grades must rise, with no repeats. These are: {listing(self.values)}.")
        if self.names and not len(self.values) == len(self.names) == len(set(self.names)):
            raise InputError(f"A scale of {len(self.values)} grades needs as many different names.")

    @classmethod
    def parse(cls, spec: "str | Scale") -> "Scale":
        """Read `0-3`, `0,1,3`, `0=Bad,1=Good`, or an unordered `A/B/tie`, whose codes are 0, 1 and 2."""
        if isinstance(spec, Scale):
            return spec
        text = str(spec).strip()
        if ends := re.fullmatch(r"(-?\d{1,99})\s*(?:-|–|\.\.)\s*(-?\d{1,99})", text):
            low = int(ends[1])
            high = int(ends[2])
            if high - low >= _MAX_GRADES:
                raise InputError(f"{spec!r} is not a scale: the limit is {_MAX_GRADES:,} grades.")
            if low < high:
                return cls(tuple(range(low, high + 1)))
        elif re.fullmatch(rf"{_NUMBER}(\s*,\s*{_NUMBER})+", text):
            return cls(tuple(map(float, text.split(","))))
        elif re.match(rf"{_NUMBER}\s*=", text):
            parts = re.split(rf"(?:^|,)\s*({_NUMBER})\s*=", text)[1:]
            return cls(tuple(map(float, parts[::2])), tuple(name.strip() for name in parts[1::2]))
        elif "/" in text:
            names = [name.strip().replace("\\/", "/") for name in re.split(r"(?<!\\)/", text) if name.strip()]
            return cls(tuple(range(len(names))), tuple(names), ordered=False)
        raise InputError(f"{spec!r} is not a scale. Write one as 0-3, 0,1,3, 0=Bad,1=Good or A/B/tie.")

    def name(self, grade: float) -> str:
        """The grade's name, or else its number."""
        return dict(zip(self.values, self.names, strict=False)).get(grade, f"{grade:g}")

    def __str__(self) -> str:
        """The short form that a labels frame carries. Two judges share a scale when this is equal."""
        if not self.ordered:
            names = [self.name(value).replace("/", "\\/") for value in self.values]
            return "/".join(names) if len(names) > 1 else f"{names[0]}/"
        low = self.values[0]
        high = self.values[-1]
        if low < high and self.values == tuple(range(int(low), int(low) + len(self.values))):
            return f"{low:.0f}-{high:.0f}"
        return ",".join(repr(value).removesuffix(".0") for value in self.values)


@dataclass(frozen=True)
class Criterion:
    """One question of a rubric. `relevant_from` is the lowest grade that passes."""

    scale: Scale
    guidelines: str = ""
    relevant_from: float | None = None


Rubric = dict[str, Criterion]


def as_rubric(criteria: Mapping[str, Any]) -> Rubric:
    """A checked rubric, from `criteria=` or from `[criteria.NAME]` in `collection.toml`.

    >>> as_rubric({"grounded": {"scale": "0=no,1=yes", "guidelines": "Is it?"}})["grounded"].scale.names
    ('no', 'yes')
    """
    example = '{"grounded": {"scale": "0=no,1=yes", "guidelines": "Do the passages back every claim?"}}'
    if not isinstance(criteria, Mapping):
        raise InputError(f"The criteria must be a dict, as in {example}.")
    rubric = {}
    for name, given in criteria.items():
        fields = vars(given) if isinstance(given, Criterion) else given
        if not (isinstance(name, str) and name.strip() and isinstance(fields, Mapping) and "scale" in fields):
            raise InputError(f"The criterion {name!r} needs a name and a scale, as in {example}.")
        for field in fields:
            choose(field, ("scale", "guidelines", "relevant_from"), f"setting of the criterion {name}, called")
        rubric[name] = Criterion(**{**fields, "scale": Scale.parse(fields["scale"])})
    return rubric


def as_list(given: Any) -> list[Any]:
    """One value, or several, as a list."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def distinct_values(frame: pl.DataFrame, column: str) -> list[Any]:
    """A column's values, each once, in the order in which they first appear."""
    return frame[column].unique(maintain_order=True).to_list()


def item_key(frame: pl.DataFrame) -> list[str]:
    """The columns of `frame` that identify one graded item."""
    is_split = "part" in frame and next(iter(frame["part"].drop_nulls()), None) in SPLITS
    return [column for column in KEY_COLUMNS if column in frame and not (is_split and column == "part")]


def label_key(frame: pl.DataFrame) -> list[str]:
    """The columns that identify one of a judge's labels: the item's key, and the criterion if there is one."""
    return [*item_key(frame), *(["criterion"] if "criterion" in frame else [])]


def conform(frame: pl.DataFrame, schema: pl.Schema, what: str, optional: Sequence[str] = ()) -> pl.DataFrame:
    """Check that a frame has a schema's columns, and give them the schema's types."""
    if not isinstance(frame, pl.DataFrame):
        hint = f" wb.read_{what} makes one from a file or a pandas frame." if what in ("labels", "runs") else ""
        hint = f" Pass its .{what}." if hasattr(frame, what) else hint
        raise InputError(f"The {what} must be a polars frame, not a {type(frame).__name__}.{hint}")
    if missing := [column for column in schema if column not in frame and column not in optional]:
        raise InputError(f"The {what} lack {listing(missing)}. Their columns are {listing(frame.columns, 12)}.")
    try:
        return frame.cast({name: dtype for name, dtype in schema.items() if name in frame})
    except pl.exceptions.PolarsError as error:
        raise InputError(f"The {what} have a value of the wrong type: {str(error).splitlines()[0]}") from None


def refuse_nulls(frame: pl.DataFrame, columns: Sequence[str], what: str) -> None:
    for name in columns:
        if frame[name].has_nulls():
            raise InputError(f"The {what}, row {frame[name].is_null().arg_true()[0] + 1}: the {name} is null.")


def refuse_imputed(labels: pl.DataFrame) -> None:
    if any(labels[name].count() for name in ("draw", "imputed_from") if name in labels):
        raise InputError(
            "Some of these labels are imputed: they are a model's draws, which nobody gave. Only wb.evaluate and "
            "wb.agreement take them, with their column `draw`. Leave them out."
        )


def as_labels(frame: pl.DataFrame) -> pl.DataFrame:
    """Labels ready for statistics: typed, without missing grades, and with one grade per judge, item and criterion."""
    labels = conform(frame, LABELS, "labels", optional=["doc_id"])
    refuse_imputed(labels)
    if not labels["grade"].is_not_nan().all(ignore_nulls=False):
        labels = labels.filter(pl.col("grade").is_not_nan())
    key = ["judge", *label_key(labels)]
    is_passage = item_key(labels) == PAIR and labels["doc_id"].count()
    refuse_nulls(labels, ["judge", "query_id", *(["doc_id"] if is_passage else [])], "labels")
    if not all_distinct(labels, key):
        judge, *item = labels.filter(pl.struct(key).is_duplicated()).select(key).row(0)
        raise InputError(
            f"{judge} has more than one label for {', '.join(map(str, item))}. "
            "wb.read_labels(frame, duplicates=...) merges them."
        )
    return labels


def qrels_of(labels: pl.DataFrame) -> pl.DataFrame:
    """Labels that can score a run: those whose item is a query and a document, and nothing more."""
    if "criterion" in labels and labels["criterion"].n_unique() > 1:
        criteria = distinct_values(labels, "criterion")
        raise InputError(
            f"This takes one criterion, and these labels have {listing(criteria)}. "
            f"Pick one, as with labels.filter(criterion={criteria[0]!r})."
        )
    if "subtopic" in labels:
        labels = _without_subtopics(labels)
    key = item_key(labels)
    if key != PAIR and ("doc_id" not in key or labels.select(pl.struct("judge", *PAIR).is_duplicated().any()).item()):
        raise InputError(f"This needs one grade per query and document, but these labels go by {listing(key)}.")
    return labels


def _without_subtopics(labels: pl.DataFrame) -> pl.DataFrame:
    if (mixed := labels.filter(pl.col("grade").n_unique().over("judge", *PAIR) > 1)).height:
        judge, topic, doc = mixed.select("judge", *PAIR).row(0)
        raise InputError(
            f"{judge} has subtopic qrels, in which {doc} has a grade for each subtopic of topic {topic}. Ask for a "
            "diversity measure, such as alpha_nDCG@10. For one grade per document, read them with --duplicates max, "
            'or with duplicates="max" in wb.read_labels, wb.load or collection.toml.'
        )
    return labels.unique(["judge", *PAIR], keep="first", maintain_order=True).drop("subtopic")


def judge_names(labels: pl.DataFrame) -> list[str]:
    return distinct_values(labels, "judge")


def only_judges(labels: pl.DataFrame, judges: Sequence[str]) -> pl.DataFrame:
    """The rows of the named judges, who must all be there."""
    known = judge_names(labels)
    return labels.filter(pl.col("judge").is_in([choose(judge, known, "judge", MissingJudge) for judge in judges]))


def find_copies(labels: pl.DataFrame) -> dict[str, str]:
    """Map each judge who only repeats another's labels to that other judge. Of two equal judges, the later is the copy.

    Grades that were given blind in the widget are known to be a person's own.
    """
    key = [*label_key(labels), "grade"]
    grade = pl.col("grade")
    is_blind = pl.col("blind").any() if "blind" in labels else pl.lit(False)
    sizes = labels.group_by("judge", maintain_order=True).agg(
        pl.len(), suspect=(pl.len() - grade.unique_counts().max() >= _MIN_LABELS_FOR_COPY) & ~is_blind
    )
    sizes = sizes.sort("len", descending=True, maintain_order=True).with_row_index("place")
    size_rank = dict(sizes.select("judge", "place").rows())
    suspects = labels.select("judge", *key)
    others = labels.select(*key, original="judge")
    pairs = sizes.filter("suspect")
    # A few labels of each judge rule out nearly all pairs, at a small part of the cost of comparing them all.
    for n_checked in (_MIN_LABELS_FOR_COPY, labels.height):
        suspect_labels = suspects.join(pairs, on="judge", how="semi").group_by("judge").head(n_checked)
        shared = others.join(suspect_labels.with_columns(needed=pl.len().over("judge")), on=key, nulls_equal=True)
        pairs = shared.group_by("judge", "original", "needed").len().filter(pl.col("len") == pl.col("needed"))
        pairs = pairs.filter(pl.col("original").replace_strict(size_rank) < pl.col("judge").replace_strict(size_rank))
    return dict(pairs.sort("original").select("judge", "original").rows())


def judge_scales(labels: pl.DataFrame) -> dict[str, Scale | None]:
    """Each judge's declared scale. It is never guessed from the grades."""
    if "scale" not in labels:
        return dict.fromkeys(judge_names(labels))
    specs = labels.group_by("judge", maintain_order=True).agg(pl.col("scale").drop_nulls().first())
    return {judge: Scale.parse(spec) if spec else None for judge, spec in specs.iter_rows()}


def common_scales(labels: pl.DataFrame) -> dict[str, str]:
    """The name of the scale that each judge is on. Two judges' grades can be compared if it is the same.

    A judge with no declared scale is on the narrowest of the others' that its grades could be from.
    """
    declared = judge_scales(labels)
    names = {judge: str(scale) for judge, scale in declared.items() if scale}
    if len(names) == len(declared):
        return names
    grade_counts: dict[str, Counter[float]] = defaultdict(Counter)
    for (judge,), graded in split_groups(labels.select("judge", "grade"), ["judge"]).items():
        grade_counts[judge].update(dict(graded["grade"].drop_nulls().round(2).value_counts().rows()))
    ranges = {str(s): (round(s.values[0], 2), round(s.values[-1], 2)) for s in declared.values() if s and s.ordered}
    top_grades = {name: high for name, (_, high) in ranges.items()}
    pooled = {name: sum((grade_counts[j] for j in names if names[j] == name), Counter[float]()) for name in ranges}
    # Among many judges, some will miss the highest grades by chance.
    min_expected = _MIN_EXPECTED_COUNT * math.log2(len(declared))
    for judge in sorted(
        declared.keys() - names, key=lambda j: (-max(grade_counts[j], default=0), -grade_counts[j].total(), j)
    ):
        judge_counts = grade_counts[judge] or Counter([0.0])
        candidates = []
        for name, grades in pooled.items():
            low, high = ranges.get(name, (-math.inf, math.inf))
            if (
                low <= min(judge_counts)
                and max(judge_counts) <= high
                and not _is_other_scale(judge_counts, grades, min_expected)
            ):
                candidates.append(name)
        name = names[judge] = min(
            candidates,
            key=top_grades.__getitem__,
            default=f"{min(judge_counts):g} to {max(judge_counts):g}, undeclared",
        )
        top_grades.setdefault(name, max(judge_counts))
        pooled.setdefault(name, Counter()).update(judge_counts)
    return names


def _is_other_scale(judge_counts: Counter[float], scale_counts: Counter[float], min_expected: float) -> bool:
    """Whether a judge's grades end far below a scale's (0-3 against 0-5), or start at 0 where it starts at 1."""

    def is_significantly_absent(number: int, among: Counter[float]) -> bool:
        share = number / max(among.total(), 1)
        return share > 0.02 and share * min(judge_counts.total(), scale_counts.total()) >= min_expected

    top_grade = max(judge_counts)
    if len(judge_counts) == 1 or top_grade <= 0:
        return False
    if is_significantly_absent(
        sum(number for grade, number in scale_counts.items() if grade > 1.5 * top_grade), scale_counts
    ):
        return True
    n_above = sum(number for grade, number in scale_counts.items() if grade > top_grade)
    return (
        min(scale_counts, default=0) == 1
        and is_significantly_absent(judge_counts[0], judge_counts)
        and is_significantly_absent(n_above, scale_counts)
    )


def require_order(labels: pl.DataFrame, purpose: str) -> None:
    """Refuse an unordered scale, whose codes would be mistaken for quantities."""
    for judge, scale in judge_scales(labels).items():
        if scale and not scale.ordered:
            raise MissingJudge(
                f"{purpose} needs ordered grades, and those of {judge} ({scale}) have no order. "
                "Declare a scale that gives each name its number, as in 0=Bad,1=Good."
            )


def relevant_from(labels: pl.DataFrame, grade: float | None = None) -> pl.Expr:
    """The lowest relevant grade of each row: `grade`, else the judge's declared one, else its scale's, else 1."""
    if grade is not None or "relevant_from" not in labels or not labels["relevant_from"].count():
        return pl.lit(1.0 if grade is None else float(grade))
    declared = pl.col("relevant_from").cast(float)
    criterion = {"criterion"} & set(labels.columns)
    if labels["relevant_from"].has_nulls():
        scale = pl.col("judge").replace_strict(common_scales(labels), default=None)
        return pl.coalesce(declared.max().over("judge", *criterion), declared.max().over(scale, *criterion), 1.0)
    return declared.max().over("judge", *criterion)


def natural_order(column: str) -> pl.Expr:
    """A sort key for ids that puts 9 before 10, and q9 before q10."""
    parts = pl.col(column).str.extract_groups(r"(?s)^(\D*)(\d*)(.*)$").struct
    return pl.concat_str(parts.field("1"), parts.field("2").str.pad_start(20, "0"), pl.col(column))
