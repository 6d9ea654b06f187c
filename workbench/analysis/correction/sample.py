"""The human labels that a correction may use, and what is known of how they were chosen."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from workbench.analysis.correction.plans import FEW_LABELS
from workbench.analysis.correction.pool import Pool, one_judge, threshold_of
from workbench.analysis.measures.names import Measure
from workbench.frames import PAIR, as_labels, qrels_of
from workbench.messages import InputError, count, listing, note
from workbench.resampling import Bools, Floats, Ints

_FAINTEST = 0.01


@dataclass(frozen=True)
class Sample:
    pairs: Ints
    grades: Floats
    inclusion_probability: Floats | None
    """Of being planned and reached; None if the labels came without a usable plan."""
    threshold: float
    in_frame: Bools
    """For each pair of the pool, whether it is known to have been in the plan's sampling frame."""

    @classmethod
    def of(cls, pool: Pool, human: pl.DataFrame, plan: pl.DataFrame | None, person: str | None) -> "Sample":
        human = one_judge(qrels_of(as_labels(human)), person, "human labels", "person")
        numbered, in_frame = pool.labels.select(PAIR).with_row_index("pair"), np.zeros(pool.labels.height, bool)
        if plan is None:
            note("No intervals: these labels were picked without a plan, so nothing shows that they are a fair sample.")
            rows, inclusion_probability = numbered.join(human, on=PAIR, maintain_order="left"), None
        else:
            rows = _planned(plan, numbered, human)
            in_frame[rows["pair"].to_numpy()] = True
            in_frame |= _support(pool, plan)
            rows = _reached(rows, plan, human.height)
            inclusion_probability = rows["probability"].to_numpy()
            if "measure" in plan.columns and plan["measure"][0].startswith("nDCG") and (plan["probability"] < 1).any():
                inclusion_probability = None
        if rows.is_empty():
            raise InputError(
                f"{human['judge'][0]} labelled none of the {'plan' if plan is not None else 'LLM'}'s pairs."
            )
        pairs, grades = rows["pair"].to_numpy().astype(np.intp), rows["grade"].to_numpy()
        return cls(pairs, grades, inclusion_probability, threshold_of(human, pool.labels), in_frame)

    def in_frame_for(self, measure: Measure, pool: Pool, plan: pl.DataFrame | None) -> Bools:
        """A plan for RBP gives deep pairs next to no chance. That is fair only to a measure that fades as fast."""
        made = Measure.parse(plan["measure"][0]) if plan is not None and "measure" in plan.columns else measure
        p = dict(made.options).get("p", 0.8)
        if made.name != "RBP" or (measure.name == "RBP" and dict(measure.options).get("p", 0.8) <= p):
            return self.in_frame
        in_frame = self.in_frame & (p ** (pool.ranks.min(axis=0) - 1) >= _FAINTEST)
        in_frame[self.pairs] = True
        return in_frame


def _planned(plan: pl.DataFrame, numbered: pl.DataFrame, human: pl.DataFrame) -> pl.DataFrame:
    rows = plan.select(*PAIR, "probability").join(numbered, on=PAIR, how="left", maintain_order="left")
    if (strange := rows.filter(pl.col("pair").is_null())).height:
        raise InputError(
            f"The LLM has no label for {strange.height:,} of the plan's pairs, such as {strange['doc_id'][0]} in topic "
            f"{strange['query_id'][0]}. Use the labels that the plan was made from."
        )
    return rows.join(human.select(*PAIR, "grade"), on=PAIR, how="left", maintain_order="left")


def _support(pool: Pool, plan: pl.DataFrame) -> Bools:
    """The pairs in the planned depth of the runs that the plan's checksums recognise."""
    if not {"measure", "inputs"} <= set(plan.columns):
        return np.zeros(pool.labels.height, bool)
    cutoff, known = Measure.parse(plan["measure"][0]).cutoff, plan["inputs"][0].removeprefix("runs:").split(",")
    return pool.counted(cutoff)[np.isin(pool.fingerprints(cutoff), known)].sum(axis=0) > 0


def _reached(rows: pl.DataFrame, plan: pl.DataFrame, given: int) -> pl.DataFrame:
    """The planned pairs that have a label, with their probabilities scaled down to the share that was done."""
    done = rows.drop_nulls("grade")
    budget = max(plan["budget"][0] if "budget" in plan.columns else 0, rows.height)
    if given > done.height > 0:
        note(f"Ignored {count(given - done.height, 'human label')} outside the plan.")
    if 0 < done.height < budget:
        skipped = rows["grade"].is_not_null().arg_true()[-1] + 1 - done.height
        assumed = f"the {skipped:,} skipped on the way were no different from the rest, and that " if skipped else ""
        note(
            f"Only {done.height:,} of the plan's {budget:,} pairs have a label. They are taken for a random part, "
            f"which assumes that {assumed}stopping had nothing to do with the results."
        )
    done = done.with_columns(pl.col("probability") * (done.height / budget))
    if 0 < done.height < FEW_LABELS and (done["probability"] < 1).any():
        note(f"With {count(done.height, 'human label')}, under {FEW_LABELS}, the correction is too uncertain to trust.")
    return done.sort("pair")


def note_outside_frame(systems: list[str], measure: Measure, plan: pl.DataFrame) -> None:
    made = f"was made for {plan['measure'][0]}" if "measure" in plan.columns else "does not record what it was made for"
    note(
        f"No {measure} interval for {listing(systems)}: some pairs that count are not known to have had a chance "
        f"in the plan, which {made}. That happens with a new run, a deeper measure or new LLM labels. Make a new plan."
    )
