"""Options that several commands share."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import polars as pl
import typer

import workbench as wb
from workbench.frames import Scale
from workbench.messages import InputError
from workbench.project import DATA, SETTINGS, find_settings, project_root
from workbench.reading.detect import expand, open_table
from workbench.reading.documents import read_toml
from workbench.reading.duplicates import Rule
from workbench.reading.grades import Scales
from workbench.reading.label_table import PreferencesError, holds_preferences
from workbench.reading.labels import labels_in
from workbench.reading.runs import read_runs

if TYPE_CHECKING:
    from workbench.collection.settings import Settings

REQUIRED = inspect.Parameter.empty


def flag(kind: Any, default: Any, usage: str, text: str, **more: Any) -> tuple[Any, Any]:
    """A parameter's annotation and default. `usage` has its spellings and then its value, as in `--depth -d N`.

    With no spelling, it is an argument.
    """
    names = [word for word in usage.split() if word.startswith("-")]
    value = " ".join(usage.split()[len(names) :]) or None
    return Annotated[
        kind, (typer.Option if names else typer.Argument)(*names, metavar=value, help=text, **more)
    ], default


QRELS = flag(Path, REQUIRED, "QRELS", "A file or folder of labels, in any format.")
RUN_COLUMN = flag(list[str], None, "--run-column ROLE=NAME", "Name a column of the runs, as in score=bm25. Repeatable.")
CRITERIA = flag(Path, None, "--criteria FILE", "TOML with a [criteria.NAME] for each. By default, the collection's.")
PREDICTORS = flag(list[str], None, "--predictor NAME", "A further LLM to predict from. Repeatable.")
BY_QUERY = flag(Literal["query"], None, "--by", "Give a row per topic.")
SEED = flag(int, 0, "--seed N", "The seed of everything random.", min=0)
BOOTSTRAP = {
    "resamples": flag(int, 1000, "--resamples N", "Bootstrap resamples; 0 for no intervals.", min=0),
    "seed": SEED,
}
# Those of adaptive judging, which `select`, `estimate` and `rejudge` share.
ADAPTIVE = flag(bool, False, "--adaptive", "Work round by round, from the human labels so far.")
AIM = {
    "top": flag(int, None, "--top K", "Decide only the top K systems.", min=1),
    "baseline": flag(str, None, "--baseline SYSTEM", "Decide only each system against this."),
    "system": flag(str, None, "--system SYSTEM", "Decide only this against the baseline."),
}
# The flags that `labels_from` takes.
READING = {
    "scale": flag(str, None, "--scale SCALE", "The judges' scale, as in 0-3. Grades outside it are set aside."),
    "column": flag(
        list[str], None, "--column ROLE=NAME", "Name a column of the labels, as in grade=final. Repeatable."
    ),
    "duplicates": flag(
        Rule, "error", "--duplicates", "What to keep where an item is listed twice with different values."
    ),
}


def named_columns(flags: list[str] | None) -> dict[str, list[str]]:
    """The values of a flag such as `--column grade=final`, by the name before each.

    >>> named_columns(["grade=ann", "grade=bo"])
    {'grade': ['ann', 'bo']}
    """
    columns: dict[str, list[str]] = {}
    for flag in flags or []:
        name, equals, value = flag.partition("=")
        if not equals:
            raise InputError(f"Write ROLE=NAME or COLUMN=VALUE, as in grade=final, and not {flag!r}.")
        columns.setdefault(name.strip(), []).append(value)
    return columns


def with_options(**flags: tuple[Any, Any]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Make a command of a function, which gets these flags under the names that they have here."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        vars(command)["__signature__"] = inspect.Signature(
            [
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)
                for name, (annotation, default) in flags.items()
            ]
        )
        return command

    return decorate


def read_criteria(path: Path | None) -> Any:
    """What `--criteria` names: TOML with a table for each criterion, under `criteria` or at the top."""
    rubric = read_toml(path) if path else None
    return rubric and rubric.get("criteria", rubric)


def labels_from(
    paths: list[Path],
    column: list[str] | None,
    scale: str | None,
    duplicates: Rule,
    topics: Callable[[], pl.DataFrame | None] = lambda: None,
) -> pl.DataFrame:
    """The labels in files and folders. A collection's name, or a folder with a `collection.toml`, is loaded whole.

    One file or folder within a collection has that collection's scales and thresholds.
    """
    if collection := _collection(paths, column, scale, duplicates):
        return collection.labels
    declared = _settings_of(paths[0]) if len(paths) == 1 else None
    scales = declared[1].scales if declared else Scales()
    scales = replace(scales, scale=Scale.parse(scale)) if scale else scales
    return labels_in(as_declared(paths), named_columns(column), scales, duplicates, topics)


def labels_and_preferences(
    paths: list[Path], column: list[str] | None, scale: str | None, duplicates: Rule
) -> tuple[pl.DataFrame | None, pl.DataFrame | None]:
    """As `labels_from`, for a command that takes preferences too. A collection's count if it has one judge."""
    if collection := _collection(paths, column, scale, duplicates):
        if collection.preferences.is_empty() or len(collection.judges) > 1:
            return collection.labels, None
        return collection.labels if collection.judges else None, collection.preferences
    try:
        return labels_from(paths, column, scale, duplicates), None
    except PreferencesError:
        columns = named_columns(column)
        files = list(expand(paths))
    paired = [file for file in files if holds_preferences(open_table(file, columns))]
    graded = [file for file in files if file not in paired]
    labels = labels_from(graded, column, scale, duplicates) if graded else None
    return labels, wb.read_preferences(paired, columns=columns)


def _collection(
    paths: list[Path], column: list[str] | None, scale: str | None, duplicates: Rule
) -> "wb.Collection | None":
    first, *others = paths
    folder = first if first.exists() else project_root() / DATA / first
    if others or not ((folder / SETTINGS).is_file() or (folder != first and folder.is_dir())):
        return None
    if column:
        raise InputError(f"{first} is a collection, so its columns are named in its {SETTINGS}.")
    return wb.load(folder, scale=scale, duplicates=None if duplicates == "error" else duplicates)


def _settings_of(file: Path) -> "tuple[str, Settings] | None":
    """A file's name in its collection, and the settings. pydantic is slow to import, so most files do without it."""
    if not find_settings(file):
        return None
    from workbench.collection.settings import settings_of_file

    return settings_of_file(file)


def as_declared(paths: list[Path]) -> list[Any]:
    """The paths. A file whose collection says how to read it is opened so."""
    return [list(map(_open_as_declared, expand([path]))) if find_settings(path) else path for path in paths]


def _open_as_declared(file: Path) -> Any:
    if declared := _settings_of(file):
        relative_path, settings = declared
        if settings.columns or settings.leave_out or settings.files or settings.encoding:
            with settings.reading(relative_path):
                return open_table(file, settings.of_file("columns", relative_path))
    return file


def runs_and_labels(
    qrels: Path,
    runs: list[Path],
    column: list[str] | None,
    run_column: list[str] | None,
    scale: str | None,
    duplicates: Rule,
) -> tuple[Any, pl.DataFrame]:
    """The runs, or None if there are none, and the labels."""
    run_frame = read_runs(as_declared(runs), columns=named_columns(run_column), duplicates=duplicates) if runs else None
    return run_frame, labels_from([qrels], column, scale, duplicates, topics=lambda: run_frame)
