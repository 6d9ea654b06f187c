"""Whose labels a study uses, and on what scale."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from workbench.analysis.adaptive.candidates import Candidates
from workbench.analysis.correction.pool import one_judge, threshold_of
from workbench.frames import LABELS, PAIR, Scale, as_labels, judge_scales, only_judges, qrels_of
from workbench.messages import InputError, count, listing, note
from workbench.resampling import Floats

_MOST_GRADES = 101
# A person who declares no scale is taken to use the LLM's, if that has at most so many grades; else 0-3.
_MOST_BORROWED = 11


@dataclass(frozen=True)
class Judges:
    llm: pl.DataFrame
    others: list[pl.DataFrame]
    """Further LLMs."""
    human: pl.DataFrame
    scale: Floats
    """The grades that the person may give."""
    relevant_from: float
    """The person's declared threshold, else the LLM's, else 1."""
    llm_relevant_from: float

    @classmethod
    def of(
        cls,
        labels: pl.DataFrame,
        human: pl.DataFrame | None,
        *,
        judge: str | None,
        person: str | None,
        predictors: Sequence[str],
        scale: Scale | None = None,
    ) -> "Judges":
        labels, predictors = qrels_of(as_labels(labels)), [predictors] if isinstance(predictors, str) else predictors
        others = [one_judge(labels, name, "LLM labels", "judge") for name in dict.fromkeys(predictors) if name != judge]
        main = only_judges(labels, [judge]) if judge else labels.filter(~pl.col("judge").is_in(list(predictors)))
        llm = one_judge(main, judge, "LLM labels", "judge")
        human = pl.DataFrame(schema=LABELS) if human is None else qrels_of(as_labels(human))
        if human.height:
            human = one_judge(human, person, "human labels", "person")
            if human["judge"][0] in predictors:
                raise InputError("The person's own labels cannot be among the predictors.")
            scale = scale or _declared(human)
            human = _on_topics_of(llm, human)
        return cls(llm, others, human, _grades(scale, human, llm), threshold_of(human, llm), threshold_of(llm))

    def labelled(self) -> pl.DataFrame:
        return pl.concat(frame.select(PAIR) for frame in (self.human, *self.others))

    def positions(self, candidates: Candidates) -> list[Floats]:
        """Each LLM's grades from 0 to 1, the main one's first. Its expected grade, if it has one, is a further LLM."""
        found = [_position(candidates.column(labels), _declared(labels)) for labels in (self.llm, *self.others)]
        probabilities = self.llm.select(pl.col(r"^p_\d+$")).columns
        if probabilities:
            expected = pl.sum_horizontal(pl.col(p) * int(p[2:]) for p in probabilities)
            mean = candidates.column(self.llm.select(*PAIR, grade=expected / pl.sum_horizontal(probabilities)))
            if not np.isnan(mean).all():
                found.append(_position(mean, _declared(self.llm)))
        return found


def _declared(labels: pl.DataFrame) -> Scale | None:
    return next(iter(judge_scales(labels).values()))


def _position(grades: Floats, scale: Scale | None) -> Floats:
    """Negative grades mark spam or the like, and are as low as 0."""
    known = np.maximum(scale.values if scale else np.append(grades[~np.isnan(grades)], 0), 0)
    return ((grades - known.min()) / (np.ptp(known) or 1)).clip(0, 1)


def _on_topics_of(llm: pl.DataFrame, human: pl.DataFrame) -> pl.DataFrame:
    inside = human.join(llm.select("query_id").unique(), on="query_id", how="semi", maintain_order="left")
    if inside.is_empty():
        raise InputError(f"{human['judge'][0]} labelled none of the LLM's topics.")
    if inside.height < human.height:
        note(f"Ignored {count(human.height - inside.height, 'human label')} on topics that the LLM did not label.")
    return inside


def _grades(scale: Scale | None, human: pl.DataFrame, llm: pl.DataFrame) -> Floats:
    given = human["grade"].unique().to_numpy()
    if scale is None:
        declared = _declared(llm)
        borrowed = np.array(declared.values) if declared else np.union1d(llm["grade"].round(), [0])
        grades = np.union1d(given, borrowed if 1 < len(borrowed) <= _MOST_BORROWED else range(4))
    else:
        grades = np.union1d(given, scale.values)
    if not 1 < len(grades) <= _MOST_GRADES:
        raise InputError(
            f"Adaptive judging needs a scale of 2 to {_MOST_GRADES} grades, and the person's has "
            f"{listing(f'{grade:g}' for grade in grades)}."
        )
    return grades
