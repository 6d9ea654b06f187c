"""What a change of prompt fixed, and what it broke."""

from typing import ClassVar

import ipywidgets as widgets
import polars as pl

from workbench.frames import distinct_values, item_key
from workbench.judging.prompts import as_text
from workbench.markup import macros
from workbench.messages import InputError, choose, count
from workbench.widgets.exploring.passages import Page, grade_mark
from workbench.widgets.exploring.view import HTML, View, sentence

_HTML = macros("widgets/exploring/prompts.html.j2")
_GRADES = ("reference", "grade", "grade_new")
_OUTCOMES = ("Fixed", "Broke", "Both wrong", "Both right", "No verdict")


def explore_prompts(trials: pl.DataFrame, old: str | None = None, new: str | None = None) -> widgets.Widget:
    """A widget with the items that a new prompt fixed and broke, and both reasonings beside the reference grade.

    `trials` is from `wb.try_prompts`. A row goes by its prompt's name, or by `prompt, model` if there are several
    models. By default `old` is the first row, and `new` the best of the others. Its `selection` is the items on show.

    >>> wb.explore_prompts(wb.try_prompts(sample, ["en", "pt"], model="simulated", base_url=wb.simulated_llm()))
    Run this cell to see what one prompt fixed and broke against another.
    """
    if not (
        isinstance(trials, pl.DataFrame) and {"prompt", "model", "kappa", "against", "labels"} <= set(trials.columns)
    ):
        raise InputError("This widget takes the result of wb.try_prompts, with its column labels.")
    name = pl.format("{}, {}", "prompt", "model") if trials["model"].n_unique() > 1 else pl.col("prompt")
    trials = trials.with_columns(name=name, criterion=pl.coalesce("^criterion$", pl.lit("")))
    if len(names := distinct_values(trials, "name")) < 2:
        return sentence("A comparison needs two prompts or models, and this trial has fewer.")
    if trials.select("name", "criterion").is_duplicated().any():
        raise InputError("Two rows have the same prompt and model. Give each prompt a name of its own.")
    old = choose(old or names[0], names, "prompt")
    best = trials.filter(pl.col("name") != old).sort("kappa", descending=True, nulls_last=True)["name"][0]
    return PromptsView(trials, old, choose(new or best, names, "prompt"))


class PromptsView(View):
    clears: ClassVar = dict.fromkeys(("old", "new", "criterion", "outcome"), ("page",))

    def __init__(self, trials: pl.DataFrame, old: str, new: str) -> None:
        self._trials = trials
        self._against = trials["against"][0]
        super().__init__(old=old, new=new, criterion=trials["criterion"][0], outcome="Fixed", page=0)

    def __repr__(self) -> str:
        return "Run this cell to see what one prompt fixed and broke against another."

    @property
    def selection(self) -> pl.DataFrame:
        return self._compare()[self.chosen["outcome"]]

    def _compare(self) -> dict[str, pl.DataFrame]:
        """The items that both were asked about, by their outcome."""
        rows = self._trials.filter(criterion=self.chosen["criterion"])
        old, new = (rows.filter(name=self.chosen[side])["labels"][0].struct.unnest() for side in ("old", "new"))
        new = new.select(*item_key(new), "grade", "reasoning", "error", "status")
        paired = old.join(new, on=item_key(old), suffix="_new", nulls_equal=True, maintain_order="left")
        paired = paired.filter(pl.col("status") != "unasked", pl.col("status_new") != "unasked")
        old_is_right, new_is_right = (pl.col(grade) == pl.col("reference") for grade in ("grade", "grade_new"))
        # Where a grade is null, each of the first four is null or false.
        rules = (
            ~old_is_right & new_is_right,
            old_is_right & ~new_is_right,
            ~old_is_right & ~new_is_right,
            old_is_right & new_is_right,
            old_is_right.is_null() | new_is_right.is_null(),
        )
        return {name: paired.filter(rule) for name, rule in zip(_OUTCOMES, rules, strict=True)}

    def _draw(self) -> dict[str, str]:
        names, criteria = (distinct_values(self._trials, column) for column in ("name", "criterion"))
        menus = {"old": names, "new": names, "criterion": criteria, "outcome": _OUTCOMES}
        groups = self._compare()
        fixed, broke, wrong, right, no_verdict = (group.height for group in groups.values())
        summary = (
            f"Of {count(fixed + broke + wrong + right, 'item')} that both graded, {self.chosen['new']} fixed {fixed:,} "
            f"and broke {broke:,}. Both differ from {self._against} on {wrong:,}, and both match it on {right:,}."
        )
        top_grade = pl.concat(groups.values()).select(pl.max_horizontal(_GRADES).max()).item()
        return {
            "controls": "".join(
                HTML.menu(name.capitalize(), name, options, self.chosen[name])
                for name, options in menus.items()
                if len(options) > 1
            ),
            "summary": HTML.sentences(
                [summary + f" One or both gave no verdict on {no_verdict:,} more." * bool(no_verdict)]
            ),
            "passages": self._passages(groups[self.chosen["outcome"]], top_grade),
        }

    def _passages(self, items: pl.DataFrame, top_grade: float) -> str:
        title = f"{self.chosen['outcome']}: {count(items.height, 'item')}"
        if items.is_empty():
            return HTML.heading(title)
        spread = pl.max_horizontal(_GRADES) - pl.min_horizontal(_GRADES)
        page = Page.of(items.sort(spread, descending=True, maintain_order=True), self.chosen["page"])
        marks = [[grade_mark(grade, top_grade) for grade in row] for row in page.rows.select(_GRADES).rows()]
        key = item_key(items)
        texts = sorted(items.columns[len(key) : items.get_column_index("reference")], key=lambda name: name != "query")
        judges = (self._against, self.chosen["old"], self.chosen["new"])
        changes = _HTML.changes(page.rows.to_dicts(), marks, key, texts, as_text, *judges)
        return HTML.heading(f"{title}, the widest differences first", page) + changes
