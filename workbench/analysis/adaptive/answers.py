"""What `wb.select` and `wb.estimate` return with `adaptive=True`."""

from collections.abc import Sequence

import polars as pl

from workbench.analysis.adaptive.aims import Aim
from workbench.analysis.adaptive.judges import Judges
from workbench.analysis.adaptive.rounds import Round, Study
from workbench.analysis.adaptive.scoring import adaptive_measure
from workbench.messages import InputError, count, held_notes, note


def next_pairs(
    runs: pl.DataFrame, judges: Judges, measure: str, passages: pl.DataFrame | None, aim: Aim, budget: int, seed: int
) -> pl.DataFrame:
    if budget < 1 or budget != int(budget):
        raise InputError(f"The budget must be a whole number, 1 or more, not {budget}.")
    fitted = Study(runs, judges, measure, passages, aim).fit(judges.human, seed=seed)
    pairs, (open_, total) = _readable_first(fitted, int(budget)), fitted.tally()
    if pairs.is_empty():
        note("Every pair has a human label, so there is none left to grade.")
    elif pairs.height < budget:
        note(f"Only {count(pairs.height, 'pair')} without a human label remain.")
    if total and not open_ and pairs.height:
        note(f"Every comparison is decided ({aim}), so you can stop. More labels only sharpen the values.")
    return pairs


def _readable_first(fitted: Round, budget: int) -> pl.DataFrame:
    """Where passages were given, a pair that has none comes only after all that do: nobody could read it."""
    has_text = fitted.study.has_text
    lacking = int((~has_text & (fitted.labels < 0)).sum())
    if not (lacking and has_text.any()):
        return fitted.next_pairs(budget)
    pairs = fitted.next_pairs(budget, has_text)
    if pairs.height == budget:
        note(f"Passed over for want of text: {count(lacking, 'pair')}. Their grades stay predicted.")
        return pairs
    rest = fitted.next_pairs(budget - pairs.height, ~has_text)
    note(f"No other pair with a text is left, so the last {count(rest.height, 'pair')} chosen have none.")
    return pl.concat([pairs, rest])


def estimates(
    runs: pl.DataFrame,
    judges: Judges,
    measures: Sequence[str],
    passages: pl.DataFrame | None,
    aim: Aim,
    *,
    differences: bool,
    confidence: float,
    seed: int,
) -> pl.DataFrame:
    if not measures:
        raise InputError("Name a measure to estimate.")
    if judges.human.is_empty():
        note("There are no human labels yet, so this rests on the LLM and on the model's assumptions alone.")
    parts = []
    with held_notes():
        for measure in dict.fromkeys(map(adaptive_measure, measures)):
            study = Study(runs, judges, str(measure), passages, aim)
            fitted = study.fit(judges.human, seed=seed, confidence=confidence)
            parts.append(fitted.standings.differences(fitted.comparisons) if differences else fitted.standings.board())
    return pl.concat(parts)
