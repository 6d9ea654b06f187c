"""What a change of prompt fixed, and what it broke."""

from typing import ClassVar

import ipywidgets as widgets
import polars as pl

from workbench.frames import PAIR
from workbench.markup import macros
from workbench.messages import InputError, choose, count
from workbench.widgets.exploring.passages import Page, shade
from workbench.widgets.exploring.view import HTML, View, sentence

_HTML = macros("widgets/exploring/prompts.html.j2")
_GRADES = ("reference", "grade", "grade_new")
_OUTCOMES = ("Fixed", "Broke", "Both wrong", "Both right")


def explore_prompts(trials: pl.DataFrame, old: str | None = None, new: str | None = None) -> widgets.Widget:
    """A widget with the pairs that a new prompt fixed and broke, and both reasonings beside the reference grade.

    `trials` is from `wb.try_prompts`. A row goes by its prompt's name, or by `prompt, model` if there are several
    models. By default `old` is the first row, and `new` the best of the others. Its `selection` is the pairs on show.

    >>> wb.explore_prompts(wb.try_prompts(sample, ["en", "pt"], model="simulated", base_url=wb.simulated_llm()))
    Run this cell to see what one prompt fixed and broke against another.
    """
    if not (isinstance(trials, pl.DataFrame) and {"prompt", "model", "kappa", "labels"} <= set(trials.columns)):
        raise InputError("This widget takes the result of wb.try_prompts, with its column labels.")
    if trials.height < 2:
        return sentence("A comparison needs two prompts or models, and this trial has fewer.")
    name = pl.format("{}, {}", "prompt", "model") if trials["model"].n_unique() > 1 else pl.col("prompt")
    trials = trials.with_columns(name=name)
    if trials["name"].is_duplicated().any():
        raise InputError("Two rows have the same prompt and model. Give each prompt a name of its own.")
    old = choose(old or trials["name"][0], trials["name"], "prompt")
    best = trials.filter(pl.col("name") != old).sort("kappa", descending=True, nulls_last=True)["name"][0]
    labels = {name: own.struct.unnest() for name, own in zip(trials["name"], trials["labels"], strict=True)}
    return PromptsView(labels, old, choose(new or best, labels, "prompt"))


class PromptsView(View):
    clears: ClassVar = dict.fromkeys(("old", "new", "outcome"), ("page",))

    def __init__(self, labels: dict[str, pl.DataFrame], old: str, new: str) -> None:
        self._labels = labels
        super().__init__(old=old, new=new, outcome="Fixed", page=0)

    def __repr__(self) -> str:
        return "Run this cell to see what one prompt fixed and broke against another."

    @property
    def selection(self) -> pl.DataFrame:
        return self._compared()[1][self.chosen["outcome"]]

    def _compared(self) -> tuple[pl.DataFrame, dict[str, pl.DataFrame]]:
        """The pairs that both were asked about, and those of each outcome."""
        old, new = self._labels[self.chosen["old"]], self._labels[self.chosen["new"]]
        both = old.join(new, on=PAIR, suffix="_new", maintain_order="left")
        both = both.filter(pl.col("status") != "unasked", pl.col("status_new") != "unasked")
        was, now = (pl.col(grade).eq_missing(pl.col("reference")) for grade in ("grade", "grade_new"))
        rules = (~was & now, was & ~now, ~was & ~now, was & now)
        return both, {name: both.filter(rule) for name, rule in zip(_OUTCOMES, rules, strict=True)}

    def _draw(self) -> dict[str, str]:
        old, new, outcome = self.chosen["old"], self.chosen["new"], self.chosen["outcome"]
        controls = HTML.menu("Old", "old", list(self._labels), old) + HTML.menu("New", "new", list(self._labels), new)
        both, groups = self._compared()
        fixed, broke, wrong, right = (group.height for group in groups.values())
        summary = (
            f"Of {count(both.height, 'pair')}, {new} fixed {fixed:,} and broke {broke:,}. "
            f"Both differ from the reference on {wrong:,}, and both match it on {right:,}."
        )
        return {
            "controls": controls + HTML.menu("Show", "outcome", _OUTCOMES, outcome),
            "summary": HTML.sentences([summary]),
            "passages": self._passages(groups[outcome], both.select(pl.max_horizontal(_GRADES).max()).item() or 1),
        }

    def _passages(self, items: pl.DataFrame, top: float) -> str:
        title = f"{self.chosen['outcome']}: {count(items.height, 'pair')}"
        if items.is_empty():
            return HTML.heading(title)
        spread = pl.max_horizontal(_GRADES) - pl.min_horizontal(_GRADES)
        page = Page.of(items.sort(spread, descending=True, maintain_order=True), self.chosen["page"])
        marks = [[_mark(grade, top) for grade in row] for row in page.rows.select(_GRADES).rows()]
        changes = _HTML.changes(page.rows.to_dicts(), marks, self.chosen["old"], self.chosen["new"])
        return HTML.heading(f"{title}, the widest differences first", page) + changes


def _mark(grade: float | None, top: float) -> str:
    return HTML.grade_mark(None if grade is None else f"{grade:g}", *shade(max(0, (grade or 0) / top)))
