"""A collection's folders as frames."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from workbench.benchmarks import registered, resolve
from workbench.collection.folder import FILES, NO_ITEMS, PEOPLE_FOLDERS, Deferred, DeferredField, Folder
from workbench.collection.settings import read_settings
from workbench.frames import (
    PASSAGES,
    QUERIES,
    RUNS,
    Rubric,
    Scale,
    as_labels,
    common_scales,
    distinct_values,
    find_copies,
    item_key,
    judge_names,
    judge_scales,
    label_key,
)
from workbench.items import drop_outdated, with_item_key
from workbench.markup import macros
from workbench.messages import InputError, choose, count, listing, note
from workbench.project import ANNOTATIONS, DATA, SETTINGS, locate, project_root
from workbench.reading.duplicates import Rule
from workbench.reading.files import data_files, other_encoding
from workbench.reading.formats.annotation_log import FORMAT as LOG
from workbench.reading.labels import ScaleSpec, as_label_frame, read_labels
from workbench.reading.preferences import PREFERENCES
from workbench.reading.table import NO_TEXT
from workbench.saving import StrPath


@dataclass(frozen=True, repr=False, eq=False)
class Collection:
    """The labels, runs and texts that `load` found. A part that the folders lack is an empty frame."""

    name: str
    path: Path
    labels: pl.DataFrame
    queries: pl.DataFrame
    files: pl.DataFrame
    """`file, kind, format, rows, detail`: what each file was taken for, or why it was left out."""
    reference: str | None
    """The judge to compare the others with: as declared, else the only one that could be. None if nothing tells."""
    people: list[str]
    scale: Scale | None
    scales: dict[str, Scale]
    description: str
    guidelines: str
    annotations: Path
    """The folder that new human labels go to."""
    _paths: dict[str, Path]
    runs: DeferredField = DeferredField()  # noqa: RUF009
    """Their larger files are read when this is first asked for."""
    passages: DeferredField = DeferredField()  # noqa: RUF009
    """`doc_id, passage`. Their larger files are read when this is first asked for."""
    preferences: pl.DataFrame = field(default_factory=PREFERENCES.to_frame)
    """`judge, query_id, doc_a, doc_b, winner`, as from `wb.read_preferences`."""
    items: pl.DataFrame = field(default_factory=NO_ITEMS.clone)
    """The items that carry their own texts, such as a table of answers: their key, and any other columns."""
    criteria: Rubric = field(default_factory=dict)
    """The rubric in `collection.toml`: each criterion's `scale`, `guidelines` and `relevant_from`."""
    relevant_from: float | None = None
    """The lowest relevant grade on the collection's `scale`."""
    unidentified: Sequence[str] = ()
    """The judges of whom nothing says whether they are people or LLMs."""
    _runs: Deferred = field(init=False)
    _passages: Deferred = field(init=False)

    @property
    def judges(self) -> list[str]:
        return judge_names(self.labels)

    @property
    def systems(self) -> list[str]:
        return distinct_values(self.runs, "system")

    @property
    def llms(self) -> list[str]:
        """The judges who are not people. The reference comes first, then those with most labels, then whole grades."""
        # If exactly one judge is unidentified and others are known LLMs, it is their reference and not an LLM.
        is_sole = list(self.unidentified) == [self.reference] and len(self.judges) > len(self.people) + 1
        models = self.labels.filter(~pl.col("judge").is_in([*self.people, *(self.unidentified if is_sole else ())]))
        sizes = models.group_by("judge", maintain_order=True).agg(pl.len(), whole=(pl.col("grade") % 1 == 0).all())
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
        requirements = {
            "run": (runs, self.systems if runs else []),
            "LLM judge": (llms, self.llms),
            "judge": (judges, self.judges),
        }
        for noun, (minimum, names) in requirements.items():
            if len(names) < minimum:
                raise InputError(
                    f"This needs at least {count(minimum, noun)}, and {self.name} has {len(names) or 'none'}."
                )
        for name in named:
            if name and name not in self.judges:
                raise InputError(f"{self.name} has no judge {name!r}, only {listing(self.judges, 15)}.")
        if texts and self.items.is_empty():
            frames = {"queries": self.queries, "passages": passages_for(self, self.labels["doc_id"])}
            if lacking := [name for name in frames if frames[name].is_empty()]:
                raise InputError(f"This needs the texts of the {listing(lacking)}, and {self.name} has none.")

    def choose_reference(self, named: str | None = None) -> str:
        """The judge that is `named`, else the reference. If nothing tells which judge that is, this asks.

        >>> sample.choose_reference(), sample.choose_reference("sim-person-1")
        ('author-model', 'sim-person-1')
        """
        self.require(judges=1)
        if judge := named or self.reference:
            return choose(judge, self.judges, "judge")
        lines = "".join(f"\nreference = {json.dumps(judge, ensure_ascii=False)}" for judge in self.judges[:12])
        raise InputError(
            f"Which judge is the reference? Name one, or put one of these at the top of {self.path / SETTINGS}:{lines}"
        )

    def choose_judge(self, named: str | None = None, *, against: str | None = None) -> str:
        """The judge that is `named`, else the one best set beside the reference, or beside `against`.

        It prefers a judge who differs from the reference, then an LLM, then one on the same scale, then the one who
        shares the most items with it.

        >>> sample.choose_judge()
        'sim-llm-generous'
        """
        self.require(judges=2, named=[named, against])
        if named == (reference := self.choose_reference(against)):
            raise InputError(f"{named} is the reference. Name another judge to set beside it.")
        reference_labels = self.labels.filter(judge=reference)
        judge = pl.col("judge")
        paired = self.labels.filter(judge == named if named else judge != reference)
        paired = paired.join(reference_labels, on=label_key(reference_labels), nulls_equal=True, maintain_order="left")
        if paired.is_empty():
            raise InputError(
                f"{named or 'No other judge'} labelled {'none' if named else 'any'} of the items of {reference}."
            )
        scales = common_scales(self.labels)
        preference_keys = paired.group_by("judge", maintain_order=True).agg(
            differs=(pl.col("grade") != pl.col("grade_right")).any(),
            is_llm=judge.first().is_in(self.llms),
            on_scale=judge.first().replace_strict(scales) == scales[reference],
            shared=pl.len(),
            is_whole=(pl.col("grade") % 1 == 0).all(),
        )
        return preference_keys.sort(pl.exclude("judge"), descending=True, maintain_order=True)["judge"][0]

    def without_copies(self) -> "Collection":
        """This collection, less any judge that only repeats another, such as a subset of the reference's labels.

        >>> sample.without_copies().judges == sample.judges
        True
        """
        if copies := sorted(find_copies(self.labels).keys() - {self.reference}):
            note(f"Left out {listing(copies)}, which only repeats another judge's labels.")
        labels = self.labels.filter(~pl.col("judge").is_in(copies))
        people = [p for p in self.people if p not in copies]
        return replace_fields(self, labels=labels, people=people)

    def _summary(self) -> str:
        runs = count(len(self.systems), "run") if self._runs.is_whole else "runs, read when first needed"
        texts = "passage texts, read when first needed"
        if self._passages.is_whole:
            texts = count(self.items.height, "item") if self.items.height else count(len(self.passages), "passage text")
        return (
            f"{count(self.labels.height, 'label')} from {count(len(self.judges), 'judge')} on "
            f"{count(self.labels['query_id'].n_unique(), 'topic')}; {runs}; "
            f"{texts}. Reference judge: {self.reference or 'none'}."
        )

    def _listing(self) -> list[tuple[str, str]]:
        """The files by what they were taken for; those left out, each with its reason."""
        is_left_out = pl.col("kind") == "left out"
        used = self.files.filter(~is_left_out).group_by("kind", "format", maintain_order=True).agg("file")
        left_out = self.files.filter(is_left_out).select("kind", pl.format("{}: {}", "file", "detail"))
        return [(f"{kind} ({format})", listing(files)) for kind, format, files in used.rows()] + left_out.rows()

    def __repr__(self) -> str:
        return "\n".join([f"{self.name}: {self._summary()}", *(f"  {a}: {b}" for a, b in self._listing())])

    def _repr_html_(self) -> str:
        return macros("collection/summary.html.j2").summary(self, self._summary(), self._listing())


def replace_fields(collection: Collection, **fields: Any) -> Collection:
    """As `dataclasses.replace`, but the runs and passages stay unread."""
    return replace(collection, runs=collection._runs, passages=collection._passages, **fields)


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

    A benchmark's answers are a collection too, by a name such as `chat:sample`, `chat-pairs:sample` or `qa:sample`.

    >>> load("sample").reference
    'author-model'
    """
    kind, _, benchmark = str(collection).partition(":")
    if benchmark and kind in registered("ITEMS"):
        with other_encoding(encoding):
            return resolve(registered("ITEMS")[kind])(benchmark)
    folder = locate(collection)
    annotations = project_root() / ANNOTATIONS / folder.name
    paths = _find_files(folder, annotations)
    settings = read_settings(folder)
    overrides = {
        "scale": Scale.parse(scale) if scale else settings.scale,
        "duplicates": duplicates or settings.duplicates,
    }
    settings = settings.model_copy(update=overrides)
    with other_encoding(encoding):
        contents = Folder(
            {relative_path: path for relative_path, path in paths.items() if not settings.ignores(relative_path)},
            settings,
        )
    files = contents.files()
    scales = settings.scales
    if (files["kind"] == "left out").all():
        raise InputError(f"{folder}: found no labels, runs or texts.")
    rows = drop_outdated(contents.labels, contents.items)
    if outdated := contents.labels.height - rows.height:
        note(f"Left out {count(outdated, 'label')} of items whose texts have changed since. They need grading again.")
    labels = as_label_frame(rows)
    judges = judge_names(labels)
    if judges and (
        unknown := {settings.reference, *settings.people, *settings.llms, *settings.judges} - {None, *judges}
    ):
        note(f"{SETTINGS} names {listing(sorted(map(str, unknown)))}, but the judges are {listing(judges, 12)}.")
    source = pl.col("source").cast(str)
    judge = pl.col("judge")
    is_logged = source.is_in(list(files.filter(format=LOG)["file"]))
    is_person = is_logged | source.str.contains(f"(^|/)({'|'.join(PEOPLE_FOLDERS)})/") | judge.is_in(settings.people)
    sources = rows.unique(["judge", "source"], maintain_order=True).filter(~judge.is_in(settings.llms))
    people = judge_names(sources.filter(is_person))
    unidentified = judge_names(sources.filter(~source.str.contains("(^|/)llm/"), ~judge.is_in(people)))
    reference = settings.reference if settings.reference in judges else _default_reference(labels, people, unidentified)
    without_criterion = labels.filter(pl.col("criterion").is_null()) if "criterion" in labels else labels
    loaded = Collection(
        name=folder.name,
        path=folder,
        labels=labels,
        runs=contents.runs,
        queries=contents.queries,
        passages=contents.passages,
        items=contents.items,
        preferences=contents.preferences,
        files=files,
        reference=reference,
        people=people,
        scale=settings.scale,
        # The declared scale has names, which the frame's short form lacks.
        scales={
            j: scales.scale_of(j, "", str(label_scale)) or label_scale
            for j, label_scale in judge_scales(without_criterion).items()
            if label_scale
        },
        criteria=scales.criteria,
        relevant_from=settings.relevant_from,
        description=settings.description,
        guidelines=settings.guidelines,
        annotations=annotations,
        _paths=paths,
        unidentified=unidentified,
    )
    _note_stray_logs(loaded, rows.filter(is_logged), rows.filter(~is_logged))
    return loaded


def _find_files(folder: Path, annotations: Path) -> dict[str, Path]:
    """Each file by its relative path, as shown to the user.

    A folder under any project's data/ includes that project's annotations. The current project's logs are added too.
    """
    paths = {file.relative_to(folder).as_posix(): file for file in data_files(folder)} if folder.is_dir() else {}
    sibling_annotations = folder.parent.parent / ANNOTATIONS / folder.name if folder.parent.name == DATA else None
    for source in filter(None, (sibling_annotations, annotations)):
        for file in data_files(source) if source.is_dir() and not source.is_relative_to(folder) else []:
            if source == sibling_annotations or file.suffix == ".jsonl":
                paths[file.relative_to(source.parent.parent).as_posix()] = file
    return paths


def _default_reference(labels: pl.DataFrame, people: list[str], others: list[str]) -> str | None:
    """The candidate with the most labels if that is a person, or the only candidate. `others` are unidentified."""
    sizes = dict(labels["judge"].value_counts().rows())
    candidates = people + others or list(sizes)
    largest = max(candidates, key=sizes.__getitem__, default=None)
    return largest if largest in people or len(candidates) == 1 else None


def _note_stray_logs(collection: Collection, logged: pl.DataFrame, others: pl.DataFrame) -> None:
    """Warn of logs that may belong to another folder of the same name. The runs are read only to rule that out."""
    for (source,), log in logged.drop_nulls("doc_id").group_by("source", maintain_order=True):
        is_shared = pl.col("doc_id").is_in(log["doc_id"].implode())
        if others.height and others.filter(is_shared).is_empty() and collection.runs.filter(is_shared).is_empty():
            note(f"{source}: none of its documents is labelled or retrieved here. Is it another collection's?")


def collect_items(name: str, items: pl.DataFrame, labels: pl.DataFrame, scale: Scale, guidelines: str) -> Collection:
    """A benchmark's items and labels as a collection. People's logs and saved judges are where any collection's are."""
    path = project_root() / DATA / name
    annotations = project_root() / ANNOTATIONS / name
    logs = [log for log in sorted(annotations.glob("[!.]*.jsonl")) if log.stat().st_size]
    if files := [*logs, *path.glob("llm/*.jsonl")]:
        added = drop_outdated(read_labels(files), items)
        labels = pl.concat([labels.filter(~pl.col("judge").is_in(judge_names(added))), added], how="diagonal_relaxed")
    systems = items.select(*item_key(items), "^system$")
    labels = as_labels(labels).drop("system", strict=False).join(systems, on=item_key(items), maintain_order="left")
    judges = judge_names(labels)
    people = [log.stem for log in logs if log.stem in judges]
    return Collection(
        name=name,
        path=path,
        labels=labels,
        items=items,
        runs=RUNS.to_frame(),
        queries=QUERIES.to_frame(),
        passages=PASSAGES.to_frame(),
        files=pl.DataFrame(schema=FILES),
        reference=read_settings(path).reference or _default_reference(labels, people, []),
        people=people,
        scale=scale,
        scales=dict.fromkeys(judges, scale),
        description="",
        guidelines=guidelines,
        annotations=annotations,
        _paths={},
    )


def passages_for(collection: Collection, ids: pl.Series) -> pl.DataFrame:
    """Passages that take in these ids. Of a large file, only those and the labelled or retrieved ones are kept."""
    frames = collection.labels, collection._runs.kept
    return collection._passages.rows_including(ids, (frame["doc_id"] for frame in frames if frame is not None))


def with_texts(collection: Collection, items: pl.DataFrame, names: Sequence[str] | None = None) -> pl.DataFrame:
    """The items, or labels, with these texts beside them. A text is null where the collection lacks it.

    A name is `passage`, a column of the collection's `queries`, or one of its `items`. By default they are `query`,
    `passage` and all of the items' own. A text that a row already has is kept. Others are found by the key columns
    that both have, so that a part gets the texts of its answer.
    """
    items = with_item_key(items)
    collection_items = collection.items
    key = item_key(collection_items)
    # Questions, answers and parts may stand in one frame, each with as much of the key as it needs.
    levels = [part for _, part in collection_items.group_by(pl.col(key).is_null(), maintain_order=True)]
    for name in ["query", "passage", *collection_items.drop(key).columns] if names is None else names:
        has_passages = name == "passage" and "doc_id" in items
        for texts in [*levels, passages_for(collection, items["doc_id"]) if has_passages else collection.queries]:
            on = [column for column in item_key(texts) if column in items and texts[column].count()]
            if on and name in texts:
                lookup = texts.select(*on, _found=name).drop_nulls().unique().filter(pl.struct(on).is_unique())
                items = items.join(lookup, on=on, how="left", maintain_order="left")
                items = items.with_columns(pl.coalesce(*{name} & {*items.columns}, "_found").alias(name)).drop("_found")
        if name not in items:
            items = items.with_columns(NO_TEXT.alias(name))
    return items


def file_path(collection: Collection, file: str) -> Path:
    """Where one of a collection's `files` is."""
    return collection._paths.get(file, collection.path / file)
