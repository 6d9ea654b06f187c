"""A release's data card, in Markdown."""

import re
from collections.abc import Iterable, Sequence

import polars as pl

from workbench.analysis.agreement.panel import reliability
from workbench.annotation.campaigns import progress
from workbench.annotation.campaigns.design import Design
from workbench.frames import judge_names
from workbench.messages import collect_notes, count
from workbench.resampling import MIN_TOPICS

_STATES = {
    "agreed": "in the qrels: all its annotators gave one grade",
    "single": "in the qrels: it had one annotator",
    "adjudicated": "in the qrels: the adjudicator's grade",
    "disputed": "open: the grades differ, and nobody has adjudicated",
    "unfinished": "open: an annotator has yet to grade it",
}
_PANEL = {
    "alpha_ordinal": "Krippendorff's alpha, ordinal",
    "alpha_nominal": "Krippendorff's alpha, nominal",
    "fleiss": "Fleiss' kappa",
}


def data_card(
    title: str,
    design: Design,
    items: pl.DataFrame,
    labels: pl.DataFrame,
    rulings: pl.DataFrame,
    labelled_by: str | None,
    checksums: dict[str, str],
) -> str:
    """`items` has each item's `state` and final `grade`."""
    final, scale = items["grade"].drop_nulls(), design.scale
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", design.guidelines))])
    parts = [
        f"# {_text(title)}",
        f"Final grades for {final.len():,} of {count(items.height, 'item')} on "
        f"{count(items['query_id'].n_unique(), 'topic')}, from {count(labels.height, 'label')} by "
        f"{count(len(judge_names(labels)), 'annotator')}. `wb.load` opens this folder, with the final grades as the "
        "judge `qrels`.",
        "## Items",
        "\n".join(f"- {_text(step)}" for step in [*design.history, f"The seed was {design.seed}."]),
        _table(["Items", "State"], [(f"{(items['state'] == state).sum():,}", text) for state, text in _STATES.items()]),
        "Open items are listed in `open.tsv`. They have no final grade.",
        _table(
            ["Grade", "Name", "Final grades"],
            [(f"{g:g}", scale.name(g) if scale.names else "", f"{(final == g).sum():,}") for g in scale.values],
        ),
        "## Who or what labelled",
        _text(labelled_by) if labelled_by else "Nothing was stated about the annotators beyond what their logs record.",
        _annotators(design, labels, rulings),
        "## Agreement",
        *_agreement(labels),
        "## Guidelines",
        f"{fence}text\n{design.guidelines}\n{fence}" if design.guidelines else "None were given.",
        "## Checksums",
        "`sha256sum -c checksums.sha256` checks them.",
        _table(["File", "SHA-256"], checksums.items()),
    ]
    return "\n\n".join(parts) + "\n"


def _annotators(design: Design, labels: pl.DataFrame, rulings: pl.DataFrame) -> str:
    def sources(own: pl.DataFrame) -> str:
        counted = own.group_by(pl.col("source").fill_null("the grading widget's log"), maintain_order=True).len()
        return "; ".join(f"{source} ({n:,})" for source, n in counted.rows())

    rows = []
    for name, assigned, done, seconds, known, accuracy in progress.status(design, labels).rows():
        right = f"{round(accuracy * known):,} of {known:,}" if known else ""
        pace = "" if seconds is None else f"{seconds:.1f}"
        rows.append((name, "annotator", f"{done:,} of {assigned:,}", pace, right, sources(labels.filter(judge=name))))
    rows += [(name, "adjudicator", f"{rulings.height:,}", "", "", sources(rulings)) for name in judge_names(rulings)]
    return _table(["Name", "Role", "Graded", "Median seconds", "Known grades matched", "Source of the grades"], rows)


def _agreement(labels: pl.DataFrame) -> list[str]:
    with collect_notes() as notes:
        pairs = progress.pair_agreement(labels).filter(pl.col("n") > 0)
        if pairs.is_empty():
            return ["No item has grades from two annotators."]
        panel = reliability(labels).filter(pl.col("statistic").is_in(list(_PANEL))).drop_nulls("value")
    rows = [(f"{a} and {b}", "Cohen's kappa", f"{n:,}", _interval(*kappa)) for a, b, n, _, *kappa in pairs.rows()] + [
        ("all", _PANEL[name], f"{n:,}", _interval(*value))
        for name, n, *value in panel.select("statistic", "n", "value", "low", "high").rows()
    ]
    return [
        "Before adjudication. The 95% intervals are from a bootstrap over topics, "
        f"or with fewer than {MIN_TOPICS}, over items.",
        _table(["Annotators", "Statistic", "Items", "Value (95% interval)"], rows),
        *map(_text, notes),
    ]


def _interval(value: float | None, low: float | None, high: float | None) -> str:
    if value is None:
        return "undefined"
    return f"{value:.3f}" if low is None or high is None else f"{value:.3f} ({low:.3f} to {high:.3f})"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *([_text(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _text(text: str) -> str:
    """Users' text as one line of Markdown that stays text. An underscore inside a word is no emphasis."""
    return re.sub(r"[\\`*\[\]<>|&$~#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
