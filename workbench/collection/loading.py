"""A collection's folders as frames."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl
import polars.selectors as cs

from workbench.collection.deferred import Deferred, DeferredField
from workbench.collection.folder import NO_ITEMS, Folder
from workbench.collection.settings import FILE_NAME, read_settings
from workbench.frames import PASSAGES, QUERIES, RUNS, Rubric, Scale, item_key, judge_names, judge_scales
from workbench.items import drop_outdated, with_item_key
from workbench.markup import macros
from workbench.messages import InputError, Unmet, choose, count, listing, note
from workbench.project import ANNOTATIONS, locate
from workbench.reading.duplicates import Rule
from workbench.reading.files import data_files, other_encoding
from workbench.reading.labels import ScaleSpec, as_label_frame
from workbench.reading.preferences import PREFERENCES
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
    preferences: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=PREFERENCES))
    """`judge, query_id, doc_a, doc_b, winner`, as from `wb.read_preferences`."""
    items: pl.DataFrame = field(default_factory=NO_ITEMS.clone)
    """The items that carry their own texts, such as a table of answers: their key, and any other columns."""
    criteria: Rubric = field(default_factory=dict)
    """The rubric in `collection.toml`: each criterion's `scale`, `guidelines` and `relevant_from`."""
    relevant_from: float | None = None
    """The lowest relevant grade on the collection's `scale`."""
    _not_llms: Sequence[str] = ()
    """The judges who are taken for no LLM, though nothing says that they are people."""
    _runs: Deferred = field(init=False)
    _passages: Deferred = field(init=False)

    @property
    def judges(self) -> list[str]:
        return judge_names(self.labels)

    @property
    def systems(self) -> list[str]:
        return self.runs["system"].unique(maintain_order=True).to_list()

    @property
    def llms(self) -> list[str]:
        """The judges who are not people. The reference comes first, then those with most labels, then whole grades."""
        models = self.labels.filter(~pl.col("judge").is_in([*self.people, *self._not_llms]))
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
        known = self.judges
        needs = (runs, self.systems if runs else [], "run"), (llms, self.llms, "LLM judge"), (judges, known, "judge")
        for least, found, noun in needs:
            if len(found) < least:
                has = len(found) or "none"
                raise Unmet(f"This needs at least {count(least, noun)}, and {self.name} has {has}.")
        for name in named:
            if name and name not in known:
                raise Unmet(f"{self.name} has no judge {name!r}, only {listing(known, 15)}.")
        if texts and self.items.is_empty():
            queries, passages = self.queries["query"].count(), passages_for(self, self.labels["doc_id"]).height
            if lacking := [name for name, number in (("queries", queries), ("passages", passages)) if not number]:
                raise Unmet(f"This needs the texts of the {listing(lacking)}, and {self.name} has none.")

    def choose_reference(self, named: str | None = None) -> str:
        """The judge that is `named`, else the reference. If nothing tells which judge that is, this asks.

        >>> sample.choose_reference(), sample.choose_reference("sim-person-1")
        ('author-model', 'sim-person-1')
        """
        self.require(judges=1)
        if judge := named or self.reference:
            return choose(judge, self.judges, "judge")
        lines = "".join(f"\nreference = {json.dumps(judge, ensure_ascii=False)}" for judge in self.judges[:12])
        raise Unmet(
            f"Which judge is the reference? Name one, or put one of these at the top of {self.path / FILE_NAME}:{lines}"
        )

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
        runs = "runs, read when first needed" if self._runs.kept is None else count(len(self.systems), "run")
        texts = "passage texts, read when first needed"
        if self._passages.kept is not None and self._passages.kept_ids is None:
            texts = (
                count(self.items.height, "item") if self.items.height else count(self.passages.height, "passage text")
            )
        return (
            f"{count(self.labels.height, 'label')} from {count(len(self.judges), 'judge')} on "
            f"{count(self.labels['query_id'].n_unique(), 'topic')}; {runs}; "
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
    """As `dataclasses.replace`, but the runs and passages stay unread."""
    fields = {"runs": collection._runs, "passages": collection._passages} | fields
    return replace(collection, **fields)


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
    folder, annotations, sources = locate(collection)
    given = {"scale": scale and Scale.parse(scale), "duplicates": duplicates}
    settings = read_settings(folder).model_copy(update={name: value for name, value in given.items() if value})
    paths = {
        shown: file
        for prefix, source, pattern in sources
        for file in data_files(source)
        if file.match(pattern) and not settings.ignores(shown := prefix + file.relative_to(source).as_posix())
    }
    with other_encoding(encoding):
        found = Folder(paths, settings)
    files, scales = found.files(), settings.scales
    if (files["kind"] == "left out").all():
        raise InputError(f"{folder}: found no labels, runs or texts.")
    rows = drop_outdated(found.labels, found.items)
    if outdated := found.labels.height - rows.height:
        note(f"Left out {count(outdated, 'label')} of items whose texts have changed since. They need grading again.")
    labels = as_label_frame(rows, scales)
    judges = judge_names(labels)
    named = dict.fromkeys([settings.reference, *settings.people, *settings.llms, *settings.judges])
    if judges and (unknown := [judge for judge in named if judge and judge not in judges]):
        note(f"{FILE_NAME} names {listing(unknown)}, but the judges are {listing(judges, 12)}.")
    source, judge = pl.col("source").cast(pl.String), pl.col("judge")
    is_person = (
        source.str.contains(f"(^|/)({ANNOTATIONS}|human)/") | source.is_in(found.logs()) | judge.is_in(settings.people)
    )
    is_llm = source.str.contains("(^|/)llm/") | judge.is_in(settings.llms)
    people = judge_names(rows.filter(is_person, ~judge.is_in(settings.llms)))
    others = judge_names(rows.filter(~is_llm, ~judge.is_in(people)))
    reference = settings.reference if settings.reference in judges else _default_reference(labels, people, others)
    plain = labels.filter(pl.col("criterion").is_null()) if "criterion" in labels else labels
    loaded = Collection(
        name=folder.name,
        path=folder,
        labels=labels,
        runs=found.runs,
        queries=found.queries,
        passages=found.passages,
        items=found.items,
        preferences=found.preferences,
        files=files,
        reference=reference,
        people=people,
        scale=settings.scale,
        # The declared scale has names, which the frame's short form lacks.
        scales={j: scales.scale_of(j, "", str(own)) or own for j, own in judge_scales(plain).items() if own},
        criteria=scales.criteria,
        relevant_from=settings.relevant_from,
        description=settings.description,
        guidelines=settings.guidelines,
        annotations=annotations,
        _paths=paths,
        _not_llms=others if others == [reference] and len(judges) > len(people) + 1 else (),
    )
    _note_stray_logs(loaded, rows, found.logs())
    return loaded


def _default_reference(labels: pl.DataFrame, people: list[str], others: list[str]) -> str | None:
    """The person with most labels, else the only judge that is no known LLM. `others` could be people or LLMs."""
    by_size = labels.group_by("judge", maintain_order=True).len().sort("len", descending=True, maintain_order=True)
    candidates = [judge for judge in by_size["judge"] if judge in people + others] or list(by_size["judge"])
    first_person = next((judge for judge in candidates if judge in people), None)
    if first_person and by_size.filter(judge=first_person)["len"][0] == by_size.filter(judge=candidates[0])["len"][0]:
        return first_person
    return candidates[0] if len(candidates) == 1 else None


def _note_stray_logs(collection: Collection, rows: pl.DataFrame, logs: list[str]) -> None:
    """Logs go by the folder's name, which another folder may have too."""
    is_logged = pl.col("source").cast(pl.String).is_in(logs)
    known = pl.concat(frame["query_id"] for frame in (rows.filter(~is_logged), collection.queries, collection.items))
    for (source,), log in rows.filter(is_logged).group_by("source", maintain_order=True):
        if known.len() and not log["query_id"].is_in(known.implode()).any():
            note(f"{source}: none of its topics is in this collection. Was it made for another of the same name?")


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


def passages_for(collection: Collection, ids: pl.Series) -> pl.DataFrame:
    """Passages that take in these ids. Of a large file, only those and the labelled or retrieved ones are kept."""
    frames = collection.labels, collection._runs.kept
    return collection._passages.covering(ids, lambda: pl.concat(own["doc_id"] for own in frames if own is not None))


def with_texts(collection: Collection, items: pl.DataFrame, names: Sequence[str] | None = None) -> pl.DataFrame:
    """The items, or labels, with these texts beside them. A text is null where the collection lacks it.

    A name is `passage`, a column of the collection's `queries`, or one of its `items`. By default they are `query`,
    `passage` and all of the items' own. A text that a row already has is kept. Others are found by the key columns
    that both have, so that a part gets the texts of its answer.
    """
    items, own = with_item_key(items), collection.items
    key = item_key(own)
    # Questions, answers and parts may stand in one frame, each with as much of the key as it needs.
    levels = [part for _, part in own.group_by(pl.col(key).is_null(), maintain_order=True)]
    for name in ["query", "passage", *own.drop(key).columns] if names is None else names:
        has_passages = name == "passage" and "doc_id" in items.columns
        for texts in [*levels, passages_for(collection, items["doc_id"]) if has_passages else collection.queries]:
            on = [column for column in item_key(texts) if column in items.columns and texts[column].count()]
            if on and name in texts.columns:
                found = texts.select(*on, _found=name).drop_nulls().unique().filter(pl.struct(on).is_unique())
                items = items.join(found, on=on, how="left", maintain_order="left")
                items = items.with_columns(pl.coalesce(cs.by_name(name, "_found", require_all=False)).alias(name)).drop(
                    "_found"
                )
        if name not in items.columns:
            items = items.with_columns(pl.lit(None, pl.String).alias(name))
    return items


def file_path(collection: Collection, file: str) -> Path:
    """Where one of a collection's `files` is."""
    return collection._paths.get(file, collection.path / file)
