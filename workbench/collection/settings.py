"""`collection.toml`: what the files of a collection cannot say about themselves."""

from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path

from workbench.frames import Rubric, Scale, as_rubric
from workbench.messages import InputError
from workbench.reading.columns import Columns
from workbench.reading.documents import read_toml
from workbench.reading.duplicates import Rule

FILE_NAME = "collection.toml"


@dataclass(frozen=True)
class Settings:
    description: str = ""
    guidelines: str = ""
    reference: str | None = None
    people: list[str] | None = None
    llms: list[str] = field(default_factory=list)
    duplicates: Rule = "error"
    ignore: list[str] = field(default_factory=list)
    columns: dict[str, Columns] = field(default_factory=dict)
    files: dict[str, dict[str, str]] = field(default_factory=dict)
    """The `kind` and the `encoding` of the files that each pattern matches."""
    encoding: str | None = None
    scale: Scale | None = None
    relevant_from: float | None = None
    judge_scales: dict[str, Scale] = field(default_factory=dict)
    judge_relevant_from: dict[str, float] = field(default_factory=dict)
    criteria: Rubric = field(default_factory=dict)

    def threshold(self, judge: str, scale: Scale | None) -> float | None:
        """A judge's lowest relevant grade. The collection's goes with its scale, so a judge on another lacks it."""
        scale = self.judge_scales.get(judge, scale)
        usual = scale is None or str(scale) == str(self.scale) or not (self.scale or judge in self.judge_scales)
        return self.judge_relevant_from.get(judge, self.relevant_from if usual else None)


def matches(file: str, pattern: str) -> bool:
    """Whether a file of a collection goes by a pattern, by its path or by its bare name."""
    return pattern in (file, Path(file).name) or fnmatch(file, pattern)


def read_settings(folder: Path) -> Settings:
    """The folder's settings, or the defaults if it has none."""
    path = folder / FILE_NAME
    if not path.is_file():
        return Settings()
    from workbench.collection.settings_file import SettingsFile
    from workbench.reading.validation import validate

    given = validate(SettingsFile, read_toml(path), str(path))
    if given.version != 1:
        raise InputError(f"{path}: a later release wrote this file. Upgrade to read it.")
    try:
        scale = given.parsed_scale()
        scales = {name: own for name, judge in given.judges.items() if (own := judge.parsed_scale())}
        criteria = as_rubric(
            {
                name: {"scale": own.parsed_scale(), "guidelines": own.guidelines, "relevant_from": own.relevant_from}
                for name, own in given.criteria.items()
            }
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    thresholds = {name: judge.relevant_from for name, judge in given.judges.items() if judge.relevant_from is not None}
    plain = given.model_dump(exclude={"version", "scale", "names", "judges", "criteria"})
    return Settings(**plain, scale=scale, judge_scales=scales, judge_relevant_from=thresholds, criteria=criteria)
