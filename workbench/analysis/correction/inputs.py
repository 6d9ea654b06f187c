"""What the user gives: the LLM's and the person's labels with their scales, and the comparisons to decide."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from workbench.analysis.measures.names import Measure
from workbench.frames import (
    LABELS,
    PAIR,
    Scale,
    as_labels,
    as_list,
    common_scales,
    judge_names,
    judge_scales,
    only_judges,
    qrels_of,
    relevant_from,
    require_order,
)
from workbench.messages import InputError, choose, count, listing, note
from workbench.reading.exchange import Labels, labels_frame
from workbench.resampling import Bools, Floats, Ints

# With fewer human labels than this, a plan's simulated intervals cover noticeably less often than they claim.
FEW_LABELS = 100
# A grade's index on the scale is stored in one byte, which is enough for 0-100.
_MAX_GRADES = 101
# A person who declares no scale is taken to use the LLM's, unless that is finer than 0-10. Then it is TREC's 0-3.
_MAX_BORROWED_GRADES = 11


def one_judge(labels: pl.DataFrame, judge: str | None, what: str, option: str) -> pl.DataFrame:
    """The labels of the judge who is named, or of the only one."""
    if judge is not None:
        labels = only_judges(labels, [judge])
    if len(judges := judge_names(labels)) != 1:
        several = f"have {listing(judges)}. Name one with {option}= or --{option}."
        raise InputError(f"The {what} {several if judges else 'are empty.'}")
    require_order(labels, "Correcting scores")
    return labels


def person_labels(human: Labels | None, person: str | None) -> pl.DataFrame:
    """The one person's labels, of which there may be none yet."""
    human = LABELS.to_frame() if human is None else as_labels(labels_frame(human))
    return qrels_of(one_judge(human, person, "human labels", "person")) if human.height else human


@dataclass(frozen=True)
class Judges:
    llm: pl.DataFrame
    predictors: list[pl.DataFrame]
    """The labels of further LLMs."""
    human: pl.DataFrame
    scale: Floats
    """The grades that the person may give."""
    llm_threshold: float
    threshold: float
    """The lowest grade that is relevant, for the LLM and for the person."""

    @classmethod
    def of(
        cls,
        labels: Labels,
        human: Labels | None,
        judge: str | None = None,
        person: str | None = None,
        predictors: Sequence[str] = (),
        scale: Scale | None = None,
    ) -> "Judges":
        labels = as_labels(labels_frame(labels))
        human = person_labels(human, person)
        predictor_names = sorted({*as_list(predictors)} - {judge})
        if human["judge"].is_in(predictor_names).any():
            raise InputError("The person's own labels cannot be among the predictors.")
        non_predictors = labels.filter(~pl.col("judge").is_in(predictor_names))
        llm, *predictor_labels = (
            qrels_of(one_judge(candidates, name, "LLM labels", "judge"))
            for candidates, name in [(non_predictors, judge), *((labels, name) for name in predictor_names)]
        )
        in_topics = human.join(llm, on="query_id", how="semi", maintain_order="left")
        if in_topics.height < human.height:
            if in_topics.is_empty():
                raise InputError(f"{human['judge'][0]} labelled none of the LLM's topics.")
            note(
                f"Ignored {count(human.height - in_topics.height, 'human label')} on topics that the LLM did not label."
            )
        # Two files may give the two judges one name.
        both = pl.concat([llm.with_columns(judge=pl.lit("")), in_topics], how="diagonal_relaxed")
        if "criterion" in both:
            qrels_of(both.drop_nulls("criterion"))
        thresholds = both.with_columns(at=relevant_from(both))["at"]
        grades = _infer_person_scale(
            scale or _get_declared_scale(in_topics), in_topics, llm, len({*common_scales(both).values()}) == 1
        )
        return cls(llm, predictor_labels, in_topics, grades, thresholds[0], thresholds[-1])

    def within_llm(self) -> "Judges":
        """Keep only the human labels of pairs that the LLM labelled, since a fixed plan covers no others."""
        return replace(self, human=self.human.join(self.llm, on=PAIR, how="semi"))

    def gains(self, measure: Measure) -> Floats:
        """The gain of each grade of the person's scale. Raises an error if no grade in use has any gain."""
        gain = gains(self.scale, measure, self.threshold)
        highest = self.human["grade"].to_numpy().max(initial=0)
        # While the person has given few grades, assume that they may go as high on the scale as the LLM did.
        if self.human.height < min(FEW_LABELS, self.llm.height):
            llm_highest = on_unit_scale(self.llm).select(pl.max("grade")).item()
            highest = max(highest, self.scale[round(llm_highest * (len(self.scale) - 1))])
        if not (gain[self.scale <= highest] if "rel" in measure.family.options else gain).any():
            raise InputError(f"There is no {measure}: no grade is high enough to be relevant. Write a lower rel=.")
        return gain


def gains(grades: Floats, measure: Measure, threshold: float) -> Floats:
    """What these grades gain under a measure: for a binary one, 1 if they are relevant. NaN gains nothing."""
    options = dict(measure.options)
    if "rel" in measure.family.options:
        return 1.0 * (grades >= options.get("rel", threshold))
    if table := options.get("gains"):
        grades = np.select([grades == grade for grade, _ in table], [gain for _, gain in table], grades)
    positive = np.fmax(grades, 0)
    return 2**positive - 1 if options.get("dcg") == "exp-log2" else positive


def on_unit_scale(labels: pl.DataFrame) -> pl.DataFrame:
    """One judge's labels with their grades from 0 to 1. Negative grades mark spam or the like, and are as low as 0."""
    scale_grades = np.fmax(scale.values if (scale := _get_declared_scale(labels)) else np.append(labels["grade"], 0), 0)
    return labels.with_columns(((pl.col("grade") - scale_grades.min()) / (np.ptp(scale_grades) or 1)).clip(0, 1))


def _get_declared_scale(labels: pl.DataFrame) -> Scale | None:
    return next(iter(judge_scales(labels).values()), None)


def _infer_person_scale(
    declared: Scale | None, human: pl.DataFrame, llm: pl.DataFrame, shares_llm_scale: bool
) -> Floats:
    grades = np.union1d(human["grade"], declared.values if declared else [])
    if not declared and (shares_llm_scale or len(grades) < 2):
        borrowed = scale.values if (scale := _get_declared_scale(llm)) else np.union1d(llm["grade"].round(), [0])
        grades = np.union1d(grades, borrowed if 1 < len(borrowed) <= _MAX_BORROWED_GRADES else range(4))
    if not 1 < len(grades) <= _MAX_GRADES:
        raise InputError(f"The person's scale must have 2 to {_MAX_GRADES} grades, and it has {len(grades):,}.")
    return grades


def refuse_adaptive_options(**options: object) -> None:
    """Refuse the options of adaptive judging, which a fixed plan would ignore."""
    if given := [name for name, value in options.items() if value is not None]:
        raise InputError(f"Only adaptive judging takes {listing(given)}. Add adaptive=True or --adaptive.")


@dataclass(frozen=True)
class Comparisons:
    """The pairs of systems that the user wants decided. By default, all of them."""

    top: int | None = None
    baseline: str | None = None
    system: str | None = None

    def __post_init__(self) -> None:
        if self.top is not None and (self.baseline or self.system):
            raise InputError("Aim at the top systems or at a baseline, not at both.")
        if self.top is not None and (not isinstance(self.top, int | np.integer) or self.top < 1):
            raise InputError(f"top must be a whole number, 1 or more, not {self.top!r}.")
        if self.system is not None and self.baseline in (None, self.system):
            raise InputError(f"Name another system to compare {self.system} with, as baseline= or --baseline.")

    def among(self, systems: list[str], rank: Ints) -> Bools:
        """Systems by systems: the comparisons to decide. With `top`, those that involve a system now in the top k."""
        is_baseline, is_system = (
            np.isin(systems, systems if name is None else choose(name, systems, "system"))
            for name in (self.baseline, self.system)
        )
        wanted = np.outer(is_baseline & (rank <= (self.top or np.inf)), is_system)
        return (wanted | wanted.T) & ~np.eye(len(systems), dtype=bool)

    def __str__(self) -> str:
        if self.baseline:
            return f"{self.system or 'each system'} against {self.baseline}"
        return f"the top {self.top}" if self.top else "the whole order"
