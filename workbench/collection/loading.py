"""A collection's folders as frames."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import polars as pl

from workbench.collection.corpus import Passages, PassagesField
from workbench.collection.folder import Reading
from workbench.collection.judges import people_among, usual_reference
from workbench.collection.places import locate
from workbench.collection.settings import FILE_NAME, Settings, read_settings
from workbench.frames import PASSAGES, QUERIES, RUNS, Rubric, Scale, item_key, judge_names, judge_scales
from workbench.markup import macros
from workbench.messages import InputError, Unmet, count, listing, note
from workbench.project import ANNOTATIONS, DATA
from workbench.reading.duplicates import Rule
from workbench.reading.files import named_encoding, other_encoding
from workbench.reading.labels import ScaleSpec, as_label_frame
from workbench.reading.preferences import PREFERENCES
from workbench.saving import StrPath


@dataclass(frozen=True, repr=False, eq=False)
class Collection:
    """The labels, runs and texts that `load` found. A part that the folders lack is an empty frame."""

    name: str
    path: Path
    labels: pl.DataFrame
    runs: pl.DataFrame
    queries: pl.DataFrame
    files: pl.DataFrame
    """`file, kind, format, rows, detail`: what each file was taken for, or why it was left out."""
    reference: str | None
    """The judge to compare the others with: as declared, else the one with most labels, a person if one comes near."""
    people: list[str]
    scale: Scale | None
    scales: dict[str, Scale]
    description: str
    guidelines: str
    annotations: Path
    """The folder that new human labels go to."""
    _paths: dict[str, Path]
    passages: PassagesField = PassagesField()  # noqa: RUF009
    """`doc_id, passage`. A large file of them is read when this is first asked for."""
    preferences: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=PREFERENCES))
    """`judge, query_id, doc_a, doc_b, winner`, as from `wb.read_preferences`."""
    items: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema={"query_id": pl.String}))
    """The items that carry their own texts, such as a table of answers: their key, and any other columns."""
    criteria: Rubric = field(default_factory=dict)
    """The rubric in `collection.toml`: each criterion's `scale`, `guidelines` and `relevant_from`."""
    relevant_from: float | None = None
    """The lowest relevant grade on the collection's `scale`."""
    _passages: Passages = field(init=False)

    @property
    def judges(self) -> list[str]:
        return judge_names(self.labels)

    @property
    def systems(self) -> list[str]:
        return self.runs["system"].unique(maintain_order=True).to_list()

    @property
    def llms(self) -> list[str]:
        """The judges who are not people. The reference comes first, then those with most labels, then whole grades."""
        models = self.labels.filter(~pl.col("judge").is_in(self.people)).group_by("judge", maintain_order=True)
        sizes = models.agg(pl.len(), whole=(pl.col("grade") % 1 == 0).all())
        order = [pl.col("judge").eq_missing(self.reference), "len", "whole"]
        return sizes.sort(order, descending=True, maintain_order=True)["judge"].to_list()

    def require(
        self, *, runs: int = 0, llms: int = 0, judges: int = 0, named: Sequence[str | None] = (), texts: bool = False
    ) -> None:
        """Stop with one sentence, unless the collection has at least so many runs, LLM judges and judges of any kind.

        It must also have each judge that is `named`. None stands for one that is yet to be chosen. With `texts`,
        it must have queries and passages to read.

        >>> sample.require(runs=2, llms=1, named=["author-model"])
        """
        known = self.judges
        needs = (runs, self.systems, "run"), (llms, self.llms, "LLM judge"), (judges, known, "judge")
        for least, found, noun in needs:
            if len(found) < least:
                has = len(found) or "none"
                raise Unmet(f"This needs at least {count(least, noun)}, and {self.name} has {has}.")
        for name in named:
            if name and name not in known:
                raise Unmet(f"{self.name} has no judge {name!r}, only {listing(known, 15)}.")
        if texts:
            queries, passages = self.queries["query"].count(), passages_for(self, self.labels["doc_id"]).height
            if lacking := [name for name, number in (("queries", queries), ("passages", passages)) if not number]:
                raise Unmet(f"This needs the texts of the {listing(lacking)}, and {self.name} has none.")

    def without_copies(self) -> "Collection":
        """This collection, less any judge that only repeats the reference, such as a subset of its labels.

        A copy has over 100 labels, and each is one of the reference's.

        >>> sample.without_copies().judges == sample.judges
        True
        """
        key = [*item_key(self.labels), "grade"]
        own = self.labels.filter(pl.col("judge").eq_missing(self.reference))
        differing = set(self.labels.join(own, on=key, how="anti", nulls_equal=True)["judge"].unique())
        sizes = self.labels.group_by("judge", maintain_order=True).len().filter(pl.col("len") > 100)
        copies = [judge for judge in sizes["judge"] if judge not in differing and judge != self.reference]
        if copies:
            note(f"Left out {listing(copies)}, which only repeats labels of {self.reference}.")
        labels, people = self.labels.filter(~pl.col("judge").is_in(copies)), [p for p in self.people if p not in copies]
        return changed(self, labels=labels, people=people)

    def _summary(self) -> str:
        later = self._passages.corpora
        texts = "passage texts, read when first needed" if later else count(self.passages.height, "passage text")
        return (
            f"{count(self.labels.height, 'label')} from {count(len(self.judges), 'judge')} on "
            f"{count(self.labels['query_id'].n_unique(), 'topic')}; {count(len(self.systems), 'run')}; "
            f"{texts}. Reference judge: {self.reference or 'none'}."
        )

    def _listing(self) -> list[tuple[str, str]]:
        """The files by what they were taken for; those left out, each with its reason."""
        groups = self.files.group_by("kind", "format", maintain_order=True).agg("file", "detail")
        lines = []
        for kind, name, files, details in groups.sort(pl.col("kind") == "left out", maintain_order=True).rows():
            if kind == "left out":
                lines += [("left out", f"{file}: {why}") for file, why in zip(files, details, strict=True)]
            else:
                lines.append((f"{kind} ({name})", listing(files)))
        return lines

    def __repr__(self) -> str:
        return "\n".join([f"{self.name}: {self._summary()}", *(f"  {a}: {b}" for a, b in self._listing())])

    def _repr_html_(self) -> str:
        return macros("collection/summary.html.j2").summary(self, self._summary(), self._listing())


def changed(collection: Collection, **fields: Any) -> Collection:
    """As `dataclasses.replace`, but large files of passages stay unread."""
    return replace(collection, passages=collection._passages, **fields)


def load(
    collection: StrPath = "sample",
    *,
    scale: ScaleSpec | None = None,
    duplicates: Rule | None = None,
    encoding: str | None = None,
) -> Collection:
    """Load a collection by its name under `data/`, or any folder as it is.

    Returns a `Collection`. A file that cannot be used is left out with a warning that gives the
    reason. `scale`, `duplicates` and `encoding` take the place of those in the folder's `collection.toml`.

    >>> load("sample").reference
    'author-model'
    """
    name, folder, annotations, paths = locate(collection)
    settings = read_settings(folder)
    settings = replace(
        settings,
        scale=settings.scale if scale is None else Scale.parse(scale),
        duplicates=duplicates or settings.duplicates,
    )
    paths = {shown: path for shown, path in paths.items() if not any(fnmatch(shown, p) for p in settings.ignore)}
    with other_encoding(encoding or named_encoding() or settings.encoding):
        reading = Reading(paths, settings)
    rows = reading.labels
    if (
        all(part.is_empty() for part in (rows, reading.runs, reading.queries, reading.passages, reading.preferences))
        and not reading.corpora
    ):
        raise InputError(f"{folder}: found no labels, runs or texts.")
    labels = with_thresholds(as_label_frame(rows), settings)
    judges = judge_names(labels)
    named = [settings.reference, *(settings.people or []), *settings.llms]
    named += [*settings.judge_scales, *settings.judge_relevant_from]
    if unknown := [judge for judge in dict.fromkeys(named) if judge and judge not in judges]:
        note(f"{FILE_NAME} names {listing(unknown)}, but the judges are {listing(judges, 12) or 'none'}.")
    people = people_among(rows, reading.logs(), settings)
    declared = {judge: settings.judge_scales.get(judge, settings.scale) for judge in judges}
    return Collection(
        name=name,
        path=folder,
        labels=labels,
        runs=reading.runs,
        queries=reading.queries,
        files=reading.files(),
        reference=settings.reference if settings.reference in judges else usual_reference(labels, people),
        people=people,
        scale=settings.scale,
        # The declared scale has names, which the frame's short form lacks.
        scales={
            j: (declared[j] if str(declared[j]) == str(s) else None) or s for j, s in judge_scales(labels).items() if s
        },
        description=settings.description,
        guidelines=settings.guidelines,
        annotations=annotations,
        _paths=paths,
        preferences=reading.preferences,
        criteria=settings.criteria,
        relevant_from=settings.relevant_from,
        passages=Passages(reading.passages, reading.corpora),
    )


def bare_collection(
    name: str, path: Path, labels: pl.DataFrame, scale: Scale, guidelines: str, annotations: Path
) -> Collection:
    """A collection of labels alone, for rejudging items that bring their own texts."""
    return Collection(
        name=name,
        path=path,
        labels=labels,
        runs=pl.DataFrame(schema=RUNS),
        queries=pl.DataFrame(schema=QUERIES),
        passages=pl.DataFrame(schema=PASSAGES),
        files=pl.DataFrame(schema={"file": pl.String}),
        reference=None,
        people=[],
        scale=scale,
        scales={},
        description="",
        guidelines=guidelines,
        annotations=annotations,
        _paths={},
    )


def settings_of_file(file: Path) -> tuple[str, Settings] | None:
    """The name and the settings of the collection that a file belongs to, if it has any settings."""
    path = file.resolve()
    for folder in path.parents:
        home = folder.parent.parent / DATA / folder.name if folder.parent.name == ANNOTATIONS else folder
        if (home / FILE_NAME).is_file():
            settings = read_settings(home)
            ignored = any(fnmatch(path.relative_to(folder).as_posix(), pattern) for pattern in settings.ignore)
            return None if ignored else (home.name, settings)
    return None


def passages_for(collection: Collection, ids: pl.Series) -> pl.DataFrame:
    """Passages that take in these ids. Of a large file, only those and the labelled or retrieved ones are kept."""
    return collection._passages.covering(ids, [collection.labels["doc_id"], collection.runs["doc_id"]])


def with_texts(
    collection: Collection, items: pl.DataFrame, names: Sequence[str] = ("query", "passage")
) -> pl.DataFrame:
    """The items with these texts, such as `narrative`, as far as the collection has them. Their own come first."""
    for name in names:
        key = "doc_id" if name == "passage" else "query_id"
        if key in items.columns:
            ids = items[key].cast(pl.String)
            texts = passages_for(collection, ids) if name == "passage" else collection.queries
            found = ids.replace_strict(texts[key], texts[name], default=None, return_dtype=pl.String)
            own = [pl.col(name).cast(pl.String)] if name in items.columns else []
            items = items.with_columns(pl.coalesce(*own, found).alias(name))
    return items


def file_path(collection: Collection, file: str) -> Path:
    """Where one of a collection's `files` is."""
    return collection._paths.get(file, collection.path / file)


def with_thresholds(labels: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    found = {judge: settings.threshold(judge, scale) for judge, scale in judge_scales(labels).items()}
    thresholds = {judge: grade for judge, grade in found.items() if grade is not None}
    if not thresholds:
        return labels
    declared = pl.col("judge").replace_strict(
        {j: float(t) for j, t in thresholds.items()}, default=None, return_dtype=pl.Float64
    )
    own = [pl.col("relevant_from")] if "relevant_from" in labels.columns else []
    return labels.with_columns(relevant_from=pl.coalesce(declared, *own))
