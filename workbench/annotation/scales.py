"""Which scale a person grades on, and which each other judge is shown on."""

import polars as pl

from workbench.annotation.ledger import USUAL_SCALE, Ledger
from workbench.collection.loading import Collection, changed, load
from workbench.frames import Scale, judge_names, judge_scales
from workbench.messages import InputError, collect_notes, note
from workbench.saving import StrPath


def load_for(collection: Collection | StrPath, given: Scale | str | None) -> Collection:
    """The collection, with each judge on their own scale. Only grades written as its names are read on `given`."""
    if isinstance(collection, Collection):
        return collection
    scale = None if given is None else Scale.parse(given)
    if scale is None or not scale.names:
        return load(collection)
    with collect_notes() as notes:
        loaded = load(collection)
    names = {name.casefold() for name in scale.names}
    in_words = [judge for judge, own in loaded.scales.items() if not own.ordered and own != scale]
    named = [judge for judge in in_words if {name.casefold() for name in loaded.scales[judge].names} <= names]
    if named or "left out" in loaded.files["kind"]:
        with collect_notes() as notes_on_scale:
            again = load(collection, scale=scale)
        # Some files of words cannot be read at all without their scale.
        named += [judge for judge in again.judges if judge not in loaded.judges]
        if named:
            theirs = pl.col("judge").is_in(named)
            labels = pl.concat([loaded.labels.filter(~theirs), again.labels.filter(theirs)], how="diagonal_relaxed")
            loaded = changed(loaded, labels=labels, scales=loaded.scales | {own: again.scales[own] for own in named})
            notes = [text for text in notes if text in notes_on_scale]
    for text in notes:
        note(text)
    return loaded


def own_scales(collection: Collection, labels: pl.DataFrame) -> dict[str, Scale]:
    """Each judge's declared scale, with the names that the collection gives it."""
    scales = {}
    for judge, short in judge_scales(labels).items():
        declared = collection.scales.get(judge, collection.scale)
        if short:
            scales[judge] = declared if declared and str(declared) == str(short) else short
    return scales


def offered_scale(
    given: Scale | str | None, ledgers: list[Ledger], collection: Collection, others: pl.DataFrame
) -> Scale:
    """The scale asked for, else the one that the logs are on, else the collection's. A judge has only one."""
    scales = own_scales(collection, others)
    spec = given or next(filter(None, (ledger.used_scale() for ledger in ledgers)), None)
    if spec is None:
        return _default_scale(collection, others, scales)
    scale = Scale.parse(spec)
    for ledger in ledgers:
        ledger.require_scale(scale)
    named = (own for own in (scale, collection.scale, *scales.values()) if own and own.names)
    return next((own for own in named if str(own) == str(scale)), scale)


def guidelines_for(collection: Collection, scale: Scale) -> str:
    """The collection's guidelines speak of the collection's grades, so they go with no others."""
    own = collection.scale
    if own is None or (str(own) == str(scale) and own.names in ((), scale.names)):
        return collection.guidelines
    return ""


def _default_scale(collection: Collection, others: pl.DataFrame, scales: dict[str, Scale]) -> Scale:
    """The collection's scale, else the reference judge's, else the range of that judge's grades."""
    if collection.scale and (not scales or str(collection.scale) in map(str, scales.values())):
        return collection.scale
    judges = judge_names(others)
    judge = collection.reference if collection.reference in judges else next(iter(judges), None)
    if judge in scales:
        return scales[judge]
    grades = others.filter(pl.col("judge").eq_missing(judge))["grade"].unique().sort().to_list()
    if len(grades) > 11 or any(grade % 1 for grade in grades):
        raise InputError(f'{collection.name} declares no scale. Give one, as in scale="0-3" or --scale 0-3.')
    scale = USUAL_SCALE if len(grades) < 2 else Scale(tuple(range(int(grades[0]), int(grades[-1]) + 1)))
    note(f"{collection.name} declares no scale, so {scale} is on offer. Give scale= or --scale for another.")
    return scale
