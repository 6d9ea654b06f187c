"""Making a campaign, finding one again, and what the logs say of it."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
import polars.selectors as cs

from workbench.analysis.agreement.pairs import agreement
from workbench.annotation import assigning, queues, releasing
from workbench.annotation.design import ASSIGNMENT, SUFFIX, Design, describe_rubric, read_design, write_design
from workbench.annotation.export import needs_weights
from workbench.annotation.gradebook import Gradebook, Queue, now
from workbench.annotation.log import AnnotationLog, open_log, plain_name
from workbench.annotation.queues import drop_empty, join
from workbench.annotation.rubric import load_for, offer_guidelines, offer_rubric, require_scales, with_criteria
from workbench.collection.criteria import CRITERION
from workbench.collection.loading import Collection, replace_fields
from workbench.collection.texts import look_up
from workbench.frames import MissingJudge, Rubric, Scale, as_labels, item_key, judge_names, label_key, only_judges
from workbench.items import PICKING, Population, drop_outdated, mark_chosen
from workbench.messages import InputError, choose, count, listing, note, printable
from workbench.reading.formats.annotation_log import FIELDS, KEY, Record, full_key, log_line, read_log, record_key
from workbench.reading.labels import read_labels
from workbench.reading.validation import validate
from workbench.saving import StrPath, lock_for_update, write_text

_AGREEMENT = pl.Schema(
    dict.fromkeys(("judge_a", "judge_b"), str)
    | {"n": int}
    | dict.fromkeys(("agreement", "kappa", "kappa_low", "kappa_high"), float)
    | dict.fromkeys(("criterion", "population", "note"), str)
)


@dataclass(frozen=True, repr=False, eq=False)
class Campaign:
    """Who grades which items, as `wb.create_campaign` froze it. Each method reads the file and the logs anew.

    The texts are those that the collection had when the campaign was opened.

    >>> trial = wb.create_campaign(sample, "trial", annotators=["ann", "bo"], sample=4, folder="trial")
    >>> grades = trial.items().rename({"annotator": "judge"}).with_columns(grade=pl.Series([0, 1, 2, 3, 0, 1, 2, 0]))
    >>> trial.enter(grades, source="made up")
    8
    >>> trial.status().select("annotator", "assigned", "done").rows()
    [('ann', 4, 4), ('bo', 4, 4)]
    >>> trial.disputed()["grades"].to_list()
    [[3.0, 0.0]]
    >>> wb.load(trial.release("trial-release")).labels.filter(judge="qrels").height
    3
    """

    name: str
    path: Path
    collection: Collection

    @property
    def design(self) -> Design:
        return read_design(self.path)

    @property
    def annotators(self) -> list[str]:
        return list(self.design.annotators)

    @property
    def has_own_texts(self) -> bool:
        """Whether its items carry their own texts, so that a grade counts only while they stay as they are."""
        return bool(self.collection.items.height or set(self.design.show) & set(self.design.items.columns))

    @property
    def population(self) -> Population:
        """What its agreement can speak of. Chosen items alone say nothing of the pool."""
        return "graded" if set(self.design.items.get_column("picked", default=[None])) == {"chosen"} else "pool"

    def __repr__(self) -> str:
        design = self.design
        topics = design.items["query_id"].n_unique()
        assigned_grades = self.items().height * len(design.rubric)
        return (
            f"Campaign {self.name} of {self.collection.name}: {count(design.items.height, 'item')} on "
            f"{count(topics, 'topic')}, {count(assigned_grades, 'grade')} to be given by {listing(design.annotators)}."
        )

    def items(self) -> pl.DataFrame:
        """Returns `annotator, query_id, doc_id`: each person's items, in grading order.

        Unless they are a simple random sample, they also say how they were picked.
        """
        items = self._assignments("annotators").rename({"judge": "annotator"}).drop("system", strict=False)
        return items if needs_weights(items) else items.drop(PICKING, strict=False)

    def _assignments(self, *people: str | pl.Expr) -> pl.DataFrame:
        """A row for each item and each `judge` in these lists of names, grouped by judge."""
        design = self.design
        rows = design.items.select(
            pl.concat_list(people).alias("judge"), *design.key, cs.by_name("system", *PICKING, require_all=False)
        )
        order = pl.col("judge").replace_strict(design.annotators, range(len(design.annotators)), default=0)
        return rows.explode("judge").sort(order, maintain_order=True)

    def with_texts(self, items: pl.DataFrame) -> pl.DataFrame:
        """Some of the design's items with their own texts. A text that none of them has is a column of nulls."""
        items = items.drop(ASSIGNMENT, strict=False)
        shown = pl.DataFrame(schema=dict.fromkeys(self.design.show, pl.Null))
        return pl.concat(
            [look_up(self.collection, items) if self.has_own_texts else items, shown], how="diagonal_relaxed"
        )

    def labels(self) -> pl.DataFrame:
        """Returns the annotators' grades of their items as a labels frame, with `note`, `seconds` and `source`.

        A grade that arrives after its item was handed on counts too.
        """
        return self._read_logs("annotators", "formerly")

    def independent_labels(self) -> pl.DataFrame:
        """Of `labels`, each one as it was last given without the other judges' grades having been on show."""
        return join(self._read_logs("annotators", "formerly", only_blind=True), self.labels(), "semi")

    def rulings(self, adjudicator: str) -> pl.DataFrame:
        """An adjudicator's final grades. In a campaign of version 1 they may be all that this person's log has."""
        if not self.open_log(adjudicator, adjudicate=True).histories:
            logs = sorted({path.stem for path in self.path.parent.glob("*.jsonl")} - {*self.annotators})
            raise InputError(f"{adjudicator} has no log. Beside the annotators, {listing(logs, 12) or 'nobody'} has.")
        grades = self._read_logs(pl.lit(adjudicator))
        return grades.filter("adjudicated") if grades["adjudicated"].any() else grades

    def _read_logs(self, *people: str | pl.Expr, only_blind: bool = False) -> pl.DataFrame:
        design = self.design
        assigned = with_criteria(self._assignments(*people), self.design.rubric)

        def is_counted(line: Record) -> bool:
            return design.owns(line) and not (only_blind and (line.get("blind") is False or line["grade"] is None))

        logs = (open_log(self.collection, name).labels(is_counted) for name in judge_names(assigned))
        logged = pl.concat([FIELDS.to_frame(), *logs], how="diagonal_relaxed").drop("line", "time", "system", *PICKING)
        labels = join(assigned.with_columns(full_key(assigned)), logged).drop({*KEY} - {*assigned.columns})
        require_scales(labels, design.rubric)
        return drop_empty(drop_outdated(labels, self.with_texts(design.items)), ["relevant_from", "text_hash"])

    def open_log(self, name: str, *, adjudicate: bool) -> AnnotationLog:
        """The log of one of the annotators, or of an adjudicator, ready to take this campaign's grades."""
        log = open_log(self.collection, name)
        if not adjudicate:
            choose(log.annotator, self.annotators, "annotator")
        elif log.annotator in self.annotators:
            raise InputError(
                f"{name} is one of the annotators, and final grades would take the place of their own. "
                f"Adjudicate under another name, such as {name}-final."
            )
        log.require_scales(self.design.rubric)
        return log

    def _missing(self, labels: pl.DataFrame) -> pl.DataFrame:
        """The labels that the annotators have yet to give."""
        return join(with_criteria(self._assignments("annotators"), self.design.rubric), labels, "anti")

    def status(self) -> pl.DataFrame:
        """Returns `annotator, assigned, done, median_seconds, known, accuracy`. An item is done on all its criteria.

        `known` counts the person's grades that have a known grade, and `accuracy` is the share that match it.
        """
        labels = self.labels()
        design = self.design
        known = design.items.select(*design.key, known=pl.coalesce("^known$", pl.lit(None, pl.Float64)))
        if (path := _known_path(self.path)).is_file():
            known = read_log(path).rename({"grade": "known"}).select(*label_key(labels), "known")
        assigned = self._assignments("annotators")
        table = pl.DataFrame({"judge": design.annotators})
        checked = join(labels, known, "left").with_columns(accuracy=pl.col("grade") == pl.col("known"))
        for part in (
            assigned.group_by("judge").len("assigned"),
            join(assigned, self._missing(labels), "anti").group_by("judge").len("done"),
            checked.group_by("judge").agg(pl.median("seconds"), pl.count("known"), pl.mean("accuracy")),
        ):
            table = join(table, part, "left")
        table = table.with_columns(pl.col("assigned", "done", "known").fill_null(0).cast(int))
        return table.rename({"judge": "annotator", "seconds": "median_seconds"})

    def agreement(self, population: Population = "pool") -> pl.DataFrame:
        """Returns `judge_a, judge_b, n, agreement, kappa, kappa_low, kappa_high` so far, from `wb.agreement`.

        Each criterion has its rows, and `note` says why a kappa is null. Only independent grades count.
        """
        tables = [_AGREEMENT.to_frame()]
        with suppress(MissingJudge):
            tables.append(agreement(self.independent_labels(), population=population))
        table = pl.concat(tables, how="diagonal").select(*_AGREEMENT).drop("population" if population == "pool" else [])
        return drop_empty(table.with_columns(pl.when(pl.col("kappa").is_null()).then("note")), ["criterion", "note"])

    def progress(self) -> pl.DataFrame:
        """Each item and criterion: its `annotators` so far, their `grades`, `notes` and `gap`, and who is `waiting`."""
        labels = self.labels()
        design = self.design
        grade = pl.col("grade")
        key = label_key(labels)
        is_unordered = pl.col("scale").str.contains("/").any()
        gap = pl.when(is_unordered).then((grade.n_unique() > 1).cast(float)).otherwise(grade.max() - grade.min())
        collected = labels.group_by(key).agg(gap=gap.round(10), annotators="judge", grades="grade", notes="note")
        items = join(with_criteria(design.items.select(design.key), design.rubric), collected, "left")
        return join(items, self._missing(labels).group_by(key).agg(waiting="judge"), "left")

    def disputed(self, gap: float | None = None) -> pl.DataFrame:
        """Returns the items whose grades differ, by `gap` or more if that is given, in grading order.

        Each has its `gap`, and lists of its `annotators`, `grades` and `notes`. Each criterion has a row of its own.
        """
        if gap is not None and (not isinstance(gap, int | float) or not gap > 0):
            raise InputError(f"gap is the least difference between two grades, so above 0, not {gap!r}.")
        if (gap or 0) > 1 and not any(criterion.scale.ordered for criterion in self.design.rubric.values()):
            raise InputError("These grades have no order, so none is further from another. Give no gap.")
        return mark_chosen(self.progress().filter(pl.col("gap") > 0, pl.col("gap") >= (gap or 0)).drop("waiting"))

    def add_items(
        self,
        items: pl.DataFrame | StrPath | None = None,
        *,
        unjudged: int | None = None,
        sample: int | None = None,
        stratify: str | None = None,
    ) -> int:
        """Add items after those that are there, chosen as in `wb.create_campaign`. Returns how many.

        Whoever has least gets them first, and whoever has handed over gets none.
        """
        with lock_for_update(self.path):
            design = self.design
            labels = as_labels(self.collection.labels)
            queue, source = queues.list_items(self.collection, items, None, unjudged, labels, design.annotators, 0)
            pool, _ = _freeze_texts(queue, self.collection, design.rubric, design.show)
            extended = assigning.add_items(design, pool, source, labels, sample, stratify)
            write_design(self.path, extended)
        return extended.items.height - design.items.height

    def add_annotators(self, annotators: str | Sequence[str]) -> int:
        """Add people, who get the items that everyone grades. Returns how many items those are."""
        with lock_for_update(self.path):
            design = self.design
            logs = _open_new_logs(self.collection, annotators, design.annotators)
            for log in logs:
                log.require_scales(design.rubric)
            write_design(self.path, assigning.add_annotators(design, [log.annotator for log in logs]))
        if not (common := int(design.items["everyone"].sum())):
            note("No item here is for everyone, so a newcomer has none yet. Add items, or hand some over.")
        return common

    def hand_over(self, annotator: str, *, to: str) -> int:
        """Give one person's unfinished items to another, who may be new. Returns how many moved.

        An item that both have stays, since nobody grades an item twice.
        """
        with lock_for_update(self.path):
            design = self.design
            unfinished = self._missing(self.labels()).filter(judge=choose(annotator, design.annotators, "annotator"))
            (taker,) = _open_new_logs(self.collection, [to], [name for name in design.annotators if name != to])
            taker.require_scales(design.rubric)
            design, moved = assigning.hand_over(design, unfinished, annotator, taker.annotator)
            write_design(self.path, design)
        return moved

    def enter(self, labels: pl.DataFrame, *, source: str, adjudicate: bool = False) -> int:
        """Append grades that were given elsewhere to their judges' logs. Returns how many were new or changed.

        Args:
            source: who or what gave them, as in "typed into a spreadsheet". The data card repeats it.
            adjudicate: these are an adjudicator's final grades.
        """
        if (labels := as_labels(labels)).is_empty():
            return 0
        design = self.design
        labels = queues.as_items(labels)
        if not isinstance(source, str) or not source.strip():
            raise InputError('source says who or what gave the grades, as in "typed into a spreadsheet".')
        allowed = with_criteria(self._assignments("annotators", "formerly"), design.rubric)
        if label_key(labels) != (names := label_key(allowed)):
            raise InputError(f"The campaign's labels go by {listing(names)}, and these do not.")
        if (unassigned := join(labels, allowed.drop("judge") if adjudicate else allowed, "anti")).height:
            judge, *item = unassigned.select("judge", *names).row(0)
            raise InputError(f"{', '.join(map(str, item))} is not among {judge}'s items. No grade was entered.")
        require_scales(labels, design.rubric)
        items = self.with_texts(mark_chosen(design.items) if adjudicate else design.items)
        queue = Queue(items, design.show, design.rubric, has_own_texts=self.has_own_texts)
        gradebooks = {
            name: Gradebook(self.open_log(name, adjudicate=adjudicate), queue, design) for name in judge_names(labels)
        }
        entered = 0
        for label in labels.iter_rows(named=True):
            gradebook = gradebooks[label["judge"]]
            key = record_key(label)
            changes = {"grade": label["grade"], "adjudicated": adjudicate}
            changes |= {name: printable(str(label[name])) for name in ("note", "text_hash") if label.get(name)}
            if changes.items() <= gradebook.state(key).items():
                continue
            seconds = label.get("seconds")
            seconds = seconds if isinstance(seconds, int | float) and math.isfinite(seconds) else None
            saw_others = label.get("blind") is False or gradebook.may_have_seen_others(key)
            try:
                gradebook.grade(
                    key, **changes, seconds=seconds, source=printable(source), blind=False if saw_others else None
                )
            except OSError as error:
                raise InputError(f"{gradebook.log.path}: cannot be written ({error.strerror}).") from None
            entered += 1
        return entered

    def release(self, output: StrPath, *, adjudicator: str | None = None, labelled_by: str | None = None) -> Path:
        """Write the final qrels, each person's labels, what is still open, and a data card. Returns the folder.

        An item's final grade is the adjudicator's, else the one that all its annotators gave. Any other item is
        listed in `open.tsv`, and is not in the qrels. `wb.load` opens the folder.

        Args:
            labelled_by: a sentence for the data card on who the annotators are.
        """
        releasing.release(self, Path(output).expanduser(), adjudicator, labelled_by)
        return Path(output)


def create_campaign(
    collection: Collection | StrPath,
    name: str,
    items: pl.DataFrame | StrPath | None = None,
    *,
    annotators: str | Sequence[str],
    per_item: int | None = None,
    overlap: float | None = None,
    cell: Mapping[str, float] | None = None,
    unjudged: int | None = None,
    sample: int | None = None,
    stratify: str | None = None,
    seed: int = 0,
    known: pl.DataFrame | StrPath | None = None,
    checks: int | None = None,
    criteria: Mapping[str, Any] | None = None,
    scale: Scale | str | None = None,
    guidelines: str | None = None,
    show: Sequence[str] | None = None,
    reuse: bool = False,
    folder: StrPath | None = None,
    exist_ok: bool = False,
) -> Campaign:
    """Share items out evenly among several people, and freeze that in a file beside their logs. Returns a `Campaign`.

    `items`, `cell`, `unjudged`, `criteria`, `scale`, `guidelines` and `show` are those of `wb.rejudge`. By default the
    items are all that the collection has or has labels for, or with neither, the runs' top 10.

    Args:
        per_item: how many people grade each item. By default everyone, or with `overlap`, one.
        overlap: the share of the items, from 0 to 1, that everyone grades.
        sample: take only so many items, drawn at random with `seed`.
        stratify: `"topic"` gives each topic an equal share of the sample, and a judge's name each of its grades.
        known: grades taken as right, for each person's accuracy: a judge's name, or a frame or file of labels.
            They are kept in the folder `.known` beside the campaign's file, which git ignores.
        checks: mix in so many items of known grade, for everyone.
        reuse: also count the grades that the annotators have given so far. The data card then says so.
        folder: where the campaign and its logs are kept. By default `human_annotations/COLLECTION`.
        exist_ok: open the campaign if it exists, instead of raising. It is never overwritten.

    >>> create_campaign("sample", "pilot", annotators=["ann", "bo", "cy"], per_item=2, sample=60, folder="pilot")
    Campaign pilot of sample: 60 items on 19 topics, 120 grades to be given by ann, bo and cy.
    """
    campaign = _locate(load_for(collection, scale), name, folder)
    collection = campaign.collection
    path = campaign.path
    logs = _open_new_logs(collection, annotators)
    names = [log.annotator for log in logs]
    labels = as_labels(collection.labels)
    rubric = offer_rubric(collection, criteria, scale, logs, labels.filter(~pl.col("judge").is_in(names)))
    queue, source = queues.list_items(collection, items, cell, unjudged, labels, names, seed)
    pool, text_names = _freeze_texts(queue, collection, rubric, show)
    settings = describe_rubric(rubric) | {
        "guidelines": offer_guidelines(collection, rubric, guidelines),
        "created": now(),
        "reuse": reuse,
        "annotators": names,
        "per_item": int((len(names) if overlap is None else 1) if per_item is None else per_item),
        "overlap": overlap or 0,
        "seed": int(seed),
        "show": text_names,
        "items": pl.concat([pool.clear(), ASSIGNMENT.to_frame()], how="diagonal"),
    }
    design = validate(Design, settings, f"The campaign {name}")
    if design.per_item > len(names):
        raise InputError(f"{per_item} people cannot grade each item, with only {count(len(names), 'annotator')}.")
    known_labels = None if known is None else _read_known(known, collection, design)
    check_items = None
    if checks is not None:
        if known_labels is None:
            raise InputError("Checks are items of known grade. Say whose grades those are, with known= or --known.")
        # Use a different seed from the sample's, or the checks would be the sample's first items.
        check_items = queues.shuffle(_freeze_texts(known_labels, collection, rubric, text_names)[0], seed + 1, checks)
    design = assigning.add_items(design, pool, source, labels, sample, stratify, check_items)
    with lock_for_update(path):
        same_name = next((other for other in _list_names(path.parent) if other.lower() == name.lower()), None)
        if same_name == name and exist_ok:
            frozen, requested = (
                (version.rubric, version.guidelines, version.items.select(*version.key, "annotators").rows())
                for version in (campaign.design, design)
            )
            if frozen != requested:
                note(f"{name} is frozen, and differs from what this call would make. It is opened as it is.")
            return campaign
        if same_name or any(log.labels(lambda line: line.get("campaign") == name).height for log in logs):
            raise InputError(
                f"{collection.name} has a campaign {same_name or name} already, or its grades. Use another name."
            )
        _known_path(path).unlink(missing_ok=True)
        if known_labels is not None:
            if (known_labels := join(known_labels, design.items, "semi")).is_empty():
                note("None of the items has a known grade. Mix some in with checks= or --checks.")
            else:
                write_text(_known_path(path).with_name(".gitignore"), "*\n", own=True)
                lines = known_labels.select("judge", *label_key(known_labels), "grade").iter_rows(named=True)
                write_text(_known_path(path), "".join(map(log_line, lines)))
        write_design(path, design)
    return campaign


def open_campaign(collection: Collection | StrPath, name: str, *, folder: StrPath | None = None) -> Campaign:
    """Returns the `Campaign` of that name. `folder` is the one that `wb.create_campaign` was given, if any.

    >>> _ = wb.create_campaign("sample", "second", annotators=["ann", "bo"], sample=10, folder="second")
    >>> open_campaign("sample", "second", folder="second").items().height
    20
    """
    campaign = _locate(load_for(collection, None), name, folder)
    choose(campaign.name, _list_names(campaign.path.parent), f"campaign of {campaign.collection.name} called")
    read_design(campaign.path)
    return campaign


def _locate(collection: Collection, name: str, folder: StrPath | None) -> Campaign:
    if folder is not None:
        collection = replace_fields(collection, annotations=Path(folder).expanduser().resolve())
    name = plain_name(name, "a campaign")
    return Campaign(name, collection.annotations / f"{name}{SUFFIX}", collection)


def _list_names(folder: Path) -> list[str]:
    return sorted(path.name.removesuffix(SUFFIX) for path in folder.glob(f"[!.]*{SUFFIX}"))


def _known_path(path: Path) -> Path:
    """The file of known grades, which has the format of an annotation log."""
    return path.parent / ".known" / path.name.replace(SUFFIX, ".jsonl")


def _open_new_logs(
    collection: Collection, names: str | Sequence[str], present: Sequence[str] = ()
) -> list[AnnotationLog]:
    """The logs of new annotators. Their names must differ by more than case, which some file systems ignore."""
    names = [name.strip() for name in names.split(",")] if isinstance(names, str) else names
    if not names:
        raise InputError("Name the annotators, as in ann,bo,cy.")
    logs = [open_log(collection, name) for name in names]
    taken = {name.lower(): name for name in present}
    for log in logs:
        if same_name := taken.get(log.annotator.lower()):
            raise InputError(f"{same_name} is already among the annotators. Each needs a name of their own.")
        taken[log.annotator.lower()] = log.annotator
    return logs


def _freeze_texts(
    queue: Any, collection: Collection, rubric: Rubric, show: Sequence[str] | None
) -> tuple[pl.DataFrame, list[str]]:
    """The items that can be graded, with only the texts that the collection lacks; and the columns to show."""
    items, text_names = queues.read_texts(queue, collection, rubric, show)
    if reserved := [name for name in text_names if name in ASSIGNMENT]:
        raise InputError(f"A campaign has a column {listing(reserved)} of its own. Rename the one to show.")
    key = item_key(items)
    from_collection = look_up(collection, items.select(item_key(items)))
    items = items.select(name for name in items.columns if name in (*key, "system", *PICKING, *text_names))
    for name in {*text_names} & {*from_collection.columns} - {*key}:
        items = items.with_columns(pl.when(pl.col(name).ne_missing(from_collection[name])).then(name).alias(name))
    return drop_empty(items, text_names), text_names


def _read_known(known: pl.DataFrame | StrPath, collection: Collection, design: Design) -> pl.DataFrame:
    """One judge's labels, from a frame, a file or the name of a judge of the collection."""
    is_judge = isinstance(known, str) and known in collection.judges
    labels = (
        only_judges(collection.labels, [str(known)])
        if is_judge
        else read_labels(known, criteria=design.scales.criteria)
    )
    labels = queues.as_items(labels.filter(CRITERION.is_in(list(design.rubric))))
    if len(judges := judge_names(labels)) != 1 or item_key(labels) != design.key:
        raise InputError(f"The known grades must be one judge's, of such items. These are from {listing(judges)}.")
    require_scales(labels, design.rubric)
    return labels
